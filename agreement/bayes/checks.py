"""Posterior predictive checks: does a study simulated from the model look like the real one?"""

from typing import Any

import numpy as np

from agreement.bayes.patterns import distinct_rows, runs_of
from agreement.bayes.study import MOST_FREE_LEVELS, Study
from agreement.core import Floats, Ints

PANEL = "panel"
_FEWEST_SHARED = 10
# On an item with very many physicians, each is paired with this many of the others.
_MOST_PARTNERS = 12
_RANGES = 8


class Checks:
    """The statistics checked in one run of the sampler: the judge's if there is one, else the physicians'.

    They use each rater's first run, and the items' weights.
    """

    def __init__(self, study: Study) -> None:
        self._study = study
        n_physicians = len(study.panel)
        scores, _ = runs_of(study)
        item, rater = study.item[scores], study.rater[scores]
        self._edges, self._bin_labels = _score_bins(study)
        self._names = study.judges or study.panel
        self._scores = scores[rater == n_physicians] if study.judges else scores
        self._rater = study.rater[self._scores] % n_physicians

        if study.judges:
            judge_score = np.full(study.n_items, -1)
            judge_score[item[rater == n_physicians]] = self._scores
            paired = (rater < n_physicians) & (judge_score[item] >= 0)
            self._first, self._second = judge_score[item[paired]], scores[paired]
            self._pair: Ints = np.zeros(len(self._first), dtype=np.intp)
            self._shown = np.zeros(0, dtype=np.intp)
            self._pair_names = [(study.judges[0], PANEL)]
        else:
            apart = [(gap, item[gap:] == item[:-gap]) for gap in range(1, _MOST_PARTNERS + 1)]
            self._first = np.concatenate([scores[:-gap][same] for gap, same in apart])
            self._second = np.concatenate([scores[gap:][same] for gap, same in apart])
            pairs, self._pair = distinct_rows(study.rater[self._first], study.rater[self._second])
            self._shown = np.flatnonzero(np.bincount(self._pair) >= _FEWEST_SHARED)
            self._pair_names = [(PANEL, PANEL)] + [
                (study.panel[first], study.panel[second]) for first, second in pairs[self._shown]
            ]
        self._n_pairs = np.r_[len(self._pair), np.bincount(self._pair)[self._shown]]
        self._weight, self._pair_weight = (
            study.weight[study.item[scores]] for scores in (self._scores, self._first)
        )
        self._pair_totals = self._by_pair(self._pair_weight)

    def statistics(self, score: Floats) -> Floats:
        """Return each rater's share of each score, then each pair's mean disagreement."""
        n_bins = len(self._bin_labels)
        cell = self._rater * n_bins + np.searchsorted(self._edges, score[self._scores])
        counts = np.bincount(cell, self._weight, len(self._names) * n_bins).reshape(-1, n_bins)
        gap = np.abs(score[self._first] - score[self._second])
        if self._study.is_nominal:
            gap = np.sign(gap)
        gaps = self._by_pair(self._pair_weight * gap) / self._pair_totals
        return np.concatenate([(counts / counts.sum(axis=1, keepdims=True)).ravel(), gaps])

    def rows(self, replicates: Floats, confidence_level: float) -> tuple[list[list[Any]], list[list[Any]]]:
        """Return the rows of the score check and of the agreement check."""
        if self._study.judge_scales:  # its scores cannot be set beside the physicians'
            return [], []
        observed = self.statistics(self._study.comparable_score)
        tail = (1 - confidence_level) / 2
        low = np.quantile(replicates, tail, axis=0, method="lower")
        high = np.quantile(replicates, 1 - tail, axis=0, method="higher")
        summaries = np.c_[observed, replicates.mean(axis=0), low, high].tolist()
        keys = [(name, label) for name in self._names for label in self._bin_labels]
        pairs = zip(self._pair_names, summaries[len(keys) :], self._n_pairs.tolist(), strict=True)
        return (
            [[*key, *row] for key, row in zip(keys, summaries, strict=False)],
            [[*key, *row, count] for key, row, count in pairs],
        )

    def _by_pair(self, values: Floats) -> Floats:
        return np.asarray(np.r_[values.sum(), np.bincount(self._pair, values)[self._shown]])


def _score_bins(study: Study) -> tuple[Floats, list[str]]:
    """Return the edges and labels of the scale's levels, or of ranges if levels are many."""
    scale = study.scale
    if study.is_nominal or (study.max_score is None and 0 < len(scale.levels) <= MOST_FREE_LEVELS):
        order = np.argsort(scale.values)
        values = scale.values[order]
        return (values[:-1] + values[1:]) / 2, [str(scale.levels[index]) for index in order]
    by_physicians = study.comparable_score[study.rater < len(study.panel)]
    levels = np.unique(by_physicians)
    marks = np.quantile(by_physicians, np.linspace(0, 1, _RANGES + 1), method="lower")
    below = np.unique(np.minimum(np.searchsorted(levels, marks), len(levels) - 2))
    edges = (levels[below] + levels[below + 1]) / 2
    texts = [f"{edge:.6g}" for edge in edges]
    inner = [f"{texts[index]} to {texts[index + 1]}" for index in range(len(texts) - 1)]
    return edges, [f"under {texts[0]}", *inner, f"over {texts[-1]}"]
