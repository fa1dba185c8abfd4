"""Confidence intervals from a statistic's replicates."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from agreement.core import Floats, Ints, sum_by
from agreement.inference.resampling import empirical_influence
from agreement.inference.sums import ZERO, Bounds, Statistic


@dataclass(frozen=True)
class Replicates:
    """Leave-one-out values for one source of uncertainty, and the degrees of freedom of their variance.

    `nulls` are sets of like deletions without that source. Their variance is counted elsewhere already.
    """

    values: Floats
    df: float
    nulls: tuple[Floats, ...] = ()


def range_of(statistic: Statistic, value: float) -> tuple[float, float]:
    """Return the statistic's bounds. Tiny samples can put a coefficient below its usual floor."""
    low, high = statistic.bounds
    return (-math.inf if value < low - ZERO else low), high


def t_quantile(level: float, df: float) -> float:
    return float(stdtrit(df, (1 + level) / 2))


def jackknife_variance(values: Floats) -> float:
    """Return (n - 1) / n times the sum of squares of the defined replicates."""
    defined = values[~np.isnan(values)]
    if len(defined) < 2 or np.ptp(defined) <= ZERO * max(1, np.abs(defined).max()):
        return 0.0
    return float((len(defined) - 1) * defined.var())


def effective_df(sizes: Floats) -> float:
    """Scale cases - 1 by Kish's effective share of them: a few large cases count as few."""
    return max(float(sizes.sum() ** 2 / (sizes @ sizes)) * (1 - 1 / len(sizes)), 1.0)


def combined(variances: ArrayLike, dfs: ArrayLike, overlaps: ArrayLike = 0.0) -> tuple[Floats, Floats]:
    """Add the variances of several sources, one to a row, each less its overlap with the others.

    Return the total, and Satterthwaite's degrees of freedom. With cases and clusters as the sources and their
    cells as the overlap, this is Cameron, Gelbach and Miller's (2011) variance, truncated at the one-way one.
    """
    variances, dfs = np.asarray(variances, dtype=float), np.asarray(dfs, dtype=float)
    total, uncertainty = np.maximum(variances - overlaps, 0).sum(axis=0), (variances**2 / dfs).sum(axis=0)
    return total, np.maximum(total**2 / np.where(uncertainty > 0, uncertainty, np.inf), dfs.min(axis=0))


def pooled(sources: Sequence[Replicates], variance_of: Callable[[Floats], float]) -> tuple[float, float]:
    """Return the standard error from all sources, and its degrees of freedom."""
    overlaps = [sum(map(variance_of, source.nulls)) / max(len(source.nulls), 1) for source in sources]
    variance, df = combined(
        [variance_of(source.values) for source in sources], [source.df for source in sources], overlaps
    )
    return math.sqrt(variance), float(df)


def jackknife_bounds(
    value: float, ends: tuple[float, float], sources: Sequence[Replicates]
) -> Callable[[float], tuple[float, float]]:
    """Return, by confidence level, the t interval on the scale of log(x - floor) - log(ceiling - x).

    An infinite ceiling leaves its term out, and likewise the floor. From -1 to 1 the scale is twice atanh.
    """
    floor, ceiling = ends
    if not floor + ZERO < value < ceiling - ZERO:
        return lambda level: (value, value)
    down, up = 1 / (value - floor), 1 / (ceiling - value)

    def linked_variance(values: Floats) -> float:
        if not down + up or ((values <= floor + ZERO) | (values >= ceiling - ZERO)).any():
            return jackknife_variance(values) * (down + up or 1.0) ** 2  # the delta method
        return jackknife_variance(np.log1p((values - value) * down) - np.log1p((value - values) * up))

    error, df = pooled(sources, linked_variance)

    def at(level: float) -> tuple[float, float]:
        half = t_quantile(level, df) * error
        if not down + up:
            return value - half, value + half
        odds = math.exp(-min(half, 700))
        return value - (1 - odds) / (down + up * odds), value + (1 - odds) / (up + down * odds)

    return at


def z_squared(level: float) -> float:
    """Return how many influential items a sample can miss at this confidence level."""
    return float(ndtri((1 + level) / 2)) ** 2


def score_bounds(
    value: float, ends: tuple[float, float], half_width: float, influence: tuple[float, float], level: float
) -> tuple[float, float]:
    """Return bounds whose variance grows with the distance from the estimate, as in Wilson's interval.

    A true value h away would show about h / q more items of influence q, each adding q^2 to the variance. So
    h^2 = half_width^2 + z^2 q h. The step then shrinks to fit the room that the range leaves.
    """

    def step(item_influence: float, room: float) -> float:
        lead = z_squared(level) * item_influence / 2
        free = lead + math.hypot(lead, half_width)
        return free / (1 + free / room) if room > 0 else 0.0

    return value - step(influence[0], value - ends[0]), value + step(influence[1], ends[1] - value)


def two_way_bounds(
    value: float, half_width: float, influence: tuple[float, float], baseline_lift: float, level: float
) -> tuple[float, float]:
    """Return bounds for a difference, where items push both ways.

    As `score_bounds`, but half of the opposite side's influence offsets each side's: with all of it the lower
    bound is too often high, and with none the interval covers 99%. Each side reaches at least as far as the
    z^2 influential items that a sample can miss.
    For the lower bound alone, the baseline's lift takes the place of a smaller influence.
    """

    def step(item_influence: float, opposite: float) -> float:
        lead = z_squared(level) * max(item_influence - opposite / 2, 0) / 2
        return max(lead + math.hypot(lead, half_width), z_squared(level) * item_influence)

    down, up = influence
    return value - step(max(down, baseline_lift), up), value + step(up, down)


def p_value_below(values: Floats, case: Ints, limit: float, weights: Floats | None = None) -> float:
    """Test that a weighted mean is under the limit, by the jackknife. With equal cases of one it is Student's."""
    sizes, sums = sum_by(case, weights), sum_by(case, values if weights is None else weights * values)
    if len(sizes) < 2:
        return 1.0
    mean = sums.sum() / sizes.sum()
    error = math.sqrt(jackknife_variance((sums.sum() - sums) / (sizes.sum() - sizes)))
    df = len(sizes) - 1 if weights is None else effective_df(sizes)
    return float(stdtr(df, (mean - limit) / error) if error else mean >= limit)


def ratio_bounds(top: tuple[float, float, float], bottom: tuple[float, float, float]) -> tuple[float, float]:
    """Return the bounds of a ratio of independent shares, from each one's value and bounds (Zou and Donner 2008)."""
    if not top[0]:
        return 0.0, top[2] / bottom[1]
    with np.errstate(divide="ignore"):
        (top_down, top_up), (bottom_down, bottom_up) = (
            np.abs(np.log(np.divide(share[1:], share[0]))) for share in (top, bottom)
        )
    value = top[0] / bottom[0]
    return value * math.exp(-math.hypot(top_down, bottom_up)), value * math.exp(
        math.hypot(top_up, bottom_down)
    )


def percentile_bounds(resampled: Floats, level: float) -> tuple[float, float]:
    low, high = np.quantile(resampled, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def bca_bounds(value: float, resampled: Floats, deleted: Floats, level: float) -> tuple[float, float]:
    """Return Efron's (1987) bias-corrected and accelerated bounds; zero width where they do not exist."""
    tie = ZERO * max(1, abs(value))
    bias = ndtri(((resampled < value - tie).mean() + (resampled <= value + tie).mean()) / 2)
    if not jackknife_variance(deleted) or not np.isfinite(bias):
        return value, value
    gaps = np.nanmean(deleted) - deleted[~np.isnan(deleted)]
    acceleration = (gaps**3).sum() / (6 * (gaps**2).sum() ** 1.5)
    shifted = bias + ndtri(np.array([(1 - level) / 2, (1 + level) / 2]))
    low, high = np.quantile(resampled, ndtr(bias + shifted / (1 - acceleration * shifted)))
    return float(low), float(high)


def linearised(statistic: Statistic, source: str = "", extra: Floats | float = 0.0) -> Bounds:
    """Return the delta-method interval, summing the influence of a case's items before squaring.

    `source` names whose published variance this is. Those for a two-rater table divide by n and use the normal
    quantile; all others divide by n - 1 and use t.
    """
    sample, value = statistic.sample, statistic.value
    effects = empirical_influence(statistic) + extra
    n_cases = len(effects)
    two_raters = len(sample.active_raters) == 2 and not (sample.raters_per_unit == 1).any()
    table = bool(source) and two_raters
    error = math.sqrt(float(effects @ effects) * (1 if table else n_cases / (n_cases - 1)))
    error = error if error > 1e-9 else 0.0
    clustered = n_cases < sample.case_sizes.sum()
    normal = table and not clustered
    whose = "Gwet" if source and not two_raters else source or "delta-method"
    method = (
        f"analytic ({whose} standard error{', summed within cases' if clustered else ''}; "
        f"{'normal' if normal else f't({n_cases - 1})'})"
    )
    low, high = range_of(statistic, value)

    def at(level: float) -> tuple[float, float]:
        half = error * t_quantile(level, math.inf if normal else n_cases - 1)
        return max(value - half, low), min(value + half, high)

    return Bounds(method, at, error)
