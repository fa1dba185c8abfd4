"""Requests in OpenAI's format, and what to leave out of them once a server rejects it."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from agreement.core import RatingsError
from agreement.judges.backends.address import Address
from agreement.judges.backends.interface import Backend
from agreement.judges.backends.keys import ApiKey
from agreement.judges.definition import JudgeDefinition
from agreement.judges.options import RunOptions
from agreement.judges.prompts import Messages

# Some chat templates insert today's date, which would change the prompt each day. This is Llama's own fallback.
TEMPLATE_DATE = datetime(2024, 7, 26)
# vLLM and llama.cpp take these from the model's files unless the request turns them off.
_NEUTRAL = {"top_k": -1, "min_p": 0.0, "repetition_penalty": 1.0, "repeat_penalty": 1.0}
_NAMED_AS = {"chat_template_kwargs": "chat_template(_kwargs)?", "max_tokens": "max_completion_tokens"}
_OUT_OF_RANGE = re.compile(r"less than|greater than|at most|between|maximum|range|[<>]=", re.IGNORECASE)


def template_variables(definition: JudgeDefinition) -> dict[str, Any]:
    """Return what a model's chat template is given, on a server or in this process."""
    return {"enable_thinking": definition.thinking, "date_string": f"{TEMPLATE_DATE:%d %b %Y}"}


def neutral_fields(definition: JudgeDefinition) -> dict[str, Any]:
    """Return the fields that only turn off a server's own sampling defaults."""
    return ({"top_p": 1.0} if definition.top_p == 1 else {}) | _NEUTRAL


class ChatCompletions(Backend):
    """What a server and batch files share."""

    def __init__(self, definition: JudgeDefinition, options: RunOptions, address: Address | None) -> None:
        super().__init__(definition, options)
        if definition.scoring != "generate":
            raise RatingsError(
                "servers give too little of a likelihood, or none, to score from",
                "Use --scoring generate, or drop --url to run the model on this machine.",
            )
        # OpenAI's names for models have no slash, and Hugging Face's do.
        self.for_openai = address.is_openai if address else "/" not in definition.model
        # An adapter goes by the server's name for it, which is not known yet.
        self._model = "" if definition.adapter else definition.model
        if address:
            self._key = ApiKey(address, options.api_key_env, options.api_key_command)
            self.server = self._key.redacted(address.without_secrets)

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

    def _rejected_fields(self, sent: Mapping[str, Any], message: str) -> set[str]:
        """Return the fields to leave out after this error. Those under `request` are always kept."""
        kept = {*self._definition.request, "model", "messages", "max_completion_tokens"}
        named = {
            name for name in sent.keys() - kept if re.search(rf"\b{_NAMED_AS.get(name, name)}\b", message)
        }
        # Least needed first: Claude, for one, rejects temperature and top_p only together.
        if dispensable := named & {*neutral_fields(self._definition), "chat_template_kwargs"}:
            return dispensable
        if _OUT_OF_RANGE.search(message):  # the value is wrong, not the field
            return set()
        return named - {"temperature"} or named
