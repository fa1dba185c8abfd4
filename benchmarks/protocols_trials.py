"""How often `system_scores` finds an effect in simulated trials with clinicians or sites as clusters.

Run ``python -m benchmarks.protocols_trials [STUDIES]``. It fails if a trial with no effect finds one in over 7%,
or if an arm's mean is covered in under 92%.
"""

import sys
from dataclasses import replace

import numpy as np

from agreement.inference import contrast, group_means, take_sample
from agreement.matrix import parts_of
from tests.protocols.trials import Trial

MOST_FALSE, LEAST_COVERAGE, EFFECT = 0.07, 0.92, 0.8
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
    """Return how often a difference is shown, and how often the interval of B's mean covers.

    This calls the two steps that `system_scores` calls, without its tables and checks.
    """
    found = []
    for seed in range(studies):
        parts = parts_of(trial.ratings(seed, clustered))
        sample = take_sample(parts, np.arange(2))
        arms = [parts.attributes["system"] == arm for arm in "AB"]
        judge = sample.keep(sample.rater == 0) if trial.graded < 1 else None
        means = group_means(sample, sample.keep(sample.rater == 1), arms, judge)
        gap, mean = (contrast(means, weights, 0.95) for weights in ([1, -1], [0, 1]))
        found.append([gap.low > 0 or gap.high < 0, mean.low <= trial.truth() <= mean.high])
    shown, covered = np.mean(found, axis=0)
    return shown, covered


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
