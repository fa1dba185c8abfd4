"""``rename``, ``split``, ``where`` and ``ignore``, and the columns ``file`` and ``sheet``."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from agreement.core import Bools, Fault, RatingsError, counted, listed, suggestion
from agreement.readers.column import Column, constant
from agreement.readers.findings import Findings
from agreement.readers.headers import (
    all_matching,
    bare,
    expanded,
    flag,
    folded,
    matching_names,
    usual_keyword,
)
from agreement.readers.layout import Loaded
from agreement.readers.options import FIELDS, KEYS, Options
from agreement.readers.patterns import field_names, pattern_fields
from agreement.readers.table import Table

FILE, SHEET = "file", "sheet"


def with_declared_rows(loaded: Sequence[Loaded], findings: Findings) -> list[Loaded]:
    """A column that several tables' keywords name need be in only one of them."""
    kept, headers = [], dict[str, None]()
    for table, options in loaded:
        table = _renamed(_with_names(table, options), options)
        options = replace(options, split=_by_header(options.split, table))
        headers |= dict.fromkeys(table.columns)
        table, options = _split(table, options)
        headers |= dict.fromkeys(table.columns)
        kept.append(Loaded(table, replace(options, where=_by_header(options.where, table))))
    named = {
        name: keyword
        for _, options in kept
        for keyword in ("split", "where", "ignore")
        for name in expanded(getattr(options, keyword), list(headers))
    }
    if unknown := [name for name in named if not matching_names(name, list(headers))]:
        raise RatingsError(
            Fault(f"there is no column {name!r}, named in {flag(named[name])}", suggestion(name, headers))
            for name in unknown
        )
    return [Loaded(_without_ignored(table, options), options) for table, options in _where(kept, findings)]


def _by_header(given: Mapping[str, list[str]], table: Table) -> dict[str, list[str]]:
    """Let "item" or "rater" stand for the one column with a usual name for that."""

    def header(name: str) -> str:
        usual = [header for header in table.columns if usual_keyword(header) == name] if name in KEYS else []
        return usual[0] if len(usual) == 1 else name

    return {header(name): values for name, values in given.items()}


def _with_names(table: Table, options: Options) -> Table:
    """Add the name of the file or sheet as a column, if a keyword asks for it and the table has no such column."""
    wanted = set(map(bare, expanded([*options.named_columns, *options.split, *options.where], [])))
    wanted -= set(map(bare, table.columns))
    names = {FILE: table.workbook or table.name, SHEET: table.sheet}
    added = {
        key: constant(name, len(table))
        for key, name in names.items()
        if key in wanted and name and table.file
    }
    return replace(table, columns={**table.columns, **added})


def _renamed(table: Table, options: Options) -> Table:
    headers = list(table.columns)
    new = {found: name for old, name in options.rename.items() for found in matching_names(old, headers)}
    columns = {new.get(header, header): column for header, column in table.columns.items()}
    if len(columns) < len(headers):
        twice = next(
            name for name in columns if sum(new.get(header, header) == name for header in headers) > 1
        )
        raise RatingsError(
            f"{flag('rename')} would head two columns {twice!r}", "Rename the other too.", table.origin
        )
    return replace(table, columns=columns)


def _split(table: Table, options: Options) -> Loaded:
    """Make a column of each field. One that is named after a keyword has that job."""
    columns, jobs = dict(table.columns), dict[str, tuple[str, ...]]()
    for wanted, patterns in options.split.items():
        for header in matching_names(wanted, list(table.columns)):
            source, names = table.columns[header], field_names(patterns)
            if taken := [name for name in names if name in columns and name != header]:
                problem = f"{flag('split')} would make a second column {listed(taken)}"
                raise RatingsError(
                    problem, "Give the field another name, or rename the column.", table.origin
                )
            found = [pattern_fields(patterns, text) for text in source.texts()]
            unmatched = source.rows_with(np.array([fields is None for fields in found], dtype=bool))
            if unmatched.any():
                row = int(unmatched.argmax())
                raise RatingsError(
                    f"{source.cell(row)[:60]!r} in {header!r} does not fit {listed(patterns)} "
                    f"({counted(int(unmatched.sum()), 'row')} in all)",
                    f"Correct the pattern in {flag('split')}, or add a second one.",
                    table.place(row),
                )
            # An id that holds the rater, criterion or run no longer names the item. The rest of it does.
            if {"item", "rater", "criterion", "run"} & set(names) and not all_matching(
                options.named_columns, [header]
            ):
                del columns[header]
                if "case" in names and "item" not in names:
                    jobs["item"] = tuple(name for name in names if name == "case" or name not in KEYS)
            for name in names:
                parts = [(fields or {}).get(name, "") for fields in found]
                columns[name] = replace(source.renamed(parts), kind=None, order=())
            jobs |= {name: (name,) for name in names if name in FIELDS and name not in options.spreads}
    return Loaded(replace(table, columns=columns), replace(options, jobs={**jobs, **options.jobs}))


def _where(loaded: Sequence[Loaded], findings: Findings) -> list[Loaded]:
    kept, n_rows, seen = [], 0, dict[str, None]()
    for table, options in loaded:
        keep = np.ones(len(table), dtype=bool)
        for wanted, values in options.where.items():
            for header in matching_names(wanted, list(table.columns)):
                keep &= _holding(table.columns[header], values)
                seen |= dict.fromkeys(table.columns[header].values[:20].to_pylist())
        n_rows += int((~keep).sum())
        if keep.all() or keep.any():
            kept.append(Loaded(table if keep.all() else table.take(keep), options))
    conditions = listed(
        {f"{name} is {' or '.join(values)}": 0 for _, o in loaded for name, values in o.where.items()}
    )
    if not kept:
        raise RatingsError(f"there is no row where {conditions}", f"The values include {listed(seen)}.")
    if conditions:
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
    return np.array([*marked, "" in exact])[column.codes]


def _without_ignored(table: Table, options: Options) -> Table:
    headers = list(table.columns)
    ignored = all_matching(expanded(options.ignore, headers), headers)
    if not ignored:
        return table
    if len(ignored) == len(headers):
        raise RatingsError(f"{flag('ignore')} leaves no column", "Name fewer.", table.origin)
    return replace(
        table,
        columns={name: column for name, column in table.columns.items() if name not in ignored},
        copies={name: first for name, first in table.copies.items() if name not in ignored},
    )
