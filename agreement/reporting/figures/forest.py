"""The forest plot: a row for each label, and a panel for each kind of estimate."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from agreement.core import Bounded, draw_intervals, label_rows
from agreement.reporting.document import Badge, Figure, Text, text
from agreement.reporting.figures.style import BLUE, GREY, INK, TONES, Drawing, new_figure, short

# What fits on a page.
_MOST_ROWS, _TALLEST = 72, 8.2
_BAND = "#DFE8F0"


@dataclass(frozen=True)
class Mark:
    """An estimate with its interval. `band` is the range that is shaded behind it; an end may be infinite."""

    estimate: Bounded
    band: tuple[float, float] = (math.nan, math.nan)


@dataclass(frozen=True)
class Row:
    """`marks` are by the title of their panel. A row with None heads a group."""

    label: str
    marks: Mapping[str, Sequence[Mark]] | None = None
    verdict: Badge | None = None
    is_physician: bool = False


@dataclass(frozen=True)
class Panel:
    title: str
    axis_label: str
    limits: tuple[float, float]


def tidy(axes: Any) -> None:
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins="auto", steps=[1, 2, 5, 10])
    axes.grid(axis="x", color="#E5E7EB", lw=0.5)
    axes.set_axisbelow(True)


def forest_figures(
    name: str,
    caption: Text,
    axis_labels: Mapping[str, str],
    groups: Mapping[str, Sequence[Row]],
    with_zero: bool = True,
) -> list[Figure]:
    """Return a figure for each page of rows, all on the same axes. A panel with nothing to show is left out."""
    pages: list[list[Row]] = [[]]
    for heading, rows in groups.items():
        for start in range(0, len(rows), _MOST_ROWS):
            block = [*([Row(heading)] if heading else []), *rows[start : start + _MOST_ROWS]]
            if pages[-1] and len(pages[-1]) + len(block) > _MOST_ROWS:
                pages.append([])
            pages[-1] += block
    every_row = [row for page in pages for row in page]
    panels = [
        Panel(title, label, _limits(marks, with_zero))
        for title, label in axis_labels.items()
        if (marks := [mark for _, _, mark in _marks(every_row, title)])
    ]
    return [
        Figure(
            f"{name}-{number}" if number > 1 else name,
            text("The previous figure, continued from {}.", page[0].label) if number > 1 else caption,
            partial(_draw, panels, page),
            fits_phone=True,
        )
        for number, page in enumerate(pages if panels else [], 1)
    ]


def _marks(rows: Iterable[Row], title: str) -> list[tuple[int, Row, Mark]]:
    return [
        (y, row, mark)
        for y, row in enumerate(rows)
        for mark in (row.marks or {}).get(title, ())
        if not math.isnan(mark.estimate.value)
    ]


def _limits(marks: Sequence[Mark], with_zero: bool) -> tuple[float, float]:
    spans = [[*mark.band, mark.estimate.value, mark.estimate.low, mark.estimate.high] for mark in marks]
    ends = np.append(spans, 0 if with_zero else math.nan)
    low, high = ends[np.isfinite(ends)].min(), ends[np.isfinite(ends)].max()
    padding = 0.07 * (high - low) or 0.1
    return low - padding, high + padding


def _draw(panels: Sequence[Panel], rows: Sequence[Row]) -> Drawing:
    height = min(0.26, max(4 / len(rows), 0.17), _TALLEST / len(rows))
    size = min(8, 60 * height)
    figure = new_figure(0.95 + height * len(rows))
    columns: Any = figure.subplots(1, len(panels), squeeze=False, gridspec_kw={"wspace": 0.05})[0]
    for axes, panel in zip(columns, panels, strict=True):
        marks = _marks(rows, panel.title)
        for is_physician, colour, marker, fill in [(False, BLUE, "o", BLUE), (True, GREY, "s", "white")]:
            estimates = [(y, mark.estimate) for y, row, mark in marks if row.is_physician == is_physician]
            draw_intervals(axes, estimates, colour, marker, mfc=fill, ms=0.55 * size)
        _draw_bands(
            axes, {y: mark.band for y, _, mark in marks if not math.isnan(mark.band[0])}, panel.limits
        )
        axes.axvline(0, color=GREY, lw=0.6, zorder=1)
        axes.set(title=short(panel.title, 48 // len(panels)), xlabel=panel.axis_label, xlim=panel.limits)
        axes.set(yticks=[], ylim=(len(rows) - 0.5, -0.5))
        axes.tick_params(labeltop=len(rows) > _MOST_ROWS / 3)
        tidy(axes)
    label_rows(columns[0], [short(row.label) for row in rows])
    for y, (row, label) in enumerate(zip(rows, columns[0].get_yticklabels(), strict=True)):
        label.set(size=size, weight="bold" if row.marks is None else "normal")
        if row.verdict:
            look = {"size": size, "color": TONES[row.verdict.tone], "va": "center"}
            columns[-1].text(1.03, y, row.verdict.words, transform=columns[-1].get_yaxis_transform(), **look)
    return figure


def _draw_bands(axes: Any, bands: Mapping[int, tuple[float, float]], limits: tuple[float, float]) -> None:
    if bands:
        y, ends = np.array(list(bands)), np.array(list(bands.values()))
        low, high = ends.clip(*limits).T
        axes.barh(y, high - low, 1, low, color=_BAND, lw=0, zorder=0)
        row, side = np.nonzero(np.isfinite(ends))
        axes.vlines(ends[row, side], y[row] - 0.5, y[row] + 0.5, INK, lw=0.6, zorder=1)
