"""Ways to grade, side by side in physician scores, by large-sample theory on one very large simulated study."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agreement.comparison import JudgeAndPanel, Question, bias_statistic
from agreement.core import Floats
from agreement.inference import Options, Sample, empirical_influence, nominal_level, t_quantile, two_way_bounds
from agreement.matrix import Look
from agreement.planning.rates import READS, sampling_rates, variance_by_stratum
from agreement.planning.strata import item_strata

_PATHS = 10_000
_SIZES = np.unique(np.geomspace(20, 200_000, 1000).round().astype(int)).tolist()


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
    def of(cls, pair: JudgeAndPanel, difference: float, by_score: bool) -> "_Precision":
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
        limit = next(check.limit for check in pair.judge_checks if check.code == "bias")
        return cls(difference, variances[0], influence, bias.value, variances[1], limit)

    def outcome(self, looks: tuple[int, ...], margin: float, level: float, paths: Floats) -> tuple[float, float]:
        """Return the power and the expected items. `paths` are standard Brownian motions at equal steps."""
        going_on, power, items = np.ones(paths.shape[-1], dtype=bool), 0.0, 0.0
        # Equal rounds have the same boundaries at any size.
        steps = tuple(range(1, len(looks) + 1))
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
    twice: Sample, thrice: Sample, difference: float, margin: float, power: float, options: Options, n_rounds: int
) -> pd.DataFrame:
    """Size each design for the power, from large studies with two and three physicians an item and one item a case.

    The table is empty if the judge does not pass even there.
    """
    pairs = [JudgeAndPanel(study, Question(margin=margin), options) for study in (twice, thrice)]
    rows = []
    if difference > -margin and pairs[0].passes:
        at_random, by_score = (_Precision.of(pair, difference, pair is pairs[1]) for pair in pairs)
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
    steps = np.random.default_rng(0).normal(size=(2, n_rounds, _PATHS))
    paths = np.concatenate([steps, -steps], axis=2).cumsum(axis=1) / np.sqrt(np.arange(1, n_rounds + 1))[:, None]

    def looks_of(size: int) -> tuple[int, ...]:
        return tuple(math.ceil(size / n_rounds) * number for number in range(1, n_rounds + 1))

    sizes = [size for size in _SIZES if size > 2 * n_rounds]
    index = bisect_left(sizes, power, key=lambda size: precision.outcome(looks_of(size), margin, level, paths)[0])
    if index == len(sizes):
        return None
    looks = looks_of(sizes[index])
    return looks, *precision.outcome(looks, margin, level, paths)
