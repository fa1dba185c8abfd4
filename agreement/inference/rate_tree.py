"""Finding the strata in which items were chosen at different rates, by a conditional inference tree.

Every candidate split is a 2 x 2 table of chosen against not chosen. Its Mantel-Haenszel statistic allows for cases by
a Rao-Scott design effect, and a node's splits are tested together by Simes's rule (Hothorn, Hornik and Zeileis 2006).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from agreement.core import Bools, Floats, Ints, sum_by
from agreement.inference.sample import numbered

_DECILES = np.linspace(0.1, 0.9, 9)
MOST_LABELS = 20
_SPLIT_LEVEL = 0.05
# A stratum with fewer chosen items gets an extreme weight, or none, so it needs this much evidence.
_FEWEST_CHOSEN, _STRONG_LEVEL = 3, 0.001


@dataclass(frozen=True)
class Covariate:
    """What the choice of each row may have depended on. NaN is unknown."""

    name: str
    values: Floats
    ordered: bool
    show: Callable[[float], str] = "{:.4g}".format


@dataclass(frozen=True)
class Rows:
    """Items that were or were not chosen. An item whose first read is uncertain has a weighted row for each."""

    chosen: Bools
    weight: Floats
    # Each row's unit, item and case. The choice may have been made for any of them as a whole.
    nesting: tuple[Ints, ...]

    def at(self, index: Ints) -> "Rows":
        return Rows(self.chosen[index], self.weight[index], tuple(level[index] for level in self.nesting))


@dataclass(frozen=True)
class Stratum:
    """A leaf of the tree: its rows, and the covariates that define it."""

    index: Ints
    path: tuple[Covariate, ...] = ()

    def describe(self) -> str:
        phrases = []
        for covariate in {covariate.name: covariate for covariate in self.path}.values():
            values, everywhere = (np.unique(v) for v in (covariate.values[self.index], covariate.values))
            values = values[~np.isnan(values)]
            if not len(values):
                which = "missing"
            elif len(values) == 1 or not covariate.ordered:
                which = " or ".join(map(covariate.show, values))
            elif values[0] == everywhere[0]:
                which = f"{covariate.show(values[-1])} or less"
            elif values[-1] == np.nanmax(everywhere):
                which = f"{covariate.show(values[0])} or more"
            else:
                which = f"{covariate.show(values[0])} to {covariate.show(values[-1])}"
            phrases.append(f"{covariate.name} is {which}")
        return " and ".join(phrases)


@dataclass(frozen=True)
class _Split:
    p_value: float
    statistic: float
    covariate: Covariate
    side: Bools


def independence_p(rows: Rows, covariates: Sequence[Covariate], block: Ints) -> float:
    """Test that, within blocks, being chosen is independent of the covariates."""
    return _simes(list(_splits(rows, covariates, np.arange(len(block)), block)))


def grow(rows: Rows, covariates: Sequence[Covariate], node: Stratum | None = None) -> list[Stratum]:
    """Split the rows for as long as their rates differ."""
    node = node or Stratum(np.arange(len(rows.chosen)))
    inside = rows.at(node.index)
    splits = list(_splits(inside, covariates, node.index, np.zeros(len(node.index), dtype=np.intp)))
    if (p_value := _simes(splits)) > _SPLIT_LEVEL and node.path:
        return [node]
    for split in sorted(splits, key=lambda split: -split.statistic):
        sides = _sides(inside, split.side, np.isnan(split.covariate.values[node.index]))
        is_thin = any(
            inside.weight @ (side & inside.chosen) < min(_FEWEST_CHOSEN, float(inside.weight @ side))
            for side in sides
        )
        if split.p_value <= _SPLIT_LEVEL and (not is_thin or max(p_value, split.p_value) < _STRONG_LEVEL):
            children = (Stratum(node.index[side], (*node.path, split.covariate)) for side in sides)
            return [leaf for child in children for leaf in grow(rows, covariates, child)]
    return [node]


def _sides(rows: Rows, side: Bools, unknown: Bools) -> list[Bools]:
    """Rows whose covariate is unknown are a stratum of their own or, if few were chosen, join the rarer side."""
    sides = [side, ~side & ~unknown]
    if rows.weight @ (unknown & rows.chosen) >= _FEWEST_CHOSEN:
        return [*sides, unknown]
    rarer, commoner = sorted(
        sides, key=lambda side: (rows.weight @ (side & rows.chosen)) / (rows.weight @ side + 1e-300)
    )
    return [rarer | unknown, commoner]


def _simes(splits: Sequence[_Split]) -> float:
    ordered = np.sort([split.p_value for split in splits])
    return float(np.min(ordered * len(ordered) / np.arange(1, len(ordered) + 1), initial=1.0))


def _splits(rows: Rows, covariates: Sequence[Covariate], index: Ints, block: Ints) -> Iterator[_Split]:
    if rows.chosen.all() or not rows.chosen.any():
        return
    totals = [_summing(level) for level in (numbered(block)[0], *rows.nesting)]
    for covariate in covariates:
        values = covariate.values[index]
        known = ~np.isnan(values)
        levels = np.unique(values[known])
        if len(levels) < 2 or (not covariate.ordered and len(levels) > MOST_LABELS):
            continue
        if covariate.ordered:
            cuts = (
                levels
                if len(levels) < 12
                else np.unique(np.quantile(values[known], _DECILES, method="lower"))
            )
            sides = values[:, None] <= np.unique(np.minimum(cuts, levels[-2]))
        else:
            sides = values[:, None] == (levels if len(levels) > 2 else levels[:1])
        statistics = _chi_squared(replace(rows, weight=rows.weight * known), sides, totals[0], totals[1:])
        for side, statistic, p_value in zip(sides.T, statistics, chdtrc(1, statistics), strict=True):
            yield _Split(float(p_value), float(statistic), covariate, side)


def _summing(group: Ints) -> sparse.csc_array:
    """Return the matrix that sums rows by group."""
    group, groups = numbered(group)
    return sparse.csc_array(
        (np.ones(len(group)), group, np.arange(len(group) + 1)), (len(groups), len(group))
    )


def _chi_squared(
    rows: Rows, sides: Bools, by_block: sparse.csc_array, by_level: Sequence[sparse.csc_array]
) -> Floats:
    """Return a statistic on one degree of freedom for each column of `sides`."""
    weight, block = rows.weight, by_block.indices
    size = np.maximum(by_block @ weight, 1e-12)
    rate = ((by_block @ (weight * rows.chosen)) / size)[block]
    centred = sides - ((by_block @ (weight[:, None] * sides)) / size[:, None])[block]
    spread = rate * (1 - rate) * (size / np.maximum(size - 1, 1))[block]
    residual = weight * (rows.chosen - rate)
    excess, squares = residual @ centred, centred * centred
    independent = (weight * spread) @ squares + 1e-12
    variance = independent + _clustering(residual, weight * np.sqrt(spread), centred, by_level)
    # A chi-squared tail is too thin where a label is rare, so take the Poisson one with the same skewness.
    skew = np.sign(excess) * ((weight * spread * (1 - 2 * rate)) @ (squares * centred)) / independent
    tilt = np.maximum(skew * np.abs(excess) / independent, 1e-4)
    return np.asarray(excess**2 / variance * 2 * ((1 + tilt) * np.log1p(tilt) - tilt) / tilt**2)


def _clustering(
    residual: Floats, deviation: Floats, centred: Floats, by_level: Sequence[sparse.csc_array]
) -> Floats:
    """Return the variance that the correlation of choices within items, and within cases, adds."""
    added = np.zeros(centred.shape[1])
    distinct = list({level.shape[0]: level for level in by_level}.values())
    if len(distinct) > 1:
        columns = np.column_stack([residual, deviation, deviation[:, None] * centred])
        for together, possible, *products in np.diff(
            [((level @ columns) ** 2).sum(axis=0) for level in distinct], axis=0
        ):
            if possible > 1e-9:
                added += np.clip(together / possible, 0, 1) * np.array(products)
    return np.asarray(np.maximum(added, 0))


def rates(rows: Rows, strata: Sequence[Stratum]) -> tuple[Ints, Floats, Floats]:
    """Return each row's stratum, and each stratum's numbers of chosen items and of all items."""
    stratum = np.empty(len(rows.chosen), dtype=np.intp)
    for position, leaf in enumerate(strata):
        stratum[leaf.index] = position
    return stratum, sum_by(stratum, rows.weight * rows.chosen), sum_by(stratum, rows.weight)
