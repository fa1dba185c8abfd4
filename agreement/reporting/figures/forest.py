"""Judge-physician against physician-physician agreement, and their difference against the margin."""

from collections.abc import Sequence
from typing import Any

from agreement.comparison import Comparison
from agreement.core import draw_intervals, label_rows
from agreement.reporting.figures.style import BLUE, GREEN, GREY, INK, ORANGE, RED, Drawing, new_figure, short
from agreement.reporting.numbers import exact
from agreement.reporting.sections import wording

_VERDICTS = {"non-inferior": (GREEN, "o"), "inconclusive": (ORANGE, "D"), "inferior": (RED, "v")}
_BEYOND = "#FBE9DF"


def add_legend(figure: Drawing, keys: Sequence[tuple[str, str, str]], band: str, **band_look: Any) -> None:
    """Each key is a colour, a marker and a label. Squares are hollow, and a tick has no line."""
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    own: dict[str, Any] = {"s": {"mfc": "white"}, "|": {"ls": ""}}
    lines = [
        Line2D([], [], color=colour, marker=marker, ms=4.5, lw=1.3, label=label, **own.get(marker, {}))
        for colour, marker, label in keys
    ]
    figure.legend(handles=[*lines, Patch(label=band, **band_look)], loc="outside lower center", ncols=3)


def tidy(axes: Any) -> None:
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=6)
    axes.grid(axis="x", color="#E5E7EB", lw=0.5)
    axes.set_axisbelow(True)


def verdict_forest(comparisons: Sequence[Comparison], metric: str) -> Drawing:
    """A row for each judge."""
    labels, rows = [one.name for one in comparisons], list(enumerate(comparisons))
    figure = new_figure(1.15 + len(labels) * (0.3 if len(labels) < 12 else 0.21))
    left, right = figure.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.07})
    draw_intervals(left, [(y - 0.16, one.judge) for y, one in rows], BLUE, "o")
    draw_intervals(left, [(y + 0.16, one.panel) for y, one in rows], GREY, "s", mfc="white")
    left.set(title="Agreement", xlabel=metric)

    margin, default = rows[0][1].margin, "" if rows[0][1].margin_declared else "default "
    for verdict, (colour, marker) in _VERDICTS.items():
        own = [(y, one) for y, one in rows if one.verdict == verdict]
        draw_intervals(
            right, [(y, one.difference) for y, one in own if not wording.is_qualified(one)], colour, marker
        )
        cautioned = [(y, one.difference) for y, one in own if wording.is_qualified(one)]
        draw_intervals(right, cautioned, ORANGE if colour == GREEN else colour, marker, mfc="white")
    right.axvline(0, color=GREY, lw=0.6, zorder=1)
    right.axvline(-margin, color=INK, lw=0.8, ls=(0, (4, 2)), zorder=1)
    low, high = right.get_xlim()
    low, high = min(low, -margin) - 0.1 * (high - low), max(high, 0) + 0.05 * (high - low)
    right.axvspan(low, -margin, color=_BEYOND, lw=0, zorder=0)
    right.set(
        title="The judge's advantage", xlabel="Difference (right of 0 favours the judge)", xlim=(low, high)
    )
    for y, one in rows:
        deciding = wording.decided_by(one)
        words = f"{one.verdict} ({short(deciding, 26)})" if deciding else str(one.verdict)
        right.text(1.02, y, words, transform=right.get_yaxis_transform(), va="center")

    label_rows(left, list(map(short, labels)))
    for axes in (left, right):
        tidy(axes)
    beyond = {"facecolor": _BEYOND, "edgecolor": INK, "ls": (0, (4, 2)), "lw": 0.6}
    keys = [(BLUE, "o", "Judge with a physician"), (GREY, "s", "Physician with a physician")]
    add_legend(figure, keys, f"Beyond the {default}margin of {exact(margin).shown}", **beyond)
    return figure
