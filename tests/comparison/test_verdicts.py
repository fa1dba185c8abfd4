"""Each condition of the verdict, on simulated judges whose faults are known."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.core import with_code
from support import designs, verdicts
from support.designs import World, judge
from support.verdicts import DEFECTS, POINTS, YES_NO
from tests.helpers import matrix


def compared(name, seed=0, **keywords):
    world, design = DEFECTS[name]
    return ag.compare_judge(design(world.draw(seed)), "judge", pool=True, **keywords)


@pytest.mark.parametrize("name", DEFECTS)
def test_no_defective_judge_passes(name):
    assert "non-inferior" not in [compared(name, seed).verdict for seed in range(4)]


@pytest.mark.parametrize(
    ("name", "verdict", "condition"),
    [
        ("steady, 0.47 SD too low", "inferior", "bias"),
        ("shrinks to the mean on 0..10, with cases", "inferior", "misses-extremes"),
        ("flags 4% where physicians flag 10%", "inferior", "label-rate"),
        ("returns nothing on 25% of yes/no items", "inconclusive", "failed-calls"),
        ("inferior, and one of three physicians shuffled", "inconclusive", "outlying-physician"),
    ],
)
def test_the_verdict_names_the_condition_that_decided_it(name, verdict, condition):
    result = compared(name)
    assert (result.agreement_verdict, result.verdict) == ("non-inferior", verdict)
    assert condition in result.decided_by
    assert result.checks.loc[condition, "outcome"] == ("failed" if verdict == "inferior" else "inconclusive")
    assert list(result.checks) == ["value", "low", "high", "limit", "outcome"]
    assert result.cite().startswith(f"judge: {verdict}: {result.reason}.")


def test_a_sound_judge_passes_every_condition():
    result = ag.compare_judge(replace(POINTS, per_case=4).draw(0).ratings(), "judge")
    assert (result.verdict, result.decided_by, result.reason) == ("non-inferior", (), "")
    assert set(result.checks["outcome"]) == {"passed"}
    assert "these five physicians" in result.cite()


def test_recalibration_is_offered_only_where_it_would_pass():
    for noise, helps in [(0.2, True), (1.2, False)]:
        ratings = World(300, scale="0..10", judges=judge(-0.6, noise)).draw(0).ratings()
        assert ag.compare_judge(ratings, "judge").passes_if_recalibrated == helps
        mapped = ag.compare_judge(ag.recalibrate(ratings, "judge", name="mapped"), "mapped")
        assert (mapped.verdict == "non-inferior") == helps


def test_the_bias_limit_is_the_largest_physicians_or_a_quarter_of_an_sd():
    generator = np.random.default_rng(0)
    quality = generator.normal(size=2000)
    for biases in ([-0.9, 0.3, 0.6], [0, 0, 0]):
        scores = [quality + bias + generator.normal(0, 0.5, 2000) for bias in [*biases, 0]]
        ratings = matrix(*scores, judges=["D"], scale="interval -9..9")
        expected = max(
            0.25 * np.std(scores[:3]), np.abs(np.mean(scores[:3], axis=1) - np.mean(scores[:3])).max()
        )
        assert ag.compare_judge(ratings, "D").bias_limit == approx(expected, rel=0.01)


def test_sampling_noise_in_many_physicians_means_does_not_widen_the_limit():
    ratings = World(200, biases=(0,) * 60).draw(0).ratings()
    panel = ratings.to_frame().query("role == 'panel'")["score"]
    assert ag.compare_judge(ratings, "judge").bias_limit == approx(0.25 * panel.std(ddof=0))


def test_a_judge_among_widely_spread_physicians_passes():
    cell = next(cell for cell in verdicts.SOUND if cell.name.startswith("0-5, three from"))
    alone, passes, inferior = verdicts.one_more_physician(cell, 40)
    assert alone - passes <= 0.1
    assert inferior <= 0.05


def test_a_defect_misses_the_target_too():
    result = compared("shrinks to the mean on 0..10, with cases", target=0.5)
    assert result.overall.low > 0.5
    assert result.target_verdict == "missed"


@pytest.mark.parametrize("reads", [1, 2])
def test_a_judge_that_is_constant_within_cases_has_a_defect(reads):
    study = replace(POINTS, per_case=4, reads=reads).draw(0)
    study.judges[:, 0] = np.rint(study.panel.reshape(150, -1).mean(axis=1)).repeat(4)
    result = ag.compare_judge(study.ratings(), "judge", target=0.1)
    assert (result.checks.loc["case-only", "outcome"], result.target_verdict) == ("failed", "missed")


def test_a_scale_that_was_not_declared_gives_no_verdict():
    study = POINTS.draw(0)
    ratings = matrix(*study.panel.T, 20 * study.judge, judges=["C"], scale="interval 0..100")
    assert ag.compare_judge(ratings, "C").verdict is None


def test_identical_raters_void_the_verdict_that_they_could_produce():
    study = POINTS.draw(0)
    copied_physician = ag.compare_judge(matrix(study.first, study.first, study.judge, judges=["C"]), "C")
    copied_judge = ag.compare_judge(matrix(*study.panel.T, study.first, judges=["C"]), "C")
    assert (copied_physician.agreement_verdict, copied_judge.agreement_verdict) == (
        "inferior",
        "non-inferior",
    )
    for result in (copied_physician, copied_judge):
        assert (result.verdict, result.decided_by) == ("inconclusive", ("identical-raters",))


@pytest.mark.parametrize("metric", ["cohen_kappa", "qwk", "icc"])
@pytest.mark.parametrize("n_items", [5, 20])
def test_a_judge_that_ignores_the_response_has_kappa_0_over_pooled_criteria(metric, n_items):
    ratings = designs.usual_answer(replace(YES_NO, n_items=n_items, n_criteria=1200 // n_items).draw(0))
    result = ag.compare_judge(ratings, "judge", metric=metric, pool=True)
    assert (result.judge.value, result.verdict) == (approx(0, abs=1e-9), "inferior")


@pytest.mark.parametrize("metric", ["fleiss_kappa", "krippendorff_alpha", "spearman", "pearson", "gwet_ac"])
def test_nor_does_it_pass_on_another_metric(metric):
    ratings = designs.usual_answer(replace(YES_NO, n_items=20, n_criteria=60).draw(0))
    assert ag.compare_judge(ratings, "judge", metric=metric, pool=True).verdict != "non-inferior"


def test_pooled_chance_is_that_of_different_items_of_one_criterion():
    study = replace(POINTS, n_items=6, n_criteria=5, biases=(0, 0.5)).draw(0)
    first, second = np.take_along_axis(study.panel, study.readers.argsort(axis=1), axis=1).T.reshape(2, 6, 5)
    chance = np.mean([(first[i] - second[j]) ** 2 for i, j in permutations(range(6), 2)])
    result = ag.compare_judge(study.ratings(), "judge", pool=True)
    assert result.panel.value == approx(1 - np.mean((first - second) ** 2) / chance)


def test_criteria_with_one_item_each_give_no_chance_agreement():
    table = YES_NO.draw(0).ratings().to_frame()
    result = ag.compare_judge(ag.rater_matrix(table.assign(criterion=table["item"])), "judge", pool=True)
    assert np.isnan(result.judge.value)
    assert result.verdict is None
    assert with_code(result.notes, "undefined")


def test_opposite_biases_on_pooled_criteria_do_not_cancel():
    study = World(300, scale="interval 0..100", n_criteria=2, criterion_sd=0, judges=judge(noise=0.2)).draw(0)
    assert ag.compare_judge(study.ratings(), "judge", pool=True).verdict == "non-inferior"
    study.judges[:, 0] = np.clip(study.judge + np.tile([-12, 12], 300), 0, 100)
    result = ag.compare_judge(study.ratings(), "judge", pool=True)
    assert (result.verdict, result.decided_by) == ("inferior", ("bias-by-criterion",))
    biases = (study.judge - study.panel.mean(axis=1)).reshape(-1, 2).mean(axis=0)
    assert result.checks.loc["bias-by-criterion", "value"] == approx(np.sqrt(np.mean(biases**2)), rel=0.01)


def test_a_guest_physician_does_not_set_the_bias_limit():
    study = World(600, scale="0..10", judges=judge(0.5, 0.2), biases=(0,) * 4).draw(0)
    table = study.ratings().to_frame()[["item", "rater", "score"]]
    guest = (
        table.query("rater == 'judge'")
        .head(15)
        .assign(rater="guest", score=lambda rows: (rows["score"] + 2).clip(upper=10))
    )
    assert (
        ag.compare_judge(ag.rater_matrix(pd.concat([table, guest]), judges=["judge"]), "judge").verdict
        == "inferior"
    )


def test_more_guests_do_not_make_a_guest_a_regular():
    study = World(600, scale="0..10", judges=judge(0.5, 0.2), biases=(0,) * 4).draw(0)
    table = study.ratings().to_frame()[["item", "rater", "score"]]
    guests = table.query("rater == 'judge'").head(76).assign(rater=["guest"] * 60 + [*"abcdefgh"] * 2)
    guests["score"] = (guests["score"] + 1).clip(upper=10)
    result = ag.compare_judge(ag.rater_matrix(pd.concat([table, guests]), judges=["judge"]), "judge")
    assert result.verdict == "inferior"


def test_failed_calls_count_though_physicians_were_not_given_those_items():
    table = replace(POINTS, n_items=1000).draw(0).ratings().to_frame().assign(reason="")
    failed = table["item"].astype(int) < 300
    table.loc[failed, ["score", "reason"]] = np.nan, "call failed"
    result = ag.compare_judge(ag.rater_matrix(table[~failed | (table["rater"] == "judge")]), "judge")
    assert (result.verdict, result.decided_by) == ("inconclusive", ("failed-calls",))
    assert result.checks.loc["failed-calls", "value"] == approx(
        0.7 * result.judge.value - result.panel.value, abs=0.01
    )


def test_an_accurate_judge_need_not_reproduce_the_extremes_that_are_noise():
    ratings = World(2000, scale="0..10", noise=0.9, judges=judge(noise=0.1)).draw(0).ratings()
    assert ag.compare_judge(ratings, "judge").verdict == "non-inferior"
