"""Following a layout, to one rating a row."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from agreement.core import Ints, RatingsError, counted
from agreement.readers.column import (
    NOT_AVAILABLE,
    Column,
    chosen,
    constant,
    from_cells,
    joined,
    may_hold,
    overwritten,
    stacked,
)
from agreement.readers.findings import Findings
from agreement.readers.ids import as_ids
from agreement.readers.layout import Layout
from agreement.readers.limits import MOST_CELLS, require_at_most
from agreement.readers.long_rows import LongRows
from agreement.readers.options import KEYS
from agreement.readers.scores import Form, has_form, score_texts, with_replaced_cells
from agreement.readers.sources import nested
from agreement.readers.table import UNNAMED, Table

_MOST_COUNTED = 5_000_000


def apply(table: Table, layout: Layout, findings: Findings) -> LongRows:
    """Return the table's ratings. Nothing is guessed here."""
    fields = {key: _field(table, key, names, findings) for key, names in layout.chosen.items()}
    if layout.numbers_rows:
        fields["item"] = from_cells(table.rows if len(set(table.rows)) == len(table) else range(len(table)))
    # The columns that together name an item or a criterion, such as case and system, describe it too.
    used = {*layout.fields, *layout.slots.values()} | {
        name
        for key, names in layout.chosen.items()
        for name in names
        if (len(names) == 1 and key not in ("cluster", "weight", "pair")) or key in ("rater", "run")
    }
    rows = LongRows(
        fields=fields,
        others={
            name: column
            for name, column in table.columns.items()
            if name not in used and not name.startswith(UNNAMED)
        },
        headers={**{key: " + ".join(names) for key, names in layout.chosen.items()}, **table.format.columns},
        tables=[table],
        layouts=[layout],
        table=np.zeros(len(table), dtype=np.int8),
        row=np.arange(len(table)),
    )
    if layout.fields:
        rows = _melted(rows, table, layout, findings)
    if "rater" not in rows.fields:
        rows = rows.with_fields(rater=constant(layout.rater, len(rows)))
    if layout.categories:
        header, score = rows.fields["header"], rows.fields["score"]
        # A judge's column beside the counts holds one score, and a category that nobody chose may be left blank.
        is_count = header.isin(layout.categories)
        counts = overwritten(overwritten(score, ~score.filled, "0"), ~is_count, "1")
        rows = rows.with_fields(score=chosen(is_count, header, score)).take(
            _repeats(_counts(rows, counts, ""))[0]
        )
    elif layout.anonymous:
        rows = _without_lists(rows)
    if "frequency" in rows.fields:
        rows = _by_frequency(rows, findings)
    return with_replaced_cells(rows, layout)


def _field(table: Table, key: str, names: list[str], findings: Findings) -> Column:
    if key not in KEYS:
        return table.columns[names[0]]
    column = joined([as_ids(table, name, findings) for name in names])
    may_be_blank = key in ("case", "run") and column.kind is None and may_hold(column.values, b"N")
    return column.replaced(NOT_AVAILABLE, "") if may_be_blank else column


def _melted(rows: LongRows, table: Table, layout: Layout, findings: Findings) -> LongRows:
    """Put the score columns one below another, each with what its header says."""
    wide = layout.wide
    n_cells = len(table) * len(wide) * (1 + len(rows.others))
    require_at_most(n_cells, MOST_CELLS, f"cells over its {counted(len(wide), 'score column')}", table.origin)
    position = np.repeat(np.arange(len(wide)), len(table))
    rows = rows.take(np.tile(np.arange(len(table)), len(wide)))
    said = {
        name: from_cells(layout.fields[header].get(name, "") for header in wide).take(position)
        for name in dict.fromkeys(name for fields in layout.fields.values() for name in fields)
    }
    attributes = {name: column for name, column in said.items() if name not in (*KEYS, "read_order")}
    fields = {
        **rows.fields,
        "score": stacked([table.columns[name] for name in wide]),
        "header": from_cells(wide).take(position),
    }
    if identity := [*(said[key] for key in ("case", "item") if key in said), *attributes.values()]:
        if "item" in fields and "case" not in said:
            fields.setdefault("case", fields["item"])
        fields["item"] = _joined_ids(fields.get("item"), identity)
    fields |= {key: _joined_ids(fields.get(key), [said[key]]) for key in said.keys() - {"item", *attributes}}
    if layout.slots:
        fields["rater"] = stacked(
            [
                as_ids(table, layout.slots[header], findings)
                if header in layout.slots
                else constant(layout.fields[header]["rater"], len(table))
                for header in wide
            ]
        )
    headers = {key: key for key in ("case", "run", "read_order") if key in fields} | dict(rows.headers)
    rows = replace(rows, fields=fields, others={**rows.others, **attributes}, headers=headers)
    return rows.take(fields["rater"].filled | fields["score"].filled) if layout.slots else rows


def _joined_ids(of_row: Column | None, of_header: list[Column]) -> Column:
    """A row with no id keeps none, so that it is reported."""
    return (
        joined(of_header) if of_row is None else overwritten(joined([of_row, *of_header]), ~of_row.filled, "")
    )


def _counts(rows: LongRows, column: Column, header: str) -> Ints:
    """Read how many ratings each row stands for."""
    count = np.where(has_form(column, Form.NUMBER), column.per_row(score_texts(column).number), np.nan)
    is_count = (count >= 0) & (count == np.floor(count))
    bad = ~is_count & (column.filled | rows.fields["score"].filled)
    if faults := rows.bad_cells(bad, column, header, "is not a count", "Give a whole number."):
        raise RatingsError(faults)
    count = np.where(is_count, np.minimum(count, 1e12), 0).astype(np.int64)
    require_at_most(int(count.sum()), _MOST_COUNTED, "counted ratings", rows.tables[0].origin)
    return count


def _repeats(count: Ints) -> tuple[Ints, Ints]:
    """Repeat each row so often. Return the rows, and the number of each copy."""
    row = np.repeat(np.arange(len(count)), count)
    return row, np.arange(len(row)) - (np.cumsum(count) - count)[row]


def _by_frequency(rows: LongRows, findings: Findings) -> LongRows:
    row, copy = _repeats(_counts(rows, rows.fields["frequency"], rows.headers["frequency"]))
    rows = rows.take(row)
    item = _joined_ids(rows.fields["item"], [from_cells(range(1, copy.max(initial=0) + 2)).take(copy)])
    if rows.tables[0].format.name == "count table":  # its cells have no ids, so its items are simply numbered
        item = item.renamed([str(number + 1) for number in range(item.size)])
    findings.note("frequency", f"The rows stand for {counted(item.size, 'item')}.")
    return rows.with_fields(item=item)


def _without_lists(rows: LongRows) -> LongRows:
    """Give each entry of a cell such as [4, 5] or 4; 5 a row of its own."""
    score = rows.fields["score"]
    # Between two numbers alone, a comma is a decimal mark.
    separators = "[;|,]" if score.matches(r"^[-\d.]+(, [-\d.]+|(, ?[-\d.]+){2})").any() else "[;|]"
    entries = [
        value if isinstance(value := nested(text), list) else re.split(separators, text)
        for text in [*score.texts(), ""]
    ]
    cells = pd.Series(entries, dtype=object).take(score.codes).reset_index(drop=True).explode()
    return rows.take(cells.index.to_numpy()).with_fields(score=replace(from_cells(cells), order=score.order))
