"""What servers' errors mean."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal

from agreement.judges.backends.interface import CALL_FAILED, TOO_LONG
from agreement.judges.parsing import REFUSED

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

    def objects_to(self, field: str) -> bool:
        """Tell whether the request was rejected by an error that names this field, a regular expression."""
        return self.kind == "rejected" and bool(re.search(rf"\b{field}\b", self.message))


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
    with suppress(ValueError):
        return max(parsedate_to_datetime(given).timestamp() - time.time(), 0.0)
    return float(given) if re.fullmatch(r"\d{1,15}(\.\d*)?", given.strip()) else None
