"""A judge's bias, held against how far the physicians are from each other."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from agreement.coefficients import mean_over_pairs
from agreement.comparison.conditions.table import of_the_judge
from agreement.comparison.paired_estimates import PairedEstimates
from agreement.comparison.pairing import JUDGE, panel_of
from agreement.comparison.verdict import Check, Outcome
from agreement.core import Bools, Floats, Note, describe_interval, noun, rounded, sum_by
from agreement.inference import (
    ZERO,
    Sample,
    Statistic,
    co_occurrence,
    dense,
    numbered,
    ratio,
    ratio_of_sums,
    score_text,
)
from agreement.matrix import has_unnamed

_LEAST_LIMIT_SD = 0.25
# The worst of several labels strays further by chance than one of two.
_LEAST_RATIO, _LEAST_RATIO_OF_SEVERAL = 1.5, 2.0
# Below this share, the limit on a ratio is tighter than that in SD.
_RARE = 1 / 3
# Of several labels, those with fewer items have too rough a ratio to hold against a limit.
_FEWEST_ITEMS = 30
_MOST_PHYSICIANS = 200


def physician_effects(panel: Sample, values: Floats) -> Floats:
    """Return each physician's mean departure from the panel, shrunk by the share of it that is sampling noise.

    The effects are the least-squares ones of item + physician, and the shrinkage is empirical Bayes.
    """
    busiest = np.argsort(-sum_by(panel.rater, panel.weight), kind="stable")[:_MOST_PHYSICIANS]
    kept = np.isin(panel.rater, busiest)
    kept &= (panel.per_unit(kept * 1.0) > 1.5)[panel.unit]
    if not kept.any() or has_unnamed(panel.parts, panel.raters):
        return np.zeros(len(panel.raters))
    panel, values = panel.keep(kept), values[kept]
    rater, raters = numbered(panel.rater)
    reads, share = panel.raters_per_unit[panel.unit], panel.share
    root_load = np.sqrt(sum_by(rater, share))
    loads = np.outer(root_load, root_load)
    met = dense(co_occurrence(panel.unit, rater, np.sqrt(share * panel.weight / reads), len(raters))) / loads
    inverse = np.linalg.pinv(np.eye(len(raters)) - met, rcond=1e-9, hermitian=True) / loads
    effects = inverse @ sum_by(rater, share * (values - panel.unit_mean(values)[panel.unit]))

    adjusted = values - effects[rater]
    residual = share * (adjusted - panel.unit_mean(adjusted)[panel.unit])
    # One pooled variance, of sums within cases, since a physician may have too few cases for their own.
    n_cases = int(np.count_nonzero(panel.case_sizes))
    by_case = sum_by(numbered(panel.case * len(raters) + rater)[0], residual)
    unit_variance = by_case @ by_case / (share @ (1 - 1 / reads)) * n_cases / max(n_cases - 1, 1)
    noise = unit_variance * np.diag(inverse)
    precision = 1 / (noise + np.mean(noise) + ZERO)
    between = max(float(np.average(effects**2 - noise, weights=precision)), 0.0)
    return sum_by(raters, effects * between / (between + noise + ZERO), len(panel.raters))


def _is_regular(panel: Sample) -> Bools:
    """Mark the physicians who set a limit: those with a third or more of an equal share of the reads among them."""
    load = sum_by(panel.rater, panel.share, len(panel.raters))
    busiest = np.sort(load)[::-1]
    is_enough = 3 * busiest * np.arange(1, len(load) + 1) >= np.cumsum(busiest)
    return np.asarray(load >= busiest[is_enough][-1])


def _of_regular_physicians(panel: Sample, values: Floats) -> Floats:
    return np.where(_is_regular(panel), physician_effects(panel, values), 0.0)


def _bias_limit(panel: Sample) -> float:
    return max(
        _LEAST_LIMIT_SD * panel_sd(panel), float(np.abs(_of_regular_physicians(panel, panel.points)).max())
    )


def panel_sd(panel: Sample) -> float:
    """Return the SD of the physicians' scores in points, with items weighted equally."""
    # Unequal maxima are no spread of scores.
    deviation = (panel.value - np.average(panel.value, weights=panel.share)) * panel.unit_points[panel.unit]
    return math.sqrt(np.average(deviation**2, weights=panel.share))


@of_the_judge(
    "have an estimated bias within the limit", "mean difference in score; the limit holds either way"
)
def mean_bias(pair: PairedEstimates) -> Check | None:
    """The bias is within the largest among the physicians, or 0.25 SD of their scores if that is more."""
    bias, panel = pair.bias, panel_of(pair.compared)
    if math.isnan(bias.value):
        return None
    limit, scale = _bias_limit(panel), panel.scale
    if abs(bias.value) <= limit + ZERO:
        return Check.of("bias", bias, limit, "passed")
    outcome: Outcome = "failed" if max(bias.low, -bias.high) > limit else "inconclusive"
    size, is_high = abs(bias.value), bias.value > 0
    # Unless the condition failed, only the estimate is beyond the limit.
    gives, scores = ("gives", "scores") if outcome == "failed" else ("may give", "may score")
    if scale.is_binary:
        label, points = scale.labels[int(scale.values.argmax())], 100 * size / (scale.high - scale.low)
        often = "often" if is_high else "seldom"
        reason = f"it {gives} the score {label} too {often}, by {points:.0f} percentage points"
    else:
        reason = f"it {scores} {rounded(size)} points too {'high' if is_high else 'low'}"
    whose = f"{noun.physicians}'" if pair.reference is None else "reference's"
    source = (
        f"the largest among the {noun.physicians}, shrunk for sampling error"
        if limit > _LEAST_LIMIT_SD * panel_sd(panel)
        else f"{_LEAST_LIMIT_SD} SD of the {whose} scores"
    )
    text = f"The bias of {bias.value:+.2f} is beyond the limit of {rounded(limit)}, which is {source}."
    advice = (
        "Its interval includes 0, so grade more items before recalibrating the judge."
        if bias.low <= 0 <= bias.high
        else "Recalibrate the judge before reporting its scores."
    )
    caution = Note("biased", text, advice=advice)
    return Check.of("bias", bias, limit, outcome, reason, caution)


@of_the_judge(
    "have a root mean square bias over the pooled criteria within its limit",
    "root mean square of the biases on the pooled criteria",
)
def bias_by_criterion(pair: PairedEstimates) -> Check | None:
    """Over pooled criteria opposite biases cancel, so their root mean square is held to the physicians' too."""
    if not pair.compared.is_stratified or math.isnan(pair.bias.value):
        return None
    size = pair.measure("root mean square bias over criteria", lambda sample: _rms_bias(sample, judge=True))
    if math.isnan(size.value):
        return None
    panel = panel_of(pair.compared)
    regulars = panel.keep(_is_regular(panel)[panel.rater]).paired()
    limit = max(
        _bias_limit(panel),
        float(np.nan_to_num(_rms_bias(regulars, judge=False).value)) if len(regulars.unit) else 0.0,
    )
    if size.value <= limit:
        return Check.of("bias-by-criterion", size, limit, "passed")
    reason = f"it is typically off by {rounded(size.value)} points on a single criterion"
    text = f"The root mean square of the judge's biases on the pooled criteria is beyond the limit of {rounded(limit)}."
    caution = Note("bias-by-criterion", text, advice="Look at each criterion, and recalibrate the judge.")
    outcome: Outcome = "failed" if size.low > limit else "inconclusive"
    return Check.of("bias-by-criterion", size, limit, outcome, reason, caution)


def _rms_bias(sample: Sample, judge: bool) -> Statistic:
    """Of the judge, or of each physician against the others. Products over different cases are free of noise."""
    raters = sample.raters_per_unit[sample.unit]
    own = sample.cell_mean(sample.points)
    others = (sample.per_unit(sample.points)[sample.unit] - own) / np.maximum(raters - 1, 1)
    weight = sample.weight * sample.mass[sample.unit] * ((sample.rater == JUDGE) if judge else 1)
    block = numbered(sample.unit_stratum[sample.unit] * len(sample.raters) + sample.rater)[0]
    cell = numbered(block * sample.n_cases + sample.case)[0]

    def of_other_cases(values: Floats) -> Floats:
        return np.asarray(sum_by(block, values)[block] - sum_by(cell, values)[cell])

    pairs = weight * of_other_cases(weight)
    products = weight * (own - others) * of_other_cases(weight * (own - others))
    weight = weight * (sum_by(block, pairs)[block] > ZERO)
    squares = mean_over_pairs(block, weight, pairs, products)[1]
    return Statistic(
        sample=sample,
        sums=np.column_stack([sum_by(sample.case, values, sample.n_cases) for values in (squares, weight)]),
        evaluate=lambda totals: np.sqrt(np.maximum(ratio(totals[:, 0], totals[:, 1]), 0)),
        bounds=(0.0, math.inf),
        linked=False,
    )


@of_the_judge(
    "give each rare or unordered label about as often as {noun.physicians}",
    "rate of a label, over the {noun.physicians}' rate",
)
def label_rate(pair: PairedEstimates) -> Check | None:
    """The judge gives a rare or unordered label about as often as the panel, or as some physician does."""
    compared, pairs = pair.compared, pair.compared.against_the_rest
    scale = compared.scale
    if scale.is_vote or compared.in_shares or (scale.has_order and not scale.is_binary):
        return None
    least = _LEAST_RATIO if scale.is_binary else _LEAST_RATIO_OF_SEVERAL
    physicians, checks = panel_of(compared), []
    for label in scale.values.tolist():
        judge, panel = sum_by(pairs.rater, pairs.share * _gives(pairs, label), 2) * 2
        if (0 < panel < _RARE * pairs.mass.sum()) if scale.is_binary else panel >= _FEWEST_ITEMS:
            spread = physician_ratios(physicians, _gives(physicians, label))
            limit = min(1 / least, spread.min()) if judge < panel else max(least, spread.max())
            checks.append((math.log(judge / panel + ZERO) / math.log(limit + ZERO), label, float(limit)))
    if not checks:
        return None
    used, label, limit = max(checks)
    found = pair.measure("ratio of rates", partial(_rate_ratio, label))
    if used <= 1 + 1e-9:
        return Check.of("label-rate", found, limit, "passed")
    is_shown = found.high < limit if limit < 1 else found.low > limit
    often = f"gives the score {score_text(scale, label)} at {rounded(found.value)} times the {noun.physicians}' rate"
    text = f"The judge {often} ({describe_interval(found)}), which is beyond the limit of {rounded(limit)}."
    caution = Note("label-rate", text, advice="Do not use it to count how often that label occurs.")
    return Check.of(
        "label-rate", found, limit, "failed" if is_shown else "inconclusive", f"it {often}", caution
    )


def physician_ratios(panel: Sample, marked: Floats) -> Floats:
    """Return how often each physician gives the marked scores, over how often the panel does."""
    return np.maximum(1 + _of_regular_physicians(panel, marked) / np.average(marked, weights=panel.share), 0)


def _gives(sample: Sample, label: float) -> Floats:
    """Whether each score is the label. Of two labels, a score between them is a probability."""
    if sample.scale.is_binary:
        return np.asarray(1 - np.abs(sample.points - label) / (sample.scale.high - sample.scale.low))
    return np.asarray(sample.points == label, dtype=float)


def _rate_ratio(label: float, sample: Sample) -> Statistic:
    pairs = sample.against_the_rest
    judge, panel = (pairs.per_unit(_gives(pairs, label) * (pairs.rater == side)) for side in (0, 1))
    step = float(pairs.mass @ pairs.mass / pairs.mass.sum()) / max(float(pairs.mass @ panel), ZERO)
    return replace(
        ratio_of_sums(pairs, judge, panel),
        bounds=(0.0, math.inf),
        influence=lambda value: (value * step, step),
    )
