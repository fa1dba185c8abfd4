"""Making a report in a process of its own, so that it can be stopped at any moment."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from agreement.app import wording, worker
from agreement.core import Fault

_GRACE_SECONDS = 2
# joblib clears up after a stopped worker, and would call that a leak in the terminal.
_QUIET_CLEARING = "-Wignore:resource_tracker"


@dataclass(frozen=True)
class State:
    phase: Literal["working", "done", "stopped", "failed"] = "working"
    step: str = ""
    share: float = 0
    minutes_left: int = 0  # of the rater model; 0 while that is unknown
    # The newest report that is whole, and whether the rater model is in it.
    folder: Path | None = None
    has_model: bool = False
    says_why_no_model: bool = False
    # From each code in the report to the rater whom it stands for.
    rater_codes: Mapping[str, str] = field(default_factory=dict)
    faults: tuple[Fault, ...] = ()


class Job:
    """Starts at once. `state` is replaced as the worker reports."""

    def __init__(self, study: Path, folder: Path) -> None:
        self.state, self._is_stopping = State(), False
        # -P keeps the current folder off the import path. In its own session, Ctrl-C reaches it only through `stop`.
        command = [sys.executable, "-P", _QUIET_CLEARING, "-m", worker.__name__, str(study), str(folder)]
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            # A worker that is stopped cannot clear up, so its temporary files go with the uploads.
            env=os.environ | {"TMPDIR": str(folder)},
            start_new_session=True,
        )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def stop(self) -> None:
        """End the worker and all that it started, and wait until they are gone."""
        if self._listener.is_alive():
            self._is_stopping = True
            _end_group(self._process)
            self._listener.join()

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for news in map(json.loads, lines):
                if "folder" in news:
                    news["folder"] = Path(news["folder"])
                if "faults" in news:
                    news["faults"] = tuple(Fault(*fault) for fault in news["faults"])
                self.state = replace(self.state, **news)
        self._process.wait()
        _end_group(self._process)  # a worker that was killed leaves its own workers
        if self.state.phase == "working" and self._is_stopping:
            self.state = replace(self.state, phase="stopped")
        elif self.state.phase == "working":
            self.state = replace(self.state, phase="failed", faults=(wording.UNFORESEEN,))


def _end_group(leader: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(leader.pid)], capture_output=True)
        return
    # Either error says that no one is left in the group.
    with suppress(ProcessLookupError, PermissionError):
        # Asked first, since joblib has a process that outlasts this in order to free the others' semaphores.
        os.killpg(leader.pid, signal.SIGTERM)
        deadline = time.monotonic() + _GRACE_SECONDS
        while time.monotonic() < deadline:
            time.sleep(0.02)
            os.killpg(leader.pid, 0)
        os.killpg(leader.pid, signal.SIGKILL)
