"""What the web app asks of ratings that can be read as they are. A program gets a note or a caution instead."""

import json
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from agreement.app.choices import Choices
from agreement.comparison import seem_on_two_scales
from agreement.core import Answer, Fault, listed
from agreement.matrix import Parts, Scale, parts_of
from agreement.readers import Preview

# More words than this are hardly the steps of one scale.
_MOST_STEPS = 11
# Past this many criteria, the direction of each is set under Scores, not asked in turn.
_MOST_ASKED = 12
_DIFFERS = "one direction for all"


@dataclass(frozen=True)
class Question:
    """Each reply has the change that it makes. `no` only ends the question."""

    topic: str
    words: str
    why: str
    replies: dict[str, Callable[[], object]]
    no: str

    def as_fault(self) -> Fault:
        answers = (Answer(reply, {"topic": self.topic, "reply": reply}) for reply in [*self.replies, self.no])
        return Fault(self.words, self.why, answers=tuple(answers))


def next_question(reading: Preview, choices: Choices) -> Question | None:
    if reading.ratings is None or len(reading.ratings.raters) < 2:
        return None
    parts = parts_of(reading.ratings)
    found = chain(
        _orders(parts, choices),
        _own_scales(parts, choices),
        _directions(parts, choices),
        _positives(parts, choices),
    )
    return next((one for one in found if one.topic not in choices.declined), None)


def _orders(parts: Parts, choices: Choices) -> Iterator[Question]:
    """The words are put in order one at a time, from the lowest."""
    for scale in dict.fromkeys(parts.scales):
        words = list(map(str, scale.levels))
        can_be_written = not any("<" in word or ".." in word for word in words)
        if scale.has_order or scale.is_vote or len(words) > _MOST_STEPS or not can_be_written:
            continue
        topic = json.dumps(words)
        placed = choices.orders.get(topic, [])
        yield Question(
            topic,
            f"which score comes next, above {' < '.join(placed)}?"
            if placed
            else f"do the scores {listed(words, _MOST_STEPS)} have an order? If so, which is the lowest?",
            "With no order, a near miss counts as much as a gross one.",
            {
                word: partial(_place, parts, scale, choices, topic, [*placed, word])
                for word in words
                if word not in placed
            },
            "They have no order",
        )


def _place(parts: Parts, scale: Scale, choices: Choices, topic: str, placed: list[str]) -> None:
    choices.orders[topic] = placed
    if len(rest := [str(level) for level in scale.levels if str(level) not in placed]) > 1:
        return
    del choices.orders[topic]
    ordered = "<".join(placed + rest)
    if set(parts.scales) == {scale}:
        choices.given["scale"] = {"*": ordered}
    else:
        having = (name for name, one in zip(parts.criteria, parts.scales, strict=True) if one == scale)
        choices.given["scale"] = choices.given.get("scale", {}) | dict.fromkeys(having, ordered)


def _own_scales(parts: Parts, choices: Choices) -> Iterator[Question]:
    """All criteria are taken together here. The report's caution looks at each."""
    if parts.max_score is not None or parts.pair or any(one.has_words for one in parts.scales):
        return
    is_scored = np.isfinite(parts.score)
    theirs = parts.score[is_scored & (parts.roles != "judge")[parts.rating_rater]]
    for place in np.flatnonzero(parts.roles == "judge"):
        name, own = parts.raters[place], parts.score[is_scored & (parts.rating_rater == place)]
        if name in parts.judge_scales or not (len(own) and len(theirs) and seem_on_two_scales(own, theirs)):
            continue
        scale = Scale.interval(math.floor(own.min()), max(math.ceil(own.max()), math.floor(own.min()) + 1))
        yield Question(
            f"scale of {name}",
            f"does {name} score on another scale? Its scores run from {own.min():.3g} to {own.max():.3g}, and "
            f"the physicians’ from {theirs.min():.3g} to {theirs.max():.3g}",
            "If so, only the order of its scores is used.",
            {"Yes, it has its own scale": partial(choices.set_named, "judge_scale", name, str(scale))},
            "No, the same scale",
        )


def _directions(parts: Parts, choices: Choices) -> Iterator[Question]:
    """One question serves all criteria, unless the answer is that they differ."""
    scales = _scales_by_criterion(parts)
    can_point = {
        name: scale
        for name, scale in scales.items()
        if not scale.is_vote and (scale.kind != "nominal" or scale.has_positive)
    }
    unknown = {name: scale for name, scale in can_point.items() if scale.higher is None}
    why = "The report then says whether a judge is lenient or strict."

    def question(topic: str, opening: str, names: list[str]) -> Question:
        scale, *others = {unknown[name] for name in names}
        high, low = "a high score", "a low one"
        if not others and (scale.is_binary or scale.has_words):
            high, low = f"“{scale.labels[-1]}”", f"“{scale.labels[0]}”"
        keys = ["*"] if len(names) == len(scales) else names
        replies: dict[str, Callable[[], object]] = {
            reply: partial(_declare, choices, "higher", keys, word)
            for reply, word in [("Better", "better"), ("Worse, as for harm or errors", "worse")]
        }
        if len(names) > 1:
            replies["It differs between criteria"] = partial(choices.declined.update, ["direction", _DIFFERS])
        return Question(topic, f"{opening}is {high} better or worse than {low}?", why, replies, "Neither")

    if unknown and not choices.given.get("higher"):
        yield question("direction", "", list(unknown))
    if _DIFFERS in choices.declined and len(can_point) <= _MOST_ASKED:
        yield from (question(f"direction of {name}", f"for {name}, ", [name]) for name in unknown)


def _positives(parts: Parts, choices: Choices) -> Iterator[Question]:
    scales = _scales_by_criterion(parts)
    for labels in dict.fromkeys(scale.labels for scale in scales.values() if _needs_positive(scale)):
        names = [name for name, scale in scales.items() if _needs_positive(scale) and scale.labels == labels]
        keys = ["*"] if len(names) == len(scales) else names
        yield Question(
            f"finding of {json.dumps(labels)}",
            ("" if keys == ["*"] else f"for {listed(names, 5)}, ")
            + "which label is the finding that raters look for?",
            "Sensitivity is the share of these that a judge catches.",
            {label: partial(_declare, choices, "positive", keys, label) for label in labels},
            "Neither label",
        )


def _needs_positive(scale: Scale) -> bool:
    return scale.is_binary and not scale.has_positive and not scale.is_vote


def _scales_by_criterion(parts: Parts) -> dict[str, Scale]:
    return dict(zip(list(parts.criteria) or ["*"], parts.scales, strict=True))


def _declare(choices: Choices, keyword: str, criteria: list[str], value: str) -> None:
    choices.given[keyword] = choices.given.get(keyword, {}) | dict.fromkeys(criteria, value)
