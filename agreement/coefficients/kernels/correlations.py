"""Correlations between raters, as per-case sums. The coefficient is the mean over pairs of sides."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
import pandas as pd

from agreement.coefficients.kernels.distances import require_order
from agreement.coefficients.kernels.influence import size_biased
from agreement.coefficients.kernels.ranks import Ranking, codes_in_order, concordance
from agreement.coefficients.kernels.score_pairs import ScorePairs, groups_of, score_pairs
from agreement.core import Floats, Ints, Note, RatingsError, sum_by
from agreement.inference import ZERO, CaseSums, Sample, Statistic, independent_items, ratio
from agreement.matrix import require_named

Kind = Literal["pearson", "spearman", "kendall"]
ITEM, WITHIN_CASE = "item", "within-case"

_FEWEST_GROUPS = 3


def correlation_of(
    sample: Sample, kind: Kind, level: str, of_judge: bool = False, raters_in_w: float | None = None
) -> Statistic:
    """The correlation or, with `raters_in_w`, Kendall's W for that many raters (0 for as many as there are)."""
    require_order(sample, "a correlation")
    require_named(sample.parts, sample.raters, "a correlation")
    sample = sample.paired()
    is_over_groups = level not in (ITEM, WITHIN_CASE)
    pairs = score_pairs(sample, of_judge, None if is_over_groups else level == WITHIN_CASE)
    sums = CaseSums(sample.n_cases)
    moments = (_add_group_means if is_over_groups else _add_moments)(sums, sample, pairs, kind, level)
    load, matrix = sum_by(pairs.sides, pairs.weight), sums.matrix()
    raters = raters_in_w or float(np.average(sample.raters_per_unit, weights=sample.mass))

    def varies(first: Floats, second: Floats) -> Floats:
        return load * (np.minimum(first, second) > 1e-9)

    def evaluate(totals: Floats) -> Floats:
        joint, first, second = moments(totals)
        if raters_in_w is None:
            each, counted_for = (
                np.clip(joint / np.sqrt(np.abs(first * second) + ZERO**2), -1, 1),
                varies(first, second),
            )
            return ratio((each * counted_for).sum(axis=1), counted_for.sum(axis=1))
        mean = np.clip(ratio(2 * joint.sum(axis=1), (first + second).sum(axis=1)), -1, 1)
        return np.asarray((1 + (raters - 1) * mean) / raters)

    def influence(value: float) -> tuple[float, float]:
        # As for QWK on standardised scores: one more disagreement, or one more unusual item that both agree on.
        first, second = (
            _standardised(
                scores
                if kind == "pearson"
                else Ranking(pairs.sides, codes_in_order(scores)).lead(pairs.weight),
                pairs,
            )
            for scores in (pairs.first, pairs.second)
        )
        items = independent_items(sample, sum_by(pairs.unit, pairs.weight * (first + second), sample.n_units))
        apart = size_biased((first - second) ** 2 / 2, pairs.weight) or 1.0
        shrink = 1 if raters_in_w is None else (raters - 1) / raters
        return shrink * apart / items, max(1 - value, 0) * size_biased(
            (first**2 + second**2) / 2, pairs.weight
        ) / items

    def explain(value: float) -> Iterator[Note]:
        yield from pairs.notes
        if is_over_groups:
            yield Note(
                "few-groups",
                f"The interval is for new cases and these same groups ({level}), not for new groups.",
            )
        lost = 1 - varies(*moments(np.asarray(matrix.sum(axis=0)).reshape(1, -1))[1:]).sum() / load.sum()
        if raters_in_w is None and lost > ZERO:
            yield Note(
                "no-order", f"Left out {lost:.1%} of the pairs of scores, where one rater's do not vary."
            )

    return Statistic(
        sample=sample,
        sums=matrix,
        evaluate=evaluate,
        bounds=(-1.0 if raters_in_w is None else 0.0, 1.0),
        influence=influence,
        is_smooth=not is_over_groups,
        explain=explain,
        why_undefined="A rater gives the same score to all that are compared, so there is no order.",
    )


def _centred(values: Floats, weight: Floats, group: Ints) -> Floats:
    return values - sum_by(group, weight * values)[group] / sum_by(group, weight)[group]


def _standardised(values: Floats, pairs: ScorePairs) -> Floats:
    centred = _centred(values - values[0], pairs.weight, pairs.sides)
    return centred / (float(np.sqrt(np.average(centred**2, weights=pairs.weight))) or 1.0)


def _add_moments(
    sums: CaseSums, sample: Sample, pairs: ScorePairs, kind: Kind, level: str
) -> Callable[[Floats], list[Floats]]:
    """Add each row's first-order share of the joint and the two own sums of products.

    Rows are compared within a block. Two rows of one item say nothing of how items are ordered, so their pairs are
    taken out; so are those of one case within a team, which may hold few cases.
    """
    n_sides, weight = int(pairs.sides.max()) + 1, pairs.weight
    case, is_within = pd.factorize(sample.column("case"))[0][pairs.unit], level == WITHIN_CASE
    ranked_in = (
        groups_of(pairs.sides, sample.unit_stratum[pairs.unit]) if sample.is_stratified else pairs.sides
    )
    block = groups_of(ranked_in, case if is_within else 0, 0 if pairs.team is None else pairs.team)
    item = groups_of(block, pairs.unit if is_within or pairs.team is None else case)
    # Among a few rows, an item's own would move its rank. So rotating raters keep their ranks over all items, and
    # a repeated run is ranked with the others' same run.
    if kind == "spearman" and is_within and not pairs.rotates:
        ranked_in = block = groups_of(block, pd.Series(item).groupby(item).cumcount().to_numpy())
        item = np.arange(len(item))
    size, n_ranked = (sum_by(group, weight)[group] for group in (block, ranked_in))

    def in_block(rows: Floats) -> Floats:
        return sum_by(block, weight * rows)[block] / size

    codes = codes_in_order(pairs.first), codes_in_order(pairs.second)
    terms: list[Floats] = []
    if kind == "kendall":
        counts = np.zeros((3, len(weight)))
        for group, sign in [(block, 1), *([(item, -1)] if item.max() + 1 < len(item) else [])]:
            untied = [Ranking(group, code).untied(weight) for code in codes]
            counts += sign * np.stack([concordance(group, *codes, weight), *untied]) / size
        terms.extend(2 * count - in_block(count) for count in counts)
    else:
        rankings = [Ranking(ranked_in, code) for code in codes] if kind == "spearman" else []
        scores: list[Floats] = [ranking.lead(weight) / n_ranked for ranking in rankings] or [
            _standardised(side, pairs) for side in (pairs.first, pairs.second)
        ]
        across, within = ([_centred(side, weight, group) for side in scores] for group in (block, item))
        for i, j in [(0, 1), (0, 0), (1, 1)]:
            term = across[i] * across[j] - within[i] * within[j] * sum_by(item, weight)[item] / size
            if rankings:  # each row also moves the others' ranks
                moved = (
                    rankings[i].lead(weight * across[j]) + rankings[j].lead(weight * across[i])
                ) / n_ranked
                term = term - _centred(moved, weight, ranked_in)
            terms.append(term)
    case_of_row = sample.unit_case[pairs.unit]
    columns = [sums.add_table(case_of_row, weight * term, pairs.sides, n_sides) for term in terms]
    return lambda totals: [totals[:, moment] for moment in columns]


def _add_group_means(
    sums: CaseSums, sample: Sample, pairs: ScorePairs, kind: Kind, level: str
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
            np.round(ratio(totals[:, side], totals[:, count]), 10).reshape(len(totals), n_sides, -1)
            for side in scores
        ]
        gaps = [np.nan_to_num(side[..., None] - side[..., None, :]) for side in means]
        if kind != "pearson":
            gaps = [np.sign(side) for side in gaps]
        first, second = (
            side.reshape(len(totals), n_sides, -1) if kind == "kendall" else side.sum(axis=-1)
            for side in gaps
        )
        return [(first * second).sum(axis=-1), (first**2).sum(axis=-1), (second**2).sum(axis=-1)]

    return moments
