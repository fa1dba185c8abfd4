"""Columns headed by both a rater and a criterion: in several header rows, or in a path such as ann.safety."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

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
    unmatched,
    usual_keyword,
)
from agreement.readers.layout import HeaderFields, Layout
from agreement.readers.options import Options
from agreement.readers.score_columns import guess_score_columns, holds_scores
from agreement.readers.table import Table


def level_fields(table: Table, options: Options, findings: Findings, *, is_alone: bool) -> HeaderFields:
    """Return the rater and criterion of each score column, or nothing if the headers do not give both."""
    if not options.spreads:
        _require_upper_labels(table)
    dotted = {
        name: match.groups()
        for name in table.columns
        if (match := re.fullmatch(r"(.+)\.([^\W\d][^.]*)", name))
    }
    paths = {
        name: path
        for name, path in (table.paths or dotted).items()
        if len(path) > 1 and name in table.columns
    }
    depth = max(map(len, paths.values()), default=0)
    # Each is one way to read the headers, with the raters on another level.
    grids = [grid for level in range(-depth, 0) if (grid := _grid(paths, level)).fields]
    flat = [name for name in table.columns if name not in paths]
    names_raters = options.jobs.get("rater") or "rater" in map(usual_keyword, flat)
    if not grids or names_raters or options.jobs.get("criterion") or "item" in options.spreads:
        return {}
    if wanted := expanded(
        options.spreads.get("criterion") or options.jobs.get("score", ()),
        [*table.columns, *(label for grid in grids for label in grid.labels("criterion"))],
    ):
        named = [
            grid for grid in grids if all(matching_names(name, grid.labels("criterion")) for name in wanted)
        ]
        grid = max(named, key=_rater_likeness, default=Layout())
        return _kept(
            grid, grid.labels("rater"), all_matching(wanted, grid.labels("criterion")), bool(options.spreads)
        )
    grid = _with_raters_on_it(
        grids, list(paths), options, not is_alone or any(map(looks_like_rater, flat)), table.origin
    )
    labels, criteria = grid.labels("rater"), _scored_criteria(grid, table, options)
    named_by_label = all_matching(options.named_raters, labels) and not all_matching(
        options.named_raters, paths
    )
    if len(criteria) < 2 and not (criteria and (table.paths or named_by_label)):
        return {}
    dropped = [name for name in grid.labels("criterion") if name not in criteria]
    findings.note(
        "header-levels",
        f"The headers give {listed(labels)} a column each for {listed(criteria)}."
        + (f" Not read as scores: {listed(dropped)}." if dropped else ""),
    )
    raters = _kept_raters(grid, criteria, table, options)
    # With one criterion, a rater's lone column can stand beside the others.
    lone = {name: {"rater": name} for name in grid.free(table) if name in raters and len(criteria) == 1}
    return _kept(grid, raters, criteria, len(criteria) > 1) | lone


def _rater_likeness(grid: Layout) -> int:
    return sum(map(looks_like_rater, grid.labels("rater")))


def _kept(
    grid: Layout, raters: Collection[str], criteria: Collection[str], has_criteria: bool
) -> dict[str, Mapping[str, str]]:
    return {
        header: said if has_criteria else {"rater": said["rater"]}
        for header, said in grid.fields.items()
        if said["rater"] in raters and said["criterion"] in criteria
    }


def _with_raters_on_it(
    grids: list[Layout], headers: list[str], options: Options, may_be_flat: bool, origin: str
) -> Layout:
    """Choose the level that the keywords name, or else the one that is named most like raters."""
    if raters := options.spreads.get("rater"):
        return next((grid for grid in grids if len(all_matching(raters, grid.labels("rater"))) > 1), Layout())
    if named := [grid for grid in grids if all_matching(options.named_raters, grid.labels("rater"))]:
        return named[0]
    best = max(map(_rater_likeness, grids))
    if all_matching(options.named_raters, headers) or (may_be_flat and not best):
        return Layout()
    if len(likely := [grid for grid in grids if _rater_likeness(grid) == best]) > 1:
        answers = {listed(grid.labels("rater")): {"raters": grid.labels("rater")} for grid in likely}
        ask(
            "rater-level",
            f"which are the raters: {' or '.join(answers)}?",
            f"Name them with {flag('raters')}.",
            answers,
            origin,
        )
    return likely[0]


def _kept_raters(grid: Layout, criteria: list[str], table: Table, options: Options) -> set[str]:
    """Return the raters among the grid's labels and the columns outside it."""
    declared, labels, outside = options.spreads.get("rater", ()), grid.labels("rater"), grid.free(table)
    lone = all_matching(options.named_raters, [*outside, *criteria])
    lone |= {
        name for name in [*outside, *criteria] if looks_like_rater(name) and len(name) > 2 and not declared
    }
    if lone and len(criteria) > 1:  # it would count once for every criterion
        raise RatingsError(
            f"which criterion is {listed(sorted(lone))} about: {listed(criteria)}?",
            f"Head it like the other raters' columns, or leave it out by naming them with {flag('raters')}.",
            table.origin,
        )
    if unknown := unmatched(declared, [*labels, *outside]):
        raise RatingsError(f"there is no rater {unknown[0]!r}", suggestion(unknown[0], labels), table.origin)
    return all_matching(declared, [*labels, *outside]) or {
        *all_matching(options.named_raters, [*labels, *outside]),
        *(name for name in labels if not describes(name)),
        *(name for name in outside if looks_like_rater(name) and holds_scores(table.columns[name], options)),
    }


def _require_upper_labels(table: Table) -> None:
    """A criterion with no rater above it must not pass for a rater."""
    lower = {folded(path[-1]) for path in table.paths.values() if len(path) > 1}
    for name, column in table.columns.items():
        if (
            len(path := table.paths.get(name, ())) == 1
            and folded(path[0]) in lower
            and column.matches("^[0-9]").any()
        ):
            raise RatingsError(
                f"whose is the column {name!r}? Unlike the others of that name, it has no label above it",
                "Write each label above the first of its columns.",
                table.origin,
            )


def _grid(paths: Mapping[str, tuple[str, ...]], level: int) -> Layout:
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
            return Layout(
                fields={
                    name: {"rater": rater, "criterion": label}
                    for name, (rater, label) in cells.items()
                    if rater in raters
                }
            )
    return Layout()


def _scored_criteria(grid: Layout, table: Table, options: Options) -> list[str]:
    """Leave out what stands beside each rater's scores, such as comments."""
    columns = {
        criterion: stacked(
            [table.columns[name] for name, said in grid.fields.items() if said["criterion"] == criterion]
        )
        for criterion in grid.labels("criterion")
    }
    scored = guess_score_columns(replace(table, columns=columns), {"item": []}, options)
    return [name for name in columns if name in scored or usual_keyword(name) == "score"]
