"""Columns headed by both a rater and a criterion: in several header rows, or in a path such as ann.safety."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import TypeAlias

from agreement.core import RatingsError, listed, suggestion
from agreement.readers.column import stacked
from agreement.readers.findings import Findings, ask
from agreement.readers.headers import (
    all_matching,
    describes,
    expanded,
    flag,
    folded,
    looks_like_rater,
    matching_names,
    usual_keyword,
)
from agreement.readers.layout import HeaderFields
from agreement.readers.options import Options
from agreement.readers.table import Table
from agreement.readers.tables import guess_score_columns, holds_scores

_DOTTED = re.compile(r"(.+)\.([^\W\d][^.]*)")
# One way to read the headers: the rater and the criterion of each column.
Grid: TypeAlias = Mapping[str, tuple[str, str]]


def level_fields(table: Table, options: Options, findings: Findings, *, is_alone: bool) -> HeaderFields:
    """Return the rater and criterion of each score column, or nothing if the headers do not give both."""
    if table.paths and not options.spreads:
        _require_upper_labels(table)
    paths = table.paths or {name: m.groups() for name in table.columns if (m := _DOTTED.fullmatch(name))}
    paths = {name: path for name, path in paths.items() if len(path) > 1 and name in table.columns}
    depth = max(map(len, paths.values()), default=0)
    grids = [grid for level in range(depth) if (grid := _grid(paths, level - depth))]
    flat = [name for name in table.columns if name not in paths]
    names_raters = options.jobs.get("rater") or "rater" in map(usual_keyword, flat)
    if not grids or names_raters or options.jobs.get("criterion") or "item" in options.spreads:
        return {}
    if wanted := expanded(
        options.spreads.get("criterion") or options.jobs.get("score", ()),
        [*table.columns, *(label for grid in grids for label in _criteria(grid))],
    ):
        named = [grid for grid in grids if all(matching_names(name, _criteria(grid)) for name in wanted)]
        grid = max(named, key=_rater_likeness, default={})
        return _fields(grid, _raters(grid), all_matching(wanted, _criteria(grid)), bool(options.spreads))
    may_be_flat = not is_alone or any(map(looks_like_rater, flat))
    whole = _with_raters_on_it(grids, list(paths), options, may_be_flat, table.origin)
    criteria = _scored_criteria(whole, table, options)
    named_by_label = all_matching(options.named_raters, _raters(whole)) and not all_matching(
        options.named_raters, list(paths)
    )
    if len(criteria) < 2 and not (criteria and (table.paths or named_by_label)):
        return {}
    dropped = [name for name in _criteria(whole) if name not in criteria]
    findings.note(
        "header-levels",
        f"The headers give {listed(_raters(whole))} a column each for {listed(criteria)}."
        + (f" Not read as scores: {listed(dropped)}." if dropped else ""),
    )
    outside = [name for name in table.columns if name not in whole]
    raters = _kept_raters(_raters(whole), outside, criteria, table, options)
    # With one criterion, a rater's lone column can stand beside the others.
    lone = {name: {"rater": name} for name in outside if name in raters and len(criteria) == 1}
    return _fields(whole, raters, criteria, len(criteria) > 1) | lone


def _raters(grid: Grid) -> list[str]:
    return list(dict.fromkeys(rater for rater, _ in grid.values()))


def _criteria(grid: Grid) -> list[str]:
    return list(dict.fromkeys(criterion for _, criterion in grid.values()))


def _rater_likeness(grid: Grid) -> int:
    return sum(map(looks_like_rater, _raters(grid)))


def _fields(
    grid: Grid, raters: Collection[str], criteria: Collection[str], has_criteria: bool
) -> dict[str, dict[str, str]]:
    return {
        header: {"rater": rater, "criterion": criterion} if has_criteria else {"rater": rater}
        for header, (rater, criterion) in grid.items()
        if rater in raters and criterion in criteria
    }


def _with_raters_on_it(
    grids: list[Grid], headers: list[str], options: Options, may_be_flat: bool, origin: str
) -> Grid:
    """Choose the level that the keywords name, or else the one that is named most like raters."""
    if raters := options.spreads.get("rater"):
        return next((grid for grid in grids if len(all_matching(raters, _raters(grid))) > 1), {})
    if named := [grid for grid in grids if all_matching(options.named_raters, _raters(grid))]:
        return named[0]
    best = max(map(_rater_likeness, grids))
    if all_matching(options.named_raters, headers) or (may_be_flat and not best):
        return {}
    if len(likely := [grid for grid in grids if _rater_likeness(grid) == best]) > 1:
        answers = {listed(_raters(grid)): {"raters": _raters(grid)} for grid in likely}
        ask(
            "rater-level",
            f"which are the raters: {' or '.join(answers)}?",
            f"Name them with {flag('raters')}.",
            answers,
            origin,
        )
    return likely[0]


def _kept_raters(
    labels: list[str], outside: list[str], criteria: list[str], table: Table, options: Options
) -> set[str]:
    """Return the raters among the grid's `labels` and the columns `outside` it."""
    declared, beside = options.spreads.get("rater"), [*outside, *criteria]
    lone = all_matching(options.named_raters, beside)
    lone |= {name for name in beside if looks_like_rater(name) and len(name) > 2 and not declared}
    if lone and len(criteria) > 1:  # it would count once for every criterion
        raise RatingsError(
            f"which criterion is {listed(sorted(lone))} about: {listed(criteria)}?",
            f"Head it like the other raters' columns, or leave it out by naming them with {flag('raters')}.",
            table.origin,
        )
    names = [*labels, *outside]
    for name in expanded(declared or (), names):
        if not matching_names(name, names):
            raise RatingsError(f"there is no rater {name!r}", suggestion(name, labels), table.origin)
    return (
        all_matching(declared, names)
        if declared
        else {
            *all_matching(options.named_raters, names),
            *(name for name in labels if not describes(name)),
            *(
                name
                for name in outside
                if looks_like_rater(name) and holds_scores(table.columns[name], options)
            ),
        }
    )


def _require_upper_labels(table: Table) -> None:
    """A criterion with no rater above it must not pass for a rater."""
    lower = {folded(path[-1]) for path in table.paths.values() if len(path) > 1}
    for name, path in table.paths.items():
        column = table.columns.get(name)
        if len(path) == 1 and folded(path[0]) in lower and column and column.matches("^[0-9]").any():
            raise RatingsError(
                f"whose is the column {name!r}? Unlike the others of that name, it has no label above it",
                "Write each label above the first of its columns.",
                table.origin,
            )


def _grid(paths: Mapping[str, tuple[str, ...]], level: int) -> Grid:
    """Take the raters from one level, counted from the bottom, if the other labels recur under them."""
    split = {
        name: (path[at], path[:at] + path[at + 1 :])
        for name, path in paths.items()
        if (at := len(path) + level) >= 0
    }
    # A level that only groups the raters or the criteria adds nothing to the lowest label.
    for kept in (slice(-1, None), slice(None)):
        cells = {name: (rater, " ".join(rest[kept])) for name, (rater, rest) in split.items()}
        spelling = {folded(label): label for cell in reversed(cells.values()) for label in cell}
        cells = {
            name: (spelling[folded(rater)], spelling[folded(label)]) for name, (rater, label) in cells.items()
        }
        if len(set(cells.values())) == len(cells):
            uses = Counter(criterion for _, criterion in cells.values())
            raters = {rater for rater, criterion in cells.values() if uses[criterion] > 1}
            return {name: cell for name, cell in cells.items() if cell[0] in raters}
    return {}


def _scored_criteria(grid: Grid, table: Table, options: Options) -> list[str]:
    """Leave out what stands beside each rater's scores, such as comments."""
    columns = {
        criterion: stacked([table.columns[name] for name, cell in grid.items() if cell[1] == criterion])
        for criterion in _criteria(grid)
    }
    scored = guess_score_columns(
        Table(columns=columns, rows=table.rows, origin=table.origin), {"item": []}, options
    )
    return [name for name in columns if name in scored or usual_keyword(name) == "score"]
