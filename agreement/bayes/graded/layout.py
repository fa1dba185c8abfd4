"""A study with ordered scores, laid out as arrays for the likelihood kernel."""

from dataclasses import replace

import numpy as np

from agreement.bayes.graded.likelihood import N_SCALARS, Design, reflect
from agreement.bayes.graded.thresholds import Thresholds, make_thresholds
from agreement.bayes.patterns import distinct_rows, find_patterns, views_of
from agreement.bayes.study import MOST_FREE_LEVELS, NEARLY_ALL, Study
from agreement.core import Bools, Floats, Ints, sum_by

# Sources of variation, in the order of the model's `spread`.
BIAS, LOG_NOISE, CASE, STRATUM, JUDGE_BY_STRATUM, CLUSTER = range(6)
PHYSICIAN_BY_CASE, JUDGE_BY_CASE, PHYSICIAN_BY_CLUSTER, JUDGE_BY_CLUSTER = range(6, 10)

# Above this many bands few rows are shared, and small blocks keep the kernel's tables in the cache.
_MANY_BANDS = 2_000
_ITEMS_PER_BLOCK = 64
# Narrow bands make a peakier integrand, which needs a finer grid.
_STEP, _FINE_STEP = 1.5, 1.2
_MOST_POSSIBLE = 11
_MAIN_EFFECT_SD = 1.0


class Layout:
    """The kernel's design for the physicians and at most one judge, and what is needed to read its parameters.

    A stratum is the items of one pool of physicians in one group. Each has its own mean quality.
    """

    def __init__(self, study: Study) -> None:
        n_physicians, by_judge = len(study.panel), study.by_judge
        maximum = np.ones(study.n_items) if study.max_score is None else study.max_score
        maxima, self.item_maximum = np.unique(maximum, return_inverse=True)
        self.strata, self.item_stratum = distinct_rows(study.pool, study.group)

        panel = make_thresholds(study.score[~by_judge], maximum[study.item[~by_judge]], maxima)
        self.threshold_sets = [panel]  # the panel's, then the judge's
        edges = np.empty((len(study.score), 2))
        edges[~by_judge] = np.c_[panel.lower, panel.upper]
        if study.judges:
            self.threshold_sets.append(judge := _judge_thresholds(study, maximum, maxima))
            edges[by_judge] = np.c_[judge.lower, judge.upper] + len(panel.knots)
        edge_values, edge_code = np.unique(edges, return_inverse=True)
        n_cuts = sum(len(thresholds.knots) for thresholds in self.threshold_sets)

        # The kernel numbers the physicians, then again those with lone scores, then the judge.
        self.is_lone = _lone_scores(study)
        with_lone, lone_rank = np.unique(study.rater[self.is_lone], return_inverse=True)
        self.score_rater = study.rater + len(with_lone) * by_judge
        self.score_rater[self.is_lone] = n_physicians + lone_rank
        physician = np.r_[np.arange(n_physicians), with_lone]
        bands, score_band = distinct_rows(self.score_rater, *edge_code.reshape(edges.shape).T)
        rank_by_pool = np.argsort(np.argsort(study.physician_pool, kind="stable"))
        cells, segments, free_effects = self._number_effects(study, rank_by_pool)
        self._separate_main_effects(N_SCALARS + n_cuts)

        block = study.case
        if len(bands) > _MANY_BANDS:
            block = distinct_rows(study.case, np.arange(study.n_items) // _ITEMS_PER_BLOCK)[1]
        rows, score_row = distinct_rows(block[study.item], self.score_cell, score_band)
        self.patterns = patterns = find_patterns(study, score_row)
        pattern_block, length = rows[patterns.rows[patterns.start[:-1]], 0], np.diff(patterns.start)
        first_row, first_pattern = (
            np.searchsorted(blocks, np.arange(block.max() + 2)) for blocks in (rows[:, 0], pattern_block)
        )
        self.design = Design(
            n_physicians=len(physician),
            n_cuts=n_cuts,
            most_raters=round(np.bincount(study.item, ~by_judge / study.n_runs).max()),
            grid_step=_FINE_STEP if len(panel.cutpoint_sets[-1].values) > MOST_FREE_LEVELS else _STEP,
            segments=segments,
            free_effects=free_effects,
            physicians=np.c_[
                rank_by_pool[physician],
                self.first_effect[LOG_NOISE] + physician,
                np.arange(len(physician)) >= n_physicians,
            ],
            cells=cells,
            band_rater=bands[:, 0].copy(),
            band_edges=edge_values[bands[:, 1:]],
            band_weight=sum_by(rows[patterns.rows, 2], np.repeat(patterns.weight, length), len(bands)),
            rows=rows[:, 1:].copy(),
            blocks=np.c_[first_row, first_pattern],
            in_pairs=(np.bincount(pattern_block, length > 2) == 0)
            & (np.diff(first_pattern) <= np.diff(first_row)),
            pattern_rows=patterns.rows - first_row[rows[patterns.rows, 0]],
            pattern_start=patterns.start,
            pattern_weight=patterns.weight,
        )

    def _number_effects(self, study: Study, rank_by_pool: Ints) -> tuple[Ints, Ints, Ints]:
        """Return the design's cells, segments and free effects. Keep each free effect's source and count of scores."""
        n_physicians, n_strata = len(study.panel), len(self.strata)
        case, stratum, cluster = (
            of_item[study.item] for of_item in (study.case, self.item_stratum, study.cluster)
        )
        case_viewer, case_view = views_of(study.rater, np.where(case.any() & ~self.is_lone, case, -1))
        cluster_viewer, cluster_view = views_of(study.rater, cluster)
        sizes = [n_physicians, n_physicians, case.max() + 1, n_strata, n_strata, max(cluster.max() + 1, 1)]
        self.first_effect = first = np.cumsum([0, *sizes])  # by source
        segments = np.r_[0, np.cumsum(np.bincount(study.physician_pool)), first[2:]]
        cells, self.score_cell = distinct_rows(
            self.score_rater,
            first[CASE] + case,
            first[STRATUM] + stratum,
            np.where(cluster < 0, -1, first[CLUSTER] + cluster),
            np.where(study.by_judge, first[JUDGE_BY_STRATUM] + stratum, np.r_[rank_by_pool, 0][study.rater]),
            np.where(case_view < 0, -1, first[-1] + case_view),
            np.where(cluster_view < 0, -1, first[-1] + len(case_viewer) + cluster_view),
        )
        source = np.r_[
            np.repeat(np.arange(len(sizes)), sizes),
            np.where(case_viewer == n_physicians, JUDGE_BY_CASE, PHYSICIAN_BY_CASE),
            np.where(cluster_viewer == n_physicians, JUDGE_BY_CLUSTER, PHYSICIAN_BY_CLUSTER),
        ]
        n_scores = np.zeros(len(source) + 1)  # the last takes the effects of -1
        np.add.at(n_scores, cells[self.score_cell, 1:], (study.weight[study.item] / study.n_runs)[:, None])
        n_scores[first[LOG_NOISE] : first[CASE]] = n_scores[rank_by_pool]
        free = np.delete(np.arange(len(source)), segments[1:] - 1)
        self.source, self.n_scores = source[free], n_scores[free]
        return cells, segments, free

    def _separate_main_effects(self, first_parameter: int) -> None:
        """Rotate the strata's contrasts so that the first few are the groups' main effects, which are not shrunk."""
        group, n_strata, n_main = self.strata[:, 1], len(self.strata), int(self.strata[:, 1].max())
        contrasts = np.array(
            [np.flatnonzero(self.source == source) for source in (STRATUM, JUDGE_BY_STRATUM)]
        )
        self.fixed_spread = np.zeros(
            len(self.source)
        )  # each free effect's prior SD, or 0 where that is estimated
        self.fixed_spread[contrasts[:, :n_main]] = _MAIN_EFFECT_SD * np.sqrt(n_strata / (n_main + 1))
        self._contrasts, self._rotation = first_parameter + contrasts, None
        if 0 < n_main < n_strata - 1:
            members = (np.arange(n_main)[:, None] == group).astype(float)
            for member in members:
                reflect(member, np.array([0, n_strata]))
            self._rotation = np.linalg.qr(members.T[:-1], mode="complete")[0]
            self.n_scores[contrasts] = self.n_scores[contrasts] @ self._rotation**2

    def rotated(self, vector: Floats, back: bool = False) -> Floats:
        """Take parameters to the kernel's, or its gradient `back`."""
        if self._rotation is not None:
            vector = vector.copy()
            vector[self._contrasts] = vector[self._contrasts] @ (self._rotation if back else self._rotation.T)
        return vector


def _lone_scores(study: Study) -> Bools:
    """Mark each score of an item that is its physician's only one in its case, if the study has cases."""
    view = distinct_rows(study.rater, study.case[study.item])[1]
    n_items = np.bincount(view[study.first_runs])
    return np.asarray((n_items[view] == 1) & ~study.by_judge & study.case.any())


def _judge_thresholds(study: Study, maximum: Floats, maxima: Floats) -> Thresholds:
    own = laid_out = np.flatnonzero(study.by_judge)
    if study.judge_scales:  # the items' maxima are not this judge's
        thresholds = make_thresholds(study.score[own], np.ones(len(own)), np.ones(1))
        return replace(thresholds, cutpoint_sets=thresholds.cutpoint_sets * len(maxima))
    if len(np.unique(study.item[own])) < NEARLY_ALL * study.n_items:
        # It may have missed the items that would get other scores, so some that span the physicians' stay possible.
        _, first = np.unique(study.comparable_score[~study.by_judge], return_index=True)
        some = np.unique(np.linspace(0, len(first) - 1, _MOST_POSSIBLE).round().astype(np.intp))
        laid_out = np.r_[own, np.flatnonzero(~study.by_judge)[first[some]]]
    thresholds = make_thresholds(study.score[laid_out], maximum[study.item[laid_out]], maxima)
    return replace(thresholds, lower=thresholds.lower[: len(own)], upper=thresholds.upper[: len(own)])
