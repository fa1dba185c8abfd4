"""All the quantities of one grader's votes, or of two graders', on one jackknife."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from agreement.core import Bools, Estimate, Floats, Ints, Note, Notes, listed, sum_by, warning
from agreement.inference import Contrasts, JointJackknife, Options, Sample, Vector, linked_groups, undefined
from agreement.protocols.votes.ballot import Ballot, net_wins
from agreement.protocols.votes.bradley_terry import BradleyTerry

# Fewer cases than this in the other order would leave every strength to rest on them.
_FEWEST_REVERSED = 5
WHY_NO_TERM = {
    "position": f"The order is unknown, or under {_FEWEST_REVERSED} cases show two systems in their less usual order.",
    "length": "The responses' lengths are unknown, or cannot be told from their systems.",
}
_RANGES = {"net_wins": (-1, 1), "ties": (0, 1)}


@dataclass(frozen=True)
class Side:
    """The models of one grader's votes. Strengths allow for position, and only a second fit for length."""

    ballot: Ballot
    unit_case: Ints

    @cached_property
    def _order_varies(self) -> bool:
        ballot = self.ballot
        pair = ballot.first * len(ballot.systems) + ballot.second
        usual = np.round(sum_by(pair, ballot.mass * ballot.order), 9)[pair]
        case = self.unit_case[ballot.unit]
        n_reversed = len(np.unique(case[usual * ballot.order < 0]))
        if n_reversed >= _FEWEST_REVERSED:
            return True
        # Where both orders are as usual, each order that a case shows counts as half a reversal.
        is_even = (usual == 0) & (ballot.order != 0)
        shown = pd.DataFrame({"case": case, "pair": pair, "order": ballot.order})[is_even].drop_duplicates()
        n_halves = shown.groupby(["case", "pair"]).size().groupby("case").max().sum()
        return bool(n_reversed + n_halves / 2 >= _FEWEST_REVERSED)

    @property
    def usual_share(self) -> float:
        """The share of the votes that have their pair's more usual order. An unknown order counts as half."""
        ballot = self.ballot
        usual = sum_by(ballot.first * len(ballot.systems) + ballot.second, ballot.mass * ballot.order)
        return float(1 + np.abs(usual).sum() / ballot.mass.sum()) / 2

    @cached_property
    def main(self) -> BradleyTerry:
        return BradleyTerry(self.ballot, [self.ballot.order] * self._order_varies)

    @cached_property
    def with_length(self) -> BradleyTerry | None:
        known = self.ballot.keep(~np.isnan(self.ballot.doublings))
        if len(known.systems) < len(self.ballot.systems):
            return None
        model = BradleyTerry(known, [*[known.order] * self._order_varies, known.doublings])
        return model if model.is_identified else None

    @cached_property
    def vectors(self) -> list[Vector]:
        return [net_wins(self.ballot), *(one.vector() for one in (self.main, self.with_length) if one)]

    @cached_property
    def places(self) -> dict[str, Ints]:
        """Where each quantity stands among the vectors' columns."""
        size, has_order = len(self.ballot.systems), int(self._order_varies)
        widths = [("net_wins", size), ("ties", 1), ("strength", size), ("position", has_order)]
        if self.with_length:
            # Given every length, the position term of this fuller model takes the other's place.
            is_whole = len(self.with_length.ballot.unit) == len(self.ballot.unit)
            widths += [
                ("at_equal_length", size),
                (("position" if is_whole else ""), has_order),
                ("length", 1),
            ]
        ends = np.cumsum([width for _, width in widths])
        return {
            name: np.arange(end - width, end)
            for (name, width), end in zip(widths, ends, strict=True)
            if width
        }

    def notes(self, whose: str) -> Notes:
        ballot, notes = self.ballot, []
        if self.main.is_penalised or (self.with_length and self.with_length.is_penalised):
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


class Leaderboard:
    """The quantities of the first side or, given two, the first's minus the second's. `more` follows the sides."""

    def __init__(
        self, sides: Sequence[Side], sample: Sample, options: Options, more: Sequence[Vector] = ()
    ) -> None:
        self.sides, self.sample, self.options = sides, sample, options
        self.systems = pd.Index(sides[0].ballot.systems, name="system")
        vectors = [*(one for side in sides for one in side.vectors), *more]
        self.jackknife = JointJackknife(vectors, sample, options.seed)
        self._starts = np.cumsum([0, *(sum(len(one.unseen) for one in side.vectors) for side in sides)])
        self._each = sparse.eye_array(len(self.jackknife.values), format="csr")

    @cached_property
    def _linked(self) -> Ints:
        """Each side's sets of systems, a row for each. Between sets, one case holds all the evidence."""
        return np.array(
            [
                linked_groups(
                    side.ballot.first, side.ballot.second, side.unit_case[side.ballot.unit], len(self.systems)
                )
                if self.jackknife.n_undefined
                else np.zeros(len(self.systems), dtype=np.intp)
                for side in self.sides
            ]
        )

    def has(self, quantity: str) -> bool:
        return all(quantity in side.places for side in self.sides)

    def weights(self, quantity: str, side: int | None = None) -> sparse.csr_array:
        """Pick out a quantity of one side. With no side named, the second's is taken from the first's."""
        if side is None:
            own = self.weights(quantity, 0)
            return own if len(self.sides) == 1 else own - self.weights(quantity, 1)
        return sparse.csr_array(self._each[self._starts[side] + self.sides[side].places[quantity]])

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
        if not self.has(quantity):
            return undefined(name, WHY_NO_TERM[quantity], replace(self.sample, notes=()), self.options)
        value, low, high = (float(one[0]) for one in self.columns(quantity).values())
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
            notes=(Note("no-interval", "One case gives no interval for new cases."),) * bool(np.isnan(low)),
        )

    def gaps(self, first: Ints, second: Ints, side: int | None = None) -> pd.DataFrame:
        """Return differences in strength, each with its own interval and one that holds for all together."""
        strengths, level = self.weights("strength", side), self.options.confidence_level
        weights = strengths[first] - strengths[second]
        found = self.jackknife.contrasts(weights)
        bounds = *found.bounds(level), *found.bounds(self.jackknife.level_for_each(weights, level))
        is_linked = (self._linked[:, first] == self._linked[:, second]).all(axis=0)
        return pd.DataFrame(
            dict(
                zip(
                    ["value", "low", "high", "joint_low", "joint_high"],
                    [found.value, *np.where(is_linked, bounds, np.nan)],
                    strict=True,
                )
            ),
            pd.MultiIndex.from_arrays([self.systems[first], self.systems[second]], names=["first", "second"]),
        )


def is_shown(gaps: pd.DataFrame) -> tuple[Bools, Bools]:
    """Mark the pairs whose first system is shown to be the stronger, and those whose second is."""
    return (gaps["joint_low"] > 0).to_numpy(), (gaps["joint_high"] < 0).to_numpy()


def signs_shown(gaps: pd.DataFrame) -> list[int | None]:
    higher, lower = is_shown(gaps)
    tested = gaps["joint_low"].notna()
    return [
        int(up) - int(down) if known else None for up, down, known in zip(higher, lower, tested, strict=True)
    ]
