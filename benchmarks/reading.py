"""A million-row CSV to a rater matrix, against pandas.read_csv on the same file.

Run ``python -m benchmarks.reading``. It fails if any file takes over 3.5 times as long as pandas. The two sides
alternate, and each figure is the median of their CPU seconds, which count all threads. It also fails if a record of
nested JSON takes over 1.5 times as long among 100,000 as among 10,000.
"""

import csv
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import agreement as ag

ROWS = 1_000_000
LIMIT = 3.5
REPEATS = 7
RECORDS = (10_000, 100_000)
GROWTH_LIMIT = 1.5


def long_table(per_item: int, criteria: int = 1, rows: int = ROWS) -> pd.DataFrame:
    """Simulate ratings by a rotating pool of 200 physicians, with the last score of each item by a judge."""
    rng = np.random.default_rng(0)
    unit, slot = np.divmod(np.arange(rows), per_item)
    item = unit // criteria
    is_judge = slot == per_item - 1
    physician = (rng.integers(200, size=rows)[item] + slot) % 200
    return pd.DataFrame(
        {
            "item": np.char.add("response-", item.astype(str)),
            "case": np.char.add("case-", (item // 10).astype(str)),
            "system": np.char.add("system-", (item % 10).astype(str)),
            **(
                {"criterion": np.char.add("criterion-", (unit % criteria).astype(str))}
                if criteria > 1
                else {}
            ),
            "rater": np.where(is_judge, "judge", np.char.add("physician-", physician.astype(str))),
            "kind": np.where(is_judge, "llm", "human"),
            "score": rng.integers(6, size=rows),
        }
    )


def write_files(folder: Path) -> dict[str, Path]:
    plain = long_table(per_item=4)
    numeric = pd.DataFrame({name: pd.factorize(plain[name])[0] for name in ("item", "rater", "score")})
    tables = {
        "250,000 items, 4 scores each": (plain, {}),
        "the same, shuffled": (plain.sample(frac=1, random_state=0), {}),
        "the same, with quoted text": (plain, {"quoting": csv.QUOTE_NONNUMERIC}),
        "25,000 items on 10 criteria": (long_table(per_item=4, criteria=10), {}),
        "three columns of integers": (numeric, {}),
    }
    paths = {}
    for number, (name, (table, settings)) in enumerate(tables.items()):
        table.to_csv(path := folder / f"{number}.csv", index=False, **settings)
        paths[name] = path
    return paths


def cpu_seconds(read: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    read(path)
    return time.process_time() - start


def write_nested(path: Path, count: int) -> None:
    """Write one document whose records each hold a list of three answers."""
    scores = np.random.default_rng(0).integers(6, size=(count, 3)).tolist()
    records = [
        {
            "id": f"response-{item}",
            "about": {"system": f"system-{item % 10}"},
            "answers": [
                {"user": f"user-{user}", "values": {"quality": score}} for user, score in enumerate(own)
            ],
        }
        for item, own in enumerate(scores)
    ]
    path.write_text(json.dumps({"questions": [{"name": "quality"}], "records": records}))


def growth_of_nested_json(folder: Path) -> float:
    def read(path: Path) -> ag.RaterMatrix:
        return ag.read_ratings(
            path, records="records.answers", item="id", rater="user", score="values.quality"
        )

    each = []
    for count in RECORDS:
        write_nested(path := folder / f"{count}.json", count)
        if len(read(path).to_frame()) != 3 * count:
            raise AssertionError("records were lost")
        seconds = float(np.median([cpu_seconds(read, path) for _ in range(3)]))
        print(f"{f'{count:,} nested JSON records':40}{seconds:8.2f}")
        each.append(seconds / count)
    return each[1] / each[0]


def main() -> int:
    worst = 0.0
    print(f"{'1,000,000 rows, CPU seconds':32}{'pandas':>8}{'matrix':>8}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for name, path in write_files(Path(folder)).items():
            if len(ag.read_ratings(path).to_frame()) != ROWS:
                raise AssertionError(f"rows of {name!r} were lost")
            pairs = [
                [cpu_seconds(read, path) for read in (pd.read_csv, ag.read_ratings)] for _ in range(REPEATS)
            ]
            theirs, ours = np.median(pairs, axis=0)
            worst = max(worst, ours / theirs)
            print(f"{name:32}{theirs:8.2f}{ours:8.2f}{ours / theirs:8.2f}")
        growth = growth_of_nested_json(Path(folder))
    print(f"The worst ratio is {worst:.2f}; the limit is {LIMIT:g}.")
    print(f"The time for each JSON record grew {growth:.2f} times; the limit is {GROWTH_LIMIT:g}.")
    return int(worst > LIMIT or growth > GROWTH_LIMIT)


if __name__ == "__main__":
    sys.exit(main())
