"""Drawing a sample, and sharing it among graders."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.stats import binomtest

import agreement as ag
from agreement.planning.assignment import assign


def scored(scores, scale=None, **columns):
    table = pd.DataFrame({"item": range(len(scores)), "gpt": scores, **columns})
    return ag.rater_matrix(table, raters="gpt", judges="gpt", scale=scale)


def totals(drawn, groups):
    """Return the number drawn and the sum of the weights in each group."""
    by_group = drawn["weight"].groupby(np.asarray(groups)[drawn["item"].astype(int)])
    return by_group.size().to_dict(), pytest.approx(by_group.sum().to_dict())


def test_an_item_is_drawn_as_often_as_its_weight_says():
    ratings = scored([1] * 4 + [0] * 16)
    draws = [ag.draw_sample(ratings, 6, by="gpt", rng=seed) for seed in range(150)]
    drawn = pd.concat(draws).groupby("item")["weight"].agg(["size", "min", "max"])
    assert len(drawn) == 20
    assert (drawn["min"] == drawn["max"]).all()
    for times, weight in zip(drawn["size"], drawn["min"], strict=True):
        assert binomtest(times, 150, 1 / weight).pvalue > 0.001


def test_a_plain_draw_repeats_whatever_the_order_of_the_rows():
    ratings = scored([0, 1] * 50)
    drawn = ag.draw_sample(ratings, 20)
    assert list(drawn) == ["item", "weight"]
    assert drawn["item"].is_unique
    assert set(drawn["weight"]) == {5}
    assert drawn.equals(ag.draw_sample(ag.rater_matrix(ratings.to_frame()[::-1]), 20))
    assert not drawn.equals(ag.draw_sample(ratings, 20, rng=1))


def test_rare_scores_and_failed_calls_are_enriched_up_to_their_size():
    scores = [1] * 3 + [2] * 100 + [5] * 900 + ["cannot judge"] * 4
    drawn = ag.draw_sample(scored(scores, "1..5"), 207, by="gpt")
    assert totals(drawn, list(map(str, scores))) == (
        {"1": 3, "2": 50, "5": 150, "cannot judge": 4},
        {"1": 3, "2": 100, "5": 900, "cannot judge": 4},
    )


def test_a_thin_tail_of_continuous_scores_is_enriched():
    scores = np.r_[np.linspace(0, 0.19, 900), np.linspace(0.81, 1, 100)]
    drawn = ag.draw_sample(scored(scores, "interval 0..1"), 40, by="gpt")
    assert totals(drawn, scores > 0.5) == ({False: 30, True: 10}, {False: 900, True: 100})


def test_an_item_goes_by_the_rarest_score_among_its_criteria():
    harm, errors = np.arange(400) < 4, np.arange(400) >= 364
    table = pd.DataFrame({"item": range(400), "rater": "gpt", "harm": harm, "errors": errors})
    drawn = ag.draw_sample(ag.rater_matrix(table, criteria="harm,errors", judges="gpt"), 54, by="gpt")
    assert totals(drawn, harm + 2 * errors) == ({0: 38, 1: 4, 2: 12}, {0: 360, 1: 4, 2: 36})


@pytest.mark.parametrize("n", [1, 2, 3, 10, 59, 60, 200, 999])
def test_any_size_of_sample_stands_for_the_whole_population(n):
    wards = [f"ward {min(index // 3, 29)}" if index else None for index in range(200)]
    drawn = ag.draw_sample(scored([0, 1] * 100, ward=wards), n, by="ward")
    assert len(drawn) == min(n, 200)
    assert drawn["weight"].min() >= 1
    assert drawn["weight"].sum() == pytest.approx(200)
    codes = {note.code for note in drawn.attrs["notes"]}
    assert ("merged-strata" in codes, "whole-population" in codes) == (n < 61, n > 200)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"n": 0}, "no number of items"), ({"n": 2.5}, "no number"), ({"n": 2, "by": "gtp"}, "mean 'gpt'")],
)
def test_bad_arguments(keywords, message):
    with pytest.raises(ag.RatingsError, match=message):
        ag.draw_sample(scored([0, 1, 1]), **keywords)


@pytest.mark.parametrize("n_graders", [2, 3, 4, 5, 8, 10, 13])
@pytest.mark.parametrize(("n_items", "twice"), [(12, 1), (101, 1), (300, 1), (61, 0.2), (100, 0.5)])
def test_graders_are_connected_and_balanced(n_graders, n_items, twice):
    graders = [f"{index:02}" for index in range(n_graders)]
    assigned = assign(n_items, graders, twice, np.random.default_rng(0))
    pairs = Counter(tuple(names) for names in assigned if len(set(names)) == 2)
    assert pairs.total() == round(twice * n_items)
    loads = Counter(name for names in assigned for name in names)
    assert np.ptp([loads[name] for name in graders]) <= 1
    assert np.ptp([pairs[pair] for pair in combinations(graders, 2)]) <= 1
    met = [[pairs[first, second] for first in graders] for second in graders]
    assert connected_components(np.array(met), directed=False)[0] == 1


def test_every_item_has_the_same_chance_of_a_second_grader():
    sizes = [list(map(len, assign(10, "ab", 0.3, np.random.default_rng(seed)))) for seed in range(400)]
    assert all(binomtest(times, 400, 0.3).pvalue > 0.001 for times in (np.array(sizes) == 2).sum(axis=0))


def test_items_that_are_themselves_a_weighted_sample_are_no_population():
    table = pd.DataFrame({"item": range(8), "gpt": [1, 2] * 4, "w": [1, 9] * 4})
    with pytest.raises(ag.RatingsError, match="themselves a sample"):
        ag.draw_sample(ag.rater_matrix(table, raters="gpt", judges="gpt", weight="w"), 4)
    table["w"] = [1, 9, *[None] * 6]
    drawn = ag.draw_sample(ag.rater_matrix(table, raters="gpt", judges="gpt", weight="w"), 4)
    assert list(drawn["weight"]) == [2] * 4
