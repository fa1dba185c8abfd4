"""The output flags and the closing lines that ``report`` and ``demo`` share."""

import shutil
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agreement.cli.flags import option, switch

if TYPE_CHECKING:
    from agreement.reporting import Report


Out = Annotated[
    list[Path] | None,
    option(
        "Where to write: .html, .md, .docx, .tex, .json, .bib, or .xlsx for an adjudication worksheet. Repeatable.",
        "Output",
        "FILE",
    ),
]
Figures = Annotated[Path | None, option("Also write each figure as SVG, PDF and PNG.", "Output", "FOLDER")]
NoModel = Annotated[
    bool, switch("--no-model", "Skip the rater model, which takes most of the time.", "Analysis")
]


def show(report: "Report", written: list[Path]) -> None:
    from agreement.core import printable

    width = min(shutil.get_terminal_size().columns, 110)
    for line in repr(report).split("\n"):
        if sys.stdout.isatty():
            line = "\n" + textwrap.fill(
                line, width, subsequent_indent="  " * line.startswith("["), break_on_hyphens=False
            )
        typer.echo(line)
    typer.echo("".join(f"\nWrote {printable(str(path))}" for path in written))
