"""Small inputs on which other tools go wrong. Expected values are exact, from the definitions."""

import math

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx
from sklearn.metrics import cohen_kappa_score

import agreement as ag
from agreement.inference import NO_VARIATION
from tests.helpers import N, bounds, from_counts, matrix, noted

WORDS = ["poor", "poor", "fair", "good", "good", "fair"], ["poor", "fair", "fair", "good", "fair", "good"]


def test_a_level_nobody_used_keeps_its_distance():
    assert ag.qwk(matrix([0, 1, 1, 5, 5, 0], [1, 0, 1, 5, 1, 0], scale="0..5")).value == approx(5 / 8)


def test_word_labels_follow_the_declared_order():
    assert ag.qwk(matrix(*WORDS, scale="poor<fair<good")).value == approx(4 / 7)


def test_word_labels_with_no_order_ask_for_one():
    with pytest.raises(ag.RatingsError, match="order"):
        ag.qwk(matrix(*WORDS))


def test_negative_and_half_points():
    assert ag.qwk(matrix([-1, 0, 0.5, 1, 1], [-1, 0.5, 0.5, 1, 0])).value == approx(78 / 103)


@pytest.mark.parametrize("scale", ["0..5", None, "interval 0..5"])
@pytest.mark.parametrize("function", [ag.cohen_kappa, ag.qwk, ag.fleiss_kappa, ag.krippendorff_alpha, ag.icc])
def test_one_score_for_everything_is_undefined(function, scale):
    result = function(matrix([4] * 4, [4] * 4, scale=scale))
    assert np.isnan(bounds(result)).all()
    assert NO_VARIATION.rstrip(".") in result.cite()


def test_one_score_for_everything_is_full_but_uncertain_agreement():
    result = ag.percent_agreement(matrix([4] * 4, [4] * 4, scale="0..5"))
    assert bounds(result) == approx((1, 4 / (4 + 1.959964**2), 1))  # Wilson's bound


def test_kappa_paradox_is_explained():
    ratings = from_counts([[0, 1], [1, 18]])
    assert ag.percent_agreement(ratings).value == approx(0.9)
    assert ag.gwet_ac(ratings).value == approx(161 / 181)
    kappa = ag.cohen_kappa(ratings)
    assert kappa.value == approx(-1 / 19)
    assert any("paradox" in note for note in kappa.notes)


def test_alpha_stays_negative():
    assert ag.krippendorff_alpha(matrix([0, 1, 0], [1, 0, 1]), level="nominal").value == approx(-2 / 3)


def test_missing_is_no_label():
    result = ag.cohen_kappa(matrix([0, 1, 2, N, 1], [0, 1, N, 2, 1]))
    assert (result.value, result.n_items) == (1, 3)
    assert noted(result, "single-rater", 2)


def test_rotating_raters():
    ratings = matrix([1, 2, N, N, 5, 3], [2, 2, 4, 5, N, N], [N, N, 4, 4, 5, 2])
    assert ag.icc(ratings, form="1,1").value == approx(39 / 44)
    assert ag.krippendorff_alpha(ratings, level="interval").value == approx(78 / 89)


def test_dimension_order_does_not_matter():
    array = xr.DataArray([[1, 2, 3, 4, 5], [1, 3, 3, 4, 4]], dims=["rater", "item"])
    for oriented in (array, array.T):
        assert ag.krippendorff_alpha(ag.rater_matrix(oriented), level="interval").value == approx(71 / 80)


def test_unequal_raters_per_item():
    assert ag.krippendorff_alpha(
        matrix([0, 1, 0, 1], [0, 1, 1, 1], [0, N, 1, N]), level="nominal"
    ).value == approx(5 / 8)


@pytest.mark.parametrize(
    ("level", "expected"), [("ordinal", 2599 / 3204), ("interval", 127 / 160), ("nominal", 20 / 53)]
)
def test_alpha_levels(level, expected):
    assert ag.krippendorff_alpha(matrix([1, 1, 2, 2, 3, 5], [1, 2, 2, 3, 5, 5]), level=level).value == approx(
        expected
    )


def test_the_chance_term_is_weighted():
    ratings = from_counts(np.ones((3, 3), dtype=int))
    assert ag.qwk(ratings).value == approx(0, abs=1e-12)
    assert ag.krippendorff_alpha(ratings, level="interval").value == approx(1 / 18)


def test_many_distinct_values():
    ratings = matrix(np.arange(100), np.arange(100) + 0.5)
    assert ag.krippendorff_alpha(ratings, level="interval").value == approx(6699 / 6700, abs=1e-12)


def test_bounds_are_not_rounded():
    result = ag.icc(matrix([1, 2, 3, 4, 5, 6], [2, 2, 4, 4, 6, 5]), form="C,1", method="analytic")
    assert bounds(result) == approx((81 / 91, 0.412941, 0.983860), abs=1e-6)


@pytest.mark.parametrize("method", ["auto", "analytic"])
def test_agreement_is_not_consistency(method):
    ratings = matrix([1, 2, 3, 4], [3, 4, 5, 6])
    absolute, consistent = (ag.icc(ratings, form=form, method=method) for form in ("A,1", "C,1"))
    assert (absolute.value, consistent.value) == approx((5 / 11, 1))
    assert absolute.low < absolute.value < absolute.high
    assert consistent.low < consistent.high == 1


def test_the_standard_error_is_not_the_null_one():
    result = ag.cohen_kappa(from_counts([[2, 2], [2, 34]]), method="analytic")
    assert (result.value, result.standard_error) == approx((4 / 9, 0.2328), abs=5e-5)


@pytest.mark.parametrize("method", ["auto", "jackknife", "percentile", "bca", "analytic"])
def test_no_bound_passes_one(method):
    result = ag.cohen_kappa(from_counts([[5, 1], [0, 4]]), method=method)
    assert result.value == approx(0.8)
    assert -1 <= result.low < 0.8 < result.high <= 1


@pytest.mark.parametrize("method", ["auto", "jackknife", "percentile"])
def test_repeating_rows_within_a_case_adds_no_certainty(method):
    once = from_counts([[4, 1], [1, 4]])
    repeated = from_counts([[40, 10], [10, 40]], case=np.arange(10).repeat(10))
    assert bounds(ag.cohen_kappa(repeated, method=method)) == approx(
        bounds(ag.cohen_kappa(once, method=method))
    )
    assert ag.cohen_kappa(repeated, method="analytic").standard_error == approx(
        math.sqrt(0.8 * 0.2 / 10) / 0.5
    )


def test_a_failed_call_is_missing_and_counted():
    ratings = matrix([5, 4, 3, 2, 1, 5], [5, 4, 3, 2, 1, 4], scale="0..5")
    scores = pd.DataFrame(
        {"item": ratings.items, "score": [5, 4, 3, 2, 1, N], "reason": [None] * 5 + ["call failed"]}
    )
    result = ag.qwk(ratings.with_judge(scores, name="judge"), raters=["A", "judge"])
    assert (result.value, result.n_items) == (1, 5)
    assert noted(result, "missing-scores", 1, 6, "call failed")


def test_the_yardstick_is_the_same_for_the_judge():
    generator = np.random.default_rng(1)
    truth = generator.integers(2, size=20_000)
    ratings = matrix(*(truth ^ (generator.random((4, len(truth))) < 0.2)), judges=["D"])
    result = ag.compare_judge(ratings, "D", metric="percent_agreement", margin=0.05)
    assert (result.judge.value, result.panel.value) == approx((0.68, 0.68), abs=0.008)
    assert result.other_targets["physicians' majority"].value == approx(0.74, abs=0.008)


def test_labelled_weights_align_by_label():
    order = ["low", "mid", "high"]
    first, second = np.random.default_rng(0).choice(order, size=(2, 40))
    ratings, steps = matrix(first, second), np.abs(np.subtract.outer(range(3), range(3)))
    expected = cohen_kappa_score(first, second, labels=order, weights="linear")
    labelled = pd.DataFrame(steps, index=order, columns=order)
    for weights in (
        labelled,
        labelled.iloc[::-1],
        pd.DataFrame(steps, columns=order),
        xr.DataArray(labelled),
    ):
        assert ag.cohen_kappa(ratings, weights=weights).value == pytest.approx(expected)
    with pytest.raises(ag.RatingsError, match="labelled low, medium, high"):
        ag.cohen_kappa(ratings, weights=labelled.rename({"mid": "medium"}))


def test_absurdly_many_resamples_are_refused():
    with pytest.raises(ag.RatingsError, match="at most 10,000,000"):
        ag.qwk(matrix([1, 2, 3], [1, 3, 3]), method="percentile", n_resamples=10**12)
