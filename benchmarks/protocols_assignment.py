"""Coverage of system scores when the systems are graded mostly by different physicians.

Run ``python -m benchmarks.protocols_assignment [STUDIES]``. It fails if an interval covers under 92% or over 99% of
the time, or if over 7% of randomly assigned studies are moved and adjusting raises their error.
"""

import sys

from support.assigned import Assigned, rates

LEAST, MOST, LEAST_KEPT = 0.92, 0.99, 0.93
UNEVEN = {
    "two equal systems, 80% by their own physician": Assigned(),
    "the same with no judge": Assigned(has_judge=False),
    "57% by their own": Assigned(own=0.57),
    "55%, physicians 1.5 SD apart": Assigned(own=0.55, spread=1.5),
    "65%, physicians 1.5 SD apart": Assigned(own=0.65, spread=1.5),
    "97% by their own": Assigned(own=0.97),
    "own physician only, a tenth read twice": Assigned(own=1, twice=0.1),
    "one physician a case, but for a fifth of cases": Assigned(own=1, alike=0.8, graded=1, has_judge=False),
    "30 cases, all graded": Assigned(cases=30, graded=1),
    "continuous, A leads by 0.5 SD": Assigned(scale="continuous", lead=0.5, own=0.9),
    "0-5, A leads by 0.8 SD": Assigned(lead=0.8),
    "yes/no": Assigned(scale="0..1"),
    "yes/no, 12% yes": Assigned(scale="rare"),
    "25 cases x 8 responses, assigned by case": Assigned(cases=25, repeats=8, by_case=True, case_share=0.5),
    "4 systems, 12 physicians": Assigned(systems=4, physicians=12, own=0.7, cases=150, twice=0.2),
    "20 authors as clusters, 15 cases": Assigned(cases=15, repeats=10, cluster_sd=0.5, graded=1),
    "mostly the judge's low scores, with no weights": Assigned(graded=0.6, enriched=(-1, -1)),
    "mostly A's low scores and B's high ones, likewise": Assigned(graded=0.6, enriched=(-1, 1)),
}
RANDOM = {
    "at random": Assigned(own=0.5),
    "at random, 30 physicians, 60 cases": Assigned(own=0.5, physicians=30, cases=60, graded=1),
    "at random by case, 15 x 8": Assigned(own=0.5, physicians=4, cases=15, repeats=8, by_case=True),
}


def main(studies: int = 500) -> int:
    print(f"{studies:,} simulated studies a row.\n")
    missed = []
    for index, (name, design) in enumerate((UNEVEN | RANDOM).items()):
        found = rates(design, studies, index * studies)
        if not index:
            print(f"| Who grades | {' | '.join(found)} |\n{'|---' * (len(found) + 1)}|")
        *shares, error = found.values()
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} | {error:.2f} |", flush=True)
        covered = all(LEAST <= found[key] <= MOST for key in ("A covered", "A − B covered"))
        if not covered or (name in RANDOM and 1 - found["Moved"] < LEAST_KEPT and error > 1):
            missed.append(name)
    print(f"\nMissed: {'; '.join(missed)}." if missed else "\nEvery row meets its targets.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
