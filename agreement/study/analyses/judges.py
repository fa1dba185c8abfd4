"""Each judge against the panel, and what stands beside the verdict."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from agreement.coefficients import Metric, self_agreement
from agreement.comparison import (
    JUDGE,
    Comparison,
    JudgeAndPanel,
    Question,
    errors_at,
    pair_judges,
    paired_difference,
    rounded_up,
)
from agreement.core import Estimate, RatingsError
from agreement.inference import Options, Sample
from agreement.matrix import Parts, RaterMatrix, has_unnamed, parts_of, tuned_units, unit_groups
from agreement.study.analyses import measures
from agreement.study.analyses.design import physicians_per_unit
from agreement.study.plan import Plan
from agreement.study.results import (
    PLAIN_JACKKNIFE,
    UNWEIGHTED,
    Design,
    JudgeDetail,
    Pair,
    Pairing,
    SideBySide,
    Variant,
    WithoutPhysician,
)

# Each physician left out costs one more comparison for each judge.
_MOST_LEFT_OUT, _MOST_COMPARISONS = 12, 36
_MOST_PAIRED = 6


@dataclass(frozen=True, kw_only=True)
class _OnEitherScale(Question):
    """One question for a family of judges, of whom some may be on scales of their own."""

    of_order: Question

    def metric_for(self, sample: Sample) -> Metric:
        return self.of_order.metric_for(sample) if sample.own_scales else super().metric_for(sample)


def pair_all(ratings: RaterMatrix, design: Design, plan: Plan, n_tasks: int) -> dict[str, JudgeAndPanel]:
    """Pair every judge with the panel, or else with the reference, the primary one first."""
    if not ratings.judges or not (ratings.panel or design.standard):
        return {}
    question, of_order = plan.question(), plan.question_of_order(design.scale)
    pairs = pair_judges(
        parts_of(ratings),
        plan.in_order(ratings.judges),
        None,
        plan.primary,
        _OnEitherScale(**vars(question), of_order=of_order),
        Options(**plan.generalized()),
    )
    return {
        name: replace(
            pair,
            question=of_order if pair.sample.own_scales else question,
            n_tasks=n_tasks if plan.simultaneous else 1,
        )
        for name, pair in pairs.items()
    }


def _measured(pairs: Mapping[str, JudgeAndPanel]) -> list[str]:
    return [name for name, pair in pairs.items() if np.isfinite(pair.judge.value)]


def pairing_of(pairs: Mapping[str, JudgeAndPanel], plan: Plan) -> Pairing:
    """Which judges are set against each other."""
    names = _measured(pairs)
    if plan.primary in names and len(names) > 2:
        return "primary"
    return "best" if len(names) > _MOST_PAIRED else "all"


def between_judges(parts: Parts, pairs: Mapping[str, JudgeAndPanel], plan: Plan) -> dict[Pair, Estimate]:
    """Say which judge is better: the primary one against each other, or else every pair.

    Of many judges only the best is set against the rest. It was chosen from all pairs, so the intervals allow for all.
    """
    names = _measured(pairs)
    chosen = [pair for pair in combinations(names, 2) if plan.primary not in names or plan.primary in pair]
    if not chosen:
        return {}
    each = replace(Options(**plan.generalized()), confidence_level=1 - (1 - plan.level) / len(chosen))
    over = f"; simultaneous over {len(chosen)} pairs (Bonferroni)" * (len(chosen) > 1)
    if pairing_of(pairs, plan) == "best":
        best = max(
            names,
            key=lambda name: pairs[name].judge.value * (1 if pairs[name].metric.higher_is_better else -1),
        )
        chosen = [(best, name) for name in names if name != best]
    found = {}
    for first, second in chosen:
        question = pairs[second if pairs[second].sample.own_scales else first].question
        with suppress(RatingsError):  # such as judges who share no item
            gap = paired_difference(parts, [first, second], None, question, each)
            found[first, second] = replace(gap, confidence_level=plan.level, method=gap.method + over)
    return found


def without_each_physician(pairs: Mapping[str, JudgeAndPanel]) -> dict[str, dict[str, WithoutPhysician]]:
    """Leave out each of the busiest physicians. Of many judges, the primary one and those who passed come first."""
    results: dict[str, dict[str, WithoutPhysician]] = {}
    for name in sorted(
        pairs, key=lambda name: (pairs[name].n_exploratory > 0, pairs[name].verdict != "non-inferior")
    ):
        pair = pairs[name]
        if has_unnamed(pair.sample.parts, pair.sample.raters):
            continue
        physicians = pair.compared.active_raters[1:]
        load = np.bincount(pair.compared.rater, pair.compared.weight)[physicians]
        busiest = np.sort(physicians[np.argsort(-load, kind="stable")[:_MOST_LEFT_OUT]])
        if not pair.has_baseline or sum(map(len, results.values())) + len(busiest) > _MOST_COMPARISONS:
            continue
        rests = ((pair.sample.raters[index], pair.without(index)) for index in busiest)
        results[name] = {
            physician: WithoutPhysician(rest.difference, rest.verdict)
            for physician, rest in rests
            if rest.verdict
        }
    return results


def judge_detail(
    parts: Parts, pair: JudgeAndPanel, plan: Plan, without_each: Mapping[str, WithoutPhysician]
) -> JudgeDetail:
    comparison, compared = pair.comparison, pair.compared
    doubly = physicians_per_unit(parts) >= 2
    if parts.weight is not None:  # the others are left out for everyone
        doubly &= np.asarray(parts.attributes[parts.weight], dtype=float) > 0
    n_tuned = int((doubly & tuned_units(parts, comparison.name)).sum())
    n_compared = int(compared.case_sizes.sum()) if pair.has_baseline else 0
    in_points = len(compared.unit) > 0 and not compared.own_scales
    beside = measures.closeness_metrics(compared) if in_points else {}
    return JudgeDetail(
        definition=pair.metric,
        n_tuned=n_tuned,
        n_unscored=int(doubly.sum()) - n_tuned - n_compared,
        n_compared=n_compared,
        smallest_margin=rounded_up(comparison.smallest_margin),
        passes_if_recalibrated=comparison.passes_if_recalibrated,
        variants=_variants(pair),
        measures={
            key: SideBySide(metric.label, metric.is_share, *pair.side_by_side(metric), metric.references)
            for key, metric in beside.items()
        },
        confusion=measures.cross_table(compared, JUDGE) if in_points else None,
        without_each=without_each,
        subgroups=_subgroups(parts, pair, plan),
        cutoff_errors=dict(errors_at(pair, plan.cutoff))
        if plan.cutoff is not None and pair.has_baseline and in_points
        else {},
    )


def _variants(pair: JudgeAndPanel) -> dict[str, Variant]:
    """The default interval has adjustments of its own, and the plain jackknife is the one that a reviewer knows."""
    found: dict[str, JudgeAndPanel | Comparison] = {}
    if pair.judge.n_items:
        plain = replace(pair, options=replace(pair.options, method="jackknife"))
        if plain.judge.method != pair.judge.method:  # some statistics are always bootstrapped
            found[PLAIN_JACKKNIFE] = plain
    if as_graded := pair.comparison.unweighted:
        found[UNWEIGHTED] = as_graded
    return {
        name: Variant(other.judge, other.panel, other.difference, other.bias, other.agreement_verdict)
        for name, other in found.items()
    }


def _subgroups(parts: Parts, whole: JudgeAndPanel, plan: Plan) -> dict[str, Comparison]:
    results = {}
    for group, units in unit_groups(parts, [plan.by]) if plan.by else ():
        pair = JudgeAndPanel.of(parts, whole.sample.raters[JUDGE], units, whole.question, whole.options)
        if len(pair.compared.unit):
            results[f"{group:g}" if isinstance(group, float | np.floating) else str(group)] = pair.comparison
    return results


def repeatability(ratings: RaterMatrix, design: Design, metric: str, plan: Plan) -> dict[str, Estimate]:
    """Each repeated rater's agreement with itself."""
    return {
        name: self_agreement(ratings, name, None if name in design.judge_scales else metric, **plan.shared())
        for name, counts in design.raters.items()
        if counts.n_runs > 1 and counts.n_items and counts.role != "reference"
    }
