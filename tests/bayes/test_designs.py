"""Scales and designs that differ from the usual one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.bayes import prepare
from agreement.bayes.run_noise import run_noise_draws
from agreement.matrix.matrix import parts_of
from tests.bayes.helpers import changed, inside, quick_fit, scores_of, two_pools, with_maxima, with_systems
from tests.helpers import N, matrix, noted

JUDGE = {"judge": ag.SimulatedRater(bias=0.5)}


def simulate(**options):
    defaults = {"n_cases": 120, "items_per_case": 1, "physicians": 3, "judges": JUDGE, "rater_case_sd": 0}
    return ag.simulate_panel(**defaults | options)


def misses(table, truth):
    """Return the largest error, in half-widths of the interval."""
    return ((table["value"] - truth).abs() / (table["high"] - table["low"]) * 2).max()


def raw_bias(ratings, judge="judge"):
    table = ratings.to_frame()
    share = table["score"] / table.get("max_score", 1)
    return share[table["rater"] == judge].mean() - share[table["role"] == "panel"].mean()


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "0..1", "ceiling": -1},
        {"scale": "0..19 by 0.5"},
        {"scale": ag.Scale.ordinal([0, 1, 2, 5, 6, 20]), "ceiling": -1},
        {"scale": "interval 0..100", "ceiling": 2},
    ],
    ids=["binary", "half points", "uneven levels", "piled at the top"],
)
def test_each_scale_gives_its_own_points(options):
    study = simulate(**options)
    fit = quick_fit(study.ratings)
    assert misses(fit.bias(), study.truth["bias"]) < 1.5
    assert misses(fit.noise(), study.truth["noise"]) < 1.5
    assert fit.bias().loc["judge", "low"] > 0
    scale = study.ratings.scale
    predicted = fit.predict("judge", np.linspace(scale.low, scale.high, 5))["value"]
    assert predicted.is_monotonic_increasing
    assert scale.low <= predicted.min() < predicted.max() <= scale.high


def test_items_with_their_own_maxima_give_shares():
    ratings = with_maxima(
        simulate(scale="interval 0..1", ceiling=1, raters_per_item=None).ratings, [3, 7, 19]
    )
    fit = quick_fit(ratings)
    assert fit.unit == "share of the maximum"
    assert fit.bias().loc["judge", "value"] == approx(raw_bias(ratings), abs=0.012)
    assert fit.agreement_check()["outside"].sum() <= 1
    with pytest.raises(ag.RatingsError, match="share of the item's maximum"):
        fit.predict("judge", 7)
    thirds = 3 * fit.predict("judge", [1 / 3, 2 / 3], max_score=3)[["low", "high"]].to_numpy()
    assert thirds == approx(thirds.round())
    with pytest.raises(ag.RatingsError, match="one of 3, 7"):
        fit.predict("judge", 1, max_score=4)


def test_judges_that_share_errors_move_nobody():
    ratings = simulate(n_cases=40).ratings
    copied = ratings
    for copy in range(4):
        copied = copied.with_judge(scores_of(ratings, "judge"), name=f"copy-{copy}")
    alone, together = quick_fit(ratings).noise(), quick_fit(copied).noise()
    pd.testing.assert_frame_equal(alone[["value", "low", "high"]], together[["value", "low", "high"]][:4])
    assert together["value"][4:].to_numpy() == approx(alone.loc["judge", "value"], rel=0.1)


def test_odd_judges():
    study = simulate(judges=None, raters_per_item=None)
    ratings, items = study.ratings, list(study.ratings.items)
    smooth = pd.Series(np.clip(2.9 + study.quality, 0, 5), index=items)
    ratings = ratings.with_judge(dict.fromkeys(items, 4), name="constant").with_judge(smooth, name="smooth")
    fit = quick_fit(ratings.with_judge(5 - smooth.round(), name="backwards"))
    for judge in ("constant", "smooth"):
        assert fit.bias().loc[judge, "value"] == approx(raw_bias(ratings, judge), abs=0.04)
    noise = fit.noise()["value"]
    assert noise["constant"] == approx(study.quality.std(), rel=0.15)
    assert noise["backwards"] == approx(2 * study.quality.std(), rel=0.15)
    assert noise["smooth"] < 0.3
    assert noted(fit, "constant-judge", "constant")
    assert noted(fit, "between-levels")
    assert fit.predict("constant", 0)["based_on"].item() == 4

    fit.diagnostics = replace(fit.diagnostics, unusable=(*fit.panel, *fit.judges))
    assert not noted(fit.placement("smooth"), "observed-biases")
    fit.diagnostics = replace(fit.diagnostics, unusable=())
    placement = fit.placement("smooth")
    assert placement.prior_dominated
    assert noted(placement, "observed-biases", "P1")
    assert noted(placement, "prior-dominated")


def test_a_gap_between_pools_is_not_bias():
    fit = quick_fit(two_pools(gap=1.5))
    assert fit.bias()["value"][list(fit.panel)].abs().max() < 0.2
    assert fit.population().loc["bias", "high"] < 0.5
    assert noted(fit, "pools", 2)
    assert fit.placement("judge").prior_dominated


def test_a_physician_who_shares_no_item_has_no_bias():
    ratings = matrix([0, 1, 2, 2, N, N], [0, 2, 2, 1, N, N], [N, N, N, N, 2, 1], scale="0..2")
    fit = quick_fit(ratings)
    assert fit.bias()["value"].isna().tolist() == [False, False, True]
    assert noted(fit, "unconnected", "C")
    assert fit.judges == ()
    assert fit.run_noise().empty


def test_few_cases_widen_the_interval():
    ratings = simulate(n_cases=6, items_per_case=30, rater_case_sd=0.5).ratings
    parts = parts_of(ratings)
    no_cases = changed(ratings, cases=parts.cases[:0], item_case=np.arange(len(parts.items)))
    respected, ignored = (quick_fit(each).placement("judge").bias for each in (ratings, no_cases))
    assert respected.high - respected.low > 2 * (ignored.high - ignored.low)
    assert (respected.n_cases, ignored.n_cases) == (6, 180)


def test_a_judge_that_favours_one_system():
    ratings = simulate(n_cases=240, judges={"judge": ag.SimulatedRater()}, scale="0..10").ratings
    parts = parts_of(ratings)
    system = np.resize(np.array(["own", "other", "human"], dtype=object), len(parts.items))
    favoured = (system[parts.rating_unit] == "own") & (parts.rating_rater == 3)
    ratings = changed(
        ratings, score=np.minimum(parts.score + 2 * favoured, 10), attributes={"system": system}
    )
    table = quick_fit(ratings, bias_by="system").group_bias().loc["judge"]
    for name in ("own", "other", "human"):
        assert inside(table, raw_bias(ratings.select(system=name)))[name]
    assert 1 < table.loc["own", "contrast_low"] < 1.9 < table.loc["own", "contrast_high"]
    assert table["n_items"].tolist() == [80, 80, 80]


def test_the_checks_catch_what_the_model_cannot_describe():
    ratings = simulate(judges=None, physicians=7, raters_per_item=None).ratings
    score = ratings.tensor().to_numpy().copy()
    score[:90, [1, 3, 5]] = score[:90, [0, 2, 4]]  # three pairs confer on most items
    score[score[:, 6] == 3, 6] = 2  # G never gives a 3
    fit = quick_fit(matrix(*score.T, scale="0..5"))
    pairs = fit.agreement_check().loc[[("A", "B"), ("C", "D"), ("E", "F")]]
    assert (pairs["outside"] & (pairs["observed"] < pairs["low"])).sum() >= 2
    assert fit.score_check().loc[("G", "3"), "outside"]


def test_unordered_labels():
    rng = np.random.default_rng(1)
    truth, error_rates = rng.choice(3, 300, p=[0.5, 0.3, 0.2]), [0.1, 0.1, 0.2, 0.4]
    labels = np.array(["viral", "bacterial", "other"])
    given = [labels[(truth + (rng.random(300) < rate) * rng.integers(1, 3, 300)) % 3] for rate in error_rates]
    fit = quick_fit(
        matrix(*given, scale="viral,bacterial,fungal,other", judges="D", case=np.arange(300) // 30)
    )
    assert misses(fit.noise(), error_rates) < 1.5
    assert misses(fit.prevalence(), np.bincount(truth) / 300) < 1
    assert fit.bias()["value"].isna().all()
    assert fit.confusion().loc[("D", "other", "other"), "value"] == approx(0.6, abs=0.12)
    assert fit.placement("D").noise_ratio.low > 1.5
    assert fit.predict("D", ["other", "viral"])["value"].tolist() == ["other", "viral"]
    assert fit.agreement_check().loc[("A", "B"), "observed"] == approx(np.mean(given[0] != given[1]))
    assert fit.score_check()["outside"].sum() <= 1


def test_two_labels_with_no_order_have_no_lenient_side():
    ratings = simulate(n_cases=40, scale="unsafe,safe").ratings
    placement = replace(quick_fit(ratings).placement("judge"), usable=True)
    assert placement.bias_towards == "safe"
    assert all("'safe'" in text for text in (placement.bias.name, placement.cite()))
    assert f"{placement.bias.value:z.2f}" in placement.cite()


def test_a_preference_is_not_shrunk_away_among_many_pools():
    tables = [
        simulate(n_cases=40, physicians=2, judges={"judge": ag.SimulatedRater()}, rng=pool).ratings.to_frame()
        for pool in range(8)
    ]
    table = pd.concat(
        part[["item", "rater", "score"]].astype({"item": str, "rater": str}).assign(pool=str(pool))
        for pool, part in enumerate(tables)
    )
    is_judge = table["rater"] == "judge"
    table["item"], table["rater"] = (
        table["pool"] + table["item"],
        table["rater"].where(is_judge, table["pool"] + table["rater"]),
    )
    table["system"] = (pd.factorize(table["item"])[0] % 5).astype(str)
    table["score"] += (
        is_judge & (table["system"] == "0") & (np.arange(len(table)) % 2 == 0) & (table["score"] < 5)
    )
    ratings = ag.rater_matrix(table[~is_judge | (table["system"] != "4")], scale="0..5", judges="judge")
    raw = raw_bias(ratings.select(system="0")) - raw_bias(ratings.select(system=["1", "2", "3"]))
    groups = quick_fit(ratings, bias_by="system").group_bias().loc["judge"]
    assert raw > 0.3
    assert groups.loc["0", "contrast"] == approx(raw, abs=0.06)
    assert groups.loc["4", "n_items"] == 0
    assert groups.loc["4", ["value", "contrast"]].isna().all()


def test_predictions_allow_for_unequal_groups():
    ratings = with_systems(simulate(n_cases=300).ratings, "AAAAAAB")
    parts = parts_of(ratings)
    favoured = (parts.attributes["system"][parts.rating_unit] == "B") & (parts.rating_rater == 3)
    ratings = changed(ratings, score=np.minimum(parts.score + 2 * favoured, 5))
    predicted = quick_fit(ratings, bias_by="system").predict("judge", scores_of(ratings, "judge"))
    assert predicted["value"].mean() == approx(float(ratings.select(role="panel").tensor().mean()), abs=0.1)


def test_rare_gross_mistakes_count_in_full():
    study = simulate(
        n_cases=400, ceiling=1, judges={"judge": ag.SimulatedRater(noise=0.3)}, raters_per_item=None
    )
    parts = parts_of(study.ratings)
    ratings = changed(
        study.ratings,
        score=np.where((parts.rating_rater == 3) & (parts.rating_unit % 30 == 0), 0, parts.score),
    )
    scores = ratings.tensor().to_numpy()
    # The variance of the judge's gap to the mean of three physicians, less that mean's own error.
    error = scores[:, :3].var(axis=1, ddof=1).mean() / 3
    by_moments = np.sqrt((scores[:, 3] - scores[:, :3].mean(axis=1)).var() - error)
    assert quick_fit(ratings).noise().loc["judge", "value"] == approx(by_moments, rel=0.06)


def test_run_to_run_noise_is_by_case():
    rng, case, covered = np.random.default_rng(0), np.repeat(np.arange(6), 30), []
    study = prepare(
        simulate(n_cases=6, items_per_case=30, judges={"judge": ag.SimulatedRater(runs=3)}).ratings
    )
    for _ in range(200):
        spread = rng.lognormal(0, 0.3, 6)[case]
        draws = run_noise_draws(replace(study, score=rng.normal(0, spread[study.item])), (1, 400), 0)["judge"]
        low, high = np.quantile(draws, [0.025, 0.975])
        covered.append(low <= np.exp(0.3**2) <= high)
    assert np.mean(covered) >= 0.88
