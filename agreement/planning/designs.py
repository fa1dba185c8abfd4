"""Ways to grade, side by side in physician scores, by large-sample theory on one very large simulated study."""

import math
from bisect import bisect_left
from functools import cache
from itertools import islice

import numpy as np
import pandas as pd
from scipy.special import ndtr

from agreement.comparison import JudgeAndPanel, Question, bias_statistic, mean_bias
from agreement.core import Floats
from agreement.inference import (
    critical_values,
    empirical_influence,
    futility_bounds,
    t_quantile,
    two_way_bounds,
)
from agreement.matrix import Look
from agreement.planning.power import Simulator
from agreement.planning.rates import READS, sampling_rates
from agreement.planning.strata import item_strata

_LARGE_STUDY, _PATHS = 60_000, 20_000
# Fewer cases than this earn the caution few-cases.
_FEWEST_ITEMS, _MOST_ITEMS = 20, 200_000
# At one size: the most studies, and about the most items in all, that are analysed in full.
_FULL_STUDIES, _FULL_ITEMS = 80, 100_000
_MOST_DOUBLINGS = 6


def side_by_side(simulator: Simulator, power: float, n_rounds: int) -> pd.DataFrame:
    """Size each design for the power, with one item a case. A design that reaches it at no size has no row."""
    designs = [("at random", 2, {1}), ("by the judge's score", READS, {1, n_rounds})]
    rows = []
    for drawn, reads, round_counts in () if simulator.world.has_fault else designs:
        grading = _Grading(simulator, reads, power, by_score=reads == READS)
        for looks in filter(None, map(grading.smallest, sorted(round_counts))):
            reached, expected = grading.outcome(looks)
            rows.append([drawn, reads, looks, round(reads * expected), reads * looks[-1], reached])
    columns = ["items", "physicians_per_item", "looks", "expected_scores", "most_scores", "power"]
    return pd.DataFrame(rows, columns=columns)


class _Grading:
    """A way to draw and grade items.

    The theory covers agreement and the bias. Studies that are analysed in full show what share of its passes the
    verdict's other conditions keep. That can depend on the size, as with a weak panel, so they grow until it suffices.
    """

    def __init__(self, simulator: Simulator, reads: int, power: float, by_score: bool) -> None:
        study = simulator.world.sample((_LARGE_STUDY, 1, reads))
        pair = JudgeAndPanel(study, Question(margin=simulator.margin), simulator.options)
        gap, strata = pair.gap_on(study), item_strata(study.parts, "judge" if by_score else None)
        rates = sampling_rates(study.parts, "judge", strata) if by_score else {"all": 1.0}
        rate = pd.Series(strata).map(rates).to_numpy(float)
        weight = rate.mean() / rate
        effects = pd.DataFrame(np.c_[empirical_influence(gap), empirical_influence(bias_statistic(study))])
        within = (effects - effects.groupby(strata).transform("mean")).to_numpy()
        # Of one item: the variances of the difference and the bias, and the influences that the interval allows for.
        self.variances: Floats = _LARGE_STUDY * weight @ within**2
        self.influence: Floats = np.array([*gap.own_influence, gap.baseline_lift()]) * weight.sum()
        self.simulator, self.power = simulator, power
        self.bias_limit = check.limit if (check := mean_bias(pair)) else math.inf
        self.kept: dict[int, float] = {}
        for n_items in np.outer(self.smallest(1), 2 ** np.arange(_MOST_DOUBLINGS + 1)).ravel().tolist():
            count = min(3 + _FULL_ITEMS // n_items, _FULL_STUDIES)
            pairs = islice(simulator.studies((n_items, 1, reads)), count)
            passes = [pair for pair in pairs if pair.difference.low > -simulator.margin]
            is_kept = [pair.passes or [check.code for check in pair.deciding] == ["bias"] for pair in passes]
            self.kept[n_items] = float(np.mean(is_kept or 1))
            if 2 * n_items > _MOST_ITEMS or self.outcome((n_items * 3 // 2,))[0] >= power:
                break

    def smallest(self, n_rounds: int) -> tuple[int, ...]:
        """Return the smallest looks that reach the power, or none."""
        # The first round is twice as large as the others: a look at fewer items seldom ends a study.
        steps = np.arange(2, n_rounds + 2) if n_rounds > 1 else np.array([1])
        sizes = range(math.ceil(_FEWEST_ITEMS / steps[0]), _MOST_ITEMS // steps[-1])
        index = bisect_left(sizes, self.power, key=lambda size: self.outcome(tuple(size * steps))[0])
        return tuple((sizes[index] * steps).tolist()) if index < len(sizes) else ()

    def outcome(self, looks: tuple[int, ...]) -> tuple[float, float]:
        """Return the power and the expected items."""
        world, alpha = self.simulator.world, (1 - self.simulator.options.confidence_level) / 2
        truth = np.c_[[world.difference() + self.simulator.margin, world.means[0] - world.means[1:].mean()]]
        steps = tuple(size // math.gcd(*looks) for size in looks)  # all sizes then share their boundaries
        final, going_on, power, items = Look(steps, steps, True), np.ones(_PATHS, dtype=bool), 0.0, 0.0
        for n_items, added, noise, critical, futility in zip(
            looks,
            np.diff([0, *looks]),
            _paths(steps),
            critical_values(final, alpha),
            futility_bounds(final, alpha),
            strict=True,
        ):
            gap, bias = truth + np.sqrt(self.variances[:, None] / n_items) * noise
            kept = np.interp(n_items, list(self.kept), list(self.kept.values())) if self.kept else 1
            passes = going_on & (gap > self._gap_at(critical, n_items)) & (np.abs(bias) <= self.bias_limit)
            passes[round(kept * _PATHS) :] = False
            power, items = power + passes.mean(), items + going_on.mean() * added
            going_on &= ~passes & (gap > self._gap_at(futility, n_items))
        return power, items

    def _gap_at(self, z: float, n_items: int) -> float:
        """Return how far above the negative margin an estimate lies whose test gives this z."""
        level, (down, up, lift) = 2 * ndtr(abs(z)) - 1, self.influence / n_items
        half_width = math.sqrt(self.variances[0] / n_items) * t_quantile(level, n_items - 1)
        return -two_way_bounds(0.0, half_width, (down, up), lift, level)[int(z < 0)]


@cache
def _paths(steps: tuple[int, ...]) -> Floats:
    """Return standardised errors of the difference and the bias at each look, in antithetic pairs of studies."""
    moves = np.random.default_rng(0).normal(size=(len(steps), 2, _PATHS // 2))
    moves = np.concatenate([moves, -moves], axis=2) * np.sqrt(np.diff([0, *steps]))[:, None, None]
    return np.asarray(moves.cumsum(axis=0) / np.sqrt(steps)[:, None, None])
