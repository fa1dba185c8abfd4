"""The keywords that change a table's rows and columns, before the columns are given their jobs."""

from collections.abc import Sequence

from agreement.readers.declarations.count_table import with_counts_expanded
from agreement.readers.declarations.json_cells import without_json
from agreement.readers.declarations.rows import with_declared_rows
from agreement.readers.findings import Findings
from agreement.readers.layout import Loaded


def prepared(loaded: Sequence[Loaded], findings: Findings) -> list[Loaded]:
    opened = [
        Loaded(
            without_json(table, options, findings) if len(table) and not table.format.columns else table,
            options,
        )
        for table, options in loaded
    ]
    findings.tables = [table for table, _ in opened]
    kept = with_declared_rows(opened, findings)
    findings.tables = [table for table, _ in kept]
    return with_counts_expanded(kept, findings)
