"""The one error for bad input."""

from collections.abc import Iterable
from dataclasses import dataclass

_FAULTS_SHOWN = 20


@dataclass(frozen=True)
class Fault:
    """One thing wrong with the input: the problem (with its value), the fix and the place."""

    problem: str
    fix: str = ""
    place: str = ""

    def __str__(self) -> str:
        problem = f"{self.place}: {self.problem}" if self.place else self.problem
        return " ".join(_sentence(part) for part in (problem, self.fix) if part)


class RatingsError(ValueError):
    """The input cannot be used as it is.

    Attributes
    ----------
    faults : tuple
        Everything found wrong, each with ``problem``, ``place`` and ``fix``. The message shows the first 20.
    """

    def __init__(self, faults: str | Fault | Iterable[Fault], fix: str = "", place: str = "") -> None:
        if isinstance(faults, str):
            faults = Fault(faults, fix, place)
        self.faults = (faults,) if isinstance(faults, Fault) else tuple(faults)
        super().__init__(self.faults)

    def __str__(self) -> str:
        if len(self.faults) == 1:
            return str(self.faults[0])
        lines = [f"{len(self.faults):,} problems:", *(f"- {fault}" for fault in self.faults[:_FAULTS_SHOWN])]
        if len(self.faults) > _FAULTS_SHOWN:
            lines.append(f"- and {len(self.faults) - _FAULTS_SHOWN:,} more.")
        return "\n".join(lines)


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."
