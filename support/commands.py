"""Running the `agreement` command, and real servers, from tests and benchmarks."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

AGREEMENT = str(Path(sys.executable).with_name("agreement"))


def agreement(*arguments, check=True):
    done = subprocess.run([AGREEMENT, *map(str, arguments)], capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stderr
    return done


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@contextmanager
def running(command, port, log):
    """Start a server on loopback, and give its address once it is healthy."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with (
        log.open("w") as output,
        subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, env=os.environ | {"OMP_NUM_THREADS": "1"}
        ) as process,
    ):
        try:
            deadline = time.monotonic() + 300
            while True:
                try:
                    direct.open(f"http://127.0.0.1:{port}/health", timeout=5).close()
                    break
                except OSError:
                    assert process.poll() is None, log.read_text()
                    assert time.monotonic() < deadline, log.read_text()
                    time.sleep(0.3)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()
