"""REDCap's CSV export, with codes or with labels."""

import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from agreement.core import counted, listed
from agreement.readers.column import BLANK, by_group, from_cells
from agreement.readers.findings import Findings
from agreement.readers.headers import all_matching, bare, chosen_columns
from agreement.readers.options import Options
from agreement.readers.patterns import field_names, pattern_fields
from agreement.readers.table import Format, Table

NAME = "REDCap"
_REPEAT = re.compile("(redcap)?repeat(instance|instrument)")
_BOOKKEEPING = re.compile(
    r"(?i)(redcap[_ ])?(repeat[_ ](instrument|instance)|survey[_ ](identifier|timestamp))"
    r"|.+_(complete|timestamp)|Complete\?( \(column \d+\))?"
)
_CHECKBOX = re.compile(r"(.+?)___(.+)|(.+) \(choice=(.+)\)")
_STATUS = re.compile(r"(?i)_complete$|^Complete\?")
# REDCap's usual codes for missing data. The labelled export puts one in brackets after its label.
_MISSING = r"(?i)^(NI|INV|UNK|NASK|ASKU|NAV|NAVU|MSK|NP)$|\((NI|INV|UNK|NASK|ASKU|NAV|NAVU|MSK|NP|NA)\)$"
_TICKED = r"(?i)^(1|checked)$"


def recognises(table: Table) -> bool:
    names = [name.lower() for name in table.columns]
    is_marked = any(
        name.startswith("redcap_") or name == "complete?" or _REPEAT.fullmatch(bare(name)) for name in names
    )
    return is_marked or ("record_id" in names and any(name.endswith("_complete") for name in names))


def ratings(table: Table, options: Options, findings: Findings) -> Table:
    """Give each repeat of a form its record's fields, and make one column of each group of checkboxes."""
    findings.note("format", f"Read as a {NAME} export.")
    asked_for = all_matching([*options.used_columns, *options.ignore], table.columns)
    asked_for.update(
        name for name in table.columns if _CHECKBOX.fullmatch(name) and pattern_fields(options.columns, name)
    )
    record = next((name for name in table.columns if bare(name) == "recordid"), next(iter(table.columns)))
    table = _without_missing_codes(_without_checkboxes(table, asked_for, findings), options, findings)
    table = _with_base_fields(table, record, options, findings)
    statuses = [column for name, column in table.columns.items() if _STATUS.search(name)]
    if unfinished := sum(
        int(column.rows_with(column.matches(r"^(0|Incomplete)$")).sum()) for column in statuses
    ):
        findings.note(
            "incomplete-forms", f"{counted(unfinished, 'form')} marked incomplete went in like the rest."
        )
    columns = {
        name: column
        for name, column in table.columns.items()
        if name in asked_for or not _BOOKKEEPING.fullmatch(name)
    }
    table = replace(table, columns=columns or table.columns)
    named = {
        *options.jobs,
        *options.spreads,
        *field_names(options.columns),
        *chosen_columns(table, options),
    }
    return replace(table, format=Format(name=NAME, keywords={} if "item" in named else {"item": record}))


def _without_checkboxes(table: Table, asked_for: set[str], findings: Findings) -> Table:
    """Join field___1, field___2 into one column of the codes ticked. A box that the user named stays."""
    boxes = defaultdict(list)
    columns = {}
    for position, (name, column) in enumerate(table.columns.items()):
        match = _CHECKBOX.fullmatch(name) if position and name not in asked_for else None
        if match and (field := match[1] or match[3]) not in table.columns:
            boxes[field].append((match[2] or match[4], column.rows_with(column.matches(_TICKED))))
        else:
            columns[name] = column
    for field, choices in boxes.items():
        columns[field] = from_cells(
            "; ".join(code for code, ticked in choices if ticked[row]) for row in range(len(table))
        )
    if boxes:
        findings.note("checkboxes", f"Checkboxes were read as the choices ticked: {listed(boxes)}.")
    return replace(table, columns=columns)


def _without_missing_codes(table: Table, options: Options, findings: Findings) -> Table:
    """A bare code counts only among numbers: among words, NI may be a rater's initials and NP a profession."""
    columns, counts = dict(table.columns), Counter[str]()
    levels = [str(level) for scale in options.scales for level in scale.levels]
    for name, column in list(columns.items())[1:]:
        if (is_code := column.matches(_MISSING)).any():
            texts = column.texts()
            among_numbers = not is_code.all() and (is_code | column.matches(r"^-?[\d.,]+$|^NA$")).all()
            is_code &= (among_numbers | column.matches(r"\)$")) & ~np.isin(texts, levels)
            counts.update(dict(zip(texts[is_code], column.counts()[is_code].tolist(), strict=True)))
            columns[name] = column.renamed(np.where(is_code, "", texts).tolist())
    if counts:
        findings.note(
            "redcap-missing-codes",
            f"Read as blank: {counted(counts.total(), 'cell')} with one of {NAME}'s codes for missing data.",
            quoted=listed(counts),
        )
    return replace(table, columns=columns)


def _with_base_fields(table: Table, record: str, options: Options, findings: Findings) -> Table:
    """A record's own fields stand once, in a base row above its repeats."""
    repeats = np.any(
        [column.filled for name, column in table.columns.items() if _REPEAT.fullmatch(bare(name))], axis=0
    )
    if repeats.all() or not repeats.any():
        return table
    on_base = [name for name, column in table.columns.items() if not column.filled[repeats].any()]
    wide = all_matching(options.score_columns, table.columns)
    scores = wide or chosen_columns(table, options).get("score", [])
    if scores and set(scores) <= set(on_base):
        findings.note(
            "scoreless-repeats",
            f"Left out {counted(int(repeats.sum()), 'row')} of repeating forms that hold no score.",
        )
        return table.take(~repeats)
    if any(table.columns[name].filled[~repeats].any() for name in scores):
        return table
    ids = table.columns[record]
    columns = dict(table.columns)
    for name in on_base:
        code, others = by_group(columns[name], ids.codes + 1, ids.size + 1)
        code[ids.codes[others] + 1] = BLANK  # it differs between events, so it is not the record's
        columns[name] = replace(columns[name], codes=code[ids.codes + 1])
    findings.note(
        "base-rows",
        f"The fields of {counted(int((~repeats).sum()), 'base row')} were copied to their repeats.",
    )
    return replace(table, columns=columns).take(repeats)
