from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score

import agreement as ag
from agreement.matrix.matrix import parts_of
from tests.helpers import N, bounds, matrix, noted

PHYSICIANS = {f"P{index}": ag.SimulatedRater() for index in range(6)}
JUDGES = {
    "peer": ag.SimulatedRater(),
    "noisy": ag.SimulatedRater(noise=1.3),
    "lenient": ag.SimulatedRater(bias=0.5, noise=0.1),
}
METRICS = [
    "qwk", "cohen_kappa", "fleiss_kappa", "gwet_ac", "brennan_prediger", "krippendorff_alpha", "icc",
    "percent_agreement", "macro_f1", "mean_absolute_difference",
]  # fmt: skip


@pytest.fixture(scope="module")
def ratings():
    return ag.simulate_panel(n_cases=140, physicians=PHYSICIANS, judges=JUDGES).ratings


@pytest.fixture(scope="module")
def large():
    return ag.simulate_panel(n_cases=4000, physicians=PHYSICIANS, judges=JUDGES, raters_per_item=3).ratings


def test_the_three_verdicts(ratings):
    assert ag.compare_judge(ratings, "peer").verdict == "non-inferior"
    assert ag.compare_judge(ratings, "noisy").verdict == "inferior"
    assert ag.compare_judge(ratings.select(cases=ratings.cases[:4]), "peer").verdict == "inconclusive"


@pytest.mark.parametrize("metric", METRICS)
def test_one_more_physician_has_no_difference_and_a_noisy_judge_a_negative_one(large, metric):
    peer, noisy = (ag.compare_judge(large, judge, metric=metric, margin=0.1) for judge in ("peer", "noisy"))
    assert abs(peer.difference.value) < min(3 * peer.difference.standard_error, 0.01)
    assert noisy.difference.high < -0.05


@pytest.mark.parametrize("metric", METRICS)
def test_the_panel_side_is_the_coefficient_itself(ratings, metric):
    pair = ag.simulate_panel(physicians=3, raters_per_item=3, judges=JUDGES).ratings
    assert ag.compare_judge(pair, "peer", metric=metric, margin=0.1).panel.value == approx(
        getattr(ag, metric)(pair).value
    )


def test_the_judge_side_stacks_single_physicians(ratings):
    table = ratings.to_frame()
    pairs = table.query("role == 'panel'").merge(table.query("rater == 'lenient'"), on="item")
    result = ag.compare_judge(ratings, "lenient")
    expected = cohen_kappa_score(pairs["score_x"], pairs["score_y"], weights="quadratic")
    assert result.judge.value == approx(expected, abs=1e-10)
    assert result.bias.value == approx((pairs["score_y"] - pairs["score_x"]).mean())
    assert result.other_targets["physicians' mean"].value > result.judge.value + 0.05


def test_both_sides_use_the_same_items():
    ratings = matrix([1, 2, 3, 4, 5, 0], [1, 3, 3, 5, N, 5], [2, 2, 3, 4, 0, N], judges=["C"], scale="0..5")
    result = ag.compare_judge(ratings, "C")
    assert result.judge.n_items == result.panel.n_items == 4
    assert result.panel.value == approx(ag.qwk(matrix([1, 2, 3, 4], [1, 3, 3, 5])).value)
    assert any("1 item with one physician's score; 1 item doubly graded" in note for note in result.notes)


def test_a_steady_lenient_judge_is_inferior_on_its_bias(ratings):
    result = ag.compare_judge(ratings, "lenient")
    assert (result.agreement_verdict, result.verdict) == ("non-inferior", "inferior")
    assert (result.decided_by[0], result.bias_flagged) == ("bias", True)
    assert "default margin" in result.cite()
    assert f"{result.bias.value:.2f}" in result.reason
    assert result.reason in result.cite()
    assert "default" not in ag.compare_judge(ratings, "peer", margin=0.1).cite()
    assert not ag.compare_judge(ratings, "peer").bias_flagged


def test_the_smallest_margin_is_where_the_verdict_turns(ratings):
    smallest = ag.compare_judge(ratings, "noisy").smallest_margin
    assert ag.compare_judge(ratings, "noisy", margin=smallest + 1e-6).verdict == "non-inferior"
    assert ag.compare_judge(ratings, "noisy", margin=smallest - 1e-6).verdict == "inconclusive"


def test_matching_a_random_panel_is_no_pass():
    result = ag.compare_judge(
        matrix(*np.random.default_rng(0).integers(6, size=(3, 5000)), judges=["C"]), "C"
    )
    assert result.difference.low > -0.1
    assert result.verdict == "inconclusive"


def test_a_collapsed_judge_is_called_out_and_does_not_pass_on_accuracy():
    ratings = ag.simulate_panel(n_cases=150, scale="0..1", ceiling=1.9).ratings
    ratings = ratings.with_judge(dict.fromkeys(ratings.items, 1), name="always yes")
    result = ag.compare_judge(ratings, "always yes", metric="percent_agreement", margin=0.05)
    assert result.difference.low > -0.05
    assert (result.agreement_verdict, result.verdict) == ("inconclusive", "inferior")
    assert "collapsed" in result.decided_by


def test_no_baseline_no_verdict():
    result = ag.compare_judge(ag.simulate_panel(raters_per_item=1, judges=JUDGES).ratings, "peer")
    assert result.verdict is None
    assert np.isnan(result.difference.value)
    assert result.judge.low > 0.5
    assert "second physician" in result.notes[0]


@pytest.mark.parametrize(("failure_rate", "fragile"), [(0.003, False), (0.1, False), (0.25, True)])
def test_failed_calls_can_make_a_verdict_fragile(failure_rate, fragile):
    judge = ag.SimulatedRater(noise=0.4, failure_rate=failure_rate)
    result = ag.compare_judge(ag.simulate_panel(n_cases=140, judges={"j": judge}).ratings, "j")
    assert (result.agreement_verdict, result.fragile) == ("non-inferior", fragile)
    assert result.verdict == ("inconclusive" if fragile else "non-inferior")
    # Guesses have a kappa of 0, so they dilute the judge's in proportion.
    guessed = result.checks.loc["failed-calls", "value"]
    assert guessed == approx((1 - failure_rate) * result.judge.value - result.panel.value, abs=0.02)
    assert noted(result, "missing-scores", 840, "call failed")


def test_unrepresentative_doubly_graded_items_are_noticed(ratings):
    table = ratings.to_frame()
    second = (table["role"] == "panel") & table.duplicated(["item", "role"])
    mean = table.groupby("item")["score"].transform("mean")
    by_score, at_random = (
        ag.rater_matrix(table[~(second & rest)]) for rest in (mean > 3, table["item"].str.endswith("7"))
    )
    selected = ag.compare_judge(by_score, "peer")
    assert selected.selection["physicians' mean score"].high < -1
    assert selected.verdict is None
    assert ag.compare_judge(at_random, "peer").unweighted is None


def test_a_reference_is_a_target_and_no_physician(ratings):
    with_reference = ag.rater_matrix(
        ratings.to_frame().drop(columns="role"), judges=["peer", "noisy"], reference=["lenient"]
    )
    result = ag.compare_judge(with_reference, "peer")
    assert bounds(result.difference) == approx(bounds(ag.compare_judge(ratings, "peer").difference))
    assert result.other_targets["reference lenient"].value == approx(
        ag.qwk(ratings, raters=["peer", "lenient"]).value
    )


def test_training_cases_are_left_out(ratings):
    provenance = {"peer": {"training_cases": list(ratings.cases[:30])}}
    tuned = ag.RaterMatrix(replace(parts_of(ratings), provenance=provenance))
    result, expected = (
        ag.compare_judge(tuned, "peer"),
        ag.compare_judge(ratings.select(cases=ratings.cases[30:]), "peer"),
    )
    assert bounds(result.difference) == approx(bounds(expected.difference))
    assert noted(result, "tuned", 30, 180, "peer")
    assert ag.judge_difference(tuned, "noisy", "peer").n_cases == 110
    assert noted(ag.qwk(tuned, raters=["peer", "P1"]), "tuned", "peer", 180)


def test_nominal_labels_use_kappa_and_have_no_bias():
    result = ag.compare_judge(ag.simulate_panel(scale="a,b,c", judges=JUDGES).ratings, "peer")
    assert result.metric == "cohen_kappa"
    assert "bias" not in result.cite()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"judge": "pear"}, "Did you mean 'peer'"),
        ({"metric": "percent_agreement"}, "no default margin"),
        ({"metric": "accuracy"}, "percent_agreement"),
        ({"margin": -0.1}, "-0.1"),
        ({"margin": 10}, "any judge"),
        ({"tolerance": 1}, "qwk takes no tolerance"),
    ],
)
def test_bad_options(ratings, options, message):
    with pytest.raises(ag.RatingsError, match=message):
        ag.compare_judge(ratings, **{"judge": "peer"} | options)


def width(comparison):
    return comparison.difference.high - comparison.difference.low


def test_simultaneous_intervals_lie_between_single_and_bonferroni(ratings):
    together = ag.compare_judges(ratings)
    for judge, result in together.items():
        single, bonferroni = (
            ag.compare_judge(ratings, judge, confidence_level=level) for level in (0.95, 1 - 0.05 / 3)
        )
        assert 1.1 * width(single) < width(result) < width(bonferroni)
        assert "exploratory" in result.cite()
    assert list(together.to_frame().index) == list(JUDGES)


def test_copies_of_a_judge_cost_nothing_and_a_primary_keeps_its_interval(ratings):
    alone = ag.compare_judge(ratings, "peer")
    copied = ratings.with_judge(ratings.tensor().sel(rater="peer"), name="copy")
    assert width(ag.compare_judges(copied, ["peer", "copy"])["copy"]) == approx(width(alone), rel=0.01)
    assert ag.compare_judges(ratings, primary="peer")["peer"].cite() == alone.cite()


def test_two_judges_differ_by_their_differences(ratings):
    paired = ag.judge_difference(ratings, "peer", "noisy")
    peer, noisy = (ag.compare_judge(ratings, judge).judge for judge in ("peer", "noisy"))
    assert paired.value == approx(peer.value - noisy.value)
    assert paired.standard_error < np.hypot(peer.standard_error, noisy.standard_error)
    assert ag.judge_difference(ratings, "peer", "noisy", metric="mean_absolute_difference").low > 0


def test_a_judge_that_favours_one_author(ratings):
    table = ratings.select(raters=[*PHYSICIANS, "peer"]).to_frame()
    table["author"] = np.where(table["item"].str.endswith(tuple("13579")), "AI", "human")
    table["score"] += (table["author"] == "AI") & (table["rater"] == "peer")
    favoured = ag.rater_matrix(table)
    result, each = (
        ag.subgroup_difference(favoured, "peer", "author", "AI"),
        ag.compare_judge(favoured, "peer", by="author"),
    )
    assert result["bias"].low < 1 < result["bias"].high
    assert result["difference"].value == approx(each["AI"].difference.value - each["human"].difference.value)


def test_cutoff_errors_by_counting():
    ratings = matrix([5, 4, 1, 1, 4], [4, 1, 1, 2, 5], [1, 4, 4, 1, 4], judges=["C"], scale="0..5")
    assert ag.cutoff_errors(ratings, "C", cutoff=4).to_frame()["value"].tolist() == approx(
        [2 / 5, 1 / 5, -1 / 5, 3 / 5, 1 / 5, -2 / 5]
    )
    with pytest.raises(ag.RatingsError, match="cutoff=9"):
        ag.cutoff_errors(ratings, "C", cutoff=9)


def test_ensembles():
    ratings = matrix([1, 2, 3], [1, 2, 3], [1, 2, 0], [1, 3, N], [4, 5, N], judges=list("CDE"), scale="0..5")
    mean, vote = (ag.ensemble(ratings, list("CDE"), name="jury", rule=rule) for rule in ("mean", "vote"))
    assert mean.tensor().sel(rater="jury").values == approx([2, 10 / 3, 0])
    votes = vote.select(raters="jury").to_frame()
    assert votes["score"].tolist() == approx([1, N, 0], nan_ok=True)
    assert votes["reason"][1] == "tied vote"
    with pytest.raises(ag.RatingsError, match=r"jury has 3\.33"):
        ag.compare_judge(mean, "jury", metric="cohen_kappa")


@pytest.mark.parametrize("dataset", ["mtbench", "lesion"])
def test_published_alt_tests(reference_data, dataset):
    folder = reference_data / "alt-test"
    humans, judges = (
        pd.read_json(folder / dataset / f"{who}_annotations.json", convert_axes=False)
        for who in ("human", "llm")
    )
    table = humans.join(judges, how="outer").rename_axis("item").reset_index()
    ratings = ag.rater_matrix(table, item="item", raters=[*humans, *judges], judges=list(judges))
    published = pd.read_csv(folder / "published.csv").query("dataset == @dataset")
    assert len(published) >= 4
    for row in published.itertuples():
        result = ag.alt_test(ratings, row.llm, epsilon=row.epsilon, scoring=row.scoring)
        found = result.winning_rate, result.advantage_probability
        assert found == approx((row.winning_rate, row.advantage_probability), abs=0.00501), row.llm


def test_the_alt_test_needs_thirty_items(ratings):
    with pytest.raises(ag.RatingsError, match="30 doubly graded items"):
        ag.alt_test(ratings.select(cases=ratings.cases[:4]), "peer", epsilon=0.2, scoring="accuracy")


def test_failed_runs_can_make_a_verdict_fragile():
    judge = ag.SimulatedRater(noise=0.1, runs=4, run_noise=1.1)
    study = ag.simulate_panel(n_cases=100, physicians=PHYSICIANS, judges={"j": judge}).ratings
    table = study.to_frame()
    error = (
        table["score"] - table.query("role == 'panel'").groupby("item")["score"].mean()[table["item"]].values
    ).abs()
    worst = error[table["rater"] == "j"].groupby(table["item"]).nlargest(2).index.get_level_values(1)
    table.loc[worst, ["score", "reason"]] = N, "call failed"
    result = ag.compare_judge(ag.rater_matrix(table, scale="0..5"), "j")
    assert ag.compare_judge(study, "j").verdict == "inferior"
    assert (result.agreement_verdict, result.verdict, result.fragile) == (
        "non-inferior",
        "inconclusive",
        True,
    )


def test_unordered_labels_are_neither_lenient_nor_strict():
    result = ag.compare_judge(ag.simulate_panel(scale="unsafe,safe", judges=JUDGES).ratings, "lenient")
    assert (result.bias_towards, result.bias.value > 0) == ("safe", True)
    assert result.bias_flag == "biased"


def test_a_forgiving_metric_says_what_the_usual_one_finds():
    physicians = dict.fromkeys("ABC", ag.SimulatedRater(noise=0.3))
    judges = {"j": ag.SimulatedRater(noise=1, slope=0.6)}
    study = ag.simulate_panel(n_cases=200, scale="0..1", ceiling=-1.9, physicians=physicians, judges=judges)
    result = ag.compare_judge(study.ratings, "j", metric="gwet_ac")
    assert result.agreement_verdict == "non-inferior"
    assert noted(result, "forgiving-metric", "j", "inferior")


def test_a_stray_label_does_not_change_the_classes_of_macro_f1():
    panel = [0, 1] * 50
    result = ag.compare_judge(
        matrix(panel, panel, [2, *panel[1:]], judges=["C"]), "C", metric="macro_f1", margin=0.1
    )
    assert result.judge.value == approx((98 / 99 + 1) / 2)


def test_a_small_subgroup_has_few_degrees_of_freedom(ratings):
    assert "t(2)" in ag.subgroup_difference(ratings, "peer", "case", ratings.cases[:3])["bias"].method


def test_doubtful_baselines_and_training_sets_are_noted(ratings):
    stood_in = ag.compare_judge(ratings, "peer", raters=["P0", "noisy"])
    assert noted(stood_in, "stand-in", "noisy") in repr(stood_in)
    tuned = ag.RaterMatrix(replace(parts_of(ratings), provenance={"peer": {"training_cases": ["Case 1"]}}))
    compared = ag.compare_judge(tuned, "peer")
    assert noted(compared, "training-cases-absent") in repr(compared)


def test_cutoff_errors_count_what_they_rest_on():
    ratings = matrix([5, 4, 1, 1, 4], [4, 1, 1, 2, N], [1, 4, 4, 1, 4], judges=["C"], scale="0..5")
    miss = ag.cutoff_errors(ratings, "C", cutoff=4)["miss", "judge"]
    assert miss.n_items == 2
    assert any(note.code == "not-compared" and "1 item" in note for note in miss.notes)
    none_positive = ag.cutoff_errors(ratings.select(items=["i3", "i4"]), "C", cutoff=4)
    assert all(none_positive["miss", of].notes[0].code == "undefined" for of in ("judge", "difference"))
