"""The options that every coefficient shares, checked once at the door."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Literal, TypedDict, get_args

from agreement.core import Fault, RatingsError, Rng, seed_from, suggestion

Method = Literal["auto", "jackknife", "percentile", "bca", "analytic"]
Generalize = Literal["cases", "cases+raters"]
By = str | Sequence[str]

_MOST_RESAMPLES = 10_000_000


def _about(kind: str, text: str) -> dict[str, str]:
    return {"type": kind, "help": text}


class Keywords(TypedDict, total=False):
    """The fields of `Options`, for type checkers."""

    raters: str | Iterable[str] | None
    by: By | None
    pool: bool
    confidence_level: float
    method: Method
    generalize: Generalize
    n_resamples: int
    rng: Rng


@dataclass(frozen=True, kw_only=True)
class Options:
    raters: str | Iterable[str] | None = field(
        default=None, metadata=_about("list of str", "Whose scores to use. By default the panel.")
    )
    by: By | None = field(
        default=None,
        metadata=_about(
            "str or list of str",
            '``"criterion"`` or an item attribute. The result is then a mapping by group.',
        ),
    )
    pool: bool = field(
        default=False,
        metadata=_about(
            "bool",
            "Allow several criteria or tasks in one estimate. "
            "That inflates a coefficient; a comparison takes chance "
            "within each.",
        ),
    )
    confidence_level: float = field(default=0.95, metadata=_about("float", "Of the interval."))
    method: Method = field(
        default="auto",
        metadata=_about(
            '{"auto", "jackknife", "percentile", "bca", "analytic"}',
            '``"auto"`` is a jackknife over cases that allows for unequal cases and rare disagreements.',
        ),
    )
    generalize: Generalize = field(
        default="cases",
        metadata=_about(
            '{"cases", "cases+raters"}',
            "Whether the interval speaks of new cases graded by these raters, or of new raters too.",
        ),
    )
    n_resamples: int = field(default=9_999, metadata=_about("int", 'For ``"percentile"`` and ``"bca"``.'))
    rng: Rng = field(
        default=None,
        metadata=_about(
            "int or Generator", "None is a fixed seed. The result's ``method`` records it where it mattered."
        ),
    )

    def __post_init__(self) -> None:
        faults = [
            Fault(f"{name}={value!r} is unknown", suggestion(value, get_args(choices)))
            for name, value, choices in [
                ("method", self.method, Method),
                ("generalize", self.generalize, Generalize),
            ]
            if value not in get_args(choices)
        ]
        level: object = self.confidence_level
        if not isinstance(level, Real) or not 0 < float(level) < 1:
            faults.append(Fault(f"confidence_level={level!r} is not between 0 and 1", "For 95%, give 0.95."))
        count: object = self.n_resamples
        if not isinstance(count, Integral) or int(count) < 2:
            faults.append(Fault(f"n_resamples={count!r} is too few or not whole", "Give 2,000 or more."))
        elif int(count) > _MOST_RESAMPLES:
            faults.append(
                Fault(
                    f"n_resamples={count!r} is more than any interval needs",
                    f"Give at most {_MOST_RESAMPLES:,}.",
                )
            )
        if self.generalize == "cases+raters" and self.method in ("percentile", "bca"):
            faults.append(
                Fault(
                    f"method={self.method!r} resamples cases only", 'For "cases+raters", use method="auto".'
                )
            )
        if faults:
            raise RatingsError(faults)
        # A generator gives one seed, so that all parts of a result share their resamples.
        object.__setattr__(self, "rng", seed_from(self.rng))

    @property
    def seed(self) -> int:
        return seed_from(self.rng)
