"""A judge's percentile among physicians whose own values are measured with noise."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from agreement.core import Floats
from agreement.inference.intervals import percentile_bounds, t_quantile
from agreement.inference.means import Interval
from agreement.inference.options import Options
from agreement.inference.resampling import bootstrap
from agreement.inference.sample import Sample
from agreement.inference.sums import ZERO, Builder, ratio

# Past this, the level would round to 1.
_FARTHEST_Z = 8.0


def _percentile_of(leads: Floats) -> Floats:
    """Rank the judge from its lead over each physician, on the last axis. A tie counts as half."""
    below = (leads > ZERO).sum(axis=-1) + (np.abs(leads) <= ZERO).sum(axis=-1) / 2
    return 100 * ratio(below, (~np.isnan(leads)).sum(axis=-1))


def percentile_rank(build: Builder, sample: Sample, options: Options) -> Interval:
    """Place the judge among the physicians' true values. The statistic gives its lead over each of them."""
    statistic, level = build(sample), options.confidence_level
    leads = statistic.at(statistic.total)[0]
    value = float(_percentile_of(leads))
    if math.isnan(value) or np.count_nonzero(statistic.sample.case_sizes) < 2:
        return Interval(value)
    ends = _ends(leads, bootstrap(statistic, options.n_resamples, options.seed), level)
    if ends and (count := statistic.sample.n_clusters) > 1:
        # A bootstrap of few clusters is too narrow, so its level is raised to match t's (Hesterberg 2015).
        reach = t_quantile(level, count - 1) * math.sqrt(count / (count - 1))
        drawn = bootstrap(build(sample.by_cluster), options.n_resamples, options.seed)
        ends += _ends(leads, drawn, float(2 * ndtr(min(reach, _FARTHEST_Z)) - 1))
    if not ends:
        return Interval(value)
    half_a_physician = 50 / len(leads)
    return Interval(value, max(min(ends) - half_a_physician, 0), min(max(ends) + half_a_physician, 100))


def _ends(leads: Floats, drawn: Floats, level: float) -> list[float]:
    """Return the percentiles that the interval must span. There are none without two valid resamples."""
    drawn = drawn[~np.isnan(drawn).all(axis=1)]
    if len(drawn) < 2:
        return []
    value, (low, high) = float(_percentile_of(leads)), percentile_bounds(_percentile_of(drawn), level)
    # Resampling spreads the physicians out and so pulls the percentile towards 50; the mirrored bounds undo that.
    return [low, high, 2 * value - low, 2 * value - high, *_without_noise(leads, drawn, level)]


def _without_noise(leads: Floats, drawn: Floats, level: float) -> list[float]:
    """Rank the judge, at each bound of its mean lead, among physicians as alike as the data allow.

    Sampling noise spreads the observed physicians out, and a macro-F1 of few labels runs low.
    """
    centre, centres = float(np.nanmean(leads)), np.nanmean(drawn, axis=1)
    spread, spreads = leads - centre, drawn - centres[:, None]
    variance = float(np.nanmean(spread**2))
    noise = float(np.nanmean((spreads - spread) ** 2))
    least = variance - noise - ndtri((1 + level) / 2) * np.nanmean(spreads**2, axis=1).std()
    kept = math.sqrt(least / variance) if least > 0 else 0.0
    bias = centres.mean() - centre
    return [
        float(_percentile_of(end - 2 * bias + kept * spread)) for end in percentile_bounds(centres, level)
    ]
