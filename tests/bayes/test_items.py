"""Each item's range, and a judge's standing among the physicians observed."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.bayes import Standing
from tests.bayes.helpers import SAMPLE, quick_fit, scores_of


def test_the_range_holds_another_physicians_score():
    study = ag.simulate_panel(
        n_cases=300, items_per_case=1, physicians=12, raters_per_item=3, rater_case_sd=0, scale="0..20", rng=2
    )
    table = study.ratings.to_frame()[["item", "rater", "score"]].astype({"rater": str})
    unseen = table.groupby("item", observed=True).sample(1, random_state=1).index
    table.loc[unseen, "rater"] = "unseen"
    ratings = ag.rater_matrix(table, scale="0..20", judges="unseen")
    fit = quick_fit(ratings)
    items, placed = fit.item_placement("unseen"), fit.placement("unseen")
    assert items["score"].equals(scores_of(ratings, "unseen")[items.index])
    assert (items["outside"] == ~items["score"].between(items["low"], items["high"])).all()
    assert placed.share_outside == approx(items["outside"].mean())
    assert 0.01 < placed.share_outside < 0.07
    assert 0.01 < placed.held_out_share_outside < 0.07
    # Errors of SD 2 points, and a quality known to about 1.4.
    assert (items["high"] - items["low"]).median() == approx(2 * 1.96 * np.hypot(2, 1.4), abs=2)


def test_a_lenient_judge_is_outside_above_and_beyond_every_physician(fit, study):
    items, placed = fit.item_placement("lenient"), fit.placement("lenient")
    assert set(items.index) == set(study.ratings.items)
    assert (items["outside"].isna() == items["score"].isna()).all()
    assert (items["score"] > items["high"]).sum() > 5 * (items["score"] < items["low"]).sum()
    assert placed.share_outside > 3 * placed.held_out_share_outside
    assert (placed.observed.n_lower, placed.observed.n_physicians) == (8, 8)
    assert placed.observed.chance_above_all > 0.95
    assert str(placed.observed) in placed.cite()


def test_the_standing_counts_physicians_and_draws():
    physicians = np.array([[-1, 1, np.nan], [-1, 3, np.nan], [-1, 2, np.nan], [1, 2, np.nan]])
    standing = Standing.of(np.array([1.5, 1.5, 1.5, 0.5]), physicians)
    assert standing == Standing(
        n_physicians=2, n_lower=1, lowest=-1, highest=2, chance_above_all=0.25, chance_below_all=0.25
    )


def test_items_are_saved_only_on_request(fit, study, tmp_path):
    fit.save(tmp_path / "with.nc", items=True)
    fit.save(tmp_path / "without.nc")
    pd.testing.assert_frame_equal(
        ag.load_fit(tmp_path / "with.nc").item_placement("lenient"), fit.item_placement("lenient")
    )
    assert study.ratings.items[-1].encode() not in (tmp_path / "without.nc").read_bytes()
    for path, judge in [(tmp_path / "without.nc", "lenient"), (SAMPLE, "judge")]:
        with pytest.raises(ag.RatingsError, match="items=True"):
            ag.load_fit(path).item_placement(judge)
