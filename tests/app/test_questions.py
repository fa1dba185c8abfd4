"""The web app asks before a readable file gives a misleading report."""

import numpy as np
import pandas as pd
import pytest

import agreement as ag
from agreement.app import view
from agreement.app.routes import perform
from agreement.app.workspace import Workspace, answer_key

WORDS = np.array(["Very poor", "Poor", "Good, on the whole", "Excellent"])
_rng = np.random.default_rng(0)
QUALITY = _rng.integers(0, 4, 40)
SCORES = {name: np.clip(QUALITY + _rng.integers(-1, 2, 40), 0, 3) for name in ("rater1", "rater2", "gpt")}


@pytest.fixture
def tab(tmp_path):
    """One in which the direction of the scale is not asked for."""
    tab = Workspace(tmp_path)
    tab.choices.declined.add("direction")
    return tab


def add(tab, name="grades.csv", **columns):
    pd.DataFrame({"item": range(40)} | columns).to_csv(tab.place_for(name, 0), index=False)
    tab.add(name)


def reply(tab, words):
    [answer] = [answer for answer in tab.faults()[0].answers if answer.reply == words]
    tab.answer(answer_key(answer))


def can_go_on(tab):
    tab.go("plan")
    return tab.step == "plan"


@pytest.mark.parametrize("typed", ["", "a,b,c,d"])
def test_words_are_put_in_order_and_then_count_as_their_numbers(tab, typed):
    words = np.array(list("cadb")) if typed else WORDS
    add(tab, **{name: words[scores] for name, scores in SCORES.items()})
    tab.choices.set_named("scale", "*", typed)
    for word in words[:-1]:
        assert not can_go_on(tab)
        reply(tab, word)
    assert " &lt; ".join(words) in view.current_step(tab)
    assert can_go_on(tab)
    numbers = ag.rater_matrix(pd.DataFrame(SCORES), raters=list(SCORES), scale="0..3")
    assert ag.qwk(tab.reading().ratings).value == pytest.approx(ag.qwk(numbers).value)


def test_each_criterion_s_words_are_asked_about_and_may_have_no_order(tab):
    sides = np.array(["left", "right", "both", "left"])
    for name, scores in SCORES.items():
        add(tab, f"{name}.csv", side=sides[scores], grade=WORDS[scores])
    for header in ("side", "grade"):
        perform(tab, "job", header, "criteria")
    [question] = tab.faults()  # one at a time, so that it is plain which the buttons answer
    assert "both, left, right" in question.problem
    for words in ["They have no order", *WORDS[:-1]]:
        reply(tab, words)
    assert can_go_on(tab)
    kinds = {name: tab.reading().ratings.select(criterion=name).scale.kind for name in ("side", "grade")}
    assert kinds == {"side": "nominal", "grade": "ordinal"}


@pytest.mark.parametrize(
    ("words", "n_cases"), [("Yes, each Patient ID is a case", 10), ("No, the items are independent", 40)]
)
def test_a_column_of_patients_is_offered_as_the_case(tab, words, n_cases):
    add(
        tab,
        **SCORES,
        **{"Patient ID": [f"p{n // 4}" for n in range(40)], "question": [f"q{n}" for n in range(40)]},
    )
    assert not can_go_on(tab)
    reply(tab, words)
    assert can_go_on(tab)
    assert len(tab.reading().ratings.cases) == n_cases


def test_a_judge_on_another_scale_is_asked_about(tab):
    add(tab, **SCORES | {"gpt": (SCORES["gpt"] + 0.3) / 4})
    tab.choices.roles["gpt"] = "judge"
    assert not can_go_on(tab)
    reply(tab, "Yes, it has its own scale")
    assert can_go_on(tab)
    assert tab.keywords()["judge_scale"] == {"gpt": "interval 0..1"}
    assert str(tab.reading().ratings.scale) == "0..3"


def test_criteria_that_files_name_differently_can_be_made_one(tab):
    for name, scores in SCORES.items():
        ending = "" if name == "gpt" else "_0_3"
        add(tab, f"{name}.csv", **{f"safety{ending}": scores, f"clarity{ending}": scores[::-1]})
    assert "=" not in tab.faults()[0].fix
    reply(tab, "safety is safety_0_3")
    reply(tab, "clarity is clarity_0_3")
    assert can_go_on(tab)
    assert sorted(tab.reading().ratings.criteria) == ["clarity_0_3", "safety_0_3"]


def test_a_doubtful_rater_may_be_the_weights(tab):
    add(tab, **SCORES, wt=np.tile([1, 7.5], 20))
    reply(tab, "wt holds sampling weights")
    assert can_go_on(tab)
    assert tab.reading().columns["weight"] == ["wt"]


def test_choices_end_with_the_last_file(tab):
    add(tab, **SCORES)
    tab.choices.set_option("missing", "1")
    tab.remove("grades.csv")
    add(tab, **SCORES)
    assert len(tab.reading().ratings.to_frame()) == 120


def test_a_code_for_no_score_gets_a_button_that_serves_later_files_too(tab):
    add(tab, **SCORES | {"rater2": np.r_[[99] * 3, SCORES["rater2"][3:]]})
    reply(tab, "99 means no score")
    add(tab, "rater3.csv", score=np.r_[99, SCORES["rater1"][1:]])
    assert can_go_on(tab)
    assert tab.reading().ratings.to_frame()["score"].agg(["count", "max"]).tolist() == [156, 3]


def test_a_scale_may_be_typed_with_a_hyphen_and_recoded_words_are_shown(tab):
    add(tab, **{name: np.where(scores > 1, "Yes", "No") for name, scores in SCORES.items()})
    assert "yes (1) or no (0)" in view.current_step(tab)
    add(tab, **SCORES)
    tab.choices.set_named("scale", "*", "0-5")
    assert str(tab.reading().ratings.scale) == "0..5"


@pytest.mark.parametrize("job", ["max_score", "weight"])
def test_a_wrong_job_blames_its_own_column(tab, job):
    add(tab, **SCORES, ward=["north", "south"] * 20)
    perform(tab, "job", "ward", job)
    assert tab.faults()[0].place == "grades.csv, row 2, column 'ward'"


def test_the_finding_and_the_direction_of_two_words_are_asked_for(tmp_path):
    tab = Workspace(tmp_path)
    add(tab, **{name: np.where(scores > 2, "Harm", "No harm") for name, scores in SCORES.items()})
    tab.choices.roles["gpt"] = "judge"
    for words in ("Harm", "Worse, as for harm or errors"):
        assert not can_go_on(tab)
        reply(tab, words)
    assert can_go_on(tab)
    scale = tab.reading().ratings.scale
    assert (scale.positive, scale.labels[-1], scale.higher) == ("Harm", "Harm", "worse")


def test_the_direction_of_numbers_holds_when_the_lower_is_the_finding(tmp_path):
    tab = Workspace(tmp_path)
    add(tab, **{name: np.where(scores > 1, 2, 1) for name, scores in SCORES.items()})
    tab.choices.roles["gpt"] = "judge"
    reply(tab, "Better")
    reply(tab, "1")
    assert can_go_on(tab)
    scale = tab.reading().ratings.scale
    assert (scale.positive, scale.labels[-1], scale.higher) == ("1", "1", "worse")


def test_criteria_may_point_different_ways(tmp_path):
    tab = Workspace(tmp_path)
    for name, scores in SCORES.items():
        add(tab, f"{name}.csv", accuracy=scores, errors=scores[::-1], tone=np.roll(scores, 1))
    tab.choices.roles["gpt"] = "judge"
    for words in ("It differs between criteria", "Better", "Worse, as for harm or errors", "Neither"):
        assert not can_go_on(tab)
        reply(tab, words)
    assert can_go_on(tab)
    assert tab.keywords()["higher"] == {"accuracy": "better", "errors": "worse"}
