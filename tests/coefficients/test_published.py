"""Values printed in papers, or computed by their authors' software."""

import ast

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from tests.helpers import N, from_counts, matrix

# Shrout and Fleiss (1979), table 2.
SHROUT_FLEISS = [[9, 6, 8, 7, 10, 6], [2, 1, 4, 1, 5, 2], [5, 3, 6, 2, 6, 4], [8, 2, 8, 6, 9, 7]]
# Krippendorff (2011), Computing Krippendorff's Alpha-Reliability, section C.
KRIPPENDORFF = [
    [1, 2, 3, 3, 2, 1, 4, 1, 2, N, N, N],
    [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, N, 3],
    [N, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, N],
    [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, N],
]
# Gwet (2014), two abstractors' classification of 100 pregnancies.
ABSTRACTORS = [[13, 0, 0], [0, 20, 7], [0, 4, 56]]


@pytest.mark.parametrize(
    ("form", "expected", "digits"),
    [
        ("1,1", 0.1657418, 7),
        ("A,1", 0.2897638, 7),
        ("C,1", 0.7148407, 7),
        ("1,k", 0.44, 2),
        ("A,k", 0.62, 2),
        ("C,k", 0.91, 2),
    ],
)
def test_shrout_fleiss_iccs(form, expected, digits):
    assert round(ag.icc(matrix(*SHROUT_FLEISS), form=form).value, digits) == expected


def test_shrout_fleiss_f_interval():
    result = ag.icc(matrix(*SHROUT_FLEISS), method="analytic")
    assert (result.low, result.high) == approx((0.0187865, 0.7610844), abs=1e-7)


def test_shrout_fleiss_components_follow_from_their_mean_squares():
    targets, judges, residual = 11.24, 32.49, 1.02
    expected = [
        (targets - residual) / 4,
        (judges - residual) / 6,
        residual,
        np.sqrt((judges + 5 * residual) / 6),
    ]
    assert ag.variance_components(matrix(*SHROUT_FLEISS)).to_frame()["value"].tolist() == approx(
        expected, abs=0.005
    )


@pytest.mark.parametrize(
    ("level", "expected", "digits"),
    [("nominal", 0.743421, 6), ("ordinal", 0.815388, 6), ("interval", 0.849107, 6), ("ratio", 0.797, 3)],
)
def test_krippendorff_alphas(level, expected, digits):
    assert round(ag.krippendorff_alpha(matrix(*KRIPPENDORFF), level=level).value, digits) == expected


@pytest.mark.parametrize(
    ("function", "weights", "value", "error"),
    [
        (ag.gwet_ac, None, 0.77544, 0.14295),
        (ag.fleiss_kappa, None, 0.76117, 0.15302),
        (ag.gwet_ac, "quadratic", 0.914, 0.10396),
    ],
)
def test_irrcac_with_missing_ratings(function, weights, value, error):
    result = function(matrix(*KRIPPENDORFF), weights=weights, method="analytic")
    assert (result.value, result.standard_error) == approx((value, error), abs=5e-6)


def test_irrcac_agreement():
    assert ag.percent_agreement(matrix(*KRIPPENDORFF)).value == approx(0.8181818, abs=1e-7)


@pytest.mark.parametrize(
    ("function", "value", "error"),
    [
        (ag.cohen_kappa, 0.7964094, 0.05891072),
        (ag.qwk, 0.8921569, 0.03535151),
        (ag.gwet_ac, 0.8493305, 0.04321747),
    ],
)
def test_irrcac_on_a_count_table(function, value, error):
    result = function(from_counts(ABSTRACTORS), method="analytic")
    assert result.value == approx(value, abs=1e-7)
    assert result.standard_error == approx(error, abs=1e-8)


def test_fleiss_diagnoses(reference_data):
    ratings = ag.read_ratings(reference_data / "classics/fleiss_diagnoses.csv", rater="slot")
    assert ag.fleiss_kappa(ratings).value == approx(0.4302445, abs=1e-7)


def test_holmquist(reference_data):
    ratings = ag.read_ratings(reference_data / "classics/holmquist.csv", scale="1..5")
    assert ag.fleiss_kappa(ratings).value == approx(0.354335, abs=1e-6)
    assert ag.cohen_kappa(ratings, raters=["A", "B"]).value == approx(0.4984, abs=5e-5)
    assert ag.qwk(ratings, raters=["A", "B"]).value == approx(0.7786, abs=5e-5)


def test_blood_pressure(reference_data):
    ratings = ag.read_ratings(reference_data / "classics/blood_pressure.csv", run="replicate")
    limits = ag.bland_altman(ratings.select(run=1), raters=["J", "S"])
    assert limits.to_frame()["value"].tolist() == approx([-16.29, 19.61, -54.7, 22.1], abs=0.05)
    assert (limits["mean"].value, limits["sd"].value) == approx((-16.29, 19.61), abs=0.005)


def test_clinician_uncertainty(reference_data):
    ratings = ag.read_ratings(reference_data / "clinician-uncertainty/ratings.csv")
    assert ag.fleiss_kappa(ratings).value == approx(0.642595, abs=1e-6)
    pairs = {frozenset(pair): round(result.value, 3) for pair, result in ag.pairwise(ratings).items()}
    assert pairs == {
        frozenset(["G", "O"]): 0.472,
        frozenset(["G", "R1"]): 0.587,
        frozenset(["O", "R1"]): 0.880,
    }
    assert ag.gwet_ac(ratings, raters=["O", "G"]).value == approx(0.5040061045402517)
    gpt = next(judge for judge in ratings.judges if "gpt" in judge.lower())
    assert [ag.mean_difference(ratings, raters=[gpt, who]).value for who in "OG"] == approx([0.32, 0.14])


@pytest.mark.parametrize(
    ("judge", "within_one", "error", "bias"),
    [("baseline", 0.83, 0.90, -0.88), ("iter4_gpt4o", 0.99, 0.50, -0.42)],
)
def test_osce_notes_against_the_graders_mean(reference_data, judge, within_one, error, bias):
    ratings = ag.read_ratings(reference_data / "osce-notes/ratings.csv")
    assert ag.percent_agreement(ratings).value == approx(80 / 84)
    assert ag.compare_judge(ratings, judge).bias.value == approx(bias, abs=0.005)
    mean = ratings.select(role="panel").tensor().mean("rater")
    with_mean, pair = ratings.with_judge(mean, name="mean"), [judge, "mean"]
    assert ag.percent_agreement(with_mean, raters=pair, tolerance=1).value == approx(within_one, abs=0.005)
    assert ag.mean_absolute_difference(with_mean, raters=pair).value == approx(error, abs=0.005)


def test_empathy_expert_pairs(reference_data):
    table = pd.read_csv(reference_data / "empathy/ratings.csv", dtype={"item": str}).query("kind == 'human'")
    published = pd.read_csv(reference_data / "empathy/published_qwk.csv")
    ours = {}
    for framework, rows in table.groupby("framework"):
        by_dimension = ag.pairwise(ag.rater_matrix(rows, criterion="dimension"), "qwk", by="criterion")
        for dimension, pairs in by_dimension.items():
            ours |= {
                (framework.replace("_", ""), dimension, frozenset(pair)): estimate.value
                for pair, estimate in pairs.items()
            }
    checked = 0
    for dataset, dimension, pair, value, _ in published.itertuples(index=False):
        key = (dataset.lower().replace(" ", ""), dimension, frozenset(ast.literal_eval(pair)))
        if key[2] <= {"expert1", "expert2", "expert3"}:
            # The paper ranks only the levels that occur, which matters for this one pair.
            skips_a_level = key[1:] == ("self_oriented", {"expert1", "expert2"})
            assert ours[key] == approx(0.786 if skips_a_level else value, abs=0.00501), key
            checked += 1
    assert checked == 63
