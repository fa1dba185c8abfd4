"""Which physicians graded which groups: whether that was left to chance, and which groups it leaves comparable."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import fdtrc

from agreement.core import Bools, Floats, Ints, sum_by
from agreement.inference.sample import Sample, numbered
from agreement.inference.sums import ZERO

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


def linked_groups(first: Ints, second: Ints, case: Ints, n_groups: int) -> Ints:
    """Number the sets of groups that edges connect. Nodes past the groups, such as physicians, only link them.

    A connection must survive the deletion of any one case, or the jackknife could not measure its uncertainty.
    """
    n_nodes = max(n_groups, int(second.max()) + 1)
    edge, keys = numbered(first * n_nodes + second)
    ends = np.array(np.divmod(keys, n_nodes))

    def components(kept: Bools) -> Ints:
        graph = sparse.coo_array(
            (np.ones(kept.sum()), tuple(ends[:, kept].astype(np.int32))), (n_nodes, n_nodes)
        )
        return np.asarray(connected_components(graph, directed=False)[1][:n_groups])

    edge, edge_case = np.unique([edge, case], axis=1)
    only_case = np.where(np.bincount(edge) == 1, sum_by(edge, edge_case.astype(float)), -1)
    is_leaf = (ends[1] >= n_groups) & (np.bincount(ends[1])[ends[1]] == 1)
    deleted = np.unique(only_case[(only_case >= 0) & ~is_leaf])
    labels = np.array([components(only_case != each) for each in (np.inf, *deleted)])
    # A group with one case has no interval anyway, so it goes with a group that it is connected to.
    node_cases = np.unique([np.r_[first, second], np.tile(case, 2)], axis=1)
    n_cases = np.bincount(node_cases[0], minlength=n_groups)[:n_groups]
    largest = [np.argmax(np.where(labels[0] == label, n_cases, -1)) for label in labels[0]]
    labels = np.where(n_cases < 2, labels[:, largest], labels)
    return np.unique(labels, axis=1, return_inverse=True)[1].ravel()
