"""Scoring through an OpenAI-compatible server.

Status 200 does not prove that a server honoured a request, so nothing here relies on logprobs, `n` or a
schema, and each reply's model and token count are checked.
"""

import queue
import random
import re
import threading
import time
from collections.abc import Generator, Sequence, Set
from dataclasses import replace
from itertools import islice
from typing import Any

from agreement.core import RatingsError
from agreement.judges.backends.address import COMPLETIONS, Address, key_pattern, redacted
from agreement.judges.backends.cut_prompts import CutCheck
from agreement.judges.backends.interface import CALL_FAILED, Reply
from agreement.judges.backends.served_adapter import served_adapter
from agreement.judges.backends.server_replies import LONGEST_WAIT, Problem, classify, read_completion
from agreement.judges.definition import JudgeDefinition
from agreement.judges.prompts import Call, Messages

_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 30.0
_FAILURES_IN_A_ROW = 20
# Limits are by the minute, and five waits this much longer outlast one.
_RATE_LIMIT_BACKOFF = 8
# Fields that a run can do without, each with the word by which a server rejects it.
_OPTIONAL = {
    "chat_template_kwargs": "chat_template(_kwargs)?",
    "seed": "seed",
    "max_tokens": "max_completion_tokens",
}
_RESUME = "The same command resumes the run; add --retry-failed to repeat the failed calls."


def request_fields(
    definition: JudgeDefinition, run: int, unsupported: Set[str] = frozenset()
) -> dict[str, Any]:
    """Return all that a request holds beside the model's name and the messages."""
    fields: dict[str, Any] = {
        "temperature": definition.temperature,
        # Ollama knows only the first name, and OpenAI's reasoning models only the second.
        "max_completion_tokens" if "max_tokens" in unsupported else "max_tokens": definition.max_tokens,
        "chat_template_kwargs": {"enable_thinking": definition.thinking},
    }
    if definition.top_p < 1:
        fields["top_p"] = definition.top_p
    if definition.temperature > 0:
        fields["seed"] = definition.seed + run - 1
    return {key: fields[key] for key in fields if key not in unsupported} | definition.request


class ServerBackend:
    """Keeps at most `concurrency` calls in flight, and starts one only when the last reply is recorded."""

    def __init__(
        self, definition: JudgeDefinition, url: str, *, concurrency: int, timeout: float, retries: int
    ) -> None:
        self.description = "server"
        self._definition, self._concurrency, self._retries = definition, concurrency, retries
        self._address = Address.parse(url)
        self._client, self._key = self._address.client(timeout), key_pattern(self._address.key)
        self._cut_check = CutCheck()
        self._n_completed = 0
        self._stopped = threading.Event()
        self._not_before = 0.0
        self._answered = False
        self._unsupported: set[str] = set()
        self._model = definition.model

    def answer(self, calls: Sequence[Call]) -> Generator[tuple[Call, Reply], None, None]:
        done: queue.SimpleQueue[tuple[Call, Reply | Exception]] = queue.SimpleQueue()

        def work(call: Call) -> None:
            try:
                done.put((call, self._ask(call)))
            except Exception as error:
                done.put((call, error))

        waiting, failures = iter(calls), 0
        try:
            if self._definition.adapter:
                self._model = self._adapter_name()
            for received in range(len(calls)):
                for call in islice(waiting, 1 if received else self._concurrency):
                    # Daemons, so that an interrupt or a permanent error need not wait for slow replies.
                    threading.Thread(target=work, args=(call,), daemon=True).start()
                call, reply = done.get()
                if isinstance(reply, Exception):
                    raise reply
                yield call, reply
                failures = failures + 1 if reply.reason == CALL_FAILED else 0
                if failures >= _FAILURES_IN_A_ROW:
                    raise RatingsError(f"{failures} calls in a row failed: {reply.detail}", _RESUME)
        finally:
            self._stopped.set()
            self._client.close()

    def _ask(self, call: Call) -> Reply:
        reply = self._complete(call.messages, call.run)
        if reply.served_model and not self._is_the_model(reply.served_model):
            raise RatingsError(
                f"the server was asked for {self._model!r} and answered as {reply.served_model!r}",
                f"Ask for that name, or, if they are one model, add --served-model {reply.served_model}.",
            )
        if reply.prompt_tokens and (
            fault := self._cut_check.fault(
                call.messages, reply.prompt_tokens, lambda messages: self._complete(messages, call.run)
            )
        ):
            return replace(reply, reason=fault[0], detail=fault[1])
        return reply

    def _is_the_model(self, served: str) -> bool:
        """Allow what servers add to a name: a revision, a default tag, a snapshot's date."""
        address, declared = self._address, self._definition.served_model
        # Azure is asked for a deployment, and answers with the model behind it.
        if address.is_azure and address.deployment in (None, self._model) and not declared:
            return True
        suffix = r"(@.+|:latest|-\d{4}(-?\d\d){0,2})?"
        names = filter(None, (self._model, declared))
        return any(re.fullmatch(re.escape(name) + suffix, served, re.IGNORECASE) for name in names)

    def _complete(self, messages: Messages, run: int) -> Reply:
        attempt, n_completed = 0, self._n_completed
        while self._wait():
            fields = request_fields(self._definition, run, self._unsupported)
            body = {"model": self._model, "messages": list(messages), **fields}
            result = self._send(COMPLETIONS, body)
            if not isinstance(result, Problem):
                if reply := read_completion(result):
                    self._n_completed += 1
                    return reply
                result = Problem("passing", f"the reply is no chat completion: {str(result)[:200]}")
            if result.kind == "rejected" and self._give_up_field(body, result.message):
                continue
            if result.kind == "permanent" or (result.kind == "rejected" and result.names_a_setting(body)):
                raise RatingsError(f"the server refuses the run: {result.message}", result.fix)
            if result.kind in ("rejected", "unscorable"):
                return Reply(reason=result.reason, detail=result.message)
            # Waiting its turn as told, while other calls get through, costs a call none of its tries.
            is_queued = result.is_rate_limit and bool(result.retry_after) and self._n_completed > n_completed
            if attempt == self._retries and not (is_queued and attempt):
                if result.kind == "unreachable" and not self._answered:
                    raise RatingsError(f"cannot reach the server: {result.message}", result.fix)
                return Reply(reason=CALL_FAILED, detail=f"{result.message} (tried {attempt + 1} times)")
            n_completed = self._n_completed
            self._back_off(result, attempt)
            attempt += not is_queued
        return Reply(reason=CALL_FAILED, detail="the run was stopped")

    def _wait(self) -> bool:
        """Sit out any Retry-After, which binds every thread. Return whether the run goes on."""
        while not self._stopped.is_set() and (left := self._not_before - time.monotonic()) > 0:
            self._stopped.wait(left)
        return not self._stopped.is_set()

    def _back_off(self, problem: Problem, attempt: int) -> None:
        if problem.retry_after is None:
            first = _FIRST_BACKOFF * (_RATE_LIMIT_BACKOFF if problem.is_rate_limit else 1)
            self._stopped.wait(min(first * 2**attempt, _LONGEST_BACKOFF) * random.uniform(0.75, 1))
        elif problem.retry_after > LONGEST_WAIT:
            raise RatingsError(
                f"the server asks to wait {problem.retry_after:,.0f} s: {problem.message}", _RESUME
            )
        else:
            self._not_before = max(self._not_before, time.monotonic() + problem.retry_after)

    def _give_up_field(self, body: dict[str, Any], message: str) -> bool:
        """Stop sending a field that this server does not know, and that the user did not ask for."""
        sent = (body.keys() - self._definition.request.keys()) & _OPTIONAL.keys()
        unknown = {field for field in sent if re.search(rf"\b{_OPTIONAL[field]}\b", message)}
        self._unsupported.update(unknown)
        return bool(unknown)

    def _adapter_name(self) -> str:
        """Find the adapter among the served models. Asking for the base model would silently leave it out."""
        result = self._send("/models", None)
        if isinstance(result, Problem):
            raise RatingsError(f"cannot list the server's models: {result.message}", result.fix)
        return served_adapter(self._definition, result)

    def _send(self, path: str, body: dict[str, Any] | None) -> Any:
        """Return the reply's JSON, or a Problem."""
        import openai

        try:
            if body is None:
                result = self._client.get(path, cast_to=object)
            else:
                result = self._client.post(path, body=body, cast_to=object)
        except openai.APIStatusError as error:
            self._answered = True
            return classify(
                error.status_code, redacted(error.response.text, self._key), error.response.headers
            )
        except openai.APIConnectionError as error:
            # By name, since the client's releases differ in the HTTP library that these classes come from.
            connecting = type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout")
            message = redacted(str(error.__cause__ or error), self._key)
            if isinstance(error, openai.APITimeoutError):
                message = "connecting timed out" if connecting else "timed out"
            return Problem("unreachable" if connecting else "passing", message)
        except ValueError:
            return Problem("passing", "the reply is not JSON")
        self._answered = True
        return redacted(result, self._key)
