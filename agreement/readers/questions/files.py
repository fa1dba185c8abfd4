"""Files that name their items or their criteria differently."""

from agreement.core import Answer, listed
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, flag, matching_names
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs


def ask_about_files(rows: LongRows, findings: Findings) -> None:
    if len(rows.tables) > 1:
        _ask_about_ids(rows, findings)
        _ask_about_criteria(rows, findings)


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
        scope = {"files": table.file} | ({"sheet": table.sheet} if table.origin != table.file else {})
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
