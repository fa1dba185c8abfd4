"""The flags that say how to read ratings, shared by every command that takes a ratings file."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from agreement.cli.flags import option, switch
from agreement.readers import Codes, Names, ReadingOptions

_Command = TypeVar("_Command", bound=Callable[..., None])

Files = Annotated[list[Path], typer.Argument(help="Ratings files, or a folder of them.", show_default=False)]


# An option's flag has its name, but for --judge, which is given once for each judge.
_OPTIONS = {"judge" if one.name == "judges" else one.name: one for one in fields(ReadingOptions)}
# The flags that hold for all criteria or for a named one, with an example of a value.
_BY_CRITERION = {"scale": "0..5", "higher": "worse", "positive": "Harm"}


def _flag(name: str, declared: "Field[Any]") -> inspect.Parameter:
    text, group, metavar = (declared.metadata[key] for key in ("help", "group", "metavar"))
    annotation: Any
    if is_switch := declared.type is bool:
        annotation = Annotated[bool, switch(f"--{name.replace('_', '-')}", text, group)]
    elif example := _BY_CRITERION.get(name):
        annotation = Annotated[
            list[str] | None, option(f"{text} For one criterion: NAME={example}.", group, metavar)
        ]
    elif declared.type in (Names, Codes) or name in ("rename", "judge_scale"):
        annotation = Annotated[list[str] | None, option(f"{text} Repeatable.", group, metavar)]
    else:
        annotation = Annotated[str | None, option(text, group, metavar)]
    default = False if is_switch else None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def with_reading_flags(leave_out: Collection[str] = ()) -> Callable[[_Command], _Command]:
    """Give a command the reading flags that it does not declare itself. They arrive in its ``**keywords``."""

    def extend(command: _Command) -> _Command:
        *own, _ = inspect.signature(command).parameters.values()
        taken = {*leave_out, *(parameter.name for parameter in own)}
        added = [_flag(name, one) for name, one in _OPTIONS.items() if name not in taken]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        return command

    return extend


def reading_keywords(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the reading flags that were given, as keywords of `read_ratings`."""
    keywords = {
        _OPTIONS[name].name: value
        for name, value in flags.items()
        if name in _OPTIONS and value not in (None, False, [], ())
    }
    for name in _BY_CRITERION.keys() & keywords.keys():
        keywords[name] = _by_criterion(name, keywords[name])
    if "judge_scale" in keywords:
        keywords["judge_scale"] = {
            judge: scale for judge, _, scale in (text.rpartition("=") for text in keywords["judge_scale"])
        }
    if "rename" in keywords:
        keywords["rename"] = {
            old: new for old, _, new in (text.partition("=") for text in keywords["rename"])
        }
    return keywords


def as_flags(keywords: Mapping[str, Any]) -> list[str]:
    """Undo `reading_keywords`."""
    words = []
    for name, declared in _OPTIONS.items():
        flag, value = f"--{name.replace('_', '-')}", keywords.get(declared.name)
        if isinstance(value, Mapping):
            value = [
                one if name in _BY_CRITERION and key == "*" else f"{key}={one}" for key, one in value.items()
            ]
        if value is True:
            words.append(flag)
        elif value is not None:
            words += [
                word for one in (value if isinstance(value, list) else [value]) for word in (flag, str(one))
            ]
    return words


def _by_criterion(flag: str, given: str | list[str]) -> str | dict[str, str]:
    """A bare value among named ones is for every other criterion."""
    from agreement.core import RatingsError

    texts = [given] if isinstance(given, str) else list(given)
    bare = [text for text in texts if "=" not in text]
    if len(bare) > 1:
        raise RatingsError(
            f"--{flag} is given as both {bare[0]} and {bare[1]}",
            f"Name each one's criterion: --{flag} NAME={_BY_CRITERION[flag]}.",
        )
    if len(texts) == len(bare):
        return bare[0]
    named = (text.rpartition("=") for text in texts if "=" in text)
    return ({"*": bare[0]} if bare else {}) | {name: scale for name, _, scale in named}
