"""Confusion matrices, side by side on one set of axes, which draws far faster than one set each."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from agreement.reporting.figures.style import GREY, INK, WIDTH, Drawing, new_figure, short
from agreement.study import Confusion

_MOST_LEVELS_WITH_COUNTS = 7
_MOST_TICKS = 12
_LONGEST_LEVEL = 14
_LETTER = 0.058  # inches, at the ticks' size


def confusion_figure(tables: Sequence[tuple[str, str, Confusion]], rows_label: str) -> Drawing:
    """Lay out, in inches, tables that each have a title and a label for their columns. The lowest score is on top."""
    longest = max(len(short(level, _LONGEST_LEVEL)) for *_, table in tables for level in table.levels)
    columns = 4 if longest <= 5 else 3
    margin = 0.24 + _LETTER * longest
    side = WIDTH / columns - margin - 0.12
    n_levels = max(len(table.levels) for *_, table in tables)
    turned = _LETTER * longest > 0.9 * side / min(n_levels, _MOST_TICKS)
    below = 0.34 + (_LETTER * longest if turned else 0.08)
    height = math.ceil(len(tables) / columns) * (0.24 + side + below) + 0.16
    figure = new_figure(height)
    figure.set_layout_engine(None)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(height, 0))
    axes.set_axis_off()
    for index, (name, across, table) in enumerate(tables):
        row, column = divmod(index, columns)
        left, top = column * WIDTH / columns + margin, 0.4 + row * (0.24 + side + below)
        _draw_table(axes, table, left, top, side, turned)
        axes.text(left + side / 2, top - 0.06, short(name, 22), ha="center", weight="bold", size=7.5)
        axes.text(left + side / 2, top + side + below - 0.14, across, ha="center", size=6.5, color=GREY)
        down: dict[str, Any] = {"rotation": 90, "va": "center", "size": 6.5, "color": GREY}
        axes.text(left - margin + 0.04, top + side / 2, rows_label, **down)
    return figure


def _draw_table(axes: Any, table: Confusion, left: float, top: float, side: float, turned: bool) -> None:
    from matplotlib import colormaps
    from matplotlib.collections import PatchCollection, PolyCollection
    from matplotlib.patches import Rectangle

    from agreement.reporting.figures.counts import Counts

    counts, size = np.array(table.counts, dtype=float), len(table.levels)
    step = side / size
    rows, columns = np.nonzero(counts)
    depth = np.sqrt(counts[rows, columns] / counts.max())
    corners = np.c_[columns, rows][:, None] + np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    axes.add_collection(
        PolyCollection(corners * step + [left, top], facecolors=colormaps["Blues"](0.9 * depth), lw=0)
    )
    outlines = [Rectangle((left + at * step, top + at * step), step, step) for at in range(size)]
    axes.add_collection(PatchCollection(outlines, facecolor="none", edgecolor=INK, lw=0.6))
    axes.add_patch(Rectangle((left, top), side, side, fill=False, edgecolor=GREY, lw=0.4))
    if size <= _MOST_LEVELS_WITH_COUNTS and len(rows):
        entries = []
        for row, column, dark in zip(rows, columns, depth > 0.7, strict=True):
            shown = f"{counts[row, column]:.0f}" if counts[row, column] >= 1 else "<1"
            font = min(6.5, 105 * step / len(shown))
            place = left + (column + 0.5) * step, top + (row + 0.5) * step
            entries.append((*place, shown, font, "white" if dark else INK))
        axes.add_artist(Counts(entries))
    for at in range(0, size, math.ceil(size / _MOST_TICKS)):
        level, middle = short(table.levels[at], _LONGEST_LEVEL), (at + 0.5) * step
        axes.text(left - 0.04, top + middle, level, ha="right", va="center_baseline", size=6.5)
        axes.text(
            left + middle,
            top + side + 0.04,
            level,
            ha="center",
            va="top",
            size=6.5,
            rotation=90 if turned else 0,
        )
