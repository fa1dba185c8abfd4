"""A judge's bias, held against how far the physicians are from each other."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from agreement.comparison.pairing import JUDGE, panel_of
from agreement.comparison.verdict import Check, Outcome
from agreement.core import Floats, Note, describe_interval, rounded, sum_by
from agreement.inference import ZERO, Sample, Statistic, numbered, ratio_of_sums, score_text
from agreement.matrix import has_unnamed

if TYPE_CHECKING:
    from agreement.comparison.judge_and_panel import JudgeAndPanel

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
    shape = (panel.n_units, len(raters))
    read = sparse.csr_array((np.sqrt(share * panel.weight / reads), (panel.unit, rater)), shape)
    met = (read.T @ read).toarray() / np.outer(root_load, root_load)
    inverse = np.linalg.pinv(np.eye(len(raters)) - met, rcond=1e-9, hermitian=True) / np.outer(
        root_load, root_load
    )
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


def panel_sd(panel: Sample) -> float:
    """Return the SD of the physicians' scores in points, with items weighted equally."""
    deviation: Floats = panel.points - np.average(panel.points, weights=panel.share)
    if panel.in_shares and panel.max_score is not None:  # unequal maxima are no spread of scores
        deviation = (panel.value - np.average(panel.value, weights=panel.share)) * panel.max_score[panel.unit]
    return math.sqrt(np.average(deviation**2, weights=panel.share))


def mean_bias(pair: "JudgeAndPanel") -> Check | None:
    """The bias is within the largest among the physicians, or 0.25 SD of their scores if that is more."""
    bias, panel = pair.bias, panel_of(pair.compared)
    if math.isnan(bias.value):
        return None
    least, largest = (
        _LEAST_LIMIT_SD * panel_sd(panel),
        float(np.abs(physician_effects(panel, panel.points)).max()),
    )
    limit, scale = max(least, largest), panel.scale
    if abs(bias.value) <= limit + ZERO:
        return Check.of("bias", bias, limit, "passed")
    outcome: Outcome = "failed" if max(bias.low, -bias.high) > limit else "inconclusive"
    size, is_high = abs(bias.value), bias.value > 0
    if scale.is_binary:
        label, points = scale.labels[int(scale.values.argmax())], 100 * size / (scale.high - scale.low)
        reason = f"it gives {label} too {'often' if is_high else 'seldom'}, by {points:.0f} percentage points"
    else:
        reason = f"it scores {rounded(size)} points too {'high' if is_high else 'low'}"
    whose = "physicians'" if pair.reference is None else "reference's"
    source = (
        "the largest among the physicians"
        if largest > least
        else f"{_LEAST_LIMIT_SD} SD of the {whose} scores"
    )
    text = f"The bias of {bias.value:+.2f} is beyond the limit of {rounded(limit)}, which is {source}."
    caution = Note("biased", text, advice="Recalibrate the judge before reporting its scores.")
    return Check.of("bias", bias, limit, outcome, reason, caution)


def label_rate(pair: "JudgeAndPanel") -> Check | None:
    """The judge gives a rare or unordered label about as often as the panel, or as some physician does."""
    compared, pairs = pair.compared, pair.with_singles
    scale = compared.scale
    if (
        compared.own_scales
        or scale.is_vote
        or compared.in_shares
        or (scale.has_order and not scale.is_binary)
    ):
        return None
    ratios = {}
    for label in scale.values:
        judge, panel = sum_by(pairs.rater, pairs.share * _gives(pairs, label), 2) * 2
        if (0 < panel < _RARE * pairs.mass.sum()) if scale.is_binary else panel >= _FEWEST_ITEMS:
            ratios[float(label)] = judge / panel
    checks = []
    for label, ratio in ratios.items():
        least = _LEAST_RATIO if scale.is_binary else _LEAST_RATIO_OF_SEVERAL
        physicians = panel_of(compared)
        spread = physician_ratios(physicians, _gives(physicians, label))
        limit = min(1 / least, spread.min()) if ratio < 1 else max(least, spread.max())
        checks.append((math.log(ratio + ZERO) / math.log(limit + ZERO), label, float(limit)))
    if not checks:
        return None
    used, label, limit = max(checks)
    ratio = pair.measure("ratio of rates", partial(_rate_ratio, label))
    if used <= 1 + 1e-9:
        return Check.of("label-rate", ratio, limit, "passed")
    is_shown = ratio.high < limit if limit < 1 else ratio.low > limit
    often = f"gives {score_text(scale, label)} {rounded(ratio.value)} times as often as physicians do"
    text = f"The judge {often} ({describe_interval(ratio)}), which is beyond the limit of {rounded(limit)}."
    caution = Note("label-rate", text, advice="Do not use it to count how often that label occurs.")
    return Check.of(
        "label-rate", ratio, limit, "failed" if is_shown else "inconclusive", f"it {often}", caution
    )


def physician_ratios(panel: Sample, marked: Floats) -> Floats:
    """Return how often each physician gives the marked scores, over how often the panel does."""
    return np.maximum(1 + physician_effects(panel, marked) / np.average(marked, weights=panel.share), 0)


def _gives(sample: Sample, label: float) -> Floats:
    """Whether each score is the label. Of two labels, a score between them is a probability."""
    if sample.scale.is_binary:
        return np.asarray(1 - np.abs(sample.points - label) / (sample.scale.high - sample.scale.low))
    return np.asarray(sample.points == label, dtype=float)


def _rate_ratio(label: float, sample: Sample) -> Statistic:
    pairs = sample.against_the_rest(JUDGE)
    judge, panel = (pairs.per_unit(_gives(pairs, label) * (pairs.rater == side)) for side in (0, 1))
    step = float(pairs.mass @ pairs.mass / pairs.mass.sum()) / max(float(pairs.mass @ panel), ZERO)
    return replace(
        ratio_of_sums(pairs, judge, panel), bounds=(0.0, math.inf), jumps=lambda value: (value * step, step)
    )
