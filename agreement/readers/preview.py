"""How far reading got, for someone to confirm or correct."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from agreement.core import Fault, Guess, RatingsError
from agreement.matrix import RaterMatrix, as_list, parts_of
from agreement.readers.asking import OpenQuestions, can_read_again, declaring, summary_of
from agreement.readers.findings import Findings
from agreement.readers.layout import UNNAMED_RATER, HeaderFields, Layout
from agreement.readers.option_names import labelled
from agreement.readers.options import FIELDS, PLURAL, SPREADS
from agreement.readers.ratings import read_files, read_ratings
from agreement.readers.table import Table

_ROWS = 5


@dataclass(frozen=True)
class FirstRows:
    """The top of one file or sheet: each column's cells by its header, and what is settled of its layout."""

    origin: str
    n_rows: int
    cells: Mapping[str, list[str]]
    file: str = ""
    sheet: str = ""
    # The headers that each keyword names, and what the header of each score column says.
    columns: Mapping[str, list[str]] = field(default_factory=dict)
    fields: HeaderFields = field(default_factory=dict)
    # The rater, if that is the name of the file or sheet.
    rater: str = ""


@dataclass(frozen=True, kw_only=True)
class Preview:
    """There are either ratings or faults. The rest holds whatever was settled before reading stopped."""

    ratings: RaterMatrix | None = None
    faults: tuple[Fault, ...] = ()
    # Whether leaving out the bad rows would end all the faults.
    can_skip: bool = False
    tables: tuple[FirstRows, ...] = ()
    # The headers that each keyword names in any table, and each rater's role.
    columns: Mapping[str, list[str]]
    roles: Mapping[str, str]
    # The size of the ratings, or else of those that the first answer to each question would give.
    summary: str = ""


def preview_of(paths: Sequence[Path], keywords: Mapping[str, Any], labels: Mapping[str, str]) -> Preview:
    """Read as `read_ratings` does, and keep what was seen on the way. Messages call options by their `labels`."""
    findings = Findings(keywords.get("skip_bad_rows", False))
    ratings, faults, summary = None, tuple[Fault, ...](), ""
    with labelled(labels):
        try:
            ratings = read_files(paths, keywords, findings)
        except RatingsError as error:
            faults, summary = error.faults, error.summary if isinstance(error, OpenQuestions) else ""
    laid_out = [_columns(layout) for layout in findings.layouts.values()]
    columns = {key: as_list(keywords[key]) for key in (*FIELDS, *SPREADS) if keywords.get(key)}
    columns |= {
        key: list(dict.fromkeys(name for own in laid_out for name in own.get(key, ())))
        for key in set(chain(*laid_out))
    }
    roles = findings.roles
    if ratings is not None:
        parts, summary = parts_of(ratings), summary_of(ratings)
        roles = dict(zip(parts.raters, parts.roles, strict=True))
        found = {"cluster": parts.cluster, "weight": parts.weight}
        columns = {key: [header] for key, header in found.items() if header} | columns
    columns |= {"role": findings.role_columns} if findings.role_columns else {}
    return Preview(
        ratings=ratings,
        faults=faults,
        can_skip=bool(faults) and not findings.skip_bad_rows and set(faults) <= set(findings.row_faults),
        tables=tuple(
            _first_rows(table, findings.layouts.get(table.origin), columns) for table in findings.tables
        ),
        columns=columns,
        roles=roles,
        summary=summary,
    )


def _first_rows(table: Table, layout: Layout | None, columns: Mapping[str, list[str]]) -> FirstRows:
    """Add the jobs that are settled after the layouts, and to a table that has no layout yet, those declared."""
    later = {
        key: found
        for key, names in columns.items()
        if (not layout or key in ("role", "cluster", "weight"))
        and (found := [name for name in names if name in table.columns])
    }
    layout, rows = layout or Layout(), range(min(_ROWS, len(table)))
    return FirstRows(
        origin=table.origin,
        n_rows=len(table),
        cells={header: [column.cell(row) for row in rows] for header, column in table.columns.items()},
        file=table.file,
        sheet=table.sheet,
        columns=later | _columns(layout),
        fields=layout.fields,
        rater="" if layout.names_raters or layout.rater == UNNAMED_RATER else layout.rater,
    )


def _columns(layout: Layout) -> dict[str, list[str]]:
    return layout.chosen | {
        word: layout.wide for key, word in PLURAL.items() if layout.wide and layout.labels(key) == layout.wide
    }


def confirmed(
    paths: Sequence[Path], given: dict[str, Any], ratings: RaterMatrix
) -> tuple[dict[str, Any], tuple[Guess, ...]]:
    """Declare the guesses, after trying that the same ratings are read. Give those left over too."""

    def left_to_guess(keywords: dict[str, Any]) -> tuple[Guess, ...] | None:
        with suppress(RatingsError):
            again = read_ratings(paths, **keywords)
            return again.guesses if again == ratings else None
        return None

    keywords, left = given, ratings.guesses
    if not left or not can_read_again(paths):
        return declaring(left, given) if left else given, ()
    if (rest := left_to_guess(declaring(left, given))) is not None:
        return declaring(left, given), rest
    # Some guess cannot be declared, such as a label with a comma.
    for guess in ratings.guesses:
        if (rest := left_to_guess(declaring([guess], keywords))) is not None:
            keywords, left = declaring([guess], keywords), rest
    return keywords, left
