import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from tests.helpers import bounds, matrix, noted

SAVED = Path(__file__).with_name("score_map_v1.json")
SQUEEZED = {"j": ag.SimulatedRater(bias=-0.8, slope=0.6, noise=0.25)}


@pytest.fixture(scope="module")
def ratings():
    return ag.simulate_panel(n_cases=60, scale="0..10", judges=SQUEEZED).ratings


def scores_of(ratings, judge):
    return ratings.tensor().sel(rater=judge).to_series()


def test_the_map_removes_bias_and_keeps_the_spread(ratings):
    mended = ag.recalibrate(ratings, "j", name="mended")
    before, after, panel = (
        scores_of(mended, "j"),
        scores_of(mended, "mended"),
        mended.select(role="panel").tensor(),
    )
    assert (after.mean(), after.std()) == approx((float(panel.mean()), float(panel.std())), abs=0.2)
    for _, case in pd.DataFrame({"before": before, "after": after}).groupby(panel["case"].values):
        assert case.sort_values("before")["after"].is_monotonic_increasing


def test_a_case_never_reaches_its_own_map():
    ratings = ag.simulate_panel(n_cases=30, scale="interval 0..10", judges=SQUEEZED).ratings
    table = ratings.to_frame()
    table.loc[(table["case"] == "case-3") & (table["role"] == "panel"), "score"] = 10
    usual, tampered = (
        scores_of(ag.recalibrate(one, "j", name="m"), "m")
        for one in (ratings, ag.rater_matrix(table, scale=ratings.scale))
    )
    own = list(ratings.select(cases="case-3").items)
    assert tampered[own].tolist() == approx(usual[own].tolist())
    assert tampered.drop(own).mean() > usual.drop(own).mean() + 0.05


def test_noise_stays_noise():
    judges = {"j": ag.SimulatedRater(slope=0, noise=1, bias=0.5)}
    studies = (
        ag.simulate_panel(n_cases=14, physicians=2, judges=judges, rng=seed).ratings for seed in range(150)
    )
    agreement = [ag.qwk(ag.recalibrate(one, "j", name="m"), raters=["m", "P1"]).value for one in studies]
    assert abs(np.mean(agreement)) < 0.05


def test_osce_notes_baseline(reference_data):
    ratings = ag.recalibrate(
        ag.read_ratings(reference_data / "osce-notes/ratings.csv"), "baseline", name="mended"
    )
    table = ag.calibration_table(ratings, "baseline", ["mended"])
    assert table.loc["baseline", ["judge", "bias"]].tolist() == approx([0.22, -0.88], abs=0.005)
    assert table.loc["mended", "judge"] >= 0.38
    assert abs(table.loc["mended", "bias"]) < 0.15


def test_intervals_allow_for_the_fit():
    widths = []
    for seed in range(8):
        mended = ag.recalibrate(
            ag.simulate_panel(n_cases=8, judges=SQUEEZED, rng=seed).ratings, "j", name="m"
        )
        refitted, fixed = (
            ag.compare_judge(one, "m") for one in (mended, mended.select(raters=[*mended.panel, "m"]))
        )
        assert noted(fixed, "map-held-fixed")
        widths.append([one.difference.high - one.difference.low for one in (refitted, fixed)])
    ratio = np.divide(*np.transpose(widths))
    assert ratio.min() >= 1 - 1e-9
    assert ratio.mean() > 1.03


def test_runs_failures_and_word_levels_carry_over():
    judges = {"j": ag.SimulatedRater(bias=1, runs=2, run_noise=0.3, failure_rate=0.1)}
    mended = ag.recalibrate(
        ag.simulate_panel(scale="poor<fair<good<best", judges=judges).ratings, "j", name="m"
    )
    before, after = (mended.select(raters=judge).to_frame() for judge in ("j", "m"))
    assert after[["item", "run", "reason"]].equals(before[["item", "run", "reason"]])
    assert abs(ag.compare_judge(mended, "m").bias.value) < abs(ag.compare_judge(mended, "j").bias.value)


def test_a_saved_map_serves_new_runs_and_guards_its_cases(ratings, tmp_path):
    ag.ScoreMap.fit(ratings.select(cases=ratings.cases[:20]), "j").save(tmp_path / "map.json")
    mapped = ag.ScoreMap.load(tmp_path / "map.json").apply(scores_of(ratings, "j"))
    result = ag.compare_judge(ratings.with_judge(mapped, name="mapped"), "mapped")
    assert result.judge.n_cases == 40
    assert abs(result.bias.value) < 0.3


def test_a_version_1_map_still_opens_and_a_later_one_is_refused(tmp_path):
    assert ag.ScoreMap.load(SAVED).apply({"a": 0, "b": 1, "c": 5})["score"].tolist() == [2, 3, 5]
    (tmp_path / "map.json").write_text(json.dumps(json.loads(SAVED.read_text()) | {"format_version": 2}))
    with pytest.raises(ag.RatingsError, match="version 2"):
        ag.ScoreMap.load(tmp_path / "map.json")
    with pytest.raises(ag.RatingsError, match="scores 9 of a"):
        ag.ScoreMap.load(SAVED).apply({"a": 9})


@pytest.mark.parametrize(
    ("judge", "case", "message"),
    [([1, 2, 3, 4], list("aabb"), "share 2 cases"), ([3] * 4, list("abcd"), "single score")],
)
def test_too_little_to_fit_on(judge, case, message):
    with pytest.raises(ag.RatingsError, match=message):
        ag.recalibrate(matrix([1, 2, 3, 4], [1, 2, 3, 5], judge, judges=["C"], case=case), "C", name="m")


def test_the_table_uses_held_out_cases_and_spans_seeds():
    judges = SQUEEZED | {f"seed {seed}": ag.SimulatedRater(noise=0.3 + seed / 10) for seed in range(3)}
    ratings = ag.simulate_panel(judges=judges).ratings
    mapped = ag.ScoreMap.fit(ratings.select(cases=ratings.cases[:8]), "j").apply(scores_of(ratings, "j"))
    table = ag.calibration_table(
        ratings.with_judge(mapped, name="m"), "j", {"map": "m", "tuned": ratings.judges[1:]}
    )
    held_out = ratings.select(cases=ratings.cases[8:])
    seeds = [ag.compare_judge(held_out, judge).judge.value for judge in ratings.judges[1:]]
    assert table["n_cases"].tolist() == [32] * 3
    assert table.loc["j", ["judge", "judge_low", "judge_high"]].tolist() == approx(
        bounds(ag.compare_judge(held_out, "j").judge)
    )
    assert table.loc["tuned", ["seed_min", "judge", "seed_max"]].tolist() == approx(
        [min(seeds), np.mean(seeds), max(seeds)], abs=0.005
    )
    assert table.loc["tuned", "change"] == approx(table.loc["tuned", "judge"] - table.loc["j", "judge"])


def test_each_task_has_its_own_map_and_a_selected_one_the_same_interval():
    tables = [
        ag.simulate_panel(n_cases=n, judges={"j": ag.SimulatedRater(bias=bias)})
        .ratings.to_frame()
        .assign(task=task)
        for task, n, bias in [("T1", 30, 1.0), ("T2", 8, -1.0)]
    ]
    table = pd.concat(tables).astype({"item": str, "case": str})
    table = table.assign(item=table["task"] + table["item"], case=table["task"] + table["case"])
    ratings = ag.rater_matrix(table, scale="0..5")
    mended = ag.recalibrate(ratings, "j", name="m")
    for task, result in ag.compare_judge(mended, "m", by="task").items():
        alone = ag.compare_judge(mended.select(task=task), "m")
        assert abs(result.bias.value) < 0.3
        assert bounds(alone.difference) == approx(bounds(result.difference))
        assert noted(alone, "map-refitted")
    later = pd.DataFrame({"item": ["x", "y"], "task": ["T1", "T2"], "score": 3})
    assert ag.ScoreMap.fit(ratings, "j").apply(later)["score"].tolist() == [2, 4]


def test_no_allowance_is_claimed_for_a_map_that_cannot_be_made_again(ratings):
    mended = ag.recalibrate(ratings, "j", name="m")
    assert noted(ag.compare_judge(mended.select(cases=ratings.cases[:4]), "m"), "map-held-fixed")
