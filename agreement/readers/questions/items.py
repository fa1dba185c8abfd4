"""An item is one response, and all its raters saw the same thing."""

import re

import numpy as np
import pandas as pd

from agreement.core import Answer, Bools, Guess, Ints, counted, listed
from agreement.readers.column import Column, by_group, combined, stacked
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, flag
from agreement.readers.long_rows import LongRows
from agreement.readers.option_names import for_programs
from agreement.readers.votes import sided_headers

_SAYS_WHICH_RESPONSE = re.compile(
    r"(system|(response|subject|target)?model|arm|condition|participant|author)(id|name)?"
    r"|(response|answer|output)(id|text)"
)


def ask_about_items(rows: LongRows, not_these: list[str], findings: Findings) -> None:
    """`not_these` are columns known to describe the rater."""
    others = {name: column for name, column in rows.others.items() if name not in not_these}
    header = rows.headers.get("item", "item")
    for first, second in sorted(sided_headers(list(others)), key=lambda pair: _are_numbers(others[pair[0]])):
        if count := _times_swapped(others[first], others[second], rows.fields["score"], rows.units[0]):
            return findings.doubt(
                "pair",
                Guess("all raters of an item saw its two responses in one order", "", "item", header),
                f"{first!r} and {second!r} change places in {counted(count, 'row')}, so that one answer "
                "stands for different responses",
                f"If the scores are preferences between them, name both columns with {flag('pair')}"
                f"{for_programs(f', as in --pair {first},{second}')}. Or add both to "
                f"{flag('item')}, which compares only the raters who saw the same order.",
                [Answer("No, the scores are preferences between the two", {"pair": [first, second]})],
            )
    _warn_of_votes(others, rows.fields["score"], findings)
    if not any("item" in layout.guessed for layout in rows.layouts):
        return None
    for name, column in others.items():
        if _SAYS_WHICH_RESPONSE.fullmatch(bare(name)) and (
            count := _items_split(rows, column, rows.units[0])
        ):
            example = for_programs(f", as in --item '{header}' --item '{name}'")
            return findings.doubt(
                "item",
                Guess(f"each {header!r} is one item", "", "item", header),
                f"In {counted(count, 'item')}, raters scored more than one {name!r}",
                f"Name both columns with {flag('item')}{example}. "
                f"If {name!r} is about the rater, name {header!r} alone.",
                [Answer(f"No, each {name} is another item", {"item": [header, name]})],
            )
    return _ask_about_row_ids(rows, others, header, findings)


def _ask_about_row_ids(rows: LongRows, others: dict[str, Column], header: str, findings: Findings) -> None:
    """An id that is new in every row numbers the ratings, if raters meet on the values of another column."""
    rater, item = rows.fields["rater"], rows.fields["item"]
    if rater.size < 2 or item.size < len(rows):
        return
    keys = [rows.fields[key].codes for key in ("rater", "criterion", "run") if key in rows.fields]
    shared = {name: column for name, column in others.items() if 1 < column.size < len(rows)}
    if found := [
        name for name, column in shared.items() if len(combined(column.codes, *keys)[1]) == len(rows)
    ]:
        findings.doubt(
            "item",
            Guess(f"each {header!r} is one item", "", "item", header),
            f"No two raters share one, and they do share {listed(map(repr, found))}",
            f"Name the items' column with {flag('item')}.",
            [Answer(f"No, each {name} is an item", {"item": name}) for name in found[:6]],
        )


def _warn_of_votes(others: dict[str, Column], score: Column, findings: Findings) -> None:
    """With the systems in the item, no pair is seen to change places, and each order is an item apart."""
    if score.size > 3 or {bare(text) for text in score.texts()} - {"tie"} != {"a", "b"}:
        return
    for first, second in sided_headers(list(others)):
        if set(others[first].texts()) & set(others[second].texts()) and not _are_numbers(others[first]):
            findings.warn(
                "votes-as-labels",
                f"The scores look like votes between {first!r} and {second!r}, and were read as plain labels.",
                f"Name both columns with {flag('pair')}, so that a pair is one item in either order.",
            )
            return


def _times_swapped(first: Column, second: Column, score: Column, unit: Ints) -> int:
    """Count the rows that hold their unit's two names the other way round. Scores that are those names do no harm."""
    both = stacked([first, second])
    left, right = both.codes[: len(first)], both.codes[len(first) :]
    lead = np.zeros(int(unit.max()) + 1, dtype=np.intp)
    lead[unit] = np.arange(len(unit))
    differs: Bools = (left != left[lead[unit]]) | (right != right[lead[unit]])
    swapped = differs & (left == right[lead[unit]]) & (right == left[lead[unit]])
    if not swapped.any() or set(score.texts()) & set(both.texts()):
        return 0
    # Two columns of ratings, such as confidence_a and confidence_b, change places only by chance.
    return 0 if _are_numbers(both) and swapped.sum() < differs.sum() else int(swapped.sum())


def _are_numbers(column: Column) -> bool:
    return bool(column.matches(r"^[-\d.,]+$").all())


def _items_split(rows: LongRows, column: Column, unit: Ints) -> int:
    """Count the units in which a column has several values. One that only tells raters apart does not count."""
    rater = rows.fields["rater"]
    differing = by_group(column, unit, int(unit.max()) + 1)[1]
    if not len(differing) or _names_the_rating(rows, column):
        return 0
    if len(by_group(column, rater.codes, rater.size)[1]):
        return len(np.unique(unit[differing]))
    cell, first = combined(unit, column.codes)
    shared = (pd.Series(rater.codes).groupby(cell).nunique().to_numpy() > 1) & column.filled[first]
    return int((np.bincount(unit[first][shared]) > 1).sum())


def _names_the_rating(rows: LongRows, column: Column) -> bool:
    """A rating's own id or text leaves no item with two raters, and unlike a system it seldom recurs."""
    filled = column.filled
    cell, first = combined(rows.fields["item"].codes[filled], column.codes[filled])
    rater = rows.fields["rater"].codes[filled]
    return bool((rater == rater[first][cell]).all()) and column.size > len(first) / 2
