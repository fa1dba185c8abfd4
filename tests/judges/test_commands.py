import re
import subprocess
import sys

import pytest

import agreement as ag
from agreement.judges import tune_judge
from agreement.matrix.run_file import read_log, read_run
from agreement.readers import read_responses
from support.commands import agreement, write_jsonl
from support.exports import grand_rounds, healthbench_meta_eval, write
from support.scripted import JUDGE, completion, responses
from support.tiny import simulated_task


@pytest.fixture
def command(tmp_path):
    (tmp_path / "rubric.md").write_text("5 is [bold]flawless[/bold].\x1b[2J")
    source = write_jsonl(tmp_path / "responses.jsonl", responses(6))
    return ["judge", source, "--model", "m", "--rubric", tmp_path / "rubric.md", "--scale", "0..5"]


def test_judge_writes_a_run_and_shows_progress(command, server, out):
    server.script = lambda request: completion("Score: 3" if request.number else "Hm.")
    done = agreement(*command, "--url", server.url, "--name", "my-judge", "--out", out)
    assert "holds 5 scores" in done.stdout
    assert re.search(r"6/6 calls, [\d.,]+/s, 1 failed\n$", done.stderr)
    assert (read_run(out).name, read_log(out).start.package) == ("my-judge", ag.__version__)


def test_a_dry_run_shows_the_prompt_as_text_and_sends_nothing(command, server, out):
    done = agreement(*command, "--url", server.url, "--repeats", 3, "--out", out, "--dry-run")
    assert "5 is [bold]flawless[/bold].\\x1b[2J" in done.stdout
    assert "answer number 0" in done.stdout
    assert re.search("18 calls.* 6 responses", done.stdout)
    assert not server.requests
    assert not out.exists()


def test_a_permanent_error_is_a_few_plain_lines(command, server, out):
    server.script = lambda _: (401, {"error": {"message": "Incorrect key"}})
    done = agreement(*command, "--url", server.url, "--out", out, check=False)
    assert done.returncode == 2
    assert "Incorrect key" in done.stderr
    assert "Traceback" not in done.stderr


def test_tune_writes_a_few_shot_judge(tmp_path):
    rows, table = simulated_task(10, 12)
    table.rename(columns={"rater": "who"}).to_csv(tmp_path / "grades.csv", index=False)
    flags = [
        "--responses",
        write_jsonl(tmp_path / "responses.jsonl", rows),
        "--rater",
        "who",
        "--scale",
        "0..5",
    ]
    (tmp_path / "rubric.md").write_text("5 is flawless.")
    flags += ["--model", "m", "--rubric", tmp_path / "rubric.md", "--few-shot", 3, "--where", "author=human"]
    done = agreement("tune", tmp_path / "grades.csv", *flags, "--seed", 2, "--out", tmp_path / "shots")
    assert re.search(r"24 panel scores\D+2 training cases\D+8 cases", done.stdout)
    taught = ag.JudgeDefinition.load(tmp_path / "shots/judge.toml")
    assert (taught.rater, taught.scale, taught.tuning_seed) == ("m-3-shot-seed2", "0..5", 2)
    assert all(int(example["item"][1:]) % 2 for example in taught.examples)


def test_the_judges_layer_imports_no_model_or_client():
    code = "import sys, agreement.judges; print({'torch', 'transformers', 'openai'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_commands_flags_are_built_without_a_slow_import():
    code = "import sys, agreement.cli; print({'numpy', 'pydantic', 'jinja2'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_grand_rounds_file_feeds_a_run_that_joins_back(server, out, tmp_path):
    path = write(tmp_path / "rounds.json", grand_rounds(share=0.02))
    server.script = lambda _: completion("Score: 2")
    ag.run_judge(path, ag.JudgeDefinition(model="m", rubric="Be fair."), out, url=server.url, progress=False)
    joined = ag.read_ratings(path).with_judge(out).to_frame()
    judged = joined[joined["rater"] == "m"].set_index("item")
    assert judged["task"].to_dict() == {row["item"]: row["task"] for row in read_responses(path)}
    assert set(judged["score"]) == {2}
    assert set(joined["item"]) == set(judged.index)


def test_one_task_of_a_file_can_be_chosen(server, out, tmp_path):
    path = write(tmp_path / "rounds.json", grand_rounds(share=0.02))
    server.script = lambda _: completion("Score: 2")
    bond = ag.JudgeDefinition.load("bond", model="m")
    ag.run_judge(path, bond, out, url=server.url, where={"task": "cpc_bond"}, progress=False)
    assert set(read_run(out).scores["task"]) == {"cpc_bond"}
    with pytest.raises(ag.RatingsError, match="'cpc_bond'"):
        ag.run_judge(path, bond, out, url=server.url, where={"task": "cpc-bond"})


def test_a_grand_rounds_file_teaches_a_judge(tmp_path):
    path = write(tmp_path / "rounds.json", grand_rounds(share=0.1))
    where = {"task": "management_reasoning"}
    taught = tune_judge(
        ag.read_ratings(path), path, "per-question", tmp_path / "shots", few_shot=4, where=where
    )
    assert {example["case"] for example in taught.examples} <= set(taught.training_cases)
    assert all(example["item"].startswith("management_reasoning") for example in taught.examples)


def test_a_healthbench_file_feeds_a_run_that_joins_back(server, out, tmp_path):
    path = write(tmp_path / "meta.jsonl", healthbench_meta_eval(12, n_physicians=5))
    server.script = lambda _: completion('{"explanation": "It does.", "criteria_met": true}')
    ag.run_judge(
        path, ag.JudgeDefinition.load("criterion", model=JUDGE["model"]), out, url=server.url, progress=False
    )
    joined = ag.read_ratings(path).with_judge(out).to_frame()
    units = joined.groupby("role")[["item", "criterion"]].apply(lambda rows: set(map(tuple, rows.values)))
    assert units["judge"] == units["panel"]
    assert set(joined[joined["role"] == "judge"]["score"]) == {1}
