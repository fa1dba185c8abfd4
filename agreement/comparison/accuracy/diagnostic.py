"""Sensitivity, specificity and AUC of a judge, against a rater or the panel."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from agreement.coefficients import require_order
from agreement.comparison import pairing
from agreement.comparison.accuracy.kernels import RULES, Test, rate
from agreement.comparison.accuracy.result import Accuracy, Threshold
from agreement.comparison.cutoffs import threshold_of
from agreement.comparison.pairing import JUDGE
from agreement.core import (
    Bools,
    Estimate,
    Grouped,
    Note,
    RatingsError,
    counted,
    noun,
    suggestion,
    warning,
    with_code,
    with_options,
    without_code,
)
from agreement.inference import (
    Keywords,
    Options,
    Recipe,
    Sample,
    Statistic,
    difference,
    estimate,
    for_units,
    ratio,
    ratio_bounds,
    score_text,
    undefined,
)
from agreement.matrix import RaterMatrix, Scale, id_text, labels_of, on_scale, parts_of, require_scores


@with_options(Options, Accuracy)
def diagnostic_accuracy(
    ratings: RaterMatrix,
    judge: str,
    *,
    against: str = "majority",
    cutoff: float | str | None = None,
    judge_cutoff: float | str | None = None,
    prevalence: float | None = None,
    sensitivity: float | None = None,
    **options: Unpack[Keywords],
) -> Accuracy | Grouped[Accuracy]:
    """Measure a judge as a diagnostic test.

    Sensitivity is ``TP / (TP + FN)``, specificity ``TN / (TN + FP)``, PPV ``TP / (TP + FP)`` and NPV
    ``TN / (TN + FN)``. The likelihood ratios are ``sensitivity / (1 - specificity)`` and
    ``(1 - sensitivity) / specificity``. The AUC is the chance that the judge scores a positive item above a negative
    one, with ties as halves. Cases that the judge was tuned on are left out.

    Parameters
    ----------
    ratings : RaterMatrix
    judge : str
    against : str
        A rater's or reference's name; or the ``"majority"``, ``"any"`` or ``"all"`` of the panel. Items with a tied
        majority are left out and counted. With no panel, the reference takes its place.
    cutoff : float or str, optional
        Positive is this score or more. Of two labels it names the positive one, by default the scale's
        ``positive``.
    judge_cutoff : float or str, optional
        The judge's own, by default the same. A judge on a scale of its own gets only the AUC without one.
    prevalence : float, optional
        Also give the predictive values where this share of items is positive.
    sensitivity : float, optional
        Find the highest threshold at which the lower bound of the judge's sensitivity reaches this.
    **options

    Returns
    -------
    Accuracy, or a mapping of them

    References
    ----------
    Altman and Bland (1994), BMJ 308:1552; DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44:837.

    Examples
    --------
    >>> import agreement as ag, pandas as pd
    >>> table = pd.DataFrame({"item": range(6), "Ann": [1, 1, 1, 1, 0, 0], "gpt": [1, 1, 1, 0, 0, 1]})
    >>> result = ag.diagnostic_accuracy(ag.rater_matrix(table, raters=["Ann", "gpt"], judges=["gpt"]), "gpt")
    >>> result.sensitivity.value, result.counts
    (0.75, {'tp': 3, 'fp': 1, 'fn': 1, 'tn': 1})
    """
    parts, checked, judge, against = (
        require_scores(parts_of(ratings), "diagnostic accuracy"),
        Options(**options),
        id_text(judge),
        id_text(against),
    )
    for name, share in {"prevalence": prevalence, "sensitivity": sensitivity}.items():
        if share is not None and not 0 < share < 1:
            raise RatingsError(f"{name}={share!r} is not between 0 and 1", "For 90%, give 0.9.")
    is_rater = against in ratings.raters
    if not is_rater and against not in RULES:
        raise RatingsError(f"against={against!r} is unknown", suggestion(against, [*RULES, *ratings.raters]))
    if is_rater and (against == judge or checked.raters is not None):
        raise RatingsError(
            f"against={against!r} is the whole standard", "Name another judge, and leave raters= out."
        )
    checked = replace(checked, raters=[against]) if is_rater else checked

    def analyse(units: Bools | None) -> Accuracy:
        whole = pairing.judge_sample(parts, [judge], units, checked, any_scale=True, adjudication=True)
        require_order(whole, "a cut-off")
        sample = pairing.with_physicians(whole, 1)
        notes = without_code(sample.notes, "stand-in") if is_rater else sample.notes
        sample = replace(sample, notes=(*notes, *pairing.flow_notes(whole, sample)))
        if sample.scale.is_binary and sample.scale.has_words and cutoff == sample.scale.levels[0]:
            sample = _with_labels_swapped(sample)
        limit = threshold_of(sample.scale, cutoff)
        own_scale = sample.own_scales.get(JUDGE)
        if judge_cutoff is not None:
            judge_limit = threshold_of(own_scale or sample.scale, judge_cutoff, "judge_cutoff")
        elif own_scale is not None:
            judge_limit = own_scale.high if own_scale.is_binary else math.nan
        else:  # an expected score of a binary judge is a probability
            judge_limit = float(sample.scale.values.mean()) if sample.scale.is_binary else limit
        test = Test(sample, "majority" if is_rater else against, limit, judge_limit)
        return _accuracy(test, against, prevalence, sensitivity, checked)

    return for_units(parts, checked, analyse)


def _with_labels_swapped(sample: Sample) -> Sample:
    """Of two labels with no order, either can be the positive one."""
    points = np.where(sample.on_the_scale, 1 - sample.points, sample.points)
    return replace(sample, points=points, scale=Scale.nominal(sample.scale.levels[::-1]), refits=None)


def _measure(test: Test, options: Options, name: str, build: Callable[[Test], Statistic]) -> Estimate:
    if not test.decided.any():
        return undefined(
            name, "No item has the judge's score and a call from the standard.", test.sample, options
        )
    recipe = Recipe(name, lambda sample: build(replace(test, sample=sample)), 1)
    return estimate(recipe, test.sample, options)


def _accuracy(
    test: Test, against: str, prevalence: float | None, wanted: float | None, options: Options
) -> Accuracy:
    sample, has_calls = test.sample, not math.isnan(test.judge_cutoff)
    builds: dict[str, tuple[str, Callable[[Test], Statistic]]] = {
        "sensitivity": ("sensitivity", partial(Test.recall, positive=True)),
        "specificity": ("specificity", partial(Test.recall, positive=False)),
        "ppv": ("PPV", partial(Test.predictive_value, positive=True)),
        "npv": ("NPV", partial(Test.predictive_value, positive=False)),
        "positive_lr": (
            "positive likelihood ratio",
            lambda test: test.of_rates(
                lambda se, sp: ratio(se, 1 - sp), math.inf, "There is no false alarm to divide by."
            ),
        ),
        "negative_lr": (
            "negative likelihood ratio",
            lambda test: test.of_rates(
                lambda se, sp: ratio(1 - se, sp), math.inf, "There is no true negative to divide by."
            ),
        ),
    }
    if (p := prevalence) is not None:
        never = "The judge never makes that call."
        builds["ppv_at_prevalence"] = (
            f"PPV at a prevalence of {p:g}",
            lambda test: test.of_rates(lambda se, sp: ratio(p * se, p * se + (1 - p) * (1 - sp)), 1, never),
        )
        builds["npv_at_prevalence"] = (
            f"NPV at a prevalence of {p:g}",
            lambda test: test.of_rates(
                lambda se, sp: ratio((1 - p) * sp, (1 - p) * sp + p * (1 - se)), 1, never
            ),
        )
    no_calls = "The judge is on a scale of its own, so it needs a cut-off of its own."
    rates: dict[str, Any] = {
        key: _measure(test, options, name, build) if has_calls else undefined(name, no_calls, sample, options)
        for key, (name, build) in builds.items()
    }
    rates |= _without_lone_cases(rates)
    if sample.unknown and has_calls:
        rates |= _of_fully_sampled_calls(test, options)
    cells = {"tp": (True, 0), "fp": (True, 1), "fn": (False, 0), "tn": (False, 1)}
    counts = {key: round(float(test.call(said) @ test.truth[side]), 6) for key, (said, side) in cells.items()}
    auc = _measure(test, options, "AUC", Test.auc)
    n_ties = int(sample.case_sizes.sum() - test.decided.sum())
    ties = Note("no-majority", f"{counted(n_ties, 'item')} had no majority and could not be used.")
    own = sample.points[sample.rater == JUDGE]
    if test.judge_cutoff == test.cutoff and sample.scale.levels and not on_scale(sample.scale, own).all():
        text = f"The judge's scores are not rounded: just under {test.cutoff:g} is negative."
        rates["sensitivity"] = replace(
            rates["sensitivity"],
            notes=(*rates["sensitivity"].notes, warning("between-levels", text, "Give judge_cutoff.")),
        )
    reasons = [note for found in [*rates.values(), auc] for note in found.notes]
    return Accuracy(
        name=sample.raters[JUDGE],
        against=against,
        standard=sample.raters[1]
        if len(sample.raters) == 2
        else {
            "majority": f"the {noun.physicians}' majority",
            "any": f"any {noun.physician}",
            "all": f"all {noun.physicians}",
        }[test.rule],
        cutoff=_shown(sample.scale, test.cutoff),
        positive=score_text(sample.scale, test.cutoff)
        + (" or more" if test.cutoff < sample.scale.high else ""),
        **rates,
        auc=auc,
        counts={
            key: int(count) if count.is_integer() else count for key, count in counts.items() if has_calls
        },
        n_ties=n_ties,
        prevalence=prevalence,
        held_out=_held_out(test, options)
        if has_calls and sample.raters_per_unit.max(initial=0) > 3
        else Grouped({}, ("measure", "of")),
        threshold=None if wanted is None else _threshold(test, wanted, options),
        roc=_roc(test),
        notes=tuple(dict.fromkeys([ties, *reasons] if n_ties else reasons)),
    )


def _of_fully_sampled_calls(test: Test, options: Options) -> dict[str, Estimate]:
    """A predictive value is known, whatever else is not, if no item with that call lies in an ungraded stratum."""
    parts, sample = test.sample.parts, test.sample
    in_graded_strata = np.zeros(len(parts.unit_item), dtype=bool)
    for strata in sample.strata[:1]:
        in_graded_strata[strata.unit] = np.isin(strata.stratum, strata.stratum[strata.chosen])
    own = (parts.raters == sample.raters[JUDGE])[parts.rating_rater] & ~np.isnan(parts.score)
    lacking = set((parts.score >= test.judge_cutoff)[own & ~in_graded_strata[parts.rating_unit]].tolist())
    known = replace(
        test, sample=replace(sample, unknown=None, notes=without_code(sample.notes, "ungraded-stratum"))
    )
    return {
        name.lower(): _measure(known, options, name, partial(Test.predictive_value, positive=positive))
        for name, positive in [("PPV", True), ("NPV", False)]
        if positive not in lacking
    }


def _without_lone_cases(rates: dict[str, Estimate]) -> dict[str, Estimate]:
    """Correct the intervals whose denominator lies in one case, which a jackknife cannot delete."""
    sensitivity, specificity = (
        (share.value, share.low, share.high) for share in (rates["sensitivity"], rates["specificity"])
    )
    misses, false_alarms = ((1 - value, 1 - high, 1 - low) for value, low, high in (sensitivity, specificity))
    shares = {"positive_lr": (sensitivity, false_alarms), "negative_lr": (misses, specificity)}
    corrected = {}
    for key in rates.keys() & {*shares, "ppv_at_prevalence", "npv_at_prevalence"}:
        if with_code((found := rates[key]).notes, "undefined-replicates"):
            low, high = ratio_bounds(*shares[key]) if key in shares else (math.nan, math.nan)
            outcome = (
                "comes from those of sensitivity and specificity" if key in shares else "cannot be measured"
            )
            note = Note("lone-case", f"The {found.name} rests on one case, so its interval {outcome}.")
            notes = (*without_code(found.notes, "undefined-replicates"), note)
            method = "from the two rates' intervals (MOVER)" if key in shares else "none"
            corrected[key] = replace(
                found, low=low, high=high, standard_error=math.nan, method=method, notes=notes
            )
    return corrected


def _shown(scale: Scale, score: float) -> float | str:
    return str(labels_of(scale, np.array([score]))[0]) if scale.has_words else float(score)


def _held_out(test: Test, options: Options) -> Grouped[Estimate]:
    def build(positive: bool, whose: str, test: Test) -> Statistic:
        if whose != "difference":
            return test.held_out(positive, whose == "judge")
        judge, physician = test.held_out(positive, True), test.held_out(positive, False)
        return difference(judge, physician, judge.sample)

    results = {
        (measure, whose): _measure(test, options, f"{measure} ({whose})", partial(build, positive, whose))
        for measure, positive in [("sensitivity", True), ("specificity", False)]
        for whose in ("judge", "physician", "difference")
    }
    return Grouped(results, ("measure", "of"))


def _threshold(test: Test, wanted: float, options: Options) -> Threshold:
    """Sensitivity only falls as the threshold rises, so the search needs no correction for its many tests."""
    sample = test.sample
    own = (sample.rater == JUDGE) & test.decided[sample.unit]
    scores = np.unique(sample.points[own & test.truth[0][sample.unit]]).tolist()

    @cache
    def sensitivity(score: float) -> Estimate:
        return _measure(
            replace(test, judge_cutoff=score), options, "sensitivity", partial(Test.recall, positive=True)
        )

    count = bisect_left(scores, True, key=lambda score: not sensitivity(score).low >= wanted)
    if not count or scores[count - 1] <= sample.points[own].min():  # flagging everything is no use
        return Threshold(wanted=wanted)
    trial = replace(test, judge_cutoff=scores[count - 1])
    flagged = _measure(
        trial,
        options,
        "share flagged",
        lambda test: rate(test.sample, test.sample.scored_by(JUDGE) * 1.0, test.flagged, ""),
    )
    score = _shown(sample.own_scales.get(JUDGE, sample.scale), trial.judge_cutoff)
    return Threshold(
        wanted=wanted, score=score, sensitivity=sensitivity(trial.judge_cutoff), to_review=flagged
    )


def _roc(test: Test) -> pd.DataFrame:
    sample = test.sample
    own = (sample.rater == JUDGE) & test.decided[sample.unit]
    unit = sample.unit[own]
    weights = {
        name: sample.weight[own] * (sample.mass * side)[unit]
        for name, side in zip(("positive", "negative"), test.truth, strict=True)
    }
    table = pd.DataFrame(weights).groupby(sample.points[own]).sum().iloc[::-1].rename_axis("score")
    reached = table.cumsum() / table.sum()
    return pd.DataFrame(table / table.sum().sum()).assign(
        sensitivity=reached["positive"], specificity=1 - reached["negative"]
    )
