"""How often the rater model's 95% intervals hold the truth, in simulated panels.

    python -m benchmarks.model_calibration RESULTS.jsonl [--panels 100] [--exact 10] [--only TEXT]

Each panel's result is appended to the file, so a stopped run goes on where it was. To save time NUTS gets one
short chain and no second attempt; no panel is left out, whatever its diagnostics. The judge is fitted as by default.
"""

import argparse
import itertools
import json
import zlib
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import agreement as ag
from agreement.bayes import Diagnostics, assembly, stages
from agreement.bayes.sampling import importance, nuts
from agreement.matrix import simulate as simulator
from agreement.matrix.matrix import parts_of

DRAWS, TUNE = 400, 125
NEW_PHYSICIANS = 2_000
LABELS = "3 unordered labels, 4 physicians on each of 150 items"
DESIGNS = {
    "6 cases x 46, rater-by-case SD 0.15": {"n_cases": 6, "items_per_case": 46},
    "6 cases x 20, rater-by-case SD 0.4": {"n_cases": 6, "items_per_case": 20, "rater_case_sd": 0.4},
    "20 physicians, 60 cases x 5, rater-by-case SD 0.4": {
        "n_cases": 60,
        "items_per_case": 5,
        "physicians": 20,
        "rater_case_sd": 0.4,
    },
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
    "20 cases x 8, crossed with 8 clusters": {
        "n_cases": 20,
        "items_per_case": 8,
        "n_clusters": 8,
        "rater_cluster_sd": 0.25,
    },
    "6 cases x 30, crossed with 30 clusters": {
        "n_cases": 6,
        "items_per_case": 30,
        "n_clusters": 30,
        "rater_cluster_sd": 0.25,
    },
    "the judge gives 0 in 8% of whole cases, 50 cases x 5": {
        "n_cases": 50,
        "items_per_case": 5,
        "stray": 0.08,
    },
    "the judge gives 0 in 15% of whole cases, 32 cases x 3": {
        "n_cases": 32,
        "items_per_case": 3,
        "stray": 0.15,
    },
    "150 weighted items of 1,500, enriched where the judge is low": {
        "n_cases": 1500,
        "items_per_case": 1,
        "rater_case_sd": 0,
        "sampled": 150,
    },
    "250 weighted items of 60 cases x 20, rater-by-case SD 0.4": {
        "n_cases": 60,
        "items_per_case": 20,
        "rater_case_sd": 0.4,
        "sampled": 250,
    },
    LABELS: {},
}


def simulate(design, seed):
    """Return ratings, their truth, and the simulation if new physicians can join it. All raters are new each time."""
    options = dict(DESIGNS[design])
    skewed, stray, sampled = (options.pop(name, 0) for name in ("skewed", "stray", "sampled"))
    rng = np.random.default_rng([seed, zlib.crc32(design.encode())])
    if design == LABELS:
        return *unordered_labels(rng), None
    judge = ag.SimulatedRater(
        bias=rng.normal(0, 0.4), noise=rng.uniform(0.3, 0.8), slope=rng.uniform(0.7, 1.3)
    )
    study = ag.simulate_panel(**options, judges={"judge": judge}, rng=rng)
    if skewed:
        return *with_skewed_link(study, rng), None
    if stray:
        return *with_stray_zeros(study, stray, rng), study
    return enriched(study.ratings, sampled, rng) if sampled else study.ratings, study.truth, study


def enriched(ratings, size, rng):
    """Keep a sample in which items that the judge scored 0 or 1 are four times as likely."""
    table = ratings.to_frame()[["item", "case", "rater", "score"]].astype({"item": str})
    odds = 1 + 3 * (table[table["rater"] == "judge"].set_index("item")["score"] <= 1)
    chance = size * odds / odds.sum()
    table["weight"] = table["item"].map(1 / chance[rng.random(len(chance)) < chance])
    return ag.rater_matrix(table.dropna(), scale="0..5", judges="judge", weight="weight")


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
    """Have the judge give 0 to all the items of a random share of the cases. The scale is 0..5."""
    parts, truth = parts_of(study.ratings), study.truth.copy()
    failed = rng.random(parts.item_case.max() + 1) < share
    stray = (parts.raters[parts.rating_rater] == "judge") & failed[parts.item_case[parts.rating_unit]]
    panel = np.mean([study._score_moments(rater)[0] for rater in study.physicians.values()], axis=0)
    bias, noise = truth.loc["judge", ["bias", "noise"]]
    mean = (1 - share) * bias - share * panel.mean()
    square = (1 - share) * (noise**2 + bias**2) + share * np.mean(panel**2)
    truth.loc["judge", ["bias", "noise"]] = mean, np.sqrt(square - mean**2)
    return ag.RaterMatrix(replace(parts, score=np.where(stray, 0, parts.score))), truth


def quick_fit(ratings, seed, exact=False):
    """Fit as `fit_rater_model` does, but with one chain."""

    def one_chain(problem, summarise, draws, *rest):
        return nuts.sample(problem, summarise, nuts.Settings(draws, tune=TUNE, chains=1), *rest)

    unchecked = Diagnostics(max_rhat=1, min_ess=np.inf, divergences=0)
    with (
        mock.patch.multiple(stages, sample_until_sound=one_chain, N_REPLICATES=1),
        mock.patch.object(nuts, "diagnose", return_value=unchecked),
        mock.patch.object(assembly, "CHAINS", 1),
        mock.patch.object(importance, "CHAINS", 1),
    ):
        return ag.fit_rater_model(ratings, draws=DRAWS, exact=exact, rng=seed)


def new_physicians(study, rng):
    """Return the bias in points of physicians from the simulator's population, and a score of each item by one."""
    population = simulator._draw_physicians(NEW_PHYSICIANS, rng).values()
    bias, noise = np.array(
        [(rater.bias, np.hypot(rater.noise, study._rater_case_sd)) for rater in population]
    ).T
    scale, quality = study.ratings.scale, study.quality + study._ceiling

    def scores(perceived):
        points = simulator._in_points(perceived, scale)
        return simulator.nearest_level(scale, points) if scale.levels else points.clip(scale.low, scale.high)

    # All share one set of errors, so that chance does not widen their spread.
    many = np.resize(quality, 3_000)
    errors = rng.standard_normal(len(many))
    panel = [(rater.bias, np.hypot(rater.noise, study._rater_case_sd)) for rater in study.physicians.values()]
    means = np.array(
        [scores(many + b + sd * errors).mean() for b, sd in [*panel, *zip(bias, noise, strict=True)]]
    )
    grader = rng.integers(NEW_PHYSICIANS, size=len(quality))
    given = scores(quality + bias[grader] + noise[grader] * rng.standard_normal(len(quality)))
    return means[len(panel) :] - means[: len(panel)].mean(), pd.Series(given, index=study.ratings.items)


def run_panel(design, seed, with_exact):
    """Each of `bias` and `noise` has a row for each rater, the judge last: the truth, low, estimate and high."""
    ratings, truth, study = simulate(design, seed)
    fit = quick_fit(ratings, seed)
    record = {"design": design, "seed": seed, "approximated": bool(fit.diagnostics.approximated)}
    for name, table in {"bias": fit.bias(), "noise": fit.noise()}.items():
        record[name] = np.c_[truth.loc[table.index, name], table[["low", "value", "high"]]].tolist()
    if study is not None:
        biases, given = new_physicians(study, np.random.default_rng([seed, 1]))
        placed, items = fit.placement("judge"), fit.item_placement("judge")
        # Beyond these, so few of the new physicians lie that the truth is not known.
        percentile, low, high = np.clip(
            [
                100 * np.mean(biases < truth.loc["judge", "bias"]),
                placed.percentile.low,
                placed.percentile.high,
            ],
            0.1,
            99.9,
        )
        record["percentile"] = bool(low <= percentile <= high)
        record["range"] = given[items.index].between(items["low"], items["high"]).mean()
        record["held out"] = 1 - placed.held_out_share_outside
    if with_exact and record["approximated"]:
        exact = quick_fit(ratings, seed, exact=True).placement("judge")
        for name in ("bias", "noise"):
            (_, low, _, high), joint = record[name][-1], getattr(exact, name)
            record[f"{name} width"] = (high - low) / (joint.high - joint.low)
    return record


def print_table(records):
    shares = ["percentile", "range", "held out", "approximated"]
    print(
        "| design | panels | bias, judge | bias, physicians | noise, judge | noise, physicians | percentile "
        "| item's range | held-out physician | approximated | widths over exact: bias, noise |\n"
        + "|---" * 11
        + "|"
    )
    for design in DESIGNS:
        own = pd.DataFrame([record for record in records if record["design"] == design])
        if own.empty:
            continue
        cells = []
        for name in ("bias", "noise"):
            rows = np.array(own[name].tolist())
            for truth, low, _, high in (rows[:, -1].T, rows[:, :-1].reshape(-1, 4).T):
                covered = np.mean((low <= truth) & (truth <= high))
                cells.append("" if np.isnan(truth).all() else f"{covered:.1%}")
        cells += [f"{own[name].mean():.1%}" if name in own else "" for name in shares]
        widths = (f"{own[name].mean():.2f}" for name in ("bias width", "noise width") if name in own)
        print(f"| {design} | {len(own)} | {' | '.join(cells)} | {', '.join(widths)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--panels", type=int, default=100)
    parser.add_argument("--exact", type=int, default=10, help="also run the exact fit on this many panels")
    parser.add_argument("--only", default="", help="run the designs whose name holds this text")
    options = parser.parse_args()

    def records():
        return [json.loads(line) for line in options.results.read_text().splitlines()]

    options.results.touch()
    done = {(record["design"], record["seed"]) for record in records()}
    for seed, design in itertools.product(range(options.panels), DESIGNS):
        if options.only in design and (design, seed) not in done:
            record = run_panel(design, seed, seed < options.exact)
            with options.results.open("a") as file:
                file.write(json.dumps(record) + "\n")
    print_table(records())


if __name__ == "__main__":
    main()
