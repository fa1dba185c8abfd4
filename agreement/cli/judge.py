"""``agreement judge``, and the flags that define a judge."""

from collections import defaultdict
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agreement.cli.flags import Overwrite, option, switch
from agreement.cli.terminal import say

if TYPE_CHECKING:
    from agreement.judges import JudgeDefinition, Price, RunOptions

_JUDGE, _SAMPLING, _SERVER, _LOCAL = "The judge", "Sampling", "On a server", "On this machine"
_COST = "Pilots, cost and batches"
# Reasoning counts towards max_tokens.
_THINKING_TOKENS = 8192


Definition = Annotated[
    str | None, option("A TOML file, or an included name such as bond. Flags replace its settings.", _JUDGE)
]
Model = Annotated[str | None, option("A Hugging Face name, a folder, or a server's name for it.", _JUDGE)]
Revision = Annotated[str | None, option("The model's branch, tag or commit.", _JUDGE)]
Rubric = Annotated[
    Path | None, option("A text or Word file. By default each response's rubric field.", _JUDGE)
]
CriteriaFile = Annotated[
    Path | None,
    option("A spreadsheet with the columns criterion and text: one verdict for each row.", _JUDGE),
]
SystemTemplate = Annotated[Path | None, option("A file with the system message's template.", _JUDGE)]
UserTemplate = Annotated[Path | None, option("A file with the prompt's template: {{ response }}.", _JUDGE)]
Per = Annotated[
    str | None, option("One score per 'response' (default) or 'criterion', or a vote per 'pair'.", _JUDGE)
]
Name = Annotated[str | None, option("The judge's name as a rater.", _JUDGE)]
Device = Annotated[str | None, option("cuda, mps or cpu. By default the first that is available.", _LOCAL)]
Dtype = Annotated[
    str | None, option("bfloat16, float16 or float32. By default what suits the device.", _LOCAL)
]
LoadIn4bit = Annotated[bool, switch("--load-in-4bit", "Quantise the weights with bitsandbytes.", _LOCAL)]
MaxTokens = Annotated[
    int | None,
    option(f"The most output tokens. By default 512, or {_THINKING_TOKENS} with thinking.", _SAMPLING),
]
ReasoningEffort = Annotated[
    str | None, option("For a reasoning model: such as none, low or high.", _SAMPLING)
]
Url = Annotated[str | None, option("An OpenAI-compatible or Azure address.", _SERVER)]
ApiKeyEnv = Annotated[
    str | None,
    option(
        "The variable with this server's key. Only OpenAI, Azure and loopback get OPENAI_API_KEY.",
        _SERVER,
        "NAME",
    ),
]
ApiKeyCommand = Annotated[
    str | None, option("A command that prints the key, run again when that expires.", _SERVER, "COMMAND")
]
ServedModel = Annotated[
    str | None, option("The server's name for the model or adapter, if it differs.", _SERVER)
]
Concurrency = Annotated[int, option("Concurrent requests.", _SERVER)]
Timeout = Annotated[float, option("Seconds to wait for a reply.", _SERVER)]
SameJudge = Annotated[
    bool, switch("--same-judge", "Resume a run that was scored through another address.", _SERVER)
]
Responses = Annotated[Path, typer.Argument(help="JSON Lines or a table, with item and response.")]


@dataclass(frozen=True)
class JudgeFlags:
    """The flags that define and run a judge. ``agreement probe`` takes them too."""

    out: Annotated[Path | None, option("The run file. If it exists, the run resumes.")] = None
    definition: Definition = None
    model: Model = None
    revision: Revision = None
    adapter: Annotated[str | None, option("A LoRA adapter's name or folder.", _JUDGE)] = None
    rubric: Rubric = None
    criteria_file: CriteriaFile = None
    scale: Annotated[str | None, option("Such as 0..5. By default each response's own.", _JUDGE)] = None
    system_template: SystemTemplate = None
    user_template: UserTemplate = None
    per: Per = None
    name: Name = None
    scoring: Annotated[str | None, option("generate (default), likelihood or expected.", _JUDGE)] = None
    temperature: Annotated[float | None, option("By default 0.", _SAMPLING)] = None
    max_tokens: MaxTokens = None
    thinking: Annotated[bool | None, option("Let the model reason before it answers.", _SAMPLING)] = None
    reasoning_effort: ReasoningEffort = None
    seed: Annotated[int | None, option("By default 0.", _SAMPLING)] = None
    url: Url = None
    api_key_env: ApiKeyEnv = None
    api_key_command: ApiKeyCommand = None
    served_model: ServedModel = None
    same_judge: SameJudge = False
    concurrency: Concurrency = 8
    timeout: Timeout = 300.0
    retries: Annotated[int, option("Retries after a transient error.", _SERVER)] = 5
    batch_size: Annotated[int, option("Halved when memory runs out.", _LOCAL)] = 8
    device: Device = None
    dtype: Dtype = None
    load_in_4bit: LoadIn4bit = False
    where: Annotated[
        list[str] | None, option("Only responses with this field. Repeatable.", metavar="NAME=VALUE")
    ] = None
    retry_failed: Annotated[bool, switch("--retry-failed", "Repeat calls with no score.")] = False
    price: Annotated[
        str | None, option("The price per million input and output tokens.", _COST, "IN,OUT")
    ] = None
    overwrite: Overwrite = False
    dry_run: Annotated[bool, switch("--dry-run", "Show what would be sent, and the number of calls.")] = False

    def chosen_judge(self) -> "JudgeDefinition":
        return definition_from_flags(
            self.definition,
            {"rubric": self.rubric, "system": self.system_template, "user": self.user_template},
            model=self.model,
            revision=self.revision,
            adapter=self.adapter,
            served_model=self.served_model,
            scale=self.scale,
            per=self.per,
            name=self.name,
            scoring=self.scoring,
            temperature=self.temperature,
            max_tokens=self.max_tokens,
            seed=self.seed,
            criteria=self.criteria_file,
            thinking=self.thinking,
            reasoning_effort=self.reasoning_effort,
        )

    def run_options(self) -> "RunOptions":
        from agreement.judges import RunOptions

        names = (field.name for field in fields(RunOptions) if hasattr(self, field.name))
        return RunOptions(**{name: getattr(self, name) for name in names})

    def chosen_price(self) -> "Price | None":
        from agreement.judges import Price

        return None if self.price is None else Price.parse(self.price)

    def inputs(self, *others: Path | None) -> list[Path]:
        given = (
            self.definition,
            self.rubric,
            self.criteria_file,
            self.system_template,
            self.user_template,
            *others,
        )
        return [Path(path) for path in given if path]


def judge(
    context: typer.Context,
    responses: Responses,
    *,
    repeats: Annotated[int, option("Runs of each response.", _SAMPLING)] = 1,
    shard: Annotated[str, option("I/N: score part I of N, counting from 1.")] = "1/1",
    limit: Annotated[
        int | None, option("Score a random pilot of N responses, and project the whole run.", _COST, "N")
    ] = None,
    sample_seed: Annotated[int, option("The seed of the pilot's sample.", _COST, min=0)] = 0,
    export_batch: Annotated[
        Path | None,
        option("Call no server: write the requests that are left as a batch file.", _COST, "FILE"),
    ] = None,
    import_batch: Annotated[
        list[Path] | None, option("Read a batch's output or error file. Repeatable.", _COST, "FILE")
    ] = None,
) -> None:
    """Score responses with an LLM judge, and write a run file."""
    from agreement.judges import pilot_calls, plan_calls, preview, run_calls

    flags = JudgeFlags(**context.obj)
    chosen, options, price = flags.chosen_judge(), flags.run_options(), flags.chosen_price()
    calls = plan_calls(responses, chosen, conditions_from_flags(flags.where), repeats, shard)
    pilot = pilot_calls(calls, limit, sample_seed)
    if flags.dry_run:
        say(preview(pilot or calls, chosen, options, flags.out, bool(export_batch or import_batch)))
        return
    out = required(flags.out)
    summary = run_calls(
        calls,
        chosen,
        out,
        options,
        inputs=flags.inputs(responses),
        shard=shard,
        pilot=pilot,
        export_batch=export_batch,
        import_batch=import_batch or (),
    )
    say(summary.text(price))
    if export_batch:
        return
    if not summary.is_finished:
        rest = "without --limit" if pilot else "with --export-batch FILE in place of --import-batch"
        say(f"Next: the same command {rest}, for the calls that are left.")
        return
    if chosen.per == "pair":
        say(f"Next: agreement report VOTES --pair system_a,system_b --judge-run {out}")
        return
    say(f"Next: agreement report RATINGS --judge-run {out}")
    say(
        f"With no physicians' scores yet: agreement sample {out} --responses {responses} --n N --graders NAMES"
    )


def required(out: Path | None) -> Path:
    from agreement.core import RatingsError

    if out is None:
        raise RatingsError("there is no file to write to", "Give --out run.jsonl, or --dry-run.")
    return out


def definition_from_flags(
    source: str | None, files: dict[str, Path | None], reasoning_effort: str | None = None, **flags: Any
) -> "JudgeDefinition":
    """Build a definition from the flags that were given, on top of a file's settings."""
    from agreement.judges import JudgeDefinition, as_definition, changed

    settings = {key: value for key, value in (flags | files).items() if value is not None}
    if reasoning_effort:
        settings.setdefault("thinking", reasoning_effort != "none")
    if "criteria" in settings and not (source and JudgeDefinition.load(source).per == "pair"):
        settings.setdefault("per", "criterion")
    judge = JudgeDefinition(**settings) if source is None else JudgeDefinition.load(source, **settings)
    if settings.get("thinking") and "max_tokens" not in judge.model_fields_set:
        judge = changed(judge, max_tokens=_THINKING_TOKENS)
    if reasoning_effort:
        judge = changed(judge, request=judge.request | {"reasoning_effort": reasoning_effort})
    return as_definition(judge)


def conditions_from_flags(texts: list[str] | None) -> dict[str, list[str]]:
    from agreement.core import RatingsError

    conditions = defaultdict(list)
    for text in texts or []:
        attribute, equals, value = text.partition("=")
        if not equals:
            raise RatingsError(f"cannot read --where {text!r}", "Write NAME=VALUE, such as author=human.")
        conditions[attribute.strip()].append(value)
    return dict(conditions)
