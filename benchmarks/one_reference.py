"""Coverage and speed of accuracy, correlations and weighted figures. All ratings are simulated.

python -m benchmarks.one_reference [--studies 1000] [--part accuracy|correlation|threshold|speed]
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import stats
from sklearn.metrics import roc_auc_score

import agreement as ag
from agreement.matrix import parts_of
from benchmarks.coverage import row
from benchmarks.measuring import cpu_seconds, peak_megabytes
from support.coverage import panel, share_covered
from support.one_reference import ACCURACY_DESIGNS, CUTOFFS, study

TRUTH_ITEMS = 400_000
MEASURES = ("sensitivity", "specificity", "ppv", "npv", "positive_lr", "negative_lr", "auc")
ROTATING = {"physicians": panel(5), "raters_per_item": 2, "scale": "0..5"}
CORRELATION_DESIGNS = {
    "10 x 1, continuous": {"n_cases": 10, "items_per_case": 1, "physicians": panel(2), "raters_per_item": 2},
    "10 x 10, 0-5, rotating": {"n_cases": 10, "items_per_case": 10, **ROTATING},
    "60 x 4, 0-5 top-heavy, three physicians": {
        "n_cases": 60,
        "items_per_case": 4,
        **ROTATING,
        "ceiling": 1.5,
        "physicians": panel(3),
        "raters_per_item": 3,
    },
    "70 x 4, 0-5, 11 physicians": {"n_cases": 70, "items_per_case": 4, **ROTATING, "physicians": panel(11)},
    "20 cases by 10 clinicians": {"n_cases": 20, "items_per_case": 10, "n_clusters": 10, **ROTATING},
    "200 of 1,500, weights 1 and 10": {
        "n_cases": 1500,
        "items_per_case": 1,
        **ROTATING,
        "ceiling": -0.8,
        "enriched": True,
    },
}


def population(design):
    """Every item has a case and a cluster of its own, unless its case's other items are needed."""
    size = min(design["items_per_case"], 4)
    sizes = {
        "n_cases": TRUTH_ITEMS // size,
        "items_per_case": size,
        "n_clusters": TRUTH_ITEMS * ("n_clusters" in design),
    }
    return ag.RaterMatrix(
        replace(parts_of(study(10**6, **design | sizes | {"enriched": False})), cluster=None)
    )


def accuracy_coverage(design, studies):
    truth = ag.diagnostic_accuracy(population(design), "judge", method="jackknife", **CUTOFFS)
    results = [ag.diagnostic_accuracy(study(seed, **design), "judge", **CUTOFFS) for seed in range(studies)]
    return [
        share_covered([getattr(one, key) for one in results], getattr(truth, key).value) for key in MEASURES
    ]


def accuracy(studies):
    row("design", *MEASURES)
    for name, design in ACCURACY_DESIGNS.items():
        row(name, *accuracy_coverage(design, studies))


def correlation(studies):
    figures = {kind: partial(ag.correlation, kind=kind) for kind in ("pearson", "spearman", "kendall")}
    figures |= {
        "W": ag.kendall_w,
        "QWK": ag.qwk,
        "within cases": partial(ag.correlation, kind="kendall", level="within-case"),
    }
    row("design", *figures)
    for name, design in CORRELATION_DESIGNS.items():
        large, simulated = population(design), [study(seed, **design) for seed in range(studies)]
        has_cases = design["items_per_case"] > 1
        row(
            name,
            *(
                share_covered(map(one, simulated), one(large).value)
                if has_cases or key != "within cases"
                else ""
                for key, one in figures.items()
            ),
        )


def threshold(studies):
    row("design", "wanted", "a threshold is shown", "and falls short")
    for name in ("200 x 1", "64 x 4 in 8 sites", "200 of 1,500, weights 1 and 10", "10 x 10"):
        design = ACCURACY_DESIGNS[name]
        physician, judge = parts_of(population(design)).score.reshape(-1, 2).T
        positives = judge[physician >= CUTOFFS["cutoff"]]
        for wanted in (0.6, 0.8):
            find = partial(ag.diagnostic_accuracy, judge="judge", sensitivity=wanted, **CUTOFFS)
            scores = [find(study(seed, **design)).threshold.score for seed in range(studies)]
            short = [np.mean(positives >= score) < wanted for score in scores if score is not None]
            row(name, f"{wanted:g}", len(short) / studies, float(np.sum(short) / studies))


def speed(_):
    ratings = study(0, n_cases=5000, items_per_case=10, scale="interval 0..100")
    physician, judge = parts_of(ratings).score.reshape(-1, 2).T
    works = {
        "Kendall's tau-b": (
            lambda: ag.correlation(ratings, kind="kendall", raters=["P", "judge"]),
            lambda: stats.kendalltau(physician, judge),
        ),
        "AUC, with all the rates": (
            lambda: ag.diagnostic_accuracy(ratings, "judge", cutoff=60),
            lambda: roc_auc_score(physician >= 60, judge),
        ),
    }
    row("50,000 items in 5,000 cases", "with intervals", "one peer call", "ratio", "memory")
    for name, (ours, theirs) in works.items():
        mine, peer = cpu_seconds(ours), cpu_seconds(theirs, 9)
        row(
            name,
            f"{mine:.2f} s",
            f"{1000 * peer:.0f} ms",
            f"{mine / peer:.0f}",
            f"{peak_megabytes(ours):.0f} MB",
        )


if __name__ == "__main__":
    parts = {one.__name__: one for one in (accuracy, correlation, threshold, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--part", choices=parts)
    arguments = parser.parse_args()
    for part in [arguments.part] if arguments.part else parts:
        parts[part](arguments.studies)
        print()
