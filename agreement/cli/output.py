"""The output flags, and the writing of a report, which ``report`` and ``demo`` share."""

import shutil
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agreement.cli.flags import option, switch
from agreement.cli.terminal import say

if TYPE_CHECKING:
    from agreement.reporting import Report
    from agreement.study import Inputs, Plan

_INTERRUPTED = 130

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
    *,
    overwrite: bool,
) -> "Report":
    """Check the outputs before any work. Then write the report and print its verdicts, and only then fit the model."""
    from agreement.core import ProgressBar, printable
    from agreement.reporting import Report, check_outputs, response_texts
    from agreement.study import run_plan

    check_outputs(paths, figures, [*inputs.paths, *filter(None, [responses])], overwrite)
    response_texts(responses, paths)
    with ProgressBar() as progress:
        classical = run_plan(inputs, plan, progress)
    # The worksheet holds nothing of the model, and someone may be filling it in by the time that the fit ends.
    rewritten = [path for path in paths if path.suffix.lower() != ".xlsx"]
    fit = fit and bool(rewritten or figures) and not classical.results.has_votes
    report = Report(classical.results, inputs.paths)
    first = Report(classical.awaiting_model, inputs.paths) if fit else report
    first.save(*paths, figures=figures, responses=responses, overwrite=overwrite)
    _print(repr(report).split("\n"))
    typer.echo("".join(f"\nWrote {printable(str(path))}" for path in [*paths, figures] if path))
    if not fit:
        return report
    try:
        typer.echo("Now adding the rater model. Ctrl-C stops that, and keeps the report.", err=True)
        with ProgressBar() as progress:
            results = classical.with_model(progress)
        report = Report(results, inputs.paths)
        updated = _save_again(report, rewritten, figures)
    except KeyboardInterrupt:
        typer.echo("\nStopped. The report is complete but for the rater model, and says so.", err=True)
        raise typer.Exit(_INTERRUPTED) from None
    _print(report._placement_lines())
    fitted = any(analysis.model for analysis in results.analyses.values())
    if not fitted:
        typer.echo("The rater model could not be fitted. The report says why.")
    elif updated:
        typer.echo("Added the rater model.")
    return report


def _save_again(report: "Report", paths: list[Path], figures: Path | None) -> bool:
    """Replace each output that is still as it was first written. --overwrite does not cover later edits."""
    from agreement.core import RatingsError

    updated = False
    for target in [*paths, *filter(None, [figures])]:
        try:
            if target is figures:
                report.save(figures=target)
            else:
                report.save(target)
            updated = True
        except RatingsError as error:
            say(f"Left {target} as it is, without the rater model: {error.problems}", err=True)
    return updated


def _print(lines: list[str]) -> None:
    width = min(shutil.get_terminal_size().columns, 110)
    for line in lines:
        if sys.stdout.isatty():
            gap = "" if line.startswith(" ") else "\n"
            line = gap + textwrap.fill(line, width, subsequent_indent="  ", break_on_hyphens=False)
        typer.echo(line)
