"""Group-sequential boundaries by error spending (Lan and DeMets 1983), and repeated confidence intervals.

By the share t of the planned items, alpha t^2 is spent (Kim and DeMets 1987). With four looks that needs 5% fewer
items on average than O'Brien and Fleming's shape, for 4% more at most.
"""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
import scipy  # loads optimize only for a study in rounds
from scipy import sparse
from scipy.special import ndtr, ndtri

from agreement.core import Estimate, Floats
from agreement.inference.sample import Sample
from agreement.inference.sums import Builder
from agreement.matrix import STRATUM, Look

_BETA = 0.2
_LOWEST_Z, _HIGHEST_Z = -7.0, 12.0
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(8)
_MOST_PANELS = 200


def spent_shares(look: Look) -> Floats:
    """Return the share of alpha that each look so far spends."""
    spent = np.minimum(np.array(look.items) / look.planned[-1], 1) ** 2
    if look.is_final:
        spent[-1] = 1
    return np.asarray(np.diff(spent, prepend=0))


@lru_cache(maxsize=1024)
def critical_values(look: Look, alpha: float) -> tuple[float, ...]:
    """Return the boundary for z at each look so far, for a one-sided alpha."""
    return tuple(_boundaries(look, alpha, np.full(look.number, _LOWEST_Z)).tolist())


@lru_cache(maxsize=1024)
def futility_bounds(look: Look, alpha: float) -> tuple[float, ...]:
    """Return the z under which a study may stop, at each look up to this final one.

    Beta is spent as alpha is, under the drift at which the two boundaries meet at the end. The critical values
    ignore these bounds, so they are non-binding. This is rpact's ``typeBetaSpending="bsKD"``.
    """
    roots, critical = np.sqrt(np.array(look.items) / look.items[-1]), np.array(critical_values(look, alpha))

    def under(drift: float) -> Floats:
        # The shortfall of z from its mean has no drift, and its upper boundary is z's lower one.
        means: Floats = drift * roots
        return means - _boundaries(look, _BETA, np.maximum(means - critical, _LOWEST_Z))

    drift = scipy.optimize.brentq(lambda drift: under(drift)[-1] - critical[-1], 0, 2 * _HIGHEST_Z, xtol=1e-6)
    return tuple(under(drift).tolist())


def _boundaries(look: Look, error_rate: float, floors: Floats) -> Floats:
    """Return the upper boundaries that spend the error rate, if studies also stop where z is under `floors`.

    This is the recursion of Armitage, McPherson and Rowe (1969), on the density of the score statistic among the
    studies that go on, by Gauss-Legendre quadrature.
    """
    times = np.array(look.items) / look.items[-1]
    roots, steps = np.sqrt(times), np.sqrt(np.diff(times, prepend=0))
    score, mass, bounds = np.zeros(1), np.ones(1), []
    for index, allowed in enumerate(error_rate * spent_shares(look)):
        root, step = roots[index], steps[index]
        bounds.append(_upper_quantile(score / root, mass, step / root, allowed))
        if index + 1 < len(times):
            low, width = floors[index] * root, max(bounds[-1] - floors[index], 1e-9) * root
            n_panels = min(math.ceil(width / (3 * steps[index : index + 2].min())), _MOST_PANELS)
            half = width / n_panels / 2
            grid = (low + half * (2 * np.arange(n_panels)[:, None] + 1 + _NODES)).ravel()
            density = (
                np.exp(-(((grid[:, None] - score) / step) ** 2) / 2) @ mass / (step * math.sqrt(2 * math.pi))
            )
            score, mass = grid, density * np.tile(_NODE_WEIGHTS, n_panels) * half
    return np.array(bounds)


def _upper_quantile(means: Floats, mass: Floats, spread: float, allowed: float) -> float:
    """Return the z that a mixture of normals exceeds with the allowed probability."""

    def excess(z: float) -> float:
        return float(mass @ ndtr((means - z) / spread) - allowed)

    if excess(_HIGHEST_Z) >= 0:
        return _HIGHEST_Z
    if excess(_LOWEST_Z) <= 0:
        return _LOWEST_Z
    return float(scipy.optimize.brentq(excess, _LOWEST_Z, _HIGHEST_Z, xtol=1e-7))


def stratification_bias(build: Builder, sample: Sample) -> float:
    """Return how far a stratified draw raises a statistic's mean above that under a random draw, and at least 0.

    A ratio's bias of order 1 / n comes from the variance of its totals, and strata remove the part between them.
    That part's bias is the jackknife's estimate, with each item replaced by the mean of its stratum.
    """
    if STRATUM not in sample.parts.attributes:
        return 0.0
    statistic = build(sample.regrouped(pd.factorize(sample.column(STRATUM))[0]))
    sizes = statistic.sample.case_sizes
    means = sparse.csr_array(statistic.sums).toarray() / np.maximum(sizes, 1)[:, None]
    moved = statistic.at(statistic.total * (1 + 1 / sizes.sum()) - means)
    return max(float(np.nan_to_num(sizes @ (statistic.value - moved))), 0.0)


def nominal_level(look: Look | None, level: float) -> float:
    """Return the level of an ordinary interval that, at this look, holds with `level` over all looks together."""
    if look is None:
        return level
    return min(math.erf(critical_values(look, (1 - level) / 2)[-1] / math.sqrt(2)), 1 - 1e-15)


def as_repeated(estimate: Estimate, look: Look | None, level: float) -> Estimate:
    """Label an interval that was computed at the nominal level (Jennison and Turnbull 1989)."""
    if look is None:
        return estimate
    nominal = f"{100 * estimate.confidence_level:.2f}%"
    method = f"{estimate.method}; repeated interval at look {look.number} (nominal level {nominal})"
    return replace(estimate, confidence_level=level, interval="repeated CI", method=method)


def repeated_p_value(look: Look | None, p_value: float) -> float:
    """Return the smallest one-sided alpha at which this look's boundary is crossed, or at least 0.5 if none is."""
    if look is None or math.isnan(p_value):
        return p_value
    z = -ndtri(p_value)

    def excess(log_alpha: float) -> float:
        return float(critical_values(look, math.exp(log_alpha))[-1] - z)

    if p_value >= 0.5 or excess(math.log(0.5)) >= 0:
        return max(p_value, 0.5)
    if excess(math.log(p_value)) <= 0:
        return p_value
    return math.exp(scipy.optimize.brentq(excess, math.log(p_value), math.log(0.5), xtol=1e-5))
