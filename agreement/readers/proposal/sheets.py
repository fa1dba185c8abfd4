"""What the names of a workbook's sheets stand for, where they are not the raters."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from agreement.core import Answer, Guess, RatingsError, listed
from agreement.readers.column import constant, joined
from agreement.readers.findings import Findings, Question
from agreement.readers.headers import (
    all_matching,
    bare,
    chosen_columns,
    expanded,
    flag,
    looks_like_rater,
    named_columns,
)
from agreement.readers.layout import Loaded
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


@dataclass(frozen=True)
class Sheet:
    """A first look at a sheet's layout."""

    table: Table
    options: Options
    chosen: Mapping[str, list[str]]
    wide: list[str]
    has_rater_columns: bool

    @property
    def names_raters(self) -> bool:
        return "rater" in self.chosen or self.has_rater_columns

    def ratings(self) -> set[tuple[str, ...]]:
        """Return who scores what, unless the sheet has criteria of its own."""
        has_item_columns = "rater" in self.chosen and not {"item", "case"} & set(self.chosen)
        by_column = self.has_rater_columns or has_item_columns
        if "criterion" in self.chosen or (len(self.wide) > 1 and not by_column):
            return set()
        keys = [name for key in ("item", "case", "rater", "run") for name in self.chosen.get(key, ())]
        rows = joined([self.table.columns[name] for name in keys or list(self.table.columns)[:1]]).texts()
        book = "" if self.names_raters else self.table.workbook
        return {(book, row, bare(name)) for row in rows for name in (self.wide if by_column else [""])}


def with_sheet_names(loaded: Sequence[Loaded], findings: Findings) -> list[Loaded]:
    """Make each sheet's name the criterion if it is one, and each workbook's name the rater where that follows."""
    in_books = [Loaded(table, options) for table, options in loaded if table.sheet]
    is_named = any(SHEET in table.columns and _names_sheet(options) for table, options in in_books)
    is_named |= any(SHEET in options.split for _, options in in_books)
    books = {table.workbook for table, _ in in_books}
    if not is_named and len(books) == len(in_books):
        return list(loaded)
    sheets = _looked_at(in_books)
    are_criteria = not is_named and _are_criteria(sheets, findings)

    def settled(sheet: Sheet) -> Loaded:
        table, options = sheet.table, sheet.options
        if sheet.has_rater_columns and len(sheet.wide) == 1 and not options.names_scores:
            options = replace(options, spreads={"rater": tuple(sheet.wide)})
        if (
            (is_named or are_criteria)
            and not sheet.names_raters
            and not options.anonymous
            and not options.columns
        ):
            table = _with_column(table, "rater", table.workbook)
        return Loaded(_with_column(table, "criterion", table.sheet) if are_criteria else table, options)

    in_order = map(settled, sheets)
    return [next(in_order) if entry.table.sheet else entry for entry in loaded]


def _names_sheet(options: Options) -> bool:
    return SHEET in map(bare, expanded(options.named_columns, []))


def _with_column(table: Table, header: str, text: str) -> Table:
    return replace(table, columns={**table.columns, header: constant(text, len(table))})


def _looked_at(loaded: list[Loaded]) -> list[Sheet]:
    sheets = []
    for table, options in loaded:
        chosen, wide = {}, []
        with suppress(RatingsError):  # reading the layout reports it
            chosen = chosen_columns(table, options, optional=OPTIONAL)
            wide = named_columns(table, options.score_columns)
            if not wide and "score" not in chosen:
                wide = guess_score_columns(table, chosen, options)
        named = all_matching(expanded(options.named_raters, wide), wide)
        has_raters = (
            "rater" not in chosen and len(wide) > 1 and (bool(named) or any(map(looks_like_rater, wide)))
        )
        sheets.append(Sheet(table, options, chosen, wide, has_raters))
    # A criterion that only one of the raters scored has a lone column.
    raters = {name for sheet in sheets if sheet.has_rater_columns for name in sheet.wide}
    return [replace(one, has_rater_columns=True) if raters & set(one.wide) else one for one in sheets]


def _are_criteria(sheets: list[Sheet], findings: Findings) -> bool:
    """Sheets are criteria if the same raters score the same items on each."""
    titles, options = list(dict.fromkeys(sheet.table.sheet for sheet in sheets)), sheets[0].options
    if options.duplicates != "error" or any(
        sheet.options.columns or sheet.options.anonymous for sheet in sheets
    ):
        return False
    # In a lone workbook, a sheet that names no rater is a rater.
    compared = [sheet for sheet in sheets if sheet.names_raters or len(titles) < len(sheets)]
    seen = Counter(rating for sheet in compared for rating in sheet.ratings())
    has_criteria = "criterion" in {*options.jobs, *options.spreads}
    are_alike = max(seen.values(), default=0) > 1 and not has_criteria
    if not are_alike and (len(titles) == len(sheets) or all(sheet.names_raters for sheet in sheets)):
        return False
    odd = [title for title in titles if _OCCASION.search(title) or looks_like_rater(title)]
    if odd or not are_alike:
        item = next(
            (sheet.chosen[key] for key in ("item", "case") for sheet in sheets if key in sheet.chosen), []
        )
        answers = [
            Answer(
                "Each is one system's responses",
                {"item": [*(item or list(sheets[0].table.columns)[:1]), SHEET]},
            ),
            Answer("Each is one repeat", {"run": SHEET}),
            Answer("Each is one rater", {"rater": SHEET}),
            *([Answer("Each is one criterion", {"criterion": SHEET})] if are_alike else []),
            *(Answer(f"Read only {title}", {"sheet": [title]}) for title in titles),
        ]
        if any(_OCCASION.search(title) and not looks_like_rater(title) for title in titles):
            answers.insert(0, answers.pop(1))
        sign = (
            f"The same items are scored on each, but {odd[0]!r} is not named like a criterion"
            if are_alike
            else "Several workbooks have them"
        )
        fix = (
            f"Give {SHEET!r} as {flag('criterion')} if each is a criterion, {flag('run')} if each is a repeat, "
            f"{flag('rater')} if each is a rater or a part of {flag('item')} if each is a system; "
            f"or read just one with {flag('sheet')}."
        )
        problem = f"what are the sheets {listed(titles)}? {sign}"
        raise RatingsError(Question(problem, fix, answers=tuple(answers), code="sheets"))
    evidence = "the same raters score the same items on each"
    findings.guess(Guess(f"each sheet is a criterion: {listed(titles)}", evidence, "criterion", SHEET))
    return True
