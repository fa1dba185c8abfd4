"""Appending to a run file: one writer at a time, and never mixing two judges."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import filelock

from agreement.core import RatingsError, counted, listed
from agreement.judges.definition import JudgeDefinition, definition_hash
from agreement.judges.prompts import Call
from agreement.matrix import Header, Outcome, RunLog, Start, encode_line, read_log

_SYNC_SECONDS = 10.0
_NEW_FILE = "Write to a new file with --out"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Hold a lock that the system frees if the process dies."""
    target = path.resolve()
    if not target.parent.is_dir():
        raise RatingsError(f"cannot write {path}: its folder does not exist", "Create the folder first.")
    lock = filelock.FileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout as error:
        raise RatingsError(
            f"another process is writing {path}", "Wait for it, or give each process its own --out."
        ) from error
    except OSError as error:
        raise RatingsError(f"cannot write {path}: {error.strerror}", "Choose another place.") from error
    try:
        yield
    finally:
        lock.release()


def earlier_run(path: Path, definition: JudgeDefinition, calls: Sequence[Call]) -> RunLog:
    """Read what the file already holds, and refuse it unless these calls continue the same run."""
    log = read_log(path) if path.exists() else RunLog(path)
    if log.header is None or not log.outcomes:
        return RunLog(path)
    if bool(log.header.probe) != bool(calls[0].probe):
        held = "a probe" if log.header.probe else "a judge's run"
        raise RatingsError(f"{path} holds {held}, and the two kinds do not mix", f"{_NEW_FILE}.")
    if log.header.definition_hash != definition_hash(definition):
        stored, wanted = log.header.definition, definition.model_dump(mode="json")
        differing = [key for key in wanted if key != "name" and stored.get(key) != wanted[key]]
        raise RatingsError(
            f"{path} was written by another judge definition, which differs in "
            f"{listed(differing) or 'the files of its model or adapter'}",
            f"{_NEW_FILE}, or restore the definition.",
        )
    if definition.name not in (None, log.header.name):
        raise RatingsError(f"{path} names its judge {log.header.name!r}", f"{_NEW_FILE}, or keep that name.")
    expected = {
        outcome.probe.edit: outcome.probe.expect for outcome in log.outcomes.values() if outcome.probe
    }
    for mark in (call.probe for call in calls if call.probe):
        if expected.get(mark.edit, mark.expect) != mark.expect:
            raise RatingsError(
                f"in {path} the edit {mark.edit!r} expects {expected[mark.edit]!r}",
                f"{_NEW_FILE}, or restore that.",
            )
    hashes = {key[:2]: outcome.input_hash for key, outcome in log.outcomes.items()}
    if altered := dict.fromkeys(
        call.item for call in calls if hashes.get(call.key[:2], call.input_hash) != call.input_hash
    ):
        raise RatingsError(
            f"the text of {counted(len(altered), 'item')} has changed since {path} was written: "
            f"{listed(altered, 5)}",
            f"{_NEW_FILE}, or restore the text.",
        )
    return log


class RunWriter:
    """Appends outcomes. The file is touched only once there is one, so a false start leaves nothing."""

    def __init__(self, log: RunLog, definition: JudgeDefinition, start: Start, is_probe: bool) -> None:
        self._log, self._start = log, start
        self._header = Header(
            name=definition.rater,
            date=start.date,
            definition_hash=definition_hash(definition),
            definition=definition.model_dump(mode="json"),
            probe=is_probe or None,
        )
        self._served = next((done.served_model for done in log.outcomes.values() if done.served_model), None)
        self._file: BinaryIO | None = None
        self._synced = time.monotonic()

    def append(self, outcome: Outcome) -> None:
        self._served = self._served or outcome.served_model
        if outcome.served_model not in (None, self._served):
            raise RatingsError(
                f"this run was answered by {self._served!r}, and now {outcome.served_model!r} answers",
                f"{_NEW_FILE}, or go back to the first model.",
            )
        try:
            self._write(encode_line(outcome))
        except OSError as error:
            raise RatingsError(
                f"cannot write {self._log.path}: {error.strerror}",
                "Mend that; the same command then resumes.",
            ) from error
        self._log.outcomes[outcome.key] = outcome

    def _write(self, line: bytes) -> None:
        if self._file is None:
            self._file = self._open()
        self._file.write(line)
        self._file.flush()  # enough to outlive the process; the sync is against losing the machine
        if time.monotonic() - self._synced > _SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced = time.monotonic()

    def _open(self) -> BinaryIO:
        file = self._log.path.open("a+b")
        file.truncate(self._log.whole_bytes)
        if self._log.header is None:
            file.write(encode_line(self._header))
        else:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                file.write(b"\n")
        file.write(encode_line(self._start))
        return file

    def close(self) -> None:
        if self._file is not None:
            os.fsync(self._file.fileno())
            self._file.close()
