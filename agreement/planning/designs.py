"""Ways to grade, side by side in physician scores, by large-sample theory on one very large simulated study."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache
from itertools import islice

import numpy as np
import pandas as pd
from scipy.special import ndtr

from agreement.comparison import JudgeAndPanel, Question, bias_statistic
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

_LARGE_STUDY, _PATHS = 60_000, 10_000
# Fewer cases than this earn the caution few-cases.
_FEWEST_ITEMS, _MOST_ITEMS = 20, 200_000
# The most studies, and about the most items in all, that are analysed in full for one way to draw.
_FULL_STUDIES, _FULL_ITEMS = 80, 100_000


def side_by_side(simulator: Simulator, power: float, n_rounds: int) -> pd.DataFrame:
    """Size each design for the power, with one item a case. A design that reaches it at no size has no row."""
    rows = []
    for drawn, reads, round_counts in [
        ("at random", 2, [1]),
        ("by the judge's score", READS, sorted({1, n_rounds})),
    ]:
        precision = _Precision.of(simulator, reads, by_score=reads == READS)
        first = precision.smallest(1, power)
        kept = _share_kept(simulator, first[0][-1], reads) if first else 0.0
        for count in round_counts if kept > power else ():
            if found := precision.smallest(count, power / kept):
                looks, reached, expected = found
                rows.append([drawn, reads, looks, round(reads * expected), reads * looks[-1], reached * kept])
    columns = ["items", "physicians_per_item", "looks", "expected_scores", "most_scores", "power"]
    return pd.DataFrame(rows, columns=columns)


def _share_kept(simulator: Simulator, n_items: int, reads: int) -> float:
    """Return the share of passes that survive the conditions which the theory leaves out: all but the bias."""
    studies = islice(simulator.studies((n_items, 1, reads)), min(3 + _FULL_ITEMS // n_items, _FULL_STUDIES))
    kept = [
        pair.passes or pair.comparison.decided_by == ("bias",)
        for pair in studies
        if pair.agreement_verdict == "non-inferior"
    ]
    return 0.0 if simulator.world.has_fault else float(np.mean(kept or 1))


@dataclass(frozen=True)
class _Precision:
    """A way to draw and grade items. Variances and influences are those of one item, and fall as 1 / n."""

    simulator: Simulator
    # Of the difference and of the bias.
    variances: Floats
    # How far one more influential item moves the difference: down, up, and by lifting the baseline.
    influence: Floats
    bias_limit: float

    @classmethod
    def of(cls, simulator: Simulator, reads: int, by_score: bool) -> "_Precision":
        study = simulator.world.sample((_LARGE_STUDY, 1, reads))
        pair = JudgeAndPanel(study, Question(margin=simulator.margin), simulator.options)
        gap, strata = pair.gap_on(study), item_strata(study.parts, "judge" if by_score else None)
        rate = pd.Series(strata).map(
            sampling_rates(study.parts, "judge", strata) if by_score else {"all": 1.0}
        )
        weight = rate.mean() / rate.to_numpy(float)
        effects = pd.DataFrame(np.c_[empirical_influence(gap), empirical_influence(bias_statistic(study))])
        within = effects - effects.groupby(strata).transform("mean")
        influence = np.array([*gap.own_influence, gap.baseline_lift()]) * weight.sum()
        return cls(
            simulator, _LARGE_STUDY * weight @ within.to_numpy() ** 2, influence, pair.comparison.bias_limit
        )

    def smallest(self, n_rounds: int, power: float) -> tuple[tuple[int, ...], float, float] | None:
        """Return the smallest looks that reach the power, their power and their expected items."""
        # The first round is twice as large as the others: a look at fewer items seldom ends a study.
        steps = tuple(range(2, n_rounds + 2)) if n_rounds > 1 else (1,)
        sizes = range(math.ceil(_FEWEST_ITEMS / steps[0]), _MOST_ITEMS // steps[-1])
        index = bisect_left(sizes, power, key=lambda size: self._outcome(steps, size)[0])
        if index == len(sizes):
            return None
        return tuple(step * sizes[index] for step in steps), *self._outcome(steps, sizes[index])

    def _outcome(self, steps: tuple[int, ...], size: int) -> tuple[float, float]:
        """Return the power and the expected items, with looks at `size` times the steps."""
        world, final = self.simulator.world, Look(steps, steps, is_final=True)
        alpha = (1 - self.simulator.options.confidence_level) / 2
        truth = np.array(
            [[world.difference() + self.simulator.margin], [world.means[0] - world.means[1:].mean()]]
        )
        going_on, power, items = np.ones(2 * _PATHS, dtype=bool), 0.0, 0.0
        for step, added, noise, critical, futility in zip(
            steps,
            np.diff([0, *steps]),
            _paths(steps),
            critical_values(final, alpha),
            futility_bounds(final, alpha),
            strict=True,
        ):
            gap, bias = truth + np.sqrt(self.variances[:, None] / (size * step)) * noise
            passes = (
                going_on & (gap > self._gap_at(critical, size * step)) & (np.abs(bias) <= self.bias_limit)
            )
            power, items = power + passes.mean(), items + going_on.mean() * size * added
            going_on &= ~passes & (gap > self._gap_at(futility, size * step))
        return power, items

    def _gap_at(self, z: float, n_items: int) -> float:
        """Return how far above the negative margin an estimate lies whose test gives this z."""
        level, (down, up, lift) = 2 * ndtr(abs(z)) - 1, self.influence / n_items
        half_width = math.sqrt(self.variances[0] / n_items) * t_quantile(level, n_items - 1)
        return -two_way_bounds(0.0, half_width, (down, up), lift, level)[int(z < 0)]


@cache
def _paths(steps: tuple[int, ...]) -> Floats:
    """Return standardised errors of the difference and the bias at each look, in antithetic pairs of studies."""
    moves = (
        np.random.default_rng(0).normal(size=(len(steps), 2, _PATHS))
        * np.sqrt(np.diff([0, *steps]))[:, None, None]
    )
    return np.asarray(np.concatenate([moves, -moves], axis=2).cumsum(axis=0) / np.sqrt(steps)[:, None, None])
