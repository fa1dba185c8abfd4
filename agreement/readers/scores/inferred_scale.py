"""Choosing a scale for scores that came without one."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from agreement.core import Bools, Floats, Guess, Ints, Note, listed
from agreement.matrix import Parts, Scale
from agreement.readers.headers import flag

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


def _in_prose(scale: Scale) -> str:
    """Labels are spaced as in a sentence, and not run together as in an option."""
    if scale.kind == "nominal" or scale.has_words:
        return (" < " if scale.kind == "ordinal" else ", ").join(map(str, scale.levels))
    return str(scale)


def scale_guess(inferred: Mapping[str, Scale], are_all: bool) -> tuple[Guess, Note]:
    """Record the scales inferred, by criterion. `are_all` is whether no criterion had one declared."""
    criteria = defaultdict(list)
    for name, scale in inferred.items():
        criteria[scale].append(name)
    several = len(criteria) > 1
    shown = [
        _in_prose(scale) + (f" ({listed(names, 3)})" if several else "") for scale, names in criteria.items()
    ]
    scales = "; ".join(shown[:8]) + (f"; and {len(shown) - 8:,} more" if len(shown) > 8 else "")
    is_shared = not several and (are_all or "" in inferred)
    value = str(next(iter(criteria))) if is_shared else {name: str(scale) for name, scale in inferred.items()}
    return Guess(f"the scale is {scales}", "the scores that occur", "scale", value), Note(
        "inferred-scale",
        f"No scale was declared, so it was inferred from the scores: {scales}.",
        advice=f"Declare it with {flag('scale')}.",
    )


def with_steps_inferred_again(parts: Parts) -> Parts:
    """Drop the fractions from an inferred scale, once the only raters who gave any are gone. Its ends stay."""
    old = next((other for other in parts.guesses if other.keyword == "scale"), None)
    if old is None:
        return parts
    scales = dict(zip(list(parts.criteria) or [""], parts.scales, strict=True))
    inferred = [name for name in scales if isinstance(old.value, str) or name in old.value]
    counts = np.isfinite(parts.score) & ~np.isin(parts.raters, list(parts.judge_scales))[parts.rating_rater]
    criterion = parts.unit_criterion[parts.rating_unit]
    for index, (name, scale) in enumerate(scales.items()):
        if name in inferred and not scale.has_words and scale.kind != "nominal" and not scale.is_vote:
            left = np.append(parts.score[counts & (criterion == index)], [scale.low, scale.high])
            scales[name] = replace(
                numeric_scale(left), higher=scale.higher, has_positive=scale.has_positive, words=scale.words
            )
    if tuple(scales.values()) == parts.scales:
        return parts
    guess, note = scale_guess({name: scales[name] for name in inferred}, len(inferred) == len(scales))
    return replace(
        parts,
        scales=tuple(scales.values()),
        guesses=tuple(guess if other is old else other for other in parts.guesses),
        notes=tuple(note if other.code == note.code else other for other in parts.notes),
    )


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
