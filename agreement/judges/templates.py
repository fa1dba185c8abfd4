"""Users' Jinja templates, in a sandbox that also bounds their size."""

import functools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import jinja2
import jinja2.meta
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import missing

from agreement.core import RatingsError

_FIX = "Add it to the responses, or change the template."
# What a template may add to its fields: about a quarter of a million tokens.
_MOST_CHARACTERS = 1_000_000
_STEPS = "steps taken"


class RunawayTemplate(RatingsError):
    """A fault of the template alone, which it would be slow to find again on every response."""


class _Absent(jinja2.StrictUndefined):
    """A field that is an error to print, and false in an ``if``."""

    def __init__(
        self, hint: str | None = None, obj: Any = missing, name: str | None = None, **others: Any
    ) -> None:
        if hint is None and obj is missing:  # a field, and not an attribute of one
            others["exc"] = lambda _: _no_field(name)
        super().__init__(hint, obj, name, **others)

    def __bool__(self) -> bool:  # type: ignore[override]
        return False


def _no_field(name: str | None) -> RatingsError:
    if name == "rubric":
        return RatingsError("there is no rubric", "Give --rubric, or a field rubric.")
    return RatingsError(f"the prompt needs the field {name!r}", _FIX)


def _check_size(size: float, most: float = _MOST_CHARACTERS) -> None:
    if size > most:
        raise RunawayTemplate(
            f"a template makes over {_MOST_CHARACTERS:,} characters or steps",
            "Shorten it, or check its loops and numbers.",
        )


class _Bounded(SandboxedEnvironment):
    intercepted_binops = frozenset(["*", "**"])

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**":
            _check_size(abs(float(left) ** right))
        for text, times in [(left, right), (right, left)]:
            if isinstance(text, str | list | tuple) and isinstance(times, int):
                _check_size(len(text) * times)
        return super().call_binop(context, operator, left, right)

    def call(self, context: Context, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        result = super().call(context, function, *arguments, **keywords)
        steps = context[_STEPS]
        steps[0] += len(result) if isinstance(result, range) else 1
        _check_size(steps[0])
        return result


_JINJA = _Bounded(undefined=_Absent, trim_blocks=True)


@contextmanager
def _bounded() -> Iterator[None]:
    try:
        yield
    except (RecursionError, SyntaxError):  # Python refuses to compile over 20 nested loops
        raise RunawayTemplate(
            "a template calls itself without end, or is nested too deeply", "Simplify it."
        ) from None
    except (MemoryError, OverflowError):
        _check_size(float("inf"))


def template_fields(source: str) -> set[str]:
    """Return the names that a template uses."""
    _check_size(len(source))
    try:
        with _bounded():
            tree = _JINJA.parse(source)
            for constant in tree.find_all(jinja2.nodes.Const):
                _check_size(constant.value if isinstance(constant.value, int) else 0)
            return jinja2.meta.find_undeclared_variables(tree)
    except jinja2.TemplateSyntaxError as error:
        raise RatingsError(
            f"line {error.lineno} of a prompt template cannot be read: {error.message}",
            "Write fields as {{ response }}.",
        ) from error


_compiled = functools.lru_cache(maxsize=32)(_JINJA.from_string)


def render(source: str, fields: Mapping[str, Any]) -> str:
    pieces, size, most = [], 0, _MOST_CHARACTERS + len(str(fields))
    try:
        with _bounded():
            for piece in _compiled(source).generate({**fields, _STEPS: [0]}):
                pieces.append(piece)
                _check_size(size := size + len(piece), most)
    except RatingsError:
        raise
    except (jinja2.TemplateError, TypeError, ValueError, ArithmeticError) as error:
        raise RatingsError(f"the prompt fails: {error}", _FIX) from error
    # JSON can hold half of a surrogate pair, which no tokenizer or server takes.
    return "".join(pieces).strip().encode(errors="backslashreplace").decode()
