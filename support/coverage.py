"""Simulated panels with a known truth, and how often an interval covers it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

import agreement as ag
from agreement.comparison import JudgeAndPanel, Question
from agreement.inference import Options
from agreement.matrix import subset
from agreement.matrix.matrix import parts_of
from agreement.matrix.parts import labels

TRUTH_ITEMS = 1_000_000
STATISTICS = {
    "QWK": ag.qwk,
    "alpha": ag.krippendorff_alpha,
    "ICC": ag.icc,
    "difference": lambda ratings, **options: (
        JudgeAndPanel.of(parts_of(ratings), "judge", None, Question(), Options(**options)).difference
    ),
}


def panel(count, noise=0.5):
    """Physicians who differ in bias and noise. With the default noise their QWK on 0..5 is near 0.7."""
    biases, factors = np.linspace(-0.5, 0.5, count), np.resize([1.0, 0.85, 1.15], count)
    return {
        f"P{index + 1}": ag.SimulatedRater(bias=noise * bias, noise=noise * factor)
        for index, (bias, factor) in enumerate(zip(biases, factors, strict=True))
    }


@dataclass(frozen=True)
class Cell:
    name: str
    n_cases: int
    items_per_case: int | list[int]
    settings: dict = field(default_factory=dict)
    hard: bool = False
    # Takes the simulated arrays and a generator, and returns what the simulator cannot make.
    change: Callable | None = None

    def simulate(self, seed, **changes):
        design = {"n_cases": self.n_cases, "items_per_case": self.items_per_case, "physicians": panel(5)}
        judges = {"judges": {"judge": ag.SimulatedRater(bias=0.1, noise=0.6)}}
        ratings = ag.simulate_panel(**design | judges | self.settings | changes, rng=seed).ratings
        if self.change is None:
            return ratings
        return ag.RaterMatrix(self.change(parts_of(ratings), np.random.default_rng([seed, 1])))

    def truth(self, statistics, **changes):
        large = self.simulate(10**6, n_cases=TRUTH_ITEMS // 2, items_per_case=2, **changes)
        return {name: STATISTICS[name](large, method="jackknife").value for name in statistics}


def lead_and_seconds(parts, generator):
    """Keep the first physician, who is the strictest, on every item, and one other."""
    second = generator.integers(1, len(parts.raters) - 1, len(parts.items))[parts.rating_unit]
    return subset(
        parts, np.isin(parts.rating_rater, [0, len(parts.raters) - 1]) | (parts.rating_rater == second)
    )


def heavy_tailed(parts, generator):
    """Give each rater a view of each case with the tails of Student's t on 3 degrees of freedom."""
    view = 0.3 * generator.standard_t(3, (len(parts.cases), len(parts.raters)))
    score = parts.score + view[parts.unit_case[parts.rating_unit], parts.rating_rater]
    return replace(parts, score=np.clip(np.floor(score + generator.random(len(score))), 0, 5))


def judge_fails_whole_cases(parts, generator):
    fails = (generator.random(len(parts.cases)) < 0.15)[parts.unit_case[parts.rating_unit]]
    guessed = fails & (parts.roles == "judge")[parts.rating_rater]
    return replace(parts, score=np.where(guessed, generator.integers(6, size=len(guessed)), parts.score))


LEAD = {"physicians": panel(6) | {"P1": ag.SimulatedRater(bias=-0.7)}, "raters_per_item": None}
COMPLETE = {"physicians": panel(3), "raters_per_item": None}
BINARY = {"scale": "0..1"}
RARE = BINARY | {"ceiling": -1.85}
NEAR_PERFECT = {
    "physicians": panel(2, noise=0.04),
    "judges": {"judge": ag.SimulatedRater(noise=0.06)},
    "rater_case_sd": 0.01,
}
CELLS = [
    Cell("0-5, rotating", 5, 50),
    Cell("0-5, rotating", 6, 46),
    Cell("0-5, rotating", 10, 25),
    Cell("0-5, rotating, 11 physicians", 140, 6, {"physicians": panel(11)}),
    Cell("0-5, physicians assigned by case", 30, 6, {"assign": "case"}),
    Cell("0-5, complete", 5, 50, COMPLETE),
    Cell("0-5, complete", 20, 6, COMPLETE),
    Cell("0-5, complete", 200, 1, COMPLETE),
    Cell("binary, rotating", 50, 4, BINARY),
    Cell("binary, complete", 10, 25, BINARY | COMPLETE),
    Cell("0-19, rotating", 6, 46, {"scale": "0..19"}),
    Cell("0-10 in half points, complete", 40, 3, COMPLETE | {"scale": "0..10 by 0.5"}),
    Cell("0-5 top-heavy, rotating", 100, 4, {"ceiling": 2.0}),
    Cell("0-5, rotating, very unequal", 5, [120, 60, 20, 10, 5], hard=True),
    Cell("0-5, rotating, very unequal", 10, [150, 40, 20, 10, 8, 6, 5, 4, 4, 3], hard=True),
    Cell("0-5, complete, very unequal", 40, [80, 12, 6, 4, 3, 2, 2, 1, 1, 1], COMPLETE, hard=True),
    Cell("0-5 top-heavy, rotating", 30, 1, {"ceiling": 2.5}, hard=True),
    Cell(
        "0-2 top-heavy, two physicians",
        10,
        3,
        {"scale": "0..2", "ceiling": 2.3, "physicians": panel(2)},
        hard=True,
    ),
    Cell("binary, 5% positive, complete", 50, 2, RARE | COMPLETE, hard=True),
    Cell("binary, 5% positive, rotating", 200, 1, RARE, hard=True),
    Cell("binary, 5% positive, rotating", 6, 46, RARE, hard=True),
    Cell("0-5 near-perfect, two physicians", 30, 1, NEAR_PERFECT, hard=True),
    Cell("0-5 near-perfect, two physicians", 14, 6, NEAR_PERFECT, hard=True),
    Cell("binary near-perfect, two physicians", 50, 1, NEAR_PERFECT | BINARY, hard=True),
    Cell("0-5, a strict lead and five seconds", 40, 4, LEAD, change=lead_and_seconds),
    Cell("binary, a strict lead and five seconds", 150, 1, LEAD | BINARY, change=lead_and_seconds),
    Cell("0-5, rotating, heavy-tailed cases", 40, 6, change=heavy_tailed),
    Cell("0-5, rotating, heavy-tailed cases", 8, 30, hard=True, change=heavy_tailed),
]


def without_cases(ratings):
    parts = parts_of(ratings)
    return ag.RaterMatrix(replace(parts, cases=labels(), item_case=np.arange(len(parts.items))))


def share_covered(estimates, truth):
    """A study whose statistic is undefined makes no claim. One with a value and no interval is a miss."""
    return np.mean([one.low <= truth <= one.high for one in estimates if not np.isnan(one.value)])


def coverage(cell, studies, statistics=tuple(STATISTICS), truth=None, **options):
    truth = truth or cell.truth(statistics)
    simulated = [cell.simulate(seed) for seed in range(studies)]
    if options.get("method") == "percentile":
        simulated = [without_cases(ratings) for ratings in simulated]
    return {
        name: share_covered([STATISTICS[name](ratings, **options) for ratings in simulated], truth[name])
        for name in statistics
    }
