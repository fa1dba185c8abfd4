"""The value of each distinct score text on one scale."""

import math
import re
from dataclasses import dataclass, field, replace

import numpy as np

from agreement.core import Bools, Floats, Ints, RatingsError, listed
from agreement.matrix import Scale, nearest_level, on_scale
from agreement.readers.headers import flag, folded
from agreement.readers.scores.cells import NO_SCORE, NUMERIC, Form, ScoreTexts, yes_or_no
from agreement.readers.scores.inferred_scale import numeric_scale, strays
from agreement.readers.scores.missing import islands

_DATE_SERIALS = (36526, 55000)  # the years 2000 to 2050, as a spreadsheet counts days
_MOST_LABELS = 1000
# Beyond this a float cannot tell whole numbers apart, and squares of squares soon overflow.
_LARGEST = 1e15
_DASHES = str.maketrans("–—−", "---")
_DATE = (
    "is a date: a spreadsheet turns entries such as 4/5 or 3-4 into dates",
    "Format the column as text and type the score again.",
)


@dataclass
class ScoreValues:
    """`form` is what each text was taken for, and `problems` holds a problem and a fix for the bad ones."""

    scale: Scale
    value: Floats
    form: Ints
    problem: Ints
    problems: list[tuple[str, str]] = field(default_factory=list)

    def refuse(self, marked: Bools, problem: str, fix: str) -> None:
        """A text keeps the first problem found with it."""
        if (marked := marked & (self.problem < 0)).any():
            self.problem[marked], self.value[marked] = len(self.problems), np.nan
            self.problems.append((problem, fix))


def read_values(texts: ScoreTexts, counts: Ints, scale: Scale | None, top: float) -> ScoreValues:
    """Read the texts on the scale, inferring one if there is none. `top` is the largest stated maximum."""
    if scale is not None:
        return _on_words(texts, scale) if scale.has_words else _on_numbers(texts, counts, scale, top)
    words, numbers = texts.form == Form.WORD, np.isin(texts.form, NUMERIC)
    yes_no = texts.form == Form.YES_NO
    # Beside a plus, a minus is a level.
    if any(re.fullmatch(r"\d?\++|\+/?-|±", text) for text in texts.text[words]):
        words = words | np.array([set(label_key(text)) == {"-"} for text in texts.text])
    if words.any() and counts[words | yes_no].sum() > counts[numbers].sum():
        return _infer_words(texts, counts, words | yes_no)
    return _on_numbers(texts, counts, None, top)


def label_key(text: str) -> str:
    return folded(text.replace("_", " ")).translate(_DASHES).removesuffix(".") or text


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
    used = np.unique(result.value[np.isfinite(result.value)])
    if result.problems and len(used) > 1:  # what was refused is no level, even when its rows are skipped
        result.scale = Scale.nominal([result.scale.levels[int(index)] for index in used])
        result.value = np.where(np.isfinite(result.value), np.searchsorted(used, result.value), np.nan)
    return result


def _is_typo(rare: str, common: str) -> bool:
    """One letter added, dropped, changed or swapped. "Grade A" beside "Grade B" is none."""
    if (
        rare == common
        or min(len(rare), len(common)) < 3
        or re.search(r"[\d+-]|\b\w\b|\b[iv]+$", rare + " " + common)
    ):
        return False
    shortened = [
        {word, *(word[:i] + word[i + 1 :] for i in range(len(word)))} for word in (rare[:50], common[:50])
    ]
    return bool(shortened[0] & shortened[1]) and (rare[0] == common[0] or len(rare) < len(common))


def _on_words(texts: ScoreTexts, scale: Scale) -> ScoreValues:
    levels = [str(level) for level in scale.levels]
    position = {label_key(level): index for index, level in enumerate(levels)}
    position_of_answer = {yes_or_no(level): index for index, level in enumerate(levels)}
    position_of_answer.pop(None, None)
    result = ScoreValues(
        scale, np.full(len(texts.text), np.nan), texts.form.copy(), np.full(len(texts.text), -1)
    )
    for index, text in enumerate(texts.text):
        found = levels.index(text) if text in levels else position.get(label_key(text))
        if found is not None:
            result.form[index] = Form.NUMBER if text in levels else Form.WORD
        elif texts.form[index] == Form.LABELLED:
            found = position.get(label_key(texts.label[index]))
        elif texts.form[index] == Form.YES_NO:
            found = position_of_answer.get(int(texts.number[index]))
            result.form[index] = Form.WORD
        result.value[index] = np.nan if found is None else found
    unread = np.isnan(result.value) & ~np.isin(result.form, NO_SCORE)
    result.refuse(unread & (texts.form == Form.DATE), *_DATE)
    result.refuse(unread, f"is not one of {listed(levels)}", f"Correct it, or {_declare()} to include it.")
    return result


def _on_numbers(texts: ScoreTexts, counts: Ints, scale: Scale | None, top: float) -> ScoreValues:
    form, number = texts.form, texts.number
    result = ScoreValues(scale or Scale.interval(0, 1), number.copy(), form, np.full(len(form), -1))
    if (form != Form.NUMBER).any():
        _refuse_unclear(result, texts, scale)
    result.refuse(np.abs(number) > _LARGEST, "is too large to be a score", "Correct it, or use larger units.")
    serial = (number >= _DATE_SERIALS[0]) & (number <= _DATE_SERIALS[1])
    fractions = form == Form.FRACTION
    if scale is None:
        good = np.flatnonzero(np.isfinite(result.value))
        stray = np.zeros(len(form), dtype=bool)
        stray[good] = islands(number[good], counts[good])
        good = good[~stray[good]]
        stray[good] = strays(number[good], counts[good])
        stray &= ~((number >= 0) & (number <= top))
        if len(good) and serial[good].all() and np.ptp(number[good]) < 366:
            stray = serial
        result.refuse(stray & serial, *_DATE)
        result.refuse(
            stray,
            "lies far from the other scores",
            f"{_if_a_code()} Otherwise correct it, or {_declare()}.",
        )
        stated = top
        if fractions.any() and math.isnan(top):
            stated = texts.denominator[fractions][counts[fractions].argmax()]
            result.refuse(
                fractions & (texts.denominator != stated),
                f"is not out of {stated:g}, as others are",
                _own_maxima(),
            )
        result.scale = numeric_scale(number[np.isfinite(result.value)], stated if stated < 1e9 else math.nan)
    scale = result.scale
    if math.isnan(top):  # otherwise each row's denominator is checked against its own maximum
        result.refuse(
            fractions & (texts.denominator != scale.high),
            f"is not out of {scale.high:g}, the top of the scale",
            _own_maxima(),
        )
    if (form == Form.YES_NO).any() and not (scale.low == 0 and scale.high == 1):
        result.refuse(form == Form.YES_NO, f"is a yes or no among scores on {scale}", "Write it as a number.")
    off = np.isfinite(result.value) & ~on_scale(scale, np.where(np.isfinite(number), number, np.nan))
    if off.any():
        ends = f"{scale.low:g}..{scale.high:g}"
        result.refuse(off & serial & (scale.high < 1000), *_DATE)
        result.refuse(
            off & (number > scale.low) & (number < scale.high) & (scale.kind == "ordinal"),
            f"lies between the levels of the scale {scale}",
            f'Correct it, or declare "{ends} by 0.5" for half points or "interval {ends}" for any number.',
        )
        result.refuse(
            off,
            f"is not on the scale {scale}",
            f"{_if_a_code()} Otherwise correct it, or declare a wider scale.",
        )
    if scale.levels == (0, 1) and (form == Form.YES_NO).any():
        said = {
            number[index]: texts.text[index] for index in np.argsort(counts) if form[index] == Form.YES_NO
        }
        result.scale = replace(scale, words=(said.get(0, "No"), said.get(1, "Yes")))
    if scale.kind != "interval":
        result.value = nearest_level(scale, result.value)
    return result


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
    plain = texts.number[form == Form.NUMBER]
    result.refuse(
        (form == Form.PERCENT) & bool(((plain > 0) & (plain < 1)).any()),
        "stands among shares such as 0.5",
        "Write all the scores one way.",
    )
    has_commas = (form == Form.COMMA).any()
    if scale is None or scale.high >= 1000:
        unclear = (form == Form.GROUPED) & ~has_commas
        if has_commas:
            unclear |= np.array([len(text.partition(".")[2]) == 3 and text[0] != "0" for text in texts.text])
        result.refuse(
            unclear & np.isin(form, (Form.NUMBER, Form.GROUPED)),
            "could have a decimal mark or a thousands separator",
            f"Write it without a thousands separator, or {_declare()}.",
        )


def _declare() -> str:
    return f"declare the scale with {flag('scale')}"


def _if_a_code() -> str:
    return f"If it is a code for no score, name it with {flag('missing')}."


def _own_maxima() -> str:
    return f"Write the score alone, or give each item's maximum with {flag('max_score')}."
