"""The keywords that declare a layout, for all files or for one."""

import pandas as pd
import pytest

import agreement as ag
from agreement.cli.reading import as_flags, reading_keywords
from agreement.matrix import parts_of
from agreement.readers import pattern_fields, with_answer
from agreement.study import read_study
from tests.helpers import noted
from tests.readers.helpers import asked, codes, mentions, notes, refusal, scores


@pytest.mark.parametrize(
    ("patterns", "text", "fields"),
    [
        ("{rater}_{criterion}", "dr_a_tone", {"rater": "dr", "criterion": "a_tone"}),
        ("{rater}_{criterion:l}", "dr_a_tone", {"rater": "dr_a", "criterion": "tone"}),
        ("*Q{item}", "q07", {"item": "07"}),
        (["a{run}", "{rater}1"], "a1", {"run": "1"}),
        ("Score ({rater})?", "Score (Ann)?", {"rater": "Ann"}),
        ("{rater}_x", "Ann_xy", None),
    ],
)
def test_patterns(patterns, text, fields):
    assert pattern_fields(patterns, text) == fields


def test_another_field_is_an_attribute_and_the_row_is_the_case(read):
    text = "id,rater,oak_tone,elm_tone,oak_Total\n1,A,1,2,9\n1,B,3,4,9\n"
    ratings = read(text, columns="{system}_{criterion}", ignore="*_Total")
    assert scores(ratings)["1:elm", "B", "tone"] == 4
    assert (ratings.items, ratings.cases, ratings.attributes) == (("1:oak", "1:elm"), ("1",), ("system",))


def test_headers_may_hold_the_items_of_a_form(read):
    text = "Name,c1 q1 tone,c1 q2 tone,c2 q1 tone\nAnn,1,2,3\nRaj,2,2,4\n"
    ratings = read(text, columns="{case} {item} {criterion}")
    assert (ratings.cases, scores(ratings)["c2:q1", "Raj", "tone"]) == (("c1", "c2"), 4)


@pytest.mark.parametrize("pattern", ["{system} {criterion}", "{system}/{criterion}", "{system}.{criterion}"])
def test_each_level_of_a_stacked_header_is_a_field(read, pattern):
    text = "case,rater,Big oak,,Small elm,\n,,Tone,Harm,Tone,Harm\n1,A,1,2,3,4\n1,B,2,2,3,5\n"
    assert scores(read(text, columns=pattern))["1:Small elm", "B", "Harm"] == 5


def test_json_paths_hold_fields(read):
    text = '[{"id": 1, "by": {"Ann": {"tone": 1, "why": "x"}, "Raj": {"tone": 2, "why": "y"}}}]'
    assert scores(read(text, "a.json", columns="by.{rater}.tone")) == {("1", "Ann"): 1, ("1", "Raj"): 2}


def test_the_rest_of_a_split_id_names_the_item(read):
    ratings = read(
        "id,A,B\nc1-oak__tone,1,2\nc1-oak__harm,3,4\n", split={"id": "{case}-{system}__{criterion}"}
    )
    assert (scores(ratings)["c1:oak", "B", "harm"], ratings.cases) == (4, ("c1",))


def test_file_and_sheet_names_are_columns(save, workbook):
    paths = [
        save(f"item,score\n1,{run}\n", f"{who}_round{run}.csv") for who in ("ann", "raj") for run in (1, 2)
    ]
    assert codes(ag.read_ratings, paths) == ["rater-grid"]
    ratings = ag.read_ratings(paths, **asked(ag.read_ratings, paths).draft)
    assert ratings == ag.read_ratings(paths, split={"file": "{rater}_round{run}"})
    assert scores(ratings)["1", "raj", "2"] == 2
    book = workbook(
        **{f"{who} {what}": [["item", "score"], [1, len(what)]] for who in "AB" for what in ("ok", "tone")}
    )
    assert scores(ag.read_ratings(book, split={"sheet": "{rater} {criterion}"}))["1", "B", "tone"] == 4


def test_where_keeps_rows_and_counts_the_rest(read):
    text = "item,phase,A,B\n1,Main,1,2\n2,pilot 1,1,1\n3,,2,2\n4,pilot 2,3,3\n"
    for wanted, items in [("main", "1"), ("pilot*", "24"), (["main", ""], "13")]:
        ratings = read(text, where={"phase": wanted})
        assert ratings.items == tuple(items)
        assert f"{4 - len(items)} rows" in notes(ratings)


def test_recoding_is_simultaneous_and_counted(read):
    ratings = read("item,A,B\n1,1,2.0\n2,,skip it\n", recode={1: 2, 2: 1, "": 0, "Skip it": ""})
    assert scores(ratings) == {("1", "A"): 2, ("1", "B"): 1, ("2", "A"): 0}
    assert noted(ratings, "recoded", 4)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"columns": "{rater"}, "cannot read the pattern '{rater'"),
        ({"columns": "{the rater}"}, "cannot read the pattern"),
        ({"columns": "A*"}, "does not say what its columns are"),
        ({"columns": "{score}"}, "does not say what its columns are"),
        ({"columns": "x_{rater}"}, "no column fits x_{rater}"),
        ({"split": {"item": "{case}-{item}"}}, "row 3: 'b' in 'item' does not fit"),
        ({"split": {"item": "{n}*"}}, "a second column n"),
        ({"split": "item"}, "no mapping"),
        ({"where": {"itme": "b"}}, "Did you mean 'item'"),
        ({"where": {"item": "c"}}, "no row where item is c"),
        ({"ignore": "z*"}, "no column 'z*'"),
        ({"frequency": "n"}, "row 3, column 'n': '1.5'"),
        ({"categories": "A,n"}, "row 3, column 'n': '1.5'"),
        ({"frequency": "B", "raters": "A,n"}, "limit"),
        ({"tables": [{"files": "other.csv"}]}, "not among the files"),
        ({"tables": [{"files": "grades.csv", "scale": "1..5"}]}, "holds for the whole study"),
        ({"tables": [{"item": "A"}]}, "names no files"),
    ],
)
def test_a_declaration_that_does_not_fit_is_named(read, keywords, cause):
    assert cause in refusal(read, "item,A,B,n\na-1,1,2,3\nb,2,9000000,1.5\n", **keywords)


def test_sheets_have_layouts_of_their_own(workbook, save):
    path = workbook(Panel=[["item", "dr_a", "dr_b"], ["x", 1, 9]], Model=[["key", "out"], ["x", 9]])
    own = 'files = "grades.xlsx"\nsheet = "Model"\nitem = "key"\nscore = "out"\nrename = {Model = "j"}'
    panel = 'files = "grades.xlsx"\nsheet = "Panel"\nmissing = 9'
    text = f'version = 1\n[data]\njudges = "j"\n[[data.tables]]\n{own}\n[[data.tables]]\n{panel}\n'
    ratings = read_study(save(text, "study.toml")).inputs.ratings
    assert (scores(ratings), ratings.judges) == ({("x", "dr_a"): 1, ("x", "j"): 9}, ("j",))
    assert path.exists()
    assert mentions(
        refusal(read_study, save(text.replace("item =", "itme ="), "study.toml")), "itme", "'item'"
    )


def test_an_answer_replaces_only_what_it_contradicts():
    before = {"score": "a", "missing": "9", "rename": {"x": "y"}, "tables": [{"files": "f", "item": "id"}]}
    answer = {
        "raters": ["b"],
        "missing": ["99"],
        "rename": {"p": "q"},
        "tables": [{"files": "f", "case": "c"}],
    }
    assert with_answer(before, answer) == {
        "raters": ["b"],
        "missing": ["9", "99"],
        "rename": {"x": "y", "p": "q"},
        "tables": [{"files": "f", "item": "id", "case": "c"}],
    }


def test_flags_hold_mappings():
    flags = {
        "where": ["s=a", "s=b=c"],
        "recode": ["=0", "<=5=low"],
        "split": ["id={case}_{run}"],
        "anonymous": True,
    }
    keywords = reading_keywords(flags)
    assert (keywords["where"], keywords["recode"]) == ({"s": ["a", "b=c"]}, {"": "0", "<=5": "low"})
    assert sorted(as_flags(keywords)) == sorted(
        [
            "--anonymous",
            *(word for key in ("where", "recode", "split") for v in flags[key] for word in (f"--{key}", v)),
        ]
    )


def test_a_column_that_may_be_the_case_is_a_question():
    table = pd.DataFrame({"item": range(6), "patient": [1, 1, 2, 2, 3, 3], "A": 1, "B": [1, 2] * 3})
    assert codes(ag.rater_matrix, table) == ["case"]
    assert (
        len(ag.rater_matrix(table, case="patient").cases),
        len(ag.rater_matrix(table, case="").cases),
    ) == (3, 6)


def test_an_id_of_the_row_is_a_question_if_raters_share_another():
    table = pd.DataFrame(
        {"id": range(4), "chart": list("xxyy"), "rater": list("ABAB"), "score": [1, 2, 3, 3]}
    )
    assert asked(ag.rater_matrix, table).draft == {"item": "chart"}


def test_no_weights_stays_declared(tmp_path):
    ratings = ag.rater_matrix(pd.DataFrame({"A": [1, 2], "B": [2, 2]}), weight="")
    ratings.save(tmp_path / "saved.nc")
    for again in (
        ag.rater_matrix(ratings.to_frame()),
        ag.read_ratings(tmp_path / "saved.nc"),
        ag.concat([ratings]),
    ):
        assert parts_of(again).source["unweighted"]


def test_a_header_that_fits_the_pattern_by_accident_is_a_question(read):
    text = "note_no,Ann_tone,Raj_tone,free_text\n1,1,2,so so\n2,2,2,fine\n"
    draft = asked(read, text, columns="{rater}_{criterion}").draft
    assert (read(text, **draft).raters, read(text, **draft).items) == (("Ann", "Raj"), ("1", "2"))


def test_a_column_that_names_the_model_is_no_judge(read):
    ratings = read("item,dr_a,dr_b,llm\n1,1,2,gpt-4\n2,1,1,llama\n3,1,1,gpt-4\n4,2,2,llama\n")
    assert (ratings.judges, ratings.attributes) == ((), ("llm",))


def test_recoded_scores_are_counted_over_all_files(save):
    paths = [save("item,score\n1,low\n2,4\n3,low\n", f"{name}.csv") for name in ("ann", "raj")]
    ratings = ag.read_ratings(paths, recode={"low": 1})
    assert list(scores(ratings).values()) == [1, 4, 1] * 2
    [note] = [note for note in ratings.notes if note.code == "recoded"]
    assert " 4 " in note.text
