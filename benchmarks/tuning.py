"""Held-out QWK before and after tuning SmolLM2-135M-Instruct on a simulated task, through the commands.

Run: python -m benchmarks.tuning [--seeds 0 1 2]. The target is above 0.7. The recipe's learning rate is
meant for a 32B model and many more steps, so this uses five times as much.
"""

import argparse
import json
import resource
import sys
import tempfile
from pathlib import Path

import agreement as ag
from support.commands import agreement, write_jsonl
from support.tiny import SMALL_MODEL, simulated_task

TARGET = 0.7
LEARNING_RATE = 1e-3


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def held_out_qwk(
    folder: Path, seeds: list[int], device: str, rate: float = LEARNING_RATE
) -> dict[str, float]:
    """Tune once for each seed, and print each judge's agreement with the panel on the held-out cases."""
    rows, table = simulated_task(n_cases=40, per_case=6)
    grades, responses, base = (
        folder / "grades.csv",
        write_jsonl(folder / "responses.jsonl", rows),
        folder / "base.toml",
    )
    table.to_csv(grades, index=False)
    ag.JudgeDefinition(
        model=SMALL_MODEL, system="Grade 0-5.", user="{{ response }}", scale="0..5", scoring="likelihood"
    ).save(base)
    judges = {"untuned": base}
    for seed in seeds:
        began, out = cpu_seconds(), folder / f"seed-{seed}"
        flags = [
            "--responses",
            responses,
            "--definition",
            base,
            "--seed",
            seed,
            "--device",
            device,
            "--out",
            out,
        ]
        done = agreement("tune", grades, "--scale", "0..5", "--learning-rate", rate, *flags)
        print(
            *done.stdout.splitlines()[-3:-1],
            f"Tuning took {cpu_seconds() - began:.0f} CPU seconds.",
            flush=True,
        )
        judges[f"tuned, seed {seed}"] = out / "judge.toml"

    held_out = json.loads((out / "split.json").read_text())["held_out_cases"]
    unseen = write_jsonl(folder / "held-out.jsonl", [row for row in rows if row["case"] in held_out])
    ratings, found = ag.read_ratings(grades, scale="0..5").select(cases=held_out), {}
    for number, (name, definition) in enumerate(judges.items()):
        run = folder / f"run-{number}.jsonl"
        agreement("judge", unseen, "--definition", definition, "--device", device, "--out", run)
        comparison = ag.compare_judge(ratings.with_judge(run, name), name)
        print(f"{name}: {comparison.judge.cite()}", flush=True)
        found[name] = comparison.judge.value
    print(f"simulated physicians: {comparison.panel.cite()}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--learning-rate", type=float, default=LEARNING_RATE)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        found = held_out_qwk(Path(folder), given.seeds, "cpu", given.learning_rate)
    return not all(value > TARGET for name, value in found.items() if name != "untuned")


if __name__ == "__main__":
    sys.exit(main())
