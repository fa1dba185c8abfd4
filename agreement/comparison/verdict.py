"""The result of holding a judge against the panel, and the rule that gives the verdict."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import pandas as pd

from agreement.core import (
    Estimate,
    Grouped,
    Notes,
    Result,
    counted,
    describe_interval,
    listed,
    plot_differences,
    rounded,
    with_code,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Verdict = Literal["non-inferior", "inferior", "inconclusive"]
TargetVerdict = Literal["met", "missed", "inconclusive"]

_ORDERS = {
    "non-inferior": "orders {} as well as",
    "inferior": "orders {} less well than",
    "inconclusive": "is not shown to order {} as well as",
}


def decide(difference: Estimate, margin: float, beats_chance: Callable[[], bool] = lambda: True) -> Verdict:
    """The one rule. `beats_chance` is asked only where it matters."""
    if difference.high < -margin:
        return "inferior"
    return "non-inferior" if difference.low > -margin and beats_chance() else "inconclusive"


def decide_target(agreement: Estimate, target: float, higher_is_better: bool) -> TargetVerdict:
    if agreement.low > target or agreement.high < target:
        return "met" if (agreement.low > target) == higher_is_better else "missed"
    return "inconclusive"


def rounded_up(margin: float) -> float:
    """Round a smallest margin for display, so that the judge still passes at the figure shown."""
    return margin if math.isnan(margin) else math.ceil(margin * 1000) / 1000


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Result):
    """A judge's agreement with physicians, beside their agreement with each other.

    Attributes
    ----------
    name, metric, metric_label : str
        The judge, the metric's function name, and its name in a sentence.
    judge, panel, difference : Estimate
        Judge-physician agreement, physician-physician agreement on the same items, and the judge's advantage.
    bias : Estimate
        The judge's mean score minus the physicians', in points.
    bias_towards : str or None
        Of labels with no declared direction, the one that a positive bias favours.
    verdict : {"non-inferior", "inferior", "inconclusive"} or None
        None if no item has two physicians' scores and the judge's.
    cautions : tuple of Note
        What qualifies the verdict, each with a ``code`` such as ``"weak-panel"``. They never change its word.
    p_value : float
        One-sided, against a shortfall of the whole margin. It is under 0.025 where the 95% interval is above it.
    target : float or None
    target_verdict : {"met", "missed", "inconclusive"} or None
        Whether the whole interval of `overall` lies beyond the target.
    overall : Estimate or None
        With a target: judge-physician agreement on every item that a physician graded, once or more.
    reference : str or None
        The reference that stands in for physicians, where there is no panel.
    items_to_grade_twice : int or None
        With no verdict, about how many items two physicians must grade to get one.
    orders : str
        What the metric orders, such as "responses", if it is a correlation. `order_only` is then true.
    leaning : str
        What the sign of the bias means: "lenient", "strict", or a phrase such as "says unsafe more often".
    margin : float
    margin_declared : bool
    beats_chance : bool
        Whether the judge's chance-corrected agreement is shown to be above 0.
    bias_flagged : bool
        Whether the bias exceeds 0.15 SD of the physicians' scores.
    fragile : bool
        Whether the scores that the judge failed to give could undo the verdict.
    exploratory : bool
        Whether this is one of several judges, and not the primary one.
    simultaneous : bool
        Whether the interval of the difference holds for several judges at once.
    other_targets : mapping of Estimate
        Agreement with the panel's consensus and with each reference. Not comparable with `panel`.
    selection : mapping of Estimate
        The compared items minus the rest: in the physicians' and the judge's mean score, and in agreement.
    notes : tuple of Note
    """

    name: str
    metric: str
    metric_label: str = ""
    judge: Estimate
    panel: Estimate
    difference: Estimate
    bias: Estimate
    verdict: Verdict | None
    margin: float
    margin_declared: bool
    beats_chance: bool
    p_value: float = math.nan
    cautions: Notes = ()
    target: float | None = None
    target_verdict: TargetVerdict | None = None
    overall: Estimate | None = None
    reference: str | None = None
    items_to_grade_twice: int | None = None
    orders: str = ""
    leaning: str = ""
    bias_towards: str | None = None
    bias_flagged: bool = False
    fragile: bool = False
    exploratory: bool = False
    simultaneous: bool = False
    other_targets: Mapping[str, Estimate] = field(default_factory=dict)
    selection: Mapping[str, Estimate] = field(default_factory=dict)
    notes: Notes = ()
    _leave_out: "Callable[[], Grouped[Comparison]] | None" = field(default=None, compare=False)

    @cached_property
    def without_each(self) -> "Grouped[Comparison]":
        """The figures and the verdict with each physician left out in turn, where a baseline remains."""
        return self._leave_out() if self._leave_out else Grouped({}, ("without",))

    @property
    def order_only(self) -> bool:
        """Whether the metric is a correlation, which ignores bias."""
        return bool(self.orders)

    @property
    def smallest_margin(self) -> float:
        """The judge is non-inferior at any margin above this. NaN if it is at none."""
        return max(-self.difference.low, 0.0) if self.beats_chance else math.nan

    def cite(self, digits: int = 2) -> str:
        """Return the verdict and the bias as one sentence, followed by any cautions."""
        sentences = [self._sentence(digits), *self._target_sentence(digits)]
        return " ".join([*sentences, *(f"Caution: {note}" for note in self.cautions)])

    def _target_sentence(self, digits: int) -> list[str]:
        if self.overall is None:
            return []
        outcome = (
            "neither shown to be met nor to be missed"
            if self.target_verdict == "inconclusive"
            else self.target_verdict
        )
        figure = "" if self.overall == self.judge else f": {self.overall.cite(digits)}"
        return [f"The target of {self.target:g} is {outcome}{figure}."]

    def _sentence(self, digits: int) -> str:
        if failed := with_code(self.notes, "all-failed"):
            return f"{self.name}: no verdict. {failed[0]}"
        if self.verdict is None and not math.isnan(self.judge.value):
            agreement = replace(
                self.judge, name=f"{self.metric_label} against {self.reference or 'physicians'}"
            )
            return (
                f"{self.name}: {agreement.cite(digits)}{self._bias_clause(digits)}. There is no verdict against "
                "physicians' agreement with each other, because no item has two physicians' scores."
            )
        if self.verdict is None:
            return (
                f"{self.name}: no verdict, because no item has its score and two physicians' scores; "
                f"{self.judge.cite(digits)}{self._bias_clause(digits)}."
            )
        qualifiers = [*(["fragile"] if self.fragile else []), *(["exploratory"] if self.exploratory else [])]
        verdict = self.verdict + (f" ({', '.join(qualifiers)})" if qualifiers else "")
        if self.order_only:
            verdict = f"{_ORDERS[self.verdict].format(self.orders)} physicians do: {verdict}"
        margin = f"{'a' if self.margin_declared else 'the default'} margin of {self.margin:.{_places(self.margin)}f}"
        interval = ("simultaneous " if self.simultaneous else "") + describe_interval(self.difference, digits)
        size = f"{counted(self.judge.n_items, 'item')} in {counted(self.judge.n_cases, 'case')}"
        return (
            f"{self.name}{' ' if self.order_only else ': '}{verdict} at {margin}, with "
            f"{self.metric_label} {rounded(self.judge.value, digits)} against "
            f"physicians and {rounded(self.panel.value, digits)} between physicians "
            f"(difference {rounded(self.difference.value, digits)}, {interval}; {size}){self._bias_clause(digits)}."
        )

    @property
    def bias_flag(self) -> str:
        """The word for a flagged bias: lenient or strict, or biased on labels with no direction. Else empty."""
        if not self.bias_flagged:
            return ""
        return "biased" if self.bias_towards else self.leaning

    def _bias_clause(self, digits: int) -> str:
        if math.isnan(self.bias.value):
            return ""
        size = f"{self.bias.value:+z.{digits}f}{'' if self.bias_towards else ' points'}"
        flag = f", flagged as {self.bias_flag}" if self.bias_flagged else ""
        flag += f": it {self.leaning}" if self.bias_flagged and self.bias_towards else ""
        return f"; {self.bias.name} {size} ({describe_interval(self.bias, digits)}){flag}"

    def to_frame(self) -> pd.DataFrame:
        """Return the comparison as a table of one row."""
        row: dict[str, object] = {"name": self.name, "metric": self.metric, "verdict": self.verdict}
        for part in ("judge", "panel", "difference", "bias"):
            one: Estimate = getattr(self, part)
            row |= {part: one.value, f"{part}_low": one.low, f"{part}_high": one.high}
        for part in ("margin", "smallest_margin", "bias_flagged", "fragile", "exploratory", "p_value"):
            row[part] = getattr(self, part)
        if self.overall is not None:
            row |= {"target": self.target, "target_verdict": self.target_verdict}
        sizes = {"n_items": self.judge.n_items, "n_cases": self.judge.n_cases}
        return pd.DataFrame(
            [
                row
                | sizes
                | {"cautions": ", ".join(note.code for note in self.cautions), "notes": " ".join(self.notes)}
            ]
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the difference against the margin."""
        return plot_differences(
            self.to_frame().set_index("name"), f"{self.difference.name} (dashed: the margin)", ax
        )

    def _details(self) -> list[str]:
        panel = [f"Panel: {listed(self.panel.raters)}."] if self.panel.raters else []
        return [
            f"Interval: {self.difference.method}.",
            *panel,
            *(note for note in self.notes if note not in self.cautions and note.code != "all-failed"),
        ]

    def _heading(self) -> str:
        return self.cite()

    def _shown_table(self) -> None:
        return None


def _places(margin: float) -> int:
    return next((places for places in range(2, 6) if round(margin, places) == margin), 3)
