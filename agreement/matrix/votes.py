"""Votes between two systems: their scales, the words that people write for them, and their items.

An item holds its two systems in the order of their names, and a stored vote speaks of that order. The names are
arbitrary, so no estimate may depend on it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from agreement.core import Bools, Floats, Labels, Note, RatingsError, counted
from agreement.matrix.parts import Parts, labels
from agreement.matrix.scale import Scale, labels_of

PLAIN_VOTES = replace(Scale.nominal(["b", "tie", "a"]), is_vote=True)
GRADED_VOTES = replace(
    Scale.nominal(["strongly b", "slightly b", "tie", "slightly a", "strongly a"]), is_vote=True
)
VOTE_WORDS = "Write a, b or tie, the winner's name, or a word such as 'slightly a' or 'strongly b'."

_TIE = re.compile(
    r"(tied?|draw|(both (are )?)?(equal(ly)?|equivalent|(about )?(the )?same)|both( are)?|neither"
    r"|no (preference|difference))"
    r"( (good|bad|both ?(good|bad)))?"
)
_SIGNS = {"a>>b": 2, "a>b": 1, "a=b": 0, "b>a": -1, "b>>a": -2, "=": 0, "b=a": 0}
_SIGNS |= {sign[::-1].replace(">", "<"): lean for sign, lean in _SIGNS.items()}
_SIDES = {"a": 1, "first": 1, "left": 1, "b": -1, "second": -1, "right": -1}
_STRENGTHS = dict.fromkeys(["strongly", "strong", "much", "clearly"], 2) | dict.fromkeys(
    ["slightly", "slight", "somewhat", "weakly"], 1
)
_NOUN = r"model|system|response|answer|output|option|slot"
_FILLER = re.compile(rf"{_NOUN}|the|is|better|prefer(red)?|wins?")


@dataclass(frozen=True)
class Votes:
    """One entry a vote. `lean` runs from -2 to 2, is positive for the system shown first, and NaN if unknown."""

    lean: Floats
    # Whether the vote says how strong it is.
    is_graded: Bools


def read_votes(
    texts: Labels, first: Labels, second: Labels, headers: Sequence[str] = (), are_sides: bool = False
) -> Votes:
    """Read each text as a side, or as the name of its row's winner. `headers` name the two sides too.

    `are_sides` settles it where a system is named like a side.
    """
    code, distinct = pd.factorize(texts)
    by_side, is_graded = np.array([_side(text, headers) for text in distinct], float).reshape(-1, 2)[code].T
    by_name = np.select([texts == first, texts == second], [1.0, -1.0], np.nan)
    for row in np.flatnonzero(np.isnan(by_side) & np.isnan(by_name)):
        names = [first[row].casefold(), second[row].casefold()]
        if names.count(text := texts[row].casefold()) == 1:
            by_name[row] = 1 - 2 * names.index(text)
    if not are_sides:
        marks = _marks(texts, headers)
        by_mark = 1.0 * (marks == _marks(first)) - (marks == _marks(second))
        is_marked = np.isnan(by_name) & (marks != 0) & (by_mark != 0)
        by_name[is_marked] = (by_mark * np.nan_to_num(np.abs(by_side), nan=1))[is_marked]
        if (clashes := (marks * by_name < 0) | (~np.isnan(by_name) & (by_side == 0))).any():
            # Systems are called A and B, say. Just one of the two readings must then fit all the votes.
            as_side, as_name = (marks != 0) | (np.abs(by_side) > 0), ~np.isnan(by_name)
            if (are_sides := bool((as_side >= as_name).all())) == (as_name >= as_side).all():
                raise RatingsError(
                    f"the vote {texts[np.argmax(clashes)]!r} could be a system's name or a side",
                    "For sides, write first and second, or declare them as the scale, as in a,tie,b. For names, "
                    "give the systems names that are unlike sides.",
                )
    is_name = ~np.isnan(by_name) & (np.isnan(by_side) | (not are_sides))
    return Votes(np.where(is_name, by_name, by_side), is_graded > 0)


def _marks(texts: Labels, headers: Sequence[str] = ()) -> Floats:
    """Tell which texts a side and a system could share: "A is better" and "Model A" are 1, B -1, and "2" is -2."""

    def mark(text: str) -> float:
        side = {"1": 1, "2": -1}.get(text) or np.nan_to_num(np.sign(_side(text, ())[0]))
        kind = 3 if re.search(r"(?i)first|second|left|right", text) else 2 if re.search("[12]", text) else 1
        return float(side * kind * (text not in headers))

    code, distinct = pd.factorize(texts)
    return np.array([mark(text) for text in distinct], dtype=float)[code]


def usual_leans(scale: Scale) -> Floats:
    """What each level would mean as a usual word for a vote, or NaN."""
    return np.array([_side(str(level), ())[0] for level in scale.levels], dtype=float)


def lists_votes(scale: Scale) -> bool:
    """Whether every level is a usual word for a vote."""
    return not np.isnan(usual_leans(scale)).any()


def _side(text: str, headers: Sequence[str]) -> tuple[float, bool]:
    if (sign := _SIGNS.get(re.sub(r"[\s\[\]]", "", text.casefold()))) is not None:
        return sign, abs(sign) == 2
    phrase, *named = (" ".join(re.findall(r"[^\W_]+", name.casefold())) for name in (text, *headers))
    if phrase in named:
        return 1 - 2 * named.index(phrase), False
    if _TIE.fullmatch(phrase):
        return 0, False
    phrase = re.sub(rf"\b(?:{_NOUN}) ?([12])\b", lambda match: "ab"[int(match[1]) - 1], phrase)
    words = [word for word in phrase.split() if not _FILLER.fullmatch(word)]
    strengths = [_STRENGTHS[word] for word in words if word in _STRENGTHS]
    sides = [_SIDES[word] for word in words if word in _SIDES]
    if len(sides) != 1 or len(strengths) > 1 or len(words) > 1 + len(strengths):
        return np.nan, False
    return sides[0] * max(strengths, default=1), bool(strengths)


def vote_words(lean: Floats, scale: Scale) -> Labels:
    """Write votes as a scale's levels, with "" where there is none. Plain levels lose the strength."""
    middle = scale.high / 2
    return labels(word or "" for word in labels_of(scale, np.clip(lean, -middle, middle) + middle))


def strengths_dropped(lean: Floats, plain: str) -> Note:
    return Note(
        "votes-made-plain",
        f"The votes of {plain} have no strength, so {counted(int((np.abs(lean) == 2).sum()), 'strong vote')} "
        "count as plain ones.",
    )


def pair_items(question: Labels, first: Labels, second: Labels) -> Labels:
    """Name the item of each question and unordered pair. An id that is such a name already stays."""
    endings = (f": {min(pair)} vs {max(pair)}" for pair in zip(first, second, strict=True))
    return labels(
        name and name.removesuffix(ending) + ending for name, ending in zip(question, endings, strict=True)
    )


def require_scores(parts: Parts, what: str) -> Parts:
    """Refuse an analysis whose result would depend on which system of a pair is called first."""
    if parts.pair:
        raise RatingsError(
            f"{what} needs scores, and these ratings are votes between two systems",
            "Use preference_scores for the systems, and a kappa, nominal or interval alpha, or compare_judge for "
            "agreement.",
        )
    return parts


def has_unnamed(parts: Parts, raters: Labels) -> bool:
    """Whether any of these only numbers the ratings that came with no rater's id."""
    return bool(parts.unnamed) and not set(parts.unnamed).isdisjoint(raters)


def require_named(parts: Parts, raters: Labels, what: str) -> None:
    if has_unnamed(parts, raters):
        raise RatingsError(
            f"{what} needs to know who gave each rating, and some have no rater", "Add their ids."
        )
