"""``agreement report``: ratings or a study file in, a report out."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import make_dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agreement.cli import output, reading
from agreement.cli.flags import Overwrite, counts, option, switch
from agreement.study import SETTING_TYPES, SETTINGS

if TYPE_CHECKING:
    from agreement.reporting import Report
    from agreement.study import Plan, Study

_MORE = "More scores"
_NOT_MET = 1
# A setting's flag has its name, but for --task, which is given once for each task.
_FLAGS = {"task" if name == "tasks" else name: name for name, about in SETTINGS.items() if about.help}


class Requirement(StrEnum):
    NON_INFERIOR = "non-inferior"
    CLEAN = "clean"
    TARGET = "target"


def _setting_flag(flag: str, name: str) -> tuple[str, Any, None]:
    about, kind = SETTINGS[name], SETTING_TYPES[name]
    panel = "Analysis" if about.table else "Output"
    if kind == bool | None:
        shown = switch("--{0}/--no-{0}".format(flag.replace("_", "-")), about.help, panel)
    elif kind == tuple[str, ...] | None:
        kind, shown = list[str] | None, option(f"{about.help} Repeatable.", panel, about.metavar)
    else:
        kind = kind if kind in (float | None, int | None) else str | None
        shown = option(about.help, panel, about.metavar, min=about.least)
    return flag, Annotated[kind, shown], None


SettingFlags = make_dataclass("SettingFlags", [_setting_flag(flag, name) for flag, name in _FLAGS.items()])


def write_report(
    context: typer.Context,
    files: Annotated[
        list[Path], typer.Argument(help="Ratings files, a folder of them, or one study file (.toml).")
    ],
    out: output.Out = None,
    figures: output.Figures = None,
    overwrite: Overwrite = False,
    responses: Annotated[
        Path | None, option("Put these responses' text in the worksheet.", "Output", "FILE")
    ] = None,
    require: Annotated[
        Requirement | None,
        option(
            "Exit with 1 unless the primary judge, or else every judge, is so on every task. "
            "Clean is non-inferior with no caution, unmet target or unfinished run. Target is to meet --target.",
            "Output",
        ),
    ] = None,
    no_model: output.NoModel = False,
    judge_run: Annotated[
        list[Path] | None, option("A run file from 'agreement judge' or 'probe'. Repeatable.", _MORE, "FILE")
    ] = None,
    worksheet: Annotated[
        Path | None, option("A filled adjudication worksheet, as reference scores.", _MORE, "FILE")
    ] = None,
) -> None:
    """Say whether each judge agrees with physicians as well as they agree with each other. Writes report.html."""
    from agreement.core import RatingsError
    from agreement.study import read_inputs

    flags = context.obj
    if any(path.suffix.lower() == ".toml" for path in files):
        study = _study(files, flags | {"judge_run": judge_run, "worksheet": worksheet, "item_ids": None})
        inputs, no_model = study.inputs, no_model or not study.wants_model
        plan = study.plan if flags["item_ids"] is None else replace(study.plan, item_ids=flags["item_ids"])
    else:
        plan = _plan(flags)
        inputs = read_inputs(files, reading.reading_keywords(flags), judge_run or (), worksheet)
    if require == Requirement.TARGET and plan.target is None:
        raise RatingsError("--require target needs a target", "Declare one, such as --target 0.7.")
    paths = out or [Path("report.html")]
    report = output.write(inputs, plan, not no_model, paths, figures, responses, overwrite=overwrite)
    if require is not None:
        _enforce(require, report)


def _study(files: list[Path], flags: dict[str, Any]) -> "Study":
    """Read a study file, beside which none of these flags may be given."""
    from agreement.core import RatingsError
    from agreement.study import read_study, refuse_beside_a_study

    if len(files) > 1:
        raise RatingsError("a study file joins no other file", "List the ratings in it, under [data].")
    given = [name for name, value in flags.items() if value or (name in _FLAGS and value is not None)]
    refuse_beside_a_study([f"--{name.replace('_', '-')}" for name in given])
    return read_study(files[0])


def _plan(flags: dict[str, Any]) -> "Plan":
    from agreement.study import Plan

    settings = {name: flags[flag] for flag, name in _FLAGS.items() if flags[flag] is not None}
    for name, value in settings.items():
        if isinstance(value, list):
            settings[name] = tuple(value)
        elif name == "looks":
            settings[name] = counts("--looks", value)
        elif SETTING_TYPES[name] == float | str | None:
            with suppress(ValueError):
                settings[name] = float(value)
    return Plan(**settings)


def _enforce(wanted: Requirement, report: "Report") -> None:
    from agreement.core import printable

    results = report.to_dict()
    primary = results["choices"]["primary"]["value"]
    failures = [] if results["judges"] else ["there is no judge"]
    for judge in [primary] if primary else results["judges"]:
        for task, analysis in results["analyses"].items():
            where = f" on {task}" if len(results["analyses"]) > 1 else ""
            failures += _shortfalls(wanted, judge, where, analysis["comparisons"].get(judge, {}))
        if wanted == Requirement.CLEAN and results["provenance"]["judges"][judge].get("unfinished"):
            failures.append(f"the run of {judge} is unfinished")
    if failures:
        typer.echo(printable(f"Required {wanted}, but {'; '.join(failures)}."), err=True)
        raise typer.Exit(_NOT_MET)


def _shortfalls(wanted: Requirement, judge: str, where: str, comparison: dict[str, Any]) -> Iterator[str]:
    def said(whose: str, verdict: str | None, reason: str | None) -> str:
        return f"{whose} is {verdict or 'without a verdict'}{where}" + (f" ({reason})" if reason else "")

    verdict, target = comparison.get("verdict"), comparison.get("target_verdict")
    if wanted != Requirement.TARGET and verdict != "non-inferior":
        yield said(judge, verdict, comparison.get("reason"))
    elif wanted == Requirement.CLEAN and (codes := comparison["caution_codes"]):
        yield said(judge, verdict, f"caution: {', '.join(codes)}")
    if target != "met" and (wanted == Requirement.TARGET or (wanted == Requirement.CLEAN and target)):
        yield said(f"the target of {judge}", target, comparison.get("target_reason" if target else "reason"))
