"""Grading in rounds: repeated intervals, and how many more items would settle a verdict."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import erf
from typer.testing import CliRunner

import agreement as ag
from agreement.cli import app
from agreement.matrix import STRATUM
from support.designs import World, judge

LOOKS = [150, 300, 450, 600]


@pytest.mark.parametrize(("n_items", "critical"), [(150, 2.955167), (300, 2.559350), (600, 2.091967)])
def test_intervals_are_the_ordinary_ones_at_rpacts_boundary(n_items, critical):
    ratings = World(n_items=n_items, per_case=3).draw(1).ratings()
    found = ag.compare_judge(ratings, "judge", looks=LOOKS, target=0.6)
    plain = ag.compare_judge(ratings, "judge", confidence_level=erf(critical / 2**0.5), target=0.6)
    for name in ("difference", "judge", "panel", "bias", "overall"):
        ours, theirs = getattr(found, name), getattr(plain, name)
        assert (ours.low, ours.high) == pytest.approx((theirs.low, theirs.high), abs=1e-5)
        assert (ours.confidence_level, ours.interval) == (0.95, "repeated CI")
    at_the_bound = ag.compare_judge(ratings, "judge", looks=LOOKS, margin=abs(found.difference.low))
    assert at_the_bound.p_value == pytest.approx(0.025, rel=1e-2)


@pytest.mark.parametrize(
    ("n_items", "items", "is_final"),
    [
        (120, (120,), False),
        (270, (150, 270), False),
        (320, (150, 320), False),
        (570, (150, 300, 450, 570), False),
        (640, (150, 300, 450, 640), True),
    ],
)
def test_ratings_are_the_nearest_look(n_items, items, is_final):
    ratings = World(n_items=n_items, n_criteria=2).draw(2).ratings()
    for result in ag.compare_judge(ratings, "judge", looks=LOOKS, by="criterion").values():
        assert (result.look.items, result.look.is_final) == (items, is_final)


def test_a_poor_judge_stops_at_the_first_look():
    judges = {"poor": (0, 2.0, 1), "lenient": (0.9, 0.3, 1), "sound": (0, 0.55, 1)}
    found = ag.compare_judges(World(n_items=150, judges=judges).draw(3).ratings(), looks=LOOKS)
    assert [result.verdict == "inferior" for result in found.values()] == [True, True, False]


@pytest.mark.parametrize("looks", [4, [], [300, 150], [150, 150], [0.5, 1.0], "150,300", [0, 10]])
def test_a_plan_must_be_rising_counts(looks):
    with pytest.raises(ag.RatingsError, match="looks="):
        ag.compare_judge(World(n_items=30).draw(0).ratings(), "judge", looks=looks)


def test_the_items_needed_settle_most_studies_whose_estimate_was_right():
    world = World(n_items=60)
    small = min(
        (world.draw(seed) for seed in range(12)),
        key=lambda study: abs(ag.compare_judge(study.ratings(), "judge").difference.value),
    )
    result = ag.compare_judge(small.ratings(), "judge")
    assert result.agreement_verdict == "inconclusive"
    assert f"{result.items_needed:,}" in result.cite()

    def grown(seed):
        more = replace(world, n_items=60 + result.items_needed).draw(100 + seed)
        more.panel[:60], more.judges[:60], more.readers[:60] = small.panel, small.judges, small.readers
        return ag.compare_judge(more.ratings(), "judge").agreement_verdict == "non-inferior"

    assert 0.65 < np.mean([grown(seed) for seed in range(40)]) < 0.98


def test_no_number_is_given_at_the_margin_or_once_settled():
    ratings = World(n_items=200, judges=judge(noise=0.8)).draw(4).ratings()
    shortfall = -ag.compare_judge(ratings, "judge").difference.value
    near, settled = (ag.compare_judge(ratings, "judge", margin=shortfall + more) for more in (0.003, 0.3))
    assert (near.agreement_verdict, near.items_needed) == ("inconclusive", None)
    assert "items-needed" in [note.code for note in near.notes]
    assert settled.items_needed is None
    assert "items-needed" not in [note.code for note in settled.notes]


def test_the_plan_reaches_the_report_by_flag_and_study_file(tmp_path):
    ratings = World(n_items=140, n_criteria=2).draw(5).ratings()
    ratings.to_frame().to_csv(tmp_path / "scores.csv", index=False)
    (tmp_path / "study.toml").write_text(
        'version = 1\n[data]\nfiles = "scores.csv"\njudges = "judge"\nscale = "1..5"\n'
        f"[analysis]\nmodel = false\nlooks = {LOOKS}\n"
    )
    flags = ["--judge", "judge", "--scale", "1..5", "--looks", "150,300,450,600", "--no-model"]
    outputs = ["--out", str(tmp_path / "r.json"), "--out", str(tmp_path / "r.md")]
    ran = CliRunner().invoke(app, ["report", str(tmp_path / "scores.csv"), *flags, *outputs])
    assert ran.exit_code == 0, ran.output
    expected = ag.compare_judge(ratings, "judge", looks=LOOKS, by="criterion")["c1"]
    for results in (
        json.loads((tmp_path / "r.json").read_text()),
        ag.report(tmp_path / "study.toml").to_dict(),
    ):
        found = results["analyses"]["c1"]["comparisons"]["judge"]
        assert found["look"] == {"planned": LOOKS, "items": [140], "is_final": False}
        assert found["difference"]["low"] == pytest.approx(expected.difference.low)
        assert found["items_needed"] == expected.items_needed
    assert "Lan and DeMets 1983" in (tmp_path / "r.md").read_text()


def test_in_rounds_the_items_needed_reach_a_look():
    results = [
        ag.compare_judge(World(n_items=50).draw(seed).ratings(), "judge", looks=[50, 100, 200, 400])
        for seed in range(12)
    ]
    within = {result.items_needed for result in results if result.items_needed and result.items_needed <= 350}
    assert len(within) > 1
    assert within <= {50, 150, 350}


@pytest.mark.parametrize(("n_items", "boundary"), [(150, -0.760798), (300, 0.394206), (450, 1.268608)])
def test_futility_is_noted_under_rpacts_boundary(n_items, boundary):
    ratings = World(n_items=n_items, judges=judge(noise=1.1)).draw(1).ratings()
    plain = ag.compare_judge(ratings, "judge", confidence_level=erf(abs(boundary) / 2**0.5)).difference
    margin = -(plain.low if boundary > 0 else plain.high)
    for step in (-0.001, 0.001):
        found = ag.compare_judge(ratings, "judge", looks=LOOKS, margin=margin + step)
        assert found.verdict == "inconclusive"
        assert ("futility" in [note.code for note in found.notes]) == (step < 0)


def test_a_shortfall_that_copied_scores_leave_inconclusive_is_futile_too():
    study = World(n_items=150, biases=(0, 0)).draw(0)
    study.panel[:, 1] = study.panel[:, 0]
    found = ag.compare_judge(study.ratings(), "judge", looks=LOOKS)
    assert (found.verdict, found.agreement_verdict) == ("inconclusive", "inferior")
    assert "futility" in [note.code for note in found.notes]


def test_the_lower_limit_allows_for_the_bias_of_drawing_by_the_judges_score():
    """That bias falls as 1 / n. It is simulated at 60 items, and estimated at 3,000."""
    study, generator = World(n_items=3000, reads=3, judges=judge(noise=0.9)).draw(0), np.random.default_rng(0)
    by_score = np.argsort(study.judge, kind="stable").reshape(60, 50)
    stratified = by_score[np.arange(60), generator.integers(50, size=(40_000, 60))]

    def mean_difference(items):
        said, panel = study.judge[items], study.panel[items]
        spread, shift = panel.var(axis=(1, 2)), said.mean(axis=1) - panel.mean(axis=(1, 2))
        of_judge = ((said[..., None] - panel) ** 2).mean(axis=(1, 2)) / (said.var(axis=1) + spread + shift**2)
        return np.mean(panel.var(axis=2, ddof=1).mean(axis=1) / spread - of_judge)

    simulated = mean_difference(stratified) - mean_difference(generator.integers(3000, size=(40_000, 60)))
    table = study.ratings().to_frame()
    table[STRATUM] = study.judge[table["item"].astype(int)].astype(str)
    with_strata, without = (
        ag.compare_judge(ag.rater_matrix(rows, scale="1..5"), "judge", looks=[3000, 6000]).difference
        for rows in (table, table.drop(columns=STRATUM))
    )
    assert (without.low - with_strata.low) * 3000 / 60 == pytest.approx(simulated, rel=0.3)
    assert (with_strata.value, with_strata.high) == pytest.approx((without.value, without.high))


def test_one_planned_look_is_the_ordinary_analysis():
    ratings = World(n_items=60).draw(0).ratings()
    assert ag.compare_judge(ratings, "judge", looks=[60]).cite() == ag.compare_judge(ratings, "judge").cite()


def test_a_look_counts_the_items_that_two_physicians_graded():
    study = World(n_items=600).draw(0)
    look = ag.compare_judge(study.ratings(True, np.arange(600) < 150), "judge", looks=LOOKS).look
    assert (look.items, look.is_final) == ((150,), False)
    assert ag.compare_judge(study.ratings(True, False), "judge", looks=LOOKS, target=0.6).look.is_final


def test_grading_on_after_the_last_look_is_refused():
    with pytest.raises(ag.RatingsError, match="700 items"):
        ag.compare_judge(World(n_items=700).draw(0).ratings(), "judge", looks=LOOKS)
