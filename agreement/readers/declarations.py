"""The keywords that change a table's rows and columns, before the columns are given their jobs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from agreement.core import Bools, Fault, Guess, RatingsError, counted, listed, suggestion
from agreement.readers.column import Column, constant, from_cells
from agreement.readers.findings import Findings
from agreement.readers.headers import (
    all_matching,
    bare,
    flag,
    folded,
    is_usual,
    matching_names,
    unmatched,
    usual_keyword,
)
from agreement.readers.json_cells import without_json
from agreement.readers.layout import Loaded
from agreement.readers.options import FIELDS, KEYS, Options
from agreement.readers.patterns import field_names, pattern_fields
from agreement.readers.table import Format, Table


def prepared(loaded: Sequence[Loaded], findings: Findings) -> list[Loaded]:
    """Apply ``rename``, ``split``, ``where``, ``ignore`` and ``counts``. A column need be in only one of the tables."""
    findings.tables = [without_json(table, options, findings) for table, options in loaded]
    renamed = [_renamed(table, options) for table, (_, options) in zip(findings.tables, loaded, strict=True)]
    split = [_split(table, options) for table, (_, options) in zip(renamed, loaded, strict=True)]
    headers = list(
        dict.fromkeys(name for table in [*renamed, *(table for table, _ in split)] for name in table.columns)
    )
    if unknown := {
        Fault(f"there is no column {name!r}, named in {flag(keyword)}", suggestion(name, headers)): None
        for _, options in split
        for keyword in ("split", "where", "ignore")
        for name in unmatched(getattr(options, keyword), headers)
    }:
        raise RatingsError(unknown)
    kept = [Loaded(_without_ignored(table, options), options) for table, options in _where(split, findings)]
    findings.tables = [table for table, _ in kept]
    if len(kept) == 1 and _looks_like_counts(*kept[0]):
        findings.guess(Guess("the table counts pairs of scores", "its side repeats its top", "counts", True))
    elif not any(options.counts for _, options in kept):
        return kept
    return [_as_frequencies(kept, findings)]


def _renamed(table: Table, options: Options) -> Table:
    """The name of the file or sheet is a column too, if a keyword asks for it and the table has no such column."""
    columns = dict(table.columns) | {
        key: constant(name, len(table))
        for key, name in (("file", table.workbook or table.name), ("sheet", table.sheet))
        if name and table.file and options.uses(key) and key not in map(bare, table.columns)
    }
    new = {
        found: name for old, name in options.rename.items() for found in matching_names(old, list(columns))
    }
    headers = pd.Index([new.get(header, header) for header in columns])
    if headers.has_duplicates:
        problem = f"{flag('rename')} would head two columns {headers[headers.duplicated()][0]!r}"
        raise RatingsError(problem, "Rename the other too.", table.origin)
    return replace(table, columns=dict(zip(headers, columns.values(), strict=True)))


def _by_header(given: Mapping[str, list[str]], headers: Iterable[str]) -> dict[str, list[str]]:
    """Let "item" or "rater" stand for the one column with a usual name for that."""
    usual = {
        key: [header for header in headers if usual_keyword(header) == key] for key in given if key in KEYS
    }
    return {
        usual[name][0] if len(usual.get(name, ())) == 1 else name: values for name, values in given.items()
    }


def _split(table: Table, options: Options) -> Loaded:
    """Make a column of each field. One that is named after a keyword has that job."""
    columns, jobs, split = (
        dict(table.columns),
        dict[str, tuple[str, ...]](),
        _by_header(options.split, table.columns),
    )
    for header, patterns in (
        (header, split[name]) for name in split for header in matching_names(name, list(table.columns))
    ):
        source, names = table.columns[header], field_names(patterns)
        if taken := [name for name in names if name in columns and name != header]:
            problem = f"{flag('split')} would make a second column {listed(taken)}"
            raise RatingsError(problem, "Give the field another name, or rename the column.", table.origin)
        found = [pattern_fields(patterns, text) for text in source.texts()]
        if len(
            misfits := np.flatnonzero(
                source.rows_with(np.array([fields is None for fields in found], dtype=bool))
            )
        ):
            raise RatingsError(
                f"{source.cell(misfits[0])[:60]!r} in {header!r} does not fit {listed(patterns)} "
                f"({counted(len(misfits), 'row')} in all)",
                f"Correct the pattern in {flag('split')}, or add a second one.",
                table.place(misfits[0]),
            )
        # An id that holds the rater, criterion or run no longer names the item. The rest of it does.
        if {"item", "rater", "criterion", "run"} & set(names) and not all_matching(
            options.named_columns, [header]
        ):
            del columns[header]
            if "case" in names and "item" not in names:
                jobs["item"] = tuple(name for name in names if name == "case" or name not in KEYS)
        for name in names:
            columns[name] = replace(
                source.renamed([(fields or {}).get(name, "") for fields in found]), kind=None, order=()
            )
        jobs |= {name: (name,) for name in names if name in FIELDS and name not in options.spreads}
    return Loaded(
        replace(table, columns=columns),
        replace(
            options, jobs={**jobs, **options.jobs}, split=split, where=_by_header(options.where, columns)
        ),
    )


def _where(loaded: Sequence[Loaded], findings: Findings) -> list[Loaded]:
    kept, seen = [], dict[str, None]()
    for table, options in loaded:
        keep = np.ones(len(table), dtype=bool)
        for wanted, values in options.where.items():
            for header in matching_names(wanted, list(table.columns)):
                keep &= _holding(table.columns[header], values)
                seen |= dict.fromkeys(table.columns[header].values[:20].to_pylist())
        if keep.all() or keep.any():
            kept.append(Loaded(table if keep.all() else table.take(keep), options))
    conditions = listed(
        {
            f"{name} is {' or '.join(values)}": 0
            for _, options in loaded
            for name, values in options.where.items()
        }
    )
    if not kept:
        raise RatingsError(f"there is no row where {conditions}", f"The values include {listed(seen)}.")
    if conditions:
        n_rows = sum(len(table) for table, _ in loaded) - sum(len(table) for table, _ in kept)
        findings.note(
            "where", f"Left out on request: {counted(n_rows, 'row')}.", quoted=f"all but where {conditions}"
        )
    return kept


def _as_compared(text: str) -> str:
    return folded(text).removesuffix(".0").removesuffix(".") or text


def _holding(column: Column, values: Sequence[str]) -> Bools:
    """Mark the rows that hold one of the values or fit one of the patterns. "" is a blank."""
    exact = {_as_compared(value) for value in values}
    patterns = [value for value in values if re.search(r"\*|\{\w+(:\w)?\}", value)]
    marked = [
        _as_compared(text) in exact or pattern_fields(patterns, text) is not None for text in column.texts()
    ]
    return column.per_row(np.array(marked, dtype=bool), "" in exact)


def _without_ignored(table: Table, options: Options) -> Table:
    ignored = all_matching(options.ignore, table.columns)
    if len(ignored) == len(table.columns):
        raise RatingsError(f"{flag('ignore')} leaves no column", "Name fewer.", table.origin)
    return replace(
        table,
        columns={name: column for name, column in table.columns.items() if name not in ignored},
        copies={name: first for name, first in table.copies.items() if name not in ignored},
    )


def _looks_like_counts(table: Table, options: Options) -> bool:
    """Tell whether the first column repeats the other columns' headers."""
    corner, *headers = table.columns
    return (
        not (options.names_scores or options.jobs or options.counts or is_usual(corner))
        and 2 <= len(table) <= len(table.columns) <= 102
        and len(_levels(headers)) > 1
        and _levels(headers) == _levels(table.columns[corner].cells())
    )


def _levels(labels: Iterable[str]) -> set[str]:
    """Return the scores that head a count table's rows or columns, apart from its totals."""
    return {re.sub(r"\.0+$", "", folded(label)) for label in labels} - {"total", "totals", "sum", "all"}


def _as_frequencies(loaded: Sequence[Loaded], findings: Findings) -> Loaded:
    """Give each cell of a count table a row, with its frequency and the scores of the raters "rows" and "columns"."""
    table, options = loaded[0]
    corner, *headers = table.columns
    if len(loaded) > 1 or not headers or options.jobs:
        raise RatingsError(
            "a count table stands alone, with one rater's scores down its side and the other's on top",
            "Give one such table, and name no columns.",
        )
    labels = table.columns[corner].cells()
    across = [name for name in headers if _levels([name])]
    down = [row for row, label in enumerate(labels) if _levels([label])]
    if not all(labels[down]) or not _levels(labels) & _levels(across):
        raise RatingsError(
            f"the rows ({listed(labels)}) and columns ({listed(across)}) do not name the same scores",
            "Put one rater's scores in the first column and the other's in the header.",
            table.origin,
        )
    margins = "" if (len(down), across) == (len(table), headers) else " Its totals were left out."
    findings.note("count-table", f"A count table, with the raters rows and columns.{margins}")
    cells = list(product(down, across))
    columns = {
        "rows": from_cells(labels[row] for row, _ in cells),
        "columns": from_cells(name for _, name in cells),
        "count": from_cells(table.columns[name].cell(row) or "0" for row, name in cells),
    }
    known = Format(name="count table", columns={"item": "each count", "rater": "rows, columns"})
    return Loaded(
        replace(table, columns=columns, rows=[table.rows[row] for row, _ in cells], copies={}, format=known),
        replace(
            options,
            counts=False,
            jobs={"frequency": ("count",), "item": ()},
            spreads={"rater": ("rows", "columns")},
        ),
    )
