"""The leaderboard of one grader's votes, and the sentences that sum it up."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from agreement.core import Estimate, Notes, Result, counted, in_json, noun, plot_intervals
from agreement.protocols.differences import CHANGES

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PreferenceScores(Result):
    """The result of `preference_scores`. An estimate that the votes cannot give is NaN, with the reason.

    Attributes
    ----------
    judge : str or None
        Whose votes these are. None for the physicians'.
    strengths : DataFrame
        By system, the strongest first. ``value``, ``low`` and ``high`` are Bradley-Terry logits that sum to 0.
        ``best_rank`` to ``worst_rank`` is the range of its ``rank``, for all systems together. ``net_wins`` is wins
        minus losses over ``n_votes``, and ``unadjusted`` the strength with no position term. Given lengths, there is
        ``at_equal_length`` too.
    differences : DataFrame
        By ``(first, second)``, the stronger first: the difference in strength, and the ``conclusion`` from its
        simultaneous interval, ``joint_low`` to ``joint_high``. Beside physicians, also theirs, the judge's
        ``distortion`` of it, the ``fate`` of the judge's conclusion, and whether that ``survives``.
    position_bias, length_bias : Estimate
        The logit in favour of the response shown first, and of one twice as long as the other.
    ties : Estimate
        The share of votes that are ties.
    consistency : Estimate or None
        The share of pairs on which the judge chose alike in both orders.
    against_physicians : DataFrame or None
        By system, on the items that both voted on: the ``judge``'s strength, the ``physicians``', and the judge's
        minus theirs in strength (``value``) and in ``net_wins``.
    position_difference, length_difference, ties_difference : Estimate or None
        The judge's minus the physicians', on those items.
    own : tuple of str
        The judge's own systems.
    own_preference : Estimate or None
        Their wins minus losses under the judge, beyond what the physicians' votes and its decisiveness explain.
    ranking_survives : bool or None
        True if the judge shows differences and the physicians' votes confirm them all, False if they overturn one,
        and otherwise None.
    n_votes, n_items, n_cases : int
    method : str
    notes : tuple of Note
    """

    judge: str | None
    strengths: pd.DataFrame
    differences: pd.DataFrame
    position_bias: Estimate
    length_bias: Estimate
    ties: Estimate
    consistency: Estimate | None = None
    against_physicians: pd.DataFrame | None = None
    position_difference: Estimate | None = None
    length_difference: Estimate | None = None
    ties_difference: Estimate | None = None
    own: tuple[str, ...] = ()
    own_preference: Estimate | None = None
    ranking_survives: bool | None = None
    n_votes: int
    n_items: int
    n_cases: int
    method: str
    notes: Notes

    @cached_property
    @in_json
    def n_tested(self) -> int:
        """The number of pairs of systems whose difference has an interval."""
        return int(self.differences["conclusion"].count())

    @cached_property
    @in_json
    def n_shown(self) -> int:
        """The number of pairs that are shown to differ."""
        return int((self.differences["conclusion"] == "first higher").sum())

    @cached_property
    @in_json
    def leader(self) -> str | None:
        """The system that is shown to be stronger than every other, if there is one."""
        return str(self.strengths.index[0]) if self.strengths["worst_rank"].iloc[0] == 1 else None

    @cached_property
    @in_json
    def fates(self) -> dict[str, int]:
        """How many of the judge's conclusions meet each fate. Empty with no physicians beside it."""
        fates = self.differences["fate"] if "fate" in self.differences else pd.Series()
        return {str(fate): int(count) for fate, count in fates.value_counts().items()}

    def cite(self) -> str:
        """Say what the leaderboard shows, and what the physicians' votes make of a judge's."""
        whose = f"The {noun.physicians}' votes" if self.judge is None else f"The votes of {self.judge}"
        if not self.n_tested:
            return f"{whose} allow no test of a difference between systems."
        lead = f", and put {self.leader} above every other" if self.leader else ""
        found = f"{whose} show a difference in {self.n_shown:,} of {counted(self.n_tested, 'pair')} of systems{lead}."
        if not self.fates:
            return found
        if changes := [f"{self.fates[kind]:,} {kind}" for kind in CHANGES if kind in self.fates]:
            return f"{found} The {noun.physicians}' votes change some of these conclusions ({'; '.join(changes)})."
        if not self.n_shown:
            return f"{found} There is no ranking to overturn."
        return (
            f"{found} The {noun.physicians}' votes confirm {self.fates.get('holds', 0):,} of "
            "these and overturn none."
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each system's strength with its interval."""
        return plot_intervals(self.strengths, f"Strength in logits ({self.judge or 'physicians'})", ax)

    def _shown_table(self) -> pd.DataFrame:
        return self.strengths[["value", "low", "high", "best_rank", "worst_rank", "net_wins", "n_votes"]]

    def _details(self) -> list[str]:
        return [*(estimate.cite() for estimate in self._of_type(Estimate).values()), *super()._details()]
