"""Coverage and width of the intervals of system scores, with a simulated judge that favours one system.

Run ``python -m benchmarks.protocols_coverage [STUDIES]``. It fails if a corrected interval covers under 93% of
the time, or if a good judge does not make the intervals narrower than the physicians' alone.
"""

import sys

import numpy as np

from agreement.inference import contrast, group_means
from agreement.inference.taking import take_sample
from tests.protocols.simulated import SYSTEMS, Design

TARGET = 0.93
GOOD_NOISE = 0.2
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
        sample = take_sample(parts, np.arange(len(parts.raters)))
        groups = [parts.attributes["system"] == system for system in SYSTEMS]
        panel, judge = sample.keep(sample.rater > 0), sample.keep(sample.rater == 0)
        for index, helper in enumerate([judge, None]):
            means = group_means(sample, panel, groups, helper)
            intervals = [contrast(means, weights, 0.95) for weights in CONTRASTS]
            bounds[study, index] = [(one.low, one.high) for one in intervals]
    low, high = np.moveaxis(bounds, -1, 0)
    return ((low <= truth) & (truth <= high)).mean(axis=0), np.nanmean(high - low, axis=0)


def main(studies: int = 2000) -> int:
    print(f"{studies:,} simulated studies a row. Each cell: system A, system B, their difference.\n")
    print("| Graded items a system | Corrected covers | Physicians alone cover | Width, corrected / alone |")
    print("|---|---|---|---|")
    missed = []
    for seed, (name, design) in enumerate(DESIGNS.items()):
        coverage, width = simulate(design, studies, seed)
        cells = [", ".join(f"{100 * share:.1f}" for share in row) for row in coverage]
        ratios = width[0] / width[1]
        print(
            f"| {name} | {cells[0]} | {cells[1]} | {', '.join(f'{one:.2f}' for one in ratios)} |", flush=True
        )
        if coverage[0].min() < TARGET or (design.noise <= GOOD_NOISE and ratios.max() >= 1):
            missed.append(name)
    print(f"\nMissed: {'; '.join(missed)}." if missed else "\nEvery row meets its targets.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
