"""What the runner asks of a back end."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from agreement.judges.definition import JudgeDefinition
from agreement.judges.options import RunOptions
from agreement.judges.prompts import Call
from agreement.matrix import Outcome

CALL_FAILED, TOO_LONG = "call failed", "prompt too long"
NOT_FINITE = "the model's probabilities are not numbers; try --dtype bfloat16 or float32"


@dataclass(frozen=True)
class Reply:
    """Text to parse, the likelihood of each level, or the reason for neither."""

    text: str | None = None
    reasoning: str | None = None
    log_likelihoods: Sequence[float] | None = None
    reason: str | None = None
    detail: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    served_model: str | None = None
    left_out: Sequence[str] = ()

    def is_in(self, recorded: Outcome | None) -> bool:
        """Tell whether a run file's line has a score, this very reply, or more than this failure gives."""
        if recorded is None or recorded.score is not None:
            return recorded is not None
        if self.reason == CALL_FAILED:
            return recorded.reason != CALL_FAILED or recorded.detail == self.detail
        is_same = (recorded.reply, recorded.completion_tokens) == (self.text, self.completion_tokens)
        return is_same and recorded.reason != CALL_FAILED


class Backend(ABC):
    """Answers a judge's calls. Making one only checks the settings, so that a dry run loads and sends nothing."""

    # The run file records this and `server`.
    description: str = "server"
    # Request fields that the server has rejected, also in earlier parts of the run.
    left_out: frozenset[str] = frozenset()

    def __init__(self, definition: JudgeDefinition, options: RunOptions) -> None:
        self._definition, self._options = definition, options

    @cached_property
    def server(self) -> str | None:
        """The address without its secrets. Only a back end that sets it to None is taken to be local."""
        return f"the server of {type(self).__name__}"

    @property
    def settings(self) -> dict[str, Any]:
        """What each call is asked with, beside its prompt."""
        return {"max_tokens": self._definition.max_tokens}

    def destination(self) -> list[str]:
        """Say where the prompts would go, and with which key."""
        return [
            f"To {self.server}." if self.server else "The model runs on this machine, and no text leaves it."
        ]

    def open(self) -> Self:
        """Load the model, or make a client."""
        return self

    @abstractmethod
    def answer(self, calls: Sequence[Call]) -> Generator[tuple[Call, Reply], None, None]:
        """Yield each call with its reply, in any order. Raise RatingsError where no call can succeed."""

    def close(self) -> None:  # noqa: B027
        """Free what `open` took."""
