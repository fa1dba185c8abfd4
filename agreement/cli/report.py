"""``agreement report``: ratings or a study file in, a report out."""

import atexit
import gc
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agreement.cli import output, reading
from agreement.cli.flags import option, switch

if TYPE_CHECKING:
    from agreement.reporting import Report
    from agreement.study import Inputs, Plan

_ANALYSIS, _MORE = "Analysis", "More scores"
_NOT_MET = 1
# With a study file, only these may be given: they change none of its numbers.
_BESIDE_A_STUDY = ("files", "out", "figures", "responses", "require", "no_model")


class Requirement(StrEnum):
    NON_INFERIOR = "non-inferior"


@reading.with_reading_flags()
def write_report(
    files: Annotated[
        list[Path], typer.Argument(help="Ratings files, a folder of them, or one study file (.toml).")
    ],
    out: output.Out = None,
    figures: output.Figures = None,
    responses: Annotated[
        Path | None, option("Put these responses' text in the worksheet.", "Output", "FILE")
    ] = None,
    title: Annotated[str | None, option("The report's title.", "Output")] = None,
    require: Annotated[
        Requirement | None,
        option(
            "Exit with 1 unless the primary judge, or else every judge, is so on every task.",
            "Output",
        ),
    ] = None,
    primary: Annotated[str | None, option("The judge that the study is about.", _ANALYSIS, "RATER")] = None,
    metric: Annotated[
        str | None,
        option("By default qwk, or cohen_kappa for binary scores and labels.", _ANALYSIS, "NAME"),
    ] = None,
    margin: Annotated[
        float | None,
        option("The largest acceptable shortfall. By default 0.1.", _ANALYSIS, "NUMBER"),
    ] = None,
    weights: Annotated[str | None, option("For a kappa: linear or quadratic.", _ANALYSIS, "NAME")] = None,
    tolerance: Annotated[
        str | None, option("For percent_agreement: points, or 10%.", _ANALYSIS, "NUMBER")
    ] = None,
    cutoff: Annotated[
        str | None, option("Add misses and false alarms at this score.", _ANALYSIS, "SCORE")
    ] = None,
    by: Annotated[
        str | None, option("Also compare within each group of this column.", _ANALYSIS, "COLUMN")
    ] = None,
    task: Annotated[
        list[str] | None,
        option("Analyse only this task or criterion. Repeatable.", _ANALYSIS, "NAME"),
    ] = None,
    pool: Annotated[
        bool | None,
        switch("--pool/--no-pool", "Pool tasks and criteria, which inflates agreement, or never.", _ANALYSIS),
    ] = None,
    confidence_level: Annotated[float | None, option("By default 0.95.", _ANALYSIS, "NUMBER")] = None,
    seed: Annotated[int | None, option("By default 0.", _ANALYSIS, "NUMBER", min=0)] = None,
    no_model: output.NoModel = False,
    judge_run: Annotated[
        list[Path] | None,
        option("A run file from 'agreement judge'. Repeatable.", _MORE, "FILE"),
    ] = None,
    worksheet: Annotated[
        Path | None,
        option("A filled adjudication worksheet, as reference scores.", _MORE, "FILE"),
    ] = None,
    **reading_flags: Any,
) -> None:
    """Say whether each judge agrees with physicians as well as they agree with each other. Writes report.html."""
    flags = {name: value for name, value in locals().items() if name != "reading_flags"} | reading_flags
    _collect_garbage_seldom()
    from agreement.reporting import check_outputs, response_texts, run_report

    paths = out or [Path("report.html")]
    is_study = any(path.suffix.lower() == ".toml" for path in files)
    inputs, plan, wants_model = _from_study_file(flags) if is_study else _from_flags(flags)
    check_outputs(paths, figures, [*inputs.paths, *filter(None, [responses])])
    response_texts(responses, paths)
    report = run_report(inputs, plan, wants_model and not no_model, talkative=True)
    report.save(*paths, figures=figures, responses=responses)
    output.show(report, [*paths, *filter(None, [figures])])
    if require is not None:
        _enforce(require, report)


def _from_study_file(flags: dict[str, Any]) -> tuple["Inputs", "Plan", bool]:
    from agreement.core import RatingsError, listed
    from agreement.study import read_study

    if len(flags["files"]) > 1:
        raise RatingsError("a study file joins no other file", "List the ratings in it, under [data].")
    given = [
        f"--{name.replace('_', '-')}"
        for name, value in flags.items()
        if name not in _BESIDE_A_STUDY
        and value not in (None, [], ())
        and (value is not False or name == "pool")
    ]
    if given:
        raise RatingsError(f"{listed(given)} cannot change a study file's plan", "Declare it in the file.")
    study = read_study(flags["files"][0])
    return study.inputs, study.plan, study.wants_model


def _from_flags(flags: dict[str, Any]) -> tuple["Inputs", "Plan", bool]:
    from agreement.study import Plan, read_inputs

    same = ("title", "primary", "metric", "margin", "weights", "by", "pool", "confidence_level", "seed")
    plan = Plan(
        **{name: flags[name] for name in same},
        tolerance=_number_or_text(flags["tolerance"]),
        cutoff=_number_or_text(flags["cutoff"]),
        tasks=tuple(flags["task"] or ()) or None,
    )
    keywords = reading.reading_keywords(flags)
    return read_inputs(flags["files"], keywords, flags["judge_run"] or (), flags["worksheet"]), plan, True


def _number_or_text(given: str | None) -> float | str | None:
    with suppress(ValueError):
        return None if given is None else float(given)
    return given


def _enforce(wanted: Requirement, report: "Report") -> None:
    from agreement.core import printable

    results = report.to_dict()
    primary = results["choices"]["primary"]["value"]
    failures = [] if results["judges"] else ["there is no judge"]
    for task, analysis in results["analyses"].items():
        for judge in [primary] if primary else results["judges"]:
            verdict = analysis["comparisons"].get(judge, {}).get("verdict") or "without a verdict"
            if verdict != wanted:
                failures.append(f"{judge} is {verdict}" + (f" on {task}" if results["split_by"] else ""))
    if failures:
        typer.echo(printable(f"Required {wanted}, but {'; '.join(failures)}."), err=True)
        raise typer.Exit(_NOT_MET)


def _collect_garbage_seldom() -> None:
    """Searching the libraries' objects for cycles, during imports and at exit, is a fifth of a quick report."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
