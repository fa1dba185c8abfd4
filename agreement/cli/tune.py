"""``agreement tune``: teach a judge the panel's scores on a few cases."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from agreement.cli import reading
from agreement.cli.flags import option
from agreement.cli.judge import (
    Definition,
    Device,
    Model,
    Name,
    Per,
    Revision,
    Rubric,
    SystemTemplate,
    UserTemplate,
    conditions_from_flags,
    definition_from_flags,
)
from agreement.cli.terminal import say

_LESSONS, _TRAINING = "What to learn from", "Training"


@reading.with_reading_flags(leave_out=["counts"])
def tune(
    files: reading.Files,
    responses: Annotated[Path, option("The graded texts, as for `agreement judge`.")],
    out: Annotated[Path, option("A folder for the new judge. If it holds a checkpoint, training resumes.")],
    definition: Definition = None,
    model: Model = None,
    revision: Revision = None,
    rubric: Rubric = None,
    system_template: SystemTemplate = None,
    user_template: UserTemplate = None,
    per: Per = None,
    name: Name = None,
    few_shot: Annotated[int | None, option("Train nothing: put this many examples in the prompt.")] = None,
    where: Annotated[
        list[str] | None,
        option("Only items with this attribute. Repeatable.", _LESSONS, metavar="NAME=VALUE"),
    ] = None,
    split: Annotated[str, option("The seed of the split by case, or a saved split.json.", _LESSONS)] = "0",
    seed: Annotated[int, option("Seeds the training and the examples, not the split.", _TRAINING)] = 0,
    epochs: Annotated[int, option("Passes over the examples.", _TRAINING)] = 3,
    learning_rate: Annotated[float, option("The peak rate.", _TRAINING)] = 2e-4,
    batch_size: Annotated[int, option("Examples a step on each GPU.", _TRAINING)] = 4,
    max_length: Annotated[int, option("An example of more tokens is refused.", _TRAINING)] = 4096,
    device: Device = None,
    **reading_flags: Any,
) -> None:
    """Teach a judge the panel's scores on 20% of the cases, with a LoRA adapter or few-shot examples."""
    keywords = reading.reading_keywords(reading_flags)
    from agreement.core import listed
    from agreement.judges import DEFINITION_FILE, is_main_process, lora_flags, tune_judge, tuning_notes
    from agreement.readers import read_ratings

    templates = {"rubric": rubric, "system": system_template, "user": user_template}
    base = definition_from_flags(definition, templates, model=model, revision=revision, per=per)
    conditions = conditions_from_flags(where)
    ratings = read_ratings(files, **keywords)
    if is_main_process():
        for line in (f"Panel: {listed(ratings.panel)}.", *ratings.notes):
            say(line)
    taught = tune_judge(
        ratings,
        responses,
        base,
        out,
        name=name,
        few_shot=few_shot,
        where=conditions,
        split=int(split) if split.isdecimal() else Path(split),
        epochs=epochs,
        learning_rate=learning_rate,
        batch_size=batch_size,
        max_length=max_length,
        device=device,
        rng=seed,
    )
    if is_main_process():
        for note in tuning_notes(out):
            say(note)
        if taught.adapter:
            say(f"To serve it: vllm serve {shlex.quote(taught.model)} {lora_flags(taught)}")
        say(f"Next: agreement judge {responses} --definition {out / DEFINITION_FILE} --out RUN.jsonl")
