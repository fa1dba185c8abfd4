"""Dividing items into strata, and sharing a sample among those."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agreement.core import Floats, Ints, Labels, RatingsError, suggestion
from agreement.matrix import Parts, id_text, labels, labels_of, unit_column

_NO_SCORE = "no score"
_MOST_VALUES = 11
_BANDS = 5
MOST_CRITERIA = 12
# With one item, a stratum would show nothing of its own variation.
_LEAST = 2


def item_strata(parts: Parts, by: str | None) -> Labels:
    """Name each item's stratum. An item that its criteria place in several goes to the rarest."""
    if by is None:
        return labels(["all"] * len(parts.items))
    if by in parts.raters:
        of_unit = _by_score(parts, by)
    else:
        try:
            values = unit_column(parts, by)
        except RatingsError:
            choices = [*parts.raters[parts.roles == "judge"], *parts.attributes]
            raise RatingsError(f"there is no judge or attribute {by!r}", suggestion(by, choices)) from None
        of_unit = _named(values, "(missing)")
    cells = pd.DataFrame({"item": parts.unit_item, "stratum": of_unit}).drop_duplicates()
    cells["size"] = cells.groupby("stratum")["item"].transform("size")
    return labels(cells.sort_values(["item", "size", "stratum"]).drop_duplicates("item")["stratum"])


def _by_score(parts: Parts, judge: str) -> Labels:
    """Name each unit's stratum by the judge's score in its first run that gave one."""
    own = np.flatnonzero((parts.raters[parts.rating_rater] == judge) & np.isfinite(parts.score))
    own = own[np.argsort(parts.rating_run[own], kind="stable")]
    units, first = np.unique(parts.rating_unit[own], return_index=True)
    score = np.full(len(parts.unit_item), np.nan)
    score[units] = parts.score[own[first]]
    scales = [parts.judge_scales.get(judge, scale) for scale in parts.scales]
    is_rubric = len(scales) > MOST_CRITERIA
    if is_rubric and all(scale.has_order for scale in scales):
        return _named(pd.Series(score).groupby(parts.unit_item).transform("mean").to_numpy(), _NO_SCORE)
    names = np.empty(len(score), dtype=object)
    for scale, rows in zip(scales, units_of_each(parts.unit_criterion), strict=True):
        values = score[rows]
        if scale.has_words and np.isin(values[np.isfinite(values)], scale.values).all():
            names[rows] = _named(labels_of(scale, values), _NO_SCORE)
        else:
            names[rows] = _named(_shares(parts, judge, rows, values), _NO_SCORE)
    if len(scales) == 1 or is_rubric:
        return names
    return labels(np.where(np.isnan(score), _NO_SCORE, parts.criteria[parts.unit_criterion] + ": " + names))


def units_of_each(codes: Ints) -> list[Ints]:
    """List the units of each item or criterion, given each unit's code."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def _shares(parts: Parts, judge: str, units: Ints, scores: Floats) -> Floats:
    """Where maxima differ, 3 of 3 is unlike 3 of 10."""
    if parts.max_score is None or judge in parts.judge_scales or not np.ptp(parts.max_score[units]) > 0:
        return scores
    return np.asarray(scores / parts.max_score[units], dtype=float)


def _named(values: NDArray[Any], blank: str) -> Labels:
    """Each value is a stratum. Many numbers go in bands of equal width, so that a thin tail is a small stratum."""
    known = ~pd.isna(values) & (values != "")
    names = labels([blank] * len(values))
    if values.dtype.kind == "f" and len(np.unique(values[known])) > _MOST_VALUES:
        edges = np.linspace(values[known].min(), values[known].max(), _BANDS + 1)
        digits = next(n for n in range(3, 18) if n == 17 or len({f"{x:.{n}g}" for x in edges}) > _BANDS)
        bands = labels(f"{edges[i]:.{digits}g} to {edges[i + 1]:.{digits}g}" for i in range(_BANDS))
        names[known] = bands[np.searchsorted(edges[1:-1], values[known], side="right")]
    else:
        names[known] = labels(
            f"{x:.4g}" if isinstance(x, float) and x % 1 else id_text(x) for x in values[known]
        )
    return names


def merged_to_fit(strata: Labels, n: int) -> tuple[Labels, int]:
    """Merge the smallest strata until each can have its least share of `n`. Return how many were merged."""
    names, code, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    needed = np.minimum(sizes, _LEAST)
    if needed.sum() <= n or len(names) == 1:
        return strata, 0
    order = np.argsort(sizes, kind="stable")
    fits = needed.sum() - np.cumsum(needed[order]) + np.minimum(np.cumsum(sizes[order]), _LEAST) <= n
    count = int(fits.argmax()) + 1 if fits.any() else len(names)
    names[order[:count]] = f"({count} small strata)"
    return names[code], count


def allocation(
    sizes: Sequence[int], shares: Sequence[float], n: int, graded: Sequence[int] | None = None
) -> Ints:
    """Share `n` by Webster's rounding, within each stratum's size, on top of what is `graded` already."""
    taken = np.maximum(np.minimum(sizes, min(_LEAST, n)), graded or 0)
    # Each further item of a stratum has a priority, and the highest are drawn.
    stratum = np.repeat(np.arange(len(sizes)), np.subtract(sizes, taken))
    before = np.concatenate([np.arange(*ends) for ends in zip(taken, sizes, strict=True)])
    order = np.argsort(-np.asarray(shares)[stratum] / (before + 0.5), kind="stable")
    return np.asarray(taken + np.bincount(stratum[order[: max(n - taken.sum(), 0)]], minlength=len(sizes)))
