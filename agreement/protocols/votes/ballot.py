"""One grader's votes as flat arrays, and the estimates that are plain means of them."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from agreement.core import Bools, Floats, Ints, Labels, sum_by
from agreement.inference import CaseSums, Sample, Statistic, Vector, ratio
from agreement.matrix import Pair, labels

# As in Wilson's interval, a share is taken to rest on this many votes more.
UNSEEN_VOTES = 4


@dataclass(frozen=True, kw_only=True)
class Ballot:
    """One entry a vote, in its item's orientation."""

    unit: Ints
    first: Ints
    second: Ints
    # 1 if the first system won, -1 if it lost, and 0 for a tie.
    lean: Floats
    mass: Floats
    # 1 if the first system was shown first, -1 if second, and 0 if that is unknown.
    order: Floats
    # The log2 of the first response's length over the second's. NaN where unknown.
    doublings: Floats
    systems: Labels
    n_units: int

    @classmethod
    def of(cls, sample: Sample, pair: Pair) -> "Ballot":
        """Each rater's vote counts once, shared among any runs, times its item's sampling weight."""
        code, systems = pd.factorize(
            np.concatenate([sample.column(name) for name in pair.systems]), sort=True
        )
        first, second = code.reshape(2, -1)[:, sample.unit]
        lengths = (
            np.array([*map(sample.column, pair.lengths)]) if pair.lengths else np.zeros((2, sample.n_units))
        )
        doublings = np.log2(np.divide(*np.where(lengths > 0, lengths, np.nan)))
        return cls(
            unit=sample.unit,
            first=first,
            second=second,
            lean=np.sign(sample.points - sample.scale.high / 2),
            mass=sample.weight * sample.mass[sample.unit],
            order=np.asarray(sample.order),
            doublings=doublings[sample.unit],
            systems=labels(systems),
            n_units=sample.n_units,
        ).keep(np.ones(len(first), dtype=bool))

    def keep(self, votes: Bools) -> "Ballot":
        """Keep some votes, and the systems that they are between."""
        arrays = {field.name: getattr(self, field.name)[votes] for field in fields(self)[:-2]}
        is_used = sum_by(np.r_[arrays["first"], arrays["second"]], None, len(self.systems)) > 0
        arrays |= {side: (np.cumsum(is_used) - 1)[arrays[side]] for side in ("first", "second")}
        return Ballot(**arrays, systems=self.systems[is_used], n_units=self.n_units)

    @cached_property
    def pair(self) -> Ints:
        return self.first * len(self.systems) + self.second

    @cached_property
    def pools(self) -> list[Labels]:
        """The sets of systems that votes connect, the largest first."""
        met = sum_by(self.pair, None, len(self.systems) ** 2).reshape(len(self.systems), -1)
        count, pool = connected_components(met, directed=False)
        return sorted((self.systems[pool == index] for index in range(count)), key=len, reverse=True)

    @cached_property
    def by_system(self) -> sparse.csr_array:
        """The mass of each unit's votes on each system."""
        places = np.tile(self.unit, 2), np.r_[self.first, self.second]
        return sparse.csr_array((np.tile(self.mass, 2), places), (self.n_units, len(self.systems)))

    def per_unit(self, values: Floats | Bools | float = 1.0) -> Floats:
        return sum_by(self.unit, self.mass * values, self.n_units)


def net_wins(ballot: Ballot) -> Vector:
    """Each system's wins minus its losses, as a share of its votes; and last, the share of ties."""
    size = len(ballot.systems) + 1
    unit, mass = np.tile(ballot.unit, 3), np.tile(ballot.mass, 3)
    column = np.r_[ballot.first, ballot.second, np.full(len(ballot.unit), size - 1)]
    outcome = np.r_[ballot.lean, -ballot.lean, ballot.lean == 0]

    def build(sample: Sample) -> Statistic:
        sums, case = CaseSums(sample.n_cases), sample.unit_case[unit]
        top, bottom = (sums.add_table(case, values, column, size) for values in (mass * outcome, mass))
        return Statistic(
            sample=sample,
            sums=sums.matrix(),
            evaluate=lambda totals: ratio(totals[:, top], totals[:, bottom]),
        )

    # A loss in place of a win moves the first kind twice as far.
    steps = np.r_[np.full(size - 1, 2.0), 1.0]
    return Vector(
        build=build,
        bearing=sparse.hstack([ballot.by_system, sparse.csr_array(ballot.per_unit()[:, None])], format="csr"),
        unseen=np.diag(steps / (sum_by(column, mass, size) + UNSEEN_VOTES)),
    )
