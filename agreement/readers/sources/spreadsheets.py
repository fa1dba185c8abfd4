"""Excel and OpenDocument workbooks."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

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
from agreement.readers.sources.grid import TOP_ROWS, find_header, tidied
from agreement.readers.sources.sheet_markup import Markup, inspect_workbook
from agreement.readers.table import Table
from agreement.readers.tables import guess_score_columns

# A grader's workbook. A later layout gets another name, so the sheet's name is the format's version.
GRADING_SHEET, ABOUT_SHEET = f"Grading v{Stored.GRADING.version}", "About"
_NOT_A_RATER = re.compile(
    r"^(sheet|tabelle|feuil|hoja|blad|foglio)|(^|[^a-z])(copy|backup|old|new|raw|clean|draft|template|example"
    r"|pilot|round|part|summary|final|v\d+)([^a-z]|$)|\(\d+\)$|^[\d\W]+$",
    re.IGNORECASE,
)
_DIGITS_KEPT = 1e15


class _Sheet(NamedTuple):
    rows: list[list[Any]]
    markup: Markup


def read_workbook(raw: bytes, origin: str, name: str, options: Options, findings: Findings) -> list[Table]:
    """Read the sheets that the user named, or else those that hold ratings."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    with _workbook(raw, origin) as (book, markup):
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        titles = _named_sheets([sheet.name for sheet in sheets], visible, origin, options) or visible
        grids = {title: sheet for title in titles if (sheet := _sheet(book, title, markup)).rows}
    if not grids:
        raise wrong_file(origin, "is empty")
    if {GRADING_SHEET, ABOUT_SHEET} <= set(grids):
        raise RatingsError(
            f"{origin} is a grader's workbook, whose items and weights are in the sample's key",
            "Give key.json too, or the folder that holds both.",
        )
    if not options.sheet and len(grids) > 1:
        grids = {title: grids[title] for title in _sheets_with_ratings(grids, origin, options)}
        claim = f"the ratings of {origin} are in {listed(grids)}"
        findings.guess(Guess(claim, "no other sheet holds scores", "sheet", list(grids)))
    elif "*" in options.sheet:
        grids = {title: sheet for title, sheet in grids.items() if not _is_prose(sheet.rows)} or grids
    if len(sheets) > 1:
        rest = [sheet.name for sheet in sheets if sheet.name not in grids]
        findings.note(
            "sheets",
            f"Sheets read from {origin}: {listed(grids)}." + (f" Not read: {listed(rest)}." if rest else ""),
        )
    tables = [
        _table(
            sheet,
            f"{origin}, sheet {title}" if len(sheets) > 1 else origin,
            trimmed(title),
            options,
            findings,
        )
        for title, sheet in grids.items()
    ]
    tables = [replace(table, sheet=table.name, workbook=name) for table in tables]
    return tables if len(tables) > 1 else [replace(tables[0], name=name)]


def sheets_of(path: Path) -> dict[str, list[list[Any]]]:
    """Return the cells of every sheet, as they stand."""
    require_at_most(path.stat().st_size, MOST_BYTES, "bytes", path.name)
    with _workbook(path.read_bytes(), path.name) as (book, markup):
        return {title: _sheet(book, title, markup).rows for title in book.sheet_names}


@contextmanager
def _workbook(raw: bytes, origin: str) -> Iterator[tuple[Any, dict[str, Markup]]]:
    from python_calamine import CalamineWorkbook

    try:
        raw, markup = inspect_workbook(raw, origin)
        yield CalamineWorkbook.from_filelike(io.BytesIO(raw)), markup
    except (RatingsError, KeyboardInterrupt, MemoryError, SystemExit):
        raise
    except BaseException as error:  # a panic in the Rust parser is no Exception
        raise RatingsError(
            f"{origin} cannot be opened as a workbook ({error})",
            "Remove any password, and save it again as .xlsx.",
        ) from error


def _named_sheets(titles: list[str], visible: list[str], origin: str, options: Options) -> list[str]:
    found = []
    for wanted in expanded(options.sheet, titles):
        if not (matches := matching_names(wanted, visible if "*" in wanted else titles)):
            raise RatingsError(f"there is no sheet {wanted!r}", suggestion(wanted, titles), origin)
        found += matches
    return found


def _sheet(book: Any, title: str, by_title: Mapping[str, Markup]) -> _Sheet:
    from python_calamine import CellError

    def plain(cell: Any) -> Any:
        # A spreadsheet keeps 15 digits, so a longer id must not come out looking whole.
        if type(cell) in (float, int) and abs(cell) >= _DIGITS_KEPT:
            return f"{cell:.14E}"
        return cell.value if isinstance(cell, CellError) else cell

    markup = by_title.get(title, Markup())
    sheet = book.get_sheet_by_name(title, load_merged_cells=markup.merged is None)
    cells = [] if sheet.end is None else sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [list(map(plain, row)) for row in cells]
    # A cell merged downwards, such as a case beside its items, belongs to each of its rows.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if markup.merged is None else markup.merged:
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return _Sheet(rows if any(cell != "" for row in rows for cell in row) else [], markup)


def _is_prose(rows: list[list[Any]]) -> bool:
    """A sheet of instructions is one column of text."""
    filled = [[cell for cell in row if cell != ""] for row in rows]
    return all(len(row) < 2 and all(isinstance(cell, str) for cell in row) for row in filled)


def _table(sheet: _Sheet, origin: str, name: str, options: Options, findings: Findings) -> Table:
    rows = sheet.rows
    require_size(len(rows[0]), len(rows), origin)
    header = find_header(rows, origin, options, findings)
    last = header.rows[-1]
    columns = [from_cells(cells[1:]) for cells in zip(*rows[last - 1 :], strict=True)]
    hidden = _marked(sheet.markup.hidden_columns, len(columns))
    names = header.names()
    is_long = bool(options.jobs.get("score")) or "score" in map(usual_keyword, names)
    for index in np.flatnonzero(hidden):
        hidden[index] = columns[index].size > 0 and not _is_needed(
            header.paths[index], names[index], is_long, options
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
    table = tidied(header, columns, np.arange(last + 1, len(rows) + 1), origin, name, options, findings)
    if len(numbers := table.rows[_marked(sheet.markup.hidden_rows, len(rows))[table.rows - 1]]):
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


def _is_needed(path: tuple[str, ...], name: str, is_long: bool, options: Options) -> bool:
    """A column is often hidden to blind the raters. It still counts if it is named, or plainly holds no scores."""
    labels = [name, *path]
    named = [
        wanted
        for wanted in expanded([*options.used_columns, *options.named_raters], labels)
        if "*" not in wanted
    ]
    role = usual_keyword(name)
    # Beside no column of scores, one headed "judge" or "rater" holds that rater's scores.
    holds_no_scores = (
        is_long if role == "rater" else role != "score" and (role is not None or describes(name))
    )
    return holds_no_scores or bool(all_matching(named, labels))


def _sheets_with_ratings(grids: dict[str, _Sheet], origin: str, options: Options) -> list[str]:
    """Take the one sheet that holds ratings, or several alike that are named after raters. Otherwise ask."""
    headers, names_raters = {}, False
    for title, sheet in grids.items():
        with suppress(RatingsError):
            table = _table(
                _Sheet(sheet.rows[: 10 * TOP_ROWS], sheet.markup), origin, title, options, Findings()
            )
            chosen = chosen_columns(table, options, optional=OPTIONAL)
            wide = [] if "score" in chosen else guess_score_columns(table, chosen, options)
            has_raters = (
                "rater" in chosen or sum(map(looks_like_rater, wide)) > 1 or "rater" in options.spreads
            )
            if ("score" in chosen or wide) and ("item" in chosen or "case" in chosen or has_raters):
                headers[title] = frozenset(map(bare, chosen.get("score", wide)))
                names_raters |= has_raters
    one_each = (
        not names_raters and len(set(headers.values())) == 1 and not any(map(_NOT_A_RATER.search, headers))
    )
    if len(headers) == 1 or one_each:
        return list(headers)
    every = {"All of these": {"sheet": list(headers or grids)}}
    single = {f"Only {title}": {"sheet": [title]} for title in headers or grids}
    return ask(
        "which-sheets",
        f"which sheets hold the ratings: {listed(headers or grids)}?",
        f"Name them with {flag('sheet')}, or give '*' for all, as when each rater or criterion has a sheet.",
        every | single if len(set(headers.values())) == 1 else single | every,
        origin,
    )
