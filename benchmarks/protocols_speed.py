"""A meta-evaluation of HealthBench's size, with all its intervals, against reading its file.

Run ``python -m benchmarks.protocols_speed``. It fails if the analysis takes over 10 times as long as
`read_ratings`, or if the process ever holds 1 GB. The simulated texts are short, so reading is as fast as it gets.
"""

import json
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import agreement as ag
from support.exports import healthbench_meta_eval, write

LIMIT = 10.0
MOST_BYTES = 1e9
REPEATS = 3
THEMES, CATEGORIES = 7, 34


def write_file(path: Path) -> None:
    """Write 30,000 rows by 200 physicians, in as many themes and categories as HealthBench has."""
    rows = healthbench_meta_eval(3750, n_physicians=200)
    for index, row in enumerate(rows):
        theme = index // 8 % THEMES
        own = range(theme, CATEGORIES, THEMES)
        category = own[(index // (8 * THEMES) + index % 2) % len(own)]
        row |= {
            "theme": f"theme-{theme}",
            "category": f"category-{category}",
            "rubric": f"Criterion {category}.",
        }
    write(path, rows)


def with_judge(ratings: ag.RaterMatrix) -> ag.RaterMatrix:
    """Add a judge who copies an item's first physician, except one time in ten."""
    labels = ratings.to_frame().drop_duplicates(["item", "criterion"])[["item", "criterion", "score"]]
    flipped = np.random.default_rng(0).random(len(labels)) < 0.1
    return ratings.with_judge(labels.assign(score=np.abs(labels["score"] - flipped)), name="judge")


def main() -> int:
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "meta.jsonl")
        writer = multiprocessing.Process(target=write_file, args=(path,))  # its memory is not the analysis's
        writer.start()
        writer.join()
        ratings = with_judge(ag.read_ratings(path))
        for _ in range(REPEATS):
            marks = [time.process_time()]
            with path.open() as lines:
                n_rows = len([json.loads(line) for line in lines])
            marks.append(time.process_time())
            ag.read_ratings(path)
            marks.append(time.process_time())
            result = ag.meta_evaluation(ratings, "judge")
            seconds.append(np.diff([*marks, time.process_time()]))
    parsing, reading, analysis = np.median(seconds, axis=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    n_intervals = result.physicians["low"].count() + result.table.filter(regex="low$").count().sum()
    n_labels = (ratings.to_frame()["role"] == "panel").sum()
    print(
        f"{n_rows:,} items, {len(ratings.panel)} physicians, {n_labels:,} labels, {n_intervals:,} intervals"
    )
    print(
        f"CPU seconds: json.loads {parsing:.2f}, read_ratings {reading:.2f}, meta_evaluation {analysis:.2f}"
    )
    print(f"The ratio to read_ratings is {analysis / reading:.1f}; the limit is {LIMIT:g}.")
    print(f"Peak memory is {peak / 1e6:.0f} MB; the limit is {MOST_BYTES / 1e6:.0f}.")
    return int(analysis > LIMIT * reading or peak >= MOST_BYTES)


if __name__ == "__main__":
    sys.exit(main())
