"""``agreement tune``: teach a judge the panel's scores on a few cases."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from agreement.cli import reading
from agreement.cli.flags import Overwrite, option, switch
from agreement.cli.judge import (
    ApiKeyCommand,
    ApiKeyEnv,
    Concurrency,
    CriteriaFile,
    Definition,
    Device,
    Dtype,
    LoadIn4bit,
    MaxTokens,
    Model,
    Name,
    Per,
    ReasoningEffort,
    Revision,
    Rubric,
    SameJudge,
    ServedModel,
    SystemTemplate,
    Timeout,
    Url,
    UserTemplate,
    conditions_from_flags,
    definition_from_flags,
)
from agreement.cli.terminal import say

_DATA, _TRAINING, _GEPA = "Training data", "Training", "GEPA"


def tune(
    context: typer.Context,
    files: reading.Files,
    responses: Annotated[Path, option("The graded texts, as for `agreement judge`.")],
    out: Annotated[Path, option("A folder for the new judge. If it holds a checkpoint, training resumes.")],
    definition: Definition = None,
    model: Model = None,
    revision: Revision = None,
    rubric: Rubric = None,
    criteria_file: CriteriaFile = None,
    system_template: SystemTemplate = None,
    user_template: UserTemplate = None,
    per: Per = None,
    name: Name = None,
    max_tokens: MaxTokens = None,
    reasoning_effort: ReasoningEffort = None,
    few_shot: Annotated[int | None, option("Train nothing: put this many examples in the prompt.")] = None,
    where: Annotated[
        list[str] | None,
        option("Only items with this attribute. Repeatable.", _DATA, metavar="NAME=VALUE"),
    ] = None,
    split: Annotated[str, option("The seed of the split by case, or a saved split.json.", _DATA)] = "0",
    seed: Annotated[int, option("Seeds the training and the examples, not the split.", _TRAINING)] = 0,
    epochs: Annotated[int, option("Passes over the examples.", _TRAINING)] = 3,
    learning_rate: Annotated[float, option("The peak learning rate.", _TRAINING)] = 2e-4,
    batch_size: Annotated[int, option("Examples per step on each GPU.", _TRAINING)] = 4,
    max_length: Annotated[
        int, option("The most tokens in an example. A longer one is refused.", _TRAINING)
    ] = 4096,
    gradient_accumulation: Annotated[
        int | None, option("Accumulation steps per batch. By default the fewest that fit.", _TRAINING)
    ] = None,
    device: Device = None,
    dtype: Dtype = None,
    load_in_4bit: LoadIn4bit = False,
    gepa: Annotated[
        bool, switch("--gepa", "Train nothing: rewrite the rubric, through a server.", _GEPA)
    ] = False,
    budget: Annotated[int, option("The most calls to make.", _GEPA)] = 1000,
    reflection_model: Annotated[
        str | None, option("Writes the rubrics. By default the judge's model.", _GEPA)
    ] = None,
    url: Url = None,
    api_key_env: ApiKeyEnv = None,
    api_key_command: ApiKeyCommand = None,
    served_model: ServedModel = None,
    same_judge: SameJudge = False,
    concurrency: Concurrency = 8,
    timeout: Timeout = 300.0,
    dry_run: Annotated[
        bool, switch("--dry-run", "Show the plan, with its memory or its budget of calls.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Teach a judge the panel's scores on 20% of the cases, with a LoRA adapter, few-shot examples or GEPA."""
    keywords = reading.reading_keywords(context.obj)
    from agreement.core import listed
    from agreement.judges import DEFINITION_FILE, is_main_process, lora_flags, tune_judge, tuning_notes
    from agreement.readers import read_ratings

    templates = {"rubric": rubric, "system": system_template, "user": user_template}
    base = definition_from_flags(
        definition,
        templates,
        model=model,
        revision=revision,
        per=per,
        criteria=criteria_file,
        served_model=served_model,
        max_tokens=max_tokens,
        reasoning_effort=reasoning_effort,
    )
    conditions = conditions_from_flags(where)
    ratings = read_ratings(files, **keywords)
    if is_main_process():
        for line in (f"Panel: {listed(ratings.panel)}.", *ratings.notes):
            say(line)
    tuned = tune_judge(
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
        gradient_accumulation=gradient_accumulation,
        dtype=dtype,
        load_in_4bit=load_in_4bit,
        gepa=gepa,
        budget=budget,
        reflection_model=reflection_model,
        url=url,
        api_key_env=api_key_env,
        api_key_command=api_key_command,
        same_judge=same_judge,
        concurrency=concurrency,
        timeout=timeout,
        dry_run=dry_run,
        overwrite=overwrite,
    )
    if is_main_process() and not dry_run:
        for note in tuning_notes(out):
            say(note)
        if tuned.adapter:
            say(f"To serve it: vllm serve {shlex.quote(tuned.model)} {lora_flags(tuned)}")
        where_it_runs = " --url URL" if gepa else " --load-in-4bit" if load_in_4bit else ""
        say(
            f"Next: agreement judge {responses} --definition {out / DEFINITION_FILE}{where_it_runs} --out RUN.jsonl"
        )
