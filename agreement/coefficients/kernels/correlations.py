"""Correlations between raters, as per-case sums.

A rater who scored most of the items is a side of their own, so that their leniency is ignored. The others, who saw
different items, are one interchangeable side. The coefficient is the mean over pairs of sides.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from agreement.coefficients.kernels.distances import require_order
from agreement.coefficients.kernels.jumps import size_biased
from agreement.coefficients.kernels.ranks import Ranking, codes_in_order, concordance
from agreement.core import Floats, Ints, Note, RatingsError, sum_by
from agreement.inference import ZERO, CaseSums, Sample, Statistic, independent_items, ratio

Kind = Literal["pearson", "spearman", "kendall"]
ITEM, WITHIN_CASE = "item", "within-case"

_OWN_SIDE = 0.75
_MOST_PAIRS = 30_000_000
_FEWEST_GROUPS = 3


@dataclass(frozen=True)
class _Pairs:
    """One row for each pair of scores of an item. `sides` numbers the pairs of sides."""

    unit: Ints
    sides: Ints
    first: Floats
    second: Floats
    weight: Floats


def _pairs(sample: Sample, of_judge: bool) -> _Pairs:
    """Pair every two raters of an item or, for a judge, rater 0 with each of the others."""
    share = sum_by(sample.rater, sample.weight, len(sample.raters)) / sample.case_sizes.sum()
    side = np.where(share >= _OWN_SIDE, np.arange(len(share)), len(share))[sample.rater]
    order, counts = (
        np.lexsort((sample.run, np.argsort(np.argsort(sample.raters))[sample.rater], sample.unit)),
        np.bincount(sample.unit, minlength=sample.n_units),
    )
    leading = order[sample.rater[order] == 0] if of_judge else order
    each = counts[sample.unit[leading]]
    if each.sum() > _MOST_PAIRS:
        raise RatingsError(
            f"a correlation would need {each.sum():,} pairs of scores", "Choose fewer raters, or use icc."
        )
    first = np.repeat(leading, each)
    second = order[
        np.arange(len(first)) + np.repeat(np.cumsum(counts)[sample.unit[leading]] - np.cumsum(each), each)
    ]
    kept = (sample.rater[first] != sample.rater[second]) & (side[first] <= side[second])
    first, second = first[kept], second[kept]
    unit = sample.unit[first]
    weight = sample.weight[first] * sample.weight[second] / (1 + (side[first] == side[second]))
    weight *= sample.mass[unit] / sum_by(unit, weight)[unit]
    sides = codes_in_order(side[first] * (len(share) + 1.0) + side[second])
    return _Pairs(unit, sides, sample.value[first], sample.value[second], weight)


def correlation_of(
    sample: Sample, kind: Kind, level: str, of_judge: bool = False, raters_in_w: float | None = None
) -> Statistic:
    """The correlation or, with `raters_in_w`, Kendall's W for that many raters (0 for as many as there are)."""
    require_order(sample, "a correlation")
    sample = sample.paired()
    pairs = _pairs(sample, of_judge)
    sums = CaseSums(sample.n_cases)
    if level in (ITEM, WITHIN_CASE):
        moments = _add_moments(sums, sample, pairs, kind, level)
    else:
        moments = _add_group_means(sums, sample, pairs, kind, level)
    load = sum_by(pairs.sides, pairs.weight) / pairs.weight.sum()
    raters = raters_in_w or float(np.average(sample.raters_per_unit, weights=sample.mass))

    def evaluate(totals: Floats) -> Floats:
        joint, first, second = moments(totals)
        if raters_in_w is None:
            return np.asarray(
                np.clip(ratio(joint, np.sqrt(first * (first > ZERO) * second * (second > ZERO))), -1, 1)
                @ load
            )
        mean = np.clip(ratio(2 * joint.sum(axis=1), (first + second).sum(axis=1)), -1, 1)
        return np.asarray((1 + (raters - 1) * mean) / raters)

    def jumps(value: float) -> tuple[float, float]:
        # As for QWK on standardised scores: one more disagreement, or one more unusual item that both agree on.
        first, second = (
            _standardised(
                one if kind == "pearson" else Ranking(pairs.sides, codes_in_order(one)).lead(pairs.weight),
                pairs,
            )
            for one in (pairs.first, pairs.second)
        )
        items = independent_items(sample, sum_by(pairs.unit, pairs.weight * (first + second), sample.n_units))
        apart = size_biased((first - second) ** 2 / 2, pairs.weight) or 1.0
        shrink = 1 if raters_in_w is None else (raters - 1) / raters
        return shrink * apart / items, max(1 - value, 0) * size_biased(
            (first**2 + second**2) / 2, pairs.weight
        ) / items

    is_over_groups = level not in (ITEM, WITHIN_CASE)
    groups = Note(
        "few-groups", f"The interval is for new cases and these same groups ({level}), not for new groups."
    )
    return Statistic(
        sample=sample,
        sums=sums.matrix(),
        evaluate=evaluate,
        bounds=(-1.0 if raters_in_w is None else 0.0, 1.0),
        jumps=jumps,
        is_smooth=not is_over_groups,
        explain=lambda value: [groups] * is_over_groups,
        why_undefined="A rater gives the same score to all that are compared, so there is no order.",
    )


def _centred(values: Floats, weight: Floats, group: Ints) -> Floats:
    return values - sum_by(group, weight * values)[group] / sum_by(group, weight)[group]


def _standardised(values: Floats, pairs: _Pairs) -> Floats:
    centred = _centred(values - values[0], pairs.weight, pairs.sides)
    return centred / (float(np.sqrt(np.average(centred**2, weights=pairs.weight))) or 1.0)


def _add_moments(
    sums: CaseSums, sample: Sample, pairs: _Pairs, kind: Kind, level: str
) -> Callable[[Floats], list[Floats]]:
    """Add each row's first-order share of the joint and the two own sums of products.

    Two rows of one item say nothing of how items are ordered, so their pairs are taken out.
    """
    n_sides, weight = int(pairs.sides.max()) + 1, pairs.weight
    case = pd.factorize(sample.column("case"))[0][pairs.unit] if level == WITHIN_CASE else 0
    block, item = (
        codes_in_order(np.asarray(group * float(n_sides) + pairs.sides)) for group in (case, pairs.unit)
    )
    if kind == "spearman" and level == WITHIN_CASE:
        # Among so few, an item's own rows would move its rank. So its first row is ranked with the others' first.
        row = pd.Series(item).groupby(item).cumcount().to_numpy()
        block, item = codes_in_order(block * (row.max() + 1.0) + row), np.arange(len(item))
    size = sum_by(block, weight)[block]

    def in_block(rows: Floats) -> Floats:
        return sum_by(block, weight * rows)[block] / size

    codes = codes_in_order(pairs.first), codes_in_order(pairs.second)
    if kind == "kendall":
        counts = np.zeros((3, len(weight)))
        for group, sign in [(block, 1), *([(item, -1)] if item.max() + 1 < len(item) else [])]:
            untied = [Ranking(group, code).untied(weight) for code in codes]
            counts += sign * np.stack([concordance(group, *codes, weight), *untied]) / size
        terms: list[Floats] = [2 * count - in_block(count) for count in counts]
    else:
        rankings = [Ranking(block, code) for code in codes] if kind == "spearman" else []
        scores = [one.lead(weight) / size for one in rankings] or [
            _standardised(one, pairs) for one in (pairs.first, pairs.second)
        ]
        across, within = ([_centred(one, weight, group) for one in scores] for group in (block, item))
        terms = []
        for i, j in [(0, 1), (0, 0), (1, 1)]:
            term = across[i] * across[j] - within[i] * within[j] * sum_by(item, weight)[item] / size
            if rankings:  # each row also moves the others' ranks
                moved = (rankings[i].lead(weight * across[j]) + rankings[j].lead(weight * across[i])) / size
                term = term - moved + in_block(moved)
            terms.append(term)
    case_of_row = sample.unit_case[pairs.unit]
    columns = [sums.add_table(case_of_row, weight * term, pairs.sides, n_sides) for term in terms]
    return lambda totals: [totals[:, one] for one in columns]


def _add_group_means(
    sums: CaseSums, sample: Sample, pairs: _Pairs, kind: Kind, level: str
) -> Callable[[Floats], list[Floats]]:
    """Add each side's total in each group, such as a system. Return what reads the sums of products of their means."""
    names = pd.Series(sample.column(level)[pairs.unit])
    group, groups = pd.factorize(names.mask(names == ""))
    if len(groups) < _FEWEST_GROUPS or (group < 0).any():
        raise RatingsError(
            f"a correlation of means needs a {level} for every item, and {_FEWEST_GROUPS} or more of them",
            f'Select the items that have one, or give level="{ITEM}".',
        )
    n_sides, case = int(pairs.sides.max()) + 1, sample.unit_case[pairs.unit]
    count, *scores = (
        sums.add_table(case, pairs.weight * values, pairs.sides * len(groups) + group, n_sides * len(groups))
        for values in (1.0, _standardised(pairs.first, pairs), _standardised(pairs.second, pairs))
    )

    def moments(totals: Floats) -> list[Floats]:
        means = [
            np.round(ratio(totals[:, one], totals[:, count]), 10).reshape(len(totals), n_sides, -1)
            for one in scores
        ]
        gaps = [np.nan_to_num(one[..., None] - one[..., None, :]) for one in means]
        if kind != "pearson":
            gaps = [np.sign(one) for one in gaps]
        first, second = (
            one.reshape(len(totals), n_sides, -1) if kind == "kendall" else one.sum(axis=-1) for one in gaps
        )
        return [(first * second).sum(axis=-1), (first**2).sum(axis=-1), (second**2).sum(axis=-1)]

    return moments
