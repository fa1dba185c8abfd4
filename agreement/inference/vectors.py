"""Intervals for many estimates that share one jackknife, such as a model's coefficients, and for their contrasts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag
from scipy.special import stdtrit

from agreement.core import Floats
from agreement.inference.intervals import combined, z_squared
from agreement.inference.resampling import jackknife_together
from agreement.inference.sample import Sample, indicators
from agreement.inference.simultaneous import MaxT
from agreement.inference.sums import ZERO, Statistic, ratio

# Simulated t values in all, and the fewest and most draws of their maximum.
_SIMULATED, _FEWEST_DRAWS, _MOST_DRAWS = 4_000_000, 2_000, 50_000


@dataclass(frozen=True, kw_only=True)
class Vector:
    """Several estimates. `build` gives a statistic whose replicates have a column for each."""

    build: Callable[[Sample], Statistic]
    # How much each unit bears on each estimate, which decides the degrees of freedom.
    bearing: sparse.csr_array
    # For a contrast w, one more influential item would move it by w'Uw.
    unseen: Floats
    # Where that straight line overshoots: how far so many items move a contrast up. Infinite if it is no nearer.
    curved: Callable[[Floats, float], float] = lambda weights, count: np.inf

    def reach(self, weights: Floats, count: float) -> float:
        straight = count * float(weights @ self.unseen @ weights)
        return straight and min(straight, self.curved(weights, count))


@dataclass(frozen=True)
class _Source:
    """The deletions of one kind of unit: their shifts, scaled so that squares sum to the variance."""

    shifts: Floats
    df: Floats
    n_undefined: int
    is_grouped: bool

    @classmethod
    def of(cls, vectors: Sequence[Vector], statistics: Sequence[Statistic], seed: int) -> "_Source":
        sample, deleted = statistics[0].sample, jackknife_together(statistics, seed)
        values = np.hstack([replicates.values for replicates in deleted])
        is_defined = ~np.isnan(values)
        count = np.maximum(is_defined.sum(axis=0), 1)
        centred = np.nan_to_num(values - np.nansum(values, axis=0) / count)
        of_case = indicators(sample.unit_case, sample.n_cases).T
        sizes = sparse.hstack([of_case @ vector.bearing for vector in vectors], format="csr")
        n_cases = np.maximum((sizes > 0).sum(axis=0), 1)
        kish = ratio(sizes.sum(axis=0) ** 2, sizes.power(2).sum(axis=0)) * (1 - 1 / n_cases)
        df = np.where(np.minimum(n_cases, count) > 1, np.clip(kish, 1, np.maximum(count - 1, 1)), np.nan)
        undefined = int((~is_defined[:, is_defined.any(axis=0)]).any(axis=1).sum())
        return cls(centred * np.sqrt(1 - 1 / count), df, undefined, deleted[0].grouped)

    def variance(self, weights: sparse.csr_array) -> Floats:
        return np.asarray(((weights @ self.shifts.T) ** 2).sum(axis=1))

    def effective_df(self, weights: sparse.csr_array) -> Floats:
        """A contrast takes that of its thinnest estimate."""
        return np.minimum.reduceat(self.df[weights.indices], weights.indptr[:-1])


@dataclass(frozen=True)
class Contrasts:
    """Weighted sums of the estimates. The degrees of freedom are NaN where one case holds all the evidence."""

    value: Floats
    standard_error: Floats
    df: Floats
    item_influence: Floats
    # How far a number of influential items moves one contrast, down (-1) or up (1). At most their influence.
    reach: Callable[[int, int, float], float]

    def bounds(self, level: float) -> tuple[Floats, Floats]:
        """Each side reaches at least as far as the z^2 influential items that a sample can miss."""
        half, count = stdtrit(self.df, (1 + level) / 2) * self.standard_error, z_squared(level)
        down, up = half.copy(), half.copy()
        for row in np.flatnonzero(count * self.item_influence > half):
            down[row], up[row] = (max(half[row], self.reach(int(row), side, count)) for side in (-1, 1))
        return self.value - down, self.value + up


class JointJackknife:
    """The estimates of several vectors, end to end, with their deletions of cases and of any clusters."""

    def __init__(self, vectors: Sequence[Vector], sample: Sample, seed: int) -> None:
        def deleting(grouped: Sample) -> _Source:
            return _Source.of(vectors, [vector.build(grouped) for vector in vectors], seed)

        statistics = [vector.build(sample) for vector in vectors]
        self.values = np.concatenate([statistic.at(statistic.total)[0] for statistic in statistics])
        self._cases, self._seed = _Source.of(vectors, statistics, seed), seed
        self._vectors, self._unseen = vectors, block_diag(*(vector.unseen for vector in vectors))
        self._clusters: tuple[_Source, _Source] | None = None
        if sample.n_clusters > 1:
            by_cluster = deleting(sample.by_cluster)
            by_cluster = replace(by_cluster, df=np.minimum(by_cluster.df, sample.n_clusters - 1))
            self._clusters = by_cluster, deleting(sample.by_case_in_cluster)

    @property
    def n_undefined(self) -> int:
        """The number of deletions of cases that leave some estimate undefined."""
        return self._cases.n_undefined

    @property
    def method(self) -> str:
        groups = f"{len(self._cases.shifts):,} random groups of cases (seed {self._seed})"
        over, clusters = (
            groups if self._cases.is_grouped else "cases",
            (" and clusters" if self._clusters else ""),
        )
        return (
            f"jackknife over {over}{clusters}, with t bounds; for new cases{clusters} and these same raters"
        )

    def contrasts(self, weights: sparse.csr_array) -> Contrasts:
        """`weights` has a row for each contrast."""
        variance, df = self._cases.variance(weights), self._cases.effective_df(weights)
        if self._clusters:
            by_cluster, by_cell = self._clusters
            between, cluster_df = by_cluster.variance(weights), by_cluster.effective_df(weights)
            # An estimate that lies in one cluster speaks of new cases only.
            between, cluster_df = between * ~np.isnan(cluster_df), np.nan_to_num(cluster_df, nan=np.inf)
            overlap = np.minimum(by_cell.variance(weights), variance)
            variance, df = combined([variance, between], [df, cluster_df], [0 * overlap, overlap])
        item_influence = np.asarray(weights.multiply(weights @ self._unseen).sum(axis=1))

        def reach(row: int, side: int, count: float) -> float:
            ends = np.cumsum([len(vector.unseen) for vector in self._vectors])
            pieces = np.split(side * weights[[row]].toarray()[0], ends[:-1])
            return sum(
                vector.reach(piece, count) for vector, piece in zip(self._vectors, pieces, strict=True)
            )

        return Contrasts(weights @ self.values, np.sqrt(variance), df, item_influence, reach)

    def level_for_each(self, weights: sparse.csr_array, level: float) -> float:
        """Return the level that each contrast's interval needs for all to hold together, by max-t."""
        df = self.contrasts(weights).df
        weights = weights[np.flatnonzero(~np.isnan(df))]
        if weights.shape[0] < 2:
            return level
        # The symmetric root of the covariance: unlike the draws, it takes no account of the cases' order.
        used = np.unique(weights.indices)
        weights, shifts = weights[:, used], self._cases.shifts[:, used]
        # Estimates go by size, so that the draws do not depend on their names.
        by_size = np.lexsort(np.round([(shifts**2).sum(axis=0), self.values[used]], 9))
        spread, axes = np.linalg.eigh(shifts.T @ shifts)
        root = ((axes * np.sqrt(spread * (spread > ZERO * spread.max()))) @ axes.T)[:, by_size]
        errors = np.linalg.norm(weights @ root, axis=1)
        standard = sparse.diags_array(1 / np.where(errors > ZERO, errors, np.inf)) @ weights
        n_draws = int(np.clip(_SIMULATED // len(errors), _FEWEST_DRAWS, _MOST_DRAWS))
        return MaxT.simulate(root, standard, float(np.nanmedian(df)), self._seed, n_draws).level_for_each(
            level
        )
