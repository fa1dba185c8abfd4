"""Cells that are replaced before they are read: recoded ones, codes for "missing", and abstentions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from agreement.core import Bools, Fault, counted, listed
from agreement.readers.column import Column, from_cells, overwritten
from agreement.readers.findings import Findings
from agreement.readers.headers import flag, folded
from agreement.readers.layout import Layout
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs
from agreement.readers.scores.cells import REASONS, Form, has_form, score_texts


def is_code(column: Column, codes: Sequence[str]) -> Bools:
    """Mark the distinct values that are codes. 99 is also 99.0 and "99 - Unknown"."""
    texts, wanted = score_texts(column), score_texts(from_cells(codes))
    as_text = pd.Index(map(folded, texts.text)).isin(map(folded, codes))
    is_number = ~np.isin(texts.form, (Form.YES_NO, Form.FRACTION))
    return np.logical_or(
        as_text, is_number & np.isin(texts.number, wanted.number[wanted.form != Form.YES_NO])
    )


def without_codes(column: Column, codes: Sequence[str]) -> Column:
    return overwritten(column, column.rows_with(is_code(column, codes)), "") if codes else column


def with_replaced_cells(rows: LongRows, layout: Layout) -> LongRows:
    """Apply ``recode`` and then ``missing``. The fields named after those are filled where they changed a cell."""
    original = score = rows.fields["score"]
    changed = np.zeros(len(rows), dtype=np.intp)
    # Each entry looks at the original cells, so that two values can change places. "" is a blank.
    for old, new in layout.recode.items():
        marked = original.rows_with(is_code(original, [old])) if old else ~original.filled
        score, changed[marked] = replace(overwritten(score, marked, new), order=()), 1
    if layout.recode:
        rows = rows.with_fields(score=score, recode=from_cells(["", "yes"]).take(changed))
    if layout.missing:
        kept = without_codes(score, layout.missing)
        rows = rows.with_fields(score=kept, missing=overwritten(score, kept.filled, ""))
    return rows


def without_absent_scores(rows: LongRows, findings: Findings) -> LongRows:
    """Count the replaced cells of all the tables, and blank the scores beside an abstention."""
    if "recode" in rows.fields:
        findings.note("recoded", f"Recoded {counted(int(rows.fields['recode'].filled.sum()), 'score')}.")
    if coded := rows.fields.get("missing"):
        count = int(coded.filled.sum())
        findings.note(
            "missing-codes",
            f"{counted(count, 'score')} with a code for missing {'was' if count == 1 else 'were'} treated as blank.",
            quoted=listed(map(repr, coded.texts()))
            or listed({code: 0 for layout in rows.layouts for code in layout.missing}),
        )
    if "abstained" not in rows.fields:
        return rows
    score, column = rows.fields["score"], rows.fields["abstained"]
    texts = score_texts(column)
    yes = column.rows_with(
        (texts.number == 1) | (texts.form == Form.ABSTAINED) | column.matches("(?i)^(x|checked)$")
    )
    no = column.rows_with(
        (texts.number == 0) | (texts.form == Form.MISSING) | column.matches("(?i)^unchecked$")
    )
    fix = f"Write yes or no there, or name another column with {flag('abstained')}" + for_programs(
        ", or '' for none"
    )
    findings.bad_rows(
        np.flatnonzero(column.filled & ~yes & ~no),
        lambda row: Fault(
            f"{column.cell(row)[:60]!r} does not say whether the rater abstained", f"{fix}.", rows.place(row)
        ),
    )
    findings.note(
        "abstentions",
        f"The column {rows.headers['abstained']} flags {counted(int(yes.sum()), 'abstention')}. "
        f"Left out the {counted(int((yes & score.filled).sum()), 'score')} beside them.",
    )
    return rows.with_fields(score=overwritten(score, yes, REASONS[Form.ABSTAINED]))


def with_failed_calls(rows: LongRows, roles: Mapping[str, str]) -> LongRows:
    """A word that a judge gave in place of a score, and that ``missing`` lists, is a failed call."""
    if "missing" not in rows.fields:
        return rows
    by_judge = rows.fields["rater"].isin(name for name, role in roles.items() if role == "judge")
    failed = by_judge & has_form(rows.fields["missing"], Form.WORD)
    return rows.with_fields(score=overwritten(rows.fields["score"], failed, REASONS[Form.FAILED]))
