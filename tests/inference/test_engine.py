"""What holds for every coefficient: invariances, groups, runs, notes and refusals."""

import pydoc
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import agreement as ag
from agreement.coefficients.cross_tables import confusion
from agreement.inference import resampling, sums
from agreement.inference.taking import take_sample
from agreement.matrix.matrix import parts_of
from tests.helpers import N, bounds, from_counts, matrix, noted

COEFFICIENTS = {
    "kappa": ag.cohen_kappa,
    "linear": partial(ag.cohen_kappa, weights="linear"),
    "qwk": ag.qwk,
    "fleiss": ag.fleiss_kappa,
    "ac1": ag.gwet_ac,
    "bp": ag.brennan_prediger,
    "ordinal alpha": ag.krippendorff_alpha,
    "interval alpha": partial(ag.krippendorff_alpha, level="interval"),
    "icc": ag.icc,
    "one-way icc": partial(ag.icc, form="1,1"),
    "agreement": ag.percent_agreement,
    "f1": ag.macro_f1,
    "mad": ag.mean_absolute_difference,
}
each_coefficient = pytest.mark.parametrize("function", COEFFICIENTS.values(), ids=COEFFICIENTS)


@pytest.fixture(scope="module")
def ratings():
    return ag.simulate_panel(n_cases=12, items_per_case=[3, 7], raters_per_item=3, singly_graded=0.2).ratings


@each_coefficient
def test_row_order_does_not_matter(function, ratings):
    shuffled = ag.rater_matrix(ratings.to_frame().sample(frac=1, random_state=1), scale="0..5")
    assert bounds(function(shuffled)) == approx(bounds(function(ratings)), abs=1e-7)


@each_coefficient
def test_identical_runs_change_nothing(function, ratings):
    table = ratings.to_frame()
    repeated = pd.concat(
        [table.assign(run=1), *(table.query("rater == 'P1'").assign(run=run) for run in (2, 3))]
    )
    assert bounds(function(ag.rater_matrix(repeated, scale="0..5"))) == approx(
        bounds(function(ratings)), abs=1e-6
    )


@each_coefficient
def test_runs_are_averaged_as_pairs_and_not_as_scores(function):
    judge = ag.SimulatedRater(noise=0.1, runs=3, run_noise=0.9)
    ratings = ag.simulate_panel(n_cases=100, physicians=2, judges={"j": judge}).ratings
    each_run = [function(ratings.select(run=run), raters=["P1", "j"]).value for run in (1, 2, 3)]
    assert function(ratings, raters=["P1", "j"]).value == approx(np.mean(each_run), abs=0.002)


@each_coefficient
def test_sparse_sums_give_the_same_interval(function, ratings, monkeypatch):
    expected = [bounds(function(ratings, method=method, n_resamples=50)) for method in ("auto", "bca")]
    monkeypatch.setattr(sums, "_LARGEST_DENSE", 0)
    found = [bounds(function(ratings, method=method, n_resamples=50)) for method in ("auto", "bca")]
    assert np.array(found) == approx(np.array(expected), abs=1e-6)


@pytest.mark.filterwarnings("error")
@each_coefficient
@given(
    scores=st.lists(
        st.lists(st.sampled_from([0, 2, 2, 1, N]), min_size=3, max_size=3), min_size=1, max_size=6
    ),
    method=st.sampled_from(["auto", "jackknife", "percentile", "bca"]),
)
def test_tiny_tables_give_a_real_interval_or_a_reason(function, scores, method):
    result = function(matrix(*np.array([[2, 2, 2], *scores]).T, scale="0..2"), method=method, n_resamples=30)
    if np.isnan(result.low):
        assert len(result.notes) > 1
    else:
        assert result.low < result.high <= (2 if function is ag.mean_absolute_difference else 1)
        assert method in ("percentile", "bca") or result.low <= result.value <= result.high


def test_a_grouped_jackknife_is_close_to_the_full_one(monkeypatch):
    ratings = ag.simulate_panel(n_cases=2000, items_per_case=1).ratings
    full = ag.qwk(ratings)
    monkeypatch.setattr(resampling, "_JACKKNIFE_BUDGET", 0)
    grouped = ag.qwk(ratings)
    assert "200 random groups" in grouped.method
    assert grouped.standard_error == approx(full.standard_error, rel=0.15)


def test_seeds_repeat_and_are_recorded(ratings):
    first, again, other = (ag.qwk(ratings, method="bca", rng=rng) for rng in (None, None, 7))
    assert first == again
    assert "seed 7" in other.method
    assert other.low != first.low


def test_the_bootstrap_equals_a_plain_loop_over_the_same_draws():
    generator = np.random.default_rng(3)
    scores = generator.normal(size=(301, 2))
    ratings = matrix(*scores.T, scale="interval -10..10")
    result = ag.mean_absolute_difference(ratings, method="percentile", n_resamples=1000, rng=5)
    gaps, generator = np.abs(scores[:, 0] - scores[:, 1]), np.random.default_rng(5)
    means = [gaps[generator.integers(301, size=301)].mean() for _ in range(1000)]
    assert [result.low, result.high] == approx(np.quantile(means, [0.025, 0.975]), rel=1e-12)


def test_undefined_resamples_are_counted():
    result = ag.cohen_kappa(from_counts([[1, 1], [0, 8]]), method="percentile")
    undefined = int(next(note for note in result.notes if "undefined" in note).split()[0].replace(",", ""))
    assert undefined / 9999 == approx(0.8**10, abs=0.01)


def test_lower_confidence_narrows_and_new_raters_widen(ratings):
    narrow, usual, wide = (
        ag.qwk(ratings, **options)
        for options in ({"confidence_level": 0.8}, {}, {"generalize": "cases+raters"})
    )
    assert wide.low < usual.low < narrow.low < narrow.high < usual.high < wide.high
    assert "these same raters" in usual.method
    assert "new raters" in wide.method


def test_two_raters_say_nothing_of_new_ones(ratings):
    result = ag.qwk(ratings, raters=["P1", "P2"], generalize="cases+raters")
    assert np.isnan(result.low)
    assert result.notes[-1].code == "no-interval"


def test_one_case_has_a_value_and_no_interval(ratings):
    result = ag.qwk(ratings.select(cases="case-2"))
    assert np.isfinite(result.value)
    assert "no interval" in result.cite()


@pytest.mark.parametrize("column", ["criterion", "task"])
def test_criteria_and_tasks_are_pooled_only_on_request(column):
    tables = {
        name: ag.simulate_panel(ceiling=shift).ratings.to_frame()
        for name, shift in [("easy", 1), ("hard", -1)]
    }
    table = pd.concat(tables, names=[column]).reset_index(0)
    ratings = ag.rater_matrix(table.assign(item=table[column] + table["item"]), scale="0..5")
    with pytest.raises(ag.RatingsError, match=f"by='{column}'"):
        ag.qwk(ratings)
    each, pooled = ag.qwk(ratings, by=column), ag.qwk(ratings, pool=True)
    assert bounds(each["hard"]) == approx(bounds(ag.qwk(ag.rater_matrix(tables["hard"], scale="0..5"))))
    assert list(each.to_frame().index) == ["easy", "hard"]
    assert pooled.value > each.to_frame()["value"].max()
    assert any("pooled" in note for note in pooled.notes)


def test_unequal_maxima_are_compared_as_shares():
    table = pd.DataFrame(
        {"item": range(4), "A": [1, 4, 8, 20], "B": [2, 4, 10, 15], "max_score": [4, 4, 20, 20]}
    )
    ratings = ag.rater_matrix(table, raters=["A", "B"], max_score="max_score")
    assert ag.qwk(ratings).value == approx(ag.qwk(matrix([0.25, 1, 0.4, 1], [0.5, 1, 0.5, 0.75])).value)
    assert ag.percent_agreement(ratings, tolerance="10%").value == 0.5
    assert ag.percent_agreement(ratings, tolerance=2).value == 0.75
    assert ag.mean_absolute_difference(ratings).value == approx(2)


def test_self_agreement_takes_runs_as_raters():
    ratings = ag.simulate_panel(judges={"j": ag.SimulatedRater(runs=3, run_noise=0.4)}).ratings
    runs = ratings.tensor().sel(rater="j").transpose("run", "item").values
    assert ag.self_agreement(ratings, "j").value == approx(ag.qwk(matrix(*runs, scale="0..5")).value)
    with pytest.raises(ag.RatingsError, match="only one run"):
        ag.self_agreement(ratings, "P1")


def test_confusion_counts_each_item_once():
    sample = take_sample(parts_of(matrix([0, 1, 1], [0, 0, 1], [1, N, 1])), np.arange(3))
    assert confusion(sample, 0).to_numpy().tolist() == [[0.5, 1], [0.5, 1]]
    assert confusion(sample).to_numpy() == approx(np.array([[2, 5], [5, 6]]) / 6)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (ag.qwk, {"method": "bootstrap"}, "'bootstrap'.*percentile"),
        (ag.qwk, {"confidence_level": 95}, "95.*0.95"),
        (ag.qwk, {"raters": ["P1", "p2"]}, "Did you mean 'P2'"),
        (ag.qwk, {"raters": ["P1"]}, "2 or more raters"),
        (ag.qwk, {"by": "theme"}, "no item attribute 'theme'"),
        (ag.qwk, {"rng": -1}, "not a seed"),
        (ag.qwk, {"generalize": "cases+raters", "method": "bca"}, "cases only"),
        (ag.icc, {"form": "2,1"}, "'A,1'"),
        (ag.icc, {"k": 3}, "A,k"),
        (ag.cohen_kappa, {"weights": np.eye(3)}, "6 x 6"),
        (ag.krippendorff_alpha, {"level": "rank"}, "ordinal"),
        (ag.percent_agreement, {"tolerance": -1}, "10%"),
        (ag.bland_altman, {}, "Name two"),
    ],
)
def test_bad_options_name_the_value_and_the_fix(ratings, function, options, message):
    with pytest.raises(ag.RatingsError, match=message):
        function(ratings, **options)


def test_shared_options_show_in_help():
    assert "confidence_level : float, default 0.95" in pydoc.render_doc(ag.compare_judge)


def test_a_classical_analysis_imports_nothing_heavy():
    program = (
        "import sys, agreement as ag;"
        "r = ag.simulate_panel(judges={'j': ag.SimulatedRater()}).ratings;"
        "ag.icc(ag.rater_matrix(r.to_frame())); ag.compare_judge(r, 'j');"
        "print({'pymc', 'arviz', 'matplotlib', 'torch', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.parametrize(("maxima", "used"), [([5, N], 240), ([N, N], 240), ([5, 10, N], 160)])
def test_a_blank_maximum_never_passes_for_agreement(maxima, used):
    table = ag.simulate_panel().ratings.to_frame()
    table["max_score"] = np.resize(np.repeat(maxima, 2), len(table))
    result = ag.cohen_kappa(
        ag.rater_matrix(table, max_score="max_score", scale=f"0..{np.nanmax([5, *maxima]):g}")
    )
    assert result.n_items == used
    assert result.value < 0.45
    assert np.isnan(maxima).all() or noted(result, "no-maximum")


def test_levels_above_the_maximum_are_no_categories():
    ratings = ag.simulate_panel(scale="0..2").ratings
    capped = ag.rater_matrix(ratings.to_frame().assign(max_score=2), max_score="max_score", scale="0..10")
    assert ag.gwet_ac(capped, weights="quadratic").value == approx(
        ag.gwet_ac(ratings, weights="quadratic").value
    )


@pytest.mark.parametrize("function", [ag.icc, ag.gwet_ac, ag.fleiss_kappa])
def test_cases_with_no_pair_add_no_degrees_of_freedom(function):
    table = ag.simulate_panel().ratings.to_frame()
    table = table[~table.duplicated("item") | table["case"].isin(["case-1", "case-2", "case-3"])]
    assert "t(2)" in function(ag.rater_matrix(table)).method


def test_a_rater_variance_of_zero_has_an_upper_bound():
    rater = ag.variance_components(matrix([1, 2, N, N, 5, 3], [2, 1, 4, 5, N, N], [N, N, 5, 4, 5, 3]))[
        "rater"
    ]
    assert rater.value == 0
    assert rater.high > 0.05
