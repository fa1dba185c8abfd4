"""Ways to grade, side by side in physician scores, by large-sample theory on one very large simulated study."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agreement.comparison import JudgeAndPanel, Question, bias_statistic
from agreement.core import Floats
from agreement.inference import (
    Options,
    Sample,
    empirical_influence,
    nominal_level,
    t_quantile,
    two_way_bounds,
)
from agreement.matrix import Look
from agreement.planning.rates import READS, sampling_rates, variance_by_stratum
from agreement.planning.strata import item_strata

_PATHS = 10_000
# Fewer cases than this earn the caution few-cases.
_FEWEST_ITEMS, _MOST_ITEMS = 20, 200_000


@dataclass(frozen=True)
class _Precision:
    """A way to draw and grade items. Variances and influences are those of one item, and fall as 1 / n."""

    difference: float
    variance: float
    # How far one more influential item moves the difference: down, up, and by lifting the baseline.
    influence: Floats
    bias: float
    bias_variance: float
    bias_limit: float

    @classmethod
    def of(cls, pair: JudgeAndPanel, difference: float, limit: float, by_score: bool) -> "_Precision":
        study = pair.compared
        strata = item_strata(study.parts, "judge" if by_score else None)
        stratum, names = pd.factorize(strata)
        share = np.bincount(stratum) / len(stratum)
        rates = sampling_rates(study.parts, "judge", strata) if by_score else {"all": 1.0}
        rate = np.array([rates[name] for name in names])
        weight = (share @ rate) / rate
        gap, bias = pair.gap_on(study), bias_statistic(study)
        variances = [
            (share * weight) @ np.nan_to_num(variance_by_stratum(values, stratum, len(names)))
            for values in (empirical_influence(statistic) * study.n_cases for statistic in (gap, bias))
        ]
        influence = np.array([*gap.own_influence, gap.baseline_lift()]) * study.n_cases * (share @ weight)
        return cls(difference, variances[0], influence, bias.value, variances[1], limit)

    def outcome(
        self, steps: tuple[int, ...], size: int, margin: float, level: float, paths: Floats
    ) -> tuple[float, float]:
        """Return the power and the expected items, with looks at `size` times the steps. `paths` hold z at each."""
        going_on, power, items = np.ones(paths.shape[-1], dtype=bool), 0.0, 0.0
        looks = [size * step for step in steps]
        for index, n_items in enumerate(looks):
            nominal = nominal_level(Look(steps, steps[: index + 1], n_items == looks[-1]), level)
            error, (down, up, lift) = math.sqrt(self.variance / n_items), self.influence / n_items
            half_width = error * t_quantile(nominal, n_items - 1)
            low, high = two_way_bounds(margin, half_width, (down, up), lift, nominal)
            gap = self.difference + error * paths[0, index]
            bias = self.bias + math.sqrt(self.bias_variance / n_items) * paths[1, index]
            passes = going_on & (gap + low > 0) & (np.abs(bias) <= self.bias_limit)
            items += going_on.mean() * (n_items - (looks[index - 1] if index else 0))
            power += passes.mean()
            going_on &= ~passes & (gap + high >= 0)
        return power, items


def side_by_side(
    twice: Sample,
    thrice: Sample,
    difference: float,
    margin: float,
    power: float,
    options: Options,
    n_rounds: int,
) -> pd.DataFrame:
    """Size each design for the power, from large studies with two and three physicians an item and one item a case.

    The table is empty if the judge does not pass even there.
    """
    pairs = [JudgeAndPanel(study, Question(margin=margin), options) for study in (twice, thrice)]
    rows = []
    if difference > -margin and pairs[0].passes:
        limit = pairs[0].comparison.bias_limit
        at_random, by_score = (_Precision.of(pair, difference, limit, pair is pairs[1]) for pair in pairs)
        designs = [("at random", 2, 1, at_random)]
        designs += [("by the judge's score", READS, count, by_score) for count in sorted({1, n_rounds})]
        for items, reads, count, precision in designs:
            if found := _smallest(precision, count, margin, power, options.confidence_level):
                looks, reached, expected = found
                rows.append([items, reads, looks, round(reads * expected), reads * looks[-1], reached])
    columns = ["items", "physicians_per_item", "looks", "expected_scores", "most_scores", "power"]
    return pd.DataFrame(rows, columns=columns)


def _smallest(
    precision: _Precision, n_rounds: int, margin: float, power: float, level: float
) -> tuple[tuple[int, ...], float, float] | None:
    # The first round is twice as large as the others: a look at fewer items seldom ends a study.
    steps = tuple(range(2, n_rounds + 2)) if n_rounds > 1 else (1,)
    moves = (
        np.random.default_rng(0).normal(size=(2, n_rounds, _PATHS)) * np.sqrt(np.diff([0, *steps]))[:, None]
    )
    paths = np.concatenate([moves, -moves], axis=2).cumsum(axis=1) / np.sqrt(steps)[:, None]
    sizes = range(math.ceil(_FEWEST_ITEMS / steps[0]), _MOST_ITEMS // steps[-1])
    index = bisect_left(
        sizes, power, key=lambda size: precision.outcome(steps, size, margin, level, paths)[0]
    )
    if index == len(sizes):
        return None
    looks = tuple(step * sizes[index] for step in steps)
    return looks, *precision.outcome(steps, sizes[index], margin, level, paths)
