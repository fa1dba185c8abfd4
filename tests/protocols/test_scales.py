"""Reversing a scale and its direction changes no conclusion, and two scales are never mixed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.core import with_code
from agreement.inference import Options
from agreement.matrix import parts_of
from agreement.protocols import finding_table
from support.favour import Study
from support.systems import Design
from tests.helpers import noted
from tests.inference.test_weights import as_matrix, simulated


def turned(ratings):
    parts = parts_of(ratings)
    scales = tuple(replace(scale, higher="worse") for scale in parts.scales)
    return ag.RaterMatrix(replace(parts, score=scales[0].high - parts.score, scales=scales))


def with_metric(ratings, judge, scale, change):
    scores = ratings.select(raters=judge).to_frame()
    scores = scores.filter(["item", "criterion"]).assign(score=change(scores["score"]))
    return ratings.with_judge(scores, "metric", scale=scale)


@pytest.fixture(scope="module")
def reversal():
    """The judge puts B first, and physicians A."""
    return Design(cases=300, graded=(150, 150), top=5, quality=(0.5, 0), favour=1.0).ratings()


def test_rankings_turn_round(reversal):
    plain, worse = (ag.system_scores(one, by="system", judge="judge") for one in (reversal, turned(reversal)))
    assert worse["low"].to_numpy() == approx(5 - plain["high"].to_numpy())
    for result in (plain, worse):
        assert result[["rank", "judge_rank"]].to_numpy().tolist() == [[1, 2], [2, 1]]
    assert worse.cite() == plain.cite()


def test_a_metric_runs_the_panels_way_with_or_without_the_panel(reversal):
    ratings = with_metric(turned(reversal), "judge", "interval 0..1", lambda score: score / 5)
    assert ag.system_scores(ratings, by="system", judge="metric")["judge_rank"].tolist() == [2, 1]
    alone = ag.system_scores(ratings.select(raters="metric"), by="system", judge="metric")
    assert alone["rank"].tolist() == [2, 1]


def test_rubrics_turn_round():
    ratings = as_matrix(simulated(30)[0], "rubric")
    plain, worse = ag.rubric_scores(ratings, threshold=0.6), ag.rubric_scores(turned(ratings), threshold=0.4)
    assert (plain.higher_is_worse, worse.higher_is_worse) == (False, True)
    assert worse.scores["rank"].tolist() == plain.scores["rank"].tolist()
    assert worse.worst_at_k["high"].to_numpy() == approx(1 - plain.worst_at_k["low"].to_numpy())
    pd.testing.assert_frame_equal(worse.below_threshold, plain.below_threshold)
    assert worse.losses[["value", "penalised"]].to_numpy() == approx(
        plain.losses[["value", "missed"]].to_numpy()
    )
    assert len(plain.unreached_cases) > 2
    assert worse.unreached_cases["best"].to_dict() == approx((1 - plain.unreached_cases["best"]).to_dict())


def test_totals_keep_the_direction_and_refuse_two():
    parts = parts_of(turned(as_matrix(simulated(5)[0], "rubric")))
    plain = replace(parts, attributes={"system": parts.attributes["system"]})
    for one in (parts, plain):
        assert ag.total_scores(ag.RaterMatrix(one)).scale.higher == "worse"
        with pytest.raises(ag.RatingsError, match=r"good.*bad"):
            ag.total_scores(ag.RaterMatrix(replace(one, scales=(one.scales[0], ag.Scale.parse("0..1")))))


def test_the_claim_of_favour_turns_round():
    ratings = Study(favour=0.5).ratings(0)
    plain, worse = (ag.self_preference(one, {"judge": "A"}).iloc[0] for one in (ratings, turned(ratings)))
    assert plain["claim"] == worse["claim"] == "favours"
    assert worse["adjusted_high"] == approx(-plain["adjusted_low"])
    bias = ag.subgroup_difference(turned(ratings), "judge", "system", "A")["adjusted_bias"]
    assert noted(bias, "direction", "strict")


def test_labels_with_no_direction_show_no_favour():
    parts = parts_of(Study((0,), favour=1.0).ratings(0))
    ratings = ag.RaterMatrix(replace(parts, scales=(ag.Scale.parse("safe<unsafe"),)))
    assert ag.self_preference(ratings, {"judge": "A"})["claim"].item() == "higher"
    numbers = ag.RaterMatrix(replace(parts, scales=(ag.Scale.parse("0..1"),)))
    assert ag.self_preference(numbers, {"judge": "A"})["claim"].item() == "higher"


@pytest.mark.parametrize(
    ("scale", "change"),
    [
        (ag.Scale.interval(0, 1), lambda score: score / 5),
        (replace(ag.Scale.interval(0, 100), higher="worse"), lambda score: 100 - 20 * score),
    ],
)
def test_any_predictor_corrects_a_system_score(reversal, scale, change):
    plain = ag.system_scores(reversal, by="system", judge="judge")
    own = ag.system_scores(with_metric(reversal, "judge", scale, change), by="system", judge="metric")
    columns = ["value", "low", "high", "physicians", "rank", "judge_rank"]
    assert own[columns].to_numpy() == approx(plain[columns].to_numpy())
    assert own["judge"].to_numpy() == approx(change(plain["judge"]).to_numpy())
    assert own.cite() == plain.cite()
    assert np.isnan(own.differences["distortion"]).all()


@pytest.mark.parametrize(
    ("kind", "analyse"),
    [
        ("0..5", lambda r: ag.self_preference(r, {"metric": "X"})),
        ("0..5", lambda r: ag.subgroup_difference(r, "metric", "system", "X")),
        ("0..5", lambda r: ag.benchmark_table(r, ["metric"])),
        ("0..1", lambda r: ag.meta_evaluation(r, "metric")),
        ("rubric", lambda r: ag.rubric_scores(r, grader="metric")),
        ("rubric", lambda r: ag.system_scores(r, by="system", judge="metric")),
        ("rubric", lambda r: finding_table(parts_of(r), "metric", Options())),
    ],
)
def test_what_needs_one_scale_says_so(kind, analyse):
    ratings = with_metric(as_matrix(simulated(5)[0], kind), "j", "interval 0..1", lambda score: score / 7)
    with pytest.raises(ag.RatingsError, match="recalibrate"):
        analyse(ratings)


@pytest.mark.parametrize(
    ("kind", "analyse"),
    [
        ("0..5", lambda r: ag.self_preference(r, {"j": "X"})),
        ("0..5", ag.benchmark_table),
        ("rubric", ag.total_scores),
    ],
)
def test_a_bystander_on_its_own_scale_is_left_out_with_a_note(kind, analyse):
    ratings = as_matrix(simulated(10)[0], kind)
    result = analyse(with_metric(ratings, "j", "interval 0..100", lambda score: 20 * score))
    pd.testing.assert_frame_equal(result.to_frame(), analyse(ratings).to_frame())
    assert with_code(result.notes, "own-scale")
