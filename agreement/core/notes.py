"""Sentences that programs can recognise without reading them, and the catalogue of their codes."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from agreement.core.nouns import noun

Severity = Literal["note", "warning", "caution", "refusal"]
Place = Literal["summary", "verdict", "section", "sensitivity", "methods", "provenance", "terminal"]

_WARNING = "Warning: "


class Note(str):
    """A sentence about a result. Its wording may change between releases, and its `code` does not.

    Attributes
    ----------
    code : str
        The kind of note, such as ``"pooled"``.
    is_warning : bool
        Whether the result can mislead a reader who misses it. The sentence then opens with "Warning: ".
    text : str
        What was found, without that opening, the quoted cells and the advice.
    quoted : str
        The ids, cells and file names that the note cites, if any. They follow the text, after a colon. A report
        never holds them.
    advice : str
        What the user can do about it, if anything. It ends the note, and a manuscript leaves it out.

    Examples
    --------
    >>> note = Note("pooled", "Two tasks are pooled.", True, "Split them.")
    >>> note, note.code, note.text
    ('Warning: Two tasks are pooled. Split them.', 'pooled', 'Two tasks are pooled.')
    >>> note = Note("over-maximum", "2 scores exceed the maximum.", quoted="MRN-17, MRN-80")
    >>> note, note.text
    ('2 scores exceed the maximum: MRN-17, MRN-80.', '2 scores exceed the maximum.')
    """

    code: str
    text: str
    is_warning: bool
    advice: str
    quoted: str

    def __new__(
        cls, code: str, text: str, is_warning: bool = False, advice: str = "", quoted: str = ""
    ) -> "Note":
        found = f"{text.removesuffix('.')}: {quoted}." if quoted else text
        opening = _WARNING if is_warning else ""
        note = super().__new__(cls, f"{opening}{found} {advice}" if advice else opening + found)
        note.code, note.text, note.is_warning, note.advice = code, str(text), is_warning, advice
        note.quoted = quoted
        return note

    def __reduce__(self) -> tuple[type["Note"], tuple[str, str, bool, str, str]]:
        return Note, (self.code, self.text, self.is_warning, self.advice, self.quoted)


Notes = tuple[Note, ...]


class Entry(NamedTuple):
    """A row of notes.csv. docs/reference/notes.md explains the columns."""

    severity: str
    shown: str
    verbatim: bool
    meaning: str


CATALOGUE = {
    row["code"]: Entry(row["severity"], row["shown"], row["verbatim"] == "yes", row["meaning"])
    for row in csv.DictReader(Path(__file__).with_suffix(".csv").read_text(encoding="utf-8").splitlines())
}


def codes(*, severity: Severity | None = None, shown: Place | None = None) -> tuple[str, ...]:
    """Return the codes of this severity, or those that a report shows in this place."""
    return tuple(
        code for code, entry in CATALOGUE.items() if entry.severity == severity or entry.shown == shown
    )


def meaning(code: str) -> str:
    """Return what a code means. For a caution that is a noun phrase, which suits a cell and a sentence in any tense."""
    said = CATALOGUE[code].meaning if code in CATALOGUE else code
    # The manual prints the catalogue as it is, so that holds no placeholder.
    return re.sub("physicians?", lambda word: getattr(noun, word[0]), said)


def warning(code: str, text: str, advice: str = "", quoted: str = "") -> Note:
    return Note(code, text, is_warning=True, advice=advice, quoted=quoted)


def with_code(notes: Iterable[Note], *codes: str) -> Notes:
    return tuple(note for note in notes if note.code in codes)


def without_code(notes: Iterable[Note], *codes: str) -> Notes:
    return tuple(note for note in notes if note.code not in codes)
