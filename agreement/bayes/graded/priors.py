"""The PyMC model of ordered scores. docs/methods/rater-model.md states it in full."""

from collections.abc import Mapping
from typing import Any

import pymc as pm
import pytensor.tensor as pt

from agreement.bayes.graded.likelihood import LEAST_NOISE
from agreement.bayes.sampling import Kernel, Likelihood, random_effects, signed_spreads

# Makes a logistic quantile close to a normal one.
LOGIT_PER_SD = 1.7


def graded_model(data: Mapping[str, Any], likelihood: Kernel) -> Any:
    """Build the model of ordered scores from the physicians and at most one judge."""
    with pm.Model(check_bounds=False) as model:
        known = {name: pm.Data(name, values) for name, values in data.items()}

        # The latent unit is the SD of what the rater, or a typical physician, perceives within a case.
        reliability = pm.Normal("reliability_logit", 1.0, 2.0)
        loading, noise = pt.sqrt(pt.sigmoid(reliability)), pt.sqrt(pt.sigmoid(-reliability))
        correlation = pm.Normal("judge_correlation_atanh", 0.8, 0.8)
        judge_slope, judge_noise = pt.tanh(correlation) / loading, 1 / pt.cosh(correlation)
        spread = signed_spreads(known)
        # Precise raters pin their own effects down more tightly.
        error = pt.sqrt(noise**2 + LEAST_NOISE**2 + (known["share_in_error"] * spread**2).sum())
        sharpness = 1 / (known["blur"] + error * (known["blur_by_noise"] + error * known["blur_by_variance"]))
        effects = random_effects(
            known, spread, known["n_scores"] * sharpness[known["source"]], known["fixed_spread"]
        )

        parameters = [
            pt.stack([loading, noise, judge_slope, judge_noise]),
            spread,
            _cutpoints("panel_sticks", known["panel_stick_mean"]),
            _cutpoints("judge_sticks", known["judge_stick_mean"]),
            effects,
        ]
        pm.Potential("scores", Likelihood(likelihood)(pt.concatenate(parameters))[0])
    return model


def _cutpoints(name: str, mean: Any) -> Any:
    """Stick-breaking keeps cutpoints in order, and leaves their parameters nearly independent."""
    sticks = pm.Normal(name, mean, 2.5)
    return pt.log(pt.expm1(pt.cumsum(pt.softplus(sticks)))) / LOGIT_PER_SD
