"""A judge fitted against the physicians' posterior, beside the joint fit."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import agreement as ag
from agreement.bayes.graded import conditional
from agreement.bayes.sampling import importance_sample
from tests.bayes.helpers import quick_fit, small_study


def test_the_approximation_gives_the_joint_fits_placement(fit, study):
    joint = quick_fit(study.ratings, exact=True)
    assert (fit.diagnostics.approximated, joint.diagnostics.approximated) == (("lenient",), ())
    assert "importance sampling" in fit.method
    assert "importance sampling" not in joint.method
    for name in ("bias", "noise", "noise_ratio"):
        quick, exact = (getattr(each.placement("lenient"), name) for each in (fit, joint))
        assert quick.value == approx(exact.value, abs=0.5 * exact.standard_error)
        assert quick.standard_error == approx(exact.standard_error, rel=0.3)


@pytest.mark.parametrize(("n_cases", "n_clusters"), [(24, 5), (5, 24)])
def test_so_it_does_on_average_in_small_studies_with_crossed_clusters(n_cases, n_clusters):
    """In one such study a judge's scores can move the physicians' reliability, which the approximation misses.

    So a single study's gap is real: 0.7 SD in the noise of the first with 5 cases, against a Monte Carlo error of 0.1.
    """
    gaps = []
    for seed in (None, 1, 2):
        ratings = ag.simulate_panel(
            n_cases=n_cases,
            items_per_case=120 // n_cases,
            n_clusters=n_clusters,
            rater_case_sd=0.4,
            rater_cluster_sd=0.4,
            judges={"judge": ag.SimulatedRater(bias=0.3)},
            rng=seed,
        ).ratings
        fit, joint = (quick_fit(ratings, draws=200, exact=exact) for exact in (False, True))
        assert fit.diagnostics.approximated == ("judge",)
        for name in ("bias", "noise"):
            quick, exact = (getattr(each.placement("judge"), name) for each in (fit, joint))
            gaps.append((quick.value - exact.value) / exact.standard_error)
            assert quick.standard_error == approx(exact.standard_error, rel=0.3)
    assert np.abs(gaps).max() < 1
    assert np.abs(gaps).reshape(-1, 2).mean(axis=0).max() < 0.5


def test_a_judge_that_fails_the_check_gets_the_joint_fit(monkeypatch):
    exact = quick_fit(small_study(), exact=True)
    monkeypatch.setattr(conditional, "_MOST_PULL", -1)
    fallen_back = quick_fit(small_study())
    assert fallen_back.diagnostics.approximated == ()
    assert fallen_back.to_frame().equals(exact.to_frame())


class Known:
    start = np.zeros(2)

    def __init__(self, log_density):
        self.log_density = lambda point, rng: (float(log_density(point)), point)

    def is_sound(self, points):
        return True


def sampled(problem, effort=1):
    return importance_sample(problem, lambda point, _: {"x": point[0]}, 1000, effort, 1, lambda _: None)


def test_importance_sampling_finds_a_skewed_posterior():
    skewed = stats.loggamma(1.5)
    run = sampled(Known(lambda x: skewed.logpdf(x).sum()))
    chances = [0.025, 0.5, 0.975]
    assert skewed.cdf(np.quantile(run.draws["x"], chances)) == approx(chances, abs=0.025)
    assert 400 <= run.diagnostics.min_ess <= 1000


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_importance_sampling_gives_up_on_a_ring():
    ring = Known(lambda x: -(((np.hypot(*(x + 1)) - 3) / 0.02) ** 2))
    assert sampled(ring) is None


def test_more_effort_gives_a_larger_effective_sample():
    normal = Known(lambda x: -(x @ x) / 2)
    once, twice = (sampled(normal, effort) for effort in (1, 2))
    assert once.diagnostics.min_ess <= 1000 < twice.diagnostics.min_ess
