"""The draws of one posterior, and ArviZ's checks of them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import arviz
import numpy as np
import xarray as xr

from agreement.bayes.diagnostics import Diagnostics
from agreement.core import Floats

CHAINS = 4
N_REPLICATES = 400
_UNCHECKED = ("score", "log_likelihood")

# The check statistics of some scores, and a function told the share of a run that is done.
Statistics = Callable[[Floats], Floats]
Advance = Callable[[float], None]


@dataclass(frozen=True)
class Run:
    """Draws by name, each (chain, draw, ...), and the check statistics of simulated studies, one to a row.

    `parameters` are the likelihood's, at every `keep_every`th draw. `weights_ess` is finite for draws that were
    resampled by importance, which form no chains.
    """

    draws: dict[str, Floats]
    sampler_statistics: dict[str, Any]
    replicates: Floats
    divergences: int
    retried: bool = False
    parameters: Sequence[Floats] = ()
    keep_every: int = 1
    weights_ess: float = math.inf

    @cached_property
    def diagnostics(self) -> Diagnostics:
        if math.isfinite(self.weights_ess):
            return Diagnostics(max_rhat=1, min_ess=self.weights_ess, divergences=0)
        checked = {name: values for name, values in self.draws.items() if name not in _UNCHECKED}
        return replace(diagnose(checked, self.divergences), retried=self.retried)

    def kept(self, name: str) -> Floats:
        """Return the draws that go with `parameters`."""
        return np.concatenate(self.draws[name][:, :: self.keep_every])


def diagnose(draws: Mapping[str, Floats], divergences: int) -> Diagnostics:
    """Check every quantity that varies, with ArviZ."""
    table = np.concatenate([values.reshape(*values.shape[:2], -1) for values in draws.values()], axis=2)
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
