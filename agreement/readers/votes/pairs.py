"""Pairs of systems: finding their columns, and making each item a question with an unordered pair."""

import re
from dataclasses import replace

import numpy as np

from agreement.core import Fault, RatingsError
from agreement.matrix import (
    Pair,
    Parts,
    Scale,
    length_attribute,
    pair_items,
    read_votes,
    scores_as_votes,
    unit_column,
    with_winning_end,
)
from agreement.readers.column import chosen, combined, constant, from_cells, joined, varies
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, flag, folded
from agreement.readers.long_rows import LongRows
from agreement.readers.options import Options
from agreement.readers.table import Table

_LENGTH = re.compile(r"length|(^|[^a-z])(len|words?|chars?|characters?|tokens?)([^a-z]|$)", re.IGNORECASE)
_NOT_THE_RESPONSE = re.compile(r"prompt|input|question|query|context|max|limit", re.IGNORECASE)
# The attribute that holds a response's question until its scores are paired.
_QUESTION = "question of the pair"
_SIDES = (("a", "b"), ("1", "2"), ("left", "right"), ("first", "second"))
_QUESTION_ID = re.compile(r"(question|query|prompt|instruction)(id|no|number)|qid")
_QUESTION_TEXT = ("question", "query", "prompt")


def with_pair_items(rows: LongRows, findings: Findings) -> tuple[LongRows, Pair | None]:
    """Name each row's item. With two columns of systems, also put every column of one side in the item's order."""
    others = {bare(name): name for name in rows.others}
    headers = [others.get(bare(name), "") for name in rows.layouts[0].chosen["pair"]]
    if "" in headers:
        raise RatingsError(f"a column in {flag('pair')} has another job too", "Give each column one.")
    if len(headers) == 1:
        return _by_response(rows, headers[0]), None
    sided = sided_headers(list(rows.others))
    if (headers[1], headers[0]) in sided:
        raise RatingsError(
            f"{flag('pair')} names {headers[0]!r} before {headers[1]!r}, so it is unclear what a vote for a means",
            f"Name {headers[1]!r} first.",
        )
    rows = _with_two_systems(rows, headers, findings)
    first, second = (rows.others[name].cells() for name in headers)
    is_swapped = first > second
    question = rows.fields["item"]
    unit, lead = combined(question.codes, *(rows.others[name].codes for name in headers))
    item = from_cells(pair_items(question.cells()[lead], first[lead], second[lead])).take(unit)
    sided = [(headers[0], headers[1]), *(both for both in sided if not set(both) & set(headers))]
    columns = dict(rows.others) | {
        name: chosen(is_swapped, rows.others[twin], rows.others[name])
        for both in sided
        for name, twin in (both, both[::-1])
    }
    columns |= {name: replace(columns[name], kind="text") for name in headers}
    order = from_cells([1, -1]).take(is_swapped.astype(np.intp))
    rows = replace(rows, others=columns).with_fields(item=item, order=order)
    if not rows.fields.get("case", constant("", 0)).size:
        findings.note("question-cases", "The pairs of one question count as one case.")
        rows = rows.with_fields(case=question)
    return rows, Pair(systems=sided[0], others=tuple(sided[1:]))


def _with_two_systems(rows: LongRows, headers: list[str], findings: Findings) -> LongRows:
    first, second = (rows.others[name].cells() for name in headers)
    lacking = (first == "") | (second == "")
    alone, voted = (first == second) & ~lacking, rows.fields["score"].filled
    findings.bad_rows(
        np.flatnonzero(lacking & voted),
        lambda row: Fault("this vote does not name both of its systems", "Fill them in.", rows.place(row)),
    )
    findings.bad_rows(
        np.flatnonzero(alone & voted),
        lambda row: Fault(
            f"{first[row]!r} is compared with itself",
            f"Give its two responses different names, or leave such rows out with {flag('skip_bad_rows')}.",
            rows.place(row),
        ),
    )
    if (lacking | alone).all():
        raise findings.error(Fault("no row names two systems", f"Check {flag('pair')}."), fatal=True)
    return rows.take(~lacking & ~alone)


def _by_response(rows: LongRows, header: str) -> LongRows:
    """The question is the item if several systems answer that, and otherwise the case."""
    item, system = rows.fields["item"], rows.others[header]
    if varies(system, item.codes):
        rows = replace(rows, others={**rows.others, _QUESTION: replace(item, kind="text")})
        return rows.with_fields(item=joined([item, system]))
    return rows


def as_votes(parts: Parts, pair: Pair | None, rows: LongRows, options: Options, findings: Findings) -> Parts:
    """Mark the parts as votes or, with one column of systems, pair their scores. `rows` are the parts' ratings."""
    if pair is None:
        return _from_scores(parts, rows, options, findings)
    held = {bare(name): name for name in parts.attributes}
    sided = [
        (held[bare(column)], held[bare(other)])
        for column, other in (pair.systems, *pair.others)
        if bare(column) in held and bare(other) in held
    ]
    lengths = [
        both
        for both in sided
        if _LENGTH.search(both[0])
        and not _NOT_THE_RESPONSE.search(both[0])
        and parts.attributes[both[0]].dtype != object
    ]
    if lengths:
        others = "".join(f", and not in {' and '.join(both)}" for both in lengths[1:])
        findings.note("lengths", f"The responses' lengths are in {' and '.join(lengths[0])}{others}.")
    unordered = [name for table in rows.tables for name in table.format.pair.get("unordered", ())]
    is_known = ~np.isin(parts.raters, unordered)[parts.rating_rater]
    # A column that describes one side, and has lost its twin, would be right for only one order.
    halves = {name for column in pair.others for name in column} - {name for both in sided for name in both}
    return replace(
        parts,
        pair=replace(pair, systems=sided[0], others=tuple(sided[1:]), lengths=next(iter(lengths), None)),
        attributes={name: values for name, values in parts.attributes.items() if name not in halves},
        rating_order=rows.fields["order"].cells().astype(np.int8) * is_known,
    )


def _from_scores(parts: Parts, rows: LongRows, options: Options, findings: Findings) -> Parts:
    system = next(name for name in parts.attributes if bare(name) == bare(rows.layouts[0].chosen["pair"][0]))
    if not options.higher:
        parts, guess = with_winning_end(parts, rows.headers.get("score", ""))
        if guess:
            findings.guess(guess)
    attributes = dict(parts.attributes)
    question = attributes.pop(_QUESTION) if _QUESTION in attributes else unit_column(parts, "case")
    return scores_as_votes(replace(parts, attributes=attributes), system, question, length_attribute(parts))


def sided_headers(headers: list[str]) -> list[tuple[str, str]]:
    """Match model_a with model_b, and slot_a_provider with slot_b_provider."""
    by_key = {bare(name): name for name in headers}
    found = [
        (name, by_key[other])
        for key, name in by_key.items()
        for side, two in _SIDES
        for other in (
            key.removesuffix(side) + two,
            two + key.removeprefix(side),
            bare(re.sub(rf"(?<=[ _.-]){side}(?=[ _.-])", two, folded(name))),
        )
        if other in by_key and other != key and len(other) - len(two) == len(key) - len(side)
    ]
    return list(dict.fromkeys(found))


def holds_votes(table: Table, header: str, pair: list[str], scale: object = None) -> bool:
    """Tell whether most of a column's cells are votes. Given the user's own codes, all must be."""
    rows = np.flatnonzero(table.columns[header].filled)[:200]
    texts, first, second = (table.columns[name].take(rows).cells() for name in (header, *pair))
    blank = np.full(len(rows), "", dtype=object)
    is_vote = ~np.isnan(read_votes(texts, blank, blank, pair).lean) | (texts == first) | (texts == second)
    if isinstance(scale, Scale) and len(rows):
        is_vote |= np.isin(texts, [str(level) for level in scale.levels]).all()
    return 2 * int(is_vote.sum()) > len(rows)


def question_column(headers: list[str]) -> list[str]:
    """Return the header that has a usual name for the question, if there is one."""
    ids = [name for name in headers if _QUESTION_ID.fullmatch(bare(name))]
    return (ids or [name for name in headers if bare(name) in _QUESTION_TEXT])[:1]
