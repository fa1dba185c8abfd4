"""What a request holds beside its prompt, and what to leave out once a server rejects it."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from agreement.judges.definition import JudgeDefinition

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


def request_fields(
    definition: JudgeDefinition, run: int, left_out: Collection[str] = (), *, for_openai: bool = False
) -> dict[str, Any]:
    """Return all that a request holds beside the model's name and the messages."""
    # Ollama knows only the first name, and OpenAI's reasoning models only the second.
    limit = "max_completion_tokens" if for_openai or "max_tokens" in left_out else "max_tokens"
    fields: dict[str, Any] = {"temperature": definition.temperature, limit: definition.max_tokens}
    if definition.top_p < 1:
        fields["top_p"] = definition.top_p
    if definition.temperature > 0:
        fields["seed"] = definition.seed + run - 1
    if not for_openai:
        fields |= {**neutral_fields(definition), "chat_template_kwargs": template_variables(definition)}
    return {name: value for name, value in fields.items() if name not in left_out} | definition.request


def rejected_fields(definition: JudgeDefinition, sent: Mapping[str, Any], message: str) -> set[str]:
    """Return the fields to leave out after this error. Those under `request` are always kept."""
    optional = sent.keys() - definition.request.keys() - {"model", "messages", "max_completion_tokens"}
    named = {name for name in optional if re.search(rf"\b{_NAMED_AS.get(name, name)}\b", message)}
    # Least needed first: Claude, for one, rejects temperature and top_p only together.
    if dispensable := named & {*neutral_fields(definition), "chat_template_kwargs"}:
        return dispensable
    if _OUT_OF_RANGE.search(message):  # the value is wrong, not the field
        return set()
    return named - {"temperature"} or named
