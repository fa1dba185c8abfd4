"""Appending to a run file: one writer at a time, and never mixing two judges."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

import filelock

from agreement.core import RatingsError, check_writable, counted, listed
from agreement.judges.backends import Backend, RunOptions, neutral_fields
from agreement.judges.definition import JudgeDefinition, changed, definition_hash, judge_hash
from agreement.judges.prompts import Call
from agreement.matrix import Header, Outcome, RunLog, Start, encode_line, read_log

_SYNC_SECONDS = 10.0
_BATCH = "batch files"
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
        with suppress(OSError):  # Windows refuses, and removes it on release
            Path(lock.lock_file).unlink()
        lock.release()


def earlier_run(
    path: Path,
    definition: JudgeDefinition,
    calls: Sequence[Call],
    server: str | None,
    options: RunOptions,
    inputs: Sequence[Path] = (),
) -> RunLog:
    """Read what the file already holds, and refuse it unless these calls continue the same run.

    With `overwrite`, a file that cannot be continued is started again. `server` is None for this process.
    """
    log = None
    try:
        log = read_log(path) if path.exists() else RunLog(path)
        if log.header is None or not log.outcomes:
            return RunLog(path)
        _check_same_run(log, log.header, definition, calls)
        if not options.same_judge:
            _check_same_server(log, server)
    except RatingsError as error:
        if log is None:  # a run file is this function's own output, even once an analysis has read it
            check_writable([path], inputs=inputs, overwrite=True)
        if not options.overwrite:
            fault = error.faults[0]
            raise RatingsError(fault.problem, f"{fault.fix} --overwrite discards what it holds.") from error
        return RunLog(path)
    return log


def recorded_server(options: RunOptions, *, is_batch: bool = False) -> str | None:
    """Say where the calls go, as the run file records it."""
    if (address := options.address) is None:
        return _BATCH if is_batch else None
    return str(options.key(address).redacted(address.without_secrets))


def fields_left_out(log: RunLog, definition: JudgeDefinition) -> set[str]:
    """Return the request fields that this run goes without, so that all its scores have the same settings."""
    # Version 1 left these to the server.
    unsent = neutral_fields(definition) if log.header and log.header.version == 1 else ()
    outcomes = [
        outcome for outcome in log.outcomes.values() if outcome.score is not None
    ] or log.outcomes.values()
    return {*unsent, *(name for outcome in outcomes for name in outcome.left_out or ())}


def _check_same_server(log: RunLog, server: str | None) -> None:
    if (start := log.start) is None:
        return
    is_unrecorded = start.backend == "server" and start.server is None  # as in version 1
    if (server is not None) if is_unrecorded else (server == start.server):
        return
    if server == _BATCH and start.server:
        raise RatingsError(
            f"{log.path} was scored through {start.server}, and the batch names no server",
            "Give the same --url; nothing is sent to it. For the same judge elsewhere, add --same-judge.",
        )
    before = start.server or ("a server" if start.backend == "server" else "this machine")
    raise RatingsError(
        f"{log.path} was scored through {before}, and would now go on through {server or 'this machine'}",
        "If it is the same judge, add --same-judge (same_judge=True). If not, give another --out.",
    )


def _check_same_run(log: RunLog, header: Header, definition: JudgeDefinition, calls: Sequence[Call]) -> None:
    path = log.path
    if bool(header.probe) != any(call.probe for call in calls):
        held = "a probe" if header.probe else "a judge's run"
        raise RatingsError(f"{path} holds {held}, and the two kinds do not mix", f"{_NEW_FILE}.")
    # A larger max_tokens changes no reply that had finished.
    if isinstance(limit := header.definition.get("max_tokens"), int) and limit < definition.max_tokens:
        definition = changed(definition, max_tokens=limit)
    if header.definition_hash != definition_hash(definition):
        stored, wanted = header.definition, definition.model_dump(mode="json")
        differing = [key for key in wanted if key != "name" and stored.get(key) != wanted[key]]
        raise RatingsError(
            f"{path} was written by another judge definition, which differs in "
            f"{listed(differing) or 'the files of its model or adapter'}",
            f"{_NEW_FILE}, or restore the definition.",
        )
    if definition.name not in (None, header.name):
        raise RatingsError(f"{path} names its judge {header.name!r}", f"{_NEW_FILE}, or keep that name.")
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


class RunWriter:
    """Appends outcomes. The file is touched only once there is one, so a false start leaves nothing."""

    def __init__(
        self,
        log: RunLog,
        definition: JudgeDefinition,
        backend: Backend,
        server: str | None,
        calls: Sequence[Call],
        shard: tuple[int, int] = (1, 1),
    ) -> None:
        self._log = log
        self._start = Start(
            date=now(),
            calls=len(log.outcomes.keys() | {call.key for call in calls}),
            shard=shard,
            backend=backend.description,
            server=server,
            settings=backend.settings,
            package=version("judge-agreement"),
        )
        hashes = definition_hash(definition), judge_hash(definition)
        self._header = Header(
            name=definition.rater,
            date=self._start.date,
            definition_hash=hashes[0],
            judge_hash=None if hashes[1] == hashes[0] else hashes[1],
            definition=definition.model_dump(mode="json"),
            probe=any(call.probe for call in calls) or None,
        )
        self._served = next((done.served_model for done in log.outcomes.values() if done.served_model), None)
        self._first_scored = next((done for done in log.outcomes.values() if done.score is not None), None)
        self._file: BinaryIO | None = None
        self._synced = time.monotonic()

    def append(self, outcome: Outcome) -> None:
        self._served = self._served or outcome.served_model
        if outcome.served_model not in (None, self._served):
            raise RatingsError(
                f"this run was answered by {self._served!r}, and now {outcome.served_model!r} answers",
                f"{_NEW_FILE}, or go back to the first model.",
            )
        if outcome.score is not None:
            self._first_scored = self._first_scored or outcome
            if (
                len({"temperature" in (scored.left_out or ()) for scored in (self._first_scored, outcome)})
                > 1
            ):
                raise RatingsError(
                    "the server has begun to reject the temperature that this run was scored with",
                    f"{_NEW_FILE}.",
                )
        try:
            self._write(encode_line(outcome))
        except OSError as error:
            raise RatingsError(
                f"cannot write {self._log.path}: {error.strerror}",
                "Fix that; the same command then resumes.",
            ) from error
        self._log.header = self._log.header or self._header
        self._log.add(outcome)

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
