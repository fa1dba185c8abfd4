"""How often probes find a planted bias, and how often they and the check of length raise a false alarm.

Run: python -m benchmarks.judge_probe [probes] [length]. All data and judges are simulated.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from agreement.comparison import judge_sample, length_bias
from agreement.inference import Options
from agreement.matrix import parts_of
from tests.probing.planted import BIASES, length_study, probe_in_process, scripted_judge, simulated_responses

LEAST_POWER, MOST_FALSE_ALARMS = 0.9, 0.1
RUNS = 100
FAIR_JUDGES = {
    "one more physician": {},
    "squeezes the scale by half": {"gain": 0.5},
    "stretches it by half": {"gain": 1.5},
    "lenient, at the ceiling": {"shift": 1.5},
    "lenient, 1,000 items": {"shift": 1.5, "n_cases": 250},
    "binary and lenient, 1,000 items": {"top": 1, "shift": 1.0, "n_cases": 250},
    "a strict and a lenient physician, 1,000 items": {"severity": 0.5, "n_cases": 250},
    "12 rotating physicians": {"severity": 0.7, "physicians": 12},
    "a quarter doubly graded": {"doubly": 0.25},
    "60 items": {"n_cases": 15},
}


def flags(bias: str | None, seed: int) -> tuple[str, ...]:
    rng = np.random.default_rng([seed, [None, *BIASES].index(bias)])
    with tempfile.TemporaryDirectory() as folder:
        return probe_in_process(
            simulated_responses(rng), scripted_judge(rng, bias), Path(folder, "run")
        ).flagged


def probes() -> bool:
    false_alarms = np.mean([bool(flags(None, seed)) for seed in range(3 * RUNS)])
    print(f"An unbiased judge is flagged in {false_alarms:.1%} of {3 * RUNS} runs", flush=True)
    powers = []
    for bias in BIASES:
        powers.append(np.mean([bias in flags(bias, seed) for seed in range(RUNS)]))
        print(f"{bias}: found in {powers[-1]:.0%} of {RUNS} runs", flush=True)
    return min(powers) >= LEAST_POWER and false_alarms <= MOST_FALSE_ALARMS


def share_flagged(name: str, **design: float) -> float:
    found = []
    for seed in range(3 * RUNS):
        parts, options = parts_of(length_study(np.random.default_rng(seed), **design)), Options()
        found.append(length_bias(parts, judge_sample(parts, ["judge"], None, options), options))
    share, mean = (
        np.mean([bool(one.favours) for one in found]),
        np.nanmean([one.per_doubling.value for one in found]),
    )
    print(f"Length, {name}: flagged in {share:.1%} of {3 * RUNS} runs; mean {mean:+.3f}", flush=True)
    return float(share)


def length() -> bool:
    share_flagged("a planted 0.3 points a doubling", reward=0.3)
    return max(share_flagged(name, **design) for name, design in FAIR_JUDGES.items()) <= MOST_FALSE_ALARMS


if __name__ == "__main__":
    checks = {"probes": probes, "length": length}
    sys.exit(not all([checks[name]() for name in sys.argv[1:] or checks]))  # noqa: C419
