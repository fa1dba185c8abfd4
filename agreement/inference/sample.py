"""The scores that one analysis uses, as flat arrays."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from agreement.core import (
    Bools,
    Floats,
    Ints,
    Labels,
    Note,
    Notes,
    RatingsError,
    counted,
    sum_by,
    without_code,
)
from agreement.matrix import Parts, Scale, compact, labels, unit_column

_Value = TypeVar("_Value")
_BY_RATING = ("unit", "rater", "run", "points", "weight", "order", "refits")
_BY_UNIT = ("unit_index", "unit_cluster", "sampling_weight", "max_score")


def numbered(keys: Ints) -> tuple[Ints, Ints]:
    """Return each key's position among the distinct keys, and those keys in order. Dense keys need no sort."""
    if len(keys) and keys.max() < 8 * len(keys):
        return compact(keys, int(keys.max()) + 1)
    distinct, position = np.unique(keys, return_inverse=True)
    return position, distinct


def indicators(levels: Ints, size: int = 0) -> sparse.csr_array:
    """Return a row for each entry, with a 1 in the column of its level. An entry at level -1 has none."""
    known = levels >= 0
    return sparse.csr_array(
        (np.ones(known.sum()), levels[known], np.r_[0, known.cumsum()]),
        (len(levels), size or levels.max() + 1),
    )


def other_scale_error(judge: str) -> RatingsError:
    return RatingsError(
        f"{judge!r} is on a scale of its own, so only the order of its scores can be compared",
        'Use a correlation (metric="spearman") or the AUC, or map it with recalibrate first.',
    )


@dataclass(frozen=True)
class Strata:
    """The units from which some were chosen, at a rate of its own in each stratum.

    A unit whose stratum is uncertain has an entry for each, and `share` is its chance of being there.
    """

    unit: Ints
    stratum: Ints
    share: Floats
    chosen: Bools


@dataclass(frozen=True)
class SecondReads:
    """What to do where a second read depended on earlier scores. One entry a unit of the matrix."""

    # The inverse of the chance of a second read: 0 for a unit with none, and NaN throughout if it is unknown.
    weight: Floats
    first_reader: Labels | None
    note: Note
    strata: tuple[Strata, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Sample:
    """Scores of units in cases.

    A *cell* is one rater's scores of one unit. Its weights sum to 1, so a statistic of pairs of ratings is
    averaged over runs. Derived samples keep the numbering of units and cases, so their sums line up.

    `points` are the scores as given, and `value` the same on one scale for all units. `unit_points` converts back.
    """

    # One entry a rating.
    unit: Ints
    rater: Ints
    run: Ints
    points: Floats
    weight: Floats
    # Of votes: 1 if the item's first system was shown first, -1 if second, and 0 if that is unknown.
    order: Floats | None = None
    # Where scores come from a fitted map: a column for each refit, NaN in the cases that it left out.
    refits: Floats | None = None
    # One entry a unit.
    unit_case: Ints
    unit_index: Ints
    max_score: Floats | None
    # The second unit of sampling, if there is one. -1 marks a unit that is in no cluster.
    unit_cluster: Ints | None = None
    sampling_weight: Floats | None = None
    # Where the weights restore the sizes of strata, which makes an estimate more precise.
    strata: tuple[Strata, ...] = ()
    # Whether chance agreement is taken within each of the pooled tasks and criteria.
    is_stratified: bool = False
    # Set until `with_reads` has chosen between all graded units and those read twice.
    second_reads: SecondReads | None = None
    # Why these scores cannot stand for the items that they were drawn from.
    unknown: Note | None = None

    raters: Labels
    n_cases: int
    scale: Scale
    notes: Notes = ()
    # The matrix that it was taken from, and which of its units, if not all.
    parts: Parts
    asked: Bools | None = None

    @property
    def n_units(self) -> int:
        return len(self.unit_case)

    @cached_property
    def _derived(self) -> dict[Hashable, Any]:
        return {}

    def once(self, key: Hashable, compute: Callable[[], _Value]) -> _Value:
        """Compute something that depends only on this sample, and that several statistics need."""
        if key not in self._derived:
            self._derived[key] = compute()
        return cast(_Value, self._derived[key])

    @cached_property
    def case(self) -> Ints:
        return self.unit_case[self.unit]

    @cached_property
    def in_shares(self) -> bool:
        """Whether scores are compared as shares of their own maximum."""
        return (
            self.max_score is not None and self.scale.kind != "nominal" and len(np.unique(self.max_score)) > 1
        )

    @cached_property
    def unit_points(self) -> Floats:
        """How many points a `value` of 1 is on each unit: its maximum where scores are shares, and otherwise 1."""
        return np.asarray(self.max_score) if self.in_shares else np.ones(self.n_units)

    @property
    def mean_maximum(self) -> float:
        """How many points a difference of 1 in `value` is on an average unit."""
        return float(np.average(self.unit_points, weights=self.mass)) if self.in_shares else 1.0

    @cached_property
    def value(self) -> Floats:
        """The scores on one scale for all units."""
        if not self.in_shares:
            return self.points
        return self.points / np.where(self.on_the_scale, self.unit_points[self.unit], 1)

    @cached_property
    def own_scales(self) -> dict[int, Scale]:
        """The scales of the raters whose scores are not on `scale`, by position."""
        own = {name: scale for name, scale in self.parts.judge_scales.items() if scale != self.scale}
        return {index: own[name] for index, name in enumerate(self.raters) if name in own}

    @property
    def on_the_scale(self) -> Bools:
        """Mark the ratings that are on `scale`."""
        return ~np.isin(self.rater, list(self.own_scales))

    def require_one_scale(self) -> None:
        """Refuse a judge on a scale of its own."""
        if self.own_scales:
            raise other_scale_error(self.raters[min(self.own_scales)])

    @cached_property
    def has_repeats(self) -> bool:
        return bool((self.weight != 1).any())

    @cached_property
    def cell(self) -> Ints:
        if not self.has_repeats:
            return np.arange(len(self.unit))
        return numbered(self.unit * len(self.raters) + self.rater)[0]

    @cached_property
    def raters_per_unit(self) -> Floats:
        return np.rint(sum_by(self.unit, self.weight, self.n_units))

    @cached_property
    def share(self) -> Floats:
        """Rating weights that sum to the unit's `mass`."""
        return self.weight * (self.mass / np.maximum(self.raters_per_unit, 1))[self.unit]

    @cached_property
    def mass(self) -> Floats:
        """What each unit counts for: its sampling weight, scaled to a mean of 1. 0 for a unit with no score."""
        used = self.raters_per_unit > 0
        if self.sampling_weight is None or not used.any():
            return used.astype(float)
        return np.asarray(used * self.sampling_weight / self.sampling_weight[used].mean())

    @cached_property
    def case_sizes(self) -> Floats:
        return sum_by(self.unit_case, (self.raters_per_unit > 0).astype(float), self.n_cases)

    @property
    def paired_sizes(self) -> Floats:
        """The number of units in each case that have two or more raters."""
        return self.paired().case_sizes

    @cached_property
    def active_raters(self) -> Ints:
        return np.flatnonzero(np.bincount(self.rater, minlength=len(self.raters)))

    @property
    def units(self) -> Bools:
        """Mark the units of the matrix that this sample was given."""
        return np.bincount(self.unit_index, minlength=len(self.parts.unit_item)) > 0

    def column(self, name: str) -> NDArray[Any]:
        """Return each unit's case, criterion or attribute."""
        return unit_column(self.parts, name)[self.unit_index]

    def per_unit(self, values: Floats | float) -> Floats:
        """Sum a value of each rating over the raters of each unit, averaging over runs."""
        return sum_by(self.unit, self.weight * values, self.n_units)

    def unit_mean(self, values: Floats) -> Floats:
        """Average a value of each rating over the raters of each unit. 0 for a unit with none."""
        return self.per_unit(values) / np.maximum(self.raters_per_unit, 1)

    def cell_mean(self, values: Floats | Bools) -> Floats:
        """Average a value of each rating over its rater's runs on that unit."""
        return sum_by(self.cell, self.weight * values)[self.cell]

    def with_notes(self, *notes: Note) -> "Sample":
        return replace(self, notes=(*self.notes, *notes)) if notes else self

    def keep(self, ratings: Bools) -> "Sample":
        """Keep whole cells, marked by rating."""
        if ratings.all():
            return self
        return replace(self, **self._taken(_BY_RATING, np.flatnonzero(ratings)))

    def compacted(self) -> "Sample":
        """Renumber the units and cases that have scores, so that a small part of a study is quick to analyse."""
        unit, units = compact(self.unit, self.n_units)
        case, cases = compact(self.unit_case[units], self.n_cases)
        return replace(self, unit=unit, unit_case=case, n_cases=len(cases), **self._taken(_BY_UNIT, units))

    def _taken(self, names: Sequence[str], index: Ints) -> dict[str, Any]:
        return {
            name: values.take(index, axis=0) for name in names if (values := getattr(self, name)) is not None
        }

    @cached_property
    def without_the_first(self) -> "Sample":
        return self.keep(self.rater != 0)

    def keep_units(self, units: Bools) -> "Sample":
        return self if (units | (self.raters_per_unit == 0)).all() else self.keep(units[self.unit])

    def regrouped(self, group: Ints) -> "Sample":
        """Let other groups of units take the place of cases."""
        unit_case, groups = numbered(group - group.min(initial=0))
        return replace(self, unit_case=unit_case, n_cases=len(groups), unit_cluster=None)

    @cached_property
    def by_unit(self) -> "Sample":
        return self.regrouped(np.arange(self.n_units))

    @cached_property
    def by_cluster(self) -> "Sample":
        """Clusters in place of cases. Units in no cluster stay with their case."""
        cluster = np.asarray(self.unit_cluster)
        return self.regrouped(np.where(cluster < 0, -1 - self.unit_case, cluster))

    @cached_property
    def by_case_in_cluster(self) -> "Sample":
        return self.regrouped(
            (np.asarray(self.unit_cluster, dtype=np.int64) + 1) * self.n_cases + self.unit_case
        )

    @cached_property
    def n_clusters(self) -> int:
        """0 if there are none, or if each lies within one case, since resampling cases then allows for them."""
        if self.unit_cluster is None:
            return 0
        used = (self.raters_per_unit > 0) & (self.unit_cluster >= 0)
        count = len(np.unique(self.unit_cluster[used]))
        return count if count < len(np.unique(self.by_case_in_cluster.unit_case[used])) else 0

    def with_scores(self, rater: int, units: Ints, points: Floats) -> "Sample":
        """Add one score from a rater to each of some units, with a weight of 1."""
        return replace(
            self,
            unit=np.r_[self.unit, units],
            rater=np.r_[self.rater, np.full(len(units), rater)],
            run=np.r_[self.run, np.zeros(len(units), dtype=np.intp)],
            points=np.r_[self.points, points],
            weight=np.r_[self.weight, np.ones(len(units))],
            order=None,
            refits=None,
        )

    def paired(self) -> "Sample":
        """Keep the units that two or more raters scored."""
        return self.keep_units(self.raters_per_unit > 1)

    def with_reads(self, fewest: int) -> "Sample":
        """Undo selective second reads: for one read, keep the first; for two, weight the units that have them."""
        if (second := self.second_reads) is None:
            return self
        resolved = replace(self, second_reads=None)
        if fewest > 1:
            weight = second.weight[self.unit_index]
            if np.isnan(weight).any():
                return replace(resolved, unknown=self.unknown or second.note)
            weight = weight * (1 if self.sampling_weight is None else self.sampling_weight)
            return (
                replace(resolved, sampling_weight=weight, strata=self.strata + second.strata)
                .keep_units(weight > 0)
                .with_notes(second.note)
            )
        if second.first_reader is None:
            return resolved
        first = second.first_reader[self.unit_index][self.unit]
        is_physician = np.isin(self.raters, self.parts.raters[self.parts.roles == "panel"])
        later = (
            is_physician[self.rater]
            & (self.raters[self.rater] != first)
            & np.not_equal(first, np.array(None))
        )
        text = (
            f"Left out {counted(int(later.sum()), 'later read')}, since earlier scores decided who got one."
        )
        return resolved.keep(~later).with_notes(Note("first-reads", text)) if later.any() else resolved

    @cached_property
    def unit_stratum(self) -> Ints:
        """Each unit's task and criterion, numbered."""
        stratum = self.parts.unit_criterion[self.unit_index].astype(np.int64)
        if "task" in self.parts.attributes:
            stratum += len(self.parts.scales) * pd.factorize(self.column("task"), use_na_sentinel=False)[0]
        return numbered(stratum)[0]

    def stratified(self) -> "Sample":
        """Have chance agreement taken within each task and criterion, where several are pooled."""
        if self.scale.is_vote or (count := int(self.unit_stratum.max(initial=0)) + 1) < 2:
            return self
        text = f"{count:,} tasks or criteria are pooled, with chance agreement taken within each."
        return replace(
            self, is_stratified=True, notes=(*without_code(self.notes, "pooled"), Note("pooled", text))
        )

    def only(self, raters: Sequence[int] | Ints) -> "Sample":
        """Keep these raters, numbered in the order given."""
        position = np.full(len(self.raters), -1)
        position[raters] = np.arange(len(raters))
        kept = self.keep(position[self.rater] >= 0)
        return replace(kept, rater=position[kept.rater], raters=self.raters[raters])

    def with_first(self, rater: int) -> "Sample":
        """Number this rater 0, where comparisons have the judge."""
        return self.only([rater, *np.delete(np.arange(len(self.raters)), rater)])

    def scored_by(self, rater: int) -> Bools:
        """Mark the units that a rater scored."""
        return self.once(
            ("scored_by", rater), lambda: np.bincount(self.unit, self.rater == rater, self.n_units) > 0
        )

    def rescored(self, scores: Floats, scale: Scale) -> "Sample":
        """Put other scores, which have no maxima, in the ratings' place."""
        return replace(self, points=scores, scale=scale, max_score=None)

    def in_points(self) -> "Sample":
        """Compare scores as they were given, even where maxima differ."""
        return replace(self, max_score=None) if self.in_shares else self

    @cached_property
    def against_the_rest(self) -> "Sample":
        """Two raters: the first, and one drawn at random from the others on each unit.

        The others enter as runs of one rater. So every two-rater statistic compares the first with single
        raters, never with their mean.
        """
        other = self.rater != 0
        others = np.maximum(np.rint(self.per_unit(other.astype(float))), 1)
        return replace(
            self,
            rater=other.astype(np.intp),
            weight=np.where(other, self.weight / others[self.unit], self.weight),
            raters=labels([self.raters[0], "the others"]),
        ).paired()
