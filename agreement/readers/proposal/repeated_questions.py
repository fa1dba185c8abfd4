"""One question as the header of many columns, as Google Forms and REDCap's labels write it."""

from collections import defaultdict
from dataclasses import replace

from agreement.core import counted, listed
from agreement.readers.findings import Findings
from agreement.readers.headers import all_matching, expanded, usual_keyword
from agreement.readers.layout import HeaderFields
from agreement.readers.options import Options
from agreement.readers.table import Table


def _copies(table: Table) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = defaultdict(list)
    for name in table.columns if table.copies else ():
        groups[table.copies.get(name, name)].append(name)
    return {question: names for question, names in groups.items() if len(names) > 1}


def repeat_fields(table: Table, options: Options, findings: Findings) -> HeaderFields:
    """Where rows are respondents, the first copy of each named question is about item 1, the second about item 2."""
    groups = _copies(table)
    wanted = [*options.spreads.get("criterion", ()), *options.jobs.get("score", ())]
    named = all_matching(expanded(wanted, list(groups)), list(groups))
    asked = {question: names for question, names in groups.items() if question in named}
    counts = {len(names) for names in asked.values()}
    names_raters = "rater" in options.jobs or "rater" in map(usual_keyword, table.columns)
    if len(counts) != 1 or not names_raters or "item" in options.jobs or "item" in table.columns:
        return {}
    findings.note(
        "repeated-questions", f"The repeats of {listed(asked)} are items 1 to {counts.pop()}, from the left."
    )
    return {
        name: {"item": str(number), **({"criterion": question} if options.spreads else {})}
        for question, names in asked.items()
        for number, name in enumerate(names, 1)
    }


def with_numbered_copies(table: Table, options: Options, findings: Findings) -> Table:
    """Number the copies of a question that a pattern names. Copies that nobody answered are left out."""
    if not (groups := _copies(table)):
        return table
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
