"""The value of each distinct score text on one scale."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agreement.core import Bools, Fault, Floats, Ints, RatingsError, listed
from agreement.matrix import Scale, nearest_level, on_scale
from agreement.readers.headers import deletions, flag, folded
from agreement.readers.scores.cells import NO_SCORE, NUMERIC, Form, ScoreTexts, yes_or_no
from agreement.readers.scores.inferred_scale import missing_codes, numeric_scale, outliers

_DATE_SERIALS = (36526, 55000)  # the years 2000 to 2050, as a spreadsheet counts days
_MOST_LABELS = 1000
# Beyond this a float cannot tell whole numbers apart, and squares of squares soon overflow.
_LARGEST = 1e15
_DATE = (
    "is a date: a spreadsheet turns entries such as 4/5 or 3-4 into dates",
    "Format the column as text and type the score again.",
)


@dataclass
class ScoreValues:
    """For each text: its value, the form that it was taken for, and its `Fault` or None."""

    scale: Scale
    value: Floats
    form: Ints
    fault: NDArray[Any]

    def refuse(self, marked: Bools, problem: str, fix: str) -> None:
        """A text keeps the first problem found with it."""
        marked = marked & pd.isna(self.fault)
        self.fault[marked], self.value[marked] = Fault(problem, fix), np.nan


def read_values(texts: ScoreTexts, counts: Ints, scale: Scale | None, top: float) -> ScoreValues:
    """Read the texts on the scale, inferring one if there is none. `top` is the largest stated maximum."""
    if scale is not None:
        return _on_words(texts, scale) if scale.has_words else _on_numbers(texts, counts, scale, top)
    words = texts.form == Form.WORD
    # Beside a plus, a minus is a level.
    if any(re.fullmatch(r"\d?\++|\+/?-|±", text) for text in texts.text[words]):
        words |= np.array([set(label_key(text)) == {"-"} for text in texts.text])
    labels = words | (texts.form == Form.YES_NO)
    if words.any() and counts[labels].sum() > counts[np.isin(texts.form, NUMERIC)].sum():
        return _infer_words(texts, counts, labels)
    return _on_numbers(texts, counts, None, top)


def label_key(text: str) -> str:
    return re.sub("[–—−]", "-", folded(text.replace("_", " "))).removesuffix(".") or text


def _infer_words(texts: ScoreTexts, counts: Ints, words: Bools) -> ScoreValues:
    commonest_last = np.flatnonzero(words)[np.argsort(-counts[words], kind="stable")[::-1]]
    spelling = {label_key(text): text for text in texts.text[commonest_last]}
    if len(spelling) > _MOST_LABELS:
        raise RatingsError(
            f"the scores are {len(spelling):,} different texts, such as {texts.text[words][0][:40]!r}",
            f"Name the score column with {flag('score')}, or {_declare()}.",
        )
    levels = [spelling[key] for key in sorted(spelling, key=lambda key: (not key.startswith("-"), key))]
    result = _on_words(texts, Scale.nominal(levels if len(levels) > 1 else [*levels, f"not {levels[0]}"]))
    result.refuse(
        np.array([folded(text) in ("none", "missing") for text in texts.text]),
        "could be a level or a missing score",
        f"If it is a level, {_declare()} and list it. {_if_a_code()}",
    )
    for common in np.flatnonzero(words & (counts >= 10))[:20]:
        rare = words & (counts * 10 <= counts[common]) & (counts <= 3)
        rare[rare] = [_is_typo(label_key(text), label_key(texts.text[common])) for text in texts.text[rare]]
        result.refuse(rare, f"may be {texts.text[common]!r} misspelt", f"Correct it, or {_declare()}.")
    # What was refused is no level, even when its rows are skipped.
    if 1 < len(used := np.unique(result.value[np.isfinite(result.value)])) < len(levels):
        result.scale = Scale.nominal([levels[int(index)] for index in used])
        result.value = np.where(np.isfinite(result.value), np.searchsorted(used, result.value), np.nan)
    return result


def _is_typo(rare: str, common: str) -> bool:
    """One letter added, dropped, changed or swapped. "Grade A" beside "Grade B" is none."""
    return (
        rare != common
        and min(len(rare), len(common)) >= 3
        and not re.search(r"[\d+-]|\b\w\b|\b[iv]+$", f"{rare} {common}")
        and (rare[0] == common[0] or len(rare) < len(common))
        and bool(deletions(rare) & deletions(common))
    )


def _on_words(texts: ScoreTexts, scale: Scale) -> ScoreValues:
    levels = [str(level) for level in scale.levels]
    position = {label_key(level): index for index, level in enumerate(levels)}
    position_of_answer = {yes_or_no(level): index for index, level in enumerate(levels)}
    result = ScoreValues(
        scale, np.full(len(texts.text), np.nan), texts.form.copy(), np.full(len(texts.text), None)
    )
    for index, text in enumerate(texts.text):
        if text in levels:
            result.value[index], result.form[index] = levels.index(text), Form.NUMBER
        elif label_key(text) in position:
            result.value[index], result.form[index] = position[label_key(text)], Form.WORD
        elif texts.form[index] == Form.YES_NO:
            result.value[index], result.form[index] = (
                position_of_answer.get(yes_or_no(text), np.nan),
                Form.WORD,
            )
        elif texts.form[index] == Form.LABELLED:
            result.value[index] = position.get(label_key(texts.label[index]), np.nan)
    unread = np.isnan(result.value) & ~np.isin(result.form, NO_SCORE)
    result.refuse(unread & (texts.form == Form.DATE), *_DATE)
    result.refuse(unread, f"is not one of {listed(levels)}", f"Correct it, or {_declare()} to include it.")
    return result


def _on_numbers(texts: ScoreTexts, counts: Ints, declared: Scale | None, top: float) -> ScoreValues:
    form, number = texts.form, texts.number
    result = ScoreValues(declared or Scale.interval(0, 1), number.copy(), form, np.full(len(form), None))
    _refuse_unclear(result, texts, declared)
    is_serial = (number >= _DATE_SERIALS[0]) & (number <= _DATE_SERIALS[1])
    fractions, out_of = form == Form.FRACTION, top
    if declared is None:
        stray = _far_from_the_rest(result.value, counts, is_serial, top)
        result.refuse(stray & is_serial, *_DATE)
        result.refuse(
            stray, "lies far from the other scores", f"{_if_a_code()} Otherwise correct it, or {_declare()}."
        )
        if fractions.any() and math.isnan(top):
            out_of = texts.denominator[fractions][counts[fractions].argmax()]
        good = np.isfinite(result.value) & ~(fractions & (texts.denominator != out_of) & math.isnan(top))
        result.scale = numeric_scale(number[good], out_of if out_of < 1e9 else math.nan)
    scale = result.scale
    # With stated maxima, each row's denominator is checked against its own.
    result.refuse(
        fractions & (texts.denominator != scale.high) & math.isnan(top),
        f"is not out of {scale.high:g}, the top of the scale",
        f"Write the score alone, or give each item's maximum with {flag('max_score')}.",
    )
    yes_no, ends = form == Form.YES_NO, f"{scale.low:g}..{scale.high:g}"
    result.refuse(
        yes_no & (ends != "0..1"), f"is a yes or no among scores on {scale}", "Write it as a number."
    )
    off = np.isfinite(result.value) & ~on_scale(scale, result.value)
    result.refuse(off & is_serial & (scale.high < 1000), *_DATE)
    result.refuse(
        off & (number > scale.low) & (number < scale.high) & (scale.kind == "ordinal"),
        f"lies between the levels of the scale {scale}",
        f'Correct it, or declare "{ends} by 0.5" for half points or "interval {ends}" for any number.',
    )
    result.refuse(
        off, f"is not on the scale {scale}", f"{_if_a_code()} Otherwise correct it, or declare a wider scale."
    )
    if scale.levels == (0, 1) and yes_no.any():
        said = {number[index]: texts.text[index] for index in np.argsort(counts) if yes_no[index]}
        result.scale = replace(scale, words=(said.get(0, "No"), said.get(1, "Yes")))
    if scale.kind != "interval":
        result.value = nearest_level(scale, result.value)
    return result


def _far_from_the_rest(value: Floats, counts: Ints, is_serial: Bools, top: float) -> Bools:
    """Mark codes for "missing", typing errors, and all the numbers if they are days of one year."""
    stray = np.zeros(len(value), dtype=bool)
    for find in (missing_codes, outliers):
        rest = np.isfinite(value) & ~stray
        stray[rest] = find(value[rest], counts[rest])
    if rest.any() and is_serial[rest].all() and np.ptp(value[rest]) < 366:
        return is_serial
    return stray & ~((value >= 0) & (value <= top))


def _refuse_unclear(result: ScoreValues, texts: ScoreTexts, scale: Scale | None) -> None:
    form = texts.form
    result.refuse(form == Form.DATE, *_DATE)
    result.refuse(
        form == Form.BROKEN,
        "is not one number",
        f"Type the one score that was meant. If cells list several labels, give {flag('multi_label')}.",
    )
    result.refuse(
        form == Form.FORMULA,
        "is a formula with no result",
        "Open the file in a spreadsheet program and save it.",
    )
    result.refuse(
        form == Form.WORD,
        "is not a number",
        f'Correct it, or write "cannot judge" for an abstention. {_if_a_code()} If the scores are words, {_declare()}.',
    )
    has_shares = ((form == Form.NUMBER) & (texts.number > 0) & (texts.number < 1)).any()
    result.refuse(
        (form == Form.PERCENT) & has_shares,
        "stands among shares such as 0.5",
        "Write all the scores one way.",
    )
    unclear = form == Form.GROUPED
    if (form == Form.COMMA).any():  # then the comma is the decimal mark, and 1.234 is in doubt
        unclear = (form == Form.NUMBER) & [
            bool(re.fullmatch(r"(?!0)[^.]*\....", text)) for text in texts.text
        ]
    result.refuse(
        unclear & (scale is None or scale.high >= 1000),
        "could have a decimal mark or a thousands separator",
        f"Write it without a thousands separator, or {_declare()}.",
    )
    result.refuse(
        np.abs(texts.number) > _LARGEST, "is too large to be a score", "Correct it, or use larger units."
    )


def _declare() -> str:
    return f"declare the scale with {flag('scale')}"


def _if_a_code() -> str:
    return f"If it is a code for no score, name it with {flag('missing')}."
