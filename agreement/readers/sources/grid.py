"""Finding the table in a sheet of cells: below its titles, and without its empty rows and totals."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from agreement.core import Bools, Ints, counted, listed
from agreement.readers.column import Column, cell_text, trimmed
from agreement.readers.findings import Findings, wrong_file
from agreement.readers.headers import bare, folded, is_usual
from agreement.readers.options import Options
from agreement.readers.table import Table, headed

TOP_ROWS = 60
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|median|sd|count)( scores?)?:?")
_NUMBER = r"[-+\d.,]+"
_LAST_ROWS = 5


def find_header(rows: Sequence[Sequence[Any]], origin: str, options: Options, findings: Findings) -> int:
    """Return the index of the header among the rows, and note any titles above it."""
    filled = (index for index, row in enumerate(rows) if any(trimmed(cell_text(cell)) for cell in row))
    if not (top := list(islice(filled, TOP_ROWS))):
        raise wrong_file(origin, "is empty")
    start = top[0] + _header_row([list(map(cell_text, row)) for row in rows[top[0] :][:TOP_ROWS]], options)
    if count := sum(index < start for index in top):
        findings.note("title-rows", f"Passed over {counted(count, 'row')} above the header of {origin}.")
    return start


def _header_row(top: Sequence[Sequence[str]], options: Options) -> int:
    """Tell which of the first rows is the header: the first full one, unless another names more columns."""
    filled = [{cell for cell in map(trimmed, row) if cell} for row in top]
    widths = [
        sum(bool(trimmed(cell)) for cell in row) if len(cells) > 1 else len(cells)
        for row, cells in zip(top, filled, strict=True)
    ]
    usual = float(np.median([width for width in widths if width > 1] or [0]))
    full = next((index for index, width in enumerate(widths) if width > usual / 2 and width > (usual > 0)), 0)
    named = set(map(bare, options.named_columns))
    known = [
        sum(is_usual(cell) or bare(cell[:200]) in named for cell in cells) for cells in filled[: full + 8]
    ]
    best = int(np.argmax(known))
    only_numbers = all(re.fullmatch(_NUMBER, cell) for cell in filled[full])
    if known[best] >= max(1 if only_numbers and best < full else 2, known[full] + 1):
        return best
    # A line such as "Exported, 2024-05-01" above a narrow table has text alone below it, and is narrower.
    for index in range(full + 1, len(known)):
        if any(re.fullmatch(_NUMBER, cell) for cell in filled[index]):
            break
        if widths[index] > widths[full] and (known[index] > known[full] or not filled[index - 1]):
            return index
    return full


def tidied(
    header: Sequence[Any],
    columns: Sequence[Column],
    numbers: Ints,
    origin: str,
    name: str,
    findings: Findings,
) -> Table:
    """Leave out what holds no ratings: empty rows and columns, repeated headers, and totals at the foot."""
    names = [trimmed(cell_text(name)) for name in header]
    kept = [(name, column) for name, column in zip(names, columns, strict=True) if name or column.size]
    if not any(column.size for _, column in kept):
        raise wrong_file(origin, "has no rows of ratings")
    unnamed = [number for number, column in enumerate(columns, 1) if column.size and not names[number - 1]]
    if headless := unnamed[0 if kept[0][0] else 1 :]:
        findings.warn(
            "headless-column", f"Left out, since it has no header: column {listed(headless)} of {origin}."
        )
    table = headed(*zip(*kept, strict=True), rows=numbers, origin=origin, name=name)
    keep = np.logical_or.reduce([column.filled for _, column in kept])
    if (repeated := _repeated_headers(kept)).any():
        findings.note(
            "repeated-header",
            f"Passed over {counted(int(repeated.sum()), 'repeat')} of the header in {origin}.",
        )
    keep &= ~repeated
    if totals := _totals([column for _, column in kept], np.flatnonzero(keep)[-_LAST_ROWS:]):
        places = listed(f"row {numbers[row]} ({word})" for row, word in totals.items())
        findings.note("total-rows", f"Passed over the totals at the foot of {origin}: {places}.")
        keep[list(totals)] = False
    return table if keep.all() else table.take(keep)


def _repeated_headers(named: Sequence[tuple[str, Column]]) -> Bools:
    rows = np.ones(len(named[0][1]), dtype=bool)
    for name, column in sorted((one for one in named if one[0]), key=lambda one: one[1].size):
        pattern = "".join(f"\\x{{{ord(letter):x}}}" for letter in name[:200])
        rows &= column.rows_with(column.matches(f"(?i)^{pattern}{'$' if len(name) <= 200 else ''}"))
        if not rows.any():
            break
    return rows & any(name for name, _ in named)


def _totals(columns: Sequence[Column], last_rows: Ints) -> dict[int, str]:
    """Find the last rows that begin with a word such as "Total", which occurs nowhere else in its column."""
    found = {}
    for row in last_rows[::-1]:
        cells = [(column, column.cell(row)) for column in columns if column.codes[row] >= 0]
        column, first = cells[0]
        if _TOTAL.fullmatch(folded(first[:30])) and column.counts()[column.codes[row]] == 1:
            if any(re.fullmatch(r"[^\W\d].*", text) for _, text in cells[1:]):
                break  # a total holds numbers; this row names a rater or an item too
            found[int(row)] = first
        elif len(cells) > 1:
            break
    return found
