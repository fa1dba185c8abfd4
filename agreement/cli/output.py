"""The output flags, and the writing of a report, which ``report`` and ``demo`` share."""

import shutil
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agreement.cli.flags import option, switch

if TYPE_CHECKING:
    from agreement.reporting import Report
    from agreement.study import Inputs, Plan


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


def write(
    inputs: "Inputs",
    plan: "Plan",
    fit: bool,
    paths: list[Path],
    figures: Path | None,
    responses: Path | None = None,
) -> "Report":
    """Check the outputs before any work, then run the plan, save the report and print its verdicts."""
    from agreement.core import printable
    from agreement.reporting import check_outputs, response_texts, run_report

    check_outputs(paths, figures, [*inputs.paths, *filter(None, [responses])])
    response_texts(responses, paths)
    report = run_report(inputs, plan, fit, shown=True)
    report.save(*paths, figures=figures, responses=responses)
    width = min(shutil.get_terminal_size().columns, 110)
    for line in repr(report).split("\n"):
        if sys.stdout.isatty():
            gap = "" if line.startswith(" ") else "\n"
            line = gap + textwrap.fill(line, width, subsequent_indent="  ", break_on_hyphens=False)
        typer.echo(line)
    typer.echo("".join(f"\nWrote {printable(str(path))}" for path in [*paths, figures] if path))
    return report
