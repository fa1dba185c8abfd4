"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from agreement.core import Answer, Guess, RatingsError, Stored, listed, suggestion
from agreement.readers.column import from_cells, trimmed
from agreement.readers.findings import Findings, wrong_file
from agreement.readers.headers import bare, chosen_columns, expanded, flag, looks_like_rater, matching_names
from agreement.readers.limits import MOST_BYTES, MOST_SHEET_CELLS, require_at_most, require_size
from agreement.readers.options import OPTIONAL, Options
from agreement.readers.sources.grid import tidied
from agreement.readers.sources.header_rows import TOP_ROWS, find_header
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
_ERROR_CELL = re.compile(rb'(<c [^>]*) t="e"')
_UNSAVED_FORMULA = re.compile(rb'(<c r="\w+")(?![^>]* t="str")[^>]*><f>([^<]*)</f>(?:<v ?/>|<v></v>)?</c>')


def read_workbook(raw: bytes, origin: str, name: str, options: Options, findings: Findings) -> list[Table]:
    """Read the sheets that the user named, or else those that hold ratings."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with _as_damaged(origin):
        if raw.startswith(b"PK"):
            raw = _checked_archive(raw, origin)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        titles = _named_sheets([sheet.name for sheet in sheets], visible, origin, options) or visible
        grids = {title: rows for title in titles if (rows := _cells(book.get_sheet_by_name(title), origin))}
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
        grids = {title: rows for title, rows in grids.items() if not _is_prose(rows)} or grids
    if len(sheets) > 1:
        rest = [sheet.name for sheet in sheets if sheet.name not in grids]
        findings.note(
            "sheets",
            f"Sheets read from {origin}: {listed(grids)}." + (f" Not read: {listed(rest)}." if rest else ""),
        )
    tables = [
        _table(
            rows, f"{origin}, sheet {title}" if len(sheets) > 1 else origin, trimmed(title), options, findings
        )
        for title, rows in grids.items()
    ]
    tables = [replace(table, sheet=table.name, workbook=name) for table in tables]
    return tables if len(tables) > 1 else [replace(tables[0], name=name)]


def sheets_of(path: Path) -> dict[str, list[list[Any]]]:
    """Return the cells of every sheet, as they stand."""
    from python_calamine import CalamineWorkbook

    require_at_most(path.stat().st_size, MOST_BYTES, "bytes", path.name)
    raw = path.read_bytes()
    with _as_damaged(path.name):
        checked = _checked_archive(raw, path.name) if raw.startswith(b"PK") else raw
        book = CalamineWorkbook.from_filelike(io.BytesIO(checked))
        return {title: _cells(book.get_sheet_by_name(title), path.name) for title in book.sheet_names}


@contextmanager
def _as_damaged(origin: str) -> Iterator[None]:
    try:
        yield
    except (RatingsError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in the Rust parser is no Exception
        raise RatingsError(
            f"{origin} cannot be opened as a workbook ({error})",
            "Remove any password, and save it again as .xlsx.",
        ) from error


def _checked_archive(raw: bytes, origin: str) -> bytes:
    """Refuse what would not fit in memory. Make text of the errors that the parser would read as blank."""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        require_at_most(
            sum(one.file_size for one in archive.infolist()), MOST_BYTES, "unpacked bytes", origin
        )
        changed: dict[str, bytes] = {}
        for member in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                xml = archive.read(member)
                _require_small(xml, origin)
                shown = _UNSAVED_FORMULA.sub(
                    rb'\1 t="str"><v>=\2</v></c>', _ERROR_CELL.sub(rb'\1 t="str"', xml)
                )
                changed |= {member: shown} if shown != xml else {}
        if not changed:
            return raw
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as rewritten:
            for member in dict.fromkeys(archive.namelist()):
                rewritten.writestr(member, changed.get(member) or archive.read(member))
    return copy.getvalue()


def _require_small(xml: bytes, origin: str) -> None:
    """The parser fills the rectangle up to the last cell. A cell that is only formatted closes itself."""
    cells = re.findall(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,8})"[^>]*(?<!/)>', xml)
    letters = max({letters for letters, _ in cells}, key=lambda text: (len(text), text), default=b"")
    width = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))
    height = max((int(row) for _, row in cells), default=0)
    require_at_most(width * height, MOST_SHEET_CELLS, f"cells (to {letters.decode()}{height})", origin)


def _named_sheets(titles: list[str], visible: list[str], origin: str, options: Options) -> list[str]:
    found = []
    for wanted in expanded(options.sheet, titles):
        if not (matches := matching_names(wanted, visible if "*" in wanted else titles)):
            raise RatingsError(f"there is no sheet {wanted!r}", suggestion(wanted, titles), origin)
        found += matches
    return found


def _cells(sheet: Any, origin: str) -> list[list[Any]]:
    if sheet.end is None:
        return []
    require_at_most((sheet.end[0] + 1) * (sheet.end[1] + 1), MOST_SHEET_CELLS, "cells", origin)
    # A spreadsheet keeps 15 digits, so a longer id must not come out looking whole.
    rows = [
        [f"{cell:.14E}" if type(cell) in (float, int) and abs(cell) >= _DIGITS_KEPT else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False)
    ]
    # A cell merged downwards, such as a case beside its items, belongs to each of its rows.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or []:
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows if any(cell != "" for row in rows for cell in row) else []


def _is_prose(rows: list[list[Any]]) -> bool:
    """A sheet of instructions is one column of text."""
    filled = [[cell for cell in row if cell != ""] for row in rows]
    return all(len(row) < 2 and all(isinstance(cell, str) for cell in row) for row in filled)


def _table(rows: list[list[Any]], origin: str, name: str, options: Options, findings: Findings) -> Table:
    require_size(len(rows[0]), len(rows), origin)
    header = find_header(rows, origin, options, findings)
    last = header.rows[-1]
    columns = [from_cells(cells[1:]) for cells in zip(*rows[last - 1 :], strict=True)]
    return tidied(header, columns, np.arange(last + 1, len(rows) + 1), origin, name, options, findings)


def _sheets_with_ratings(grids: dict[str, list[list[Any]]], origin: str, options: Options) -> list[str]:
    """Take the one sheet that holds ratings, or several alike that are named after raters. Otherwise ask."""
    headers, names_raters = {}, False
    for title, rows in grids.items():
        with suppress(RatingsError):
            table = _table(rows[: 10 * TOP_ROWS], origin, title, options, Findings())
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
    raise RatingsError.question(
        f"which sheets hold the ratings: {listed(headers or grids)}?",
        f"Name them with {flag('sheet')}, or give '*' for all, as when each rater or criterion has a sheet.",
        origin,
        [
            Answer("All of these", {"sheet": list(headers or grids)}),
            *(Answer(f"Only {title}", {"sheet": [title]}) for title in headers or grids),
        ],
    )
