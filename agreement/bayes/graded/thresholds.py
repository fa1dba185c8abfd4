"""How scores map to stretches of the latent scale.

Every score stands for an interval of scores, open at the ends of the scale. A rising, piecewise linear
function takes the intervals' edges to the latent scale. With few distinct scores each edge is a knot of that
function, which is the usual ordinal model; with many, or with a maximum for each item, knots are fewer than
edges.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from agreement.bayes.study import MOST_FREE_LEVELS
from agreement.core import Floats

_MOST_KNOTS = 11
_SCORES_PER_KNOT = 40
_STEPS_PER_SEGMENT = 10
_USUAL_STEPS, _MOST = (1.0, 0.5, 0.25), 0.8


@dataclass(frozen=True)
class Cutpoints:
    """The scores open to one kind of item, and the edges between them, as positions among the knots."""

    values: Floats
    edges: Floats


@dataclass(frozen=True)
class Thresholds:
    """The thresholds of one use of the scale: the panel's, or a judge's.

    `lower` and `upper` are each score's edges as positions among the knots: 2.5 is halfway from knot 2 to
    knot 3, and an open end is infinite. `cutpoint_sets` has one entry for each distinct maximum.
    """

    knots: Floats
    lower: Floats
    upper: Floats
    cutpoint_sets: tuple[Cutpoints, ...]


def make_thresholds(score: Floats, item_maximum: Floats, maxima: Floats) -> Thresholds:
    """Lay out the scores. With no maxima of their own, `item_maximum` and `maxima` are all 1."""
    levels = np.unique(score)
    share = score / item_maximum
    if np.ptp(share) == 0 or (len(maxima) == 1 and len(levels) <= MOST_FREE_LEVELS):
        return _free_thresholds(share, len(maxima))

    finest = float(max(np.diff(levels).min(initial=np.inf if len(levels) > 1 else 1), 1e-4 * np.ptp(levels)))
    stepped = len(maxima) > 1 and len(levels) <= 4 * MOST_FREE_LEVELS
    steps = np.array(
        [_step(score[item_maximum == maximum], finest) if stepped else finest for maximum in maxima]
    )
    half_step = steps[np.searchsorted(maxima, item_maximum)] / 2
    lower = np.where(share == share.min(), -np.inf, (score - half_step) / item_maximum)
    upper = np.where(share == share.max(), np.inf, (score + half_step) / item_maximum)
    edges = np.r_[lower, upper]
    edges = edges[np.isfinite(edges)]
    n_knots = int(np.clip(len(score) // _SCORES_PER_KNOT + 2, 3, _MOST_KNOTS))
    knots = np.unique(np.quantile(edges, np.linspace(0, 1, n_knots), method="nearest").round(12))

    cutpoint_sets = []
    for maximum, step in zip(maxima, steps, strict=True):
        if step > finest or (stepped and _on_a_grid(levels)):
            first = step * np.floor(levels[0] / step) if step > finest else levels[0]
            grid = first + step * np.arange(round((maxima.max() - first) / step) + 1)
            cutpoint_sets.append(_stepped_cutpoints(grid / maximum, share, knots))
        else:
            cutpoint_sets.append(_smooth_cutpoints(share, knots))
    return Thresholds(knots, _position(lower, knots), _position(upper, knots), tuple(cutpoint_sets))


def latent_edges(places: Floats, cutpoints: Floats) -> Floats:
    """Return the latent value at each position among the cutpoints. Open ends stay infinite."""
    return _interpolated(places, np.arange(len(cutpoints)), cutpoints)


def _position(edges: Floats, knots: Floats) -> Floats:
    return _interpolated(edges, knots, np.arange(len(knots)))


def _interpolated(x: Floats, known_x: Any, known_y: Any) -> Floats:
    return np.where(np.isfinite(x), np.interp(x, known_x, known_y), x) if len(known_x) else x


def _free_thresholds(share: Floats, n_maxima: int) -> Thresholds:
    levels, level = np.unique(share, return_inverse=True)
    edges = np.r_[-np.inf, np.arange(len(levels) - 1), np.inf]
    knots = (levels[:-1] + levels[1:]) / 2
    return Thresholds(knots, edges[level], edges[level + 1], (Cutpoints(levels, edges[1:-1]),) * n_maxima)


def _step(score: Floats, finest: float) -> float:
    """Return the step that most scores keep to, lest a stray half point narrow every score's interval."""
    for step in _USUAL_STEPS:
        if step > finest and np.isclose(score / step, np.round(score / step)).sum() >= _MOST * len(score):
            return step
    return finest


def _on_a_grid(levels: Floats) -> bool:
    if len(levels) < 2:
        return False
    steps = (levels - levels[0]) / np.diff(levels).min()
    return bool(steps[-1] <= 400 and np.allclose(steps, steps.round()))


def _stepped_cutpoints(values: Floats, share: Floats, knots: Floats) -> Cutpoints:
    values = np.unique(np.clip(values, share.min(), share.max()))
    return Cutpoints(values, _position((values[:-1] + values[1:]) / 2, knots))


def _smooth_cutpoints(share: Floats, knots: Floats) -> Cutpoints:
    edges = np.linspace(0, len(knots) - 1, _STEPS_PER_SEGMENT * (len(knots) - 1) + 1)
    inner = np.interp((edges[:-1] + edges[1:]) / 2, np.arange(len(knots)), knots)
    return Cutpoints(np.r_[share.min(), inner, share.max()], edges)
