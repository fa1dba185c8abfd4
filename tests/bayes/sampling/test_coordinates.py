"""The sampler's coordinates against the model's own."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import agreement as ag
from agreement.bayes import prepare
from agreement.bayes.graded import GradedProblem
from agreement.bayes.graded.likelihood import BY_CASE_SD, LOADING, NOISE
from agreement.bayes.sampling import coordinates
from tests.bayes.problems import simulated


@pytest.fixture(scope="module")
def problem():
    return GradedProblem(prepare(simulated(n_cases=150, physicians=40, judges=None)))


def test_the_gradient_equals_finite_differences(problem):
    density = coordinates.easy_density(problem)
    point = density.start + np.random.default_rng(1).normal(0, 0.1, len(density.start))
    gradient = density.value_and_gradient(point)[1]
    for index in np.r_[:15, len(point) - 6 : len(point)]:
        step = 1e-5 * (np.arange(len(point)) == index)
        rise = density.value_and_gradient(point + step)[0] - density.value_and_gradient(point - step)[0]
        assert gradient[index] == approx(rise / 2e-5, rel=1e-4, abs=1e-4)


def test_the_split_of_the_error_moves_without_changing_its_sum(problem):
    density = coordinates.easy_density(problem)
    moved = density.start.copy()
    moved[density.places["spread"].start + problem.error_spread] += 0.3
    before, after = (density.parameters(point) for point in (density.start, moved))
    assert after[BY_CASE_SD] > 1.3 * before[BY_CASE_SD]
    # Each is measured against the SD of quality, since the latent unit leaves the by-case effects out.
    whole = [np.hypot(each[NOISE], each[BY_CASE_SD]) / each[LOADING] for each in (before, after)]
    assert whole[0] == approx(whole[1])


def test_the_new_coordinates_leave_the_posterior_as_it_is(problem):
    own = coordinates._centred(problem)
    bare = replace(own, parameters=lambda point: point)
    place = own.places["spread"].start + problem.error_spread
    easy = coordinates._by_whole_error(bare, place)
    point = easy.start + np.random.default_rng(2).normal(0, 0.3, len(easy.start))
    n = own.places["scaled_effects"].start
    steps = 1e-6 * np.eye(n, len(point))
    jacobian = [(easy.parameters(point + step) - easy.parameters(point - step))[:n] / 2e-6 for step in steps]
    expected = own.value_and_gradient(easy.parameters(point))[0] + np.linalg.slogdet(jacobian)[1]
    assert easy.value_and_gradient(point)[0] == approx(expected, abs=1e-5)


def test_a_large_panel_on_small_cases_converges():
    fit = ag.fit_rater_model(simulated(n_cases=100, items_per_case=3, physicians=60, judges=None, rng=1))
    assert fit.diagnostics.ok
