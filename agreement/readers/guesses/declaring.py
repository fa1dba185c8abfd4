"""The keywords that leave nothing to guess."""

from collections.abc import Iterable, Mapping
from typing import Any

from agreement.core import Guess, Note

# The keywords whose guesses a warning disputes, by its code. To declare one would silence the warning.
_DISPUTES = {
    "llm-on-panel": ("panel",),
    "adjudicated-on-panel": ("panel",),
    "doubtful-rater": ("raters", "panel"),
    "doubtful-criterion": ("criteria",),
}


def disputed(guesses: Iterable[Guess], notes: Iterable[Note]) -> list[Guess]:
    """Return the guesses that a warning speaks against, which only the user may declare."""
    keywords = {keyword for note in notes for keyword in _DISPUTES.get(note.code, ())}
    return [guess for guess in guesses if guess.keyword in keywords]


def declaring(guesses: Iterable[Guess], given: Mapping[str, Any]) -> dict[str, Any]:
    """Add each guess's keyword to those that were given."""
    keywords = dict(given)
    for guess in guesses:
        before, value = keywords.get(guess.keyword), guess.value
        if isinstance(before, Mapping) and isinstance(value, Mapping):
            value = {**before, **value}
        elif isinstance(before, list) and guess.keyword in ("missing", "totals"):
            value = list(dict.fromkeys([*before, *value]))
        keywords[guess.keyword] = value
    # Columns are renamed before they are looked for.
    renamed = keywords.get("rename", {})
    for key in {"raters", "criteria"} & set(keywords):
        keywords[key] = [renamed.get(name, name) for name in keywords[key]]
    return keywords
