"""Declaring a flag."""

from collections.abc import Collection
from dataclasses import fields, make_dataclass
from typing import Annotated, Any, get_args, get_origin

import typer
from typer.core import TyperCommand


def option(text: str, panel: str | None = None, metavar: str | None = None, **settings: Any) -> Any:
    """A flag named after its parameter, shown in a panel of the help."""
    return typer.Option(help=text, rich_help_panel=panel, metavar=metavar, **settings)


def switch(flag: str, text: str, panel: str | None = None) -> Any:
    """A flag with no value. Naming it spares the help a --no- twin."""
    return typer.Option(flag, help=text, rich_help_panel=panel, show_default=False)


def flags_of(declared: type, leave_out: Collection[str] = ()) -> type:
    """Return the flags of a dataclass of options, for `with_flags`. Each field's metadata has its help."""
    flags = []
    for setting in fields(declared):
        about = setting.metadata
        if setting.name in leave_out or (kind := about.get("flag", setting.type)) is None:
            continue
        is_list = any(get_origin(member) is list for member in get_args(kind))
        text = f"{about['help']} Repeatable." if is_list else about["help"]
        shown = (
            switch(f"--{setting.name.replace('_', '-')}", text, about["group"])
            if kind is bool
            else option(text, about["group"], about.get("metavar"))
        )
        flags.append(
            (setting.name, Annotated[kind, shown], str(setting.default) if kind is str else setting.default)
        )
    return make_dataclass(f"{declared.__name__}Flags", flags)


def taken(values: dict[str, Any], group: type) -> dict[str, Any]:
    """Take the values of one dataclass's flags out of a command's ``context.obj``."""
    return {flag.name: values.pop(flag.name) for flag in fields(group) if flag.name in values}


def with_flags(*groups: type) -> type[TyperCommand]:
    """Make a kind of command that also has a flag for each field of these dataclasses, after its own.

    Their values arrive as a dict, in the ``obj`` of the command's context. A flag of its own takes precedence.
    """

    class Command(TyperCommand):
        def __init__(self, *arguments: Any, **settings: Any) -> None:
            super().__init__(*arguments, **settings)
            own = {flag.name for flag in self.params}
            self.groups = [_as_command(group) for group in groups]
            self.shared = [flag for group in self.groups for flag in group.params if flag.name not in own]
            self.params += self.shared

        def invoke(self, context: Any) -> Any:
            context.obj = {}
            for group in self.groups:
                names = [flag.name for flag in group.params if flag in self.shared]
                values = group.callback(**{name: context.params.pop(name) for name in names})
                context.obj |= {name: getattr(values, name) for name in names}
            return super().invoke(context)

    return Command


def _as_command(group: type) -> Any:
    """Have Typer make the flags, and a callback that converts their values."""
    holder = typer.Typer(add_completion=False)
    holder.command()(group)
    return typer.main.get_command(holder)


Overwrite = Annotated[
    bool,
    switch(
        "--overwrite", "Also replace files that were edited or that another program wrote. Never an input."
    ),
]


def counts(flag: str, text: str) -> list[int]:
    """Read whole numbers that are separated by commas."""
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise typer.BadParameter(f"{text!r} is no list of counts, such as 150,300", param_hint=flag) from None
