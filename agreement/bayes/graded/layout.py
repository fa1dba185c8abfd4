"""A study with ordered scores, laid out as arrays for the likelihood kernel."""

from dataclasses import dataclass, replace

import numpy as np

from agreement.bayes.graded.likelihood import N_SCALARS, Design
from agreement.bayes.graded.thresholds import Thresholds, make_thresholds
from agreement.bayes.patterns import Patterns, distinct_rows, find_patterns, runs_of, views_of
from agreement.bayes.study import MOST_FREE_LEVELS, NEARLY_ALL, Study
from agreement.core import Bools, Floats, Ints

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


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The kernel's design, and what is needed to read its parameters.

    A stratum is the items of one pool of physicians in one group. Each has its own mean quality.
    """

    design: Design
    patterns: Patterns
    threshold_sets: tuple[Thresholds, ...]  # the panel's, then the judge's
    strata: Ints  # columns: pool, group
    item_stratum: Ints
    item_maximum: Ints  # its number among the distinct maxima
    first_effect: Ints  # by source
    score_rater: Ints  # as the kernel numbers them
    score_cell: Ints
    # One entry for each free effect.
    source: Ints
    n_scores: Floats


def lay_out(study: Study) -> Layout:
    """Index the scores of the physicians and at most one judge."""
    n_physicians = len(study.panel)
    by_judge = study.rater == n_physicians
    _, n_runs = runs_of(study)
    score_weight = np.repeat(1 / n_runs, n_runs)
    maximum = np.ones(study.n_items) if study.max_score is None else study.max_score
    maxima, item_maximum = np.unique(maximum, return_inverse=True)

    threshold_sets: list[Thresholds] = []
    edges = np.empty((len(study.score), 2))
    for whose in [~by_judge, by_judge][: 1 + len(study.judges)]:
        if threshold_sets and study.judge_scales:  # the items' maxima are not this judge's
            thresholds = make_thresholds(study.score[whose], np.ones(whose.sum()), np.ones(1))
            thresholds = replace(thresholds, cutpoint_sets=thresholds.cutpoint_sets * len(maxima))
        else:
            own = np.flatnonzero(whose)
            laid_out = np.r_[own, _possible_scores(study)] if threshold_sets else own
            thresholds = make_thresholds(study.score[laid_out], maximum[study.item[laid_out]], maxima)
            thresholds = replace(
                thresholds, lower=thresholds.lower[: len(own)], upper=thresholds.upper[: len(own)]
            )
        edges[whose] = np.c_[thresholds.lower, thresholds.upper] + sum(
            len(earlier.knots) for earlier in threshold_sets
        )
        threshold_sets.append(thresholds)
    edge_values, edge_code = np.unique(edges, return_inverse=True)
    is_lone = _lone_scores(study)
    with_lone, lone_rank = np.unique(study.rater[is_lone], return_inverse=True)
    score_rater = study.rater + len(with_lone) * by_judge
    score_rater[is_lone] = n_physicians + lone_rank
    physician = np.r_[np.arange(n_physicians), with_lone]
    bands, score_band = distinct_rows(score_rater, *edge_code.reshape(edges.shape).T)

    strata, item_stratum = distinct_rows(study.pool, study.group)
    case, stratum = study.case[study.item], item_stratum[study.item]
    cluster = study.cluster[study.item]
    case_viewer, case_view = views_of(study.rater, np.where(case.any() & ~is_lone, case, -1))
    cluster_viewer, cluster_view = views_of(study.rater, cluster)
    sizes = [n_physicians, n_physicians, case.max() + 1, len(strata), len(strata), max(cluster.max() + 1, 1)]
    first = np.cumsum([0, *sizes])
    rank_by_pool = np.argsort(np.argsort(study.physician_pool, kind="stable"))
    segments = np.r_[0, np.cumsum(np.bincount(study.physician_pool)), first[2:]]

    cells, score_cell = distinct_rows(
        score_rater,
        first[CASE] + case,
        first[STRATUM] + stratum,
        np.where(cluster < 0, -1, first[CLUSTER] + cluster),
        np.where(by_judge, first[JUDGE_BY_STRATUM] + stratum, np.r_[rank_by_pool, 0][study.rater]),
        np.where(case_view < 0, -1, first[-1] + case_view),
        np.where(cluster_view < 0, -1, first[-1] + len(case_viewer) + cluster_view),
    )
    source = np.r_[
        np.repeat(np.arange(len(sizes)), sizes),
        np.where(case_viewer == n_physicians, JUDGE_BY_CASE, PHYSICIAN_BY_CASE),
        np.where(cluster_viewer == n_physicians, JUDGE_BY_CLUSTER, PHYSICIAN_BY_CLUSTER),
    ]
    n_scores = np.zeros(len(source) + 1)  # the last takes the effects of -1
    for column in cells[score_cell, 1:].T:
        np.add.at(n_scores, column, score_weight * study.weight[study.item])
    n_scores[first[LOG_NOISE] : first[CASE]] = n_scores[rank_by_pool]
    is_free = np.ones(len(source), dtype=bool)
    is_free[segments[1:] - 1] = False

    block = study.case
    if len(bands) > _MANY_BANDS:
        block = distinct_rows(study.case, np.arange(study.n_items) // _ITEMS_PER_BLOCK)[1]
    rows, score_row = distinct_rows(block[study.item], score_cell, score_band)
    patterns = find_patterns(study, score_row)
    first_row = np.searchsorted(rows[:, 0], np.arange(block.max() + 2))
    pattern_block = rows[patterns.rows[patterns.start[:-1]], 0]
    first_pattern, length = (
        np.searchsorted(pattern_block, np.arange(block.max() + 2)),
        np.diff(patterns.start),
    )
    entry_weight = np.repeat(patterns.weight, length)

    design = Design(
        n_physicians=len(physician),
        n_cuts=sum(len(thresholds.knots) for thresholds in threshold_sets),
        most_raters=round(np.bincount(study.item, score_weight * ~by_judge).max()),
        grid_step=_FINE_STEP if len(threshold_sets[0].cutpoint_sets[-1].values) > MOST_FREE_LEVELS else _STEP,
        segments=segments,
        physicians=np.c_[
            rank_by_pool[physician], first[LOG_NOISE] + physician, np.arange(len(physician)) >= n_physicians
        ],
        cells=cells,
        band_rater=bands[:, 0].copy(),
        band_edges=edge_values[bands[:, 1:]],
        band_weight=np.bincount(rows[patterns.rows, 2], entry_weight, len(bands)).astype(float),
        rows=rows[:, 1:].copy(),
        blocks=np.c_[first_row, first_pattern],
        in_pairs=(np.bincount(pattern_block, length > 2) == 0)
        & (np.diff(first_pattern) <= np.diff(first_row)),
        pattern_rows=patterns.rows - first_row[rows[patterns.rows, 0]],
        pattern_start=patterns.start,
        pattern_weight=patterns.weight,
    )
    return Layout(
        design=design,
        patterns=patterns,
        threshold_sets=tuple(threshold_sets),
        strata=strata,
        item_stratum=item_stratum,
        item_maximum=item_maximum,
        first_effect=first,
        score_rater=score_rater,
        score_cell=score_cell,
        source=source[is_free],
        n_scores=n_scores[:-1][is_free],
    )


class MainEffects:
    """A rotation of the strata's contrasts, after which the first few are the groups' main effects.

    Those are not shrunk as the differences between pools are.
    """

    def __init__(self, layout: Layout) -> None:
        group = layout.strata[:, 1]
        n_strata, n_main = len(group), int(group.max())
        blocks = [np.flatnonzero(layout.source == source) for source in (STRATUM, JUDGE_BY_STRATUM)]
        # One entry for each free effect: its prior SD, or 0 where that is estimated.
        self.fixed_spread = np.zeros(len(layout.source))
        self.n_scores = layout.n_scores.copy()
        self._blocks = []
        for block in blocks:
            self.fixed_spread[block[:n_main]] = _MAIN_EFFECT_SD * np.sqrt(n_strata / (n_main + 1))
        if 0 < n_main < n_strata - 1:
            # The transpose of the map from contrasts to effects in `unpack`.
            member = (group[:, None] == np.arange(n_main)).astype(float)
            shared = member[:-1].sum(axis=0) / (n_strata + np.sqrt(n_strata)) + member[-1] / np.sqrt(n_strata)
            self._rotation = np.linalg.qr(member[:-1] - shared, mode="complete")[0]
            self._blocks = [N_SCALARS + layout.design.n_cuts + block for block in blocks]
            for block in blocks:
                self.n_scores[block] = (self._rotation**2).T @ layout.n_scores[block]

    def to_kernel(self, parameters: Floats) -> Floats:
        return self._rotated(parameters, back=False)

    def from_kernel(self, gradient: Floats) -> Floats:
        return self._rotated(gradient, back=True)

    def _rotated(self, vector: Floats, back: bool) -> Floats:
        rotated = vector.copy() if self._blocks else vector
        for block in self._blocks:
            rotated[block] = (self._rotation.T if back else self._rotation) @ vector[block]
        return rotated


def _lone_scores(study: Study) -> Bools:
    """Mark each score of an item that is its physician's only one in its case, if the study has cases."""
    view = distinct_rows(study.rater, study.case[study.item])[1]
    n_items = np.bincount(view[runs_of(study)[0]])
    return np.asarray((n_items[view] == 1) & (study.rater < len(study.panel)) & study.case.any())


def _possible_scores(study: Study) -> Ints:
    """Return physicians' scores that span the scale, if the judge may have missed the items that would get them."""
    by_judge = study.rater == len(study.panel)
    if len(np.unique(study.item[by_judge])) >= NEARLY_ALL * study.n_items:
        return np.empty(0, dtype=np.intp)
    _, first = np.unique(study.comparable_score[~by_judge], return_index=True)
    some = np.unique(np.linspace(0, len(first) - 1, _MOST_POSSIBLE).round().astype(np.intp))
    return np.flatnonzero(~by_judge)[first[some]]
