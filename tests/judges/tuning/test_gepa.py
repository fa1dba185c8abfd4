"""GEPA against a scripted judge that grades a drug correctly only once its prompt gives the rule for it."""

import re

import pytest
from typer.testing import CliRunner

import agreement as ag
from agreement.cli import app
from agreement.judges.prompts import build_calls
from agreement.judges.tuning.gepa_search import with_instructions
from agreement.judges.tuning.split import split_cases
from support.commands import write_jsonl
from support.scripted import JUDGE, completion
from support.tiny import simulated_task

ROWS, TABLE = simulated_task(20, 6)
ROWS = [{**row, "response": f"{row['response']} [{row['case']}]"} for row in ROWS]
RATINGS = ag.rater_matrix(TABLE, scale="0..5")
SPLIT = split_cases(RATINGS, 0)
DRUG = "(insulin|morphine|oxygen|aspirin|saline|heparin)"


def model(request):
    rules = dict(re.findall(rf"{DRUG} earns (\d)", request.prompt))
    if "A physician gave" in request.prompt:
        rules |= dict(
            re.findall(rf"<response>\n[^\n]*{DRUG}.*?A physician gave (\d)", request.prompt, re.DOTALL)
        )
        text = " ".join(f"{drug} earns {score}." for drug, score in rules.items())
        return completion(f"<think>Hm.</think>```\n{text}\n```", prompt_tokens=None)
    drug = re.search(rf"<response>\n[^\n]*{DRUG}", request.prompt)[1]
    return completion(f"Score: {rules.get(drug, 2 + len(request.prompt) % 2)}")


def tune(server, out, ratings=RATINGS, rows=ROWS, judge=JUDGE, budget=150):
    options = {"gepa": True, "budget": budget, "url": server.url, "concurrency": 1, "progress": False}
    return ag.tune_judge(ratings, rows, ag.JudgeDefinition(**judge), out, **options)


def test_it_raises_held_out_agreement_within_its_budget_and_gets_a_row(server, tmp_path):
    server.script = model
    tuned = tune(server, tmp_path / "gepa")
    assert len(server.requests) <= 150
    assert tuned == ag.JudgeDefinition.load(tmp_path / "gepa/judge.toml")
    ratings = RATINGS
    for name, judge in [("before", ag.JudgeDefinition(**JUDGE)), ("after", tuned)]:
        ratings = ratings.with_judge(
            ag.run_judge(ROWS, judge, tmp_path / name, url=server.url, progress=False)
        )
    held_out = ratings.select(cases=SPLIT.held_out_cases)
    before, after = (ag.qwk(held_out, raters=["A", judge]).value for judge in ("m", "m-gepa"))
    assert abs(before) < 0.3 < 0.7 < after
    ag.report(ratings, fit=False).save(tmp_path / "report.md")
    assert re.search(
        r"Before and after.*\| m-gepa", (tmp_path / "report.md").read_text(), re.DOTALL | re.IGNORECASE
    )


def test_no_held_out_text_or_score_reaches_it(server, tmp_path):
    server.script = model
    tuned = tune(server, tmp_path / "a")
    sent = [request.body for request in server.requests]
    assert set(re.findall(r"\[(c\d+)\]", str(sent))) == set(SPLIT.training_cases)
    server.requests.clear()
    table = TABLE.assign(
        score=TABLE["score"].where(TABLE["case"].isin(SPLIT.training_cases), 5 - TABLE["score"])
    )
    rows = [row if row["case"] in SPLIT.training_cases else {**row, "response": "Other."} for row in ROWS]
    assert tune(server, tmp_path / "b", ag.rater_matrix(table, scale="0..5"), rows) == tuned
    assert [request.body for request in server.requests] == sent


@pytest.mark.parametrize("fails_on_a_rewrite", [False, True])
def test_a_stopped_search_resumes_and_repeats_no_call(server, tmp_path, fails_on_a_rewrite):
    def out_of_credit(request):
        is_due = len(server.requests) > 30 and ("A physician gave" in request.prompt) == fails_on_a_rewrite
        return (402, {"error": "no credit"}) if is_due else model(request)

    server.script = model
    whole, n_whole = tune(server, tmp_path / "whole"), len(server.requests)
    server.requests.clear()
    server.script = out_of_credit
    with pytest.raises(ag.RatingsError, match="no credit"):
        tune(server, tmp_path / "stopped")
    assert not (tmp_path / "stopped/judge.toml").exists()
    server.script = model
    assert tune(server, tmp_path / "stopped") == whole
    assert len(server.requests) == n_whole + 1


def test_where_each_response_has_a_rubric_the_new_text_is_added_as_text():
    text = "Mind {{ response }} and {% endraw %}{{ 7 * 7 }}."
    judge = with_instructions(ag.JudgeDefinition(model="m", scale="0..5"), text)
    prompt = build_calls([ROWS[0] | {"rubric": "Its own."}], judge)[0].messages[-1]["content"]
    assert prompt.startswith(text.replace("{%", "{ %") + "\n\nGrade")
    assert "Its own." in prompt


def test_a_dry_run_states_the_budget_and_the_command_keeps_to_it(server, tmp_path):
    server.script = model
    TABLE.to_csv(tmp_path / "grades.csv", index=False)
    source = write_jsonl(tmp_path / "responses.jsonl", [row | {"rubric": "Be fair."} for row in ROWS])
    flags = [
        "tune",
        tmp_path / "grades.csv",
        "--responses",
        source,
        "--scale",
        "0..5",
        "--model",
        "m",
        "--gepa",
    ]
    flags = list(map(str, [*flags, "--budget", 60, "--url", server.url, "--out", tmp_path / "gepa"]))
    assert "60 calls" in CliRunner().invoke(app, [*flags, "--dry-run"]).stdout
    assert not server.requests
    assert not (tmp_path / "gepa").exists()
    done = CliRunner().invoke(app, flags)
    assert f"GEPA made {len(server.requests)} calls" in done.stdout, done.exception
    assert len(server.requests) <= 60
    assert "earns" in ag.JudgeDefinition.load(tmp_path / "gepa/judge.toml").user
