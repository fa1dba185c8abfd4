"""What the physicians' posterior says of each item's quality, in the form that a judge is fitted against."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from agreement.bayes.graded.conditional_likelihood import BUMP_SD, FIRST_NODE, N_NODES, NODE_STEP
from agreement.bayes.graded.layout import JUDGE_BY_CASE, JUDGE_BY_CLUSTER
from agreement.bayes.graded.problem import GradedProblem
from agreement.bayes.patterns import distinct_rows
from agreement.bayes.sampling import Summary
from agreement.bayes.study import Study
from agreement.core import Floats, Ints, sum_by

# A case's or cluster's part may take at most this share of the variance of any of its items.
_MOST_SHARED = 0.6
_LEAST_VARIANCE = 1e-8


class Units(NamedTuple):
    """The cases or the clusters, whose items share a part of their quality's posterior."""

    of_item: Ints
    sd: Floats
    view: int  # the source of the judge's effects on them


class PanelPosterior:
    """Some draws of the physicians fitted alone, and from them the posterior of the standardised qualities.

    An item's is its `mean`, plus a part for each of its two `Units`, plus a part of its own with an `sd` and a `shape`.
    The more numerous units' effects are integrated out. The others' are sampled, and their unit 0 is none.

    *Fidelity* is the qualities' correlation with their posterior means. It is the one unknown of the panel that moves
    all items together: the less the physicians' scores say of quality, the more of a judge's disagreement is theirs.
    """

    def __init__(
        self, problem: GradedProblem, states: Sequence[tuple[Floats, Summary]], draws: Floats, seed: int
    ) -> None:
        """`draws` has each item's quality, a row for each state. It is overwritten, to spare memory."""
        self.problem, self.states = problem, states
        self.panels = [problem.read(parameters).panel for parameters, _ in states]
        study, rng = problem.study, np.random.default_rng([seed, 6])
        self._stratum, self._share = problem.layout.item_stratum, study.weight / study.weight.sum()
        self._within = study.weight / sum_by(self._stratum, study.weight)[self._stratum]

        self.level, self.spread = np.empty((len(draws), len(problem.layout.strata))), np.empty(len(draws))
        for index, draw in enumerate(draws):
            draw[:], self.level[index], self.spread[index] = self.standardise(draw)
        self.mean = mean = draws.mean(axis=0, dtype=float)
        typical = float(np.sqrt(self._share @ mean**2 + _LEAST_VARIANCE))
        direction = self._share * mean / typical
        fidelity = np.array([draw @ direction for draw in draws])
        self.fidelity, self.by_fidelity = min(typical, 0.999999), np.argsort(fidelity)

        # A sample of items varies in fidelity by chance too, which drawing them anew will put back.
        shuffled = (draws[rng.integers(len(draws), size=len(mean)), np.arange(len(mean))] for _ in draws)
        by_chance = np.array([self.standardise(draw)[0] @ direction for draw in shuffled])
        total, chance = (
            np.arctanh(np.clip(each, -0.999999, 0.999999)).var() for each in (fidelity, by_chance)
        )
        self.fidelity_error = float(np.sqrt(max(total - chance, 0)))  # of its inverse hyperbolic tangent

        for draw, own in zip(draws, fidelity, strict=True):
            draw[:] = (draw - mean * own / typical) * np.sqrt(
                max(1 - typical**2, 0) / max(1 - own**2, _LEAST_VARIANCE)
            )
        variance = _mean_squares(draws, np.arange(len(mean))) + _LEAST_VARIANCE
        self.integrated, self.sampled = both = _shared_parts(draws, variance, study)
        self.sd = np.sqrt(variance - sum(units.sd[units.of_item] ** 2 for units in both))
        self.shape = _shapes(draws, np.sqrt(variance))

    def standardise(self, quality: Floats) -> tuple[Floats, Floats, float]:
        """Centre qualities within strata and give them an SD of 1, since a judge's own line absorbs both.

        Also return each stratum's mean, and the SD.
        """
        level = sum_by(self._stratum, self._within * quality)
        centred = quality - level[self._stratum]
        spread = float(np.sqrt(self._share @ centred**2 + _LEAST_VARIANCE))
        return centred / spread, level, spread


def _mean_squares(deviations: Floats, unit: Ints) -> Floats:
    """Return the mean square, over the draws, of each unit's summed deviations."""
    return np.asarray(sum(np.bincount(unit, deviation) ** 2 for deviation in deviations) / len(deviations))


def _shared_parts(deviations: Floats, variance: Floats, study: Study) -> tuple[Units, Units]:
    """Return the integrated and the sampled units, each with the mean covariance of its items that is its own."""
    many, few, views = study.case, study.cluster + 1, (JUDGE_BY_CASE, JUDGE_BY_CLUSTER)
    if few.all() and study.cluster.max() > study.case.max():
        many, few, views = study.cluster, study.case + study.case.any(), views[::-1]
    cells, cell = distinct_rows(many, few)
    cell_size, cell_squares = np.bincount(cell), _mean_squares(deviations, cell)

    def clipped(products: Any, n_pairs: Any, unit: Ints, room: Floats) -> Floats:
        least = np.full(len(products), room.max())
        np.minimum.at(least, unit, room)
        return np.asarray(np.clip(products / np.maximum(n_pairs, 1), 0, _MOST_SHARED * least))

    # Two items that share just one of the few units show its part. It is then taken from the pairs that share both.
    products = _mean_squares(deviations, few) - np.bincount(cells[:, 1], cell_squares)
    of_few = clipped(products, np.bincount(few) ** 2 - np.bincount(cells[:, 1], cell_size**2), few, variance)
    of_few[0], size = 0, np.bincount(many)
    products = _mean_squares(deviations, many) - np.bincount(
        many, variance + of_few[few] * (cell_size[cell] - 1)
    )
    of_many = clipped(products * many.any(), size * (size - 1), many, variance - of_few[few])
    return Units(many, np.sqrt(of_many), views[0]), Units(few, np.sqrt(of_few), views[1])


def _shapes(deviations: Floats, sd: Floats) -> Floats:
    """Share each draw between its two nearest nodes, narrowed first by what the sharing and the bumps will add."""
    narrowing = np.sqrt(1 - NODE_STEP**2 / 6 - BUMP_SD**2)
    chances, first = np.zeros(len(sd) * N_NODES), np.arange(len(sd)) * N_NODES
    for deviation in deviations:
        place = np.clip((deviation * narrowing / sd - FIRST_NODE) / NODE_STEP, 0, N_NODES - 1 - 1e-9)
        left = place.astype(np.intp)
        chances[first + left] += left + 1 - place
        chances[first + left + 1] += place - left
    return chances.reshape(-1, N_NODES) / len(deviations)
