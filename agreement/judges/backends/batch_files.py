"""OpenAI's batch files: requests out and replies in, for half-price and air-gapped runs."""

import json
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agreement.core import RatingsError, counted, protect_input
from agreement.judges.backends.address import Address
from agreement.judges.backends.cut_prompts import proven_cut
from agreement.judges.backends.interface import CALL_FAILED, Reply
from agreement.judges.backends.requests import ChatCompletions
from agreement.judges.backends.server_replies import check_served_model, classify, read_completion
from agreement.judges.definition import JudgeDefinition, digest, judge_hash
from agreement.judges.options import RunOptions
from agreement.judges.prompts import Call
from agreement.matrix import Outcome, RunLog

# OpenAI's limits on one file.
_MOST_REQUESTS, _MOST_BYTES = 50_000, 200_000_000


class BatchFiles(ChatCompletions):
    """Writes a run's requests as batch files, and is the back end that reads the replies to them."""

    description = server = "batch files"

    def __init__(self, definition: JudgeDefinition, options: RunOptions) -> None:
        self._address = None if options.url is None else Address.parse(options.url)
        super().__init__(definition, options, self._address)
        self._model = self._model or definition.served_model or ""
        if not self._model:
            raise RatingsError(
                "a batch cannot look the adapter up among the server's models",
                "Give the server's name for it with --served-model.",
            )
        self._judge = judge_hash(definition)
        self._replies: dict[str, Reply] = {}

    def destination(self) -> list[str]:
        return ["Through batch files: no server is called."]

    def files(self, calls: Sequence[Call], path: Path) -> dict[Path, bytes]:
        """Return the requests as `path` and, past the limits on one file, as NAME-2, NAME-3 and so on."""
        parts: list[list[bytes]] = [[]]
        size = 0
        for call in calls:
            request = {
                "custom_id": self._id(call),
                "method": "POST",
                "url": "/v1/chat/completions",
                "body": self._body(call.messages, call.run, self.left_out),
            }
            line = json.dumps(request, separators=(",", ":")).encode() + b"\n"
            if len(line) > _MOST_BYTES:
                raise RatingsError(
                    f"the prompt of item {call.item} is larger than a batch file", "Shorten it."
                )
            if len(parts[-1]) == _MOST_REQUESTS or size + len(line) > _MOST_BYTES:
                parts, size = [*parts, []], 0
            parts[-1].append(line)
            size += len(line)
        return {
            path.with_stem(f"{path.stem}-{number}") if number > 1 else path: b"".join(lines)
            for number, lines in enumerate(parts, 1)
        }

    def read(
        self, paths: Sequence[Path], calls: Sequence[Call], log: RunLog
    ) -> tuple[list[Call], Counter[str]]:
        """Read and check every reply. Return the calls that have a new one, and count the others by kind."""
        by_id = {self._id(call): call for call in calls}
        counts: Counter[str] = Counter()
        for line in _lines(paths):
            if (call := by_id.get(custom_id := line["custom_id"])) is None:
                counts["foreign"] += 1
                continue
            reply, earlier = self._reply(call, line), self._replies.get(custom_id)
            if earlier or _is_recorded(reply, log.outcomes.get(call.key)):
                counts["repeated"] += 1
                if not earlier or not earlier.reason or reply.reason:  # an answer replaces a failure
                    continue
            self._replies[custom_id] = reply
        if counts["foreign"] and not self._replies and not counts["repeated"]:
            raise RatingsError(
                f"none of the {counted(counts['foreign'], 'reply', 'replies')} answers a request of this run",
                "Import with the responses and the judge's flags that the batch was exported with.",
            )
        return [by_id[custom_id] for custom_id in self._replies], counts

    def answer(self, calls: Sequence[Call]) -> Generator[tuple[Call, Reply], None, None]:
        return ((call, self._replies[self._id(call)]) for call in calls)

    def _id(self, call: Call) -> str:
        """Tie a reply to its judge and prompt, without sending the item's id, which may name a patient."""
        return digest([self._judge, call.key, call.input_hash])

    def _reply(self, call: Call, line: dict[str, Any]) -> Reply:
        response = line["response"] if isinstance(line.get("response"), dict) else {}
        status, body = response.get("status_code", 200), line.get("error") or response.get("body")
        if status == 200 and (reply := read_completion(body, self._definition.max_tokens)):
            check_served_model(reply, self._model, self._definition, self._address)
            if fault := proven_cut(call.messages, reply.prompt_tokens):
                reply = replace(reply, reason=fault[0], detail=fault[1])
            return replace(reply, left_out=sorted(self.left_out))
        # An expired or cancelled request has an error and no status.
        problem = classify(status if isinstance(status, int) and status != 200 else 500, json.dumps(body), {})
        left_out = self.left_out
        if problem.kind == "rejected":
            left_out |= self._rejected_fields(self._fields(call.run, left_out), problem.message)
        return Reply(reason=problem.reason, detail=problem.message, left_out=sorted(left_out))


def _is_recorded(reply: Reply, outcome: Outcome | None) -> bool:
    """Tell whether the run file has a score for the call, this very reply, or more than this failure gives."""
    if outcome is None:
        return False
    if outcome.score is not None:
        return True
    if reply.reason == CALL_FAILED:
        return outcome.reason != CALL_FAILED or outcome.detail == reply.detail
    same = (outcome.reply, outcome.completion_tokens) == (reply.text, reply.completion_tokens)
    return same and outcome.reason != CALL_FAILED


def _lines(paths: Iterable[Path]) -> Iterator[dict[str, Any]]:
    fix = "Give the batch's output or error file, as downloaded."
    for path in paths:
        protect_input(path)
        try:
            with path.open("rb") as file:
                for number, text in enumerate(file, 1):
                    if text.strip():
                        yield _line(text, f"line {number} of {path}", fix)
        except OSError as error:
            raise RatingsError(f"cannot read {path}: {error.strerror}", fix) from error


def _line(text: bytes, place: str, fix: str) -> dict[str, Any]:
    try:
        line = json.loads(text)
    except (ValueError, RecursionError):
        line = None
    if not (
        isinstance(line, dict)
        and isinstance(line.get("custom_id"), str)
        and {"response", "error"} & line.keys()
    ):
        raise RatingsError(f"{place} is not a reply to a batch request", fix)
    return line
