"""The paths that are easiest to make slow, each as a ratio in one run, on simulated ratings.

Run ``OMP_NUM_THREADS=1 python -m benchmarks.slow_paths [FOLDER]``. It fails if a ratio is over its limit. With the
folder of the last release's source, it also times that beside this one.
"""

import os
import subprocess
import sys
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import agreement as ag
from agreement.matrix import parts_of
from benchmarks.measuring import cpu_seconds

AGAINST_THE_RELEASE = {
    "facets": 1 / 3,
    "facets with 10 clusters": 1 / 3,
    "compare_judge, graded at random": 1.5,
    "compare_judge, graded by the judge's score": 1.5,
}


def afresh(function, ratings):
    """Return a call on a copy of the ratings that has nothing cached."""
    return lambda: function(ag.RaterMatrix(replace(parts_of(ratings))))


def simulated(n_judges, rng=0):
    judges = {f"j{index}": ag.SimulatedRater(bias=-0.5) for index in range(n_judges)}
    study = ag.simulate_panel(n_cases=200, items_per_case=10, physicians=8, judges=judges, rng=rng)
    return study.ratings.to_frame()


def calibration(n_criteria):
    table = pd.concat(simulated(3, index).assign(criterion=f"c{index}") for index in range(n_criteria))
    ratings = ag.recalibrate(ag.rater_matrix(table, scale="0..5"), "j0", name="mapped")
    return afresh(partial(ag.calibration_table, judge="j0", remedies=["mapped"], by="criterion"), ratings)


def preference(n_systems, tens):
    table = simulated(3 * tens)
    table["system"] = table["item"].factorize()[0] % n_systems
    own = {f"j{index}": index % n_systems for index in range(3 * tens)}
    return afresh(partial(ag.self_preference, own=own), ag.rater_matrix(table, scale="0..5", higher="better"))


def graded_by_score(low, high):
    """Physicians graded these shares of the items that the judge scored low, and high."""
    judges = {name: ag.SimulatedRater() for name in "jk"}
    table = ag.simulate_panel(n_cases=500, items_per_case=4, judges=judges).ratings.to_frame()
    score = table[table["rater"] == "j"].set_index("item")["score"]
    graded = np.random.default_rng(0).random(len(score)) < np.where(score <= 2, low, high)
    kept = table["item"].isin(score.index[graded]) | (table["role"] == "judge")
    return ag.rater_matrix(table[kept], scale="0..5")


def own_seconds():
    panel = partial(ag.simulate_panel, n_cases=200, items_per_case=10, physicians=8)
    facets, compare = partial(ag.variance_components, facets=True), partial(ag.compare_judge, judge="j")
    return [
        cpu_seconds(afresh(facets, panel().ratings), 2),
        cpu_seconds(afresh(facets, panel(n_clusters=10).ratings), 2),
        cpu_seconds(afresh(compare, graded_by_score(0.3, 0.3)), 20),
        cpu_seconds(afresh(compare, graded_by_score(0.8, 0.2)), 20),
    ]


def seconds_in(source):
    command = [sys.executable, "-c", f"import runpy; print(*runpy.run_path({__file__!r})['own_seconds']())"]
    environment = os.environ | {"PYTHONPATH": str(source)}
    return np.array(subprocess.check_output(command, cwd=source, env=environment).split(), dtype=float)


def main(release=None):
    rows = [
        (name, *(cpu_seconds(work(size)) for size in (1, 10)), 12)
        for name, work in [
            ("calibration_table, 1 and 10 criteria", calibration),
            ("self_preference, 3 and 30 judges of 3 systems", partial(preference, 3)),
            ("self_preference, 3 and 30 judges, each of its own system", partial(preference, 30)),
        ]
    ]
    if release:
        sources = Path(release).resolve(), Path(__file__).parents[1]
        before, now = np.min([list(map(seconds_in, sources)) for _ in range(2)], axis=0)
        rows += zip(AGAINST_THE_RELEASE, before, now, AGAINST_THE_RELEASE.values(), strict=True)
    for name, first, second, limit in rows:
        print(f"{name}: {first:.4f} and {second:.4f} CPU s; ratio {second / first:.2f}, limit {limit:.2f}")
    return int(any(second > limit * first for _, first, second, limit in rows))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.exit(main(*sys.argv[1:]))
