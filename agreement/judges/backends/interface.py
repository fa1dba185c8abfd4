"""What the runner asks of a local model or a server."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from agreement.judges.prompts import Call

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


class Backend(Protocol):
    description: str

    @property
    def settings(self) -> dict[str, Any]:
        """What each call is asked with, beside its prompt."""
        ...

    def close(self) -> None: ...

    def answer(self, calls: Sequence[Call]) -> Generator[tuple[Call, Reply], None, None]:
        """Yield each call with its reply, in any order. Raise RatingsError where no call can succeed."""
        ...
