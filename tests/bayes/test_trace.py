"""The PyMC model, and the trace in ArviZ."""

import copy
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from pytest import approx

import agreement as ag
from agreement.bayes import stages
from agreement.bayes.diagnostics import import_arviz
from agreement.bayes.sampling import nuts
from tests.bayes.helpers import SAMPLE, quick_fit, small_study
from tests.bayes.problems import STUDIES, problem_at_a_random_point, simulated

arviz = import_arviz()


@pytest.fixture(scope="module")
def small_fit():
    return ag.fit_rater_model(simulated(n_cases=8, items_per_case=5), draws=500)


def test_arviz_summarises_and_draws_the_trace(small_fit):
    plt.switch_backend("Agg")
    trace = small_fit.trace
    summary = arviz.summary(trace, var_names=["bias"], round_to=6)
    assert summary.loc["bias[judge]", "mean"] == approx(small_fit.bias().loc["judge", "value"], abs=0.02)
    assert arviz.plot_forest(trace, var_names=["noise"], combined=True) is not None
    plot_ppc = getattr(arviz, "plot_ppc_rootogram", None) or arviz.plot_ppc
    assert (
        plot_ppc(trace, coords={"rating": np.flatnonzero(trace.observed_data["rater"] == "judge")})
        is not None
    )
    plt.close("all")


@pytest.mark.filterwarnings("ignore:.*Pareto")
def test_loo_leaves_out_items(small_fit):
    loo, log_likelihood = (
        arviz.loo(small_fit.trace, pointwise=True),
        small_fit.trace.log_likelihood["physicians"],
    )
    assert loo.pareto_k["item"].values.tolist() == list(simulated(n_cases=8, items_per_case=5).items)
    # Where the Pareto k is above 0.5, the plain harmonic mean has no variance, and so is no reference.
    harmonic_mean, steady = -np.log(np.exp(-log_likelihood).mean(["chain", "draw"])), loo.pareto_k < 0.5
    by_item = loo.elpd_i if hasattr(loo, "elpd_i") else loo.loo_i
    assert steady.sum() >= 20
    assert by_item[steady].to_numpy() == approx(harmonic_mean[steady].to_numpy(), abs=0.05)


def test_each_simulated_score_is_its_raters():
    judges = {
        "harsh": ag.SimulatedRater(bias=-1.5),
        "org/kind": ag.SimulatedRater(bias=1.5, failure_rate=0.2),
    }
    ratings = simulated(judges=judges)
    trace = ag.fit_rater_model(ratings, draws=400).trace
    table = trace.observed_data["score"].to_dataframe()
    given = ratings.to_frame().dropna(subset="score").astype({"item": str, "rater": str})
    assert (
        table.set_index(["item", "rater"])["score"].to_dict()
        == given.set_index(["item", "rater"])["score"].to_dict()
    )
    table["predicted"] = trace.posterior_predictive["score"].mean(["chain", "draw"])
    means = table.groupby("rater")[["score", "predicted"]].mean().loc[list(judges)]
    assert means["predicted"].to_numpy() == approx(means["score"].to_numpy(), abs=0.3)


def test_the_large_groups_come_once_when_read_and_from_the_same_draws(small_fit, monkeypatch):
    runs, fit_stages = [], stages.fit_stages
    monkeypatch.setattr(stages, "fit_stages", lambda *given: runs.append(fit_stages(*given)) or runs[-1])
    fit = ag.fit_rater_model(simulated(n_cases=8, items_per_case=5), draws=500)
    size, trace = len(pickle.dumps(fit)), fit.trace
    repr(trace.log_likelihood), trace._repr_html_(), arviz.summary(trace, var_names=["bias"])
    assert len(runs) == 1
    for each in (copy.deepcopy(trace), fit.trace):
        assert np.isfinite(each.posterior_predictive["score"].values).all()
    assert len(runs) == 2
    assert len(pickle.dumps(fit)) > size + trace.posterior_predictive["score"].nbytes
    for first, again in zip(runs[0][0], runs[1][0], strict=True):
        assert np.array_equal(first.run.draws["bias"], again.run.draws["bias"])


def test_continued_chains_give_the_log_likelihood_of_the_draws_they_kept(monkeypatch):
    checked, thinned = [], nuts._thinned
    monkeypatch.setattr(nuts, "_thinned", lambda *given: checked.append(thinned(*given)) or checked[-1])
    trace = ag.fit_rater_model(simulated(judges=None), draws=200).trace
    n_checks, log_likelihood = len(checked), trace.log_likelihood["physicians"].to_numpy()
    assert len(checked) == 2 * n_checks > 2
    assert np.array_equal(checked[-1].draws["noise"], trace.posterior["noise"])
    assert np.array_equal(checked[-1].draws["log_likelihood"], log_likelihood)


@pytest.mark.parametrize("name", STUDIES)
def test_the_items_log_likelihoods_sum_to_the_whole(name):
    problem, density, point = problem_at_a_random_point(name)
    parameters = density.parameters(point)
    assert problem.item_log_likelihood(parameters).sum() == approx(problem.likelihood(parameters)[0])


@pytest.mark.filterwarnings("ignore:.*Pareto")
def test_loo_takes_unordered_labels():
    trace = ag.fit_rater_model(simulated(scale="a,b,c", judges=None), draws=400).trace
    assert np.isfinite(arviz.loo(trace, pointwise=True).pareto_k).all()
    assert (
        np.unique(trace.posterior_predictive["score"]).tolist()
        == np.unique(trace.observed_data["score"]).tolist()
    )


def test_arviz_discounts_the_repeated_draws_of_an_approximated_judge(fit):
    draws = fit.trace.posterior["bias"].sel(rater="lenient")
    assert fit.diagnostics.approximated == ("lenient",)
    assert 400 < arviz.ess(draws.to_dataset())["bias"] < 1.1 * len(np.unique(draws)) <= 1100


def test_a_prior_can_be_changed(tmp_path):
    usual, tight = (quick_fit(small_study(), priors=priors) for priors in (None, {"bias_sd": 0.01}))
    assert tight.trace.posterior["bias_sd"].max() < 0.06 < usual.trace.posterior["bias_sd"].mean()
    assert ("bias_sd" in usual.method, "bias_sd" in tight.method) == (False, True)
    assert (tight.model.coords["source"][0], tight.model["spread"].owner.inputs[-1].data[0]) == (
        "bias_sd",
        0.01,
    )
    tight.save(tmp_path / "fit.nc")
    half, default, double = ag.load_fit(tmp_path / "fit.nc").prior_sensitivity()["high"]
    assert half <= 1.2 * default
    assert double < 0.5 * usual.population().loc["bias", "high"]


@pytest.mark.parametrize("priors", [{"bias": 1}, {"bias_sd": 0}, {"bias_sd": "1"}, {"bias_sd": np.nan}])
def test_a_wrong_prior_is_refused(priors):
    with pytest.raises(ag.RatingsError, match="bias"):
        ag.fit_rater_model(small_study(), priors=priors)


def test_a_saved_fit_has_its_draws_and_no_model():
    fit = ag.load_fit(SAMPLE)
    assert len(arviz.summary(fit.trace, var_names=["bias"])) == len(fit.bias())
    with pytest.raises(ag.RatingsError, match="no scores"):
        _ = fit.model
