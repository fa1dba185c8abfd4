"""The table of system scores, and the sentence that sums it up."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from agreement.core import NotedTable, counted, in_json, noun, plot_intervals, with_code
from agreement.protocols.differences import CHANGES
from agreement.protocols.graded_groups import Grader

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WHOSE = {"physicians": "{noun.physicians}'", "corrected": "corrected", "judge": "uncorrected judge's"}
_METHODS = {
    "selection-weights": "weighted by the inverse of the estimated grading rates",
    "physician-adjusted": "adjusted for the {noun.physician}",
}
_WHY_UNTESTED = {
    "confounded": "they were graded by different {noun.physicians}",
    "ungraded-stratum": "the graded items cannot stand for the rest",
}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SystemScores(NotedTable):
    """The result of `system_scores`. It is indexed as its table of `scores` is.

    Attributes
    ----------
    scores : DataFrame
        By group, with ``value``, ``low`` and ``high``.
    grader : {"physicians", "corrected", "judge"}
        Whose scores ``value`` holds.
    differences : DataFrame
        By ``(first, second)``: first minus second, with the ``conclusion`` from its simultaneous interval,
        ``joint_low`` to ``joint_high``. With a judge, also the judge's and the physicians' own, the judge's
        ``distortion`` of it, the ``fate`` of the judge's conclusion, and whether that ``survives``: None
        if its fate is unclear. Beside an estimate that is adjusted for the physician stands the ``unadjusted`` one.
    ranking_survives : bool or None
        False if the correction is shown to overturn the judge's order of some pair. Otherwise True, also for tied
        systems; or None if some pair is untested, or an order that the judge shows is not confirmed.
    correction_made : bool
        Whether the judge's scores entered any mean. They do not if physicians graded every item.
    trend : DataFrame
        With ``order=``, the slope of the score, by grader.
    method : str
    notes : tuple of Note
    """

    scores: pd.DataFrame
    grader: Grader
    differences: pd.DataFrame
    ranking_survives: bool | None
    correction_made: bool
    trend: pd.DataFrame
    method: str

    @cached_property
    @in_json
    def conclusion(self) -> str:
        """The text of `cite`."""
        return self.cite()

    def cite(self) -> str:
        """Say in a sentence what the comparison of groups shows."""
        gaps = self.differences
        if not len(gaps) or gaps["conclusion"].isna().all():
            why = next(
                (f": {_WHY_UNTESTED[note.code]}" for note in with_code(self.notes, *_WHY_UNTESTED)), ""
            )
            return f"No difference between groups could be tested{why.format(noun=noun)}."
        tested = gaps.dropna(subset=["conclusion"])
        shown = int((tested["conclusion"] != "undecided").sum())
        whose = _WHOSE[
            "physicians" if self.grader == "corrected" and not self.correction_made else self.grader
        ]
        steps = [_METHODS[code] for code in _METHODS if with_code(self.notes, code)]
        how = f", {' and '.join(steps)}," if steps else ""
        subject = f"The {whose} scores{how}".format(noun=noun)
        found = f"{subject} show a difference in {shown:,} of {counted(len(tested), 'pair')}."
        return f"{found} {self._judges_conclusions()}" if self.grader == "corrected" else found

    def _judges_conclusions(self) -> str:
        fates = self.differences["fate"].value_counts()
        if not len(fates):
            return "The judge's conclusions could not be tested."
        if set(fates.index) == {"undecided"}:
            return "The judge's show none either, so there is no ranking to overturn."
        against = "the correction" if self.correction_made else f"the {noun.physicians}' grading"
        changes = {kind: int(fates[kind]) for kind in CHANGES if kind in fates}
        sentences = (
            [f"The judge's ranking does not survive {against}."] if self.ranking_survives is False else []
        )
        if changes:
            detail = "; ".join(f"{count:,} {kind}" for kind, count in changes.items())
            pairs = f"{sum(changes.values()):,} of {counted(fates.sum(), 'pair')}"
            sentences.append(f"The judge's conclusion changes in {pairs} ({detail}).")
        else:
            sentences.append(f"No conclusion of the judge's is overturned by {against}.")
        unclear = self.differences.loc[self.differences["fate"] == "unclear", "conclusion"]
        if unconfirmed := int((unclear == "undecided").sum()):
            sentences.append(
                f"In {counted(unconfirmed, 'pair')} the judge shows a difference that is not confirmed."
            )
        if missed := len(unclear) - unconfirmed:
            sentences.append(
                f"In {counted(missed, 'pair')} the judge misses a difference, perhaps by chance."
            )
        return " ".join(sentences)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each group's mean with its interval. For pandas' own plots, use ``.to_frame().plot``."""
        return plot_intervals(self.scores, f"Mean score ({self.grader})", ax)
