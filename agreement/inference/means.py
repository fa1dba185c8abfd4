"""Mean scores, with or without a judge's help, and intervals for any linear contrast of them.

The standard error is a jackknife over cases, and over any clusters. Only the last step differs from a coefficient's: a
corrected mean can lie at the end of the scale and still be uncertain, so no link function will do.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from agreement.core import Bools, Estimate, Floats, Ints, sum_by
from agreement.inference.intervals import Replicates, combined, effective_df, pooled, t_quantile, z_squared
from agreement.inference.sample import Sample
from agreement.inference.sums import ZERO, independent_scores, ratio
from agreement.matrix import Scale

# A group's own slope counts for as much as the slope of all groups once it has this many labels.
_POOLED_SLOPE_LABELS = 20
# Fewer cases than this are too few for a variance of their own.
_SMALLEST_STRATUM = 5


def means_method(clustered: bool) -> str:
    units = "cases and clusters" if clustered else "cases"
    return f"jackknife over {units}, with Wilson-type t bounds; for new {units} graded by these same raters"


@dataclass(frozen=True, kw_only=True)
class Deletions:
    """What a mean owes to each case of the whole sample, or to each cluster."""

    # The value without each one, minus the value.
    shifts: Floats
    # Items that the target rater scored, and items that counted at all.
    labelled: Floats
    used: Floats
    # The labelled items again, each by its sampling weight.
    mass: Floats


@dataclass(frozen=True, kw_only=True)
class ClusterDeletions(Deletions):
    # For each case within each cluster, the part of its shift that deleting cases shows as well.
    shared: Floats


@dataclass(frozen=True, kw_only=True)
class Mean(Deletions):
    """One group's mean, with its deletions of cases."""

    value: float = math.nan
    # None unless the group's labels lie in two or more clusters.
    clusters: ClusterDeletions | None = None
    in_one_cluster: bool = False
    bounds: tuple[float, float]
    # How far one more item, a step off the rest, would move the mean.
    item_influence: float = 0.0
    weight: float = math.nan
    overshoot: float = 0.0


@dataclass(frozen=True)
class Interval:
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @classmethod
    def of(cls, estimate: Estimate) -> "Interval":
        return cls(estimate.value, estimate.low, estimate.high)

    def columns(self, name: str = "") -> dict[str, float]:
        prefix = f"{name}_" if name else ""
        return {name or "value": self.value, f"{prefix}low": self.low, f"{prefix}high": self.high}


def mean_of(
    sample: Sample, units: Ints, scores: Floats, scale: Scale, level: float, unit_shifts: Floats | None = None
) -> Interval:
    """Return the mean of one derived score for each of some units, with its interval.

    Where a score rests on units in several clusters, `unit_shifts` says how far the mean moves without each unit of
    `sample`, with NaN for those that play no part.
    """
    zeros = np.zeros_like(units)
    own = replace(sample, unit=units, rater=zeros, run=zeros, weight=np.ones(len(units)))
    own = own.rescored(scores, scale).compacted()
    (mean,) = group_means(own, own, [np.ones(len(units), dtype=bool)])
    if unit_shifts is not None:
        used, shifts = ~np.isnan(unit_shifts), np.nan_to_num(unit_shifts)
        mean = _with_clusters(mean, sample, used * sample.mass, used, lambda grouped: _total(grouped, shifts))
    return contrast([mean], [1], level)


def _with_clusters(
    mean: Mean, sample: Sample, mass: Floats, used: Bools, shifts: Callable[[Sample], Floats]
) -> Mean:
    """Give a mean its deletions of any clusters. Items in no cluster share only their case."""
    if not sample.n_clusters:
        return mean
    inside = np.asarray(sample.unit_cluster) >= 0
    n_labelled, n_used, masses = (
        _total(sample.by_cluster, inside * units) for units in (mass > 0, used, mass)
    )
    if np.count_nonzero(n_labelled) < 2:
        return replace(mean, in_one_cluster=bool(n_labelled.any()))
    cells = sample.by_case_in_cluster
    deletions = ClusterDeletions(
        shifts=shifts(sample.by_cluster) * (n_used > 0),
        labelled=n_labelled,
        used=n_used,
        mass=masses,
        shared=_without_main_effects(sample, shifts(cells), _total(cells, inside & used)),
    )
    return replace(mean, clusters=deletions)


def _without_main_effects(sample: Sample, shifts: Floats, sizes: Floats) -> Floats:
    """Take from each case in each cluster the case's and the cluster's effect, as far as the two are crossed.

    A hard case that every clinician answered does not spread the clinicians out, so it is not counted twice.
    Left in, it would cancel real variance between clinicians from a difference paired by case.
    """
    first = np.unique(sample.by_case_in_cluster.unit_case, return_index=True)[1]
    case, cluster = sample.unit_case[first], sample.by_cluster.unit_case[first]
    is_used = (sizes > 0).astype(float)
    shifts = shifts * is_used
    is_crossed = sum_by(case, is_used)[case] > 1
    for own, other in [(case, cluster), (cluster, case)]:
        met = sum_by(other, is_used)[other] / np.count_nonzero(sum_by(own, is_used))
        effect = sizes * (sum_by(own, shifts) / np.maximum(sum_by(own, sizes), ZERO))[own]
        shifts = shifts - is_crossed * met * effect
    return np.asarray(shifts)


def group_means(
    whole: Sample, target: Sample, groups: Sequence[Bools], helper: Sample | None = None
) -> list[Mean]:
    """Estimate the target raters' mean in each group of units. Both samples are parts of `whole`.

    With a helper f, it is the prediction-powered mean: mean(y) + weight x (mean of f where there is no y - mean
    of f where there is). The weight is re-estimated in each jackknife replicate.

    Each of the two counts its items by its own sampling weights. The term in brackets is then f's mean on all its
    items, less its mean on the labelled ones by the target's weights, over the share that has no label.
    """
    y, has_y = target.unit_mean(target.value), target.raters_per_unit > 0
    bounds, step = _bounds(whole), _step(whole, y[has_y])
    judge = helper or whole.keep(np.zeros(len(whole.unit), dtype=bool))
    f, has_f = judge.unit_mean(judge.value), judge.raters_per_unit > 0
    # Sums of squares keep their digits when the scores are centred and of order 1.
    centre, unit = (float(y[has_y].mean()), step) if has_y.any() else (0.0, 1.0)
    y, f = (y - centre) / unit, (f - centre) / unit
    if judge.own_scales:
        f = _stretched_to(y, f, has_y & has_f)
    shared = _within_group_moments(y, f, [target.mass * (group & has_f) for group in groups])

    means, evaluate = [], _plain if helper is None else _corrected
    for group in groups:
        labelled, judged, mass = group & has_y, group & has_f, group * target.mass
        mean = Mean(
            shifts=np.zeros(whole.n_cases),
            labelled=_total(whole, labelled),
            used=_total(whole, labelled | judged),
            mass=_total(whole, mass),
            bounds=bounds,
        )
        if labelled.any() and not target.unknown:
            columns: list[Floats] = [mass, mass * y]
            if helper is not None:
                both, every = mass * judged, helper.mass * judged
                columns += [both, both * y, both * f, both * f * f, both * f * y]
                columns += [every * ~labelled, every, every * f, *shared]
            total, shifts = np.sum(columns, axis=1)[None], partial(_shifts, columns, evaluate, unit)
            raw = centre + unit * float(evaluate(total)[0])
            value = float(np.clip(raw, *bounds))
            mean = replace(
                mean,
                value=value,
                shifts=shifts(whole),
                item_influence=step / independent_scores(target.keep(group[target.unit])),
                weight=math.nan if helper is None else float(_weight(total)[0]),
                overshoot=raw - value if abs(raw - value) > ZERO * unit else 0.0,
            )
            mean = _with_clusters(mean, whole, mass, labelled | judged, shifts)
        means.append(mean)
    return means


def with_added_shifts(mean: Mean, whole: Sample, source: Sample, shifts: Callable[[Sample], Floats]) -> Mean:
    """Allow for a term of the mean that was estimated from `source`, a part of `whole`.

    `shifts` says how far that term moves the mean without each case of a regrouped `whole`.
    """
    mean = replace(mean, shifts=mean.shifts + shifts(whole))
    if (own := mean.clusters) is None:
        return mean
    added = _with_clusters(mean, whole, source.mass, source.raters_per_unit > 0, shifts).clusters
    assert added is not None
    return replace(
        mean, clusters=replace(own, shifts=own.shifts + added.shifts, shared=own.shared + added.shared)
    )


def _total(sample: Sample, units: Floats | Bools) -> Floats:
    return sum_by(sample.unit_case, units.astype(float), sample.n_cases)


def _shifts(
    columns: Sequence[Floats], evaluate: Callable[[Floats], Floats], unit: float, sample: Sample
) -> Floats:
    """Return how far a function of the columns' totals moves without each case."""
    sums = np.column_stack([_total(sample, column) for column in columns])
    total = sums.sum(axis=0, keepdims=True)
    return np.where(sample.case_sizes > 0, unit * (evaluate(total - sums) - evaluate(total)), 0.0)


def _bounds(sample: Sample) -> tuple[float, float]:
    if sample.in_shares:
        shares = sample.value[sample.on_the_scale]
        return float(shares.min(initial=0.0)), float(shares.max(initial=1.0))
    return sample.scale.low, sample.scale.high


def _step(sample: Sample, scores: Floats) -> float:
    """Return the size of an unseen departure: one level of the scale, and at least the scores' SD."""
    (low, high), scale = _bounds(sample), sample.scale
    level = (scale.high - scale.low) / max(len(scale.levels) - 1, 1) if scale.levels else 0.0
    level /= float(sample.unit_points.mean()) if sample.in_shares else 1
    spread = float(scores.std()) if len(scores) and np.ptp(scores) > ZERO else 0.0
    return max(level, spread) or (high - low if math.isfinite(high - low) else 1.0)


def _stretched_to(y: Floats, f: Floats, both: Bools) -> Floats:
    """Give f the spread of y, and the sign that makes the two rise together, so that a weight of 0 to 1 suits it."""
    if not both.any() or not np.ptp(f[both]):
        return np.zeros_like(f)
    standard = (f - f[both].mean()) / f[both].std()
    return np.asarray(standard * math.copysign(y[both].std(), standard[both] @ y[both]))


def _within_group_moments(y: Floats, f: Floats, masses: Sequence[Floats]) -> tuple[Floats, Floats, Floats]:
    """Each group is given as what its units count for, with 0 for the others."""
    count, dy, df = np.zeros((3, len(y)))
    for mass in masses:
        if (group := mass > 0).any():
            count[group] = mass[group]
            dy[group], df[group] = (score[group] - np.average(score, weights=mass) for score in (y, f))
    return count, count * df * df, count * df * dy


def _plain(totals: Floats) -> Floats:
    return ratio(totals[:, 1], totals[:, 0])


def _weight(totals: Floats) -> Floats:
    """The variance-minimising weight (PPI++), from a slope that is shrunk towards that of all groups."""
    labelled, _, n, y, f, ff, fy, rest, every, _, all_n, all_ff, all_fy = totals.T
    prior = ratio(np.full(len(n), _POOLED_SLOPE_LABELS), all_n)
    slope = ratio(fy - ratio(f * y, n) + prior * all_fy, ff - ratio(f * f, n) + prior * all_ff - 1e-9)
    return np.asarray(np.clip(np.nan_to_num(slope * ratio(n * rest, labelled * every)), 0, 1))


def _corrected(totals: Floats) -> Floats:
    n, f, rest, every, every_f = totals[:, [2, 4, 7, 8, 9]].T
    lead = ratio(every_f - every * ratio(f, n), rest)
    return _plain(totals) + _weight(totals) * np.nan_to_num(lead)


def contrast(means: Sequence[Mean], weights: Sequence[float] | Floats, level: float) -> Interval:
    """Return a weighted sum of means from one sample, with its interval."""
    return contrast_at(means, weights)(level)


def contrast_at(means: Sequence[Mean], weights: Sequence[float] | Floats) -> Callable[[float], Interval]:
    """Return the same by confidence level."""
    terms = [(weight, mean) for weight, mean in zip(weights, means, strict=True) if weight]
    value = float(sum(weight * mean.value for weight, mean in terms))
    if math.isnan(value) or any(np.count_nonzero(mean.labelled) < 2 for _, mean in terms):
        return lambda level: Interval(value)
    variance, df, effects = _spread(terms)
    if clustered := [(weight, mean.clusters) for weight, mean in terms if mean.clusters]:
        between, cluster_df, its_effects = _spread(clustered)
        shared = np.sum([weight * deleted.shared for weight, deleted in clustered], axis=0)
        by_case = variance
        variance, df = map(float, combined([by_case, between], [df, cluster_df], [0, shared @ shared]))
        excess = variance - by_case
        effects = np.r_[effects, its_effects * math.sqrt(excess / (between or math.inf))]

    # As in Wilson's interval, the variance changes on the way out, at a rate set by the skewness. One unseen
    # item is counted on each side, so that labels which happen to agree leave room for those that would not.
    item_influence = max(abs(weight) * mean.item_influence for weight, mean in terms)
    rates = [
        (side * (effects**3).sum() + item_influence**3) / (effects @ effects + item_influence**2)
        for side in (-1, 1)
    ]
    ends = np.sort([np.multiply(weight, mean.bounds) for weight, mean in terms], axis=1).sum(axis=0)

    def at(level: float) -> Interval:
        half, count = math.sqrt(variance) * t_quantile(level, df), z_squared(level)
        down = _reach(half, count * rates[0], value - ends[0])
        return Interval(value, value - down, value + _reach(half, count * rates[1], ends[1] - value))

    return at


def _spread(terms: Sequence[tuple[float, Deletions]]) -> tuple[float, float, Floats]:
    """Return a weighted sum's variance, its degrees of freedom, and the effects of the deletions with labels."""
    shifts = np.sum([weight * deleted.shifts for weight, deleted in terms], axis=0)
    strata = _strata([deleted for _, deleted in terms], shifts)
    sources = [Replicates(shifts[cases], effective_df(sizes[cases])) for cases, sizes in strata]
    error, df = pooled(sources, _variance)
    return error**2, df, -shifts[np.any([deleted.labelled for _, deleted in terms], axis=0)]


def _variance(shifts: Floats) -> float:
    """The jackknife's, about the estimate: centring each stratum would lose the variance between them."""
    defined = shifts[~np.isnan(shifts)]
    return float(defined @ defined * (1 - 1 / len(defined))) if len(defined) else 0.0


def _strata(means: Sequence[Deletions], shifts: Floats) -> list[tuple[Bools, Floats]]:
    """Split the cases so that a few labelled ones do not borrow degrees of freedom from the many others."""
    ranked = sorted((mean.mass for mean in means), key=np.count_nonzero)
    everything = np.maximum(np.sum([mean.used for mean in means], axis=0), np.abs(shifts) > ZERO)
    strata: list[tuple[Bools, Floats]] = []
    taken = np.zeros(len(shifts), dtype=bool)
    for sizes in (ranked[0], np.sum(ranked, axis=0), everything):
        cases = (sizes > 0) & ~taken
        taken |= cases
        if strata and cases.sum() < _SMALLEST_STRATUM:
            strata[-1] = (strata[-1][0] | cases, strata[-1][1])
        else:
            strata.append((cases, sizes))
    return strata


def _reach(half: float, growth: float, room: float) -> float:
    """Solve h^2 = half^2 + growth h - c h^2, where c makes the variance vanish at the end of the range."""
    if room <= ZERO:
        return 0.0
    growth = max(growth, -(half**2) / room)
    lead = 1 + half**2 / room**2 + growth / room
    return float(growth + math.sqrt(growth**2 + 4 * lead * half**2)) / (2 * float(lead))
