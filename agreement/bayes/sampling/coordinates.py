"""Coordinates in which a posterior is easy to sample. They leave the posterior as it is."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from agreement.bayes.sampling.density import Density, Problem, density_of
from agreement.core import Floats

MANY_EFFECTS = 1_000
_ROUGH_FIT_STEPS = 150
_CURVATURE_STEP = 1e-4


def easy_density(problem: Problem) -> Density:
    density = _centred(problem)
    if problem.error_spread is None:
        return density
    place = density.places["spread"].start + problem.error_spread
    return _sheared(_by_whole_error(density, place), place)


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
    shrinkage = density_of(problem, problem.effects._replace(unshrunk=np.ones(n_effects))).parameters(start)[
        last
    ]
    unshrunk = plain.parameters(mode)[last] / np.maximum(shrinkage, 1e-6)
    return replace(density_of(problem, problem.effects._replace(unshrunk=unshrunk)), start=start)


def _by_whole_error(density: Density, place: int) -> Density:
    """Sample the whole error and its split, in place of the reliability and the SD at `place`.

    Scores fix their whole error far better than its parts, which leaves a thin, bent ridge. With t at `place`,
    the SD is noise * sinh(t), so its share of the whole variance is tanh(t)².
    """
    logit = density.places["reliability_logit"].start

    def moved(point: Floats) -> Floats:
        point = point.copy()
        point[logit] += 2 * np.log(np.cosh(point[place]))
        point[place] = np.sinh(point[place]) * np.sqrt(expit(-point[logit]))
        return point

    def value_and_gradient(point: Floats) -> tuple[float, Floats]:
        own, split = moved(point), point[place]
        value, gradient = density.value_and_gradient(own)
        jacobian = np.cosh(split) * np.sqrt(expit(-own[logit]))
        gradient[logit] -= expit(own[logit]) / 2 * (gradient[place] * own[place] + 1)
        gradient[place] = gradient[place] * jacobian + (2 * gradient[logit] + 1) * np.tanh(split)
        return value + np.log(jacobian), gradient

    start = density.start.copy()
    start[place] = np.arcsinh(start[place] / np.sqrt(expit(-start[logit])))
    start[logit] -= 2 * np.log(np.cosh(start[place]))
    return Density(start, density.places, lambda point: density.parameters(moved(point)), value_and_gradient)


def _sheared(density: Density, place: int) -> Density:
    """Let the whole error and the cutpoints follow the share at `place`, as the curvature at the start says.

    A shear's Jacobian is 1.
    """
    start = density.start
    shared = np.r_[
        tuple(own for name, own in density.places.items() if name not in ("spread", "scaled_effects"))
    ]

    def curvature(index: int) -> Floats:
        step = _CURVATURE_STEP * (np.arange(len(start)) == index)
        rise = density.value_and_gradient(start + step)[1] - density.value_and_gradient(start - step)[1]
        return np.asarray(rise[shared] / (2 * _CURVATURE_STEP))

    def share_and_rise(point: Floats) -> tuple[float, float]:
        root = np.tanh(point[place])
        return root**2, 2 * root * (1 - root**2)

    first_share, first_rise = share_and_rise(start)
    slope = -np.linalg.solve([curvature(index) for index in shared], curvature(place)) / first_rise

    def moved(point: Floats) -> Floats:
        point = point.copy()
        point[shared] += slope * (share_and_rise(point)[0] - first_share)
        return point

    def value_and_gradient(point: Floats) -> tuple[float, Floats]:
        value, gradient = density.value_and_gradient(moved(point))
        gradient[place] += share_and_rise(point)[1] * (slope @ gradient[shared])
        return value, gradient

    return Density(start, density.places, lambda point: density.parameters(moved(point)), value_and_gradient)
