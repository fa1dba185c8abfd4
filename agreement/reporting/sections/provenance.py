"""The choices, data, judges and software behind the numbers."""

from typing import Any

from agreement.core import listed, without_code
from agreement.reporting import document as doc
from agreement.reporting.document import Block, Text, joined, text
from agreement.reporting.sections import wording
from agreement.study import SETTINGS, Choice, Provenance, Results

_MOST_LINES = 40
_NAMED_ON_THE_FIRST_SCREEN = 12
_WITHOUT_IDS = (
    "This report names raters, criteria, labels and the groups analysed, and quotes no other cell of the ratings. "
    "Items and cases appear by position: #1 is the first in the ratings."
)
_WITH_IDS = "This report shows the ids of items and cases, on request."


def provenance_section(results: Results) -> doc.Section:
    provenance = results.provenance
    metrics = ", ".join(dict.fromkeys(one.metric_label for one in results.analyses.values()))
    rows: list[list[Text]] = [
        [about.label, metrics if name == "metric" else _shown(choice, about.absent), _source(choice)]
        for name, choice in results.choices.items()
        if (about := SETTINGS[name]).absent or choice.value is not None
    ]
    blocks: list[Block] = [
        doc.Table("The choices of this analysis.", ["Choice", "Value", "Source"], rows, align="l"),
        _data(provenance),
        doc.Paragraph(_WITH_IDS if results.item_ids else _WITHOUT_IDS, "note"),
    ]
    if provenance.judges:
        rows = [[name, *_judge_cells(settings)] for name, settings in provenance.judges.items()]
        note = "A judge's settings are recorded when its scores come from a run file."
        if any(provenance.judges.values()):
            blocks.append(
                doc.Table(
                    "The judges.", ["Judge", "Model", "Prompt hash", "Date", "Settings"], rows, note, "l"
                )
            )
        else:
            blocks.append(doc.Paragraph(f"No judge's model, prompt hash or date is recorded. {note}", "note"))
    lines = [*map(wording.stated, without_code(results.notes, "skipped-rows"))]
    if lines:
        more = [f"And {len(lines) - _MOST_LINES:,} more, in the JSON results."] * (len(lines) > _MOST_LINES)
        blocks += [
            doc.Paragraph(doc.Strong("Assumptions and exclusions in reading the ratings"), "note"),
            doc.Bullets(lines[:_MOST_LINES] + more),
        ]
    if len(results.panel) > _NAMED_ON_THE_FIRST_SCREEN:
        blocks.append(doc.Paragraph((doc.Strong("The whole panel: "), ", ".join(results.panel), "."), "note"))
    versions = ", ".join(f"{name} {version}" for name, version in provenance.versions.items())
    return doc.Section(
        "Provenance", [*blocks, doc.Paragraph((doc.Strong("Software: "), versions, "."), "note")]
    )


def _source(choice: Choice) -> str:
    if choice.why_unused:
        return f"declared, but not used: {choice.why_unused}"
    return "declared" if choice.declared else "default"


def _shown(choice: Choice, absent: str) -> str:
    value = choice.value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return "; ".join(f"{judge}: {system}" for judge, system in value.items())
    if isinstance(value, tuple):
        return listed(value, _MOST_LINES)
    return absent if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _data(provenance: Provenance) -> doc.Table:
    rows: list[list[Text]] = [["The ratings as read", doc.Code(provenance.ratings_sha256)]]
    for one in provenance.files[:_MOST_LINES]:
        rows.append(
            [f"{one.name} ({one.kind})", doc.Code(one.sha256) if one.sha256 else "not a regular file"]
        )
    columns = "; ".join(f"{role} from {column}" for role, column in provenance.columns.items())
    note = [
        "The ratings' hash depends on scores, ids, cases, roles and scales, and not on the files' layout or order.",
        text("Read as {}.", provenance.format) if provenance.format else "",
        text("Columns: {}.", columns) if columns else "",
    ]
    return doc.Table("The data.", ["Data", "SHA-256"], rows, joined(note, " "), "l")


def _judge_cells(settings: Any) -> list[Text]:
    named = ("model", "prompt_hash", "date")
    model, prompt, date = (str(settings.get(name) or "not recorded") for name in named)
    rest = (
        f"{name.replace('_', ' ')} {value}"
        for name, value in settings.items()
        if name not in named and value is not None
    )
    return [model, doc.Code(prompt) if settings.get("prompt_hash") else prompt, date, "; ".join(rest)]
