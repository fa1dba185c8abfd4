"""Coverage and width of the intervals of system scores, with a simulated judge that favours one system.

Run ``python -m benchmarks.protocols_coverage [STUDIES]``. It fails if a corrected interval covers under 93% of
the time, or if a good judge does not make the intervals narrower than the physicians' alone.
"""

import sys

from support.systems import DESIGNS, TARGET, simulate

GOOD_NOISE = 0.2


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
