"""The files of benchmarks and annotation tools, each known by its fields and made a plain table."""

from dataclasses import replace

from agreement.readers.findings import Findings
from agreement.readers.formats import grand_rounds, healthbench, inspect_logs, label_studio, qualtrics, redcap
from agreement.readers.headers import folded
from agreement.readers.options import Options
from agreement.readers.sources import Records, nested, plain_table, records_of, require_declared_list
from agreement.readers.table import Table


def first_record(content: Table | Records) -> dict[str, object]:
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
    if options.records:
        content = _entries(content, options.records)
    first = first_record(content)
    for module in (grand_rounds, healthbench, inspect_logs, label_studio):
        if module.recognises(first):
            table: Table = module.ratings(records_of(content), options, findings)
            return table
    if isinstance(content, Records):
        require_declared_list(content, options)
    table = content if isinstance(content, Table) else plain_table(content)
    if qualtrics.recognises(table):
        return qualtrics.ratings(table, options, findings)
    return redcap.ratings(table, options, findings) if redcap.recognises(table) else table


def _entries(content: Table | Records, path: str) -> Table:
    """In a table, such as a Parquet file, the list is the JSON in a column."""
    if isinstance(content, Records):
        return plain_table(content, path)
    headers = [name for name in content.columns if f"{folded(path)}.".startswith(f"{folded(name)}.")]
    if not headers:
        return content
    records = records_of(content)
    objects = [row | {headers[0]: nested(row.get(headers[0]))} for row in records.objects]
    table = plain_table(replace(records, objects=objects), path)
    return replace(content, columns=table.columns, rows=table.rows)


def side_by_side(tables: list[Table], options: Options) -> list[Table]:
    """Keep apart the ids that mean different things in different files of one tool."""
    label_studio.require_distinct_projects(tables, options)
    return inspect_logs.tell_logs_apart(tables)
