"""What a message calls a reading option: a keyword and a flag for programs, and a label in the web app."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_LABELS: ContextVar[Mapping[str, str] | None] = ContextVar("labels", default=None)


@contextmanager
def labelled(labels: Mapping[str, str]) -> Iterator[None]:
    """Word the messages made meanwhile for the web app, whose controls have these labels."""
    before = _LABELS.set(labels)
    try:
        yield
    finally:
        _LABELS.reset(before)


def option_name(keyword: str) -> str:
    labels = _LABELS.get()
    return f"{keyword}=" if labels is None else f"“{labels.get(keyword, keyword)}”"


def for_programs(words: str) -> str:
    """Give a piece of a message that the web app leaves out, such as an example of a command."""
    return words if _LABELS.get() is None else ""
