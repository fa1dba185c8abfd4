"""Coverage of the intervals of the meta-evaluation, rubric scores and self-preference.

Run ``python -m benchmarks.protocols_other_coverage [STUDIES]``. The raters stay fixed, and the truth comes from
one very large study. The percentile's truth is the judge's place among the physicians' true macro-F1.
"""

import sys
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

import agreement as ag
from support.systems import Design

TARGET = 0.93
Bounds = dict[str, tuple[float, float, float]]
RATERS = {
    "physicians": {
        f"P{i}": ag.SimulatedRater(noise=noise) for i, noise in enumerate(np.linspace(0.3, 0.9, 10))
    },
    "judges": {"judge": ag.SimulatedRater(noise=0.5)},
}


def bounds(row: pd.Series, name: str = "") -> tuple[float, float, float]:
    prefix = f"{name}_" if name else ""
    return row[name or "value"], row[f"{prefix}low"], row[f"{prefix}high"]


def meta(seed: int, times: int) -> Bounds:
    study = ag.simulate_panel(n_cases=80 * times, items_per_case=4, scale="0..1", rng=seed, **RATERS)
    result = ag.meta_evaluation(study.ratings, "judge")
    found = {
        name or "judge's macro-F1": bounds(result.table.iloc[0], name)
        for name in ("", "percentile", "difference")
    }
    return found | {"a physician's macro-F1": bounds(result.physicians.loc["(all)", "P0"])}


def thin_meta(seed: int, times: int) -> Bounds:
    """Thirty like physicians with 80 labels each, in six categories."""
    noises = np.linspace(0.45, 0.65, 30)
    raters = {
        "physicians": {f"P{i}": ag.SimulatedRater(noise=noise) for i, noise in enumerate(noises)},
        "judges": {"better": ag.SimulatedRater(noise=0.44), "worse": ag.SimulatedRater(noise=0.6)},
    }
    study = ag.simulate_panel(n_cases=300 * times, items_per_case=4, scale="0..1", rng=seed, **raters)
    table = study.ratings.to_frame()
    table = table.assign(theme="all", category=(pd.factorize(table["item"])[0] % 6).astype(str))
    ratings = ag.rater_matrix(table, scale="0..1")
    return {
        f"thin, {judge} judge's rank": bounds(ag.meta_evaluation(ratings, judge).table.iloc[0], "percentile")
        for judge in ratings.judges
    }


def rubric(seed: int, times: int) -> Bounds:
    rng, n_cases = np.random.default_rng(seed), 30 * times
    names = ["case", "attempt", "criterion"]
    table = pd.MultiIndex.from_product([range(n_cases), range(4), range(5)], names=names).to_frame(
        index=False
    )
    table["points"] = np.array([8, 5, 3, 2, -9])[table["criterion"]]
    skill = rng.beta(6, 1.5, n_cases)[table["case"]]
    table["score"] = rng.binomial(1, np.where(table["points"] > 0, skill, (1 - skill) / 3))
    ratings = ag.rater_matrix(table.assign(rater="j"), item=names[:2], case="case", judges="j", scale="0..1")
    result = ag.rubric_scores(ratings, k=4, threshold=0.3)
    tables = {
        "rubric score": result.scores,
        "worst-at-4": result.worst_at_k,
        "share unsafe": result.below_threshold,
    }
    return {name: bounds(one.iloc[0]) for name, one in tables.items()}


def preference(seed: int, times: int) -> Bounds:
    design = replace(Design(), cases=50 * times, graded=(36 * times, 12 * times))
    result = ag.self_preference(design.ratings(seed), {"judge": "B"})
    return {"self-preference": bounds(result.iloc[0], "against_physicians")}


def coverage(study: Callable[[int, int], Bounds], studies: int) -> dict[str, float]:
    truth, found = study(studies, 500), [study(seed, 1) for seed in range(studies)]
    return {
        name: float(np.mean([one[name][1] <= truth[name][0] <= one[name][2] for one in found]))
        for name in truth
    }


def main(studies: int = 500) -> int:
    shares = {
        name: share
        for study in (meta, thin_meta, rubric, preference)
        for name, share in coverage(study, studies).items()
    }
    for name, share in shares.items():
        print(f"{name:28}{100 * share:6.1f}% of {studies:,} simulated studies")
    return int(min(shares.values()) < TARGET)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
