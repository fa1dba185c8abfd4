"""The one error for bad input."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

_CAUSES_SHOWN = 8
_EXAMPLES_SHOWN = 3
_LONGEST_PART = 500


@dataclass(frozen=True)
class Answer:
    """A reply to a question about a file, and the reading keywords that give it."""

    reply: str
    keywords: Mapping[str, Any]


@dataclass(frozen=True)
class Fault:
    """One thing wrong with the input: the problem (with its value), the fix and the place."""

    problem: str
    fix: str = ""
    place: str = ""
    # How many rows it stands for.
    count: int = 1
    # The likely replies, where it is a question.
    answers: tuple[Answer, ...] = field(default=(), compare=False, repr=False)

    def __str__(self) -> str:
        problem = ": ".join(_shortened(part) for part in (self.place, self.problem) if part)
        return " ".join(_sentence(part) for part in (problem, _shortened(self.fix)) if part)


class RatingsError(ValueError):
    """The input cannot be used as it is.

    Attributes
    ----------
    faults : tuple
        Everything found wrong, each with ``problem``, ``place`` and ``fix``. Faults with one fix have one
        cause, and the message shows a few of each.
    """

    def __init__(self, faults: str | Fault | Iterable[Fault], fix: str = "", place: str = "") -> None:
        if isinstance(faults, str):
            faults = Fault(faults, fix, place)
        self.faults = (faults,) if isinstance(faults, Fault) else tuple(faults)
        super().__init__(self.faults)

    def __str__(self) -> str:
        return self.described(_EXAMPLES_SHOWN)

    @property
    def problems(self) -> str:
        """The message without its fixes, for a report that says why an analysis is missing."""
        return str(RatingsError(replace(fault, fix="") for fault in self.faults))

    def described(self, examples: int) -> str:
        """Word each cause once, with so many of its faults."""
        by_fix = defaultdict(list)
        for fault in self.faults:
            by_fix[fault.fix or fault.problem].append(fault)
        causes = [_cause(faults, examples) for faults in by_fix.values()]
        if len(causes) == 1:
            return causes[0]
        more = [f"and {len(causes) - _CAUSES_SHOWN:,} more."] if len(causes) > _CAUSES_SHOWN else []
        return "\n- ".join([f"{len(causes):,} problems:", *causes[:_CAUSES_SHOWN], *more])


def _cause(faults: list[Fault], examples: int) -> str:
    if len(faults) == 1:
        return str(faults[0])
    shown = faults if len(faults) <= examples + 2 else faults[:examples]
    rest = sum(fault.count for fault in faults[len(shown) :])
    lines = [str(replace(fault, fix="")) for fault in shown]
    ending = (f"There are {rest:,} more like these. " if rest else "") + _shortened(faults[0].fix)
    return "\n  ".join(filter(None, [*lines, ending]))


def _shortened(text: str) -> str:
    """Long headers can fill a list of columns. The words around the list stay."""
    half = _LONGEST_PART // 2
    return text if len(text) <= _LONGEST_PART else f"{text[:half]} ... {text[-half:]}"


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."
