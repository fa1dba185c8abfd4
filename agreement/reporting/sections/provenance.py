"""The choices, data, judges and software behind the numbers."""

from collections.abc import Mapping
from typing import Any

from agreement.core import listed, without_code
from agreement.reporting.document import Bullets, Code, Paragraph, Section, Strong, Table, if_any
from agreement.reporting.sections import wording
from agreement.reporting.sections.tables import Cells, table
from agreement.study import SETTINGS, Provenance, Results

_MOST_LINES = 40
_NAMED_ON_THE_FIRST_SCREEN = 12
_WITHOUT_IDS = (
    "This report names raters, criteria, labels and the groups analysed, and quotes no other cell of the ratings. "
    "Items and cases appear by position: #1 is the first in the ratings."
)
_WITH_IDS = "This report shows the ids of items and cases, on request."
_RECORDED = "A judge's settings are recorded when its scores come from a run file."


def provenance_section(results: Results) -> Section:
    provenance, is_recorded = results.provenance, any(results.provenance.judges.values())
    lines = [*map(wording.stated, without_code(results.notes, "skipped-rows"))]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"And {len(lines) - _MOST_LINES:,} more, in the JSON results."]
    unrecorded = (
        f"No judge's model, prompt hash or date is recorded. {_RECORDED}" if provenance.judges else ""
    )
    judges = table("The judges.", map(_judge, provenance.judges, provenance.judges.values()), _RECORDED)
    panel = ", ".join(results.panel) if len(results.panel) > _NAMED_ON_THE_FIRST_SCREEN else ""
    versions = ", ".join(f"{name} {version}" for name, version in provenance.versions.items())
    return Section(
        "Provenance",
        [
            _choices(results),
            _data(provenance),
            Paragraph(_WITH_IDS if results.item_ids else _WITHOUT_IDS, "note"),
            judges if is_recorded else Paragraph(unrecorded, "note"),
            Paragraph(Strong("Assumptions and exclusions in reading the ratings") if lines else "", "note"),
            Bullets(lines),
            Paragraph(if_any("{}{}.", Strong("The whole panel: "), panel), "note"),
            Paragraph((Strong("Software: "), versions, "."), "note"),
        ],
    )


def _choices(results: Results) -> Table:
    metrics = ", ".join(dict.fromkeys(task.metric_label for task in results.tasks.values()))
    rows = (
        {
            "Choice": about.label,
            "Value": metrics
            if name == "metric"
            else about.absent
            if choice.value is None
            else _shown(choice.value),
            "Source": if_any("declared, but not used: {}", choice.why_unused)
            or ("declared" if choice.declared else "default"),
        }
        for name, choice in results.choices.items()
        if (about := SETTINGS[name]).absent or choice.value is not None
    )
    return table("The choices of this analysis.", rows)


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return "; ".join(f"{judge}: {system}" for judge, system in value.items())
    return (
        listed(value, _MOST_LINES)
        if isinstance(value, tuple)
        else f"{value:g}"
        if isinstance(value, float)
        else str(value)
    )


def _data(provenance: Provenance) -> Table:
    hashes = [("The ratings as read", provenance.ratings_sha256)]
    hashes += ((f"{file.name} ({file.kind})", file.sha256) for file in provenance.files[:_MOST_LINES])
    return table(
        "The data.",
        (
            {"Data": name, "SHA-256": Code(digest) if digest else "not a regular file"}
            for name, digest in hashes
        ),
        "The ratings' hash depends on scores, ids, cases, roles and scales, and not on the files' layout or order.",
        if_any("Read as {}.", provenance.format),
        if_any(
            "Columns: {}.", "; ".join(f"{role} from {column}" for role, column in provenance.columns.items())
        ),
    )


def _judge(name: str, settings: Mapping[str, Any]) -> Cells:
    named = ("model", "prompt_hash", "date")
    model, prompt, date = (str(settings.get(key) or "not recorded") for key in named)
    rest = (
        f"{key.replace('_', ' ')} {value}"
        for key, value in settings.items()
        if key not in named and value is not None
    )
    prompt_cell = Code(prompt) if settings.get("prompt_hash") else prompt
    return {
        "Judge": name,
        "Model": model,
        "Prompt hash": prompt_cell,
        "Date": date,
        "Settings": "; ".join(rest),
    }
