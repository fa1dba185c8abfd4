"""The tables that score systems on weighted rubrics."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from agreement.core import Notes, Result, listed, plot_intervals

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True, repr=False)
class RubricScores(Result):
    """What one grader's rubric scores say about each group. Every table has ``value``, ``low`` and ``high``.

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
    notes: Notes
    method: str

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each group's score with its interval."""
        return plot_intervals(self.scores, "Rubric score", ax)

    def _heading(self) -> str:
        return f"Rubric scores, graded by {listed(self.graders)}."
