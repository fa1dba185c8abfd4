"""Posterior predictive checks: does a study simulated from the model look like the real one?"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from agreement.bayes.patterns import distinct_rows
from agreement.bayes.study import MOST_FREE_LEVELS, Study
from agreement.core import Floats, Ints

PANEL = "panel"
_FEWEST_SHARED = 10
# On an item with very many physicians, each is paired with this many of the others.
_MOST_PARTNERS = 12
_RANGES = 8


def predictive_checks(
    study: Study, replicates: Iterable[Floats], confidence_level: float
) -> tuple[list[list[Any]], list[list[Any]]]:
    """Return the rows of the score check and of the agreement check: the judge's if there is one, else the panel's.

    They use each rater's first run, and the items' weights.
    """
    if study.judge_scales:  # its scores cannot be set beside the physicians'
        return [], []
    names, (edges, labels) = study.judges or study.panel, _score_bins(study)
    scores = study.first_runs[study.of_stage[study.first_runs]]
    first_cell, weight = study.rater[scores] % len(study.panel) * len(labels), study.weight[study.item]
    first, second = _pairs_of_scores(study)
    raters, pair = distinct_rows(study.rater[first], study.rater[second])
    shown = np.flatnonzero((np.bincount(pair) >= _FEWEST_SHARED) & (not study.judges))

    def by_pair(values: Any) -> Any:
        return np.r_[values.sum(), np.bincount(pair, values)[shown]]

    def statistics(score: Floats) -> Any:
        """Each rater's share of each score, then each pair's mean disagreement."""
        cell = first_cell + np.searchsorted(edges, score[scores])
        counts = np.bincount(cell, weight[scores], len(names) * len(labels)).reshape(len(names), -1)
        gap = score[first] != score[second] if study.is_nominal else np.abs(score[first] - score[second])
        shares = counts / counts.sum(axis=1, keepdims=True)
        return np.r_[shares.ravel(), by_pair(weight[first] * gap) / by_pair(weight[first])]

    simulated, tail = np.array([statistics(score) for score in replicates]), (1 - confidence_level) / 2
    low = np.quantile(simulated, tail, axis=0, method="lower")
    high = np.quantile(simulated, 1 - tail, axis=0, method="higher")
    rows = np.c_[statistics(study.comparable_score), simulated.mean(axis=0), low, high].tolist()
    keys = [(name, label) for name in names for label in labels]
    pairs = [(*(study.judges or [PANEL]), PANEL), *np.array(study.raters)[raters[shown]].tolist()]
    n_pairs = by_pair(np.ones(len(pair))).astype(int).tolist()
    return (
        [[*key, *row] for key, row in zip(keys, rows, strict=False)],
        [[*key, *row, count] for key, row, count in zip(pairs, rows[len(keys) :], n_pairs, strict=True)],
    )


def _pairs_of_scores(study: Study) -> tuple[Ints, Ints]:
    """Pair the judge's score of an item with every physician's. With no judge, pair the physicians'."""
    scores, item = study.first_runs, study.item[study.first_runs]
    gaps = range(1, np.bincount(item).max() if study.judges else _MOST_PARTNERS + 1)
    paired = {gap: (item[gap:] == item[:-gap]) & study.of_stage[scores[gap:]] for gap in gaps}
    return (
        np.concatenate([scores[:-gap][same] for gap, same in paired.items()]),
        np.concatenate([scores[gap:][same] for gap, same in paired.items()]),
    )


def _score_bins(study: Study) -> tuple[Floats, list[str]]:
    """Return the edges and labels of the scale's levels, or of ranges if levels are many."""
    scale = study.scale
    if study.is_nominal or (study.max_score is None and 0 < len(scale.levels) <= MOST_FREE_LEVELS):
        order = np.argsort(scale.values)
        values = scale.values[order]
        return (values[:-1] + values[1:]) / 2, [str(scale.levels[index]) for index in order]
    by_physicians = study.comparable_score[~study.by_judge]
    levels = np.unique(by_physicians)
    marks = np.quantile(by_physicians, np.linspace(0, 1, _RANGES + 1), method="lower")
    below = np.unique(np.minimum(np.searchsorted(levels, marks), len(levels) - 2))
    edges = (levels[below] + levels[below + 1]) / 2
    texts = [f"{edge:.6g}" for edge in edges]
    inner = [f"{texts[index]} to {texts[index + 1]}" for index in range(len(texts) - 1)]
    return edges, [f"under {texts[0]}", *inner, f"over {texts[-1]}"]
