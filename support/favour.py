"""Simulated judges that are blind or favour their own system, and how often each is accused."""

from dataclasses import dataclass, replace

import numpy as np

import agreement as ag
from agreement.matrix import parts_of
from support.trials import matrix_of

EVEN, TOP_HEAVY = (-2, -1.2, -0.4, 0.4, 1.2), (-2.8, -2.2, -1.7, -1.1, -0.4)


@dataclass(frozen=True)
class Study:
    """Four responses a case. The judge's own system, A, wrote one, and is `gap` SDs weaker than the rest."""

    cuts: tuple[float, ...] = EVEN
    cases: int = 150
    doubly: float = 1.0
    gap: float = 0.8
    slope: float = 0.6
    leniency: float = 0.0
    noise: float = 0.3
    physician_noise: float = 0.5
    # How far apart the two physicians are in strictness.
    rater_effects: float = 0.2
    favour: float = 0.0
    # Responses are simply good or bad, which the threshold model does not assume.
    two_classes: bool = False
    # The number of authors of each system. The judge has a view of its own of each author, and of each case.
    authors: int = 0

    def ratings(self, seed: int) -> ag.RaterMatrix:
        rng, (case, system) = np.random.default_rng(seed), np.divmod(np.arange(4 * self.cases), 4)
        own = system == 0
        quality = rng.normal(0, 0.6, self.cases)[case] + rng.normal(0, 0.8, len(case)) - self.gap * own
        if self.two_classes:
            quality = np.where(quality > 0, 0.8, -0.8)
        seen = (
            quality
            + rng.normal(0, self.physician_noise, (2, len(case)))
            + np.array([[0.5], [-0.5]]) * self.rater_effects
        )
        judged = (
            self.slope * quality + self.leniency + self.favour * own + rng.normal(0, self.noise, len(case))
        )
        author = None
        if self.authors:
            author = system * self.authors + case % self.authors
            judged += rng.normal(0, 0.2, 4 * self.authors)[author] + rng.normal(0, 0.3, self.cases)[case]
        scores = np.searchsorted(self.cuts, np.vstack([judged, seen])).astype(float)
        singly = np.flatnonzero(rng.random(len(case)) >= self.doubly)
        scores[rng.integers(1, 3, len(singly)), singly] = np.nan
        parts = parts_of(matrix_of(scores, case, system, author, top=len(self.cuts)))
        return ag.RaterMatrix(replace(parts, scales=(replace(parts.scales[0], higher="better"),)))


STUDIES = {
    "0-5": Study(),
    "0-5, 30 cases": Study(cases=30),
    "0-5, a fifth doubly graded": Study(doubly=0.2),
    "0-5, a twentieth doubly graded": Study(doubly=0.05),
    "0-5, 8 authors a system as clusters": Study(authors=8),
    "0-5, lenient": Study(leniency=0.8),
    "0-5, physicians a point apart": Study(rater_effects=0.8),
    "top-heavy": Study(TOP_HEAVY),
    "top-heavy, strict, own system stronger": Study(TOP_HEAVY, leniency=-0.6, gap=-0.8),
    "yes/no": Study((0,)),
    "yes/no, lenient, own system stronger": Study((0,), leniency=0.5, gap=-0.8),
    "yes/no, physicians 0.8 SD apart": Study((0,), rater_effects=0.8),
    "yes/no, two classes of response": Study((0,), leniency=0.3, two_classes=True),
    "yes/no, 80% yes": Study((-1.1,)),
}


def claims(study: Study, studies: int) -> tuple[float, float, float]:
    """Return how often the claim is "favours" and "disfavours", and how often the unadjusted interval excludes 0."""
    found = []
    for seed in range(studies):
        ratings = study.ratings(seed)
        row = ag.self_preference(ratings, {"judge": "A"}).iloc[0]
        if seed % 50 == 0:
            same = ag.subgroup_difference(ratings, "judge", "system", "A")["adjusted_bias"]
            np.testing.assert_allclose([same.low, same.high], [row["adjusted_low"], row["adjusted_high"]])
        unadjusted = row["against_physicians_low"] > 0 or row["against_physicians_high"] < 0
        found.append([row["claim"] == "favours", row["claim"] == "disfavours", unadjusted])
    favours, disfavours, unadjusted = np.mean(found, axis=0)
    return favours, disfavours, unadjusted
