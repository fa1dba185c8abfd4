"""A judge before and after recalibration or tuning."""

from typing import Any

from agreement.reporting import numbers
from agreement.reporting.document import Block, Paragraph, Section, Table, Text, text
from agreement.reporting.sections import cautions, wording
from agreement.study import Results, Task

_NOTE = (
    "All rows use the same items, outside any version's training cases. The change is paired, and uses singly graded "
    "items too. These intervals are not adjusted for the number of versions, so the verdicts above stand."
)


def calibration_section(analysis: Task, results: Results) -> Section | None:
    blocks: list[Block] = []
    for judge, calibration in analysis.remedies.items():
        if calibration.skipped:
            blocks.append(
                Paragraph(text("The versions of {} could not be compared: {}", judge, calibration.skipped))
            )
            continue
        label = wording.capitalised(analysis.metric_label)
        rows = [_row(row, row[0] == judge) for row in calibration.versions.itertuples()]
        header = ["Version", "Items", f"{label} with a physician", "Change", "Bias", "Verdict"]
        caption = text("{} on held-out cases ({}).", judge, wording.ci(results))
        blocks.append(Table(caption, header, rows, _NOTE, "lrrrrl"))
    method = "Recalibrated and tuned judges were compared with the original on held-out cases, by paired differences."
    return Section("Before and after calibration", blocks, [method]) if blocks else None


def _codes(row: Any) -> list[str]:
    return row.cautions.split(", ") if row.cautions else []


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
        cautions.verdict_cell(row.verdict if isinstance(row.verdict, str) else None, _codes(row)),
    ]
