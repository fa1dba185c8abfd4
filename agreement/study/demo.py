"""A simulated study shaped like a GRAND-ROUNDS task."""

from dataclasses import replace

import numpy as np

from agreement.matrix import RaterMatrix, SimulatedRater, labels, parts_of, simulate_panel, subset
from agreement.study.plan import Plan

DEMO_PLAN = Plan(
    title="Three simulated judges on a diagnosis task",
    description="Differential diagnoses are graded from 0 to 5, as on the Bond scale. Every score is simulated.",
)

_SEED = 3
_N_CASES = 48
_ANSWERS_EACH = 2
_UNGRADED_SHARE = 0.25
# From the weakest to the strongest.
_SYSTEMS = ("model-small", "residents", "model-medium", "attendings", "model-large")
_JUDGES = {
    "good-judge": SimulatedRater(noise=0.48, failure_rate=0.01),
    "lenient-judge": SimulatedRater(bias=0.55, noise=0.2),
    "noisy-judge": SimulatedRater(noise=1.55, failure_rate=0.01),
}


def demo_ratings() -> RaterMatrix:
    """Five systems answer each case twice. Three judges grade every answer, and one or two physicians most."""
    study = simulate_panel(
        n_cases=_N_CASES,
        items_per_case=len(_SYSTEMS) * _ANSWERS_EACH,
        scale="0..5",
        physicians=5,
        rater_case_sd=0.25,
        judges=_JUDGES,
        singly_graded=0.12,
        ceiling=0.6,
        rng=_SEED,
    )
    # Within a case, a stronger system tends to have written the better answer.
    quality = study.quality.reshape(_N_CASES, -1)
    generator = np.random.default_rng([_SEED, 1])
    seen = quality + generator.normal(0, 1.5, quality.shape)
    system = labels(_SYSTEMS)[seen.argsort(axis=1).argsort(axis=1).ravel() // _ANSWERS_EACH]
    parts = replace(parts_of(study.ratings), attributes={"system": system})
    parts = replace(parts, scales=(replace(parts.scales[0], higher="better"),))
    graded = generator.random(len(system)) >= _UNGRADED_SHARE
    return RaterMatrix(
        subset(parts, graded[parts.rating_unit] | (parts.roles == "judge")[parts.rating_rater])
    )
