"""Names that are each made of two parts, such as ann_safety or Rater1Item2."""

import re
from collections import Counter
from collections.abc import Sequence

from agreement.core import Answer, listed
from agreement.readers.headers import looks_like_rater
from agreement.readers.patterns import pattern_fields

_MOST_NAMES = 200
_JOINTS = re.compile(r"(?=([ _.:/-]+[^\W\d_]+)\d)|(?<![ _.:/-])(?=([ _.:/-]+))|(?<=\d)(?=([^\W\d_]+)\d)")
_OCCASION = re.compile(r"(?i)[\W_]*(t|time|r|round|run|rep|repeat|read|day|session|trial|pass)?[\W_]*\d+")


def grid_answers(names: Sequence[str], keyword: str, header: str = "") -> list[Answer]:
    """If most of the names cross two lists of parts, offer the patterns that read them so.

    `keyword` is "columns" for headers, or "split" for the values under `header`.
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
                return _answers(list(firsts), joint, list(seconds), kind, keyword, header)
    return []


def _answers(
    firsts: list[str], joint: str, seconds: list[str], kind: str, keyword: str, header: str
) -> list[Answer]:
    leans = sum(map(looks_like_rater, seconds)) / len(seconds) - sum(map(looks_like_rater, firsts)) / len(
        firsts
    )
    answers = []
    for is_rater_first in [True, False] if leans == 0 else [leans < 0]:
        raters, others = (firsts, seconds) if is_rater_first else (seconds, firsts)
        are_occasions = all(_OCCASION.fullmatch(joint + text if is_rater_first else text) for text in others)
        for key in ("run", "criterion", "system") if are_occasions else ("criterion", "system", "run"):
            first, second = ("rater", key) if is_rater_first else (key, "rater")
            pattern = f"{{{first}}}{joint}{{{second}{kind}}}"
            reply = f"The raters are {listed(raters, 3)}, and each of {listed(others, 3)} is a {key}"
            answers.append(Answer(reply, {keyword: {header: pattern} if header else pattern}))
    return answers
