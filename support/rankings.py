"""Simulated rankings of systems by a judge, and how often they are said not to survive."""

from dataclasses import dataclass

import numpy as np

import agreement as ag
from support.trials import matrix_of

TIED, SPREAD = (0.0,) * 5, (-0.5, -0.25, 0.0, 0.25, 0.5)


@dataclass(frozen=True)
class Study:
    """Each system answers 48 cases twice, as in the demo. Quality and `favour`, for the first system, are in SDs."""

    quality: tuple[float, ...]
    graded: float = 0.75
    slope: float = 1.0
    leniency: float = 0.0
    favour: float = 0.0

    def ratings(self, seed: int) -> ag.RaterMatrix:
        rng, n_systems = np.random.default_rng(seed), len(self.quality)
        case, system = np.repeat(np.arange(48), 2 * n_systems), np.tile(np.arange(n_systems), 96)
        quality = np.take(self.quality, system) + rng.normal(0, 0.6, 48)[case] + rng.normal(0, 0.8, len(case))
        judged = self.slope * quality + self.leniency + self.favour * (system == 0)
        seen = np.array([judged, quality]) + rng.normal(0, 0.45, (2, len(case)))
        scores = np.searchsorted([-2, -1.2, -0.4, 0.4, 1.2], seen).astype(float)
        scores[1, rng.random(len(case)) >= self.graded] = np.nan
        return matrix_of(scores, case, system)


def rates(study: Study, studies: int) -> np.ndarray:
    """Return how often the ranks differ, the ranking falls, a conclusion changes, and a difference is shown."""
    found = []
    for seed in range(studies):
        scores = ag.system_scores(study.ratings(seed), by="system", judge="judge")
        gaps, reordered = scores.differences, (scores["rank"] != scores["judge_rank"]).any()
        shown = (gaps["conclusion"] != "undecided").any()
        found.append([reordered, scores.ranking_survives is False, gaps["survives"].eq(False).any(), shown])
    return np.mean(found, axis=0)
