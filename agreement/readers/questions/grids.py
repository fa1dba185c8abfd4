"""Names that are each made of two parts, such as ann_safety or Rater1Item2."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from agreement.core import Answer, listed
from agreement.readers.headers import looks_like_rater
from agreement.readers.patterns import pattern_fields

_MOST_NAMES = 200
_JOINTS = re.compile(r"(?=([ _.:/|-]+[^\W\d_]+)\d)|(?<![ _.:/|-])(?=([ _.:/|-]+))|(?<=\d)(?=([^\W\d_]+)\d)")
_OCCASION = re.compile(r"(?i)[\W_]*(t|time|r|round|run|rep|repeat|read|day|session|trial|pass)?[\W_]*\d+")


def grid_answers(names: Sequence[str], keyword: str, header: str = "", of: str = "rater") -> list[Answer]:
    """If most of the names cross two lists of parts, offer the patterns that read them so.

    `keyword` is "columns" for headers, or "split" for the values under `header`. One part is `of` this field.
    """
    if not 4 <= len(names) <= _MOST_NAMES:
        return []
    found = [
        joint for name in names[:10] for groups in _JOINTS.findall(name[:80]) for joint in groups if joint
    ]
    for joint in sorted(dict.fromkeys(found), key=len, reverse=True):
        for kind in ("", ":l", ":d"):  # letters or digits, which make the last joint the one that counts
            matches = [pattern_fields(f"{{a}}{joint}{{b{kind}}}", name) for name in names]
            pairs = [(match["a"], match["b"]) for match in matches if match]
            firsts, seconds = Counter(pair[0] for pair in pairs), Counter(pair[1] for pair in pairs)
            crossed = [pair for pair in pairs if firsts[pair[0]] > 1 and seconds[pair[1]] > 1]
            if len(crossed) >= max(4, len(names) / 2, 0.75 * len(firsts) * len(seconds)):
                patterns = _patterns(list(firsts), joint, list(seconds), kind, of)
                return [
                    Answer(reply, {keyword: {header: pattern} if header else pattern})
                    for reply, pattern in patterns
                ]
    return []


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
