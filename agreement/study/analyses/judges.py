"""Each judge against the panel, and what stands beside the verdict."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, Literal

import numpy as np

from agreement.coefficients import find_metric, self_agreement
from agreement.comparison import (
    JUDGE,
    Comparison,
    JudgeAndPanel,
    LengthBias,
    errors_at,
    length_bias,
    paired_difference,
    rounded_up,
)
from agreement.core import NOT_IN_JSON, Estimate, RatingsError, Reference
from agreement.inference import Options, take_sample
from agreement.matrix import tuned_units, unit_groups
from agreement.study import measures
from agreement.study.analysis import Record, TaskContext
from agreement.study.design import physicians_per_unit
from agreement.study.measures import PLAIN_JACKKNIFE, UNWEIGHTED, Confusion, Pair, Pairs

Pairing = Literal["all", "primary", "best"]
# Each physician left out costs one more comparison for each judge.
_MOST_LEFT_OUT, _MOST_COMPARISONS = 12, 36
_MOST_PAIRED = 6


@dataclass(frozen=True)
class SideBySide:
    """One metric for the judge against physicians and between physicians, on the same items."""

    label: str
    is_share: bool
    judge: Estimate
    panel: Estimate
    references: tuple[Reference, ...] = field(metadata=NOT_IN_JSON)


def comparisons(task: TaskContext) -> dict[str, Comparison]:
    return {name: pair.comparison for name, pair in task.pairs.items()}


def settings_used(task: TaskContext, found: Mapping[str, Comparison]) -> Iterator[str]:
    for comparison in (comparison for comparison in found.values() if comparison.judge.n_items):
        yield from ("primary", *measures.SETTINGS)
        if comparison.agreement_verdict or comparison.items_to_grade_twice:
            yield "margin"
        if comparison.target is not None:
            yield "target"
        if comparison.verdict or comparison.target_verdict:
            yield from ("looks", "simultaneous") if task.n_tasks > 1 else ("looks",)


def summary(task: TaskContext) -> dict[str, Any]:
    """What every judge has. The counts follow the doubly graded items."""
    parts, pair = task.parts, task.pair
    doubly = physicians_per_unit(parts) >= 2
    if parts.weight is not None:  # the others are left out for everyone
        doubly &= np.asarray(parts.attributes[parts.weight], dtype=float) > 0
    n_tuned = int((doubly & tuned_units(parts, task.judge)).sum())
    n_compared = int(pair.compared.case_sizes.sum()) if pair.has_baseline else 0
    return {
        "definition": pair.metric,
        "n_tuned": n_tuned,
        "n_unscored": int(doubly.sum()) - n_tuned - n_compared,
        "n_compared": n_compared,
        "smallest_margin": rounded_up(pair.comparison.smallest_margin),
        "passes_if_recalibrated": pair.comparison.passes_if_recalibrated,
    }


def is_measured(task: TaskContext) -> bool:
    return len(task.pair.compared.unit) > 0


def closeness(task: TaskContext) -> dict[str, SideBySide]:
    return {
        key: SideBySide(metric.label, metric.is_share, *task.pair.side_by_side(metric), metric.references)
        for key, metric in measures.closeness_metrics(task.pair.compared).items()
    }


def confusion(task: TaskContext) -> Confusion:
    return measures.cross_table(task.pair.compared, JUDGE)


def cutoff_errors(task: TaskContext) -> dict[Pair, Estimate]:
    cutoff = task.plan.cutoff
    return dict(errors_at(task.pair, cutoff)) if cutoff is not None and task.pair.has_baseline else {}


def without_each(task: TaskContext) -> dict[str, Record]:
    """Of many judges, the primary one and those who passed come first."""
    pairs, room = task.pairs, _MOST_COMPARISONS
    for name in sorted(
        pairs, key=lambda name: (pairs[name].n_exploratory > 0, pairs[name].verdict != "non-inferior")
    ):
        size = min(len(pairs[name].compared.active_raters) - 1, _MOST_LEFT_OUT)
        if pairs[name].has_baseline and size <= room:
            room -= size
            if name == task.judge:
                return {
                    physician: Record.of(rest, "difference", "verdict")
                    for physician, rest in task.pair.without_each(_MOST_LEFT_OUT)
                    if rest.verdict
                }
    return {}


def variants(task: TaskContext) -> dict[str, Record]:
    """The default interval has adjustments of its own, and the plain jackknife is the one that a reviewer knows."""
    pair = task.pair
    found: dict[str, JudgeAndPanel | Comparison] = {}
    if pair.judge.n_items:
        plain = replace(pair, options=replace(pair.options, method="jackknife"))
        if plain.judge.method != pair.judge.method:  # some statistics are always bootstrapped
            found[PLAIN_JACKKNIFE] = plain
    if as_graded := pair.comparison.unweighted:
        found[UNWEIGHTED] = as_graded
    return {
        name: Record.of(other, "judge", "panel", "difference", "bias", "agreement_verdict")
        for name, other in found.items()
    }


def subgroups(task: TaskContext) -> dict[str, Comparison]:
    parts, plan, whole, results = task.parts, task.plan, task.pair, {}
    for group, units in unit_groups(parts, [plan.by]) if plan.by else ():
        pair = JudgeAndPanel.of(parts, task.judge, units, whole.question, whole.options)
        if len(pair.compared.unit):
            results[f"{group:g}" if isinstance(group, float | np.floating) else str(group)] = pair.comparison
    return results


def _measured(pairs: Mapping[str, JudgeAndPanel]) -> list[str]:
    return [name for name, pair in pairs.items() if np.isfinite(pair.judge.value)]


def pairing_of(task: TaskContext) -> Pairing:
    """Which judges are set against each other."""
    names = _measured(task.pairs)
    if task.plan.primary in names and len(names) > 2:
        return "primary"
    return "best" if len(names) > _MOST_PAIRED else "all"


def between_judges(task: TaskContext) -> dict[Pair, Estimate]:
    """Say which judge is better: the primary one against each other, or else every pair.

    Of many judges only the best is set against the rest. It was chosen from all pairs, so the intervals allow for all.
    """
    pairs, plan, names = task.pairs, task.plan, _measured(task.pairs)
    chosen = [pair for pair in combinations(names, 2) if plan.primary not in names or plan.primary in pair]
    if not chosen:
        return {}
    each = replace(Options(**plan.generalized()), confidence_level=1 - (1 - plan.level) / len(chosen))
    over = f"; simultaneous over {len(chosen)} pairs (Bonferroni)" if len(chosen) > 1 else ""
    if pairing_of(task) == "best":
        best = max(
            names,
            key=lambda name: pairs[name].judge.value * (1 if pairs[name].metric.higher_is_better else -1),
        )
        chosen = [(best, name) for name in names if name != best]
    found = {}
    for first, second in chosen:
        question = pairs[second if pairs[second].sample.own_scales else first].question
        with suppress(RatingsError):  # such as judges who share no item
            gap = paired_difference(task.parts, [first, second], None, question, each)
            found[first, second] = replace(gap, confidence_level=plan.level, method=gap.method + over)
    return found


def by_length(task: TaskContext) -> dict[str, LengthBias]:
    found = {
        name: length_bias(task.parts, pair.sample, task.plan.options()) for name, pair in task.pairs.items()
    }
    return {name: bias for name, bias in found.items() if bias}


def among_judges(task: TaskContext) -> Pairs:
    sample = take_sample(task.parts, np.flatnonzero(task.parts.roles == "judge"), any_scale=True).stratified()
    key = "spearman" if task.design.judge_scales else task.usual_metric
    return measures.rater_pairs(sample, {key: find_metric(key, task.design.scale)}, task.plan.options())


def repeatability(task: TaskContext) -> dict[str, Estimate]:
    """Each repeated rater's agreement with itself."""
    own_scales = task.design.judge_scales
    return {
        name: self_agreement(
            task.ratings, name, None if name in own_scales else task.usual_metric, **task.plan.shared()
        )
        for name, counts in task.design.raters.items()
        if counts.n_runs > 1 and counts.n_items and counts.role != "reference"
    }
