"""Grading that depended on earlier scores: against Begg and Greenes's formula, scikit-learn, and known truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score

import agreement as ag
from agreement.core import with_code
from agreement.inference.rate_tree import Covariate, Rows, independence_p
from agreement.inference.selection import selection_of
from agreement.matrix import parts_of
from support import designs, verdicts
from support.verdicts import POINTS, SCREENED, YES_NO
from tests.helpers import N, bounds, matrix


def screened(counts, **keywords):
    """Make ratings from the number of items with each (judge's call, physician's call)."""
    judge, physician = np.repeat(list(counts), list(counts.values()), axis=0).T
    return matrix(physician, judge, judges=["B"], scale="0..1", **keywords)


COUNTS = {(1, 1): 60, (1, 0): 30, (1, N): 10, (0, 1): 6, (0, 0): 84, (0, N): 810}


def test_sensitivity_is_begg_and_greeness():
    result = ag.diagnostic_accuracy(screened(COUNTS), "B")
    true_positives, misses = 100 * 60 / 90, 900 * 6 / 90
    assert result.sensitivity.value == approx(true_positives / (true_positives + misses))
    assert result.specificity.value == approx((900 - misses) / (1000 - true_positives - misses))
    assert result.ppv.value == approx(60 / 90)
    # Their variance of the logit, with the judge's calls as the strata.
    variance = 1 / 100 + 1 / 900 + (1 / 60 - 1 / 90) + (1 / 6 - 1 / 90)
    sensitivity = result.sensitivity.value
    assert result.sensitivity.standard_error == approx(
        sensitivity * (1 - sensitivity) * variance**0.5, rel=0.1
    )
    assert "weighted" in result.sensitivity.cite()


def test_an_empty_weight_turns_it_off_and_declared_weights_come_first():
    assert ag.diagnostic_accuracy(screened(COUNTS, weight=""), "B").sensitivity.value == approx(60 / 66)
    table = screened(COUNTS).to_frame()
    flagged = table["item"].isin(table.query("rater == 'B' and score == 1")["item"])
    declared = ag.rater_matrix(table.assign(w=np.where(flagged, 1, 5)), weight="w")
    assert ag.diagnostic_accuracy(declared, "B").sensitivity.value == approx(60 / 90)


def test_the_unweighted_comparison_is_that_of_the_graded_items():
    result = ag.compare_judge(screened(COUNTS), "B")
    judge, physician = np.repeat([(1, 1), (1, 0), (0, 1), (0, 0)], [60, 30, 6, 84], axis=0).T
    assert result.judge.value == approx(
        cohen_kappa_score(judge, physician, sample_weight=np.where(judge, 10 / 9, 10))
    )
    assert result.unweighted.judge.value == approx(cohen_kappa_score(judge, physician))
    assert "Begg and Greenes" in result.cite()


def test_with_only_flags_checked_nothing_is_known_but_how_many_are_right():
    ratings = screened({(1, 1): 60, (1, 0): 30, (0, N): 900})
    accuracy, result = ag.diagnostic_accuracy(ratings, "B"), ag.compare_judge(ratings, "B", target=0.1)
    assert np.isnan([accuracy.sensitivity.value, accuracy.specificity.value, accuracy.auc.value]).all()
    assert accuracy.ppv.value == approx(2 / 3)
    assert (result.verdict, result.target_verdict) == (None, None)
    assert with_code(result.notes, "ungraded-stratum")


@pytest.mark.parametrize("ordered", [True, False])
def test_a_third_read_that_settles_a_disagreement_is_no_part_of_the_panel(ordered):
    study = replace(YES_NO, reads=3).draw(0)
    ratings, first_two = designs.third_read(1, ordered)(study), study.ratings(True, True, False)
    for measure in (ag.fleiss_kappa, ag.percent_agreement):
        assert bounds(measure(ratings)) == approx(bounds(measure(first_two)))
    found, expected = (ag.compare_judge(given, "judge").difference for given in (ratings, first_two))
    assert bounds(found) == approx(bounds(expected), abs=1e-9 if ordered else 0.002)
    # It does settle the standard for accuracy.
    assert ag.diagnostic_accuracy(ratings, "judge").n_ties == 0


def test_an_adjudication_that_cannot_be_told_from_the_first_reads_needs_their_order():
    ratings = designs.third_read(1, ordered=False)(replace(POINTS, reads=3).draw(0))
    result = ag.compare_judge(ratings, "judge")
    assert result.verdict is None
    assert with_code(result.notes, "read-order-needed")
    assert np.isnan(ag.qwk(ratings).value)


def test_second_reads_are_weighted_by_the_observed_rate():
    study = replace(YES_NO, n_items=1500).draw(0)
    differ = study.judge != study.first
    second = study.drawn(np.where(differ, 1, 0.1))
    ratings, weight = study.ratings(True, second), np.where(differ, 1, 1 / second[~differ].mean())[second]
    agree = (study.first == study.panel[:, 1])[second]
    assert ag.percent_agreement(ratings).value == approx(np.average(agree, weights=weight))
    overall = ag.compare_judge(ratings, "judge", target=0.5).overall
    assert overall.value == approx(cohen_kappa_score(study.judge, study.first))


@pytest.mark.parametrize("ordered", [True, False])
def test_second_reads_of_low_scores_alone_give_no_verdict(ordered):
    study = POINTS.draw(0)
    result = ag.compare_judge(designs.second_read_of_low_scores(0, ordered=ordered)(study), "judge")
    assert (result.verdict, result.agreement_verdict) == (None, None)
    assert np.isnan(result.panel.value)
    assert f"({(study.first > 2).sum()} items)" in result.reason


def test_a_flag_on_one_criterion_weights_the_others_also_in_a_report():
    study = replace(YES_NO, n_items=1000, n_criteria=2, criterion_sd=0).draw(0)
    flagged = study.judge[::2].repeat(2) == 1
    graded = study.drawn(np.where(flagged, 0.9, 0.2), 2)
    ratings = study.ratings(graded)
    weight = 1 / pd.Series(graded).groupby(flagged).transform("mean").to_numpy()
    other = graded & (np.arange(2000) % 2 == 1)
    expected = np.average(study.first[other] == study.panel[other, 1], weights=weight[other])
    assert ag.percent_agreement(ratings, by="criterion")["c1"].value == approx(expected)
    reported = ag.report(ratings).to_dict()["analyses"]["c1"]["comparisons"]["judge"]
    assert reported["panel"]["value"] == approx(ag.cohen_kappa(ratings, by="criterion")["c1"].value)


def test_systems_that_were_graded_at_different_rates_are_no_selection():
    study = replace(POINTS, n_items=1200).draw(0)
    system = np.digitize(study.quality + study.generator.normal(size=1200), [-0.5, 0.5])
    table = study.ratings(study.drawn(np.array([0, 0.2, 0.9])[system])).to_frame()
    table["system"] = np.array(["a", "b", "c"])[system[table["item"].astype(int)]]
    assert ag.compare_judge(ag.rater_matrix(table), "judge").unweighted is None


def test_twelve_of_a_hundred_against_none_of_ten_is_no_selection():
    first = np.r_[np.ones(12), np.zeros(98)]
    second = np.r_[np.ones(9), np.zeros(88), np.ones(3), [N] * 10]
    result = ag.compare_judge(matrix(first, second, np.roll(first, 2), judges=["C"]), "C")
    assert result.unweighted is None
    assert result.panel.value == approx(cohen_kappa_score(first[:100], second[:100]))


@pytest.mark.parametrize(("rate", "per_case"), [(0.02, 1), (0.3, 1), (0.3, 20)])
def test_the_test_for_selection_holds_its_level(rate, per_case):
    generator, unit = np.random.default_rng(0), np.arange(400)
    case, rejected = unit // per_case, 0
    for _ in range(1000):
        flags = generator.random(400) < (rate * 2 * generator.random(400))[case]
        rows = Rows((generator.random(400) < 0.2)[case], np.ones(400), (unit, unit, case))
        rejected += independence_p(rows, [Covariate("", 1.0 * flags, True)], 0 * unit) <= 0.05
    assert rejected / 1000 <= 0.07


def test_the_weighted_estimates_are_near_the_truth():
    world = replace(SCREENED, reads=2, n_items=60_000)
    study = world.draw(1)
    full, thinned = (
        ag.compare_judge(given, "judge")
        for given in (study.ratings(), designs.flags_and_then_differences(study))
    )
    for name in ("judge", "panel", "difference", "bias"):
        assert getattr(thinned, name).value == approx(getattr(full, name).value, abs=0.025)


def test_random_grading_seldom_changes_an_estimate():
    assert verdicts.share_unchanged(*verdicts.RANDOM["half the cases read twice"], 60) >= 0.9


def long_table(physician, **judges):
    """One physician's scores, NaN where ungraded, and each judge's runs."""
    columns = {("Ann", 0): physician} | {
        (name, run): scores for name, runs in judges.items() for run, scores in enumerate(runs)
    }
    table = (
        pd.DataFrame(columns)
        .rename_axis(index="item", columns=["rater", "run"])
        .melt(ignore_index=False, value_name="score")
    )
    return table.dropna().reset_index()


THREE = replace(SCREENED, n_items=20_000, rate=0.5, judges=dict.fromkeys("abc", (0, 0.6, 1)))


@pytest.mark.parametrize("rule", ["first", "any", "differ"])
@pytest.mark.parametrize("among", ["runs", "judges"])
def test_grading_may_follow_any_of_several_scores_or_their_disagreement(rule, among):
    study = THREE.draw(0)
    scores = study.judges.T
    flagged = {"first": scores[0] == 1, "any": scores.any(axis=0), "differ": np.ptp(scores, axis=0) > 0}[rule]
    physician = np.where(study.drawn(np.where(flagged, 0.9, 0.1)), study.first, N)
    judges = (
        {"a": scores} if among == "runs" else {name: [own] for name, own in zip("abc", scores, strict=True)}
    )
    ratings = ag.rater_matrix(long_table(physician, **judges), judges=list(judges))
    assert ag.compare_judge(ratings, "a").judge.value == approx(
        cohen_kappa_score(study.first, scores[0]), abs=0.03
    )


def test_scores_added_for_the_graded_items_alone_neither_make_nor_hide_selection():
    study = THREE.draw(0)
    first, second, other = study.judges.T
    for chance, is_selective in [(0.3, False), (np.where(first, 0.9, 0.1), True)]:
        only = np.where(study.drawn(chance), 1, N)
        ratings = ag.rater_matrix(
            long_table(study.first * only, a=[first, second * only], b=[other * only]), judges=["a", "b"]
        )
        result = ag.compare_judge(ratings, "a")
        assert (result.unweighted is not None) == is_selective
        assert result.judge.value == approx(cohen_kappa_score(study.first, first), abs=0.05)


def test_a_failed_call_on_an_ungraded_item_is_no_stratum():
    table = screened(COUNTS).to_frame().assign(reason="")
    table.loc[table.index[-1], ["score", "reason"]] = N, "call failed"
    assert ag.diagnostic_accuracy(ag.rater_matrix(table), "B").sensitivity.value == approx(0.526, abs=0.002)


def test_small_tasks_share_the_design_of_their_study():
    study = replace(YES_NO, n_items=400, reads=3, noise=0.4).draw(0)
    found, expected = (
        ag.fleiss_kappa(
            ag.rater_matrix(table.assign(task=table["item"].astype(int) % 10)), by="task"
        ).to_frame()["value"]
        for table in (designs.third_read(1)(study).to_frame(), study.ratings(True, True, False).to_frame())
    )
    assert found.to_numpy() == approx(expected.to_numpy())


def test_the_inferred_first_reads_do_not_depend_on_the_order_of_rows():
    table = designs.second_read_of_low_scores(0.25, ordered=False)(POINTS.draw(0)).to_frame()
    first, second = (
        ag.compare_judge(ag.rater_matrix(rows), "judge", target=0.5).overall.value
        for rows in (table, table.sample(frac=1, random_state=0))
    )
    assert first == approx(second, abs=0.005)


def test_a_run_on_most_items_may_have_decided_their_grading():
    study = THREE.draw(0)
    first, second = study.judge, np.where(study.drawn(0.8), study.judges[:, 1], N)
    physician = np.where(study.drawn(np.where(np.abs(first - second) > 0, 0.9, 0.1)), study.first, N)
    ratings = ag.rater_matrix(long_table(physician, a=[first, second]), judges=["a"])
    assert ag.compare_judge(ratings, "a").judge.value == approx(
        cohen_kappa_score(study.first, first), abs=0.03
    )


@pytest.mark.parametrize("as_run", [True, False])
def test_scores_added_for_graded_and_flagged_items_do_not_look_like_selection(as_run):
    study = THREE.draw(0)
    graded = study.drawn(0.25)
    physician = np.where(graded, study.first, N)
    later = np.where(graded | (study.judge == 1), study.judges[:, 1], N)
    judges = {"a": [study.judge, later]} if as_run else {"a": [study.judge], "b": [later]}
    result = ag.compare_judge(ag.rater_matrix(long_table(physician, **judges), judges=list(judges)), "a")
    assert "selection-weights" not in [note.code for note in result.notes]


def test_a_judge_of_a_random_half_may_have_decided_their_grading():
    study = THREE.draw(0)
    half = np.where(study.drawn(0.5), study.judges[:, 1], N)
    physician = np.where(study.drawn(np.select([half == 1, half == 0], [0.9, 0.1])), study.first, N)
    ratings = ag.rater_matrix(long_table(physician, a=[study.judge], b=[half]), judges=["a", "b"])
    expected = cohen_kappa_score(study.first, study.judges[:, 1])
    assert ag.compare_judge(ratings, "b").judge.value == approx(expected, abs=0.05)
    # No physician saw the other half, which only a scored.
    whole = ag.compare_judge(ratings, "a")
    assert np.isnan(whole.judge.value)
    assert "ungraded-stratum" in [note.code for note in whole.notes]


def test_a_score_with_blanks_on_hard_items_may_have_decided_their_grading():
    errors = []
    for generator in map(np.random.default_rng, range(20)):
        truth = generator.normal(size=3000)
        a, b, physician = 1 + np.digitize(truth + generator.normal(0, 0.6, (3, 3000)), [-1.2, -0.4, 0.4, 1.2])
        scored = generator.random(3000) > np.where(abs(truth) < 0.5, 0.4, 0.05)
        graded = scored & (generator.random(3000) < np.where(b == 3, 0.7, 0.08))
        table = long_table(np.where(graded, physician, N), a=[a], b=[np.where(scored, b, N)])
        result = ag.compare_judge(ag.rater_matrix(table, judges=["a", "b"], scale="1..5"), "b")
        assert "selection-weights" in [note.code for note in result.notes]
        errors.append(
            result.judge.value - cohen_kappa_score(physician[scored], b[scored], weights="quadratic")
        )
    assert np.mean(errors) == approx(0, abs=0.02)  # three standard errors


def test_a_judge_on_its_own_scale_selects_by_its_score_whatever_the_maxima():
    generator = np.random.default_rng(0)
    quality, top = generator.normal(size=1200), generator.choice([4, 10, 25], 1200)
    first, second, judge = np.clip(0.5 + 0.2 * (quality + 0.5 * generator.normal(size=(3, 1200))), 0, 1)
    wide = pd.DataFrame({"a": np.rint(first * top), "b": np.rint(second * top), "j": judge.round(1)})
    is_low = wide["j"] <= 0.4
    graded = generator.random(1200) < np.where(is_low, 0.9, 0.15)
    wide.loc[~graded, ["a", "b"]] = np.nan
    ratings = ag.rater_matrix(
        wide.assign(item=range(1200), max_score=top),
        raters=["a", "b", "j"],
        judges=["j"],
        scale="0..25",
        max_score="max_score",
        judge_scale={"j": "interval 0..1"},
    )
    weight = 1 / pd.Series(graded).groupby(is_low).transform("mean")
    expected = np.average((wide["a"] - wide["b"]).abs()[graded], weights=weight[graded])
    assert ag.mean_absolute_difference(ratings).value == approx(expected)


def test_a_chance_split_on_a_score_of_some_items_does_not_refuse_the_judge_that_scored_all():
    """Judge a decided the grading. Judge b was run on the graded items and a fifth of the rest."""
    n_chance_splits = 0
    for generator in map(np.random.default_rng, range(40)):
        truth = generator.normal(size=1500)
        a, b, physician = 1 + np.digitize(truth + generator.normal(0, 0.6, (3, 1500)), [-1.2, -0.4, 0.4, 1.2])
        graded = generator.random(1500) < np.where(a <= 2, 0.5, 0.1)
        physician, b = np.where(graded, physician, N), np.where(graded | (generator.random(1500) < 0.2), b, N)
        both = ag.rater_matrix(long_table(physician, a=[a], b=[b]), judges=["a", "b"], scale="1..5")
        if selection_of(parts_of(both), np.arange(3), None).outside is not None:
            n_chance_splits += 1
            alone = ag.rater_matrix(long_table(physician, a=[a]), judges=["a"], scale="1..5")
            assert bounds(ag.compare_judge(both, "a").judge) == approx(
                bounds(ag.compare_judge(alone, "a").judge)
            )
    assert n_chance_splits
