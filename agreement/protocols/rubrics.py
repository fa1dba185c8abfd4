"""Scoring systems on weighted rubrics."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from agreement.core import (
    NOT_IN_JSON,
    Ints,
    Note,
    Notes,
    RatingsError,
    Result,
    counted,
    listed,
    noun,
    plot_intervals,
    warning,
    with_code,
    without_code,
)
from agreement.inference import Options
from agreement.matrix import (
    Parts,
    RaterMatrix,
    as_list,
    id_text,
    labels,
    parts_of,
    rater_indices,
    require_scores,
    tuned_units,
)
from agreement.protocols.rubric_tables import Responses
from agreement.protocols.scales import on_one_scale
from agreement.protocols.systems import compare_groups, group_names
from agreement.protocols.tables import distinct, indexed
from agreement.protocols.totals import POINTS, is_rubric, rubric_totals

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BOUNDS = ["value", "low", "high"]


@dataclass(frozen=True, kw_only=True, repr=False)
class RubricScores(Result):
    """What one grader's rubric scores say about each group. Every table has ``value``, ``low`` and ``high``.

    Only `scores` and `differences` can be adjusted for the physician. Where they are, the other tables are empty.

    Attributes
    ----------
    scores : DataFrame
        The mean score by group, clipped to 0..1, with the ``unclipped`` mean.
    differences : DataFrame
        Of unclipped means, by ``(first, second)``, as in `system_scores`.
    worst_at_k : DataFrame
        By group and k. Empty if no prompt was answered twice and no k was asked for.
    losses : DataFrame
        By group and category: the share of the possible points lost, as ``missed`` (positive criteria not met)
        plus ``penalised`` (negative ones met). A group's losses sum to 1 minus its unclipped score.
    below_threshold : DataFrame
        The share of each group's responses that score under the threshold.
    unreached_cases : DataFrame
        The cases in which no group's mean score reaches the threshold, the control's aside, with the ``best``
        score and whose it is. It has no intervals.
    higher_is_worse : bool
        If so, all is turned round: the worst of k is the highest, the threshold is the highest safe score,
        ``below_threshold`` is the share above it, and points are lost by meeting positive criteria.
    graders : tuple of str
    threshold : float or None
    control : str or None
    confidence_level : float
    method : str
    notes : tuple of Note
    """

    scores: pd.DataFrame
    differences: pd.DataFrame
    worst_at_k: pd.DataFrame
    losses: pd.DataFrame
    below_threshold: pd.DataFrame
    unreached_cases: pd.DataFrame
    higher_is_worse: bool
    graders: tuple[str, ...]
    threshold: float | None
    control: str | None
    confidence_level: float = field(metadata=NOT_IN_JSON)
    notes: Notes
    method: str

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each group's score with its interval."""
        return plot_intervals(self.scores, "Rubric score", ax)

    def _heading(self) -> str:
        return f"Rubric scores, graded by {listed(self.graders)}."


def rubric_scores(
    ratings: RaterMatrix,
    *,
    by: str | Sequence[str] | None = None,
    grader: str | None = None,
    k: int | Iterable[int] | None = None,
    deductions: str | None = None,
    threshold: float | None = None,
    control: object = None,
    confidence_level: float = 0.95,
) -> RubricScores:
    r"""Score responses against weighted rubrics, as HealthBench does, with intervals by case and cluster.

    A response's score is the points of the criteria met, negative ones too, over the sum of the positive
    points. Only means are clipped to 0..1. A response with an ungraded criterion, or with no positive points,
    has no score and is counted in the notes. Worst-at-k is, for a prompt's n scores s in rising order,
    :math:`\sum_i s_i \binom{n - i}{k - 1} / \binom{n}{k}`, averaged over the prompts with at least k responses.

    Parameters
    ----------
    ratings : RaterMatrix
        Criteria scored 0 or 1, with their signed weights in an attribute named ``points``. Select first for a
        subset, such as ``ratings.select(subset="hard")``.
    by : str or list of str, optional
        By default ``"system"``, if there is one. Groups of the first name are compared. A name that varies
        between criteria, such as an axis, scores each part of a rubric on its own points.
    grader : str, optional
        By default the panel, or else the only judge. For a judge corrected by physicians, see `system_scores`.
    k : int or list of int, optional
        By default from 1 to the most responses that a prompt has, up to 16.
    deductions : str, optional
        The attribute that names why points are lost. By default ``"axis"``, if there is one.
    threshold : float, optional
        The lowest safe score, such as 0.6; with ``higher="worse"``, the highest.
    control : optional
        As in `system_scores`.
    confidence_level : float, default 0.95

    Returns
    -------
    RubricScores
        With ``scores``, ``differences``, ``worst_at_k``, ``losses``, ``below_threshold``, ``unreached_cases``
        and ``notes``.

    References
    ----------
    Arora et al. (2025), HealthBench, arXiv:2505.08775.

    Examples
    --------
    >>> import agreement as ag, pandas as pd
    >>> grades = pd.DataFrame({"item": list("aabb"), "case": "p1", "criterion": ["dose", "harm"] * 2})
    >>> grades = grades.assign(points=[10, -5] * 2, rater="gpt", score=[1, 0, 1, 1])
    >>> result = ag.rubric_scores(ag.rater_matrix(grades, scale="0..1", judges="gpt"))
    >>> result.scores["value"].tolist(), result.worst_at_k["value"].tolist()
    ([0.75], [0.75, 0.5])
    """
    parts = require_scores(parts_of(ratings), "a rubric score")
    level = Options(confidence_level=confidence_level).confidence_level
    if not is_rubric(parts):
        raise RatingsError(
            "these ratings hold no weighted rubric",
            f"Give each row a criterion, and its signed weight in a column named {POINTS}.",
        )
    if threshold is not None and not (isinstance(threshold, Real) and -math.inf < threshold <= 1):
        raise RatingsError(f"threshold={threshold!r} is not a rubric score", "For 60%, give 0.6.")
    if by is None and "system" not in parts.attributes:
        parts = replace(
            parts, attributes={**parts.attributes, "system": labels(["all"] * len(parts.unit_item))}
        )
    names = group_names("system" if by is None else by)
    if "criterion" in names:
        raise RatingsError("a single criterion has no rubric score", 'Pass deductions="criterion".')
    parts, _ = on_one_scale(parts, [grader or ""])
    raters = _graders(parts, grader)
    totals = rubric_totals(parts, names)
    summed = totals.parts
    if np.isnan(summed.score[np.isin(summed.rating_rater, raters)]).all():
        problem = " ".join(
            [f"{listed(parts.raters[raters])} scored no whole rubric.", *without_code(totals.notes, "rubric")]
        )
        raise RatingsError(problem.rstrip("."), "Check the points, and that each criterion has a score.")
    # The notes count what this grader lacks, whatever the others do.
    notes = list(without_code(totals.notes, "incomplete-totals"))
    for name in parts.raters[raters]:
        if seen := len(np.unique(summed.unit_case[tuned_units(summed, name)])):
            text = f"{name} was tuned on {counted(seen, 'case')} that it scores here."
            notes.append(warning("tuned", text))

    compared = compare_groups(summed, raters, False, names, level, control)
    scores = compared.to_frame().assign(unclipped=compared["value"])
    responses = Responses(parts, totals, raters, names, level)
    control_name = None if control is None else id_text(as_list(control)[0])
    worst, losses, below = (indexed({}, names) for _ in range(3))
    unreached = pd.DataFrame(columns=["best", names[0]])
    if with_code(compared.notes, "physician-adjusted", "confounded"):
        text = (
            f"which {noun.physician} graded depends on {names[0]}, and only means can be adjusted for that. So "
            f"worst-at-k, the losses and the results for a threshold are given only when one {names[0]} is "
            f"selected, and can be compared only if {noun.physicians} were in fact assigned at random."
        )
        advice = f"Use ratings.select({names[0]}=NAME), or --where {names[0]}=NAME."
        table_notes = [warning("unequal-graders", text, advice)]
    else:
        worst, table_notes = responses.worst_at_k(k)
        losses = responses.losses(deductions)
        if threshold is not None:
            below, unreached = responses.below(threshold), responses.unreached(threshold, control_name)
    if responses.sign < 0:
        text = "The worst of k is the highest score, and a score fails a threshold by lying above it."
        notes.append(Note("direction", text))
    if any((table[_BOUNDS] < 0).any(axis=None) for table in (scores, worst)):
        text = "Means and bounds below 0 are clipped to 0. Differences use the unclipped means."
        notes.append(Note("clipped", text))
    return RubricScores(
        scores=_clipped(scores),
        differences=compared.differences,
        worst_at_k=_clipped(worst),
        losses=losses,
        below_threshold=below,
        unreached_cases=unreached,
        higher_is_worse=responses.sign < 0,
        graders=tuple(parts.raters[raters]),
        threshold=threshold,
        control=control_name,
        confidence_level=level,
        method=compared.method,
        notes=distinct([*notes, *compared.notes, *table_notes]),
    )


def _graders(parts: Parts, grader: str | None) -> Ints:
    if grader is not None:
        return rater_indices(parts, [grader])
    panel = np.flatnonzero(parts.roles == "panel")
    if not len(panel) and len(parts.raters) > 1:
        raise RatingsError(
            "there are several judges and no panel", f"Name a grader=, from: {listed(parts.raters)}."
        )
    return panel if len(panel) else np.arange(1)


def _clipped(table: pd.DataFrame) -> pd.DataFrame:
    """Clip at 0. An interval wholly below 0 would be left with no width, so it is not given."""
    clipped = table.copy()
    clipped[_BOUNDS] = table[_BOUNDS].clip(lower=0)
    clipped.loc[table["high"] <= 0, ["low", "high"]] = np.nan
    return clipped
