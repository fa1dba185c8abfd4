"""Laying scores out in pairs for a correlation, so that no rater's leniency counts as disagreement.

A rater who scored most of the items is a side of their own. The others saw different items, and form one
interchangeable side. Their items are compared only within a team, the same raters each time, where teams are large.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from agreement.coefficients.kernels.distances import index_ranges
from agreement.coefficients.kernels.ranks import Ranking, codes_in_order
from agreement.core import Bools, Floats, Ints, Note, Notes, RatingsError, noun, sum_by, warning
from agreement.inference import Sample

_OWN_SIDE = 0.75
_MOST_PAIRS = 30_000_000
# Each team costs one degree of freedom.
_MOST_DF_LOST = 0.2
_MOST_LENIENCY = 0.05
_MOST_LEVELS = 21


@dataclass(frozen=True)
class ScorePairs:
    """One row for each pair of scores of an item."""

    unit: Ints
    # Numbers the pairs of sides, and within them the teams. `team` is None where they are not kept apart.
    sides: Ints
    team: Ints | None
    first: Floats
    second: Floats
    weight: Floats
    rotates: bool
    notes: Notes


def groups_of(*columns: Ints | int) -> Ints:
    """Number the distinct combinations."""
    group: Ints = np.zeros(1, dtype=np.int64)
    for column in columns:
        group = codes_in_order(group * (int(np.max(column)) + 1.0) + column)
    return group


def score_pairs(sample: Sample, of_judge: bool, within_cases: bool | None) -> ScorePairs:
    """Pair every two raters of an item or, for a judge, rater 0 with each of the others.

    `within_cases` is None where no items are compared, only means.
    """
    n_raters = len(sample.raters)
    rotating = (sum_by(sample.rater, sample.weight, n_raters) < _OWN_SIDE * sample.case_sizes.sum())[
        sample.rater
    ]
    side = np.where(rotating, n_raters, sample.rater)
    first, second = _rows(sample, of_judge)
    kept = (sample.rater[first] != sample.rater[second]) & (side[first] <= side[second])
    first, second = first[kept], second[kept]
    unit = sample.unit[first]
    weight = sample.weight[first] * sample.weight[second] / (1 + (side[first] == side[second]))
    weight *= sample.mass[unit] / sum_by(unit, weight)[unit]
    pairs = ScorePairs(
        unit,
        groups_of(side[first], side[second]),
        None,
        sample.value[first],
        sample.value[second],
        weight,
        bool(rotating.any()),
        (),
    )
    if within_cases is None:
        return pairs
    if pairs.rotates and (team := _teams(sample, rotating, within_cases)) is not None:
        pairs = replace(pairs, team=groups_of(team[unit], sample.rater[first], sample.rater[second]))
    elif pairs.rotates and not of_judge and (share := _leniency(sample, rotating)) > _MOST_LENIENCY:
        text = (
            f"The rotating raters' mean scores hold {share:.0%} of the variance, and they share too few items to set "
            "that aside. It lowers their correlation, which flatters a judge: compare on QWK too."
        )
        pairs = replace(pairs, notes=(warning("leniency-counts", text),))
    has_baseline = sample.raters_per_unit[unit].min() > 2
    return _as_coarse(pairs) if of_judge and has_baseline else pairs


def _rows(sample: Sample, of_judge: bool) -> tuple[Ints, Ints]:
    order, counts = np.lexsort((sample.run, sample.rater, sample.unit)), np.bincount(sample.unit)
    leading = order[sample.rater[order] == 0] if of_judge else order
    each = counts[sample.unit[leading]]
    if each.sum() > _MOST_PAIRS:
        raise RatingsError(
            f"a correlation would need {each.sum():,} pairs of scores", "Choose fewer raters, or use icc."
        )
    first, second = index_ranges(np.cumsum(counts)[sample.unit[leading]] - each, each)
    return leading[first], order[second]


def _teams(sample: Sample, rotating: Bools, within_cases: bool) -> Ints | None:
    """Number each unit's set of rotating raters. Return None if the sets are too small to compare items within."""
    tags = np.random.default_rng(0).random(len(sample.raters))
    team = codes_in_order(np.round(sample.per_unit(tags[sample.rater] * rotating), 10))
    used = sample.raters_per_unit > 0
    case = pd.factorize(sample.column("case"))[0][used]
    n_cells, n_items = groups_of(case, team[used]).max() + 1, used.sum()
    n_cases, n_teams = len(np.unique(case)), len(np.unique(team[used]))
    lost, had = (n_cells - n_cases, n_items - n_cases) if within_cases else (n_teams - 1, n_cells - 1)
    return team if lost <= _MOST_DF_LOST * had else None


def _leniency(sample: Sample, rotating: Bools) -> float:
    """Return the share of the variance that lies between rotating raters, by their departures within items."""
    raters = sample.raters_per_unit[sample.unit]
    departure = ((sample.value - sample.unit_mean(sample.value)[sample.unit]) * raters / (raters - 1))[
        rotating
    ]
    rater, spread = sample.rater[rotating], float(sample.value.var())
    totals, counts = sum_by(rater, departure), np.maximum(sum_by(rater, None), 1)
    between = (
        (totals**2 / counts).sum()
        - totals.sum() ** 2 / len(rater)
        - (len(np.unique(rater)) - 1) * departure.var()
    )
    return float(between / len(rater) / spread) if spread else 0.0


def _as_coarse(pairs: ScorePairs) -> ScorePairs:
    """Physicians' ties cap a finer judge's correlation with them, and not theirs with each other."""
    levels, code = np.unique(pairs.second, return_inverse=True)
    own = codes_in_order(pairs.first)
    if len(levels) > _MOST_LEVELS or own.max() + 1 < 2 * len(levels):
        return pairs
    percentile = (1 + Ranking(np.zeros_like(own), own).lead(pairs.weight) / pairs.weight.sum()) / 2
    edges = np.cumsum(sum_by(code, pairs.weight))[:-1] / pairs.weight.sum()
    text = (
        f"The judge's scores are cut into the {noun.physicians}' {len(levels)} levels, in their proportions. "
        "Otherwise their ties would cap its correlation, and not their own."
    )
    return replace(pairs, first=levels[np.searchsorted(edges, percentile)], notes=(Note("coarsened", text),))
