"""Coefficients of sequences, wide tables and arrays."""

import inspect
from dataclasses import fields

import krippendorff
import numpy as np
import pandas as pd
import pingouin
import polars as pl
import pytest
import xarray as xr
from pytest import approx
from sklearn.metrics import accuracy_score, cohen_kappa_score, f1_score

import agreement as ag
from agreement.coefficients.inputs import CoefficientKeywords, CoefficientOptions

_rng = np.random.default_rng(3)
A, B, C = np.clip(_rng.integers(0, 5, 60) + _rng.integers(-1, 2, (3, 60)), 0, 4)
CASES = np.repeat(np.arange(15), 4)
WIDE = pd.DataFrame({"Zoe": A, "gpt": B, "reference": C})
COEFFICIENTS = [
    function
    for name in ag.__all__
    if inspect.isfunction(function := getattr(ag, name))
    and "others" in inspect.signature(function).parameters
]


@pytest.mark.parametrize("form", [np.array, list, tuple, pd.Series, pl.Series, xr.DataArray])
def test_two_sequences_match_scikit_learn(form):
    a, b = form(A.tolist()), form(B.tolist())
    assert ag.qwk(a, b).value == approx(cohen_kappa_score(A, B, weights="quadratic"))
    assert ag.cohen_kappa(a, b, weights="linear").value == approx(cohen_kappa_score(A, B, weights="linear"))


def test_words_and_truth_values_match_scikit_learn():
    words = np.array(["cat", "dog", "eel", "fox", "gnu"])
    assert ag.cohen_kappa(words[A], words[B]).value == approx(cohen_kappa_score(A, B))
    assert ag.macro_f1(words[A], words[B]).value == approx(f1_score(A, B, average="macro"))
    assert ag.percent_agreement(A > 2, (B > 2).astype(int)).value == approx(accuracy_score(A > 2, B > 2))
    assert ag.qwk(words[A], words[B], scale="<".join(words)).value == approx(ag.qwk(A, B).value)


@pytest.mark.parametrize("table", [WIDE, pl.from_pandas(WIDE), WIDE.set_axis([0, 1, 2], axis=1), dict(WIDE)])
def test_every_column_of_a_wide_table_is_a_rater_as_in_pingouin(table):
    long = WIDE.reset_index().melt("index")
    theirs = pingouin.intraclass_corr(long, "index", "variable", "value")["ICC"]
    assert [ag.icc(table, form=form).value for form in ("1,1", "A,1", "C,1")] == approx(list(theirs[:3]))


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_sequences_with_gaps_match_krippendorff(level):
    scores = np.array([A, B, C], dtype=float)
    scores[0, :9] = scores[1, 5:12] = np.nan
    theirs = krippendorff.alpha(scores, level_of_measurement=level)
    assert ag.krippendorff_alpha(*scores, level=level).value == approx(theirs)
    array = xr.DataArray(scores, dims=["rater", "item"])
    assert ag.krippendorff_alpha(array, level=level).value == approx(theirs)
    assert ag.krippendorff_alpha(array.T, level=level).value == approx(theirs)


@pytest.mark.parametrize("function", COEFFICIENTS, ids=lambda function: function.__name__)
def test_every_coefficient_gives_the_matrixs_result_in_every_form(function):
    table = pd.DataFrame({"Zoe": A, "Ann": B, "vignette": CASES})
    matrix = ag.rater_matrix(table, raters=["Zoe", "Ann"], case="vignette", scale="0..6")
    expected = function(matrix, raters=["Zoe", "Ann"]).to_frame()[["value", "low", "high", "n_cases"]]
    for found in (
        function(A, B, case=CASES, scale="0..6"),
        function(table, case="vignette", scale="0..6"),
        function(matrix.tensor(), raters=["Zoe", "Ann"]),
    ):
        pd.testing.assert_frame_equal(found.to_frame()[list(expected)], expected)


def test_every_form_reaches_all_the_coefficients():
    assert len(COEFFICIENTS) == 15
    assert ag.pairwise(WIDE)["Zoe", "gpt"].value == approx(ag.qwk(A, B).value)
    runs = xr.DataArray([[A, B]], {"rater": ["gpt"]}, ["rater", "run", "item"])
    assert ag.self_agreement(runs, "gpt").value == approx(ag.qwk(A, B).value)


def test_series_pair_by_index():
    a, b, cases = (pd.Series(values, [f"r{n}" for n in range(60)]) for values in (A, B, CASES))
    expected = ag.qwk(A, B, case=CASES)
    for found in (
        ag.qwk(a, b[::-1], case=cases.sample(frac=1, random_state=0)),
        ag.qwk(a.to_dict(), b[::-1].to_dict(), case=cases),
        ag.qwk(
            pd.concat([a, b], axis=1).rename_axis(index="item", columns="rater").stack().to_xarray(),
            case=cases,
        ),
    ):
        assert (found.value, found.low, found.n_cases) == approx((expected.value, expected.low, 15))
    part = ag.qwk(pd.Series(A), pd.Series(B)[10:][::-1])
    assert (part.value, part.n_items) == approx((cohen_kappa_score(A[10:], B[10:], weights="quadratic"), 50))
    assert any(note.code == "unmatched-labels" and "10" in note for note in part.notes)


@pytest.mark.parametrize("lost", [([], [30]), ([30], []), ([20], [30, 31])])
def test_series_numbered_from_0_and_from_1_are_refused_though_rows_were_lost(lost):
    from_0, from_1 = pd.Series(A).drop(lost[0]), pd.Series(B, range(1, 61)).drop(lost[1])
    with pytest.raises(ag.RatingsError, match="to_numpy"):
        ag.qwk(from_1, from_0)


def test_series_of_one_table_that_lost_different_rows_still_pair():
    kept = np.setdiff1d(range(60), [0, 20, 30])
    found = ag.qwk(pd.Series(A).drop([0, 20]), pd.Series(B).drop([30]))
    assert found.value == approx(cohen_kappa_score(A[kept], B[kept], weights="quadratic"))
    assert "unmatched-labels" in [note.code for note in found.notes]


def test_columns_of_one_table_pair_even_if_its_index_repeats():
    twice = pd.concat([WIDE, WIDE])
    assert ag.qwk(twice["Zoe"], twice["gpt"]).n_items == 120


def test_the_first_sequence_is_first_in_a_difference():
    assert ag.mean_difference(WIDE["gpt"] + 1, WIDE["Zoe"]).value == approx((B + 1 - A).mean())
    assert ag.mean_difference(WIDE["Zoe"], WIDE["Zoe"] + 1).value == approx(-1)


def test_a_table_may_hold_ids_groups_or_rows_of_ratings():
    table = WIDE.assign(item=range(60), case_id=CASES, arm=CASES % 2)
    found = ag.qwk(table, by="arm")[1]
    assert (found.value, found.n_cases) == approx((ag.qwk(WIDE[CASES % 2 == 1]).value, 7))
    assert ag.qwk(table, raters=["Zoe", "gpt"]).value == approx(ag.qwk(A, B).value)
    assert ag.qwk(WIDE.assign(target=A), raters=["target", "gpt"]).value == approx(ag.qwk(A, B).value)
    assert ag.kendall_w(pd.DataFrame({"x": range(9), "y": range(9), "z": range(9)})).value == approx(1)
    long = pd.DataFrame({"item": [*range(60)] * 2, "rater": np.repeat([1, 2], 60), "score": [*A, *B]})
    assert ag.qwk(long).value == approx(ag.qwk(A, B).value)


def test_an_inferred_scale_is_noted():
    assert "inferred-scale" in [note.code for note in ag.gwet_ac(A, B).notes]
    assert "inferred-scale" not in [note.code for note in ag.gwet_ac(A, B, scale="0..4").notes]


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ((A, B[:-1]), {}, "rater 1 has 60, rater 2 has 59"),
        ((pd.Series(A), B[:-1]), {}, "differ in length"),
        ((A, B), {"case": CASES[1:]}, "case has 59"),
        ((np.c_[A, B],), {}, r"pandas.DataFrame\(array\)"),
        (([list(A), list(B)],), {}, r"\*array"),
        ((A,), {}, r"qwk\(a, b\)"),
        (("grades.csv",), {}, "read_ratings"),
        ((A, B, "quadratic"), {}, "options are keywords"),
        ((WIDE, A), {}, "comes alone"),
        ((pd.Series(A), pd.Series(B)[::-1], C), {}, "no index"),
        ((pd.Series(A, CASES), pd.Series(B, CASES[::-1])), {}, "repeat labels"),
        ((WIDE.assign(age=40),), {}, "may not be raters: age"),
        ((WIDE.assign(pid=range(60)),), {}, "may not be raters: pid"),
        ((WIDE.mul(25).assign(pid=range(60)),), {}, "may not be raters: pid"),
        ((WIDE.assign(bmi=20 + A),), {}, "may not be raters: bmi"),
        ((WIDE.assign(target=A),), {}, "may not be raters: target"),
        ((A, B), {"scale": "0..3"}, "scale"),
        ((ag.rater_matrix(WIDE, raters=["Zoe", "gpt"]),), {"scale": "0..5"}, "its own scale"),
    ],
)
def test_what_cannot_be_paired_is_refused_with_the_fix(arguments, keywords, message):
    with pytest.raises(ag.RatingsError, match=message):
        ag.qwk(*arguments, **keywords)


def test_each_option_is_typed_and_in_the_help():
    names = [option.name for option in fields(CoefficientOptions)]
    assert set(names) == CoefficientKeywords.__optional_keys__
    assert all(f"\n{name} : " in function.__doc__ for name in names for function in COEFFICIENTS)
    with pytest.raises(TypeError, match=r"qwk\(\) .* 'cases'. Did you mean 'case'"):
        ag.qwk(A, B, cases=CASES)


def test_counts_and_misaligned_series_are_not_taken_for_scores():
    first, second = np.random.default_rng(0).integers(1, 4, (2, 40))
    by_category = pd.DataFrame(
        [np.bincount(pair, minlength=4)[1:] for pair in zip(first, second, strict=True)]
    )
    for given in [
        [pd.crosstab(first, second)],
        [pd.crosstab(first, second.clip(max=2))],
        [pd.DataFrame(pd.crosstab(first, second).to_numpy())],
        [by_category],
        [pd.Series(first).sample(frac=1, random_state=0), pd.Series(second, range(1, 41))],
        [pd.Series(first), pd.Series(second, range(1, 41))],
    ]:
        with pytest.raises(ag.RatingsError, match=r"counts|to_numpy"):
            ag.cohen_kappa(*given)


def test_numbered_items_and_raters_are_no_cross_tabulation():
    scores = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (6, 4)))
    assert ag.icc(scores.rename_axis(index="item")).value == ag.icc(scores).value
