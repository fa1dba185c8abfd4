"""What the scores show beyond the fitted errors, such as a judge's rare gross mistakes."""

import numpy as np

from agreement.bayes.graded.layout import Layout
from agreement.bayes.graded.moments import score_moments
from agreement.bayes.patterns import distinct_rows, runs_of
from agreement.bayes.study import Study
from agreement.core import Floats, Ints

# A bootstrap of fewer items is too narrow, so the model stands alone.
_FEWEST_ITEMS = 30


class Residuals:
    """Observed minus expected scores, averaged by a Bayesian bootstrap of items (Rubin 1981).

    Items are numbered by `position`, as the arrays of one draw have them.
    """

    def __init__(self, study: Study, layout: Layout, position: Ints) -> None:
        kinds, kind = distinct_rows(study.rater, layout.item_ladder[study.item])
        order, bounds = np.argsort(kind, kind="stable"), np.r_[0, np.cumsum(np.bincount(kind))]
        is_judge = kinds[:, 0] == len(study.panel)
        self._batches = np.c_[bounds[:-1], bounds[1:], kinds[:, 0], is_judge, kinds[:, 1]]
        _, n_runs = runs_of(study)
        self._weight = np.repeat(1 / n_runs, n_runs)[order]
        self._item, self._rater = position[study.item[order]], study.rater[order]
        self._cell, self._score = layout.score_cell[order], study.comparable_score[order]
        first_judged = int((study.rater < len(study.panel)).sum())
        self._sides = [
            side if self._can_tell(side) else None
            for side in (slice(first_judged), slice(first_judged, None))
        ]

    def _can_tell(self, side: slice) -> bool:
        """Two scores leave no room for a gross mistake: the model already fits all that they show."""
        return len(np.unique(self._item[side])) >= _FEWEST_ITEMS and len(np.unique(self._score[side])) > 2

    def excess(
        self,
        offset: Floats,
        loading: Floats,
        scale: Floats,
        ladders: tuple[Floats, Floats],
        within: Floats,
        panel: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        """For the physicians and then the judge, the excess in deviation from `panel`, and in its square."""
        centre = offset[self._cell] + loading[self._rater] * within[self._item]
        mean, square = score_moments(centre, self._batches, scale, *ladders)
        weight = self._weight * rng.standard_exponential(len(within))[self._item]
        in_mean = self._score - mean
        in_square = self._score**2 - square - 2 * panel[self._item] * in_mean
        excess = np.zeros((2, 2))
        for row, side in enumerate(self._sides):
            if side is not None:
                excess[row] = weight[side] @ in_mean[side], weight[side] @ in_square[side]
                excess[row] /= weight[side].sum()
        return excess
