"""Reading a score out of a reply. In doubt there is no score: a wrong one would pass unnoticed."""

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from agreement.matrix import Level, Scale, on_scale

CUT_OFF, OFF_SCALE, REFUSED, UNREADABLE = "cut off", "off the scale", "refused", "unreadable"

_VERDICTS = {"met": 1, "yes": 1, "true": 1, "not met": 0, "not_met": 0, "unmet": 0, "no": 0, "false": 0}
_JSON_KEYS = ("final_score", "total_score", "score", "rating", "grade", "verdict", "criteria_met", "met")
_NUMBER = r"[-+]?(?:[0-9]{1,12}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})"
_LABEL = r"(?:bond |r-idea )?(?:score|rating|grade|verdict)(?: ?\([^()\n]{1,30}\))? ?[:=]\s{0,4}"
_STARTS = r"(?:^[-\d.)]{0,3} ?|(?<=[.!?;] ))"
# What may not follow a score: the rest of a number or word, a range, a sum, a second choice, 3+ or 3-.
_NOT_THE_END = re.compile(
    r"\w|[.,][0-9]| ?%| ?(?:[-–—+*/=~]|\.\.|or |to )\s?[0-9]|[/-]\w| or |\+|-(?![^.\n])", re.IGNORECASE
)
_QUOTED = re.compile(r"""\"[^"\n]*"|“[^”\n]*”|(?<!\w)'[^'\n]*'(?!\w)|^ ?>.*$""", re.MULTILINE)
_HAS_LABEL = re.compile(
    r"(?:score|rating|grade|verdict)\W{0,3}(?:[:=>]|is |of )|\[\[|\[RESULT", re.IGNORECASE
)
_REFUSAL = re.compile(
    r"\b(?:I(?:['’]m| am) (?:sorry|unable|not able)|I (?:can['’]?t|cannot|won['’]t|decline))\b"
)

# The markers around a model's reasoning, which may hold a draft of the score.
_TAG = r"(?:\w+:)?(?:think|thinking|thought|thoughts|reasoning|analysis|scratchpad)"
_OPENS = [
    rf"<{_TAG}>|\[THINK\]|◁think▷|<\|START_THINKING\|>|<\|begin_of_thought\|>",
    r"<unused94>|<\|channel>",  # MedGemma, Gemma 4
    r"<\|channel\|>(?:analysis|commentary)|\A(?-i:analysis(?=[A-Z]))",  # gpt-oss, with and without its tokens
]
_CLOSES = [
    rf"</{_TAG}>|\[/THINK\]|◁/think▷|<\|END_THINKING\|>|<\|end_of_thought\|>|\[BEGIN FINAL RESPONSE\]",
    r"<unused95>|<channel\|>",
    r"<\|channel\|>final(?:\s?<\|constrain\|>\w+)?<\|message\|>|assistantfinal",
]
_MARKER = re.compile(f"(?P<opens>{'|'.join(_OPENS)})|{'|'.join(_CLOSES)}", re.IGNORECASE)
_CONTROL_TOKEN = re.compile(r"<\|\w+\|>")


# How plainly a piece of text gives the score.
_IN_PASSING, _LABELLED, _FINAL = range(3)
_OPENINGS = [
    (rank, re.compile(pattern, re.IGNORECASE | re.MULTILINE))
    for rank, pattern in [
        (_FINAL, rf"\b(?:final|total|overall) (?:{_LABEL}|(?:score|rating) (?:is|of) |answer ?: ?)"),
        (_FINAL, r"\[RESULT\]:?\s{0,4}"),  # Prometheus
        (_LABELLED, rf"{_STARTS}(?:my )?{_LABEL}"),
        (_LABELLED, r"^(?:score|rating|verdict)\n{1,2}"),
        (_LABELLED, r"<(?:score|rating)>\s{0,4}|\[\[|\\boxed\{"),
        (_IN_PASSING, r"(?-i:\b[a-z]+,? Score: ?)"),
        (_IN_PASSING, r"\b(?:the|my) (?:score|rating|verdict) is:? "),
        (
            _IN_PASSING,
            r"\bI(?: would|['’]d| will)? (?:give|assign|award) [\w ]{0,20}?(?:score|rating) of ",
        ),
    ]
]


@dataclass(frozen=True)
class Parsed:
    """A score, or the reason for none."""

    score: Level | None = None
    reason: str | None = None
    detail: str | None = None


def parse_reply(reply: str, scale: Scale, response: str = "") -> Parsed:
    """Read the score of a finished reply. A score that only echoes the graded `response` is not the judge's.

    Examples
    --------
    >>> parse_reply("Lists 2 of the red flags. Score: 4/5", Scale.parse("0..5")).score
    4
    >>> parse_reply("Score: 7", Scale.parse("0..5")).reason
    'off the scale'
    """
    if (text := final_answer(reply)) is None:
        return Parsed(reason=CUT_OFF, detail="the reply ends while the model is thinking")
    if may_quote_a_marker(reply, response):
        return Parsed(
            reason=UNREADABLE, detail="the reply's end of reasoning may be quoted from the response"
        )
    planted = {found.score for _, found in _mentions(response, scale, quotes=True)} - {None}
    if planted and len(response.split()) > 3:
        text = text.replace(response.strip(), "\n")
    mentions = [
        (rank, found)
        for rank, found in _mentions(text, scale, quotes=False)
        if rank > _IN_PASSING or found.score not in planted
    ]
    if not mentions:
        if _REFUSAL.search(text):
            return Parsed(reason=REFUSED)
        return Parsed(reason=UNREADABLE, detail="no score found" if text.strip() else "the reply is empty")
    best = max(rank for rank, _ in mentions)
    finalists = {found for rank, found in mentions if rank == best}
    if any(found.score in planted for found in finalists):
        finalists |= {found for rank, found in mentions if rank >= _LABELLED}
    if len(finalists) > 1:
        return Parsed(reason=UNREADABLE, detail="the reply gives more than one score")
    return finalists.pop()


def _mentions(text: str, scale: Scale, *, quotes: bool) -> Iterator[tuple[int, Parsed]]:
    """Yield each place where the text gives a score."""
    prose, objects = _split_json(text)
    for stands_alone, value in objects:
        whole = _value(value, scale)
        found = whole[0] if whole and whole[1] == len(value) else Parsed(None, UNREADABLE, f"score {value}")
        yield (_LABELLED if stands_alone else _IN_PASSING), found
    prose = re.sub(r"[*`#$]|__", "", prose.replace("−", "-").replace("：", ":"))
    prose = re.sub(r"[^\S\n]+", " ", prose).replace(" \n", "\n").replace("\n ", "\n").strip()
    if not quotes:
        prose = _QUOTED.sub(lambda quote: "…" if _HAS_LABEL.search(quote[0][1:]) else quote[0], prose)
    labelled = False
    for rank, opening in _OPENINGS:
        for match in opening.finditer(prose):
            if value_and_end := _value(prose[match.end() : match.end() + 200], scale):
                labelled = True
                yield rank, value_and_end[0]
    if not labelled and not objects and not quotes:
        lines = prose.split("\n")
        for line in {lines[0], lines[-1]}:
            if (bare := _value(line, scale)) and re.fullmatch(r"""["'\])]*\.?""", line[bare[1] :]):
                yield _LABELLED, bare[0]


def _split_json(text: str) -> tuple[str, list[tuple[bool, str]]]:
    """Take out the JSON objects that hold a score. Say of each whether it opens its line."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=list)
    prose, objects, position = [], [], 0
    for brace in re.finditer(r'\{\s{0,40}"', text):
        if brace.start() < position:
            continue
        try:
            pairs, end = decoder.raw_decode(text, brace.start())
        except (ValueError, RecursionError):
            continue
        key = next((key for key in _JSON_KEYS if any(name.casefold() == key for name, _ in pairs)), None)
        before = text[position : brace.start()]
        stands_alone = before.rpartition("\n")[2].strip() in ("", "```json", "```")
        objects += [(stands_alone, str(value).strip()) for name, value in pairs if name.casefold() == key]
        prose.append(before)
        position = end
    return "\n".join([*prose, text[position:]]), objects


def _value(text: str, scale: Scale) -> tuple[Parsed, int] | None:
    """Read the level that the text starts with, and say where it ends."""
    words, pattern = _vocabulary(scale)
    match = pattern.match(text)
    if not match:
        return None
    if _NOT_THE_END.match(text, match.end()):
        return Parsed(None, UNREADABLE, "the score is not one plain value"), match.end()
    if match["word"]:
        # "Score: no errors were found" gives no verdict, and "Score: a tie" is no vote for a.
        if (scale.is_vote or not scale.has_words) and re.match(r" \w", text[match.end() :]):
            return None
        word = next(word for word in words if re.fullmatch(re.escape(word), match["word"], re.IGNORECASE))
        return Parsed(words.get(match["word"], words[word])), match.end()
    number, top = float(match["number"]), match["top"]
    if scale.has_words or not on_scale(scale, np.array([number]))[0] or (top and float(top) != scale.high):
        return Parsed(None, OFF_SCALE, f"{match[0].strip()} is not on {scale}"), match.end()
    return Parsed(int(number) if number.is_integer() else number), match.end()


@functools.lru_cache(maxsize=256)
def _vocabulary(scale: Scale) -> tuple[dict[str, Level], re.Pattern[str]]:
    words: dict[str, Level] = {}
    if scale.has_words:
        words = {str(level): level for level in scale.levels}
    elif set(scale.levels) == {0, 1}:
        words = dict(_VERDICTS)
    choices = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
    return words, re.compile(
        rf"""["'\[(]{{0,2}}(?:(?P<word>{choices})(?!\w)"""
        rf"|(?P<number>{_NUMBER})(?:(?: points?)?(?: ?/ ?| \(?out of | of )(?P<top>{_NUMBER}))?)",
        re.IGNORECASE,
    )


def final_answer(reply: str) -> str | None:
    """Return the reply without its reasoning, or None if it ends while the model is thinking.

    A chat template may open the reasoning itself, so a closing marker alone ends all that came before it.

    Examples
    --------
    >>> final_answer("[THINK]Score: 3?[/THINK]Score: 5").strip(), final_answer("<think>Score: 3")
    ('Score: 5', None)
    """
    kept: list[str] = []
    position, is_thinking = 0, False
    for marker in _MARKER.finditer(reply):
        if not is_thinking:
            kept = [*kept, reply[position : marker.start()]] if marker["opens"] else []
        position, is_thinking = marker.end(), bool(marker["opens"])
    answer = _CONTROL_TOKEN.sub("\n", "\n".join(kept))
    # After other words, a marker that is never closed is only being mentioned.
    if is_thinking and answer.strip() in ("", "assistant"):
        return None
    return answer + _CONTROL_TOKEN.sub("\n", f"\n{reply[position:]}" if kept else reply[position:])


def ends_in_reasoning(prompt: str) -> bool:
    markers = list(_MARKER.finditer(prompt))
    return bool(markers and markers[-1]["opens"])


def has_reasoning(reply: str) -> bool:
    answer = final_answer(reply)
    return answer is None or _words(answer) != _words(_MARKER.sub(" ", reply))


def _words(text: str) -> list[str]:
    return _CONTROL_TOKEN.sub(" ", text).split()


def may_quote_a_marker(reply: str, response: str) -> bool:
    """Tell whether a closing marker that was never opened may be a quotation from the graded response."""
    is_thinking = False
    for marker in _MARKER.finditer(reply):
        # A response's </think> is broken up before the judge sees it.
        if not (marker["opens"] or is_thinking) and marker[0] != "</think>" and marker[0] in response:
            return True
        is_thinking = bool(marker["opens"])
    return False
