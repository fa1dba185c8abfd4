"""The range in which another physician's score would fall on each item, and how often a real one's does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import expit, softmax

from agreement.bayes.graded import layout as sources
from agreement.bayes.graded.likelihood import LEAST_NOISE, LOADING, LOGISTIC_SD, grid_for
from agreement.bayes.graded.problem import Draw, GradedProblem
from agreement.bayes.graded.thresholds import latent_edges
from agreement.core import Floats, Ints

_HELD_OUT_DRAWS = 50
_ITEMS_AT_ONCE = 500


@dataclass(frozen=True)
class ItemRanges:
    """Each item's range in points, and the share of physicians' scores outside a range made without them."""

    low: Floats
    high: Floats
    held_out_share: float


def item_ranges(
    problem: GradedProblem,
    parameters: Sequence[Floats],
    qualities: Floats,
    confidence_level: float,
    seed: int,
) -> ItemRanges:
    """Take the central range of a new physician's score, over draws of the physicians fitted alone.

    A level is in it unless its mid-p (Lancaster 1961), half its chance plus that of all beyond it, is under the
    tail's. Counting its whole chance would make a 95% range on a usual scale hold over 99%.
    """
    study, tail, rng = problem.study, (1 - confidence_level) / 2, np.random.default_rng([seed, 7])
    n_pools = int(study.physician_pool.max()) + 1
    scales, cuts = [], []
    for draw in map(problem.read, parameters):
        error = draw.panel.typical_error * np.exp(draw.spread[sources.LOG_NOISE] * rng.standard_normal())
        bias_variance = draw.spread[sources.BIAS] ** 2 * (1 + n_pools / len(study.panel))
        scales.append(
            np.sqrt(error**2 + LEAST_NOISE**2 + draw.panel.by_unit_sd**2 + bias_variance) / LOGISTIC_SD
        )
        cuts.append(problem.points.cuts(draw.panel.cutpoints)[0])
    scale, all_cuts = np.array(scales), np.array(cuts)

    ends = np.empty((2, study.n_items))
    for index, cutpoint_set in enumerate(problem.layout.threshold_sets[0].cutpoint_sets):
        members = np.flatnonzero(problem.layout.item_maximum == index)
        for items in np.array_split(members, len(members) // _ITEMS_AT_ONCE + 1):
            predictive = all_cuts[:, index, : len(cutpoint_set.edges)], qualities[:, items], scale
            levels = [_end(*predictive, tail, inward=1), _end(*predictive, 1 - tail, inward=-1)]
            ends[:, items] = cutpoint_set.values[np.sort(levels, axis=0)]
    if study.max_score is not None:
        ends = (ends * study.max_score).round(10)

    some = slice(None, None, max(len(parameters) // _HELD_OUT_DRAWS, 1))
    draws = [problem.read(draw) for draw in parameters[some]]
    return ItemRanges(ends[0], ends[1], _held_out_share(problem, draws, scale[some], tail))


def _end(cuts: Floats, quality: Floats, scale: Floats, chance: float, inward: int) -> Ints:
    """Return each item's level at this quantile, or the next inward if under half of it lies inside."""
    edges = np.pad(cuts, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))

    def below(level: Ints) -> Floats:
        return np.asarray(expit((edges[:, level] - quality) / scale[:, None]).mean(axis=0))

    low, high = np.zeros(quality.shape[1], dtype=np.intp), np.full(quality.shape[1], cuts.shape[1])
    while (open_ := low < high).any():
        middle = (low + high) // 2
        reached = below(middle + 1) >= chance
        low, high = np.where(open_ & ~reached, middle + 1, low), np.where(open_ & reached, middle, high)
    mid_p = (below(low) + below(low + 1)) / 2
    return np.asarray(np.clip(low + inward * (inward * (chance - mid_p) > 0), 0, cuts.shape[1]))


def _held_out_share(problem: GradedProblem, draws: Sequence[Draw], new_scale: Floats, tail: float) -> float:
    """Set each physician's first run against the range from the item's other physicians.

    The item's quality is integrated anew without the score. What the score did to the other parameters is undone by
    importance weights (Vehtari et al. 2016).
    """
    study, thresholds, first = problem.study, problem.layout.threshold_sets[0], problem.study.first_runs
    n_raters = np.bincount(study.item[first])
    shared = first[n_raters[study.item[first]] > 1]
    bounds = np.searchsorted(study.item[shared], np.arange(0, study.n_items + _ITEMS_AT_ONCE, _ITEMS_AT_ONCE))
    places = np.c_[thresholds.lower, thresholds.upper]
    # Columns: the weights' sum, then the chances of a score below this one, and of one at most this.
    sums = np.zeros((len(study.item), 3))
    for draw, scale in zip(draws, new_scale, strict=True):
        nodes, prior = grid_for(draw.loading, draw.error / LOGISTIC_SD, problem.layout.design)
        own, quality = draw.parameters[LOADING] * nodes, problem.shared_quality(draw)
        edges = latent_edges(places, draw.panel.cutpoints)
        for scores in (shared[low:high] for low, high in pairwise(bounds) if low < high):
            item, error = study.item[scores], draw.error[problem.layout.score_rater[scores]] / LOGISTIC_SD
            gap = edges[scores].T - draw.offset[problem.layout.score_cell[scores]]
            lower, upper = (gap[..., None] - own) / error[:, None]
            chance = expit(upper) * expit(-lower) * -np.expm1((gap[0] - gap[1]) / error)[:, None] + 1e-200
            log_chance = np.log(chance)
            _, starts, position = np.unique(item, return_index=True, return_inverse=True)
            others = softmax(
                np.add.reduceat(log_chance, starts)[position] - log_chance + np.log(prior), axis=1
            )
            at_most = expit(((edges[scores].T - quality[item])[..., None] - own) / scale)
            weight = 1 / (others * chance).sum(axis=1)
            sums[scores] += weight[:, None] * np.c_[np.ones(len(item)), (others * at_most).sum(axis=2).T]
    mid_p = sums[shared, 1:].mean(axis=1) / sums[shared, 0]
    outside = (mid_p < tail) | (mid_p > 1 - tail)
    return float(np.average(outside, weights=(study.weight / n_raters)[study.item[shared]]))
