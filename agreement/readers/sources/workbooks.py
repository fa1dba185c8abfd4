"""The sheets of Excel and OpenDocument workbooks.

calamine reads the cells. It tells neither what is hidden nor how large a sheet is before it is expanded, so the
markup is scanned for those first.
"""

import io
import posixpath
import re
import zipfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element, fromstring, iterparse

from agreement.core import RatingsError
from agreement.readers.limits import MOST_BYTES, MOST_SHEET_CELLS, MOST_SHEET_TEXT, require_at_most

# A cell that is only formatted closes itself.
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c (?:[^>]* )??r=["']([A-Z]{1,3})(\d{1,8})["'][^>]*(?<!/)>""")
_SHARED_TEXT = re.compile(rb""" t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)<""")
_HIDDEN = re.compile(rb"""<(?:\w+:)?(col|row) ([^>]*\bhidden=["'](?:1|true)[^>]*)>""")
_UNSAVED_FORMULA = re.compile(rb'(<c r="\w+")(?![^>]* t="str")[^>]*><f>([^<]*)</f>(?:<v ?/>|<v></v>)?</c>')
_TABLE, _TEXT = (f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "text"))
_DIGITS_KEPT = 1e15


@dataclass
class Sheet:
    """Rows and columns count from 0, and a merged range is its first and last (row, column)."""

    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    # Of OpenDocument only. calamine reads Excel's.
    merged: list[tuple[tuple[int, int], tuple[int, int]]] = field(default_factory=list)
    height: int = 0
    width: int = 0
    n_characters: int = 0
    is_visible: bool = True
    # None at all if every cell is blank, or the sheet was not chosen.
    rows: list[list[Any]] = field(default_factory=list)


def read_sheets(
    raw: bytes, origin: str, choose: Callable[[dict[str, Sheet]], list[str]] = list
) -> dict[str, Sheet]:
    """Return the worksheets by their titles, with the cells of the chosen ones. Refuse what would not fit in memory."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        kind, raw, sheets = _scanned(raw, origin)
        _require_small(list(sheets.values()), origin)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        found = {about.name: about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet}
        sheets = {title: sheets.get(title, Sheet()) for title in found}
        for title, sheet in sheets.items():
            sheet.is_visible = found[title].visible == SheetVisibleEnum.Visible
        for title in choose(sheets):
            cells = book.get_sheet_by_name(title, load_merged_cells=kind != "ods")
            sheets[title].rows = _rows(
                cells, sheets[title].merged if kind == "ods" else cells.merged_cell_ranges
            )
    except (RatingsError, KeyboardInterrupt, MemoryError, SystemExit):
        raise
    except BaseException as error:  # a panic in the Rust parser is no Exception
        raise RatingsError(
            f"{origin} cannot be opened as a workbook ({error})",
            "Remove any password, and save it again as .xlsx.",
        ) from error
    return sheets


def _rows(sheet: Any, merged: list[tuple[tuple[int, int], tuple[int, int]]]) -> list[list[Any]]:
    cells = [] if sheet.end is None else sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [list(map(_plain, row)) for row in cells]
    # A cell merged downwards, such as a case beside its items, belongs to each of its rows.
    for (top, left), (bottom, right) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left == right < len(row):
                row[left] = rows[top][left]
    return rows if any(cell != "" for row in rows for cell in row) else []


def _plain(cell: Any) -> Any:
    """A spreadsheet keeps 15 digits, so a longer id must not come out looking whole. An error is its text."""
    return (
        f"{cell:.14E}"
        if type(cell) in (float, int) and abs(cell) >= _DIGITS_KEPT
        else getattr(cell, "value", cell)
    )


def _require_small(sheets: list[Sheet], origin: str) -> None:
    """calamine fills each sheet's rectangle up to its last cell, and copies a shared text into each of its cells."""
    from xlsxwriter.utility import xl_rowcol_to_cell

    corners = ", ".join(
        xl_rowcol_to_cell(sheet.height - 1, sheet.width - 1) for sheet in sheets if sheet.width
    )
    require_at_most(
        sum(sheet.height * sheet.width for sheet in sheets),
        MOST_SHEET_CELLS,
        f"cells (to {corners[:200]})",
        origin,
    )
    require_at_most(
        sum(sheet.n_characters for sheet in sheets), MOST_SHEET_TEXT, "characters in its cells", origin
    )


def _scanned(raw: bytes, origin: str) -> tuple[str, bytes, dict[str, Sheet]]:
    """Return the kind of workbook, the bytes for calamine, and the sheets without their cells."""
    if not raw.startswith(b"PK"):
        return "xls", raw, _xls(raw)
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        require_at_most(
            sum(member.file_size for member in archive.infolist()), MOST_BYTES, "unpacked bytes", origin
        )
        # Pictures and macros hold no cells.
        markup = [name for name in archive.namelist() if name.lower().endswith((".xml", ".rels"))]
        members = {name: archive.read(name) for name in markup}
    if "content.xml" in members:
        return "ods", raw, _ods(members["content.xml"])
    sheets = _xlsx({name.lower().replace("\\", "/"): xml for name, xml in members.items()}, origin)
    # A formula with no result would read as blank, so it is made text.
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as rewritten:
        for name, xml in members.items():
            rewritten.writestr(
                name, _UNSAVED_FORMULA.sub(rb'\1 t="str"><v>=\2</v></c>', xml) if b"<f>" in xml else xml
            )
    return "xlsx", copy.getvalue(), sheets


def _xls(raw: bytes) -> dict[str, Sheet]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=raw,
        formatting_info=True,
        ragged_rows=True,
        ignore_workbook_corruption=True,
        logfile=io.StringIO(),
    )
    return {
        sheet.name: Sheet(
            [range(index, index + 1) for index, row in sheet.rowinfo_map.items() if row.hidden],
            [range(index, index + 1) for index, column in sheet.colinfo_map.items() if column.hidden],
            n_characters=sum(len(str(cell)) for row in range(sheet.nrows) for cell in sheet.row_values(row)),
        )
        for sheet in book.sheets()
    }


def _xlsx(members: dict[str, bytes], origin: str) -> dict[str, Sheet]:
    def elements(member: str, tag: str) -> list[Element]:
        return fromstring(members.get(f"xl/{member}", b"<absent/>")).findall(f".//{{*}}{tag}")

    require_at_most(
        sum(xml.count(b"c>") for name, xml in members.items() if "/worksheets/" in name),
        MOST_SHEET_CELLS,
        "cells",
        origin,
    )
    paths = {
        link.attrib["Id"]: posixpath.normpath(posixpath.join("/xl", link.attrib["Target"].lower()))[1:]
        for link in elements("_rels/workbook.xml.rels", "Relationship")
    }
    lengths = [sum(map(len, text.itertext())) for text in elements("sharedstrings.xml", "si")]
    if not (sheets := elements("workbook.xml", "sheet")):
        raise ValueError("it lists no sheet")
    return {
        sheet.attrib["name"]: _xlsx_sheet(members.get(paths.get(link, ""), b""), lengths)
        for sheet in sheets
        for key, link in sheet.items()
        if key.endswith("}id")
    }


def _xlsx_sheet(xml: bytes, lengths: list[int]) -> Sheet:
    """`lengths` are those of the shared texts."""
    cells = _FILLED_CELL.findall(xml)
    letters = max({letters for letters, _ in cells}, key=lambda text: (len(text), text), default=b"")
    hidden: dict[bytes, list[range]] = {b"row": [], b"col": []}
    for tag, attributes in _HIDDEN.findall(xml):
        ends = [int(end) for end in re.findall(rb"""\b(?:r|min|max)=["'](\d+)""", attributes)]
        hidden[tag].append(range(min(ends, default=1) - 1, max(ends, default=0)))
    return Sheet(
        hidden[b"row"],
        hidden[b"col"],
        height=max((int(row) for _, row in cells), default=0),
        width=sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1])),
        n_characters=sum(lengths[int(index)] * n for index, n in Counter(_SHARED_TEXT.findall(xml)).items()),
    )


def _ods(content: bytes) -> dict[str, Sheet]:
    """Walk content.xml, in which one element may stand for millions of rows, cells or spaces."""
    sheets, sheet, rows, columns = {}, Sheet(), range(0), range(0)
    for _, element in iterparse(io.BytesIO(content)):
        is_hidden = element.get(f"{_TABLE}visibility", "visible") != "visible"
        if element.tag == f"{_TABLE}table-column":
            columns = _following(columns, element, "columns-repeated")
            sheet.hidden_columns += [columns] if is_hidden else []
        elif element.tag == f"{_TABLE}table-row":
            rows = _following(rows, element, "rows-repeated")
            sheet.hidden_rows += [rows] if is_hidden else []
            _add_ods_row(sheet, element, rows)
            element.clear()
        elif element.tag == f"{_TABLE}table":
            sheets[element.attrib[f"{_TABLE}name"]] = sheet
            sheet, rows, columns = Sheet(), range(0), range(0)
    return sheets


def _add_ods_row(sheet: Sheet, row: Element, rows: range) -> None:
    columns = range(0)
    for cell in row:
        columns = _following(columns, cell, "columns-repeated")
        if (down := _count(cell, "rows-spanned")) > 1:
            right = columns.start + _count(cell, "columns-spanned") - 1
            sheet.merged.append(((rows.start, columns.start), (rows.start + down - 1, right)))
        if values := [text for key, text in cell.items() if key.endswith(("value", "value-type", "formula"))]:
            n_spaces = sum(abs(int(spaces.get(f"{_TEXT}c", 1))) for spaces in cell.iter(f"{_TEXT}s"))
            sheet.n_characters += (
                len(rows) * len(columns) * (n_spaces + sum(map(len, [*values, *cell.itertext()])))
            )
            sheet.width, sheet.height = max(sheet.width, columns.stop), rows.stop


def _count(element: Element, what: str) -> int:
    return max(int(element.get(f"{_TABLE}number-{what}", 1)), 1)


def _following(previous: range, element: Element, what: str) -> range:
    return range(previous.stop, previous.stop + _count(element, what))
