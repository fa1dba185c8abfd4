"""Weighted sums over pairs of scores that depend only on their order, in n log n time."""

import numpy as np

from agreement.core import Floats, Ints, sum_by


def codes_in_order(values: Floats) -> Ints:
    return np.unique(values, return_inverse=True)[1]


class Ranking:
    """Scores in order within groups."""

    def __init__(self, group: Ints, code: Ints) -> None:
        size = int(code.max()) + 1
        keys, self._tie = np.unique(group.astype(np.int64) * size + code, return_inverse=True)
        self._group = np.unique(keys // size, return_inverse=True)[1]

    def lead(self, weight: Floats) -> Floats:
        """Return the weight below each score in its group, less the weight above: twice its centred mid-rank."""
        tied = sum_by(self._tie, weight)
        totals = sum_by(self._group, tied)
        return (2 * np.cumsum(tied) - tied - (2 * np.cumsum(totals) - totals)[self._group])[self._tie]

    def untied(self, weight: Floats) -> Floats:
        """Return the weight of the other scores in each one's group."""
        tied = sum_by(self._tie, weight)
        return (sum_by(self._group, tied)[self._group] - tied)[self._tie]


def concordance(group: Ints, first: Ints, second: Ints, weight: Floats) -> Floats:
    """Return, for each row, the weight of those in its group that are concordant with it, less the discordant.

    Two codes are ordered by the highest bit in which they differ, so each bit takes one ranking.
    """
    if first.max() < second.max():
        first, second = second, first
    total = np.zeros(len(weight))
    for bit in range(int(second.max()).bit_length()):
        higher_bits = second >> (bit + 1)
        ranking = Ranking(group.astype(np.int64) * (int(higher_bits.max()) + 1) + higher_bits, first)
        is_high = (second >> bit) % 2 == 1
        total += np.where(is_high, ranking.lead(weight * ~is_high), -ranking.lead(weight * is_high))
    return total
