"""Defects of a judge that one coefficient of agreement can hide."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy.special import gammaincc, ndtr, ndtri

from agreement.coefficients import Metric, Weights, find_metric, kappa_within, size_biased
from agreement.comparison.conditions.bias import panel_sd, physician_ratios
from agreement.comparison.conditions.table import of_the_judge
from agreement.comparison.paired_estimates import PairedEstimates
from agreement.comparison.pairing import JUDGE, gap_statistic, panel_of, panel_statistic, physicians_level
from agreement.comparison.verdict import Check, Outcome
from agreement.core import Bools, Floats, Ints, Note, describe_interval, noun, rounded, sum_by
from agreement.inference import (
    Sample,
    Statistic,
    numbered,
    p_value_below,
    score_text,
    spent_shares,
    sums_by_case,
)

# The shares of physicians' scores at which the ends of the scale are looked at.
_TAILS = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.25])
_LEAST_RELIABILITY, _LEAST_SLOPE = 0.5, 0.9
_WIDEST_TAIL = 0.35
_SHOWN_P, _SUSPECTED_P = 0.005, 0.05
_FEWEST_CASES_CONSTANT = 10


@dataclass(frozen=True)
class _Shares:
    """How often the judge and the physicians give some scores. `marked` has an entry for each compared rating."""

    pair: PairedEstimates
    marked: Bools
    # How far the judge's bias moves it away from these scores.
    shift: float = 0.0
    # The share of the physicians' variance that is not noise, which a judge has no call to reproduce.
    reliability: float = 1.0

    @cached_property
    def _by_item(self) -> Floats:
        """A row for the judge, and one for the physicians."""
        pairs = self.pair.compared.against_the_rest
        sums = sum_by(pairs.rater * pairs.n_units + pairs.unit, pairs.weight * self.marked, 2 * pairs.n_units)
        return (pairs.mass * sums.reshape(2, -1)).compress(pairs.raters_per_unit > 0, axis=1)

    @cached_property
    def judge(self) -> float:
        return float(self._by_item[0].mean())

    @cached_property
    def panel(self) -> float:
        return float(self._by_item[1].mean())

    @property
    def ratio(self) -> float:
        return self.judge / self.panel if self.panel else math.nan

    @cached_property
    def usual(self) -> float:
        """The lowest ratio that is no defect: that of a physician, or of normal scores without noise, shifted."""
        compared = self.pair.compared
        physicians = physician_ratios(panel_of(compared), 1.0 * self.marked[compared.rater != JUDGE])
        return min(
            float(physicians.min()),
            float(ndtr((ndtri(self.panel) - max(self.shift, 0)) / self.reliability**0.5)) / self.panel,
        )

    def outcome(self, limit: float) -> Outcome:
        """Hold the ratio against a limit, and then test that it is under two thirds of the usual one."""
        if not self.ratio <= limit or self.ratio > self.usual / 2:
            return "passed"
        (judge, panel), pairs = self._by_item, self.pair.compared.against_the_rest
        expected, case = 2 / 3 * self.usual * panel, numbered(pairs.unit_case[pairs.raters_per_unit > 0])[0]
        # A t test is too liberal on a handful of items, and a Poisson one ignores cases, so both must agree.
        weight = size_biased(pairs.mass)
        p_value = max(
            p_value_below(judge - expected, case, 0),
            gammaincc(judge.sum() / weight + 1, expected.sum() / weight),
        )
        # Over all looks together, a sound judge fails no more often than at one.
        shown = _SHOWN_P * (spent_shares(self.pair.look)[-1] if self.pair.look else 1)
        return "failed" if p_value <= shown else "inconclusive" if p_value <= _SUSPECTED_P else "passed"


def _score_text(sample: Sample, value: float) -> str:
    return f"{value:.0%} of the maximum" if sample.in_shares else score_text(sample.scale, value)


@of_the_judge(
    "not use one score far more than the panel did",
    "use of scores other than its commonest, over the {noun.physicians}'",
)
def collapsed(pair: PairedEstimates) -> Check | None:
    """The judge gives one score to 70% of items or more, and other scores under half as often as physicians do."""
    pairs = pair.compared.against_the_rest
    values, code = np.unique(pairs.value, return_inverse=True)
    common = int(sum_by(code, pairs.share * (pairs.rater == JUDGE)).argmax())
    if pairs.scale.is_vote and values[common] != pairs.scale.high / 2:  # only a tie is the same on every item
        return None
    others = _Shares(pair, code != common)
    if others.judge > 0.3 or (outcome := others.outcome(0.5)) == "passed":
        return Check("collapsed", others.ratio, 0.5, "passed")
    score = _score_text(pairs, values[common])
    seen = f"{1 - others.judge:.0%} of items as {score}, and {noun.physicians} {1 - others.panel:.0%}"
    text = f"The judge has collapsed onto one score: it scores {seen}."
    if others.panel < 0.5:
        text += f" Always giving that score would be {1 - others.panel:.0%} accurate, so accuracy says little here."
    caution = Note("collapsed", text, advice="Look at the items with other scores.")
    return Check("collapsed", others.ratio, 0.5, outcome, "it nearly always gives one score", caution)


@of_the_judge("use the ends of the scale", "use of the lowest or highest scores, over the {noun.physicians}'")
def misses_extremes(pair: PairedEstimates) -> Check | None:
    """At one end, or on a rare label, the judge has under a third of the physicians' share, and is shown to be low."""
    pairs = pair.compared.against_the_rest
    widest, missed = [], []
    # A bias is a fault of its own, so what it explains is not counted again here.
    bias = (
        0.0
        if pairs.scale.is_binary
        else np.nan_to_num(pair.bias.value / (panel_sd(panel_of(pair.compared)) or 1))
    )
    usual = pair.chance_corrected
    agreement = (usual.panel if pair.has_baseline else usual.judge).value
    reliability = float(np.clip(np.nan_to_num(agreement, nan=1), _LEAST_RELIABILITY, 1))
    for side, end in _ends(pairs):
        has_tails = side and not pairs.scale.is_binary
        tails = [
            (score, _Shares(pair, marked, side * bias, reliability if has_tails else 1))
            for score, marked in end
        ]
        tails = [tail for tail in tails if 0 < tail[1].panel <= _WIDEST_TAIL]
        widest += [shares.ratio for _, shares in tails[:1]]
        low = [(outcome, *tail) for tail in tails if (outcome := tail[1].outcome(1 / 3)) != "passed"]
        missed += sorted(low, key=lambda tail: tail[0] != "failed")[:1]
    is_shown = any(outcome == "failed" for outcome, *_ in missed)
    # Where the judge is short at both ends, its spread shows what a few extreme items cannot.
    at_both_ends = pairs.scale.has_order and not pairs.scale.is_vote and len(widest) == 2 and max(widest) < 1
    if at_both_ends and not is_shown and (shrunk := _shrinks(pair, _LEAST_SLOPE * reliability**0.5)):
        return shrunk
    if not missed:
        return Check("misses-extremes", min(widest), 1 / 3, "passed") if widest else None
    seen = "; it scores ".join(
        f"{shares.judge:.0%} of items as {score}, and {noun.physicians} {shares.panel:.0%}"
        for _, score, shares in missed
    )
    if pairs.scale.is_vote:
        fault, advice = (
            "seldom casts some kinds of vote",
            "Do not rely on it to say how close two responses are.",
        )
    else:
        fault = (
            "misses the extremes"
            if pairs.scale.has_order and not pairs.scale.is_binary
            else "misses a rare label"
        )
        advice = "Do not rely on it to find such responses."
    caution = Note("misses-extremes", f"The judge {fault}: it scores {seen}.", advice=advice)
    ratio = min(shares.ratio for *_, shares in missed)
    if is_shown:
        return Check("misses-extremes", ratio, 1 / 3, "failed", f"it {fault}", caution)
    return Check("misses-extremes", ratio, 1 / 3, "inconclusive", f"there are signs that it {fault}", caution)


def _shrinks(pair: PairedEstimates, limit: float) -> Check | None:
    if not _sd_ratio(pair.compared).value < limit:
        return None
    spread = pair.by_cases.measure("ratio of SDs", _sd_ratio)
    seen = f"{rounded(spread.value)} times the {noun.physicians}' SD ({describe_interval(spread)})"
    text = f"The judge misses the extremes: its scores have {seen}."
    caution = Note(
        "misses-extremes", text, advice="Do not rely on it to find the best or the worst responses."
    )
    outcome: Outcome = "failed" if spread.high < limit else "inconclusive"
    return Check.of(
        "misses-extremes", spread, limit, outcome, "it shrinks its scores towards the mean", caution
    )


def _sd_ratio(sample: Sample) -> Statistic:
    pairs = sample.against_the_rest
    centred = pairs.value - pairs.value.mean()
    moments = (
        pairs.per_unit(centred**power * (pairs.rater == side)) for power in range(3) for side in (0, 1)
    )

    def evaluate(totals: Floats) -> Floats:
        mass, first, second = np.split(totals.T, 3)
        return np.asarray(np.sqrt(np.divide(*np.maximum(second - first**2 / mass, 0))))

    return Statistic(
        sample=pairs, sums=sums_by_case(pairs, *moments), evaluate=evaluate, bounds=(0.0, math.inf)
    )


def _ends(pairs: Sample) -> Iterator[tuple[int, list[tuple[str, Bools]]]]:
    """Yield the low end (1) and the high end (-1), or each unordered label (0), as ways to mark it, widest first."""
    is_physician = pairs.rater != JUDGE
    if pairs.scale.is_vote:
        strength = np.abs(pairs.value - pairs.scale.high / 2)
        yield from ((0, [(name, strength == size)]) for name, size in [("a tie", 0), ("a strong vote", 2)])
        return
    given = np.unique(pairs.value[is_physician])
    if not pairs.scale.has_order:
        yield from ((0, [(_score_text(pairs, label), pairs.value == label)]) for label in given)
        return
    level = physicians_level(pairs)
    shares = sum_by(level, pairs.share * is_physician, len(given))
    for sign, beyond in [(1, " or lower"), (-1, " or higher")]:
        limits = np.unique(np.quantile(sign * given, _TAILS, method="inverted_cdf", weights=shares))[::-1]
        names = [
            _score_text(pairs, sign * limit) + (beyond if (sign * given < limit).any() else "")
            for limit in limits
        ]
        yield (
            sign,
            [(name, (sign * given <= limit)[level]) for name, limit in zip(names, limits, strict=True)],
        )


@of_the_judge("tell apart the responses to one case", "agreement within cases", any_scale=True)
def case_only(pair: PairedEstimates) -> Check | None:
    """Within cases the judge has under a third of the physicians' agreement, though over all items it has more."""
    compared = pair.compared
    # An item's criteria are not responses to tell apart.
    block = numbered(compared.unit_case * (compared.unit_stratum.max() + 1) + compared.unit_stratum)[0]
    if np.count_nonzero(np.bincount(block[compared.raters_per_unit > 0]) > 1) < 2 or compared.scale.is_vote:
        return None
    if not pair.has_baseline:
        return _constant_within(compared, block)
    if pair.metric.ignores_bias:
        metric = find_metric("spearman", compared.scale, level="within-case")
    else:
        weights: Weights = "quadratic" if compared.scale.has_order else None
        kernel = partial(kappa_within, weights=weights, unit_block=block)
        metric = Metric(f"{find_metric(None, compared.scale).label} within cases", kernel)
    # A judge that is constant within cases has no correlation there.
    judge = float(np.nan_to_num(found := metric.against_singles(compared).value))
    if 3 * judge >= 1:  # no panel has more than 1
        return Check("case-only", judge, 1 / 3, "passed")
    panel = panel_statistic(metric, compared).value
    is_low = (
        3 * judge < panel and pair.chance_corrected.judge.value > judge + 0.1 and pair.by_cases.beats_chance
    )
    if not is_low or not (
        math.isnan(found) or pair.by_cases.measure("", partial(gap_statistic, metric), level=0.99).high < 0
    ):
        return Check("case-only", judge, panel / 3, "passed")
    return _case_only(
        judge,
        panel / 3,
        f"its {metric.label} is {rounded(judge)}, and the {noun.physicians}' {rounded(panel)}",
    )


def _constant_within(compared: Sample, block: Ints) -> Check:
    """With one physician an item, their agreement within cases is unknown. A judge that never varies there shows."""
    judge, physician = (
        np.count_nonzero(pd.Series(side.value).groupby(block[side.unit]).nunique() > 1)
        for side in (compared.keep(compared.rater == JUDGE), panel_of(compared))
    )
    if judge or physician < _FEWEST_CASES_CONSTANT or not np.ptp(compared.value[compared.rater == JUDGE]):
        return Check("case-only", math.nan, math.nan, "passed")
    return _case_only(
        0.0,
        math.nan,
        f"its score never varies within a case, and the {noun.physician}'s does in {physician:,}",
    )


def _case_only(value: float, limit: float, seen: str) -> Check:
    fault = "tells cases apart, but not responses to one case"
    advice = "Check that it is shown the response, and do not use it to compare systems."
    caution = Note("case-only", f"The judge {fault}: {seen}.", advice=advice)
    return Check("case-only", value, limit, "failed", f"it {fault}", caution)
