"""Running a judge over responses, into a run file."""

import os
import re
import time
import zlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from importlib.metadata import version
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from agreement.core import Floats, ProgressBar, RatingsError, suggestion
from agreement.judges.backends import CALL_FAILED, Backend, LocalBackend, Reply, ServerBackend
from agreement.judges.definition import DefinitionLike, JudgeDefinition, as_definition
from agreement.judges.parsing import CUT_OFF, parse_reply
from agreement.judges.preconditions import check_at_least, require_extra
from agreement.judges.prompts import Call, build_calls
from agreement.judges.run_writer import RunWriter, earlier_run, now, sole_writer
from agreement.matrix import (
    SHOWN,
    Outcome,
    RunLog,
    Start,
    failure_counts,
    id_text,
    labels,
    matching,
    response_hash,
)
from agreement.readers import read_response_pairs, read_responses


def run_judge(
    responses: Any,
    definition: DefinitionLike,
    out: str | os.PathLike[str],
    *,
    url: str | None = None,
    where: Mapping[str, Any] | None = None,
    repeats: int = 1,
    shard: str = "1/1",
    retry_failed: bool = False,
    concurrency: int = 8,
    timeout: float = 300.0,
    retries: int = 5,
    batch_size: int = 8,
    device: str | None = None,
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
        The base address of an OpenAI-compatible server, whose key, if any, is in ``OPENAI_API_KEY``.
        Without it the model runs in this process, and no text leaves the machine.
    where : dict, optional
        Score only the responses whose fields have these values, such as ``{"task": "cpc_bond"}``.
    repeats : int
        How many times to score each response. Repeats become the ``run`` dimension.
    shard : str
        ``"2/4"`` scores the second of four parts, chosen by item id. Give each part its own file.
    retry_failed : bool
        Repeat the calls that the file holds no score for.
    concurrency, timeout, retries
        For a server: calls in flight, seconds to wait for one, and further tries after a passing error.
    batch_size, device
        For a local model: the batch size to start from, and ``"cuda"``, ``"mps"`` or ``"cpu"``.
    progress : bool
        Show the rate, the time left and the failures on standard error.

    Returns
    -------
    Path
        The run file, for `RaterMatrix.with_judge`.

    Raises
    ------
    RatingsError
        If the file holds another definition or text, a server's error is permanent, or every call fails.

    Examples
    --------
    With a server running::

        run = run_judge("responses.jsonl", "bond", "run.jsonl", url="http://localhost:8000/v1")
        ratings = ratings.with_judge(run)
    """
    definition = as_definition(definition)
    return run_calls(
        plan_calls(responses, definition, where or {}, repeats, shard),
        definition,
        Path(out),
        url=url,
        shard=shard,
        retry_failed=retry_failed,
        concurrency=concurrency,
        timeout=timeout,
        retries=retries,
        batch_size=batch_size,
        device=device,
        progress=progress,
    )


def run_calls(
    calls: Sequence[Call],
    definition: JudgeDefinition,
    path: Path,
    *,
    url: str | None = None,
    shard: str = "1/1",
    retry_failed: bool = False,
    concurrency: int = 8,
    timeout: float = 300.0,
    retries: int = 5,
    batch_size: int = 8,
    device: str | None = None,
    progress: bool = True,
) -> Path:
    """Make the calls that the run file does not yet answer."""
    check_at_least(1, concurrency=concurrency, batch_size=batch_size)
    check_at_least(0, retries=retries)
    if not timeout > 0:
        raise RatingsError(f"timeout is {timeout}", "Give a number of seconds above 0.")
    _check_backend(definition, url)
    with sole_writer(path):
        log = earlier_run(path, definition, calls)
        if pending := pending_calls(calls, log, retry_failed):
            backend: Backend = (
                LocalBackend(definition, device=device, batch_size=batch_size)
                if url is None
                else ServerBackend(definition, url, concurrency=concurrency, timeout=timeout, retries=retries)
            )
            start = Start(
                date=now(),
                calls=len(log.outcomes.keys() | {call.key for call in calls}),
                shard=_shard(shard),
                backend=backend.description,
                package=version("judge-agreement"),
            )
            with closing(RunWriter(log, definition, start, bool(calls[0].probe))) as writer:
                _score(pending, backend, definition, writer, progress)
    outcomes = list(log.outcomes.values())
    if all(outcome.score is None for outcome in outcomes):
        detail = f"; for item {outcomes[0].item}: {outcomes[0].detail}" if outcomes[0].detail else ""
        raise RatingsError(
            f"every call failed ({failure_counts(outcomes)}){detail}",
            f"See the replies in {path}. Try again with --retry-failed, or change the judge and --out.",
        )
    return path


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


def pending_calls(calls: Sequence[Call], log: RunLog, retry_failed: bool) -> list[Call]:
    """Return the calls that the file does not yet answer."""
    done = {key for key, outcome in log.outcomes.items() if outcome.score is not None or not retry_failed}
    return [call for call in calls if call.key not in done]


def _check_backend(definition: JudgeDefinition, url: str | None) -> None:
    if url is None:
        require_extra("local", "without --url the model runs on this machine, which")
        if definition.request:
            raise RatingsError(
                "the definition's request settings are for a server", "Give --url, or remove them."
            )
        return
    require_extra("judge", "a judge on a server")
    if definition.scoring != "generate":
        raise RatingsError(
            "servers give too little of a likelihood, or none, to score from",
            "Use --scoring generate, or drop --url to run the model on this machine.",
        )


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", str(text).strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise RatingsError(f"cannot read the shard {text!r}", "Write I/N with I from 1 to N, such as 2/4.")
    return int(match[1]), int(match[2])


def _score(
    calls: Sequence[Call], backend: Backend, definition: JudgeDefinition, writer: RunWriter, shown: bool
) -> None:
    failed, began = 0, time.perf_counter()
    with ProgressBar(shown) as progress, closing(backend.answer(calls)) as replies:
        progress("Scoring", 0)
        for done, (call, reply) in enumerate(replies, 1):
            outcome = _outcome(call, reply, definition)
            writer.append(outcome)
            failed += outcome.score is None
            count = f"{done:,}/{len(calls):,} calls, {done / (time.perf_counter() - began):,.2f}/s"
            progress("Scoring", done / len(calls), f"{count}, {failed:,} failed")


def _outcome(call: Call, reply: Reply, definition: JudgeDefinition) -> Outcome:
    result: dict[str, Any]
    if reply.reason:
        detail = f"max_tokens is {definition.max_tokens}" if reply.reason == CUT_OFF else reply.detail
        result = {"reason": reply.reason, "detail": detail}
    elif reply.log_likelihoods is not None:
        result = _weighed(np.array(reply.log_likelihoods), call, definition)
    else:
        result = vars(parse_reply(reply.text or "", call.scale, "\n".join(call.texts)))
    fields = call.fields
    about: dict[str, Any] = {key: id_text(fields[key]) for key in ("case", "task", "system") if key in fields}
    if definition.per == "pair":
        about |= {"pair": [fields[key] for key in SHOWN], "pair_characters": list(map(len, call.texts))}
    else:
        about["response_characters"] = len(call.texts[0])
        about["response_hash"] = response_hash(call.texts[0])
    return Outcome(
        item=call.item,
        criterion=call.criterion,
        run=call.run,
        **result,
        reply=reply.text,
        reasoning=reply.reasoning,
        prompt_tokens=reply.prompt_tokens,
        completion_tokens=reply.completion_tokens,
        served_model=reply.served_model or None,
        **about,
        max_score=fields.get("max_score") if definition.per == "response" else None,
        escaped=call.escaped or None,
        probe=call.probe,
        input_hash=call.input_hash,
        date=now(),
    )


def _weighed(log_likelihoods: Floats, call: Call, definition: JudgeDefinition) -> dict[str, Any]:
    """Renormalise over the levels, and keep the mass that renormalising would hide."""
    if not np.isfinite(log_likelihoods.max()):
        return {"reason": CALL_FAILED, "detail": "the model's probabilities are not numbers"}
    log_mass = np.logaddexp.reduce(log_likelihoods)
    shares, scale = np.exp(log_likelihoods - log_mass), call.scale
    has_mean = scale.kind == "ordinal" and not scale.has_words
    expected = round(float(shares @ scale.values), 6) if has_mean else None
    return {
        "score": expected if definition.scoring == "expected" else scale.levels[int(shares.argmax())],
        "expected": expected,
        "mass": float(f"{np.exp(log_mass):.6g}"),
        "probabilities": {
            str(level): round(float(share), 6) for level, share in zip(scale.levels, shares, strict=True)
        },
    }
