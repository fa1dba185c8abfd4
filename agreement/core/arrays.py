"""Sums by group."""

import numpy as np

from agreement.core.types import Floats, Ints


def sum_by(group: Ints, values: Floats | None, size: int = 0) -> Floats:
    """Sum the values, or count the entries, of each group. Floats even where there are no entries."""
    return np.bincount(group, values, size).astype(float, copy=False)
