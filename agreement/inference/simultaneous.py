"""Intervals that hold for several statistics together (Hothorn, Bretz and Westfall 2008)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from agreement.core import Floats
from agreement.inference.intervals import freedom_of
from agreement.inference.options import Options
from agreement.inference.resampling import jackknife_together
from agreement.inference.sums import Statistic

_DRAWS = 100_000


def simultaneous_level(statistics: Sequence[Statistic], options: Options) -> float:
    """Return the confidence level that each statistic needs. They must number their cases alike."""
    if len(statistics) < 2:
        return options.confidence_level
    deleted = jackknife_together(statistics, options.seed)
    shifts = [one.values - statistic.value for one, statistic in zip(deleted, statistics, strict=True)]
    return max_t_level(np.stack(shifts, axis=1), freedom_of(deleted[0].sizes), options)


def max_t_level(shifts: Floats, freedom: float, options: Options) -> float:
    """Return the level whose t quantile is that of max |t|, from a column of jackknife shifts for each statistic."""
    shifts = np.nan_to_num(shifts)
    shifts -= shifts.mean(axis=0)
    lengths = np.linalg.norm(shifts, axis=0)
    shifts /= np.where(lengths > 1e-12, lengths, np.inf)
    correlation = shifts.T @ shifts
    np.fill_diagonal(correlation, 1)

    generator = np.random.default_rng(options.seed)
    normal = generator.multivariate_normal(np.zeros(len(correlation)), correlation, _DRAWS, method="eigh")
    largest = np.abs(normal).max(axis=1) / np.sqrt(generator.chisquare(freedom, _DRAWS) / freedom)
    critical = np.quantile(largest, options.confidence_level)
    return max(float(2 * stdtr(freedom, critical) - 1), options.confidence_level)
