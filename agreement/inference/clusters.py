"""A second unit of sampling, crossed with cases or holding them.

Deleting clusters shows the variance that they share and that of each case within each cluster. Deleting cases has
counted the second already, so it is taken off (Cameron, Gelbach and Miller 2011).
"""

from dataclasses import dataclass

import numpy as np

from agreement.core import Ints
from agreement.inference.sample import Sample


@dataclass(frozen=True)
class Clusters:
    """Each unit's cluster, and its cell: its case within that cluster. Units in no cluster stay with their case."""

    of_unit: Ints
    cell_of_unit: Ints
    count: int


def clusters_of(sample: Sample) -> Clusters | None:
    """Return None if there are no clusters, or if each lies within one case, where cases allow for them."""
    if (cluster := sample.unit_cluster) is None:
        return None
    used = (sample.raters_per_unit > 0) & (cluster >= 0)
    cell = (cluster.astype(np.int64) + 1) * sample.n_cases + sample.unit_case
    count = len(np.unique(cluster[used]))
    if count == len(np.unique(cell[used])):
        return None
    return Clusters(np.where(cluster < 0, -1 - sample.unit_case, cluster), cell, count)
