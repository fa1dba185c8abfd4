"""Plain tables of responses for a judge."""

import json
import re

import pandas as pd
import pytest

from agreement.readers import read_responses
from tests.readers.helpers import refusal

RESPONSES = [
    {"item": 7, "response": "Rest,\nand fluids.", "topic": "flu"},
    {"item": 8, "response": "", "topic": "x"},
]


def test_every_source_gives_the_same_responses(save):
    frame = pd.DataFrame(RESPONSES).astype({"item": float})
    sources = [
        RESPONSES,
        frame,
        frame.set_index("item"),
        save(frame.to_csv(index=False)),
        save(json.dumps(RESPONSES), "a.json"),
    ]
    for source in sources:
        assert read_responses(source) == [row | {"item": str(row["item"])} for row in RESPONSES]


def test_usual_names_and_nested_fields(save):
    line = {"Response ID": "007", "case_id": 3, "output": "Rest.", "criteria": [{"text": "Kind"}]}
    [response] = read_responses(save(json.dumps(line), "a.jsonl"))
    assert response == line | {"item": "007", "case": "3", "response": "Rest."}


@pytest.mark.parametrize(
    ("responses", "cause"),
    [
        ([*RESPONSES, RESPONSES[0]], "record 3.*7.*record 1"),
        ([*RESPONSES, {"response": "x"}], "record 3.*item"),
        ([{"item": 1, "text": "x"}], "'response'"),
        ([{"response": "x"}], "'item'"),
        ([], "response"),
        (3, r"\bint\b"),
    ],
)
def test_bad_responses(responses, cause):
    assert re.search(cause, refusal(read_responses, responses))
