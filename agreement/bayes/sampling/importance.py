"""Adaptive importance sampling of a posterior with few unknowns (Cornuet et al. 2012)."""

import itertools
import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_t

from agreement.bayes.diagnostics import LEAST_ESS, Diagnostics
from agreement.bayes.sampling.runs import CHAINS, Advance, Run, Summarise, by_name, evenly
from agreement.core import Floats

_MOST_UNKNOWNS = 45
_BATCH, _MOST_BATCHES = 300, 16
_WANTED_ESS = 2 * LEAST_ESS
_MOST_WEIGHT = 0.01
_SUMMARIES = 1000
_DEGREES_OF_FREEDOM = 8
_CURVATURE_STEP = 0.02
# No unknown's prior is wider than this.
_WIDEST = 2.5


class SmallProblem(Protocol):
    """A posterior whose density also gives a state, from which a draw is summarised."""

    start: Floats

    def log_density(self, point: Floats, rng: np.random.Generator) -> tuple[float, Any]: ...
    def is_sound(self, points: Floats) -> bool: ...


def importance_sample(
    problem: SmallProblem, summarise: Summarise, n_draws: int, effort: int, seed: int, advance: Advance
) -> Run | None:
    """Return draws in the shape of a sampler's, or None if the weights or the problem's own check fail.

    `effort` multiplies the effective sample size that is aimed at.
    """
    if len(problem.start) > _MOST_UNKNOWNS:
        return None
    rng = np.random.default_rng([seed, 5])

    def log_density(point: Floats) -> tuple[float, Any]:
        with np.errstate(all="ignore"):  # the proposal's tails reach impossible values
            value, state = problem.log_density(point, rng)
        return value if math.isfinite(value) else -1e12, state

    wanted_ess, size = effort * _WANTED_ESS, effort * _BATCH
    mean, covariance = _laplace(lambda point: -log_density(point)[0], problem.start)
    proposals, points = [], np.empty((0, len(mean)))
    evaluated: list[tuple[float, Any]] = []
    for _ in range(_MOST_BATCHES):
        proposals.append(multivariate_t(mean, covariance, _DEGREES_OF_FREEDOM))
        batch = proposals[-1].rvs(size, random_state=rng).reshape(size, -1)
        points, evaluated = np.r_[points, batch], evaluated + [log_density(point) for point in batch]
        mixture = logsumexp([proposal.logpdf(points) for proposal in proposals], axis=0)
        weight = softmax(np.array([value for value, _ in evaluated]) - mixture)
        ess = 1 / (weight @ weight)
        advance(min(ess / wanted_ess, 1) * 0.5)
        if ess >= wanted_ess and weight.max() <= _MOST_WEIGHT:
            break
        # A few heavy points say little of a whole covariance matrix.
        trust, centre = ess / (ess + 3 * len(mean)), weight @ points
        mean = mean + trust * (centre - mean)
        covariance = covariance + trust * ((weight * (points - centre).T) @ (points - centre) - covariance)
    else:
        return None

    # More summaries than this would mostly repeat points, so the trace repeats the summaries instead.
    distinct = min(CHAINS * n_draws, effort * _SUMMARIES)
    chosen = np.searchsorted(weight.cumsum()[:-1], (np.arange(distinct) + rng.random()) / distinct)
    if not problem.is_sound(points[chosen]):
        return None
    # The copies of a point lie side by side, so that ArviZ takes them for autocorrelation and discounts them.
    states = []
    for index in chosen[np.argsort(rng.permutation(len(points))[chosen])]:
        states.append((evaluated[index][1], summarise(evaluated[index][1], rng)))
        if len(states) % 100 == 0:
            advance(0.5 + 0.5 * len(states) / distinct)
    places = np.reshape(evenly(distinct, CHAINS * n_draws), (CHAINS, n_draws))
    draws = by_name([[states[place][1] for place in chain] for chain in places])
    least_ess = float(min(ess, distinct**2 / (np.bincount(chosen) ** 2).sum()))
    return Run(draws, Diagnostics(max_rhat=1, min_ess=least_ess, divergences=0), states, {})


def _laplace(loss: Callable[[Floats], float], start: Floats) -> tuple[Floats, Floats]:
    """Return the mode, and the covariance that the curvature there implies."""
    mode = minimize(loss, start, method="L-BFGS-B", options={"eps": 1e-5, "ftol": 1e-6, "maxiter": 60}).x
    steps = _CURVATURE_STEP * np.eye(len(mode))
    least = loss(mode)

    def rise(step: Floats) -> float:
        return loss(mode + step) + loss(mode - step) - 2 * least

    curvature = np.diag([rise(step) for step in steps])
    for row, column in itertools.combinations(range(len(mode)), 2):
        both = rise(steps[row] + steps[column]) - curvature[row, row] - curvature[column, column]
        curvature[row, column] = curvature[column, row] = both / 2
    precision, axes = np.linalg.eigh(curvature / _CURVATURE_STEP**2)
    return mode, (axes / np.clip(precision, _WIDEST**-2, 1e8)) @ axes.T
