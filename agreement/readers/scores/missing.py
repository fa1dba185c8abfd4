"""Cells that hold no score: codes that were declared or that the scores give away, and abstentions."""

from collections.abc import Mapping, Sequence

import numpy as np

from agreement.core import Bools, Fault, Floats, Ints, counted, listed
from agreement.readers.column import Column, from_cells, overwritten
from agreement.readers.findings import Findings
from agreement.readers.headers import flag, folded
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs
from agreement.readers.scores.cells import REASONS, Form, score_texts

USUAL_CODES = (8, 9, 66, 77, 88, 97, 98, 99, 666, 777, 888, 997, 998, 999, 8888, 9998, 9999, 99999)
_ENOUGH = 20
# A level that should hold this many scores is seldom empty by chance, even though an item's scores go together.
_EXPECTED = 6
# The field that marks the cells which held a word that `missing` lists.
_CODED = "coded"


def is_code(column: Column, codes: Sequence[str]) -> Bools:
    """Mark the distinct values that are codes. 99 is also 99.0 and "99 - Unknown"."""
    texts, wanted = score_texts(column), score_texts(from_cells(codes))
    words = set(map(folded, codes))
    as_text = np.array([folded(text) in words for text in texts.text], dtype=bool)
    is_number = ~np.isin(texts.form, (Form.YES_NO, Form.FRACTION))
    marked: Bools = as_text | (is_number & np.isin(texts.number, wanted.number[wanted.form != Form.YES_NO]))
    return marked


def without_codes(column: Column, codes: Sequence[str]) -> Column:
    return column.renamed(np.where(is_code(column, codes), "", column.texts()).tolist()) if codes else column


def recoded(column: Column, recode: Mapping[str, str], findings: Findings) -> Column:
    """Replace cells all at once, so that two values can change places. "" is a blank."""
    if not recode:
        return column
    texts = np.append(column.texts(), recode.get("", ""))
    changed = np.append(np.zeros(column.size, dtype=bool), "" in recode)
    for old, new in recode.items():
        marked = np.append(is_code(column, [old]), False) if old else np.zeros_like(changed)
        texts[marked], changed = new, changed | marked
    findings.note("recoded", f"Recoded {counted(int(changed[column.codes].sum()), 'score')}.")
    return from_cells(texts).take(column.codes)


def islands(numbers: Floats, counts: Ints) -> Bools:
    """Mark the usual codes for "missing" that lie beyond the rest of the scores, however often they occur."""
    usual = np.isin(np.abs(numbers), USUAL_CODES) | (numbers == -1)
    rest = numbers[~usual]
    if len(rest) < 2 or not usual.any():
        return np.zeros(len(numbers), dtype=bool)
    top = rest.max()
    for code in np.sort(numbers[usual]):  # a code that is near the scores is one of them
        if 0 < code - top < max(3, 0.6 * top):
            if _follows_a_gap(code, numbers, counts):
                break
            top = code
    # A scale that goes below zero goes about as far above it.
    is_symmetric = (numbers == -1) & (top == 1) & np.array_equal(np.unique(rest), [0, 1])
    below = (numbers < 0) & (rest.min() >= 0) & ~is_symmetric
    is_clear = (np.abs(numbers) > 9) | (counts.sum() >= _ENOUGH)
    marked: Bools = usual & ((numbers > top) | below) & is_clear & (counts[~usual].sum() >= _ENOUGH / 4)
    return marked


def _follows_a_gap(code: float, numbers: Floats, counts: Ints) -> bool:
    """Tell whether the scores below a code leave just one gap, next to it, where a real level would be used."""
    below = np.unique(numbers[(numbers >= 0) & (numbers < code)])
    if len(below) < 2 or code - below[-1] < 2 or np.diff(below).max() > 1:
        return False
    # On a scale with one peak, a level holds at least about the geometric mean of its neighbours.
    neighbours = counts[(numbers > below[-1] - 1) & (numbers < code)].sum() * counts[numbers >= code].sum()
    return bool(np.sqrt(neighbours) >= _EXPECTED)


def without_absent_scores(rows: LongRows, findings: Findings) -> LongRows:
    score = rows.fields["score"]
    if lists := {layout.missing for layout in rows.layouts} - {()}:
        is_coded = np.zeros(len(rows), dtype=bool)
        for codes in lists:
            in_table = np.array([layout.missing == codes for layout in rows.layouts])[rows.table]
            is_coded |= in_table & score.rows_with(is_code(score, codes))
        coded = score.take(is_coded)
        findings.note(
            "missing-codes",
            f"{counted(len(coded), 'score')} with a code for missing {'was' if len(coded) == 1 else 'were'} "
            "treated as blank.",
            quoted=listed(map(repr, coded.texts())) or listed(code for codes in lists for code in codes),
        )
        is_word = is_coded & score.rows_with(score_texts(score).form == Form.WORD)
        rows = rows.with_fields(**{_CODED: from_cells(["", "yes"]).take(is_word.astype(np.intp))})
        score = overwritten(score, is_coded, "")
    if "abstained" in rows.fields:
        flagged = _abstentions(rows, findings)
        findings.note(
            "abstentions",
            f"The column {rows.headers['abstained']} flags {counted(int(flagged.sum()), 'abstention')}. "
            f"Left out the {counted(int((flagged & score.filled).sum()), 'score')} beside them.",
        )
        score = overwritten(score, flagged, REASONS[Form.ABSTAINED])
    return rows.with_fields(score=score)


def _abstentions(rows: LongRows, findings: Findings) -> Bools:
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


def with_failed_calls(rows: LongRows, roles: Mapping[str, str]) -> LongRows:
    """A word that a judge gave in place of a score, and that ``missing`` lists, is a failed call."""
    if _CODED not in rows.fields:
        return rows
    rater = rows.fields["rater"]
    failed = rows.fields[_CODED].filled & rater.rows_with(
        np.array([roles[name] == "judge" for name in rater.texts()])
    )
    return rows.with_fields(score=overwritten(rows.fields["score"], failed, REASONS[Form.FAILED]))
