"""How far apart two scores are: within a unit, and between raters' distributions."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from agreement.core import Bools, Floats, Ints, RatingsError, counted, listed, sum_by
from agreement.inference import CaseSums, Sample, numbered, ratio, sums_by_case
from agreement.matrix import Scale, id_text, on_scale, require_scores

Weights: TypeAlias = Literal["linear", "quadratic"] | ArrayLike | None
# Takes the totals of a batch of replicates.
Reader: TypeAlias = Callable[[Floats], Floats]

_MOST_COLUMNS = 5_000_000
_MOST_VALUES_COUNTED = 11
_MOST_VALUES_FOR_A_TABLE = 20_000
_TABLE_ROWS = 256


def index_ranges(start: Ints, length: Ints) -> tuple[Ints, Ints]:
    """List each row i with each index from ``start[i]`` up to ``start[i] + length[i]``."""
    row = np.repeat(np.arange(len(start)), length)
    return row, np.arange(len(row)) + np.repeat(start + length - np.cumsum(length), length)


def distinct_pairs(group: Ints, code: Ints, weight: Floats, n_codes: int) -> tuple[Ints, Ints, Ints, Floats]:
    """List each group's pairs of unequal codes, lower first, with the product of their total weights."""
    position, keys = numbered(group * n_codes + code)
    mass = sum_by(position, weight)
    group, code = np.divmod(keys, n_codes)
    following = np.arange(1, len(keys) + 1)
    first, second = index_ranges(following, np.cumsum(np.bincount(group))[group] - following)
    return group[first], code[first], code[second], mass[first] * mass[second]


class Distance(ABC):
    """A disagreement between two of a sample's scores: 0 for equal scores, and at most about 1."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample

    @abstractmethod
    def between(self, first: Floats, second: Floats) -> Floats:
        """Return the distance between scores, element by element."""

    @cached_property
    def coded(self) -> tuple[Floats, Ints]:
        """The distinct scores, and each rating's position among them."""
        values = np.unique(self.sample.value)
        return values, np.searchsorted(values, self.sample.value)

    def spread(self, group: Ints, size: int) -> Floats:
        """Sum the weighted distances over the ordered pairs of ratings in each group."""
        values, code = self.coded
        if len(values) <= _MOST_VALUES_COUNTED:  # far quicker than listing pairs
            counts = sum_by(code * size + group, self.sample.weight, len(values) * size).reshape(-1, size)
            return np.asarray((self.between(values[:, None], values) @ counts * counts).sum(axis=0))
        owner, first, second, weight = distinct_pairs(group, code, self.sample.weight, len(values))
        return 2 * sum_by(owner, weight * self.between(values[first], values[second]), size)

    def to_group(self, group: Ints, weight: Floats) -> Floats:
        """Sum the weighted distances from each rating to those of its group."""
        values, code = self.coded
        cell, cells = numbered(group * len(values) + code)
        owner, first, second, _ = distinct_pairs(group, code, weight, len(values))
        low, high = (np.searchsorted(cells, owner * len(values) + side) for side in (first, second))
        mass, gap = sum_by(cell, weight), self.between(values[first], values[second])
        return (sum_by(low, gap * mass[high], len(cells)) + sum_by(high, gap * mass[low], len(cells)))[cell]

    def to_other_raters(self, among: Bools | bool = True) -> Floats:
        """Return each rating's mean distance to the marked ratings of its unit by other raters."""
        sample, weight = self.sample, self.sample.weight * among
        own = self.to_group(sample.cell, weight) if sample.has_repeats else 0
        count = sum_by(sample.unit, weight)[sample.unit] - among
        return np.asarray((self.to_group(sample.unit, weight) - own) / np.maximum(count, 1))

    @cached_property
    def within_cells(self) -> Floats:
        """Each unit's spread that lies between runs of one rater."""
        sample = self.sample
        if not sample.has_repeats:
            return np.zeros(sample.n_units)
        spread = self.spread(sample.cell, sample.cell.max() + 1)
        return sample.per_unit(spread[sample.cell])

    @cached_property
    def observed(self) -> Floats:
        """Each unit's mean distance over pairs of different raters; 0 where it has no pair."""
        raters = self.sample.raters_per_unit
        return np.where(
            raters > 1, np.maximum(self._between_raters(), 0) / np.maximum(raters * (raters - 1), 1), 0.0
        )

    def _between_raters(self) -> Floats:
        return self.spread(self.sample.unit, self.sample.n_units) - self.within_cells

    @property
    def observed_sums(self) -> Floats:
        """For each case: its items that have a pair of raters, and their total distance."""
        return sums_by_case(self.sample, self.sample.raters_per_unit > 1, self.observed)

    def add_observed(self, sums: CaseSums) -> Reader:
        """Add those sums. Return what reads the mean distance within an item."""
        columns = sums.add_block(self.observed_sums)
        return lambda totals: ratio(totals[:, columns.start + 1], totals[:, columns.start])

    @cached_property
    def one_step(self) -> float:
        """The mean distance from a score to the nearest other level, or 0 on a continuous scale."""
        sample = self.sample
        if not sample.scale.levels:
            return 0.0
        levels = np.sort(sample.scale.values)
        values = levels / sample.unit_points.mean()
        steps = self.between(values[:-1], values[1:])
        if len(steps) and steps.min() == steps.max():
            return float(steps[0])
        position = np.minimum(np.searchsorted(levels, sample.points), len(levels) - 1)
        nearest = np.minimum(np.r_[steps, np.inf], np.r_[np.inf, steps])
        return float(np.average(nearest[position], weights=sample.share))

    def add_marginals(self, sums: CaseSums, weight: Floats, group: Ints, n_groups: int) -> Reader:
        """Add each group's distribution of scores. Return what reads them back as (replicates, groups, ...)."""
        return self._add_table(sums, self.sample.case, weight, group, self.coded[1], n_groups)

    def add_departures(self, sums: CaseSums, group: Ints, n_groups: int) -> Reader:
        """Add how each group's scores depart from their items'. They read back as marginals with no mass."""
        sample, (values, code) = self.sample, self.coded
        inverse, keys = numbered(sample.unit * len(values) + code)
        n_codes = np.bincount(keys // len(values), minlength=sample.n_units)
        rating, key = index_ranges((np.cumsum(n_codes) - n_codes)[sample.unit], n_codes[sample.unit])
        in_unit = sum_by(inverse, sample.weight / sample.raters_per_unit[sample.unit])
        departure = self._pair_weight[rating] * ((key == inverse[rating]) - in_unit[key])
        return self._add_table(
            sums, sample.case[rating], departure, group[rating], keys[key] % len(values), n_groups
        )

    @property
    def _pair_weight(self) -> Floats:
        sample = self.sample
        return sample.weight * (sample.mass / np.maximum(sample.raters_per_unit - 1, 1))[sample.unit]

    def _add_table(
        self, sums: CaseSums, case: Ints, weight: Floats, group: Ints, code: Ints, n_groups: int
    ) -> Reader:
        if n_groups * (n_codes := len(self.coded[0])) > _MOST_COLUMNS:
            raise self._too_many_values()
        columns = sums.add_table(case, weight, group * n_codes + code, n_groups * n_codes)
        return lambda totals: totals[:, columns].reshape(len(totals), n_groups, n_codes)

    def mass(self, marginal: Floats) -> Floats:
        """Return the total weight of marginals."""
        return np.asarray(marginal.sum(axis=-1))

    def towards(self, marginal: Floats) -> Floats:
        """Sum the distances from each distinct score to the weighted scores of a marginal."""
        values = self.coded[0]
        if len(values) > _MOST_VALUES_FOR_A_TABLE:
            raise self._too_many_values()
        blocks = np.array_split(values, 1 + len(values) // _TABLE_ROWS)
        return np.concatenate([marginal @ self.between(values[:, None], block) for block in blocks], axis=-1)

    def expected(self, marginal: Floats) -> Floats:
        """Sum the distances over all ordered pairs of draws from a marginal."""
        return np.asarray(np.einsum("...k,...k->...", self.towards(marginal), marginal))

    def to_the_rest(self) -> Floats:
        """Return each rating's mean distance to all the sample's scores."""
        values, code = self.coded
        marginal = sum_by(code, self.sample.share, len(values))
        return self.towards(marginal / marginal.sum())[code]

    def _too_many_values(self) -> RatingsError:
        return RatingsError(
            f"{counted(len(self.coded[0]), 'distinct score')} are too many to treat as categories",
            'Round the scores, or use qwk, icc or krippendorff_alpha(level="interval").',
        )


class Nominal(Distance):
    def between(self, first: Floats, second: Floats) -> Floats:
        return np.asarray(first != second, dtype=float)

    def to_group(self, group: Ints, weight: Floats) -> Floats:
        equal = numbered(group * len(self.coded[0]) + self.coded[1])[0]
        return np.asarray(sum_by(group, weight)[group] - sum_by(equal, weight)[equal])

    def towards(self, marginal: Floats) -> Floats:
        return np.asarray(marginal.sum(axis=-1, keepdims=True) - marginal)


class _Scaled(Distance):
    @cached_property
    def observed(self) -> Floats:
        return self.sample.once(type(self), lambda: super(_Scaled, self).observed)

    @cached_property
    def span(self) -> float:
        """The length that counts as a distance of 1: the scale's, or the scores' where the scale has no levels."""
        scale, value = self.sample.scale, self.sample.value
        if self.sample.in_shares or not len(value):
            return 1.0
        return scale.high - scale.low if scale.levels else float(np.ptp(value)) or 1.0


class Linear(_Scaled):
    def between(self, first: Floats, second: Floats) -> Floats:
        return np.abs(first - second) / self.span

    def towards(self, marginal: Floats) -> Floats:
        position = (self.coded[0] - self.coded[0][0]) / self.span
        mass, moment = np.cumsum(marginal, axis=-1), np.cumsum(marginal * position, axis=-1)
        return np.asarray(position * (2 * mass - mass[..., -1:]) - (2 * moment - moment[..., -1:]))


class Quadratic(_Scaled):
    """Squared differences need only three moments, however many distinct scores there are."""

    def between(self, first: Floats, second: Floats) -> Floats:
        return ((first - second) / self.span) ** 2

    @cached_property
    def centred(self) -> Floats:
        value = self.sample.value
        return np.asarray((value - value.mean()) / self.span)

    def _between_raters(self) -> Floats:
        sample, anchor = self.sample, np.zeros(self.sample.n_units)
        anchor[sample.unit] = sample.value  # measured from a member, equal scores give exactly 0
        gap = (sample.value - anchor[sample.unit]) / self.span
        total, squares = sample.per_unit(gap), sample.per_unit(gap**2)
        of_means = sample.per_unit(sample.cell_mean(gap) ** 2) if sample.has_repeats else squares
        return 2 * ((sample.raters_per_unit - 1) * squares + of_means - total**2)

    def to_group(self, group: Ints, weight: Floats) -> Floats:
        score = self.centred
        mass, first, second = (sum_by(group, weight * score**power)[group] for power in range(3))
        return np.asarray(mass * score**2 - 2 * score * first + second)

    def add_marginals(self, sums: CaseSums, weight: Floats, group: Ints, n_groups: int) -> Reader:
        case = self.sample.case
        columns = [sums.add_table(case, weight * self.centred**power, group, n_groups) for power in range(3)]
        return lambda totals: totals[:, columns[0].start : columns[-1].stop].reshape(-1, 3, n_groups).mT

    def add_departures(self, sums: CaseSums, group: Ints, n_groups: int) -> Reader:
        sample = self.sample
        departure = self.centred - sample.unit_mean(self.centred)[sample.unit]
        columns = sums.add_table(sample.case, self._pair_weight * departure, group, n_groups)
        return lambda totals: totals[:, columns, None] * np.array([0.0, 1.0, 0.0])

    def mass(self, marginal: Floats) -> Floats:
        return marginal[..., 0]

    def expected(self, marginal: Floats) -> Floats:
        return 2 * (marginal[..., 0] * marginal[..., 2] - marginal[..., 1] ** 2)

    def to_the_rest(self) -> Floats:
        squares = (self.centred - np.average(self.centred, weights=self.sample.share)) ** 2
        return np.asarray(squares + np.average(squares, weights=self.sample.share))


class Ratio(Distance):
    def between(self, first: Floats, second: Floats) -> Floats:
        return ((first - second) / np.where(first == second, 1, first + second)) ** 2


class Beyond(Distance):
    """1 for scores further apart than a tolerance."""

    def __init__(self, sample: Sample, tolerance: float) -> None:
        super().__init__(sample)
        self._limit = tolerance * (1 + 1e-9)  # 0.8 - 0.7 is within 0.1

    def between(self, first: Floats, second: Floats) -> Floats:
        return np.asarray(np.abs(first - second) > self._limit, dtype=float)


class Tabled(Distance):
    """The user's own weights, a row and a column for each level."""

    def __init__(self, sample: Sample, weights: ArrayLike) -> None:
        super().__init__(sample)
        require_levels(sample, "a table of weights")
        size = len(sample.scale.levels)
        fix = (
            f"Give a symmetric {size} x {size} table in the order of the scale's levels: agreement weights "
            "(1 on the diagonal, less elsewhere) or disagreement weights (0 on the diagonal, more elsewhere)."
        )
        weights = _in_order_of(sample.scale, weights)
        try:
            table = np.array(weights, dtype=float)
        except (TypeError, ValueError) as error:
            raise RatingsError(f"weights={weights!r} is not a table of numbers", fix) from error
        if table.shape != (size, size):
            raise RatingsError(f"the weights have the shape {table.shape}", fix)
        table = 1 - table if (np.diag(table) == 1).all() else table / max(table.max(), 1e-300)
        if (
            np.diag(table).any()
            or not table.any()
            or not (table >= 0).all()
            or not np.allclose(table, table.T)
        ):
            raise RatingsError(f"the weights {np.asarray(weights).tolist()} are not usable", fix)
        if sample.scale.is_vote and not np.allclose(table, table[::-1, ::-1]):
            raise RatingsError(
                "the weights treat a and b differently", "For votes, make them alike from either end."
            )
        order = np.argsort(sample.scale.values)
        self._levels, self._table = sample.scale.values[order], table[np.ix_(order, order)]

    def between(self, first: Floats, second: Floats) -> Floats:
        rows, columns = np.searchsorted(self._levels, first), np.searchsorted(self._levels, second)
        return np.asarray(self._table[rows, columns])


def _in_order_of(scale: Scale, weights: ArrayLike) -> ArrayLike:
    """Align a labelled table with the scale's levels. One that pandas merely numbered has no labels."""
    table = weights.to_pandas() if isinstance(weights, xr.DataArray) else weights
    if not isinstance(table, pd.DataFrame):
        return weights
    levels = [id_text(level).casefold() for level in scale.levels]
    rows, columns = ([id_text(label).casefold() for label in axis] for axis in table.axes)
    numbered = [isinstance(axis, pd.RangeIndex) and axis.start == 0 for axis in table.axes]
    if all(numbered) and sorted(rows) != sorted(levels):
        return weights
    if sum(numbered) == 1:
        rows = columns = columns if numbered[0] else rows
    for found in (rows, columns):
        if sorted(found) != sorted(levels):
            raise RatingsError(
                f"the weights are labelled {listed(found)}, and the scale's levels are {listed(scale.levels)}",
                "Label a row and a column with each level.",
            )
    if table.shape != (len(levels),) * 2:
        return weights
    return table.set_axis(rows).set_axis(columns, axis="columns").loc[levels, levels]


def weighted(sample: Sample, weights: Weights) -> Distance:
    """Choose the distance that a kappa's `weights` argument names."""
    if weights is None:
        return exact(sample, "an unweighted coefficient")
    if not isinstance(weights, str):
        return Tabled(sample, weights)
    if weights not in ("linear", "quadratic"):
        raise RatingsError(f"weights={weights!r} is unknown", 'Give None, "linear", "quadratic" or a table.')
    require_distances(sample, f"{weights} weighting")
    return Linear(sample) if weights == "linear" else Quadratic(sample)


def exact(sample: Sample, what: str) -> Nominal:
    """Return the distance that asks only whether scores are equal."""
    if sample.scale.levels and (off := ~on_scale(sample.scale, sample.points)).any():
        raise RatingsError(
            f"{what} needs scores on the levels {sample.scale}, and {sample.raters[sample.rater[off][0]]} has "
            f"{sample.points[off][0]:g}",
            "Round that rater's scores, or use qwk or icc.",
        )
    return Nominal(sample)


def require_distances(sample: Sample, what: str) -> None:
    """Votes have no high end, but they do lie nearer or further apart."""
    if not sample.scale.is_vote:
        require_order(sample, what)


def require_order(sample: Sample, what: str) -> None:
    scale = sample.scale
    require_scores(sample.parts, what)
    if not scale.has_order:
        raise RatingsError(
            f"{what} needs ordered scores, and the labels {scale} have no declared order",
            "Read the ratings with scale=Scale.ordinal([lowest, ..., highest]), or use cohen_kappa.",
        )


def require_levels(sample: Sample, what: str) -> None:
    if not sample.scale.levels or sample.in_shares:
        found = "the maximum differs between items" if sample.in_shares else f"the scale is {sample.scale}"
        raise RatingsError(
            f"{what} needs one set of levels, and {found}", "Declare the levels, or use qwk or icc."
        )
    exact(sample, what)
