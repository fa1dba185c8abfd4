"""Files that name their items or their criteria differently."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from agreement.core import RatingsError, listed
from agreement.readers.findings import Answers, Question, ask, question
from agreement.readers.headers import bare, flag, matching_names
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs
from agreement.readers.table import Table


def ask_about_files(rows: LongRows) -> None:
    if len(rows.tables) > 1:
        _ask_about_ids(rows)
        if questions := [*_other_criteria(rows), *_lacking_criteria(rows)]:
            raise RatingsError(questions)


def _other_criteria(rows: LongRows) -> Iterator[Question]:
    """Ask about a criterion that one file has and the file with the most lacks. Position says nothing."""
    sets = [frozenset(map(bare, layout.labels("criterion"))) for layout in rows.layouts]
    widest = max(range(len(sets)), key=lambda index: (len(sets[index]), sets.count(sets[index])))
    for table, layout, own in zip(rows.tables, rows.layouts, sets, strict=True):
        odd = [
            name
            for name in layout.labels("criterion")
            if bare(name) not in sets[widest] and "criteria" in layout.guessed
        ]
        lacking = [name for name in rows.layouts[widest].labels("criterion") if bare(name) not in own]
        for name in odd[:4]:
            changes = {
                "Its criteria are different ones": {"criteria": layout.wide},
                **{f"{name} is {new}": {"rename": {name: new}} for new in lacking[:12]},
            }
            yield question(
                "criteria-differ",
                f"which criterion is {name!r}? {table.origin} has {listed(odd)}, "
                f"where {rows.tables[widest].origin} has {listed(lacking)}",
                "If they are the same, "
                + (for_programs(f"say so with {flag('rename')} OLD=NEW.") or "say which is which."),
                _for_table(table, changes),
            )


def _lacking_criteria(rows: LongRows) -> Iterator[Question]:
    """Where other files have criteria, each score needs one."""
    names = list(rows.fields["criterion"].texts()) if "criterion" in rows.fields else []
    for index in np.unique(rows.table[~rows.fields["criterion"].filled]) if 0 < len(names) <= 100 else ():
        table, layout = rows.tables[index], rows.layouts[index]
        if "criterion" in layout.chosen or table.format.columns:
            continue
        headers = layout.wide or layout.chosen.get("score", [])
        any_name = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))), re.IGNORECASE)
        shape, *others = dict.fromkeys(any_name.sub("{criterion}", header, 1) for header in headers)
        changes = {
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
        }
        yield question(
            "no-criterion",
            f"which of {listed(names)} is in {listed(headers)}? These scores have no criterion",
            f"Name its column of criteria with {flag('criterion')}, or give the pattern of its headers with "
            f"{flag('columns')}.",
            _for_table(table, changes),
            table.origin,
        )


def _for_table(table: Table, changes: Mapping[str, Any]) -> Answers:
    scope = {"files": table.file} | ({"sheet": table.sheet} if table.origin != table.file else {})
    return {reply: {"tables": [scope | own]} for reply, own in changes.items()}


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
    has_rival = sum(holders.values()) > len(found)
    is_generic = set(headers) <= {"item", "id", "itemid"}
    if not has_rival and (
        is_generic or not all(table.columns[header].matches(r"^\d{1,6}$").all() for table, _, header in found)
    ):
        return
    each = [{"files": table.file, "item": header} for table, _, header in found]
    ask(
        "id-columns",
        "which column joins the files? Their items' ids would be "
        + listed(f"{header!r} in {origin}" for header, origin in reversed(headers.values())),
        f"Name the one that all have with {flag('item')}."
        + for_programs(f" If these are one id, give each the name item with {flag('rename')}."),
        {
            **{f"{header} in all": {"item": header} for header, n in holders.items() if n == len(found)},
            "These all hold the same ids": {"tables": each},
        },
    )
