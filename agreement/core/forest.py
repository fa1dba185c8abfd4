"""The forest plot. Matplotlib loads only when something is drawn."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, ORANGE = "#0072B2", "#D55E00"


class Bounded(Protocol):
    """An Estimate, or a table's row with these three columns."""

    @property
    def value(self) -> Any: ...
    @property
    def low(self) -> Any: ...
    @property
    def high(self) -> Any: ...


def axes(ax: "Axes | None", height: float = 3.6) -> "Axes":
    """Return the given axes, or those of a new figure."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(6.4, height), layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def draw_intervals(
    ax: "Axes", rows: Iterable[tuple[float, Bounded]], colour: str, marker: str, lw: float = 1.3, **style: Any
) -> None:
    """Draw a dot and a line for each estimate at its height."""
    if drawn := [(height, row.value, row.low, row.high) for height, row in rows]:
        heights, values, lows, highs = zip(*drawn, strict=True)
        ax.hlines(heights, lows, highs, colour, lw=lw)
        style.setdefault("ms", 4.5)
        ax.plot(values, heights, marker, color=colour, ls="", **style)


def label_rows(ax: "Axes", labels: Sequence[str]) -> None:
    """Name the rows, the first at the top."""
    ax.set_yticks(range(len(labels)), labels, parse_math=False)
    ax.set_ylim(len(labels) - 0.5, -0.5)


def plot_intervals(table: pd.DataFrame, label: str, ax: "Axes | None" = None) -> "Axes":
    """Draw the columns value, low and high, with one row of the table to a line."""
    ax = axes(ax, 1.0 + 0.35 * len(table))
    draw_intervals(ax, enumerate(table.itertuples()), BLUE, "o", lw=2, ms=6)
    label_rows(ax, [", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in table.index])
    ax.set_xlabel(label, parse_math=False)
    return ax


def plot_differences(table: pd.DataFrame, label: str, ax: "Axes | None" = None) -> "Axes":
    """Draw comparisons' differences against 0 and their margin."""
    columns = {"difference": "value", "difference_low": "low", "difference_high": "high"}
    ax = plot_intervals(table.rename(columns=columns), label, ax)
    ax.axvline(0, color="0.5", linewidth=1)
    for margin in table["margin"].unique():
        ax.axvline(-margin, color=ORANGE, linestyle="--", linewidth=1)
    return ax
