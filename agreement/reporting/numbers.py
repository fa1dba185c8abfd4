"""How numbers are shown. Pass them straight from the results: arithmetic loses their key."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from agreement.core import Bounded, Estimate
from agreement.reporting.document import Number, Text, text

_MOST_DIGITS = 6
_SMALLEST_P = 0.001


class Bounds(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, row: Any, name: str = "") -> "Bounds":
        """Take a column of a table's row, with the two that bound it."""
        ends = (f"{name}_low", f"{name}_high") if name else ("low", "high")
        return cls(*(row[column] for column in (name or "value", *ends)))


def number(value: float, digits: int = 2, *, signed: bool = False, percent: bool = False) -> Number:
    """Show a number. As a percentage it keeps its precision: 0.912 to 3 digits is 91.2%."""
    key = getattr(value, "key", ())
    if not math.isfinite(value):
        return Number("undefined", key)
    shown = format(value, f"z,.{max(digits - 2, 0)}%" if percent else f"z,.{digits}f")
    return Number(f"+{shown}" if signed and value > 0 and shown.strip("0.%") else shown, key)


def p_value(value: float, alpha: float, in_prose: bool = False) -> Text:
    """Show "0.031" or "<0.001"; in prose, "= 0.031" or "< 0.001". Digits are added until it differs from `alpha`."""
    space = " " * in_prose
    if value < _SMALLEST_P or value > 1 - _SMALLEST_P:
        return f"<{space}{_SMALLEST_P}" if value < 0.5 else f">{space}{1 - _SMALLEST_P}"
    return ("= " * in_prose, number(value, digits_for(Bounds(value, value, value), 3, round(alpha, 12))))


def count(value: int, noun: str = "", plural: str | None = None) -> Text:
    """Show "1,200" or "1,200 cases"."""
    shown = number(value, 0)
    return (shown, f" {noun if value == 1 else plural or noun + 's'}") if noun else shown


def exact(value: float, digits: int = 2) -> Number:
    """Show a number that the user chose, with all of its digits."""
    needed = (places for places in range(digits, _MOST_DIGITS) if round(value, places) == value)
    return number(value, next(needed, _MOST_DIGITS))


def digits_for(estimate: Bounded, digits: int = 2, apart_from: float = math.nan) -> int:
    """Add digits until the bounds look different from each other, and from a threshold that they do not equal."""
    values = {value for value in (estimate.low, estimate.high, apart_from) if math.isfinite(value)}
    while digits < _MOST_DIGITS and len({round(value, digits) for value in values}) < len(values):
        digits += 1
    return digits


def shared_digits(*estimates: Bounded) -> int:
    """Numbers that are compared have the same digits."""
    return max(map(digits_for, estimates))


def spread(values: Iterable[float], **style: bool) -> Text:
    """Show "0.41 to 0.78", or the one value."""
    known = sorted(value for value in values if math.isfinite(value))
    if not known:
        return "undefined"
    low, high = number(known[0], 2, **style), number(known[-1], 2, **style)
    return low if low.shown == high.shown else text("{} to {}", low, high)


def ranging(values: Iterable[float], past: bool = False, **style: bool) -> Text:
    """Say "ranges from 0.41 to 0.78", which cannot be taken for an interval, or "is 0.41"."""
    shown = spread(values, **style)
    one, several = ("was ", "ranged from ") if past else ("is ", "ranges from ")
    return (one if isinstance(shown, str | Number) else several, shown)


def bounds(estimate: Bounded, digits: int = 2, **style: bool) -> Text:
    """Show "0.59 to 0.75"."""
    if math.isnan(estimate.low) or math.isnan(estimate.high):
        return "no interval"
    return text("{} to {}", number(estimate.low, digits, **style), number(estimate.high, digits, **style))


def cell(estimate: Bounded, digits: int = 2, **style: bool) -> Text:
    """Show "0.68 (0.59 to 0.75)", for a table that names the interval's level itself."""
    digits = digits_for(estimate, digits)
    value = number(estimate.value, digits, **style)
    if math.isnan(estimate.value):
        return value
    return text("{} ({})", value, bounds(estimate, digits, **style))


def level(confidence_level: float, kind: str = "CI") -> str:
    """Show "95% CI"."""
    return f"{100 * confidence_level:g}% {kind}"


def interval(estimate: Estimate, digits: int = 2, simultaneous: bool = False, **style: bool) -> Text:
    """Show "95% CI 0.59 to 0.75"."""
    shown = bounds(estimate, digits_for(estimate, digits), **style)
    if isinstance(shown, str):
        return shown
    return text(
        "{}{} {}",
        ("simultaneous " if simultaneous else ""),
        level(estimate.confidence_level, estimate.interval),
        shown,
    )


def cited_at(estimate: Bounded, ci: str, **style: bool) -> Text:
    """Show "0.68 (95% CI 0.59 to 0.75)", for bounds that do not know their level."""
    digits = digits_for(estimate)
    level = "" if math.isnan(estimate.low) else f"{ci} "
    return text(
        "{} ({}{})", number(estimate.value, digits, **style), level, bounds(estimate, digits, **style)
    )


def cited(estimate: Estimate, digits: int = 2, simultaneous: bool = False, **style: bool) -> Text:
    """Show "0.68 (95% CI 0.59 to 0.75)", for prose."""
    value = number(estimate.value, digits_for(estimate, digits), **style)
    return (
        value
        if math.isnan(estimate.value)
        else text("{} ({})", value, interval(estimate, digits, simultaneous, **style))
    )
