"""The files of benchmarks and annotation tools, each known by its fields and made a plain table."""

from dataclasses import replace
from typing import cast

from agreement.readers.findings import Findings
from agreement.readers.formats import grand_rounds, healthbench, inspect_logs, label_studio, qualtrics, redcap
from agreement.readers.options import Options
from agreement.readers.sources import (
    Record,
    Records,
    is_on_path,
    nested,
    plain_table,
    records_of,
    require_declared_list,
    with_json_opened,
)
from agreement.readers.table import Table


def first_record(content: Table | Records) -> Record:
    """Return every key of the first few records, with its first value."""
    if isinstance(content, Table):
        return {
            name: column.values[0].as_py() if column.size else None
            for name, column in content.columns.items()
        }
    return {key: value for record in content.objects[:50][::-1] for key, value in record.items()}


def recognised(content: Table | Records, options: Options, findings: Findings) -> Table:
    """Return the table of a known format, or else the content as the plain table that it is."""
    table = _as_table(content, options, findings)
    return replace(table, columns={name: column.normalised() for name, column in table.columns.items()})


def _as_table(content: Table | Records, options: Options, findings: Findings) -> Table:
    if (path := options.records) and isinstance(content, Records):
        content = plain_table(content, path)
    elif path and isinstance(content, Table) and any(is_on_path(header, path) for header in content.columns):
        content = with_json_opened(
            content, {key: nested for key in content.columns if is_on_path(key, path)}, path
        )
    first = first_record(content)
    for module in (grand_rounds, healthbench, inspect_logs, label_studio):
        if module.recognises(first):
            return cast(Table, module.ratings(records_of(content), options, findings))
    if isinstance(content, Records):
        require_declared_list(content, options)
        content = plain_table(content)
    if qualtrics.recognises(content):
        return qualtrics.ratings(content, options, findings)
    return redcap.ratings(content, options, findings) if redcap.recognises(content) else content
