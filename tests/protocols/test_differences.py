"""Only a difference that is shown can be overturned."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import agreement as ag
from agreement.study import demo_ratings
from support.rankings import SPREAD, TIED, Study, rates
from support.trials import matrix_of
from tests.protocols.test_report_sections import reported


def scores_of(ratings, judge="judge", by="system"):
    return ag.system_scores(ratings, by=by, judge=judge)


def test_the_demos_good_judge_has_no_conclusion_overturned():
    scores = scores_of(demo_ratings(), "good-judge")
    unconfirmed = scores.differences.query("conclusion == 'undecided' and judge_conclusion != 'undecided'")
    assert len(unconfirmed) == 1
    assert scores.ranking_survives is unconfirmed["survives"].item() is None
    assert scores.correction_made is True
    assert not scores.differences["survives"].eq(False).any()
    assert "not survive" not in scores.cite()


def test_tied_systems_that_physicians_graded_in_full(tmp_path):
    """The judge and the physicians put the two in opposite orders, by a hair."""
    base = np.tile([1, 2, 3, 4], 10)
    nudge = np.arange(40) < 2
    first = pd.DataFrame({"Ann": base + nudge, "Raj": base, "gpt": base, "system": "old"})
    second = pd.DataFrame({"Ann": base, "Raj": base, "gpt": base + nudge, "system": "new"})
    table = pd.concat([first, second]).rename_axis("case").reset_index().assign(item=range(80))
    ratings = ag.rater_matrix(table, raters=["Ann", "Raj", "gpt"], judges="gpt", scale="0..5")
    scores = scores_of(ratings, "gpt")
    assert scores["rank"].tolist() == scores["judge_rank"].tolist()[::-1]
    assert (scores.ranking_survives, scores.correction_made) == (True, False)
    assert scores.differences["fate"].item() == "undecided"
    assert "correct" not in scores.cite()
    assert [note.code for note in scores.notes] == ["nothing-to-correct"]

    found, page = reported(ratings, tmp_path)
    assert found["systems"]["system"]["gpt"]["correction_made"] is False
    assert found["systems"]["system"]["gpt"]["ranking_survives"] is True
    for words in ("conclusions change", "prediction-powered", "Corrected"):
        assert words not in page


def test_methods_names_a_correction_that_was_made(tmp_path):
    page = reported(Study(SPREAD).ratings(0), tmp_path)[1]
    assert "prediction-powered" in page
    assert "Bonferroni" in page


def test_conclusions_rest_on_bonferronis_paired_t_intervals():
    rng, (case, system) = np.random.default_rng(0), np.divmod(np.arange(6000), 3)
    score = rng.integers(6, size=6000)
    gaps = ag.system_scores(matrix_of(np.array([score, score]), case, system), by="system").differences
    paired = stats.ttest_rel(score[0::3], score[1::3])
    for names, level in [(["low", "high"], 0.95), (["joint_low", "joint_high"], 1 - 0.05 / 3)]:
        assert gaps.loc[("A", "B"), names].tolist() == approx(paired.confidence_interval(level), abs=0.002)


def test_many_tied_systems_seldom_show_a_difference_or_lose_a_ranking():
    reordered, overturned, changed, shown = rates(Study(TIED), 30)
    assert reordered > 0.7
    assert overturned <= changed <= 0.05
    assert shown <= 0.1


@pytest.mark.parametrize(
    ("study", "fate", "survives"),
    [
        (Study((0, 0.8)), "holds", True),
        (Study((0, 0.8), favour=1.6), "reversed", False),
        (Study((0, 0), favour=1), "no longer shown", False),
        (Study((0, 0.8), favour=0.9), "newly shown", False),
        (Study((0, 1.2), favour=1.0), "newly shown", True),
        (Study((0, 0.45), graded=0.08), "unclear", None),
    ],
)
def test_what_becomes_of_the_judges_conclusion(study, fate, survives):
    results = [scores_of(study.ratings(seed)) for seed in range(9)]
    usual = [
        one for one in results if (one.differences["fate"].item(), one.ranking_survives) == (fate, survives)
    ]
    assert len(usual) >= 5
    assert ("does not survive" in usual[0].cite()) is (survives is False)
    assert usual[0].differences["survives"].item() == {"holds": True, "unclear": None}.get(fate, False)
