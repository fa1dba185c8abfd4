"""The coverage and the speed of `variance_components(facets=True)`, on normal scores with known variances.

python -m benchmarks.generalizability [speed | plain | crossed | nested]
"""

import sys
import time

import numpy as np
import pandas as pd

import agreement as ag
from benchmarks.coverage import row

TRUTH = {"case": 0.3, "cluster": 0.2, "item": 0.5, "rater": 0.1, "rater-by-case": 0.05, "residual": 0.3}
# Cases, items a case, clusters, and the number of studies.
DESIGNS = {"plain": (30, 4, 0, 150), "crossed": (6, 10, 10, 80), "nested": (20, 3, 5, 120)}


def study(layout, n_cases, items, n_clusters, seed, n_raters=5):
    """Two of the same raters score each item."""
    generator = np.random.default_rng(seed)
    item = np.repeat(np.arange(n_cases * items), 2)
    case, rater = item // items, generator.random((n_cases * items, n_raters)).argsort()[:, :2].ravel()
    table = pd.DataFrame({"item": item, "case": case, "rater": rater})
    levels = {"case": case, "item": item, "rater-by-case": case * n_raters + rater, "residual": table.index}
    if n_clusters:
        table["cluster"] = levels["cluster"] = (item if layout == "crossed" else case) % n_clusters
    severity = np.linspace(-1, 1, n_raters)
    table["score"] = (severity / severity.std(ddof=1) * TRUTH["rater"] ** 0.5)[rater] + sum(
        generator.normal(0, TRUTH[name] ** 0.5, codes.max() + 1)[codes] for name, codes in levels.items()
    )
    return ag.rater_matrix(table, scale="interval -10..10", cluster="cluster" if n_clusters else None)


def coverage(layout):
    *design, n_studies = DESIGNS[layout]
    truth = {name: value for name, value in TRUTH.items() if name != "cluster" or design[2]}
    case, cluster, item, rater, rater_case, residual = (truth.get(name, 0) for name in TRUTH)
    truth["item reliability (raters=1)"] = (case + cluster + item) / sum(truth.values())
    if cluster:
        error = (case + item + rater_case + residual) / 6 + rater
        truth["cluster reliability (cases=6, raters=1)"] = cluster / (cluster + error)
    hits = []
    for seed in range(n_studies):
        found = ag.variance_components(
            study(layout, *design, seed), facets=True, n_cases=6 if cluster else None
        )
        hits.append([found[name].low <= value <= found[name].high for name, value in truth.items()])
    row(layout, *truth)
    row(f"{n_studies} studies", *np.mean(hits, axis=0))


def speed():
    row("5,000 items, 11 raters", "CPU seconds")
    for design in [
        ("plain", 500, 10, 0),
        ("nested", 500, 10, 5),
        ("crossed", 100, 50, 50),
        ("crossed", 10, 500, 500),
    ]:
        ratings, start = study(*design, seed=0, n_raters=11), time.process_time()
        ag.variance_components(ratings, facets=True)
        row("{}: {} cases x {}, {} clusters".format(*design), f"{time.process_time() - start:.1f}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["speed", *DESIGNS]:
        speed() if name == "speed" else coverage(name)
