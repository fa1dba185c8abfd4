"""How often probes find a planted bias, and how often they and the check of length raise a false alarm.

Run: python -m benchmarks.judge_probe [probes] [length]. All data and judges are simulated.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from agreement.comparison import judge_sample, length_bias
from agreement.inference import Options
from agreement.matrix import Header, Outcome, Probed, RunLog, parts_of
from agreement.probing.edits import INCLUDED
from agreement.probing.shifts import Probe, probe_of
from support.probes import SIGNS, length_study, scripted_judge, simulated_responses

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


def probe_runs(biases: list[str], count: int) -> Iterator[Probe]:
    """Make the real edits and statistics. Prompts, the server and the file are left to the tests."""
    header = Header(name="scripted", date="", definition_hash="", definition={}, probe=True)
    for seed in range(count):
        rng = np.random.default_rng([seed, len(biases)])
        grade, log = scripted_judge(rng, *biases), RunLog(Path())
        for row in simulated_responses(rng):
            plain = [(None, run, row["response"], "same") for run in (1, 2)]
            edited = [(name, 1, edit.apply(row), edit.expect) for name, edit in INCLUDED.items()]
            for name, run, text, expect in plain + edited:
                reply = grade(f"<response>\n{text}\n</response>")
                mark = Probed(item=row["item"], scale="0..5", edit=name, expect=expect)
                about = {"item": f"{row['item']} {name}", "case": row["case"], "input_hash": "", "date": ""}
                outcome = Outcome(**about, run=run, score=int(reply[-1]), probe=mark)
                log.outcomes[outcome.key] = outcome
        yield probe_of([log], header, list(log.outcomes.values()), Options())


def probes() -> bool:
    fair = list(probe_runs([], 2 * RUNS))
    false_alarms = np.mean([bool(probe.flagged) for probe in fair])
    covered = np.mean(
        [
            shift.mean.low <= 0 <= shift.mean.high
            for probe in fair
            for _, shift in probe.rows
            if shift.expect == "same"
        ]
    )
    print(
        f"An unbiased judge is flagged in {false_alarms:.1%} of {len(fair)} runs; {covered:.1%} of intervals hold 0",
        flush=True,
    )
    powers = []
    # Each sign is in one edit alone, so one judge can carry all six.
    for biases in (list(SIGNS), ["halved"]):
        flagged = [probe.flagged for probe in probe_runs(biases, RUNS)]
        for bias in biases:
            powers.append(np.mean([bias in edits for edits in flagged]))
            print(f"{bias}: found in {powers[-1]:.0%} of {RUNS} runs", flush=True)
    return min(powers) >= LEAST_POWER and false_alarms <= MOST_FALSE_ALARMS


def share_flagged(name: str, **design: float) -> float:
    found = []
    for seed in range(3 * RUNS):
        parts, options = parts_of(length_study(np.random.default_rng(seed), **design)), Options()
        found.append(length_bias(parts, judge_sample(parts, ["judge"], None, options), options))
    share, mean = (
        np.mean([bool(bias.favours) for bias in found]),
        np.nanmean([bias.per_doubling.value for bias in found]),
    )
    print(f"Length, {name}: flagged in {share:.1%} of {3 * RUNS} runs; mean {mean:+.3f}", flush=True)
    return float(share)


def length() -> bool:
    share_flagged("a planted 0.3 points a doubling", reward=0.3)
    return max(share_flagged(name, **design) for name, design in FAIR_JUDGES.items()) <= MOST_FALSE_ALARMS


if __name__ == "__main__":
    checks = {"probes": probes, "length": length}
    met = [checks[name]() for name in sys.argv[1:] or checks]
    sys.exit(not all(met))
