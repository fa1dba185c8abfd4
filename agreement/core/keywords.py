"""Keywords that are declared once, as a dataclass, and that functions take as ``**keywords``."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, ParamSpec, Protocol, TypeVar, cast, overload

from agreement.core.result import Grouped, Member
from agreement.core.text import suggestion

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Parameters = ParamSpec("_Parameters")


def keyword_entries(declared: type) -> dict[str, str]:
    """Return the numpydoc entry of each field, after its name. Its metadata has ``help``, and may have ``type``."""
    entries = {}
    for field in fields(declared):
        default = "optional" if field.default is None else f"default {field.default!r}"
        kind = ", ".join(filter(None, [field.metadata.get("type"), default]))
        entries[field.name] = f"{kind}\n    {field.metadata['help']}"
    return entries


def with_keywords(entries: Mapping[str, str]) -> Callable[[_Function], _Function]:
    """List these keywords in a function's docstring, in place of its ``**name`` line, and refuse any other."""

    def decorate(function: _Function) -> _Function:
        own = inspect.signature(function).parameters.values()
        known = [p.name for p in own if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)] + list(entries)

        @functools.wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            for name in keywords.keys() - known:
                fix = suggestion(name, known)
                raise TypeError(f"{function.__name__}() got an unexpected keyword argument {name!r}. {fix}")
            return function(*arguments, **keywords)

        text = "\n".join(f"{name} : {entry}" for name, entry in entries.items())
        checked.__doc__ = re.sub(r"(?m)^\*\*\w+$", lambda _: text, inspect.getdoc(function) or "")
        return cast(_Function, checked)

    return decorate


class ByGroup(Protocol[_Parameters, Member]):
    """For type checkers: a function whose result is a mapping by group if it is given ``by=``."""

    @overload
    def __call__(
        self, *arguments: Any, by: str | list[str] | tuple[str, ...], **keywords: Any
    ) -> Grouped[Member]: ...
    @overload
    def __call__(self, *arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> Member: ...


def by_group(result: type[Member]) -> Callable[[Callable[_Parameters, Any]], ByGroup[_Parameters, Member]]:
    """Tell type checkers that a function returns this `result`, or with ``by=`` one for each group."""
    return lambda function: cast(Any, function)


def with_options(
    declared: type, result: type[Member]
) -> Callable[[Callable[_Parameters, Any]], ByGroup[_Parameters, Member]]:
    """Apply `with_keywords` for the fields of a dataclass, and `by_group`."""
    return lambda function: by_group(result)(with_keywords(keyword_entries(declared))(function))
