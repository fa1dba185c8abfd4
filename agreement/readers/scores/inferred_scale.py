"""Choosing a scale for scores that came without one."""

import math

import numpy as np

from agreement.core import Bools, Floats, Ints
from agreement.matrix import Scale

_MOST_INFERRED_LEVELS = 101
_SHORT_SCALE = 20


def numeric_scale(numbers: Floats, top: float = math.nan) -> Scale:
    """Span the numbers in whole or half points, unused levels included; failing that, as an interval.

    `top` is the stated maximum, if there is one.
    """
    low, high = (math.floor(numbers.min()), math.ceil(numbers.max())) if len(numbers) else (0, 1)
    if not math.isnan(top):
        high = max(high, math.ceil(top))
    if low == high:
        low, high = (0, 1) if low == 0 else (low - max(1, abs(low) // 10**9), high)
    for step in (1, 0.5):
        if (high - low) / step < _MOST_INFERRED_LEVELS and abs(high) < 1e9 and (numbers % step == 0).all():
            return Scale.ordinal(np.arange(low, high + step / 2, step).tolist())
    return Scale.interval(low, high)


def strays(numbers: Floats, counts: Ints) -> Bools:
    """Mark the few numbers far off an otherwise short scale: a 45 typed for 4, or a 99 for "missing"."""
    none = np.zeros(len(numbers), dtype=bool)
    if counts.sum() < 8 or len(numbers) > 4 * _MOST_INFERRED_LEVELS:
        return none
    order = np.argsort(numbers)
    share = np.cumsum(counts[order]) / counts.sum()
    middle = numbers[order][np.searchsorted(share, [0.15, 0.85])]
    near = np.abs(numbers - middle.mean()) <= max(10, 2 * np.ptp(middle))
    if near.all() or not near.any() or (numbers[near] % 0.5 != 0).any():
        return none
    low, high = numbers[near].min(), numbers[near].max()
    gap = np.maximum(numbers - high, low - numbers)
    return ~near if 0 < high - low <= _SHORT_SCALE and gap[~near].min() > max(2 * (high - low), 6) else none
