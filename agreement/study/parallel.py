"""Slow work on each task or criterion, spread over the cores."""

import os
import signal
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from agreement.core import Progress

Outcome = TypeVar("Outcome")

_POLL_SECONDS = 0.5


def share_of(progress: Progress, name: str, names: Sequence[str]) -> Progress:
    """Give one of several tasks, which run in turn, its own part of the progress."""
    prefix = f"{name}: " if len(names) > 1 else ""
    return lambda label, share: progress(prefix + label, (names.index(name) + share) / len(names))


def in_parallel(
    jobs: Mapping[str, Callable[[Progress], Outcome]], label: str, progress: Progress
) -> list[Outcome]:
    """Run the jobs in other processes, since a small model's sampler holds the interpreter's lock."""
    import joblib

    workers, finished = min(len(jobs), joblib.cpu_count()), threading.Event()
    if workers == 1:
        return [job(share_of(progress, name, list(jobs))) for name, job in jobs.items()]
    pool = joblib.Parallel(
        workers, batch_size=1, max_nbytes=None, initializer=_start, initargs=(joblib.cpu_count() // workers,)
    )
    with tempfile.TemporaryDirectory() as folder:
        # One byte for each job: the percentage that is done.
        board = Path(folder, "progress")
        board.write_bytes(bytes(len(jobs)))

        def watch() -> None:
            while not finished.wait(_POLL_SECONDS):
                progress(label, float(np.fromfile(board, np.uint8).mean()) / 100)

        progress(label, 0)
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            outcomes = list(
                pool(joblib.delayed(_run)(job, board, place) for place, job in enumerate(jobs.values()))
            )
        finally:
            finished.set()
            watcher.join()
    progress(label, 1)
    return outcomes


def _start(cores: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's, which then ends its workers
    os.environ["LOKY_MAX_CPU_COUNT"] = str(cores)


def _run(job: Callable[[Progress], Outcome], board: Path, place: int) -> Outcome:
    def post(_: str, share: float) -> None:
        with board.open("r+b") as file:
            file.seek(place)
            file.write(bytes([int(100 * share)]))

    outcome = job(post)
    post("", 1)
    return outcome
