"""The table of system scores, and the sentence that sums it up."""

from typing import TYPE_CHECKING

import pandas as pd

from agreement.core import counted, plot_intervals
from agreement.protocols.averages import Grader
from agreement.protocols.tables import NotedTable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WHOSE = {"physicians": "physicians'", "corrected": "corrected", "judge": "uncorrected judge's"}


class SystemScores(NotedTable):
    """The result of `system_scores`: a DataFrame indexed by group, with ``value``, ``low`` and ``high``.

    Attributes
    ----------
    grader : {"physicians", "corrected", "judge"}
        Whose scores ``value`` holds.
    differences : DataFrame
        By ``(first, second)``: first minus second, with its ``conclusion``. With a judge, also the judge's and
        the physicians' own, the judge's ``distortion`` of it, and whether the judge's conclusion ``survives``.
    ranking_survives : bool or None
        Whether the judge ranks the groups as the corrected scores do. None if some group has no correction.
    trend : DataFrame
        With ``order=``, the slope of the score, by grader.
    method : str
    notes : tuple of Note
    """

    _metadata = [*NotedTable._metadata, "grader", "differences", "ranking_survives", "trend"]  # noqa: RUF012
    grader: Grader
    differences: pd.DataFrame
    ranking_survives: bool | None
    trend: pd.DataFrame

    def cite(self) -> str:
        """Say in a sentence what the comparison of groups shows."""
        gaps = self.differences
        if not len(gaps) or gaps["conclusion"].isna().all():
            return "No difference between groups could be tested."
        tested = gaps.dropna(subset=["conclusion"])
        shown = int((tested["conclusion"] != "undecided").sum())
        found = f"The {_WHOSE[self.grader]} scores show a difference in {shown:,} of {counted(len(tested), 'pair')}."
        if self.ranking_survives is None:
            return found
        both = tested.dropna(subset=["survives"])
        changed = both[~both["survives"].astype(bool)]
        lost = int((changed["conclusion"] == "undecided").sum())
        new = int((changed["judge_conclusion"] == "undecided").sum())
        kinds = {"reversed": len(changed) - lost - new, "no longer shown": lost, "newly shown": new}
        detail = "; ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
        return (
            f"{found} The judge's ranking {'survives' if self.ranking_survives else 'does not survive'} the "
            f"correction, and its conclusion is unchanged in {len(both) - len(changed):,} of "
            f"{counted(len(both), 'pair')}{f' ({detail})' if detail else ''}."
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":  # type: ignore[override]
        """Draw each group's mean with its interval. For pandas' own plots, use ``.to_frame().plot``."""
        return plot_intervals(self.to_frame(), f"Mean score ({self.grader})", ax)

    def _heading(self) -> str:
        return f"{self.cite()} {super()._heading()}".strip()

    def _details(self) -> list[str]:
        return [self.cite(), *super()._details()]
