"""Splitting ratings into the tasks or criteria that are analysed one by one."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from agreement.core import Bools, Fault, Note, Notes, RatingsError, counted, listed, suggestion, warning
from agreement.matrix import (
    Parts,
    RaterMatrix,
    id_text,
    parts_of,
    rater_indices,
    strata_names,
    subset,
    unit_groups,
)
from agreement.readers import with_steps_inferred_again
from agreement.study.plan import Plan

WHOLE = "all"
_MOST_CRITERIA = 50
# Past a dozen criteria, those with a handful of items each say nothing alone.
_FEW_CRITERIA, _FEW_ITEMS = 12, 10
_WITHIN_EACH = (
    "Chance agreement is taken within each, and the result is an average that need not hold for every one."
)


def chosen_tasks(parts: Parts, plan: Plan) -> Parts:
    """Keep the tasks or criteria that the plan names, with a count of the rest."""
    if plan.tasks is None:
        return parts
    names = strata_names(parts) or (("task",) if "task" in parts.attributes else ("criterion",))
    if names == ("criterion",) and not len(parts.criteria):
        raise RatingsError(
            f"the ratings have no tasks or criteria, so {listed(plan.tasks)} cannot be chosen",
            "Name the column that holds them as the criterion, or choose no tasks.",
        )
    groups = {id_text(key): units for key, units in unit_groups(parts, names[:1])}
    if unknown := [task for task in plan.tasks if task not in groups]:
        raise RatingsError(
            Fault(f"there is no {names[0]} {task!r}", suggestion(task, groups)) for task in unknown
        )
    keep = np.logical_or.reduce([groups[task] for task in plan.tasks])[parts.rating_unit]
    if keep.all():
        return parts
    others = listed(name for name in groups if name not in plan.tasks)
    note = f"The analysis left out {int(np.isfinite(parts.score[~keep]).sum()):,} scores on {others}."
    return _part(parts, keep, Note("tasks-left-out", note))


def without_raters(parts: Parts, plan: Plan) -> Parts:
    """Drop the raters that the plan leaves out, with a count of their scores."""
    if not plan.leave_out:
        return parts
    names = list(dict.fromkeys(plan.leave_out))
    keep = ~np.isin(parts.rating_rater, rater_indices(parts, names))
    if not keep.any():
        raise RatingsError(f"leaving out {listed(names)} leaves no scores", "Keep at least two raters.")
    scores = counted(int(np.isfinite(parts.score[~keep]).sum()), "score")
    note = Note("raters-left-out", f"The analysis left out {scores} by {listed(names, len(names))}.")
    return _part(parts, keep, note, then=with_steps_inferred_again)


def _part(
    parts: Parts, keep: Bools, *notes: Note, then: Callable[[Parts], Parts] = lambda piece: piece
) -> Parts:
    """Scores that are left out may have decided what was graded, so the selection weights must still see them."""
    whole, units = parts.cache.get("origin") or (parts, np.arange(len(parts.unit_item)))
    piece = then(replace(subset(parts, keep), notes=(*parts.notes, *notes)))
    piece.cache["origin"] = whole, units[np.unique(parts.rating_unit[keep])]
    return piece


def on_the_panels_scale(ratings: RaterMatrix) -> RaterMatrix:
    """Drop the judges on scales of their own, unless there is nobody else."""
    parts = parts_of(ratings)
    own = np.isin(parts.raters, list(parts.judge_scales))[parts.rating_rater]
    return RaterMatrix(_part(parts, ~own)) if own.any() and not own.all() else ratings


def split(parts: Parts, plan: Plan) -> tuple[str, dict[str, Parts], Notes]:
    """Return what the ratings are split by, the piece of each task or criterion, and a note if any are pooled.

    Criteria that are too many or too small to stand alone are pooled. Ratings that are not split are one piece.
    """
    names, said = strata_names(parts), ""
    if names and plan.pool:
        names, said = (), "Tasks and criteria are pooled on request."
    elif "criterion" in names and plan.pool is None and _too_many_criteria(parts):
        why = "are too many" if len(parts.criteria) > _MOST_CRITERIA else "have too few items"
        names = names[:-1]
        said = f"The {len(parts.criteria):,} criteria {why} to report one by one, so they are pooled."
    groups = unit_groups(parts, names) if names else ()
    pieces = {group_name(key): _part(parts, units[parts.rating_unit]) for key, units in groups}
    notes = (warning("pooled", f"{said} {_WITHIN_EACH}"),) if said else ()
    return "".join(names[-1:]), pieces or {WHOLE: parts}, notes


def group_name(key: object) -> str:
    return ": ".join(map(id_text, key)) if isinstance(key, tuple) else id_text(key)


def _too_many_criteria(parts: Parts) -> bool:
    sizes = pd.Series(parts.unit_criterion).value_counts()
    return len(sizes) > _MOST_CRITERIA or (len(sizes) > _FEW_CRITERIA and sizes.median() < _FEW_ITEMS)
