"""``agreement probe``: test a judge for bias."""

from pathlib import Path
from typing import Annotated

import typer

from agreement.cli.flags import option, taken
from agreement.cli.judge import (
    DryRun,
    JudgeFlags,
    Out,
    Responses,
    defined_by,
    files_in,
    required,
    with_conditions,
)
from agreement.cli.terminal import say

_PROBE = "The probe"


def probe(
    context: typer.Context,
    responses: Responses,
    out: Out = None,
    dry_run: DryRun = False,
    n: Annotated[int, option("How many responses to sample.", _PROBE)] = 100,
    edits: Annotated[Path | None, option("A TOML file of your own edits.", _PROBE)] = None,
    only: Annotated[list[str] | None, option("Make only this edit. Repeatable.", _PROBE, "NAME")] = None,
    sample_seed: Annotated[int, option("The seed of the sample.", _PROBE, min=0)] = 0,
) -> None:
    """Test a judge for bias: grade responses again with padding, formatting, a claimed author and other edits."""
    from agreement.judges import RunOptions, input_paths, preview, run_calls
    from agreement.probing import plan_probe, read_probe

    flags = taken(context.obj, JudgeFlags)
    chosen, options = defined_by(flags), RunOptions(**with_conditions(context.obj), rng=sample_seed)
    calls = plan_probe(responses, chosen, options, n, edits, only or None)
    if dry_run:
        say(preview(calls, chosen, options, out))
        return
    summary = run_calls(
        calls, chosen, options, required(out), input_paths(responses, edits, *files_in(flags))
    )
    say(repr(read_probe(summary.log.path)))
    say(summary.totals())
    say(f"Next: agreement report RATINGS --judge-run RUN.jsonl --judge-run {out}")
