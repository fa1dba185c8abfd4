"""Numbers that know their place in the JSON results.

Sections are written from a copy of the results with such numbers. So a number in the text, its LaTeX macro and its
JSON entry are one and the same.
"""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from agreement.reporting.document import Key
from agreement.study import JSON_KEYS, key_steps


class KeyedFloat(float):
    key: Key = ()


class KeyedInt(int):
    key: Key = ()


def keyed(part: Any, key: Key = ()) -> Any:
    """Return a copy in which every number carries its place in the JSON results."""
    if isinstance(part, str | bool | np.bool_):
        return part
    if isinstance(part, float | np.floating | int | np.integer):
        number = KeyedInt(part) if isinstance(part, int | np.integer) else KeyedFloat(part)
        number.key = key
        return number
    if names := JSON_KEYS.get(type(part)):
        record = copy.copy(part)
        vars(record).update({name: keyed(getattr(part, name), (*key, name)) for name in names})
        return record
    if isinstance(part, pd.DataFrame):
        cells = np.empty(part.shape, dtype=object)
        for row, (label, *values) in enumerate(part.itertuples(name=None)):
            for column, (name, value) in enumerate(zip(part.columns, values, strict=True)):
                cells[row, column] = keyed(value, (*key, *key_steps(label), *key_steps(name)))
        return pd.DataFrame(cells, index=part.index, columns=part.columns, dtype=object)
    if isinstance(part, Mapping):
        return {label: keyed(value, (*key, *key_steps(label))) for label, value in part.items()}
    if isinstance(part, list | tuple):
        return tuple(keyed(value, (*key, str(index))) for index, value in enumerate(part))
    return part
