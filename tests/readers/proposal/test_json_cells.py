"""Scores inside JSON cells, and nested JSON."""

import json

import pandas as pd
import pytest

import agreement as ag
from tests.readers.helpers import LONG_SCORES, asked, column_of, scores

BY_ITEM = {"1": {"Ann": 4, "Raj": 5}, "2": {"Ann": 2, "Raj": 2.5}}


def as_csv(rows):
    cells = pd.DataFrame(rows).map(lambda cell: json.dumps(cell) if isinstance(cell, dict | list) else cell)
    return cells.to_csv(index=False)


@pytest.mark.parametrize(
    "wrap", [lambda x: {"score": x, "why": "So."}, lambda x: [{"rating": x}], lambda x: [x]]
)
def test_a_cell_that_holds_one_score(read, wrap):
    rows = [{"item": i, "rater": r, "score": wrap(score)} for (i, r), score in LONG_SCORES.items()]
    assert scores(read(as_csv(rows))) == scores(ag.rater_matrix(pd.DataFrame(rows))) == LONG_SCORES


def test_a_cell_that_lists_ratings(read):
    rows = [
        {"item": i, "grades": [{"rater": r, "score": x} for r, x in own.items()]}
        for i, own in BY_ITEM.items()
    ]
    assert scores(read(as_csv(rows))) == LONG_SCORES


def test_a_path_into_a_cell(read):
    rows = [{"item": i, "rater": r, "out": {"a": {"b": x}, "c": 9}} for (i, r), x in LONG_SCORES.items()]
    assert scores(read(as_csv(rows), score="out.a.b")) == LONG_SCORES


def test_other_json_stays_text(read):
    rows = [
        {"item": i, "dr_a": own["Ann"], "dr_b": own["Raj"], "meta": {"n": 3}} for i, own in BY_ITEM.items()
    ]
    ratings = read(as_csv(rows))
    assert (ratings.raters, ratings.attributes) == (("dr_a", "dr_b"), ("meta",))


def nested(*criteria):
    def marks(number):
        return {name: 1 + (number + place) % 5 for place, name in enumerate(criteria)}

    records = [
        {"id": n, "gpt": marks(n), "claude": marks(n), "experts": [marks(n), marks(n + 1)]} for n in range(3)
    ]
    return json.dumps(records)


def test_a_list_of_people_beside_models_is_never_lost(read):
    assert asked(read, nested("tone"), "a.json").draft["judges"] == ["gpt*", "claude*"]
    ratings = read(nested("tone"), "a.json", judges="gpt*,claude*")
    assert (ratings.panel, ratings.judges) == (
        ("experts.1.tone", "experts.2.tone"),
        ("gpt.tone", "claude.tone"),
    )
    assert column_of(ratings, "experts.2.tone") == [2, 3, 4]


def test_paths_that_end_in_criteria(read):
    ratings = read(nested("tone", "harm"), "a.json", judges="gpt*,claude*")
    assert (ratings.panel, ratings.criteria) == (("experts.1", "experts.2"), ("tone", "harm"))
    assert scores(ratings)["1", "experts.2", "harm"] == 4


def test_json_below_a_missing_score_and_with_no_break_spaces(read):
    text = 'item,rater,score\n1,A,NA\n1,B,"{""score"":\xa04}"\n2,A,"{""score"": 2}"\n'
    assert scores(read(text)) == {("1", "B"): 4, ("2", "A"): 2}
