"""The results as JSON values, and each number's place among them.

Sections are written from a copy of the results whose numbers know their place. So a number in the text, its LaTeX
macro and its JSON entry are one and the same.
"""

import copy
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from agreement.reporting.document import Key

Part = TypeVar("Part")


class KeyedFloat(float):
    key: Key = ()


class KeyedInt(int):
    key: Key = ()


def _steps(label: object) -> Key:
    return tuple(map(str, label)) if isinstance(label, tuple) else (str(label),)


def _is_record(part: object) -> bool:
    return is_dataclass(part) and not isinstance(part, type)


def to_json(part: Any) -> Any:
    """Return plain JSON values. Tuple keys and a table's index nest, and an undefined number is None."""
    if isinstance(part, np.generic | np.ndarray):
        part = part.tolist()
    if _is_record(part):
        return {field.name: to_json(getattr(part, field.name)) for field in fields(part)}
    if isinstance(part, pd.DataFrame):
        part = dict(zip(part.index, part.to_dict("records"), strict=True))
    if isinstance(part, Mapping | pd.Series):
        nested: dict[str, Any] = {}
        for label, value in part.items():
            *outer, last = _steps(label)
            place = nested
            for step in outer:
                place = place.setdefault(step, {})
            place[last] = to_json(value)
        return nested
    if isinstance(part, list | tuple):
        return [to_json(value) for value in part]
    if isinstance(part, float):
        return float(part) if math.isfinite(part) else None
    return None if part is pd.NA else part


def keyed(part: Part, key: Key = ()) -> Part:
    """Return a copy in which every number carries its place in `to_json`'s result."""
    return _keyed(part, key)  # type: ignore[no-any-return]


def _keyed(part: Any, key: Key) -> Any:
    if isinstance(part, str | bool | np.bool_):
        return part
    if isinstance(part, float | np.floating | int | np.integer):
        number = KeyedInt(part) if isinstance(part, int | np.integer) else KeyedFloat(part)
        number.key = key
        return number
    if _is_record(part):
        record = copy.copy(part)
        for field in fields(part):
            object.__setattr__(record, field.name, _keyed(getattr(part, field.name), (*key, field.name)))
        return record
    if isinstance(part, pd.DataFrame):
        cells = np.empty(part.shape, dtype=object)
        for row, (label, *values) in enumerate(part.itertuples(name=None)):
            for column, (name, value) in enumerate(zip(part.columns, values, strict=True)):
                cells[row, column] = _keyed(value, (*key, *_steps(label), *_steps(name)))
        return pd.DataFrame(cells, index=part.index, columns=part.columns, dtype=object)
    if isinstance(part, Mapping):
        return {label: _keyed(value, (*key, *_steps(label))) for label, value in part.items()}
    if isinstance(part, list | tuple):
        return tuple(_keyed(value, (*key, str(index))) for index, value in enumerate(part))
    return part
