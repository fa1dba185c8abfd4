"""Items with the same scores from the same raters, gathered so that each is computed once."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from agreement.bayes.study import Study
from agreement.core import Floats, Ints, sum_by


@dataclass(frozen=True)
class Patterns:
    """The distinct sets of rows that items have, sorted. A row is whatever the caller tells scores apart by.

    Pattern ``p`` has the rows ``rows[start[p]:start[p + 1]]``. An item with repeated runs has one pattern for
    each run, and they share its weight. ``of_item[run]`` is each item's pattern in that run,
    and ``item_weight[run]`` is the weight that it gives it.
    """

    rows: Ints
    start: Ints
    weight: Floats
    of_item: Ints
    item_weight: Floats

    def by_item(self, log_likelihood: Floats) -> Floats:
        """Return each item's term of the whole log likelihood, given each pattern's unweighted one."""
        return np.asarray((self.item_weight * log_likelihood[self.of_item]).sum(axis=0))


def find_patterns(study: Study, row_of_score: Ints) -> Patterns:
    """Gather the study's items into patterns."""
    first = study.first_runs
    item, n_runs = study.item[first], study.n_runs[first]
    item_runs = np.zeros(study.n_items, dtype=np.int64)
    np.maximum.at(item_runs, item, n_runs)
    bounds = np.searchsorted(item, np.arange(study.n_items + 1)).tolist()

    keys: list[tuple[int, ...]] = []
    # Runs are staggered between raters, because those with one number may share an occasion, and its errors.
    for run in range(item_runs.max()):
        rows = row_of_score[first + (run % item_runs[item] + study.rater[first]) % n_runs].tolist()
        keys += [tuple(rows[low:high]) for low, high in pairwise(bounds)]
    distinct = sorted(set(keys))
    number = {key: index for index, key in enumerate(distinct)}
    of_item = np.array([number[key] for key in keys]).reshape(-1, study.n_items)
    share = (np.arange(len(of_item))[:, None] < item_runs) / item_runs * study.weight
    return Patterns(
        rows=np.array([row for key in distinct for row in key]),
        start=np.cumsum([0, *map(len, distinct)]),
        weight=sum_by(of_item.ravel(), share.ravel()),
        of_item=of_item,
        item_weight=share,
    )


def views_of(rater: Ints, unit: Ints) -> tuple[Ints, Ints]:
    """Number each rater's view of each case or cluster. Return each view's rater, and each score's view or -1."""
    view = np.full(len(rater), -1)
    pairs, view[unit >= 0] = distinct_rows(rater[unit >= 0], unit[unit >= 0])
    return pairs[:, 0], view


def distinct_rows(*columns: Ints) -> tuple[Ints, Ints]:
    """Return a table's distinct rows, sorted, and the number of each original row among them."""
    code = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        values, rank = np.unique(column, return_inverse=True)
        _, first, code = np.unique(code * len(values) + rank, return_index=True, return_inverse=True)
    return np.column_stack(columns)[first].astype(np.int64), code
