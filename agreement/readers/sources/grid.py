"""The table in a grid of cells: its header, below any titles and in one row or several, and its rows of ratings."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby, islice, zip_longest
from typing import Any

import numpy as np

from agreement.core import Bools, Guess, Ints, RatingsError, counted, listed
from agreement.readers.column import Column, cell_text, trimmed
from agreement.readers.findings import Findings, wrong_file
from agreement.readers.headers import bare, flag, folded, is_usual
from agreement.readers.options import Options
from agreement.readers.table import Table, headed

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|median|sd|count)( scores?)?:?")
_LAST_ROWS = 5
TOP_ROWS = 60
_NUMBER = r"[-+\d.,]+"
_MOST_LEVELS = 3


@dataclass(frozen=True)
class Header:
    """`rows` are numbered as in a spreadsheet. Each column's path holds its labels, from the top down."""

    rows: tuple[int, ...]
    paths: list[tuple[str, ...]]

    def names(self) -> list[str]:
        """Name each column by its lowest label, and by all of them where that is not enough."""
        n_paths = Counter(folded(path[-1]) for path in set(self.paths) if path)
        return [
            path[-1] if path and n_paths[folded(path[-1])] == 1 else " ".join(path) for path in self.paths
        ]


def find_header(rows: Sequence[Sequence[Any]], origin: str, options: Options, findings: Findings) -> Header:
    """Take the rows that the user named, or else find them, and note any titles above."""
    filled = (index for index, row in enumerate(rows) if any(trimmed(cell_text(cell)) for cell in row))
    if not (top := list(islice(filled, TOP_ROWS))):
        raise wrong_file(origin, "is empty")
    texts = [[" ".join(trimmed(cell_text(cell)).split()) for cell in rows[index]] for index in top]
    if options.header_rows:
        levels = _named_levels([str(index + 1) for index in top], origin, options)
    else:
        after_gap = [index - 1 not in top for index in top]
        levels = _levels_around(_main_row(texts, after_gap, options), texts)
    if count := levels[0]:
        findings.note("title-rows", f"Passed over {counted(count, 'row')} above the header of {origin}.")
    return Header(tuple(top[level] + 1 for level in levels), _paths([texts[level] for level in levels]))


def _named_levels(numbers: list[str], origin: str, options: Options) -> list[int]:
    named = {piece.strip() for given in options.header_rows for piece in given.split(",")}
    if unknown := named - set(numbers):
        raise RatingsError(
            f"row {listed(sorted(unknown))} cannot be a header: it is not among the first {TOP_ROWS} filled rows",
            f"Give {flag('header_rows')} the rows' numbers as a spreadsheet shows them, such as 1,2.",
            origin,
        )
    return sorted(map(numbers.index, named))


def _main_row(top: Sequence[Sequence[str]], after_gap: Sequence[bool], options: Options) -> int:
    """Tell which of the first rows is the header: the first full one, unless another names more columns."""
    filled = [set(row) - {""} for row in top]
    widths = [
        sum(map(bool, row)) if len(cells) > 1 else len(cells) for row, cells in zip(top, filled, strict=True)
    ]
    usual = float(np.median([width for width in widths if width > 1] or [0]))
    full = next((index for index, width in enumerate(widths) if width > usual / 2 and width > (usual > 0)), 0)
    named = {bare(name) for name in options.named_columns if "*" not in name}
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
        if widths[index] > widths[full] and (known[index] > known[full] or after_gap[index]):
            return index
    return full


def _levels_around(main: int, top: Sequence[Sequence[str]]) -> list[int]:
    """Add the rows above and below that belong to the same header."""
    first = last = main
    if any("ImportId" in cell for row in top[main : main + 3] for cell in row):
        return [main]  # Qualtrics' further rows describe the columns, and its reader takes them off
    if _spans(main, main + 2, top) and _spans(main + 1, main + 2, top):
        last += 2
    while last - first + 1 < _MOST_LEVELS and _spans(last, last + 1, top):
        last += 1
    while last - first + 1 < _MOST_LEVELS and first and _spans(first - 1, first, top):
        if sum(map(bool, top[first - 1][1:])) < 2:  # a remark, such as "Reviewer, Ann"
            break
        first -= 1
    # pandas writes the name of its index in a row of its own.
    if first < last < len(top) - 1 and is_usual(top[last + 1][0]) and not any(top[last + 1][1:]):
        last += 1
    return list(range(first, last + 1))


def _spans(upper: int, lower: int, top: Sequence[Sequence[str]]) -> bool:
    """Tell whether a row's labels stand over those of a lower row, as merged cells do."""
    if lower + 1 >= len(top):
        return False
    pairs = [pair for pair in zip_longest(top[upper], top[lower], fillvalue="") if any(pair)]
    is_title = sum(bool(label) for label, _ in groupby(top[upper])) < 2
    if is_title or any(re.fullmatch(_NUMBER, below) for _, below in pairs):
        return False
    groups: list[tuple[str, set[str]]] = []
    for above, below in pairs:
        if not groups or above not in ("", groups[-1][0]):
            groups.append((above, set()))
        groups[-1][1].update([folded(below)] if below not in ("", above) else [])
    wide = [labels for above, labels in groups if above and len(labels) > 1]
    # Words that recur further down are scores.
    further = {folded(cell) for row in top[upper + _MOST_LEVELS :] or top[lower + 1 :] for cell in row}
    if not wide or any(labels & further for labels in wide):
        return False
    # In a row of data, the first cell is an id under its header.
    corner_has_one_label = not groups[0][0] or len(groups[0][1]) != 1
    return corner_has_one_label or any(wide.count(labels) > 1 for labels in wide)


def _paths(levels: Sequence[Sequence[str]]) -> list[tuple[str, ...]]:
    """A merged cell leaves blanks to its right. They take its label wherever a lower label needs one."""
    paths, left = [], [""] * len(levels)
    for column in zip_longest(*levels, fillvalue=""):
        labels = list(column)
        for level in range(len(levels) - 1):
            if not labels[level] and any(labels[level + 1 :]) and labels[:level] == left[:level]:
                labels[level] = left[level] if any(left[level + 1 :]) and left[level] != left[-1] else ""
        paths.append(tuple(dict.fromkeys(filter(None, labels))))
        left = labels
    return paths


def tidied(
    header: Header, columns: Sequence[Column], origin: str, options: Options, findings: Findings
) -> Table:
    """Make a table of the cells below the header, without empty rows and columns, repeated headers and totals."""
    names = header.names()
    is_kept = [bool(name or column.size) for name, column in zip(names, columns, strict=True)]
    if not any(column.size for column in columns):
        raise wrong_file(origin, "has no rows of ratings")
    # The first column may be an index, which pandas writes without a header.
    if headless := [index + 1 for index in np.flatnonzero(is_kept)[1:] if not names[index]]:
        findings.warn(
            "headless-column", f"Left out, since it has no header: column {listed(headless)} of {origin}."
        )
    names, columns = list(compress(names, is_kept)), list(compress(columns, is_kept))
    numbers = header.rows[-1] + 1 + np.arange(len(columns[0]))
    table = headed(names, columns, rows=numbers, origin=origin, header_rows=header.rows)
    if len(header.rows) > 1:
        table = replace(table, paths=dict(zip(table.columns, compress(header.paths, is_kept), strict=True)))
    if (repeated := _repeated_headers(names, columns)).any():
        findings.note(
            "repeated-header",
            f"Passed over {counted(int(repeated.sum()), 'repeat')} of the header in {origin}.",
        )
    keep = np.logical_or.reduce([column.filled for column in columns]) & ~repeated
    if totals := _totals(columns, np.flatnonzero(keep)[-_LAST_ROWS:], options.totals):
        places = listed(f"row {numbers[row]} ({word})" for row, word in totals.items())
        findings.note("total-rows", f"Passed over the totals at the foot of {origin}: {places}.")
        keep[list(totals)] = False
    if (words := list(totals.values())) and options.totals is None:
        findings.guess(
            Guess(f"the row {listed(words)} holds no ratings", "a usual word, at the foot", "totals", words)
        )
    return table if keep.all() else table.take(keep)


def _repeated_headers(names: list[str], columns: Sequence[Column]) -> Bools:
    rows = np.full(len(columns[0]), any(names))
    for name, column in sorted(
        compress(zip(names, columns, strict=True), names), key=lambda entry: entry[1].size
    ):
        pattern = "".join(f"\\x{{{ord(letter):x}}}" for letter in name[:200])
        rows &= column.rows_with(column.matches(f"(?i)^{pattern}{'$' if len(name) <= 200 else ''}"))
        if not rows.any():
            break
    return rows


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
            column.counts()[column.codes[row]] > 1 or text.isdigit() for column, text in cells[1:]
        ):
            break  # a standard deviation is seldom a score, so these are a rater's initials
        elif _TOTAL.fullmatch(folded(first[:30])) and column.counts()[column.codes[row]] == 1:
            if any(re.fullmatch(r"[^\W\d].*", text) for _, text in cells[1:]):
                break  # a total holds numbers; this row names a rater or an item too
            found[int(row)] = first
        elif len(cells) > 1:
            break
    return found
