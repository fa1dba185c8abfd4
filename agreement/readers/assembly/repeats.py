"""One rater on one item more than once: runs, and duplicates."""

import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from agreement.core import Bools, Fault, Guess, Ints, counted
from agreement.readers.column import NOT_AVAILABLE, combined, from_cells, varies
from agreement.readers.findings import Answers, Findings, question
from agreement.readers.headers import flag
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options

_POLICIES = {
    "Keep the first score": {"duplicates": "first"},
    "Keep the last score": {"duplicates": "last"},
    "Keep all, as repeats": {"duplicates": "runs"},
}


def with_runs(rows: LongRows, findings: Findings) -> LongRows:
    """Give every row a run label, in counting order, if any row has one."""
    run, rater = rows.fields.get("run"), rows.fields["rater"]
    if run is None or not run.size:
        return rows.without("run")
    header, is_guess = rows.headers["run"], any("run" in layout.guessed for layout in rows.layouts)
    if is_guess and run.filled.all() and not varies(run, rows.fields["item"].codes):
        findings.withdraw("run")
        findings.guess(Guess(f"the column {header} is no run", "it never varies within an item", "run", ""))
        findings.note(
            "run-is-attribute",
            f"{header} never varies within an item, so it is an item attribute and not the run.",
        )
        return replace(rows.without("run"), others={**rows.others, header: run})
    names = sorted(run.texts(), key=_counting_order)
    # Beside a rater's named runs, a blank tells one from the rest.
    if np.isin(rater.codes[~run.filled], rater.codes[run.filled]).any():
        names.insert(0, "1" if "1" not in names else "(blank)")
    if n_blank := int((~run.filled).sum()):
        findings.note("blank-runs", f"{counted(n_blank, 'score')} with no run took the run {names[0]}.")
    return rows.with_fields(
        run=from_cells(names).take(run.per_row(pd.Index(names).get_indexer(pd.Index(run.texts())), 0))
    )


def _counting_order(label: str) -> list[tuple[int, str]]:
    return [(len(piece), piece) if piece.isdigit() else (0, piece) for piece in re.split(r"(\d+)", label)]


def without_duplicates(rows: LongRows, options: Options, findings: Findings) -> LongRows:
    """Apply the policy for a rater's second score of an item."""
    keys = rows.codes("item", "criterion", "rater", "run")
    if not _may_repeat(keys):
        return rows
    cell, first = combined(*keys)
    later, item = first[cell] != np.arange(len(rows)), rows.fields["item"]
    nameless = item.rows_with(item.matches(NOT_AVAILABLE))
    if (nameless & later).any():
        row = int(nameless.argmax())
        problem = f"{rows.n_lines(nameless):,} rows have no id: they say {item.cell(row)!r}"
        findings.bad_row(Fault(problem, "Give each its id, or remove them.", rows.place(row)))
        return without_duplicates(rows.take(~nameless), options, findings)
    extra = counted(int(later.sum()), "repeated score")
    if options.duplicates == "runs":
        if "run" in rows.fields:
            findings.fault(
                f'{extra} within a run cannot be numbered by duplicates="runs"', 'Use "first" or "last".'
            )
        number = pd.Series(cell).groupby(cell).cumcount().to_numpy()
        findings.note("duplicates-as-runs", f"Numbered {extra} as further runs, in the order of the rows.")
        return rows.with_fields(run=from_cells(range(1, number.max() + 2)).take(number))
    if options.duplicates != "error":
        findings.note(
            "duplicates-dropped",
            f"Only the {options.duplicates} of a rater's scores for an item was kept, which left out {extra}.",
        )
        return rows.take(~pd.Index(cell).duplicated(options.duplicates))
    fix, answers = _duplicate_fix(rows, cell, later)

    def describe(row: int) -> Fault:
        rater, score, earlier = rows.fields["rater"], rows.fields["score"], int(first[cell[row]])
        on = f" on {rows.fields['criterion'].cell(row)[:60]}" if "criterion" in rows.fields else ""
        problem = (
            f"{rater.cell(row)} scored item {item.cell(row)[:60]}{on} twice: "
            f"{score.cell(row)[:60]!r} here and {score.cell(earlier)[:60]!r} in {rows.place(earlier)}"
        )
        return question("duplicates", problem, fix, answers, rows.place(row))

    # When skipping, a plain copy leaves the first standing. Of two different scores, neither is kept.
    disputed = np.unique(cell[later & (rows.numbers["score"] != rows.numbers["score"][first[cell]])])
    findings.bad_rows(np.flatnonzero(later), describe)
    findings.n_bad_rows += len(disputed)
    return rows.take(~later & ~np.isin(cell, disputed))


def _may_repeat(keys: list[Ints]) -> bool:
    """Sorting is quicker than hashing, and most files have no repeats."""
    shape = [int(codes.max(initial=0)) + 1 for codes in keys]
    if math.prod(shape) >= 2**63:
        return len(combined(*keys)[1]) < len(keys[0])
    cell = np.sort(np.ravel_multi_index(keys, shape).astype(np.min_scalar_type(math.prod(shape))))
    return bool((cell[1:] == cell[:-1]).any())


def _duplicate_fix(rows: LongRows, cell: Ints, later: Bools) -> tuple[str, Answers]:
    """Point to a column that tells the repeats apart, if there is one."""
    case = {rows.headers["case"]: rows.fields["case"]} if "case" in rows.headers else {}
    for header, column in list({**case, **rows.others}.items())[:50] if later.sum() > 1 else ():
        if column.size <= len(rows) / 2 and len(combined(cell, column.codes)[1]) == len(rows):
            return (
                f"The column {header!r} tells them apart: add it to {flag('item')}, or name it with "
                f"{flag('criterion')} or {flag('run')}."
            ), {
                f"Each {header} is another item": {"item": [*rows.layouts[0].chosen.get("item", ()), header]},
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
