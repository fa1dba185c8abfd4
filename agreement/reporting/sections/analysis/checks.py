"""The conditions behind each verdict, with what was measured and its limit."""

import math
from collections.abc import Iterator
from typing import Any

from agreement.reporting import numbers
from agreement.reporting.document import Badge, Block, Table, Text, Tone
from agreement.reporting.sections import wording
from agreement.study import Results, Task

# Any other condition describes itself.
_MEASURED = {
    "agreement": "difference from the physicians' agreement",
    "above-chance": "the judge's chance-corrected agreement",
    "failed-calls": "the difference, with guesses for missing scores",
    "target": "agreement on all graded items",
    "target-failed-calls": "the same, with guesses for missing scores",
}
_TONES: dict[str, Tone] = {"passed": "good", "failed": "bad", "inconclusive": "unsure"}
_NONE = "–"


def checks_table(analysis: Task, results: Results) -> Iterator[Block]:
    rows: list[list[Text]] = []
    for name, comparison in analysis.comparisons.items():
        if wording.outcome(comparison):
            rows += [[name]] if len(analysis.comparisons) > 1 else []
            rows += map(
                _row, comparison.checks.itertuples(), (check.measures for check in comparison.conditions)
            )
    if rows:
        yield Table(
            f"The conditions of each verdict ({wording.ci(results)}).",
            ["Condition", "What is measured", "Estimate", "Limit", "Outcome"],
            rows,
            "A pass needs every condition. A judge that fails one is inferior, or misses its target, unless a fault "
            "of the panel could explain it.",
            "llrrl",
        )


def _row(check: Any, measures: str) -> list[Text]:
    digits = numbers.digits_for(check, apart_from=check.limit)
    estimate = numbers.number(check.value, digits) if math.isnan(check.low) else numbers.cell(check, digits)
    return [
        check.Index,
        measures or _MEASURED[check.Index],
        _NONE if math.isnan(check.value) else estimate,
        _NONE if math.isnan(check.limit) else numbers.number(check.limit, digits),
        Badge(check.outcome, _TONES[check.outcome]),
    ]
