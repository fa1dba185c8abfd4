"""From a back end's reply to a line of the run file."""

from typing import Any

import numpy as np

from agreement.core import Floats
from agreement.judges.backends import CALL_FAILED, NOT_FINITE, Reply
from agreement.judges.definition import JudgeDefinition
from agreement.judges.parsing import CUT_OFF, parse_reply
from agreement.judges.prompts import Call
from agreement.judges.reasoning import has_reasoning
from agreement.judges.run_writer import now
from agreement.matrix import SHOWN, Outcome, id_text, response_hash


def outcome_of(call: Call, reply: Reply, definition: JudgeDefinition) -> Outcome:
    result: dict[str, Any]
    if reply.reason:
        limit = f"max_tokens is {definition.max_tokens}" if reply.reason == CUT_OFF else None
        result = {"reason": reply.reason, "detail": reply.detail or limit}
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
        thought=has_reasoning(reply.text or "") or None,
        prompt_tokens=reply.prompt_tokens,
        completion_tokens=reply.completion_tokens,
        served_model=reply.served_model or None,
        left_out=list(reply.left_out) or None,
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
        return {"reason": CALL_FAILED, "detail": NOT_FINITE}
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
