"""Coordinates in which a posterior is easy to sample. They leave the posterior as it is."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from agreement.bayes.sampling.density import Density, Problem, density_of
from agreement.core import Floats

_ROUGH_FIT_STEPS = 150


def easy_density(problem: Problem) -> Density:
    density = _centred(problem)
    if problem.error_spread is None:
        return density
    return _by_whole_error(density, density.places["spread"].start + problem.error_spread)


def _centred(problem: Problem) -> Density:
    """Return the density in coordinates centred on a rough fit, in which the SDs keep their starting values."""
    plain = density_of(problem)
    n_effects = len(problem.effects.source)
    is_free = np.ones(len(plain.start))
    is_free[plain.places["spread"]] = 0

    def loss(point: Floats) -> tuple[float, Floats]:
        value, gradient = plain.value_and_gradient(point)
        return (-value, -gradient * is_free) if np.isfinite(value) else (1e100, 0 * is_free)

    mode = minimize(loss, plain.start, jac=True, method="L-BFGS-B", options={"maxfun": _ROUGH_FIT_STEPS}).x
    start = np.r_[mode[:-n_effects], np.zeros(n_effects)]
    shrinkage = density_of(problem, problem.effects._replace(unshrunk=np.ones(n_effects))).parameters(start)
    unshrunk = plain.parameters(mode)[-n_effects:] / np.maximum(shrinkage[-n_effects:], 1e-6)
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
