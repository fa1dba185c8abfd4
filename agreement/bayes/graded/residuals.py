"""What the scores show beyond the fitted errors, such as a judge's rare gross mistakes."""

import numpy as np

from agreement.bayes.graded.layout import Layout
from agreement.bayes.graded.moments import score_moments
from agreement.bayes.patterns import distinct_rows
from agreement.bayes.study import Study
from agreement.core import Floats, sum_by

# A bootstrap of fewer items or cases is too narrow.
_FEWEST_UNITS = 30
_LEAST_CONCENTRATION = 0.02


class Residuals:
    """The judge's or the physicians' observed minus expected scores, averaged by a Bayesian bootstrap (Rubin 1981).

    A judge's mistakes can gather in whole cases, so with enough cases `by_case` is true and they are the units.
    """

    def __init__(self, study: Study, layout: Layout, of_judge: bool) -> None:
        own = np.flatnonzero(study.by_judge == of_judge)
        batches, batch = distinct_rows(layout.score_rater[own], layout.item_maximum[study.item[own]])
        self._order, bounds = np.argsort(batch, kind="stable"), np.r_[0, np.cumsum(np.bincount(batch))]
        self._batches = np.ascontiguousarray(np.c_[bounds[:-1], bounds[1:], batches])
        own = own[self._order]
        self._item, self._score = study.item[own], study.comparable_score[own]
        self._weight = study.weight[self._item] / study.n_runs[own]
        self.by_case = of_judge and len(np.unique(study.case[self._item])) >= _FEWEST_UNITS
        units, self._unit = distinct_rows(study.case[self._item] if self.by_case else self._item)
        # Two scores leave no room for a gross mistake: the model already fits all that they show.
        self._can_tell = len(units) >= _FEWEST_UNITS and len(np.unique(self._score)) > 2

    def excess(
        self,
        centre: Floats,
        error: Floats,
        cuts: Floats,
        values: Floats,
        panel: Floats,
        rng: np.random.Generator,
    ) -> tuple[float, float]:
        """Return the excess in deviation from `panel`, each item's expected score, and in its square.

        `centre` is what each score perceives before its error, and `error` is the SD of each of the kernel's raters.
        `cuts` and `values` have a row for each maximum.
        """
        if not self._can_tell:
            return 0.0, 0.0
        mean, square = score_moments(centre[self._order], self._batches, error, cuts, values)
        in_mean = self._score - mean
        in_square = self._score**2 - square - 2 * panel[self._item] * in_mean
        weight = self._weight * _unit_weights(sum_by(self._unit, self._weight * in_square), rng)[self._unit]
        return weight @ in_mean / weight.sum(), weight @ in_square / weight.sum()


def _unit_weights(excess: Floats, rng: np.random.Generator) -> Floats:
    """Draw the bootstrap's weights. Where a few units hold the excess, flat Dirichlet ones would vary too little.

    As in a t interval, their variance is itself drawn, with Satterthwaite's degrees of freedom. As in a mid-p
    interval, the worst unit counts twice in half the draws.
    """
    squares = (excess - excess.mean()) ** 2 + 1e-30
    degrees_of_freedom = 2 * squares.sum() ** 2 / (squares @ squares)
    weights = rng.standard_gamma(
        max(rng.chisquare(degrees_of_freedom) / degrees_of_freedom, _LEAST_CONCENTRATION), len(excess)
    )
    weights[excess.argmax()] += rng.standard_exponential() * rng.integers(2)
    return weights
