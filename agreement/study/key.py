"""The key from a report's positions and codes to the ids and names that they stand for."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from itertools import count
from typing import Any, TypeVar

import pandas as pd

from agreement.core import Note

_Value = TypeVar("_Value")
# The domain ends in letters, unlike a model's version in "claude-sonnet@20240620".
_ADDRESS = re.compile(r"[\w.+'%-]{1,64}@[\w.-]{1,255}\.[^\W\d_]{2,}")


@dataclass(frozen=True)
class Key:
    """What a report withholds, for the terminal and the adjudication worksheet. No report is composed with it."""

    # From each code to the rater's name.
    raters: Mapping[str, str] = field(default_factory=dict)
    # From each label in the report to the id.
    items: Mapping[str, str] = field(default_factory=dict)
    cases: Mapping[str, str] = field(default_factory=dict)
    # From the report's wording of each warning from reading to the whole of it.
    warnings: Mapping[str, Note] = field(default_factory=dict)

    def coded(self, value: _Value) -> _Value:
        """Replace the e-mail addresses in text, or anywhere in a record or table of results."""
        longest_first = sorted(self.raters, key=lambda code: -len(self.raters[code]))
        coded: _Value = _without_addresses(value, {self.raters[code]: code for code in longest_first})
        return coded


def rater_codes(raters: Iterable[str]) -> dict[str, str]:
    """Return a code for each rater whose name holds an e-mail address, with that name."""
    names = dict.fromkeys(raters)
    free = (code for number in count(1) if (code := f"rater-{number}") not in names)
    return dict(zip(free, filter(_ADDRESS.search, names), strict=False))


def _without_addresses(value: Any, codes: Mapping[str, str]) -> Any:
    def each(values: Iterable[Any]) -> list[Any]:
        return [_without_addresses(inner, codes) for inner in values]

    if isinstance(value, Note):
        text, advice = each([value.text, value.advice])
        return Note(value.code, text, value.is_warning, advice)
    if isinstance(value, str):
        if "@" not in value:
            return value
        for name, code in codes.items():
            value = value.replace(name, code)
        return _ADDRESS.sub("(e-mail address)", value)
    if isinstance(value, list | tuple):
        return each(value) if isinstance(value, list) else tuple(each(value))
    if isinstance(value, Mapping):
        return dict(zip(each(value), each(value.values()), strict=True))
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.rename(lambda label: _without_addresses(label, codes))
    if is_dataclass(value) and not isinstance(value, type):
        names = [member.name for member in fields(value) if member.init]
        return replace(value, **dict(zip(names, each(getattr(value, name) for name in names), strict=True)))
    return value
