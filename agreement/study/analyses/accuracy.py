"""Each judge as a diagnostic test."""

from collections.abc import Mapping

from agreement.comparison import RULES, Accuracy, JudgeAndPanel, diagnostic_accuracy, threshold_of
from agreement.core import RatingsError, with_code
from agreement.inference import unweighted
from agreement.matrix import Parts, RaterMatrix, Scale, parts_of
from agreement.study.plan import Plan
from agreement.study.results import CORRECTIONS, Design

ACCURACY_SETTINGS = ("cutoff", "judge_cutoff", "against", "prevalence", "sensitivity")


def divides(scale: Scale, cutoff: float | str | None) -> bool:
    """Whether the cut-off makes some scores positive and some negative. Two levels need none."""
    try:
        threshold_of(scale, cutoff)
    except RatingsError:
        return False
    return scale.has_order


def require_usable_cutoff(parts: Parts, plan: Plan) -> None:
    """A cut-off may suit only some criteria. One that suits none is a mistake."""
    if plan.cutoff is None or any(divides(scale, plan.cutoff) for scale in parts.scales):
        return
    if ordered := [scale for scale in parts.scales if scale.has_order]:
        threshold_of(ordered[0], plan.cutoff)
    raise RatingsError("labels with no order have no cut-off", "Leave it out, or declare their order.")


def of_each_judge(
    ratings: RaterMatrix, design: Design, pairs: Mapping[str, JudgeAndPanel], plan: Plan
) -> dict[str, Accuracy]:
    """On request, and wherever a yes or no is set against a single standard."""
    asked = any(getattr(plan, name) is not None for name in ACCURACY_SETTINGS)
    # Two labels always divide. If neither is known to be the finding, `diagnostic_accuracy` asks which is.
    has_two_labels = design.scale.is_binary and not design.is_vote
    if not (has_two_labels or divides(design.scale, plan.cutoff)) or (design.n_doubly_graded and not asked):
        return {}
    if plan.against is not None and plan.against not in ratings.raters and plan.against not in RULES:
        return {}  # this task lacks that rater
    return {
        name: diagnostic_accuracy(
            ratings,
            name,
            against=plan.against or "majority",
            cutoff=plan.cutoff,
            # Beside a judge on a scale of its own, the others keep the panel's cut-off.
            judge_cutoff=plan.judge_cutoff if pair.sample.own_scales or not design.judge_scales else None,
            prevalence=plan.prevalence,
            sensitivity=plan.sensitivity,
            **plan.generalized(),
        )
        for name, pair in pairs.items()
        if len(pair.compared.unit) and name != plan.against
    }


def as_graded(
    ratings: RaterMatrix,
    design: Design,
    pairs: Mapping[str, JudgeAndPanel],
    plan: Plan,
    corrected: Mapping[str, Accuracy],
) -> dict[str, Accuracy]:
    """The accuracy without its correction for selective grading, for the judges that have one."""
    chosen = {name: pairs[name] for name, found in corrected.items() if with_code(found.notes, *CORRECTIONS)}
    return of_each_judge(RaterMatrix(unweighted(parts_of(ratings))), design, chosen, plan) if chosen else {}
