"""``agreement judge``, and the flags that define a judge."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agreement.cli.flags import option, switch, taken
from agreement.cli.terminal import say

if TYPE_CHECKING:
    from agreement.judges import JudgeDefinition

_JUDGE, _SAMPLING = "The judge", "Sampling"
# Reasoning counts towards max_tokens.
_THINKING_TOKENS = 8192
# A flag has the name of the definition's setting, but for these.
_SETTINGS = {"criteria_file": "criteria", "system_template": "system", "user_template": "user"}

Responses = Annotated[Path, typer.Argument(help="JSON Lines or a table, with item and response.")]
Out = Annotated[Path | None, option("The run file. If it exists, the run resumes.")]
DryRun = Annotated[bool, switch("--dry-run", "Show what would be sent, and the number of calls.")]


@dataclass(frozen=True)
class DefinitionFlags:
    """The flags that define a judge, also one that is to be tuned."""

    definition: Annotated[
        str | None,
        option("A TOML file, or an included name such as bond. Flags replace its settings.", _JUDGE),
    ] = None
    model: Annotated[
        str | None, option("A Hugging Face name, a folder, or a server's name for it.", _JUDGE)
    ] = None
    revision: Annotated[str | None, option("The model's branch, tag or commit.", _JUDGE)] = None
    served_model: Annotated[
        str | None, option("The server's name for the model or adapter, if it differs.", _JUDGE)
    ] = None
    rubric: Annotated[
        Path | None, option("A text or Word file. By default each response's rubric field.", _JUDGE)
    ] = None
    criteria_file: Annotated[
        Path | None,
        option("A spreadsheet with the columns criterion and text: one verdict for each row.", _JUDGE),
    ] = None
    system_template: Annotated[Path | None, option("A file with the system message's template.", _JUDGE)] = (
        None
    )
    user_template: Annotated[
        Path | None, option("A file with the prompt's template: {{ response }}.", _JUDGE)
    ] = None
    per: Annotated[
        str | None, option("One score per 'response' (default) or 'criterion', or a vote per 'pair'.", _JUDGE)
    ] = None
    name: Annotated[str | None, option("The judge's name as a rater.", _JUDGE)] = None
    max_tokens: Annotated[
        int | None,
        option(f"The most output tokens. By default 512, or {_THINKING_TOKENS} with thinking.", _SAMPLING),
    ] = None
    reasoning_effort: Annotated[
        str | None, option("For a reasoning model: such as none, low or high.", _SAMPLING)
    ] = None


@dataclass(frozen=True)
class JudgeFlags(DefinitionFlags):
    """All that define a judge. In ``agreement tune``, --scale is the ratings' and --seed the training's."""

    adapter: Annotated[str | None, option("A LoRA adapter's name or folder.", _JUDGE)] = None
    scale: Annotated[str | None, option("Such as 0..5. By default each response's own.", _JUDGE)] = None
    scoring: Annotated[str | None, option("generate (default), likelihood or expected.", _JUDGE)] = None
    temperature: Annotated[float | None, option("By default 0.", _SAMPLING)] = None
    thinking: Annotated[bool | None, option("Let the model reason before it answers.", _SAMPLING)] = None
    seed: Annotated[int | None, option("By default 0.", _SAMPLING)] = None


def judge(
    context: typer.Context,
    responses: Responses,
    out: Out = None,
    dry_run: DryRun = False,
    sample_seed: Annotated[int, option("The seed of a pilot's sample.", min=0)] = 0,
) -> None:
    """Score responses with an LLM judge, and write a run file."""
    from agreement.judges import RunOptions, input_paths, plan_calls, preview, run_calls

    flags = taken(context.obj, JudgeFlags)
    chosen, options = defined_by(flags), RunOptions(**with_conditions(context.obj), rng=sample_seed)
    calls = plan_calls(responses, chosen, options)
    if dry_run:
        say(preview(calls, chosen, options, out))
        return
    summary = run_calls(calls, chosen, options, required(out), input_paths(responses, *files_in(flags)))
    say("\n".join(summary.lines()))
    if options.export_batch:
        return
    if any(call.key not in summary.log.outcomes for call in calls):
        rest = "without --limit" if options.limit else "with --export-batch FILE in place of --import-batch"
        say(f"Next: the same command {rest}, for the calls that are left.")
    elif chosen.per == "pair":
        say(f"Next: agreement report VOTES --pair system_a,system_b --judge-run {out}")
    else:
        say(
            f"Next: agreement report RATINGS --judge-run {out}\n"
            f"With no physicians' scores yet: agreement sample {out} --responses {responses} --n N --graders NAMES"
        )


def required(out: Path | None) -> Path:
    from agreement.core import RatingsError

    if out is None:
        raise RatingsError("there is no file to write to", "Give --out run.jsonl, or --dry-run.")
    return out


def files_in(flags: dict[str, Any]) -> list[object]:
    return [flags["definition"], *(value for value in flags.values() if isinstance(value, Path))]


def defined_by(flags: dict[str, Any]) -> "JudgeDefinition":
    """Build a definition from the flags that were given, on top of a file's settings."""
    from agreement.judges import JudgeDefinition, as_definition, changed

    settings = {_SETTINGS.get(flag, flag): value for flag, value in flags.items() if value is not None}
    source, effort = settings.pop("definition", None), settings.pop("reasoning_effort", None)
    if effort:
        settings.setdefault("thinking", effort != "none")
    if "criteria" in settings and not (source and JudgeDefinition.load(source).per == "pair"):
        settings.setdefault("per", "criterion")
    judge = JudgeDefinition(**settings) if source is None else JudgeDefinition.load(source, **settings)
    if settings.get("thinking") and "max_tokens" not in judge.model_fields_set:
        judge = changed(judge, max_tokens=_THINKING_TOKENS)
    if effort:
        judge = changed(judge, request=judge.request | {"reasoning_effort": effort})
    return as_definition(judge)


def with_conditions(flags: dict[str, Any]) -> dict[str, Any]:
    """Return the flags as options: the texts of --where become a mapping."""
    from agreement.core import RatingsError

    conditions = defaultdict(list)
    for text in flags["where"] or []:
        attribute, equals, value = text.partition("=")
        if not equals:
            raise RatingsError(f"cannot read --where {text!r}", "Write NAME=VALUE, such as author=human.")
        conditions[attribute.strip()].append(value)
    return flags | {"where": dict(conditions)}
