"""Who rated what, as a table and as a picture."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from agreement.core import BLUE, ORANGE, Ints, axes, counted
from agreement.matrix.parts import Parts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS = 150
_MOST_NAMES = 40
_LONGEST_NAME = 22
# The least colour of a column that holds any rating, so that a rater with few items still shows.
_FAINTEST = 0.3
_BLANK = 0.94


def rater_counts(parts: Parts) -> pd.DataFrame:
    """Return each rater's role and counts, with the panel first. `missing` counts the scores that have a reason."""
    item = parts.unit_item[parts.rating_unit]
    is_scored = np.isfinite(parts.score)
    ratings = pd.DataFrame({"rater": parts.rating_rater, "items": item, "cases": parts.item_case[item]})
    table = ratings[is_scored].groupby("rater").nunique().reindex(range(len(parts.raters)), fill_value=0)
    table.insert(0, "role", parts.roles)
    for name, rows in (("scores", is_scored), ("missing", ~is_scored)):
        table[name] = np.bincount(parts.rating_rater[rows], minlength=len(parts.raters))
    return table.set_axis(pd.Index(parts.raters, name="rater")).iloc[_rater_order(parts)]


def plot_coverage(parts: Parts, ax: "Axes | None") -> "Axes":
    from matplotlib.colors import to_rgb
    from matplotlib.patches import Patch
    from matplotlib.ticker import MaxNLocator

    counts, n_items = rater_counts(parts), len(parts.items)
    n_raters, n_columns = len(counts), min(n_items, _MOST_COLUMNS)
    # One entry for each rater and unit. A score in any run counts.
    entries, entry = np.unique(
        parts.rating_unit * np.int64(n_raters) + parts.rating_rater, return_inverse=True
    )
    is_scored = np.bincount(entry, np.isfinite(parts.score)) > 0
    item, row = parts.unit_item[entries // n_raters], np.argsort(_rater_order(parts))[entries % n_raters]
    names_items = n_items <= _MOST_NAMES
    position = np.arange(n_items) if names_items else _positions(item[is_scored], row[is_scored], n_items)
    column = position * n_columns // n_items
    n_units = np.bincount(column[parts.unit_item], minlength=n_columns)

    image = np.full((n_raters, n_columns, 3), _BLANK)
    for rows, colour in ((is_scored, BLUE), (~is_scored, ORANGE)):
        cells = np.bincount(row[rows] * n_columns + column[item[rows]], minlength=n_raters * n_columns)
        share = cells.reshape(n_raters, n_columns, 1) / n_units[:, None]
        image += np.where(share > 0, np.maximum(share, _FAINTEST), 0) * (to_rgb(colour) - image)

    ax = axes(ax, 1.5 + 0.22 * min(n_raters, _MOST_NAMES) + (0.5 if names_items else 0))
    ax.imshow(image, aspect="auto", interpolation="nearest", extent=(0, n_items, n_raters - 0.5, -0.5))
    ax.spines[:].set_visible(False)
    if n_raters <= _MOST_NAMES:
        roles = ["" if role == "panel" else f" ({role})" for role in counts["role"]]
        names = [_shortened(name) + role for name, role in zip(counts.index, roles, strict=True)]
        ax.set_yticks(range(n_raters), names, parse_math=False)
        ax.hlines(np.arange(n_raters - 1) + 0.5, 0, n_items, "white", lw=2)
        right = ax.secondary_yaxis("right")
        right.set_yticks(range(n_raters), [counted(count, "item") for count in counts["items"]])
        right.tick_params(length=0)
        right.spines[:].set_visible(False)
    else:
        ax.set(yticks=[], ylabel=f"{n_raters:,} raters, with the panel first")
    ax.tick_params(axis="y", length=0)
    if names_items:
        names = list(map(_shortened, parts.items))
        ax.set_xticks(np.arange(n_items) + 0.5, names, rotation=90, size="small", parse_math=False)
        ax.vlines(np.arange(1, n_items), -0.5, n_raters - 0.5, "white", lw=2)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.set_xlabel("Item" if names_items else "Items, grouped by who rated them")
    key = [Patch(color=BLUE, label="scored"), Patch(color=str(_BLANK), label="not rated")]
    key += [] if is_scored.all() else [Patch(color=ORANGE, label="missing")]
    ax.legend(
        handles=key,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=3,
        frameon=False,
        borderpad=0,
        handlelength=1,
    )
    return ax


def _rater_order(parts: Parts) -> Ints:
    return np.lexsort((parts.roles == "reference", parts.roles != "panel"))


def _positions(item: Ints, row: Ints, n_items: int) -> Ints:
    """Place the items that have the same raters side by side, without a table of items by raters."""
    first = np.full(n_items, np.iinfo(np.int32).max)
    np.minimum.at(first, item, row)
    pairs = np.unique(row * np.int64(n_items) + item)
    row, item = np.divmod(pairs, n_items)
    pattern = np.bincount(item, 0.5 ** (row - first[item]), minlength=n_items)
    return np.argsort(np.lexsort((-pattern, first)))


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
