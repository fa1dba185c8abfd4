"""The section of an analysis that has a title and no renderer, and why an analysis was not run."""

from collections.abc import Iterator, Mapping
from typing import Any

from agreement.core import Result, stacked
from agreement.reporting import numbers
from agreement.reporting.document import Bullets, Section, Strong, Table, Text, joined
from agreement.reporting.figures.protocols import label_of
from agreement.reporting.sections import wording
from agreement.reporting.sections.protocols.tables import SAID_ELSEWHERE, bounded, rows_of
from agreement.study import ANALYSES, Analysis, Results

_COUNTS = {"n_items": "Items", "n_cases": "Cases"}


def default_sections(
    scope: str, owners: Mapping[str, Mapping[str, Any]], results: Results, task: str = ""
) -> Iterator[Section]:
    """`owners` holds the results by name: of each judge, or under "" those of the task or study."""
    for analysis in (analysis for analysis in ANALYSES if analysis.title and analysis.scope == scope):
        found = {
            owner: own[analysis.name] for owner, own in owners.items() if own.get(analysis.name) is not None
        }
        if found:
            notes = {owner: getattr(result, "notes", ()) for owner, result in found.items()}
            cited = [
                (joined([task, owner], ", "), ": " if task or owner else "", result.cite().rstrip("."), ".")
                for owner, result in found.items()
            ]
            yield Section(
                analysis.title,
                [
                    _table(analysis, found, wording.ci(results)),
                    *wording.grouped_notes(notes, *SAID_ELSEWHERE),
                ],
                methods=[analysis.method] if analysis.method else [],
                results=[joined(cited, " ")],
            )
    titles = {analysis.name: analysis.title for analysis in ANALYSES}
    reasons = [
        (
            Strong(titles.get(name) or name.replace("_", " ").capitalize()),
            f" ({owner})" if owner else "",
            ": ",
            why,
        )
        for owner, own in owners.items()
        for name, why in own.get("not_run", {}).items()
    ]
    if reasons:
        yield Section("Analyses that could not be run", [Bullets(reasons, "warning")])


def _table(analysis: Analysis, found: Mapping[str, Result], ci: str) -> Table:
    """Show the columns that have an interval, and the counts of items and cases."""
    table = stacked({owner: result.to_frame() for owner, result in found.items()}, ["owner"])
    estimates = [str(column).removesuffix("low").rstrip("_") for column in table.filter(regex="(^|_)low$")]
    counts = [column for column in _COUNTS if column in table]
    rows: list[list[Text]] = [
        [
            joined(map(label_of, key)),
            *(bounded(row, name) for name in estimates),
            *(numbers.count(row[column]) for column in counts),
        ]
        for key, row in rows_of(table)
    ]
    header = [
        "Judge" if analysis.scope == "judge" else "",
        *(name.replace("_", " ").capitalize() or "Estimate" for name in estimates),
        *(_COUNTS[column] for column in counts),
    ]
    return Table(f"{analysis.title} ({ci}).", header, rows)
