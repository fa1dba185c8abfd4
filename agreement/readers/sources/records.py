"""Records, as JSON holds them, and the table that they make."""

import ast
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agreement.core import RatingsError, listed, suggestion
from agreement.readers.column import cell_text, from_cells, stripped
from agreement.readers.findings import ask, wrong_file
from agreement.readers.headers import (
    bare,
    expanded,
    flag,
    folded,
    is_usual,
    looks_like_rater,
    matching_names,
    usual_keyword,
)
from agreement.readers.limits import require_size
from agreement.readers.options import Options
from agreement.readers.table import Format, Source, Table, headed

_FLATTENED_LEVELS = 5
_WHOSE = ("rater", "raterid", "annotator", "annotatorid", "grader", "graderid", "reviewer", "reviewerid")
_USER = re.compile("(user|worker|author|source)(id|name)$")


@dataclass(frozen=True, kw_only=True)
class Records(Source):
    """Objects, each with its line or its number in the file."""

    objects: Sequence[dict[str, Any]]
    row_word: str = "record"

    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for record in self.objects for key in record))

    def table(self, ratings: Sequence[tuple[int, Mapping[str, Any]]], known: Format | None = None) -> Table:
        """Make a table of rows, each given with the index of the record that it came from."""
        keys = list(dict.fromkeys(key for _, row in ratings for key in row))
        first = {folded(key): key for key in reversed(keys)}
        require_size(len(first), len(ratings), self.origin)
        spelling = {key: first[folded(key)] for key in keys}
        rows: Sequence[Mapping[str, Any]] = [row for _, row in ratings]
        if len(first) < len(keys):
            respelled = [{spelling[key]: value for key, value in row.items()} for row in rows]
            if list(map(len, respelled)) == list(map(len, rows)):
                rows, keys = respelled, list(dict.fromkeys(spelling.values()))
        return headed(
            keys,
            [from_cells([row.get(key) for row in rows]) for key in keys],
            rows=[self.rows[index] for index, _ in ratings],
            row_word=self.row_word,
            origin=self.origin,
            name=self.name,
            format=known or self.format,
        )


def records_of(table: Table | Records) -> Records:
    """View a table's rows as objects of text, without their blank cells."""
    if isinstance(table, Records):
        return table
    cells = zip(*(column.cells() for column in table.columns.values()), strict=True)
    objects = [{key: cell for key, cell in zip(table.columns, row, strict=True) if cell} for row in cells]
    return Records(
        objects=objects, rows=table.rows, row_word=table.row_word, origin=table.origin, name=table.name
    )


def plain_table(records: Records, path: str | None = None) -> Table:
    """Make a column of each key, with "a.b" for nested ones, and a row of each entry of the list at `path`.

    With no path, a list that says whose ratings it holds gives the rows. `pandas.json_normalize` does the like,
    but stops at a record without the list, and rounds long integer ids beside a missing one.
    """
    flat = [dict(_flattened(record)) for record in records.objects]
    has_lists = any(lists_objects(value) for record in flat for value in record.values())
    if path and path.endswith(".*"):
        path = path.removesuffix(".*")
        flat = [_with_lists_joined(record, path) for record in flat]
    lists = list(
        dict.fromkeys(key for record in flat for key, value in record.items() if lists_objects(value))
    )
    if not path or not has_lists:
        rows = [(index, row) for index, record in enumerate(flat) for row in _rows(record, records.origin)]
    elif found := [key for key in lists if f"{folded(path)}.".startswith(f"{folded(key)}.")]:
        rows = [
            (index, row)
            for index, record in enumerate(flat)
            for row in _entries(record, path, records.origin, is_document=len(flat) == 1)
        ]
        if len(flat) == 1 and folded(found[0]) == folded(path):
            records = replace(records, rows=range(1, len(rows) + 1), row_word=f"{found[0]} entry")
            rows = list(enumerate(row for _, row in rows))
    else:
        raise RatingsError(f"there is no list of records {path!r}", suggestion(path, lists), records.origin)
    if not (rows := [(index, row) for index, row in rows if row]):
        raise wrong_file(records.origin, f"holds no ratings{f' under {path!r}' if path else ''}")
    return records.table(rows)


def _with_lists_joined(record: dict[str, Any], path: str) -> dict[str, Any]:
    """Make one list of all those under `path`. Each one's key is the criterion of its entries."""
    keys = [key for key, value in record.items() if key.startswith(f"{path}.") and lists_objects(value)]
    entries = [entry | {"criterion": key[len(path) + 1 :]} for key in keys for entry in record[key] if entry]
    return {key: value for key, value in record.items() if key not in keys} | {path: entries}


def _rows(record: dict[str, Any], origin: str) -> list[dict[str, Any]]:
    for key, value in record.items():
        if lists_ratings(value):
            parent = {name: cell for name, cell in record.items() if name != key}
            return _inheriting(value, parent, key, origin)
    return [{key: value for key, value in record.items() if value != []}]


def _entries(
    record: dict[str, Any], path: str, origin: str, *, is_document: bool = False
) -> list[dict[str, Any]]:
    """Follow a path, which may lead through several lists."""
    lists = [key for key, value in record.items() if lists_objects(value)]
    key = next((key for key in lists if f"{folded(path)}.".startswith(f"{folded(key)}.")), None)
    if key is None:
        return []
    entries = [dict(_flattened(entry)) for entry in record[key] if entry]
    rest = ".".join(path.split(".")[key.count(".") + 1 :])
    if rest or is_document:
        entries = [
            row
            for entry in entries
            for row in (_entries(entry, rest, origin) if rest else _rows(entry, origin))
        ]
    # The id of a whole document gives way to the entries' own.
    taken = {*lists, *(name for entry in entries for name in entry if is_document)}
    return _inheriting(
        entries,
        {name: cell for name, cell in record.items() if name not in taken and cell != []},
        key,
        origin,
    )


def _inheriting(
    entries: list[dict[str, Any]], parent: dict[str, Any], key: str, origin: str
) -> list[dict[str, Any]]:
    """An entry's field that its parent has too is named by its path, as in responses.status."""
    require_size(len(parent), len(entries), origin)
    texts = {name: cell_text(value) for name, value in parent.items()}
    return [
        texts | {f"{key}.{name}" if name in texts else name: value for name, value in entry.items()}
        for entry in entries
        if entry
    ]


def lists_objects(value: Any) -> bool:
    return (
        isinstance(value, list)
        and any(value)
        and all(entry is None or isinstance(entry, dict) for entry in value)
    )


def require_declared_list(records: Records, options: Options) -> None:
    """Ask where the scores seem to lie only in a list whose entries name a user."""
    first = {
        key: value for record in records.objects[:50] for key, value in _flattened(record) if value != []
    }
    lists = [
        key
        for key, value in first.items()
        if lists_objects(value) and any(_USER.search(bare(name)) for name, _ in _flattened(value[0] or {}))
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
        ask_which_list(lists, records.origin)


def lists_ratings(value: Any) -> bool:
    """Tell a list of objects that each say whose rating they are, or what of."""
    if not (isinstance(value, list) and value and all(isinstance(entry, dict) for entry in value)):
        return False
    return sum(map(is_usual, map(str, value[0]))) > 1 or any(bare(str(key)) in _WHOSE for key in value[0])


def _flattened(
    record: dict[str, Any], prefix: str = "", levels: int = _FLATTENED_LEVELS
) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and levels:
            yield from _flattened(value, f"{prefix}{key}.", levels - 1)
        else:
            yield f"{prefix}{key}", value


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
    return [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, dict)]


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


def ask_which_list(lists: list[str], origin: str) -> None:
    answers = {f"The entries of {key}": {"records": key} for key in lists}
    ask(
        "records",
        f"which list holds the ratings: {listed(lists)}?",
        f"Name it with {flag('records')}.",
        answers,
        origin,
    )
