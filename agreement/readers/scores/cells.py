"""What the text in a score cell says, before any scale is applied."""

import re
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa

from agreement.core import Bools, Floats, Ints, Labels
from agreement.readers.column import Column
from agreement.readers.headers import folded

_ABSTENTION = (
    r"((cannot|can[ _]not|can['’]?t|unable[ _]to|could[ _]not|couldn't)[ _]"
    r"(judge|assess|rate|score|grade|tell|evaluate|determine|say)"
    r"|abstain(ed|s)?|abstention|not[ _](assessable|gradable|applicable)|ungradable|skip(ped)?)"
)
_YES_NO = dict.fromkeys(
    ["no", "n", "false", "not met", "not_met", "unmet", "falsch", "faux"], 0
) | dict.fromkeys(["yes", "y", "true", "met", "wahr", "vrai"], 1)
_DECIMAL = r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)"
_MONTH = (
    r"(jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])"
    r"(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
)
# What stands between a number and its label.
_LABEL_MARK = r" ?(?:[-–—:=)(]|\.(?= )|(?<=\.) ) ?"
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
NO_SCORE = (Form.MISSING, *REASONS)
# The first pattern that matches the whole of a folded text gives its form.
_PATTERNS = [
    (form, re.compile(pattern))
    for form, pattern in (
        (Form.MISSING, r"n/?a|n\.a\.?|#n/a|<na>|nan|null|none|\\n|missing|blank|\(blank\)|-{1,3}|[–—.?]"),
        (Form.YES_NO, "|".join(_YES_NO)),
        (Form.ABSTAINED, rf"{_ABSTENTION}\.*"),
        (Form.FAILED, "call failed|failed call"),
        (Form.GROUPED, r"(?P<number>[-+]?[1-9][0-9]{0,2},[0-9]{3})"),
        (Form.NUMBER, rf"(?!.*,)(?P<number>{_DECIMAL}(e[-+]?[0-9]{{1,3}})?)"),
        (Form.COMMA, rf"(?P<number>{_DECIMAL}(e[-+]?[0-9]{{1,3}})?)"),
        (Form.PERCENT, rf"(?P<number>{_DECIMAL}) ?%"),
        (Form.DATE, r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([ t].*)?|\d{1,2}:\d\d:\d\d"),
        (Form.DATE, rf"\d{{1,2}}[-/. ]+{_MONTH}\.?([-/ ]\d{{2,4}})?|{_MONTH}[-/ ]\d{{1,4}}(,? \d{{4}})?"),
        (Form.FRACTION, rf"(?P<number>{_DECIMAL}) ?(/|out of|of) ?(?P<denominator>{_DECIMAL})"),
        (Form.FORMULA, "=.*"),
        (Form.BROKEN, rf"#[a-z/0]+[!?]|#+|[-+]?inf(inity)?|{_DECIMAL} ?([-–;|&]|, |or|to|and) ?{_DECIMAL}"),
        (
            Form.ABSTAINED,
            rf"{_DECIMAL}{_LABEL_MARK}({_ABSTENTION}|n/?a)\)?|({_ABSTENTION}|n/?a) ?\({_DECIMAL}\)",
        ),
        (Form.LABELLED, rf"(?P<number>{_DECIMAL}){_LABEL_MARK}(?!or |to |maybe )(?P<label>[^\W\d].*?)\)?"),
        (Form.LABELLED, rf"(?P<label>[^\W\d][^()]*?) ?\((?P<number>{_DECIMAL})\)"),
    )
]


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
    plain = column.matches(r"^-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?$")
    form = np.zeros(len(text), dtype=np.int8)
    number, denominator = np.full((2, len(text)), np.nan)
    label = np.full(len(text), "", dtype=object)
    number[plain] = np.asarray(column.values.filter(plain).cast(pa.float64()))
    for index in np.flatnonzero(~plain):
        form[index], number[index], denominator[index], label[index] = _parse(text[index])
    form[np.isinf(number)] = Form.BROKEN
    return ScoreTexts(text, form, number + 0.0, denominator, label)


def has_form(column: Column, *forms: Form) -> Bools:
    """Mark the rows whose text has one of these forms."""
    return column.rows_with(np.isin(score_texts(column).form, forms))


def yes_or_no(text: str) -> int | None:
    return _YES_NO.get(folded(text))


def as_flag(text: str) -> int | None:
    """Read a yes or no that may also be written as 1 or 0."""
    return {"0": 0, "1": 1}.get(text, yes_or_no(text))


def _parse(original: str) -> tuple[Form, float, float, str]:
    # A half is spelled out first: folding would run its digits into the whole number's.
    text = folded(re.sub(r" ?½", ".5", original)).replace("−", "-")
    text = re.sub(r"""^'(?=[-+\d])|^="(.*)"$""", r"\1", text)  # how spreadsheets keep a number as text
    for form, pattern in _PATTERNS if len(original) <= _LONGEST_PARSED else ():
        if match := pattern.fullmatch(text):
            found = match.groupdict()
            number, denominator = (
                float(found.get(key, "nan").replace(",", ".")) for key in ("number", "denominator")
            )
            return form, _YES_NO.get(text, number), denominator, found.get("label", "")
    return Form.WORD, np.nan, np.nan, ""
