"""Following a layout, to one rating a row."""

import re
from dataclasses import replace

import numpy as np

from agreement.core import Fault, Ints, RatingsError, counted
from agreement.readers.column import (
    NOT_AVAILABLE,
    Column,
    cell_text,
    chosen,
    constant,
    from_cells,
    joined,
    may_hold,
    stacked,
)
from agreement.readers.findings import Findings
from agreement.readers.layout import Layout
from agreement.readers.limits import MOST_CELLS, require_at_most
from agreement.readers.long_rows import LongRows
from agreement.readers.options import KEYS
from agreement.readers.scores import Form, recoded, score_texts
from agreement.readers.sources import nested
from agreement.readers.table import UNNAMED, Table
from agreement.readers.tables import as_ids

_MOST_COUNTED = 5_000_000


def apply(table: Table, layout: Layout, findings: Findings) -> LongRows:
    """Return the table's ratings. Nothing is guessed here."""
    fields = {key: _field(table, key, names, findings) for key, names in layout.chosen.items()}
    if layout.numbers_rows:
        fields["item"] = from_cells(table.rows if len(set(table.rows)) == len(table) else range(len(table)))
    # The columns that together name an item or a criterion, such as case and system, describe it too.
    used = {
        name
        for key, names in layout.chosen.items()
        for name in names
        if (len(names) == 1 and key not in ("cluster", "weight", "pair")) or key in ("rater", "run")
    }
    used.update(layout.fields, layout.slots.values())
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
    if layout.categories and rows.column is not None:
        # A judge's column beside the counts holds one score.
        is_count = rows.column.rows_with(np.isin(rows.column.texts(), layout.categories))
        counts = rows.with_fields(score=chosen(is_count, rows.fields["score"], constant("1", len(rows))))
        rows = rows.with_fields(score=chosen(is_count, rows.column, rows.fields["score"]))
        rows = rows.take(_repeated_rows(counts, "score")[0])
    elif layout.anonymous:
        rows = _without_lists(rows)
    if "frequency" in rows.fields:
        rows = _by_frequency(rows, findings)
    return rows.with_fields(score=recoded(rows.fields["score"], layout.recode, findings))


def _field(table: Table, key: str, names: list[str], findings: Findings) -> Column:
    if key not in KEYS:
        return table.columns[names[0]]
    column = joined([as_ids(table, name, findings) for name in names])
    if key in ("case", "run") and column.kind is None and may_hold(column.values, b"N"):
        unknown = column.matches(NOT_AVAILABLE)
        column = column.renamed(np.where(unknown, "", column.texts()).tolist())
    return column


def _melted(rows: LongRows, table: Table, layout: Layout, findings: Findings) -> LongRows:
    """Put the score columns one below another, each with what its header says."""
    wide = layout.wide
    n_cells = len(table) * len(wide) * (1 + len(rows.others))
    require_at_most(n_cells, MOST_CELLS, f"cells over its {counted(len(wide), 'score column')}", table.origin)
    position = np.repeat(np.arange(len(wide)), len(table))
    rows = rows.take(np.tile(np.arange(len(table)), len(wide)))
    names = dict.fromkeys(name for fields in layout.fields.values() for name in fields)
    said = {
        name: from_cells(layout.fields[header].get(name, "") for header in wide).take(position)
        for name in names
    }
    attributes = {name: column for name, column in said.items() if name not in (*KEYS, "read_order")}
    fields = {**rows.fields, "score": stacked([table.columns[header] for header in wide])}
    if identity := [*(said[key] for key in ("case", "item") if key in said), *attributes.values()]:
        if "item" in fields and "case" not in said:
            fields.setdefault("case", fields["item"])
        fields["item"] = _joined_ids(fields.get("item"), identity)
    for key in said.keys() - attributes.keys() - {"item"}:
        fields[key] = _joined_ids(fields.get(key), [said[key]])
    if layout.slots:
        fields["rater"] = stacked(
            [
                as_ids(table, layout.slots[header], findings)
                if header in layout.slots
                else constant(layout.fields[header]["rater"], len(table))
                for header in wide
            ]
        )
    rows = replace(
        rows,
        fields=fields,
        others={**rows.others, **attributes},
        headers={key: key for key in ("case", "run", "read_order") if key in fields} | dict(rows.headers),
        column=from_cells(wide).take(position),
    )
    return rows.take(fields["rater"].filled | fields["score"].filled) if layout.slots else rows


def _joined_ids(of_row: Column | None, of_header: list[Column]) -> Column:
    """A row with no id keeps none, so that it is reported."""
    if of_row is None:
        return joined(of_header)
    both = joined([of_row, *of_header])
    return replace(both, codes=np.where(of_row.filled, both.codes, -1)).take(slice(None))


def _repeated_rows(rows: LongRows, key: str) -> tuple[Ints, Ints]:
    """Repeat each row as often as its count says. Return the rows, and the number of each copy."""
    column = rows.fields[key]
    texts = score_texts(column)
    # A category that nobody chose may be left blank.
    blank = 0 if key == "score" else np.nan
    count = np.append(np.where(texts.form == Form.NUMBER, texts.number, np.nan), blank)[column.codes]
    is_count = (count >= 0) & (count == np.floor(count))
    if len(bad := np.flatnonzero(~is_count & (column.filled | rows.fields["score"].filled))[:20]):
        raise RatingsError(
            Fault(
                f"{column.cell(row)[:60]!r} is not a count",
                "Give a whole number.",
                rows.place(row, rows.headers.get(key)),
            )
            for row in bad
        )
    count = np.where(is_count, np.minimum(count, 1e12), 0).astype(np.int64)
    require_at_most(int(count.sum()), _MOST_COUNTED, "counted ratings", rows.tables[0].origin)
    return _repeats(count)


def _repeats(count: Ints) -> tuple[Ints, Ints]:
    row = np.repeat(np.arange(len(count)), count)
    return row, np.arange(len(row)) - (np.cumsum(count) - count)[row]


def _by_frequency(rows: LongRows, findings: Findings) -> LongRows:
    row, copy = _repeated_rows(rows, "frequency")
    rows = rows.take(row)
    item = rows.fields["item"]
    if rows.tables[0].format.name == "count table":  # its cells have no ids, so its items are simply numbered
        number = np.unique(
            item.codes.astype(np.int64) * (copy.max(initial=0) + 1) + copy, return_inverse=True
        )[1]
        item = from_cells(range(1, number.max(initial=0) + 2)).take(number)
    else:
        item = _joined_ids(item, [from_cells(range(1, copy.max(initial=0) + 2)).take(copy)])
    rows = rows.with_fields(item=item)
    findings.note("frequency", f"The rows stand for {counted(rows.fields['item'].size, 'item')}.")
    return replace(rows, fields={key: column for key, column in rows.fields.items() if key != "frequency"})


def _without_lists(rows: LongRows) -> LongRows:
    """Give each entry of a cell such as [4, 5] or 4; 5 a row of its own."""
    score = rows.fields["score"]
    # Between two numbers alone, a comma is a decimal mark.
    has_commas = bool(score.matches(r"^[-\d.]+(, [-\d.]+|(, ?[-\d.]+){2})").any())
    entries = [_entries(text, has_commas) for text in score.texts()] + [[""]]
    lengths = np.array([len(cell) for cell in entries])
    row, place = _repeats(lengths[score.codes])
    cells = from_cells(entry for cell in entries for entry in cell)
    score_of_row = cells.take((np.cumsum(lengths) - lengths)[score.codes[row]] + place)
    return rows.take(row).with_fields(score=replace(score_of_row, order=score.order))


def _entries(text: str, has_commas: bool) -> list[str]:
    if isinstance(value := nested(text), list):
        return list(map(cell_text, value)) or [""]
    return re.split(r"[;|,]" if has_commas else r"[;|]", text)
