"""The table in a sheet of cells, without its empty rows and totals."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agreement.core import Bools, Guess, Ints, counted, listed
from agreement.readers.column import Column
from agreement.readers.findings import Findings, wrong_file
from agreement.readers.headers import folded
from agreement.readers.options import Options
from agreement.readers.sources.header_rows import Header
from agreement.readers.table import Table, headed

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|median|sd|count)( scores?)?:?")
_LAST_ROWS = 5


def tidied(
    header: Header,
    columns: Sequence[Column],
    numbers: Ints,
    origin: str,
    name: str,
    options: Options,
    findings: Findings,
) -> Table:
    """Leave out what holds no ratings: empty rows and columns, repeated headers, and totals at the foot."""
    names = header.names()
    kept = [(name, column) for name, column in zip(names, columns, strict=True) if name or column.size]
    if not any(column.size for _, column in kept):
        raise wrong_file(origin, "has no rows of ratings")
    unnamed = [number for number, column in enumerate(columns, 1) if column.size and not names[number - 1]]
    if headless := unnamed[0 if kept[0][0] else 1 :]:
        findings.warn(
            "headless-column", f"Left out, since it has no header: column {listed(headless)} of {origin}."
        )
    table = headed(*zip(*kept, strict=True), rows=numbers, origin=origin, name=name)
    table = replace(table, header_rows=header.rows)
    if len(header.rows) > 1:
        paths = [path for path, column in zip(header.paths, columns, strict=True) if path or column.size]
        table = replace(table, paths=dict(zip(table.columns, paths, strict=True)))
    keep = np.logical_or.reduce([column.filled for _, column in kept])
    if (repeated := _repeated_headers(kept)).any():
        findings.note(
            "repeated-header",
            f"Passed over {counted(int(repeated.sum()), 'repeat')} of the header in {origin}.",
        )
    keep &= ~repeated
    if totals := _totals([column for _, column in kept], np.flatnonzero(keep)[-_LAST_ROWS:], options.totals):
        places = listed(f"row {numbers[row]} ({word})" for row, word in totals.items())
        findings.note("total-rows", f"Passed over the totals at the foot of {origin}: {places}.")
        if options.totals is None:
            words = list(totals.values())
            findings.guess(
                Guess(
                    f"the row {listed(words)} holds no ratings", "a usual word, at the foot", "totals", words
                )
            )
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


def _totals(columns: Sequence[Column], last_rows: Ints, named: Sequence[str] | None) -> dict[int, str]:
    """Find the last rows that begin with a word such as "Total", which occurs nowhere else in its column."""
    found = {}
    for row in last_rows[::-1]:
        cells = [(column, column.cell(row)) for column in columns if column.codes[row] >= 0]
        column, first = cells[0]
        if named is not None:
            if folded(first) in map(folded, named):
                found[int(row)] = first
        elif folded(first) == "sd" and all(
            one.counts()[one.codes[row]] > 1 or text.isdigit() for one, text in cells[1:]
        ):
            break  # a standard deviation is seldom a score, so these are a rater's initials
        elif _TOTAL.fullmatch(folded(first[:30])) and column.counts()[column.codes[row]] == 1:
            if any(re.fullmatch(r"[^\W\d].*", text) for _, text in cells[1:]):
                break  # a total holds numbers; this row names a rater or an item too
            found[int(row)] = first
        elif len(cells) > 1:
            break
    return found
