"""The priors of the model of ordered scores, and what they transform to. docs/methods/rater-model.md has it in full."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm

from agreement.bayes.graded.likelihood import (
    BY_CASE_SD,
    FIRST_SPREAD,
    JUDGE_NOISE,
    JUDGE_SLOPE,
    LEAST_NOISE,
    LOADING,
    N_SCALARS,
    NOISE,
)
from agreement.bayes.jit import kernel
from agreement.bayes.sampling import Effects, normal, random_effect_priors
from agreement.core import Floats

# Makes a logistic quantile close to a normal one.
_LOGIT_PER_SD = 1.7
# The first two free variables give two parameters each, so the others come this much later among the parameters.
_RELIABILITY, _CORRELATION, _LATER = 0, 1, 2


def graded_priors(scales: Mapping[str, float], effects: Effects, n_panel_cuts: int, n_judge_cuts: int) -> Any:
    """Return a PyMC model with the priors for the physicians and at most one judge."""
    with pm.Model() as model:
        normal("reliability_logit", 1, 2)
        normal("judge_correlation_atanh", 0.8, 0.8)
        # These means break the whole into equal parts.
        normal("panel_sticks", -np.log(np.arange(n_panel_cuts, 0, -1)), 2.5)
        normal("judge_sticks", -np.log(np.arange(n_judge_cuts, 0, -1)), 2.5)
        random_effect_priors(scales, effects)
    return model


@kernel
def constrain(point: Floats, n_panel_cuts: int, lone_share: float) -> tuple[Floats, Floats]:
    """Return the likelihood's scalars and cutpoints, then the physicians' typical error SD; and their Jacobian.

    The latent unit is the SD of what the judge, or a typical physician, perceives within a case.
    """
    values, jacobian = np.empty(len(point) + _LATER + 1), np.zeros((len(point) + _LATER + 1, len(point)))
    values[LOADING] = loading = 1 / math.sqrt(1 + math.exp(-point[_RELIABILITY]))
    values[NOISE] = noise = 1 / math.sqrt(1 + math.exp(point[_RELIABILITY]))
    values[JUDGE_SLOPE] = math.tanh(point[_CORRELATION]) / loading
    values[JUDGE_NOISE] = 1 / math.cosh(point[_CORRELATION])
    jacobian[LOADING, _RELIABILITY] = loading * noise**2 / 2
    jacobian[NOISE, _RELIABILITY] = -noise * loading**2 / 2
    jacobian[JUDGE_SLOPE, _RELIABILITY] = -values[JUDGE_SLOPE] * noise**2 / 2
    jacobian[JUDGE_SLOPE, _CORRELATION] = values[JUDGE_NOISE] ** 2 / loading
    jacobian[JUDGE_NOISE, _CORRELATION] = -values[JUDGE_NOISE] * math.tanh(point[_CORRELATION])
    for index in range(FIRST_SPREAD, N_SCALARS):
        values[index], jacobian[index, index - _LATER] = point[index - _LATER], 1

    # Stick-breaking keeps cutpoints in order, and leaves their parameters nearly independent.
    first, total = N_SCALARS - _LATER, 0.0
    for stick in range(first, len(point)):
        if stick == N_SCALARS - _LATER + n_panel_cuts:
            first, total = stick, 0.0
        total += math.log1p(math.exp(point[stick]))
        values[stick + _LATER] = math.log(math.expm1(total)) / _LOGIT_PER_SD
        rise = -1 / math.expm1(-total) / _LOGIT_PER_SD
        for earlier in range(first, stick + 1):
            jacobian[stick + _LATER, earlier] = rise / (1 + math.exp(-point[earlier]))

    values[-1] = math.sqrt(noise**2 + LEAST_NOISE**2 + lone_share * values[BY_CASE_SD] ** 2)
    jacobian[-1, _RELIABILITY] = noise * jacobian[NOISE, _RELIABILITY] / values[-1]
    jacobian[-1, BY_CASE_SD - _LATER] = lone_share * values[BY_CASE_SD] / values[-1]
    return values, jacobian
