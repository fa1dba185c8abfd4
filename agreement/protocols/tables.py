"""Building the protocols' tables and notes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from agreement.core import Bools, Note, Notes, RatingsError
from agreement.inference import Sample
from agreement.matrix import Parts, unit_groups


def indexed(rows: Mapping[tuple[Any, ...], Mapping[str, Any]], names: Sequence[str]) -> pd.DataFrame:
    """Make a table from rows by key."""
    if not rows:
        return pd.DataFrame(columns=["value", "low", "high"], dtype=float)
    index = pd.MultiIndex.from_tuples(list(rows), names=list(names))
    return pd.DataFrame(list(rows.values()), index=index if len(names) > 1 else index.get_level_values(0))


def distinct(notes: Iterable[Note]) -> Notes:
    """Drop repeats, and put the warnings first."""
    return tuple(sorted(dict.fromkeys(notes), key=lambda note: not note.is_warning))


def require_known(sample: Sample) -> Sample:
    """Refuse a sample whose graded items cannot stand for the rest."""
    if (why := sample.unknown) is not None:
        raise RatingsError(why.text[0].lower() + why.text[1:].rstrip("."), why.advice)
    return sample


def key_of(group: Any) -> tuple[Any, ...]:
    return group if isinstance(group, tuple) else (group,)


def groups_or_whole(parts: Parts, by: Sequence[str], key: object) -> list[tuple[Any, Bools]]:
    """Return the groups of units or, with no names to group by, all units under one key."""
    return list(unit_groups(parts, by)) if by else [(key, np.ones(len(parts.unit_item), dtype=bool))]
