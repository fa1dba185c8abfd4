"""How often `system_scores` says that a judge's ranking does not survive, rightly and wrongly.

Run ``python -m benchmarks.protocols_rankings [STUDIES]``. It fails if that is said of a blind judge in over 5% of
studies, or of one that reverses a clear difference in under 90%.
"""

import sys

from support.rankings import SPREAD, TIED, Study, rates

MOST_FALSE, LEAST_POWER = 0.05, 0.9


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
