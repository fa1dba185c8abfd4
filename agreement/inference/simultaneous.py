"""Intervals that hold for several statistics together (Hothorn, Bretz and Westfall 2008)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from agreement.core import Floats, generator_from
from agreement.inference.intervals import effective_df
from agreement.inference.resampling import jackknife_together
from agreement.inference.sums import Matrix, Statistic

_DRAWS, _SIMULATED_AT_ONCE = 100_000, 300_000


@dataclass(frozen=True)
class MaxT:
    """Draws of the largest |t| among several statistics, in rising order."""

    draws: Floats
    df: float

    @classmethod
    def simulate(cls, root: Floats, contrasts: Matrix, df: float, seed: int, n_draws: int = _DRAWS) -> "MaxT":
        """`root` times its transpose is the estimates' covariance, and each of the `contrasts` has a variance of 1."""
        generator = generator_from(seed)
        estimates = generator.standard_normal((n_draws, len(root))) @ root.T
        batches = np.array_split(estimates, 1 + n_draws * contrasts.shape[0] // _SIMULATED_AT_ONCE)
        largest = np.concatenate([np.abs(contrasts @ batch.T).max(axis=0) for batch in batches])
        return cls(np.sort(largest / np.sqrt(generator.chisquare(df, n_draws) / df)), df)

    def level_for_each(self, level: float) -> float:
        """Return the confidence level that each interval needs for all to hold together at this one."""
        index, fraction = divmod(level * (len(self.draws) - 1), 1)  # np.quantile would sort them again
        critical = float(np.interp(fraction, [0, 1], self.draws[int(index) :][:2]))
        return max(float(2 * stdtr(self.df, critical) - 1), level)

    def adjusted(self, p_value: float) -> float:
        """Return the one-sided p value that goes with the simultaneous intervals."""
        if not p_value < 0.5:
            return p_value
        beyond = len(self.draws) - np.searchsorted(self.draws, -stdtrit(self.df, p_value))
        return max(float(beyond + 1) / (2 * len(self.draws) + 2), p_value)


def max_t(statistics: Sequence[Statistic], seed: int) -> MaxT:
    """Find the distribution for statistics that number their cases alike."""
    deleted = jackknife_together(statistics, seed)
    shifts = np.nan_to_num(
        [each.values - statistic.value for each, statistic in zip(deleted, statistics, strict=True)]
    ).T
    shifts -= shifts.mean(axis=0)
    lengths = np.linalg.norm(shifts, axis=0)
    shifts /= np.where(lengths > 1e-12, lengths, np.inf)
    correlation = shifts.T @ shifts
    np.fill_diagonal(correlation, 1)
    spread, axes = np.linalg.eigh(correlation)
    return MaxT.simulate(
        axes * np.sqrt(np.abs(spread)), np.eye(len(axes)), effective_df(deleted[0].sizes), seed
    )
