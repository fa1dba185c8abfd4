"""The compiled density against finite differences and against PyMC's own."""

import numpy as np
import pytest
from pytest import approx

from tests.bayes.problems import STUDIES, problem_at_a_random_point


@pytest.mark.parametrize("name", STUDIES)
def test_the_gradient_equals_finite_differences(name):
    _, density, point = problem_at_a_random_point(name)
    gradient = density.value_and_gradient(point)[1]
    for index in np.r_[:15, np.linspace(15, len(point) - 1, 60).astype(int)]:
        step = 1e-5 * (np.arange(len(point)) == index)
        rise = density.value_and_gradient(point + step)[0] - density.value_and_gradient(point - step)[0]
        assert gradient[index] == approx(rise / 2e-5, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("name", ["ordinal", "nominal"])
def test_the_sampled_density_is_the_pymc_models(name):
    problem, density, point = problem_at_a_random_point(name)
    model = problem.build_model(problem.data, problem.likelihood)
    starts = [np.asarray(problem.start[variable.name]) for variable in model.value_vars]
    pieces = np.split(point, np.cumsum([start.size for start in starts])[:-1])
    values = {
        variable.name: piece.reshape(start.shape)
        for variable, piece, start in zip(model.value_vars, pieces, starts, strict=True)
    }
    value, gradient = density.value_and_gradient(point)
    assert model.compile_logp(mode="FAST_COMPILE")(values) == approx(value)
    assert model.compile_dlogp(mode="FAST_COMPILE")(values) == approx(gradient)
