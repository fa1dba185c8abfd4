"""What the protocols' sections share: cells from columns, grouped rows and notes."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from agreement.core import Note, codes
from agreement.protocols import key_of
from agreement.reporting.document import Block, Bullets, Text
from agreement.reporting.figures.protocols import label_of
from agreement.reporting.numbers import Bounds, cell, digits_for
from agreement.reporting.sections import wording

NONE = "–"
# The notes that a section leaves out, since the report has them once for all its estimates.
SAID_ELSEWHERE = (*codes(shown="summary"), *codes(shown="sensitivity"))
_MOST_NOTES = 12
Row = dict[Any, Any]


def bounded(row: Row, name: str = "", digits: int = 2, **style: bool) -> Text:
    """Show a column with its bounds, or a dash where it is undefined."""
    interval = Bounds.of(row, name)
    return shown(interval, signed_digits(interval, digits) if style.get("signed") else digits, **style)


def joint(row: Row, name: str) -> Bounds:
    """A difference with its simultaneous interval."""
    return Bounds(row[name or "value"], *(row[f"{name}_joint_{end}".lstrip("_")] for end in ("low", "high")))


def shown(interval: Bounds, digits: int, **style: bool) -> Text:
    return NONE if pd.isna(interval.value) else cell(interval, digits, **style)


def signed_digits(interval: Bounds, digits: int = 2) -> int:
    """Add a digit if that shows on which side of 0 a bound lies."""
    return min(digits_for(interval, digits, apart_from=0), digits + 1)


def verdict_badge(verdict: object) -> Text:
    return wording.verdict_badge(verdict) if isinstance(verdict, str) else NONE


def rows_of(table: pd.DataFrame) -> list[tuple[tuple[Any, ...], Row]]:
    rows = (dict(zip(table.columns, row, strict=True)) for row in table.to_numpy(object))
    return list(zip(map(key_of, table.index), rows, strict=True))


def grouped_rows(
    table: pd.DataFrame, own_levels: slice, cells: Callable[[tuple[Any, ...], Row], Sequence[Text]]
) -> list[Sequence[Text]]:
    """Make a row of each entry from its own index levels. The other levels head groups of rows."""
    groups: dict[str, list[Sequence[Text]]] = {}
    for key, row in rows_of(table):
        rest = list(key)
        del rest[own_levels]
        groups.setdefault(label_of(tuple(rest)), []).append(cells(key[own_levels], row))
    return [row for name, rows in groups.items() for row in ([[name], *rows] if name else rows)]


def note_blocks(notes: Sequence[Note]) -> list[Block]:
    warnings = [wording.stated(note) for note in notes if note.is_warning]
    others = [wording.stated(note) for note in notes if not note.is_warning]
    if len(others) > _MOST_NOTES:
        others[_MOST_NOTES:] = ["Further notes are in the JSON results."]
    return [*([Bullets(warnings, "warning")] if warnings else []), *([Bullets(others)] if others else [])]
