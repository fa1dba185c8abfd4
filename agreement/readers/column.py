"""A column as integer codes into its distinct texts, so that cleaning costs time by value, not by row."""

import datetime
import json
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from agreement.core import Bools, Ints, Labels

Texts: TypeAlias = Any  # a pyarrow array of strings
BLANK = -1
# How R and databases write a blank.
NOT_AVAILABLE = "^(NA|NaN|NULL|N/A|#N/A)$"
_SPACES = "\0 \t\r\n\v\f\u00a0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"
_EXACT_IN_FLOAT = 2**53


@dataclass(frozen=True)
class Column:
    """`values[codes]` are the cells, trimmed. An empty cell has the code `BLANK`."""

    codes: Ints
    values: Texts
    # What a typed source declared. Text files and spreadsheets declare nothing.
    kind: Literal["number", "text", None] = None
    # The categories of an ordered Categorical.
    order: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def size(self) -> int:
        """The number of distinct values."""
        return len(self.values)

    @property
    def filled(self) -> Bools:
        return np.not_equal(self.codes, BLANK)

    def texts(self) -> Labels:
        """Return the distinct values as Python strings."""
        return np.asarray(self.values.to_numpy(zero_copy_only=False), dtype=object)

    def cells(self) -> Labels:
        """Return every cell, with "" where blank."""
        return self.per_row(self.texts(), "")

    def cell(self, row: int) -> str:
        return "" if self.codes[row] == BLANK else str(self.values[int(self.codes[row])].as_py())

    def counts(self) -> Ints:
        """Count the cells that hold each value."""
        return np.bincount(self.codes + 1, minlength=self.size + 1)[1:]

    def matches(self, pattern: str) -> Bools:
        """Mark the distinct values in which a regular expression is found."""
        return np.asarray(pc.match_substring_regex(self.values, pattern), dtype=bool)

    def per_row(self, by_value: NDArray[Any], blank: object = np.nan) -> NDArray[Any]:
        """Spread one entry for each distinct value over the rows."""
        return np.append(by_value, np.array(blank, dtype=by_value.dtype)).take(self.codes)

    def rows_with(self, marked_values: Bools) -> Bools:
        return self.per_row(marked_values, False)

    def isin(self, texts: Iterable[str]) -> Bools:
        """Mark the rows that hold one of the texts."""
        return self.rows_with(pd.Series(self.texts()).isin(set(texts)).to_numpy())

    def take(self, rows: Ints | Bools | slice) -> "Column":
        """Keep some rows, and only the values that they use."""
        taken = replace(self, codes=self.codes[rows])
        if (used := taken.counts() > 0).all():
            return taken
        codes = taken.per_row(np.cumsum(used, dtype=np.int32) - 1, BLANK)
        return replace(self, codes=codes, values=self.values.filter(used))

    def renamed(self, new_values: Texts | list[str]) -> "Column":
        """Give each value a new text. Values with the same text merge, and "" becomes blank."""
        texts = pa.array(new_values, pa.large_string()) if isinstance(new_values, list) else new_values
        encoded = pc.if_else(pc.equal(texts, ""), None, texts).dictionary_encode()
        new_code = np.append(np.asarray(encoded.indices.fill_null(BLANK)), np.int32(BLANK))
        return replace(self, codes=new_code[self.codes], values=encoded.dictionary)

    def replaced(self, pattern: str, replacement: str) -> "Column":
        """Replace a regular expression in each value."""
        return self.renamed(pc.replace_substring_regex(self.values, pattern, replacement))

    def normalised(self) -> "Column":
        """Merge the values that differ only in Unicode normalisation."""
        if pc.all(pc.string_is_ascii(self.values), min_count=0).as_py():
            return self
        order = tuple(dict.fromkeys(map(trimmed, self.order)))
        return replace(self.renamed(pc.utf8_normalize(self.values, "NFC")), order=order)


def cell_text(value: Any) -> str:
    """Write one cell of any type as the text that a CSV would hold."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        whole = float(value).is_integer() and abs(float(value)) < _EXACT_IN_FLOAT
        return str(int(value)) if whole else "" if np.isnan(value) else str(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, dict | list | tuple | np.ndarray):
        return cell_text(
            json.dumps(
                value.tolist() if isinstance(value, np.ndarray) else value,
                ensure_ascii=False,
                default=cell_text,
                skipkeys=True,
            )
        )
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def stripped(text: str) -> str:
    return text.strip(_SPACES)


def trimmed(name: str) -> str:
    """Strip a name and normalise it to NFC. A response is only stripped, since its text is hashed."""
    return unicodedata.normalize("NFC", stripped(name))


def may_hold(values: Texts, letters: bytes) -> bool:
    """Rule out some bytes by searching the raw buffer, far faster than a regular expression."""
    data = values.buffers()[2]
    raw = b"" if data is None else data.to_pybytes()
    return any(letter in raw for letter in letters)


def from_codes(codes: Ints, values: Texts, kind: Literal["number", "text", None] = None) -> Column:
    """Make a column from codes into distinct, untrimmed texts."""
    column = Column(codes, values.cast(pa.large_string()), kind)
    clean = pc.utf8_trim(column.values, _SPACES)
    return (
        column
        if clean.equals(column.values) and not pc.any(pc.equal(clean, "")).as_py()
        else column.renamed(clean)
    )


def from_arrow(cells: Any, kind: Literal["number", "text", None] = None) -> Column:
    """Make a column from a pyarrow array of strings."""
    encoded = cells.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return from_codes(np.asarray(encoded.indices.fill_null(BLANK)), encoded.dictionary, kind)


def from_cells(cells: Iterable[Any]) -> Column:
    """Make a column from Python values of any type."""
    code: dict[str, int] = {}  # a long text that many rows share is copied once
    codes = np.fromiter((code.setdefault(cell_text(cell), len(code)) for cell in cells), np.int32)
    return from_codes(codes, pa.array(list(code), pa.large_string()))


def from_series(series: "pd.Series[Any] | pd.Index[Any]") -> Column:
    """Make a column from pandas, keeping what its dtype declares."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        categorical = pd.Categorical(series)
        categories = from_series(categorical.categories)
        order = tuple(filter(None, categories.cells())) if categorical.ordered else ()
        codes = np.append(categories.codes, BLANK)[categorical.codes]
        return replace(categories, codes=codes, order=order).take(slice(None))
    if series.dtype.kind in "iuf":
        codes, numbers = pd.factorize(series)
        return from_codes(codes, _number_texts(np.asarray(numbers)), "number")
    held = pd.api.types.infer_dtype(series)
    with suppress(UnicodeError, pa.ArrowException):
        if held == "string":
            return from_arrow(pa.array(series, pa.large_string(), from_pandas=True), "text")
    return replace(from_cells(series.tolist()), kind="number" if held == "integer" else None)


def _number_texts(numbers: NDArray[Any]) -> Texts:
    """Arrow is quick, but writes a whole float of eleven digits with an exponent."""
    texts = pa.array(numbers.astype(float) if numbers.dtype == np.longdouble else numbers).cast(pa.string())
    whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < _EXACT_IN_FLOAT)
    return pc.if_else(whole, pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(pa.string()), texts)


def constant(text: str, length: int) -> Column:
    cell = from_cells([text])
    return replace(cell, codes=np.repeat(cell.codes, length))


def stacked(columns: Sequence[Column]) -> Column:
    """Put columns end to end."""
    if len(columns) == 1:
        return columns[0]
    starts = np.cumsum([0, *(column.size for column in columns)])
    codes = [
        np.where(column.filled, column.codes + start, BLANK)
        for column, start in zip(columns, starts, strict=False)
    ]
    values = pa.concat_arrays([column.values for column in columns])
    used = [column for column in columns if column.size] or columns
    kind = used[0].kind if len({column.kind for column in used}) == 1 else None
    order = used[0].order if len({column.order for column in used}) == 1 else ()
    return Column(np.concatenate(codes), values, kind, order).renamed(values)


def chosen(where: Bools, column: Column, otherwise: Column) -> Column:
    """Take the marked rows from one column, and the rest from another."""
    return stacked([column, otherwise]).take(np.arange(len(where)) + len(where) * ~where)


def combined(*codes: Ints) -> tuple[Ints, Ints]:
    """Number the distinct combinations as they appear. Return each row's number, and each number's first row."""
    number: Ints = codes[0].astype(np.int64)
    for other in codes[1:] or codes:
        number = pd.factorize(number * (int(other.max(initial=0)) + 2) + other + 1)[0]
    return number, first_rows(number, int(number.max(initial=-1)) + 1)


def first_rows(codes: Ints, size: int) -> Ints:
    """Return the first row that holds each code."""
    first = np.zeros(size, dtype=np.intp)
    first[codes[::-1]] = np.arange(len(codes) - 1, -1, -1)
    return first


def joined(columns: Sequence[Column]) -> Column:
    """Name each row by several columns. Different combinations never get the same name."""
    if len(columns) == 1:
        return columns[0]
    number, first = combined(*(column.codes for column in columns))
    pieces = list(zip(*(column.cells()[first] for column in columns), strict=True))
    names = [":".join(row) if any(row) else "" for row in pieces]
    if len(set(names)) < len(names):
        names = [json.dumps(row, ensure_ascii=False) if any(row) else "" for row in pieces]
    return from_codes(number, pa.array(names, pa.large_string()))


def by_group(column: Column, group: Ints, size: int) -> tuple[Ints, Ints]:
    """Return each group's first filled code, and the rows that contradict it."""
    filled = column.filled
    # The narrowest type keeps the table in the processor's cache.
    codes = column.codes.astype(np.min_scalar_type(-column.size - 1), copy=False)
    code = np.full(size, BLANK, dtype=codes.dtype)
    backwards = slice(None, None, -1) if filled.all() else np.flatnonzero(filled)[::-1]
    code[group[backwards]] = codes[backwards]
    return code.astype(np.intp), np.flatnonzero(filled & (code.take(group) != codes))


def varies(column: Column, group: Ints) -> bool:
    """Tell whether any group has several values."""
    return len(by_group(column, group, int(group.max(initial=0)) + 2)[1]) > 0


def overwritten(column: Column, rows: Bools, text: str) -> Column:
    """Put one text, or "" for a blank, in the marked rows."""
    return (
        replace(chosen(rows, constant(text, len(column)), column), order=column.order)
        if rows.any()
        else column
    )
