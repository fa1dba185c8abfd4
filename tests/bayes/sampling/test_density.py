"""The sampled density against finite differences and against PyMC's own."""

import numpy as np
import pytest
from pytest import approx

from agreement.bayes.sampling import density_of, pymc_model
from tests.bayes.problems import STUDIES, problem_at_a_random_point


@pytest.mark.parametrize("name", STUDIES)
def test_the_gradient_equals_finite_differences(name):
    problem, _, point = problem_at_a_random_point(name)
    centres = np.random.default_rng(2).normal(0, 0.3, len(problem.effects.source))
    density = density_of(problem, problem.effects._replace(unshrunk=centres))
    gradient = density.value_and_gradient(point)[1]
    for index in np.r_[:15, np.linspace(15, len(point) - 1, 60).astype(int)]:
        step = 1e-5 * (np.arange(len(point)) == index)
        rise = density.value_and_gradient(point + step)[0] - density.value_and_gradient(point - step)[0]
        assert gradient[index] == approx(rise / 2e-5, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("name", ["ordinal", "nominal"])
def test_the_sampled_density_is_the_pymc_models(name):
    problem, _, point = problem_at_a_random_point(name)
    model = pymc_model(problem)
    density = density_of(problem, problem.effects._replace(n_scores=0 * problem.effects.n_scores))
    values, start = (
        {
            name: at[place].reshape(np.shape(problem.start.get(name, at[place])))
            for name, place in density.places.items()
        }
        for at in (point, density.start)
    )
    value, gradient = density.value_and_gradient(point)
    logp = model.compile_logp(mode="FAST_COMPILE")
    assert logp(values) - logp(start) == approx(value - density.value_and_gradient(density.start)[0])
    assert model.compile_dlogp([model[name] for name in values], mode="FAST_COMPILE")(values) == approx(
        gradient
    )


def test_the_effects_coordinates_leave_the_posterior_as_it_is():
    problem, _, point = problem_at_a_random_point("mostly lone scores")
    effects, rng = problem.effects, np.random.default_rng(2)
    plain = density_of(problem, effects._replace(n_scores=0 * effects.n_scores))
    scaled = density_of(problem, effects._replace(unshrunk=rng.normal(0, 0.3, len(effects.source))))
    last = slice(-len(effects.source), None)
    sd, standard, moved = point[plain.places["spread"]][effects.source], point.copy(), point.copy()
    standard[last] = scaled.parameters(point)[last] / sd
    moved[last] += 1
    log_jacobian = np.log(scaled.parameters(moved)[last] / sd - standard[last]).sum()
    assert scaled.value_and_gradient(point)[0] == approx(plain.value_and_gradient(standard)[0] + log_jacobian)
