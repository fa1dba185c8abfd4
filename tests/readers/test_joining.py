"""Matrices that were read separately."""

from dataclasses import replace

import pandas as pd
import pytest

import agreement as ag
from agreement.matrix import parts_of
from tests.matrix.test_matrix import everything
from tests.readers.helpers import mentions, refusal, scores
from tests.readers.votes.test_votes import votes


def graded(rater, cells, **keywords):
    return ag.rater_matrix(
        pd.DataFrame({"item": range(len(cells)), "rater": rater, "score": cells}), **keywords
    )


@pytest.mark.parametrize(
    "whole",
    [
        everything,
        lambda: (
            ag.simulate_panel(n_cases=4, judges={"j": ag.SimulatedRater(runs=2, failure_rate=0.3)}).ratings
        ),
        lambda: ag.rater_matrix(votes(0, 10, 2), pair="model_a,model_b", judges="judge"),
    ],
)
def test_the_parts_of_a_matrix_join_to_the_whole(whole):
    ratings = whole()
    assert ag.concat(ratings.select(raters=name) for name in ratings.raters) == ratings
    assert (
        ag.concat([ratings.select(items=ratings.items[:1]), ratings.select(items=ratings.items[1:])])
        == ratings
    )


def test_labels_pair_by_name_and_not_by_position():
    first = graded("A", ["Harm", "Safe"], positive="Harm")
    joined = ag.concat([first, graded("B", ["Safe", "Safe", "Harm"])])
    assert (joined.scale.positive, scores(joined)["2", "B"], scores(joined)["0", "A"]) == ("Harm",) * 3
    assert ag.concat([graded("A", ["Yes", "No"]), graded("B", [1, 1])]).scale.labels == ("No", "Yes")


def test_a_declared_scale_holds_for_all():
    assert str(ag.concat([graded("A", [2, 3]), graded("B", [1, 2], scale="0..5")]).scale) == "0..5"
    both = [graded("A", [2, 3], scale="1..4"), graded("B", [1, 2], scale="0..5")]
    assert mentions(refusal(ag.concat, both), "1..4", "0..5", "scale=")
    assert str(ag.concat(both, scale="0..9").scale) == "0..9"


def test_what_contradicts_is_refused():
    assert "twice" in refusal(ag.concat, [graded("A", [1, 2]), graded("A", [2, 2])])
    assert "one role" in refusal(ag.concat, [graded("A", [1, 2]), graded("A", [None, None, 1], judges="A")])


def test_a_judges_history_its_expected_scores_and_the_order_of_reads_survive():
    table = pd.DataFrame({"item": 0, "rater": ["A", "B"], "score": [1, 3], "read": [2, 1]})
    judged = parts_of(graded("C", [1, 3]).with_judge({0: 1.25}, "j").select(raters="j"))
    judge = ag.RaterMatrix(replace(judged, provenance={"j": {"training_cases": ["0"]}}))
    joined = parts_of(ag.concat([judge, ag.rater_matrix(table)]))
    assert (joined.score.tolist(), joined.rating_read.tolist()) == ([1.25, 1, 3], [-1, 1, 0])
    assert joined.provenance == {"j": {"training_cases": ["0"]}}
