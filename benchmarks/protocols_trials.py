"""How often `system_scores` finds an effect in simulated trials with clinicians or sites as clusters.

Run ``python -m benchmarks.protocols_trials [STUDIES]``. It fails if a trial with no effect finds one in over 7%,
or if an arm's mean is covered in under 92%.
"""

import sys
from dataclasses import replace

from support.trials import TRIALS, rates

MOST_FALSE, LEAST_COVERAGE, EFFECT = 0.07, 0.92, 0.8


def main(studies: int = 1000) -> int:
    print(
        f"| Trial | False effect | The same by cases alone | An arm's mean covered | Power at {EFFECT} SD |"
    )
    print("|---|---|---|---|---|")
    missed = []
    for name, trial in TRIALS.items():
        false, covered = rates(trial, studies)
        by_cases, power = (
            rates(trial, studies // 2, False)[0],
            rates(replace(trial, effect=EFFECT), studies // 2)[0],
        )
        print(f"| {name} | {false:.1%} | {by_cases:.0%} | {covered:.1%} | {power:.0%} |", flush=True)
        if false > MOST_FALSE or covered < LEAST_COVERAGE:
            missed.append(name)
    print(f"\nMissed: {'; '.join(missed)}." if missed else "\nEvery row meets its targets.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
