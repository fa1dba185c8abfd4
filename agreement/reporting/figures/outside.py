"""The share of each judge's scores that lie outside another physician's range."""

from collections.abc import Mapping

from agreement.core import label_rows
from agreement.reporting.figures.forest import tidy
from agreement.reporting.figures.style import BLUE, GREY, Drawing, new_figure, short
from agreement.reporting.numbers import number


def outside_figure(shares: Mapping[str, float], held_out: float) -> Drawing:
    """A bar for each judge, and one for the held-out physician."""
    figure, values = new_figure(0.75 + 0.23 * (len(shares) + 1)), [*shares.values(), held_out]
    axes = figure.subplots()
    percents = [100 * one for one in values]
    bars = axes.barh(range(len(values)), percents, 0.6, color=[*[BLUE] * len(shares), GREY])
    axes.bar_label(bars, [number(one, 3, percent=True).shown for one in values], padding=3)
    axes.set(
        xlim=(0, 1.12 * max(*percents, 5)), xlabel="Scores outside another physician's range (% of items)"
    )
    label_rows(axes, [*map(short, shares), "A held-out physician"])
    tidy(axes)
    return figure
