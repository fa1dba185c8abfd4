"""Each judge against the panel, and what stands beside the verdict."""

import numpy as np

from agreement.coefficients import self_agreement
from agreement.comparison import JUDGE, Comparison, JudgeAndPanel, errors_at, pair_judges, rounded_up
from agreement.core import Estimate
from agreement.matrix import Parts, RaterMatrix, parts_of, tuned_units, unit_groups
from agreement.study.analyses import measures
from agreement.study.analyses.design import physicians_per_unit
from agreement.study.plan import Plan
from agreement.study.results import Design, JudgeDetail, SideBySide


def pair_all(ratings: RaterMatrix, plan: Plan) -> dict[str, JudgeAndPanel]:
    """Pair every judge with the panel, the primary one first."""
    if not ratings.judges or not ratings.panel:
        return {}
    judges = plan.in_order(ratings.judges)
    return pair_judges(parts_of(ratings), judges, None, plan.primary, plan.question(), plan.options())


def judge_detail(parts: Parts, pair: JudgeAndPanel, plan: Plan) -> JudgeDetail:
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
        confusion=measures.cross_table(compared, JUDGE) if len(compared.unit) else None,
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
