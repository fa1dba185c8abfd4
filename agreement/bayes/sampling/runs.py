"""The draws of one posterior, and ArviZ's checks of them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import arviz
import numpy as np
import xarray as xr

from agreement.bayes.diagnostics import Diagnostics
from agreement.core import Floats

CHAINS = 4
_UNCHECKED = ("score", "log_likelihood")

# What the trace keeps of one draw, by name.
Summary = dict[str, Any]
Summarise = Callable[[Any, np.random.Generator], Summary]
# Is told the share of a run that is done.
Advance = Callable[[float], None]


class Run(NamedTuple):
    """The draws of one posterior."""

    draws: dict[str, Floats]  # each (chain, draw, ...)
    diagnostics: Diagnostics
    states: Sequence[tuple[Any, Summary]]  # all the parameters of some draws, each with its summary
    sampler_statistics: dict[str, Floats]  # none from importance sampling


def evenly(n_available: int, n_wanted: int) -> list[int]:
    """Return evenly spaced positions, which repeat if too few are available."""
    return [index * n_available // n_wanted for index in range(n_wanted)]


def by_name(chains: Sequence[Sequence[Summary]]) -> dict[str, Floats]:
    return {name: np.array([[draw[name] for draw in chain] for chain in chains]) for name in chains[0][0]}


def diagnose(draws: Mapping[str, Floats], divergences: int) -> Diagnostics:
    """Check every quantity that varies, with ArviZ."""
    checked = [values for name, values in draws.items() if name not in _UNCHECKED]
    table = np.concatenate([values.reshape(*values.shape[:2], -1) for values in checked], axis=2)
    varying = np.ptp(table, axis=(0, 1)) > 1e-12  # NaN, an undefined quantity, is not
    dataset = xr.Dataset({"x": (("chain", "draw", "quantity"), table[:, :, varying])})
    bulk = arviz.ess(dataset, method="bulk")["x"].to_numpy()
    tail = arviz.ess(dataset, method="tail", prob=(0.05, 0.95))["x"].to_numpy()
    rhat = arviz.rhat(dataset, method="rank")["x"].to_numpy()
    return Diagnostics(
        max_rhat=float(np.nan_to_num(rhat, nan=np.inf).max()),
        min_ess=float(np.nan_to_num(np.r_[bulk, tail]).min()),
        divergences=divergences,
    )
