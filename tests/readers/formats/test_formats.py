"""Benchmarks' and annotation tools' files, read with no keywords."""

import json
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import agreement as ag
from agreement.matrix.design import panel_pools
from agreement.matrix.matrix import parts_of
from agreement.readers import read_responses
from support import exports
from tests.helpers import noted
from tests.readers.helpers import column_of, notes, refusal, scores

INSPECT_LOG = Path(__file__).with_name("inspect_logs") / "simulated.json"
RESULTS_NAME = "healthbench_hard_{}_20250101_120000_allresults.json"


def record(grade, task="cpc_bond", **fields):
    return {
        "benchmark": task,
        "case_id": 1,
        "model": "m",
        "response": "r",
        "grade": json.dumps(grade),
    } | fields


def graded(**by_grader):
    return [{"grader": grader, "score": score} for grader, score in by_grader.items()]


def test_grand_rounds_of_the_real_size(tmp_path):
    records = exports.grand_rounds()
    ratings = ag.read_ratings(exports.write(tmp_path / "combined_dataset.json", records))

    independent, adjudicated, ungraded = {}, 0, 0
    for row in records:
        grade = json.loads(row["grade"]) if str(row["grade"]).startswith('[{"') else row["grade"]
        readable = [entry for entry in grade if entry["score"] != "n/a"] if isinstance(grade, list) else []
        ungraded += not readable
        adjudicated += len(readable) == 3
        independent |= {
            (f"{row['benchmark']}:{row['id']}", e["grader"], row["benchmark"]): e["score"]
            for e in readable[:2]
        }
    read = scores(ratings.select(role="panel"))
    assert {key: score for key, score in read.items() if score != "unreadable grade"} == independent
    assert len(scores(ratings.select(role="reference"))) == adjudicated
    assert noted(ratings, "format", "GRAND-ROUNDS", "5,250", 6, ungraded)
    assert parts_of(ratings).source["format"] == "GRAND-ROUNDS"
    assert {task: str(ratings.select(task=task).scale) for task in ratings.criteria} == {
        "management_reasoning": "0..19 by 0.5",
        "bi_triage": "0..5",
        "cpc_bond": "0..5",
        "r_idea": "0..10",
        "diagnostic_reasoning": "0..19 by 0.5",
        "cpc_management": "0..2",
    }
    frame = ratings.to_frame()
    assert frame.groupby("case")["task"].nunique().max() == 1
    assert set(frame["system"]) == set(exports.SYSTEMS)
    questions = frame[frame["task"] == "management_reasoning"]
    assert (questions["question_number"].map(exports.QUESTIONS) == questions["max_score"]).all()
    assert [len(panel_pools(parts_of(ratings.select(task=task)))) for task in exports.DISCONNECTED] == [2, 2]
    assert "pool" in refusal(ag.qwk, ratings)


@pytest.mark.parametrize("ids", [True, False])
def test_grand_rounds_ids_are_the_same_in_any_format_order_or_subset(tmp_path, ids):
    records = exports.grand_rounds(share=0.01, ids=ids)
    ratings = ag.read_ratings(path := exports.write(tmp_path / "all.json", records))
    frame = pd.DataFrame(records)
    frame.to_csv(tmp_path / "all.csv", index=False)
    frame.astype("string").to_parquet(tmp_path / "all.parquet")
    exports.write(tmp_path / "all.jsonl", records[::-1])
    for name in ("all.csv", "all.parquet", "all.jsonl"):
        assert ag.read_ratings(tmp_path / name) == ratings
    assert ag.rater_matrix(frame) == ratings
    items = [response["item"] for response in read_responses(path)]
    assert set(ratings.items) < set(items)
    assert [response["item"] for response in read_responses(records[5::7])] == items[5::7]
    assert [response["item"] for response in read_responses(tmp_path / "all.csv")] == items


def test_grand_rounds_quirks(read):
    both = [{"grader": name, "score": 4, "reconciled": True} for name in ("AB", "CD")]
    ratings = read(
        json.dumps(
            [
                record(graded(AB=3, CD="5") + both, id=1),
                record(graded(AB=7, CD="?", FINAL=2.5), id=2),
                record([*graded(AB=4, CD=3), {"score": 1}], "management_reasoning", id=1, max_score=3),
            ]
        ),
        "a.json",
        item="id",
    )
    assert column_of(ratings, "AB") == [3, "off the scale", 4]
    assert column_of(ratings, "CD") == [5, "unreadable grade", 3]
    assert (ratings.reference, column_of(ratings, "adjudicated")) == (("adjudicated",), [4, 2.5])
    assert noted(ratings, "off-scale", 7, "AB", "cpc_bond:2")
    assert noted(ratings, "over-maximum", 1, "management_reasoning:1")
    assert noted(ratings, "nameless-grades", 1)


@pytest.mark.parametrize("retold", [False, True])
@pytest.mark.parametrize(("question", "seen"), [(1, 1), ("q1b", 1), ("Q2", 2), ("2a", 2), ("3.0", 3)])
def test_a_judge_sees_only_the_vignette_that_was_visible(question, seen, retold):
    parts = [stage["vignette"] for stage in exports.STAGES]
    stages = [
        stage | {"vignette": " ".join(parts[: n + 1])} if retold else stage
        for n, stage in enumerate(exports.STAGES)
    ]
    fields = {"case_vignette": " ".join(parts), "case_vignette_multi": json.dumps(stages), "max_score": 7}
    [response] = read_responses(
        [record(graded(AB=1), "management_reasoning", question_number=question, **fields)]
    )
    assert response["vignette"].split() == " ".join(parts[:seen]).split()
    assert (response["max_score"], response["scale"]) == (7, "0..7")
    assert not {"grade", "case_vignette", "case_vignette_multi"} & set(response)


def test_a_question_in_no_stage_is_refused():
    lost = record([], question_number=9, case_vignette_multi=json.dumps(exports.STAGES))
    assert "'9'" in refusal(read_responses, [lost])


def test_a_judges_scores_join_grand_rounds_by_item(tmp_path):
    path = exports.write(tmp_path / "a.json", exports.grand_rounds(share=0.01))
    run = pd.DataFrame(read_responses(path))[["item", "case", "task", "max_score"]]
    joined = ag.read_ratings(path).with_judge(run.assign(score=1, criterion=run["task"]), name="j")
    assert set(joined.items) == set(run["item"])


def test_healthbench_meta_eval(tmp_path):
    rows = exports.healthbench_meta_eval()
    ratings = ag.read_ratings(path := exports.write(tmp_path / "meta.jsonl", rows))
    frame = ratings.to_frame()
    assert Counter(
        frame[["item", "case", "category", "rater", "score"]].itertuples(index=False, name=None)
    ) == Counter(
        (f"{row['prompt_id']}:{row['completion_id']}", row["prompt_id"], row["category"][8:], who, label)
        for row in rows
        for who, label in zip(row["anonymized_physician_ids"], row["binary_labels"], strict=True)
    )
    assert set(frame["theme"]) == {"emergency_referrals", "hedging", "context_seeking", "communication"}
    assert "Simulated" not in frame.to_csv() + notes(ratings)
    responses = read_responses(path)
    asked = {(row["item"], criterion["criterion"]) for row in responses for criterion in row["criteria"]}
    assert asked == set(zip(frame["item"], frame["criterion"], strict=True))
    assert responses[0]["question"] == "Simulated question 0?"
    assert responses[0]["vignette"].startswith("user: Simulated opening 0.")


def test_healthbench_meta_eval_without_ids_or_with_uneven_lists(read):
    rows = [
        {k: v for k, v in row.items() if not k.endswith("_id")} for row in exports.healthbench_meta_eval(3)
    ]
    ratings = read(json.dumps(rows), "a.json")
    assert (len(ratings.cases), len(ratings.items)) == (3, 12)
    rows[1]["binary_labels"].pop()
    assert "record 2:" in refusal(read, json.dumps(rows), "a.json")


def test_healthbench_results_give_back_each_examples_score(tmp_path):
    results = {name: exports.healthbench_results(seed=seed) for seed, name in enumerate(["gpt-4.1", "o3"])}
    paths = [exports.write(tmp_path / RESULTS_NAME.format(name), result) for name, result in results.items()]
    ratings = ag.read_ratings(paths)
    frame = ratings.to_frame()
    sums = frame.assign(earned=frame["score"] * frame["points"], possible=frame["points"].clip(lower=0))
    sums = sums.groupby(["system", "item"], sort=False)[["earned", "possible"]].sum()
    for name, result in results.items():
        stated = [example["score"] for example in result["metadata"]["example_level_metadata"]]
        assert (sums["earned"] / sums["possible"])[name].tolist() == pytest.approx(stated)
    assert (ratings.judges, ratings.panel, set(frame["attempt"]), set(frame["subset"])) == (
        ("grader",),
        (),
        {1, 2, 3},
        {"hard"},
    )
    assert set(frame["axis"]) == set(exports.AXES)
    assert set(frame.groupby("criterion")["item"].nunique()) == {6}
    assert ag.rater_matrix(frame, scale="0..1") == ratings
    asked = {
        (row["item"], c["criterion"], c["points"]) for row in read_responses(paths) for c in row["criteria"]
    }
    assert asked == set(zip(frame["item"], frame["criterion"], frame["points"], strict=True))


def test_healthbench_prompts_hold_neither_grades_nor_responses(tmp_path):
    path = exports.write(tmp_path / "eval.jsonl", rows := exports.healthbench_eval(2))
    assert "allresults.json" in refusal(ag.read_ratings, path)
    assert "named response" in refusal(read_responses, path)
    [response] = read_responses([rows[0] | {"response": "Rest."}])
    assert [entry["points"] for entry in response["criteria"]] == [
        entry["points"] for entry in rows[0]["rubrics"]
    ]


def test_a_log_that_inspect_wrote():
    ratings = ag.read_ratings(INSPECT_LOG)
    assert (ratings.judges, ratings.cases) == (("lenient", "strict"), ("q1", "q2", "q3"))
    assert ratings.items == ("q1:1", "q2:1", "q3:1", "q1:2", "q2:2", "q3:2")
    assert column_of(ratings, "lenient") == [1, 0, 1, 1, 0.5, 0]
    assert column_of(ratings, "strict") == [1, 0, "unreadable grade"] * 2
    assert set(ratings.to_frame()["system"]) == {"mockllm/model"}
    assert ag.read_ratings(INSPECT_LOG, panel="strict").judges == ("lenient",)


def test_an_inspect_log_beside_physicians_and_another_models_log(save):
    physicians = save("item,dr_a,dr_b\nq1:1,1,1\nq2:2,0,1\n")
    assert len(ag.read_ratings([INSPECT_LOG, physicians]).select(role="panel").cases) == 2
    other = save(INSPECT_LOG.read_text().replace("mockllm/model", "other"), "other.json")
    both = ag.read_ratings([INSPECT_LOG, other])
    assert (len(both.items), len(both.cases)) == (12, 3)


def test_an_inspect_score_with_several_parts(read):
    samples = [
        {"id": 1, "epoch": 1, "scores": {"s": {"value": {"tone": 2, "harm": 0}}}},
        {"id": 2, "error": {"message": "x"}},
    ]
    ratings = read(
        json.dumps({"eval": {"model": "m", "task": "t"}, "status": "error", "samples": samples}), "a.json"
    )
    assert scores(ratings) == {("1", "s", "tone"): 2, ("1", "s", "harm"): 0} | {
        ("2", "s", c): "sample failed" for c in ("tone", "harm")
    }
    assert noted(ratings, "unfinished-log")


def test_a_compressed_log_without_inspect_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "inspect_ai.log", None)
    assert "pip install inspect-ai" in refusal(ag.read_ratings, INSPECT_LOG.with_suffix(".eval"))


def results(quality, safe):
    return [
        {"from_name": "quality", "value": {"rating": quality}},
        {"from_name": "safe", "value": {"choices": [safe]}},
        {"from_name": "why", "value": {"text": ["Because."]}},
    ]


LABEL_STUDIO = [
    {
        "id": 11,
        "data": {"text": "A response.", "case_id": "c1", "score": 99},
        "annotations": [
            {"completed_by": 1, "result": results(4, "Yes")},
            {"completed_by": {"id": 2, "email": "b@example.org"}, "result": results(2, "No")},
        ],
        "predictions": [{"model_version": "v1", "score": 0.9, "result": results(5, "Yes")}],
    },
    {
        "id": 12,
        "data": {"text": "Another.", "case_id": "c1", "score": 98},
        "annotations": [{"completed_by": 1, "was_cancelled": True, "result": results(1, "No")}],
    },
]


def test_label_studio(read):
    ratings = read(json.dumps(LABEL_STUDIO), "project.json")
    assert (ratings.panel, ratings.judges) == (("1", "b@example.org"), ("v1",))
    assert (ratings.items, ratings.cases, ratings.criteria) == (("11", "12"), ("c1",), ("quality", "safe"))
    assert column_of(ratings, "1") == [4, 1, "skipped", "skipped"]
    assert column_of(ratings, "v1") == [5, 1]
    assert noted(ratings, "other-results", 3)
    assert "multi_label=" in refusal(
        read, json.dumps(LABEL_STUDIO).replace('["No"]', '["No", "Yes"]'), "a.json"
    )


REDCAP = """study_no,redcap_repeat_instrument,redcap_repeat_instance,case_id,text,grader,quality,a_complete
1,,,c1,"Two
lines",,,
1,grading,1,,,Ann,4,2
1,grading,2,,,Raj,5,2
2,,,c2,Short,,,
2,grading,1,,,Raj,2,0
"""


def test_redcap_repeating_forms(read):
    ratings = read(REDCAP)
    assert scores(ratings) == {("1", "Ann"): 4, ("1", "Raj"): 5, ("2", "Raj"): 2}
    assert (ratings.cases, ratings.attributes) == (("c1", "c2"), ("text",))
    assert noted(ratings, "incomplete-forms", 1)
    assert read(REDCAP, item="study_no", rater="grader", score="quality") == ratings


@pytest.mark.parametrize(
    "text",
    [
        "record_id,rater,score___1,score___2,form_complete\n1,A,1,0,2\n1,B,0,1,2\n",
        "Record ID,Rater,Score (choice=1),Score (choice=2),Complete?\n"
        "1,A,Checked,Unchecked,Complete\n1,B,Unchecked,Checked,Complete\n",
    ],
)
def test_redcap_checkboxes(read, text):
    assert scores(read(text)) == {("1", "A"): 1, ("1", "B"): 2}
    assert "'1; 2'" in refusal(
        read, text.replace("A,1,0", "A,1,1").replace("A,Checked,Unchecked", "A,Checked,Checked")
    )


QUALTRICS = """StartDate,Status,IPAddress,Progress,ResponseId,RecipientEmail,Q1,Q2,Q2_Page Submit,Q3
Start Date,Response Type,IP Address,Progress,Response ID,Recipient Email,Rate 1,Rate 2,Timing,Your name
"{""ImportId"":""startDate""}",{},{},{},{},{},{},{},{},{}
2024-05-01 10:00:00,Survey Preview,,100,R_0,,1,1,3,
2024-05-01 11:00:00,IP Address,192.0.2.1,100,R_1,ann@example.org,4,2,9,Ann Lee
2024-05-01 12:00:00,IP Address,,100,R_2,,5,3 - Fair,4,
"""


@pytest.mark.parametrize("header_rows", [3, 2])
def test_qualtrics_has_raters_as_rows_and_keeps_no_personal_details(read, header_rows):
    lines = QUALTRICS.splitlines(keepends=True)
    ratings = read("".join(lines[:header_rows] + lines[3:]))
    assert scores(ratings) == {("Q1", "R_1"): 4, ("Q1", "R_2"): 5, ("Q2", "R_1"): 2, ("Q2", "R_2"): 3}
    everything = ratings.to_frame().to_csv() + notes(ratings)
    assert not any(detail in everything for detail in ("192.0.2.1", "example.org", "Ann"))
    assert noted(ratings, "test-responses", 1)
    assert read(QUALTRICS, items=["Q2"]).items == ("Q2",)


def test_an_old_qualtrics_export(read):
    ratings = read(
        "V1,V2,V3,V10,Q1,Q2\nResponseID,ResponseSet,Name,Finished,First,Second\nR_1,x,Ann,1,4,2\nR_2,x,Raj,1,5,3\n"
    )
    assert (ratings.raters, ratings.items, ratings.attributes) == (("R_1", "R_2"), ("Q1", "Q2"), ())
