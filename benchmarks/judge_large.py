"""A model of real size on a CUDA card: speed, memory, and what happens when memory runs out.

Run: python -m benchmarks.judge_large [--size 32B]. The model has Qwen3's shape, random weights and SmolLM2's
tokenizer, so its scores mean nothing. It is written to the temporary folder, at 2 GB for a billion weights.
"""

import argparse
import gc
import sys
import tempfile
import time
import traceback
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, Qwen3Config

import agreement as ag
from agreement.judges import RunOptions, build_calls
from agreement.judges.backends import LocalBackend
from agreement.matrix import read_log
from benchmarks.judge_local import rubric_calls
from support.scripted import outcomes
from support.tiny import SMALL_MODEL, simulated_task

GIB = 2**30
SHAPE = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
SIZES = {"8B": (4096, 12288, 36, 32), "32B": (5120, 25600, 64, 64)}


def save_random_model(size: str, folder: Path) -> None:
    shape = dict(zip(SHAPE, SIZES[size], strict=True))
    config = Qwen3Config(**shape, num_key_value_heads=8, max_position_embeddings=40960)
    with torch.device("cuda"):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder, max_shard_size="4GB")
    AutoTokenizer.from_pretrained(SMALL_MODEL).save_pretrained(folder)


def weight_bytes(model: Path) -> int:
    return sum(file.stat().st_size for file in model.glob("*.safetensors"))


def free_memory() -> int:
    gc.collect()
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info()[0]


@contextmanager
def only_free(n_bytes: int):
    """Fill the rest of the card, so that memory truly runs out."""
    ballast = torch.empty(max(free_memory() - n_bytes, 0), dtype=torch.uint8, device="cuda")
    yield
    del ballast


def plain_judge(model: Path) -> ag.JudgeDefinition:
    return ag.JudgeDefinition(model=model, user="{{ response }}", scale="0..5", scoring="likelihood")


def long_text(start: str, n_tokens: int) -> str:
    return start + " and" * n_tokens


def tune(model: Path, out: Path, **options) -> ag.JudgeDefinition:
    """Tune for one epoch, on examples of nearly the recipe's 4,096 tokens."""
    rows, table = simulated_task(n_cases=10, per_case=3)
    rows = [{**row, "response": long_text(row["response"], 4000)} for row in rows]
    return ag.tune_judge(
        ag.rater_matrix(table, scale="0..5"), rows, plain_judge(model), out, epochs=1, **options
    )


def refused(work) -> bool:
    try:
        work()
    except ag.RatingsError as error:
        print(f"refused: {error}")
        return "memory" in str(error)
    return False


def throughput(model: Path, _: Path) -> bool:
    answered = True
    for scoring, temperature, count in [("likelihood", 0, 256), ("generate", 0, 64), ("generate", 1, 64)]:
        settings = {"scoring": scoring, "temperature": temperature, "max_tokens": 16}
        definition = ag.JudgeDefinition.load("r-idea", model=model, **settings)
        backend, calls = (
            LocalBackend(definition, RunOptions(device="cuda", batch_size=32)).open(),
            rubric_calls(definition, count),
        )
        began = time.perf_counter()
        replies = [reply for _, reply in backend.answer(calls)]
        print(f"{scoring}, temperature {temperature}: {count / (time.perf_counter() - began):.1f} calls/s")
        answered &= all(
            reply.completion_tokens or np.isfinite(reply.log_likelihoods).all() for reply in replies
        )
        del backend
        free_memory()
    return answered


def scoring_in_little_memory(model: Path, _: Path) -> bool:
    """With 2 GiB to spare, the batch must shrink, and only the one huge prompt may fail."""
    lengths = {**{f"r{n}": 2000 + n for n in range(16)}, "huge": 40000}
    rows = [{"item": item, "response": long_text(item, length)} for item, length in lengths.items()]
    backend = LocalBackend(plain_judge(model), RunOptions(device="cuda", batch_size=32)).open()
    before = torch.cuda.memory_stats()["num_ooms"]
    with only_free(2 * GIB):
        replies = {call.item: reply for call, reply in backend.answer(build_calls(rows, plain_judge(model)))}
    failed = {item: reply.detail for item, reply in replies.items() if reply.reason}
    print(f"memory ran out {torch.cuda.memory_stats()['num_ooms'] - before} times; failed: {failed}")
    return len(replies) == len(rows) and failed == {"huge": "out of memory"}


def tuning(model: Path, folder: Path) -> bool:
    tuned = tune(model, folder / "tuned")
    free_memory()
    rows = simulated_task(n_cases=2, per_case=4)[0]
    return ag.run_judge(rows, tuned, folder / "tuned.jsonl").exists()


def tuning_in_4bit(model: Path, folder: Path) -> bool:
    """QLoRA must fit where the original weights alone would not."""
    with only_free(weight_bytes(model) * 9 // 10):
        tuned = tune(model, folder / "qlora", load_in_4bit=True)
    free_memory()
    rows = simulated_task(n_cases=2, per_case=4)[0]
    return ag.run_judge(rows, tuned, folder / "qlora.jsonl", load_in_4bit=True).exists()


def tuning_in_little_memory(model: Path, folder: Path) -> bool:
    with only_free(weight_bytes(model) + 3 * GIB):
        return refused(lambda: tune(model, folder / "tight", gradient_accumulation=1))


def tuning_a_model_too_large(model: Path, folder: Path) -> bool:
    with only_free(weight_bytes(model) // 2):
        return refused(lambda: tune(model, folder / "large"))


def scoring_a_model_too_large(model: Path, folder: Path) -> bool:
    """The part that the card cannot hold must stay in CPU memory, change no score, and be on record."""
    rows, tuned = simulated_task(n_cases=2, per_case=4)[0], folder / "tuned/judge.toml"
    judge = tuned if tuned.exists() else plain_judge(model)
    whole = outcomes(ag.run_judge(rows, judge, folder / "whole.jsonl"))
    with only_free(weight_bytes(model) * 3 // 4):
        run = ag.run_judge(rows, judge, folder / "split.jsonl")
    gap = max(abs(outcome.expected - whole[item].expected) for item, outcome in outcomes(run).items())
    backend = read_log(run).start.backend
    print(f"{backend}: expected scores differ by at most {gap:.2g}")
    return gap < 0.01 and "CPU" in backend


CHECKS = [
    throughput,
    scoring_in_little_memory,
    tuning,
    tuning_in_4bit,
    tuning_in_little_memory,
    tuning_a_model_too_large,
    scoring_a_model_too_large,
]


def main() -> int:
    checks = {check.__name__: check for check in CHECKS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="8B")
    parser.add_argument("--checks", nargs="+", choices=checks, default=list(checks))
    given = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("there is no CUDA card here, so nothing was checked")
    passed = []
    with tempfile.TemporaryDirectory() as name:
        model = Path(name, "model")
        save_random_model(given.size, model)
        print(f"{weight_bytes(model) / GIB:.1f} GiB of weights on {torch.cuda.get_device_name()}")
        for check in given.checks:
            free_memory()
            torch.cuda.reset_peak_memory_stats()
            began = time.perf_counter()
            try:
                passed.append(checks[check](model, Path(name)))
            except Exception:
                traceback.print_exc()
                passed.append(False)
            seconds, peak = time.perf_counter() - began, torch.cuda.max_memory_allocated() / GIB
            print(
                f"{check}: {'passed' if passed[-1] else 'FAILED'} in {seconds:.0f} s, at most {peak:.1f} GiB"
            )
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main())
