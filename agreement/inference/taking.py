"""Taking a sample from a rater matrix, with notes on all that it leaves out or assumes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from agreement.core import (
    Bools,
    Floats,
    Ints,
    Note,
    RatingsError,
    counted,
    listed,
    noun,
    with_code,
    without_code,
)
from agreement.inference.sample import Sample, numbered, other_scale_error
from agreement.inference.selection import selection_of
from agreement.matrix import Parts, Scale, cluster_codes, compact, tuned_units


def take_sample(
    parts: Parts,
    raters: Ints,
    units: Bools | None = None,
    *,
    any_scale: bool = False,
    unsampled: bool = False,
    reads: Literal[1, 2, None] = 1,
    adjudication: bool = False,
) -> Sample:
    """Collect the raters' scores of the marked units. Raters are numbered in the order given.

    `any_scale` admits judges on scales of their own. `unsampled` keeps the units that have no sampling weight.
    `reads` is the number of physicians' reads that the analysis needs, or None to choose later, with
    `Sample.with_reads`. `adjudication` keeps the reads that settled a disagreement.
    """
    position = np.full(len(parts.raters), -1)
    position[raters] = np.arange(len(raters))
    chosen = position[parts.rating_rater] >= 0
    if units is not None:
        chosen &= units[parts.rating_unit]
    scored = chosen & ~np.isnan(parts.score)
    criteria = np.flatnonzero(np.bincount(parts.unit_criterion[slice(None) if units is None else units]))
    scale = _common_scale([parts.scales[index] for index in criteria] or parts.scales[:1])
    own = [parts.judge_scales.get(name) for name in parts.raters[raters]]
    if (shared := own[0] if len(set(own)) == 1 else None) is not None:
        scale, parts = shared, replace(parts, max_score=None)
    elif any(own) and not any_scale:
        raise other_scale_error(next(name for name in parts.raters[raters] if name in parts.judge_scales))
    max_score, notes = known_maxima(parts, scored, scale)
    selection = selection_of(parts, raters, units).for_scores_on(parts.rating_unit[scored])
    if (
        selection.adjudication is not None
        and not adjudication
        and (later := scored & selection.adjudication).any()
    ):
        text = f"Left out {counted(int(later.sum()), 'read')} after the second, which settled disagreements"
        notes.append(
            Note("adjudication", f"{text}: the {noun.physicians}' agreement is that of the first two reads.")
        )
        scored &= ~later
    sampling_weight, unknown = _declared_weights(parts, raters, scored), None
    if selection.weight is not None and selection.note is not None:
        sampling_weight = np.nan_to_num(selection.weight)
        unknown = selection.note if np.isnan(selection.weight).any() else None
        notes.append(selection.note)
        if not unsampled:
            scored &= sampling_weight[parts.rating_unit] > 0
    elif sampling_weight is not None:
        notes.append(Note("weighted", f"Items count by their sampling weight ({parts.weight})."))
        unknown = next(iter(with_code(parts.notes, "empty-strata")), None)
        outside = scored & (sampling_weight[parts.rating_unit] == 0)
        if outside.any() and not unsampled:
            count = counted(len(np.unique(parts.rating_unit[outside])), "item")
            notes.append(Note("unsampled", f"Left out {count} with no sampling weight, or one of 0."))
            scored &= ~outside
    if max_score is not None:
        scored &= ~np.isnan(max_score[parts.rating_unit])
    unit, unit_index = compact(parts.rating_unit[scored], len(parts.unit_item))
    unit_case, cases = compact(parts.unit_case[unit_index], len(parts.items))
    rater = position[parts.rating_rater[scored]]
    cell = numbered(unit * len(raters) + rater)[0] if len(parts.runs) > 1 else np.arange(len(unit))
    if max_score is not None and len(unit) and not np.ptp(max_score[unit_index]):
        scale = replace(
            _up_to(scale, max(max_score[unit_index[0]], parts.score[scored].max())), higher=scale.higher
        )
    sample = Sample(
        unit=unit,
        rater=rater,
        run=parts.rating_run[scored],
        order=None if parts.rating_order is None else parts.rating_order[scored].astype(float),
        points=parts.score[scored],
        weight=1 / np.bincount(cell)[cell],
        unit_case=unit_case,
        unit_index=unit_index,
        max_score=None if max_score is None else max_score[unit_index],
        unit_cluster=None if parts.cluster is None else cluster_codes(parts)[unit_index],
        raters=parts.raters[raters],
        sampling_weight=None if sampling_weight is None else sampling_weight[unit_index],
        second_reads=selection.second_reads,
        strata=selection.strata,
        unknown=unknown,
        parts=parts,
        asked=units,
        n_cases=len(cases),
        scale=scale,
    )
    sample = sample.with_notes(*notes, *missing_notes(parts, chosen), *_design_notes(parts, sample))
    return sample if reads is None else sample.with_reads(reads)


def _declared_weights(parts: Parts, raters: Ints, scored: Bools) -> Floats | None:
    """Judges who also scored the items outside the sample describe them all, and need no weights."""
    if parts.weight is None:
        return None
    weights = parts.attributes[parts.weight]
    if (parts.roles[raters] == "judge").all() and np.isnan(weights[parts.rating_unit[scored]]).any():
        return None
    return np.asarray(np.nan_to_num(weights), dtype=float)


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
    if len({scale.higher == "worse" for scale in distinct}) > 1:
        raise RatingsError(
            "a high score is good on some of these criteria and bad on others", 'Pass by="criterion".'
        )
    if any(scale.has_words or scale.kind == "nominal" for scale in distinct):
        raise RatingsError(f"the scales {listed(distinct)} cannot be pooled", 'Pass by="criterion".')
    if all(scale.levels for scale in distinct):
        common = Scale.ordinal(np.unique(np.concatenate([scale.values for scale in distinct])))
    else:
        common = Scale.interval(min(scale.low for scale in distinct), max(scale.high for scale in distinct))
    return replace(common, higher=distinct[0].higher)


def outside_the_sample(sample: Sample) -> Bools:
    """Mark the units that were not drawn for physicians."""
    if sample.parts.weight is not None:
        return np.asarray(np.isnan(sample.column(sample.parts.weight)))
    return (
        np.zeros(sample.n_units, dtype=bool)
        if sample.sampling_weight is None
        else sample.sampling_weight == 0
    )


def as_judged(judge: Sample) -> Sample:
    """A judge that also scored the items outside the sample describes them all, and needs no weights."""
    if not outside_the_sample(judge)[judge.unit].any():
        return judge
    notes = without_code(judge.notes, "selection-weights", "ungraded-stratum")
    return replace(judge, sampling_weight=None, unknown=None, notes=notes)


def has_unequal_weights(sample: Sample) -> bool:
    return not np.allclose(sample.mass[sample.unit], 1)
