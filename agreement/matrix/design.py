"""Who rated what: overlap between raters, pools of raters who share no item, and who read first."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from agreement.core import Ints
from agreement.matrix.parts import UNKNOWN_READ, Parts

# The attribute that names the strata of a drawn sample, whose weights restore their sizes.
STRATUM = "sampling_stratum"
# The largest share of the units that another physician may have read, if one is to count as the lead.
_SECOND_READER_SHARE = 0.9


def overlap(parts: Parts, raters: Ints) -> sparse.csr_array:
    """Count the units that each pair of the given raters both scored. The diagonal is each rater's own."""
    scored = ~np.isnan(parts.score)
    incidence = sparse.csc_array(
        (np.ones(scored.sum(), dtype=np.int64), (parts.rating_unit[scored], parts.rating_rater[scored])),
        shape=(len(parts.unit_item), len(parts.raters)),
    )[:, raters]
    incidence.data[:] = 1  # several runs count once
    return sparse.csr_array(incidence.T @ incidence)


def panel_pools(parts: Parts) -> list[tuple[str, ...]]:
    """Split the panel into pools that no shared unit connects, largest first."""
    panel = np.flatnonzero(parts.roles == "panel")
    if not len(panel):
        return []
    count, pool = connected_components(overlap(parts, panel), directed=False)
    return sorted(
        (tuple(parts.raters[panel[pool == index]]) for index in range(count)), key=len, reverse=True
    )


def reads_after_lead(parts: Parts) -> Ints | None:
    """Return the order of reads that a lead grader implies, or None if there is no lead.

    The lead is the one physician who read every unit, where the others read a part. The order of two or more
    others on one unit stays unknown.
    """
    on_panel = (parts.roles == "panel")[parts.rating_rater]
    unit, rater = parts.rating_unit[on_panel], parts.rating_rater[on_panel]
    if len(parts.runs):
        unit, rater = np.divmod(np.unique(unit * len(parts.raters) + rater), len(parts.raters))
    n_reads, n_read = np.bincount(unit, minlength=len(parts.unit_item)), np.bincount(rater, minlength=2)
    second, most = np.sort(n_read)[-2:]
    if most < np.count_nonzero(n_reads) or not 0 < second <= _SECOND_READER_SHARE * most:
        return None
    others = np.where(on_panel & (n_reads[parts.rating_unit] == 2), 1, UNKNOWN_READ)
    return np.where(parts.rating_rater == n_read.argmax(), 0, others)
