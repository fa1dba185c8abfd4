"""Simulated studies with a second unit of sampling, and the coverage of their intervals."""

from dataclasses import replace

from agreement.comparison import JudgeAndPanel, Question
from agreement.inference import Options
from agreement.matrix import parts_of
from support.coverage import Cell, share_covered

FIGURES = ("panel", "judge", "difference", "bias")
TRUTH_CASES = 200_000
SHARED = {"cluster_share": 0.25, "rater_cluster_sd": 0.25}
NESTED = SHARED | {"clusters": "nested"}
CELLS = [
    Cell("6 cases by 50 clinicians", 6, 50, SHARED | {"n_clusters": 50}),
    Cell("20 cases by 20 clinicians", 20, 20, SHARED | {"n_clusters": 20}),
    Cell("50 cases by 10 clinicians", 50, 10, SHARED | {"n_clusters": 10}),
    Cell("60 cases of 4 items in 5 sites", 60, 4, NESTED | {"n_clusters": 5}),
    Cell(
        "20 by 20, clinicians all alike",
        20,
        20,
        {"n_clusters": 20, "cluster_share": 0, "rater_cluster_sd": 0},
    ),
    Cell("40 cases, each by 6 of 25 clinicians, binary", 40, 6, SHARED | {"n_clusters": 25, "scale": "0..1"}),
    Cell("90 cases of 2 items in 15 sites, top-heavy", 90, 2, NESTED | {"n_clusters": 15, "ceiling": 1.5}),
]


def figures(parts, **options):
    pair = JudgeAndPanel.of(parts, "judge", None, Question(), Options(**options))
    return [getattr(pair, name) for name in FIGURES]


def coverage(cell, studies):
    """Return each figure's coverage, and that of the bias when the clusters are ignored."""
    large = parts_of(cell.simulate(10**6, n_cases=TRUTH_CASES, items_per_case=1, n_clusters=TRUTH_CASES))
    truth = [one.value for one in figures(replace(large, cluster=None), method="jackknife")]
    simulated = [parts_of(cell.simulate(seed)) for seed in range(studies)]
    columns = zip(*map(figures, simulated), strict=True)
    ignored = [
        JudgeAndPanel.of(replace(one, cluster=None), "judge", None, Question(), Options()).bias
        for one in simulated
    ]
    return [*map(share_covered, columns, truth), share_covered(ignored, truth[-1])]
