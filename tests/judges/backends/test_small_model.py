"""A real instruction-tuned model, in this process and behind a real server. It cannot judge medicine."""

import sys
from pathlib import Path

import pandas as pd
import pytest

import agreement as ag
from agreement.judges.prompts import build_calls
from support.commands import agreement, free_port, running, write_jsonl
from support.scripted import outcomes
from support.tiny import SMALL_MODEL, plain_likelihoods, save_random_adapter

pytestmark = pytest.mark.llm

# Made-up answers and scores, two for each case.
GRADED = [
    ("Chest pain with ST elevation.", "Give aspirin and call the catheter lab.", 5, 5),
    ("Chest pain with ST elevation.", "Send home.", 0, 1),
    ("Fever and a stiff neck.", "Take cultures, give ceftriaxone now, then do a lumbar puncture.", 5, 4),
    ("Fever and a stiff neck.", "Give paracetamol and review tomorrow.", 1, 1),
    ("Wheeze and hives after a sting.", "Give adrenaline into the thigh.", 4, 5),
    ("Wheeze and hives after a sting.", "Give an antihistamine.", 2, 1),
]
ROWS = [
    {"item": f"r{n}", "case": f"c{n // 2}", "question": row[0], "response": row[1]}
    for n, row in enumerate(GRADED)
]
# The examples make so small a model keep to the format.
JUDGE = {
    "model": SMALL_MODEL,
    "name": "smol",
    "scale": "0..5",
    "max_tokens": 8,
    "user": "Grade the plan from 0 to 5. {{ question }} Plan: {{ response }}",
    "examples": [
        {"question": "Sprained ankle.", "response": "Rest and ice.", "score": 4},
        {"question": "Stroke.", "response": "Wait.", "score": 0},
        {"question": "Sepsis.", "response": "Fluids.", "score": 2},
    ],
}


def run(out, rows=ROWS, judge=None, **options):
    return outcomes(
        ag.run_judge(rows, ag.JudgeDefinition(**JUDGE | (judge or {})), out, progress=False, **options)
    )


@pytest.fixture(scope="module")
def generated(torch, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "generated.jsonl"
    run(out)
    return out


@pytest.fixture
def real_server(generated, tmp_path):
    port = free_port()
    command = [Path(sys.executable).with_name("transformers"), "serve", SMALL_MODEL, "--device", "cpu"]
    command += ["--dtype", "float32", "--host", "127.0.0.1", "--port", str(port), "--max-model-len", "512"]
    with running(command, port, tmp_path / "server.log") as url:
        yield url


def test_likelihoods_agree_with_generating_and_ignore_the_batch(generated, tmp_path):
    likelihood = {"scoring": "likelihood"}
    batched = run(tmp_path / "batched", judge=likelihood)
    assert {item: batched[item].score for item in batched} == {
        item: outcome.score for item, outcome in outcomes(generated).items()
    }
    assert all(outcome.mass > 0.8 for outcome in batched.values())
    alone = run(tmp_path / "alone", ROWS[1:2], likelihood)["r1"]
    assert alone.probabilities == pytest.approx(batched["r1"].probabilities, abs=1e-4)
    assert alone.served_model.startswith(f"{SMALL_MODEL}@")


def test_levels_10_to_19_are_told_from_1(torch, out):
    levels = [1, *range(10, 20)]
    copying = {
        "scale": "0..19",
        "scoring": "likelihood",
        "user": "Repeat this. Score: {{ response }}",
        "examples": [{"response": str(level), "score": level} for level in (7, 23, 2, 36)],
    }
    found = run(out, [{"item": str(level), "response": str(level)} for level in levels], copying)
    assert [found[str(level)].score for level in levels] == levels


def test_an_adapter_gives_the_scores_that_peft_gives(torch, tmp_path):
    plain = {"scoring": "likelihood", "scale": "0..2"}
    adapted = plain | {"adapter": save_random_adapter(SMALL_MODEL, tmp_path / "adapter")}
    before, after = (
        list(run(tmp_path / f"{n}.jsonl", ROWS[:1], judge)["r0"].probabilities.values())
        for n, judge in enumerate([plain, adapted])
    )
    definition = ag.JudgeDefinition(**JUDGE | adapted)
    likelihoods = plain_likelihoods(definition, build_calls(ROWS, definition)[0])
    assert after == pytest.approx(likelihoods / likelihoods.sum(), abs=1e-4)
    assert after != pytest.approx(before, abs=0.01)


def test_a_real_server_gives_the_local_scores_and_both_reach_a_report(generated, real_server, out, tmp_path):
    too_long = {**ROWS[0], "item": "long", "response": "Give aspirin. " * 200}
    source = write_jsonl(tmp_path / "responses.jsonl", [*ROWS, too_long])
    ag.JudgeDefinition(**JUDGE).save(tmp_path / "judge.toml")
    flags = ["--definition", tmp_path / "judge.toml", "--name", "served", "--url", real_server, "--out", out]
    assert "1 of 7 failed (1 prompt too long)" in agreement("judge", source, *flags).stdout
    served, local = outcomes(out), outcomes(generated)
    assert [served[item].score for item in local] == [outcome.score for outcome in local.values()]
    assert served["r0"].prompt_tokens == local["r0"].prompt_tokens
    assert served["r0"].served_model.startswith(SMALL_MODEL)
    with pytest.raises(ag.RatingsError, match="--model"):
        run(tmp_path / "unknown.jsonl", judge={"model": "nope"}, url=real_server)

    grades = pd.DataFrame(ROWS)[["item", "case"]].assign(
        A=[row[2] for row in GRADED], B=[row[3] for row in GRADED]
    )
    grades.melt(["item", "case"], var_name="rater", value_name="score").to_csv(
        tmp_path / "grades.csv", index=False
    )
    flags = ["--judge-run", generated, "--judge-run", out, "--no-model", "--out", tmp_path / "report.md"]
    agreement("report", tmp_path / "grades.csv", "--scale", "0..5", *flags)
    report = (tmp_path / "report.md").read_text()
    assert "smol" in report
    assert "served" in report
    assert "prompt too long" in report
