"""A sheet for each criterion."""

import pytest

import agreement as ag
from tests.readers.helpers import mentions, refusal, scores

CELLS = {"Harm": [(1, 2), (3, 3)], "Tone": [(4, 5), (2, 1)]}
EXPECTED = {
    (item, rater, criterion): score
    for criterion, rows in CELLS.items()
    for item, row in zip("xy", rows, strict=True)
    for rater, score in zip(["dr_a", "dr_b"], row, strict=True)
}


def wide(criterion):
    return [
        ["item", "dr_a", "dr_b"],
        *([item, *row] for item, row in zip("xy", CELLS[criterion], strict=True)),
    ]


def long(criterion):
    return [
        ["item", "rater", "score"],
        *([i, r, score] for (i, r, c), score in EXPECTED.items() if c == criterion),
    ]


@pytest.mark.parametrize("layout", [wide, long])
def test_sheets_with_the_same_raters_and_items_are_criteria(workbook, layout):
    path = workbook(Harm=layout("Harm"), Tone=layout("Tone"))
    ratings = ag.read_ratings(path, sheet="*")
    assert scores(ratings) == EXPECTED
    assert ("criterion", "sheet") in [(guess.keyword, guess.value) for guess in ratings.guesses]
    assert ag.read_ratings(path, sheet="*", criterion="sheet") == ratings


def test_sheets_that_may_be_repeats_are_a_question(workbook):
    path = workbook(**{"Round 1": wide("Harm"), "Round 2": wide("Tone")})
    message = refusal(ag.read_ratings, path, sheet="*")
    assert mentions(message, "Round 1, Round 2", "sheet=")
    assert "duplicates" not in message
    assert scores(ag.read_ratings(path, sheet="*", run="sheet"))["x", "dr_b", "Round 2"] == 5


def test_sheets_of_other_items_are_one_study(workbook):
    ratings = ag.read_ratings(
        workbook(North=wide("Harm"), South=[["item", "dr_a", "dr_b"], ["z", 1, 1]]), sheet="*"
    )
    assert (ratings.items, ratings.criteria) == (("x", "y", "z"), ())


def test_a_workbook_for_each_rater_with_a_sheet_for_each_criterion(workbook):
    def own(rater, criterion):
        return [["item", "score"], *([item, EXPECTED[item, rater, criterion]] for item in "xy")]

    paths = [workbook(file=f"{r}.xlsx", Harm=own(r, "Harm"), Tone=own(r, "Tone")) for r in ("dr_a", "dr_b")]
    assert scores(ag.read_ratings(paths, sheet="*")) == EXPECTED


def test_a_criterion_with_one_rater_and_a_sheet_of_instructions(workbook):
    path = workbook(About=[["Score each answer."]], Harm=wide("Harm"), Tone=[row[:2] for row in wide("Tone")])
    expected = {key: score for key, score in EXPECTED.items() if key[1:] != ("dr_b", "Tone")}
    assert scores(ag.read_ratings(path, sheet="*")) == expected
