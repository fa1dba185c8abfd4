"""Group-sequential boundaries by alpha spending (Lan and DeMets 1983), and repeated confidence intervals.

By the share t of the planned items, alpha t^2 is spent (Kim and DeMets 1987). With four looks that needs 5% fewer
items on average than O'Brien and Fleming's shape, for 4% more at most.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from agreement.core import Estimate, Floats
from agreement.matrix import Look

_LOWEST_Z, _HIGHEST_Z = -7.0, 12.0
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(8)
_MOST_PANELS = 200


def spent_shares(look: Look) -> Floats:
    """Return the share of alpha that each look so far spends."""
    spent = np.minimum(np.array(look.items) / look.planned[-1], 1) ** 2
    if look.is_final:
        spent[-1] = 1
    return np.asarray(np.diff(spent, prepend=0))


def _crossings(
    items: tuple[int, ...], boundary: Callable[[int, Callable[[float], float]], float], drift: float = 0.0
) -> tuple[list[float], list[float]]:
    """Return each look's boundary for z, and the chance of first crossing it there.

    This is the recursion of Armitage, McPherson and Rowe (1969), on the density of the score among the studies
    that go on. `boundary` gets the look's index and the chance of crossing as a function of the boundary.
    `drift` is the mean of z at the last look.
    """
    times = np.array(items) / items[-1]
    steps = np.sqrt(np.diff(times, prepend=0))
    score, mass, bounds, chances = np.zeros(1), np.ones(1), [], []
    for index, (time, step) in enumerate(zip(times, steps, strict=True)):
        root, mean = math.sqrt(time), score + drift * step**2

        def crossing(z: float) -> float:
            return float(mass @ ndtr((mean - z * root) / step))  # noqa: B023

        bounds.append(boundary(index, crossing))
        chances.append(crossing(bounds[-1]))
        if index + 1 < len(times):
            low, high = _LOWEST_Z * root + min(drift * time, 0), bounds[-1] * root
            n_panels = min(math.ceil((high - low) / (3 * steps[index : index + 2].min())), _MOST_PANELS)
            half = (high - low) / n_panels / 2
            score = (low + half * (2 * np.arange(n_panels)[:, None] + 1 + _NODES)).ravel()
            density = np.exp(-(((score[:, None] - mean) / step) ** 2) / 2) @ mass
            mass = density * np.tile(_NODE_WEIGHTS, n_panels) * half / (step * math.sqrt(2 * math.pi))
    return bounds, chances


@lru_cache(maxsize=1024)
def critical_values(look: Look, alpha: float) -> tuple[float, ...]:
    """Return the boundary for z at each look so far, for a one-sided alpha."""
    allowed = alpha * spent_shares(look)

    def boundary(index: int, crossing: Callable[[float], float]) -> float:
        if crossing(_HIGHEST_Z) >= allowed[index]:
            return _HIGHEST_Z
        return float(brentq(lambda z: crossing(z) - allowed[index], -1, _HIGHEST_Z, xtol=1e-7))

    return tuple(_crossings(look.items, boundary)[0])


def stopping_chances(look: Look, alpha: float, drift: float) -> Floats:
    """Return the chance of first crossing the upper boundary at each look, if z has the mean `drift` at the last."""
    bounds = critical_values(look, alpha)
    return np.array(_crossings(look.items, lambda index, _: bounds[index], drift)[1])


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
    return math.exp(brentq(excess, math.log(p_value), math.log(0.5), xtol=1e-5))
