"""One rater on one item more than once: runs, and duplicates."""

import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from agreement.core import Bools, Fault, Floats, Guess, Ints, counted
from agreement.readers.column import NOT_AVAILABLE, Column, combined, from_cells, stacked, varies
from agreement.readers.findings import Answers, Findings, question
from agreement.readers.headers import flag
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options

_POLICIES = {
    "Keep the first score": {"duplicates": "first"},
    "Keep the last score": {"duplicates": "last"},
    "Keep all, as repeats": {"duplicates": "runs"},
}


def with_runs(rows: LongRows, options: Options, findings: Findings) -> LongRows:
    """Give every row a run label, in counting order, if any row has one."""
    if "run" not in rows.fields:
        return rows
    run, rater, item = (rows.fields[key] for key in ("run", "rater", "item"))
    header = rows.headers["run"]
    fields = {key: column for key, column in rows.fields.items() if key != "run"}
    headers = {key: name for key, name in rows.headers.items() if key != "run"}
    if not run.size:
        return replace(rows, fields=fields, headers=headers)
    is_guess = any("run" in layout.guessed for layout in rows.layouts)
    if is_guess and run.filled.all() and not varies(run, item.codes):
        findings.guesses = [guess for guess in findings.guesses if guess.keyword != "run"]
        findings.guess(Guess(f"the column {header} is no run", "it never varies within an item", "run", ""))
        findings.note(
            "run-is-attribute",
            f"{header} never varies within an item, so it is an item attribute and not the run.",
        )
        return replace(rows, fields=fields, headers=headers, others={**rows.others, header: run})

    names = sorted(run.texts(), key=_counting_order)
    if not run.filled.all():
        has_labels = np.bincount(rater.codes[run.filled], minlength=rater.size) > 0
        # Beside a rater's named runs, a blank tells one from the rest.
        if has_labels[rater.codes[~run.filled]].any():
            names.insert(0, "1" if "1" not in names else "(blank)")
        findings.note(
            "blank-runs", f"{counted(int((~run.filled).sum()), 'score')} with no run took the run {names[0]}."
        )
    ordered = stacked([from_cells(names), run])
    return rows.with_fields(run=Column(np.maximum(ordered.codes[len(names) :], 0), ordered.values))


def _counting_order(label: str) -> list[tuple[int, str]]:
    return [(len(piece), piece) if piece.isdigit() else (0, piece) for piece in re.split(r"(\d+)", label)]


def settle_duplicates(
    rows: LongRows, value: Floats, options: Options, findings: Findings
) -> tuple[LongRows, Bools]:
    """Apply the policy. Return the rows, renumbered into runs if it says so, and which of them to keep."""
    keys = [rows.fields[key] for key in ("item", "criterion", "rater", "run") if key in rows.fields]
    keep = np.ones(len(rows), dtype=bool)
    if not _any_repeat(keys):
        return rows, keep
    cell, first = combined(*(key.codes for key in keys))
    later = first[cell] != np.arange(len(rows))
    item = rows.fields["item"]
    nameless = item.rows_with(item.matches(NOT_AVAILABLE))
    if (nameless & later).any():
        lines = np.unique(rows.row[nameless] * len(rows.tables) + rows.table[nameless])
        row = int(nameless.argmax())
        problem = f"{len(lines):,} rows have no id: they say {item.cell(row)!r}"
        findings.bad_row(Fault(problem, "Give each its id, or remove them.", rows.place(row)))
        keep, later = ~nameless, later & ~nameless
    extra = counted(int(later.sum()), "repeated score")
    if options.duplicates == "runs":
        if "run" in rows.fields:
            findings.fault(
                f'{extra} within a run cannot be numbered by duplicates="runs"', 'Use "first" or "last".'
            )
        number = pd.Series(cell).groupby(cell).cumcount().to_numpy()
        findings.note("duplicates-as-runs", f"Numbered {extra} as further runs, in the order of the rows.")
        return rows.with_fields(run=from_cells(range(1, number.max() + 2)).take(number)), keep
    if options.duplicates != "error":
        findings.note(
            "duplicates-dropped",
            f"Only the {options.duplicates} of a rater's scores for an item was kept, which left out {extra}.",
        )
        return rows, keep & ~pd.Index(cell).duplicated("first" if options.duplicates == "first" else "last")

    fix, answers = _duplicate_fix(rows, cell, later)

    def describe(row: int) -> Fault:
        item, rater, score = (rows.fields[key] for key in ("item", "rater", "score"))
        earlier = int(first[cell[row]])
        on = f" on {rows.fields['criterion'].cell(row)[:60]}" if "criterion" in rows.fields else ""
        problem = (
            f"{rater.cell(row)} scored item {item.cell(row)[:60]}{on} twice: "
            f"{score.cell(row)[:60]!r} here and {score.cell(earlier)[:60]!r} in {rows.place(earlier)}"
        )
        return question("duplicates", problem, fix, answers, rows.place(row))

    # When skipping, a plain copy leaves the first standing. Of two different scores, neither is kept.
    disputed = np.zeros(len(first), dtype=bool)
    disputed[cell[later & (value != value[first[cell]])]] = True
    findings.bad_rows(np.flatnonzero(later), describe)
    findings.n_bad_rows += int(disputed.sum())
    return rows, keep & ~later & ~disputed[cell]


def _any_repeat(keys: list[Column]) -> bool:
    if (n_cells := math.prod(key.size for key in keys)) >= 2**63:
        return len(combined(*(key.codes for key in keys))[1]) < len(keys[0])
    cell: Ints = keys[0].codes.astype(np.int32 if n_cells < 2**31 else np.int64)
    for key in keys[1:]:
        cell *= key.size
        cell += key.codes
    cell.sort()
    return bool((cell[1:] == cell[:-1]).any())


def _duplicate_fix(rows: LongRows, cell: np.ndarray, later: Bools) -> tuple[str, Answers]:
    """Point to a column that tells the repeats apart, if there is one."""
    candidates = {
        **({rows.headers["case"]: rows.fields["case"]} if "case" in rows.headers else {}),
        **rows.others,
    }
    for header, column in list(candidates.items())[:50]:
        few_values = column.size <= len(rows) / 2 and later.sum() > 1
        if few_values and len(combined(cell, column.codes)[1]) == len(rows):
            item = [*rows.layouts[0].chosen.get("item", ()), header]
            return (
                f"The column {header!r} tells them apart: add it to {flag('item')}, or name it with "
                f"{flag('criterion')} or {flag('run')}."
            ), {
                f"Each {header} is another item": {"item": item},
                f"Each {header} is a criterion": {"criterion": header},
                f"Each {header} is a repeat": {"run": header},
            }
    policy = f'choose {flag("duplicates")} "first", "last" or "runs"'
    layout = rows.layouts[rows.table[np.argmax(later)]]
    if "order" in rows.fields and "rater" not in layout.chosen and not layout.wide:
        return (
            f"A file with no column of raters counts as one rater's. If its votes name no rater, set {flag('rater')} "
            f'to "", and name each judge\'s file with {flag("judges")}. Otherwise {policy}.'
        ), _POLICIES
    if later.mean() > 1 / 5 and later.sum() >= 5:  # so many are no slip
        return (
            "If these are different raters, items or criteria, a column must say so: name it with "
            f"{flag('rater')}, {flag('item')} or {flag('criterion')}. Only if one rater did score the same "
            f"thing again, {policy}."
        ), _POLICIES
    return f"Remove one, name the column of repeats with {flag('run')}, or {policy}.", _POLICIES
