"""What a fit reports, against simulated truth."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.bayes.population import BIAS_GRID, LOG_NOISE_GRID, Population
from tests.bayes.helpers import inside


def test_the_default_fit_converges(fit):
    checks = fit.diagnostics
    assert (checks.ok, checks.divergences, checks.unusable) == (True, 0, ())
    assert checks.max_rhat <= 1.01
    assert checks.min_ess >= 400
    assert fit.bias()["usable"].all()


@pytest.mark.parametrize("name", ["bias", "noise"])
def test_bias_and_noise_find_the_truth(fit, study, name):
    table = getattr(fit, name)()
    assert list(table.index) == list(study.ratings.raters)
    assert inside(table, study.truth[name]).sum() >= len(table) - 1
    # No wider than the interval of a plain mean difference between two raters on as many items.
    n_items = study.ratings.to_frame().groupby("rater")["item"].nunique()[table.index]
    plain = 2 * 1.96 * np.sqrt(2 * study.truth["noise"] ** 2 / n_items + 0.15**2 / 16)
    assert (table["high"] - table["low"]).mean() < plain.mean()


def test_physicians_biases_sum_to_zero(fit):
    assert np.abs(fit.trace.posterior["bias"].sel(rater=list(fit.panel)).sum("rater")).max() < 1e-9


def test_a_lenient_judge_is_placed_above_the_physicians(fit, study):
    placement = fit.placement("lenient")
    low, high = placement.physician_range
    true_noise = study.truth["noise"]
    assert low < study.truth["bias"][list(fit.panel)].quantile(0.2) < 0 < high < placement.bias.value
    assert placement.percentile.value > 97.5
    assert placement.within < 0.25
    assert (
        placement.noise_ratio.low
        < true_noise["lenient"] / true_noise[:-1].mean()
        < placement.noise_ratio.high
    )
    assert not placement.prior_dominated
    assert all(word in placement.cite() for word in ("lenient", f"{placement.bias.value:.2f}", "higher"))
    assert "95% CrI" in placement.percentile.cite()
    assert placement.to_frame().loc["lenient", "bias_low"] == fit.bias().loc["lenient", "low"]


def test_the_percentile_is_the_cdf_of_new_physicians(fit):
    population = fit._population
    new = population.new_physicians()[0]
    for bias in (-0.3, 0.05, 0.2):
        percentile = population.percentile(np.full(len(new), bias))
        assert percentile.mean() == approx(100 * np.mean(new < bias), abs=0.5)


def test_the_prior_check_matches_the_exact_posterior():
    # Three physicians of known bias, on a scale where a latent unit is a point.
    n, squares = 4000, 0.08
    column = np.ones((n, 1))
    population = Population(
        bias_sd=column,
        log_noise_sd=column,
        bias_table=column * BIAS_GRID,
        noise_effect_table=0 * column * LOG_NOISE_GRID,
        noise_table=column * LOG_NOISE_GRID,
        sum_of_squares=np.full(n, squares),
        bias_centre=0 * column,
        noise_centre=0 * column,
        degrees_of_freedom=2,
        seed=0,
    )
    spread = np.linspace(0.01, 6, 5000)
    for factor in (0.5, 2):
        density = spread**-2 * np.exp(-squares / (2 * spread**2) - (spread / (0.5 * factor)) ** 2 / 2)
        assert population.under_prior(0.5, factor).bias_sd.mean() == approx(
            np.average(spread, weights=density), rel=0.05
        )


def test_a_wider_prior_widens_the_physicians_range(fit):
    table = fit.prior_sensitivity()
    assert tuple(table.loc["default", ["low", "high"]]) == fit.placement("lenient").physician_range
    assert table.loc["default", "within: lenient"] == fit.placement("lenient").within
    assert (table["high"] - table["low"]).is_monotonic_increasing


def test_runs_split_the_noise(fit, study):
    judge = study.judges["lenient"]
    large = ag.simulate_panel(n_cases=3000, physicians=study.physicians, judges={"lenient": judge}).ratings
    between = np.sqrt(large.to_frame().query("role == 'judge'").groupby("item")["score"].var().mean())
    persistent = np.sqrt(study.truth.loc["lenient", "noise"] ** 2 - between**2)
    assert inside(fit.run_noise().loc["lenient"], [between, persistent]).all()


def test_predictions_hold_on_new_cases(fit, study):
    new = ag.simulate_panel(
        n_cases=2000, physicians=study.physicians, judges=study.judges, raters_per_item=1, rng=9
    )
    table = new.ratings.select(run="1").to_frame().dropna(subset="score").set_index("item")
    judged = table.query("role == 'judge'")["score"]
    given = table.query("role == 'panel'")["score"][judged.index]
    predicted = fit.predict("lenient", judged)
    assert predicted.index.equals(judged.index)
    assert 0.95 <= inside(predicted, given).mean() < 1
    assert (predicted["value"] - given).groupby(judged).mean()[[2, 3, 4, 5]].abs().max() < 0.3
    chances = predicted.filter(like="P(")
    assert chances.sum(axis=1).to_numpy() == approx(1)
    assert chances.to_numpy() @ np.arange(6) == approx(predicted["value"].to_numpy())


def test_prediction_of_missing_and_impossible_scores(fit):
    assert fit.predict("lenient", [3, None])["value"].isna().tolist() == [False, True]
    assert len(fit.predict("lenient", 3)) == 1
    assert fit.predict("lenient", []).empty
    with pytest.raises(ag.RatingsError, match=r"(?s)score 2: 45 is off the scale.*'high' is off"):
        fit.predict("lenient", [4, 45, "high"])


def test_the_checks_pass_on_data_like_the_models(fit, study):
    scores, pairs = fit.score_check(), fit.agreement_check()
    given = study.ratings.to_frame().query("rater == 'P1'")["score"]
    assert scores.loc[("P1", "3"), "observed"] == approx(np.mean(given == 3))
    both = study.ratings.select(role="panel").to_frame().groupby("item")["score"]
    assert pairs.loc[("panel", "panel"), "observed"] == approx((both.max() - both.min()).mean())
    assert pd.concat([scores["outside"], pairs["outside"]]).mean() < 0.08
    assert ("lenient", "panel") in pairs.index


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.placement("lenent"), "Did you mean 'lenient'"),
        (lambda fit: fit.placement("P1"), "no judge 'P1'"),
        (lambda fit: fit.group_bias(), "bias_by"),
        (lambda fit: fit.prevalence(), "unordered labels"),
    ],
)
def test_asking_for_what_is_not_there(fit, ask, message):
    with pytest.raises(ag.RatingsError, match=message):
        ask(fit)


def test_a_fit_shows_itself(fit):
    from matplotlib.figure import Figure

    ax = fit.plot(Figure().subplots())
    assert ax.get_yticklabels()[-1].get_text() == "lenient (judge)"
    assert ax.lines[0].get_xdata() == approx(fit.to_frame()["bias"].to_numpy())
    assert ax.patches[0].get_x() == approx(fit.placement("lenient").physician_range[0])
    assert fit.placement("lenient").cite() in fit._repr_html_()
    assert "call failed" in fit.placement("lenient")._repr_html_()
