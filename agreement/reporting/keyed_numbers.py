"""Numbers that know their place in the JSON results.

Sections are written from a copy of the results with such numbers. So a number in the text, its LaTeX macro and its
JSON entry are one and the same.
"""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from agreement.core import Grouped, json_keys, key_steps
from agreement.reporting.document import Key
from agreement.study import Record

# No section shows this, and it is computed only when it is asked for.
_UNSHOWN = {"selection"}


class KeyedFloat(float):
    key: Key = ()


class KeyedInt(int):
    key: Key = ()


def keyed(part: Any, key: Key = ()) -> Any:
    """Return a copy in which every number carries its place in the JSON results."""
    if part is None or isinstance(part, (str, bool, np.bool_)):
        return part
    if isinstance(part, (float, np.floating, int, np.integer)):
        number = KeyedInt(part) if isinstance(part, (int, np.integer)) else KeyedFloat(part)
        number.key = key
        return number
    if isinstance(part, (list, tuple)):
        return tuple(keyed(value, (*key, str(index))) for index, value in enumerate(part))
    if names := vars(part) if isinstance(part, Record) else json_keys(part.__class__):
        record = copy.copy(part)
        # A method's value is in the JSON, and the copy keeps the method.
        members = {
            name: member
            for name in names
            if name not in _UNSHOWN and not callable(member := getattr(part, name))
        }
        vars(record).update({name: keyed(member, (*key, name)) for name, member in members.items()})
        return record
    if isinstance(part, pd.DataFrame):
        cells, columns = part.to_numpy(object, copy=True), [key_steps(name) for name in part.columns]
        for row, label in zip(cells, map(key_steps, part.index), strict=True):
            for position, column in enumerate(columns):
                row[position] = keyed(row[position], (*key, *label, *column))
        return pd.DataFrame(cells, index=part.index, columns=part.columns, dtype=object)
    if isinstance(part, Grouped):
        return Grouped(keyed(dict(part), key), part.by)
    if isinstance(part, Mapping):
        return {label: keyed(value, (*key, *key_steps(label))) for label, value in part.items()}
    return part
