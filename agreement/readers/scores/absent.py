"""Taking out the scores that the user says are none: codes, and rows flagged as abstentions."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from agreement.core import Fault, counted, listed
from agreement.readers.column import BLANK, Column, from_cells, stacked
from agreement.readers.findings import Findings
from agreement.readers.headers import flag
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs
from agreement.readers.scores.cells import REASONS, Form, score_texts
from agreement.readers.scores.codes import is_code

# The field that marks the cells which held a word that `missing` lists.
_CODED = "coded"


def without_absent_scores(rows: LongRows, findings: Findings) -> LongRows:
    score = rows.fields["score"]
    if lists := {layout.missing for layout in rows.layouts} - {()}:
        is_coded = np.zeros(len(rows), dtype=bool)
        for codes in lists:
            in_table = np.array([layout.missing == codes for layout in rows.layouts])[rows.table]
            is_coded |= in_table & score.rows_with(is_code(score, codes))
        coded = score.take(is_coded)
        found = listed(map(repr, coded.texts())) or listed(code for codes in lists for code in codes)
        were = "was" if len(coded) == 1 else "were"
        findings.note(
            "missing-codes",
            f"{counted(len(coded), 'score')} with a code for missing {were} treated as blank.",
            quoted=found,
        )
        is_word = is_coded & score.rows_with(score_texts(score).form == Form.WORD)
        rows = rows.with_fields(**{_CODED: from_cells(["", "yes"]).take(is_word.astype(np.intp))})
        score = replace(score, codes=np.where(is_coded, BLANK, score.codes)).take(slice(None))
    if "abstained" in rows.fields:
        flagged = _flagged(rows, findings)
        both = stacked([score, from_cells(["abstained"])])
        findings.note(
            "abstentions",
            f"The column {rows.headers['abstained']} flags {counted(int(flagged.sum()), 'abstention')}. "
            f"Left out the {counted(int((flagged & score.filled).sum()), 'score')} beside them.",
        )
        score = Column(np.where(flagged, both.codes[-1], both.codes[:-1]), both.values, order=score.order)
        score = score.take(slice(None))
    return rows.with_fields(score=score)


def with_failed_calls(rows: LongRows, roles: Mapping[str, str]) -> LongRows:
    """A word that a judge gave in place of a score, and that ``missing`` lists, is a failed call."""
    if _CODED not in rows.fields:
        return rows
    rater, score = rows.fields["rater"], rows.fields["score"]
    failed = rows.fields[_CODED].filled & rater.rows_with(
        np.array([roles[name] == "judge" for name in rater.texts()])
    )
    both = stacked([score, from_cells([REASONS[Form.FAILED]])])
    codes = np.where(failed, both.codes[-1], both.codes[:-1])
    return rows.with_fields(score=Column(codes, both.values, order=score.order).take(slice(None)))


def _flagged(rows: LongRows, findings: Findings) -> np.ndarray:
    column = rows.fields["abstained"]
    texts = score_texts(column)
    yes = (texts.number == 1) | (texts.form == Form.ABSTAINED) | column.matches("(?i)^(x|checked)$")
    no = (texts.number == 0) | (texts.form == Form.MISSING) | column.matches("(?i)^unchecked$")
    none = for_programs(", or '' for none")
    fix = f"Write yes or no there, or name another column with {flag('abstained')}{none}."
    findings.bad_rows(
        np.flatnonzero(column.rows_with(~yes & ~no)),
        lambda row: Fault(
            f"{column.cell(row)[:60]!r} does not say whether the rater abstained", fix, rows.place(row)
        ),
    )
    return column.rows_with(yes)
