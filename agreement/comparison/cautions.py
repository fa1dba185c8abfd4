"""Checks that qualify a verdict: failed calls, a collapsed judge, and unrepresentative items."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from agreement.coefficients import Metric
from agreement.comparison.pairing import JUDGE, panel_of, two_sides, with_physicians
from agreement.core import (
    Estimate,
    Floats,
    Note,
    Notes,
    counted,
    describe_interval,
    rounded,
)
from agreement.inference import (
    Builder,
    Options,
    Sample,
    Statistic,
    estimate,
    ratio_of_sums,
)
from agreement.matrix import Parts, labels_of, nearest_level

if TYPE_CHECKING:
    from agreement.comparison.judge_and_panel import JudgeAndPanel

_FEWEST_OTHER_ITEMS = 10
_BIAS_SDS = 0.15


def find_cautions(pair: "JudgeAndPanel") -> Notes:
    return tuple(note for check in (fragile, biased, collapsed, selection) for note in check(pair))


def biased(pair: "JudgeAndPanel") -> list[Note]:
    spread = panel_sd(pair.compared)
    text = (
        f"The bias is over {_BIAS_SDS} SD of the physicians' scores (SD {rounded(spread)} points). "
        "The verdict is about agreement alone."
    )
    return [Note("biased", text)] * (abs(pair.bias.value) > _BIAS_SDS * spread)


def fragile(pair: "JudgeAndPanel") -> list[Note]:
    """Say so if the scores that the judge failed to give could undo its verdict."""
    if pair.parts is None or pair.verdict not in ("non-inferior", "inferior"):
        return []
    if not (lacking := lacking_share(pair.parts, pair.sample)).any():
        return []
    worst = pair.verdict == "non-inferior"
    filled = replace(pair, sample=with_failures_filled(pair.sample, lacking, worst)).verdict
    text = (
        f"The verdict is fragile: it would be {filled} had the judge given the {'worst' if worst else 'best'} "
        f"scores where it gave none, on {counted(int(np.count_nonzero(lacking)), 'doubly graded item')}."
    )
    return [Note("fragile", text)] * (filled != pair.verdict)


def selection(pair: "JudgeAndPanel") -> list[Note]:
    return [
        Note(
            "selection",
            f"The doubly graded items differ from the rest in the {name} ({check.value:+.2f}, "
            f"{describe_interval(check)}), so the verdict may not carry over to the rest.",
        )
        for name, check in pair.selection.items()
        if check.low > 0 or check.high < 0
    ]


def lacking_share(parts: Parts, sample: Sample) -> Floats:
    """Return the share of the judge's runs that have no score, for each doubly graded item."""
    failed = np.isnan(parts.score) & (parts.raters == sample.raters[JUDGE])[parts.rating_rater]
    failures = np.bincount(parts.rating_unit[failed], minlength=len(parts.unit_item))[sample.unit_index]
    scores = np.bincount(sample.unit[sample.rater == JUDGE], minlength=sample.n_units)
    return np.where(panel_of(sample).raters_per_unit >= 2, 1 - scores / np.maximum(scores + failures, 1), 0.0)


def with_failures_filled(whole: Sample, lacking: Floats, worst: bool) -> Sample:
    """Give the judge, wherever it failed, the score furthest from the physicians' or nearest to them."""
    units, sample = np.flatnonzero(lacking), panel_of(whole)
    scale = sample.scale
    if scale.kind == "nominal":
        levels = np.sort(scale.values)
        votes = np.stack([sample.per_unit((sample.points == level).astype(float))[units] for level in levels])
        filled = levels[votes.argmin(axis=0) if worst else votes.argmax(axis=0)]
    elif worst:
        low = scale.low if math.isfinite(scale.low) else sample.points.min()
        high = scale.high if math.isfinite(scale.high) else sample.points.max()
        top = high if sample.max_score is None else np.minimum(sample.max_score[units], high)
        top = nearest_level(scale, np.asarray(top)) if scale.levels else top
        filled = np.where(sample.unit_mean(sample.points)[units] > (low + top) / 2, low, top)
    else:
        middle = pd.Series(sample.points).groupby(sample.unit).quantile(0.5, interpolation="lower")
        filled = middle.reindex(units).to_numpy()
    kept = whole.weight * np.where(whole.rater == JUDGE, 1 - lacking[whole.unit], 1)
    return replace(whole.with_scores(JUDGE, units, filled), weight=np.r_[kept, lacking[units]])


def collapsed(pair: "JudgeAndPanel") -> list[Note]:
    """Warn if the judge gives one score far more often than the physicians do."""
    pairs = pair.compared.against_the_rest(JUDGE)
    values, code = np.unique(pairs.value, return_inverse=True)
    judge, panel = (np.bincount(code, pairs.weight * (pairs.rater == side)) for side in (0, 1))
    common = int(judge.argmax())
    judge_share, panel_share = judge[common] / judge.sum(), panel[common] / panel.sum()
    if judge_share < 0.7 or 1 - judge_share >= (1 - panel_share) / 2:
        return []
    score = labels_of(pairs.scale, values)[common] if pairs.scale.has_words else f"{values[common]:g}"
    return [
        Note(
            "collapsed",
            f"The judge has collapsed onto one score: it gives {score} to {judge_share:.0%} of items, and physicians "
            f"to {panel_share:.0%}. Always giving that score would be {panel_share:.0%} accurate, so accuracy says "
            "little here.",
        )
    ]


def mean_score(sample: Sample) -> Statistic:
    """The mean over items of the raters' mean score."""
    return ratio_of_sums(sample, sample.unit_mean(sample.value), sample.raters_per_unit > 0)


def selection_checks(sample: Sample, metric: Metric, options: Options) -> dict[str, Estimate]:
    """Contrast the doubly graded items with the rest, where there is enough of a rest."""
    doubly = panel_of(sample).raters_per_unit >= 2
    options = replace(options, generalize="cases")

    contrasts: dict[str, tuple[Sample, Builder]] = {}
    if sample.scale.has_order:
        contrasts["physicians' mean score"] = panel_of(sample), mean_score
        contrasts["judge's mean score"] = sample.keep(sample.rater == JUDGE), mean_score
    contrasts[f"judge-physician {metric.label}"] = with_physicians(sample, 1), metric.against_singles
    checks = {}
    for name, (used, build) in contrasts.items():
        recipe = two_sides(f"{name}, doubly graded items minus the rest", build, doubly)
        sizes = [used.keep_units(side).case_sizes for side in (doubly, ~doubly)]
        if all(size.sum() >= _FEWEST_OTHER_ITEMS and np.count_nonzero(size) > 2 for size in sizes):
            checks[name] = estimate(recipe, replace(used, notes=()), options)
    return checks


def panel_sd(compared: Sample) -> float:
    """Return the SD of the physicians' scores in points, with items weighted equally."""
    panel = panel_of(compared)
    deviation: Floats = panel.points - np.average(panel.points, weights=panel.share)
    if panel.in_shares and panel.max_score is not None:  # unequal maxima are no spread of scores
        deviation = (panel.value - np.average(panel.value, weights=panel.share)) * panel.max_score[panel.unit]
    return math.sqrt(np.average(deviation**2, weights=panel.share))
