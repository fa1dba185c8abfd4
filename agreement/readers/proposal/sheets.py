"""What the names of files and sheets stand for: raters, or criteria."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from agreement.core import Guess, listed
from agreement.readers.column import constant, joined
from agreement.readers.findings import Answers, Findings, ask
from agreement.readers.headers import all_matching, expanded, flag, looks_like_rater
from agreement.readers.layout import Layout, Loaded
from agreement.readers.long_rows import LongRows
from agreement.readers.options import KEYS
from agreement.readers.table import Table

_OCCASION = re.compile(
    r"\d|(^|[^a-z])(copy|backup|old|new|raw|clean|draft|pilot|final|first|second|before|after|pre|post|(re)?test"
    r"|round|session|january|february|march|april|may|june|july|august|september|october|november|december)"
    r"([^a-z]|$)",
    re.IGNORECASE,
)


def with_shared_raters(loaded: Sequence[Loaded]) -> Sequence[Loaded]:
    """Share out raters= among the tables, if each of those raters has a column in just one."""
    wanted = {options.spreads.get("rater", ()) for _, options in loaded}
    names = expanded(chain(*wanted), [name for table, _ in loaded for name in table.columns])
    held = [tuple(name for name in names if all_matching([name], table.columns)) for table, _ in loaded]
    if len(loaded) == 1 or len(wanted) > 1 or not names or sorted(chain(*held)) != sorted(names):
        return loaded
    return [
        Loaded(table, replace(options, spreads={"rater": own} if own else {}))
        for (table, options), own in zip(loaded, held, strict=True)
    ]


def own_raters(loaded: Sequence[Loaded]) -> list[str]:
    """Name a rater after each of several files or sheets, without the ending that all share: "ann_ratings" is "ann"."""
    if len(loaded) == 1:
        return [loaded[0].table.workbook if _names_sheet(loaded) else ""]
    names = [table.name for table, _ in loaded]
    if _names_sheet(loaded) or _books_share_sheets([table for table, _ in loaded]):
        return [table.workbook or table.name for table, _ in loaded]
    if len(set(names)) < len(names):
        return [table.origin for table, _ in loaded]
    ending = os.path.commonprefix([name[::-1] for name in names])[::-1]  # noqa: RUF071
    cut = re.search(r"[ _.-].*", ending)
    short = [name.removesuffix(cut[0]) if cut else name for name in names]
    return short if all(short) else names


def _names_sheet(loaded: Sequence[Loaded]) -> bool:
    return any(table.sheet and replace(options, where={}).uses("sheet") for table, options in loaded)


def _books_share_sheets(tables: Sequence[Table]) -> bool:
    sheets = [table for table in tables if table.sheet]
    return len({table.workbook for table in sheets}) < len(sheets) > len({table.sheet for table in sheets})


def with_sheets_as_criteria(
    pieces: list[LongRows], loaded: Sequence[Loaded], findings: Findings
) -> list[LongRows]:
    """Sheets are criteria if the same raters score the same items on each."""
    tables, options = [table for table, _ in loaded if table.sheet], loaded[0].options
    if len({table.workbook for table in tables}) == len(tables) or _names_sheet(loaded):
        return pieces
    raters = {name for rows in pieces for name in rows.layouts[0].labels("rater")}
    pieces = [_with_lone_rater(rows, rows.layouts[0], raters) for rows in pieces]
    sheets = [rows for rows in pieces if rows.tables[0].sheet]
    by_workbook = _books_share_sheets(tables) and not all(rows.layouts[0].names_raters for rows in sheets)
    if not by_workbook and (options.duplicates != "error" or options.columns or options.anonymous):
        return pieces
    seen = Counter(
        rating
        for rows in sheets
        if "criterion" not in {*rows.fields, *options.jobs}
        for rating in joined([rows.fields[key] for key in KEYS if key in rows.fields]).texts()
    )
    are_alike = max(seen.values(), default=0) > 1
    if not are_alike and not by_workbook:
        return pieces
    titles = list(dict.fromkeys(table.sheet for table in tables))
    if not are_alike or any(_OCCASION.search(title) or looks_like_rater(title) for title in titles):
        _ask_about_sheets(titles, sheets[0].layouts[0].chosen.get("item", []), are_alike)
    evidence = "the same raters score the same items on each"
    findings.guess(Guess(f"each sheet is a criterion: {listed(titles)}", evidence, "criterion", "sheet"))
    return [
        replace(rows, headers={**rows.headers, "criterion": "sheet"}).with_fields(
            criterion=constant(title, len(rows))
        )
        if (title := rows.tables[0].sheet)
        else rows
        for rows in pieces
    ]


def _with_lone_rater(rows: LongRows, layout: Layout, raters: set[str]) -> LongRows:
    """A criterion that only one of the raters scored has a lone column, headed by that rater."""
    if layout.names_raters or "score" not in layout.guessed or layout.chosen["score"][0] not in raters:
        return rows
    layout.guessed = tuple(key for key in layout.guessed if key != "score")
    return rows.with_fields(rater=constant(layout.chosen["score"][0], len(rows)))


def _ask_about_sheets(titles: list[str], item: list[str], are_alike: bool) -> None:
    repeats: Answers = {"Each is one repeat": {"run": "sheet"}}
    ask(
        "sheets",
        f"what are the sheets {listed(titles)}? "
        + (
            "The same items are scored on each, but not all are named like criteria"
            if are_alike
            else "Several workbooks have them"
        ),
        f"Give 'sheet' as {flag('criterion')} if each is a criterion, {flag('run')} if each is a repeat, "
        f"{flag('rater')} if each is a rater or a part of {flag('item')} if each is a system; "
        f"or read just one with {flag('sheet')}.",
        {
            **(
                repeats
                if any(_OCCASION.search(title) and not looks_like_rater(title) for title in titles)
                else {}
            ),
            "Each is one system's responses": {"item": [*item, "sheet"]},
            **repeats,
            "Each is one rater": {"rater": "sheet"},
            **({"Each is one criterion": {"criterion": "sheet"}} if are_alike else {}),
            **{f"Read only {title}": {"sheet": [title]} for title in titles},
        },
    )
