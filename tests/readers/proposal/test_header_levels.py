"""Headers of several rows."""

import io

import pandas as pd
import pytest

import agreement as ag
from tests.readers.helpers import mentions, refusal, scores

BODY = "a,4,1,5,2\nb,2,3,2,3\nc,1,5,2,4\n"
GRID = {
    (row[0], rater, criterion): int(row[1 + 2 * first + second])
    for row in (line.split(",") for line in BODY.split())
    for first, rater in enumerate(["Reader 1", "Reader 2"])
    for second, criterion in enumerate(["Noise", "Contrast"])
}
MERGED = "Case,Reader 1,,Reader 2,\n,Noise,Contrast,Noise,Contrast\n"
HEADERS = {
    "merged": MERGED,
    "id in the lower row": ",Reader 1,,Reader 2,\nCase,Noise,Contrast,Noise,Contrast\n",
    "filled": "Case,Reader 1,Reader 1,Reader 2,Reader 2\nCase,Noise,Contrast,Noise,Contrast\n",
    "short upper row": MERGED.replace("2,\n", "2\n"),
    "below a title": "Image quality\n\n" + MERGED,
    "a group of criteria": "Case,Reader 1,,Reader 2,\n,Quality,,Quality,\n,Noise,Contrast,Noise,Contrast\n",
    "groups of raters": "Case,Senior,,Junior,\n,Reader 1,,Reader 2,\n,Noise,Contrast,Noise,Contrast\n",
    "one group of raters": "Case,Panel,,,\n,Reader 1,,Reader 2,\n,Noise,Contrast,Noise,Contrast\n",
    "pandas": "rater,Reader 1,Reader 1,Reader 2,Reader 2\ncriterion,Noise,Contrast,Noise,Contrast\nitem,,,,\n",
    "dotted": "item,Reader 1.Noise,Reader 1.Contrast,Reader 2.Noise,Reader 2.Contrast\n",
}


@pytest.mark.parametrize("header", HEADERS.values(), ids=HEADERS)
def test_raters_over_criteria(read, header):
    assert scores(read(header + BODY)) == GRID


def test_merged_cells_of_a_workbook(workbook):
    def merge(sheet):
        for cells in ("A1:A2", "B1:C1", "D1:E1"):
            sheet.merge_cells(cells)

    ratings = ag.read_ratings(
        workbook(merge, Data=[line.split(",") for line in (MERGED + BODY).splitlines()])
    )
    assert scores(ratings) == GRID
    assert {guess.keyword: guess.value for guess in ratings.guesses}["header_rows"] == "1,2"


def test_a_frame_with_two_levels_of_columns():
    frame = pd.read_csv(io.StringIO(HEADERS["pandas"] + BODY), header=[0, 1], index_col=0)
    assert scores(ag.rater_matrix(frame)) == GRID
    assert scores(ag.rater_matrix(frame.swaplevel(axis=1))) == GRID


@pytest.mark.parametrize(
    "keywords",
    [{"raters": "Ann,Raj"}, {"criteria": "Noise,Contrast"}, {"panel": ["Ann", "Raj"], "header_rows": [1, 2]}],
)
def test_plain_names_are_a_question_that_either_level_answers(read, keywords):
    text = MERGED.replace("Reader 1", "Ann").replace("Reader 2", "Raj") + BODY
    assert mentions(refusal(read, text), "Ann, Raj", "Noise, Contrast", "raters=")
    names = {"Reader 1": "Ann", "Reader 2": "Raj"}
    assert scores(read(text, **keywords)) == {(i, names[r], c): score for (i, r, c), score in GRID.items()}


def test_one_criterion_can_be_chosen(read):
    expected = {key[:2]: score for key, score in GRID.items() if key[2] == "Noise"}
    assert scores(read(MERGED + BODY, score="noise")) == expected


def test_comments_beside_each_raters_score_are_no_criterion(read):
    ratings = read("item,Dr A,,Dr B,\n,Score,Comment,Score,Comment\n1,4,fine,5,\n2,2,too long,2,wrong dose\n")
    assert scores(ratings) == {("1", "Dr A"): 4, ("1", "Dr B"): 5, ("2", "Dr A"): 2, ("2", "Dr B"): 2}
    assert any(note.code == "header-levels" and "Comment" in note for note in ratings.notes)


def test_groups_over_criteria(read):
    text = (
        "item,rater,Content,,Style,\n,,Accuracy,Safety,Tone,Clarity\n1,A,4,1,5,2\n1,B,3,1,4,2\n2,A,1,2,3,4\n"
    )
    ratings = read(text + "2,B,2,3,3,5\n")
    assert ratings.criteria == ("Accuracy", "Safety", "Tone", "Clarity")
    assert scores(ratings)["1", "B", "Tone"] == 4


def test_a_lone_column_beside_the_criteria_is_not_counted_for_each(read):
    text = "Case,Reader 1,,Reader 2,,gpt\n,Noise,Contrast,Noise,Contrast,\n" + BODY.replace("\n", ",3\n")
    assert mentions(refusal(read, text, judges="gpt"), "gpt", "criterion", "raters=")
    assert scores(read(text, raters="Reader*")) == GRID


def test_a_first_row_of_words_is_no_header(read):
    ratings = read("item,dr_a,dr_b,\nx,good,poor,unsure\ny,fair,fair,\nz,fair,fair,\n")
    assert ratings.items == ("x", "y", "z")


def test_a_remark_above_the_header_is_no_part_of_it(read):
    ratings = read("Reviewer,Ann\n,dr_a,dr_b,dr_c,dr_d\n" + BODY)
    assert (ratings.items, len(ratings.raters)) == (("a", "b", "c"), 4)


def test_a_pattern_does_not_make_a_row_of_scores_the_header(read):
    ratings = read("ResponseId,7_1,7_2,8_1,8_2\nR_a,0,2,2,0\nR_b,1,-1,0,1\n", rater="ResponseId", items="*_1")
    assert scores(ratings) == {("7_1", "R_a"): 0, ("8_1", "R_a"): 2, ("7_1", "R_b"): 1, ("8_1", "R_b"): 0}


def test_the_header_can_be_named(read):
    text = "item,rater,score\nwho,Ann,Raj\nx,1,2\ny,2,2\n"
    assert read(text, header_rows="2", raters="Ann,Raj").items == ("x", "y")
    assert mentions(refusal(read, text, header_rows="9"), "row 9", "header")


def test_a_criterion_under_no_rater_is_a_question(read):
    text = ",Reader 1,,Reader 2,Case\nNoise,Contrast,Noise,Contrast,\n4,1,5,2,a\n2,3,2,3,b\n"
    assert mentions(refusal(read, text), "'Noise'", "above")
