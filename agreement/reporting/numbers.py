"""How numbers are shown. Pass them straight from the results: arithmetic loses their key."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from agreement.core import Bounded, Estimate
from agreement.reporting.document import Number, Text, if_any, text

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
    space = " " if in_prose else ""
    if value < _SMALLEST_P or value > 1 - _SMALLEST_P:
        return f"<{space}{_SMALLEST_P}" if value < 0.5 else f">{space}{1 - _SMALLEST_P}"
    return (
        "= " if in_prose else "",
        number(value, digits_for(Bounds(value, value, value), 3, round(alpha, 12))),
    )


def count(value: int, singular: str = "", plural: str | None = None) -> Text:
    """Show "1,200" or "1,200 cases"."""
    shown = number(value, 0)
    return (shown, f" {singular if value == 1 else plural or singular + 's'}") if singular else shown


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


def ranging(values: Iterable[float]) -> Text:
    """Say "ranges from 0.41 to 0.78", which cannot be taken for an interval, or "is 0.41"."""
    shown = spread(values)
    return text("[is|was] {}" if isinstance(shown, str | Number) else "[ranges|ranged] from {}", shown)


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


def percentage(share: float) -> str:
    """Show a share that the user chose."""
    return f"{100 * share:g}%"


def level(confidence_level: float, kind: str = "CI") -> str:
    """Show "95% CI"."""
    return f"{percentage(confidence_level)} {kind}"


def interval(
    estimate: Bounded, digits: int = 2, ci: str = "", simultaneous: bool = False, **style: bool
) -> Text:
    """Show "95% CI 0.59 to 0.75". An `Estimate` knows its level and kind, and other bounds need `ci`."""
    shown = bounds(estimate, digits_for(estimate, digits), **style)
    ci = level(estimate.confidence_level, estimate.interval) if isinstance(estimate, Estimate) else ci
    return shown if isinstance(shown, str) else ("simultaneous " if simultaneous else "", f"{ci} ", shown)


def cited(
    estimate: Bounded,
    digits: int = 2,
    ci: str = "",
    simultaneous: bool = False,
    *,
    unit: str = "",
    more: Text = "",
    **style: bool,
) -> Text:
    """Show "0.68 (95% CI 0.59 to 0.75)", for prose. `more` follows the interval, after a semicolon."""
    value = number(estimate.value, digits_for(estimate, digits), **style)
    inside = (interval(estimate, digits, ci, simultaneous, **style), if_any("; {}", more))
    return value if math.isnan(estimate.value) else text("{}{} ({})", value, unit, inside)
