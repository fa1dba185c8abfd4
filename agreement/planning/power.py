"""The power of one design, by simulation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from agreement.coefficients import find_metric
from agreement.comparison import JudgeAndPanel, Question, gap_statistic
from agreement.core import Floats
from agreement.inference import Options, Statistic, t_quantile, two_way_bounds
from agreement.planning.simulated_raters import Design, World

_POOL_ITEMS, _FEWEST_POOL_CASES = 60_000, 1_500
_BATCH_CASES = 20_000
# Full analyses go on until they add an error to power that is at most this over the root of the number of studies.
_TOLERANCE = 0.6


@dataclass(frozen=True)
class Simulator:
    world: World
    margin: float
    options: Options
    n_studies: int
    seed: int
    _pools: dict[tuple[int, int], Statistic] = field(default_factory=dict)

    def __call__(self, design: Design) -> tuple[float, float, float]:
        """Return the power, its Monte Carlo error, and the median width of the interval."""
        if self.world.clusters:
            passed, widths = np.array(
                [(pair.passes, pair.difference.high - pair.difference.low) for pair in self.studies(design)]
            ).T
            power, error = float(passed.mean()), 0.0
        else:
            low, high = self._intervals(design)
            widths, of_agreement = high - low, float(np.mean(low > -self.margin))
            kept, error = self._share_kept(design, of_agreement)
            power = of_agreement * kept
        if self.world.has_fault:
            power = error = 0.0
        width = float(np.median(np.where(np.isnan(widths), math.inf, widths)))
        return power, math.sqrt(power * (1 - power) / self.n_studies + error**2), width

    def studies(self, design: Design) -> Iterator[JudgeAndPanel]:
        for study in range(self.n_studies):
            sample = self.world.sample(design, np.random.default_rng([self.seed, *design, study]))
            yield JudgeAndPanel(sample, Question(margin=self.margin), self.options)

    def _pool(self, per_case: int, reads: int) -> Statistic:
        if (per_case, reads) not in self._pools:
            pool = self.world.sample(
                (max(_POOL_ITEMS // per_case, _FEWEST_POOL_CASES), per_case, reads), self.seed
            )
            self._pools[per_case, reads] = gap_statistic(find_metric(None, pool.scale), pool)
        return self._pools[per_case, reads]

    def _intervals(self, design: Design) -> Floats:
        """Return the bounds of the difference in each study, as one jackknife over all studies at once.

        The difference is a function of sums over cases, so a study is some rows of one very large study's sums.
        """
        n_cases, per_case, reads = design
        gap = self._pool(per_case, reads)
        sums = gap.sums if isinstance(gap.sums, np.ndarray) else gap.sums.toarray()
        generator, level = np.random.default_rng([self.seed, *design]), self.options.confidence_level
        down, up, lift = np.array([*gap.own_influence, gap.baseline_lift()]) * len(sums) / n_cases
        bounds, step, t = [], max(_BATCH_CASES // n_cases, 1), t_quantile(level, n_cases - 1)
        for start in range(0, self.n_studies, step):
            rows = sums[generator.integers(len(sums), size=(min(step, self.n_studies - start), n_cases))]
            totals = rows.sum(axis=1)
            deleted = gap.at((totals[:, None] - rows).reshape(-1, sums.shape[1])).reshape(len(rows), n_cases)
            # The pool's own sampling error would otherwise shift every study alike.
            values = gap.at(totals) - gap.value + self.world.difference()
            errors = np.sqrt((n_cases - 1) * deleted.var(axis=1))
            bounds += [
                two_way_bounds(value, t * error, (down, up), lift, level)
                for value, error in zip(values, errors, strict=True)
            ]
        return np.array(bounds).T

    def _share_kept(self, design: Design, of_agreement: float) -> tuple[float, float]:
        """Return the share of passes on agreement that meet the other conditions, and the error that it adds."""
        n_passed, n_lost, error = 0, 0, of_agreement / 2
        for pair in self.studies(design):
            if error <= _TOLERANCE / math.sqrt(self.n_studies) and (n_passed or error < 0.005):
                break
            if pair.difference.low > -self.margin:
                n_passed, n_lost = n_passed + 1, n_lost + (not pair.passes)
                lost = (n_lost + 0.5) / (n_passed + 1)
                error = of_agreement * math.sqrt(lost * (1 - lost) / (n_passed + 1))
        return 1 - n_lost / max(n_passed, 1), error
