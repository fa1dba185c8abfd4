"""What stands between the files and the plan: the reader's faults, or else the web app's own questions.

Those are about ratings that can be read as they are, where a program gets a note or a caution. Like the reader's,
each is a `Fault` whose answers hold keywords. Two more, ``declined`` and ``orders``, are fields of `Choices`.
"""

import json
import math
from collections.abc import Iterator, Mapping
from itertools import chain

import numpy as np

from agreement.app.choices import Choices
from agreement.app.layouts import FILE, SHEET, Keywords, Place, job_of
from agreement.app.wording import job_name
from agreement.comparison import seem_on_two_scales
from agreement.core import Answer, Fault, listed
from agreement.matrix import Parts, Scale, parts_of
from agreement.readers import Preview

# More words than this are hardly the steps of one scale.
_MOST_STEPS = 11
# Past this many criteria, the direction of each is set under Scores, not asked in turn.
_MOST_ASKED = 12
_DIFFERS = "one direction for all"


def open_faults(reading: Preview, choices: Choices) -> list[Fault]:
    """The web app asks one question at a time, so that it is plain which the buttons answer."""
    faults = list(reading.faults or _overruled(reading, choices))
    if faults or reading.ratings is None or len(reading.ratings.raters) < 2:
        return faults
    parts = parts_of(reading.ratings)
    scales = dict(zip(list(parts.criteria) or ["*"], parts.scales, strict=True))
    questions = chain(
        _orders(scales, choices), _own_scales(parts), _directions(scales, choices), _positives(scales)
    )
    return next(
        (
            [fault]
            for fault in questions
            if choices.declined.isdisjoint(fault.answers[-1].keywords["declined"])
        ),
        [],
    )


def _question(topic: str, words: str, why: str, replies: Mapping[str, Keywords], no: str) -> Fault:
    """The last reply, `no`, only ends the questions on this topic."""
    answers = (Answer(reply, keywords) for reply, keywords in replies.items())
    return Fault(words, why, answers=(*answers, Answer(no, {"declined": [topic]})))


def _overruled(reading: Preview, choices: Choices) -> Iterator[Fault]:
    """With no other column for a job, the reader falls back on its guess. That must not pass unseen."""
    for table in reading.tables:
        for place in sorted(choices.layouts.keys() & {Place(table.file), Place(table.file, table.sheet)}):
            scope = {"files": place.file} | ({"sheet": place.sheet} if place.sheet else {})
            for header, chosen in choices.layouts[place].jobs.items():
                if not chosen and (job := job_of(header, table)):
                    leave_out = Answer("Leave this column out", {"tables": [scope | {"ignore": [header]}]})
                    yield Fault(
                        f"{header!r} is still read as “{job_name(job)}”, as no other column has that job",
                        "Give that job to another column, or back to this one.",
                        table.origin,
                        answers=() if header in (FILE, SHEET) else (leave_out,),
                    )


def _orders(scales: Mapping[str, Scale], choices: Choices) -> Iterator[Fault]:
    """The words are put in order one at a time, from the lowest."""
    for scale in dict.fromkeys(scales.values()):
        words = list(map(str, scale.levels))
        can_be_written = not any("<" in word or ".." in word for word in words)
        if scale.has_order or scale.is_vote or len(words) > _MOST_STEPS or not can_be_written:
            continue
        topic, names = json.dumps(words), [name for name in scales if scales[name] == scale]
        names = ["*", *choices.given.get("scale", ())] if len(names) == len(scales) else names
        placed = choices.orders.get(topic, [])
        rest = [word for word in words if word not in placed]
        replies: dict[str, Keywords] = {word: {"orders": {topic: [*placed, word]}} for word in rest}
        if len(rest) <= 2:  # the last word has only one place
            orders = {word: "<".join(dict.fromkeys([*placed, word, *rest])) for word in rest}
            replies = {
                word: {"orders": {topic: []}, "scale": dict.fromkeys(names, orders[word])} for word in rest
            }
        yield _question(
            topic,
            f"which score comes next, above {' < '.join(placed)}?"
            if placed
            else f"do the scores {listed(words, _MOST_STEPS)} have an order? If so, which is the lowest?",
            "With no order, a near miss counts as much as a gross one.",
            replies,
            "They have no order",
        )


def _own_scales(parts: Parts) -> Iterator[Fault]:
    """All criteria are taken together here. The report's caution looks at each."""
    if parts.max_score is not None or parts.pair or any(scale.has_words for scale in parts.scales):
        return
    is_scored = np.isfinite(parts.score)
    theirs = parts.score[is_scored & (parts.roles != "judge")[parts.rating_rater]]
    for place in np.flatnonzero(parts.roles == "judge"):
        name, own = parts.raters[place], parts.score[is_scored & (parts.rating_rater == place)]
        if name not in parts.judge_scales and len(own) and len(theirs) and seem_on_two_scales(own, theirs):
            scale = Scale.interval(
                math.floor(own.min()), max(math.ceil(own.max()), math.floor(own.min()) + 1)
            )
            yield _question(
                f"scale of {name}",
                f"does {name} score on another scale? Its scores run from {own.min():.3g} to {own.max():.3g}, "
                f"and the physicians’ from {theirs.min():.3g} to {theirs.max():.3g}",
                "If so, only the order of its scores is used.",
                {"Yes, it has its own scale": {"judge_scale": {name: str(scale)}}},
                "No, the same scale",
            )


def _directions(scales: Mapping[str, Scale], choices: Choices) -> Iterator[Fault]:
    """One question serves all criteria, unless the answer is that they differ."""
    can_point = [
        name
        for name, scale in scales.items()
        if not scale.is_vote and (scale.kind != "nominal" or scale.has_positive)
    ]
    unknown = [name for name in can_point if scales[name].higher is None]

    def question(topic: str, opening: str, names: list[str]) -> Fault:
        scale, *others = {scales[name] for name in names}
        high, low = "a high score", "a low one"
        if not others and (scale.is_binary or scale.has_words):
            high, low = f"“{scale.labels[-1]}”", f"“{scale.labels[0]}”"
        keys = ["*"] if len(names) == len(scales) else names
        replies: dict[str, Keywords] = {
            "Better": {"higher": dict.fromkeys(keys, "better")},
            "Worse, as for harm or errors": {"higher": dict.fromkeys(keys, "worse")},
        }
        if len(names) > 1:
            replies["It differs between criteria"] = {"declined": ["direction", _DIFFERS]}
        why = "The report then says whether a judge is lenient or strict."
        return _question(topic, f"{opening}is {high} better or worse than {low}?", why, replies, "Neither")

    if unknown and not choices.given.get("higher"):
        yield question("direction", "", unknown)
    if _DIFFERS in choices.declined and len(can_point) <= _MOST_ASKED:
        yield from (question(f"direction of {name}", f"for {name}, ", [name]) for name in unknown)


def _positives(scales: Mapping[str, Scale]) -> Iterator[Fault]:
    unknown = {
        name: scale.labels
        for name, scale in scales.items()
        if scale.is_binary and not scale.has_positive and not scale.is_vote
    }
    for labels in dict.fromkeys(unknown.values()):
        names = [name for name in unknown if unknown[name] == labels]
        keys = ["*"] if len(names) == len(scales) else names
        yield _question(
            f"finding of {json.dumps(labels)}",
            ("" if keys == ["*"] else f"for {listed(names, 5)}, ")
            + "which label is the finding that raters look for?",
            "Sensitivity is the share of these that a judge catches.",
            {label: {"positive": dict.fromkeys(keys, label)} for label in labels},
            "Neither label",
        )
