"""What a run would send, and where."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from agreement.core import counted
from agreement.judges.backends import RunOptions, request_fields
from agreement.judges.batch_files import Batch
from agreement.judges.definition import JudgeDefinition
from agreement.judges.prompts import Call
from agreement.judges.run_writer import earlier_run, fields_left_out, recorded_server
from agreement.judges.runner import pending_calls
from agreement.matrix import RunLog


def preview(
    calls: Sequence[Call],
    definition: JudgeDefinition,
    options: RunOptions,
    out: Path | None,
    is_batch: bool = False,
) -> str:
    """Describe the first call in full and, for a probe, one response after each edit. Count the rest."""
    server = recorded_server(options, is_batch=is_batch)
    log = earlier_run(out, definition, calls, server, options) if out else RunLog(Path())
    lines = [f"--- {message['role']} ---\n{message['content']}" for message in calls[0].messages]
    examples = {call.probe.edit: call for call in reversed(calls) if call.probe and call.probe.edit}
    lines += [
        f"--- in its place, edited: {call.item} ---\n{call.fields['response']}"
        for call in reversed(examples.values())
    ]
    if server:
        address, left_out = options.address, fields_left_out(log, definition)
        for_openai = address.is_openai if address else Batch(definition, None, left_out).for_openai
        fields = {"model": definition.model, **request_fields(definition, 1, left_out, for_openai=for_openai)}
        lines.append(f"--- sent with each prompt ---\n{json.dumps(fields, indent=2, ensure_ascii=False)}")
    lines += [
        "---",
        *(["Through batch files: no server is called."] if is_batch else destination(definition, options)),
    ]
    responses = counted(
        len({call.fields["item"] for call in calls}), "pair" if definition.per == "pair" else "response"
    )
    lines.append(f"{counted(len(calls), 'call')} to {definition.model} for {responses}.")
    if log.outcomes:
        left = pending_calls(calls, log, options.retry_failed, is_export=is_batch)
        lines.append(f"{out} leaves {counted(len(left), 'call')} to make.")
    return "\n".join([*lines, "Nothing was sent or written."])


def destination(definition: JudgeDefinition, options: RunOptions) -> Iterator[str]:
    """Say where the prompts would go, and with which key."""
    if (address := options.address) is None:
        yield "Without --url the model runs on this machine, and no text leaves it."
        return
    key = options.key(address)
    yield f"To {key.redacted(address.shown)}, with {key.source}."
    if definition.adapter:
        yield (
            f"The server's list of models is read first, and model becomes its name for {definition.adapter}. "
            "The first prompt also goes to the base model, to check that the adapter has an effect."
        )
    yield "A few long prompts are sent once more, with filler words, to check that the server reads all of them."
