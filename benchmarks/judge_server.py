"""Throughput against a loopback server with a fixed latency, as a share of concurrency / latency.

Run: python -m benchmarks.judge_server. The target is 90%.
"""

import sys
import tempfile
import time
from pathlib import Path

from support.scripted import by_number, serving

TARGET = 0.9
SECONDS = 30
SETTINGS = [(8, 0.25), (32, 1.0), (128, 2.0)]


def share_of_ideal(concurrency: int, latency: float, rounds: int, out: Path) -> float:
    """Time all of `run_judge`: rendering, calls, parsing and writing."""

    def slowly(request):
        time.sleep(latency)
        return by_number(request)

    with serving(slowly) as server:
        began = time.perf_counter()
        scored = server.run(out, concurrency * rounds, concurrency=concurrency)
        elapsed = time.perf_counter() - began
    assert sum(outcome.score is not None for outcome in scored.values()) == concurrency * rounds
    return rounds * latency / elapsed


def main() -> int:
    shares = []
    with tempfile.TemporaryDirectory() as folder:
        share_of_ideal(1, 0, 1, Path(folder, "imports.jsonl"))
        for concurrency, latency in SETTINGS:
            rounds = round(SECONDS / latency)
            shares.append(share_of_ideal(concurrency, latency, rounds, Path(folder, f"{concurrency}.jsonl")))
            rate = shares[-1] * concurrency / latency
            print(f"{concurrency} in flight, {latency} s each: {rate:.1f} calls/s, {shares[-1]:.1%} of ideal")
    return min(shares) < TARGET


if __name__ == "__main__":
    sys.exit(main())
