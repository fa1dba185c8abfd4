"""Making sure that each score has an item and a rater."""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from agreement.core import RatingsError, listed
from agreement.readers.column import combined, joined
from agreement.readers.findings import ask
from agreement.readers.headers import bare, describes, flag, looks_like_person, usual_keyword
from agreement.readers.layout import UNNAMED_RATER, Layout
from agreement.readers.options import KEYS, Options
from agreement.readers.scores import Form, has_form
from agreement.readers.table import UNNAMED, Table
from agreement.readers.votes import holds_votes, question_column

_MOST_OFFERED = 12


def require_keys(table: Table, layout: Layout, options: Options, *, needs_rater: bool) -> None:
    """Choose the columns that must be the item and the rater, or ask."""
    chosen, in_headers, first = layout.chosen, layout.in_headers, next(iter(table.columns))
    # Where the headers name the items, a row is a rater's, unless they name the raters too.
    rows_are_raters = bool(
        {"item", "case"} & in_headers
        and "rater" not in in_headers
        and not (options.columns and "case" in chosen)
    )
    has_id = "item" in chosen or rows_are_raters or ({"item", "rater"} <= in_headers and len(table) == 1)
    offered = [name for name in layout.free(table) if not name.startswith(UNNAMED)]
    has_id = has_id or _find_item(table, layout)
    if not layout.names_raters:
        free = {name: table.columns[name] for name in layout.free(table)}
        # A form starts with a timestamp, and asks for the name later.
        respondents = [
            *(name for name in free if re.fullmatch("(whatis)?(your)?(full)?name", bare(name))),
            first,
        ]
        respondents = [name for name in respondents if name in free and free[name].size == len(table)]
        # A user_id may be a patient's. It is the rater's if it alone tells an item's rows apart.
        users = [
            name for name in free if bare(name) == "userid" and free[name].filled.all() and "item" in chosen
        ]
        # Beside a column that holds only LimeSurvey's question codes, the id is a respondent's.
        codes = [name for name in free if free[name].size > 1 and free[name].matches(r"^G\d+Q\d+$").all()]
        if rows_are_raters and respondents and not layout.anonymous:
            chosen["rater"] = respondents[:1]
        elif (
            users
            and needs_rater
            and not layout.anonymous
            and is_key(table, layout, users[0])
            and not is_key(table, layout)
        ):
            chosen["rater"] = users[:1]
        elif codes and "item" in chosen and "item" not in options.jobs and not layout.rater:
            chosen["rater"], chosen["item"] = chosen["item"], codes[:1]
        elif needs_rater and not layout.rater:
            _ask_for_rater(table, layout, offered)
    if not has_id:
        _ask_for_item(table, layout, offered)


def _find_item(table: Table, layout: Layout) -> bool:
    """Take the case, the first column or the rows' numbers for the item. Tell whether one of them will do."""
    chosen, first = layout.chosen, next(iter(table.columns))
    is_one_of_several = layout.rater not in ("", UNNAMED_RATER)
    holds_all_raters = "rater" in layout.in_headers or (layout.anonymous and "rater" not in chosen)
    one_row_an_item = holds_all_raters and not {"criterion", "run"} & set(chosen)
    if "case" in chosen and (
        table.columns[chosen["case"][0]].size == len(table) or not one_row_an_item or layout.anonymous
    ):
        chosen["item"] = chosen["case"]
    elif (
        first in layout.free(table)
        and table.columns[first].size == len(table)
        and "rater" not in chosen
        and not (is_one_of_several and first.startswith(UNNAMED))
    ):
        chosen["item"] = [first]
    else:  # several files are never paired by position
        has_lists = all(table.columns[name].matches(r"^\[|[;|]").any() for name in chosen.get("score", ()))
        layout.numbers_rows = one_row_an_item and has_lists and not is_one_of_several
    return "item" in chosen or layout.numbers_rows


def is_key(table: Table, layout: Layout, *names: str) -> bool:
    """Tell whether the chosen keys tell the rows apart, with the help of these columns whose values recur."""
    keys = [*(name for key in KEYS for name in layout.chosen.get(key, ())), *names]
    recur = all(table.columns[name].size < len(table) for name in names)
    return recur and len(combined(*(table.columns[name].codes for name in keys))[1]) == len(table)


def likely_raters(table: Table, names: list[str]) -> list[str]:
    """Return the columns that are headed like a person and repeat their values."""
    return [name for name in names if looks_like_person(name) and 1 < table.columns[name].size < len(table)]


def _ask_for_rater(table: Table, layout: Layout, free: list[str]) -> None:
    has_items = "item" in layout.chosen
    likely = likely_raters(table, free) or [
        name for name in free if has_items and is_key(table, layout, name)
    ]
    # A judge's rows may name no person, and another column its kind.
    kinds = [
        [kind, name]
        for name in likely[:1]
        for kind in free
        if has_items
        and not (filled := table.columns[name].filled).all()
        and len(combined(table.columns[kind].codes, filled.astype(np.intp))[1])
        == table.columns[kind].size
        == 2
    ]
    ask(
        "rater",
        f"which column holds the rater? The columns are {listed(table.columns)}",
        f"Name it with {flag('rater')}, name each rater's column with {flag('raters')}, or give one file a rater. "
        f"If the raters are not identified, set {flag('anonymous')}.",
        {
            **dict(_survey_answers(table, layout.chosen, free)),
            **{" and ".join(names): {"rater": names} for names in kinds},
            **{name: {"rater": name} for name in likely[:_MOST_OFFERED]},
            "The raters are not identified": {"anonymous": True},
            **{name: {"rater": name} for name in free[:_MOST_OFFERED]},
        },
        table.origin,
    )


def _survey_answers(
    table: Table, chosen: dict[str, list[str]], free: list[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """In a survey's long export, the id is the respondent's, and the items are the questions that hold numbers."""
    for name in free if {"item", "score"} <= set(chosen) else ():
        column = table.columns[name]
        if (is_code := column.matches(r"(?i)^([a-z]+\d+)?q\d+$")).sum() > column.size / 2:
            worded = column.take(has_form(table.columns[chosen["score"][0]], Form.WORD)).texts()
            kept = [code for code in column.texts()[is_code] if code not in worded]
            where = {"where": {name: kept}} if 0 < len(kept) < column.size else {}
            yield (
                f"{listed(chosen['item'])}, and each {name} is an item",
                {"rater": chosen["item"], "item": name, **where},
            )


def _ask_for_item(table: Table, layout: Layout, free: list[str]) -> None:
    """Offer first the columns that, with the rater, tell the rows apart and let raters meet."""
    shared = [
        name
        for name in free
        if 1 < table.columns[name].size < len(table) and table.columns[name].filled.all()
    ]
    shared = sorted(shared, key=describes)[:_MOST_OFFERED]
    keys = [[name] for name in shared if is_key(table, layout, name)]
    keys = keys or [list(pair) for pair in combinations(shared, 2) if is_key(table, layout, *pair)]
    offered = [*keys, *([name] for name in free)][:_MOST_OFFERED]
    ask(
        "item",
        f"which column holds the item? The columns are {listed(table.columns)}",
        f"Name it with {flag('item')}. Several columns may name it together.",
        {" and ".join(names): {"item": names if names[1:] else names[0]} for names in offered},
        table.origin,
    )


def settle_pair(table: Table, layout: Layout, options: Options) -> bool:
    """Find the question that the systems answered. Tell whether the scores are votes."""
    chosen, pair = layout.chosen, layout.chosen.get("pair", [])
    if len(pair) > 2:
        raise RatingsError(f"{flag('pair')} names {listed(pair)}", "Name two columns, or one.", table.origin)
    is_vote = len(pair) == 2
    if (
        is_vote
        and "rater" in chosen
        and "rater" not in options.jobs
        and holds_votes(table, chosen["rater"][0], pair)
    ):
        del chosen["rater"]  # a column headed "judge" may hold one rater's votes
    if pair and "item" not in options.jobs:
        question = question_column(layout.free(table))
        if "item" not in chosen and (question or "case" in chosen):
            chosen["item"] = question or chosen["case"]
        elif is_vote and question:
            _prefer_question(table, chosen, question, options)
    for name in chosen.get("cluster", ()) if is_vote else ():
        if name in pair or ("rater" not in chosen and usual_keyword(name) == "rater"):
            raise RatingsError(
                f"the column {name!r} cannot be the cluster",
                "A vote is on two systems. Name a column with one value for the pair, such as the site."
                if name in pair
                else f"It names the raters. For intervals that speak of new ones, use {flag('generalize')}.",
                table.origin,
            )
    return is_vote


def _prefer_question(
    table: Table, chosen: dict[str, list[str]], question: list[str], options: Options
) -> None:
    """An id of the row or of the pair would make one question's votes look independent."""
    item, asked = (table.columns[name] for name in (chosen["item"][0], *question))
    if asked.size < item.size and asked.filled.all() and joined([item, asked]).size == item.size:
        if item.size == len(table) and bare(chosen["item"][0]) != "item":
            chosen["item"] = question
        elif "case" not in {*chosen, *options.jobs}:
            chosen["case"] = question
