"""Clusters, weights, and a judge on a scale of its own."""

import numpy as np
import pytest
from pytest import approx

import agreement as ag
from agreement.bayes import prepare
from agreement.core import with_code
from agreement.study.analyses import model
from tests.bayes.helpers import changed, inside, quick_fit, scores_of


@pytest.mark.parametrize(("scale", "name"), [("0..5", "bias"), ("a,b,c", "noise")])
def test_a_few_crossed_clusters_widen_the_interval(scale, name):
    ratings = ag.simulate_panel(
        n_cases=360,
        items_per_case=1,
        physicians=4,
        raters_per_item=3,
        judges={"judge": ag.SimulatedRater()},
        rater_case_sd=0,
        n_clusters=6,
        rater_cluster_sd=0.7,
        scale=scale,
    ).ratings
    respected, ignored = (
        getattr(quick_fit(each).placement("judge"), name)
        for each in (ratings, changed(ratings, cluster=None))
    )
    assert respected.standard_error > (2 if name == "bias" else 1.2) * ignored.standard_error


def test_weights_undo_an_enriched_sample():
    judge = {"judge": ag.SimulatedRater(bias=0.3, noise=0.9)}
    study = ag.simulate_panel(n_cases=2000, items_per_case=1, judges=judge, rater_case_sd=0)
    chance = np.where(scores_of(study.ratings, "judge") <= 1, 0.5, 0.1)
    kept = np.random.default_rng(1).random(len(chance)) < chance
    weights = dict(zip(np.array(study.ratings.items)[kept], 1 / chance[kept], strict=True))
    table = study.ratings.to_frame()[["item", "rater", "score"]].astype({"item": str})
    table = table.assign(w=table["item"].map(weights)).dropna()
    weighted, plain = (
        quick_fit(ag.rater_matrix(rows, scale="0..5", judges="judge", **keywords))
        for rows, keywords in [(table, {"weight": "w"}), (table.drop(columns="w"), {})]
    )
    assert inside(weighted.bias().loc["judge"], study.truth.loc["judge", "bias"])
    assert plain.bias().loc["judge", "high"] < study.truth.loc["judge", "bias"] - 0.1
    assert weighted.score_check()["outside"].sum() <= 2


def test_a_report_by_the_clusters_still_allows_for_other_clusters(monkeypatch, tmp_path):
    ratings = ag.simulate_panel(
        n_cases=30, items_per_case=1, n_clusters=3, judges={"j": ag.SimulatedRater()}
    ).ratings
    assert with_code(prepare(ratings, bias_by="cluster").notes, "cluster-fixed")[0].is_warning
    monkeypatch.setattr(
        model, "fit_rater_model", lambda given, bias_by, **_: quick_fit(given, bias_by=bias_by)
    )
    ag.report(ratings, by="cluster", fit=True).save(tmp_path / "report.md")
    assert "The model allowed for clusters" in (tmp_path / "report.md").read_text()


def test_a_judge_on_its_own_scale_has_a_noise_and_no_bias():
    study = ag.simulate_panel(n_cases=500, items_per_case=1, rater_case_sd=0)
    rng, ratings = np.random.default_rng(1), study.ratings
    for name, noise in {"like a physician": 0.5, "worse": 1.2}.items():
        scores = np.exp(study.quality + rng.normal(0, noise, 500)) / 100
        ratings = ratings.with_judge(
            dict(zip(ratings.items, scores, strict=True)), name, scale="interval 0..10"
        )
    fit = quick_fit(ratings)
    like, worse = map(fit.placement, fit.judges)
    assert np.isnan([like.bias.value, like.percentile.value]).all()
    assert (like.observed, like.share_outside) == (None, None)
    assert like.noise_ratio.value == approx(1, abs=0.2)
    assert worse.noise_ratio.low > 1.2
    assert fit.predict("like a physician", [0.002, 0.01, 0.05])["value"].to_numpy() == approx(
        [1.2, 2.5, 3.8], abs=0.35
    )
    with pytest.raises(ag.RatingsError, match="scale of its own"):
        fit.item_placement("worse")
