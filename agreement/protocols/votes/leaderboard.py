"""All the quantities of one grader's votes, or of two graders', on one jackknife."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from agreement.core import Estimate, Floats, Ints, Note, Notes, listed, sum_by, warning
from agreement.inference import Contrasts, JointJackknife, Options, Sample, Vector, linked_groups, undefined
from agreement.protocols.differences import sign_shown
from agreement.protocols.votes.ballot import Ballot, net_wins
from agreement.protocols.votes.bradley_terry import BradleyTerry

# Fewer cases than this in the other order would leave every strength to rest on them.
_FEWEST_REVERSED = 5
WHY_NO_TERM = {
    "position": f"The order is unknown, or under {_FEWEST_REVERSED} cases show two systems in their less usual order.",
    "length": "The responses' lengths are unknown, or cannot be told from their systems.",
}
_RANGES = {"net_wins": (-1, 1), "ties": (0, 1)}


class Side:
    """The models of one grader's votes. Strengths allow for position, and only a second fit for length."""

    def __init__(self, ballot: Ballot, unit_case: Ints) -> None:
        self.ballot, self.case = ballot, unit_case[ballot.unit]
        has_order, size = _order_varies(ballot, self.case), len(ballot.systems)
        self.main = BradleyTerry(ballot, [ballot.order] if has_order else [])
        self.with_length: BradleyTerry | None = None
        # The columns of the vectors: those of `net_wins`, and then each model's coefficients.
        widths = [("net_wins", size), ("ties", 1), ("strength", size), ("position", has_order)]
        known = ballot.keep(~np.isnan(ballot.doublings))
        terms = [known.order, known.doublings] if has_order else [known.doublings]
        if len(known.systems) == size and (model := BradleyTerry(known, terms)).is_identified:
            self.with_length = model
            # Given every length, the position term of this fuller model takes the other's place.
            position = "position" if len(known.unit) == len(ballot.unit) else ""
            widths += [("at_equal_length", size), (position, has_order), ("length", 1)]
        ends = np.cumsum([width for _, width in widths])
        self.columns = {
            name: np.arange(end - width, end)
            for (name, width), end in zip(widths, ends, strict=True)
            if width
        }
        self.width = int(ends[-1])
        self.models = [model for model in (self.main, self.with_length) if model]

    def notes(self, whose: str) -> Notes:
        ballot, notes = self.ballot, []
        if any(model.is_penalised for model in self.models):
            both, lean = np.r_[ballot.first, ballot.second], np.r_[ballot.lean, -ballot.lean]
            net = sum_by(both, lean) / sum_by(both, None)
            causes = [
                f"{listed(ballot.systems[net == end])} {verb} every vote"
                for end, verb in [(1, "won"), (-1, "lost")]
                if (net == end).any()
            ]
            cause = " and ".join(causes) or "a set of systems, the position or the length decides every vote"
            text = (
                f"Among {whose} votes, {cause}, so some logits have no finite estimate. Firth's penalised ones are "
                "given, and their far bounds are arbitrary."
            )
            notes.append(warning("never-loses", text))
        if self.with_length and (lacking := len(ballot.unit) - len(self.with_length.ballot.unit)):
            notes.append(
                Note("no-length", f"The length term leaves out {lacking:,} of {whose} votes, with no length.")
            )
        return tuple(notes)


def _order_varies(ballot: Ballot, case: Ints) -> bool:
    usual = np.round(sum_by(ballot.pair, ballot.mass * ballot.order), 9)[ballot.pair]
    if (n_reversed := len(np.unique(case[usual * ballot.order < 0]))) >= _FEWEST_REVERSED:
        return True
    # Where both orders are as usual, each order that a case shows counts as half a reversal.
    shown = pd.DataFrame({"case": case, "pair": ballot.pair, "order": ballot.order})[
        (usual == 0) & (ballot.order != 0)
    ]
    n_halves = shown.groupby(["case", "pair"])["order"].nunique().groupby("case").max().sum()
    return bool(n_reversed + n_halves / 2 >= _FEWEST_REVERSED)


class Leaderboard:
    """The quantities of the first side or, given two, the first's minus the second's. `more` follows the sides."""

    def __init__(
        self, sides: Sequence[Side], sample: Sample, options: Options, more: Sequence[Vector] = ()
    ) -> None:
        self.sides, self.sample, self.options = sides, sample, options
        self.systems = pd.Index(sides[0].ballot.systems, name="system")
        vectors = [
            vector
            for side in sides
            for vector in (net_wins(side.ballot), *map(BradleyTerry.vector, side.models))
        ]
        self.jackknife = JointJackknife([*vectors, *more], sample, options.seed)
        self._starts = np.cumsum([0, *(side.width for side in sides)])
        self._each = sparse.eye_array(len(self.jackknife.values), format="csr")
        # Each side's sets of systems, a row for each. Between sets, one case holds all the evidence.
        self._linked = np.zeros((len(sides), len(self.systems)), dtype=np.intp)
        if self.jackknife.n_undefined:
            self._linked[:] = [
                linked_groups(side.ballot.first, side.ballot.second, side.case, len(self.systems))
                for side in sides
            ]

    def weights(self, quantity: str, side: int | None = None) -> sparse.csr_array:
        """Pick out a quantity of one side. With no side named, the second's is taken from the first's."""
        if side is None:
            own = self.weights(quantity, 0)
            return own if len(self.sides) == 1 else own - self.weights(quantity, 1)
        return sparse.csr_array(self._each[self._starts[side] + self.sides[side].columns[quantity]])

    def more(self) -> Contrasts:
        return self.jackknife.contrasts(self._each[self._starts[-1] :])

    def columns(self, quantity: str, name: str = "", side: int | None = None) -> Mapping[str, Floats]:
        """Return a quantity with its bounds, as columns under a name."""
        found = self.jackknife.contrasts(self.weights(quantity, side))
        floor, ceiling = _RANGES.get(quantity, (-np.inf, np.inf))
        if side is None and len(self.sides) > 1:
            floor, ceiling = floor - ceiling, ceiling - floor
        low, high = np.clip(found.bounds(self.options.confidence_level), floor, ceiling)
        if quantity in ("strength", "at_equal_length") and self._linked.any():
            low = high = np.full(len(low), np.nan)
        prefix = f"{name}_" if name else ""
        return {name or "value": found.value, f"{prefix}low": low, f"{prefix}high": high}

    def estimate(self, quantity: str, name: str) -> Estimate:
        if not all(quantity in side.columns for side in self.sides):
            return undefined(name, WHY_NO_TERM[quantity], replace(self.sample, notes=()), self.options)
        value, low, high = (float(column[0]) for column in self.columns(quantity).values())
        error = float(self.jackknife.contrasts(self.weights(quantity)).standard_error[0])
        return self.as_estimate(name, value, low, high, error)

    def as_estimate(self, name: str, value: float, low: float, high: float, error: float) -> Estimate:
        sample = self.sample
        return Estimate(
            name=name,
            value=value,
            low=low,
            high=high,
            standard_error=error,
            confidence_level=self.options.confidence_level,
            method=self.jackknife.method,
            n_items=int(sample.case_sizes.sum()),
            n_cases=int(np.count_nonzero(sample.case_sizes)),
            n_raters=len(sample.active_raters),
            raters=tuple(sample.raters[sample.active_raters]),
            notes=(Note("no-interval", "One case gives no interval for new cases."),)
            if np.isnan(low)
            else (),
        )

    def gaps(self, first: Ints, second: Ints, side: int | None = None) -> pd.DataFrame:
        """Return differences in strength, each with its own interval and one that holds for all together."""
        strengths, level = self.weights("strength", side), self.options.confidence_level
        weights = strengths[first] - strengths[second]
        found = self.jackknife.contrasts(weights)
        bounds = *found.bounds(level), *found.bounds(self.jackknife.level_for_each(weights, level))
        is_linked = (self._linked[:, first] == self._linked[:, second]).all(axis=0)
        return pd.DataFrame(
            np.column_stack([found.value, *np.where(is_linked, bounds, np.nan)]),
            pd.MultiIndex.from_arrays([self.systems[first], self.systems[second]], names=["first", "second"]),
            ["value", "low", "high", "joint_low", "joint_high"],
        )


def signs_shown(gaps: pd.DataFrame) -> list[int | None]:
    return list(map(sign_shown, gaps["joint_low"], gaps["joint_high"]))
