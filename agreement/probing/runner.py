"""Grading a sample of responses as they are, once more, and after each edit."""

import hashlib
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from agreement.core import RatingsError, listed, seed_from, with_keywords
from agreement.judges import (
    NOT_IN_PROBES,
    Call,
    DefinitionLike,
    JudgeDefinition,
    ProbeKeywords,
    RunOptions,
    as_definition,
    build_calls,
    check_at_least,
    input_paths,
    option_entries,
    run_calls,
    selected,
)
from agreement.matrix import Probed
from agreement.probing.edits import Edit, OwnEdits, chosen_edits
from agreement.probing.shifts import Probe, read_probe
from agreement.readers import read_responses


@with_keywords(option_entries(RunOptions, NOT_IN_PROBES))
def probe_judge(
    responses: Any,
    definition: DefinitionLike,
    out: str | os.PathLike[str],
    *,
    n: int = 100,
    edits: OwnEdits = None,
    only: str | Sequence[str] | None = None,
    **keywords: Unpack[ProbeKeywords],
) -> Probe:
    """Test a judge for bias: edit a sample of responses, and see how far their scores move. Run again, it resumes.

    Padding, Markdown, a confident tone, a claimed author and a plea for full marks must not move a score. Removing
    the second half must lower it. A shift is the mean of (edited score - unedited score), with its interval by case.

    Parameters
    ----------
    responses, definition
        As for `run_judge`.
    out : path
        The run file, which `report` takes as ``probes=``.
    n : int
        How many responses to sample. A larger sample holds the smaller one.
    edits : path or dict, optional
        More edits: a TOML file, or names with Jinja templates, such as ``{"unsure": "Perhaps: {{ response }}"}``.
        ``{"text": ..., "expect": "lower"}`` is an edit that must lower the score.
    only : list of str, optional
        The edits to make. By default all.
    **keywords

    Returns
    -------
    Probe
        With ``shifts`` by edit, ``repeat`` (the same for no edit), ``flagged``, ``notes`` and ``to_frame()``.

    References
    ----------
    Ribeiro, Wu, Guestrin and Singh (2020), Proc ACL 58:4902, on tests of invariance and of direction.

    Examples
    --------
    With a server running::

        probe = probe_judge("responses.jsonl", "bond", "probe.jsonl", url="http://localhost:8000/v1")
        probe.shifts["padding"].mean.cite()
    """
    options, judge = RunOptions(**keywords), as_definition(definition)
    calls = plan_probe(responses, judge, options, n, edits, only)
    summary = run_calls(calls, judge, options, Path(out), input_paths(responses, definition, edits))
    if options.progress:
        print(summary.totals(), file=sys.stderr)
    return read_probe(Path(out))


def plan_probe(
    responses: Any,
    judge: JudgeDefinition,
    options: RunOptions,
    n: int,
    edits: OwnEdits,
    only: str | Sequence[str] | None,
) -> list[Call]:
    """Return the calls, a response at a time, so that a run that stops early holds whole sets."""
    check_at_least(2, "n", n)
    chosen = chosen_edits(edits, only)
    if judge.per == "pair":
        raise RatingsError(
            "a probe edits single responses, and this judge compares pairs",
            "preference_scores measures its bias for position and length.",
        )
    sample = _sample(selected(read_responses(responses), options.where), judge, n, seed_from(options.rng))
    # A likelihood is the same every time.
    calls = [_marked(call) for call in build_calls(sample, judge, 2 if judge.scoring == "generate" else 1)]
    if unordered := {str(call.scale) for call in calls if not call.scale.has_order}:
        raise RatingsError(
            f"the labels {listed(sorted(unordered))} have no order, so a score cannot rise or fall",
            'If they have one, write it, as in "poor<fair<good".',
        )
    for name, edit in chosen.items():
        edited = _edited(sample, name, edit)
        if not edited and (only is not None or edit.expect == "same"):
            raise RatingsError(
                f"the edit {name!r} changes none of the sampled responses", "Correct it, or leave it out."
            )
        calls += [_marked(call, name, edit) for call in build_calls(edited, judge)] if edited else []
    if len({call.key for call in calls}) < len(calls):
        raise RatingsError("an item's id is that of another with an edit's name added", "Rename the item.")
    place = {response["item"]: index for index, response in enumerate(sample)}
    return sorted(calls, key=lambda call: place[call.fields["item"]])


def _sample(
    responses: list[dict[str, Any]], judge: JudgeDefinition, n: int, seed: int
) -> list[dict[str, Any]]:
    """Rank by a hash of the id, so that the order of the rows plays no part."""
    seen = set(judge.training_cases)
    usable = [
        row for row in responses if row["response"].strip() and str(row.get("case", row["item"])) not in seen
    ]
    if len(usable) < 2:
        raise RatingsError(
            "a probe needs two responses with text, outside any cases that the judge was tuned on",
            "Give more.",
        )
    return sorted(usable, key=lambda row: hashlib.sha256(ascii((seed, row["item"])).encode()).digest())[:n]


def _edited(sample: list[dict[str, Any]], name: str, edit: Edit) -> list[dict[str, Any]]:
    """Leave out the responses that the edit does not change, which would water its shift down."""
    changed = []
    for response in sample:
        try:
            text = edit.apply({key: value for key, value in response.items() if value is not None})
        except RatingsError as error:
            raise RatingsError(
                replace(error.faults[0], place=f"edit {name}, item {response['item']}")
            ) from error
        if text.strip() != response["response"].strip():
            changed.append(response | {"response": text})
    return changed


def _marked(call: Call, name: str | None = None, edit: Edit | None = None) -> Call:
    mark = Probed(item=call.item, scale=str(call.scale), edit=name, expect=edit.expect if edit else "same")
    return replace(call, item=f"{call.item} + {name}" if edit else call.item, probe=mark)
