"""Lists of records inside JSON."""

import json

import pandas as pd
import pytest

import agreement as ag
from tests.readers.helpers import LONG_SCORES, refusal, scores

TASKS = [
    {
        "id": int(task),
        "status": "done",
        "messages": [{"role": "user", "content": "Hello"}],
        "responses": [
            {"user_id": user, "values": {"quality": score}, "status": "submitted"}
            for (item, user), score in LONG_SCORES.items()
            if item == task
        ],
    }
    for task in "123"
]
NAMED = {"rater": "user_id", "score": "values.quality"}


def first_answer(read, *arguments, **keywords):
    with pytest.raises(ag.RatingsError) as caught:
        read(*arguments, **keywords)
    return caught.value.faults[0].answers[0].keywords


def test_entries_inherit_their_parents_fields(read):
    ratings = read(json.dumps(TASKS), "a.json", records="responses", **NAMED)
    assert scores(ratings) == LONG_SCORES
    frame = ratings.to_frame()
    assert (set(frame["status"]), set(frame["responses.status"])) == ({"done"}, {"submitted"})


def test_a_status_typed_another_way_is_still_kept(read):
    text = json.dumps(TASKS).replace("submitted", "Submitted.", 1)
    where = {"responses.status": "submitted"}
    assert scores(read(text, "a.json", records="responses", where=where, **NAMED)) == LONG_SCORES


def test_a_list_in_a_column(tmp_path):
    frame = pd.DataFrame(TASKS)
    frame.to_parquet(path := tmp_path / "a.parquet")
    assert scores(ag.read_ratings(path, records="responses", **NAMED)) == LONG_SCORES


def test_a_path_through_two_lists(read):
    text = json.dumps({"id": "the study", "export": {"tasks": TASKS}})
    assert scores(read(text, "a.json", records="export.tasks.responses", **NAMED)) == LONG_SCORES


def test_a_list_of_users_answers_is_a_question(read):
    for keywords in ({}, NAMED):
        assert first_answer(read, json.dumps(TASKS), "a.json", **keywords) == {"records": "responses"}
    assert "'responses'" in refusal(read, json.dumps(TASKS), "a.json", records="response")


def test_a_document_with_several_lists(read):
    rows = [{"id": 1, "dr_a": 4, "dr_b": 5}, {"id": 2, "dr_a": 2, "dr_b": "x"}]
    text = json.dumps({"id": "the study", "annotations": [{"metric": "clarity"}], "instances": rows})
    assert first_answer(read, text, "a.json") == {"records": "instances"}
    assert "instances entry 2" in refusal(read, text, "a.json", records="instances", raters="dr_*")
    assert read(text.replace('"x"', "3"), "a.json", records="instances").items == ("1", "2")
