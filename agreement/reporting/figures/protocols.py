"""The figures of the benchmark protocols."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from agreement.core import Floats
from agreement.matrix import id_text
from agreement.protocols import Interval, MetaEvaluation, key_of
from agreement.reporting.figures.style import BLUE, GREEN, GREY, ORANGE, RED, new_figure, short

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _bounds(table: pd.DataFrame, name: str = "") -> Floats:
    return table[list(Interval().columns(name))].to_numpy(dtype=float).T


def _label(key: Any) -> str:
    return short(", ".join(map(id_text, key_of(key))))


def _rows(table: pd.DataFrame, height: float) -> tuple["Figure", Any]:
    figure = new_figure(0.9 + height * len(table))
    axes = figure.subplots()
    axes.set_yticks(range(len(table)), list(map(_label, table.index)))
    axes.set_ylim(len(table) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    return figure, axes


def _intervals(axes: Any, bounds: Floats, offset: float, colour: str, marker: str, label: str) -> None:
    y = np.arange(bounds.shape[1]) + offset
    axes.hlines(y, bounds[1], bounds[2], color=colour, linewidth=1.5, zorder=3)
    axes.plot(bounds[0], y, marker, color=colour, markersize=5, label=label, zorder=4)


def draw_scores(scores: pd.DataFrame, judge: str) -> "Figure":
    figure, axes = _rows(scores, 0.5)
    _intervals(axes, _bounds(scores, "judge"), -0.22, ORANGE, "^", f"Raw judge: {short(judge)}")
    _intervals(axes, _bounds(scores, "physicians"), 0, GREY, "s", "Physicians alone")
    _intervals(axes, _bounds(scores), 0.22, BLUE, "o", "Corrected")
    axes.set_xlabel("Mean score")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def draw_worst_at_k(worst: pd.DataFrame) -> "Figure":
    figure = new_figure(3.0)
    axes = figure.subplots()
    colours, lines, labels = [BLUE, ORANGE, GREEN, RED], [], []
    groups = worst.droplevel("k").index
    for index, group in enumerate(groups.unique()):
        own = worst[groups.isin([group])]
        k, (value, low, high) = own.index.get_level_values("k"), _bounds(own)
        colour, style = colours[index % 4], "os^D"[index % 4] + ("-" if index < 4 else "--")
        lines += axes.plot(k, value, style, color=colour, markersize=4)
        labels.append(_label(group))
        axes.fill_between(k, low, high, color=colour, alpha=0.12, linewidth=0)
    axes.set(xlabel="k, responses to one prompt", ylabel="Worst-at-k", xticks=worst.index.unique("k"))
    figure.legend(lines, labels, loc="outside right upper", frameon=False)
    return figure


def draw_macro_f1(result: MetaEvaluation) -> "Figure":
    figure, axes = _rows(result.table, 0.42)
    ranked = result.physicians[result.physicians["ranked"].astype(bool)]
    row = result.table.index.get_indexer(ranked.index.get_level_values(0))
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(row))
    axes.plot(
        _bounds(ranked)[0],
        row + jitter,
        "o",
        color=GREY,
        alpha=0.45,
        markersize=3,
        mew=0,
        label="A physician",
    )
    floor = _bounds(result.table, "floor")[0]
    axes.plot(floor, range(len(floor)), "|", color=BLUE, markersize=18, mew=1.8, label="Physicians' floor")
    _intervals(axes, _bounds(result.table), 0, ORANGE, "D", f"Judge: {short(result.judge)}")
    axes.set_xlabel("Macro-F1 against physicians")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure
