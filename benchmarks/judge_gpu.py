"""The GPU checks: the same scores as on the CPU, throughput, and tuning.

Run: python -m benchmarks.judge_gpu. With `--device cpu` it compares the CPU with itself, which tries the
checks and says nothing about a GPU.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import agreement as ag
from agreement.judges import RunOptions
from agreement.judges.backends import LocalBackend, pick_device
from benchmarks import tuning
from benchmarks.judge_local import rubric_calls
from support.tiny import SMALL_MODEL

# In any level's probability. The GPU computes in half precision, and the CPU in float32.
TOLERANCE = 0.05
N_COMPARED = 8


def probabilities(backend: LocalBackend, calls: list) -> np.ndarray:
    replies = {call.key: reply for call, reply in backend.answer(calls)}
    likelihoods = np.exp([replies[call.key].log_likelihoods for call in calls])
    return likelihoods / likelihoods.sum(axis=1, keepdims=True)


def same_scores(device: str) -> bool:
    definition = ag.JudgeDefinition.load("r-idea", model=SMALL_MODEL, scoring="likelihood")
    calls = rubric_calls(definition, N_COMPARED)
    on_cpu, on_device = (
        probabilities(LocalBackend(definition, RunOptions(device=name, batch_size=size)).open(), calls)
        for name, size in [("cpu", 2), (device, N_COMPARED)]
    )
    gap, same = np.abs(on_cpu - on_device).max(), (on_cpu.argmax(axis=1) == on_device.argmax(axis=1)).sum()
    print(f"{same} of {len(calls)} scores as on the CPU; probabilities differ by at most {gap:.2g}")
    return bool(gap <= TOLERANCE)


def throughput(device: str, count: int) -> bool:
    answered = True
    for scoring in ("likelihood", "generate"):
        definition = ag.JudgeDefinition.load("r-idea", model=SMALL_MODEL, scoring=scoring, max_tokens=16)
        backend, calls = (
            LocalBackend(definition, RunOptions(device=device, batch_size=32)).open(),
            rubric_calls(definition, count),
        )
        began = time.perf_counter()
        replies = [reply for _, reply in backend.answer(calls)]
        print(f"{scoring} ({backend.description}): {count / (time.perf_counter() - began):.1f} calls/s")
        answered &= all(reply.text or reply.log_likelihoods for reply in replies)
    return answered


def tuning_works(device: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        return tuning.held_out_qwk(Path(folder), [0], device)["tuned, seed 0"] > tuning.TARGET


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "mps", "cpu"])
    wanted = parser.parse_args().device
    try:
        device = pick_device(wanted)
    except ag.RatingsError as error:
        parser.error(str(error))
    if device == "cpu" and wanted is None:
        parser.error("there is no GPU here, so nothing was checked")
    passed = {
        "same scores": same_scores(device),
        "throughput": throughput(device, 4 if device == "cpu" else 256),
        "tuning": tuning_works(device),
    }
    for name, ok in passed.items():
        print(f"{name} on {device}: {'passed' if ok else 'FAILED'}")
    return not all(passed.values())


if __name__ == "__main__":
    sys.exit(main())
