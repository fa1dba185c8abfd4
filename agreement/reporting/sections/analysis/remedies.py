"""A judge before and after recalibration or tuning."""

from typing import Any

from agreement.reporting import numbers
from agreement.reporting.document import Block, Paragraph, Section, Table, Text, text
from agreement.reporting.sections import wording
from agreement.study import Analysis, Results

_NOTE = (
    "All rows use the same items, outside any version's training cases. The change is paired, and uses singly graded "
    "items too. These intervals are not adjusted for the number of versions, so the verdicts above stand."
)


def remedies_section(analysis: Analysis, results: Results) -> Section | None:
    blocks: list[Block] = []
    for judge, remedies in analysis.remedies.items():
        if remedies.skipped:
            blocks.append(
                Paragraph(text("The versions of {} could not be compared: {}", judge, remedies.skipped))
            )
            continue
        label = wording.capitalised(analysis.metric_label)
        rows = [_row(row, row[0] == judge) for row in remedies.versions.itertuples()]
        header = ["Version", "Items", f"{label} with a physician", "Change", "Bias"]
        blocks.append(
            Table(text("{} on held-out cases ({}).", judge, wording.ci(results)), header, rows, _NOTE)
        )
    method = "Recalibrated and tuned judges were compared with the original on held-out cases, by paired differences."
    return Section("Before and after calibration", blocks, [method]) if blocks else None


def _row(row: Any, is_original: bool) -> list[Text]:
    def bounded(name: str, **style: bool) -> Text:
        return numbers.cell(numbers.Bounds.of(row._asdict(), name), 2, **style)

    seeds = text(
        " (mean of {} seeds, from {} to {})",
        numbers.count(row.n_seeds),
        numbers.number(row.seed_min),
        numbers.number(row.seed_max),
    )
    return [
        (row[0], seeds if row.n_seeds > 1 else ""),
        numbers.count(row.n_items),
        bounded("judge"),
        "" if is_original else bounded("change", signed=True),
        bounded("bias", signed=True),
    ]
