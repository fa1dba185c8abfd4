"""A judge before and after recalibration or tuning."""

from agreement.core import capitalised, noun
from agreement.reporting import numbers
from agreement.reporting.document import Block, Paragraph, Section, Text, if_any, text
from agreement.reporting.sections import verdicts, wording
from agreement.reporting.sections.tables import NONE, Row, bounded, rows_of, table
from agreement.study import Results, Task

_NOTE = (
    "All rows use the same items, outside any version's training cases. The change is paired, and uses singly graded "
    "items too. These intervals are not adjusted for the number of versions, so the verdicts above stand."
)


def calibration_section(task: Task, results: Results) -> Section:
    blocks: list[Block] = []
    for judge, calibration in task.remedies.items():
        rows = (
            {
                "Version": (version, _seeds(row)),
                "Items": numbers.count(row["n_items"]),
                f"{capitalised(task.metric_label)} with {noun.a_physician}": bounded(row, "judge"),
                "Change": NONE if version == judge else bounded(row, "change", signed=True),
                "Bias": bounded(row, "bias", signed=True),
                "Verdict": verdicts.verdict_cell(row),
            }
            for (version,), row in rows_of(calibration.versions)
        )
        blocks += [
            Paragraph(if_any("The versions of {} could not be compared: {}", judge, calibration.skipped)),
            table(text("{} on held-out cases ({}).", judge, wording.ci(results)), rows, _NOTE),
        ]
    method = "Recalibrated and tuned judges were compared with the original on held-out cases, by paired differences."
    return Section("Before and after calibration", blocks, [method])


def _seeds(row: Row) -> Text:
    ends = (numbers.number(row[end]) for end in ("seed_min", "seed_max"))
    return (
        text(" (mean of {} seeds, from {} to {})", numbers.count(row["n_seeds"]), *ends)
        if row["n_seeds"] > 1
        else ""
    )
