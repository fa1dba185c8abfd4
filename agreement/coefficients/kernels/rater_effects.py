"""What the rater effects add to chance disagreement, for the raters who met.

Two raters of one item would differ by chance as ``p'Dp + d_a'D d_b``, where p is the pooled distribution of scores,
D the distances, and d a rater's effect on that distribution. The effects are least-squares estimates from within
items, so that a rater who got the hard cases does not pass for a strict one.
"""

from collections.abc import Callable

import numpy as np

from agreement.coefficients.kernels.distances import Distance, Reader
from agreement.core import Floats, Ints, sum_by
from agreement.inference import CaseSums, Sample, co_occurrence, dense
from agreement.matrix import compact

# The raters past this many, who have the fewest items, count as one.
_MOST_RATERS = 200
# Up to these sizes each resample has its own table of who met whom. Past them, one case hardly moves that table.
_MOST_CASES_REFITTED = 60
_MOST_ENTRIES_REFITTED = 2_000_000


def add_rater_effects(sums: CaseSums, distance: Distance, observed: Reader) -> Reader:
    """Add the raters' effects. Return what reads the mean of d_a'D d_b over the observed pairs."""
    sample = distance.sample
    group, size = _busiest(sample)
    raters = np.maximum(sample.raters_per_unit, 2)
    departures = distance.add_departures(sums, group, size)
    n_items = sums.add(sample.unit_case, sample.mass)
    usual = sums.add(sample.unit_case, sample.mass**2 / raters)
    design = _add_design(sums, sample, group, size, n_items)

    def mean_product(totals: Floats) -> Floats:
        modes, gain, noise = design(totals)
        products: Floats = (gain * distance.expected(modes.mT @ departures(totals))).sum(axis=1)
        # Sampling noise in the effects would inflate them. A complete table's share of it is part of Cohen's kappa.
        return (products + (noise + totals[:, usual] / totals[:, n_items]) * observed(totals)) / totals[
            :, n_items
        ]

    return mean_product


def _busiest(sample: Sample) -> tuple[Ints, int]:
    rater, raters = compact(sample.rater, len(sample.raters))
    rank = np.argsort(np.argsort(-np.bincount(rater, sample.weight), kind="stable"))
    return np.minimum(rank, _MOST_RATERS)[rater], min(len(raters), _MOST_RATERS + 1)


def _add_design(
    sums: CaseSums, sample: Sample, group: Ints, size: int, n_items: int
) -> Callable[[Floats], tuple[Floats, Floats, Floats]]:
    """Tabulate who met whom, weighing an item of m raters by 1 / (m - 1) and by its square. Return what solves it."""
    raters = np.maximum(sample.raters_per_unit, 2)
    weights = [(sample.mass / (raters - 1)) ** power / raters for power in (1, 2)]
    if sample.n_cases > _MOST_CASES_REFITTED or sample.n_units * size**2 > _MOST_ENTRIES_REFITTED:
        tables = [
            dense(co_occurrence(sample.unit, group, sample.weight * np.sqrt(weight)[sample.unit], size))[None]
            for weight in (weights[:1] if np.array_equal(*weights) else weights)  # equal for unweighted pairs
        ]
        modes, gain, noise = _solve(tables[0], tables[-1], sum_by(group, sample.share)[None])
        return lambda totals: (modes, gain * sample.case_sizes.sum() / totals[:, [n_items]], noise)
    table = sum_by(sample.unit * size + group, sample.weight, sample.n_units * size).reshape(-1, size)
    met = (table[:, :, None] * table[:, None, :]).reshape(len(table), -1)
    unit, pair = np.nonzero(met)
    once, squared = (
        sums.add_table(sample.unit_case[unit], met[unit, pair] * weight[unit], pair, size**2)
        for weight in weights
    )
    load = sums.add_table(sample.case, sample.share, group, size)
    return lambda totals: _solve(
        totals[:, once].reshape(-1, size, size), totals[:, squared].reshape(-1, size, size), totals[:, load]
    )


def _solve(met: Floats, met_squared: Floats, load: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the contrasts among raters, the weight of each in the mean product, and their total sampling noise.

    The contrasts are the eigenvectors of the least-squares equations. A gap of 0 is a pool that met no one else,
    whose effect cannot be told from its items'. Those with a small gap barely can, and are shrunk.
    """
    present = load > 1e-9
    scale = present / np.sqrt(np.where(present, load, 1))
    normal, spread = (
        (table.sum(axis=2, keepdims=True) * np.eye(load.shape[1]) - table)
        * scale[:, :, None]
        * scale[:, None, :]
        for table in (met, met_squared)
    )
    gap, modes = np.linalg.eigh(normal)
    ridge = (present.sum(axis=1) / load.sum(axis=1))[:, None]
    gain = (gap > 1e-9) * (1 - gap) / (gap + np.maximum(1 - gap, 0) * ridge) ** 2
    return modes * scale[:, :, None], gain, (gain * (modes * (spread @ modes)).sum(axis=1)).sum(axis=1)
