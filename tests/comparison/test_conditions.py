"""A seeded slice of benchmarks/cautions.py, and small studies whose answer is plain."""

import pickle
import weakref
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import agreement as ag
from agreement.matrix import parts_of
from support import cautions
from support.cautions import codes, study
from tests.helpers import bounds, matrix, noted


@pytest.mark.parametrize("code", cautions.DEFECTS)
def test_each_defect_raises_its_caution(code):
    assert cautions.share_found(code, 8)[0] == 1


@pytest.mark.parametrize(
    "design", ["0-5, 30 x 4, half singly graded", "binary, 30 x 4", "three labels, 50 x 4"]
)
def test_a_sound_study_seldom_has_one(design):
    assert cautions.false_alarms(design, 50)[0] <= 0.1


def test_cautions_travel_with_the_verdict():
    result = ag.compare_judge(cautions.never_low(0), "judge")
    (caution,) = result.cautions
    assert (result.agreement_verdict, result.verdict) == ("non-inferior", "inferior")
    assert noted([caution], "misses-extremes", "0%", 1)
    assert caution in result.cite()
    assert caution in result.notes
    assert result.to_frame()["cautions"][0] == "misses-extremes"


def test_a_panel_at_chance_is_no_yardstick():
    first, second = np.tile([[0, 0, 1, 1], [0, 1, 0, 1]], 50)
    result = ag.compare_judge(matrix(first, second, first * second, judges=["C"]), "C")
    assert (result.agreement_verdict, result.panel.value) == ("non-inferior", approx(0))
    assert result.verdict != "non-inferior"
    assert "weak-panel" in codes(result)


def test_an_outlying_physician_is_named_and_not_the_kappa_paradox():
    generator = np.random.default_rng(1)
    truth = generator.random(200) < 0.9
    first, third, judge = (truth ^ (generator.random(200) < slips) for slips in (0.015, 0.015, 0.06))
    ratings = matrix(first, generator.random(200) < 0.9, third, judge, judges=["D"])
    result = ag.compare_judge(ratings, "D")
    (caution,) = [note for note in result.cautions if note.code == "outlying-physician"]
    assert caution.split()[0] == "B"
    assert "kappa-paradox" in [note.code for note in result.panel.notes]
    assert "kappa-paradox" not in [note.code for note in result.notes]


def test_the_verdict_without_each_physician_is_that_of_the_smaller_panel():
    ratings = cautions.one_at_random(0)
    result = pickle.loads(pickle.dumps(ag.compare_judge(ratings, "judge")))
    assert set(result.without_each) == set(ratings.panel)
    for name, rest in result.without_each.items():
        expected = ag.compare_judge(
            ratings, "judge", raters=[other for other in ratings.panel if other != name]
        )
        assert bounds(rest.difference) == approx(bounds(expected.difference))
    assert result.without_each["P3"].difference.high < result.difference.value


def test_a_verdict_that_rests_on_the_physician_whom_the_judge_echoes():
    alike = ag.SimulatedRater(noise=0.35, shared_noise=0.75)
    physicians = {"A": alike, "B": ag.SimulatedRater(), "C": ag.SimulatedRater()}
    result = ag.compare_judge(
        study(0, alike, physicians=physicians, raters_per_item=3).ratings, "judge", margin=0.05
    )
    assert (result.agreement_verdict, result.verdict) == ("non-inferior", "inconclusive")
    assert result.decided_by == ("outlying-physician",)
    assert any(
        "turns on one physician, A. Without A the verdict is inconclusive" in note for note in result.cautions
    )


def test_few_cases_say_what_they_cannot_exclude():
    result = ag.compare_judge(
        study(0, ag.SimulatedRater(noise=0.3), n_cases=6, items_per_case=50).ratings, "judge"
    )
    limit = stats.binomtest(0, 6, alternative="less").proportion_ci().high
    assert noted(result, "few-cases", f"{limit:.0%}") in result.cite()


def test_a_metric_from_0_to_1_is_on_another_scale():
    scores = np.arange(100) % 5 + 1
    ratings = matrix(
        scores,
        np.clip(scores + np.arange(100) % 3 - 1, 1, 5),
        scores / 6,
        judges=["C"],
        scale="interval 0..5",
    )
    assert codes(ag.compare_judge(ratings, "C"))[0] == "other-scale"


def test_a_judge_that_copies_a_physician():
    ratings = study(0, raters_per_item=None).ratings
    copied = ratings.with_judge(ratings.tensor().sel(rater="P2"), "copy")
    result = ag.compare_judge(copied, "copy")
    assert noted(result, "identical-raters", "copy", "P2", 600, 600) in result.cite()


def test_seconds_who_copy_in_a_large_rotating_panel():
    parts = parts_of(study(0, physicians=12).ratings)
    copied = ag.RaterMatrix(replace(parts, score=parts.score.reshape(-1, 3)[:, [0, 0, 2]].ravel()))
    result = ag.compare_judge(copied, "judge")
    assert noted(result, "identical-raters", 600, 600, "pairs") in result.cite()


def test_a_judge_that_never_gives_a_rare_label():
    ratings = cautions.rescored(
        study(0, scale="a,b,c", ceiling=0.2).ratings, "judge", lambda score, _: np.maximum(score, 1)
    )
    result = ag.compare_judge(ratings, "judge")
    assert noted(result, "misses-extremes", "0%", "a") in result.cite()


def test_a_fractional_judge_reaches_the_extremes_by_coming_near():
    ratings = study(0, scale="interval 0..5").ratings
    for physician in ratings.panel:
        ratings = cautions.rescored(ratings, physician, lambda score, _: np.rint(score))
    assert codes(ag.compare_judge(ratings, "judge")) == []


@pytest.mark.parametrize("method", ["auto", "jackknife", "percentile", "analytic"])
def test_the_p_value_is_where_the_interval_reaches_the_margin(method):
    ratings = study(0, n_cases=30).ratings
    for level in (0.8, 0.95):
        gap = ag.compare_judge(ratings, "judge", method=method, confidence_level=level).difference
        assert ag.compare_judge(ratings, "judge", method=method, margin=-gap.low).p_value == approx(
            (1 - level) / 2, rel=1e-3
        )


def test_the_plain_jackknifes_p_value_is_students():
    result = ag.compare_judge(
        study(0, ag.SimulatedRater(noise=1), n_cases=30).ratings, "judge", method="jackknife"
    )
    t = (result.difference.value + 0.1) / result.difference.standard_error
    assert result.p_value == approx(stats.t.sf(t, 29), rel=1e-4)


def test_among_several_judges_the_p_value_goes_with_the_simultaneous_interval():
    ratings = study(0, n_cases=30, judges=dict.fromkeys("abc", cautions.PEER)).ratings
    margin = -ag.compare_judges(ratings)["a"].difference.low
    assert ag.compare_judges(ratings, margin=margin)["a"].p_value == approx(0.025, rel=0.01)


def grouped(seed, favour):
    """A blind judge squeezes the scale, and one author's responses are weaker."""
    simulated = study(seed, ag.SimulatedRater(slope=0.6, noise=0.3), scale="interval 0..5")
    weak = simulated.quality + np.random.default_rng(seed).normal(size=600) < -0.7
    table = simulated.ratings.to_frame()
    table["author"] = np.where(weak, "small", "large").repeat(3)
    table["score"] += favour * ((table["author"] == "small") & (table["rater"] == "judge"))
    return ag.subgroup_difference(ag.rater_matrix(table, scale="interval 0..6"), "judge", "author", "small")


def test_a_squeezed_scale_is_no_favour_and_a_planted_one_is_found():
    blind = [grouped(seed, 0) for seed in range(20)]
    assert all(study["bias"].low > 0 for study in blind)
    assert sum(study["adjusted_bias"].low > 0 for study in blind) <= 2
    assert np.mean([study["adjusted_bias"].value for study in blind]) == approx(0, abs=0.03)
    assert grouped(0, 0.4)["adjusted_bias"].value == approx(blind[0]["adjusted_bias"].value + 0.4)


def test_a_rerun_without_a_physician_is_freed_without_the_garbage_collector():
    pair = ag.compare_judge(
        ag.simulate_panel(physicians=4, judges={"judge": ag.SimulatedRater()}).ratings, "judge"
    )._pair
    rest = pair.without(1)
    assert rest.verdict
    reference = weakref.ref(rest)
    del rest
    assert reference() is None
