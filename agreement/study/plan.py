"""The choices of an analysis. One that is None was not declared, and takes its default."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from agreement.comparison import Question
from agreement.core import RatingsError
from agreement.inference import Options

DEFAULT_CONFIDENCE = 0.95


@dataclass(frozen=True, kw_only=True)
class Plan:
    title: str | None = None
    description: str | None = None
    primary: str | None = None
    metric: str | None = None
    weights: Literal["linear", "quadratic"] | None = None
    tolerance: float | str | None = None
    margin: float | None = None
    cutoff: float | str | None = None
    by: str | None = None
    tasks: tuple[str, ...] | None = None
    pool: bool | None = None
    confidence_level: float | None = None
    seed: int | None = None
    # For the benchmark protocols.
    threshold: float | None = None
    control: str | None = None
    own: Mapping[str, str] | None = None
    order: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        self.options()
        self.question()
        if self.tasks == ():
            raise RatingsError("tasks is empty", "Name one or more, or leave it out for all.")

    def options(self) -> Options:
        """The shared options. They allow pooling, because a study has split its ratings beforehand."""
        level = DEFAULT_CONFIDENCE if self.confidence_level is None else self.confidence_level
        return Options(pool=True, confidence_level=level, rng=self.seed)

    def shared(self) -> dict[str, Any]:
        """The same options, as keywords of the public functions."""
        return {"pool": True, "confidence_level": self.options().confidence_level, "rng": self.seed}

    def question(self) -> Question:
        return Question(self.metric, self.margin, self.weights, None, self.tolerance)
