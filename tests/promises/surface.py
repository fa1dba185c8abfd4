"""Describing the public surface as short facts, and reading the records of a release.

A record is blocks with blank lines between. A block names its subjects, and then, indented, what holds for each.
Both lists are separated by semicolons. `python -m tests.promises.surface FOLDER` writes the records of a release.
"""

import inspect
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pydantic
import typer
import xarray as xr

import agreement as ag
from agreement.cli import main
from tests.promises.examples import EXAMPLES, example

RELEASED = Path(__file__).with_name("released")

KINDS = {
    "Estimate": ag.Estimate,
    "RaterMatrix": ag.RaterMatrix,
    "Scale": ag.Scale,
    "DataFrame": pd.DataFrame,
    "Series": pd.Series,
    "Index": pd.Index,
    "DataArray": xr.DataArray,
    "array": np.ndarray,
    "mapping": Mapping,
    "bool": bool | np.bool_,
    "int": int | np.integer,
    "float": float,
    "str": str,
    "tuple": tuple,
    "list": list,
    "ValueError": ValueError,
}
_BEHAVIOURS = ["__float__", "__getitem__", "__iter__", "__len__", "__contains__", "_repr_html_"]
_FOREIGN = (pd.DataFrame, pydantic.BaseModel, ValueError, Mapping, tuple)
# Users get these from functions. Their constructors take the package's inner objects.
_NOT_BUILT_BY_HAND = ("RaterFit", "RaterMatrix")


def read_record(name):
    facts = {}
    for block in (RELEASED / f"{name}.txt").read_text(encoding="utf-8").strip().split("\n\n"):
        subjects, _, body = block.partition("\n    ")
        for subject in re.split(r";\s+", subjects):
            facts[subject] = re.split(r";\s+", body) if body else []
    return facts


def parameters(function):
    """Such as "0:ratings" for one that may be given by position, and "pool=False" for a keyword."""
    facts = []
    given = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    for position, one in enumerate(given):
        form = {
            one.POSITIONAL_ONLY: f"{position}/{one.name}",
            one.POSITIONAL_OR_KEYWORD: f"{position}:{one.name}",
            one.KEYWORD_ONLY: one.name,
            one.VAR_POSITIONAL: f"{position}:*",
            one.VAR_KEYWORD: "**",
        }[one.kind]
        if not one.name.startswith("_"):
            facts.append(form if one.default is one.empty else f"{form}={one.default!r}")
    if "**" in facts:  # those keywords are listed in the docstring
        entries = re.findall(r"(?m)^(\w+) : (?:.*, )?(?:optional|default (.*))$", function.__doc__ or "")
        facts += [f"{name}={default or None}" for name, default in entries]
    return facts


def commands():
    """Each command as Typer builds it from the application that `main` runs."""
    with mock.patch.object(typer.Typer, "__call__", autospec=True) as run:
        main([])
    root = typer.main.get_command(run.call_args.args[0])
    return {"agreement": root} | {f"agreement {name}": one for name, one in root.commands.items()}


def flags(command):
    facts = []
    for position, one in enumerate(one for one in command.params if one.param_type_name == "argument"):
        facts.append(f"argument {position}{' repeats' * (one.nargs == -1)}{' required' * one.required}")
    for one in (one for one in command.params if one.param_type_name == "option"):
        takes = "switch" if one.is_flag else "values" if one.multiple else "value"
        default = "required" if one.required else f"default {getattr(one.default, 'value', one.default)!r}"
        first, *others = sorted(one.opts, key=lambda flag: not flag.startswith("--"))
        facts += [f"{flag} {takes} {default}" for flag in (first, *others)]
        facts += [f"{flag} negates {first}" for flag in one.secondary_opts]
    return facts


def resolve(path):
    """The object at a path such as `compare_judge_by['a'].to_frame()`, which starts with an example's name."""
    name = re.match(r"\w+", path)[0]
    return eval(path, {name: example(name)})


def shape(value):
    """What an object is, and its columns or keys."""
    facts = [f"is {name}" for name, kind in KINDS.items() if isinstance(value, kind)]
    if isinstance(value, pd.DataFrame | ag.NotedTable):
        facts += [f"index {list(value.index.names)}", *(f"column {name}" for name in value.columns)]
    elif isinstance(value, xr.DataArray):
        facts += [f"dimensions {value.dims}", *(f"coordinate {name}" for name in value.coords)]
    elif isinstance(value, pd.Series):
        facts += [f"label {name}" for name in value.index]
    elif isinstance(value, Mapping):
        facts += [f"key {key!r}" for key in value]
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        facts += [f"field {position}:{name}" for position, name in enumerate(value._fields)]
    return facts + [f"has {name}" for name in _BEHAVIOURS if _is_ours(value) and hasattr(value, name)]


def member(value, name):
    """A method's parameters, or the kind of an attribute."""
    found = getattr(value, name)
    if inspect.isroutine(found):
        return [f".{name}({one})" for one in parameters(found) or [""]]
    kinds = [kind for kind in KINDS if isinstance(found, KINDS[kind])]
    return [f".{name} {kinds[0]}" if kinds else f".{name}"]


def _is_ours(value):
    return type(value).__module__.startswith("agreement.")


def _member_names(value):
    inherited = {name for base in _FOREIGN if isinstance(value, base) for name in dir(base)}
    columns = set(value.columns) if isinstance(value, pd.DataFrame) else set()
    names = {*dir(value), *getattr(value, "_metadata", ())} - inherited - columns
    return sorted(name for name in names if not name.startswith("_"))


def _walk(path, value, found):
    facts, children = shape(value), {}
    for name in _member_names(value) if _is_ours(value) else ():
        facts += member(value, name)
        child = getattr(value, name)
        if not inspect.isroutine(child):
            children[f"{path}.{name}"] = child
        elif name != "plot" and not any("=" not in one for one in parameters(child)):
            with suppress(ag.RatingsError):  # a table that this kind of fit lacks
                children[f"{path}.{name}()"] = child()
    if isinstance(value, Mapping | tuple | list) and not path.endswith("to_dict()"):
        keys = value if isinstance(value, Mapping) else range(len(value))
        firsts = {type(value[key]): key for key in reversed(list(keys))}
        children |= {f"{path}[{key!r}]": value[key] for key in firsts.values()}
    found[path] = facts
    for place, child in children.items():
        if type(child) in (ag.Estimate, ag.RaterMatrix, ag.Scale):  # these are examples in their own right
            if place.endswith("]"):
                found[place] = shape(child)[:1]
        elif (
            _is_ours(child)
            or isinstance(child, pd.DataFrame | pd.Series | xr.DataArray | Mapping)
            or (isinstance(child, tuple | list) and any(map(_is_ours, child)))
        ):
            _walk(place, child, found)


def _wrapped(parts, indent):
    lines = [indent + parts[0]]
    for part in parts[1:]:
        if len(lines[-1]) + len(part) > 110:
            lines[-1:] = [lines[-1] + ";", indent + part]
        else:
            lines[-1] += f"; {part}"
    return "\n".join(lines)


def write_records(folder):
    names, members = {}, {}
    for name in ag.__all__:
        value = getattr(ag, name)
        names[name] = [] if name in _NOT_BUILT_BY_HAND else parameters(value)
        for method in vars(value) if inspect.isclass(value) else ():
            if not method.startswith("_") and inspect.isroutine(getattr(value, method)):
                names[f"{name}.{method}"] = parameters(getattr(value, method))
    for name in EXAMPLES:
        _walk(name, example(name), members)
    cli = {name: flags(command) for name, command in commands().items()}
    for record, facts in {"names": names, "commands": cli, "members": members}.items():
        alike = {}
        for subject, held in facts.items():
            alike.setdefault(tuple(held), []).append(subject)
        blocks = [
            _wrapped(subjects, "") + ("\n" + _wrapped(held, "    ") if held else "")
            for held, subjects in alike.items()
        ]
        (folder / f"{record}.txt").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write_records(Path(sys.argv[1]))
