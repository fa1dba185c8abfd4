"""CSV and its relatives. Regular files go through Arrow's reader, and the rest through Python's."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from agreement.core import Fault, RatingsError, counted, listed
from agreement.readers.column import Column, from_codes, may_hold
from agreement.readers.findings import Findings
from agreement.readers.grid import TOP_ROWS, header_row, note_titles, table_from_rows, tidied
from agreement.readers.headers import is_usual
from agreement.readers.limits import MOST_BYTES, MOST_COLUMNS, require_at_most
from agreement.readers.options import Options
from agreement.readers.sorted_codes import distinct
from agreement.readers.table import Table

_DELIMITERS = ("\t", ";", "|", ",")  # in a tie the comma loses, since it may be a decimal mark
_SAMPLE_BYTES = 2**20
_BLOCK_BYTES = 2**22


def read_delimited(text: bytes, origin: str, name: str, options: Options, findings: Findings) -> Table:
    """Read UTF-8 text. Rows are numbered as a spreadsheet would number them."""
    stated = re.match(rb'"?sep=([\t -~])"?[,;\t ]*(\r\n|\r|\n)', text, re.IGNORECASE)
    if stated and stated[1] != b'"':
        text = text[stated.end() :]
    if text[-8:].rstrip().endswith(b"```"):  # pasted with its code fence, whose opening passes for a title
        text = text.rstrip()[:-3]
    sample = text[:_SAMPLE_BYTES].decode(errors="ignore")
    with _long_cells():
        delimiter = stated[1].decode() if stated and stated[1] != b'"' else _delimiter(sample)
        top = list(islice(_rows(sample, delimiter), TOP_ROWS))
        if not any(cell.strip() for row in top for cell in row) and not text.strip(b" \t\r\n,;"):
            raise RatingsError(
                f"{origin} is empty", "Check that it is the right file, and that it was saved."
            )
        require_at_most(max(map(len, top), default=0), MOST_COLUMNS, "columns", origin)
        start = header_row(top, options)
        body = _read_regular(text, delimiter, start, len(top[start]))
        if body is None:
            return _read_irregular(text.decode(), delimiter, options, findings, origin=origin, name=name)
    note_titles(top[:start], origin, findings)
    header, columns = body
    numbers = range(start + 2, start + 2 + len(columns[0]))
    return tidied(header, columns, numbers, findings, origin=origin, name=name)


@contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(MOST_BYTES - 1)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _delimiter(sample: str) -> str:
    """Choose the delimiter that uncovers the most known headers, then the most rows of one width."""

    def merit(delimiter: str) -> tuple[int, int]:
        rows = [row for row in islice(_rows(sample, delimiter), TOP_ROWS) if len(row) > 1]
        known = max((sum(is_usual(cell) for cell in row[:100]) for row in rows[:12]), default=0)
        return known if known > 1 else 0, max(Counter(map(len, rows)).values(), default=0)

    present = [delimiter for delimiter in _DELIMITERS if delimiter in sample]
    return max(present, key=merit) if len(present) > 1 else next(iter(present), ",")


def _read_regular(
    text: bytes, delimiter: str, start: int, width: int
) -> tuple[list[str], list[Column]] | None:
    """Return the header and the columns below it, or None if quotes or widths are irregular."""
    has_quotes = b'"' in text
    if width < 2 or (has_quotes and start):
        return None
    names = [str(index) for index in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows=start, block_size=_BLOCK_BYTES, use_threads=False
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=has_quotes, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowException:
        return None
    header = [column[0].as_py() for column in cells.columns]
    encoded = [distinct(column.slice(1)) for column in cells.columns]
    # A misplaced quote leaves a quote or a line break in some cell. Only then are all quotes looked at.
    suspects = [pa.array(header), *(values for _, values in encoded)] if has_quotes else []
    if any(may_hold(values, b'"\r\n') for values in suspects) and not _quotes_are_regular(text, delimiter):
        return None
    return header, [from_codes(codes, values) for codes, values in encoded]


def _quotes_are_regular(text: bytes, delimiter: str) -> bool:
    """Arrow lets a stray quote swallow the rows after it, so every quote must open or close a cell."""
    data = np.frombuffer(text, dtype=np.uint8)
    quotes = np.flatnonzero(data == ord('"'))
    at_edge = np.zeros(256, dtype=bool)
    at_edge[list(b'"\r\n' + delimiter.encode())] = True
    before = data[np.maximum(quotes[::2] - 1, 0)]
    after = data[np.minimum(quotes[1::2] + 1, len(data) - 1)]
    return len(quotes) % 2 == 0 and bool(at_edge[before].all() and at_edge[after].all())


def _read_irregular(text: str, delimiter: str, options: Options, findings: Findings, **details: str) -> Table:
    origin = details["origin"]
    rows = list(_checked_rows(text, delimiter, origin))
    numbers = [number for number, row in enumerate(rows, 1) if any(map(str.strip, row))]
    if not numbers:
        raise RatingsError(f"{origin} is empty", "Check that it is the right file, and that it was saved.")
    first = numbers[0] - 1
    start = first + header_row(rows[first : first + TOP_ROWS], options)
    note_titles(rows[:start], origin, findings)
    header, short = rows[start], []
    if len(header) < 2:
        raise RatingsError(
            f"{origin} has a single column, {header[0][:60]!r}",
            "Separate the columns with commas, semicolons or tabs, with no quotes around whole rows.",
        )
    width = max(index for index, name in enumerate(header) if name.strip()) + 1
    kept = [start + 1]
    for number in numbers[numbers.index(start + 1) + 1 :]:
        row = rows[number - 1]
        if any(map(str.strip, row[len(header) :])):
            problem = f"there are {len(row)} cells under {len(header)} headers, ending in {row[-1][:40]!r}"
            fix = f"Put quotes around any cell that holds {delimiter!r}, or add the missing header."
            findings.bad_row(Fault(problem, fix, f"{origin}, row {number}"))
            continue
        kept.append(number)
        if 1 < len(row) < width:
            short.append(number)
    if short:
        findings.warn(
            "short-rows",
            f"In {origin}, {counted(len(short), 'row')} had fewer cells than the header; the last cells were "
            f"read as blank (row {listed(short, 8)}).",
        )
    if len(kept) == 1 and findings.row_faults:
        raise findings.error(fatal=True)
    body = [rows[number - 1][: len(header)] for number in kept]
    return table_from_rows(body, kept, findings, **details)


def _checked_rows(text: str, delimiter: str, origin: str) -> Iterator[list[str]]:
    """Be lenient about quotes within a line, and strict about those that run past its end."""
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    taken = 0
    for number, row in enumerate(reader, 1):
        if reader.line_num - taken > 1 or (row and row[-1].endswith(("\n", "\r"))):
            record = re.sub(
                f'" +(?=[{re.escape(delimiter)}\r\n]|$)', '"', "".join(lines[taken : reader.line_num])
            )
            try:
                list(
                    csv.reader(
                        io.StringIO(record, newline=""),
                        delimiter=delimiter,
                        skipinitialspace=True,
                        strict=True,
                    )
                )
            except csv.Error as error:
                problem = f"a quotation mark opens a cell and is not closed: {lines[taken].strip()[:80]!r}"
                fix = 'Close it, and double any " inside a cell.'
                raise RatingsError(Fault(problem, fix, f"{origin}, row {number}")) from error
        taken = reader.line_num
        yield row
