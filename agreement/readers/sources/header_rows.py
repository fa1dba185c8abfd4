"""Where a sheet's header stands: below any titles, and in one row or several."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, islice, zip_longest
from typing import Any

import numpy as np

from agreement.core import RatingsError, counted, listed
from agreement.readers.column import cell_text, trimmed
from agreement.readers.findings import Findings, wrong_file
from agreement.readers.headers import bare, flag, folded, is_usual
from agreement.readers.options import Options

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
        paths_of: dict[str, set[tuple[str, ...]]] = {}
        for path in filter(None, self.paths):
            paths_of.setdefault(folded(path[-1]), set()).add(path)
        return [
            path[-1] if path and len(paths_of[folded(path[-1])]) == 1 else " ".join(path)
            for path in self.paths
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
    named = {piece.strip() for one in options.header_rows for piece in one.split(",")}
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
