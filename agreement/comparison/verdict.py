"""The words of a verdict, one condition of it, and the test on agreement alone."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from agreement.core import Estimate, Note

Verdict = Literal["non-inferior", "inferior", "inconclusive"]
TargetVerdict = Literal["met", "missed", "inconclusive"]
Outcome = Literal["passed", "failed", "inconclusive"]


@dataclass(frozen=True)
class Check:
    """One condition of a verdict: what was measured, its limit and the outcome.

    `reason` is a clause that can follow the verdict, and `caution` gives the evidence and what to do. The last three
    fields are filled in from the condition's decorator, in `conditions/table.py`.
    """

    code: str
    value: float
    limit: float
    outcome: Outcome
    reason: str = ""
    caution: Note | None = None
    low: float = math.nan
    high: float = math.nan
    measures: str = ""
    requirement: str = ""
    panel_fault: str = ""

    @classmethod
    def of(
        cls,
        code: str,
        estimate: Estimate,
        limit: float,
        outcome: Outcome,
        reason: str = "",
        caution: Note | None = None,
    ) -> "Check":
        return cls(code, estimate.value, limit, outcome, reason, caution, estimate.low, estimate.high)


def outcome_of(checks: Iterable[Check]) -> Outcome:
    """One failure decides, and a pass needs every condition."""
    outcomes = {check.outcome for check in checks}
    return "failed" if "failed" in outcomes else "inconclusive" if "inconclusive" in outcomes else "passed"


def decide(difference: Estimate, margin: float, beats_chance: Callable[[], bool] = lambda: True) -> Verdict:
    """The test on agreement alone. `beats_chance` is asked only where it matters."""
    if difference.high < -margin:
        return "inferior"
    return "non-inferior" if difference.low > -margin and beats_chance() else "inconclusive"


def rounded_up(margin: float) -> float:
    """Round a smallest margin for display, so that the judge still passes at the value shown."""
    return margin if math.isnan(margin) else math.ceil(margin * 1000) / 1000
