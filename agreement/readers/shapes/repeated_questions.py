"""One question as the header of many columns, as Google Forms and REDCap's labels write it."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from agreement.core import counted, listed
from agreement.readers.column import from_cells, stacked
from agreement.readers.findings import Findings
from agreement.readers.headers import all_matching, expanded, usual_keyword
from agreement.readers.options import Options
from agreement.readers.table import Table


def without_repeats(table: Table, options: Options, findings: Findings) -> Table:
    """Number the copies of a question that the user named. Copies that nobody answered are left out."""
    groups: dict[str, list[str]] = defaultdict(list)
    for name in table.columns if table.copies else ():
        groups[table.copies.get(name, name)].append(name)
    groups = {question: names for question, names in groups.items() if len(names) > 1}
    if not groups:
        return table
    wanted = [*options.spreads.get("criterion", ()), *options.columns.get("score", ())]
    named = all_matching(expanded(wanted, list(groups)), list(groups))
    asked = {question: names for question, names in groups.items() if question in named}
    are_even = len({len(names) for names in asked.values()}) == 1
    if are_even and _rows_are_respondents(table, options):
        return _one_below_another(table, asked, findings)
    patterns = [one for key in ("item", "rater") for one in options.spreads.get(key, ()) if "*" in one]
    by_pattern = all_matching(expanded(patterns, list(groups)), list(groups))
    columns, copies, renamed = dict(table.columns), dict(table.copies), {}
    for question, names in groups.items():
        filled = [name for name in names if columns[name].size] or names[:1]
        if empty := [columns.pop(name) for name in names if name not in filled]:
            findings.note(
                "empty-copies", f"Left out {counted(len(empty), 'empty column')} headed {question!r}."
            )
        if len(filled) == 1:
            renamed[filled[0]] = question
        elif question in by_pattern:
            renamed |= {name: f"{question} ({number})" for number, name in enumerate(names, 1)}
            findings.note("repeated-questions", f"Numbered the columns headed {question!r} from the left.")
        elif names[0] not in filled:
            renamed[filled[0]] = question
    return replace(
        table,
        columns={renamed.get(name, name): column for name, column in columns.items()},
        copies={name: first for name, first in copies.items() if name in columns and name not in renamed},
    )


def _rows_are_respondents(table: Table, options: Options) -> bool:
    jobs = {*map(usual_keyword, table.columns), *options.columns}
    return "rater" in jobs and "item" not in options.columns and "item" not in table.columns


def _one_below_another(table: Table, asked: dict[str, list[str]], findings: Findings) -> Table:
    """The first copy of each question is about item 1, the second about item 2, and so on."""
    count = len(next(iter(asked.values())))
    moved = {name for names in asked.values() for name in names}
    rest = {
        name: one for name, one in table.columns.items() if name not in moved and name not in table.copies
    }
    long = replace(table, columns=rest, copies={}).take(np.tile(np.arange(len(table)), count))
    item = from_cells(range(1, count + 1)).take(np.repeat(np.arange(count), len(table)))
    scores = {question: stacked([table.columns[name] for name in names]) for question, names in asked.items()}
    findings.note(
        "repeated-questions", f"The repeats of {listed(asked)} are items 1 to {count}, from the left."
    )
    return replace(long, columns={"item": item, **long.columns, **scores})
