"""The settings of an analysis, checked, and in the forms that the public functions take."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from agreement.comparison import DEFAULT_MARGIN, Question
from agreement.core import RatingsError
from agreement.inference import Options
from agreement.study.results import Choice
from agreement.study.settings import SETTINGS, Settings


@dataclass(frozen=True, kw_only=True)
class Plan(Settings):
    def __post_init__(self) -> None:
        self.options()
        self.question()
        if self.tasks == ():
            raise RatingsError("tasks is empty", "Name one or more, or leave it out for all.")

    @property
    def level(self) -> float:
        return Options.confidence_level if self.confidence_level is None else self.confidence_level

    def shared(self) -> dict[str, Any]:
        """The shared keywords. They allow pooling, because a study has split its ratings beforehand."""
        return {"pool": True, "confidence_level": self.level, "rng": self.seed}

    def options(self) -> Options:
        return Options(**self.shared())

    def question(self) -> Question:
        return Question(self.metric, self.margin, self.weights, None, self.tolerance)

    def in_order(self, judges: Iterable[str]) -> list[str]:
        """Put the primary judge first."""
        return sorted(judges, key=lambda judge: judge != self.primary)

    def choices(self, metric: str) -> dict[str, Choice]:
        """Each setting as declared, or else the default that was used."""
        seed = self.options().seed
        defaults = {"metric": metric, "margin": DEFAULT_MARGIN, "confidence_level": self.level, "seed": seed}
        return {
            name: Choice(defaults.get(name), False) if value is None else Choice(value, True)
            for name, value in vars(self).items()
            if SETTINGS[name].table
        }
