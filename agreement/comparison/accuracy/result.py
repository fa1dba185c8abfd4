"""What `diagnostic_accuracy` returns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from agreement.core import (
    BLUE,
    Estimate,
    Grouped,
    Notes,
    Result,
    axes,
    counted,
    describe_interval,
    noun,
    rounded,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BINS = 10


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """The highest judge score from which the `wanted` sensitivity is shown, or None if there is no such score."""

    wanted: float
    score: float | str | None = None
    sensitivity: Estimate | None = None
    # The share of all items that the judge then flags, and a physician must read.
    to_review: Estimate | None = None

    def cite(self) -> str:
        """Return the finding as a sentence."""
        if self.sensitivity is None or self.to_review is None:
            return f"A threshold with a sensitivity of {self.wanted:g} or more was sought, and none is shown."
        score = self.score if isinstance(self.score, str) else f"{self.score:.6g}"
        return (
            f"Flagging scores of {score} or more shows a sensitivity of {self.wanted:g} or more "
            f"({rounded(self.sensitivity.value)}, {describe_interval(self.sensitivity)}), and leaves "
            f"{self.to_review.value:.0%} of items for {noun.a_physician}."
        )


@dataclass(frozen=True, kw_only=True, repr=False)
class Accuracy(Result):
    """A judge's calls against a standard.

    Attributes
    ----------
    name, against : str
        The judge; and "majority", "any", "all" or a rater's name.
    standard : str
        The same, as a phrase.
    cutoff : float or str
        The lowest positive score.
    positive : str
        The positive scores, as a phrase.
    sensitivity, specificity, ppv, npv, positive_lr, negative_lr, auc : Estimate
    counts : dict
        ``"tp"``, ``"fp"``, ``"fn"`` and ``"tn"``, unweighted. A judge's runs are averaged.
    n_ties : int
        Items left out because the majority was tied.
    prevalence : float or None
    ppv_at_prevalence, npv_at_prevalence : Estimate or None
    held_out : mapping of Estimate
        By ``("sensitivity" or "specificity", "judge" or "physician" or "difference")``, each against the majority of
        the other physicians. Empty unless some item has three.
    threshold : Threshold or None
        With ``wanted``, ``score``, ``sensitivity``, ``to_review`` and ``cite()``.
    roc : DataFrame
        By judge ``score``, from the highest: the shares of all items that are ``positive`` and ``negative`` there,
        and the ``sensitivity`` and ``specificity`` of flagging from that score up.
    notes : tuple of Note
    """

    name: str
    against: str
    standard: str
    cutoff: float | str
    positive: str
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate
    positive_lr: Estimate
    negative_lr: Estimate
    auc: Estimate
    counts: Mapping[str, float]
    n_ties: int
    prevalence: float | None
    ppv_at_prevalence: Estimate | None = None
    npv_at_prevalence: Estimate | None = None
    held_out: Grouped[Estimate]
    threshold: Threshold | None
    roc: pd.DataFrame = field(compare=False)
    notes: Notes

    def cite(self, digits: int = 2) -> str:
        """Return sensitivity, specificity and AUC as a sentence."""
        estimates = [
            f"{estimate.name} undefined"
            if math.isnan(estimate.value)
            else f"{estimate.name} {rounded(estimate.value, digits)} ({describe_interval(estimate, digits)})"
            for estimate in ([self.sensitivity, self.specificity] if self.counts else []) + [self.auc]
        ]
        size = f"{counted(self.auc.n_items, 'item')} in {counted(self.auc.n_cases, 'case')}"
        subject = f"{self.name} against {self.standard}, where positive is {self.positive}"
        sentence = f"{subject}: {', '.join(estimates)}; {size}."
        return sentence if self.threshold is None else f"{sentence} {self.threshold.cite()}"

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the ROC curve, with a dot at the cut-off."""
        ax = axes(ax)
        ax.plot([0, 1], [0, 1], color="0.7", linewidth=1, linestyle="--")
        ax.plot(np.r_[0, 1 - self.roc["specificity"]], np.r_[0, self.roc["sensitivity"]], color=BLUE)
        ax.plot(1 - self.specificity.value, self.sensitivity.value, "o", color=BLUE)
        ax.set(
            xlabel="1 − specificity",
            ylabel="Sensitivity",
            aspect="equal",
            xlim=(-0.02, 1.02),
            ylim=(-0.02, 1.02),
        )
        ax.set_title(f"{self.name}: AUC {rounded(self.auc.value)}", parse_math=False)
        return ax

    def plot_calibration(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the share of positive items at each judge score, or in each tenth of the scores."""
        ax, table = axes(ax), self.roc.reset_index()
        share = table["positive"] + table["negative"]
        band = (
            ((share.cumsum() - share / 2) * _MOST_BINS).astype(int)
            if len(table) > _MOST_BINS + 1
            else table.index
        )
        sums = table.assign(share=share, score=table["score"] * share).groupby(band).sum()
        score, positive = sums["score"] / sums["share"], sums["positive"] / sums["share"]
        ax.plot(score, positive, color=BLUE, linewidth=1)
        ax.scatter(score, positive, 10 + 150 * sums["share"], color=BLUE)
        ax.set_xlabel(f"Score of {self.name} (larger dots hold more items)", parse_math=False)
        ax.set(ylabel="Share that is positive", ylim=(-0.04, 1.04))
        return ax

    def _details(self) -> list[str]:
        counts = ", ".join(f"{key.upper()} {count:,g}" for key, count in self.counts.items())
        return [f"Counts: {counts}." if counts else "", f"Intervals: {self.auc.method}.", *self.notes]
