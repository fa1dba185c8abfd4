"""Phrases that several sections share: about tasks, raters, scales and notes.

A mapping by task has one entry, with the empty name, in a study of one task. No phrase names that task.
"""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from agreement.core import Bounded, Estimate, Note, codes, listed, noun, without_code
from agreement.reporting import numbers
from agreement.reporting.document import Bullets, Text, if_any, joined, text
from agreement.study import Design, Results

# The notes that a section leaves out, since the report has them once for all its estimates.
SAID_ELSEWHERE = (*codes(shown="summary"), *codes(shown="sensitivity"))
_MOST_PHYSICIANS, _MOST_NOTES = 30, 24
_FEW_TASKS, _MOST_LISTED = 8, 3
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def grouped(pairs: Iterable[tuple[_Key, _Value]]) -> dict[_Key, list[_Value]]:
    groups: dict[_Key, list[_Value]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def split(named: Mapping[str, _Value], key: Callable[[_Value], _Key]) -> dict[_Key, dict[str, _Value]]:
    groups = grouped((key(value), (name, value)) for name, value in named.items())
    return {group: dict(members) for group, members in groups.items()}


def names(raters: Iterable[str], most: int = 12, last: str = " and ") -> Text:
    raters = list(dict.fromkeys(raters))
    return joined(raters, last=last) if len(raters) <= most else listed(raters, most)


def either(labels: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(labels))


def figure_name(kind: str, task: str, page: int = 1) -> str:
    return "-".join([kind if page == 1 else f"{kind}-{page}", *re.findall("[a-z0-9]+", task.lower())])[:60]


def pages(entries: Sequence[_Value], size: int) -> Iterator[tuple[int, Sequence[_Value]]]:
    return enumerate((entries[start : start + size] for start in range(0, len(entries), size)), 1)


def ci(results: Results) -> str:
    return numbers.level(results.choices["confidence_level"].value)


def all_tasks(results: Results) -> str:
    """Say "3 criteria", or nothing if there is one."""
    return f"{len(results.tasks)} {results.task_noun.plural}" if any(results.tasks) else ""


def on_tasks(tasks: Iterable[str], results: Results, most: int | None = None) -> Text:
    """Name up to `most` tasks, and count any more. Among many, names would bury a sentence."""
    tasks, (singular, plural) = list(dict.fromkeys(filter(None, tasks))), results.task_noun
    if len(tasks) == len(results.tasks):
        return f"both {plural}" if len(tasks) == 2 else f"all {all_tasks(results)}"
    if most is None:
        most = 3 if len(results.tasks) <= _FEW_TASKS else 0
    return names(tasks, most) if len(tasks) <= most else f"{len(tasks)} {plural if tasks[1:] else singular}"


def where(tasks: Iterable[str], results: Results, most: int | None = None) -> Text:
    """Say " on accuracy and safety"."""
    return if_any(" on {}", on_tasks(tasks, results, most))


def clauses(tasks: Mapping[Text, Iterable[str]], results: Results) -> Text:
    """Say "is strict on accuracy, and is lenient on safety"."""
    return joined(((said, where(own, results)) for said, own in tasks.items()), ", ", ", and ")


def across(
    estimates: Mapping[str, Bounded],
    cite: Callable[[str], Text] | None = None,
    link: str = "on",
    **style: Any,
) -> Text:
    """State each task's estimate with its interval, or of many, the lowest and highest. `cite` takes a task."""

    def stated(name: str) -> Text:
        cited = cite(name) if cite else numbers.cited(estimates[name], **style)
        return (cited, if_any(" {} {}", link, name))

    known = [name for name, estimate in estimates.items() if not math.isnan(estimate.value)]
    if not known:
        return text("[is|was] undefined")
    undefined = if_any(
        ", and [is|was] undefined {} {}", link, names((n for n in estimates if n not in known), 3)
    )
    if len(known) <= _MOST_LISTED:
        return text("[is|was] {}{}", joined(map(stated, known), last=" and "), undefined)
    known.sort(key=lambda name: estimates[name].value)
    return text("[ranges|ranged] from {} to {}{}", stated(known[0]), stated(known[-1]), undefined)


def numbered(rater: str, results: Results) -> str:
    """A manuscript gives physicians by number. Any other name stays."""
    if rater not in results.panel:
        return rater
    return (
        f"{noun.physician} {results.panel.index(rater) + 1}" if results.panel[1:] else f"the {noun.physician}"
    )


def standard(designs: Collection[Design]) -> str:
    """Name whom the judges are held against."""
    if references := [design.standard for design in designs if design.standard]:
        is_all = len(references) == len(designs)
        return f"the reference ({references[0]})" if is_all else f"{noun.physicians} or the reference"
    return f"the {noun.physician}" if all(design.has_one_physician for design in designs) else noun.physicians


def whose_scores(designs: Collection[Design]) -> str:
    """Name the scores that a bias is measured from."""
    if all(design.standard for design in designs):
        return "the reference's"
    is_single = all(design.has_one_physician for design in designs)
    return f"the {noun.physician}'s" if is_single else f"the {noun.physicians}'"


def busiest(n_items: Mapping[str, int]) -> tuple[set[str], str]:
    """Return the physicians that a table has room for, and a note if that is not all of them."""
    shown = set(sorted(n_items, key=lambda name: -n_items[name])[:_MOST_PHYSICIANS])
    note = (
        f"Shown are the {len(shown)} busiest of {len(n_items)} {noun.physicians}; the JSON results hold all."
    )
    return shown, note if len(n_items) > len(shown) else ""


def size_phrase(sized: Estimate | Results) -> Text:
    """Say "100 items in 20 cases", or just "100 items" if each is a case."""
    cases = (" in ", numbers.count(sized.n_cases, "case")) if sized.n_cases != sized.n_items else ""
    return (numbers.count(sized.n_items, "item"), cases)


def score(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def scale_phrase(design: Design, in_table: bool = False) -> str:
    """Say "a scale from 0 to 5", or in a table "0 to 5"."""
    scale = design.scale
    span, steps = f"{scale.low:.10g} to {scale.high:.10g}", np.diff(scale.values)
    if design.maxima_differ:
        opening, rest = "a scale whose", "maximum differs between items"
    elif scale.is_vote:
        opening, rest = "the scale", listed(design.labels[::-1])
    elif scale.kind == "nominal":
        opening, rest = "the labels", listed(design.labels)
    elif scale.kind == "interval":
        opening, rest = (
            "a",
            "continuous scale" + (f" from {span}" if math.isfinite(scale.high - scale.low) else ""),
        )
    elif scale.is_binary and not (scale.has_words or scale.words):
        opening, rest = "a binary scale,", " or ".join(design.labels)
    elif not (scale.has_words or scale.words) and np.allclose(steps, steps[0]):
        opening, rest = "a scale from", span + ("" if steps[0] == 1 else f" in steps of {steps[0]:.10g}")
    else:
        opening, rest = "the scale", " < ".join(design.labels)
    return rest if in_table else f"{opening} {rest}"


def bias_unit(design: Design) -> str:
    share = f"the difference in the proportion of items scored {design.top_level}" if design.is_yes_no else ""
    return share or "the mean difference in points"


def direction(design: Design) -> str:
    """Say what a positive bias is. Only a declared direction makes it lenient or strict."""
    scale = design.scale
    neutral = f"towards {design.top_level}" if scale.is_binary or scale.has_words else "a higher score"
    return {1: "lenient", -1: "strict"}.get(design.direction, neutral)


def stated(note: Note) -> str:
    """A note without its advice, which is for the author and may name a flag."""
    return Note(note.code, note.text, note.is_warning)


def once_each(notes: Mapping[str, Iterable[Note]], results: Results) -> Iterator[Text]:
    """Say each kind of note once, with the tasks that have it. Where they differ, the first stands for all."""
    for found in grouped(
        (note.code, (task, note.text)) for task, own in notes.items() for note in own
    ).values():
        tasks, (first, *others) = [task for task, _ in found], dict.fromkeys(said for _, said in found)
        lead = if_any("On {}: ", tasks[0] if others else on_tasks(tasks, results))
        yield (lead, first, f" The supplement has {len(found) - 1:,} more like this." if others else "")


def note_lists(notes: Mapping[str, Iterable[Note]], *without: str, everyone: str = "") -> Iterator[Bullets]:
    """List the warnings and then the other notes, each once.

    The names of those that a note is about come before it; or `everyone` does, if it is about all of several.
    """
    about = grouped(
        (note, name) for name, own in notes.items() for note in dict.fromkeys(without_code(own, *without))
    )
    for is_warning in (True, False):
        owners = grouped(
            (listed(who, 6) if len(who) < len(notes) else everyone if who[1:] else "", stated(note))
            for note, who in about.items()
            if note.is_warning == is_warning
        )
        items = [
            line for who, said in owners.items() for line in ([f"{who}: {' '.join(said)}"] if who else said)
        ]
        if len(items) > _MOST_NOTES and not is_warning:
            items[_MOST_NOTES:] = ["Further notes are in the JSON results."]
        yield Bullets(items, "warning" if is_warning else "note")
