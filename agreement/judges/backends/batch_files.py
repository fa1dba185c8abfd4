"""OpenAI's batch files: requests out and replies in, for half-price and air-gapped runs."""

import json
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from agreement.core import RatingsError, counted, protect_input
from agreement.judges.backends.chat_completions import ChatCompletions
from agreement.judges.backends.interface import Reply
from agreement.judges.backends.server_errors import classify
from agreement.judges.checks import input_paths
from agreement.judges.definition import JudgeDefinition, digest, judge_hash
from agreement.judges.options import RunOptions
from agreement.judges.prompts import Call

# OpenAI's limits on one file.
_MOST_REQUESTS, _MOST_BYTES = 50_000, 200_000_000
_FIX = "Give the batch's output or error file, as downloaded."


class BatchFiles(ChatCompletions):
    """Writes a run's requests as batch files, and answers calls from the files of replies."""

    description = server = "batch files"

    def __init__(self, definition: JudgeDefinition, options: RunOptions) -> None:
        super().__init__(definition, options)
        self._model = self._model or definition.served_model or ""
        if not self._model:
            raise RatingsError(
                "a batch cannot look the adapter up among the server's models",
                "Give the server's name for it with --served-model.",
            )
        self._judge, self.n_foreign = judge_hash(definition), 0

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

    def answer(self, calls: Sequence[Call]) -> Generator[tuple[Call, Reply], None, None]:
        """A call may get no reply, or several."""
        by_id = {self._id(call): call for call in calls}
        n_lines = 0
        for line in chain.from_iterable(map(_lines, input_paths(self._options.import_batch))):
            n_lines += 1
            if call := by_id.get(line["custom_id"]):
                yield call, self._imported(call, line)
            else:
                self.n_foreign += 1
        if 0 < n_lines == self.n_foreign:
            raise RatingsError(
                f"none of the {counted(n_lines, 'reply', 'replies')} answers a request of this run",
                "Import with the responses and the judge's flags that the batch was exported with.",
            )

    def _id(self, call: Call) -> str:
        """Tie a reply to its judge and prompt, without sending the item's id, which may name a patient."""
        return digest([self._judge, call.key, call.input_hash])

    def _imported(self, call: Call, line: dict[str, Any]) -> Reply:
        response = line["response"] if isinstance(line.get("response"), dict) else {}
        status, body = response.get("status_code", 200), line.get("error") or response.get("body")
        if status == 200 and (reply := self._reply(body, call.messages, self.left_out)):
            return reply
        # An expired or cancelled request has an error and no status.
        problem = classify(status if isinstance(status, int) and status != 200 else 500, json.dumps(body), {})
        rejected = self._rejected_fields(self._fields(call.run, self.left_out), problem)
        return Reply(reason=problem.reason, detail=problem.message, left_out=sorted(self.left_out | rejected))


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    protect_input(path)
    try:
        with path.open("rb") as file:
            yield from (_line(text, f"line {n} of {path}") for n, text in enumerate(file, 1) if text.strip())
    except OSError as error:
        raise RatingsError(f"cannot read {path}: {error.strerror}", _FIX) from error


def _line(text: bytes, place: str) -> dict[str, Any]:
    with suppress(ValueError, TypeError, RecursionError):
        line = dict(json.loads(text))
        if isinstance(line.get("custom_id"), str) and {"response", "error"} & line.keys():
            return line
    raise RatingsError(f"{place} is not a reply to a batch request", _FIX)
