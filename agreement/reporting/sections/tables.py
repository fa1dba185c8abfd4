"""Making tables, and their cells."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

import pandas as pd

from agreement.core import Bounded
from agreement.protocols import key_of
from agreement.reporting import numbers
from agreement.reporting.document import Number, Table, Text, joined, spans
from agreement.reporting.sections.wording import grouped

NONE = "–"
# The key under which a row names its group.
GROUP = None

# A table's row, by heading. A heading in the user's words is a tuple of them, so that it cannot equal another.
Cells = Mapping[Any, Text]
# A DataFrame's row, by column.
Row = dict[Any, Any]


def table(
    caption: Text, rows: Iterable[Cells], *notes: Text, left: Container[str] = (), method: Text = ""
) -> Table:
    """Make a table of the columns that hold more than dashes.

    Those with numbers are set to the right, but for the first and those in `left`.
    """
    rows = list(rows)
    headings = dict.fromkeys(heading for row in rows for heading in row if heading is not GROUP)
    header = [heading for heading in headings if any(row.get(heading, NONE) != NONE for row in rows)]
    body: list[list[Text]] = []
    for group, own in grouped((row.get(GROUP), row) for row in rows).items():
        body += [[group]] if group else []
        body += ([row.get(heading, NONE) for heading in header] for row in own)

    def side(heading: Any) -> str:
        has_numbers = any(isinstance(span, Number) for row in rows for span in spans(row.get(heading, "")))
        return "r" if has_numbers and heading != header[0] and heading not in left else "l"

    return Table(caption, header, body, "".join(map(side, header)), joined(notes, " "), method)


def cell(estimate: Bounded | None, digits: int = 2, **style: bool) -> Text:
    """Show an estimate with its bounds, or a dash if there is none."""
    return NONE if estimate is None or pd.isna(estimate.value) else numbers.cell(estimate, digits, **style)


def bounded(row: Row, name: str = "", digits: int = 2, **style: bool) -> Text:
    """Show a DataFrame's column with its bounds, or a dash if it is undefined or absent."""
    if (name or "value") not in row:
        return NONE
    interval = numbers.Bounds.of(row, name)
    return cell(interval, signed_digits(interval, digits) if style.get("signed") else digits, **style)


def signed_digits(interval: Bounded, digits: int = 2) -> int:
    """Add a digit if that shows on which side of 0 a bound lies."""
    return min(numbers.digits_for(interval, digits, apart_from=0), digits + 1)


def rows_of(frame: pd.DataFrame | None) -> list[tuple[tuple[Any, ...], Row]]:
    """Return each row with its labels. Unlike pandas' own methods, this keeps the numbers' keys."""
    if frame is None:
        return []
    rows = (dict(zip(frame.columns, row, strict=True)) for row in frame.to_numpy(object))
    return list(zip(map(key_of, frame.index), rows, strict=True))
