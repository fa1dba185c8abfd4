"""The options that every coefficient shares, checked once at the door."""

import functools
import inspect
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, TypedDict, TypeVar, cast, get_args

from agreement.core import Fault, RatingsError, Rng, seed_from, suggestion

Method = Literal["auto", "jackknife", "percentile", "bca", "analytic"]
Generalize = Literal["cases", "cases+raters"]
By = str | Sequence[str]
Function = TypeVar("Function", bound=Callable[..., Any])

_MOST_RESAMPLES = 10_000_000


class Shared(TypedDict, total=False):
    """The keywords other than `by`, which decides the type of the result."""

    raters: str | Iterable[str] | None
    pool: bool
    confidence_level: float
    method: Method
    generalize: Generalize
    n_resamples: int
    rng: Rng


class Keywords(Shared, total=False):
    by: By | None


@dataclass(frozen=True, kw_only=True)
class Options:
    raters: str | Iterable[str] | None = None
    by: By | None = None
    pool: bool = False
    confidence_level: float = 0.95
    method: Method = "auto"
    generalize: Generalize = "cases"
    n_resamples: int = 9_999
    rng: Rng = None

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


_DOCUMENTATION = """\
raters : list of str, optional
    Whose scores to use. By default the panel.
by : str or list of str, optional
    ``"criterion"`` or an item attribute. The result is then a mapping by group, with ``.to_frame()``.
pool : bool, default False
    Allow several criteria or tasks in one estimate.
    That inflates a coefficient; a comparison takes chance within each.
confidence_level : float, default 0.95
method : {"auto", "jackknife", "percentile", "bca", "analytic"}
    ``"auto"`` is a jackknife over cases that allows for unequal cases and rare disagreements.
generalize : {"cases", "cases+raters"}
    Whether the interval speaks of new cases graded by these raters, or of new raters too.
n_resamples : int, default 9999
    For ``"percentile"`` and ``"bca"``.
rng : int or Generator, optional
    None is a fixed seed. The result's ``method`` records it where it mattered."""


def with_shared_options(function: Function) -> Function:
    """Spell out a function's ``**options`` in its signature and docstring."""
    signature = inspect.signature(function)
    own = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
    shared = [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default)
        for field in fields(Options)
    ]
    signature = signature.replace(parameters=[*own, *shared])
    function.__signature__ = signature  # type: ignore[attr-defined]
    if function.__doc__:
        before, _, after = function.__doc__.partition("**options")
        indent = before[before.rfind("\n") + 1 :]
        function.__doc__ = before + textwrap.indent(_DOCUMENTATION, indent).lstrip() + after

    @functools.wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords.keys() - signature.parameters.keys():
            fix = suggestion(name, signature.parameters)
            raise TypeError(f"{function.__name__}() got an unexpected keyword argument {name!r}. {fix}")
        return function(*arguments, **keywords)

    return cast(Function, checked)
