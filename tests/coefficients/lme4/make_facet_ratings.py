"""Write the simulated designs with cases and clusters that fit_facets.R gives to lme4."""

from pathlib import Path

import pandas as pd

import agreement as ag

PANEL = {f"P{index}": ag.SimulatedRater(bias=bias) for index, bias in enumerate([-0.5, -0.1, 0.2, 0.6])}
SHARED = {"n_cases": 12, "items_per_case": 5, "physicians": PANEL, "rater_case_sd": 0.35}
DESIGNS = {
    "complete": {"raters_per_item": None},
    "rotating": {"singly_graded": 0.3, "items_per_case": [2, 5, 9]},
    "by case": {"assign": "case"},
    "crossed": {"n_cases": 6, "items_per_case": 12, "n_clusters": 12},
    "crossed, complete": {"n_cases": 8, "n_clusters": 5, "raters_per_item": None},
    "crossed, many clusters": {"n_cases": 3, "items_per_case": 25, "n_clusters": 25},
    "nested": {
        "n_cases": 20,
        "items_per_case": 4,
        "n_clusters": 5,
        "clusters": "nested",
        "cluster_share": 0.4,
    },
    "nothing but items": {"case_share": 0, "rater_case_sd": 0, "n_clusters": 5, "cluster_share": 0},
}

if __name__ == "__main__":
    frames = {
        name: ag.simulate_panel(**SHARED | own, rng=3).ratings.to_frame() for name, own in DESIGNS.items()
    }
    crossed = frames["crossed"]
    outside = crossed["cluster"].isin(["cluster-1", "cluster-2", "cluster-3"])
    frames["some in no cluster"] = crossed.assign(cluster=crossed["cluster"].mask(outside))
    table = pd.concat(frames, names=["design"]).reset_index(0)
    table = table[["design", "case", "cluster", "item", "rater", "score"]].astype({"score": int})
    table = table.replace(r"(item|case|cluster)-", "", regex=True)
    table.to_csv(Path(__file__).with_name("facet_ratings.csv"), index=False)
