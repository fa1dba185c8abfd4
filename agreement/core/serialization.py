"""Results as plain JSON values.

A record's JSON holds its public dataclass fields, and the members that are marked `in_json`.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from agreement.core.notes import Note

_Method = TypeVar("_Method", bound=Callable[..., Any])
# The metadata of a public field that the JSON leaves out.
NOT_IN_JSON = {"json": False}
_CODED = ("notes", "cautions")


def in_json(method: _Method) -> _Method:
    """Add a method's value to its record's JSON. On a property, it goes below ``@property``."""
    vars(method)["in_json"] = True
    return method


@cache
def json_keys(record: type) -> tuple[str, ...]:
    """Return the names that a class's JSON holds. There are none unless it is a record."""
    declared = fields(record) if is_dataclass(record) else ()
    names = [field.name for field in declared if field.metadata.get("json", not field.name.startswith("_"))]
    for base in record.__mro__:
        for name, member in vars(base).items():
            if hasattr(getattr(member, "fget", None) or getattr(member, "func", member), "in_json"):
                names.append(name)
    return tuple(dict.fromkeys(names))


def key_steps(label: object) -> tuple[str, ...]:
    return tuple(map(str, label)) if isinstance(label, tuple) else (str(label),)


def to_json(value: Any) -> Any:
    """Return plain JSON values. Tuple keys and a table's index nest, and an undefined number is None.

    A note loses the ids and cells that it quotes. A class with a ``__json__`` method gives its own value.
    """
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Note):
        return str(Note(value.code, value.text, value.is_warning, value.advice))
    if isinstance(value, str):
        return str(value)
    if hasattr(type(value), "__json__"):
        return value.__json__()
    if keys := json_keys(value.__class__):
        members = {key: member() if callable(member := getattr(value, key)) else member for key in keys}
        codes = {f"{key[:-1]}_codes": [note.code for note in members[key]] for key in _CODED if key in keys}
        return to_json(members | codes)
    if isinstance(value, pd.DataFrame):
        value = dict(zip(value.index, value.to_dict("records"), strict=True))
    if isinstance(value, Mapping | pd.Series):
        nested: dict[str, Any] = {}
        for label, entry in value.items():
            *outer, last = key_steps(label)
            place = nested
            for step in outer:
                place = place.setdefault(step, {})
            place[last] = to_json(entry)
        return nested
    if isinstance(value, list | tuple):
        return [to_json(entry) for entry in value]
    return None if value is pd.NA else value
