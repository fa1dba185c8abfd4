"""Two-way ICCs on incomplete tables, against R's lme4 (see the lme4 folder)."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.coefficients.kernels import reml
from tests.helpers import N, matrix

FOLDER = Path(__file__).with_name("lme4")
EXPECTED = pd.read_csv(FOLDER / "variances.csv", index_col="design")


@pytest.mark.parametrize("design", EXPECTED.index)
def test_agrees_with_lme4(design):
    table = pd.read_csv(FOLDER / "simulated.csv", dtype=str).query("design == @design")
    ratings = ag.rater_matrix(table)
    item, rater, residual = EXPECTED.loc[design]
    components = ag.variance_components(ratings).to_frame()["value"]
    assert components[:3].tolist() == approx([item, rater, residual], abs=2e-3)
    assert ag.icc(ratings, form="A,1").value == approx(item / (item + rater + residual), abs=1e-3)
    assert ag.icc(ratings, form="C,1").value == approx(item / (item + residual), abs=1e-3)
    k = 1 / (1 / table.groupby("item").size()).mean()
    assert ag.icc(ratings, form="A,k").value == approx(item / (item + (rater + residual) / k), abs=1e-3)
    assert ag.icc(ratings, form="C,k", k=5).value == approx(item / (item + residual / 5), abs=1e-3)


@pytest.mark.parametrize("assign", ["item", "case"])
def test_linearised_resamples_are_close_to_refitted_ones(monkeypatch, assign):
    physicians = {
        f"P{index}": ag.SimulatedRater(bias=bias) for index, bias in enumerate(np.linspace(-1, 1, 6))
    }
    ratings = ag.simulate_panel(n_cases=100, physicians=physicians, assign=assign, singly_graded=0.2).ratings
    linearised = ag.icc(ratings)
    monkeypatch.setattr(reml, "_MOST_CASES_REFITTED", 100)
    refitted = ag.icc(ratings)
    assert linearised.value == approx(refitted.value, abs=1e-5)
    assert linearised.standard_error == approx(refitted.standard_error, rel=0.05)


def test_perfect_agreement_on_a_rotating_panel():
    result = ag.icc(matrix([1, 2, N, N, 5, 3], [1, 2, 4, 5, N, N], [N, N, 4, 5, 5, 3]))
    assert result.low < result.value == approx(1)


def test_the_f_interval_is_refused_where_it_does_not_hold():
    with pytest.raises(ag.RatingsError, match="every rater on every item"):
        ag.icc(ag.simulate_panel().ratings, method="analytic")
