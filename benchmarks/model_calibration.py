"""How often the rater model's 95% intervals hold the truth, in simulated panels.

    python -m benchmarks.model_calibration RESULTS.jsonl [--panels 100] [--only TEXT]
    python -m benchmarks.model_calibration RESULTS.jsonl --widths 12

Each panel's result is appended to the file, so a stopped run goes on where it was. To save time each
posterior gets one chain of 450 draws and no second attempt; none is left out, whatever its diagnostics.
"""

import argparse
import json
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

import agreement as ag
from agreement.bayes.graded import GradedProblem
from agreement.bayes.nominal import NominalProblem
from agreement.bayes.sampling import nuts
from agreement.bayes.study import prepare
from agreement.matrix.matrix import parts_of

LABELS = "3 unordered labels, 4 physicians on each of 150 items"
DESIGNS = {
    "6 cases x 46, rater-by-case SD 0.15": {"n_cases": 6, "items_per_case": 46},
    "6 cases x 20, rater-by-case SD 0.4": {"n_cases": 6, "items_per_case": 20, "rater_case_sd": 0.4},
    "3 physicians, binary, 25 cases x 2": {
        "n_cases": 25,
        "items_per_case": 2,
        "physicians": 3,
        "raters_per_item": None,
        "scale": "0..1",
    },
    "no cases, 200 items": {"n_cases": 200, "items_per_case": 1, "rater_case_sd": 0},
    "skewed errors and quality, 200 items": {
        "n_cases": 200,
        "items_per_case": 1,
        "rater_case_sd": 0,
        "skewed": True,
    },
    "3% stray zeros from the judge, 300 items": {
        "n_cases": 300,
        "items_per_case": 1,
        "rater_case_sd": 0,
        "stray": 0.03,
    },
    "30 cases x 5, 0..2 crowded at the top": {
        "n_cases": 30,
        "items_per_case": 5,
        "scale": "0..2",
        "ceiling": 1.5,
        "assign": "case",
    },
    "continuous, piled at the top, 100 items": {
        "n_cases": 100,
        "items_per_case": 1,
        "scale": "interval 0..100",
        "ceiling": 1.5,
        "rater_case_sd": 0,
    },
    LABELS: {},
}


def simulate(design, seed):
    """Return ratings and their truth. Physicians and the judge are new in every panel."""
    options = dict(DESIGNS[design])
    skewed, stray = options.pop("skewed", False), options.pop("stray", 0)
    rng = np.random.default_rng([seed, zlib.crc32(design.encode())])
    if design == LABELS:
        return unordered_labels(rng)
    judge = ag.SimulatedRater(
        bias=rng.normal(0, 0.4), noise=rng.uniform(0.3, 0.8), slope=rng.uniform(0.7, 1.3)
    )
    study = ag.simulate_panel(**options, judges={"judge": judge}, rng=rng)
    if stray:
        return with_stray_zeros(study, stray, rng)
    return with_skewed_link(study, rng) if skewed else (study.ratings, study.truth)


def unordered_labels(rng, n_items=150):
    """Each rater gives one of the two wrong labels at a rate of their own, which is their noise."""
    true = rng.choice(3, n_items, p=[0.5, 0.3, 0.2])
    rates = {f"P{index}": rng.uniform(0.08, 0.25) for index in range(4)} | {"judge": rng.uniform(0.05, 0.4)}
    table = pd.DataFrame({"item": range(n_items)})
    for name, rate in rates.items():
        given = (true + (rng.random(n_items) < rate) * rng.integers(1, 3, n_items)) % 3
        table[name] = np.array(["a", "b", "c"])[given]
    ratings = ag.rater_matrix(table, raters=list(rates), judges="judge", scale="a,b,c")
    return ratings, pd.DataFrame({"bias": np.nan, "noise": pd.Series(rates)})


def with_skewed_link(study, rng):
    """Score again with Gumbel errors (a log-log link), gamma-distributed quality and uneven cutpoints."""
    parts, raters = parts_of(study.ratings), study.physicians | study.judges
    slope, bias, noise = (
        np.array([getattr(r, name) for r in raters.values()]) for name in ("slope", "bias", "noise")
    )
    quality = (4 - rng.gamma(4, size=len(parts.items))) / 2
    cuts, scale = np.array([-2.0, -1.5, -0.6, -0.2, 0.8]), noise * np.sqrt(6) / np.pi
    centre = np.outer(slope, quality) + (bias - np.euler_gamma * scale)[:, None]
    perceived = rng.gumbel(centre[parts.rating_rater, parts.rating_unit], scale[parts.rating_rater])
    above = -np.expm1(-np.exp((centre[..., None] - cuts) / scale[:, None, None]))
    mean, square = above.sum(axis=2), above @ (2 * np.arange(5) + 1)
    deviation = mean - mean[:-1].mean(axis=0)
    variance = (square - mean**2).mean(axis=1) + deviation.var(axis=1)
    truth = pd.DataFrame({"bias": deviation.mean(axis=1), "noise": np.sqrt(variance)}, index=list(raters))
    return ag.RaterMatrix(replace(parts, score=np.searchsorted(cuts, perceived).astype(float))), truth


def with_stray_zeros(study, share, rng):
    """Have the judge give 0 to a random share of the items. The scale is 0..5, with no rater-by-case effects."""
    parts, truth = parts_of(study.ratings), study.truth.copy()
    stray = (parts.raters[parts.rating_rater] == "judge") & (rng.random(len(parts.score)) < share)
    panel = np.mean(
        [
            ndtr((study.quality[:, None] + one.bias - np.arange(-2, 3)) / one.noise).sum(axis=1)
            for one in study.physicians.values()
        ],
        axis=0,
    )
    bias, noise = truth.loc["judge", ["bias", "noise"]]
    mean = (1 - share) * bias - share * panel.mean()
    square = (1 - share) * (noise**2 + bias**2) + share * np.mean(panel**2)
    truth.loc["judge", ["bias", "noise"]] = mean, np.sqrt(square - mean**2)
    return ag.RaterMatrix(replace(parts, score=np.where(stray, 0, parts.score))), truth


def intervals(ratings, seed):
    """Return the raters, and the 2.5%, 50% and 97.5% quantiles of their bias and noise."""
    study, runs = prepare(ratings), []
    for judge in (None, "judge"):
        problem = (NominalProblem if study.is_nominal else GradedProblem)(study.with_only(judge))
        settings = nuts.Settings(draws=450, tune=150, chains=1)
        runs.append(nuts.sample(problem, lambda _: np.zeros(1), settings, seed, lambda _: None))
    draws = {name: np.column_stack([run.draws[name][0] for run in runs]) for name in ("bias", "noise")}
    return list(study.raters), {
        name: np.quantile(values, [0.025, 0.5, 0.975], axis=0) for name, values in draws.items()
    }


def run_design(design, panels, path, done):
    for seed in range(panels):
        if (design, seed) in done:
            continue
        ratings, truth = simulate(design, seed)
        raters, quantiles = intervals(ratings, seed)
        record = {
            name: np.vstack([truth.loc[raters, name], values]).T.tolist()
            for name, values in quantiles.items()
        }
        with path.open("a") as file:
            file.write(json.dumps({"design": design, "seed": seed, **record}) + "\n")


def print_table(records):
    print(
        "| design | panels | bias, judge | bias, physicians | noise, judge | noise, physicians "
        "| width of the judge's bias | error in noise |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for design in DESIGNS:
        if not (own := [record for record in records if record["design"] == design]):
            continue
        cells, stacked = [], {}
        for name in ("bias", "noise"):
            judges = np.array([record[name][-1] for record in own])
            physicians = np.concatenate([record[name][:-1] for record in own])
            stacked[name] = judges, np.r_[judges, physicians]
            for truth, low, _, high in (judges.T, physicians.T):
                covered = np.mean((low <= truth) & (truth <= high))
                cells.append("" if np.isnan(truth).all() else f"{covered:.1%}")
        width = np.mean(stacked["bias"][0][:, 3] - stacked["bias"][0][:, 1])
        error = np.median(stacked["noise"][1][:, 2] / stacked["noise"][1][:, 0]) - 1
        print(
            f"| {design} | {len(own)} | {' | '.join(cells)} | {width:.2f} | {error:+.1%} |".replace(
                "| nan", "|"
            )
        )


def compare_widths(panels):
    """Set the intervals beside the textbook model's, on panels with no cases."""
    import nutpie

    from benchmarks.model_textbook import textbook_bias, textbook_data, textbook_model

    design, ratios = "no cases, 200 items", []
    compiled = nutpie.compile_pymc_model(textbook_model(simulate(design, 0)[0]))
    for seed in range(panels):
        ratings, _ = simulate(design, seed)
        model = compiled.with_data(**textbook_data(ratings))
        trace = nutpie.sample(model, draws=1000, tune=400, chains=1, seed=seed, progress_bar=False)
        low, high = np.quantile(textbook_bias(trace.posterior), [0.025, 0.975], axis=0)
        ours = intervals(ratings, seed)[1]["bias"]
        ratios.append((ours[2] - ours[0]) / (high - low))
    ratios = np.array(ratios)
    print(
        f"Width of bias intervals over the textbook model's, {panels} panels: "
        f"judge {ratios[:, -1].mean():.2f}, "
        f"physicians {ratios[:, :-1].mean():.2f}, largest of any rater {ratios.max():.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--panels", type=int, default=100)
    parser.add_argument("--only", default="", help="run the designs whose name holds this text")
    parser.add_argument(
        "--widths", type=int, help="compare widths with the textbook model on this many panels"
    )
    options = parser.parse_args()
    if options.widths:
        compare_widths(options.widths)
        return

    def records():
        return [json.loads(line) for line in options.results.read_text().splitlines()]

    options.results.touch()
    done = {(record["design"], record["seed"]) for record in records()}
    for design in DESIGNS:
        if options.only in design:
            run_design(design, options.panels, options.results, done)
    print_table(records())


if __name__ == "__main__":
    main()
