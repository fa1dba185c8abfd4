"""The label that is the finding, and the order of reads."""

import pandas as pd
import pytest

import agreement as ag
from agreement.cli.reading import reading_keywords
from agreement.matrix import parts_of
from tests.readers.helpers import refusal


def two_labels(first, second, **keywords):
    table = pd.DataFrame({"item": [1, 2, 3], "dr_a": [first, second, second], "dr_b": [first, first, second]})
    return ag.rater_matrix(table, **keywords)


def reads(ratings):
    parts = parts_of(ratings)
    keys = zip(parts.items[parts.unit_item[parts.rating_unit]], parts.raters[parts.rating_rater], strict=True)
    return {item + rater: int(read) for (item, rater), read in zip(keys, parts.rating_read, strict=True)}


@pytest.mark.parametrize(
    ("finding", "other", "keywords"),
    [
        ("Harm", "No harm", {"positive": "harm"}),
        ("No harm", "Harm", {"positive": "No harm"}),
        ("Harm", "Safe", {"positive": "Harm", "scale": "Harm<Safe"}),
        ("Yes", "No", {}),
        ("Yes", "No", {"scale": "Yes,No"}),
        ("No", "Yes", {"positive": "no"}),
        ("Met", "Not met", {}),
        ("present", "absent", {}),
        ("1", "0", {}),
        ("0", "1", {"positive": 0}),
        ("1", "2", {"positive": "1"}),
    ],
)
def test_the_finding_is_the_higher_level(finding, other, keywords, tmp_path):
    ratings = two_labels(finding, other, **keywords)
    ratings.save(tmp_path / "saved.nc")
    for again in (ratings, ag.read_ratings(tmp_path / "saved.nc", **keywords), ratings.select(items=[1, 2])):
        assert (again.scale.positive, again.scale.labels) == (finding, (other, finding))
        assert again.tensor().sel(item="1").to_numpy().tolist() == [1, 1]
    assert ag.rater_matrix(ratings.tensor()) == ratings
    assert ag.rater_matrix(ratings.to_frame()).tensor().equals(ratings.tensor())


def test_other_labels_leave_the_finding_unknown():
    assert two_labels("Harm", "No harm").scale.positive is None
    assert two_labels(1, 2).scale.positive is None
    assert "Harm, No harm" in refusal(two_labels, "Harm", "No harm", positive="Hurt")


def test_a_direction_keeps_its_meaning_when_the_levels_are_reversed():
    assert two_labels(0, 1, positive=0, higher="better").scale.higher == "worse"
    assert two_labels("Harm", "No harm", positive="Harm", higher="worse").scale.higher == "worse"


def test_each_criterion_may_have_its_own_finding():
    table = pd.DataFrame(
        {"item": [1, 2], "rater": "a", "harm": ["Harm", "Safe"], "gap": ["Whole", "Gap"], "style": [1, 5]}
    )
    keywords = reading_keywords({"positive": ["Harm", "gap=Gap"]})
    ratings = ag.rater_matrix(table, criteria=["harm", "gap", "style"], **keywords)
    assert [scale.positive for scale in parts_of(ratings).scales] == ["Harm", "Gap", None]


@pytest.mark.parametrize(
    ("header", "values", "keywords"),
    [
        ("read", [10, 2, None, 1, 3], {}),
        ("when", ["2025-03-10 08:00", "2025-03-09", "?", "2025-01-01", "2025-02-01"], {"read_order": "when"}),
    ],
)
def test_reads_are_ranked_within_each_item(header, values, keywords, tmp_path):
    table = pd.DataFrame({"item": list("11122"), "rater": list("abjab"), "score": [1, 2, 3, 3, 2]})
    ratings = ag.rater_matrix(table.assign(**{header: values}), judges="j", **keywords)
    expected = {"1a": 1, "1b": 0, "1j": -1, "2a": 0, "2b": 1}
    ratings.save(tmp_path / "saved.nc")
    assert reads(ag.read_ratings(tmp_path / "saved.nc")) == expected
    assert reads(ag.rater_matrix(ratings.to_frame())) == expected
    assert reads(ratings.select(items="2").with_judge({"2": 1}, "k")) == {"2a": 0, "2b": 1, "2k": -1}


def test_a_date_with_two_readings_is_refused():
    table = pd.DataFrame({"item": 1, "rater": ["a", "b"], "score": [1, 2], "day": ["3/4/25", "4/3/25"]})
    assert "'3/4/25'" in refusal(ag.rater_matrix, table, read_order="day")


def test_numbered_slots_and_a_lead_grader_imply_the_order():
    slots = pd.DataFrame(
        {"item": [1, 2], "rater2": ["a", "b"], "score2": [1, 2], "rater1": ["b", "a"], "score1": [2, 3]}
    )
    assert reads(ag.rater_matrix(slots)) == {"1b": 0, "1a": 1, "2a": 0, "2b": 1}
    lead = pd.DataFrame({"item": [1, 2, 3], "b": [1, 2, None], "a": [1, 2, 3], "c": [None, 2, None]})
    assert reads(ag.rater_matrix(lead)) == {"1a": 0, "2a": 0, "3a": 0, "1b": 1, "2b": -1, "2c": -1}
    assert parts_of(ag.rater_matrix(lead, read_order="")).rating_read is None
    assert parts_of(ag.rater_matrix(lead.fillna(1))).rating_read is None
