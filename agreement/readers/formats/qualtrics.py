"""Qualtrics' CSV export: one row for each rater, one column for each item."""

import re
from dataclasses import replace

import numpy as np

from agreement.core import RatingsError, counted, listed
from agreement.readers.column import constant
from agreement.readers.findings import Findings
from agreement.readers.headers import all_matching, bare, flag
from agreement.readers.options import Options
from agreement.readers.patterns import field_names, pattern_fields
from agreement.readers.score_columns import guess_score_columns
from agreement.readers.table import Format, Table

NAME = "Qualtrics"
_METADATA = re.compile(
    r"startdate|enddate|status|ipaddress|progress|durationinseconds|finished|recordeddate|responseid|responseset"
    r"|recipient.*|externalreference|externaldatareference|location(latitude|longitude|accuracy)|name"
    r"|distributionchannel|userlanguage|emailaddress|qrecaptchascore|sc\d+|score(sum|weighted(avg|stddev))"
)
_PAGE_DETAILS = re.compile(
    r"(?i:[_ ](first click|last click|page submit|click count)|_text)$|_DO(_.*)?$|^(DO|RO)-(Q|BL|BR)-"
)
_IMPORT_ID = "[\"']ImportId[\"']"
_NO_RESPONSE = (
    r"(?i)^(survey preview|survey test|spam|preview spam|offline preview|imported spam|1|2|8|9|12|17)$"
)


def _is_old(table: Table) -> bool:
    """Before 2016, the first columns were headed V1, V2 and so on, with their names below."""
    return "V1" in table.columns and len(table) > 0 and bare(table.columns["V1"].cell(0)) == "responseid"


def recognises(table: Table) -> bool:
    has_metadata = {"startdate", "responseid"} <= set(map(str.lower, table.columns))
    return has_metadata or _is_old(table) or _rows_up_to(_IMPORT_ID, table) > 0


def _rows_up_to(pattern: str, table: Table) -> int:
    """Count the rows down to the one of the first two that has such a cell, if either has."""
    rows, columns = range(min(2, len(table))), table.columns.values()
    return next(
        (row + 1 for row in rows if any(re.search(pattern, column.cell(row)) for column in columns)), 0
    )


def ratings(table: Table, options: Options, findings: Findings) -> Table:
    """Keep the respondent's id and the answers. The columns of personal details go no further."""
    if _is_old(table):
        named = {
            (column.cell(0) if re.fullmatch(r"V\d+", name) else name): column
            for name, column in table.columns.items()
        }
        table = replace(table, columns=named)
    by_key = {bare(name): name for name in table.columns}
    # The questions' texts, and then their import ids, stand in the first rows.
    n_described = _rows_up_to(_IMPORT_ID, table) or _rows_up_to(r"(?i)^response[ _]?id$", table)
    table = table.take(np.arange(n_described, len(table)))
    status = table.columns.get(by_key.get("status", ""), constant("", len(table)))
    if (trials := status.rows_with(status.matches(_NO_RESPONSE))).any():
        findings.note(
            "test-responses",
            f"Left out {counted(int(trials.sum()), 'response')} marked as preview, test or spam.",
        )
        table = table.take(~trials)

    headers = list(table.columns)
    questions = [
        name for name in headers if not _METADATA.fullmatch(bare(name)) and not _PAGE_DETAILS.search(name)
    ]
    used = all_matching([*options.used_columns, *options.ignore], headers)
    # A pattern of score columns, such as "*", reaches only the questions.
    used -= all_matching([name for name in options.score_columns if "*" in name], headers) - set(questions)
    used.update(name for name in questions if pattern_fields(options.columns, name) is not None)
    layout: dict[str, list[str]] = {}
    if "responseid" in by_key and "rater" not in {*options.jobs, *field_names(options.columns)}:
        layout["rater"] = [by_key["responseid"]]
    if not options.names_scores:
        free = replace(table, columns={name: table.columns[name] for name in questions if name not in used})
        layout["items"] = _scored_questions(free, options, findings)
    used.update(*layout.values(), all_matching(options.rename, questions))
    findings.note(
        "format", f"Read as a {NAME} export: each respondent is a rater. Personal details were left out."
    )
    columns = {name: column for name, column in table.columns.items() if name in used}
    return replace(table, columns=columns, format=Format(name=NAME, keywords=layout))


def _scored_questions(table: Table, options: Options, findings: Findings) -> list[str]:
    if not (items := guess_score_columns(table, {"item": []}, options)):
        raise RatingsError(
            f"no question of this {NAME} export holds scores",
            f"Name them with {flag('items')}.",
            table.origin,
        )
    findings.warn(
        "guessed-items",
        f"Every question that holds scores was read as an item: {listed(items)}.",
        f"If some are about the rater, name the items with {flag('items')}.",
    )
    return items
