"""Judges and physicians against the physicians' band, in bias and in noise."""

from collections.abc import Sequence
from typing import Any

from agreement.core import draw_intervals, label_rows
from agreement.reporting.figures.forest import add_legend, tidy
from agreement.reporting.figures.style import BLUE, GREY, Drawing, new_figure, short
from agreement.study import Model

_BAND = "#DDE3EA"
_MOST_PHYSICIANS = 15


def placement_figure(model: Model, judges: Sequence[str], direction: str) -> Drawing:
    """A row for each judge, then for each physician. A large panel shares one row."""
    panel = list(model.noise.index[model.noise["role"] == "panel"])
    crowded = len(panel) > _MOST_PHYSICIANS
    labels = [*judges, *([f"The panel of {len(panel)}"] if crowded else panel)]
    figure = new_figure(1.15 + 0.21 * len(labels))
    panels = {"noise": (model.noise, "Error rate" if model.is_nominal else "Noise", "lower is steadier")}
    if not model.is_nominal:
        panels = {"bias": (model.bias, "Bias", f"above 0 is {short(direction)}")} | panels
    row: Any = figure.subplots(1, len(panels), sharey=True, squeeze=False, gridspec_kw={"wspace": 0.07})[0]
    for axes, (name, (table, title, hint)) in zip(row, panels.items(), strict=True):
        estimates: dict[str, Any] = {str(one.Index): one for one in table.itertuples()}
        band: Any = model.population.loc[name]
        axes.axvspan(band.low, band.high, color=_BAND, lw=0, zorder=0)
        axes.axvline(0 if name == "bias" else band.value, color=GREY, lw=0.6, zorder=1)
        usable = [(y, estimates[judge]) for y, judge in enumerate(judges) if estimates[judge].usable]
        draw_intervals(axes, usable, BLUE, "o")
        for y, judge in enumerate(judges):
            if not estimates[judge].usable:
                axes.text(
                    0.02, y, "unusable", transform=axes.get_yaxis_transform(), va="center", style="italic"
                )
        if crowded:
            axes.plot(
                [estimates[one].value for one in panel], [len(judges)] * len(panel), "|", color=GREY, ms=8
            )
        else:
            physicians = [(len(judges) + y, estimates[one]) for y, one in enumerate(panel)]
            draw_intervals(axes, physicians, GREY, "s", mfc="white")
        axes.use_sticky_edges = False
        axes.set(title=title, xlabel=f"{model.unit.capitalize()} ({hint})")
        tidy(axes)
    label_rows(row[0], list(map(short, labels)))
    caveat = " (prior-dominated)" * model.prior_dominated
    keys = [(BLUE, "o", "Judge")] * bool(judges) + [(GREY, "|" if crowded else "s", "Physician")]
    add_legend(figure, keys, f"95% range of a new physician{caveat}", facecolor=_BAND)
    return figure
