"""From chat messages and answers to a local model's tokens."""

import re
from typing import Any

import jinja2

from agreement.core import RatingsError
from agreement.judges.backends.chat_completions import TEMPLATE_DATE, template_variables
from agreement.judges.backends.loading import loading
from agreement.judges.definition import JudgeDefinition
from agreement.judges.parsing import ends_in_reasoning
from agreement.judges.prompts import Messages, answer_text, break_up

_TAIL_CHARACTERS = 32
# transformers passes no function to a template, so its calls for today's date are replaced in its text.
_TODAY = re.compile(r"""strftime_now\(\s*(["'])(?P<format>.*?)\1\s*\)""")


def _fixed_date(call: re.Match[str]) -> str:
    return repr(TEMPLATE_DATE.strftime(call["format"]))


class ChatTokenizer:
    """Turns prompts and answers into tokens, in the same way for scoring and for tuning."""

    def __init__(self, definition: JudgeDefinition) -> None:
        from transformers import AutoConfig, AutoTokenizer

        with loading(definition.model):
            config = AutoConfig.from_pretrained(definition.model, revision=definition.revision)
            self._tokenizer = AutoTokenizer.from_pretrained(definition.model, revision=definition.revision)
        if not self._tokenizer.chat_template:
            raise RatingsError(
                f"{definition.model!r} has no chat template", "Use an instruction-tuned model."
            )
        self._name = definition.model
        self._variables: dict[str, Any] = {
            **template_variables(definition),
            "chat_template": _TODAY.sub(_fixed_date, self._tokenizer.get_chat_template()),
            **{key: value for key, value in definition.request.items() if key == "reasoning_effort"},
        }
        added = self._tokenizer.added_tokens_decoder.values()
        special = [re.escape(token.content) for token in added if token.special]
        self._special = re.compile("|".join(special) or "(?!)")
        question = {"role": "user", "content": "?"}
        prompt = self._text((question,))
        self._tail = prompt[-_TAIL_CHARACTERS:]
        # What the template puts between a prompt and its answer, such as gpt-oss's channel header.
        turn = self._text((question, {"role": "assistant", "content": answer_text(0)}), is_prompt=False)
        header, found, _ = turn.removeprefix(prompt).rpartition(answer_text(0))
        self._header = header if found and turn.startswith(prompt) else ""
        self.context: int = getattr(config.get_text_config(), "max_position_embeddings", None) or int(
            self._tokenizer.model_max_length
        )
        self.end: int = self._tokenizer.eos_token_id

    def check_answers_directly(self) -> None:
        """Refuse a model that cannot start its reply with the score, as likelihoods and tuning need."""
        if ends_in_reasoning(self._tail + self._header):
            raise RatingsError(
                f"the chat template of {self._name!r} always starts the reply with reasoning",
                'Use scoring = "generate" and few-shot examples, or a model whose thinking can be turned off.',
            )

    def has_markup(self, messages: Messages) -> bool:
        return any(self._special.search(message["content"]) for message in messages)

    def prompt(self, messages: Messages) -> list[int]:
        """Return the tokens up to the start of the reply. Text in a message never becomes a special token."""
        safe = tuple(
            {**message, "content": break_up(self._special, message["content"])} for message in messages
        )
        return self._encode(self._text(safe))

    def answer(self, level: object) -> list[int]:
        """Return the tokens that follow a prompt when the reply gives this level, without their end."""
        # Encoded after the prompt's last characters, since some tokenizers add a space to a text's start.
        text = self._header + answer_text(level)
        before, together = self._encode(self._tail), self._encode(self._tail + text)
        return together[len(before) :] if together[: len(before)] == before else self._encode(text)

    def word_ends(self) -> list[int]:
        """Return the tokens that end a number or word: the end of the turn, space and punctuation."""
        lead = self._encode("a")
        texts = self._tokenizer.batch_decode([[*lead, token] for token in range(len(self._tokenizer))])
        start = len(self._tokenizer.decode(lead))
        return [token for token, text in enumerate(texts) if not text[start : start + 1].isalnum()]

    def decode(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens))

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def _text(self, messages: Messages, is_prompt: bool = True) -> str:
        try:
            return str(
                self._tokenizer.apply_chat_template(
                    list(messages), tokenize=False, add_generation_prompt=is_prompt, **self._variables
                )
            )
        except jinja2.TemplateError as error:
            raise RatingsError(
                f"the model's chat template refuses the prompt: {error}",
                "Some models take no system message: move it into the user template.",
            ) from error
