"""The sources of uncertainty other than cases, each as leave-one-out values: fitted maps, clusters and raters.

Deleting clusters shows the variance that they share and that of each case within each cluster. Deleting cases has
counted the second already, so it is taken off (Cameron, Gelbach and Miller 2011).
"""

import math
from dataclasses import replace

import numpy as np

from agreement.core import Floats, Ints, generator_from, sum_by
from agreement.inference import intervals
from agreement.inference.intervals import Replicates
from agreement.inference.options import Options
from agreement.inference.resampling import Jackknife, empirical_influence, jackknife
from agreement.inference.sample import Sample
from agreement.inference.sums import Recipe, Statistic

_MOST_RATER_GROUPS = 30
# With fewer chosen items, a stratum's mean would absorb much of their own variance.
_FEWEST_IN_A_STRATUM = 20
_NULL_DELETIONS = 20


def jackknife_df(statistic: Statistic, deleted: Jackknife, options: Options) -> float:
    unequal = map(intervals.effective_df, statistic.informative_sizes) if options.method == "auto" else ()
    return min([len(deleted.values) - 1.0, *unequal])


def share_within_strata(recipe: Recipe, sample: Sample) -> float:
    """Return the share of the variance that is left once the strata's sizes are known, by linearisation.

    The weights restore those sizes in every sample, so each stratum's mean influence comes from all of its units and
    not just the chosen ones (Särndal, Swensson and Wretman 1992, chapter 9).
    """
    by_unit = recipe.build(sample.by_unit)
    parts = sample.parts
    fixed = sum_by(
        sample.unit_index[by_unit.sample.case_sizes > 0], empirical_influence(by_unit), len(parts.unit_item)
    )
    adjusted = fixed.copy()
    for strata in sample.strata:
        size, chosen = (sum_by(strata.stratum, strata.share * count) for count in (1, strata.chosen))
        mean = (
            (chosen >= _FEWEST_IN_A_STRATUM)
            * sum_by(strata.stratum, strata.share * fixed[strata.unit])
            / size
        )
        surplus = strata.share * (1 - strata.chosen * (size / np.maximum(chosen, 1))[strata.stratum])
        adjusted += sum_by(strata.unit, surplus * mean[strata.stratum], len(fixed))
    left, whole = (float(np.sum(sum_by(parts.unit_case, effects) ** 2)) for effects in (adjusted, fixed))
    return min(left / whole, 1.0) if whole > 0 else 1.0


def _value_of(recipe: Recipe, sample: Sample) -> float:
    return recipe.build(sample).value if recipe.applies_to(sample) else math.nan


def with_each_refit(recipe: Recipe, sample: Sample, refits: Floats) -> Replicates:
    """Delete each fold with the map refitted, and with it held fixed. The fit adds the excess variance."""
    refitted, fixed = [], []
    for points in refits.T:
        if np.array_equal(points, sample.points):  # a fold of other tasks only
            continue
        rest = sample.keep(~np.isnan(points))
        refitted.append(_value_of(recipe, replace(rest, points=points[~np.isnan(points)])))
        fixed.append(_value_of(recipe, rest))
    return Replicates(np.array(refitted), math.inf, (np.array(fixed),))


def without_each_cluster(
    recipe: Recipe, sample: Sample, by_case: Statistic, by_cluster: Statistic, options: Options
) -> Replicates:
    by_cell, deleted = recipe.build(sample.by_case_in_cluster), jackknife(by_cluster, options.seed)
    # In a contrast paired by case, cells show the cases' own effects too, which neither other deletion counted.
    counted_twice = min(
        (jackknife(statistic, options.seed).values for statistic in (by_cell, by_case)),
        key=intervals.jackknife_variance,
    )
    df = min(jackknife_df(by_cluster, deleted, options), by_case.sample.n_clusters - 1)
    return Replicates(deleted.values, df, (counted_twice,))


def without_each_rater(recipe: Recipe, sample: Sample, seed: int) -> Replicates | None:
    raters = sample.paired().active_raters
    raters = raters[raters >= recipe.fixed_raters]
    if len(raters) < 3:
        return None
    generator = generator_from(seed)
    n_groups = min(len(raters), _MOST_RATER_GROUPS)
    group_of_rater = np.full(len(sample.raters), -1)
    group_of_rater[generator.permutation(raters)] = np.arange(len(raters)) % n_groups
    group = group_of_rater[sample.rater]

    def without_each(group: Ints) -> Floats:
        return np.array([_value_of(recipe, sample.keep(group != deleted)) for deleted in range(n_groups)])

    def permutation_null() -> Floats:
        # Relabelling raters within each case keeps the noise and takes away what lasts across cases.
        labels = generator.permuted(np.tile(np.arange(n_groups, dtype=np.int8), (sample.n_cases, 1)), axis=1)
        return without_each(np.where(group < 0, -1, labels[sample.case, group]))

    values = without_each(group)
    if np.isnan(values).any():
        return None
    return Replicates(
        values, n_groups - 1, tuple(permutation_null() for _ in range(-(-_NULL_DELETIONS // n_groups)))
    )
