"""Which sheets of a workbook hold ratings, and which of their columns count."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from agreement.core import Bools, Guess, RatingsError, Stored, counted, listed, suggestion
from agreement.readers.column import from_cells, trimmed
from agreement.readers.findings import Findings, ask, wrong_file
from agreement.readers.headers import (
    all_matching,
    bare,
    chosen_columns,
    describes,
    expanded,
    flag,
    looks_like_rater,
    matching_names,
    usual_keyword,
)
from agreement.readers.limits import MOST_BYTES, require_at_most, require_size
from agreement.readers.options import OPTIONAL, Options
from agreement.readers.score_columns import guess_score_columns
from agreement.readers.sources.grid import TOP_ROWS, find_header, tidied
from agreement.readers.sources.workbooks import Sheet, read_sheets
from agreement.readers.table import Table

# A grader's workbook. A later layout gets another name, so the sheet's name is the format's version.
GRADING_SHEET, ABOUT_SHEET = f"Grading v{Stored.GRADING.version}", "About"
_NOT_A_RATER = re.compile(
    r"^(sheet|tabelle|feuil|hoja|blad|foglio)|(^|[^a-z])(copy|backup|old|new|raw|clean|draft|template|example"
    r"|pilot|round|part|summary|final|v\d+)([^a-z]|$)|\(\d+\)$|^[\d\W]+$",
    re.IGNORECASE,
)


def read_workbook(raw: bytes, origin: str, name: str, options: Options, findings: Findings) -> list[Table]:
    """Read the sheets that the user named, or else those that hold ratings."""

    def chosen(every: dict[str, Sheet]) -> list[str]:
        wanted = expanded(options.sheet, list(every)) or ["*"]
        return [title for pattern in wanted for title in _named(pattern, every, origin)]

    every = read_sheets(raw, origin, chosen)
    if not (sheets := {title: every[title] for title in chosen(every) if every[title].rows}):
        raise wrong_file(origin, "is empty")
    if {GRADING_SHEET, ABOUT_SHEET} <= set(sheets):
        raise RatingsError(
            f"{origin} is a grader's workbook, whose items and weights are in the sample's key",
            "Give key.json too, or the folder that holds both.",
        )
    if not options.sheet and len(sheets) > 1:
        sheets = {title: sheets[title] for title in _sheets_with_ratings(sheets, origin, options)}
        claim = f"the ratings of {origin} are in {listed(sheets)}"
        findings.guess(Guess(claim, "no other sheet holds scores", "sheet", list(sheets)))
    elif "*" in options.sheet:
        sheets = {title: sheet for title, sheet in sheets.items() if not _is_prose(sheet.rows)} or sheets
    if len(every) > 1:
        rest = [title for title in every if title not in sheets]
        findings.note(
            "sheets",
            f"Sheets read from {origin}: {listed(sheets)}." + (f" Not read: {listed(rest)}." if rest else ""),
        )
    return [
        replace(
            _table(sheet, f"{origin}, sheet {title}" if len(every) > 1 else origin, options, findings),
            name=trimmed(title) if len(sheets) > 1 else name,
            sheet=trimmed(title),
            workbook=name,
        )
        for title, sheet in sheets.items()
    ]


def sheets_of(path: Path) -> dict[str, list[list[Any]]]:
    """Return the cells of every sheet, as they stand."""
    require_at_most(path.stat().st_size, MOST_BYTES, "bytes", path.name)
    return {title: sheet.rows for title, sheet in read_sheets(path.read_bytes(), path.name).items()}


def _named(wanted: str, sheets: dict[str, Sheet], origin: str) -> list[str]:
    """A pattern passes over hidden sheets."""
    titles = [title for title, sheet in sheets.items() if sheet.is_visible or "*" not in wanted]
    if not (found := matching_names(wanted, titles)):
        raise RatingsError(f"there is no sheet {wanted!r}", suggestion(wanted, sheets), origin)
    return found


def _is_prose(rows: list[list[Any]]) -> bool:
    """A sheet of instructions is one column of text."""
    filled = [[cell for cell in row if cell != ""] for row in rows]
    return all(len(row) < 2 and all(isinstance(cell, str) for cell in row) for row in filled)


def _table(sheet: Sheet, origin: str, options: Options, findings: Findings) -> Table:
    rows = sheet.rows
    require_size(len(rows[0]), len(rows), origin)
    header = find_header(rows, origin, options, findings)
    columns = [from_cells(cells[1:]) for cells in zip(*rows[header.rows[-1] - 1 :], strict=True)]
    names = header.names()
    hidden = _marked(sheet.hidden_columns, len(columns))
    for index in np.flatnonzero(hidden):
        hidden[index] = columns[index].size > 0 and not _is_needed(
            header.paths[index], names[index], names, options
        )
    if hidden.any():
        findings.warn(
            "hidden-columns",
            f"Left out {counted(int(hidden.sum()), 'hidden column')}.",
            "To read one, unhide it or name it.",
            quoted=f"{listed(compress(names, hidden))} in {origin}",
        )
        header = replace(header, paths=list(compress(header.paths, ~hidden)))
        columns = list(compress(columns, ~hidden))
    table = tidied(header, columns, origin, options, findings)
    if len(numbers := table.rows[_marked(sheet.hidden_rows, len(rows))[table.rows - 1]]):
        findings.warn(
            "hidden-rows",
            f"Read like the rest: {counted(len(numbers), 'hidden or filtered row')}.",
            "Delete any that should not count.",
            quoted=f"row {listed(numbers.tolist(), 8)} of {origin}",
        )
    return table


def _marked(ranges: list[range], size: int) -> Bools:
    marked = np.zeros(size, dtype=bool)
    for span in ranges:
        marked[span.start : span.stop] = True
    return marked


def _is_needed(path: tuple[str, ...], name: str, names: list[str], options: Options) -> bool:
    """A column is often hidden to blind the raters. It still counts if it is named, or plainly holds no scores."""
    labels = [name, *path]
    named = [
        wanted
        for wanted in expanded([*options.used_columns, *options.named_raters], labels)
        if "*" not in wanted
    ]
    role = usual_keyword(name)
    is_long = bool(options.jobs.get("score")) or "score" in map(usual_keyword, names)
    # Beside no column of scores, one headed "judge" or "rater" holds that rater's scores.
    holds_no_scores = (
        is_long if role == "rater" else role != "score" and (role is not None or describes(name))
    )
    return holds_no_scores or bool(all_matching(named, labels))


def _sheets_with_ratings(sheets: dict[str, Sheet], origin: str, options: Options) -> list[str]:
    """Take the one sheet that holds ratings, or several alike that are named after raters. Otherwise ask."""
    headers, names_raters = {}, False
    for title, sheet in sheets.items():
        with suppress(RatingsError):
            table = _table(replace(sheet, rows=sheet.rows[: 10 * TOP_ROWS]), origin, options, Findings())
            chosen = chosen_columns(table, options, optional=OPTIONAL)
            wide = [] if "score" in chosen else guess_score_columns(table, chosen, options)
            has_raters = (
                "rater" in chosen or sum(map(looks_like_rater, wide)) > 1 or "rater" in options.spreads
            )
            if ("score" in chosen or wide) and ("item" in chosen or "case" in chosen or has_raters):
                headers[title] = frozenset(map(bare, chosen.get("score", wide)))
                names_raters |= has_raters
    is_by_rater = (
        not names_raters and len(set(headers.values())) == 1 and not any(map(_NOT_A_RATER.search, headers))
    )
    if len(headers) == 1 or is_by_rater:
        return list(headers)
    every = {"All of these": {"sheet": list(headers or sheets)}}
    single = {f"Only {title}": {"sheet": [title]} for title in headers or sheets}
    return ask(
        "which-sheets",
        f"which sheets hold the ratings: {listed(headers or sheets)}?",
        f"Name them with {flag('sheet')}, or give '*' for all, as when each rater or criterion has a sheet.",
        every | single if len(set(headers.values())) == 1 else single | every,
        origin,
    )
