"""Patterns such as "{rater}_t{run}", in which ``*`` stands for any text."""

from collections.abc import Iterable
from functools import lru_cache

import parse

from agreement.core import RatingsError

# Matching backtracks over each field, so free text is not tried.
_LONGEST = 500


def _any_text(text: str) -> str:
    return text


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> parse.Parser:
    try:
        parser = parse.compile(pattern.replace("*", "{:any}"), {"any": parse.with_pattern(".*?")(_any_text)})
        parser.parse("")  # the library compiles its expression on first use
    except (ValueError, KeyError, NotImplementedError):
        parser = None
    if (
        parser is None
        or pattern.count("{") != pattern.count("}")
        or not all(map(str.isidentifier, parser.named_fields))
    ):
        raise RatingsError(
            f"cannot read the pattern {pattern!r}",
            "Write each field as one word in braces, as in {rater}_{criterion}, and * for any text.",
        )
    return parser


def field_names(patterns: Iterable[str]) -> list[str]:
    """Name the fields of any of the patterns."""
    return list(dict.fromkeys(name for pattern in patterns for name in _compiled(pattern).named_fields))


def pattern_fields(patterns: str | Iterable[str], text: str) -> dict[str, str] | None:
    """Return the fields of the first pattern that matches the whole text, whatever its letter case."""
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if len(text) <= _LONGEST and isinstance(match := _compiled(pattern).parse(text), parse.Result):
            return {name: str(value).strip() for name, value in match.named.items()}
    return None
