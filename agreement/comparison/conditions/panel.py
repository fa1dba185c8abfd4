"""Faults of the panel. Each makes inconclusive any verdict that it could have produced."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import bdtr

from agreement.coefficients import Nominal, Quadratic, find_metric
from agreement.comparison.conditions.bias import physician_effects
from agreement.comparison.conditions.table import Decision, of_the_panel
from agreement.comparison.paired_estimates import PairedEstimates
from agreement.comparison.pairing import (
    JUDGE,
    advantage,
    gap_statistic,
    panel_of,
    physicians_level,
    with_physicians,
)
from agreement.comparison.verdict import Check, Outcome
from agreement.core import Floats, Note, counted, describe_interval, noun, rounded, sum_by
from agreement.inference import Recipe, Sample, Statistic, co_occurrence, estimate, has_pairs, numbered
from agreement.matrix import Scale, has_unnamed

# The top of Landis and Koch's "slight" agreement.
_WEAK = 0.2
# How far a physician must be shown to fall short of the others, in kappa's units.
_AT_ODDS = 0.15
_FEWEST_SHARED = 20


@of_the_panel("weak agreement between {noun.physicians}", "agreement between {noun.physicians}")
def weak(pair: Decision) -> Check:
    usual, verdict = pair.chance_corrected, pair.given_the_panel
    panel = usual.panel
    seen = f"{usual.metric.label} {rounded(panel.value)}, {describe_interval(panel)}"
    if panel.value < _WEAK:
        reason, advice = (
            f"the {noun.physicians} barely agree with each other",
            "Revise the rubric or train the graders first.",
        )
    elif verdict == "non-inferior" and panel.low <= 0:
        reason, advice = (
            f"the {noun.physicians} are not shown to agree beyond chance",
            "Grade more cases, from more sources.",
        )
    else:
        return Check.of("weak-panel", panel, _WEAK, "passed")
    caution = Note(
        "weak-panel", f"{reason.capitalize()} ({seen}), so matching them shows little.", advice=advice
    )
    # A low bar does not make a judge fall short of it.
    return Check.of(
        "weak-panel", panel, _WEAK, "passed" if verdict == "inferior" else "inconclusive", reason, caution
    )


@of_the_panel("near-identical raters", "whether two raters are near copies")
def identical_raters(pair: Decision) -> Check:
    """Two raters almost never differ, beyond what luck allows beside how often the other pairs do."""
    sample = pair.compared.keep(pair.compared.on_the_scale)
    level = physicians_level(sample)
    shared, same = (
        co_occurrence(group, sample.rater, sample.weight, len(sample.raters))
        for group in (sample.unit, numbered(sample.unit * (level.max() + 1) + level)[0])
    )
    met = np.array(shared.nonzero())
    first, second = met[:, met[0] < met[1]]
    n = np.rint(shared[first, second])
    differ = n - np.rint(same[first, second])

    def rate_of_others(among: Floats) -> Floats:
        return np.asarray((differ @ among - differ * among) / np.maximum(n @ among - n * among, 1))

    limit = np.maximum(0.02, rate_of_others((first != JUDGE).astype(float)) / 5)
    luck = bdtr(differ, n.astype(int), rate_of_others(np.ones(len(n))))
    alike = np.flatnonzero((n >= _FEWEST_SHARED) & (differ <= limit * n) & (luck * len(n) < 1e-4))
    between_physicians = first != JUDGE
    if len(alike):
        # A copy of the judge's scores matters most, since it alone can produce a pass.
        worst = alike[np.lexsort((luck[alike], between_physicians[alike]))[0]]
        n_pairs, n_differ, has_judge = n[worst], differ[worst], not between_physicians[worst]
        who = f"{sample.raters[first[worst]]} and {sample.raters[second[worst]]}"
        seen = f"{who} give the same score on {int(n_pairs - n_differ):,} of {counted(int(n_pairs), 'item')}"
        advice = "Check whether one column is a copy of the other, or one rater saw the other's scores."
    else:
        # In a large rotating panel no two share many items, and every second grader may still copy the first.
        n_pairs, n_differ, has_judge = n[between_physicians].sum(), differ[between_physicians].sum(), False
        if (
            n_pairs < _FEWEST_SHARED
            or n_differ > 0.02 * n_pairs
            or bdtr(n_differ, int(n_pairs), differ.sum() / n.sum()) > 1e-4
        ):
            return Check("identical-raters", math.nan, math.nan, "passed")
        who = f"the {noun.physicians}"
        seen = (
            f"{noun.Physicians} give the same score in {int(n_pairs - n_differ):,} of {int(n_pairs):,} pairs"
        )
        advice = "Check whether second graders saw the first scores, or these are reconciled ones."
    # Physicians who copy each other raise the bar, and one who copies the judge lowers it.
    if has_judge:
        matters = pair.given_the_panel != "inferior"
    else:
        matters = pair.agreement_verdict != "non-inferior" and all(
            check.outcome != "failed" for check in pair.of_the_judge
        )
    caution = Note("identical-raters", f"{seen}, so they may not be independent raters.", advice=advice)
    outcome: Outcome = "inconclusive" if matters else "passed"
    return Check(
        "identical-raters",
        1 - n_differ / n_pairs,
        math.nan,
        outcome,
        f"{who} may not be independent raters",
        caution,
    )


@of_the_panel(
    "one {noun.physician} at odds with the others", "whether one {noun.physician} decides the verdict"
)
def outlying_physician(pair: Decision) -> Check | None:
    """Test the physician who is furthest from the others, and the one on whom the judge's advantage leans most."""
    compared = pair.compared
    if len(compared.active_raters) < 4 or has_unnamed(compared.parts, compared.raters):
        return None
    panel, is_physician = panel_of(compared), compared.rater != JUDGE
    distance = (Quadratic if compared.scale.has_order else Nominal)(compared)
    from_peers, from_judge = (
        distance.to_other_raters(side)[is_physician] for side in (is_physician, ~is_physician)
    )
    furthest = _stands_out(panel, from_peers)
    if seen := _at_odds(pair, furthest):
        return _with_the_other_verdict(pair, furthest, seen)
    pivot = _stands_out(
        panel, (from_peers - from_judge) * (-1 if pair.agreement_verdict == "inferior" else 1)
    )
    if _verdict_turns(pair, pivot):
        return _with_the_other_verdict(
            pair, pivot, f"The verdict turns on one {noun.physician}, {compared.raters[pivot]}."
        )
    return Check("outlying-physician", math.nan, math.nan, "passed")


def _stands_out(panel: Sample, values: Floats) -> int:
    """Return the physician whose values lie above the rest by the most standard errors."""
    excess = sum_by(panel.rater, panel.weight * (values - np.average(values, weights=panel.weight)))
    active = panel.active_raters
    return int(active[np.argmax(excess[active] / np.sqrt(sum_by(panel.rater, panel.weight)[active]))])


def _at_odds(pair: PairedEstimates, physician: int) -> str | None:
    metric, panel = pair.chance_corrected.metric, panel_of(pair.compared)
    panel = panel.only([physician, *panel.active_raters[panel.active_raters != physician]])

    def sides(sample: Sample) -> tuple[Sample, Sample]:
        return sample.keep_units(sample.scored_by(0)), panel_of(sample)

    def shortfall(sample: Sample) -> Statistic:
        theirs, rest = sides(sample)
        return advantage(metric, metric.against_singles(theirs), metric.among(rest), sample)

    recipe = Recipe("", shortfall, 1, lambda sample: all(map(has_pairs, sides(sample))))
    if not recipe.applies_to(panel) or shortfall(panel).value >= -_AT_ODDS:  # and so is its upper bound
        return None
    gap = estimate(
        recipe,
        replace(panel, unit_cluster=None),
        replace(pair.options, method="auto", generalize="cases", confidence_level=0.95),
    )
    if not gap.high < -_AT_ODDS:
        return None
    rest = metric.among(panel_of(panel)).value
    return (
        f"{panel.raters[0]} is at odds with the other {noun.physicians}: {metric.label} {rounded(rest + gap.value)} "
        f"with them, where they have {rounded(rest)} with each other. That lowers the bar for the judge."
    )


def _verdict_turns(pair: PairedEstimates, physician: int) -> bool:
    """Fewer items alone make a verdict inconclusive. Here the difference must cross the margin, and clearly move."""
    if pair.agreement_verdict not in ("non-inferior", "inferior"):
        return False
    whole, rest = pair.difference.value, pair.without(physician)
    crossed = (
        rest.has_baseline and (rest.gap_on(rest.compared).value + pair.margin) * (whole + pair.margin) < 0
    )
    if not crossed or rest.difference.low <= whole <= rest.difference.high:
        return False
    # A judge is always nearer to the physicians who share its leniency, and the bias limit answers for that.
    return (
        not pair.sample.scale.has_order
        or pair.sample.scale.is_vote
        or 2 * abs(_move_at_equal_leniency(pair, physician)) > abs(whole - rest.difference.value)
    )


def _move_at_equal_leniency(pair: PairedEstimates, physician: int) -> float:
    """Return how far the difference moves without a physician, once every rater's mean bias is taken off."""
    if pair.metric.ignores_bias:
        return math.inf
    compared = pair.compared
    centred = compared.value - physician_effects(compared, compared.value)[compared.rater]
    sample = compared.rescored(centred, Scale.interval(-math.inf, math.inf))
    metric = find_metric("qwk", sample.scale)
    rest = with_physicians(sample.keep(sample.rater != physician), 2)
    return gap_statistic(metric, sample).value - gap_statistic(metric, rest).value


def _with_the_other_verdict(pair: Decision, physician: int, seen: str) -> Check:
    rest, name = pair.without(physician), pair.sample.raters[physician]
    verdict, gap = rest.given_the_panel, rest.difference
    other = (
        f"the verdict is {verdict} (difference {rounded(gap.value)}, {describe_interval(gap)})"
        if verdict
        else "there is no verdict"
    )
    caution = Note(
        "outlying-physician",
        f"{seen} Without {name} {other}.",
        advice=f"Review that {noun.physician}'s scores, and report both verdicts.",
    )
    outcome: Outcome = "passed" if verdict == pair.given_the_panel else "inconclusive"
    return Check.of(
        "outlying-physician",
        gap,
        -pair.margin,
        outcome,
        f"the verdict depends on one {noun.physician}, {name}",
        caution,
    )
