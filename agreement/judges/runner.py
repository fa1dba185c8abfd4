"""Running a judge over responses, into a run file."""

import json
import os
import re
import sys
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import compress
from pathlib import Path
from typing import Any, TypeAlias

from agreement.core import ProgressBar, RatingsError, Rng, counted, listed, seed_from, suggestion, write_files
from agreement.judges.backends import CALL_FAILED, TOO_LONG, Backend, BatchFiles, choose_backend
from agreement.judges.definition import DefinitionLike, JudgeDefinition, as_definition, digest
from agreement.judges.options import RunOptions, check_at_least, input_paths
from agreement.judges.prompts import Call, build_calls
from agreement.judges.run_summary import Price, RunSummary, advice
from agreement.judges.run_writer import RunWriter, write_lock
from agreement.matrix import Outcome, failure_counts, id_text, labels, matching
from agreement.readers import read_response_pairs, read_responses

FilePath: TypeAlias = str | os.PathLike[str]

# A run stops if this share of its first replies gives no score.
_FIRST_REPLIES, _FAILED_SHARE = 20, 0.9


def run_judge(
    responses: Any,
    definition: DefinitionLike,
    out: FilePath,
    *,
    url: str | None = None,
    api_key_env: str | None = None,
    api_key_command: str | None = None,
    where: Mapping[str, Any] | None = None,
    repeats: int = 1,
    shard: str = "1/1",
    limit: int | None = None,
    rng: Rng = None,
    price: tuple[float, float] | None = None,
    export_batch: FilePath | None = None,
    import_batch: FilePath | Sequence[FilePath] | None = None,
    retry_failed: bool = False,
    same_judge: bool = False,
    overwrite: bool = False,
    concurrency: int = 8,
    timeout: float = 300.0,
    retries: int = 5,
    batch_size: int = 8,
    device: str | None = None,
    dtype: str | None = None,
    load_in_4bit: bool = False,
    progress: bool = True,
) -> Path:
    """Score responses with a judge and write a run file. Run again, it resumes.

    Parameters
    ----------
    responses : path, DataFrame or list of dict
        One row a response, with ``item``, ``response`` and any other field that the prompt names. A judge of
        pairs takes ``system_a``, ``system_b``, ``response_a`` and ``response_b``, or pairs the responses of each case.
    definition : JudgeDefinition, path or str
        The judge, its TOML file, or the name of an included one.
    out : path
        The run file.
    url : str, optional
        The base address of an OpenAI-compatible server. Without it the model runs in this process, and no text
        leaves the machine.
    api_key_env, api_key_command : str, optional
        The environment variable that holds the server's key, or a command that prints a key that expires. By
        default OpenAI's and Azure's own hosts and loopback get ``OPENAI_API_KEY``, and other servers no key.
    where : dict, optional
        Score only the responses whose fields have these values, such as ``{"task": "cpc_bond"}``.
    repeats : int
        How many times to score each response. Repeats become the ``run`` dimension.
    shard : str
        ``"2/4"`` scores the second of four parts, chosen by item id. Give each part its own file.
    limit, rng : optional
        Score only a random pilot of this many responses, chosen with this seed, and project the whole run's tokens,
        time and cost. The whole run then resumes the same file.
    price : (float, float), optional
        The price of a million input tokens and of a million output tokens.
    export_batch, import_batch : path, optional
        Make no call: write the requests that are left as an OpenAI batch file, or read the replies to them.
    retry_failed : bool
        Repeat the calls that the file holds no score for. ``max_tokens`` may be raised for that.
    same_judge : bool
        Resume although the file was scored through another address.
    overwrite : bool
        Replace a file that cannot be resumed. An input is never replaced.
    concurrency, timeout, retries
        For a server: calls in flight, seconds to wait for one, and retries after a transient error.
    batch_size, device
        For a local model: the batch size to start from, and ``"cuda"``, ``"mps"`` or ``"cpu"``.
    dtype, load_in_4bit
        For a local model: ``"bfloat16"``, ``"float16"`` or ``"float32"``, and 4-bit weights through bitsandbytes.
    progress : bool
        Show the rate, the time left, the failures and the totals on standard error.

    Returns
    -------
    Path
        The run file, for `RaterMatrix.with_judge`.

    Raises
    ------
    RatingsError
        If the file holds another definition, text or server, a server's error is permanent, or nearly all of the
        first replies give no score.

    Examples
    --------
    With a server running::

        run = run_judge("responses.jsonl", "bond", "run.jsonl", url="http://localhost:8000/v1")
        ratings = ratings.with_judge(run)
    """
    options = RunOptions(
        url=url,
        api_key_env=api_key_env,
        api_key_command=api_key_command,
        concurrency=concurrency,
        timeout=timeout,
        retries=retries,
        batch_size=batch_size,
        device=device,
        dtype=dtype,
        load_in_4bit=load_in_4bit,
        retry_failed=retry_failed,
        same_judge=same_judge,
        overwrite=overwrite,
        progress=progress,
    )
    judge, per_million = as_definition(definition), None if price is None else Price.parse(price)
    calls = plan_calls(responses, judge, where or {}, repeats, shard)
    summary = run_calls(
        calls,
        judge,
        Path(out),
        options,
        inputs=input_paths(responses, definition),
        shard=shard,
        pilot=pilot_calls(calls, limit, rng),
        export_batch=None if export_batch is None else Path(export_batch),
        import_batch=input_paths(import_batch),
    )
    if progress:
        print(summary.text(per_million), file=sys.stderr)
    return Path(out)


def run_calls(
    calls: Sequence[Call],
    definition: JudgeDefinition,
    path: Path,
    options: RunOptions,
    *,
    inputs: Sequence[Path] = (),
    shard: str = "1/1",
    pilot: Sequence[Call] | None = None,
    export_batch: Path | None = None,
    import_batch: Sequence[Path] = (),
) -> RunSummary:
    """Make the calls, or those of the pilot, that the run file does not yet answer. Or exchange batch files."""
    batch = BatchFiles(definition, options) if export_batch or import_batch else None
    backend, inputs = batch or choose_backend(definition, options), [*inputs, *import_batch]
    wanted, lines, seconds = pilot or calls, [], 0.0
    with (
        write_lock(path),
        closing(RunWriter(path, definition, calls, backend, options, inputs, _shard(shard))) as writer,
    ):
        log, pending = writer.log, writer.pending(wanted)
        if pending and not batch:
            with closing(backend.open()):
                seconds = _score(pending, backend, writer, options.progress)
        if batch and import_batch:
            answered, counts = batch.read(import_batch, calls, log)
            n_failed = sum(writer.append(*pair).score is None for pair in batch.answer(answered))
            lines.append(
                f"Imported {counted(len(answered), 'reply', 'replies')}: {len(answered) - n_failed:,} scored, "
                f"{n_failed:,} failed. Skipped {counts['foreign']:,} foreign and {counts['repeated']:,} repeated; "
                f"{sum(call.key not in log.outcomes for call in wanted):,} missing."
            )
        if batch and export_batch:
            lines += _export(writer.pending(wanted), batch, writer, options, export_batch, inputs)
    outcomes = list(log.outcomes.values())
    if outcomes and not export_batch and all(outcome.score is None for outcome in outcomes):
        fix = "Export again: any field that the server rejected is then left out. " if batch else ""
        raise _no_scores("every call failed", outcomes, path, fix)
    return RunSummary(log, calls, len(pending), seconds, pilot is not None, lines)


def _export(
    calls: Sequence[Call],
    batch: BatchFiles,
    writer: RunWriter,
    options: RunOptions,
    path: Path,
    inputs: Sequence[Path],
) -> Iterator[str]:
    if path.resolve() == writer.log.path.resolve():
        raise RatingsError(f"{path} is the run file", "Give --export-batch another name.")
    if not calls:
        yield "No request is left, so no batch file was written."
        return
    batch.left_out = writer.left_out  # an import may just have added to them
    files = batch.files(calls, path)
    write_files(files, inputs=[*inputs, writer.log.path], overwrite=options.overwrite)
    reader = "OpenAI's API" if batch.for_openai else "a server such as vLLM or llama.cpp"
    other = "" if options.url else " For another, give its --url; nothing is sent to it."
    yield f"Wrote {counted(len(calls), 'request')} to {listed(files)}, with the fields for {reader}.{other}"
    yield "Next: run the batch, then the same command with --import-batch OUTPUT in place of --export-batch."


def preview(
    calls: Sequence[Call],
    definition: JudgeDefinition,
    options: RunOptions,
    out: Path | None,
    is_batch: bool = False,
) -> str:
    """Describe the first call in full and, for a probe, one response after each edit. Count the rest."""
    backend = BatchFiles(definition, options) if is_batch else choose_backend(definition, options)
    writer = RunWriter(out, definition, calls, backend, options) if out else None
    lines = [f"--- {message['role']} ---\n{message['content']}" for message in calls[0].messages]
    examples = {call.probe.edit: call for call in reversed(calls) if call.probe and call.probe.edit}
    lines += [
        f"--- in its place, edited: {call.item} ---\n{call.fields['response']}"
        for call in reversed(examples.values())
    ]
    if backend.server:
        fields = json.dumps({"model": definition.model, **backend.settings}, indent=2, ensure_ascii=False)
        lines.append(f"--- sent with each prompt ---\n{fields}")
    lines += ["---", *backend.destination()]
    responses = counted(
        len({call.fields["item"] for call in calls}), "pair" if definition.per == "pair" else "response"
    )
    lines.append(f"{counted(len(calls), 'call')} to {definition.model} for {responses}.")
    if writer and writer.log.outcomes:
        lines.append(f"{out} leaves {counted(len(writer.pending(calls)), 'call')} to make.")
    return "\n".join([*lines, "Nothing was sent or written."])


def pilot_calls(calls: Sequence[Call], limit: int | None, rng: Rng) -> list[Call] | None:
    """Choose items by a hash of their ids, so that row order plays no part and a larger pilot holds a smaller."""
    if limit is None:
        return None
    check_at_least(1, limit=limit)
    seed = seed_from(rng)
    chosen = set(sorted({call.item for call in calls}, key=lambda item: digest([seed, item]))[:limit])
    return [call for call in calls if call.item in chosen]


def plan_calls(
    responses: Any, definition: JudgeDefinition, where: Mapping[str, Any], repeats: int, shard: str
) -> list[Call]:
    """Return this shard's calls. An item's shard follows from its id, whatever else the file holds."""
    check_at_least(1, repeats=repeats)
    if repeats > 1 and definition.scoring != "generate":
        raise RatingsError(
            "a likelihood is the same on every repeat", 'Drop repeats, or set scoring = "generate".'
        )
    number, total = _shard(shard)
    read = read_response_pairs if definition.per == "pair" else read_responses
    calls = build_calls(selected(read(responses), where), definition, repeats)
    if own := [call for call in calls if zlib.crc32(call.item.encode()) % total == number - 1]:
        return own
    raise RatingsError(f"shard {shard} has no items", "Use fewer shards.")


def selected(responses: list[dict[str, Any]], where: Mapping[str, Any]) -> list[dict[str, Any]]:
    fields = dict.fromkeys(field for response in responses for field in response)
    for field, wanted in where.items():
        if field not in fields:
            raise RatingsError(f"the responses have no field {field!r}", suggestion(field, fields))
        column = labels(id_text(response.get(field, "")) for response in responses)
        responses = list(compress(responses, matching(column, wanted, field)))
    return responses


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", str(text).strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise RatingsError(f"cannot read the shard {text!r}", "Write I/N with I from 1 to N, such as 2/4.")
    return int(match[1]), int(match[2])


def _score(calls: Sequence[Call], backend: Backend, writer: RunWriter, shown: bool) -> float:
    """Record each reply, and return the seconds taken. Stop early if nearly all of the first replies fail."""
    failed, began = 0, time.perf_counter()
    first: list[Outcome] = []
    with ProgressBar(shown) as progress, closing(backend.answer(calls)) as replies:
        progress("Scoring", 0)
        for done, (call, reply) in enumerate(replies, 1):
            outcome = writer.append(call, reply)
            failed += outcome.score is None
            count = f"{done:,}/{len(calls):,} calls, {done / (time.perf_counter() - began):,.2f}/s"
            progress("Scoring", done / len(calls), f"{count}, {failed:,} failed")
            if len(first) < _FIRST_REPLIES and outcome.reason != TOO_LONG:
                first.append(outcome)
                # The whole file must be as bad, or retrying a good run's few failures would stop.
                is_due = len(first) == _FIRST_REPLIES and len(calls) - done >= _FIRST_REPLIES
                if is_due and _mostly_failed(first) and _mostly_failed(list(writer.log.outcomes.values())):
                    raise _no_scores(
                        f"stopped after {done:,} of {len(calls):,} calls", first, writer.log.path
                    )
    return time.perf_counter() - began


def _mostly_failed(outcomes: Sequence[Outcome]) -> bool:
    return sum(outcome.score is None for outcome in outcomes) >= _FAILED_SHARE * len(outcomes)


def _no_scores(problem: str, outcomes: Sequence[Outcome], path: Path, fix: str = "") -> RatingsError:
    example = next(outcome for outcome in outcomes if outcome.score is None)
    detail = f"; for item {example.item}: {example.detail}" if example.detail else ""
    fix = fix if fix and example.reason == CALL_FAILED else f"{advice(outcomes)} "
    return RatingsError(f"{problem} ({failure_counts(outcomes)}){detail}", f"{fix}The replies are in {path}.")
