"""Judge-physician and physician-physician agreement, measured on the same items with the same weights.

In every sample here rater 0 is the judge and the others are the panel.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agreement.coefficients import Metric, signed_difference
from agreement.comparison.cross_fitting import with_refitted_maps
from agreement.core import (
    Bools,
    Ints,
    Note,
    Notes,
    RatingsError,
    counted,
    listed,
    noun,
    warning,
)
from agreement.inference import (
    Builder,
    Options,
    Recipe,
    Sample,
    Statistic,
    against_baseline,
    difference,
    unpooled_sample,
)
from agreement.matrix import Parts, Scale, rater_indices, standard_raters, tuned_units, unseen_training_notes

JUDGE = 0
NO_BASELINE = (
    "No item has two {noun.physicians}' scores and the judge's, so there is no baseline and no verdict. "
    "Have a second {noun.physician} score some of the items that the judge scored."
)


def judges_and_panel(parts: Parts, judges: Sequence[str], options: Options) -> Ints:
    """Return the judges' positions, then the panel's. A physician named as the judge leaves the panel."""
    named = rater_indices(parts, judges)
    if len(named) < len(judges):
        raise RatingsError(f"{listed(judges)} names one judge twice", "Name different judges.")
    panel = standard_raters(parts) if options.raters is None else rater_indices(parts, options.raters)
    panel = panel[~np.isin(panel, named)]
    if not len(panel):
        raise RatingsError(
            f"there is no {noun.physician} to compare {listed(judges)} with",
            "Add the panel's scores, or check the roles.",
        )
    return np.concatenate([named, panel])


def held_out_units(parts: Parts, judges: Sequence[str], units: Bools | None) -> tuple[Bools | None, Notes]:
    """Take from `units` the cases that any of the judges was tuned on, and say so."""
    units_or_all = np.ones(len(parts.unit_item), dtype=bool) if units is None else units
    tuned = {judge: seen for judge in judges if (seen := tuned_units(parts, judge) & units_or_all).any()}
    if not tuned:
        return units, ()
    seen = np.logical_or.reduce(list(tuned.values()))
    cases = counted(len(np.unique(parts.unit_case[seen])), "case")
    return units_or_all & ~seen, (
        Note("tuned", f"Left out {cases} ({counted(seen.sum(), 'item')}) that {listed(tuned)} was tuned on."),
    )


def judge_sample(
    parts: Parts,
    judges: Sequence[str],
    units: Bools | None,
    options: Options,
    refit_maps: bool = True,
    any_scale: bool = False,
    adjudication: bool = False,
) -> Sample:
    """Take the judges' and the panel's scores, on cases that no judge among them was tuned on.

    `with_physicians` then chooses the items and reads, which undoes any selection of second reads.
    """
    raters = judges_and_panel(parts, judges, options)
    kept, notes = held_out_units(parts, judges, units)
    sample = unpooled_sample(parts, raters, kept, options, any_scale, None, adjudication)
    sample = sample.stratified() if options.pool else sample
    stand_ins = np.setdiff1d(raters[len(judges) :], standard_raters(parts))
    if len(stand_ins):
        notes += (
            warning(
                "stand-in", f"raters= puts {listed(parts.raters[stand_ins])} among the {noun.physicians}."
            ),
        )
    for judge in judges:
        notes += unseen_training_notes(parts, judge)
    sample = replace(sample, notes=(*notes, *sample.notes))
    return with_refitted_maps(parts, sample) if refit_maps else sample


def every_call_failed(parts: Parts, sample: Sample) -> Notes:
    """Say so if the judge has no score here, though it was asked for some."""
    asked = (parts.raters == sample.raters[JUDGE])[parts.rating_rater]
    if np.isfinite(parts.score[asked]).any():
        asked &= np.isin(parts.rating_unit, sample.unit_index)
    if not asked.any() or np.isfinite(parts.score[asked]).any():
        return ()
    reasons, times = np.unique(parts.rating_reason[asked], return_counts=True)
    commonest = reasons[times.argmax()]
    text = (
        f"Every call to the judge failed ({counted(int(asked.sum()), 'call')}; "
        f"{'mostly ' if len(reasons) > 1 else ''}{str(parts.reasons[commonest])!r}). Fix the cause, and run it again."
    )
    return (Note("all-failed", text),)


def with_physicians(sample: Sample, fewest: int) -> Sample:
    """Keep the items that the judge and at least this many physicians scored."""
    sample = sample.with_reads(fewest)
    return sample.keep_units(sample.scored_by(JUDGE) & (sample.raters_per_unit > fewest))


def panel_of(sample: Sample) -> Sample:
    return sample.without_the_first


def physicians_level(sample: Sample) -> Ints:
    """Number each score as the nearest that a physician gave: a judge's 4.9 is their 5."""
    seen = sample.scale.values if sample.scale.is_vote else np.unique(sample.value[sample.rater != JUDGE])
    return np.searchsorted((seen[:-1] + seen[1:]) / 2, sample.value)


def panel_statistic(metric: Metric, sample: Sample) -> Statistic:
    return metric.among(panel_of(sample))


def advantage(metric: Metric, first: Statistic, second: Statistic, sample: Sample) -> Statistic:
    """Return how much better the first is than the second."""
    return (
        difference(first, second, sample)
        if metric.higher_is_better
        else difference(second, first, sample, False)
    )


def gap_between(metric: Metric, judge: Statistic, panel: Statistic, sample: Sample) -> Statistic:
    """The judge's advantage over the panel."""
    return against_baseline(advantage(metric, judge, panel, sample), judge, panel, metric.higher_is_better)


def gap_statistic(metric: Metric, sample: Sample) -> Statistic:
    return gap_between(metric, metric.against_singles(sample), panel_statistic(metric, sample), sample)


def gain_name(metric: Metric) -> str:
    """Name an advantage so that its sign reads right."""
    return f"{'difference' if metric.higher_is_better else 'reduction'} in {metric.label}"


def bias_towards(scale: Scale) -> str | None:
    """On labels with no declared direction a bias is towards the last one, and is not in points."""
    has_labels = scale.has_words or scale.words or scale.kind == "nominal"
    return (
        scale.labels[int(scale.values.argmax())]
        if scale.has_order and has_labels and not scale.higher
        else None
    )


def bias_name(scale: Scale) -> str:
    label = bias_towards(scale)
    return f"bias towards {label!r}" if label is not None and scale.is_binary else "bias"


def bias_word(scale: Scale, bias: float) -> str:
    """Say what a bias of this sign means. Only a declared direction makes it lenient or strict."""
    if scale.higher:
        return "lenient" if bias * scale.direction > 0 else "strict"
    if not (scale.is_binary or scale.has_words):
        return f"scores {'higher' if bias > 0 else 'lower'}"
    label = scale.labels[int((scale.values * bias).argmax())]
    if scale.is_binary and not (scale.has_words or scale.words):
        return (
            f"flags {'more' if bias > 0 else 'less'} often"
            if scale.levels == (0, 1)
            else f"gives {label} more often"
        )
    return f"says {label} more often" if scale.is_binary else f"leans towards {label}"


def flow_notes(sample: Sample, compared: Sample) -> list[Note]:
    """Count the items that could not be compared."""
    physicians, judged = panel_of(sample).raters_per_unit, sample.scored_by(JUDGE)
    left_out = compared.raters_per_unit == 0
    one_is_enough = (panel_of(compared).raters_per_unit == 1).any()
    singly = "with no score from the judge" if one_is_enough else f"with one {noun.physician}'s score"
    counts = {
        singly: (left_out & (physicians == 1)).sum(),
        f"with no {noun.physician}'s score": (left_out & (physicians == 0)).sum(),
        "doubly graded but with no score from the judge": (~judged & (physicians >= 2)).sum(),
    }
    found = [f"{counted(count, 'item')} {reason}" for reason, count in counts.items() if count]
    return [Note("not-compared", f"Not compared: {'; '.join(found)}.")] if found else []


def bias_statistic(sample: Sample) -> Statistic:
    return signed_difference(sample.against_the_rest)


def recipe(name: str, build: Builder, physicians: int) -> Recipe:
    """Make a recipe that uses the items with the judge and this many physicians."""
    return Recipe(
        name,
        lambda sample: build(with_physicians(sample, physicians)),
        fixed_raters=1,
        applies_to=lambda sample: len(with_physicians(sample, physicians).unit) > 0,
    )


def two_sides(name: str, build: Builder, inside: Bools, physicians: int = 0) -> Recipe:
    """Make a recipe for a statistic on the marked units minus that on the rest. Each side needs two cases."""

    def sides(sample: Sample) -> tuple[Sample, Sample, Sample]:
        used = with_physicians(sample, physicians) if physicians else sample
        return used.keep_units(inside), used.keep_units(~inside), used

    def contrast(sample: Sample) -> Statistic:
        first, second, both = sides(sample)
        return difference(build(first), build(second), both)

    return Recipe(
        name, contrast, 1, lambda sample: all(np.count_nonzero(side.case_sizes) > 1 for side in sides(sample))
    )
