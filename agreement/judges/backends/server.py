"""Scoring through an OpenAI-compatible server.

Status 200 does not prove that a server honoured a request, so nothing here relies on logprobs, `n` or a
schema, and each reply's model and token count are checked.
"""

import os
import queue
import random
import re
import threading
import time
from collections.abc import Generator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from agreement.core import RatingsError, listed
from agreement.judges.backends.interface import CALL_FAILED, TOO_LONG, Reply
from agreement.judges.backends.server_replies import (
    LONGEST_WAIT,
    Problem,
    classify,
    may_be_cut,
    read_completion,
)
from agreement.judges.definition import JudgeDefinition
from agreement.judges.prompts import Call, Messages

_KEY_VARIABLE = "OPENAI_API_KEY"
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.5, 30.0
_FAILURES_IN_A_ROW = 20
_PADDING_WORDS = 64
# Fields that a run can do without, each with the word by which a server rejects it.
_OPTIONAL = {
    "chat_template_kwargs": "chat_template_kwargs",
    "seed": "seed",
    "max_tokens": "max_completion_tokens",
}
_RESUME = "The same command resumes the run; add --retry-failed to repeat the failed calls."


class ServerBackend:
    """Keeps at most `concurrency` calls in flight, and starts one only when the last reply is recorded."""

    def __init__(
        self, definition: JudgeDefinition, url: str, *, concurrency: int, timeout: float, retries: int
    ) -> None:
        import openai

        host = _host(url)
        self.description = "server"
        self._definition, self._concurrency, self._retries = definition, concurrency, retries
        self._key = os.environ.get(_KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise RatingsError(f"{_KEY_VARIABLE} holds characters that no key has", "Set it again.")
        self._client = openai.OpenAI(
            base_url=url,
            api_key=self._key or "none",
            timeout=timeout,
            max_retries=0,  # the client would retry an empty quota, and let other threads ignore Retry-After
            # Patient data goes to the named server alone: no redirect, and no proxy for loopback.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=host not in ("localhost", "127.0.0.1", "::1")
            ),
        )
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
                self._model = self._adapter_name(self._definition.adapter)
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
        reply = self._complete(call.messages, call.run, self._definition.max_tokens)
        if reply.served_model and not self._is_the_model(reply.served_model):
            raise RatingsError(
                f"the server was asked for {self._model!r} and answered as {reply.served_model!r}",
                f"Ask for that name, or, if they are one model, set served_model = {reply.served_model!r} "
                "in the definition.",
            )
        if reply.prompt_tokens and self._was_cut(call, reply.prompt_tokens):
            detail = f"the server read only {reply.prompt_tokens:,} tokens of it; raise its context length"
            return replace(reply, reason=TOO_LONG, detail=detail)
        return reply

    def _is_the_model(self, served: str) -> bool:
        """Allow what servers add to a name: a revision, a default tag, a snapshot's date."""
        suffix = r"(@.+|:latest|-\d{4}(-?\d\d){0,2})?"
        return served == self._definition.served_model or bool(
            re.fullmatch(re.escape(self._model) + suffix, served, re.IGNORECASE)
        )

    def _was_cut(self, call: Call, n_read: int) -> bool:
        """Find out whether the server dropped part of the prompt without saying so, as Ollama does."""
        verdict = may_be_cut(call.messages, n_read)
        if verdict != "perhaps":
            return verdict == "yes"
        *earlier, last = call.messages
        longer = (*earlier, {**last, "content": last["content"] + " and" * _PADDING_WORDS})
        n_read_of_longer = self._complete(longer, call.run, 16).prompt_tokens
        return n_read_of_longer is not None and n_read_of_longer <= n_read

    def _complete(self, messages: Messages, run: int, max_tokens: int) -> Reply:
        attempt = 0
        while self._wait():
            body = self._body(messages, run, max_tokens)
            result = self._send("/chat/completions", body)
            if not isinstance(result, Problem):
                if reply := read_completion(result):
                    return reply
                result = Problem("passing", f"the reply is no chat completion: {str(result)[:200]}")
            if result.kind == "rejected" and self._give_up_field(body, result.message):
                continue
            if result.kind == "permanent" or (result.kind == "rejected" and result.names_a_setting(body)):
                raise RatingsError(f"the server refuses the run: {result.message}", result.fix)
            if result.kind in ("rejected", "unscorable"):
                return Reply(reason=result.reason, detail=result.message)
            if attempt == self._retries:
                if result.kind == "unreachable" and not self._answered:
                    raise RatingsError(f"cannot reach the server: {result.message}", result.fix)
                return Reply(reason=CALL_FAILED, detail=f"{result.message} (tried {attempt + 1} times)")
            self._back_off(result, attempt)
            attempt += 1
        return Reply(reason=CALL_FAILED, detail="the run was stopped")

    def _wait(self) -> bool:
        """Sit out any Retry-After, which binds every thread. Return whether the run goes on."""
        while not self._stopped.is_set() and (left := self._not_before - time.monotonic()) > 0:
            self._stopped.wait(left)
        return not self._stopped.is_set()

    def _back_off(self, problem: Problem, attempt: int) -> None:
        if problem.retry_after is None:
            self._stopped.wait(min(_FIRST_BACKOFF * 2**attempt, _LONGEST_BACKOFF) * random.uniform(0.75, 1))
        elif problem.retry_after > LONGEST_WAIT:
            raise RatingsError(
                f"the server asks to wait {problem.retry_after:,.0f} s: {problem.message}", _RESUME
            )
        else:
            self._not_before = max(self._not_before, time.monotonic() + problem.retry_after)

    def _body(self, messages: Messages, run: int, max_tokens: int) -> dict[str, Any]:
        definition = self._definition
        body: dict[str, Any] = {
            "model": self._model,
            "messages": list(messages),
            "temperature": definition.temperature,
            # Ollama knows only the first name, and OpenAI's reasoning models only the second.
            "max_completion_tokens" if "max_tokens" in self._unsupported else "max_tokens": max_tokens,
            "chat_template_kwargs": {"enable_thinking": definition.thinking},
        }
        if definition.top_p < 1:
            body["top_p"] = definition.top_p
        if definition.temperature > 0:
            body["seed"] = definition.seed + run - 1
        return {key: body[key] for key in body if key not in self._unsupported} | definition.request

    def _give_up_field(self, body: dict[str, Any], message: str) -> bool:
        """Stop sending a field that this server does not know, and that the user did not ask for."""
        sent = (body.keys() - self._definition.request.keys()) & _OPTIONAL.keys()
        unknown = {field for field in sent if re.search(rf"\b{_OPTIONAL[field]}\b", message)}
        self._unsupported.update(unknown)
        return bool(unknown)

    def _adapter_name(self, adapter: str) -> str:
        """Find the adapter among the served models. Asking for the base model would silently leave it out."""
        result = self._send("/models", None)
        if isinstance(result, Problem):
            raise RatingsError(f"cannot list the server's models: {result.message}", result.fix)
        entries = result.get("data") if isinstance(result, dict) else None
        models = [entry for entry in entries or [] if isinstance(entry, dict) and "id" in entry]
        rater = self._definition.rater
        for model in models:
            if adapter in (model["id"], model.get("root")) or model["id"] == rater != self._definition.model:
                return str(model["id"])
        names = listed(model["id"] for model in models)
        raise RatingsError(
            f"the server does not list the adapter; it has {names or 'nothing'}",
            f"Start vLLM with --enable-lora --lora-modules {rater}={adapter}.",
        )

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
            return classify(error.status_code, self._redacted(error.response.text), error.response.headers)
        except openai.APIConnectionError as error:
            # By name, since the client's releases differ in the HTTP library that these classes come from.
            connecting = type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout")
            message = self._redacted(str(error.__cause__ or error))
            if isinstance(error, openai.APITimeoutError):
                message = "connecting timed out" if connecting else "timed out"
            return Problem("unreachable" if connecting else "passing", message)
        except ValueError:
            return Problem("passing", "the reply is not JSON")
        self._answered = True
        return self._redacted(result)

    def _redacted(self, value: Any) -> Any:
        """Blank the key wherever the server repeats it. Short placeholders, such as EMPTY, are no secret."""
        if isinstance(value, str):
            return value.replace(self._key, "[key]") if len(self._key) >= 8 else value
        if isinstance(value, dict):
            return {key: self._redacted(inner) for key, inner in value.items()}
        return [self._redacted(inner) for inner in value] if isinstance(value, list) else value


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    # The address is not repeated, since it may hold a password.
    raise RatingsError("the server's address is no URL", "Write it like http://localhost:8000/v1.")
