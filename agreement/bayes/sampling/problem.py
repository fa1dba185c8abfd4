"""What the sampler needs of a posterior."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from agreement.bayes.sampling.compiled import Density, Kernel, bound_density
from agreement.core import Floats


class Problem(Protocol):
    """One posterior. `data` fills the model's `pm.Data`, and `start` names its free variables.

    `work` is the rough cost of one gradient, in scores.
    """

    is_coarse: bool  # its scores say too little of each effect for a rough fit to guide the sampler
    error_spread: int | None  # which SD, if any, is part of the error of most scores, or of very many
    work: int
    data: dict[str, Any]
    start: dict[str, Any]

    def build_model(self, data: Mapping[str, Any], likelihood: Kernel) -> Any: ...
    def likelihood(self, parameters: Floats) -> tuple[float, Floats]: ...
    def summarise(self, parameters: Floats, rng: np.random.Generator) -> dict[str, Any]: ...
    def replicate(self, parameters: Floats, rng: np.random.Generator) -> Floats: ...
    def description(self) -> dict[str, Any]: ...


def density_of(problem: Problem, **data: Floats) -> Density:
    return bound_density(problem.build_model, problem.data | data, problem.start, problem.likelihood)
