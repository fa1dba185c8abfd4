"""Coverage of system scores and ICCs when physicians grade a sample enriched by the judge's score.

Run ``python -m benchmarks.weights [STUDIES]``. It fails outside 93% to 99%. All ratings are simulated.
"""

import sys

import numpy as np

import agreement as ag
from agreement.core import with_code
from benchmarks.coverage import row
from support.weights import Study

STUDIES = {
    "0-5, about 190 of 1,000, three physicians": Study(500),
    "0-5, about 80 of 400, two of three": Study(200, rotating=True),
    "yes/no, about 190 of 1,000, two of three": Study(500, (-0.4,), 0, rotating=True),
}


def figures(ratings: ag.RaterMatrix) -> tuple[np.ndarray, bool]:
    """Return each figure's value and bounds, and whether the sample was doubted."""
    scores, icc = ag.system_scores(ratings, by="system", judge="judge"), ag.icc(ratings)
    bounds = ["value", "low", "high"]
    alone = scores[["physicians", "physicians_low", "physicians_high"]]
    found = np.vstack([scores[bounds], scores.differences[bounds], alone, [icc.value, icc.low, icc.high]])
    return found, bool(with_code(scores.notes, "selection", "weights-misfit"))


def main(studies: int = 300) -> int:
    row("Graded items", "Corrected A", "B", "A − B", "Physicians' A", "B", "ICC(A,1)", "Weights doubted")
    passed = True
    for name, study in STUDIES.items():
        truth = figures(study.ratings(10**6, cases=100_000))[0][:, 0]
        found, doubted = zip(*(figures(study.ratings(seed)) for seed in range(studies)), strict=True)
        _, low, high = np.transpose(found, (2, 0, 1))
        covered = ((low <= truth) & (truth <= high)).mean(axis=0)
        row(name, *covered, np.mean(doubted))
        passed &= covered.min() >= 0.93 and covered.max() <= 0.99
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
