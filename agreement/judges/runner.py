"""Running a judge over responses, into a run file."""

import json
import os
import statistics
import sys
import time
import zlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import compress
from pathlib import Path
from typing import Any, Unpack

from agreement.core import (
    ProgressBar,
    RatingsError,
    counted,
    listed,
    seed_from,
    suggestion,
    with_keywords,
    write_files,
)
from agreement.judges.backends import CALL_FAILED, TOO_LONG, Backend, BatchFiles, choose_backend
from agreement.judges.checks import input_paths, option_entries, parse_shard
from agreement.judges.definition import DefinitionLike, JudgeDefinition, as_definition, digest
from agreement.judges.options import RunKeywords, RunOptions
from agreement.judges.prompts import Call, build_calls
from agreement.judges.run_summary import ADVICE, RunSummary
from agreement.judges.run_writer import RunWriter, write_lock
from agreement.matrix import CallKey, Outcome, failure_counts, id_text, labels, matching
from agreement.readers import read_response_pairs, read_responses

# A run stops if this share of its first replies gives no score.
_FIRST_REPLIES, _FAILED_SHARE = 20, 0.9


@with_keywords(option_entries(RunOptions))
def run_judge(
    responses: Any, definition: DefinitionLike, out: str | os.PathLike[str], **options: Unpack[RunKeywords]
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
    **options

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
    checked, judge = RunOptions(**options), as_definition(definition)
    calls = plan_calls(responses, judge, checked)
    summary = run_calls(calls, judge, checked, Path(out), input_paths(responses, definition))
    if checked.progress:
        print(*summary.lines(), sep="\n", file=sys.stderr)
    return Path(out)


def plan_calls(responses: Any, definition: JudgeDefinition, options: RunOptions) -> list[Call]:
    """Return this shard's calls. An item's shard follows from its id, whatever else the file holds."""
    if options.repeats > 1 and definition.scoring != "generate":
        raise RatingsError(
            "a likelihood is the same on every repeat", 'Drop repeats, or set scoring = "generate".'
        )
    number, total = parse_shard(options.shard)
    read = read_response_pairs if definition.per == "pair" else read_responses
    calls = build_calls(selected(read(responses), options.where), definition, options.repeats)
    if own := [call for call in calls if zlib.crc32(call.item.encode()) % total == number - 1]:
        return own
    raise RatingsError(f"shard {options.shard} has no items", "Use fewer shards.")


def selected(responses: list[dict[str, Any]], where: Mapping[str, Any] | None) -> list[dict[str, Any]]:
    fields = dict.fromkeys(field for response in responses for field in response)
    for field, wanted in (where or {}).items():
        if field not in fields:
            raise RatingsError(f"the responses have no field {field!r}", suggestion(field, fields))
        column = labels(id_text(response.get(field, "")) for response in responses)
        responses = list(compress(responses, matching(column, wanted, field)))
    return responses


def _pilot(calls: Sequence[Call], options: RunOptions) -> Sequence[Call]:
    """Choose items by a hash of their ids, so that row order plays no part and a larger pilot holds a smaller."""
    if options.limit is None:
        return calls
    seed = seed_from(options.rng)
    chosen = set(
        sorted({call.item for call in calls}, key=lambda item: digest([seed, item]))[: options.limit]
    )
    return [call for call in calls if call.item in chosen]


def run_calls(
    calls: Sequence[Call],
    definition: JudgeDefinition,
    options: RunOptions,
    path: Path,
    inputs: Sequence[Path],
) -> RunSummary:
    """Make the calls, or those of the pilot, that the run file does not yet answer. Or exchange batch files."""
    backend, wanted = choose_backend(definition, options), _pilot(calls, options)
    inputs = [*inputs, *input_paths(options.import_batch)]
    with write_lock(path), closing(RunWriter(path, definition, calls, backend, options, inputs)) as writer:
        summary = RunSummary(writer.log, calls, options)
        if isinstance(backend, BatchFiles):
            imported = _import(calls, wanted, backend, writer) if options.import_batch else []
            summary.batch_lines = imported + _export(wanted, backend, writer, options, inputs)
        elif pending := writer.pending(wanted):
            with closing(backend.open()):
                summary.n_made, summary.seconds = len(pending), _score(pending, backend, writer, options)
    outcomes = list(writer.log.outcomes.values())
    if outcomes and not options.export_batch and all(outcome.score is None for outcome in outcomes):
        raise _no_scores("every call failed", outcomes, path, options)
    return summary


def _import(calls: Sequence[Call], wanted: Sequence[Call], batch: BatchFiles, writer: RunWriter) -> list[str]:
    recorded = writer.log.outcomes
    replies = list(batch.answer(calls))  # all are checked before any is recorded
    # Of two new replies to one call, the first is kept, unless it is a failure and the other is not.
    new: dict[CallKey, Outcome] = {}
    for call, reply in sorted(replies, key=lambda pair: bool(pair[1].reason)):
        if call.key not in new and not reply.is_in(recorded.get(call.key)):
            new[call.key] = writer.append(call, reply)
    n_failed = sum(outcome.score is None for outcome in new.values())
    return [
        f"Imported {counted(len(new), 'reply', 'replies')}: {len(new) - n_failed:,} scored, {n_failed:,} failed. "
        f"Skipped {batch.n_foreign:,} foreign and {len(replies) - len(new):,} repeated; "
        f"{sum(call.key not in recorded for call in wanted):,} missing."
    ]


def _export(
    wanted: Sequence[Call], batch: BatchFiles, writer: RunWriter, options: RunOptions, inputs: Sequence[Path]
) -> list[str]:
    if options.export_batch is None:
        return []
    if (path := Path(options.export_batch)).resolve() == writer.log.path.resolve():
        raise RatingsError(f"{path} is the run file", "Give --export-batch another name.")
    if not (calls := writer.pending(wanted)):
        return ["No request is left, so no batch file was written."]
    batch.left_out = writer.left_out  # an import may just have added to them
    files = batch.files(calls, path)
    write_files(files, inputs=[*inputs, writer.log.path], overwrite=options.overwrite)
    reader = "OpenAI's API" if batch.for_openai else "a server such as vLLM or llama.cpp"
    other = "" if options.url else " For another, give its --url; nothing is sent to it."
    return [
        f"Wrote {counted(len(calls), 'request')} to {listed(files)}, with the fields for {reader}.{other}",
        "Next: run the batch, then the same command with --import-batch OUTPUT in place of --export-batch.",
    ]


def preview(calls: Sequence[Call], definition: JudgeDefinition, options: RunOptions, out: Path | None) -> str:
    """Describe the first call in full and, for a probe, one response after each edit. Count the rest."""
    backend, calls = choose_backend(definition, options), _pilot(calls, options)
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
    responses = counted(
        len({call.fields["item"] for call in calls}), "pair" if definition.per == "pair" else "response"
    )
    lines += [
        "---",
        *backend.destination(),
        f"{counted(len(calls), 'call')} to {definition.model} for {responses}.",
    ]
    if writer and writer.log.outcomes:
        lines.append(f"{out} leaves {counted(len(writer.pending(calls)), 'call')} to make.")
    return "\n".join([*lines, "Nothing was sent or written."])


def _score(calls: Sequence[Call], backend: Backend, writer: RunWriter, options: RunOptions) -> float:
    """Record each reply, and return the seconds taken. Stop early if nearly all of the first replies fail."""
    failed, began = 0, time.perf_counter()
    first: list[Outcome] = []
    with ProgressBar(options.progress) as progress, closing(backend.answer(calls)) as replies:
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
                        f"stopped after {done:,} of {len(calls):,} calls", first, writer.log.path, options
                    )
    return time.perf_counter() - began


def _mostly_failed(outcomes: Sequence[Outcome]) -> bool:
    return sum(outcome.score is None for outcome in outcomes) >= _FAILED_SHARE * len(outcomes)


def _no_scores(problem: str, outcomes: Sequence[Outcome], path: Path, options: RunOptions) -> RatingsError:
    """Say what to change, for the commonest reason for no score."""
    failures = [outcome for outcome in outcomes if outcome.score is None]
    reason = statistics.mode(outcome.reason for outcome in failures)
    detail = f"; for item {failures[0].item}: {failures[0].detail}" if failures[0].detail else ""
    fix = ADVICE.get(reason or "", "Try again with --retry-failed.")
    if options.import_batch and reason == CALL_FAILED:
        fix = "Export again: any field that the server rejected is then left out."
    return RatingsError(
        f"{problem} ({failure_counts(outcomes)}){detail}", f"{fix} The replies are in {path}."
    )
