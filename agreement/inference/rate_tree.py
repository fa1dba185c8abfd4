"""Finding the strata in which items were chosen at different rates, by a conditional inference tree.

Every candidate split is a 2 x 2 table of chosen against not chosen. Its Mantel-Haenszel statistic allows for cases by
a Rao-Scott design effect, and a node's splits are tested together by Simes's rule (Hothorn, Hornik and Zeileis 2006).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np
from scipy.special import chdtrc

from agreement.core import Bools, Floats, Ints, sum_by
from agreement.inference.sample import numbered

_DECILES = np.linspace(0.1, 0.9, 9)
MOST_LABELS = 20
_SPLIT_LEVEL = 0.05
# A stratum with fewer chosen items gets an extreme weight, or none, so it needs this much evidence.
_FEWEST_CHOSEN, STRONG_LEVEL = 3, 0.001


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
    return _simes(_splits(rows, covariates, np.arange(len(block)), block))


def grow(rows: Rows, covariates: Sequence[Covariate], node: Stratum | None = None) -> list[Stratum]:
    """Split the rows for as long as their rates differ."""
    node = node or Stratum(np.arange(len(rows.chosen)))
    inside = rows.at(node.index)
    splits = _splits(inside, covariates, node.index, np.zeros_like(node.index))
    if (p_value := _simes(splits)) > _SPLIT_LEVEL and node.path:
        return [node]
    # Of splits that differ only by rounding error, the earlier covariate's is taken.
    significant = (split for split in splits if split.p_value <= _SPLIT_LEVEL)
    for split in sorted(significant, key=lambda split: -round(split.statistic, 7)):
        sides = _sides(inside, split.side, np.isnan(split.covariate.values[node.index]))
        is_thin = any(
            inside.weight @ (side & inside.chosen) < min(_FEWEST_CHOSEN, float(inside.weight @ side))
            for side in sides
        )
        if not is_thin or max(p_value, split.p_value) < STRONG_LEVEL:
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


def _splits(
    rows: Rows, covariates: Sequence[Covariate], index: Ints, block: Ints, adjust: bool = True
) -> list[_Split]:
    if rows.chosen.all() or not rows.chosen.any():
        return []
    distinct = {len(groups): group for group, groups in map(numbered, rows.nesting)}
    block, by_level = numbered(block)[0], list(distinct.values())
    # Covariates that are known on the same rows share the rows' residuals and design effects.
    tests: dict[bytes, _Test] = {}
    splits: list[_Split] = []
    for covariate in covariates:
        values = covariate.values[index]
        known = ~np.isnan(values)
        levels = np.unique(values[known])
        if len(levels) < 2 or (not covariate.ordered and len(levels) > MOST_LABELS):
            continue
        if covariate.ordered:
            cuts = levels[:-1]
            if len(levels) >= 12:
                cuts = np.unique(np.minimum(np.quantile(values[known], _DECILES, method="lower"), cuts[-1]))
            sides = values <= cuts[:, None]
        else:
            sides = values == (levels if len(levels) > 2 else levels[:1])[:, None]
        if (key := known.tobytes()) not in tests:
            own = _blocks_if_partial(known, rows, covariates, index, block) if adjust else block
            tests[key] = _Test(rows.chosen, rows.weight * known, own, by_level)
        statistics = tests[key].chi_squared(sides)
        splits += map(_Split, chdtrc(1, statistics).tolist(), statistics.tolist(), repeat(covariate), sides)
    return splits


def _blocks_if_partial(
    known: Bools, rows: Rows, covariates: Sequence[Covariate], index: Ints, block: Ints
) -> Ints:
    """Divide the blocks by what predicts having a score, if the chosen rows have it and only some of the rest.

    A later run on the graded items and the flagged ones would otherwise look like selection on its scores.
    """
    if known.mean() > 0.9 or known[rows.chosen].mean() < 0.95 or not known[~rows.chosen].any():
        return block
    others = [other for other in covariates if not np.isnan(other.values[index[~known]]).all()]
    splits = _splits(replace(rows, chosen=known), others, index, block, adjust=False)
    if _simes(splits) >= STRONG_LEVEL:
        return block
    return numbered(2 * block + max(splits, key=lambda split: split.statistic).side)[0]


class _Test:
    """The Mantel-Haenszel test of some rows, for any split of them."""

    def __init__(self, chosen: Bools, weight: Floats, block: Ints, by_level: Sequence[Ints]) -> None:
        self.weight, self.block, self.by_level = weight, block, by_level
        self.size = size = np.maximum(sum_by(block, weight), 1e-12)
        self.rate = sum_by(block, weight * chosen) / size
        self.spread = self.rate * (1 - self.rate) * size / np.maximum(size - 1, 1)
        self.residual = weight * (chosen - self.rate[block])
        self.deviation = weight * np.sqrt(self.spread)[block]
        # The correlation of choices within items, and within cases.
        together, possible = self._cross_products(np.array([self.residual, self.deviation])).T
        self.correlation = np.clip(together / np.where(possible > 1e-9, possible, np.inf), 0, 1)

    def _cross_products(self, columns: Floats) -> Floats:
        """Sum the products of rows that each level of nesting joins, and the one below it does not."""
        sums = ([sum_by(group, column) for column in columns] for group in self.by_level)
        return np.diff([[total @ total for total in level] for level in sums], axis=0)

    def chi_squared(self, sides: Bools) -> Floats:
        """Return a statistic on one degree of freedom for each row of `sides`."""
        share = np.array([sum_by(self.block, self.weight * side) for side in sides]) / self.size
        excess, squares = sides @ self.residual, share * (1 - share) * self.size * self.spread
        variance = independent = squares.sum(axis=1) + 1e-12
        if self.correlation.any():
            centred = self.deviation * (sides - share.take(self.block, axis=1))
            variance = independent + np.maximum(self.correlation @ self._cross_products(centred), 0)
        # A chi-squared tail is too thin where a label is rare, so take the Poisson one with the same skewness.
        skew = (squares * (1 - 2 * share)) @ (1 - 2 * self.rate) / independent
        tilt = np.maximum(skew * excess / independent, 1e-4)
        return np.asarray(excess**2 / variance * 2 * ((1 + tilt) * np.log1p(tilt) - tilt) / tilt**2)


def rates(rows: Rows, strata: Sequence[Stratum]) -> tuple[Ints, Floats, Floats]:
    """Return each row's stratum, and each stratum's numbers of chosen items and of all items."""
    stratum = np.empty(len(rows.chosen), dtype=np.intp)
    for position, leaf in enumerate(strata):
        stratum[leaf.index] = position
    return stratum, sum_by(stratum, rows.weight * rows.chosen), sum_by(stratum, rows.weight)
