"""What the protocols' sections share: cells from columns, grouped rows, notes and references."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from agreement.core import Reference
from agreement.matrix import id_text
from agreement.protocols import Interval, key_of
from agreement.reporting.document import Badge, Block, Bullets, Text, Tone
from agreement.reporting.numbers import cell, digits_for

HEALTHBENCH = Reference(
    "arora2025",
    "Arora, R.K. and others",
    2025,
    "HealthBench: evaluating large language models towards improved human health",
    publisher="arXiv:2505.08775",
)
PPI = Reference(
    "angelopoulos2023",
    "Angelopoulos, A.N. and Duchi, J.C. and Zrnic, T.",
    2023,
    "PPI++: efficient prediction-powered inference",
    publisher="arXiv:2311.01453",
)
NONE = "–"
_MOST_NOTES = 12
_TONES: dict[str, Tone] = {"non-inferior": "good", "clears": "good", "inferior": "bad", "below": "bad"}
Row = dict[Any, Any]


def bounded(row: Row, name: str = "", digits: int = 2, **style: bool) -> Text:
    """Show a column with its bounds, or a dash where it is undefined."""
    interval = Interval(*(row[column] for column in Interval().columns(name)))
    if style.get("signed"):  # so that a bound shows on which side of 0 it lies
        digits = min(digits_for(interval, digits, apart_from=0), digits + 1)
    return NONE if pd.isna(interval.value) else cell(interval, digits, **style)


def verdict_badge(verdict: object) -> Text:
    return Badge(verdict, _TONES.get(verdict, "unsure")) if isinstance(verdict, str) else NONE


def label_of(key: Any) -> str:
    return ", ".join(map(id_text, key_of(key)))


def rows_of(table: pd.DataFrame) -> list[tuple[tuple[Any, ...], Row]]:
    return [
        (key_of(key), dict(zip(table.columns, row, strict=True))) for key, *row in table.itertuples(name=None)
    ]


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


def note_blocks(notes: Sequence[str]) -> list[Block]:
    warnings = [note for note in notes if note.startswith("Warning")]
    others = [note for note in notes if note not in warnings]
    if len(others) > _MOST_NOTES:
        others[_MOST_NOTES:] = ["Further notes are in the JSON results."]
    return [*([Bullets(warnings, "warning")] if warnings else []), *([Bullets(others)] if others else [])]
