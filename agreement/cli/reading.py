"""The flags that say how to read ratings, shared by every command that takes a ratings file."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import Field, fields, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agreement.cli.flags import option, switch
from agreement.readers import Codes, Names, ReadingOptions

if TYPE_CHECKING:
    from agreement.core import RatingsError


Files = Annotated[list[Path], typer.Argument(help="Ratings files, or a folder of them.", show_default=False)]


# An option's flag has its name, but for --judge, which is given once for each judge.
# Layouts for single files need a study file.
_OPTIONS = {
    "judge" if option.name == "judges" else option.name: option
    for option in fields(ReadingOptions)
    if option.name != "tables"
}
# The flags written NAME=VALUE.
_PAIRS = {name for name, option in _OPTIONS.items() if "=" in (option.metadata["metavar"] or "")}
_LONGEST_DRAFT = 1500
_CUT = "(too long to show: name many columns with one pattern, such as 'Q*')"
# The flags that hold for all criteria or for a named one, with an example of a value.
_BY_CRITERION = {"scale": "0..5", "higher": "worse", "positive": "Harm"}


def _flag(name: str, setting: "Field[Any]") -> tuple[str, Any, Any]:
    text, group, metavar = (setting.metadata[key] for key in ("help", "group", "metavar"))
    annotation: Any
    if is_switch := setting.type is bool:
        annotation = Annotated[bool, switch(f"--{name.replace('_', '-')}", text, group)]
    elif example := _BY_CRITERION.get(name):
        annotation = Annotated[
            list[str] | None, option(f"{text} For one criterion: NAME={example}.", group, metavar)
        ]
    elif setting.type in (Names, Codes) or name in _PAIRS:
        annotation = Annotated[list[str] | None, option(f"{text} Repeatable.", group, metavar)]
    else:
        annotation = Annotated[str | None, option(text, group, metavar)]
    return name, annotation, False if is_switch else None


def reading_flags(leave_out: Collection[str] = ()) -> type:
    """Return the flags as a dataclass, for `with_flags`."""
    return make_dataclass(
        "Reading", [_flag(name, option) for name, option in _OPTIONS.items() if name not in leave_out]
    )


def reading_keywords(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the reading flags that were given, as keywords of `read_ratings`."""
    keywords = {
        _OPTIONS[name].name: value
        for name, value in flags.items()
        if name in _OPTIONS and value not in (None, False, [], ())
    }
    for name in _BY_CRITERION.keys() & keywords.keys():
        keywords[name] = _by_criterion(name, keywords[name])
    for name in _PAIRS & keywords.keys():
        keywords[name] = _pairs(name, keywords[name])
    return keywords


def _pairs(name: str, texts: list[str]) -> dict[str, Any]:
    """``--where`` and ``--split`` may be given several times for one column."""
    from agreement.core import RatingsError

    pairs: dict[str, Any] = {}
    for text in texts:
        # A score or a judge's name may hold a "=". In the other flags, the value may.
        key, sign, value = text.rpartition("=") if name in ("recode", "judge_scale") else text.partition("=")
        if not sign:
            flag, form = name.replace("_", "-"), _OPTIONS[name].metadata["metavar"]
            raise RatingsError(f"--{flag} {text} has no = sign", f"Write --{flag} {form}.")
        pairs[key] = [*pairs.get(key, ()), value] if name in ("where", "split") else value
    return pairs


def as_flags(keywords: Mapping[str, Any]) -> list[str]:
    """Undo `reading_keywords`."""
    words = []
    for name, setting in _OPTIONS.items():
        flag, value = f"--{name.replace('_', '-')}", keywords.get(setting.name)
        if isinstance(value, Mapping):
            value = [
                entry if name in _BY_CRITERION and key == "*" else f"{key}={entry}"
                for key, entries in value.items()
                for entry in (entries if isinstance(entries, list) else [entries])
            ]
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words += [
                word
                for entry in (value if isinstance(value, list) else [value])
                for word in (flag, str(entry))
            ]
    return words


def declared(files: Sequence[Path], keywords: Mapping[str, Any], command: str) -> str:
    """Write the command that reads the files so or, where some have a layout of their own, the study file."""
    if not keywords.get("tables"):
        return shlex.join(["agreement", command, *map(str, files), *as_flags(keywords)])
    import tomli_w

    from agreement.core import Stored

    shared = {key: value for key, value in keywords.items() if key != "tables"}
    data = tomli_w.dumps(
        {"version": Stored.STUDY.version, "data": {"files": list(map(str, files)), **shared}}
    )
    tables = (tomli_w.dumps({"data": {"tables": entry}}) for entry in keywords["tables"])
    entries = (text.replace("[data.tables]", "[[data.tables]]", 1) for text in tables)
    return "\n".join(
        [f"# Save this as study.toml, and run: agreement {command} study.toml", data, *entries]
    ).rstrip()


def described(error: "RatingsError", examples: int = 3) -> str:
    """Word an error for the terminal. Questions about files end in a draft command."""
    from agreement.readers import OpenQuestions

    if isinstance(error, OpenQuestions) and error.paths:
        draft = declared(error.paths, error.draft, "check")
        is_short = len(draft) - len(shlex.join(map(str, error.paths))) <= _LONGEST_DRAFT
        return error.described(examples, draft if is_short else f"{draft[: _LONGEST_DRAFT // 5]}... {_CUT}")
    return error.described(examples)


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
