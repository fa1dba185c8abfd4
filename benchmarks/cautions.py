"""How often each caution fires on its own defect, and any caution on a sound study. All ratings are simulated.

python -m benchmarks.cautions [--studies 500] [--only TEXT]
"""

import argparse

from benchmarks.coverage import row
from support.cautions import (
    DEFECTS,
    SOUND,
    false_alarms,
    share_found,
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    row("caution", "the judge", "fires", "non-inferior")
    for code in (code for code in DEFECTS if arguments.only in code):
        row(code, DEFECTS[code][0], *share_found(code, arguments.studies))
    print()
    row("sound design", "any caution", "which")
    for design in (design for design in SOUND if arguments.only in design):
        share, counts = false_alarms(design, arguments.studies)
        row(design, share, ", ".join(f"{code} {count}" for code, count in counts.most_common()))
