"""Where transformers and peft would do something else than a tuning asks for."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import agreement as ag
from support.commands import AGREEMENT, write_jsonl
from support.scripted import outcomes
from support.tiny import TEMPLATE, save_tiny_multimodal_model, simulated_task

pytestmark = pytest.mark.llm

ROWS, TABLE = simulated_task(5, 4)


def test_the_declared_bounds_are_ones_that_transformers_accepts():
    from transformers.dependency_versions_table import deps
    from transformers.integrations.peft import MIN_PEFT_VERSION

    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    bounds = dict(entry.split(">=") for entry in project["optional-dependencies"]["local"])
    for needed in map(Requirement, [f"peft>={MIN_PEFT_VERSION}", deps["accelerate"], deps["torch"]]):
        assert bounds[needed.name] in needed.specifier


def test_two_processes_tune_a_multimodal_model_and_leave_its_vision_tower_alone(tiny_model, tmp_path, out):
    from safetensors.numpy import load_file

    model = save_tiny_multimodal_model(tmp_path / "gemma", tiny_model)
    ag.JudgeDefinition(model=model, user=TEMPLATE, scale="0..5", scoring="likelihood").save(
        tmp_path / "base.toml"
    )
    TABLE.to_csv(tmp_path / "grades.csv", index=False)
    write_jsonl(tmp_path / "responses.jsonl", ROWS)
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--no-python",
        "--standalone",
    ]
    flags = (
        "grades.csv --responses responses.jsonl --definition base.toml --scale 0..5 --epochs 1 --out tuned"
    )
    command = [*launch, "--local-addr=127.0.0.1", AGREEMENT, "tune", *flags.split(), "--device", "cpu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert f"--lora-modules gemma-tuned={tmp_path / 'tuned/adapter'}" in done.stdout

    weights = load_file(tmp_path / "tuned/adapter/adapter_model.safetensors")
    assert all("language_model" in name and weights[name].any() for name in weights)
    assert {re.search(r"(\w+)_proj", name)[1] for name in weights} == {
        "q",
        "k",
        "v",
        "o",
        "gate",
        "up",
        "down",
    }
    ag.run_judge(ROWS[:1], tmp_path / "tuned/judge.toml", out, progress=False)
    assert outcomes(out)["r0"].score is not None


def test_one_process_on_several_cards_keeps_its_batch_size(tiny_model, tmp_path, monkeypatch):
    from transformers import Trainer, TrainingArguments

    set_up, step, sizes = TrainingArguments.__post_init__, Trainer.training_step, []

    def see_four_cards(arguments):
        set_up(arguments)
        arguments._n_gpu = 4
        assert arguments.train_batch_size == 8

    def note_size(trainer, model, inputs, *rest):
        sizes.append(len(inputs["input_ids"]))
        return step(trainer, model, inputs, *rest)

    monkeypatch.setattr(TrainingArguments, "__post_init__", see_four_cards)
    monkeypatch.setattr(Trainer, "training_step", note_size)
    judge = ag.JudgeDefinition(model=tiny_model, user=TEMPLATE)
    ag.tune_judge(
        ag.rater_matrix(TABLE, scale="0..5"), ROWS, judge, tmp_path, epochs=1, batch_size=2, progress=False
    )
    assert max(sizes) == 2
