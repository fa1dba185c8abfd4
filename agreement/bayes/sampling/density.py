"""The log posterior density of a model whose priors are PyMC's and whose likelihood is a numba kernel.

Every prior is normal, so the sampler reads their means and SDs from the PyMC model. That spares compiling its
graph, which takes twice as long as compiling all the kernels.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op

from agreement.bayes.jit import summing_kernel
from agreement.core import Floats, Ints

Kernel = Callable[[Floats], tuple[float, Floats]]
_NO_GRADIENT = np.empty(0)


class Effects(NamedTuple):
    """The random effects, each a standard normal times the SD of its source.

    An effect is sampled as its distance from a rough posterior mean, in rough posterior SDs, so that an SD can move
    without waiting for thousands of effects to follow. The last three fields set those coordinates, and leave the
    posterior as it is.
    """

    source: Ints
    fixed_spread: Floats  # where above 0, it replaces the source's SD
    n_scores: Floats
    unshrunk: Floats  # the rough mean, before the SD shrinks it
    # By source: one score's rough variance, as a quadratic in the physicians' error SD.
    score_variance: Floats


class Problem(Protocol):
    """One posterior.

    The free variables of `priors` are those of `start`, in that order, and then the effects. `constrain` takes the
    former to the likelihood's first parameters followed by the physicians' error SD. It also returns a function that
    takes a gradient back.
    """

    error_spread: int | None  # which SD, if any, is part of the error of most scores
    work: int  # the rough cost of one gradient, in scores
    effects: Effects
    start: dict[str, Any]

    def priors(self) -> Any: ...
    def constrain(self, point: Floats) -> tuple[Floats, Callable[[Floats], Floats]]: ...
    def likelihood(self, parameters: Floats) -> tuple[float, Floats]: ...


@dataclass(frozen=True)
class Density:
    """A log posterior density over one flat vector, and the map from it to the likelihood's parameters."""

    start: Floats
    places: dict[str, slice]  # of each free variable in the vector
    parameters: Callable[[Floats], Floats]
    value_and_gradient: Kernel


def density_of(
    problem: Problem, effects: Effects | None = None, likelihood: Kernel | None = None, flat: bool = False
) -> Density:
    """Return the problem's density, up to a constant; optionally with other effects or likelihood, or flat priors."""
    effects, likelihood = effects or problem.effects, likelihood or problem.likelihood
    start = problem.start | {"scaled_effects": np.zeros(len(effects.source))}
    bounds = np.cumsum([0, *map(np.size, start.values())]).tolist()
    places = {name: slice(*ends) for name, ends in zip(start, pairwise(bounds), strict=True)}
    mean, sd, model = np.zeros(bounds[-1]), np.ones(bounds[-1]), problem.priors()
    for name in problem.start:
        node = model[name].owner
        mean[places[name]], sd[places[name]] = (constant.data for constant in node.op.dist_params(node))
    constants = mean, (not flat) / sd**2, places["spread"].start, *effects

    def parameters(point: Floats) -> Floats:
        return _transform(point, problem.constrain(point[: bounds[-2]])[0], _NO_GRADIENT, *constants)[0]

    @np.errstate(all="ignore")  # a path may leave the finite numbers, which NUTS counts as a divergence
    def value_and_gradient(point: Floats) -> tuple[float, Floats]:
        constrained, pull_back = problem.constrain(point[: bounds[-2]])
        value, upstream = likelihood(_transform(point, constrained, _NO_GRADIENT, *constants)[0])
        gradient, log_prior, by_constrained = _transform(point, constrained, upstream, *constants)
        gradient[: bounds[-2]] += pull_back(by_constrained)
        return value + log_prior, gradient

    return Density(np.hstack(list(start.values())), places, parameters, value_and_gradient)


@summing_kernel
def _transform(
    point: Floats,
    constrained: Floats,
    upstream: Floats,
    mean: Floats,
    precision: Floats,
    first_spread: int,
    source: Ints,
    fixed_spread: Floats,
    n_scores: Floats,
    unshrunk: Floats,
    score_variance: Floats,
) -> tuple[Floats, float, Floats]:
    """Return the likelihood's parameters first.

    Given the likelihood's gradient as `upstream`, return instead the gradient by the point, the log prior, and the
    gradient by the constrained values.
    """
    n_free, n_constrained, error = len(point) - len(source), len(constrained) - 1, constrained[-1]
    parameters, log_prior = np.empty(n_constrained + len(source)), 0.0
    gradient, by_constrained = np.empty(len(point)), np.zeros(len(constrained))
    for index in range(n_constrained):
        parameters[index] = constrained[index]
        by_constrained[index] = upstream[index] if len(upstream) else 0.0
    for index in range(n_free):
        gradient[index] = (mean[index] - point[index]) * precision[index]
        log_prior += gradient[index] * (point[index] - mean[index]) / 2

    for effect in range(len(source)):
        own, scaled = source[effect], point[n_free + effect]
        sd = fixed_spread[effect] if fixed_spread[effect] else point[first_spread + own]
        linear, quadratic = score_variance[own, 1], score_variance[own, 2] * error
        weight = 1 / (score_variance[own, 0] + error * (linear + quadratic))
        information = n_scores[effect] * weight
        narrowing = 1 / math.sqrt(1 + information * sd**2)
        standard = (scaled + unshrunk[effect] * information * sd * narrowing) * narrowing
        parameters[n_constrained + effect] = sd * standard
        if len(upstream):
            log_prior += math.log(narrowing) - precision[-1] * standard**2 / 2
            by_standard = upstream[n_constrained + effect] * sd - precision[-1] * standard
            gradient[n_free + effect] = by_standard * narrowing
            # The SD and the information act through the centre, and through information * sd**2.
            by_centre = by_standard * unshrunk[effect] * narrowing**2
            by_product = -(by_standard * (2 * standard - scaled * narrowing) + 1) * narrowing**2 / 2
            by_sd = upstream[n_constrained + effect] * standard + information * (
                by_centre + 2 * sd * by_product
            )
            gradient[first_spread + own] += 0.0 if fixed_spread[effect] else by_sd
            by_information = sd * (by_centre + sd * by_product)
            by_constrained[-1] -= by_information * information * weight * (linear + 2 * quadratic)
    return gradient if len(upstream) else parameters, log_prior, by_constrained


def normal(name: str, mean: Any, sd: Any, dims: str | None = None) -> Any:
    """Add a normal prior to the PyMC model, with constants that `density_of` can read."""
    return pm.Normal(name, *(np.array(values, float) for values in np.broadcast_arrays(mean, sd)), dims=dims)


def random_effect_priors(scales: Mapping[str, float], effects: Effects) -> None:
    """Add each source's half-normal SD, and the effects. A sign spares an SD the long tail of a logarithm."""
    pm.modelcontext(None).add_coord("source", list(scales))
    pm.Deterministic("sd", abs(normal("spread", 0, list(scales.values()), "source")), dims="source")
    normal("scaled_effects", np.zeros(len(effects.source)), 1)


class Likelihood(Op):  # type: ignore[misc]
    """A PyTensor operation around a function that returns a log likelihood and its gradient."""

    def __init__(self, function: Kernel) -> None:
        self.function = function

    def make_node(self, parameters: Any) -> Any:
        return Apply(self, [pt.as_tensor_variable(parameters)], [pt.dscalar(), pt.dvector()])

    def perform(self, node: Any, inputs: list[Floats], outputs: list[list[Any]]) -> None:
        value, outputs[1][0] = self.function(np.array(inputs[0]))
        outputs[0][0] = np.asarray(value)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        if not isinstance(cotangents[1].type, DisconnectedType):
            raise NotImplementedError("The likelihood has no second derivative.")
        return [cotangents[0] * outputs[1]]

    if not hasattr(Op, "pullback"):  # its name before PyTensor 3
        L_op = pullback


def pymc_model(problem: Problem) -> Any:
    """Return the priors with the likelihood as a potential. Its effects are standard normal."""
    unscaled = problem.effects._replace(n_scores=0 * problem.effects.n_scores)
    density = density_of(problem, unscaled, flat=True)
    with problem.priors() as model:
        point = pt.concatenate([model[name].ravel() for name in density.places])
        pm.Potential("scores", Likelihood(density.value_and_gradient)(point)[0])
    return model
