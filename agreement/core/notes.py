"""Sentences that programs can recognise without reading them."""

from collections.abc import Iterable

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
        The sentence without that opening.

    Examples
    --------
    >>> note = Note("pooled", "Two tasks are pooled.", True)
    >>> note, note.code
    ('Warning: Two tasks are pooled.', 'pooled')
    """

    code: str
    text: str
    is_warning: bool

    def __new__(cls, code: str, text: str, is_warning: bool = False) -> "Note":
        note = super().__new__(cls, _WARNING * is_warning + text)
        note.code, note.text, note.is_warning = code, str(text), is_warning
        return note

    def __reduce__(self) -> tuple[type["Note"], tuple[str, str, bool]]:
        return Note, (self.code, self.text, self.is_warning)


Notes = tuple[Note, ...]


def warning(code: str, text: str) -> Note:
    return Note(code, text, is_warning=True)


def with_code(notes: Iterable[Note], *codes: str) -> Notes:
    return tuple(note for note in notes if note.code in codes)


def without_code(notes: Iterable[Note], *codes: str) -> Notes:
    return tuple(note for note in notes if note.code not in codes)
