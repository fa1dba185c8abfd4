"""Judges that scored few items, run backwards or never vary."""

import numpy as np
import pytest

import agreement as ag
from agreement.core import with_code
from agreement.study.analyses.model import require_same_study
from tests.bayes.helpers import quick_fit, scores_of
from tests.helpers import noted


@pytest.fixture(scope="module")
def twin():
    return ag.simulate_panel(n_cases=40, items_per_case=4, judges={"twin": ag.SimulatedRater()}, rng=1)


def test_scores_that_a_judge_had_no_chance_to_give_stay_possible(twin):
    ratings, scores = twin.ratings, scores_of(twin.ratings, "twin")
    table = ratings.to_frame().query("rater != 'twin'")
    best = table.groupby("item", observed=True)["score"].mean() >= 3.5
    ratings = ratings.with_judge(scores[scores == 4][:2].to_dict(), "two items")
    ratings = ratings.with_judge(scores[best].to_dict(), "the best items")
    fit = quick_fit(ratings, draws=400)
    for name, count in {"two items": 2, "the best items": best.sum()}.items():
        placed = fit.placement(name)
        assert placed.bias.standard_error > 3 * fit.placement("twin").bias.standard_error
        assert abs(placed.bias.value - twin.truth.loc["twin", "bias"]) < 2.5 * placed.bias.standard_error
        assert noted(placed.cautions, "partial-judge", count, 160)
    assert not fit.placement("twin").cautions


def test_judges_on_their_own_scale_that_run_backwards_or_never_vary(twin):
    scores, ratings = scores_of(twin.ratings, "twin"), twin.ratings
    for name, values in {"up": scores / 5, "down": 1 - scores / 5, "flat": scores * 0}.items():
        ratings = ratings.with_judge(values.to_dict(), name, scale="interval 0..1")
    fit = quick_fit(ratings)
    assert not fit.placement("up").cautions
    assert [note.code for note in fit.placement("down").cautions] == ["reversed-judge"]
    assert "flat" not in fit.judges
    assert noted(fit, "left-out", 160, "flat")


def test_a_fit_is_refused_once_its_judge_is_on_another_scale(twin):
    table = twin.ratings.to_frame()[["item", "case", "rater", "score"]]
    same, other = (
        ag.rater_matrix(table, scale="0..5", judges="twin", judge_scale=own)
        for own in (None, {"twin": "interval 0..100"})
    )
    fit = quick_fit(same)
    require_same_study(fit, same)
    with pytest.raises(ag.RatingsError, match=r"scales.* of twin"):
        require_same_study(fit, other)


def test_a_score_halfway_between_levels_is_inside_if_either_is(twin):
    scores, ratings = scores_of(twin.ratings, "twin"), twin.ratings
    for name, shift in {"up": 1.5, "down": -1.5}.items():
        ratings = ratings.with_judge(np.clip(scores + shift, 0, 5).to_dict(), name)
    fit = quick_fit(ratings)
    for table in map(fit.item_placement, ["up", "down"]):
        gap = np.maximum(table["low"] - table["score"], table["score"] - table["high"])
        assert (gap == 0.5).any()
        assert (table["outside"] == (gap > 0.5)).all()


def test_ranges_that_span_the_scale_are_not_reported_as_a_pass(tmp_path):
    study = ag.simulate_panel(n_cases=60, items_per_case=1, physicians=2, scale="0..1", rng=1)
    opposite = 1 - scores_of(study.ratings, "P1")
    ratings = study.ratings.with_judge(opposite.to_dict(), "opposite")
    fit = quick_fit(ratings, draws=1000)
    ag.report(ratings, fit=fit).save(tmp_path / "report.md")
    text = (tmp_path / "report.md").read_text()
    assert with_code(fit.notes, "wide-ranges")[0] in text
    assert fit.placement("opposite").usable
    assert "held-out physician" not in text
