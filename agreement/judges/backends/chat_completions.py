"""Requests and replies in OpenAI's format, which servers and batch files share."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from agreement.core import RatingsError
from agreement.judges.backends.address import Address
from agreement.judges.backends.cut_prompts import is_proven_cut, was_cut
from agreement.judges.backends.interface import Backend, Reply
from agreement.judges.backends.keys import ApiKey
from agreement.judges.backends.server_errors import Problem
from agreement.judges.definition import JudgeDefinition
from agreement.judges.options import RunOptions
from agreement.judges.parsing import CUT_OFF, REFUSED
from agreement.judges.prompts import Messages

# Some chat templates insert today's date, which would change the prompt each day. This is Llama's own fallback.
TEMPLATE_DATE = datetime(2024, 7, 26)
# vLLM and llama.cpp take these from the model's files unless the request turns them off.
_NEUTRAL = {"top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0, "repeat_penalty": 1.0}
_NAMED_AS = {"chat_template_kwargs": "chat_template(_kwargs)?", "max_tokens": "max_completion_tokens"}
_OUT_OF_RANGE = re.compile(r"less than|greater than|at most|between|maximum|range|[<>]=", re.IGNORECASE)
# Finish reasons. One that is not known to mean a whole reply counts as cut off.
_FINISHED = {"", "stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "completed"}
_DECLINED = re.compile(r"filter|safety|recitation|refusal|prohibited|block|guardrail|sensitive|spii")
# What servers add to a model's name: a revision, a tag, a snapshot's date.
_SUFFIX = r"(@.+|:latest|-\d{4}(-?\d\d){0,2})?"


def template_variables(definition: JudgeDefinition) -> dict[str, Any]:
    """Return what a model's chat template is given, on a server or in this process."""
    return {"enable_thinking": definition.thinking, "date_string": f"{TEMPLATE_DATE:%d %b %Y}"}


def neutral_fields(definition: JudgeDefinition) -> dict[str, Any]:
    """Return the fields that only turn off a server's own sampling defaults."""
    return ({"top_p": 1.0} if definition.top_p == 1 else {}) | _NEUTRAL


class ChatCompletions(Backend):
    """Builds each request, without the fields that the server has rejected, and checks each reply."""

    def __init__(self, definition: JudgeDefinition, options: RunOptions) -> None:
        super().__init__(definition, options)
        if definition.scoring != "generate":
            raise RatingsError(
                "servers give too little of a likelihood, or none, to score from",
                "Use --scoring generate, or drop --url to run the model on this machine.",
            )
        if options.dtype or options.load_in_4bit:
            raise RatingsError(
                "a server chooses its own precision",
                "Drop --dtype and --load-in-4bit, which are for a model on this machine.",
            )
        address = None if options.url is None else Address(options.url)
        # OpenAI's names for models have no slash, and Hugging Face's do.
        self.for_openai = address.is_openai if address else "/" not in definition.model
        # An adapter goes by the server's name for it, which is not known yet.
        self._model = "" if definition.adapter else definition.model
        # Azure is asked for a deployment, and answers with the model behind it.
        self._azure = address if address and address.is_azure and not definition.served_model else None
        if address:
            self._address = address
            self._key = ApiKey(address, options.api_key_env, options.api_key_command)
            self.server = self._key.redacted(address.without_secrets)
        elif options.api_key_env or options.api_key_command:
            raise RatingsError("a key is for a server", "Give --url, or drop the key: a batch needs none.")

    @property
    def settings(self) -> dict[str, Any]:
        return self._fields(1, self.left_out)

    def _body(self, messages: Messages, run: int, left_out: Collection[str]) -> dict[str, Any]:
        return {"model": self._model, "messages": list(messages), **self._fields(run, left_out)}

    def _fields(self, run: int, left_out: Collection[str]) -> dict[str, Any]:
        definition = self._definition
        # Ollama knows only the first name, and OpenAI's reasoning models only the second.
        limit = "max_completion_tokens" if self.for_openai or "max_tokens" in left_out else "max_tokens"
        fields: dict[str, Any] = {"temperature": definition.temperature, limit: definition.max_tokens}
        if definition.top_p < 1:
            fields["top_p"] = definition.top_p
        if definition.temperature > 0:
            fields["seed"] = definition.seed + run - 1
        if not self.for_openai:
            fields |= {**neutral_fields(definition), "chat_template_kwargs": template_variables(definition)}
        return {name: value for name, value in fields.items() if name not in left_out} | definition.request

    def _rejected_fields(self, sent: Mapping[str, Any], problem: Problem) -> set[str]:
        """Return the fields to leave out after this error. Those under `request` are always kept."""
        kept = {*self._definition.request, "model", "messages", "max_completion_tokens"}
        named = {name for name in sent.keys() - kept if problem.objects_to(_NAMED_AS.get(name, name))}
        # Least needed first: Claude, for one, rejects temperature and top_p only together.
        if dispensable := named & {*neutral_fields(self._definition), "chat_template_kwargs"}:
            return dispensable
        if _OUT_OF_RANGE.search(problem.message):  # the value is wrong, not the field
            return set()
        return named - {"temperature"} or named

    def _reply(self, completion: Any, messages: Messages, left_out: Collection[str]) -> Reply | None:
        """Take a chat completion apart. Return None if it is something else."""
        try:
            choice = completion["choices"][0]
            finish = str(choice.get("finish_reason") or "").casefold()
            message, usage = choice.get("message") or {}, completion.get("usage") or {}
            text, refusal = _text(message.get("content")), _text(message.get("refusal"))
            reasoning = _text(message.get("reasoning") or message.get("reasoning_content"))
            counts = [usage.get(name) for name in ("prompt_tokens", "completion_tokens")]
        except (AttributeError, LookupError, TypeError):
            return None
        if finish in ("abort", "error") or (not message and finish in _FINISHED):
            return None
        n_read, n_written = (count if isinstance(count, int) else None for count in counts)
        # A reply that was cut off is never read: "Score: 1" may have been going to be "Score: 10".
        is_whole = finish in _FINISHED and bool(finish or (n_written or 0) < self._definition.max_tokens)
        is_usual = finish in (*_FINISHED, "length", "max_tokens")
        reply = Reply(
            text=text or refusal,
            reasoning=reasoning,
            reason=REFUSED if refusal or _DECLINED.search(finish) else None if is_whole else CUT_OFF,
            detail=None if is_usual else f"the finish reason is {finish[:80]}",
            prompt_tokens=n_read,
            completion_tokens=n_written,
            served_model=self._checked_model(_text(completion.get("model"))),
            left_out=sorted(left_out),
        )
        return was_cut(reply) if is_proven_cut(messages, n_read) else reply

    def _checked_model(self, served: str | None) -> str | None:
        """Refuse a reply from another model than the one that was asked for."""
        names = filter(None, [self._model, self._definition.served_model])
        if (
            not served
            or (self._azure and self._azure.deployment in (None, self._model))
            or any(re.fullmatch(re.escape(name) + _SUFFIX, served, re.IGNORECASE) for name in names)
        ):
            return served
        raise RatingsError(
            f"the server was asked for {self._model!r} and answered as {served!r}",
            f"Ask for that name, or, if they are one model, add --served-model {served}.",
        )


def _text(content: Any) -> str | None:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return None if content is None else str(content)
