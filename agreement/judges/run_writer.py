"""Appending to a run file: one writer at a time, and never mixing two judges."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

import filelock
import numpy as np

import agreement
from agreement.core import Floats, RatingsError, check_writable, counted, listed
from agreement.judges.backends import CALL_FAILED, NOT_FINITE, Backend, BatchFiles, Reply, neutral_fields
from agreement.judges.checks import parse_shard
from agreement.judges.definition import JudgeDefinition, changed, definition_hash, judge_hash
from agreement.judges.options import RunOptions
from agreement.judges.parsing import CUT_OFF, has_reasoning, parse_reply
from agreement.judges.prompts import Call
from agreement.matrix import (
    SHOWN,
    Header,
    Outcome,
    RunLog,
    Start,
    encode_line,
    id_text,
    read_log,
    response_hash,
)

_SYNC_SECONDS = 10.0
_NEW_FILE = "Write to a new file with --out"


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@contextmanager
def write_lock(path: Path) -> Iterator[None]:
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


def _resumed(
    path: Path,
    definition: JudgeDefinition,
    calls: Sequence[Call],
    server: str | None,
    options: RunOptions,
    inputs: Sequence[Path],
) -> RunLog:
    log = None
    try:
        log = read_log(path) if path.exists() else RunLog(path)
        if log.header and log.outcomes:
            _check_same_run(log, log.header, definition, calls)
            if log.start and not options.same_judge:
                _check_same_server(path, log.start, server)
            return log
    except RatingsError as error:
        if log is None:  # a run file is the writer's own output, even once an analysis has read it
            check_writable([path], inputs=inputs, overwrite=True)
        if not options.overwrite:
            fault = error.faults[0]
            raise RatingsError(fault.problem, f"{fault.fix} --overwrite discards what it holds.") from error
    return RunLog(path)


def _check_same_server(path: Path, start: Start, server: str | None) -> None:
    is_unrecorded = start.backend == "server" and start.server is None  # as in version 1
    if (server is None) if is_unrecorded else (server != start.server):
        before = start.server or ("a server" if is_unrecorded else "this machine")
        for_batch = (
            "Give the batch the same --url; nothing is sent to it. " if server == BatchFiles.server else ""
        )
        raise RatingsError(
            f"{path} was scored through {before}, and would now continue through {server or 'this machine'}",
            f"{for_batch}If it is the same judge, add --same-judge (same_judge=True). If not, give another --out.",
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
    """Reads what a run file holds, refuses it unless `calls` continue the same run, and appends their replies.

    The file is touched only once there is a reply, so a false start leaves nothing. With `overwrite`, a file that
    cannot be continued is then started again.
    """

    def __init__(
        self,
        path: Path,
        definition: JudgeDefinition,
        calls: Sequence[Call],
        backend: Backend,
        options: RunOptions,
        inputs: Sequence[Path] = (),
    ) -> None:
        self._definition, self._calls, self._backend, self._options = definition, calls, backend, options
        self.log = _resumed(path, definition, calls, backend.server, options, inputs)
        backend.left_out = self.left_out
        earlier = self.log.outcomes.values()
        self._served = next((done.served_model for done in earlier if done.served_model), None)
        self._first_scored = next((done for done in earlier if done.score is not None), None)
        self._file: BinaryIO | None = None
        self._synced = time.monotonic()

    @property
    def left_out(self) -> frozenset[str]:
        """The request fields that this run goes without, so that all its scores have the same settings."""
        header, outcomes = self.log.header, self.log.outcomes.values()
        # Version 1 left these to the server.
        unsent = neutral_fields(self._definition) if header and header.version == 1 else ()
        scored = [outcome for outcome in outcomes if outcome.score is not None]
        return frozenset(
            [*unsent, *(name for outcome in scored or outcomes for name in outcome.left_out or ())]
        )

    def pending(self, calls: Sequence[Call]) -> list[Call]:
        """Return the calls that the file does not yet answer. A batch also repeats those that got no reply."""
        is_batch = isinstance(self._backend, BatchFiles)
        return [
            call
            for call in calls
            if (done := self.log.outcomes.get(call.key)) is None
            or (
                done.score is None
                and (self._options.retry_failed or (is_batch and done.reason == CALL_FAILED))
            )
        ]

    def append(self, call: Call, reply: Reply) -> Outcome:
        outcome = _outcome(call, reply, self._definition)
        self._served = self._served or outcome.served_model
        if outcome.served_model not in (None, self._served):
            raise RatingsError(
                f"this run was answered by {self._served!r}, and now {outcome.served_model!r} answers",
                f"{_NEW_FILE}, or go back to the first model.",
            )
        if outcome.score is not None:
            self._first_scored = self._first_scored or outcome
            if "temperature" in {*(self._first_scored.left_out or ())} ^ {*(outcome.left_out or ())}:
                raise RatingsError(
                    "the server has begun to reject the temperature that this run was scored with",
                    f"{_NEW_FILE}.",
                )
        try:
            self._write(encode_line(outcome))
        except OSError as error:
            raise RatingsError(
                f"cannot write {self.log.path}: {error.strerror}",
                "Fix that; the same command then resumes.",
            ) from error
        self.log.add(outcome)
        return outcome

    def _write(self, line: bytes) -> None:
        if self._file is None:
            self._file = self._open()
        self._file.write(line)
        self._file.flush()  # enough to outlive the process; the sync is against losing the machine
        if time.monotonic() - self._synced > _SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced = time.monotonic()

    def _open(self) -> BinaryIO:
        file = self.log.path.open("a+b")
        file.truncate(self.log.whole_bytes)
        if self.log.header is None:
            whole, judge = definition_hash(self._definition), judge_hash(self._definition)
            self.log.header = Header(
                name=self._definition.rater,
                date=_now(),
                definition_hash=whole,
                judge_hash=None if judge == whole else judge,
                definition=self._definition.model_dump(mode="json"),
                probe=any(call.probe for call in self._calls) or None,
            )
            file.write(encode_line(self.log.header))
        else:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                file.write(b"\n")
        start = Start(
            date=_now(),
            calls=len(self.log.outcomes.keys() | {call.key for call in self._calls}),
            shard=parse_shard(self._options.shard),
            backend=self._backend.description,
            server=self._backend.server,
            settings=self._backend.settings,
            package=agreement.__version__,
        )
        file.write(encode_line(start))
        return file

    def close(self) -> None:
        if self._file is not None:
            os.fsync(self._file.fileno())
            self._file.close()


def _outcome(call: Call, reply: Reply, definition: JudgeDefinition) -> Outcome:
    result: dict[str, Any]
    if reply.reason:
        limit = f"max_tokens is {definition.max_tokens}" if reply.reason == CUT_OFF else None
        result = {"reason": reply.reason, "detail": reply.detail or limit}
    elif reply.log_likelihoods is not None:
        result = _from_likelihoods(np.array(reply.log_likelihoods), call, definition)
    else:
        result = vars(parse_reply(reply.text or "", call.scale, "\n".join(call.texts)))
    fields = call.fields
    about: dict[str, Any] = {key: id_text(fields[key]) for key in ("case", "task", "system") if key in fields}
    if definition.per == "pair":
        about |= {"pair": [fields[key] for key in SHOWN], "pair_characters": list(map(len, call.texts))}
    else:
        about["response_characters"] = len(call.texts[0])
        about["response_hash"] = response_hash(call.texts[0])
    return Outcome(
        item=call.item,
        criterion=call.criterion,
        run=call.run,
        **result,
        reply=reply.text,
        reasoning=reply.reasoning,
        thought=has_reasoning(reply.text or "") or None,
        prompt_tokens=reply.prompt_tokens,
        completion_tokens=reply.completion_tokens,
        served_model=reply.served_model or None,
        left_out=list(reply.left_out) or None,
        **about,
        max_score=fields.get("max_score") if definition.per == "response" else None,
        escaped=call.escaped or None,
        probe=call.probe,
        input_hash=call.input_hash,
        date=_now(),
    )


def _from_likelihoods(log_likelihoods: Floats, call: Call, definition: JudgeDefinition) -> dict[str, Any]:
    """Renormalise over the levels, and keep the mass that renormalising would hide."""
    if not np.isfinite(log_likelihoods.max()):
        return {"reason": CALL_FAILED, "detail": NOT_FINITE}
    log_mass = np.logaddexp.reduce(log_likelihoods)
    shares, scale = np.exp(log_likelihoods - log_mass), call.scale
    has_mean = scale.kind == "ordinal" and not scale.has_words
    expected = round(float(shares @ scale.values), 6) if has_mean else None
    return {
        "score": expected if definition.scoring == "expected" else scale.levels[int(shares.argmax())],
        "expected": expected,
        "mass": float(f"{np.exp(log_mass):.6g}"),
        "probabilities": {
            str(level): round(float(share), 6) for level, share in zip(scale.levels, shares, strict=True)
        },
    }
