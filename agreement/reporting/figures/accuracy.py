"""ROC and calibration curves."""

from collections.abc import Sequence
from dataclasses import replace

from agreement.comparison import Accuracy
from agreement.reporting.figures.style import Drawing, new_figure, short


def curves_figure(judges: Sequence[Accuracy]) -> Drawing:
    """A row for each judge."""
    figure = new_figure(0.2 + 2.5 * len(judges))
    grid = figure.subplots(len(judges), 2, squeeze=False, width_ratios=[1, 1.4])
    for (left, right), judge in zip(grid, judges, strict=True):
        drawn = replace(judge, name=short(judge.name, 22), roc=judge.roc.astype(float))
        drawn.plot(left)
        drawn.plot_calibration(right).set_title("Calibration")
    return figure
