"""Coordinates in which a posterior is easy to sample. They leave the posterior as it is."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from agreement.bayes.sampling.compiled import Density
from agreement.bayes.sampling.problem import Problem, density_of
from agreement.core import Floats

MANY_EFFECTS = 1_000
_ROUGH_FIT_STEPS = 150
_CURVATURE_STEP = 1e-4


def easy_density(problem: Problem) -> Density:
    density = _centred(problem)
    if problem.error_spread is None:
        return density
    return _sheared(density, density.places["spread"].start + problem.error_spread)


def _centred(problem: Problem) -> Density:
    """Return the density in coordinates centred on a rough fit, in which the SDs keep their starting values."""
    plain = density_of(problem)
    effects = plain.places["scaled_effects"]
    n_effects = effects.stop - effects.start
    if problem.is_coarse and n_effects < MANY_EFFECTS:
        return plain
    is_free = np.ones(len(plain.start))
    is_free[plain.places["spread"]] = 0

    def loss(point: Floats) -> tuple[float, Floats]:
        value, gradient = plain.value_and_gradient(point)
        return (-value, -gradient * is_free) if np.isfinite(value) else (1e100, 0 * is_free)

    mode = minimize(loss, plain.start, jac=True, method="L-BFGS-B", options={"maxfun": _ROUGH_FIT_STEPS}).x
    start = mode.copy()
    start[effects] = 0
    last = slice(len(plain.parameters(mode)) - n_effects, None)
    shrinkage = density_of(problem, unshrunk=np.ones(n_effects)).parameters(start)[last]
    unshrunk = plain.parameters(mode)[last] / np.maximum(shrinkage, 1e-6)
    return replace(density_of(problem, unshrunk=unshrunk), start=start)


def _sheared(density: Density, place: int) -> Density:
    """Let reliability and the cutpoints follow the square of the SD at `place`, as the curvature at the start says.

    Many scores fix their whole error far better than its parts, which leaves a thin ridge. A shear's Jacobian is 1.
    """
    start = density.start
    shared = np.r_[
        tuple(own for name, own in density.places.items() if name not in ("spread", "scaled_effects"))
    ]

    def curvature(index: int) -> Floats:
        step = _CURVATURE_STEP * (np.arange(len(start)) == index)
        rise = density.value_and_gradient(start + step)[1] - density.value_and_gradient(start - step)[1]
        return np.asarray(rise[shared] / (2 * _CURVATURE_STEP))

    slope = -np.linalg.solve([curvature(index) for index in shared], curvature(place)) / (2 * start[place])

    def moved(point: Floats) -> Floats:
        point = point.copy()
        point[shared] += slope * (point[place] ** 2 - start[place] ** 2)
        return point

    def value_and_gradient(point: Floats) -> tuple[float, Floats]:
        value, gradient = density.value_and_gradient(moved(point))
        gradient[place] += 2 * point[place] * (slope @ gradient[shared])
        return value, gradient

    return Density(start, density.places, lambda point: density.parameters(moved(point)), value_and_gradient)
