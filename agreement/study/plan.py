"""The settings of an analysis, checked, and in the forms that the public functions take."""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from agreement.coefficients import find_metric
from agreement.comparison import DEFAULT_MARGIN, Question
from agreement.core import RatingsError
from agreement.inference import Options
from agreement.matrix import Scale, as_list, checked_looks, id_text
from agreement.study.settings import SETTINGS, Settings

_SPELLINGS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(["primary", "against", "by"], id_text),
    **dict.fromkeys(["tasks", "ensemble", "leave_out"], lambda names: tuple(map(id_text, as_list(names)))),
    "looks": checked_looks,
}


@dataclass(frozen=True)
class Choice:
    value: Any
    declared: bool
    # Why a declared setting had no effect, or on which tasks it had none.
    why_unused: str = ""


@dataclass(frozen=True, kw_only=True)
class Plan(Settings):
    def __post_init__(self) -> None:
        # Names are spelled as the matrix spells them, whichever way the plan was given.
        for name, spell in _SPELLINGS.items():
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, spell(given))
        Options(**self.generalized())
        self.question()
        if self.tasks == ():
            raise RatingsError("tasks is empty", "Name one or more, or leave it out for all.")
        for name in ("panel_name", "judge_name"):
            given = getattr(self, name)
            if given is not None and not (
                isinstance(given, str) and re.fullmatch(r"\s*[^\s{|][^{|]*", given)
            ):
                raise RatingsError(f"{name}={given!r} is no word", 'Give one, such as "therapists".')
        for name in ("prevalence", "sensitivity"):
            if (share := getattr(self, name)) is not None and not 0 < share < 1:
                raise RatingsError(f"{name}={share!r} is not between 0 and 1", "For 90%, give 0.9.")

    @property
    def level(self) -> float:
        return Options.confidence_level if self.confidence_level is None else self.confidence_level

    def shared(self) -> dict[str, Any]:
        """The shared keywords. They allow pooling, because a study has split its ratings beforehand."""
        return {"pool": True, "confidence_level": self.level, "rng": self.seed}

    def options(self) -> Options:
        """For estimates of named raters, which cannot speak of new ones."""
        return Options(**self.shared())

    def generalized(self) -> dict[str, Any]:
        """The shared keywords, for the estimates that speak of the panel as a whole."""
        return self.shared() | {"generalize": self.generalize or Options.generalize}

    def question(self) -> Question:
        return Question(
            self.metric, self.margin, self.weights, self.metric_level, self.tolerance, self.target
        )

    def question_of_order(self, scale: Scale) -> Question:
        """For a judge on a scale of its own. A margin or target in other units than kappa's cannot carry over."""
        metric = find_metric(self.metric, scale)
        if metric.ignores_bias:
            return self.question()
        return (
            Question("spearman", self.margin, target=self.target)
            if metric.kappa_like
            else Question("spearman")
        )

    def in_order(self, judges: Iterable[str]) -> list[str]:
        """Put the primary judge first."""
        return sorted(judges, key=lambda judge: judge != self.primary)

    def choices(self, metric: str, used: Container[str], unsuited: Mapping[str, str]) -> dict[str, Choice]:
        """Each setting as declared, with why it had no effect on all tasks or on some; or else the default."""
        seed = self.options().seed
        defaults = {"metric": metric, "margin": DEFAULT_MARGIN, "confidence_level": self.level, "seed": seed}
        return {
            name: Choice(defaults.get(name), False)
            if value is None
            else Choice(value, True, unsuited.get(name, "" if name in used else SETTINGS[name].unused))
            for name, value in vars(self).items()
            if SETTINGS[name].table
        }
