"""The figures of the benchmark protocols."""

from typing import Any

import numpy as np
import pandas as pd

from agreement.core import draw_intervals, label_rows
from agreement.matrix import id_text
from agreement.protocols import MetaEvaluation, key_of
from agreement.reporting.figures.style import BLUE, GREEN, GREY, ORANGE, RED, Drawing, new_figure, short
from agreement.reporting.numbers import Bounds


def _bounds(table: pd.DataFrame) -> list[Bounds]:
    return [Bounds.of(row) for row in table.to_dict("records")]


def label_of(key: Any) -> str:
    return ", ".join(map(id_text, key_of(key)))


def draw_worst_at_k(worst: pd.DataFrame) -> Drawing:
    figure = new_figure(3.0)
    axes = figure.subplots()
    colours, lines, labels = [BLUE, ORANGE, GREEN, RED], [], []
    groups = worst.droplevel("k").index
    for index, group in enumerate(groups.unique()):
        own = worst[groups.isin([group])]
        k, (value, low, high) = own.index.get_level_values("k"), np.array(_bounds(own), float).T
        colour, style = colours[index % 4], "os^D"[index % 4] + ("-" if index < 4 else "--")
        lines += axes.plot(k, value, style, color=colour, markersize=4)
        labels.append(short(label_of(group)))
        axes.fill_between(k, low, high, color=colour, alpha=0.12, linewidth=0)
    axes.set(xlabel="k, responses to one prompt", ylabel="Worst-at-k", xticks=worst.index.unique("k"))
    figure.legend(lines, labels, loc="outside right upper", frameon=False)
    return figure


def draw_macro_f1(result: MetaEvaluation, physician_label: str, floor_label: str, axis_label: str) -> Drawing:
    figure = new_figure(0.9 + 0.42 * len(result.table))
    axes = figure.subplots()
    label_rows(axes, [short(label_of(key)) for key in result.table.index])
    axes.tick_params(axis="y", length=0)
    ranked = result.physicians[result.physicians["ranked"].astype(bool)]
    row = result.table.index.get_indexer(ranked.index.get_level_values(0))
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(row))
    look: dict[str, Any] = {"color": GREY, "alpha": 0.45, "markersize": 3, "mew": 0}
    axes.plot(ranked["value"], row + jitter, "o", label=physician_label, **look)
    floor = result.table["floor"]
    axes.plot(floor, range(len(floor)), "|", color=BLUE, markersize=18, mew=1.8, label=floor_label)
    draw_intervals(axes, enumerate(_bounds(result.table)), ORANGE, "D", label=f"Judge: {short(result.judge)}")
    axes.set_xlabel(axis_label)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure
