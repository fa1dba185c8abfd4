"""Simulated studies with one reference rater, and sampling weights for any study."""

from dataclasses import replace

import numpy as np

import agreement as ag
from agreement.matrix import parts_of, subset

CUTOFFS = {"cutoff": 3.5, "judge_cutoff": 3.3}
SITES = {"n_clusters": 8, "clusters": "nested", "rater_cluster_sd": 0.2}
ACCURACY_DESIGNS = {
    "40 x 1, about 8 positives": {"n_cases": 40, "items_per_case": 1},
    "10 x 10": {"n_cases": 10, "items_per_case": 10},
    "200 x 1": {"n_cases": 200, "items_per_case": 1},
    "64 x 4 in 8 sites": {"n_cases": 64, "items_per_case": 4, **SITES},
    "200 of 1,500, weights 1 and 10": {
        "n_cases": 1500,
        "items_per_case": 1,
        "ceiling": -0.8,
        "enriched": True,
    },
}


def weighted(ratings, weights):
    """Give items their sampling weights, and take from physicians those that have none."""
    parts = parts_of(ratings)
    parts = replace(
        parts, attributes={**parts.attributes, "weight": np.asarray(weights, float)}, weight="weight"
    )
    kept = (
        ~np.isnan(parts.attributes["weight"])[parts.rating_unit]
        | (parts.roles == "judge")[parts.rating_rater]
    )
    return ag.RaterMatrix(subset(parts, kept))


def study(seed, enriched=False, **design):
    usual = {"physicians": {"P": ag.SimulatedRater()}, "raters_per_item": 1, "scale": "interval 0..5"}
    ratings = ag.simulate_panel(
        **usual | design, judges={"judge": ag.SimulatedRater(noise=0.6)}, rng=seed
    ).ratings
    if not enriched:
        return ratings
    parts = parts_of(ratings)
    chance = np.where(
        parts.score[parts.raters[parts.rating_rater] == "judge"] >= CUTOFFS["judge_cutoff"], 0.7, 0.07
    )
    return weighted(
        ratings, np.where(np.random.default_rng([seed, 1]).random(len(chance)) < chance, 1 / chance, np.nan)
    )
