"""Making sure that each score has an item and a rater."""

import re
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from agreement.core import Answer, RatingsError, listed
from agreement.readers.column import combined, from_cells, joined
from agreement.readers.findings import Question
from agreement.readers.headers import bare, describes, flag, looks_like_person
from agreement.readers.layout import UNNAMED_RATER
from agreement.readers.options import KEYS, Options
from agreement.readers.scores import Form, score_texts
from agreement.readers.table import UNNAMED, Table

_RESPONDENT = re.compile(r"(whatis)?(your)?(full)?name")
_MOST_OFFERED = 12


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
    first = next(iter(table.columns))
    first_names_rows = first not in taken and table.columns[first].size == len(table)
    is_anonymous = options.anonymous or bool(options.categories)
    is_one_of_several = rater not in ("", UNNAMED_RATER)
    # Where the headers name the items, a row is a rater's, unless they name the raters too.
    rows_are_raters = bool({"item", "case"} & in_headers) and "rater" not in in_headers
    if options.columns and "case" in chosen:
        rows_are_raters = False
    has_id = "item" in chosen or rows_are_raters or ({"item", "rater"} <= in_headers and len(table) == 1)
    lacking, numbers_rows = [], False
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
            or ("score" in chosen and not _holds_lists(table, chosen))
        ):
            lacking.append("item")  # several files are never paired by position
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
            lacking.append("rater")
    if lacking:
        free = [name for name in table.columns if name not in taken and not name.startswith(UNNAMED)]
        raise RatingsError(
            _rater_question(table, chosen, free)
            if "rater" in lacking
            else _item_question(table, chosen, free)
        )
    return numbers_rows


def _users(table: Table, chosen: dict[str, list[str]]) -> list[str]:
    """A user_id may be a patient's. It is the rater's if it alone tells an item's rows apart."""
    users = [name for name in table.columns if bare(name) == "userid" and table.columns[name].filled.all()]
    return users[:1] if users and _is_key(table, chosen, users[:1]) and not _is_key(table, chosen, []) else []


def _survey_codes(table: Table) -> list[str]:
    """Find a column that holds only LimeSurvey's question codes. The id beside it is a respondent's."""
    columns = table.columns.items()
    return [name for name, column in columns if column.size > 1 and column.matches(r"^G\d+Q\d+$").all()][:1]


def _holds_lists(table: Table, chosen: dict[str, list[str]]) -> bool:
    return bool(table.columns[chosen["score"][0]].matches(r"^\[|[;|]").any())


def likely_raters(table: Table, free: list[str]) -> list[str]:
    """Return the columns that are headed like a person and repeat their values."""
    return [name for name in free if looks_like_person(name) and 1 < table.columns[name].size < len(table)]


def _rater_question(table: Table, chosen: dict[str, list[str]], free: list[str]) -> Question:
    likely = likely_raters(table, free) or [
        name for name in free if "item" in chosen and _is_key(table, chosen, [name])
    ]
    answers = [Answer(name, {"rater": name}) for name in dict.fromkeys([*likely, *free])][:_MOST_OFFERED]
    answers.insert(len(likely), Answer("The raters are not identified", {"anonymous": True}))
    for name in likely[:1] if "item" in chosen else ():
        # A judge's rows may name no person, and another column its kind.
        if not table.columns[name].filled.all():
            filled = from_cells([0, 1]).take(table.columns[name].filled.astype(np.intp))
            kinds = [
                other
                for other in free
                if joined([table.columns[other], filled]).size == table.columns[other].size == 2
            ]
            answers = [*(Answer(f"{kind} and {name}", {"rater": [kind, name]}) for kind in kinds), *answers]
    answers = [*_survey_answers(table, chosen, free), *answers]
    return Question(
        f"which column holds the rater? The columns are {listed(table.columns)}",
        f"Name it with {flag('rater')}, name each rater's column with {flag('raters')}, or give one file a rater. "
        f"If the raters are not identified, set {flag('anonymous')}.",
        table.origin,
        answers=tuple(answers),
        code="rater",
    )


def _survey_answers(table: Table, chosen: dict[str, list[str]], free: list[str]) -> Iterator[Answer]:
    """In a survey's long export, the id is the respondent's, and the items are the questions that hold numbers."""
    for name in free if {"item", "score"} <= set(chosen) else ():
        column, score = table.columns[name], table.columns[chosen["score"][0]]
        if (is_code := column.matches(r"(?i)^([a-z]+\d+)?q\d+$")).sum() > column.size / 2:
            is_text = column.take(score.rows_with(score_texts(score).form == Form.WORD)).texts()
            kept = [code for code in column.texts()[is_code] if code not in set(is_text)]
            where = {"where": {name: kept}} if 0 < len(kept) < column.size else {}
            yield Answer(
                f"{listed(chosen['item'])}, and each {name} is an item",
                {"rater": chosen["item"], "item": name, **where},
            )


def _item_question(table: Table, chosen: dict[str, list[str]], free: list[str]) -> Question:
    """Offer first the columns that, with the rater, tell the rows apart and let raters meet."""
    shared = [
        name
        for name in free
        if 1 < table.columns[name].size < len(table) and table.columns[name].filled.all()
    ]
    shared = sorted(shared, key=describes)[:_MOST_OFFERED]
    keys = [[name] for name in shared if _is_key(table, chosen, [name])]
    keys = keys or [list(pair) for pair in combinations(shared, 2) if _is_key(table, chosen, list(pair))]
    offered = [*keys, *([name] for name in free if [name] not in keys)][:_MOST_OFFERED]
    return Question(
        f"which column holds the item? The columns are {listed(table.columns)}",
        f"Name it with {flag('item')}. Several columns may name it together.",
        table.origin,
        answers=tuple(
            Answer(" and ".join(names), {"item": names if names[1:] else names[0]}) for names in offered
        ),
        code="item",
    )


def _is_key(table: Table, chosen: dict[str, list[str]], names: list[str]) -> bool:
    columns = [
        table.columns[name] for name in [*(name for key in KEYS for name in chosen.get(key, ())), *names]
    ]
    is_shared = all(table.columns[name].size < len(table) for name in names)
    return is_shared and len(combined(*(column.codes for column in columns))[1]) == len(table)
