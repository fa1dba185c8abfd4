"""Scoring through an OpenAI-compatible server.

Status 200 does not prove that a server honoured a request, so nothing here relies on logprobs, `n` or a
schema, and each reply's model and token count are checked.
"""

import queue
import random
import re
import threading
import time
from collections.abc import Generator, Sequence
from functools import partial
from itertools import islice
from typing import Any, Self

from agreement.core import RatingsError
from agreement.judges.backends.address import COMPLETIONS
from agreement.judges.backends.chat_completions import ChatCompletions
from agreement.judges.backends.cut_prompts import CutCheck
from agreement.judges.backends.interface import CALL_FAILED, Reply
from agreement.judges.backends.served_adapter import served_adapter
from agreement.judges.backends.server_errors import Problem, classify
from agreement.judges.checks import require_extra
from agreement.judges.definition import JudgeDefinition
from agreement.judges.options import RunOptions
from agreement.judges.prompts import Call, Messages

_FIRST_BACKOFF, _LONGEST_BACKOFF, _LONGEST_WAIT = 0.5, 30.0, 120.0
_FAILURES_IN_A_ROW = 20
# Limits are by the minute, and five waits this much longer outlast one.
_RATE_LIMIT_BACKOFF = 8
_PLAIN_HEADERS = ("accept", "content-type", "user-agent")
_RESUME = "The same command resumes the run; add --retry-failed to repeat the failed calls."


class ServerBackend(ChatCompletions):
    """Keeps at most `concurrency` calls in flight, and starts one only when the last reply is recorded."""

    def __init__(self, definition: JudgeDefinition, options: RunOptions) -> None:
        super().__init__(definition, options)
        self._cut_check = CutCheck()
        self._n_completed = 0
        self._stopped = threading.Event()
        self._not_before = 0.0
        self._answered = False
        self._accepted: set[str] = set()

    def destination(self) -> list[str]:
        lines = [f"To {self._key.redacted(self._address.shown)}, with {self._key.source}."]
        if adapter := self._definition.adapter:
            lines.append(
                f"The server's list of models is read first, and model becomes its name for {adapter}. "
                "The first prompt also goes to the base model, to check that the adapter has an effect."
            )
        return [
            *lines,
            "A few long prompts are sent once more, with filler words, to check that the server reads all of them.",
        ]

    def open(self) -> Self:
        require_extra("judge", "a judge on a server")
        import openai

        self._client: Any = openai.OpenAI(
            base_url=self._address.base,
            default_query=self._address.query,
            api_key="none",  # each request brings its own
            timeout=self._options.timeout,
            max_retries=0,  # the client would retry an empty quota, and let other threads ignore Retry-After
            # Patient data goes to the named server alone: no redirect, and no proxy for loopback.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=not self._address.is_loopback
            ),
        )
        return self

    def close(self) -> None:
        self._stopped.set()
        self._client.close()

    def answer(self, calls: Sequence[Call]) -> Generator[tuple[Call, Reply], None, None]:
        done: queue.SimpleQueue[tuple[Call, Reply | Exception]] = queue.SimpleQueue()

        def work(call: Call) -> None:
            ask = partial(self._complete, run=call.run)
            try:
                done.put((call, self._cut_check.checked(ask(call.messages), call.messages, ask)))
            except Exception as error:
                done.put((call, error))

        waiting, failures = iter(calls), 0
        self._model = self._model or self._adapter_name(calls[0].messages)
        for received in range(len(calls)):
            for call in islice(waiting, 1 if received else self._options.concurrency):
                # Daemons, so that an interrupt or a permanent error need not wait for slow replies.
                threading.Thread(target=work, args=(call,), daemon=True).start()
            call, reply = done.get()
            if isinstance(reply, Exception):
                raise reply
            yield call, reply
            failures = failures + 1 if reply.reason == CALL_FAILED else 0
            if failures >= _FAILURES_IN_A_ROW:
                raise RatingsError(f"{failures} calls in a row failed: {reply.detail}", _RESUME)

    def _complete(self, messages: Messages, run: int) -> Reply:
        attempt, n_completed = 0, self._n_completed
        while self._wait():
            left_out = self.left_out
            body = self._body(messages, run, left_out)
            result = self._send(COMPLETIONS, body)
            if not isinstance(result, Problem):
                if reply := self._reply(result, messages, left_out):
                    self._n_completed += 1
                    self._accepted.update(body)
                    return reply
                result = Problem("transient", f"the reply is no chat completion: {str(result)[:200]}")
            # A field that other calls got through with is not at fault, even if the error quotes it.
            untried = {name: value for name, value in body.items() if name not in self._accepted}
            if fields := self._rejected_fields(untried, result):
                self.left_out |= fields
                continue
            if result.kind == "bad key" or (result.kind == "forbidden" and not self._n_completed):
                raise RatingsError(f"the server refuses the run: {result.message}", self._key.fix)
            settings = map(re.escape, untried.keys() - {"model", "messages"})
            if result.kind == "permanent" or any(map(result.objects_to, settings)):
                raise RatingsError(f"the server refuses the run: {result.message}", result.fix)
            if result.kind in ("rejected", "forbidden", "unscorable"):
                return Reply(reason=result.reason, detail=result.message)
            # Waiting its turn as told, while other calls get through, costs a call none of its retries.
            is_queued = result.is_rate_limit and bool(result.retry_after) and self._n_completed > n_completed
            if attempt == self._options.retries and not (is_queued and attempt):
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
        elif problem.retry_after > _LONGEST_WAIT:
            raise RatingsError(
                f"the server asks to wait {problem.retry_after:,.0f} s: {problem.message}", _RESUME
            )
        else:
            self._not_before = max(self._not_before, time.monotonic() + problem.retry_after)

    def _adapter_name(self, messages: Messages) -> str:
        """Find the adapter among the served models. Asking for the base model would silently leave it out."""
        listing = self._send("/models", None)
        if isinstance(listing, Problem):
            fix = self._key.fix if listing.kind in ("bad key", "forbidden") else listing.fix
            raise RatingsError(f"cannot list the server's models: {listing.message}", fix)
        return served_adapter(self._definition, listing, messages, partial(self._send, COMPLETIONS))

    def _send(self, path: str, body: dict[str, Any] | None) -> Any:
        """Return the reply's JSON, or a Problem. A key that has expired is renewed once."""
        result = self._request(path, body, header := self._key.header())
        is_denied = isinstance(result, Problem) and result.kind in ("bad key", "forbidden")
        if is_denied and (renewed := self._key.header(rejected=header)) != header:
            return self._request(path, body, renewed)
        return result

    def _request(self, path: str, body: dict[str, Any] | None, key_header: dict[str, str]) -> Any:
        import openai

        # The client adds headers from OPENAI_* variables, which are no more for other servers than the key is.
        ambient = () if self._address.gets_default_key else self._client.default_headers
        dropped = [
            name for name in ambient if name.lower() not in (*_PLAIN_HEADERS, *map(str.lower, key_header))
        ]
        options = {"headers": {**dict.fromkeys(["Authorization", *dropped], openai.Omit()), **key_header}}
        try:
            if body is None:
                result = self._client.get(path, cast_to=object, options=options)
            else:
                result = self._client.post(path, body=body, cast_to=object, options=options)
        except openai.APIStatusError as error:
            self._answered = True
            return classify(
                error.status_code, self._key.redacted(error.response.text), error.response.headers
            )
        except openai.APIConnectionError as error:
            # By name, since the client's releases differ in the HTTP library that these classes come from.
            connecting = type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout")
            message = self._key.redacted(str(error.__cause__ or error))
            if isinstance(error, openai.APITimeoutError):
                message = "connecting timed out" if connecting else "timed out"
            return Problem("unreachable" if connecting else "transient", message)
        except ValueError:
            return Problem("transient", "the reply is not JSON")
        self._answered = True
        return self._key.redacted(result)
