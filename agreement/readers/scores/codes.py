"""Codes that stand for no score: those that were declared, and those that the scores give away."""

from collections.abc import Mapping, Sequence

import numpy as np

from agreement.core import Bools, Floats, Ints, counted
from agreement.readers.column import Column, from_cells
from agreement.readers.findings import Findings
from agreement.readers.headers import folded
from agreement.readers.scores.cells import Form, score_texts

USUAL_CODES = (8, 9, 66, 77, 88, 97, 98, 99, 666, 777, 888, 997, 998, 999, 8888, 9998, 9999, 99999)
_ENOUGH = 20
# A level that should hold this many scores is seldom empty by chance, even though an item's scores go together.
_EXPECTED = 6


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
