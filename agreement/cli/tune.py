"""``agreement tune``: teach a judge the panel's scores on a few cases."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from agreement.cli import reading
from agreement.cli.flags import option, taken
from agreement.cli.judge import DefinitionFlags, defined_by, with_conditions
from agreement.cli.terminal import say
from agreement.judges import TuningOptions


def tune(
    context: typer.Context,
    files: reading.Files,
    responses: Annotated[Path, option("The graded texts, as for `agreement judge`.")],
    out: Annotated[Path, option("A folder for the new judge. If it holds a checkpoint, training resumes.")],
    seed: Annotated[int, option("Seeds the training and the examples, not the split.", "Training")] = 0,
) -> None:
    """Teach a judge the panel's scores on 20% of the cases, with a LoRA adapter, few-shot examples or GEPA."""
    from agreement.core import listed
    from agreement.judges import DEFINITION_FILE, is_main_process, lora_flags, tune_judge, tuning_notes
    from agreement.readers import read_ratings

    flags, options = taken(context.obj, DefinitionFlags), with_conditions(taken(context.obj, TuningOptions))
    options["split"] = int(options["split"]) if options["split"].isdecimal() else Path(options["split"])
    base, ratings = defined_by(flags), read_ratings(files, **reading.reading_keywords(context.obj))
    if is_main_process():
        say("\n".join([f"Panel: {listed(ratings.panel)}.", *ratings.notes]))
    tuned = tune_judge(ratings, responses, base, out, name=flags["name"], rng=seed, **options)
    if is_main_process() and not options["dry_run"]:
        say("\n".join(tuning_notes(out)))
        if tuned.adapter:
            say(f"To serve it: vllm serve {shlex.quote(tuned.model)} {lora_flags(tuned)}")
        where_it_runs = (
            " --url URL" if options["url"] else " --load-in-4bit" if options["load_in_4bit"] else ""
        )
        say(
            f"Next: agreement judge {responses} --definition {out / DEFINITION_FILE}{where_it_runs} --out RUN.jsonl"
        )
