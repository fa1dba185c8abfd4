"""Ids for records that come without any."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count


def digest(*texts: str, length: int = 12) -> str:
    """Name some texts by their content, whatever a CSV did to their spaces and line ends."""
    content = "\x1f".join(" ".join(text.split()) for text in texts)
    return hashlib.sha256(content.encode(errors="replace")).hexdigest()[:length]


def occurrences(names: Iterable[str]) -> list[int]:
    """Say which use of its name each is, from 1."""
    counters: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
    return [next(counters[name]) for name in names]


def numbered(names: Iterable[str]) -> list[str]:
    """Mark the second and later uses of a name with #2, #3 and so on."""
    names = list(names)
    return [
        name if use == 1 else f"{name}#{use}" for name, use in zip(names, occurrences(names), strict=True)
    ]
