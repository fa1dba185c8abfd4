"""Running a judge over responses, into a run file."""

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
from agreement.judges.backends import CALL_FAILED, TOO_LONG, Backend, RunOptions, check_scoring, open_backend
from agreement.judges.batch_files import Batch
from agreement.judges.definition import DefinitionLike, JudgeDefinition, as_definition, digest
from agreement.judges.outcomes import outcome_of
from agreement.judges.preconditions import check_at_least, input_paths
from agreement.judges.prompts import Call, build_calls
from agreement.judges.run_summary import Price, RunSummary, advice
from agreement.judges.run_writer import RunWriter, earlier_run, fields_left_out, recorded_server, sole_writer
from agreement.matrix import Outcome, RunLog, failure_counts, id_text, labels, matching
from agreement.readers import read_response_pairs, read_responses

FilePath: TypeAlias = str | os.PathLike[str]

# A run stops if this share of its first replies gives no score.
_FIRST_REPLIES, _HOPELESS_SHARE = 20, 0.9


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
    is_batch = bool(export_batch or import_batch)
    check_scoring(definition, is_local=options.url is None and not is_batch)
    server, inputs = recorded_server(options, is_batch=is_batch), [*inputs, *import_batch]
    wanted, lines, seconds = pilot or calls, [], 0.0

    def score(some: Sequence[Call], backend: Backend) -> float:
        with closing(RunWriter(log, definition, backend, server, calls, _shard(shard))) as writer:
            return _score(some, backend, definition, writer, None if is_batch else log, options.progress)

    with sole_writer(path):
        log = earlier_run(path, definition, calls, server, options, inputs)
        pending = pending_calls(wanted, log, options.retry_failed)
        if pending and not is_batch:
            with closing(open_backend(definition, options, fields_left_out(log, definition))) as backend:
                seconds = score(pending, backend)
        if import_batch:
            batch = Batch(definition, options.address, fields_left_out(log, definition))
            answered, counts = batch.read(import_batch, calls, log)
            score(answered, batch)
            n_failed = sum(log.outcomes[call.key].score is None for call in answered)
            lines.append(
                f"Imported {counted(len(answered), 'reply', 'replies')}: {len(answered) - n_failed:,} scored, "
                f"{n_failed:,} failed. Skipped {counts['foreign']:,} foreign and {counts['repeated']:,} repeated; "
                f"{len(pending_calls(wanted, log, False)):,} missing."
            )
        if export_batch:
            lines += _export(wanted, definition, log, options, export_batch, inputs)
    outcomes = list(log.outcomes.values())
    if outcomes and not export_batch and all(outcome.score is None for outcome in outcomes):
        fix = "Export again: any field that the server rejected is then left out. " if is_batch else ""
        raise _no_scores("every call failed", outcomes, path, fix)
    return RunSummary(log, calls, len(pending), seconds, pilot is not None, lines)


def _export(
    calls: Sequence[Call],
    definition: JudgeDefinition,
    log: RunLog,
    options: RunOptions,
    path: Path,
    inputs: Sequence[Path],
) -> Iterator[str]:
    if path.resolve() == log.path.resolve():
        raise RatingsError(f"{path} is the run file", "Give --export-batch another name.")
    if not (left := pending_calls(calls, log, options.retry_failed, is_export=True)):
        yield "No request is left, so no batch file was written."
        return
    batch = Batch(definition, options.address, fields_left_out(log, definition))
    files = batch.files(left, path)
    write_files(files, inputs=[*inputs, log.path], overwrite=options.overwrite)
    reader = "OpenAI's API" if batch.for_openai else "a server such as vLLM or llama.cpp"
    other = "" if options.url else " For another, give its --url; nothing is sent to it."
    yield f"Wrote {counted(len(left), 'request')} to {listed(files)}, with the fields for {reader}.{other}"
    yield "Next: run the batch, then the same command with --import-batch OUTPUT in place of --export-batch."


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
    raise RatingsError(f"no item falls to shard {shard}", "Use fewer shards.")


def selected(responses: list[dict[str, Any]], where: Mapping[str, Any]) -> list[dict[str, Any]]:
    fields = dict.fromkeys(field for response in responses for field in response)
    for field, wanted in where.items():
        if field not in fields:
            raise RatingsError(f"the responses have no field {field!r}", suggestion(field, fields))
        column = labels(id_text(response.get(field, "")) for response in responses)
        responses = list(compress(responses, matching(column, wanted, field)))
    return responses


def pending_calls(
    calls: Sequence[Call], log: RunLog, retry_failed: bool, *, is_export: bool = False
) -> list[Call]:
    """Return the calls that the file does not yet answer. A batch also repeats those that got no reply."""

    def is_pending(outcome: Outcome | None) -> bool:
        if outcome is None:
            return True
        return outcome.score is None and (retry_failed or (is_export and outcome.reason == CALL_FAILED))

    return [call for call in calls if is_pending(log.outcomes.get(call.key))]


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", str(text).strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise RatingsError(f"cannot read the shard {text!r}", "Write I/N with I from 1 to N, such as 2/4.")
    return int(match[1]), int(match[2])


def _score(
    calls: Sequence[Call],
    backend: Backend,
    definition: JudgeDefinition,
    writer: RunWriter,
    watched: RunLog | None,
    shown: bool,
) -> float:
    """Record each reply, and return the seconds taken. Stop early if the `watched` run is hopeless."""
    failed, began = 0, time.perf_counter()
    first: list[Outcome] = []
    with ProgressBar(shown) as progress, closing(backend.answer(calls)) as replies:
        progress("Scoring", 0)
        for done, (call, reply) in enumerate(replies, 1):
            outcome = outcome_of(call, reply, definition)
            writer.append(outcome)
            failed += outcome.score is None
            count = f"{done:,}/{len(calls):,} calls, {done / (time.perf_counter() - began):,.2f}/s"
            progress("Scoring", done / len(calls), f"{count}, {failed:,} failed")
            if watched and len(first) < _FIRST_REPLIES and outcome.reason != TOO_LONG:
                first.append(outcome)
                # The whole file must be as bad, or retrying a good run's few failures would stop.
                is_due = len(first) == _FIRST_REPLIES and len(calls) - done >= _FIRST_REPLIES
                if is_due and _is_hopeless(first) and _is_hopeless(list(watched.outcomes.values())):
                    raise _no_scores(f"stopped after {done:,} of {len(calls):,} calls", first, watched.path)
    return time.perf_counter() - began


def _is_hopeless(outcomes: Sequence[Outcome]) -> bool:
    return sum(outcome.score is None for outcome in outcomes) >= _HOPELESS_SHARE * len(outcomes)


def _no_scores(problem: str, outcomes: Sequence[Outcome], path: Path, fix: str = "") -> RatingsError:
    example = next(outcome for outcome in outcomes if outcome.score is None)
    detail = f"; for item {example.item}: {example.detail}" if example.detail else ""
    fix = fix if fix and example.reason == CALL_FAILED else f"{advice(outcomes)} "
    return RatingsError(f"{problem} ({failure_counts(outcomes)}){detail}", f"{fix}The replies are in {path}.")
