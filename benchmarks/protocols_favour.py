"""How often a blind judge is accused of favouring its own system, and how often a partial one is found.

Run ``python -m benchmarks.protocols_favour [STUDIES]``. It fails if the adjusted figure accuses a blind judge,
in either direction, in over 7%, or if `self_preference` and `subgroup_difference` give different intervals.
"""

import sys
from dataclasses import replace

from support.favour import STUDIES, claims

MOST_FALSE, FAVOUR = 0.07, 0.4


def main(studies: int = 300) -> int:
    print(f"| Study | Blind judge accused, unadjusted | Adjusted | Power at {FAVOUR} SD |\n|---|---|---|---|")
    worst = 0.0
    for name, study in STUDIES.items():
        favours, disfavours, unadjusted = claims(study, studies)
        power = claims(replace(study, favour=FAVOUR), studies // 3)[0]
        print(f"| {name} | {unadjusted:.0%} | {favours + disfavours:.1%} | {power:.0%} |", flush=True)
        worst = max(worst, favours + disfavours)
    return int(worst > MOST_FALSE)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
