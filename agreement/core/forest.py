"""The forest plot. Matplotlib loads only when something is drawn."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BLUE, ORANGE = "#0072B2", "#D55E00"


def axes(ax: "Axes | None", height: float = 3.6) -> "Axes":
    """Return the given axes, or those of a new figure."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(6.4, height), layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_intervals(table: pd.DataFrame, label: str, ax: "Axes | None" = None) -> "Axes":
    """Draw the columns value, low and high, with one row of the table to a line."""
    ax = axes(ax, 1.0 + 0.35 * len(table))
    rows = np.arange(len(table))
    ax.hlines(rows, table["low"], table["high"], color=BLUE, linewidth=2)
    ax.plot(table["value"], rows, "o", color=BLUE)
    names = [", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in table.index]
    ax.set_yticks(rows, names, parse_math=False)
    ax.set_ylim(len(table) - 0.4, -0.6)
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
