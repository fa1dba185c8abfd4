"""Boundaries against R's rpact (rpact/values.R), and against simulated Brownian motion."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from agreement.inference import critical_values, futility_bounds, nominal_level, repeated_p_value
from agreement.matrix import Look

RPACT = pd.read_csv(Path(__file__).parent / "rpact" / "values.csv")
FOUR = (150, 300, 450, 600)


@pytest.mark.parametrize("name", RPACT["name"].unique())
def test_boundaries_are_rpacts(name):
    rows = RPACT[RPACT["name"] == name]
    items, alpha = tuple(round(600 * share) for share in rows["information"]), rows["alpha"].iloc[0]
    for number, expected in enumerate(rows["critical"], 1):
        look = Look((600,), items[:number], is_final=number == len(items))
        assert critical_values(look, alpha)[-1] == pytest.approx(expected, abs=1e-4)
    assert futility_bounds(look, alpha) == pytest.approx(list(rows["futility"]), abs=1e-4)


def test_looks_close_together_hold_the_level():
    items = (200, 201, 420, 430)
    look = Look((600,), items, is_final=True)
    steps = np.random.default_rng(0).normal(size=(400_000, 4)) * np.sqrt(np.diff(items, prepend=0))
    z = steps.cumsum(axis=1) / np.sqrt(items)
    assert (z > critical_values(look, 0.025)).any(axis=1).mean() == pytest.approx(0.025, abs=0.001)


def test_the_repeated_p_value_is_alpha_on_the_boundary():
    look = Look(FOUR, FOUR[:3], is_final=False)
    assert repeated_p_value(look, ndtr(-2.30085531622171)) == pytest.approx(0.025, rel=1e-3)
    assert repeated_p_value(look, 0.4) == 0.5
    assert repeated_p_value(look, 1e-12) < 1e-11


def test_one_look_is_the_ordinary_analysis():
    look = Look((600,), (580,), is_final=True)
    assert nominal_level(look, 0.95) == pytest.approx(0.95)
    assert repeated_p_value(look, 0.03) == pytest.approx(0.03, rel=1e-4)
