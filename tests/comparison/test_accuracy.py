from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics
from statsmodels.stats.proportion import confint_proportions_2indep

import agreement as ag
from support import one_reference
from support.one_reference import weighted
from tests.helpers import N, bounds, matrix

R = Path(__file__).with_name("r")


@given(st.integers(0, 2**32), st.booleans())
def test_every_figure_equals_scikit_learn(seed, has_weights):
    generator = np.random.default_rng(seed)
    quality = generator.normal(2, 1, 40)
    physician, judge = np.clip(np.rint(quality + generator.normal(0, 0.8, (2, 40))), 0, 4)
    weights = generator.choice([0.5, 1, 7], 40) if has_weights else np.ones(40)
    truth, call = physician >= 3, judge >= 3
    assume(metrics.confusion_matrix(truth, call, labels=[0, 1]).all())
    ratings = matrix(physician, judge, judges=["B"], scale="0..4")
    result = ag.diagnostic_accuracy(
        weighted(ratings, weights) if has_weights else ratings, "B", cutoff=3, prevalence=0.1
    )
    (npv, ppv), (specificity, sensitivity), _, _ = metrics.precision_recall_fscore_support(
        truth, call, sample_weight=weights
    )
    ratios = metrics.class_likelihood_ratios(truth, call, sample_weight=weights)
    auc = metrics.roc_auc_score(truth, judge, sample_weight=weights)
    at_a_tenth = weights * np.where(truth, 0.1 / weights[truth].sum(), 0.9 / weights[~truth].sum())
    moved = metrics.precision_score(truth, call, sample_weight=at_a_tenth, average=None)[::-1]
    assert result.to_frame()["value"].tolist() == approx(
        [sensitivity, specificity, ppv, npv, *ratios, auc, *moved]
    )
    assert (result.to_frame().eval("low <= value < high")).all()
    assert [result.counts[key] for key in ("tn", "fp", "fn", "tp")] == metrics.confusion_matrix(
        truth, call
    ).ravel().tolist()
    false_alarms, hits, _ = metrics.roc_curve(truth, judge, sample_weight=weights, drop_intermediate=False)
    assert result.roc[["sensitivity", "specificity"]].to_numpy() == approx(np.c_[hits, 1 - false_alarms][1:])


def test_values_and_standard_errors_equal_survey_and_proc():
    table, expected = pd.read_csv(R / "simulated.csv"), pd.read_csv(R / "values.csv", index_col=0)

    def ratings(**keywords):
        physician = matrix(table["physician"], table["judge"] >= 0.55, judges=["B"], **keywords)
        return physician.with_judge(
            dict(zip(physician.items, table["judge"], strict=True)), "p", scale="interval 0..1"
        )

    sampled = weighted(ratings(case=table["case"]), table["weight"])
    result = ag.diagnostic_accuracy(sampled, "p", judge_cutoff=0.55)
    for name in ("sensitivity", "specificity", "ppv", "npv"):
        found = getattr(result, name)
        assert found.value == approx(expected["value"][name])
        # Cases with none of a rate's items are no replicates here, and are in survey.
        assert found.standard_error == approx(expected["standard_error"][name], rel=0.005)
    kappa = ag.cohen_kappa(sampled, raters=["A", "B"], method="analytic")
    assert (kappa.value, kappa.standard_error) == approx(tuple(expected.loc["kappa"]), rel=0.006)
    auc = ag.diagnostic_accuracy(ratings(), "p").auc
    assert auc.value == approx(expected["value"]["unweighted_auc"])
    assert auc.standard_error == approx(expected["standard_error"]["unweighted_auc"], rel=0.005)


def test_clinician_uncertainty(reference_data):
    table = pd.read_csv(reference_data / "clinician-uncertainty/ratings.csv").dropna(subset="score")
    ratings = ag.rater_matrix(table[["item", "case", "rater", "kind", "score"]], role="kind")
    judge = next(name for name in ratings.judges if "5.5" in name)
    assert ag.diagnostic_accuracy(ratings, judge).counts == {"tp": 26, "fn": 1, "fp": 16, "tn": 7}
    jury = ag.ensemble(ratings, ratings.judges, name="mean")
    assert ag.diagnostic_accuracy(jury, "mean").auc.value == approx(0.7254, abs=5e-5)


def one_human(role):
    human, judge = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [28, 8, 1, 23], axis=1)
    return matrix(human, judge, judges=["B"], **{role: ["A"]})


@pytest.mark.parametrize("role", ["panel", "reference"])
def test_one_human_or_a_reference_is_enough(role):
    ratings = one_human(role)
    result = ag.diagnostic_accuracy(ratings, "B", cutoff=1)
    assert (result.sensitivity.value, result.specificity.value) == approx((28 / 36, 23 / 24))
    assert bounds(ag.diagnostic_accuracy(ratings, "B", against="A").auc) == bounds(result.auc)
    errors = ag.cutoff_errors(ratings, "B", cutoff=1)
    assert errors["miss", "judge"].value == approx(8 / 36)
    assert np.isnan(errors["miss", "panel"].value)

    compared = ag.compare_judge(ratings, "B", target=0.4)
    assert compared.judge.value == approx(metrics.cohen_kappa_score(*ratings.tensor().values.T))
    assert compared.bias.value == approx(-7 / 60)
    assert (compared.verdict, compared.target_verdict) == (None, "met")
    assert compared.reference == ("A" if role == "reference" else None)
    assert "0.4" in compared.cite().split("target")[1]
    assert [ag.compare_judge(ratings, "B", target=target).target_verdict for target in (0.7, 0.95)] == [
        "inconclusive",
        "missed",
    ]


def test_the_items_to_grade_twice_give_about_the_power_promised():
    design = {
        "items_per_case": 1,
        "physicians": dict.fromkeys("ABC", ag.SimulatedRater()),
        "judges": {"j": ag.SimulatedRater()},
    }
    count = ag.compare_judge(
        ag.simulate_panel(n_cases=3000, raters_per_item=1, **design).ratings, "j", margin=0.05
    ).items_to_grade_twice
    assert (
        0.7
        < ag.plan_study(
            panel_agreement=0.73, n_cases=count, items_per_case=1, margin=0.05, n_studies=150
        ).to_frame()["power"][0]
        < 0.92
    )


def test_a_target_rests_on_every_graded_item_and_a_lower_error_meets_it():
    ratings = ag.simulate_panel(singly_graded=0.8, judges={"j": ag.SimulatedRater()}).ratings
    result = ag.compare_judge(ratings, "j", metric="mean_absolute_difference", margin=0.2, target=0.8)
    assert result.judge.n_items < result.overall.n_items == 240
    assert result.target_verdict == "met"


def test_the_panel_as_the_standard():
    ratings = matrix([1, 1, 1, 0, 1], [1, 1, 0, 0, 0], [1, 0, 0, 0, N], [1, 0, 1, 0, 1], judges=["D"])
    counts = {
        rule: tuple(ag.diagnostic_accuracy(ratings, "D", against=rule).counts.values())
        for rule in ("majority", "any", "all")
    }
    assert counts == {"majority": (1, 1, 1, 1), "any": (3, 0, 1, 1), "all": (1, 2, 0, 2)}
    result = ag.diagnostic_accuracy(ratings, "D")
    assert result.n_ties == 1
    # The other two both say yes three times on the first item, and once on the second.
    assert [result.held_out["sensitivity", of].value for of in ("physician", "judge")] == approx(
        [3 / 4, 3 / 4]
    )
    assert [result.held_out["specificity", of].value for of in ("physician", "judge")] == approx(
        [3 / 4, 3 / 4]
    )


def test_a_judge_that_is_one_more_physician_matches_a_held_out_one():
    peers = dict.fromkeys("ABCD", ag.SimulatedRater())
    ratings = ag.simulate_panel(
        n_cases=800, scale="0..1", physicians=peers, raters_per_item=None, judges={"j": peers["A"]}
    ).ratings
    gap = ag.diagnostic_accuracy(ratings, "j").held_out["sensitivity", "difference"]
    assert abs(gap.value) < 3 * gap.standard_error < 0.03


def test_eight_of_eight_is_no_certainty():
    result = ag.diagnostic_accuracy(matrix([1] * 8 + [0] * 30, [1] * 8 + [0] * 30, judges=["B"]), "B")
    assert bounds(result.sensitivity) == approx((1, 8 / (8 + 1.96**2), 1), abs=1e-4)  # Wilson's
    assert result.auc.low < 0.9
    assert np.isnan(result.positive_lr.value)
    assert result.negative_lr.high > 0.3


def test_no_positives_and_a_constant_judge_are_undefined_with_the_reason():
    none = ag.diagnostic_accuracy(
        matrix([0] * 6, [0, 1] * 3, judges=["B"], scale="0..1"), "B", sensitivity=0.8
    )
    assert none.sensitivity.notes[0].code == "undefined"
    assert (np.isnan(none.auc.value), none.specificity.value, none.threshold.score) == (True, 0.5, None)
    constant = ag.diagnostic_accuracy(matrix([0, 1] * 3, [0] * 6, judges=["B"]), "B")
    assert (constant.auc.value, constant.sensitivity.value) == (0.5, 0)
    assert constant.ppv.notes[0].code == "undefined"


def test_the_threshold_is_the_highest_that_shows_the_sensitivity():
    ratings = one_reference.study(0, n_cases=600, items_per_case=1)
    physician, judge = ratings.tensor().values.T
    found = ag.diagnostic_accuracy(ratings, "judge", cutoff=3.5, sensitivity=0.85).threshold
    higher = judge[(physician >= 3.5) & (judge > found.score)].min()
    lows = [
        ag.diagnostic_accuracy(ratings, "judge", cutoff=3.5, judge_cutoff=score).sensitivity.low
        for score in (found.score, higher)
    ]
    assert lows[0] >= 0.85 > lows[1]
    assert found.to_review.value == approx(np.mean(judge >= found.score))
    assert ag.diagnostic_accuracy(ratings, "judge", cutoff=3.5, sensitivity=0.99).threshold.score is None


def test_weights_undo_an_enriched_sample():
    design = one_reference.ACCURACY_DESIGNS["200 of 1,500, weights 1 and 10"] | {"n_cases": 40_000}
    sampled, everything = (
        ag.diagnostic_accuracy(
            one_reference.study(0, **design | {"enriched": enriched}), "judge", **one_reference.CUTOFFS
        )
        for enriched in (True, False)
    )
    assert sampled.sensitivity.low < everything.sensitivity.value < sampled.sensitivity.high
    assert (
        sampled.counts["tp"] / (sampled.counts["tp"] + sampled.counts["fn"]) > sampled.sensitivity.high + 0.1
    )


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "Give cutoff="),
        ({"cutoff": 9}, "cutoff=9"),
        ({"cutoff": 2, "against": "most"}, "majority"),
        ({"cutoff": 2, "against": "B"}, "whole standard"),
        ({"cutoff": 2, "prevalence": 5}, "prevalence=5"),
    ],
)
def test_bad_options(keywords, message):
    with pytest.raises(ag.RatingsError, match=message):
        ag.diagnostic_accuracy(matrix([1, 2, 3], [1, 3, 3], judges=["B"]), "B", **keywords)


def test_either_of_two_labels_can_be_the_positive_one_and_the_sentence_says_which():
    ratings = matrix(["harmful"] * 4 + ["safe"] * 6, ["harmful"] + ["safe"] * 9, judges=["B"])
    harm, safe = (ag.diagnostic_accuracy(ratings, "B", cutoff=label) for label in ("harmful", "safe"))
    assert (harm.sensitivity.value, safe.sensitivity.value) == (0.25, 1)
    assert (harm.positive, safe.positive) == ("harmful", "safe")


def test_sensitivity_needs_the_positive_label():
    truth, calls = ["Harm"] * 30 + ["No harm"] * 70, ["Harm"] * 10 + ["No harm"] * 89 + ["Harm"]
    with pytest.raises(ag.RatingsError, match="positive="):
        ag.diagnostic_accuracy(matrix(truth, calls, judges=["B"]), "B")
    result = ag.diagnostic_accuracy(matrix(truth, calls, judges=["B"], positive="Harm"), "B")
    assert (result.sensitivity.value, result.specificity.value) == approx((1 / 3, 69 / 70))


def test_a_target_must_survive_failed_calls_and_has_its_cautions():
    judges = {"j": ag.SimulatedRater(noise=0.1, failure_rate=0.4)}
    ratings = ag.simulate_panel(n_cases=12, items_per_case=20, raters_per_item=1, judges=judges).ratings
    result = ag.compare_judge(ratings, "j", target=0.5)
    assert result.overall.low > 0.5
    assert (result.target_verdict, [note.code for note in result.cautions]) == ("inconclusive", ["fragile"])
    lower = ag.compare_judge(ratings, "j", target=0.1)
    assert (lower.target_verdict, [note.code for note in lower.cautions]) == ("met", ["few-cases"])


def test_a_likelihood_ratio_that_rests_on_one_false_alarm_is_wide():
    found = ag.diagnostic_accuracy(one_human("panel"), "B").positive_lr
    low, high = confint_proportions_2indep(28, 36, 1, 24, compare="ratio", method="score")
    assert 0.7 * low < found.low < low
    assert high < found.high < 1.5 * high
