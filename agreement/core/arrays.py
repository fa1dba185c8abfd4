"""Short names for array types, and sums by group."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = NDArray[np.object_]


def sum_by(group: Ints, values: Floats | None, size: int = 0) -> Floats:
    """Sum the values, or count the entries, of each group. Floats even where there are no entries."""
    return np.bincount(group, values, size).astype(float, copy=False)
