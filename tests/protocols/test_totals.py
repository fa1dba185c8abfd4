import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from support.systems import one_grader
from tests.helpers import noted

SCALES = {"eye": "1..4", "verbal": "1..5", "motor": "1..6", "side": "left,right,both"}


def exams():
    rows = [
        ("a", "Ann", 4, 5, 6, "left"),
        ("a", "model", 3, 5, 6, "left"),
        ("b", "Ann", 1, None, 2, "both"),
        ("b", "model", 1, 1, 2, "right"),
        ("c", "Ann", 2, None, 2, "left"),
    ]
    table = pd.DataFrame(rows, columns=["item", "rater", *SCALES])
    return ag.rater_matrix(table, criteria=list(SCALES), scale=SCALES, judges="model")


def answers():
    rows = [
        (f"{case}{system}{question}", case, system, question, top, "Ann", score)
        for case, system, question, top, score in [
            ("x", "A", "q1", 3, 2),
            ("x", "A", "q2", 7, 6.5),
            ("x", "B", "q1", 3, 3),
            ("y", "A", "q1", 4, 1),
            ("y", "B", "q1", 4, 4),
        ]
    ]
    table = pd.DataFrame(rows, columns=["item", "case", "system", "question", "max_score", "rater", "score"])
    return one_grader(table, item="item", criterion="", scale="0..7 by 0.5")


def test_a_total_needs_all_its_components():
    total = ag.total_scores(exams(), components=["eye", "verbal", "motor"])
    np.testing.assert_equal(total.tensor().values, [[15, 14], [np.nan, 4], [np.nan, np.nan]])
    assert total.scale == ag.Scale.parse("3..15")
    assert total.judges == ("model",)
    assert noted(total, "incomplete-totals", 2, 5)


def test_question_scores_sum_to_case_totals(tmp_path):
    total = ag.total_scores(answers(), across="question", by="system")
    table = total.to_frame().set_index("item")
    assert table["score"].dropna().to_dict() == {"x:A": 8.5, "y:A": 1, "y:B": 4}
    assert table["max_score"].dropna()[["x:A", "y:A"]].tolist() == [10, 4]
    assert ag.system_scores(total, by="system")["value"].tolist() == approx([(0.85 + 0.25) / 2, 1])
    total.save(tmp_path / "totals.nc")
    assert ag.read_ratings(tmp_path / "totals.nc") == total


def test_what_cannot_be_added_is_refused():
    with pytest.raises(ag.RatingsError, match="components="):
        ag.total_scores(exams())
    with pytest.raises(ag.RatingsError, match=r"x .*'q1'.* by="):
        ag.total_scores(answers(), across="question")
    with pytest.raises(ag.RatingsError, match=r"'eyes'.*'eye'"):
        ag.total_scores(exams(), components=["eyes"])
    with pytest.raises(ag.RatingsError, match="components="):
        ag.total_scores(
            one_grader(
                pd.DataFrame({"item": ["a", "b"], "criterion": ["x", "y"], "rater": "Ann", "score": [0, 1]})
            )
        )
