"""How often `preference_scores` makes each claim, when it is false and when it is true. All votes are simulated.

Run ``python -m benchmarks.votes_claims [STUDIES]``. It fails if a false claim is made over 8% of the time.
"""

import sys

import numpy as np

import agreement as ag
from benchmarks.votes_coverage import PAIR, Design
from support.votes import read, votes

MOST_FALSE = 0.08
# The judge's own system, and its votes. Of the three systems s0 is the strongest, and `own` is added to its quality.
JUDGES = {
    "far more decisive": ("s0", {"noise": 0.1}),
    "noisy, and its model is the weakest": ("s2", {"noise": 2.5}),
    "favours the first place": ("s0", {"position": 1.5}),
    "lifts its model by 1 SD, among equals": ("s0", {"own": 1, "top": 0}),
    "lifts its model, the strongest, by 2 SD": ("s0", {"own": 2}),
    "sinks its model, the strongest, by 2 SD": ("s0", {"own": -2}),
    "lifts its model, the strongest, by 1 SD": ("s0", {"own": 1}),
}


def claims(own, design, seed):
    table = votes(seed, 60, **design).drop(columns=["length_a", "length_b"])
    found = ag.preference_scores(read(table), "judge", own=own)
    figures = found.own_preference, found.position_difference
    return [*(one.low > 0 or one.high < 0 for one in figures), found.ranking_survives is False]


def main(studies=100):
    rng, tied = np.random.default_rng(0), Design(strengths=(0,) * 6, pairs=(8,), length=0)
    tables = (tied.table(rng).drop(columns=["words_a", "words_b"]) for _ in range(2 * studies))
    false = [np.mean([ag.preference_scores(ag.rater_matrix(one, pair=PAIR)).n_shown > 0 for one in tables])]
    print(
        f"Six tied systems on 20 cases: some difference is shown in {false[0]:.1%} of {2 * studies} studies.\n"
    )
    print(
        "| The judge | Favour or disfavour | Position differs | Ranking does not survive |\n|---|---|---|---|"
    )
    for index, (name, (own, design)) in enumerate(JUDGES.items()):
        favour, position, overturned = np.mean(
            [claims(own, design, [index, seed]) for seed in range(studies)], axis=0
        )
        print(f"| {name} | {favour:.1%} | {position:.1%} | {overturned:.1%} |", flush=True)
        false += [favour] * ("own" not in design) + [position] * ("position" not in design)
    return int(max(false) > MOST_FALSE)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
