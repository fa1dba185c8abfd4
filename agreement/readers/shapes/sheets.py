"""What the names of a workbook's sheets stand for, where they are not the raters."""

import re
from collections import Counter
from dataclasses import replace

from agreement.core import Guess, RatingsError, listed
from agreement.readers.column import constant, joined
from agreement.readers.findings import Findings
from agreement.readers.headers import bare, chosen_columns, flag, looks_like_rater, named_columns
from agreement.readers.options import OPTIONAL, Options
from agreement.readers.table import Table
from agreement.readers.tables import guess_score_columns

SHEET = "sheet"
_OCCASION = re.compile(
    r"\d|(^|[^a-z])(copy|backup|old|new|raw|clean|draft|pilot|final|first|second|before|after|pre|post|(re)?test"
    r"|round|session|january|february|march|april|may|june|july|august|september|october|november|december)"
    r"([^a-z]|$)",
    re.IGNORECASE,
)


def with_sheet_names(tables: list[Table], options: Options, findings: Findings) -> list[Table]:
    """Give each sheet's name a column: ``sheet`` if the user named that, or else the criterion if it is one."""
    sheets = [table for table in tables if table.sheet]
    is_named = any(bare(name) == SHEET for names in options.columns.values() for name in names)
    if is_named and not any(SHEET in map(bare, table.columns) for table in sheets):
        header = SHEET
    elif len(sheets) > 1 and _are_criteria(sheets, options, findings):
        header = "criterion"
    else:
        return tables
    has_books = len({table.workbook for table in sheets}) > 1

    def named(table: Table) -> Table:
        table = replace(table, columns={**table.columns, header: constant(table.sheet, len(table))})
        if has_books and not _ratings(table, options)[0]:
            return replace(table, columns={**table.columns, "rater": constant(table.workbook, len(table))})
        return table

    return [named(table) if table.sheet else table for table in tables]


def _are_criteria(sheets: list[Table], options: Options, findings: Findings) -> bool:
    """Sheets are criteria if the same raters score the same items on each."""
    titles = list(dict.fromkeys(table.sheet for table in sheets))
    if len({table.workbook for table in sheets}) == len(sheets):
        return False
    if (
        len(titles) < 2
        or options.duplicates != "error"
        or "criterion" in {*options.columns, *options.spreads}
    ):
        return False
    seen = Counter[tuple[str, str]]()
    for table in sheets:
        names_raters, ratings = _ratings(table, options)
        is_one_raters_book = not names_raters and len(titles) < len(sheets)
        seen.update(
            ratings if names_raters else [(table.workbook, one) for one, _ in ratings if is_one_raters_book]
        )
    if max(seen.values(), default=0) < 2:
        return False
    guess = Guess(
        f"each sheet is a criterion: {listed(titles)}",
        "the same raters score the same items on each",
        "criterion",
        SHEET,
    )
    if odd := [title for title in titles if _OCCASION.search(title) or looks_like_rater(title)]:
        raise RatingsError(
            f"what are the sheets {listed(titles)}? The same items are scored on each, but {odd[0]!r} is not "
            "named like a criterion",
            f"Give {SHEET!r} as {flag('criterion')} if each is a criterion, {flag('run')} if each is a repeat or "
            f"{flag('rater')} if each is a rater; or read just one with {flag('sheet')}.",
        )
    findings.guess(guess)
    return True


def _ratings(table: Table, options: Options) -> tuple[bool, set[tuple[str, str]]]:
    """Tell whether a sheet names its raters, and what it rates, unless it has criteria of its own."""
    chosen = chosen_columns(table, options, optional=OPTIONAL)
    wide = named_columns(table, options.score_columns)
    if not wide and "score" not in chosen:
        wide = guess_score_columns(table, chosen, options)
    with_role = set(map(bare, options.named_raters))
    has_rater_columns = "rater" in options.spreads or (
        len(wide) > 1 and any(looks_like_rater(name) or bare(name) in with_role for name in wide)
    )
    names_raters = "rater" in chosen or has_rater_columns or "item" in options.spreads
    has_item_columns = "item" in options.spreads or ("rater" in chosen and not {"item", "case"} & set(chosen))
    if "criterion" in chosen or (len(wide) > 1 and not has_rater_columns and not has_item_columns):
        return names_raters, set()
    keys = [name for key in ("item", "case", "rater", "run") for name in chosen.get(key, ())]
    rows = joined([table.columns[name] for name in keys or list(table.columns)[:1]]).texts()
    return names_raters, {(row, bare(name)) for row in rows for name in (wide if len(wide) > 1 else [""])}
