"""Misses and false alarms at a clinical cut-off."""

from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from agreement.coefficients import require_order, size_biased
from agreement.comparison import pairing
from agreement.comparison.paired_estimates import PairedEstimates
from agreement.comparison.pairing import JUDGE
from agreement.comparison.question import Question
from agreement.core import Bools, Estimate, Grouped, RatingsError, noun, suggestion, with_options
from agreement.inference import (
    Keywords,
    Options,
    Sample,
    Statistic,
    difference,
    for_units,
    ratio_of_sums,
)
from agreement.matrix import RaterMatrix, Scale, id_text, parts_of, require_scores


@with_options(Options, Grouped[Estimate])
def cutoff_errors(
    ratings: RaterMatrix, judge: str, *, cutoff: float | str, **options: Unpack[Keywords]
) -> Grouped[Estimate] | Grouped[Grouped[Estimate]]:
    """Count a judge's misses and false alarms at a cut-off, beside the physicians' own.

    A score at or above `cutoff` is positive. The miss rate is ``P(negative | a physician says positive)`` and the
    false-alarm rate ``P(positive | a physician says negative)``. The physicians' rates put another physician
    in the judge's place, on the same doubly graded items. If low scores are the alarm, the two swap names.
    With one physician an item, or only a reference, the judge's rates stand alone.

    Parameters
    ----------
    ratings : RaterMatrix
    judge : str
    cutoff : float or str
        A score in points, or a label of the scale.
    **options

    Returns
    -------
    mapping of Estimate
        By ``("miss" or "false alarm", "judge" or "panel" or "difference")``, with ``.to_frame()``. The
        difference is the panel's rate minus the judge's, so a positive one favours the judge.

    Examples
    --------
    >>> import agreement as ag
    >>> study = ag.simulate_panel(judges={"strict": ag.SimulatedRater(bias=-1.0)})
    >>> ag.cutoff_errors(study.ratings, "strict", cutoff=3)["miss", "difference"].high < 0
    True
    """
    parts, checked = require_scores(parts_of(ratings), "a cut-off"), Options(**options)

    def analyse(units: Bools | None) -> Grouped[Estimate]:
        return errors_at(PairedEstimates.of(parts, id_text(judge), units, Question(), checked), cutoff)

    return for_units(parts, checked, analyse)


def errors_at(pair: PairedEstimates, cutoff: float | str) -> Grouped[Estimate]:
    require_order(pair.sample, "a cut-off")
    pair.sample.require_one_scale()
    threshold = threshold_of(pair.sample.scale, cutoff)
    flow = pairing.flow_notes(pair.sample, pair.compared)
    pair = replace(pair, sample=pair.sample.with_notes(*flow))
    results = {
        (error, whose): pair.measure(
            f"{error} rate ({whose})", partial(_rate, threshold, positive, whose), whose != "judge"
        )
        for error, positive in [("miss", True), ("false alarm", False)]
        for whose in ("judge", "panel", "difference")
    }
    return Grouped(results, ("error", "of"))


def threshold_of(scale: Scale, cutoff: float | str | None, keyword: str = "cutoff") -> float:
    """Return the lowest positive score, as it is stored."""
    if cutoff is None:
        if not scale.is_binary:
            raise RatingsError(
                f"the scale {scale} has more than two levels", "Give cutoff=, the lowest positive score."
            )
        if scale.has_words and not scale.has_positive:
            raise RatingsError(
                f"it is not known which of {scale.levels[0]!r} and {scale.levels[1]!r} is the finding",
                "Name it with positive= (--positive) when reading the ratings.",
            )
        return float(scale.values.max())
    if scale.has_words:
        if cutoff not in scale.levels[1:]:
            raise RatingsError(
                f"{keyword}={cutoff!r} does not divide the scale", suggestion(cutoff, scale.levels[1:])
            )
        return float(scale.levels.index(cutoff))
    if isinstance(cutoff, str) or not scale.low < cutoff <= scale.high:
        raise RatingsError(
            f"{keyword}={cutoff!r} does not divide the scale {scale}", "Give the lowest positive score."
        )
    return float(cutoff)


def _rate(threshold: float, positive: bool, whose: str, sample: Sample) -> Statistic:
    """How often a second rater falls on the other side, given that a physician is on this one."""
    counts = sample.per_unit(
        (((sample.points >= threshold) == positive) & (sample.rater != JUDGE)).astype(float)
    )
    sample = sample.keep(counts[sample.unit] > 0)  # other items say nothing of this rate
    if whose == "difference":
        panel, judge = (_rate(threshold, positive, side, sample) for side in ("panel", "judge"))
        return difference(panel, judge, sample, higher_is_better=False)
    this_side, is_judge = ((sample.points >= threshold) == positive).astype(float), sample.rater == JUDGE
    physicians = np.maximum(sample.raters_per_unit - 1, 1 if whose == "judge" else 2)
    given = sample.per_unit(this_side * ~is_judge) / physicians
    if whose == "judge":
        errors = given * sample.per_unit((1 - this_side) * is_judge)
    else:
        other_runs = sample.per_unit(this_side * (1 - sample.cell_mean(this_side)) * ~is_judge)
        errors = (given * (1 - given) * physicians**2 - other_runs) / (physicians * (physicians - 1))
    step = size_biased(sample.mass, given) / max(float(sample.mass @ given), 1e-12)
    return replace(
        ratio_of_sums(sample, errors, given),
        bounds=(0.0, 1.0),
        influence=lambda value: (value * step, (1 - value) * step),
        why_undefined=f"No {noun.physician} gave a score {'at or above' if positive else 'below'} the cut-off.",
    )
