"""What a study calls the raters on its panel.

Text that can reach a report takes the word from `noun`, as in ``f"two {noun.physicians}' scores"``. Codes and the
keys of results do not.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Noun(NamedTuple):
    singular: str
    plural: str

    @classmethod
    def of(cls, name: str) -> "Noun":
        """Take "therapist" or "therapists"; or both forms of an irregular noun, as "midwife/midwives"."""
        singular, _, plural = map(str.strip, name.partition("/"))
        singular = singular if plural else singular.removesuffix("s")
        return cls(singular, plural or f"{singular}s")


_PANEL = ContextVar("panel", default=Noun.of("physicians"))  # noqa: B039  # a tuple is immutable


@contextmanager
def calling_the_panel(name: str | None) -> Iterator[None]:
    """Use this word for the panel's raters in all that is worded inside the block."""
    token = _PANEL.set(Noun.of(name or "physicians"))
    try:
        yield
    finally:
        _PANEL.reset(token)


def capitalised(words: str) -> str:
    """Unlike `str.capitalize`, keep the rest as it is, as in "ICU nurses"."""
    return words[:1].upper() + words[1:]


class _Forms:
    """Each attribute is named after its default value."""

    physician = property(lambda self: _PANEL.get().singular)
    physicians = property(lambda self: _PANEL.get().plural)
    a_physician = property(
        lambda self: f"{'an' if self.physician[:1].lower() in 'aeiou' else 'a'} {self.physician}"
    )
    Physician = property(lambda self: capitalised(self.physician))
    Physicians = property(lambda self: capitalised(self.physicians))
    A_physician = property(lambda self: capitalised(self.a_physician))


noun = _Forms()
