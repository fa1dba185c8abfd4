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
_ENOUGH = 20
# A level that should hold this many scores is seldom empty by chance, even though an item's scores go together.
_EXPECTED = 6


def numeric_scale(numbers: Floats, top: float = math.nan) -> Scale:
    """Span the numbers in whole or half points, unused levels included; failing that, as an interval.

    `top` is the stated maximum, if there is one.
    """
    low, high = (math.floor(numbers.min()), numbers.max()) if len(numbers) else (0, 1)
    high = math.ceil(np.fmax(high, top))
    if low == high:
        low, high = (0, 1) if low == 0 else (low - max(1, abs(low) // 10**9), high)
    for step in (1, 0.5):
        if (high - low) / step < _MOST_INFERRED_LEVELS and abs(high) < 1e9 and (numbers % step == 0).all():
            return Scale.ordinal(np.arange(low, high + step / 2, step).tolist())
    return Scale.interval(low, high)


def _in_prose(scale: Scale) -> str:
    """Labels are spaced as in a sentence, and not run together as in an option."""
    separator = " < " if scale.kind == "ordinal" else ", "
    return (
        separator.join(map(str, scale.levels)) if scale.kind == "nominal" or scale.has_words else str(scale)
    )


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


def outliers(numbers: Floats, counts: Ints) -> Bools:
    """Mark the few numbers far off an otherwise short scale, such as a 45 typed for 4."""
    if counts.sum() >= 8 and len(numbers) <= 4 * _MOST_INFERRED_LEVELS:
        middle = np.quantile(numbers, [0.15, 0.85], weights=counts, method="inverted_cdf")
        far: Bools = np.abs(numbers - middle.mean()) > max(10, 2 * np.ptp(middle))
        near = numbers[~far]
        gap = np.maximum(numbers - near.max(), near.min() - numbers)[far]
        if (
            (near % 0.5 == 0).all()
            and 0 < np.ptp(near) <= _SHORT_SCALE
            and (gap > max(2 * np.ptp(near), 6)).all()
        ):
            return far
    return np.zeros(len(numbers), dtype=bool)


def is_usual_code(numbers: Floats) -> Bools:
    codes = (8, 9, 66, 77, 88, 97, 98, 99, 666, 777, 888, 997, 998, 999, 8888, 9998, 9999, 99999)
    return np.isin(numbers, [-1, *codes, *(-code for code in codes)])


def missing_codes(numbers: Floats, counts: Ints) -> Bools:
    """Mark the usual codes for "missing" that lie beyond the rest of the scores, however often they occur."""
    usual = is_usual_code(numbers)
    if len(rest := numbers[~usual]) < 2 or counts[~usual].sum() < _ENOUGH / 4:
        return np.zeros(len(numbers), dtype=bool)
    top = rest.max()
    for code in np.sort(numbers[usual]):  # a code that is near the scores is one of them
        if 0 < code - top < max(3, 0.6 * top):
            if _follows_a_gap(code, numbers, counts):
                break
            top = code
    # A scale that goes below zero goes about as far above it.
    is_symmetric = (numbers == -1) & (top == 1) & np.array_equal(np.unique(rest), [0, 1])
    below = (numbers < 0) & (rest.min() >= 0) & ~is_symmetric
    is_clear = (np.abs(numbers) > 9) | (counts.sum() >= _ENOUGH)
    return np.asarray(usual & is_clear & ((numbers > top) | below))


def _follows_a_gap(code: float, numbers: Floats, counts: Ints) -> bool:
    """Tell whether the scores below a code leave just one gap, next to it, where a real level would be used."""
    below = np.unique(numbers[(numbers >= 0) & (numbers < code)])
    if len(below) < 2 or code - below[-1] < 2 or np.diff(below).max() > 1:
        return False
    # On a scale with one peak, a level holds at least about the geometric mean of its neighbours.
    neighbours = counts[(numbers > below[-1] - 1) & (numbers < code)].sum() * counts[numbers >= code].sum()
    return bool(np.sqrt(neighbours) >= _EXPECTED)
