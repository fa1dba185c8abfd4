"""``agreement probe``: test a judge for bias."""

from pathlib import Path
from typing import Annotated

from agreement.cli.flags import option
from agreement.cli.judge import (
    Adapter,
    BatchSize,
    Concurrency,
    Definition,
    Device,
    DryRun,
    MaxTokens,
    Model,
    Name,
    Out,
    Per,
    Responses,
    Retries,
    RetryFailed,
    Revision,
    Rubric,
    Scale,
    Scoring,
    Seed,
    ServedModel,
    SystemTemplate,
    Temperature,
    Timeout,
    Url,
    UserTemplate,
    Where,
    conditions_from_flags,
    definition_from_flags,
    required,
)
from agreement.cli.terminal import say

_PROBE = "The probe"


def probe(
    responses: Responses,
    out: Out = None,
    n: Annotated[int, option("How many responses to sample.", _PROBE)] = 100,
    edits: Annotated[Path | None, option("A TOML file of your own edits.", _PROBE)] = None,
    only: Annotated[list[str] | None, option("Make only this edit. Repeatable.", _PROBE, "NAME")] = None,
    sample_seed: Annotated[int, option("Chooses the sample.", _PROBE, min=0)] = 0,
    definition: Definition = None,
    model: Model = None,
    revision: Revision = None,
    adapter: Adapter = None,
    rubric: Rubric = None,
    scale: Scale = None,
    system_template: SystemTemplate = None,
    user_template: UserTemplate = None,
    per: Per = None,
    name: Name = None,
    scoring: Scoring = None,
    temperature: Temperature = None,
    max_tokens: MaxTokens = None,
    seed: Seed = None,
    url: Url = None,
    served_model: ServedModel = None,
    concurrency: Concurrency = 8,
    timeout: Timeout = 300.0,
    retries: Retries = 5,
    batch_size: BatchSize = 8,
    device: Device = None,
    where: Where = None,
    retry_failed: RetryFailed = False,
    dry_run: DryRun = False,
) -> None:
    """Test a judge for bias: grade responses again with padding, formatting, a claimed author and other edits."""
    from agreement.judges import preview, run_calls
    from agreement.probing import plan_probe, read_probe

    chosen = definition_from_flags(
        definition,
        {"rubric": rubric, "system": system_template, "user": user_template},
        model=model,
        revision=revision,
        adapter=adapter,
        served_model=served_model,
        scale=scale,
        per=per,
        name=name,
        scoring=scoring,
        temperature=temperature,
        max_tokens=max_tokens,
        seed=seed,
    )
    calls = plan_probe(responses, chosen, n, edits, only or None, conditions_from_flags(where), sample_seed)
    if dry_run:
        say(preview(calls, chosen, url, out, retry_failed))
        return
    path = run_calls(
        calls,
        chosen,
        required(out),
        url=url,
        retry_failed=retry_failed,
        concurrency=concurrency,
        timeout=timeout,
        retries=retries,
        batch_size=batch_size,
        device=device,
    )
    say(repr(read_probe(path)))
    say(f"Next: agreement report RATINGS --judge-run RUN.jsonl --judge-run {path}")
