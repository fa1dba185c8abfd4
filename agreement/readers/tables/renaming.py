"""Giving columns, raters and criteria the names that the user asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from agreement.core import RatingsError, listed, suggestion
from agreement.readers.findings import Findings
from agreement.readers.headers import matching_names
from agreement.readers.long_rows import LongRows
from agreement.readers.table import Table


def with_new_headers(table: Table, rename: Mapping[str, str]) -> Table:
    headers = list(table.columns)
    new = {found: name for old, name in rename.items() for found in matching_names(old, headers)}
    columns = {new.get(header, header): column for header, column in table.columns.items()}
    if len(columns) < len(headers):
        twice = next(name for name in columns if sum(new.get(one, one) == name for one in headers) > 1)
        raise RatingsError(f"rename= would head two columns {twice!r}", "Rename the other too.", table.origin)
    return replace(table, columns=columns)


def with_new_names(
    rows: LongRows, tables: Sequence[Table], rename: Mapping[str, str], findings: Findings
) -> LongRows:
    """Rename within the columns that hold names. `tables` have their headers as they were."""
    if not rename:
        return rows
    headers = [header for table in tables for header in table.columns]
    named = {key: rows.fields[key] for key in ("rater", "criterion", "case", "run") if key in rows.fields}
    names = [name for column in named.values() for name in column.texts()]
    for old in set(rename) - set(names):
        if not matching_names(old, headers):
            problem = f"there is no column, rater or criterion {old!r} to rename"
            findings.fault(problem, suggestion(old, dict.fromkeys([*headers, *names[:100]])))
    findings.note("renamed", f"Renamed: {listed(f'{old!r} is {new!r}' for old, new in rename.items())}.")
    return rows.with_fields(
        **{key: one.renamed([rename.get(name, name) for name in one.texts()]) for key, one in named.items()}
    )
