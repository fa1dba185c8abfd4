"""Roles, names, runs, duplicates and bad rows."""

import pytest

import agreement as ag
from agreement.matrix.matrix import parts_of
from tests.helpers import noted
from tests.readers.helpers import LONG, codes, column_of, mentions, notes, refusal, scores

KINDS = "item,rater,{},score\n1,Ann,human,1\n1,Raj,Human,2\n1,x,LLM,2\n1,y,llm,1\n"
TWICE = (
    "item,rater,score\n"
    + "".join(f"{i},A,{i}\n{i},B,{s}\n" for i, s in enumerate([1, 2, 3, 5], 1))
    + "1,B,5\n"
)


@pytest.mark.parametrize("header", ["kind", "role", "who_is_it"])
def test_a_human_or_llm_column_sets_the_roles(read, header):
    ratings = read(KINDS.format(header))
    assert (ratings.panel, ratings.judges, ratings.attributes) == (("Ann", "Raj"), ("x", "y"), ())
    assert read(KINDS.format(header), judges=["x", "y"]) == ratings


def test_a_flag_column_sets_the_roles(read):
    assert read("item,rater,is_llm,score\n1,a,False,1\n1,b,True,1\n").judges == ("b",)


@pytest.mark.parametrize(
    ("keywords", "named"),
    [
        ({"judges": "x"}, ["'y'", "'kind'", "'llm'", "judges="]),
        ({"judges": ["x", "y", "Raj"]}, ["'Raj'", "'kind'", "panel="]),
        ({"panel": "Ann"}, ["'Raj'", "'kind'", "panel="]),
        ({"judges": ["x", "y"], "reference": "x"}, ["'x'", "judge", "reference"]),
        ({"judges": ["x", "y", "Rja"]}, ["'Rja'", "judges="]),
        ({"panel": "Ann", "judges": "x,y", "role": ""}, ["Raj", "role"]),
    ],
)
def test_contradicting_roles_are_refused(read, keywords, named):
    assert mentions(refusal(read, KINDS.format("kind"), **keywords), *named)


def test_a_human_may_be_the_reference(read):
    ratings = read(KINDS.format("kind"), reference="Raj")
    assert (ratings.panel, ratings.reference, ratings.judges) == (("Ann",), ("Raj",), ("x", "y"))


def test_a_rater_has_one_kind(read):
    assert mentions(
        refusal(read, KINDS.format("kind") + "2,x,human,1\n"), "row 6", "rater x", "'human'", "'LLM'"
    )


def test_an_unknown_kind_is_a_question_until_the_judges_are_named(read):
    text = KINDS.format("kind").replace("Ann,human", "Ann,médecin") + "2,Ann,me\u0301decin,1\n"
    assert mentions(refusal(read, text), "'médecin'", "'Ann'", "judges=")
    assert read(text, judges="x,y").panel == ("Ann", "Raj")


def test_who_wrote_the_response_is_no_role(read):
    ratings = read("item,kind,rater,score\n1,human,A,1\n1,human,B,1\n2,LLM,A,1\n2,LLM,B,2\n")
    assert (ratings.panel, ratings.attributes) == (("A", "B"), ("kind",))


def test_beside_a_named_panel_the_rest_are_judges(read):
    ratings = read("item,A,B,C\n1,1,2,3\n", panel=["A", "B"])
    assert ratings.judges == ("C",)
    assert noted(ratings, "implied-judges", "C")


def test_a_models_name_makes_a_judge_unless_it_may_be_a_persons_or_the_panel(read):
    assert read("item,dr_a,dr_b,gpt-5,claude-4\n1,1,2,2,1\n").judges == ("gpt-5", "claude-4")
    for header, keywords in [
        ("dr_a,dr_b,Claude", {}),
        ("dr_a,dr_b,dr_with_gpt", {}),
        ("gpt-5,llama,qwen", {}),
        ("dr_a,gpt-5,llama", {"judges": "llama"}),
    ]:
        assert codes(read, f"item,{header}\n1,1,2,2\n", **keywords) == ["llm-on-panel"]
    assert len(read("item,gpt-5,llama,qwen\n1,1,2,2\n", panel="*").panel) == 3


def test_an_adjudicated_score_does_not_join_the_panel(read):
    text = "item,rater,score\n1,dr_a,1\n1,dr_b,2\n1,consensus,2\n"
    assert codes(read, text) == ["adjudicated-on-panel"]
    assert read(text, reference="consensus").panel == ("dr_a", "dr_b")


def test_a_rater_with_no_scores(read):
    text = "item,A,B,C\n1,1,2,\n"
    assert noted(read(text, raters="A,B,C"), "raters-without-scores", "C")
    assert "judge C" in refusal(read, text, judges="C")


def test_names_meet_whatever_their_case_spaces_and_accents(read):
    names = ["José Li", "JOSÉ  LI", "Jose\u0301\u00a0Li ", "José Li"]
    ratings = read("item,rater,score\n" + "".join(f"{i},{name},1\n{i},B,1\n" for i, name in enumerate(names)))
    assert ratings.raters == ("José Li", "B")
    assert noted(ratings, "respelled", "JOSÉ  LI", "José Li")


@pytest.mark.parametrize(
    ("first", "second", "warned"),
    [
        ("Johnson", "Jonhson", True),
        ("Johnson", "Jonson", True),
        ("Dr. Lee", "Lee", True),
        ("rater_1", "rater 01", True),
        ("rater1", "rater2", False),
        ("Rater A", "Rater B", False),
        ("AB", "AC", False),
    ],
)
def test_names_that_nearly_match_get_a_warning(read, first, second, warned):
    ratings = read(f"item,rater,score\n1,{first},1\n1,Z,1\n2,{second},1\n2,Z,2\n")
    assert len(ratings.raters) == 3
    assert bool(noted(ratings, "similar-raters")) == warned


def test_a_duplicate_names_both_rows(read):
    message = refusal(read, TWICE)
    assert mentions(message, "grades.csv, row 10", "item 1", "'5'", "'1'", "grades.csv, row 3")


@pytest.mark.parametrize(
    ("policy", "kept"), [("first", [1, 2, 3, 5]), ("last", [2, 3, 5, 5]), ("runs", [1, 2, 3, 5, 5])]
)
def test_a_policy_settles_duplicates(read, policy, kept):
    ratings = read(TWICE, duplicates=policy)
    assert column_of(ratings, "B") == kept
    assert noted(ratings, "duplicates-as-runs" if policy == "runs" else "duplicates-dropped", 1)


def test_skipping_never_chooses_between_two_different_scores(read):
    assert column_of(read(TWICE + "2,B,2\n", skip_bad_rows=True), "B") == [2, 3, 5]


def test_a_blank_run_is_the_first(read):
    ratings = read("item,rater,run,score\n1,j,10,3\n1,j,2,2\n1,A,,1\n")
    assert scores(ratings) == {("1", "j", "10"): 3, ("1", "j", "2"): 2, ("1", "A", "2"): 1}


def test_a_blank_run_beside_a_raters_other_runs_is_its_own(read):
    assert scores(read("item,rater,run,score\n1,A,,1\n1,A,2,2\n")) == {("1", "A", "1"): 1, ("1", "A", "2"): 2}


def test_a_replicate_of_the_response_is_no_run(read):
    assert read("item,replicate,A,B\n1,1,1,2\n2,2,1,1\n").attributes == ("replicate",)


def test_all_faults_come_at_once_and_bad_rows_can_be_skipped(read):
    text = LONG + "3,Ann,9\n3,Raj,good\n,Ann,3\n4,,3\n5,Ann,1,2\n6,Ann,1\n"
    with pytest.raises(ag.RatingsError) as caught:
        read(text, scale="0..5 by 0.5", judges="nobody")
    rows = [f"grades.csv, row {number}" for number in (6, 7, 8, 9, 10)]
    assert {fault.place for fault in caught.value.faults} == {"", *rows}

    ratings = read(text, scale="0..5 by 0.5", skip_bad_rows=True)
    assert ratings.items == ("1", "2", "6")
    assert noted(ratings, "skipped-rows", 5)
    assert all(f"{row}:" in notes(ratings) for row in rows)
    assert len(parts_of(ratings).source["skipped"]) == 5


def test_a_flood_of_faults_is_counted(read):
    text = "item,A,B\n" + "".join(f"{item},9,1\n" for item in range(1500))
    with pytest.raises(ag.RatingsError) as caught:
        read(text, scale="0..5")
    assert caught.value.faults[-1].problem.startswith("500 more rows")
