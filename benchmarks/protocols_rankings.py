"""How often `system_scores` says that a judge's ranking does not survive, rightly and wrongly.

Run ``python -m benchmarks.protocols_rankings [STUDIES]``. It fails if that is said of a blind judge in over 5% of
studies, or of one that reverses a clear difference in under 90%.
"""

import sys
from dataclasses import dataclass

import numpy as np

import agreement as ag
from tests.protocols.trials import matrix_of

MOST_FALSE, LEAST_POWER = 0.05, 0.9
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


STUDIES = {
    "good judge, 2 tied systems": Study(TIED[:2]),
    "good judge, 5 tied systems": Study(TIED),
    "good judge, 5 systems 0.25 SD apart": Study(SPREAD),
    "the same, a quarter graded": Study(SPREAD, graded=0.25),
    "lenient judge that squeezes the scale": Study(SPREAD, slope=0.6, leniency=0.5),
    "judge lifts the worst of 5 to the top": Study(SPREAD, favour=1.2),
    "judge reverses a gap of 0.5 SD": Study((0, 0.5), favour=1.0),
    "judge invents a gap of 0.6 SD": Study(TIED[:2], favour=0.6),
}


def rates(study: Study, studies: int) -> np.ndarray:
    """Return how often the ranks differ, the ranking falls, a conclusion changes, and a difference is shown."""
    found = []
    for seed in range(studies):
        scores = ag.system_scores(study.ratings(seed), by="system", judge="judge")
        gaps, reordered = scores.differences, (scores["rank"] != scores["judge_rank"]).any()
        shown = (gaps["conclusion"] != "undecided").any()
        found.append([reordered, scores.ranking_survives is False, gaps["survives"].eq(False).any(), shown])
    return np.mean(found, axis=0)


def main(studies: int = 300) -> int:
    print(
        "| Study | Ranks differ | Ranking does not survive | A conclusion changes | A difference is shown |"
    )
    print("|---|---|---|---|---|")
    missed = False
    for name, study in STUDIES.items():
        found = rates(study, studies)
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in found)} |", flush=True)
        missed |= found[1] < LEAST_POWER if study.favour else found[1] > MOST_FALSE
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
