"""A statistic as a function of sums over cases, so that resampling cases is a matrix product."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias, cast

import numpy as np
from scipy import sparse

from agreement.core import Bools, Floats, Ints, Note, Notes, sum_by
from agreement.inference.sample import Sample

Matrix: TypeAlias = Floats | sparse.csr_array

_LARGEST_DENSE, _MOST_RATERS_DENSE = 4_000_000, 20
# Relative to sums of order 1: anything smaller is what subtraction left of zero.
ZERO = 1e-12
UNBOUNDED = (-math.inf, math.inf)

NO_VARIATION = "Every score is the same, so there is no variation to agree about."


@dataclass(frozen=True)
class Bounds:
    """An interval at any confidence level, and how it was made. By default there is none."""

    method: str = "none"
    at: Callable[[float], tuple[float, float]] = lambda level: (math.nan, math.nan)
    standard_error: float = math.nan
    notes: Notes = ()
    for_new_raters: bool = False


@dataclass(frozen=True, kw_only=True)
class Statistic:
    """Per-case sums, and the function that turns their totals into the statistic.

    `evaluate` maps (replicates, features) to (replicates,), with NaN where undefined. `influence` says how far one
    more influential item would move the statistic down and up; the default interval allows for such items.
    """

    sample: Sample
    sums: Matrix
    evaluate: Callable[[Floats], Floats]
    bounds: tuple[float, float] = (-1.0, 1.0)
    # Whether the jackknife works on a scale that sends the bounds to infinity.
    linked: bool = True
    # False where it moves in a few steps, as a ranking of means does. A jackknife then fails, and a bootstrap serves.
    is_smooth: bool = True
    influence: Callable[[float], tuple[float, float]] = lambda value: (0.0, 0.0)
    # In a difference from a baseline: how far it would fall with one more item that lifts the baseline most.
    baseline_lift: Callable[[], float] = lambda: 0.0
    why_undefined: str = NO_VARIATION
    explain: Callable[[float], Iterable[Note]] = lambda value: ()
    textbook: Callable[[], Bounds] | None = None
    # Numbers held for each replicate, where that is more than the features.
    cost: int = 0
    # The samples that it rests on, where there are several. The thinnest limits the degrees of freedom.
    sides: tuple[Sample, ...] = ()

    @cached_property
    def total(self) -> Floats:
        return np.asarray(self.sums.sum(axis=0)).reshape(1, -1)

    @cached_property
    def value(self) -> float:
        return float(self.at(self.total)[0])

    @cached_property
    def own_influence(self) -> tuple[float, float]:
        return self.influence(self.value)

    @cached_property
    def informative_sizes(self) -> list[Floats]:
        """For each side, the sizes of its cases. Where items have pairs of raters, only those count."""
        sizes = (
            sums_by_case(side, side.raters_per_unit > has_pairs(side)) for side in self.sides or [self.sample]
        )
        return [size[size > 0] for size in sizes]

    def at(self, totals: Floats) -> Floats:
        """Evaluate, turning division by zero into NaN."""
        with np.errstate(all="ignore"):
            values = self.evaluate(totals)
        return np.where(np.isfinite(values), values, np.nan)


Builder: TypeAlias = Callable[[Sample], Statistic]


class CaseSums:
    """Collects the columns of a statistic's per-case sums."""

    def __init__(self, n_cases: int) -> None:
        self._n_cases = n_cases
        self._blocks: list[Matrix] = []

    def add(self, case: Ints, values: Floats) -> int:
        """Add one column, and return its position."""
        return int(self.add_block(sum_by(case, values, self._n_cases)[:, None]).start)

    def add_table(self, case: Ints, values: Floats, column: Ints, width: int) -> slice:
        """Add `width` columns, each value going to the one that `column` names."""
        return self.add_block(_tabulate(case, column, values, (self._n_cases, width), _LARGEST_DENSE))

    def add_block(self, block: Matrix) -> slice:
        """Add columns that are already summed by case."""
        start = sum(earlier.shape[1] for earlier in self._blocks)
        self._blocks.append(block)
        return slice(start, start + block.shape[1])

    def matrix(self) -> Matrix:
        arrays = [block for block in self._blocks if isinstance(block, np.ndarray)]
        if len(arrays) == len(self._blocks):
            return np.hstack(arrays, dtype=float)
        return sparse.csr_array(
            sparse.hstack([sparse.csr_array(block) for block in self._blocks], format="csr")
        )


def _tabulate(row: Ints, column: Ints, values: Floats, shape: tuple[int, int], largest_dense: int) -> Matrix:
    if math.prod(shape) > largest_dense:
        return sparse.csr_array((values, (row, column)), shape=shape)
    return sum_by(row * shape[1] + column, values, math.prod(shape)).reshape(shape)


def dense(matrix: Matrix) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def co_occurrence(group: Ints, rater: Ints, weight: Floats, n_raters: int) -> Matrix:
    """For each two raters, sum the products of their ratings' weights within groups, such as items."""
    n_groups = int(group.max(initial=0)) + 1
    table = _tabulate(group, rater, weight, (n_groups, n_raters), _MOST_RATERS_DENSE * n_groups)
    return cast(Matrix, table.T @ table)


def joined(statistics: Sequence[Statistic]) -> tuple[Matrix, Callable[[Floats], list[Floats]]]:
    """Put several statistics' sums side by side, so that they share each resample."""
    sums = CaseSums(statistics[0].sample.n_cases)
    columns = [(statistic, sums.add_block(statistic.sums)) for statistic in statistics]
    return sums.matrix(), lambda totals: [statistic.at(totals[:, own]) for statistic, own in columns]


def difference(
    first: Statistic, second: Statistic, sample: Sample, higher_is_better: bool = True
) -> Statistic:
    """Return first minus second, on shared resamples of the cases of `sample`."""
    sums, evaluate_each = joined([first, second])

    def influence(value: float) -> tuple[float, float]:
        # What lifts both sides alike cancels, so only each side's worsening counts.
        worse = 0 if higher_is_better else 1
        first_step, second_step = first.own_influence[worse], second.own_influence[worse]
        return (first_step, second_step) if higher_is_better else (second_step, first_step)

    return Statistic(
        sample=sample,
        sums=sums,
        evaluate=lambda totals: np.subtract(*evaluate_each(totals)),
        bounds=(first.bounds[0] - second.bounds[1], first.bounds[1] - second.bounds[0]),
        linked=False,
        is_smooth=first.is_smooth and second.is_smooth,
        influence=influence,
        why_undefined=first.why_undefined,
        cost=first.cost + second.cost,
        sides=(*(first.sides or [first.sample]), *(second.sides or [second.sample])),
    )


def against_baseline(
    gap: Statistic, side: Statistic, baseline: Statistic, higher_is_better: bool
) -> Statistic:
    """Let `gap`, the side's advantage, allow for an item that would lift the baseline far more than the side.

    Where physicians seldom give a score, their agreement rests on the few items that have it. One more such item does
    little for a judge who gives that score often.
    """

    def lift() -> float:
        own, theirs = (part.own_influence[1 if higher_is_better else 0] for part in (side, baseline))
        # Both are rough estimates, so within a factor of two they are taken to cancel.
        return theirs - own if theirs > 2 * own else 0.0

    return replace(gap, baseline_lift=lift)


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Divide, with NaN where the denominator is zero up to rounding error."""
    return numerator / np.where(denominator > ZERO, denominator, np.nan)


def sums_by_case(sample: Sample, *columns: Floats | Bools) -> Floats:
    """Sum values of each unit within cases, with the sampling weights."""
    return np.column_stack(
        [sum_by(sample.unit_case, sample.mass * values, sample.n_cases) for values in columns]
    )


def ratio_of_sums(sample: Sample, numerator: Floats, denominator: Floats | Bools) -> Statistic:
    """The ratio of two totals over units, such as a mean."""
    return Statistic(
        sample=sample,
        sums=sums_by_case(sample, numerator, denominator),
        evaluate=lambda totals: ratio(*totals.T),
        bounds=UNBOUNDED,
    )


def has_pairs(sample: Sample) -> bool:
    return bool((sample.raters_per_unit >= 2).any())


@dataclass(frozen=True)
class Recipe:
    """How to estimate something from any sample.

    `fixed_raters` is the number of leading raters (judges) who are never a draw from the panel's population.
    """

    name: str
    build: Builder
    fixed_raters: int = 0
    applies_to: Callable[[Sample], bool] = has_pairs


def independent_scores(sample: Sample) -> float:
    def count() -> float:
        scores = sample.unit_mean(sample.value)
        # Of votes, only how far they lean is free of the systems' order.
        return independent_items(
            sample, np.abs(scores - sample.scale.high / 2) if sample.scale.is_vote else scores
        )

    return sample.once(independent_scores, count)


def independent_items(sample: Sample, by_unit: Floats) -> float:
    """Count the independent items that would carry as much information about a mean."""
    n_items = float(sample.case_sizes.sum())
    largest = float(sample.case_sizes @ sample.case_sizes) / n_items
    # Kish's allowance for unequal weights.
    kish = n_items**2 / float(sample.mass @ sample.mass)
    used = sample.raters_per_unit > 0
    deviation = np.where(used, by_unit - by_unit[used].mean(), 0)
    if np.abs(deviation).max() <= ZERO * np.abs(by_unit).max():
        return kish / largest  # nothing varies, so nothing shows that items are independent
    design_effect = float((np.bincount(sample.unit_case, deviation) ** 2).sum() / (deviation @ deviation))
    return kish / min(max(design_effect, 1), largest)
