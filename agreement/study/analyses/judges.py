"""Each judge against the panel, and what stands beside the verdict."""

from collections.abc import Mapping

import numpy as np

from agreement.coefficients import self_agreement
from agreement.comparison import JUDGE, Comparison, JudgeAndPanel, errors_at, pair_judges, rounded_up
from agreement.core import Estimate
from agreement.matrix import Parts, RaterMatrix, parts_of, tuned_units, unit_groups
from agreement.study.analyses import measures
from agreement.study.analyses.design import physicians_per_unit
from agreement.study.plan import Plan
from agreement.study.results import Design, JudgeDetail, SideBySide, WithoutPhysician

# Each physician left out costs one more comparison for each judge.
_MOST_LEFT_OUT, _MOST_COMPARISONS = 12, 36


def pair_all(ratings: RaterMatrix, plan: Plan) -> dict[str, JudgeAndPanel]:
    """Pair every judge with the panel, the primary one first."""
    if not ratings.judges or not ratings.panel:
        return {}
    judges = plan.in_order(ratings.judges)
    return pair_judges(parts_of(ratings), judges, None, plan.primary, plan.question(), plan.options())


def without_each_physician(pairs: Mapping[str, JudgeAndPanel]) -> dict[str, dict[str, WithoutPhysician]]:
    """Leave out each of the busiest physicians. Of many judges, the primary one and those who passed come first."""
    results: dict[str, dict[str, WithoutPhysician]] = {}
    for name in sorted(
        pairs, key=lambda name: (pairs[name].n_exploratory > 0, pairs[name].verdict != "non-inferior")
    ):
        pair = pairs[name]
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
    n_tuned = int((doubly & tuned_units(parts, comparison.name)).sum())
    n_compared = int(compared.case_sizes.sum()) if pair.has_baseline else 0
    beside = measures.closeness_metrics(compared) if len(compared.unit) else {}
    return JudgeDetail(
        n_tuned=n_tuned,
        n_unscored=int(doubly.sum()) - n_tuned - n_compared,
        n_compared=n_compared,
        smallest_margin=rounded_up(comparison.smallest_margin),
        measures={
            key: SideBySide(metric.label, metric.is_share, *pair.side_by_side(metric))
            for key, metric in beside.items()
        },
        confusion=measures.cross_table(compared, JUDGE)
        if len(compared.unit) and not compared.own_scales
        else None,
        without_each=without_each,
        subgroups=_subgroups(parts, comparison.name, plan) if pair.has_baseline else {},
        cutoff_errors=dict(errors_at(pair, plan.cutoff))
        if plan.cutoff is not None and pair.has_baseline
        else {},
    )


def _subgroups(parts: Parts, judge: str, plan: Plan) -> dict[str, Comparison]:
    results = {}
    for group, units in unit_groups(parts, [plan.by]) if plan.by else ():
        pair = JudgeAndPanel.of(parts, judge, units, plan.question(), plan.options())
        if pair.has_baseline:
            results[f"{group:g}" if isinstance(group, float | np.floating) else str(group)] = pair.comparison
    return results


def repeatability(ratings: RaterMatrix, design: Design, metric: str, plan: Plan) -> dict[str, Estimate]:
    """Each repeated rater's agreement with itself."""
    return {
        name: self_agreement(ratings, name, metric, **plan.shared())
        for name, counts in design.raters.items()
        if counts.n_runs > 1 and counts.n_items and counts.role != "reference"
    }
