"""How far one more influential item would move a statistic.

A jackknife knows only the items that it saw. Where disagreements, or unusual scores, are few, the next one
moves the statistic by more than the standard error suggests. The default interval allows for that.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from agreement.coefficients.kernels.distances import Distance
from agreement.core import Floats
from agreement.inference import ZERO, independent_items, independent_scores

Influence = Callable[[float], tuple[float, float]]


def chance_corrected_influence(distance: Distance) -> Influence:
    """Down: one more disagreement. Up: one more item that everyone puts at an unusual score."""

    @cache
    def influence(value: float) -> tuple[float, float]:
        sample = distance.sample
        to_the_rest = distance.to_the_rest()
        chance = float(np.average(to_the_rest, weights=sample.share))
        if chance <= ZERO:  # an ICC whose only variation is in singly rated items
            return 1 / effective_items(distance), 0.0
        unusual = max(size_biased(2 * to_the_rest - chance, sample.share), distance.one_step)
        down = typical_disagreement(distance, chance) / effective_items(distance)
        return down / chance, max(1 - value, 0) * unusual / independent_scores(sample) / chance

    return influence


def proportion_influence(distance: Distance, chance: float = 1.0) -> Influence:
    """For 1 - observed / chance, where chance hardly depends on the data."""

    def influence(value: float) -> tuple[float, float]:
        items = effective_items(distance)
        return typical_disagreement(distance, 1.0) / (chance * items), (1 - value) / items

    return influence


def typical_disagreement(distance: Distance, if_none: float) -> float:
    """Return the size-biased mean of the items' disagreements, and at least one step of the scale."""
    return max(size_biased(distance.observed), distance.one_step) or if_none


def effective_items(distance: Distance) -> float:
    """Count items, less where both scores and disagreements repeat within a case."""
    return max(independent_items(distance.sample, distance.observed), independent_scores(distance.sample))


def size_biased(values: Floats, weights: Floats | float = 1.0) -> float:
    total = float((weights * values).sum())
    return float((weights * values**2).sum()) / total if total > ZERO else 0.0
