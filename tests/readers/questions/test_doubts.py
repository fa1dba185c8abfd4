"""Where a question ends and a warning or a plain reading begins, on simulated studies."""

import numpy as np
import pandas as pd
import pytest

import agreement as ag
from tests.helpers import noted
from tests.readers.helpers import asked, codes, mentions, refusal, scores
from tests.readers.questions.studies import as_long, wide_study

WIDE = wide_study(n_items=120)
PAIR = WIDE[["rater1", "rater2"]]
COIN = np.random.default_rng(5).random(len(WIDE)) < 0.5
SETTLED = WIDE["rater1"].where(COIN, WIDE["rater2"])


def warned(ratings, code):
    return " ".join(note for note in ratings.notes if note.code == code and note.is_warning)


@pytest.mark.parametrize(("top", "code", "times"), [(7, 9, 10), (7, 9, 2), (6, 9, 5), (6, 8, 5)])
def test_a_code_just_beyond_an_unused_level_is_a_question(top, code, times):
    table = wide_study(top=top)
    table.loc[: times - 1, "gpt"] = code
    assert "--missing" in refusal(ag.rater_matrix, table, judges="gpt")
    assert ag.rater_matrix(table, judges="gpt", missing=[code]).scale.high == top
    assert ag.rater_matrix(table, judges="gpt", scale="1..9").scale.high == 9


@pytest.mark.parametrize("counts", [(2, 5, 9, 14, 9, 6, 3, 0, 2), (4, 0, 8, 0, 12, 0, 14, 0, 12)])
def test_a_sparse_scale_to_nine_is_read(counts):
    table = pd.DataFrame(np.repeat(range(1, 10), counts).reshape(-1, 2), columns=["A", "B"])
    assert str(ag.rater_matrix(table).scale) == "1..9"


@pytest.mark.parametrize("values", [PAIR.mean(axis=1), PAIR.sum(axis=1), PAIR.max(axis=1), SETTLED])
def test_an_overtyped_cell_does_not_hide_a_derived_column(values):
    overtyped = values.mask(values.index == (PAIR == 2).all(axis=1).idxmax(), 5)
    assert noted(
        asked(ag.rater_matrix, WIDE.assign(joint=overtyped), judges="gpt").faults, "doubtful-rater", "joint"
    )


def test_a_numbered_rater_who_only_takes_sides_is_a_question():
    assert codes(ag.rater_matrix, WIDE.assign(rater3=SETTLED), judges="gpt") == ["doubtful-rater"]


@pytest.mark.parametrize("seed", range(10))
def test_real_numbered_raters_get_no_question(seed):
    table = wide_study(
        seed, physicians=[f"rater{number}" for number in range(3 + seed % 3)], top=2 + seed % 5
    )
    assert len(ag.rater_matrix(table, judges="gpt").panel) == 3 + seed % 3


@pytest.mark.parametrize("on_the_left", [False, True])
@pytest.mark.parametrize("summaries", [["mean"], ["sum"], ["max"], ["mean", "sum"], ["mean", "max"]])
def test_a_summary_does_not_get_the_physicians_accused(summaries, on_the_left):
    table = WIDE.rename(columns={"rater1": "Ann", "rater2": "Raj"})
    for how in summaries:
        table.insert(2 if on_the_left else table.shape[1], f"{how}wert", PAIR.agg(how, axis=1))
    assert mentions(refusal(ag.rater_matrix, table, judges="gpt"), "raters=", "Ann, Raj, gpt,")


def test_a_column_named_unlike_the_raters_is_a_question_however_well_it_agrees():
    table = wide_study(physicians=["rater1", "rater2", "Mei"])
    assert codes(ag.rater_matrix, table, judges="gpt") == ["doubtful-rater"]
    assert "Mei" in ag.rater_matrix(table, panel=["rater*", "Mei"]).panel


def test_perfect_agreement_on_one_criterion_is_a_question():
    table = as_long(WIDE.assign(harm=COIN.astype(int)), "tone")
    assert codes(ag.rater_matrix, table, judges="gpt") == ["doubtful-criterion"]
    assert ag.rater_matrix(table, judges="gpt", criteria="harm,tone").criteria == ("harm", "tone")


@pytest.mark.parametrize("header", ["response_id", "response_text"])
def test_each_ratings_own_id_does_not_split_its_item(header):
    table = as_long(WIDE).rename(columns={"item": "note_id"})
    with_ids = table.assign(**{header: [f"x{row}" for row in table.index]})
    assert scores(ag.rater_matrix(with_ids)) == scores(ag.rater_matrix(table))


def test_systems_that_no_two_raters_share_still_split_an_item():
    table = as_long(WIDE.drop(columns=["item", "gpt"]).assign(case=WIDE["item"]))
    table["system"] = np.where(np.concatenate([COIN, ~COIN]), "x", "y")
    assert noted(asked(ag.rater_matrix, table).faults, "item", "system")


def test_the_systems_of_a_pair_are_no_criteria(read):
    rows = "".join(f"{case},old,new,Ann,a\n{case},old,new,j,a\n{case},new,old,j,b\n" for case in range(40))
    message = refusal(read, "case,model_a,model_b,rater,winner\n" + rows)
    assert "(--score)" in message
    assert ("winner" in message, "duplicates" in message, len(message) < 800) == (True, False, True)
    rated = "case,rater,answer_a,answer_b\n1,A,good,good\n1,B,good,bad\n2,A,bad,bad\n2,B,bad,good\n"
    assert read(rated).criteria == ("answer_a", "answer_b")


def test_personal_details_are_kept_with_a_warning():
    personal = {"Patient Name": "Zoe Quill", "contact_email": "z@example.org", "DOB": "1950-01-02"}
    ratings = ag.rater_matrix(WIDE.assign(**personal, model_name="m", ward="east"), judges="gpt")
    assert ": Patient Name, contact_email, DOB." in warned(ratings, "personal-details")
    assert set(personal) <= set(ratings.to_frame())
    assert not any(value in note for note in ratings.notes for value in personal.values())


def test_a_forms_raters_go_by_their_names(read):
    text = "Timestamp,Your name,Case 1,Case 2\n2025/03/01 10:00,Ann,1,2\n2025/03/02 11:00,Raj,2,2\n"
    assert read(text, items="Case*").raters == ("Ann", "Raj")


@pytest.mark.parametrize("words", [None, dict(enumerate(["", "low", "low", "mid", "high", "high"]))])
def test_a_column_that_follows_no_rater_is_a_question(words):
    table = WIDE.rename(columns={"rater1": "Ann", "rater2": "Raj"})
    table["Tenure"] = np.random.default_rng(6).integers(1, 6, len(table))
    table = table.replace(words) if words else table
    assert asked(ag.rater_matrix, table).draft == {"raters": ["Ann", "Raj", "gpt"]}


@pytest.mark.parametrize(
    ("header", "values"),
    [("tenure", np.random.default_rng(7).integers(1, 6, 3 * len(WIDE))), ("overall", as_long(WIDE)["score"])],
)
def test_a_bystander_does_not_become_a_criterion(header, values):
    table = as_long(WIDE, "tone").assign(**{header: values})
    assert asked(ag.rater_matrix, table).draft == {"criteria": ["tone"]}


def test_a_judge_is_a_person_only_among_other_judges(read):
    assert asked(read, "item,grader_1,grader_2,judge_score\n1,1,2,2\n").draft == {"judges": ["judge_score"]}
    assert read("item,judge1,judge2\n1,1,2\n").panel == ("judge1", "judge2")
