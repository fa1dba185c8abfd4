"""From the latent scale to score points."""

import math

import numpy as np

from agreement.bayes.graded.likelihood import LOGISTIC_SD
from agreement.bayes.jit import kernel, summing_kernel
from agreement.core import Floats, Ints

_BINS = 64


@kernel
def _fill_moments(
    centre: Floats, scale: float, cuts: Floats, values: Floats, mean: Floats, square: Floats
) -> None:
    """Write the expected score and its expected square, at each centre of what one rater perceives."""
    odds = np.empty(len(centre))
    for place in range(len(centre)):
        odds[place] = math.exp(-min(max(centre[place] / scale, -700.0), 700.0))
        mean[place], square[place] = values[0], values[0] ** 2
    for level in range(len(cuts)):
        if math.isinf(cuts[level]):
            break
        barrier, lower, upper = math.exp(cuts[level] / scale), values[level], values[level + 1]
        for place in range(len(centre)):
            passed = 1 / (1 + barrier * odds[place])
            mean[place] += (upper - lower) * passed
            square[place] += (upper**2 - lower**2) * passed


@summing_kernel
def deviation_sums(
    quality: Floats,
    weight: Floats,
    item_kind: Ints,
    maximum: Ints,
    panel_share: Floats,
    shift: Floats,
    raters: Floats,
    cuts: Floats,
    values: Floats,
) -> tuple[Floats, Floats]:
    """Sum each rater's expected deviation from the panel, its square, and 1, over the items of each kind.

    Also return the panel's expected score on each item. Expected scores are interpolated on an even grid of qualities.

    Parameters
    ----------
    quality, weight, item_kind : (item,) arrays
    maximum, shift : (kind,) arrays
        The number of its maximum, and an addition to the offset of the raters after the physicians.
    panel_share : (kind, physician) array
        1 over the size of the kind's pool, or 0 for a physician outside it.
    raters : (rater, 4) array
        Slope, offset, error SD and side. Those after the physicians are set against every kind's panel.
    cuts, values : (side, maximum, level) arrays
        The sides are the panel and the judge. Padded with infinite cuts.
    """
    (n_kinds, n_physicians), lowest = panel_share.shape, quality.min()
    step = (quality.max() - lowest + 1e-9) / (_BINS - 1)
    count, panel = np.zeros((n_kinds, _BINS)), np.zeros((n_kinds, _BINS))
    for item, kind in enumerate(item_kind):
        left, past = _bin_of((quality[item] - lowest) / step)
        count[kind, left] += weight[item] * (1 - past)
        count[kind, left + 1] += weight[item] * past

    sums, expected = np.zeros((3, n_kinds, len(raters))), np.empty(len(quality))
    centre, mean, square = np.empty(_BINS), np.zeros((len(raters), _BINS)), np.zeros((len(raters), _BINS))
    for kind in range(n_kinds):
        for rater, (slope, offset, error, side) in enumerate(raters):
            share = panel_share[kind, rater] if rater < n_physicians else 0.0
            if share or rater >= n_physicians:
                for place in range(_BINS):
                    centre[place] = slope * (lowest + place * step) + offset + (0.0 if share else shift[kind])
                row = int(side), maximum[kind]
                _fill_moments(centre, error / LOGISTIC_SD, cuts[row], values[row], mean[rater], square[rater])
                for place in range(_BINS):
                    panel[kind, place] += share * mean[rater, place]
        for rater in range(len(raters)):
            gap, squared_gap, size = 0.0, 0.0, 0.0
            for place in range(_BINS if rater >= n_physicians or panel_share[kind, rater] else 0):
                own, target = count[kind, place], panel[kind, place]
                gap += own * (mean[rater, place] - target)
                squared_gap += own * (square[rater, place] - 2 * mean[rater, place] * target + target**2)
                size += own
            sums[0, kind, rater], sums[1, kind, rater], sums[2, kind, rater] = gap, squared_gap, size
    for item, kind in enumerate(item_kind):
        left, past = _bin_of((quality[item] - lowest) / step)
        expected[item] = (1 - past) * panel[kind, left] + past * panel[kind, left + 1]
    return sums, expected


@kernel
def _bin_of(position: float) -> tuple[int, float]:
    return min(int(position), _BINS - 2), position - min(int(position), _BINS - 2)


@kernel
def score_moments(
    centre: Floats, batches: Ints, error: Floats, cuts: Floats, values: Floats
) -> tuple[Floats, Floats]:
    """Return each score's expected value and expected square, from the centre of what its rater perceives.

    A row of `batches` has the bounds of some scores, and the rater and maximum that they share.
    """
    mean, square = np.empty(len(centre)), np.empty(len(centre))
    for first, last, rater, maximum in batches:
        own = slice(first, last)
        _fill_moments(
            centre[own], error[rater] / LOGISTIC_SD, cuts[maximum], values[maximum], mean[own], square[own]
        )
    return mean, square
