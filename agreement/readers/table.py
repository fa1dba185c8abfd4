"""A table of named columns that remembers where each row came from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from agreement.core import Bools, Ints
from agreement.matrix import Scale
from agreement.readers.column import Column, cell_text, from_series, trimmed
from agreement.readers.keywords import Higher
from agreement.readers.limits import MOST_COLUMNS, require_at_most

UNNAMED = "Unnamed: "


@dataclass(frozen=True, kw_only=True)
class Format:
    """What a known format, or a DataArray, settles without the user's help."""

    name: str = ""
    # Keyword to the field of the original file that it came from.
    columns: Mapping[str, str] = field(default_factory=dict)
    scale: Scale | Mapping[str, Scale] | None = None
    # The attribute that is the second unit of sampling, or "" for none.
    cluster: str | None = None
    # The attribute that holds sampling weights, or "" for none.
    weight: str | None = None
    # By criterion, with "*" for all.
    higher: Mapping[str, Higher] = field(default_factory=dict)
    positive: Mapping[str, str] = field(default_factory=dict)
    judge_scales: Mapping[str, Scale] = field(default_factory=dict)
    # Of votes: the "columns" of systems, and the raters whose votes are "unordered".
    pair: Mapping[str, list[str]] = field(default_factory=dict)
    allows_scores_over_maximum: bool = False
    # The raters that only number the ratings of an item.
    unnamed: tuple[str, ...] = ()
    # Of a study in rounds: its "plan", and the "look" that it has reached.
    rounds: Mapping[str, Any] = field(default_factory=dict)
    # Layout keywords, which the user's override.
    keywords: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_view(self) -> bool:
        """Whether the table came from a matrix, whose views always state their cluster. Nothing is open then."""
        return self.cluster is not None and not self.name


@dataclass(frozen=True, kw_only=True)
class Source:
    """One file, sheet or frame, and where each of its rows stands."""

    # Each row's number or label, as the user would look it up.
    rows: Any
    row_word: str = "row"
    # The file and sheet, for messages, and the name that it has as a rater.
    origin: str = ""
    name: str = ""
    format: Format = Format()

    def __len__(self) -> int:
        return len(self.rows)

    def place(self, row: int) -> str:
        return ", ".join(filter(None, [self.origin, f"{self.row_word} {self.rows[row]}".strip()]))


@dataclass(frozen=True, kw_only=True)
class Table(Source):
    columns: Mapping[str, Column]
    # Headers that stood more than once, by the name that each later copy was given.
    copies: Mapping[str, str] = field(default_factory=dict)

    # The header's rows in a file and, if they are several, each column's labels from the top down.
    header_rows: tuple[int, ...] = ()
    paths: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # A sheet's title, and its file's name.
    sheet: str = ""
    workbook: str = ""
    # What `tables` calls its file.
    file: str = ""

    def take(self, rows: Ints | Bools) -> "Table":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return replace(self, columns=columns, rows=np.asarray(self.rows)[rows])


def headed(headers: Iterable[object], columns: Iterable[Column], **details: Any) -> Table:
    """Make a table, naming the columns whose header is blank or taken."""
    named: dict[str, Column] = {}
    copies: dict[str, str] = {}
    for position, (header, column) in enumerate(zip(headers, columns, strict=True)):
        name = original = " ".join(trimmed(cell_text(header)).split()) or f"{UNNAMED}{position}"
        while name in named:
            name = f"{name} (column {position + 1})"
            copies[name] = original
        named[name] = column
    return Table(columns=named, copies=copies, **details)


def from_frame(frame: pd.DataFrame, **details: Any) -> Table:
    """Take a DataFrame. An index counts as columns unless it only numbers the rows."""
    require_at_most(frame.shape[1], MOST_COLUMNS, "columns", details.get("origin", ""))
    index = frame.index
    levels = [
        (name, from_series(index.get_level_values(level)))
        for level, name in enumerate(index.names)
        if (name is not None and name not in frame.columns)
        or (name is None and (index.nlevels > 1 or index.dtype.kind not in "iu"))
    ]
    headers = [" ".join(map(str, name)) if isinstance(name, tuple) else name for name in frame.columns]
    columns = [from_series(series) for _, series in frame.items()]
    table = headed(
        [*(name for name, _ in levels), *headers],
        [*(column for _, column in levels), *columns],
        **{"rows": index, "row_word": "index", **details},
    )
    if frame.columns.nlevels == 1:
        return table
    paths = [tuple(filter(None, map(cell_text, path))) for path in frame.columns]
    return replace(table, paths=dict(zip(list(table.columns)[len(levels) :], paths, strict=True)))
