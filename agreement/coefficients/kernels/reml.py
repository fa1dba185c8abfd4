"""Restricted maximum likelihood for score = mean + item + rater + error, on incomplete tables.

Items are absorbed, which leaves one system of raters x raters. Its entries are sums over items, so a whole
batch of resamples is fitted at once. Each round takes the raters' posterior, solves the one-way problem on the
expected residuals, and updates the raters' variance by the rule of Fellner (1986) and Schall (1991).
Sampling weights multiply each item's sums, which makes it a pseudo-likelihood.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from agreement.core import Floats, Ints, sum_by
from agreement.inference import CaseSums, Matrix, Sample, indicators, numbered

_MOST_ROUNDS = 500
# Scores have a variance of 1 here. Floors keep the system invertible at the boundary.
_FLOOR = 1e-9
RATER_FLOOR = 1e-6
# Every resample is refitted up to these sizes. Past them, each case is small enough to linearise.
_MOST_CASES_REFITTED = 60
_MOST_ENTRIES_REFITTED = 200_000


@dataclass(frozen=True)
class Cells:
    """One score for each rater of each item: the mean over runs, with their variance."""

    item: Ints
    rater: Ints
    score: Floats
    run_variance: Floats
    # One entry an item: its case, and what it counts for.
    item_case: Ints
    mass: Floats
    n_cases: int
    n_raters: int

    @classmethod
    def of(cls, sample: Sample, variance: float) -> "Cells":
        """Standardise the scores, whose variance is given."""
        score = (sample.value - sample.value.mean()) / math.sqrt(variance or math.inf)
        (item, units), (rater, raters) = numbered(sample.unit), numbered(sample.rater)
        first = np.unique(sample.cell, return_index=True)[1] if sample.has_repeats else slice(None)
        mean = sum_by(sample.cell, sample.weight * score)
        run_variance = sum_by(sample.cell, sample.weight * (score - mean[sample.cell]) ** 2)
        return cls(
            item[first],
            rater[first],
            mean,
            run_variance,
            sample.unit_case[units],
            sample.mass[units],
            sample.n_cases,
            len(raters),
        )

    def per_item(self, values: Floats | None) -> Floats:
        return sum_by(self.item, values, len(self.item_case))


@dataclass(frozen=True)
class _Fit:
    variances: Floats  # (replicates, 3): item, rater, residual
    rater_means: Floats
    inverse: Floats
    rater_df: Floats
    within: Floats
    between: Floats


class _Equations:
    """The sums that the likelihood depends on. Items with the same number of raters form a class."""

    def __init__(self, cells: Cells, item_case: Ints, n_cases: int) -> None:
        self.n_raters = n_raters = cells.n_raters
        size = cells.per_item(None)
        self.sizes, self.item_class = np.unique(size, return_inverse=True)
        n_classes, cell_class, case = len(self.sizes), self.item_class[cells.item], item_case[cells.item]
        total, mass = cells.per_item(cells.score), cells.mass[cells.item]

        slot = cell_class * n_raters + cells.rater
        by_case = sparse.csr_array((mass, (case * n_classes * n_raters + slot, cells.item)))
        met = (by_case @ sparse.csr_array((np.ones(len(slot)), (cells.item, cells.rater)))).tocoo()
        met_case, met_slot = np.divmod(met.row.astype(np.int64), n_classes * n_raters)
        entries, column = np.unique(met_slot * n_raters + met.col, return_inverse=True)
        self._pair_class, position = np.divmod(entries, n_raters**2)
        self._row, self._column = np.divmod(position, n_raters)
        self._position, merged = np.unique(position, return_inverse=True)
        self._merge = indicators(merged)
        self._by_class = indicators(self._pair_class)

        sums = CaseSums(n_cases)
        self._pairs = sums.add_table(met_case, met.data, column, len(entries))
        self._items = sums.add_table(item_case, cells.mass, self.item_class, n_classes)
        squares = cells.mass * (total**2 + cells.per_item(cells.run_variance))
        self._squared_totals = sums.add_table(item_case, squares, self.item_class, n_classes)
        self._rater_totals = sums.add_table(case, mass * total[cells.item], slot, n_classes * n_raters)
        self._counts = sums.add_table(case, mass, cells.rater, n_raters)
        self._scores = sums.add_table(case, mass * cells.score, cells.rater, n_raters)
        self._squares = sums.add(case, mass * (cells.score**2 + cells.run_variance))
        self.sums = sums.matrix()
        self.total = np.asarray(self.sums.sum(axis=0)).reshape(1, -1)

    def fit(self, start: Floats, tolerance: float) -> _Fit:
        """Fit the whole sample, iterating until no variance moves."""
        variances = start[None]
        for _ in range(_MOST_ROUNDS):
            fit = self.step(self.total, variances)
            if not (np.abs(fit.variances - variances) > tolerance).any():
                break
            variances = fit.variances
        return fit

    def converge(self, totals: Floats, start: Floats) -> Floats:
        """Fit many replicates, dropping each from the batch once it has settled."""
        variances = np.tile(start, (len(totals), 1))
        active = totals[:, self._items] @ (self.sizes - 1) > 0
        active &= totals[:, self._items].sum(axis=1) > 1
        variances[~active] = np.nan
        for _ in range(_MOST_ROUNDS):
            if not active.any():
                break
            before = variances[active]
            variances[active] = after = self.step(totals[active], before).variances
            active[active] = (np.abs(after - before) > 1e-6).any(axis=1)
        return variances

    def step(self, totals: Floats, variances: Floats) -> _Fit:
        """Do one round."""
        item, rater, residual = (variances[:, [index]] for index in range(3))
        n_raters, diagonal = self.n_raters, np.arange(self.n_raters)
        pairs, counts, scores = totals[:, self._pairs], totals[:, self._counts], totals[:, self._scores]
        rater_totals = totals[:, self._rater_totals].reshape(len(totals), -1, n_raters)
        absorbed = item / (residual + self.sizes * item)
        penalty = residual / rater

        system = np.repeat(-penalty / n_raters, n_raters**2, axis=1)
        system[:, self._position] -= np.asarray((pairs * absorbed[:, self._pair_class]) @ self._merge)
        system = system.reshape(-1, n_raters, n_raters)
        system[:, diagonal, diagonal] += counts + penalty
        inverse = _invert(system)
        means = np.einsum("brs,bs->br", inverse, scores - np.einsum("bm,bmr->br", absorbed, rater_totals))

        trace = inverse[:, diagonal, diagonal]
        products = (
            means[:, self._row] * means[:, self._column] + residual * inverse[:, self._row, self._column]
        )
        between = totals[:, self._squared_totals] - 2 * np.einsum("bmr,br->bm", rater_totals, means)
        between = (between + (pairs * products) @ self._by_class) / self.sizes
        squares = totals[:, self._squares] + (
            counts * (means**2 + residual * trace) - 2 * scores * means
        ).sum(axis=1)
        within = squares - between.sum(axis=1)
        new_item, new_residual = _one_way(within, between, totals[:, self._items], self.sizes, item, residual)

        df, rate = _shrinkage(inverse, penalty[:, 0])
        target = n_raters * means.var(axis=1) / df
        new_rater = np.maximum(
            rater[:, 0] + (target - rater[:, 0]) / rate, np.minimum(target, rater[:, 0] / 10)
        )
        new_rater = np.clip(new_rater, RATER_FLOOR * new_residual, 1e3)
        return _Fit(
            np.stack([new_item, new_rater, new_residual], axis=1), means, inverse, df, within, between
        )


def _shrinkage(inverse: Floats, penalty: Floats) -> tuple[Floats, Floats]:
    """Return the raters' effective degrees of freedom, and the share of the way that one plain update goes."""
    n_raters = inverse.shape[1]
    rows = inverse.sum(axis=2)
    trace = penalty * (np.einsum("brr->b", inverse) - rows.mean(axis=1))
    squares = np.einsum("brs,brs->b", inverse, inverse) - 2 * (rows**2).mean(axis=1) + rows.mean(axis=1) ** 2
    df = np.maximum(n_raters - 1 - trace, 1e-12)
    return df, np.clip((n_raters - 1 - 2 * trace + penalty**2 * squares) / df, 0.1, 1)


def _invert(systems: Floats) -> Floats:
    if len(systems) > 1:
        return np.linalg.inv(systems)
    factor, failed = lapack.dpotrf(systems[0].T, lower=True)
    if failed:
        return np.linalg.pinv(systems, hermitian=True)
    lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = lower + lower.T
    inverse[np.diag_indices(len(lower))] /= 2
    return np.asarray(inverse[None])


def _one_way(
    within: Floats,
    between: Floats,
    items: Floats,
    sizes: Floats,
    item: Floats,
    residual: Floats,
) -> tuple[Floats, Floats]:
    """Fisher scoring for the item and residual variances, given sums of squares within and between items."""
    df = items @ (sizes - 1)
    for _ in range(3):
        weight = (residual / (residual + sizes * item)) ** 2
        a, b, c = (
            df + (weight * items).sum(axis=1),
            (weight * items) @ sizes,
            (weight * items) @ sizes**2,
        )
        first, second = within + (weight * between).sum(axis=1), (weight * between) @ sizes
        slope = (a * second - b * first) / (a * c - b * b)
        level = np.where(slope > 0, (first - b * slope) / a, (within + between.sum(axis=1)) / (items @ sizes))
        item, residual = np.maximum(slope, 0)[:, None], np.maximum(level, _FLOOR)[:, None]
    return item[:, 0], residual[:, 0]


def reml_sums(cells: Cells) -> tuple[Matrix, Callable[[Floats], Floats], int]:
    """Return per-case sums, their map to (item, rater, residual) variances, and the cost of one replicate."""
    n_used = np.count_nonzero(np.bincount(cells.item_case))
    if n_used > _MOST_CASES_REFITTED or n_used * cells.n_raters**2 > _MOST_ENTRIES_REFITTED:
        return _linearised_sums(cells)
    equations = _Equations(cells, cells.item_case, cells.n_cases)
    fitted = equations.converge(equations.total, _start(cells))[0]
    # A replicate started at zero rater variance would be slow to leave it.
    start = np.maximum(fitted, [0, fitted[2] * cells.n_raters / len(cells.item), 0])

    def variances(totals: Floats) -> Floats:
        return fitted[None] if np.array_equal(totals, equations.total) else equations.converge(totals, start)

    return equations.sums, variances, cells.n_raters**2


def _start(cells: Cells) -> Floats:
    """Guess the variances from a few rounds of backfitting."""
    size, count = cells.per_item(None), np.bincount(cells.rater)
    effect, item, residual = np.zeros(cells.n_raters), 0.5, 0.5
    for _ in range(8):
        rest = cells.score - effect[cells.rater]
        mean = cells.per_item(rest) / size
        residual = max(float(((rest - mean[cells.item]) ** 2).sum() / (len(rest) - len(size))), 1e-4)
        item = max(float(mean.var() - (residual / size).mean()), 1e-2)
        shrunk = mean * item / (item + residual / size)
        effect = sum_by(cells.rater, cells.score - shrunk[cells.item]) / (count + 1)
    return np.array([item, max(float(effect.var()), 1e-3), residual])


def _linearised_sums(cells: Cells) -> tuple[Matrix, Callable[[Floats], Floats], int]:
    """Fit once. A resample then refits items and errors, and moves the raters' variance to first order."""
    equations = _Equations(cells, np.zeros_like(cells.item_case), 1)
    # Rounds are dear with many raters. Each leaves about raters / pairs of the error, so a larger step is settled.
    pairs_each = (len(cells.item) - len(cells.item_case)) / cells.n_raters
    tolerance = 1e-6 if cells.n_raters < 500 else min(1e-4 * pairs_each, 1e-2)
    fit = equations.fit(_start(cells), tolerance)
    (item, rater, residual), means = fit.variances[0], fit.rater_means[0]
    sizes, item_class = equations.sizes, equations.item_class
    size, mass = sizes[item_class], cells.mass

    error = cells.score - means[cells.rater]
    error_total, run_variance = cells.per_item(error), cells.per_item(cells.run_variance)
    between = (error_total**2 + run_variance) / size
    within = cells.per_item(error**2) + run_variance - between
    # Spread evenly what the raters' own uncertainty adds to the expected squares.
    between += ((fit.between[0] - sum_by(item_class, mass * between)) / sum_by(item_class, mass))[item_class]
    within += (fit.within[0] - mass @ within) * (size - 1) / (mass @ (size - 1))
    pull = error - (error_total * item / (residual + size * item))[cells.item]
    leverage = 2 * fit.inverse[0] @ (means - means.mean()) / fit.rater_df[0]
    shift = cells.per_item(leverage[cells.rater] * pull)

    sums = CaseSums(cells.n_cases)
    items = sums.add_table(cells.item_case, mass, item_class, len(sizes))
    betweens = sums.add_table(cells.item_case, mass * between, item_class, len(sizes))
    withins = sums.add(cells.item_case, mass * within)
    shifts = sums.add(cells.item_case, mass * (shift - np.average(shift, weights=mass)))

    def variances(totals: Floats) -> Floats:
        start = np.full((len(totals), 1), item), np.full((len(totals), 1), residual)
        new_item, new_residual = _one_way(
            totals[:, withins], totals[:, betweens], totals[:, items], sizes, *start
        )
        return np.stack([new_item, np.maximum(rater + totals[:, shifts], 0), new_residual], axis=1)

    return sums.matrix(), variances, 0
