"""A guess that the data speaks against is a question, and its answer gives the right number."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import agreement as ag
from agreement.study import read_study
from tests.helpers import noted
from tests.readers.helpers import asked, mentions, refusal, scores
from tests.readers.questions.studies import as_long, wide_study

WIDE = wide_study()
CLEAN = ag.rater_matrix(WIDE, judges="gpt")
RANDOM = np.random.default_rng(1).integers(1, 6, len(WIDE))
PAIR = WIDE[["rater1", "rater2"]]


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("resident_level", RANDOM),
        ("rater1_sure", RANDOM),
        ("overall", PAIR.mean(axis=1)),
        ("both", PAIR.sum(axis=1)),
        ("worst", PAIR.min(axis=1)),
        ("settled", np.where(RANDOM > 2, WIDE["rater1"], WIDE["rater2"])),
        ("passes", (PAIR > 2).sum(axis=1)),
        ("shifted", wide_study(physicians=["rater1", "rater2", "x"])["x"] + 2),
        ("gold", wide_study(physicians=["rater1", "rater2", "x"])["x"]),
    ],
)
def test_a_bystander_does_not_join_the_panel(header, values):
    table = WIDE.assign(**{header: values})
    message = refusal(ag.rater_matrix, table, judges="gpt")
    assert f"{header!r} is a rater?" in message
    assert "(--raters): rater1, rater2, gpt" in message
    assert scores(ag.rater_matrix(table, raters="rater1,rater2,gpt", judges="gpt")) == scores(CLEAN)
    assert header in ag.rater_matrix(table, raters=["rater1", "rater2", header], panel="*").panel


@pytest.mark.parametrize("values", [RANDOM, 3, RANDOM * 20])
def test_evident_raters_are_never_questioned(values):
    assert ag.rater_matrix(WIDE.assign(rater3=values), judges="gpt").panel == ("rater1", "rater2", "rater3")
    table = WIDE.rename(columns={"rater1": "Ann", "rater2": "Raj"}).assign(metric=values)
    assert ag.rater_matrix(table, judges=["gpt", "metric"]).panel == ("Ann", "Raj")


@pytest.mark.parametrize("seed", range(10))
def test_physicians_with_plain_names_need_no_keyword(seed):
    names = ("Ann", "Raj", "Mei", "Tom")[: 2 + seed % 3]
    assert ag.rater_matrix(wide_study(seed, physicians=names), judges="gpt").panel == names


def test_a_panel_at_chance_needs_no_keyword():
    table = pd.DataFrame(np.random.default_rng(2).integers(0, 2, (200, 3)), columns=["Ann", "Raj", "gpt"])
    assert ag.rater_matrix(table, judges="gpt").panel == ("Ann", "Raj")


def test_lengths_beside_worded_votes_are_no_raters(read):
    text = "case,length_a,annotator1,annotator2,gpt\n1,60,a,b,a\n2,75,b,b,tie\n"
    assert read(text, judges="gpt").raters == ("annotator1", "annotator2", "gpt")


def test_a_raters_column_of_words_is_not_passed_over(read):
    assert "'fine' of rater3" in refusal(read, "item,rater1,rater2,rater3\n1,1,2,fine\n")


def test_a_gold_label_is_not_the_score():
    table = as_long(WIDE.assign(label=RANDOM % 2), "human_score")
    message = refusal(ag.rater_matrix, table)
    assert mentions(message, "'label'", "'human_score'", "score=")
    assert scores(ag.rater_matrix(table, score="human_score")) == scores(CLEAN)
    assert ag.cohen_kappa(ag.rater_matrix(table.drop(columns="human_score"))).value == 1


def test_of_two_columns_that_could_be_the_score_neither_is_taken(save):
    tables = {name: pd.DataFrame({"ID": WIDE["item"], "seen": 1, "response": WIDE[name]}) for name in PAIR}
    paths = [save(table.to_csv(index=False), f"{name}.csv") for name, table in tables.items()]
    assert noted(asked(ag.read_ratings, paths).faults, "score", "response", "score=")
    kappa = ag.cohen_kappa(ag.read_ratings(paths, score="response"))
    assert kappa.value == pytest.approx(cohen_kappa_score(WIDE["rater1"], WIDE["rater2"]))


def test_two_systems_responses_are_not_one_item():
    system = np.tile(["x", "y"], len(WIDE) // 2)
    table = as_long(WIDE.assign(system=system).drop(columns=["item", "gpt"]))
    table["rater"] += table["system"]
    assert "--item 'case' --item 'system'" in refusal(ag.rater_matrix, table)
    assert len(ag.rater_matrix(table, item=["case", "system"]).items) == len(WIDE)


@pytest.mark.parametrize("code", [99, -1, 9, -99, 999])
@pytest.mark.parametrize("share", [0.05, 0.4])
def test_a_code_is_no_level(code, share):
    lost = np.random.default_rng(3).random(len(WIDE)) < share
    table = WIDE.assign(gpt=WIDE["gpt"].mask(lost, code))
    for keywords in ({}, {"scale": "1..5"}):
        message = refusal(ag.rater_matrix, table, **keywords)
        assert (message.count("--missing"), len(message) < 700) == (1, True)
    ratings = ag.rater_matrix(table, missing=[code])
    assert ratings == ag.rater_matrix(WIDE.assign(gpt=WIDE["gpt"].mask(lost)))
    assert noted(ratings, "missing-codes", lost.sum())
    assert ag.rater_matrix(table, scale="interval -99..999").scale.high == 999


@pytest.mark.parametrize(
    "levels", [(-1, 0, 1), (-2, -1, 1, 2), (0, 5, 10), (1, 4, 5), range(1, 10), (3, 6, 7, 9)]
)
def test_real_scales_have_no_codes(levels):
    table = pd.DataFrame(np.random.default_rng(4).choice(list(levels), (40, 2)), columns=["A", "B"])
    assert len(scores(ag.rater_matrix(table))) == 80


def test_a_minus_one_that_only_the_judge_gives_is_a_question():
    table = (PAIR > 2).astype(int).assign(gpt=RANDOM % 3 - 1)
    assert noted(asked(ag.rater_matrix, table, judges="gpt").faults, "missing-code", "gpt", -1)


def test_marks_that_may_be_levels(read):
    ratings = read("item,A,B\n1,+,-\n2,-,−\n3,+,NA\n")
    assert (ratings.scale.levels, len(scores(ratings))) == (("-", "+"), 5)
    text = "item,A,B\n1,present,missing\n2,wrong,present\n"
    assert mentions(refusal(read, text), "'missing'", "scale=", "missing=")
    assert len(scores(read(text, scale="missing<wrong<present"))) == 4
    assert len(scores(read(text, missing="missing"))) == 3


def test_percentages_are_numbers(read):
    assert scores(read("item,A,B\n1,80%,72.5 %\n")) == {("1", "A"): 80, ("1", "B"): 72.5}
    assert "among shares" in refusal(read, "item,A,B\n1,80%,0.7\n")


def test_a_huge_score_is_refused(read):
    for keywords in ({}, {"scale": ag.Scale.interval(0, np.inf)}):
        assert mentions(refusal(read, "item,A,B\n1,1e150,2e150\n", **keywords), "'1e150'", "row 2", "large")


def test_several_labels_in_a_cell(read):
    text = "item,A,B\n1,rash; fever,Fever;rash\n2,rash,none\n3,fever,cannot judge\n4,,rash\n"
    assert "(--multi-label) ';'" in refusal(read, text)
    given = scores(read(text, multi_label=";"))
    assert [given.get((item, "B", "rash")) for item in "1234"] == [1, 0, "abstained", 1]
    assert [given.get((item, "A", "fever")) for item in "1234"] == [1, 0, 1, None]
    assert len(read(text, multi_label="", missing="none").scale.levels) == 4
    assert len(read('item,A,B\n1,"harm, minor",safe\n2,"harm, major","harm, minor"\n').scale.levels) == 3


def test_a_column_that_flags_abstentions(read):
    text = "item,rater,score,unsure\n1,A,0,yes\n1,B,4,no\n2,A,3,\n2,B,,1\n"
    expected = {("1", "A"): "abstained", ("1", "B"): 4, ("2", "A"): 3, ("2", "B"): "abstained"}
    assert (
        scores(read(text, abstained="unsure")) == scores(read(text.replace("unsure", "abstain"))) == expected
    )
    assert mentions(
        refusal(read, text.replace("yes", "partly"), abstained="unsure"), "'partly'", "abstained="
    )


def test_a_pair_shown_in_both_orders(read):
    text = "item,model_a,model_b,rater,score\n1,x,y,A,{}\n1,y,x,B,{}\n"
    assert noted(asked(read, text.format("a", "b")).faults, "pair", "model_a", "model_b")
    assert set(scores(read(text.format("x", "x"))).values()) == {"x"}
    assert len(read(text.format("a", "b"), item=["item", "model_a", "model_b"]).items) == 2


def test_a_rater_may_be_called_sd(read):
    text = "rater,q1,q2\nAB,1,4\nJK,2,4\nSD,{},{}\n"
    assert read(text.format(3, 4)).raters == ("AB", "JK", "SD")
    assert read(text.format(0.71, 0)).raters == read(text.format(1, 0), totals="sd").raters == ("AB", "JK")
    assert read(text.format(1.5, 4), totals="").raters == ("AB", "JK", "SD")


def test_the_report_shows_the_guesses_until_they_are_declared():
    table = as_long(WIDE, "grade")
    report = ag.report(ag.rater_matrix(table, judges="gpt"), fit=False)
    assert mentions(repr(report), "Guessed", "column grade", "1..5")
    declared = {guess["keyword"]: guess["value"] for guess in report.to_dict()["guesses"]}
    assert (declared["score"], declared["scale"], "panel" in declared) == ("grade", "1..5", True)
    assert "Guessed" not in repr(ag.report(ag.rater_matrix(table, judges="gpt", **declared), fit=False))


def test_a_study_file_takes_codes_and_new_names(save):
    save(as_long(WIDE.replace({"gpt": {1: -1}}), "mark").to_csv(index=False))
    data = 'files = "grades.csv"\nmissing = [-1, "?"]\nrename = {mark = "score"}\njudges = "gpt"'
    study = read_study(save(f"version = 1\n[data]\n{data}\n", "study.toml"))
    assert study.inputs.ratings == ag.rater_matrix(WIDE.replace({"gpt": {1: np.nan}}), judges="gpt")


def test_a_point_between_digits_tells_models_apart(read):
    text = "item,rater,score\n1,A,1\n1,Llama-3.1b,2\n"
    assert "'llama-31b'" in refusal(read, text, judges="llama-31b")
    assert read(text, judges="llama_3_1b").judges == ("llama_3_1b",)


def test_criteria_that_files_name_differently(save):
    paths = [save("item,harm_01,tone\n1,0,1\n", "ann.csv"), save("item,harm,tone\n1,1,1\n", "gpt.csv")]
    message = refusal(ag.read_ratings, paths)
    assert mentions(message, "gpt.csv", "'harm'", "ann.csv", "harm_01")
    assert "--rename" in message
    assert ag.read_ratings(paths, rename={"harm_01": "harm"}).criteria == ("harm", "tone")
    assert mentions(
        refusal(ag.read_ratings, paths[0], criteria="tone", rename={"harm_1": "x"}), "'harm_1'", "'harm_01'"
    )
    assert mentions(refusal(ag.read_ratings, paths, rename={"harm": "tone"}), "'tone'", "rename=")


def test_rows_whose_id_is_na_are_no_duplicates(read):
    text = "ID,A,B\n1,1,1\nNA,2,2\nNA,2,1\n"
    for keywords in ({}, {"duplicates": "runs"}):
        assert mentions(refusal(read, text, **keywords), "2 rows", "'NA'")
    assert read(text, skip_bad_rows=True).items == ("1",)


def test_a_file_of_one_rater_waits_for_a_judge(read):
    for text in ("item,score\n1,1\n2,3\n", "item,rater,score\n1,ann,1\n2,ann,3\n"):
        ratings = read(text, "ann.csv")
        assert "needs 2 or more raters" in refusal(ag.cohen_kappa, ratings)
        assert ratings.with_judge({"1": 1, "2": 2}, "j").raters == ("ann", "j")


def test_one_cause_is_one_short_message(read):
    with pytest.raises(ag.RatingsError) as caught:
        read("item,A,B\n" + "".join(f"{item},7,1\n" for item in range(1500)), scale="1..5")
    message = str(caught.value)
    assert ("1,497 more like these" in message, "problems" in message, len(message) < 600) == (
        True,
        False,
        True,
    )
    assert sum(fault.count for fault in caught.value.faults) == 1500
