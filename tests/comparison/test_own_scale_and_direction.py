import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.matrix import parts_of
from tests.helpers import bounds, noted


@pytest.fixture(scope="module")
def ratings():
    """The metric is the judge's score, bent onto 0 to 1."""
    study = ag.simulate_panel(
        n_cases=80, judges={"j": ag.SimulatedRater(noise=0.4, failure_rate=0.01)}
    ).ratings
    return study.with_judge((study.tensor().sel(rater="j") / 5) ** 3, "metric", scale="interval 0..1")


def test_a_judge_on_its_own_scale_gets_rank_statistics_and_no_bias(ratings):
    own, plain = ag.compare_judge(ratings, "metric"), ag.compare_judge(ratings, "j", metric="spearman")
    assert bounds(own.difference) == approx(bounds(plain.difference))
    assert (own.verdict, own.cautions, np.isnan(own.bias.value)) == ("non-inferior", (), True)
    assert {name: compared.metric for name, compared in ag.compare_judges(ratings).items()} == {
        "j": "qwk",
        "metric": "spearman",
    }
    assert ag.judge_difference(ratings, "metric", "j").value == approx(0)
    result = ag.diagnostic_accuracy(ratings, "metric", cutoff=3)
    assert bounds(result.auc) == approx(bounds(ag.diagnostic_accuracy(ratings, "j", cutoff=3).auc))
    assert result.sensitivity.notes[0].code == "undefined"


@pytest.mark.parametrize(
    "analysis",
    [
        lambda ratings: ag.qwk(ratings, raters=["P1", "metric"]),
        lambda ratings: ag.compare_judge(ratings, "metric", metric="qwk"),
        lambda ratings: ag.cutoff_errors(ratings, "metric", cutoff=1),
        lambda ratings: ag.alt_test(ratings, "metric", epsilon=0.2, scoring="neg_rmse"),
        lambda ratings: ag.ensemble(ratings, ["j", "metric"], name="jury"),
    ],
)
def test_all_else_needs_a_map(ratings, analysis):
    with pytest.raises(ag.RatingsError, match=r"scale of its own.*recalibrate"):
        analysis(ratings)


def test_a_scale_that_runs_the_other_way_has_a_caution(ratings):
    distance = ratings.with_judge(1 - ratings.tensor().sel(rater="metric"), "distance", scale="interval 0..1")
    result = ag.compare_judge(distance, "distance")
    assert noted(result, "other-scale") in result.cite()


def test_a_map_brings_it_to_the_panels_scale(ratings, tmp_path):
    mapped, plain = (ag.recalibrate(ratings, judge, name="mapped") for judge in ("metric", "j"))
    assert ag.compare_judge(mapped, "mapped").judge.value == approx(
        ag.compare_judge(plain, "mapped").judge.value
    )
    ag.ScoreMap.fit(ratings, "metric").save(tmp_path / "map.json")
    assert ag.ScoreMap.load(tmp_path / "map.json").apply({"a": 0.0, "b": 1.0})["score"].tolist() == [0, 5]


def test_the_scale_survives_saving_and_selecting(ratings, tmp_path):
    ratings.select(raters=["P1", "P2", "metric"]).save(tmp_path / "ratings.nc")
    assert ag.compare_judge(ag.read_ratings(tmp_path / "ratings.nc"), "metric").metric == "spearman"


@pytest.mark.parametrize(
    ("scale", "higher", "leaning"),
    [
        ("safe<unsafe", None, "says unsafe more often"),
        ("safe<unsafe", "worse", "strict"),
        ("safe<unsafe", "better", "lenient"),
        ("none<mild<severe", None, "leans towards severe"),
        ("0..5", None, "scores higher"),
        ("0..1", None, "flags more often"),
        ("0..5", "better", "lenient"),
        ("0..5", "worse", "strict"),
    ],
)
def test_the_word_for_a_bias_follows_the_direction(scale, higher, leaning):
    parts = parts_of(ag.simulate_panel(scale=scale, judges={"j": ag.SimulatedRater(bias=0.7)}).ratings)
    ratings = ag.RaterMatrix(replace(parts, scales=(replace(parts.scales[0], higher=higher),)))
    result = ag.compare_judge(ratings, "j")
    assert result.bias.value > 0
    assert result.leaning == leaning
    assert leaning in result.cite()


def test_a_report_can_be_pickled():
    report = ag.report(ag.simulate_panel(scale="0..1", judges={"j": ag.SimulatedRater()}).ratings)
    assert pickle.loads(pickle.dumps(report)).to_dict() == report.to_dict()


def test_a_judge_out_of_the_panels_top_is_not_taken_for_points_of_each_items_maximum():
    table = pd.DataFrame({"item": [1, 2], "max_score": [4, 10], "a": [3, 5], "b": [2, 6], "j": [7, 5]})
    keywords = {"raters": ["a", "b", "j"], "judges": ["j"], "scale": "0..10", "max_score": "max_score"}
    with pytest.raises(ag.RatingsError, match="judge_scale"):
        ag.rater_matrix(table, **keywords, judge_scale={"j": "0..10"})
    assert ag.rater_matrix(table.assign(j=[3, 5]), **keywords, judge_scale={"j": "0..10"}).judges == ("j",)
    shares = ag.rater_matrix(table.assign(j=[0.7, 0.5]), **keywords, judge_scale={"j": "interval 0..1"})
    assert ag.compare_judge(shares, "j").metric == "spearman"
