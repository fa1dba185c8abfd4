"""Wording that notes and errors share."""

import difflib
import math
import re
from collections.abc import Iterable

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return "1 case" or "1,200 cases"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[object], most: int = 12) -> str:
    """Join names with commas, counting those past `most`."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggestion(name: object, choices: Iterable[object]) -> str:
    """Return the fix for an unknown name: the nearest choice, if one is near, and the choices."""
    texts = [str(choice) for choice in choices]
    if not texts:
        return "There are none to choose from."
    by_folded = {text.casefold(): text for text in texts}
    near = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    guess = f"Did you mean {by_folded[near[0]]!r}? " if near else ""
    return f"{guess}Choose from: {listed(texts)}."


def rounded(value: float, digits: int = 2) -> str:
    """Format a number for display, with no "-0.00"."""
    return "undefined" if math.isnan(value) else f"{value:z.{digits}f}"


def printable(words: str) -> str:
    return _UNPRINTABLE.sub(" ", words)
