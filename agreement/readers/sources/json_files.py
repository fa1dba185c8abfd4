"""JSON and JSON Lines to records."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from agreement.core import Fault, RatingsError, listed
from agreement.readers.column import cell_text, stripped
from agreement.readers.findings import Findings, ask
from agreement.readers.headers import (
    bare,
    expanded,
    flag,
    is_usual,
    looks_like_rater,
    matching_names,
    usual_keyword,
)
from agreement.readers.limits import MOST_NESTING, require_at_most, require_size
from agreement.readers.options import Options
from agreement.readers.sources.records import Record, Records, flattened, keys_of, lists_in, lists_ratings
from agreement.readers.table import Format

# The code fence and the comments above pasted JSON.
PREAMBLE = r"\A(\s*(```|//|#)[^\r\n]*)+"
_USER = re.compile("(user|worker|author|source)(id|name)$")


def read_json(text: str, origin: str, options: Options, findings: Findings) -> Records:
    """Read one document, or objects that follow one another."""
    decoder = json.JSONDecoder(object_pairs_hook=_unique_keys, strict=False)
    text = re.sub(PREAMBLE, lambda match: "\n" * match[0].count("\n"), text).rstrip().removesuffix("```")
    empty = Records(objects=[], rows=[], origin=origin)
    try:
        document = decoder.decode(text)
    except ValueError as error:
        # Where a second value starts, if the first is whole.
        second = error.pos if isinstance(error, json.JSONDecodeError) and error.msg == "Extra data" else 0
        if "\n" in text[:second].strip():
            values = _in_turn(text, decoder, origin)
        elif second or re.match(r"\s*(.*\n)?\{.+[\r\n]\s*\{", text):
            values = _by_line(text, decoder, origin, findings)
        else:
            raise RatingsError(_not_json(error, origin, 1)) from error
        return _records(list(values), replace(empty, row_word="line"), findings)
    return _in_document(document, empty, options, findings)


def _unique_keys(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    for key, value in pairs if len(record) < len(pairs) else ():
        if value is not record[key] and value != record[key]:
            raise ValueError(f"the key {key!r} stands twice in one object, with different values")
    return record


def _not_json(error: ValueError, origin: str, first_line: int) -> Fault:
    detail = (
        f"{error.msg.removesuffix(' at')}, near {error.doc[max(0, error.pos - 20) : error.pos + 20]!r}"
        if isinstance(error, json.JSONDecodeError)
        else str(error)
    )
    place = f"{origin}, line {first_line + getattr(error, 'lineno', 1) - 1}"
    return Fault(f"this is not valid JSON ({detail})", "Correct it, or export the file again.", place)


def _by_line(
    text: str, decoder: json.JSONDecoder, origin: str, findings: Findings
) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n" if "\n" in text else "\r"), 1):
        try:
            if value := stripped(line).strip(","):
                yield number, decoder.decode(value)
        except ValueError as error:
            findings.bad_row(_not_json(error, origin, number))


def _in_turn(text: str, decoder: json.JSONDecoder, origin: str) -> Iterator[tuple[int, Any]]:
    """Yield each value of several lines, as jq writes them, with the number of its first line."""
    line, start, end = 1, 0, 0
    while match := re.compile(r"[^\s,]").search(text, end):
        line, start = line + text.count("\n", start, match.start()), match.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except ValueError as error:
            # The parser's own errors count lines from the top.
            raise RatingsError(_not_json(error, origin, 1 if hasattr(error, "lineno") else line)) from error
        yield line, value


def _depth(node: Any) -> int:
    """Follow the first few branches. A deep one elsewhere stops the parser itself."""
    if not isinstance(node, dict | list):
        return 0
    return 1 + max(map(_depth, islice(node.values() if isinstance(node, dict) else node, 10)), default=0)


def _records(numbered: list[tuple[int, Any]], empty: Records, findings: Findings) -> Records:
    require_at_most(_depth(dict(numbered[:10])) - 1, MOST_NESTING, "levels of nesting", empty.origin)
    objects = [(number, value) for number, value in numbered if isinstance(value, dict)]
    if not objects:
        fix = 'Give objects such as {"item": 1, "rater": "A", "score": 4}.'
        raise findings.error(Fault(f"{empty.origin} holds no records", fix), fatal=True)
    for number, value in numbered:
        if not isinstance(value, dict | None):
            place = f"{empty.origin}, {empty.row_word} {number}"
            findings.bad_row(Fault(f"{cell_text(value)[:40]!r} is not an object", "Remove it.", place))
    return replace(empty, objects=[value for _, value in objects], rows=[number for number, _ in objects])


def _in_document(document: Any, empty: Records, options: Options, findings: Findings) -> Records:
    """Find the records in the shapes that people and pandas write."""
    if isinstance(document, dict) and document and not options.records and not _is_tools_record(document):
        values, lists = list(document.values()), lists_in(document)
        if not lists and all(isinstance(document.get(key), list) for key in ("columns", "data")):
            document = [document["columns"], *document["data"]]
        elif lists and not any(is_usual(key) and key != "id" for key in document):
            keys = sorted(lists, key=lambda key: (lists_ratings(lists[key]), len(lists[key])), reverse=True)
            document = _ask_which_list(keys, empty.origin) if keys[1:] else lists[keys[0]]
        elif _is_grid(values):
            document = [list(document), *map(list, zip(*values, strict=True))]
        elif all(isinstance(value, dict) for value in values):
            return _two_way(document, empty, options)
    rows = document if isinstance(document, list) else [document]
    if rows[1:] and _is_grid(rows) and len(set(keys := list(map(cell_text, rows[0])))) == len(keys):
        rows = [dict(zip(keys, row, strict=True)) for row in rows[1:]]
    return _records(list(enumerate(rows, 1)), empty, findings)


def _is_tools_record(document: Record) -> bool:
    """A Label Studio task, an Inspect log and a result file of simple-evals are each one record."""
    lists = list(lists_in(document))
    return (
        "eval" in document
        or ("metadata" in document and not lists)
        or ("annotations" in document and isinstance(document.get("data"), dict))
        or ("id" in document and lists == ["annotations"])
    )


def _is_grid(rows: list[Any]) -> bool:
    return all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows)


def _two_way(document: dict[str, Record], empty: Records, options: Options) -> Records:
    """Read {rater: {item: score}}, {item: {rater: score}}, or a frame keyed by column or by row."""
    named = set(map(bare, options.named_raters))

    def merit_as_columns(keys: list[str]) -> tuple[int, ...]:
        are_named = any(bare(key) in named for key in keys)
        return sum(map(is_usual, keys)), are_named, all(map(looks_like_rater, keys)), -len(keys)

    outer, inner = list(document), keys_of(document.values())
    columns = max(outer, inner, key=merit_as_columns)
    require_size(len(columns), len(inner if columns is outer else outer), empty.origin)
    if columns is outer:
        document = {row: {key: own[row] for key, own in document.items() if row in own} for row in inner}
    has_fields = any(map(is_usual, columns))
    is_numbered = has_fields and all(key.isdigit() for key in document)
    key = "key" if "id" in columns else "id"
    return replace(
        empty,
        objects=[row if is_numbered else {key: label, **row} for label, row in document.items()],
        rows=list(document),
        row_word="key",
        format=Format(keywords={"raters": columns} if columns is outer and not has_fields else {}),
    )


def require_declared_list(records: Records, options: Options) -> None:
    """Ask where the scores seem to lie only in a list whose entries name a user."""
    first = {
        key: value
        for record in records.objects[:50]
        for key, value in flattened(record).items()
        if value != []
    }
    lists = [
        key
        for key, entries in lists_in(first).items()
        if any(_USER.search(bare(name)) for name in flattened(entries[0] or {}))
    ]
    named = [*options.jobs.get("score", ()), *options.score_columns]
    has_scores = any(
        lists_ratings(value)
        or usual_keyword(key) == "score"
        or looks_like_rater(key)
        or any(
            f"{name}.".startswith(f"{key}.") or matching_names(name, [key]) for name in expanded(named, [key])
        )
        for key, value in first.items()
    )
    if lists and not has_scores:
        _ask_which_list(lists, records.origin)


def _ask_which_list(lists: list[str], origin: str) -> Any:
    ask(
        "records",
        f"which list holds the ratings: {listed(lists)}?",
        f"Name it with {flag('records')}.",
        {f"The entries of {key}": {"records": key} for key in lists},
        origin,
    )
