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
from agreement.readers.layout import UNNAMED_RATER
from agreement.readers.options import KEYS, Options
from agreement.readers.scores import Form, score_texts
from agreement.readers.table import UNNAMED, Table
from agreement.readers.votes import holds_votes, question_column

_RESPONDENT = re.compile(r"(whatis)?(your)?(full)?name")
_MOST_OFFERED = 12
_LIST = r"^\[|[;|]"


def require_keys(
    table: Table,
    chosen: dict[str, list[str]],
    scores: set[str],
    in_headers: set[str],
    rater: str,
    options: Options,
    *,
    needs_rater: bool,
) -> bool:
    """Add the columns that must be the item and the rater to `chosen`, or ask. Tell whether rows go by number."""
    taken = {*scores, *(name for names in chosen.values() for name in names)}
    free = [name for name in table.columns if name not in taken and not name.startswith(UNNAMED)]
    first = next(iter(table.columns))
    first_names_rows = first not in taken and table.columns[first].size == len(table)
    is_anonymous = options.anonymous or bool(options.categories)
    is_one_of_several = rater not in ("", UNNAMED_RATER)
    # Where the headers name the items, a row is a rater's, unless they name the raters too.
    rows_are_raters = (
        bool({"item", "case"} & in_headers)
        and "rater" not in in_headers
        and not (options.columns and "case" in chosen)
    )
    has_id = "item" in chosen or rows_are_raters or ({"item", "rater"} <= in_headers and len(table) == 1)
    lacks_item = numbers_rows = False
    if not has_id:
        holds_all_raters = "rater" in in_headers or (is_anonymous and "rater" not in chosen)
        one_row_an_item = holds_all_raters and not {"criterion", "run"} & set(chosen)
        case_names_rows = "case" in chosen and table.columns[chosen["case"][0]].size == len(table)
        if "case" in chosen and (case_names_rows or not one_row_an_item or is_anonymous):
            chosen["item"] = chosen["case"]
        elif (
            first_names_rows
            and "rater" not in chosen
            and not (is_one_of_several and first.startswith(UNNAMED))
        ):
            chosen["item"] = [first]
        elif (
            is_one_of_several
            or not one_row_an_item
            or ("score" in chosen and not table.columns[chosen["score"][0]].matches(_LIST).any())
        ):
            lacks_item = True  # several files are never paired by position
        else:
            numbers_rows = True
    if "rater" not in chosen and "rater" not in in_headers:
        # A form starts with a timestamp, and asks for the name later.
        candidates = [*(name for name in table.columns if _RESPONDENT.fullmatch(bare(name))), first]
        distinct = [
            name for name in candidates if name not in taken and table.columns[name].size == len(table)
        ]
        if rows_are_raters and distinct and not is_anonymous:
            chosen["rater"] = distinct[:1]
        elif "item" in chosen and (users := _users(table, chosen)) and not is_anonymous and needs_rater:
            chosen["rater"] = users
        elif (
            "item" in chosen and "item" not in options.jobs and not rater and (codes := _survey_codes(table))
        ):
            chosen["rater"], chosen["item"] = chosen["item"], codes
        elif needs_rater and not rater:
            _ask_for_rater(table, chosen, free)
    if lacks_item:
        _ask_for_item(table, chosen, free)
    return numbers_rows


def _users(table: Table, chosen: dict[str, list[str]]) -> list[str]:
    """A user_id may be a patient's. It is the rater's if it alone tells an item's rows apart."""
    users = [name for name in table.columns if bare(name) == "userid" and table.columns[name].filled.all()]
    return users[:1] if users and _is_key(table, chosen, users[:1]) and not _is_key(table, chosen, []) else []


def _survey_codes(table: Table) -> list[str]:
    """Find a column that holds only LimeSurvey's question codes. The id beside it is a respondent's."""
    columns = table.columns.items()
    return [name for name, column in columns if column.size > 1 and column.matches(r"^G\d+Q\d+$").all()][:1]


def likely_raters(table: Table, free: list[str]) -> list[str]:
    """Return the columns that are headed like a person and repeat their values."""
    return [name for name in free if looks_like_person(name) and 1 < table.columns[name].size < len(table)]


def _ask_for_rater(table: Table, chosen: dict[str, list[str]], free: list[str]) -> None:
    likely = likely_raters(table, free) or [
        name for name in free if "item" in chosen and _is_key(table, chosen, [name])
    ]
    # A judge's rows may name no person, and another column its kind.
    kinds = [
        [kind, name]
        for name in likely[:1]
        for kind in free
        if "item" in chosen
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
            **dict(_survey_answers(table, chosen, free)),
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
        column, score = table.columns[name], table.columns[chosen["score"][0]]
        if (is_code := column.matches(r"(?i)^([a-z]+\d+)?q\d+$")).sum() > column.size / 2:
            worded = set(column.take(score.rows_with(score_texts(score).form == Form.WORD)).texts())
            kept = [code for code in column.texts()[is_code] if code not in worded]
            where = {"where": {name: kept}} if 0 < len(kept) < column.size else {}
            yield (
                f"{listed(chosen['item'])}, and each {name} is an item",
                {"rater": chosen["item"], "item": name, **where},
            )


def _ask_for_item(table: Table, chosen: dict[str, list[str]], free: list[str]) -> None:
    """Offer first the columns that, with the rater, tell the rows apart and let raters meet."""
    shared = [
        name
        for name in free
        if 1 < table.columns[name].size < len(table) and table.columns[name].filled.all()
    ]
    shared = sorted(shared, key=describes)[:_MOST_OFFERED]
    keys = [[name] for name in shared if _is_key(table, chosen, [name])]
    keys = keys or [list(pair) for pair in combinations(shared, 2) if _is_key(table, chosen, list(pair))]
    offered = [*keys, *([name] for name in free)][:_MOST_OFFERED]
    ask(
        "item",
        f"which column holds the item? The columns are {listed(table.columns)}",
        f"Name it with {flag('item')}. Several columns may name it together.",
        {" and ".join(names): {"item": names if names[1:] else names[0]} for names in offered},
        table.origin,
    )


def _is_key(table: Table, chosen: dict[str, list[str]], names: list[str]) -> bool:
    columns = [
        table.columns[name] for name in [*(name for key in KEYS for name in chosen.get(key, ())), *names]
    ]
    is_shared = all(table.columns[name].size < len(table) for name in names)
    return is_shared and len(combined(*(column.codes for column in columns))[1]) == len(table)


def settle_pair(table: Table, chosen: dict[str, list[str]], options: Options) -> bool:
    """Find the question that the systems answered. Tell whether the scores are votes."""
    if not (pair := chosen.get("pair")):
        return False
    if len(pair) > 2:
        raise RatingsError(f"{flag('pair')} names {listed(pair)}", "Name two columns, or one.", table.origin)
    is_guess = "rater" in chosen and "rater" not in options.jobs
    if len(pair) == 2 and is_guess and holds_votes(table, chosen["rater"][0], pair):
        del chosen["rater"]  # a column headed "judge" may hold one rater's votes
    free = [name for name in table.columns if not any(name in names for names in chosen.values())]
    question = question_column(free)
    if "item" not in options.jobs:
        if "item" not in chosen and (question or "case" in chosen):
            chosen["item"] = question or chosen["case"]
        elif len(pair) == 2 and question:
            _prefer_question(table, chosen, question, options)
    if len(pair) == 2:
        _check_cluster_of_votes(table, chosen)
    return len(pair) == 2


def _prefer_question(
    table: Table, chosen: dict[str, list[str]], question: list[str], options: Options
) -> None:
    """An id of the row or of the pair would make one question's votes look independent."""
    item, asked = (table.columns[name] for name in (chosen["item"][0], *question))
    if asked.size >= item.size or not asked.filled.all() or joined([item, asked]).size > item.size:
        return
    if item.size == len(table) and bare(chosen["item"][0]) != "item":
        chosen["item"] = question
    elif "case" not in {*chosen, *options.jobs}:
        chosen["case"] = question


def _check_cluster_of_votes(table: Table, chosen: dict[str, list[str]]) -> None:
    for name in chosen.get("cluster", ()):
        if name in chosen["pair"]:
            fix = "A vote is on two systems. Name a column with one value for the pair, such as the site."
        elif "rater" not in chosen and usual_keyword(name) == "rater":
            fix = f"It names the raters. For intervals that speak of new ones, use {flag('generalize')}."
        else:
            continue
        raise RatingsError(f"the column {name!r} cannot be the cluster", fix, table.origin)
