"""Names that are each made of two parts, such as ann_safety or Rater1Item2."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from statistics import fmean
from typing import Any

from agreement.core import listed
from agreement.readers.findings import Answers, ask
from agreement.readers.headers import flag, looks_like_rater
from agreement.readers.patterns import pattern_fields

_MOST_NAMES = 200
_JOINTS = re.compile(r"(?=([ _.:/|-]+[^\W\d_]+)\d)|(?<![ _.:/|-])(?=([ _.:/|-]+))|(?<=\d)(?=([^\W\d_]+)\d)")
_OCCASION = re.compile(r"(?i)[\W_]*(t|time|r|round|run|rep|repeat|read|day|session|trial|pass)?[\W_]*\d+")


def grid_answers(names: Sequence[str], of: str = "rater", header: str = "") -> Answers:
    """If most of the names cross two lists of parts, offer the patterns that read them so.

    The names are headers, or else the values under `header`. One part is `of` this field.
    """
    if not 4 <= len(names) <= _MOST_NAMES:
        return {}
    found = [
        joint for name in names[:10] for groups in _JOINTS.findall(name[:80]) for joint in groups if joint
    ]
    # Letters or digits make the last joint the one that counts.
    for joint, kind in product(sorted(dict.fromkeys(found), key=len, reverse=True), ("", ":l", ":d")):
        matches = [pattern_fields(f"{{a}}{joint}{{b{kind}}}", name) for name in names]
        pairs = [(match["a"], match["b"]) for match in matches if match]
        firsts, seconds = Counter(pair[0] for pair in pairs), Counter(pair[1] for pair in pairs)
        crossed = [pair for pair in pairs if firsts[pair[0]] > 1 and seconds[pair[1]] > 1]
        if len(crossed) >= max(4, len(names) / 2, 0.75 * len(firsts) * len(seconds)):
            return {
                reply: {"split": {header: pattern}} if header else {"columns": pattern}
                for reply, pattern in _patterns(list(firsts), joint, list(seconds), kind, of)
            }
    return {}


def _patterns(
    firsts: list[str], joint: str, seconds: list[str], kind: str, of: str
) -> Iterator[tuple[str, str]]:
    leans = fmean(map(looks_like_rater, seconds)) - fmean(map(looks_like_rater, firsts))
    # A part that is named like a rater or a model is the rater, and else no criterion.
    for is_first in [True, False] if leans == 0 else [(leans < 0) == (of == "rater")]:
        own, others = (firsts, seconds) if is_first else (seconds, firsts)
        are_occasions = all(_OCCASION.fullmatch(joint + text if is_first else text) for text in others)
        for key in ("run", "criterion", "system") if are_occasions else ("criterion", "system", "run"):
            first, second = (of, key) if is_first else (key, of)
            if key != of:
                reply = f"Each of {listed(own, 3)} is a {of}, and each of {listed(others, 3)} a {key}"
                yield reply, f"{{{first}}}{joint}{{{second}{kind}}}"


def ask_about_grid(
    names: Sequence[str], of: str, as_they_are: Mapping[str, Any], header: str = "", place: str = ""
) -> None:
    """Ask whether each name is one rater or criterion. The keyword `as_they_are` would say so."""
    if answers := grid_answers(names, of, header):
        ask(
            f"{of}-grid",
            f"is each of {listed(names)} a different {of}? The names cross two lists, such as raters and criteria",
            f"Give their pattern with {flag('split' if header else 'columns')}, "
            f"or name them with {flag(next(iter(as_they_are)))}.",
            {**answers, f"Each is a different {of}": as_they_are},
            place,
        )
