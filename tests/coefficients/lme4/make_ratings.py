"""Write the simulated incomplete designs that fit.R gives to lme4."""

from pathlib import Path

import pandas as pd

import agreement as ag


def spread(*biases):
    return {f"P{index}": ag.SimulatedRater(bias=bias) for index, bias in enumerate(biases)}


DESIGNS = {
    "rotating": {"n_cases": 15, "items_per_case": 4, "physicians": spread(-0.6, -0.2, 0, 0.3, 0.7)},
    "by case": {
        "n_cases": 6,
        "items_per_case": 15,
        "assign": "case",
        "physicians": spread(-0.8, -0.3, 0, 0.2, 0.5, 0.9),
    },
    "by case, many raters": {
        "n_cases": 12,
        "items_per_case": 5,
        "assign": "case",
        "physicians": 11,
        "case_share": 0.6,
    },
    "half singly graded": {
        "n_cases": 20,
        "items_per_case": 4,
        "singly_graded": 0.5,
        "physicians": spread(-1, 0, 0.4),
    },
    "identical raters": {
        "n_cases": 10,
        "items_per_case": 4,
        "physicians": spread(0, 0, 0, 0),
        "rater_case_sd": 0,
    },
    "thin": {"n_cases": 70, "items_per_case": 1, "physicians": 40},
    "tiny": {"n_cases": 8, "items_per_case": 1, "physicians": 4},
    "top-heavy": {"n_cases": 80, "items_per_case": 1, "ceiling": 2.5, "raters_per_item": 3},
}

if __name__ == "__main__":
    frames = {name: ag.simulate_panel(**design, rng=3).ratings.to_frame() for name, design in DESIGNS.items()}
    other_pool = frames["rotating"].assign(
        **{key: "x" + frames["rotating"][key] for key in ("item", "rater", "case")}
    )
    frames["disconnected"] = pd.concat(
        [frames["identical raters"], other_pool.assign(score=other_pool["score"] + 1)]
    )
    table = pd.concat(frames, names=["design"]).reset_index(0)[["design", "case", "item", "rater", "score"]]
    table = table.replace(r"(item|case)-", "", regex=True).astype({"score": int})
    table.to_csv(Path(__file__).with_name("simulated.csv"), index=False)
