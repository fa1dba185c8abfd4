"""Declaring a flag."""

from typing import Annotated, Any

import typer


def option(text: str, panel: str | None = None, metavar: str | None = None, **settings: Any) -> Any:
    """A flag named after its parameter, shown in a panel of the help."""
    return typer.Option(help=text, rich_help_panel=panel, metavar=metavar, **settings)


def switch(flag: str, text: str, panel: str | None = None) -> Any:
    """A flag with no value. Naming it spares the help a --no- twin."""
    return typer.Option(flag, help=text, rich_help_panel=panel, show_default=False)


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
