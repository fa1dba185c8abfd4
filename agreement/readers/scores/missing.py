"""Cells that are replaced before they are read: recoded ones, codes for "missing", and abstentions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from agreement.core import Bools, Fault, counted, listed
from agreement.readers.column import Column, constant, from_cells, overwritten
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


def recoded(column: Column, recode: Mapping[str, str]) -> tuple[Column, Bools]:
    """Replace cells all at once, so that two values can change places. "" is a blank. Mark the changed rows too."""
    result, changed = column, np.zeros(len(column), dtype=bool)
    for old, new in recode.items():
        marked = column.rows_with(is_code(column, [old])) if old else ~column.filled
        result, changed = overwritten(result, marked, new), changed | marked
    return result, changed


def with_replaced_cells(rows: LongRows, layout: Layout) -> LongRows:
    """Apply ``recode`` and then ``missing``. The fields named after those hold the cells that they touched."""
    if layout.recode:
        score, changed = recoded(rows.fields["score"], layout.recode)
        rows = rows.with_fields(
            score=replace(score, order=()), recode=overwritten(constant("yes", len(rows)), ~changed, "")
        )
    if layout.missing:
        score = without_codes(rows.fields["score"], layout.missing)
        rows = rows.with_fields(score=score, missing=overwritten(rows.fields["score"], score.filled, ""))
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
