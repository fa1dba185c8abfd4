"""Records, as JSON holds them, and the table that they make."""

import ast
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from agreement.core import RatingsError, suggestion
from agreement.readers.column import cell_text, from_cells, stripped
from agreement.readers.findings import wrong_file
from agreement.readers.headers import bare, folded, is_usual
from agreement.readers.limits import require_size
from agreement.readers.table import Format, Source, Table, headed

Record: TypeAlias = dict[str, Any]
_FLATTENED_LEVELS = 5
_RATER_KEY = re.compile("(rater|annotator|grader|reviewer)(id)?")


@dataclass(frozen=True, kw_only=True)
class Records(Source):
    """Objects, each with its line or its number in the file."""

    objects: Sequence[Record]
    row_word: str = "record"

    def keys(self) -> list[str]:
        return keys_of(self.objects)

    def table(self, rows_by_record: Iterable[Iterable[Record]], known: Format | None = None) -> Table:
        """Make a table of each record's rows. Keys that differ in letter case are one column, unless a row has both."""
        placed = [
            (place, row) for place, own in zip(self.rows, rows_by_record, strict=True) for row in own if row
        ]
        if not placed:
            raise wrong_file(self.origin, "holds no ratings")
        places, rows = zip(*placed, strict=True)
        keys = keys_of(rows)
        first = {folded(key): key for key in reversed(keys)}
        require_size(len(first), len(rows), self.origin)
        if len(first) < len(keys) and all(len(set(map(folded, row))) == len(row) for row in rows):
            rows = tuple({first[folded(key)]: value for key, value in row.items()} for row in rows)
            keys = keys_of(rows)
        return headed(
            keys,
            [from_cells([row.get(key) for row in rows]) for key in keys],
            rows=list(places),
            row_word=self.row_word,
            origin=self.origin,
            name=self.name,
            format=known or self.format,
        )


def keys_of(objects: Iterable[Record]) -> list[str]:
    return list(dict.fromkeys(key for record in objects for key in record))


def records_of(table: Table | Records) -> Records:
    """View a table's rows as objects of text, without their blank cells."""
    if isinstance(table, Records):
        return table
    cells = zip(*(column.cells() for column in table.columns.values()), strict=True)
    objects = [{key: cell for key, cell in zip(table.columns, row, strict=True) if cell} for row in cells]
    return Records(
        objects=objects, rows=table.rows, row_word=table.row_word, origin=table.origin, name=table.name
    )


def plain_table(records: Records, path: str = "") -> Table:
    """Make a column of each key, with "a.b" for nested ones, and a row of each entry of the list at `path`.

    With no path, a list that says whose ratings it holds gives the rows. `pandas.json_normalize` does the like,
    but stops at a record without the list, and rounds long integer ids beside a missing one.
    """
    flat = [flattened(record) for record in records.objects]
    lists = keys_of(map(lists_in, flat))
    if not path or not lists:  # a file without lists may be read beside one that has them
        return records.table(_rated_rows(record, records.origin) for record in flat)
    if not (found := [key for key in lists if is_on_path(key, path)]):
        raise RatingsError(f"there is no list of records {path!r}", suggestion(path, lists), records.origin)
    if len(flat) > 1 or path.endswith(".*"):
        return records.table(_rows_at(record, path, records.origin) for record in flat)
    # A lone record is the whole document. Its entries are the records, and its id gives way to theirs.
    entries = [flattened(entry or {}) for entry in flat[0][found[0]]]
    shared = without(flat[0], [*lists, *keys_of(entries)])
    objects = _inheriting(entries, shared, found[0], records.origin)
    inner = replace(records, objects=objects, rows=range(1, len(objects) + 1), row_word=f"{found[0]} entry")
    return plain_table(inner, _after(found[0], path))


def with_json_opened(table: Table, parsers: Mapping[str, Callable[[str], Any]], path: str = "") -> Table:
    """Parse the cells of some columns, and flatten them as if the table were JSON."""
    records = records_of(table)
    objects = [{key: parsers.get(key, str)(cell) for key, cell in row.items()} for row in records.objects]
    inner = plain_table(replace(records, objects=objects), path)
    return replace(table, columns=inner.columns, rows=inner.rows)


def is_on_path(key: str, path: str) -> bool:
    """Tell whether a dotted path leads to this key or through it. A final ``*`` stands for any key."""
    key, path = f"{folded(key)}.", f"{folded(path)}."
    return path.startswith(key) or (path.endswith(".*.") and key.startswith(path.removesuffix("*.")))


def _after(key: str, path: str) -> str:
    return ".".join(path.split(".")[key.count(".") + 1 :])


def _rated_rows(record: Record, origin: str) -> list[Record]:
    for key, value in record.items():
        if lists_ratings(value):
            return _inheriting(value, without(record, [key]), key, origin)
    return [{key: value for key, value in record.items() if value != []}]


def _rows_at(record: Record, path: str, origin: str) -> list[Record]:
    """Follow a path, which may lead through several lists. Under a final ``*``, each list's key is the criterion."""
    lists, rows = lists_in(record), []
    for key in (key for key in lists if is_on_path(key, path)):
        entries, name = [flattened(entry) for entry in lists[key] if entry], key
        if rest := _after(key, path):
            entries = [row for entry in entries for row in _rows_at(entry, rest, origin)]
        elif path.endswith(".*"):
            name = path.removesuffix(".*")
            entries = [entry | {"criterion": _after(name, key)} for entry in entries]
        rows += _inheriting(entries, without(record, lists), name, origin)
    return rows


def _inheriting(entries: list[Record], parent: Record, key: str, origin: str) -> list[Record]:
    """An entry's field that its parent has too is named by its path, as in responses.status."""
    require_size(len(parent), len(entries), origin)
    texts = {name: cell_text(value) for name, value in parent.items() if value != []}
    return [
        texts | {f"{key}.{name}" if name in texts else name: value for name, value in entry.items()}
        for entry in entries
        if entry
    ]


def lists_in(record: Record) -> Record:
    """Return the fields that list objects."""
    return {
        key: value
        for key, value in record.items()
        if isinstance(value, list)
        and any(value)
        and all(entry is None or isinstance(entry, dict) for entry in value)
    }


def lists_ratings(value: Any) -> bool:
    """Tell a list of objects that each say whose rating they are, or what of."""
    if not (isinstance(value, list) and value and all(isinstance(entry, dict) for entry in value)):
        return False
    keys = list(map(str, value[0]))
    return sum(map(is_usual, keys)) > 1 or any(_RATER_KEY.fullmatch(bare(key)) for key in keys)


def flattened(record: Record) -> Record:
    return dict(_leaves(record, "", _FLATTENED_LEVELS))


def _leaves(record: Record, prefix: str, levels: int) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and levels:
            yield from _leaves(value, f"{prefix}{key}.", levels - 1)
        else:
            yield f"{prefix}{key}", value


def without(record: Record, keys: Iterable[str]) -> Record:
    dropped = set(keys)
    return {key: value for key, value in record.items() if key not in dropped}


def nested(value: Any) -> Any:
    """Undo the text form that a list or an object takes in a CSV. Anything else passes through."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
        # pandas writes Python's own notation, with a bare nan for a missing number.
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(re.sub(r"(?<=: )nan(?=[,}])", "None", value.strip()))
    return value


def list_in(value: Any) -> list[Any]:
    """Return the entries of a field that should hold a list. A lone object is a list of one."""
    value = nested(value)
    return value if isinstance(value, list) else [value] if isinstance(value, dict) else []


def objects_in(value: Any) -> list[Record]:
    return [entry for entry in list_in(value) if isinstance(entry, dict)]


def object_in(value: Any) -> Record:
    return value if isinstance(value, dict) else next(iter(objects_in(value)), {})


def text_of(record: Mapping[str, Any], key: str) -> str:
    """Return a field as text, the same whether the file held 7, 7.0 or "7.0"."""
    text = stripped(cell_text(record.get(key)))
    return text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text


def number_in(value: Any) -> float | None:
    """Return a finite number, or None."""
    with suppress(ValueError):
        if math.isfinite(number := float(cell_text(value).replace(",", "."))):
            return number
    return None
