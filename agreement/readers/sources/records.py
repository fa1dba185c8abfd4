"""JSON and JSON Lines, as records and as a table."""

import ast
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agreement.core import Fault, RatingsError, listed
from agreement.readers.column import cell_text, from_cells, stripped
from agreement.readers.findings import Findings, wrong_file
from agreement.readers.headers import bare, folded, is_usual, looks_like_rater
from agreement.readers.limits import MOST_CELLS, MOST_COLUMNS, MOST_NESTING, require_at_most
from agreement.readers.options import Options
from agreement.readers.table import Format, Source, Table, headed

_FLATTENED_LEVELS = 5
_WHOSE = ("rater", "raterid", "annotator", "annotatorid", "grader", "graderid", "reviewer", "reviewerid")


@dataclass(frozen=True, kw_only=True)
class Records(Source):
    """Objects, each with its line or its number in the file."""

    objects: Sequence[dict[str, Any]]
    row_word: str = "record"

    def table(self, ratings: Sequence[tuple[int, Mapping[str, Any]]], known: Format | None = None) -> Table:
        """Make a table of rows, each given with the index of the record that it came from."""
        spelling: dict[str, str] = {}
        for key in dict.fromkeys(key for _, row in ratings for key in row):
            spelling[key] = next((other for other in spelling.values() if folded(other) == folded(key)), key)
            require_at_most(len(spelling), MOST_COLUMNS, "keys", self.origin)
        require_at_most(len(spelling) * len(ratings), MOST_CELLS, "cells", self.origin)
        rows: Sequence[Mapping[str, Any]] = [row for _, row in ratings]
        if any(key != name for key, name in spelling.items()):
            respelled = [{spelling[key]: value for key, value in row.items()} for row in rows]
            rows = respelled if list(map(len, respelled)) == list(map(len, rows)) else rows
        keys = list(dict.fromkeys(key for row in rows for key in row))
        return headed(
            keys,
            [from_cells([row.get(key) for row in rows]) for key in keys],
            rows=[self.rows[index] for index, _ in ratings],
            row_word=self.row_word,
            origin=self.origin,
            name=self.name,
            format=known or self.format,
        )


def records_of(table: Table) -> Records:
    """View a table's rows as objects of text, without their blank cells."""
    cells = zip(*(column.cells() for column in table.columns.values()), strict=True)
    objects = [{key: cell for key, cell in zip(table.columns, row, strict=True) if cell} for row in cells]
    return Records(
        objects=objects, rows=table.rows, row_word=table.row_word, origin=table.origin, name=table.name
    )


def plain_table(records: Records) -> Table:
    """Make a column of each key. Nested objects give "a.b", and a nested list of ratings gives a row each."""
    rows = [(index, row) for index, record in enumerate(records.objects) for row in _rows(record) if row]
    if not rows:
        raise wrong_file(records.origin, "holds no ratings")
    return records.table(rows)


def _rows(record: dict[str, Any]) -> list[dict[str, Any]]:
    if not any(isinstance(value, dict | list) for value in record.values()):
        return [record]
    flat = dict(_flattened(record, "", _FLATTENED_LEVELS))
    for key, value in flat.items():
        if lists_ratings(value):
            rest = {name: cell for name, cell in flat.items() if name != key}
            return [rest | {f"{key}.{k}" if k in rest else k: v for k, v in one.items()} for one in value]
    return [{key: value for key, value in flat.items() if value != []}]


def lists_ratings(value: Any) -> bool:
    """Tell a list of objects that each say whose rating they are, or what of."""
    if not (isinstance(value, list) and value and all(isinstance(one, dict) for one in value)):
        return False
    return sum(map(is_usual, map(str, value[0]))) > 1 or any(bare(str(key)) in _WHOSE for key in value[0])


def _flattened(record: dict[str, Any], prefix: str, levels: int) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and levels:
            yield from _flattened(value, f"{prefix}{key}.", levels - 1)
        else:
            yield prefix + key, value


def nested(value: Any) -> Any:
    """Undo the text form that a list or an object takes in a CSV. Anything else passes through."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        for parse in (json.loads, _python_literal):
            try:
                return parse(value)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                pass
    return value


def _python_literal(text: str) -> Any:
    """Read what pandas writes for a list of dicts, whose missing numbers are a bare nan."""
    return ast.literal_eval(re.sub(r"(?<=: )nan(?=[,}])", "None", text.strip()))


def objects_in(value: Any) -> list[dict[str, Any]]:
    """Return the objects in a field that should hold a list of them."""
    value = nested(value)
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, dict)]


def object_in(value: Any) -> dict[str, Any]:
    return next(iter(objects_in(value)), {})


def text_of(record: Mapping[str, Any], key: str) -> str:
    """Return a field as text, the same whether the file held 7, 7.0 or "7.0"."""
    text = stripped(cell_text(record.get(key)))
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


def number_in(value: Any) -> float | None:
    """Return a finite number, or None."""
    try:
        number = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and not isinstance(value, bool) else None


def read_json(text: str, origin: str, name: str, options: Options, findings: Findings) -> Records:
    """Read one document, or one object a line."""
    decoder = json.JSONDecoder(object_pairs_hook=_unique_keys, strict=False)
    # Code fences and comment lines around pasted JSON go, and the line numbers stay.
    text = re.sub(r"\A(\s*(```|//|#)[^\r\n]*)+", lambda match: "\n" * match[0].count("\n"), text)
    text = text.rstrip().removesuffix("```").rstrip()
    start = len(text) - len(text.lstrip())
    lines = text.split("\n") if "\n" in text else text.split("\r")
    try:
        document, end = decoder.raw_decode(text, start)
    except ValueError as error:
        if sum(line.startswith("{") for line in lines[:5]) < 2:
            raise RatingsError(_not_json(error, origin, getattr(error, "lineno", 1))) from error
        document, end = None, start
    _require_shallow(document, origin)
    empty = Records(objects=[], rows=[], origin=origin, name=name)
    if end == len(text):
        return _in_document(document, empty, options, findings)
    is_indented = "\n" in text[start:end]
    found = _in_a_row(text, decoder, origin) if is_indented else _by_line(lines, decoder, origin, findings)
    return _checked(list(found), replace(empty, row_word="line"), findings)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if value is not record[key] and value != record[key]:
                raise ValueError(f"the key {key!r} stands twice in one object, with different values")
    return record


def _not_json(error: ValueError, origin: str, line: int) -> Fault:
    detail = (
        f"{error.msg.removesuffix(' at')}, near {error.doc[max(0, error.pos - 20) : error.pos + 20]!r}"
        if isinstance(error, json.JSONDecodeError)
        else str(error)
    )
    return Fault(
        f"this is not valid JSON ({detail})",
        "Correct it, or export the file again.",
        f"{origin}, line {line}",
    )


def _require_shallow(document: Any, origin: str) -> None:
    """Follow the first few branches. A deep one elsewhere stops the parser itself."""
    level = [document]
    for depth in range(MOST_NESTING + 2):
        containers = [one for one in level if isinstance(one, dict | list)][:100]
        if not containers:
            return
        require_at_most(depth + 1, MOST_NESTING, "or more levels of nesting", origin)
        level = [
            child for one in containers for child in (one.values() if isinstance(one, dict) else one[:100])
        ]


def _by_line(
    lines: list[str], decoder: json.JSONDecoder, origin: str, findings: Findings
) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if line := stripped(line).removesuffix(","):
            try:
                yield number, decoder.decode(line)
            except ValueError as error:
                findings.bad_row(_not_json(error, origin, number))


def _in_a_row(text: str, decoder: json.JSONDecoder, origin: str) -> Iterator[tuple[int, Any]]:
    """Read indented objects that follow one another, as jq writes them."""
    position = counted_to = 0
    line = 1
    while match := re.compile(r"[^\s,]").search(text, position):
        line += text.count("\n", counted_to, counted_to := match.start())
        try:
            value, position = decoder.raw_decode(text, match.start())
        except ValueError as error:
            raise RatingsError(_not_json(error, origin, getattr(error, "lineno", line))) from error
        yield line, value


def _checked(numbered: list[tuple[int, Any]], empty: Records, findings: Findings) -> Records:
    objects = [(number, value) for number, value in numbered if isinstance(value, dict)]
    if not objects:
        nothing = Fault(
            f"{empty.origin} holds no records", 'Give objects such as {"item": 1, "rater": "A", "score": 4}.'
        )
        raise findings.error(nothing, fatal=True)
    for number, value in numbered:
        if not isinstance(value, dict) and value is not None:
            place = f"{empty.origin}, {empty.row_word} {number}"
            findings.bad_row(Fault(f"{cell_text(value)[:40]!r} is not an object", "Remove it.", place))
    return replace(empty, objects=[value for _, value in objects], rows=[number for number, _ in objects])


def _in_document(document: Any, empty: Records, options: Options, findings: Findings) -> Records:
    """Find the records in the shapes that people and pandas write."""
    if isinstance(document, dict) and document:
        values = list(document.values())
        lists = [key for key, value in document.items() if isinstance(value, list) and objects_in(value[:1])]
        if "eval" in document or ("metadata" in document and not lists):
            document = [document]  # a log or a result file is one record
        elif (
            isinstance(document.get("columns"), list) and isinstance(document.get("data"), list) and not lists
        ):
            document = [document["columns"], *document["data"]]
        elif (
            len(lists) == 1
            and not any(is_usual(key) and key != "id" for key in document)
            and "annotations" not in document
        ):
            document = document[lists[0]]
        elif len(lists) == len(document):
            raise RatingsError(f"{empty.origin} holds several lists of records: {listed(lists)}", "Keep one.")
        elif all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
            document = [list(document), *map(list, zip(*values, strict=True))]
        elif all(isinstance(value, dict) for value in values):
            return _two_way(document, empty, options)
    if not isinstance(document, list):
        document = [document]
    if len(document) > 1 and all(isinstance(row, list) and len(row) == len(document[0]) for row in document):
        keys = [cell_text(key) for key in document[0]]
        if len(set(keys)) == len(keys):
            document = [dict(zip(keys, row, strict=True)) for row in document[1:]]
    return _checked(list(enumerate(document, 1)), empty, findings)


def _two_way(document: dict[str, dict[str, Any]], empty: Records, options: Options) -> Records:
    """Read {rater: {item: score}}, {item: {rater: score}}, or a frame keyed by column or by row."""
    inner = list(dict.fromkeys(key for row in document.values() for key in row))
    named = set(map(bare, options.named_raters))

    def merit_as_columns(keys: list[str]) -> tuple[int, ...]:
        are_named = any(bare(key) in named for key in keys)
        return sum(map(is_usual, keys)), are_named, all(map(looks_like_rater, keys)), -len(keys)

    outer_are_columns = merit_as_columns(list(document)) >= merit_as_columns(inner)
    columns, rows = inner, document
    if outer_are_columns:
        columns, rows = list(document), {key: {} for key in inner}
        for column, cells in document.items():
            for key, cell in cells.items():
                rows[key][column] = cell
    numbered = all(key.isdigit() for key in rows) and any(map(is_usual, columns))
    key = "id" if "id" not in columns else "key"
    objects = [row if numbered else {key: label, **row} for label, row in rows.items()]
    records = replace(empty, objects=objects, rows=list(rows), row_word="key")
    if any(map(is_usual, columns)) or not outer_are_columns:
        return records
    return replace(records, format=Format(spreads={"rater": tuple(columns)}))
