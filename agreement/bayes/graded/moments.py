"""From the latent scale to score points."""

import math

import numpy as np

from agreement.bayes.graded.likelihood import LOGISTIC_SD
from agreement.bayes.jit import kernel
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


@kernel
def deviation_sums(
    quality: Floats,
    weight: Floats,
    members: Ints,
    kinds: Ints,
    raters: Floats,
    n_physicians: int,
    shift: Floats,
    cuts: Floats,
    values: Floats,
) -> tuple[Floats, Floats]:
    """Sum, over the items of each kind, each rater's expected deviation from the panel, its square, and 1.

    Also return the panel's expected score on each item.

    Parameters
    ----------
    quality, weight : (item,) arrays
    members : (item,) array
        The items, sorted by kind.
    kinds : (kind, 6) array
        The bounds of its members and of the physicians who are its panel, its maximum's number and its stratum.
    raters : (rater, 4) array
        Slope, offset, error SD and side. Those after the physicians are set against every kind's panel.
    shift : (stratum,) array
        Added to the offset of those after the physicians.
    cuts, values : (side, maximum, level) arrays
        The sides are the panel and the judge. Padded with infinite cuts.
    """
    sums = np.zeros((len(kinds), len(raters), 3))
    mean, square = np.empty((len(raters), _BINS)), np.empty((len(raters), _BINS))
    centre, expected = np.empty(_BINS), np.empty(len(quality))
    for kind in range(len(kinds)):
        first_item, last_item, first, last, maximum, stratum = kinds[kind]
        low, high = math.inf, -math.inf
        for item in members[first_item:last_item]:
            low, high = min(low, quality[item]), max(high, quality[item])
        step = max(high - low, 1e-9) / (_BINS - 1)
        count, panel = np.zeros(_BINS), np.zeros(_BINS)
        for item in members[first_item:last_item]:
            steps = (quality[item] - low) / step
            left = min(int(steps), _BINS - 2)
            count[left] += weight[item] * (left + 1 - steps)
            count[left + 1] += weight[item] * (steps - left)

        for rater in range(first, len(raters)):
            if last <= rater < n_physicians:
                continue
            scale, side = raters[rater, 2] / LOGISTIC_SD, int(raters[rater, 3])
            offset = raters[rater, 1] + (shift[stratum] if rater >= n_physicians else 0.0)
            for place in range(_BINS):
                centre[place] = raters[rater, 0] * (low + place * step) + offset
            _fill_moments(
                centre, scale, cuts[side, maximum], values[side, maximum], mean[rater], square[rater]
            )
            if rater < last:
                for place in range(_BINS):
                    panel[place] += mean[rater, place] / (last - first)

        for rater in range(first, len(raters)):
            if last <= rater < n_physicians:
                continue
            gap, squared_gap, size = 0.0, 0.0, 0.0
            for place in range(_BINS):
                gap += count[place] * (mean[rater, place] - panel[place])
                squared_gap += count[place] * (
                    square[rater, place] - 2 * mean[rater, place] * panel[place] + panel[place] ** 2
                )
                size += count[place]
            sums[kind, rater, 0], sums[kind, rater, 1], sums[kind, rater, 2] = gap, squared_gap, size
        for item in members[first_item:last_item]:
            steps = (quality[item] - low) / step
            left = min(int(steps), _BINS - 2)
            expected[item] = panel[left] + (steps - left) * (panel[left + 1] - panel[left])
    return sums, expected


@kernel
def score_moments(
    centre: Floats, batches: Ints, scale: Floats, cuts: Floats, values: Floats
) -> tuple[Floats, Floats]:
    """Return each score's expected value and expected square, from the centre of what its rater perceives.

    A row of `batches` has the bounds of some scores, and the rater, side and maximum that they share.
    """
    mean, square = np.empty(len(centre)), np.empty(len(centre))
    for batch in range(len(batches)):
        first, last, rater, side, maximum = batches[batch]
        own = slice(first, last)
        _fill_moments(
            centre[own], scale[rater], cuts[side, maximum], values[side, maximum], mean[own], square[own]
        )
    return mean, square
