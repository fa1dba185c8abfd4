"""What servers' replies and errors mean."""

import json
import math
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from agreement.core import RatingsError
from agreement.judges.backends.address import Address
from agreement.judges.backends.interface import CALL_FAILED, TOO_LONG, Reply
from agreement.judges.definition import JudgeDefinition
from agreement.judges.parsing import CUT_OFF, REFUSED

LONGEST_WAIT = 120.0

_ADDRESS_FIX = "Check that the server runs, and that --url is its base address, which usually ends in /v1."
_TOO_LONG = re.compile(
    r"context[ _](?:size|length|window)|max[-_]model[-_]len|maximum model length|too many tokens"
    r"|(?:prompt|input) is too long",
    re.IGNORECASE,
)
_FILTERED = re.compile(
    r"content[ _](?:filter|policy|management)|invalid_prompt|usage guidelines|safety[ _]check|moderation",
    re.IGNORECASE,
)
# Finish reasons. One that is not known to mean a whole reply counts as cut off.
_FINISHED = {"", "stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "completed"}
_DECLINED = re.compile(r"filter|safety|recitation|refusal|prohibited|block|guardrail|sensitive|spii")
_NO_QUOTA = re.compile(r"insufficient_quota|billing_hard_limit|credit balance", re.IGNORECASE)
_BAD_KEY = re.compile(r"api[ _]key", re.IGNORECASE)
_UNKNOWN_MODEL = re.compile(
    r"pinned to|model_not_found|DeploymentNotFound|(?:unknown|invalid|valid|no such) model"
    r"|model\b.{0,120}(?:not found|not exist)",
    re.IGNORECASE,
)
_RETRY_DELAY = re.compile(r'"retryDelay"\s*:\s*"(\d+(?:\.\d+)?)s"')


@dataclass(frozen=True)
class Problem:
    """A request that failed.

    `kind` is "transient" or "unreachable" (try again), "permanent" or "bad key" (stop the run), "forbidden"
    (the key or this one prompt), "rejected" (this request is bad) or "unscorable" (no score, for `reason`).
    """

    kind: Literal["transient", "unreachable", "permanent", "bad key", "forbidden", "rejected", "unscorable"]
    message: str
    fix: str = _ADDRESS_FIX
    retry_after: float | None = None
    is_rate_limit: bool = False
    reason: str = CALL_FAILED

    def names_a_setting(self, fields: Iterable[str]) -> bool:
        """Tell whether the server objects to something that every request has."""
        return any(
            re.search(rf"\b{re.escape(name)}\b", self.message) for name in set(fields) - {"model", "messages"}
        )


def classify(status: int, body: str, headers: Mapping[str, str]) -> Problem:
    """Sort an HTTP error by what to do about it."""
    message = f"HTTP {status}: {_message(body)}"
    if status == 402 or _NO_QUOTA.search(body):
        return Problem("permanent", message, "Add credit; the same command then resumes the run.")
    if status in (408, 409, 425, 429) or (status >= 500 and not _TOO_LONG.search(body)):
        return Problem(
            "transient", message, retry_after=_retry_after(headers, body), is_rate_limit=status == 429
        )
    if status == 413 or _TOO_LONG.search(body):
        return Problem("unscorable", message, reason=TOO_LONG)
    if _FILTERED.search(body):
        return Problem("unscorable", message, reason=REFUSED)
    if status == 401 or _BAD_KEY.search(body):
        return Problem("bad key", message)
    if status == 403:
        return Problem("forbidden", message)
    if _UNKNOWN_MODEL.search(body):
        return Problem(
            "permanent",
            message,
            "Give --model the name that the server knows. On Azure that is the deployment's.",
        )
    if status in (400, 422):
        return Problem("rejected", message, "Change that setting.")
    return Problem("permanent", message)


def _message(body: str) -> str:
    try:
        found = json.loads(body)
    except ValueError:
        found = body
    if isinstance(found, list) and found:  # Gemini
        found = found[0]
    for key in ("error", "detail", "message"):
        found = found.get(key, found) if isinstance(found, dict) else found
    return " ".join(str(found).split())[:400]


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    if "retry-after" not in headers and (delay := _RETRY_DELAY.search(body)):
        return float(delay[1]) + 1  # Gemini rounds it down
    given = headers.get("retry-after", "")
    try:
        seconds = float(given)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(given).timestamp() - time.time()
        except ValueError:
            return None
    return max(seconds, 0.0) if math.isfinite(seconds) else None


def read_completion(stored: Any, max_tokens: int) -> Reply | None:
    """Take a chat completion apart. Return None if it is something else."""
    try:
        choice = stored["choices"][0]
        finish = str(choice.get("finish_reason") or "").casefold()
        message, usage = choice.get("message") or {}, stored.get("usage") or {}
        text, refusal = _text(message.get("content")), _text(message.get("refusal"))
        reasoning = _text(message.get("reasoning") or message.get("reasoning_content"))
        counts = [usage.get(name) for name in ("prompt_tokens", "completion_tokens")]
    except (AttributeError, LookupError, TypeError):
        return None
    if finish in ("abort", "error") or (not message and finish in _FINISHED):
        return None
    prompt_tokens, completion_tokens = (count if isinstance(count, int) else None for count in counts)
    # A reply that was cut off is never read: "Score: 1" may have been going to be "Score: 10".
    is_whole = finish in _FINISHED and bool(finish or (completion_tokens or 0) < max_tokens)
    reason = REFUSED if refusal or _DECLINED.search(finish) else None if is_whole else CUT_OFF
    return Reply(
        text=text or refusal,
        reasoning=reasoning,
        reason=reason,
        detail=None
        if finish in (*_FINISHED, "length", "max_tokens")
        else f"the finish reason is {finish[:80]}",
        prompt_tokens=prompt_tokens,
        completion_tokens=completion_tokens,
        served_model=_text(stored.get("model")),
    )


def check_served_model(
    reply: Reply, asked: str, definition: JudgeDefinition, address: Address | None
) -> None:
    """Refuse a reply from another model. Allow what servers add to a name: a revision, a tag, a snapshot's date."""
    served, declared = reply.served_model, definition.served_model
    # Azure is asked for a deployment, and answers with the model behind it.
    if not served or (address and address.is_azure and address.deployment in (None, asked) and not declared):
        return
    suffix = r"(@.+|:latest|-\d{4}(-?\d\d){0,2})?"
    if not any(
        re.fullmatch(re.escape(name) + suffix, served, re.IGNORECASE) for name in (asked, declared) if name
    ):
        raise RatingsError(
            f"the server was asked for {asked!r} and answered as {served!r}",
            f"Ask for that name, or, if they are one model, add --served-model {served}.",
        )


def _text(content: Any) -> str | None:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") == "text")
    return None if content is None else str(content)
