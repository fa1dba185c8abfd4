"""Simulated comparisons of two systems, with a judge that favours the weaker one."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

import agreement as ag
from agreement.inference import as_judged, contrast, group_means
from agreement.inference.taking import take_sample
from agreement.matrix.matrix import parts_of
from agreement.matrix.parts import NO_REASON, Parts, labels

SYSTEMS = ("A", "B")
PHYSICIAN_BIAS = np.array([-0.15, 0.0, 0.15])
CASE_SD, ITEM_SD = 0.6, 0.8


@dataclass(frozen=True)
class Design:
    """Quality, noise and favour are in SDs of item quality. Each graded item has one of three physicians."""

    cases: int = 100
    repeats: int = 1
    graded: tuple[int, int] = (12, 12)
    # Whether physicians grade the first cases whole, or items drawn at random from each system.
    whole_cases: bool = False
    top: int = 1
    quality: tuple[float, float] = (0.3, 0.0)
    noise: float = 0.2
    favour: float = 0.5

    def cuts(self):
        return np.zeros(1) if self.top == 1 else np.linspace(-2, 1.2, self.top)

    def truth(self):
        """Return the panel's mean score for each system."""
        spread = np.sqrt(CASE_SD**2 + ITEM_SD**2 + self.noise**2)
        centre = np.add.outer(self.quality, PHYSICIAN_BIAS)
        return ndtr((centre[..., None] - self.cuts()) / spread).sum(axis=-1).mean(axis=-1)

    def draw(self, rng):
        """Return each item's case, system and judge's score, then the graded items, their physicians and scores."""
        size = self.cases * self.repeats
        case, system = np.tile(np.arange(size) // self.repeats, 2), np.repeat([0, 1], size)
        quality = rng.normal(0, CASE_SD, self.cases)[case] + rng.normal(0, ITEM_SD, 2 * size)
        quality += np.take(self.quality, system)
        judged = quality + self.favour * system + rng.normal(0, self.noise, 2 * size)
        chosen = [
            np.arange(n) if self.whole_cases else rng.choice(size, n, replace=False) for n in self.graded
        ]
        graded = np.r_[chosen[0], size + chosen[1]]
        physician = rng.integers(3, size=len(graded))
        seen = quality[graded] + PHYSICIAN_BIAS[physician] + rng.normal(0, self.noise, len(graded))
        return (
            case,
            system,
            np.searchsorted(self.cuts(), judged),
            graded,
            physician,
            np.searchsorted(self.cuts(), seen),
        )

    def parts(self, rng):
        case, system, judged, graded, physician, score = self.draw(rng)
        items, count = np.arange(len(case)), len(case) + len(graded)
        return Parts(
            rating_unit=np.r_[items, graded],
            rating_rater=np.r_[np.zeros_like(items), physician + 1],
            rating_run=np.zeros(count, dtype=int),
            rating_reason=np.full(count, NO_REASON),
            score=np.r_[judged, score].astype(float),
            unit_item=items,
            unit_criterion=np.zeros_like(items),
            attributes={"system": labels(SYSTEMS)[system]},
            items=labels(items.astype(str)),
            item_case=case,
            cases=labels(np.arange(self.cases).astype(str)),
            raters=labels(["judge", "P1", "P2", "P3"]),
            roles=labels(["judge", "panel", "panel", "panel"]),
            scales=(ag.Scale.ordinal(range(self.top + 1)),),
        )

    def ratings(self, seed=0):
        return ag.RaterMatrix(self.parts(np.random.default_rng(seed)))


def tuned_on(ratings, judge, cases):
    """Return the matrix as if the judge's run file had named these training cases."""
    provenance = {judge: {"training_cases": [str(case) for case in cases]}}
    return ag.RaterMatrix(replace(parts_of(ratings), provenance=provenance))


def with_simulated_judges(ratings, seed=0):
    """Add two judges to a matrix with maxima: the physicians' mean, with much noise and with little."""
    rng, table = np.random.default_rng(seed), ratings.to_frame().dropna(subset="score")
    units = table.groupby(["item", "criterion"], as_index=False, sort=False)[["score", "max_score"]].mean()
    for name, noise in [("base", 0.25), ("tuned", 0.08)]:
        score = np.rint(units["score"] + rng.normal(0, noise * units["max_score"])).clip(
            0, units["max_score"]
        )
        ratings = ratings.with_judge(units[["item", "criterion"]].assign(score=score), name=name)
    return ratings


def one_grader(table, **keywords):
    """Make a matrix of one rater's scores, by selecting them from a matrix of two."""
    (name,) = table["rater"].unique()
    return ag.rater_matrix(pd.concat([table, table.assign(rater="a copy")]), **keywords).select(raters=name)


TARGET = 0.93
CONTRASTS = np.array([[1, 0], [0, 1], [1, -1]])
DESIGNS = {
    "binary, 12 of 100": Design(),
    "binary, 12 of 50, same cases": Design(cases=50, whole_cases=True),
    "binary, 12 of 1,000, near-perfect judge": Design(cases=1000, noise=0.05, favour=0.3),
    "binary, 12 of 100, 90% met": Design(quality=(1.3, 1.0)),
    "binary, 12 of 100, poor judge": Design(noise=1.0, favour=1.0),
    "binary, 12 of 40 x 5": Design(cases=40, repeats=5),
    "binary, 4 whole cases of 40 x 3": Design(cases=40, repeats=3, whole_cases=True),
    "binary, 12 and 150 of 300": Design(cases=300, graded=(150, 12)),
    "binary, 100 of 200 x 5": Design(cases=200, repeats=5, graded=(100, 100)),
    "0-5, 12 of 100": Design(top=5),
    "0-5, 12 of 100, crowded at the top": Design(top=5, quality=(2.0, 1.7)),
    "0-5, 30 of 6 x 40": Design(top=5, cases=6, repeats=40, graded=(30, 30)),
    "0-5, 10 whole cases of 60 x 5": Design(top=5, cases=60, repeats=5, graded=(50, 50), whole_cases=True),
}


def simulate(design: Design, studies: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return coverage and mean width, for (corrected, physicians alone) by (A, B, A - B).

    This calls the two steps that `system_scores` calls, without its tables and checks.
    """
    rng, truth = np.random.default_rng(seed), CONTRASTS @ design.truth()
    bounds = np.empty((studies, 2, len(CONTRASTS), 2))
    for study in range(studies):
        parts = design.parts(rng)
        sample = take_sample(parts, np.arange(len(parts.raters)), unsampled=True)
        groups = [parts.attributes["system"] == system for system in SYSTEMS]
        panel, judge = sample.keep(sample.rater > 0), as_judged(sample.keep(sample.rater == 0))
        for index, helper in enumerate([judge, None]):
            means = group_means(sample, panel, groups, helper)
            intervals = [contrast(means, weights, 0.95) for weights in CONTRASTS]
            bounds[study, index] = [(one.low, one.high) for one in intervals]
    low, high = np.moveaxis(bounds, -1, 0)
    return ((low <= truth) & (truth <= high)).mean(axis=0), np.nanmean(high - low, axis=0)
