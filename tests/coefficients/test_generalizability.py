"""The facets of `variance_components`, against R's lme4 (see the lme4 folder) and against their definitions."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag

FOLDER = Path(__file__).with_name("lme4")
EXPECTED = pd.read_csv(FOLDER / "facet_variances.csv", index_col="design")
RATINGS = pd.read_csv(FOLDER / "facet_ratings.csv", dtype=str)


def read(table):
    if table["cluster"].isna().all():
        return ag.rater_matrix(table.drop(columns="cluster"), scale="0..5")
    return ag.rater_matrix(table, scale="0..5", cluster="cluster")


def rows_of(design):
    return RATINGS[RATINGS["design"] == design]


def values(ratings, **options):
    return ag.variance_components(ratings, facets=True, **options).to_frame()["value"]


@pytest.mark.parametrize("design", EXPECTED.index)
def test_agrees_with_lme4(design):
    expected = EXPECTED.loc[design].dropna()
    found = ag.variance_components(read(rows_of(design)), facets=True).to_frame()
    assert found["value"][expected.index].tolist() == approx(expected.tolist(), abs=1e-4)
    assert ((found["low"] <= found["value"]) & (found["value"] < found["high"])).all()


def test_reliabilities_follow_brennans_formulas_for_a_crossed_design():
    case, person, item, rater, rater_case, residual = EXPECTED.loc["crossed, complete"]
    ratings, key = read(rows_of("crossed, complete")), "cluster reliability (cases=10, raters=3)"
    absolute, relative = (values(ratings, form=form, n_cases=10, n_raters=3) for form in ("A,1", "C,1"))
    error = item / 10 + residual / 30
    assert relative[key] == approx(person / (person + error), abs=1e-3)
    assert absolute[key] == approx(
        person / (person + error + case / 10 + rater / 3 + rater_case / 30), abs=1e-3
    )
    true, noise = case + person + item, rater + rater_case + residual
    assert absolute["item reliability (raters=3)"] == approx(true / (true + noise / 3), abs=1e-3)
    assert absolute["sem"] == approx(noise**0.5, abs=1e-3)


def test_the_relative_reliability_of_a_complete_table_is_cronbachs_alpha_over_cases():
    rows = rows_of("crossed, complete")
    means = rows.astype({"score": float}).pivot_table("score", "cluster", "case")
    alpha = 8 / 7 * (1 - means.var().sum() / means.sum(axis=1).var())
    found = values(read(rows), form="C,1", n_raters=4)
    assert found["cluster reliability (cases=8, raters=4)"] == approx(alpha, abs=1e-5)


def test_a_sites_own_cases_are_error_even_for_its_rank():
    case, site, item, _, rater_case, residual = EXPECTED.loc["nested"]
    found = values(read(rows_of("nested")), form="C,1", n_cases=10)[
        "cluster reliability (cases=10, raters=1)"
    ]
    assert found == approx(site / (site + (case + item + rater_case + residual) / 10), abs=1e-3)


def test_the_standard_error_is_the_jackknife_of_whole_refits():
    rows = rows_of("rotating")
    refits = pd.DataFrame([values(read(rows[rows["case"] != case])) for case in rows["case"].unique()])
    for key, component in ag.variance_components(read(rows), facets=True).items():
        assert component.standard_error == approx(math.sqrt(11 * refits[key].var(ddof=0)), rel=0.05), key


def test_with_one_item_a_case_it_is_the_plain_model():
    ratings = ag.simulate_panel(n_cases=30, items_per_case=1).ratings
    found, plain = ag.variance_components(ratings, facets=True), ag.variance_components(ratings)
    assert [found[key].value for key in plain] == approx(
        [component.value for component in plain.values()], abs=1e-4
    )
    for key in ("case", "rater-by-case"):
        assert math.isnan(found[key].value)
        assert found[key].notes[0].code == "undefined"
        assert key in found[key].notes[0]


def test_repeated_runs_describe_one_run():
    panel = {
        name: ag.SimulatedRater(bias, runs=3, run_noise=0.6)
        for name, bias in zip("ABC", (-1, 0, 1), strict=True)
    }
    ratings = ag.simulate_panel(n_cases=30, items_per_case=1, physicians=panel, raters_per_item=None).ratings
    found, plain = values(ratings), ag.variance_components(ratings)
    assert found[list(plain)].tolist() == approx([component.value for component in plain.values()], abs=1e-4)


@pytest.mark.filterwarnings("error")
def test_perfect_agreement_and_no_variation():
    rows = rows_of("rotating")
    found = values(read(rows.assign(score=rows.groupby("item")["score"].transform("first"))))
    assert (found["residual"], found["item reliability (raters=1)"]) == (0, 1)
    assert found["item"] > 0.3
    assert values(read(rows.assign(score="3"))).isna().all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_tiny_designs_give_a_number_or_a_reason(seed):
    generator = np.random.default_rng(seed)
    n_cases, items, n_clusters = generator.integers([1, 1, 0], [5, 4, 4])
    ratings = ag.simulate_panel(
        n_cases=n_cases,
        items_per_case=items,
        n_clusters=n_clusters,
        scale="0..2",
        singly_graded=0.3,
        rng=seed,
    ).ratings
    for component in ag.variance_components(ratings, facets=True, raters=ratings.panel).values():
        assert component.value >= 0 or component.notes[0].code == "undefined"


def test_an_interval_for_new_raters_is_wider_for_the_raters_variance():
    ratings = read(rows_of("complete"))
    same, new = (
        ag.variance_components(ratings, facets=True, generalize=reach)["rater"]
        for reach in ("cases", "cases+raters")
    )
    assert new.standard_error > 1.5 * same.standard_error


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_raters": 2}, "Add facets=True"),
        ({"facets": True, "n_cases": 5}, "have no cluster"),
        ({"facets": True, "n_raters": [2, 0]}, "n_raters=2, 0"),
        ({"facets": True, "form": "1,1"}, "no rater facet"),
        ({"facets": True, "method": "bca"}, "no bca interval"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(ag.RatingsError, match=message):
        ag.variance_components(read(rows_of("complete")), **options)


def test_sparse_products_agree_with_lme4_too(monkeypatch):
    monkeypatch.setattr("agreement.coefficients.kernels.mixed_model._WIDEST_DENSE", 0)
    test_agrees_with_lme4(EXPECTED.index[-1])
