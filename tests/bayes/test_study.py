"""What is refused, and what is left out with a count."""

import numpy as np
import pytest

import agreement as ag
from agreement.bayes import prepare
from agreement.matrix.matrix import parts_of
from tests.bayes.helpers import changed, with_maxima
from tests.helpers import N, matrix, noted


def simulated(**options):
    return ag.simulate_panel(
        n_cases=4, items_per_case=3, judges={"judge": ag.SimulatedRater()}, **options
    ).ratings


@pytest.mark.parametrize(
    ("make", "keywords", "message"),
    [
        (lambda: simulated(raters_per_item=1), {}, "no item has scores from two physicians"),
        (lambda: simulated().select(role="judge"), {}, "no item has scores from two physicians"),
        (lambda: matrix([4, 4], [4, 4], scale="0..5"), {}, "the same score"),
        (lambda: simulated().to_frame(), {}, "expected a RaterMatrix"),
        (simulated, {"bias_by": "sytem"}, "no item attribute 'sytem'"),
        (simulated, {"bias_by": "item"}, "has 12 values"),
        (lambda: simulated(scale="a,b,c"), {"bias_by": "case"}, "no order"),
        (simulated, {"confidence_level": 95}, "confidence_level=95"),
        (simulated, {"draws": 0}, "draws=0"),
        (simulated, {"rng": -1}, "not a seed"),
    ],
)
def test_bad_input_is_refused(make, keywords, message):
    with pytest.raises(ag.RatingsError, match=message):
        ag.fit_rater_model(make(), **keywords)


def test_tasks_are_pooled_only_on_request():
    ratings = changed(simulated(), attributes={"task": np.repeat(np.array(["a", "b"], dtype=object), 6)})
    with pytest.raises(ag.RatingsError, match=r"select\(task=\.\.\.\), or pass pool=True"):
        ag.fit_rater_model(ratings)
    assert noted(prepare(ratings, pool=True).notes[:1], "pooled", "task")
    assert prepare(ratings.select(task="a")).n_items == 6


def test_reference_raters_and_items_no_physician_saw_are_counted_out():
    ratings = matrix([0, 1, N], [1, 1, N], [1, 0, 1], [1, 1, N], scale="0..1", judges="C", reference="D")
    study = prepare(ratings)
    assert (study.panel, study.judges, study.n_items, len(study.score)) == (("A", "B"), ("C",), 2, 6)
    assert noted(study.notes[:1], "left-out", 2, "D")
    assert noted(study.notes[1:2], "left-out", 1, "C")


def test_failed_calls_are_missing_and_not_zero():
    ratings = ag.simulate_panel(judges={"judge": ag.SimulatedRater(failure_rate=0.2)}).ratings
    failed = np.isnan(parts_of(ratings).score).sum()
    study = prepare(ratings)
    assert len(study.score) == 240 * 3 - failed
    assert noted(study, "left-out", failed, "judge", "call failed")


def test_a_judges_training_cases_are_left_out():
    study = prepare(changed(simulated(), provenance={"judge": {"training_cases": ["case-2", "elsewhere"]}}))
    assert set(study.case[study.item[study.rater == len(study.panel)]]) == {0, 2, 3}
    assert study.n_items == 12
    assert noted(study, "left-out", 3, "judge", "tuned")


def test_training_items_stand_in_for_undeclared_cases():
    ratings = matrix([0, 1], [1, 1], [1, 0], scale="0..1", judges="C")
    study = prepare(changed(ratings, provenance={"C": {"training_cases": ["i1", "i2"]}}))
    assert study.judges == ()
    assert noted(study, "no-scores", "C")


def test_a_score_above_its_maximum_is_counted():
    ratings = with_maxima(simulated(scale="interval 0..1"), [3, 7])
    study = prepare(changed(ratings, score=np.r_[5.0, parts_of(ratings).score[1:]]))
    assert study.comparable_score.max() == 1
    assert noted(study, "above-maximum", 1)


def test_word_levels_say_how_they_count():
    study = prepare(matrix(["poor", "good"], ["fair", "good"], scale="poor<fair<good"))
    assert noted(study, "labels-as-points", "poor 0, fair 1, good 2")


def test_blank_maxima():
    ratings = with_maxima(simulated(scale="interval 0..1"), [3, 7])
    study = prepare(changed(ratings, max_score=np.r_[N, parts_of(ratings).max_score[1:]]))
    assert study.n_items == 11
    assert noted(study.notes[:1], "left-out", 3)
    for maxima in (np.full(12, N), np.r_[N, np.full(11, 7.0)]):
        study = prepare(changed(ratings, max_score=maxima))
        assert (study.n_items, study.max_score) == (12, None)
