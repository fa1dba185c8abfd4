import json
import subprocess
import time
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

import agreement as ag
from agreement.judges import tune_judge
from agreement.judges.backends import ChatTokenizer
from agreement.judges.tuning.lora import collate, encode_examples, last_checkpoint
from agreement.judges.tuning.split import load_split, split_cases
from agreement.judges.tuning.training_scores import balanced, gather_scores
from agreement.matrix.run_file import read_run
from support.commands import AGREEMENT, write_jsonl
from support.scripted import completion
from support.tiny import TEMPLATE, simulated_task
from tests.helpers import noted

ROWS, TABLE = simulated_task(20, 12)
MARKED = [{**row, "response": f"{row['response']} [{row['case']}]"} for row in ROWS]


def matrix(table=TABLE, **options):
    return ag.rater_matrix(table, **{"scale": "0..5"} | options)


def judge(model="m", **settings):
    return ag.JudgeDefinition(**{"model": model, "user": TEMPLATE, "scale": "0..5"} | settings)


def scores_of(ratings, rows=ROWS, where=None, definition=None):
    return gather_scores(ratings, rows, definition or judge(), split_cases(ratings, 0), where or {})


@pytest.mark.parametrize(("n_cases", "n_training"), [(4, 2), (9, 2), (10, 2), (23, 5), (140, 28)])
def test_a_fifth_of_the_cases_train_or_two(n_cases, n_training):
    ratings = matrix(simulated_task(n_cases, 2)[1])
    split = split_cases(ratings, 0)
    assert len(split.training_cases) == n_training
    assert sorted(split.training_cases + split.held_out_cases) == sorted(ratings.cases)


def test_the_split_follows_the_seed_and_not_the_row_order():
    assert split_cases(matrix(), 0) == split_cases(matrix(TABLE[::-1]), 0)
    assert split_cases(matrix(), 0).training_cases != split_cases(matrix(), 1).training_cases


def test_each_task_gives_its_own_training_cases():
    table = simulated_task(35, 2)[1]
    table["task"] = ["small" if int(case[1:]) < 5 else "large" for case in table["case"]]
    training = split_cases(matrix(table), 0).training_cases
    assert Counter(table.drop_duplicates("case").set_index("case")["task"][list(training)]) == {
        "small": 2,
        "large": 6,
    }


def test_a_saved_split_is_kept_when_cases_are_added(tmp_path):
    first = tune_judge(matrix(), ROWS, judge(), tmp_path / "a", few_shot=2, split=3)
    rows, table = simulated_task(30, 12)
    second = tune_judge(
        matrix(table), rows, judge(), tmp_path / "b", few_shot=2, split=tmp_path / "a/split.json", rng=5
    )
    assert first.training_cases == second.training_cases
    assert len(json.loads((tmp_path / "b/split.json").read_text())["held_out_cases"]) == 26


def test_a_split_of_version_1_stays_readable_and_reproducible():
    assert load_split(Path(__file__).parents[1] / "samples/split-v1.json", matrix()) == split_cases(
        matrix(), 0
    )


@pytest.mark.parametrize("seed", range(3))
def test_few_shot_examples_span_the_scores_and_no_held_out_case_reaches_them(server, out, tmp_path, seed):
    taught = tune_judge(matrix(), MARKED, judge(), tmp_path / "shots", few_shot=6, split=seed, rng=seed)
    assert taught == ag.JudgeDefinition.load(tmp_path / "shots/judge.toml")
    server.script = lambda _: completion("3")
    provenance = read_run(ag.run_judge(ROWS[:1], taught, out, url=server.url, progress=False)).provenance
    split = split_cases(matrix(), seed)
    assert (provenance["training_cases"], provenance["tuning_seed"]) == (list(split.training_cases), seed)
    turns = [message["content"] for message in server.requests[0].body["messages"][:-1]]
    assert sorted(turns[1::2]) == [f"Score: {level}" for level in range(6)]
    assert {turn.rpartition("[")[2][:-1] for turn in turns[::2]} <= set(split.training_cases)


def test_held_out_scores_and_texts_change_nothing(tmp_path):
    training = split_cases(matrix(), 0).training_cases
    table = TABLE.assign(score=TABLE["score"].where(TABLE["case"].isin(training), 0))
    rows = [row for row in ROWS if row["case"] in training]
    assert scores_of(matrix(table), rows) == scores_of(matrix())
    assert tune_judge(matrix(table), rows, judge(), tmp_path / "a", few_shot=5) == tune_judge(
        matrix(), ROWS, judge(), tmp_path / "b", few_shot=5
    )


def test_only_the_panels_scores_of_the_chosen_items_are_learnt():
    ratings = matrix(judges=["B"])
    scores, notes = scores_of(ratings, where={"author": "human"})
    wanted = TABLE[(TABLE["rater"] == "A") & (TABLE["author"] == "human")]
    wanted = wanted[wanted["case"].isin(split_cases(ratings, 0).training_cases)]
    assert {scored.call.item: scored.score for scored in scores} == dict(wanted[["item", "score"]].values)
    assert notes == [noted(notes, "condition", 24)]


def test_scores_with_no_text_are_counted():
    notes = scores_of(matrix(), ROWS[::2])[1]
    assert notes == [noted(notes, "no-text", 48)]


def test_criteria_are_learnt_one_by_one():
    table = pd.concat([TABLE.assign(criterion=name, score=value) for name, value in [("a", 0), ("b", 1)]])
    definition = ag.JudgeDefinition(model="m", per="criterion", criteria={"a": "Is rash", "b": "Is safe"})
    scores, _ = scores_of(matrix(table, scale="0..1"), definition=definition)
    assert {("Is safe" in scored.call.messages[-1]["content"], scored.score) for scored in scores} == {
        (False, 0),
        (True, 1),
    }
    with pytest.raises(ag.RatingsError, match="several criteria"):
        scores_of(matrix(table))


def test_small_bins_are_resampled_up_to_five_times_their_size():
    by_score = {scored.score: scored for scored in scores_of(matrix())[0]}
    scores = [by_score[score] for score in [0, 1] + [2] * 5 + [3] * 7 + [4] * 10 + [5] * 20]
    counts = Counter(scored.score for scored in balanced(scores, 0))
    assert (counts[0], counts[1], counts[2] + counts[3], counts[4], counts[5]) == (5, 5, 30, 10, 20)


@pytest.mark.parametrize(
    ("table", "definition", "options", "message"),
    [
        (TABLE[: 3 * 24], judge(), {}, "3 cases.* 4"),
        (TABLE.assign(score=4), judge(), {}, "score.* 4"),
        (TABLE.drop(columns="case"), judge(), {}, "--case"),
        (TABLE.assign(item="x" + TABLE["item"]), judge(), {}, "x\\w+.* ids"),
        (TABLE, judge(scale="0..4"), {}, "score 5 .* 0..4"),
        (TABLE, judge(adapter="old"), {}, "adapter"),
        (TABLE, judge(training_cases=TABLE["case"].unique().tolist()), {}, "--split"),
        (TABLE, judge(), {"few_shot": 49}, "hold 48"),
        (TABLE, judge(), {"where": {"author": "humans"}}, "'humans'.*'human'"),
        (TABLE, judge(), {"epochs": 0}, "epochs is 0"),
    ],
)
def test_refusals_come_before_anything_is_loaded_or_written(tmp_path, table, definition, options, message):
    with pytest.raises(ag.RatingsError, match=message):
        tune_judge(matrix(table), ROWS, definition, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_folder_with_another_judge_is_left_alone(tmp_path):
    first = tune_judge(matrix(), ROWS, judge(), tmp_path, few_shot=2)
    with pytest.raises(ag.RatingsError, match=r"few_shot.*--overwrite"):
        tune_judge(matrix(), ROWS, judge(), tmp_path, few_shot=3)
    assert ag.JudgeDefinition.load(tmp_path / "judge.toml") == first
    assert len(tune_judge(matrix(), ROWS, judge(), tmp_path, few_shot=3, overwrite=True).examples) == 3


@pytest.mark.parametrize(
    ("setting", "name"), [("model", "checkpoints/checkpoint-500"), ("adapter", "adapter")]
)
def test_overwrite_never_removes_the_weights_that_a_tuning_starts_from(tmp_path, setting, name):
    weights = tmp_path / name / "adapter_model.safetensors"
    weights.parent.mkdir(parents=True)
    weights.write_text("weights")
    with pytest.raises(ag.RatingsError, match=r"input.*--out"):
        tune_judge(matrix(), ROWS, judge(**{setting: weights.parent}), tmp_path, few_shot=2, overwrite=True)
    assert weights.read_text() == "weights"


def held_out_qwk(definition, out):
    held_out = split_cases(matrix(), 0).held_out_cases
    column = read_run(ag.run_judge(ROWS, definition, out, progress=False))
    return ag.qwk(matrix().with_judge(column, "J").select(cases=held_out), raters=["A", "J"]).value


@pytest.mark.llm
def test_tuning_a_tiny_model_raises_held_out_agreement(tiny_model, tmp_path):
    base = judge(tiny_model, scoring="likelihood")
    tune_judge(matrix(), ROWS, base, tmp_path / "tuned", epochs=5, learning_rate=3e-3, progress=False)
    moved = (tmp_path / "tuned").rename(tmp_path / "moved")
    assert abs(held_out_qwk(base, tmp_path / "before")) < 0.3
    assert held_out_qwk(moved / "judge.toml", tmp_path / "after") > 0.7
    assert (
        held_out_qwk(ag.JudgeDefinition.load(moved / "judge.toml", scoring="generate"), tmp_path / "said")
        > 0.7
    )
    by_flags = judge(tiny_model, scoring="likelihood", adapter=moved / "adapter")
    provenance = read_run(ag.run_judge(ROWS[:1], by_flags, tmp_path / "flags", progress=False)).provenance
    assert provenance["training_cases"] == list(split_cases(matrix(), 0).training_cases)
    lora = json.loads((moved / "adapter/adapter_config.json").read_text())
    assert (lora["r"], lora["lora_alpha"], lora["lora_dropout"]) == (16, 32, 0.05)
    projections = {name.rpartition(".")[2].removesuffix("_proj") for name in lora["target_modules"]}
    assert projections == {"q", "k", "v", "o", "gate", "up", "down"}


@pytest.mark.llm
def test_training_sees_the_judges_own_prompts_of_training_cases_alone(tiny_model, tmp_path, monkeypatch):
    trained, scored, definition = set(), set(), judge(tiny_model, scoring="likelihood", system="Be fair.")

    def watched_collate(examples, pad):
        trained.update(tuple(prompt) for prompt, _ in examples)
        return collate(examples, pad)

    monkeypatch.setattr("agreement.judges.tuning.lora.collate", watched_collate)
    tuned = tune_judge(
        matrix(), MARKED, definition, tmp_path / "tuned", epochs=1, batch_size=64, progress=False
    )
    monkeypatch.setattr(
        "agreement.judges.backends.local.LevelScorer.share",
        lambda _, prompts: scored.update(map(tuple, prompts)),
    )
    rows = [row for row in MARKED if row["case"] in split_cases(matrix(), 0).training_cases]
    ag.run_judge(rows, tuned, tmp_path / "run", progress=False)
    assert trained == scored
    assert len(trained) > 40


@pytest.mark.llm
def test_the_loss_is_on_the_answer_alone(torch, tiny_model):
    from transformers import AutoModelForCausalLM

    model, tokenizer = AutoModelForCausalLM.from_pretrained(tiny_model), ChatTokenizer(judge(tiny_model))
    examples = encode_examples(scores_of(matrix())[0][:12:2], tokenizer, 4096)
    examples.append((examples[0][0], [*tokenizer.answer(10.5), tokenizer.end]))
    assert tokenizer.decode(examples[-1][1]) == "Score: 10.5<|im_end|>"
    losses = []
    for prompt, answer in examples:
        logits = model(torch.tensor([prompt + answer])).logits[0, len(prompt) - 1 : -1]
        losses += torch.nn.functional.cross_entropy(logits, torch.tensor(answer), reduction="none").tolist()
    assert model(**collate(examples, tokenizer.end)).loss.item() == pytest.approx(
        sum(losses) / len(losses), abs=1e-5
    )


@pytest.mark.llm
def test_examples_longer_than_the_context_are_refused(tiny_model, tmp_path):
    with pytest.raises(ag.RatingsError, match="1,024 tokens"):
        tune_judge(matrix(), ROWS, judge(tiny_model, system="7" * 1100), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.llm
def test_a_killed_tuning_resumes_and_ends_with_the_same_weights(tiny_model, tmp_path, monkeypatch):
    from safetensors.numpy import load_file
    from torch.optim.optimizer import register_optimizer_step_post_hook

    TABLE.to_csv(tmp_path / "grades.csv", index=False)
    judge(tiny_model).save(tmp_path / "base.toml")
    source, killed = write_jsonl(tmp_path / "responses.jsonl", ROWS), tmp_path / "killed"
    flags = [
        "--responses",
        source,
        "--definition",
        tmp_path / "base.toml",
        "--scale",
        "0..5",
        "--out",
        killed,
    ]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with subprocess.Popen([AGREEMENT, "tune", tmp_path / "grades.csv", *flags]) as process:
        try:
            while len(list(killed.glob("checkpoints/*/trainer_state.json"))) < 2:
                assert process.poll() is None
                time.sleep(0.01)
        finally:
            process.kill()
    assert not (killed / "judge.toml").exists()
    (killed / "checkpoints/checkpoint-9999").mkdir()  # as if killed while saving
    n_saved = int(last_checkpoint(killed / "checkpoints").rpartition("-")[2])
    with pytest.raises(ag.RatingsError, match=r"seed.*--overwrite"):
        tune_judge(matrix(), ROWS, judge(tiny_model), killed, rng=1)

    steps = []
    with register_optimizer_step_post_hook(lambda *_: steps.append(1)):
        tune_judge(matrix(), ROWS, judge(tiny_model), tmp_path / "whole", progress=False)
        n_whole = len(steps)
        for _ in range(2):  # the second time there is nothing left to do
            tune_judge(matrix(), ROWS, judge(tiny_model), killed, progress=False)
    assert len(steps) - n_whole == n_whole - n_saved
    whole, resumed = (
        load_file(folder / "adapter/adapter_model.safetensors") for folder in (tmp_path / "whole", killed)
    )
    assert all(resumed[name] == pytest.approx(whole[name], abs=1e-6) for name in whole)


@pytest.mark.llm
@pytest.mark.parametrize(
    ("stage", "message"), [("__init__", "model.*memory"), ("train", "--gradient-accumulation")]
)
def test_running_out_of_memory_is_a_plain_error(torch, tiny_model, tmp_path, monkeypatch, stage, message):
    def fail(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(f"transformers.Trainer.{stage}", fail)
    with pytest.raises(ag.RatingsError, match=message):
        tune_judge(matrix(), ROWS, judge(tiny_model), tmp_path, progress=False)


def test_a_split_or_definition_of_a_later_release_is_refused(tmp_path):
    (tmp_path / "split.json").write_text('{"version": 2}')
    (tmp_path / "judge.toml").write_text("version = 2")
    with pytest.raises(ag.RatingsError, match=r"split.json .*version 2"):
        load_split(tmp_path / "split.json", matrix())
    with pytest.raises(ag.RatingsError, match=r"judge.toml .*version 2"):
        ag.JudgeDefinition.load(tmp_path / "judge.toml")
