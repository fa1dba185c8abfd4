"""A square table that counts how often two raters gave each pair of scores."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agreement.core import Guess, RatingsError, counted, listed
from agreement.readers.column import from_cells, stacked
from agreement.readers.findings import Findings
from agreement.readers.headers import folded, is_usual
from agreement.readers.layout import Loaded
from agreement.readers.limits import require_at_most
from agreement.readers.options import Options
from agreement.readers.scores import Form, score_texts
from agreement.readers.table import Format, Table

_MARGINS = ("total", "totals", "sum", "all")
_MOST_COUNTED = 5_000_000


def with_counts_expanded(loaded: list[Loaded], findings: Findings) -> list[Loaded]:
    table, options = loaded[0]
    if not any(options.counts for _, options in loaded):
        if loaded[1:] or options.names_scores or options.jobs or not _looks_like_counts(table):
            return loaded
        findings.guess(Guess("the table counts pairs of scores", "its side repeats its top", "counts", True))
    return [
        Loaded(_expanded([table for table, _ in loaded], options, findings), replace(options, counts=False))
    ]


def _looks_like_counts(table: Table) -> bool:
    """Tell whether the first column repeats the other columns' headers."""
    if not 2 <= len(table) <= len(table.columns) <= 102 or is_usual(next(iter(table.columns))):
        return False
    across = _keys(list(table.columns)[1:]) - set(_MARGINS)
    return len(across) > 1 and across == _keys(next(iter(table.columns.values())).cells()) - set(_MARGINS)


def _expanded(tables: Sequence[Table], options: Options, findings: Findings) -> Table:
    """Make one item for each count, scored by the raters "rows" and "columns"."""
    table = tables[0]
    if len(tables) > 1 or len(table.columns) < 2 or options.jobs:
        raise RatingsError(
            "a count table stands alone, with one rater's scores down its side and the other's on top",
            "Give one such table, and name no columns.",
        )
    corner, *headers = table.columns
    across = [name for name in headers if folded(name) not in _MARGINS]
    labels = table.columns[corner].cells()
    down = [row for row, label in enumerate(labels) if folded(label) not in _MARGINS]
    if not all(labels[down]) or not _keys(labels[down]) & _keys(across):
        raise RatingsError(
            f"the rows ({listed(labels)}) and columns ({listed(across)}) do not name the same scores",
            "Put one rater's scores in the first column and the other's in the header.",
            table.origin,
        )
    counts = np.column_stack([_counts(table, name, down, findings) for name in across])
    findings.stop_if_faulty()
    total = int(counts.sum())
    require_at_most(total, _MOST_COUNTED, "counted items", table.origin)
    row, column = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(across))
    margins = " Its totals were left out." if counts.shape != (len(table), len(headers)) else ""
    findings.note(
        "count-table",
        f"A count table of {counted(total, 'item')}, with the raters rows and columns.{margins}",
    )
    item = np.tile(np.arange(total), 2)
    return replace(
        table,
        columns={
            "item": from_cells(range(1, total + 1)).take(item),
            "rater": from_cells(["rows", "columns"]).take(np.repeat([0, 1], total)),
            "score": stacked([from_cells(labels[down]).take(row), from_cells(across).take(column)]),
        },
        rows=np.asarray(table.rows)[down][row][item],
        copies={},
        format=Format(name="count table", columns={"item": "each count", "rater": "rows, columns"}),
    )


def _keys(labels: Sequence[str] | np.ndarray) -> set[str]:
    return {re.sub(r"\.0+$", "", folded(label)) for label in labels}


def _counts(table: Table, name: str, rows: list[int], findings: Findings) -> np.ndarray:
    column = table.columns[name]
    texts = score_texts(column)
    number = np.append(np.where(texts.form == Form.NUMBER, texts.number, np.nan), 0)[column.codes[rows]]
    good = (number >= 0) & (number == np.floor(number))
    for row in np.array(rows)[~good]:
        place = f"{table.place(row)}, column {name!r}"
        findings.fault(f"{column.cell(row)!r} is not a count", "Give a whole number of items.", place)
    return np.where(good, np.minimum(number, 1e12), 0).astype(np.int64)
