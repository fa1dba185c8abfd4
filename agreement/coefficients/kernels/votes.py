"""Chance disagreement between votes, whichever system of a pair is called first."""

from functools import cached_property

import numpy as np
import pandas as pd

from agreement.coefficients.kernels.distances import Distance
from agreement.core import Floats, Ints
from agreement.matrix import Pair


class BetweenVotes(Distance):
    """Two votes on the same two systems are set side by side, system for system.

    Votes on different systems have no sides that match, so their distance is the mean of both ways round.
    A marginal has a column for each pair of systems and each vote.
    """

    def __init__(self, plain: Distance, pair: Pair) -> None:
        super().__init__(plain.sample)
        self._plain, self._pair = plain, pair

    def between(self, first: Floats, second: Floats) -> Floats:
        return self._plain.between(first, second)

    @cached_property
    def coded(self) -> tuple[Floats, Ints]:
        sample, (values, code) = self.sample, self._plain.coded
        first, second = (pd.factorize(sample.column(name))[0] for name in self._pair.systems)
        systems, met = pd.factorize((first * len(second) + second)[sample.unit])
        return np.tile(values, len(met)), systems * len(values) + code

    def towards(self, marginal: Floats) -> Floats:
        values = self._plain.coded[0]
        straight = self.between(values[:, None], values)
        either_way = (straight + self.between(values[:, None], self.sample.scale.high - values)) / 2
        by_pair = marginal.reshape(*marginal.shape[:-1], -1, len(values))
        total = by_pair.sum(axis=-2, keepdims=True) @ either_way + by_pair @ (straight - either_way)
        return np.asarray(total.reshape(marginal.shape))


def for_chance(distance: Distance) -> Distance:
    """Return the distance that also serves between unrelated items."""
    pair = distance.sample.parts.pair
    return BetweenVotes(distance, pair) if pair else distance
