"""The ``agreement`` command. Each command imports the package's layers when it runs, so that help is quick."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

import agreement
from agreement.cli.check import check
from agreement.cli.demo import run_demo
from agreement.cli.flags import flags_of, with_flags
from agreement.cli.judge import DefinitionFlags, JudgeFlags, judge
from agreement.cli.plan import plan
from agreement.cli.probe import probe
from agreement.cli.reading import described, reading_flags
from agreement.cli.report import SettingFlags, write_report
from agreement.cli.sample import sample
from agreement.cli.terminal import say
from agreement.cli.tune import tune
from agreement.cli.web_app import open_app
from agreement.judges import NOT_IN_PROBES, NOT_IN_TUNING, RunOptions, TuningOptions

BAD_INPUT = 2

# Tracebacks stay plain, because rich ones can show variables that hold patient data or keys.
app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command("demo")(run_demo)
app.command("app")(open_app)
app.command("check", cls=with_flags(reading_flags()))(check)
app.command("report", cls=with_flags(SettingFlags, reading_flags()))(write_report)
app.command("judge", cls=with_flags(JudgeFlags, flags_of(RunOptions)))(judge)
app.command("probe", cls=with_flags(JudgeFlags, flags_of(RunOptions, NOT_IN_PROBES)))(probe)
app.command(
    "tune",
    cls=with_flags(
        DefinitionFlags,
        flags_of(TuningOptions, NOT_IN_TUNING),
        reading_flags(leave_out=["counts", "where", "split"]),
    ),
)(tune)
app.command("plan", cls=with_flags(reading_flags(leave_out=["counts", "criterion", "criteria"])))(plan)
app.command("sample", cls=with_flags(reading_flags()))(sample)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"judge-agreement {agreement.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Does an LLM judge agree with physicians as well as they agree with each other, and how sure are we?"""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends in a few plain lines and exit code 2."""
    if arguments is None:  # the process is ours
        _collect_less_often()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a name that the terminal cannot show is no reason to fail
            stream.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="agreement")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(f"{where}{error.strerror or error}.")
    except ValueError as error:
        from agreement.core import RatingsError

        if not isinstance(error, RatingsError):
            raise
        _fail(described(error))


def _collect_less_often() -> None:
    """Each full collection, and the exit, would walk all that was imported: a sixth of a report's time."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 100)
    atexit.register(gc.freeze)


def _fail(message: str) -> None:
    say(f"Error: {message}", err=True)
    sys.exit(BAD_INPUT)
