"""Tables whose headers, cells or sheets hold a further dimension, made plain tables."""

from agreement.core import Guess, listed
from agreement.readers.findings import Findings
from agreement.readers.options import Options
from agreement.readers.shapes.header_levels import without_levels
from agreement.readers.shapes.json_cells import without_json
from agreement.readers.shapes.repeated_questions import without_repeats
from agreement.readers.shapes.sheets import with_sheet_names
from agreement.readers.table import Table


def plain_shapes(tables: list[Table], options: Options, findings: Findings) -> list[Table]:
    _record_headers(tables, options, findings)
    plain = []
    for table in tables:
        if len(table) and not table.format.columns:
            table = without_repeats(without_json(table, options, findings), options, findings)
            table = without_levels(table, options, findings, is_alone=len(tables) == 1)
        plain.append(table)
    return with_sheet_names(plain, options, findings)


def _record_headers(tables: list[Table], options: Options, findings: Findings) -> None:
    """One keyword serves all files, so it can declare only rows that they share."""
    found = {table.header_rows for table in tables} - {()}
    if len(found) == 1 and (rows := found.pop()) != (1,) and not options.header_rows:
        evidence = "labels stand over labels" if len(rows) > 1 else "the first row that names the columns"
        claim = f"the header is in {'rows' if len(rows) > 1 else 'row'} {listed(rows)}"
        findings.guess(Guess(claim, evidence, "header_rows", ",".join(map(str, rows))))
