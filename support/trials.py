"""Simulated trials with a second unit of sampling: the clinicians who answered, or the sites."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtr

import agreement as ag
from agreement.matrix import NO_REASON, Parts, labels

RATER_NOISE = 0.3


def matrix_of(scores, case, system, cluster=None, top=5):
    """Make a matrix from a row of scores for each rater, the judge's first. NaN is no score, and -1 no cluster."""
    rater, unit = np.nonzero(~np.isnan(scores))
    items = np.arange(len(case))
    attributes = {"system": labels("ABCDEFGH")[system]}
    if cluster is not None:
        attributes["author"] = labels("" if index < 0 else f"Dr {index}" for index in cluster)
    parts = Parts(
        rating_unit=unit,
        rating_rater=rater,
        rating_run=np.zeros_like(unit),
        rating_reason=np.full(len(unit), NO_REASON),
        score=scores[rater, unit].astype(float),
        unit_item=items,
        unit_criterion=np.zeros_like(items),
        attributes=attributes,
        cluster=None if cluster is None else "author",
        items=labels(items.astype(str)),
        item_case=np.unique(case, return_inverse=True)[1],
        cases=labels(np.unique(case).astype(str)),
        raters=labels(["judge", *(f"P{index}" for index in range(1, len(scores)))]),
        roles=labels(["judge"] + ["panel"] * (len(scores) - 1)),
        scales=(ag.Scale.ordinal(range(top + 1)),),
    )
    return ag.RaterMatrix(parts)


@dataclass(frozen=True)
class Trial:
    """Arms A and B. Quality has variance 1 apart from `case_by_arm`, and `effect` is A's lead in it.

    Layouts: clinicians are in one of two "arms", or use each on half of the cases ("crossover"), or are all in B
    against a "model" that has no cluster. Sites hold cases, with "both" arms in each, or one arm each ("sites").
    """

    clusters: int
    cases: int
    layout: Literal["arms", "crossover", "model", "both", "sites"] = "arms"
    in_first_arm: float = 0.5
    answered: float = 1.0
    graded: float = 1.0
    case_share: float = 0.3
    cluster_share: float = 0.2
    # Variances of the arms' own effects in each case and in each cluster.
    case_by_arm: float = 0.0
    cluster_by_arm: float = 0.0
    cuts: tuple[float, ...] = (-2, -1.2, -0.4, 0.4, 1.2)
    effect: float = 0.0

    def truth(self):
        """Return B's mean score."""
        spread = np.sqrt(1 + self.case_by_arm + self.cluster_by_arm + RATER_NOISE**2)
        return ndtr(-np.array(self.cuts) / spread).sum()

    def units(self):
        cluster, case = np.divmod(np.arange(self.clusters * self.cases), self.cases)
        if self.layout in ("both", "sites"):
            case, twin = np.divmod(np.arange(2 * self.cases), 2)
            cluster = case % self.clusters
            return cluster, case, twin if self.layout == "both" else cluster % 2
        if self.layout == "model":
            is_human = np.r_[np.ones_like(case), np.zeros(self.cases, dtype=int)]
            return np.r_[cluster, np.full(self.cases, -1)], np.r_[case, np.arange(self.cases)], is_human
        is_second = cluster >= self.in_first_arm * self.clusters
        return cluster, case, (cluster + case) % 2 if self.layout == "crossover" else is_second.astype(int)

    def ratings(self, seed=0, clustered=True):
        rng, units = np.random.default_rng(seed), np.array(self.units())
        cluster, case, arm = units[:, rng.random(units.shape[1]) < self.answered]

        def draw(variance, *shape):
            return rng.normal(0, np.sqrt(variance), shape)

        own = np.where(
            cluster < 0, draw(self.cluster_share, len(arm)), draw(self.cluster_share, self.clusters)[cluster]
        )
        quality = self.effect * (arm == 0) + own + draw(self.case_share, self.cases)[case]
        quality += (
            draw(self.case_by_arm, self.cases, 2)[case, arm]
            + draw(self.cluster_by_arm, self.clusters, 2)[cluster, arm]
        )
        quality += draw(1 - self.case_share - self.cluster_share, len(arm))
        scores = np.searchsorted(self.cuts, quality + draw(RATER_NOISE**2, 2, len(arm))).astype(float)
        scores[1, rng.random(len(arm)) >= self.graded] = np.nan
        return matrix_of(scores, case, arm, cluster if clustered else None, len(self.cuts))


TRIALS = {
    "50 clinicians in two arms, 6 cases": Trial(50, 6),
    "20 clinicians, 20 cases": Trial(20, 20),
    "10 clinicians, 50 cases": Trial(10, 50),
    "50 on 6, cases differ greatly": Trial(50, 6, case_share=0.65, case_by_arm=0.02),
    "50 on 6, clinicians do not differ": Trial(50, 6, cluster_share=0),
    "50 on 6, a third graded, corrected": Trial(50, 6, graded=1 / 3),
    "4 against 26 clinicians, 12 cases": Trial(30, 12, in_first_arm=0.13),
    "40 clinicians, each on a third of 30 cases": Trial(40, 30, answered=1 / 3),
    "20 on 20, yes/no, 83% yes": Trial(20, 20, cuts=(-1,)),
    "16 clinicians cross over, 8 cases": Trial(16, 8, "crossover", cluster_share=0.5, cluster_by_arm=0.1),
    "a model against 8 clinicians, 40 cases": Trial(8, 40, "model"),
    "both arms in 5 sites, 60 cases": Trial(5, 60, "both", cluster_by_arm=0.1),
    "8 sites in two arms, 80 cases": Trial(8, 80, "sites"),
}


def rates(trial: Trial, studies: int, clustered: bool = True) -> tuple[float, float]:
    """Return how often a difference is shown, and how often the interval of B's mean covers."""
    found, judge = [], "judge" if trial.graded < 1 else None
    for seed in range(studies):
        scores = ag.system_scores(trial.ratings(seed, clustered), by="system", judge=judge)
        gap, mean = scores.differences.iloc[0], scores.loc["B"]
        found.append([gap.low > 0 or gap.high < 0, mean.low <= trial.truth() <= mean.high])
    shown, covered = np.mean(found, axis=0)
    return shown, covered
