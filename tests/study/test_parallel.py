"""Work spread over other processes."""

import os
import time
from functools import partial

import psutil
import pytest

from agreement.study.parallel import in_parallel


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)


def test_outcomes_keep_their_order_and_progress_comes_back(tmp_path):
    def job(number, progress):
        progress("half", 0.5)
        while not (tmp_path / "seen").exists():
            time.sleep(0.05)
        return number, os.getpid(), os.environ["LOKY_MAX_CPU_COUNT"]

    def progress(label, share):
        shares.append(share)
        if share == 0.5:
            (tmp_path / "seen").touch()

    shares = []
    numbers, processes, cores = zip(
        *in_parallel({"a": partial(job, 1), "b": partial(job, 2)}, "", progress), strict=True
    )
    assert (numbers, cores) == ((1, 2), ("1", "1"))
    assert len({os.getpid(), *processes}) == 3
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)


def test_a_failure_ends_the_other_jobs(tmp_path):
    def slow(progress):
        (tmp_path / str(os.getpid())).touch()
        time.sleep(120)

    def failing(progress):
        while not any(tmp_path.iterdir()):
            time.sleep(0.05)
        raise KeyError("wrong")

    with pytest.raises(KeyError, match="wrong"):
        in_parallel({"a": slow, "b": failing}, "", lambda *_: None)
    assert not psutil.pid_exists(int(next(tmp_path.iterdir()).name))
