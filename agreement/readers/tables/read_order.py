"""Which of the physicians read an item first."""

from dataclasses import replace

import numpy as np
import pandas as pd

from agreement.core import Fault, Floats
from agreement.matrix import UNKNOWN_READ, Parts, reads_after_lead
from agreement.readers.column import NOT_AVAILABLE, Column
from agreement.readers.findings import Findings
from agreement.readers.headers import flag
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options


def with_read_order(parts: Parts, rows: LongRows, options: Options, findings: Findings) -> Parts:
    """Rank the physicians' reads of each unit by a column or, failing that, after a lead grader."""
    if "read_order" not in rows.fields:
        return (
            parts
            if "read_order" in options.jobs or parts.unnamed
            else replace(parts, rating_read=reads_after_lead(parts))
        )
    on_panel = (parts.roles == "panel")[parts.rating_rater]
    column = rows.fields["read_order"].take(on_panel)
    when = np.append(_numbers(column), np.nan)[column.codes]
    unreadable = np.isnan(when) & column.rows_with(~column.matches(NOT_AVAILABLE))
    fix = f"Write a number there, or a time as 2025-03-31 14:05; or name another column with {flag('read_order')}."
    for row in np.flatnonzero(unreadable)[:20]:
        place = rows.place(np.flatnonzero(on_panel)[row], rows.headers["read_order"])
        findings.faults.append(Fault(f"{column.cell(row)[:60]!r} gives no order of reads", fix, place))
    rank = pd.Series(when).groupby(parts.rating_unit[on_panel]).rank(method="dense")
    read = np.full(len(parts.score), UNKNOWN_READ)
    read[on_panel] = rank.fillna(0).to_numpy(int) - 1
    return replace(parts, rating_read=read if (read >= 0).any() else None)


def _numbers(column: Column) -> Floats:
    """Read each distinct value as a number or else as an ISO 8601 time, since 3/4/25 has two readings."""
    texts = pd.Series(column.texts())
    numbers = pd.to_numeric(texts, errors="coerce")
    if numbers.isna().all():
        times = pd.to_datetime(texts, errors="coerce", format="ISO8601", utc=True)
        numbers = (times - times.min()).dt.total_seconds()
    return numbers.to_numpy(float)
