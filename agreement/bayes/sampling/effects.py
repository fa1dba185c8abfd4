"""Random effects, in coordinates that suit the sampler."""

from collections.abc import Mapping
from typing import Any

import pymc as pm
import pytensor.tensor as pt


def signed_spreads(known: Mapping[str, Any]) -> Any:
    """Return the half-normal SD of each source of variation. A sign spares it the long tail of a logarithm."""
    return pm.Normal("spread", 0.0, known["spread_prior"])


def random_effects(known: Mapping[str, Any], spread: Any, information: Any, fixed: Any = None) -> Any:
    """Return normal effects, each with the SD of its source.

    An effect is sampled as its distance from a rough posterior mean, in rough posterior SDs, so that an SD can
    move without waiting for thousands of effects to follow. The rough mean is `unshrunk`, shrunk as the SD implies.
    Neither it nor `information` changes the posterior. Where `fixed` is above 0, it is the effect's SD.
    """
    own_spread = spread[known["source"]]
    if fixed is not None:
        own_spread = own_spread * pt.eq(fixed, 0) + fixed
    widening = pt.sqrt(1 + information * own_spread**2)
    centre = known["unshrunk"] * information * own_spread / widening
    return (pm.Normal("scaled_effects", -centre, widening) + centre) * own_spread / widening
