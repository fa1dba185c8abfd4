"""Calling the physicians what the study calls them.

Notes from every layer speak of physicians, so the word is changed once, on the finished document.
"""

import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import partial
from typing import Any

from agreement.core import Reference
from agreement.reporting.document import Code, Document, Figure, Number
from agreement.reporting.figures.style import Drawing
from agreement.study import PHYSICIANS, Noun, Results

Rewording = Callable[[str], str]
_WORD = r"(?P<article>\b[Aa] )?(?<!outlying-)\b(?P<initial>[Pp])hysician(?P<plural>s?)\b"


def in_own_words(document: Document, results: Results) -> Document:
    if results.panel_name == PHYSICIANS:
        return document
    reworded: Document = _reworded(document, _rewording(Noun.of(results.panel_name), results.own_words))
    return reworded


def _rewording(noun: Noun, own_words: tuple[str, ...]) -> Rewording:
    """The user's text stays. A name that is the bare word is known only where it stands alone."""
    longer = sorted((one for one in own_words if not re.fullmatch(_WORD, one)), key=len, reverse=True)
    return partial(_reword, noun, set(own_words), re.compile("|".join([*map(re.escape, longer), _WORD])))


def _reword(noun: Noun, own_words: set[str], pattern: re.Pattern[str], words: str) -> str:
    def swap(match: re.Match[str]) -> str:
        if not match["initial"]:
            return match[0]
        word = noun.plural if match["plural"] else noun.singular
        article = (
            f"{match['article'][0]}{'n' if word[0].lower() in 'aeiou' else ''} " if match["article"] else ""
        )
        return article + (word[0].upper() + word[1:] if match["initial"] == "P" else word)

    return words if words in own_words else pattern.sub(swap, words)


def _reworded(part: Any, reword: Rewording) -> Any:
    if isinstance(part, str):
        return reword(part)
    if isinstance(part, list | tuple):
        return tuple(_reworded(one, reword) for one in part)
    if isinstance(part, Figure):
        return replace(part, caption=_reworded(part.caption, reword), draw=partial(_drawn, part.draw, reword))
    if is_dataclass(part) and not isinstance(part, Number | Code | Reference | type):
        return replace(part, **{one.name: _reworded(getattr(part, one.name), reword) for one in fields(part)})
    return part


def _drawn(draw: Callable[[], Drawing], reword: Rewording) -> Drawing:
    from matplotlib.text import Text
    from matplotlib.ticker import FuncFormatter

    drawing = draw()
    for axes in drawing.axes:  # a row's label is set afresh from its formatter at each drawing
        if isinstance(formatter := axes.yaxis.get_major_formatter(), FuncFormatter):
            axes.yaxis.set_major_formatter(lambda *tick, label=formatter: reword(label(*tick)))
    for label in drawing.findobj(Text):
        label.set_text(reword(label.get_text()))
    return drawing
