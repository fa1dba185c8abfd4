"""Chance agreement is that of the raters who met."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score

import agreement as ag
from tests.helpers import bounds

DESIGNS = {
    "lead and seconds": [(0, second) for second in range(1, 21)],
    "two leads": [(lead, second) for lead in (0, 1) for second in range(2, 22)],
    "lead and two seconds": [(0, second, second + 1) for second in range(1, 9)],
    "ring": [(rater, (rater + 1) % 8) for rater in range(8)],
    "seniors with juniors": [(senior, junior) for senior in range(3) for junior in range(3, 9)],
    "new raters for every item": [(2 * item, 2 * item + 1) for item in range(3000)],
}


def ratings_of(teams, n_items, signal=0.0, seed=0):
    """Raters have effects that differ widely, and with no signal they ignore the items."""
    generator = np.random.default_rng(seed)
    rater = np.array(teams)[np.arange(n_items) % len(teams)]
    effect = np.r_[1.2, generator.normal(-0.3, 0.6, rater.max())]
    seen = effect[rater] + signal * generator.normal(size=(n_items, 1)) + generator.normal(size=rater.shape)
    item = np.repeat(np.arange(n_items), rater.shape[1])
    return pd.DataFrame(
        {"item": item, "rater": rater.ravel(), "score": np.clip(np.rint(seen + 2), 0, 4).ravel()}
    )


def read(table, **keywords):
    return ag.rater_matrix(table, item="item", rater="rater", score="score", scale="0..4", **keywords)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("weights", [None, "linear", "quadratic"])
def test_independent_raters_have_a_kappa_of_zero(design, weights):
    studies = (read(ratings_of(DESIGNS[design], 3000, seed=seed)) for seed in range(8))
    assert np.mean([ag.cohen_kappa(given, weights=weights).value for given in studies]) == approx(0, abs=0.03)


@pytest.mark.parametrize("n_seconds", [3, 20, 400])
@pytest.mark.parametrize("weights", [None, "linear", "quadratic"])
def test_a_lead_with_seconds_has_cohens_value_whatever_they_are_called(n_seconds, weights):
    table = ratings_of([(0, second + 1) for second in range(n_seconds)], 400, signal=1)
    named, merged = (
        ag.cohen_kappa(read(given), weights=weights)
        for given in (table, table.assign(rater=table["rater"] > 0))
    )
    lead, second = table["score"].to_numpy().reshape(-1, 2).T
    assert named.value == approx(cohen_kappa_score(lead, second, weights=weights, labels=range(5)))
    assert bounds(named) == approx(bounds(merged))


@pytest.mark.parametrize("metric", ["cohen_kappa", "qwk", "icc"])
def test_renaming_the_seconds_changes_no_comparison(metric):
    table = ratings_of([(0, second, 21) for second in range(1, 21)], 300, signal=1)
    merged = table.assign(rater=table["rater"].where(table["rater"].isin([0, 21]), 1))
    first, second = (
        ag.compare_judge(read(given, judges=["21"]), "21", metric=metric) for given in (table, merged)
    )
    assert bounds(first.difference) == approx(bounds(second.difference))


def test_a_rater_who_got_the_hard_items_is_not_taken_for_strict():
    complete = ratings_of([(1, 2, 3, 4)], 6000, signal=1.5)
    hard = complete["item"] % 2 == 0
    complete["score"] = np.where(hard, complete["score"] // 2, 2 + complete["score"] // 2)
    pair = np.where(
        complete["item"] % 10 < 2, complete["rater"].isin([2, 3]), (complete["rater"] < 3) == hard
    )
    assert ag.qwk(read(complete[pair])).value == approx(ag.qwk(read(complete)).value, abs=0.03)


def test_no_interval_comes_from_no_valid_replicate():
    result = ag.icc(read(pd.DataFrame({"item": [0, 0, 1, 1], "rater": list("ABAB"), "score": [2, 2, 4, 3]})))
    assert result.value == approx(0.8)
    assert np.isnan([result.low, result.high]).all()
    assert "no-interval" in [note.code for note in result.notes]
