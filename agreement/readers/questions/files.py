"""Files that name their items or their criteria differently."""

import re
from typing import Any

from agreement.core import Answer, listed
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, flag, matching_names
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs
from agreement.readers.table import Table


def ask_about_files(rows: LongRows, findings: Findings) -> None:
    if len(rows.tables) > 1:
        _ask_about_ids(rows, findings)
        _ask_about_criteria(rows, findings)
        _ask_about_lacking_criteria(rows, findings)


def _ask_about_ids(rows: LongRows, findings: Findings) -> None:
    """Ids under different headers are one if they are text that matches. Row numbers match by chance."""
    found = [
        (table, layout, layout.chosen["item"][0])
        for table, layout in zip(rows.tables, rows.layouts, strict=True)
        if len(layout.chosen.get("item", ())) == 1 and not table.format.columns
    ]
    headers = {bare(header): (header, table.origin) for table, _, header in reversed(found)}
    if len(headers) < 2 or not any("item" in layout.guessed for _, layout, _ in found):
        return
    holders = {
        header: sum(bool(matching_names(header, list(table.columns))) for table, _, _ in found)
        for header, _ in headers.values()
    }
    has_rival = sum(holders.values()) > len(found)
    is_generic = set(headers) <= {"item", "id", "itemid"}
    if not has_rival and (
        is_generic or not all(table.columns[header].matches(r"^\d{1,6}$").all() for table, _, header in found)
    ):
        return
    each = [{"files": table.file, "item": header} for table, _, header in found]
    findings.ask(
        "id-columns",
        "which column joins the files? Their items' ids would be "
        + listed(f"{header!r} in {origin}" for header, origin in reversed(headers.values())),
        f"Name the one that all have with {flag('item')}."
        + for_programs(f" If these are one id, give each the name item with {flag('rename')}."),
        [
            *(
                Answer(f"{header} in all", {"item": header})
                for header, n in holders.items()
                if n == len(found)
            ),
            Answer("These all hold the same ids", {"tables": each}),
        ],
    )


def _ask_about_criteria(rows: LongRows, findings: Findings) -> None:
    """Ask about a criterion that one file has and the file with the most lacks. Position says nothing."""
    found = [
        (table, layout)
        for table, layout in zip(rows.tables, rows.layouts, strict=True)
        if layout.labels("criterion")
    ]
    if not found:
        return
    sets = [frozenset(map(bare, layout.labels("criterion"))) for _, layout in found]
    widest = max(range(len(found)), key=lambda index: (len(sets[index]), sets.count(sets[index])))
    for (table, layout), own in zip(found, sets, strict=True):
        odd = [name for name in layout.wide if bare(name) not in sets[widest]]
        lacking = [name for name in found[widest][1].labels("criterion") if bare(name) not in own]
        if "criteria" not in layout.guessed or not odd:
            continue
        scope = _scope(table)
        apart = Answer("Its criteria are different ones", {"tables": [scope | {"criteria": layout.wide}]})
        for name in odd[:4]:
            findings.ask(
                "criteria-differ",
                f"which criterion is {name!r}? {table.origin} has {listed(odd)}, "
                f"where {found[widest][0].origin} has {listed(lacking)}",
                "If they are the same, "
                + (for_programs(f"say so with {flag('rename')} OLD=NEW.") or "say which is which."),
                [
                    apart,
                    *(
                        Answer(f"{name} is {new}", {"tables": [scope | {"rename": {name: new}}]})
                        for new in lacking[:12]
                    ),
                ],
            )


def _ask_about_lacking_criteria(rows: LongRows, findings: Findings) -> None:
    """Where other files have criteria, each score needs one."""
    names = list(rows.fields["criterion"].texts()) if "criterion" in rows.fields else []
    for table, layout in zip(rows.tables, rows.layouts, strict=True):
        headers = layout.wide or layout.chosen.get("score", [])
        if (
            not 0 < len(names) <= 100
            or "criterion" in layout.chosen
            or layout.labels("criterion")
            or table.format.columns
        ):
            continue
        any_name = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))), re.IGNORECASE)
        shapes = list(dict.fromkeys(any_name.sub("{criterion}", header, 1) for header in headers))
        changes: dict[str, dict[str, Any]] = {}
        if len(shapes) == 1 and "{criterion}" in shapes[0]:
            changes["Its headers name the criteria"] = {"columns": shapes[0]}
        if len(headers) == 1:
            changes |= {name: {"rename": {headers[0]: name}, "criteria": [name]} for name in names[:12]}
        findings.ask(
            "no-criterion",
            f"which of {listed(names)} is in {listed(headers)}? These scores have no criterion",
            f"Name its column of criteria with {flag('criterion')}, or give the pattern of its headers with "
            f"{flag('columns')}.",
            [Answer(reply, {"tables": [_scope(table) | own]}) for reply, own in changes.items()],
            table.origin,
        )


def _scope(table: Table) -> dict[str, Any]:
    return {"files": table.file} | ({"sheet": table.sheet} if table.origin != table.file else {})
