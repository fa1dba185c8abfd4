"""Each judge as a diagnostic test."""

from dataclasses import replace

from agreement.comparison import RULES, Accuracy, diagnostic_accuracy, threshold_of
from agreement.core import RatingsError, codes, with_code
from agreement.inference import unweighted
from agreement.matrix import Parts, RaterMatrix
from agreement.study.analysis import TaskContext
from agreement.study.measures import divides
from agreement.study.plan import Plan

SETTINGS = ("cutoff", "judge_cutoff", "against", "sensitivity")


def require_usable_cutoff(parts: Parts, plan: Plan) -> None:
    """A cut-off may suit only some criteria. One that suits none is a mistake."""
    if plan.cutoff is None or any(divides(scale, plan.cutoff) for scale in parts.scales):
        return
    if ordered := [scale for scale in parts.scales if scale.has_order]:
        threshold_of(ordered[0], plan.cutoff)
    raise RatingsError("labels with no order have no cut-off", "Leave it out, or declare their order.")


def applies(task: TaskContext) -> bool:
    """On request, for a yes or no whose positive label is known, and for two classes against a single standard."""
    design, plan = task.design, task.plan
    asked = any(getattr(plan, name) is not None for name in (*SETTINGS, "prevalence"))
    # Two labels always divide. If neither is known to be the finding, `diagnostic_accuracy` asks which is.
    has_two_classes = (design.scale.is_binary and not design.is_vote) or divides(design.scale, plan.cutoff)
    has_positive = design.scale.positive is not None and not design.is_vote
    has_standard = plan.against in (None, *RULES, *task.ratings.raters)
    return has_two_classes and has_standard and (asked or has_positive or not design.n_doubly_graded)


def of_each_judge(task: TaskContext) -> dict[str, Accuracy]:
    plan = task.plan
    return {
        name: diagnostic_accuracy(
            task.ratings,
            name,
            against=plan.against or "majority",
            cutoff=plan.cutoff,
            # Beside a judge on a scale of its own, the others keep the panel's cut-off.
            judge_cutoff=plan.judge_cutoff
            if pair.sample.own_scales or not task.design.judge_scales
            else None,
            prevalence=plan.prevalence,
            sensitivity=plan.sensitivity,
            **plan.generalized(),
        )
        for name, pair in task.pairs.items()
        if len(pair.compared.unit) and name != plan.against
    }


def as_graded(task: TaskContext) -> dict[str, Accuracy]:
    """The accuracy without its correction for selective grading, for the judges that have one."""
    corrected = {
        name: task.pairs[name]
        for name, accuracy in task.found["accuracy"].items()
        if with_code(accuracy.notes, *codes(shown="sensitivity"))
    }
    if not corrected:
        return {}
    return of_each_judge(replace(task, ratings=RaterMatrix(unweighted(task.parts)), pairs=corrected))
