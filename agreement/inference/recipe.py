"""How to estimate something from any sample, so that the engine can rebuild it on parts of one."""

from collections.abc import Callable
from dataclasses import dataclass

from agreement.inference.sample import Sample
from agreement.inference.sums import Builder


def has_pairs(sample: Sample) -> bool:
    return bool((sample.raters_per_unit >= 2).any())


@dataclass(frozen=True)
class Recipe:
    """How to estimate something from any sample.

    `fixed_raters` is the number of leading raters (judges) who are never a draw from the panel's population.
    """

    name: str
    build: Builder
    fixed_raters: int = 0
    applies_to: Callable[[Sample], bool] = has_pairs
