"""A simulated comparison of systems in which physicians grade a sample enriched by the judge's score."""

from dataclasses import dataclass

import numpy as np

import agreement as ag
from support.one_reference import weighted
from support.trials import matrix_of

CHANCES = 0.07, 0.7
HABITS = np.array([[-0.3], [0.0], [0.3]])


@dataclass(frozen=True)
class Study:
    """Systems A and B answer each case, and the judge favours B. What it scores lowest is drawn ten times as often."""

    cases: int
    cuts: tuple[float, ...] = (-2, -1.2, -0.4, 0.4, 1.2)
    flagged: int = 2
    rotating: bool = False

    def ratings(self, seed: int, cases: int | None = None) -> ag.RaterMatrix:
        """Given a number of cases, physicians grade them all."""
        rng, (case, system) = np.random.default_rng(seed), np.divmod(np.arange(2 * (cases or self.cases)), 2)
        quality = rng.normal(0, 0.6, len(case))[case] + rng.normal(0.5, 0.8, len(case)) - 0.3 * system
        judged = quality + 0.4 * system + rng.normal(0, 0.4, len(case))
        seen = quality + HABITS + rng.normal(0, 0.5, (3, len(case)))
        scores = np.searchsorted(self.cuts, np.vstack([judged, seen])).astype(float)
        if self.rotating:
            scores[rng.integers(1, 4, len(case)), np.arange(len(case))] = np.nan
        whole = matrix_of(scores, case, system, top=len(self.cuts))
        chance = np.where(scores[0] <= self.flagged, *CHANCES[::-1])
        return (
            whole if cases else weighted(whole, np.where(rng.random(len(case)) < chance, 1 / chance, np.nan))
        )
