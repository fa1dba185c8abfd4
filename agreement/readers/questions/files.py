"""Files that name their items or their criteria differently."""

import re
from collections import Counter

from agreement.core import RatingsError, listed
from agreement.readers.asking import scoped
from agreement.readers.findings import Question, ask, question
from agreement.readers.headers import bare, flag, matching_names
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs


def ask_about_files(rows: LongRows) -> None:
    _ask_about_ids(rows)
    sets = [frozenset(map(bare, layout.labels("criterion"))) for layout in rows.layouts]
    if questions := [
        found
        for index, table in enumerate(rows.tables if len(rows.tables) > 1 else ())
        for found in scoped(
            [*_other_criteria(rows, index, sets), *_lacking_criteria(rows, index)],
            table.file,
            table.sheet if table.origin != table.file else "",
        )
    ]:
        raise RatingsError(questions)


def _other_criteria(rows: LongRows, index: int, sets: list[frozenset[str]]) -> list[Question]:
    """Ask about a criterion that one file has and the file with the most lacks. Position says nothing."""
    if "criteria" not in (layout := rows.layouts[index]).guessed:
        return []
    widest = sets.index(max(Counter(sets).most_common(), key=lambda found: len(found[0]))[0])
    odd = [name for name in layout.labels("criterion") if bare(name) not in sets[widest]]
    lacking = [name for name in rows.layouts[widest].labels("criterion") if bare(name) not in sets[index]]
    return [
        question(
            "criteria-differ",
            f"which criterion is {name!r}? {rows.tables[index].origin} has {listed(odd)}, "
            f"where {rows.tables[widest].origin} has {listed(lacking)}",
            "If they are the same, "
            + (for_programs(f"say so with {flag('rename')} OLD=NEW.") or "say which is which."),
            {
                "Its criteria are different ones": {"criteria": layout.wide},
                **{f"{name} is {new}": {"rename": {name: new}} for new in lacking[:12]},
            },
        )
        for name in odd[:4]
    ]


def _lacking_criteria(rows: LongRows, index: int) -> list[Question]:
    """Where other files have criteria, each score needs one."""
    table, layout, criterion = rows.tables[index], rows.layouts[index], rows.fields.get("criterion")
    if (
        criterion is None
        or not 0 < criterion.size <= 100
        or "criterion" in layout.chosen
        or table.format.columns
        or criterion.filled[rows.table == index].all()
    ):
        return []
    names, headers = list(criterion.texts()), layout.wide or layout.chosen.get("score", [])
    any_name = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))), re.IGNORECASE)
    shape, *others = dict.fromkeys(any_name.sub("{criterion}", header, 1) for header in headers)
    return [
        question(
            "no-criterion",
            f"which of {listed(names)} is in {listed(headers)}? These scores have no criterion",
            f"Name its column of criteria with {flag('criterion')}, or give the pattern of its headers with "
            f"{flag('columns')}.",
            {
                **(
                    {"Its headers name the criteria": {"columns": shape}}
                    if "{criterion}" in shape and not others
                    else {}
                ),
                **{
                    name: {"rename": {headers[0]: name}, "criteria": [name]}
                    for name in names[:12]
                    if len(headers) == 1
                },
            },
            table.origin,
        )
    ]


def _ask_about_ids(rows: LongRows) -> None:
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
    are_numbers = all(table.columns[header].matches(r"^\d{1,6}$").all() for table, _, header in found)
    if sum(holders.values()) > len(found) or (are_numbers and set(headers) - {"item", "id", "itemid"}):
        ask(
            "id-columns",
            "which column joins the files? Their items' ids would be "
            + listed(f"{header!r} in {origin}" for header, origin in reversed(headers.values())),
            f"Name the one that all have with {flag('item')}."
            + for_programs(f" If these are one id, give each the name item with {flag('rename')}."),
            {
                **{f"{header} in all": {"item": header} for header, n in holders.items() if n == len(found)},
                "These all hold the same ids": {
                    "tables": [{"files": table.file, "item": header} for table, _, header in found]
                },
            },
        )
