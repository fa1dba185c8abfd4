"""``agreement probe``: test a judge for bias."""

from pathlib import Path
from typing import Annotated

import typer

from agreement.cli.flags import option
from agreement.cli.judge import JudgeFlags, Responses, conditions_from_flags, required
from agreement.cli.terminal import say

_PROBE = "The probe"


def probe(
    context: typer.Context,
    responses: Responses,
    *,
    n: Annotated[int, option("How many responses to sample.", _PROBE)] = 100,
    edits: Annotated[Path | None, option("A TOML file of your own edits.", _PROBE)] = None,
    only: Annotated[list[str] | None, option("Make only this edit. Repeatable.", _PROBE, "NAME")] = None,
    sample_seed: Annotated[int, option("The seed of the sample.", _PROBE, min=0)] = 0,
) -> None:
    """Test a judge for bias: grade responses again with padding, formatting, a claimed author and other edits."""
    from agreement.judges import preview, run_calls
    from agreement.probing import plan_probe, read_probe

    flags = JudgeFlags(**context.obj)
    chosen, where = flags.chosen_judge(), conditions_from_flags(flags.where)
    calls = plan_probe(responses, chosen, n, edits, only or None, where, sample_seed)
    options, price = flags.run_options(), flags.chosen_price()
    if flags.dry_run:
        say(preview(calls, chosen, options, flags.out))
        return
    path = required(flags.out)
    summary = run_calls(calls, chosen, path, options, inputs=flags.inputs(responses, edits))
    say(repr(read_probe(path)))
    say(summary.totals(price))
    say(f"Next: agreement report RATINGS --judge-run RUN.jsonl --judge-run {path}")
