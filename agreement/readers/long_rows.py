"""Ratings one to a row, whatever the layout that they came in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from agreement.core import Bools, Fault, Floats, Ints
from agreement.readers.column import Column, combined, constant, first_rows, stacked
from agreement.readers.headers import bare
from agreement.readers.layout import Layout
from agreement.readers.table import Table


@dataclass(frozen=True, kw_only=True)
class LongRows:
    """`fields` are keyed by keyword and `others` by header. `headers` gives each keyword's columns.

    The field "header" names each score's column in a wide table.
    """

    fields: Mapping[str, Column]
    others: Mapping[str, Column]
    headers: Mapping[str, str]
    tables: Sequence[Table]
    layouts: Sequence[Layout]
    # Where each rating stands: its table, and its row there.
    table: Ints
    row: Ints
    # Each rating's "score" and "max_score", once they are read as numbers.
    numbers: Mapping[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def units(self) -> tuple[Ints, Ints]:
        """Each row's unit, and each unit's first row."""
        item = self.fields["item"]
        if "criterion" not in self.fields:
            return item.codes, first_rows(item.codes, item.size)
        return combined(*self.codes("item", "criterion"))

    def codes(self, *keys: str) -> list[Ints]:
        """Return the codes of those of these fields that exist."""
        return [self.fields[key].codes for key in keys if key in self.fields]

    def place(self, index: int, header: str | None = None) -> str:
        """Where a score stands, or the cell of its row under another `header`."""
        header = header or (self.fields["header"].cell(index) if "header" in self.fields else "")
        row = self.tables[self.table[index]].place(self.row[index])
        return f"{row}, column {header!r}" if header else row

    def bad_cells(self, marked: Bools, column: Column, header: str, problem: str, fix: str) -> list[Fault]:
        """Quote the first few marked cells of a column."""
        return [
            Fault(
                f"{column.cell(row)[:60]!r} of item {self.fields['item'].cell(row)[:60]} {problem}"
                if self.layouts[0].chosen.get("item")
                else f"{column.cell(row)[:60]!r} {problem}",
                fix,
                self.place(row, header),
            )
            for row in np.flatnonzero(marked)[:20]
        ]

    def n_lines(self, marked: Bools) -> int:
        """Count the tables' rows that hold the marked ratings."""
        return len(combined(self.table[marked], self.row[marked])[1])

    def take(self, rows: Ints | Bools) -> "LongRows":
        if rows.dtype == bool and rows.all():
            return self
        return replace(
            self,
            fields={key: column.take(rows) for key, column in self.fields.items()},
            others={name: column.take(rows) for name, column in self.others.items()},
            table=self.table[rows],
            row=self.row[rows],
            numbers={key: numbers[rows] for key, numbers in self.numbers.items()},
        )

    def with_fields(self, **fields: Column) -> "LongRows":
        return replace(self, fields={**self.fields, **fields})

    def without(self, *keys: str) -> "LongRows":
        return replace(
            self,
            fields={key: column for key, column in self.fields.items() if key not in keys},
            headers={key: header for key, header in self.headers.items() if key not in keys},
        )


def end_to_end(pieces: Sequence[LongRows]) -> LongRows:
    """Join the ratings of several tables. A column that one of them lacks is blank there."""
    if len(pieces) == 1:
        return pieces[0]

    def merged(found: Sequence[Mapping[str, Column]]) -> dict[str, Column]:
        return {
            name: stacked(
                [
                    columns[name] if name in columns else constant("", len(piece))
                    for columns, piece in zip(found, pieces, strict=True)
                ]
            )
            for name in dict.fromkeys(name for columns in found for name in columns)
        }

    spelling = {bare(name): name for piece in reversed(pieces) for name in piece.others}
    return LongRows(
        fields=merged([piece.fields for piece in pieces]),
        others=merged(
            [{spelling[bare(name)]: column for name, column in piece.others.items()} for piece in pieces]
        ),
        headers={key: name for piece in reversed(pieces) for key, name in piece.headers.items()},
        tables=[piece.tables[0] for piece in pieces],
        layouts=[layout for piece in pieces for layout in piece.layouts],
        table=np.repeat(np.arange(len(pieces)), [len(piece) for piece in pieces]),
        row=np.concatenate([piece.row for piece in pieces]),
    )
