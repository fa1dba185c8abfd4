"""Which physicians graded which groups: whether that was left to chance, and which groups it leaves comparable."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import fdtrc

from agreement.core import Floats, Ints, sum_by
from agreement.inference import ZERO, Sample, numbered

# Past this many entries in the table of cases by groups by physicians, cases are merged.
_MOST_ENTRIES = 2_000_000
_FEWEST_MERGED = 100


def assignment_p_value(panel: Sample, group: Ints) -> float:
    """Test that the physician is independent of the group, given for each rating.

    This is Pearson's chi-squared test with the second-order correction of Rao and Scott (1984) for cases, as an F test.
    """
    (group, groups), (rater, raters) = numbered(group), numbered(panel.rater)
    shape = len(groups), len(raters)
    if min(shape) < 2:
        return 1.0
    size = shape[0] * shape[1]
    case = numbered(panel.case)[0] % max(_FEWEST_MERGED, _MOST_ENTRIES // size)
    n_cases = int(case.max()) + 1
    cell = case * size + group * shape[1] + rater
    tables = sum_by(cell, panel.share / panel.share.sum(), n_cases * size).reshape(n_cases, *shape)
    by_group, by_rater = tables.sum(axis=2, keepdims=True), tables.sum(axis=1, keepdims=True)
    rows, columns, sizes = by_group.sum(axis=0), by_rater.sum(axis=0), by_group.sum(axis=1, keepdims=True)
    expected = rows * columns
    residuals = (tables - rows * by_rater - by_group * columns + sizes * expected) / np.sqrt(expected)
    total = residuals.sum(axis=0)
    if (statistic := float((total**2).sum())) < ZERO:
        return 1.0
    influence: Floats = (residuals - sizes * total).reshape(n_cases, size)
    if (trace := float((influence**2).sum())) < ZERO * statistic:  # every case is out of balance alike
        return 0.0
    gram = influence.T @ influence if size < n_cases else influence @ influence.T
    degrees = trace**2 / float((gram**2).sum())
    return float(fdtrc(degrees, degrees * (n_cases - 1), statistic / trace * (1 - 1 / n_cases)))


def linked_groups(panel: Sample, group: Ints, n_groups: int) -> Ints:
    """Number the sets of groups that shared physicians connect.

    A connection must survive the deletion of any one case, or the jackknife could not measure its uncertainty.
    """
    n_nodes = n_groups + len(panel.raters)
    edge, keys = numbered(group * n_nodes + n_groups + panel.rater)
    ends = np.array(np.divmod(keys, n_nodes))

    def components(edges: Ints) -> Ints:
        graph = sparse.coo_array((np.ones(edges.shape[1]), tuple(edges.astype(np.int32))), (n_nodes, n_nodes))
        return np.asarray(connected_components(graph, directed=False)[1][:n_groups])

    edge, case = np.unique([edge, panel.case], axis=1)
    only_case = np.where(np.bincount(edge) == 1, sum_by(edge, case.astype(float)), -1)
    # A physician who graded one group links nothing.
    only_case[np.bincount(ends[1])[ends[1]] == 1] = -1
    labels = np.array(
        [
            components(ends),
            *(components(ends[:, only_case != c]) for c in np.unique(only_case[only_case >= 0])),
        ]
    )
    # A group with one case has no interval anyway, so it goes with a group that it is connected to.
    n_cases = np.bincount(np.unique([group, panel.case], axis=1)[0], minlength=n_groups)
    largest = [np.argmax(np.where(labels[0] == label, n_cases, -1)) for label in labels[0]]
    labels = np.where(n_cases < 2, labels[:, largest], labels)
    return np.unique(labels, axis=1, return_inverse=True)[1].ravel()
