"""JSON and JSON Lines to records."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from agreement.core import Fault, RatingsError
from agreement.readers.column import cell_text, stripped
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, is_usual, looks_like_rater
from agreement.readers.limits import MOST_NESTING, require_at_most
from agreement.readers.options import Options
from agreement.readers.sources.records import Records, ask_which_list, lists_objects, lists_ratings
from agreement.readers.table import Format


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
        containers = [node for node in level if isinstance(node, dict | list)][:100]
        if not containers:
            return
        require_at_most(depth + 1, MOST_NESTING, "or more levels of nesting", origin)
        level = [
            child
            for node in containers
            for child in (node.values() if isinstance(node, dict) else node[:100])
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
        lists = [key for key, value in document.items() if lists_objects(value)]
        is_task = "annotations" in document and isinstance(document.get("data"), dict)
        has_fields = any(is_usual(key) and key != "id" for key in document)
        if options.records or is_task or "eval" in document or ("metadata" in document and not lists):
            document = [document]  # a task, a log or a result file is one record
        elif (
            isinstance(document.get("columns"), list) and isinstance(document.get("data"), list) and not lists
        ):
            document = [document["columns"], *document["data"]]
        elif len(lists) == 1 and not has_fields and not ("id" in document and lists == ["annotations"]):
            document = document[lists[0]]
        elif len(lists) > 1 and not has_fields:
            lists.sort(key=lambda key: (lists_ratings(document[key]), len(document[key])), reverse=True)
            ask_which_list(lists, empty.origin)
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
    return replace(records, format=Format(keywords={"raters": columns}))
