"""What the text in a score cell says, before any scale is applied."""

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa

from agreement.core import Floats, Ints, Labels
from agreement.readers.column import Column
from agreement.readers.headers import folded

PLAIN_NUMBER = r"^-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?$"
MISSING_WORDS = frozenset(
    {"na", "n/a", "n.a.", "n.a", "#n/a", "<na>", "nan", "null", "none", "\\n", "missing", "blank", "(blank)"}
    | {"-", "--", "---", "–", "—", ".", "?"}
)
_ABSTENTION = re.compile(
    r"(cannot|can not|can't|can’t|cant|unable to|could not|couldn't) "
    r"(judge|assess|rate|score|grade|tell|evaluate|determine|say)"
    r"|abstain(ed|s)?|abstention|not (assessable|gradable|applicable)|ungradable|skip(ped)?"
)
_FAILURES = ("call failed", "failed call")
_YES_NO = {
    word: value
    for value, words in enumerate(
        ["no,n,false,not met,not_met,unmet,falsch,faux", "yes,y,true,met,wahr,vrai"]
    )
    for word in words.split(",")
}
_DECIMAL = r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)"
_MONTH = (
    r"(jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])"
    r"(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
)
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}}([ t].*)?|\d{{1,2}}[-/. ]+{_MONTH}\.?([-/ ]\d{{2,4}})?"
    rf"|{_MONTH}[-/ ]\d{{1,4}}(,? \d{{4}})?|\d{{1,2}}:\d\d:\d\d"
)
_FRACTION = re.compile(rf"({_DECIMAL}) ?(?:/|out of|of) ?({_DECIMAL})")
_TWO_NUMBERS = re.compile(rf"{_DECIMAL} ?(?:[-–;|&]|, |or|to|and) ?{_DECIMAL}")
_NUMBER_FIRST = re.compile(
    rf"(?P<number>{_DECIMAL}) ?(?:[-–—:=)(]|\.(?= )|(?<=\.) ) ?(?!or |to |maybe )(?P<label>[^\W\d].*?)\)?"
)
_NUMBER_LAST = re.compile(rf"(?P<label>[^\W\d][^()]*?) ?\((?P<number>{_DECIMAL})\)")
_LONGEST_PARSED = 500


class Form(IntEnum):
    NUMBER = 0  # 4, 4.0
    COMMA = 1  # 4,5
    GROUPED = 2  # 1,234: a decimal comma or a thousands separator
    FRACTION = 3  # 4/5
    LABELLED = 4  # 4 - Good
    YES_NO = 5
    WORD = 6
    MISSING = 7
    ABSTAINED = 8
    FAILED = 9
    DATE = 10
    BROKEN = 11  # a spreadsheet error, or two numbers
    FORMULA = 12
    PERCENT = 13  # 80%


NUMERIC = (Form.NUMBER, Form.COMMA, Form.GROUPED, Form.FRACTION, Form.LABELLED, Form.PERCENT)
REASONS = {Form.ABSTAINED: "abstained", Form.FAILED: "call failed"}


@dataclass(frozen=True)
class ScoreTexts:
    """One entry for each distinct text."""

    text: Labels
    form: Ints
    number: Floats
    denominator: Floats
    # The "good" of "4 - Good".
    label: Labels

    def take(self, values: Ints) -> "ScoreTexts":
        return ScoreTexts(*(array[values] for array in vars(self).values()))


def score_texts(column: Column) -> ScoreTexts:
    """Parse each distinct value of a column."""
    text = column.texts()
    plain = column.matches(PLAIN_NUMBER)
    form = np.zeros(len(text), dtype=np.intp)
    number, denominator = np.full((2, len(text)), np.nan)
    label = np.full(len(text), "", dtype=object)
    number[plain] = np.asarray(column.values.filter(plain).cast(pa.float64()))
    for index in np.flatnonzero(~plain):
        form[index], number[index], denominator[index], label[index] = _parse(text[index])
    form[np.isinf(number)] = Form.BROKEN
    return ScoreTexts(text, form, number + 0.0, denominator, label)


def yes_or_no(text: str) -> int | None:
    return _YES_NO.get(folded(text))


def _parse(original: str) -> tuple[Form, float, float, str]:
    nan = np.nan
    if len(original) > _LONGEST_PARSED:
        return Form.WORD, nan, nan, ""
    # A half is spelled out first: folding would run its digits into the whole number's.
    text = folded(re.sub(r" ?½", ".5", original)).replace("−", "-")
    text = re.sub(r"""^'(?=[-+\d])|^="(.*)"$""", r"\1", text)  # how spreadsheets keep a number as text
    if text in MISSING_WORDS:
        return Form.MISSING, nan, nan, ""
    if text in _YES_NO:
        return Form.YES_NO, _YES_NO[text], nan, ""
    if _ABSTENTION.fullmatch(text.replace("_", " ").rstrip(".")):
        return Form.ABSTAINED, nan, nan, ""
    if text in _FAILURES:
        return Form.FAILED, nan, nan, ""
    if re.fullmatch(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}", text):
        return Form.GROUPED, _number(text), nan, ""
    if re.fullmatch(_DECIMAL + r"(e[-+]?[0-9]{1,3})?", text):
        return Form.COMMA if "," in text else Form.NUMBER, _number(text), nan, ""
    if match := re.fullmatch(rf"({_DECIMAL}) ?%", text):
        return Form.PERCENT, _number(match[1]), nan, ""
    if _DATE.fullmatch(text):
        return Form.DATE, nan, nan, ""
    if match := _FRACTION.fullmatch(text):
        return Form.FRACTION, _number(match[1]), _number(match[2]), ""
    if text.startswith("="):
        return Form.FORMULA, nan, nan, ""
    if re.fullmatch(r"#[a-z/0]+[!?]|#+|[-+]?inf(inity)?", text) or _TWO_NUMBERS.fullmatch(text):
        return Form.BROKEN, nan, nan, ""
    if match := _NUMBER_FIRST.fullmatch(text) or _NUMBER_LAST.fullmatch(text):
        if _ABSTENTION.fullmatch(match["label"]) or match["label"] in ("n/a", "na"):  # "9 - Cannot judge"
            return Form.ABSTAINED, nan, nan, ""
        return Form.LABELLED, _number(match["number"]), nan, match["label"]
    return Form.WORD, nan, nan, ""


def _number(text: str) -> float:
    return float(text.replace(",", "."))


NO_SCORE = (Form.MISSING, Form.ABSTAINED, Form.FAILED)
