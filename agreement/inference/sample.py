"""The scores that one analysis uses, as flat arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agreement.core import Bools, Floats, Ints, Labels, Note, Notes, RatingsError, counted, listed, sum_by
from agreement.matrix import Parts, Scale, cluster_codes, compact, labels, tuned_units


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Scores of units in cases.

    A *cell* is one rater's scores of one unit. Its weights sum to 1, so a statistic of pairs of ratings is
    averaged over runs. Derived samples keep the numbering of units and cases, so their sums line up.
    """

    # One entry a rating.
    unit: Ints
    rater: Ints
    run: Ints
    points: Floats
    weight: Floats
    # Where scores come from a fitted map: a column for each refit, NaN in the cases that it left out.
    refits: Floats | None = None
    # One entry a unit.
    unit_case: Ints
    unit_index: Ints
    max_score: Floats | None
    # The second unit of sampling, if there is one. -1 marks a unit that is in no cluster.
    unit_cluster: Ints | None = None

    raters: Labels
    n_cases: int
    scale: Scale
    notes: Notes = ()

    @property
    def n_units(self) -> int:
        return len(self.unit_case)

    @cached_property
    def case(self) -> Ints:
        return self.unit_case[self.unit]

    @cached_property
    def in_shares(self) -> bool:
        """Whether scores are compared as shares of their own maximum."""
        return self.max_score is not None and self.scale.kind != "nominal" and bool(np.ptp(self.max_score))

    @cached_property
    def value(self) -> Floats:
        """The scores on one scale for all units."""
        if self.max_score is None or not self.in_shares:
            return self.points
        return self.points / self.max_score[self.unit]

    @cached_property
    def has_repeats(self) -> bool:
        return bool((self.weight != 1).any())

    @cached_property
    def cell(self) -> Ints:
        if not self.has_repeats:
            return np.arange(len(self.unit))
        return np.unique(self.unit * len(self.raters) + self.rater, return_inverse=True)[1]

    @cached_property
    def raters_per_unit(self) -> Floats:
        return np.rint(self.per_unit(1.0))

    @cached_property
    def share(self) -> Floats:
        """Rating weights that sum to 1 in each unit."""
        return self.weight / self.raters_per_unit[self.unit]

    @cached_property
    def case_sizes(self) -> Floats:
        return sum_by(self.unit_case, (self.raters_per_unit > 0).astype(float), self.n_cases)

    @cached_property
    def paired_sizes(self) -> Floats:
        """The number of units in each case that have two or more raters."""
        return sum_by(self.unit_case, (self.raters_per_unit > 1).astype(float), self.n_cases)

    @cached_property
    def active_raters(self) -> Ints:
        return np.flatnonzero(np.bincount(self.rater, minlength=len(self.raters)))

    def per_unit(self, values: Floats | float) -> Floats:
        """Sum a value of each rating over the raters of each unit, averaging over runs."""
        return sum_by(self.unit, self.weight * values, self.n_units)

    def unit_mean(self, values: Floats) -> Floats:
        """Average a value of each rating over the raters of each unit. 0 for a unit with none."""
        return self.per_unit(values) / np.maximum(self.raters_per_unit, 1)

    def with_notes(self, *notes: Note) -> "Sample":
        return replace(self, notes=(*self.notes, *notes)) if notes else self

    def keep(self, ratings: Bools) -> "Sample":
        """Keep whole cells, marked by rating."""
        if ratings.all():
            return self
        return replace(
            self,
            unit=self.unit[ratings],
            rater=self.rater[ratings],
            run=self.run[ratings],
            points=self.points[ratings],
            weight=self.weight[ratings],
            refits=None if self.refits is None else self.refits[ratings],
        )

    def keep_units(self, units: Bools) -> "Sample":
        return self.keep(units[self.unit])

    def regrouped(self, group: Ints) -> "Sample":
        """Let other groups of units take the place of cases."""
        groups, unit_case = np.unique(group, return_inverse=True)
        return replace(self, unit_case=unit_case, n_cases=len(groups), unit_cluster=None)

    def with_scores(self, rater: int, units: Ints, points: Floats) -> "Sample":
        """Add one score from a rater to each of some units, with a weight of 1."""
        return replace(
            self,
            unit=np.r_[self.unit, units],
            rater=np.r_[self.rater, np.full(len(units), rater)],
            run=np.r_[self.run, np.zeros(len(units), dtype=np.intp)],
            points=np.r_[self.points, points],
            weight=np.r_[self.weight, np.ones(len(units))],
            refits=None,
        )

    def paired(self) -> "Sample":
        """Keep the units that two or more raters scored."""
        return self.keep(self.raters_per_unit[self.unit] >= 2)

    def only(self, raters: Sequence[int] | Ints) -> "Sample":
        """Keep these raters, numbered in the order given."""
        position = np.full(len(self.raters), -1)
        position[raters] = np.arange(len(raters))
        kept = self.keep(position[self.rater] >= 0)
        return replace(kept, rater=position[kept.rater], raters=self.raters[raters])

    def scored_by(self, rater: int) -> Bools:
        """Mark the units that a rater scored."""
        return self.per_unit((self.rater == rater).astype(float)) > 0

    def in_points(self) -> "Sample":
        """Compare scores as they were given, even where maxima differ."""
        return replace(self, max_score=None) if self.in_shares else self

    def against_the_rest(self, rater: int) -> "Sample":
        """Make two raters: this one, and one drawn at random from the others on each unit.

        The others enter as runs of one rater. So every two-rater statistic compares `rater` with single
        raters, never with their mean.
        """
        other = self.rater != rater
        others = np.maximum(np.rint(self.per_unit(other.astype(float))), 1)
        return replace(
            self,
            rater=other.astype(np.intp),
            weight=np.where(other, self.weight / others[self.unit], self.weight),
            raters=labels([self.raters[rater], "the others"]),
        ).paired()


def take_sample(parts: Parts, raters: Ints, units: Bools | None = None) -> Sample:
    """Collect the raters' scores of the marked units. Raters are numbered in the order given."""
    position = np.full(len(parts.raters), -1)
    position[raters] = np.arange(len(raters))
    chosen = position[parts.rating_rater] >= 0
    if units is not None:
        chosen &= units[parts.rating_unit]
    scored = chosen & ~np.isnan(parts.score)
    criteria = np.flatnonzero(np.bincount(parts.unit_criterion[slice(None) if units is None else units]))
    scale = _common_scale([parts.scales[index] for index in criteria] or parts.scales[:1])
    max_score, notes = known_maxima(parts, scored, scale)
    if max_score is not None:
        scored &= ~np.isnan(max_score[parts.rating_unit])
    unit, unit_index = compact(parts.rating_unit[scored], len(parts.unit_item))
    unit_case, cases = compact(parts.unit_case[unit_index], len(parts.items))
    rater = position[parts.rating_rater[scored]]
    weight = np.ones(len(unit))
    if len(parts.runs) > 1:
        _, cell, n_runs = np.unique(unit * len(raters) + rater, return_inverse=True, return_counts=True)
        weight = 1 / n_runs[cell]
    if max_score is not None and not np.ptp(max_score[unit_index]):
        scale = _up_to(scale, max(max_score[unit_index[0]], parts.score[scored].max()))
    sample = Sample(
        unit=unit,
        rater=rater,
        run=parts.rating_run[scored],
        points=parts.score[scored],
        weight=weight,
        unit_case=unit_case,
        unit_index=unit_index,
        max_score=None if max_score is None else max_score[unit_index],
        unit_cluster=None if parts.cluster is None else cluster_codes(parts)[unit_index],
        raters=parts.raters[raters],
        n_cases=len(cases),
        scale=scale,
    )
    return sample.with_notes(*notes, *missing_notes(parts, chosen), *_design_notes(parts, sample))


def _design_notes(parts: Parts, sample: Sample) -> Iterator[Note]:
    if not len(parts.cases):
        yield Note("no-cases", "No cases were declared, so each item counts as an independent case.")
    if sample.unit_cluster is not None and (count := len(set(sample.unit_cluster.tolist()) - {-1})) > 1:
        yield Note(
            "cluster", f"The intervals allow for {count:,} clusters ({parts.cluster}) as well as for cases."
        )
    if sample.has_repeats:
        yield Note("runs", "Pairs of scores are averaged over repeated runs, so this describes a single run.")
    if sample.in_shares:
        yield Note(
            "maxima-differ",
            "Maxima differ between items, so coefficients and variances use shares of each item's maximum. "
            "Differences and tolerances in points stay in points.",
        )
    for name in sorted(set(parts.provenance) & set(sample.raters)):
        if "recalibrated_from" in parts.provenance[name]:
            yield unfitted_note(name)
        own = sample.unit[sample.raters[sample.rater] == name]
        if seen := tuned_units(parts, name)[sample.unit_index[own]].sum():
            yield Note("tuned", f"{name} was tuned on the cases of {counted(seen, 'score')} used here.")


def unfitted_note(judge: str) -> Note:
    return Note("map-held-fixed", f"The intervals do not allow for the fitting of {judge}'s map.")


def known_maxima(parts: Parts, scored: Bools, scale: Scale) -> tuple[Floats | None, list[Note]]:
    """Return each unit's maximum, or None if the marked ratings have none. NaN marks a unit to leave out."""
    if parts.max_score is None or scale.kind == "nominal":
        return None, []
    used = np.bincount(parts.rating_unit[scored], minlength=len(parts.unit_item)) > 0
    blank = used & np.isnan(parts.max_score)
    if (blank == used).all():
        return None, []
    if not blank.any():
        return parts.max_score, []
    which = (
        f"{counted(blank.sum(), 'item')} with no maximum ({listed(parts.items[parts.unit_item[blank]], 3)})"
    )
    if (parts.max_score[used & ~blank] == scale.high).all():
        return np.nan_to_num(parts.max_score, nan=scale.high), [
            Note("no-maximum", f"The scale's top serves for {which}.")
        ]
    return parts.max_score, [
        Note("no-maximum", f"Left out {which}, since the other scores are shares of theirs.")
    ]


def _up_to(scale: Scale, maximum: float) -> Scale:
    """Cut off the part of a scale that these items cannot reach."""
    if not scale.low < maximum < scale.high or scale.has_words:
        return scale
    if not scale.levels:
        return Scale.interval(scale.low, maximum)
    return Scale.ordinal(scale.values[: np.searchsorted(scale.values, maximum) + 1])


def missing_notes(parts: Parts, chosen: Bools) -> list[Note]:
    """Count, for each rater, the chosen ratings that have a reason in place of a score."""
    missing = chosen & np.isnan(parts.score)
    if not missing.any():
        return []
    asked = np.bincount(parts.rating_rater[chosen])
    lacking = np.bincount(parts.rating_rater[missing])
    counts = []
    for rater in np.flatnonzero(lacking):
        reasons = parts.reasons[np.unique(parts.rating_reason[missing & (parts.rating_rater == rater)])]
        verb = "failed" if parts.roles[rater] == "judge" else "missing"
        counts.append(
            f"{parts.raters[rater]}, {lacking[rater]:,} of {asked[rater]:,} {verb} ({listed(reasons, 3)})"
        )
    more = f"; and so for {len(counts) - 8} more raters" if len(counts) > 8 else ""
    return [Note("missing-scores", f"Scores left out: {'; '.join(counts[:8])}{more}.")]


def _common_scale(scales: Sequence[Scale]) -> Scale:
    distinct = list(dict.fromkeys(scales))
    if len(distinct) == 1:
        return distinct[0]
    if any(scale.has_words or scale.kind == "nominal" for scale in distinct):
        raise RatingsError(f"the scales {listed(distinct)} cannot be pooled", 'Pass by="criterion".')
    if all(scale.levels for scale in distinct):
        return Scale.ordinal(np.unique(np.concatenate([scale.values for scale in distinct])))
    return Scale.interval(min(scale.low for scale in distinct), max(scale.high for scale in distinct))
