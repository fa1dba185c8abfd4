"""CSV and its relatives, through Arrow's parser."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from agreement.core import Fault, RatingsError, counted, listed
from agreement.readers.column import from_arrow, may_hold
from agreement.readers.findings import Findings
from agreement.readers.headers import is_usual
from agreement.readers.limits import MOST_CELLS, require_at_most, require_size
from agreement.readers.options import Options
from agreement.readers.sources.grid import TOP_ROWS, Header, find_header, tidied
from agreement.readers.table import Table

_DELIMITERS = ("\t", ";", "|", ",")  # in a tie the comma loses, since it may be a decimal mark
# Enough for a Qualtrics header that quotes every response.
_SAMPLE_BYTES = 2**23
_LINE_BREAK = re.compile(rb"[\r\n]")
_SAMPLE_ROWS = 1000
_SAMPLE_CELLS = 5000


def read_delimited(text: bytes, origin: str, options: Options, findings: Findings) -> Table:
    """Read UTF-8 text. Rows are numbered as a spreadsheet would number them."""
    if stated := re.match(rb'"?sep=([\t !#-~])"?[,;\t ]*(\r\n|\r|\n)', text, re.IGNORECASE):
        text = text[stated.end() :]
    if text[-8:].rstrip().endswith(b"```"):  # pasted with its code fence, whose opening passes for a title
        text = text.rstrip()[:-3]
    delimiter = stated[1].decode() if stated else _delimiter(text[:_SAMPLE_BYTES])
    header = find_header(_top_rows(text[:_SAMPLE_BYTES], delimiter), origin, options, findings)
    cells, ragged = _parsed(text, delimiter, len(header.paths), origin)
    if b'"' in text and _spans_lines(cells, ragged):
        _require_closed_quotes(text, delimiter, origin)
    if len(header.paths) < 2:
        raise RatingsError(
            f"{origin} has a single column, {header.names()[0][:60]!r}",
            "Separate the columns with commas, semicolons or tabs, with no quotes around whole rows.",
        )
    last = header.rows[-1]
    cells = cells.slice(last - sum(number <= last for number in ragged))
    if ragged := {number: row for number, row in ragged.items() if number > last}:
        require_size(cells.num_columns, len(cells) + len(ragged), origin)
        added = pa.table(
            list(zip(*_fitted(ragged, header, delimiter, origin, findings), strict=True)), schema=cells.schema
        )
        before = np.array(list(ragged)) - last - 1 - np.arange(len(ragged))
        order = np.insert(np.arange(len(cells)), before, len(cells) + np.arange(len(ragged)))
        cells = pa.concat_tables([cells, added]).take(order)
    columns = list(map(from_arrow, cells.columns))
    if findings.row_faults and ragged and not any(column.size for column in columns):
        raise findings.error(fatal=True)
    return tidied(header, columns, origin, options, findings)


def _parsed(text: bytes, delimiter: str, width: int, origin: str) -> tuple[pa.Table, dict[int, list[str]]]:
    """Return the rows of this width as a table of text, and the others by their row numbers."""
    require_size(width, 1, origin)
    if len(text) > MOST_CELLS:
        require_at_most(text.count(delimiter.encode()), MOST_CELLS, "cells", origin)
    has_quotes = b'"' in text
    if has_quotes and re.search(b' "', text):  # Arrow sees a quote only at the very start of a cell
        text = _quoted_cell(delimiter).sub(rb"\1\2\3", text)
    ragged: dict[int, list[str]] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number] = next(iter(_top_rows(row.text.encode(), delimiter, 1)), [])
        return "skip"

    names = [str(index) for index in range(width)]
    # In one block, no cell is too long.
    reading = pyarrow.csv.ReadOptions(
        column_names=names, block_size=min(len(text) + 1, 2**31 - 1), use_threads=False
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=delimiter,
        newlines_in_values=has_quotes,
        ignore_empty_lines=False,
        invalid_row_handler=set_aside,
    )
    as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False)
    return pyarrow.csv.read_csv(pa.BufferReader(text), reading, parsing, as_text), ragged


def _top_rows(text: bytes, delimiter: str, count: int = _SAMPLE_ROWS) -> list[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", errors="ignore", newline="")
    return list(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " "), count))


def _delimiter(start: bytes) -> str:
    """Choose the delimiter that uncovers the most known headers, then the most rows of one width.

    csv.Sniffer gives up on a file with a title, and CleverCSV follows the punctuation of long quoted cells.
    """
    if b'"' in start:  # whatever the delimiter, the lines of a quoted cell are no rows
        start = _quoted_cell("".join(_DELIMITERS)).sub(_on_one_line, start, _SAMPLE_CELLS)

    def merit(delimiter: str) -> tuple[int, int]:
        rows = [row for row in _top_rows(start, delimiter, TOP_ROWS) if len(row) > 1]
        known = max((sum(is_usual(cell) for cell in row[:100]) for row in rows[:12]), default=0)
        return known if known > 1 else 0, max(Counter(map(len, rows)).values(), default=0)

    present = [delimiter for delimiter in _DELIMITERS if delimiter.encode() in start]
    return max(present, key=merit) if len(present) > 1 else next(iter(present), ",")


def _on_one_line(cell: re.Match[bytes]) -> bytes:
    return b"text" if cell[3] is not None and _LINE_BREAK.search(cell[1]) else cell[0]


def _quoted_cell(delimiter: str) -> re.Pattern[bytes]:
    """Match a cell that opens with a quote: its content, its closing quote, and whether the cell ends there."""
    inside = rf"[^{re.escape(delimiter)}\r\n]"
    return re.compile(rf'(?<!{inside}) *+("[^"]*+(?:""[^"]*+)*+)("?)( *(?!{inside}))?'.encode())


def _spans_lines(cells: pa.Table, ragged: dict[int, list[str]]) -> bool:
    in_ragged = any("\n" in cell or "\r" in cell for row in ragged.values() for cell in row)
    return in_ragged or any(may_hold(chunk, b"\r\n") for column in cells.columns for chunk in column.chunks)


def _require_closed_quotes(text: bytes, delimiter: str, origin: str) -> None:
    """A stray quote would swallow the rows after it, so a cell of several lines must end in its quote."""
    pattern = _quoted_cell(delimiter)
    for cell in pattern.finditer(text):
        if (not cell[2] or cell[3] is None) and _LINE_BREAK.search(cell[1]):
            row = len((pattern.sub(b"cell", text[: cell.start()]) + b"cell").splitlines())
            shown = cell[1].splitlines()[0].decode()[:80]
            problem = f"a quotation mark opens a cell and is not closed: {shown!r}"
            raise RatingsError(problem, 'Close it, and double any " inside a cell.', f"{origin}, row {row}")


def _fitted(
    ragged: dict[int, list[str]], header: Header, delimiter: str, origin: str, findings: Findings
) -> list[list[str]]:
    """Pad short rows to the header's width. A row with more filled cells than that is a bad row, and left blank."""
    width, named = len(header.paths), max(index for index, path in enumerate(header.paths, 1) if path)
    for number, row in ragged.items():
        if any(map(str.strip, row[width:])):
            problem = f"there are {len(row)} cells under {width} headers, ending in {row[-1][:40]!r}"
            fix = f"Put quotes around any cell that holds {delimiter!r}, or add the missing header."
            findings.bad_row(Fault(problem, fix, f"{origin}, row {number}"))
            row.clear()
    if short := [
        number for number, row in ragged.items() if 1 < len(row) < named and any(map(str.strip, row))
    ]:
        findings.warn(
            "short-rows",
            f"In {origin}, {counted(len(short), 'row')} had fewer cells than the header; the last cells were "
            f"read as blank (row {listed(short, 8)}).",
        )
    return [(row + [""] * width)[:width] for row in ragged.values()]
