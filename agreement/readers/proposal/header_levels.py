"""Columns headed by both a rater and a criterion: in several header rows, or in a path such as ann.safety."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from agreement.core import Answer, RatingsError, listed, suggestion
from agreement.readers.column import Column, constant, stacked
from agreement.readers.findings import Findings
from agreement.readers.headers import (
    all_matching,
    describes,
    expanded,
    flag,
    folded,
    looks_like_rater,
    usual_keyword,
)
from agreement.readers.layout import HeaderFields
from agreement.readers.options import Options
from agreement.readers.table import Table
from agreement.readers.tables import guess_score_columns, holds_scores

_DOTTED = re.compile(r"(.+)\.([^\W\d][^.]*)")


@dataclass(frozen=True)
class Grid:
    """One way to read the headers: `cells` gives the column of each rater and criterion."""

    cells: Mapping[tuple[str, str], str]

    @property
    def raters(self) -> list[str]:
        return list(dict.fromkeys(rater for rater, _ in self.cells))

    @property
    def criteria(self) -> list[str]:
        return list(dict.fromkeys(criterion for _, criterion in self.cells))

    def transposed(self) -> "Grid":
        return Grid({(second, first): name for (first, second), name in self.cells.items()})


def level_fields(table: Table, options: Options, findings: Findings, *, is_alone: bool) -> HeaderFields:
    """Return the rater and criterion of each score column, or nothing if the headers do not give both."""
    if table.paths and not options.spreads:
        _require_upper_labels(table)
    paths = table.paths or {name: m.groups() for name in table.columns if (m := _DOTTED.fullmatch(name))}
    paths = {name: path for name, path in paths.items() if len(path) > 1 and name in table.columns}
    depth = max(map(len, paths.values()), default=0)
    grids = [grid for level in range(depth) if (grid := _grid(paths, level - depth))]
    names_raters = options.jobs.get("rater") or any(
        usual_keyword(name) == "rater" for name in table.columns if name not in paths
    )
    if not grids or names_raters or options.jobs.get("criterion") or "item" in options.spreads:
        return {}

    if criteria := options.spreads.get("criterion") or options.jobs.get("score"):
        named = [grid for grid in grids if _all_among(criteria, grid.criteria, table)]
        if not named:
            return {}
        grid = max(named, key=_rater_likeness)
        wanted = _among(criteria, grid.criteria)
        return _fields(grid, grid.raters, wanted, has_criteria=bool(options.spreads))
    if raters := options.spreads.get("rater"):
        grids = [grid for grid in grids if len(_among(raters, grid.raters)) > 1]
    elif by_role := [grid for grid in grids if _among(options.named_raters, grid.raters)]:
        grids = by_role
    elif _among(options.named_raters, list(paths)):
        return {}
    else:
        best = max(map(_rater_likeness, grids))
        beside_raters = any(looks_like_rater(name) for name in table.columns if name not in paths)
        if not best and (beside_raters or not is_alone):
            return {}
        if len(likely := [grid for grid in grids if _rater_likeness(grid) == best]) > 1:
            sides = " or ".join(listed(grid.raters) for grid in likely)
            answers = [Answer(listed(grid.raters), {"raters": list(grid.raters)}) for grid in likely]
            raise RatingsError.question(
                f"which are the raters: {sides}?", f"Name them with {flag('raters')}.", table.origin, answers
            )
        grids = likely
    if not grids:
        return {}
    grid = _with_scores_only(grids[0], table, options)
    named_by_label = _among(options.named_raters, grid.raters) and not _among(
        options.named_raters, list(paths)
    )
    if len(grid.criteria) < 2 and not (grid.cells and (table.paths or named_by_label)):
        return {}
    _require_criteria_for_all(grid, grids[0], table, options)
    dropped = [name for name in grids[0].criteria if name not in grid.criteria]
    findings.note(
        "header-levels",
        f"The headers give {listed(grid.raters)} a column each for {listed(grid.criteria)}."
        + (f" Not read as scores: {listed(dropped)}." if dropped else ""),
    )
    # With one criterion, a rater's lone column can stand beside the others.
    outside = [
        name for name in table.columns if name not in grids[0].cells.values() and not grid.criteria[1:]
    ]
    if raters:
        kept = _among(raters, [*grid.raters, *outside])
        if unknown := [name for name in expanded(raters, list(kept)) if not _among([name], list(kept))]:
            raise RatingsError(
                f"there is no rater {unknown[0]!r}", suggestion(unknown[0], grid.raters), table.origin
            )
    else:
        kept = _among(options.named_raters, [*grid.raters, *outside])
        kept |= {name for name in grid.raters if not describes(name)}
        kept |= {
            name for name in outside if looks_like_rater(name) and holds_scores(table.columns[name], options)
        }
    lone = {name: {"rater": name} for name in outside if name in kept}
    return _fields(grid, kept, grid.criteria, has_criteria=len(grid.criteria) > 1) | lone


def _fields(
    grid: Grid, raters: Collection[str], criteria: Collection[str], *, has_criteria: bool
) -> dict[str, dict[str, str]]:
    return {
        header: {"rater": rater, "criterion": criterion} if has_criteria else {"rater": rater}
        for (rater, criterion), header in grid.cells.items()
        if rater in raters and criterion in criteria
    }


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


def _grid(paths: Mapping[str, tuple[str, ...]], level: int) -> Grid | None:
    """Take the raters from one level, counted from the bottom, if the other labels recur under them."""
    split = {}
    for name, path in paths.items():
        if (at := len(path) + level) >= 0:
            split[name] = (path[at], path[:at] + path[at + 1 :])
    # A level that only groups the raters or the criteria adds nothing to the lowest label.
    for kept in (slice(-1, None), slice(None)):
        spelling: dict[str, str] = {}
        cells = {}
        for name, (rater, rest) in split.items():
            criterion = " ".join(rest[kept])
            cells[
                spelling.setdefault(folded(rater), rater), spelling.setdefault(folded(criterion), criterion)
            ] = name
        if len(cells) == len(split):
            uses = Counter(criterion for _, criterion in cells)
            raters = {rater for rater, criterion in cells if uses[criterion] > 1}
            return Grid({key: name for key, name in cells.items() if key[0] in raters}) if raters else None
    return None


def _among(wanted: Iterable[str], labels: list[str]) -> set[str]:
    return all_matching(expanded(wanted, labels), labels)


def _all_among(wanted: Iterable[str], labels: list[str], table: Table) -> bool:
    return all(all_matching([one], labels) for one in expanded(wanted, [*labels, *table.columns]))


def _rater_likeness(grid: Grid) -> int:
    return sum(map(looks_like_rater, grid.raters))


def _with_scores_only(grid: Grid, table: Table, options: Options) -> Grid:
    """Leave out what stands beside each rater's scores, such as comments."""
    columns = _stacked_columns(table, grid.transposed())
    side_by_side = Table(columns=columns, rows=range(len(table) * len(grid.raters)), origin=table.origin)
    kept = [name for name in columns if usual_keyword(name) == "score"]
    kept += guess_score_columns(side_by_side, {"item": []}, options)
    return Grid({key: name for key, name in grid.cells.items() if key[1] in kept})


def _require_criteria_for_all(grid: Grid, whole: Grid, table: Table, options: Options) -> None:
    """A rater's lone column beside the grid would count once for every criterion."""
    outside = [name for name in table.columns if name not in whole.cells.values()]
    beside = [*outside, *grid.criteria]
    named = _among(options.named_raters, beside)
    lone = [name for name in beside if name in named or (looks_like_rater(name) and len(name) > 2)]
    if lone and len(grid.criteria) > 1 and (named or "rater" not in options.spreads):
        raise RatingsError(
            f"which criterion is {listed(lone)} about: {listed(grid.criteria)}?",
            f"Head it like the other raters' columns, or leave it out by naming them with {flag('raters')}.",
            table.origin,
        )


def _stacked_columns(table: Table, grid: Grid) -> dict[str, Column]:
    blank, criteria = constant("", len(table)), grid.criteria
    return {
        rater: stacked([table.columns.get(grid.cells.get((rater, one), ""), blank) for one in criteria])
        for rater in grid.raters
    }
