"""The section of an analysis that has a title and no renderer, and why an analysis was not run."""

from collections.abc import Iterator, Mapping
from typing import Any

from agreement.core import Result, noun, stacked
from agreement.reporting import numbers
from agreement.reporting.document import Bullets, Section, Strong, Table, if_any, joined
from agreement.reporting.figures.protocols import label_of
from agreement.reporting.sections import wording
from agreement.reporting.sections.tables import bounded, rows_of, table
from agreement.study import ANALYSES, Results

_COUNTS = {"n_items": "Items", "n_cases": "Cases"}


def default_sections(
    scope: str, owners: Mapping[str, Mapping[str, Any]], results: Results, task: str = ""
) -> Iterator[Section]:
    """`owners` holds the results by name: of each judge, or under "" those of the task or study."""
    titles = {analysis.name: analysis.title.format(noun=noun) for analysis in ANALYSES}
    for analysis in (analysis for analysis in ANALYSES if analysis.title and analysis.scope == scope):
        found = {
            owner: own[analysis.name] for owner, own in owners.items() if own.get(analysis.name) is not None
        }
        notes = {owner: getattr(result, "notes", ()) for owner, result in found.items()}
        yield Section(
            titles[analysis.name],
            [
                _table(f"{titles[analysis.name]} ({wording.ci(results)}).", scope, found),
                *wording.note_lists(notes, *wording.SAID_ELSEWHERE),
            ],
            methods=[analysis.method.format(noun=noun)],
            results=[
                (if_any("{}: ", joined([task, owner])), result.cite().rstrip("."), ".")
                for owner, result in found.items()
            ],
        )
    reasons = [
        (Strong(titles.get(name) or name.replace("_", " ").capitalize()), if_any(" ({})", owner), ": ", why)
        for owner, own in owners.items()
        for name, why in own.get("not_run", {}).items()
    ]
    yield Section("Analyses that could not be run", [Bullets(reasons, "warning")])


def _table(caption: str, scope: str, found: Mapping[str, Result]) -> Table:
    """Show the columns that have an interval, and the counts of items and cases."""
    frame = stacked({owner: result.to_frame() for owner, result in found.items()}, ["owner"])
    estimates = [str(column).removesuffix("low").rstrip("_") for column in frame.filter(regex="(^|_)low$")]
    rows = (
        {
            ("Judge" if scope == "judge" else "",): joined(map(label_of, key)),
            **{name.replace("_", " ").capitalize() or "Estimate": bounded(row, name) for name in estimates},
            **{heading: numbers.count(row[name]) for name, heading in _COUNTS.items() if name in row},
        }
        for key, row in rows_of(frame)
    )
    return table(caption, rows)
