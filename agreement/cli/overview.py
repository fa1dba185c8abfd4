"""The lines in which ``agreement check`` describes a rater matrix."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from agreement.core import counted, listed, without_code
from agreement.matrix import Parts, overlap, panel_pools, subset, unit_groups

_MOST_LINES = 30
_WIDEST_GRID = 12


def overview(parts: Parts) -> Iterator[str]:
    sizes = [
        f"{counted(int(np.isfinite(parts.score).sum()), 'score')} of {counted(len(parts.items), 'item')} "
        f"in {counted(len(parts.cases) or len(parts.items), 'case')}",
        counted(len(parts.raters), "rater"),
        *([counted(len(parts.criteria), "criterion", "criteria")] if len(parts.criteria) else []),
        *([counted(len(parts.runs), "run")] if len(parts.runs) else []),
    ]
    yield f"{'; '.join(sizes)}."
    read_as = {**parts.source, **parts.source.get("columns", {}), "attributes": listed(parts.attributes)}
    keys = ["format", *parts.source.get("columns", {}), "attributes"]
    yield from _section("Read as", [[key, read_as[key]] for key in keys if read_as.get(key)])
    criteria = defaultdict(list)
    for scale, name in zip(parts.scales, parts.criteria if len(parts.criteria) else [""], strict=True):
        criteria[scale].append(name)
    yield from _section(
        "Scale", [[f"{scale} ({scale.kind})", listed(names, 6)] for scale, names in criteria.items()]
    )
    yield from _section("Raters", _rater_rows(parts), first_number=2)
    unit = "item-criterion pair" if len(parts.unit_item) > len(parts.items) else "item"
    yield from [*_overlap(parts, unit), "", "Panel", *_panel(parts, unit)]
    if parts.guesses:
        yield from ["", "Guessed", *(f"- {guess}" for guess in parts.guesses)]
    if notes := without_code(parts.notes, "skipped-rows", "columns", "inferred-scale"):
        yield from ["", "Notes", *(f"- {note}" for note in notes)]


def _section(title: str, rows: list[list[str]], first_number: int | None = None) -> Iterator[str]:
    """Align columns, those from `first_number` on to the right."""
    if not rows:
        return
    yield from ["", title]
    shown = rows[:_MOST_LINES]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    for row in shown:
        cells = [
            cell.rjust(width) if first_number is not None and index >= first_number else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        yield f"  {'  '.join(cells)}".rstrip()
    if len(rows) > len(shown):
        yield f"  and {len(rows) - len(shown):,} more"


def _rater_rows(parts: Parts) -> list[list[str]]:
    by_rater = pd.Series(parts.score).groupby(parts.rating_rater).agg(["count", "size", "min", "max", "mean"])
    has_numbers = len(set(parts.scales)) == 1 and not parts.scales[0].has_words
    rows = [["rater", "role", "scores", "missing", *(["lowest", "highest", "mean"] if has_numbers else [])]]
    # Judges come first in a long list, so that they are never cut off.
    order = np.argsort(
        parts.roles == "panel" if len(parts.raters) >= _MOST_LINES else parts.roles != "panel", kind="stable"
    )
    for index in order:
        count, size, low, high, mean = by_rater.reindex([index], fill_value=0).to_numpy()[0]
        spread = [f"{low:g}", f"{high:g}", f"{mean:.2f}"] if count else ["-"] * 3
        counts = [f"{count:,.0f}", f"{size - count:,.0f}"]
        rows.append([parts.raters[index], parts.roles[index], *counts, *(spread if has_numbers else [])])
    return rows


def _overlap(parts: Parts, unit: str) -> Iterator[str]:
    n_raters = len(parts.raters)
    shared = overlap(parts, np.arange(n_raters))
    if 1 < n_raters <= _WIDEST_GRID:
        grid = [["", *(f"({number + 1})" for number in range(n_raters))]]
        for number, (name, row) in enumerate(zip(parts.raters, shared.toarray(), strict=True)):
            grid.append([f"({number + 1}) {name}", *(f"{count:,}" for count in row)])
        yield from _section(f"Overlap ({unit}s that both scored)", grid, first_number=1)
    elif n_raters > 1:
        pairs = shared.tocoo()
        sizes = pairs.data[(pairs.row < pairs.col) & (pairs.data > 0)]
        spread = f": {sizes.min():,} to {sizes.max():,}, median {np.median(sizes):,.0f}" if len(sizes) else ""
        total = n_raters * (n_raters - 1) // 2
        yield from ["", "Overlap", f"  {len(sizes):,} of {total:,} pairs of raters share {unit}s{spread}"]


def _panel(parts: Parts, unit: str) -> Iterator[str]:
    scored = (parts.roles == "panel")[parts.rating_rater] & np.isfinite(parts.score)
    if not scored.any():
        yield "  No one is on the panel, so a judge has no physicians to be compared with."
        return
    n_raters = len(parts.raters)
    graded = np.unique(parts.rating_unit[scored].astype(np.int64) * n_raters + parts.rating_rater[scored])
    doubly = int((np.bincount(graded // n_raters) > 1).sum())
    yield f"  {doubly:,} of {counted(len(parts.unit_item), unit)} have two or more panel scores."
    tasks = unit_groups(parts, ["task"]) if "task" in parts.attributes else []
    pieces = [(f" in {task}", subset(parts, units[parts.rating_unit])) for task, units in tasks] or [
        ("", parts)
    ]
    for where, piece in pieces:
        if len(pools := panel_pools(piece)) > 1:
            names = " | ".join(listed(pool, 6) for pool in pools[:8]) + (" | ..." if len(pools) > 8 else "")
            yield f"  The panel is disconnected{where}: {len(pools):,} pools share no item ({names})."
