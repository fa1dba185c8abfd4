"""How often 95% intervals hold the truth where there is a second unit of sampling. All ratings are simulated.

python -m benchmarks.coverage_clusters [--studies 1000]
"""

import argparse

from benchmarks.coverage import row
from support.coverage_clusters import CELLS, FIGURES, coverage

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    studies = parser.parse_args().studies
    row("design", *FIGURES, "bias, by cases alone")
    for cell in CELLS:
        row(cell.name, *coverage(cell, studies))
