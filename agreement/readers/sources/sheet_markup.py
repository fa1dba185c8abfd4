"""What calamine does not tell of a workbook: what is hidden, and how large it is before it is expanded."""

import io
import posixpath
import re
import zipfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.parsers import expat

from agreement.readers.limits import MOST_BYTES, MOST_SHEET_CELLS, MOST_SHEET_TEXT, require_at_most

# A cell that is only formatted closes itself.
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c (?:[^>]* )??r=["']([A-Z]{1,3})(\d{1,8})["'][^>]*(?<!/)>""")
_SHARED_TEXT = re.compile(rb""" t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d+)<""")
_HIDDEN = re.compile(rb"""<(?:\w+:)?(col|row) ([^>]*\bhidden=["'](?:1|true)[^>]*)>""")
_UNSAVED_FORMULA = re.compile(rb'(<c r="\w+")(?![^>]* t="str")[^>]*><f>([^<]*)</f>(?:<v ?/>|<v></v>)?</c>')


@dataclass
class Markup:
    """One sheet. Rows and columns count from 0, and a merged range is its first and last (row, column)."""

    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    # None where calamine reads them.
    merged: list[tuple[tuple[int, int], tuple[int, int]]] | None = None


def inspect_workbook(raw: bytes, origin: str) -> tuple[bytes, dict[str, Markup]]:
    """Refuse what would not fit in memory. Return the bytes to parse, and each sheet's markup by its title."""
    if not raw.startswith(b"PK"):
        return raw, _xls(raw, origin)
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        require_at_most(unpacked, MOST_BYTES, "unpacked bytes", origin)
        if "content.xml" in archive.namelist():
            return raw, _OpenDocument(archive.read("content.xml"), origin).sheets
        sheets, changed = _xlsx(archive, origin)
        if not changed:
            return raw, sheets
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as rewritten:
            for name in dict.fromkeys(archive.namelist()):
                rewritten.writestr(name, changed.get(name) or archive.read(name))
    return copy.getvalue(), sheets


def _require_small(n_cells: int, n_characters: int, origin: str, extent: str = "") -> None:
    """Take the totals over all sheets. calamine fills each one's rectangle up to its last cell."""
    require_at_most(n_cells, MOST_SHEET_CELLS, f"cells{extent}", origin)
    require_at_most(n_characters, MOST_SHEET_TEXT, "characters in its cells", origin)


def _xls(raw: bytes, origin: str) -> dict[str, Markup]:
    import xlrd

    sheets = xlrd.open_workbook(
        file_contents=raw,
        formatting_info=True,
        ragged_rows=True,
        ignore_workbook_corruption=True,
        logfile=io.StringIO(),
    ).sheets()
    cells = (cell for sheet in sheets for row in range(sheet.nrows) for cell in sheet.row_values(row))
    n_characters = sum(len(cell) for cell in cells if isinstance(cell, str))
    _require_small(0, n_characters, origin)
    return {
        sheet.name: Markup(
            [range(index, index + 1) for index, row in sheet.rowinfo_map.items() if row.hidden],
            [range(index, index + 1) for index, column in sheet.colinfo_map.items() if column.hidden],
        )
        for sheet in sheets
    }


def _xlsx(archive: zipfile.ZipFile, origin: str) -> tuple[dict[str, Markup], dict[str, bytes]]:
    """Also return the sheets in which a formula with no result, which would read as blank, was made text."""
    members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}

    def elements(member: str, tag: str) -> list[ElementTree.Element]:
        return ElementTree.fromstring(archive.read(members[member])).findall(f".//{{*}}{tag}")

    targets = {
        link.attrib["Id"]: posixpath.normpath(posixpath.join("/xl", link.attrib["Target"].lower()))[1:]
        for link in elements("xl/_rels/workbook.xml.rels", "Relationship")
    }
    shared = elements("xl/sharedstrings.xml", "si") if "xl/sharedstrings.xml" in members else []
    lengths = [sum(map(len, text.itertext())) for text in shared]
    sheets, changed, n_cells, n_characters = {}, {}, 0, 0
    for sheet in elements("xl/workbook.xml", "sheet"):
        link = next((value for key, value in sheet.attrib.items() if key.endswith("}id")), "")
        if (member := members.get(targets.get(link, ""))) is None:
            continue
        xml = archive.read(member)
        _require_small(n_cells + xml.count(b"c>"), n_characters, origin)
        cells = _FILLED_CELL.findall(xml)
        letters = max({letters for letters, _ in cells}, key=lambda text: (len(text), text), default=b"")
        width = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))
        height = max((int(row) for _, row in cells), default=0)
        n_cells += width * height
        n_characters += sum(
            lengths[int(index)] * n for index, n in Counter(_SHARED_TEXT.findall(xml)).items()
        )
        _require_small(n_cells, n_characters, origin, f" (to {letters.decode()}{height})")
        sheets[sheet.attrib["name"]] = markup = Markup()
        for tag, attributes in _HIDDEN.findall(xml):
            if ends := [int(end) for end in re.findall(rb"""\b(?:r|min|max)=["'](\d+)""", attributes)]:
                hidden = markup.hidden_rows if tag == b"row" else markup.hidden_columns
                hidden.append(range(min(ends) - 1, max(ends)))
        if b"<f>" in xml and (shown := _UNSAVED_FORMULA.sub(rb'\1 t="str"><v>=\2</v></c>', xml)) != xml:
            changed[member] = shown
    return sheets, changed


class _OpenDocument:
    """Walk content.xml, in which one element may stand for millions of rows, cells or spaces."""

    def __init__(self, xml: bytes, origin: str) -> None:
        self.sheets: dict[str, Markup] = defaultdict(Markup)
        self.origin, self.title = origin, ""
        self.rows = self.columns = self.cells = range(0)
        self.width = self.height = self.n_cells = self.n_characters = self.copies = 0
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._start
        parser.CharacterDataHandler = lambda text: self._add(len(text))
        parser.Parse(xml, True)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        def count(name: str) -> int:
            return max(int(attributes.get(name, 1)), 1)

        def following(previous: range, what: str) -> range:
            return range(previous.stop, previous.stop + count(f"table:number-{what}-repeated"))

        is_hidden = attributes.get("table:visibility", "visible") != "visible"
        if tag.startswith("table:"):
            self.copies = 0  # of the text that follows, which counts only in a filled cell
        if tag == "table:table":
            self.title, self.n_cells = attributes["table:name"], self.n_cells + self.width * self.height
            self.rows, self.columns, self.cells, self.width, self.height = range(0), range(0), range(0), 0, 0
            self.sheets[self.title].merged = self.merged = []
        elif tag == "table:table-column":
            self.columns = following(self.columns, "columns")
            self.sheets[self.title].hidden_columns += [self.columns] if is_hidden else []
        elif tag == "table:table-row":
            self.rows, self.cells = following(self.rows, "rows"), range(0)
            self.sheets[self.title].hidden_rows += [self.rows] if is_hidden else []
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            self.cells = following(self.cells, "columns")
            top, left = self.rows.start, self.cells.start
            if (down := count("table:number-rows-spanned")) > 1:
                right = left + count("table:number-columns-spanned") - 1
                self.merged.append(((top, left), (top + down - 1, right)))
            if any(key.endswith(("value", "value-type", "formula")) for key in attributes):
                self.width, self.height = max(self.width, self.cells.stop), self.rows.stop
                self.copies = len(self.rows) * len(self.cells)
                self._add(
                    sum(len(text) for key, text in attributes.items() if key.endswith(("value", "formula")))
                )
        elif tag == "text:s":
            self._add(count("text:c"))

    def _add(self, n_characters: int) -> None:
        self.n_characters += n_characters * self.copies
        _require_small(self.n_cells + self.width * self.height, self.n_characters, self.origin)
