"""What `compare_judge` returns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from agreement.comparison import pairing
from agreement.comparison.conditions import Decision, selection_contrasts
from agreement.comparison.consensus import other_targets
from agreement.comparison.notes import notes_of
from agreement.comparison.verdict import Check, TargetVerdict, Verdict
from agreement.core import (
    NOT_IN_JSON,
    Estimate,
    Grouped,
    Notes,
    Result,
    counted,
    describe_interval,
    in_json,
    listed,
    noun,
    plot_differences,
    rounded,
    with_code,
)
from agreement.inference import Interval
from agreement.matrix import Look, has_unnamed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CITED = ("adjudication", "selection-weights", "look", "futility", "items-needed")
_IN_THE_HEADING = (*_CITED, "all-failed", "ungraded-stratum", "read-order-needed")
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_ORDERS = {
    "non-inferior": "orders {} as well as",
    "inferior": "orders {} less well than",
    "inconclusive": "is not shown to order {} as well as",
}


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
        From all the conditions in `checks`. None if there is no baseline, the graded items cannot stand for the rest,
        or the judge is on another scale that was not declared.
    agreement_verdict : {"non-inferior", "inferior", "inconclusive"} or None
        The test on agreement alone.
    decided_by : tuple of str
        The conditions that kept the judge from passing.
    reason, target_reason : str
        The same in words, or why there is no verdict; and why the target is not met. Empty for a pass.
    conditions : tuple
        The rows of `checks`.
    cautions : tuple of Note
        The evidence for each fault that was seen, with a ``code`` such as ``"weak-panel"``.
    p_value : float
        One-sided, against a shortfall of the whole margin. It is under 0.025 where the 95% interval is above it.
    target : float or None
    target_verdict : {"met", "missed", "inconclusive"} or None
        From the interval of `overall`, and the same conditions on the judge as the verdict.
    overall : Estimate or None
        With a target: judge-physician agreement on every item that a physician graded, once or more.
    reference : str or None
        The reference that stands in for physicians, where there is no panel.
    items_to_grade_twice : int or None
        With no verdict, about how many items two physicians must grade to get one.
    items_needed : int or None
        If agreement is inconclusive, about how many more items would settle it. None if far too many.
    look : object or None
        Of a study in rounds: the `planned` totals of items, the `items` at each look so far, and `is_final`.
    orders : str
        What the metric orders, such as "responses", if it is a correlation. `order_only` is then true.
    leaning : str
        What the sign of the bias means: a phrase such as "scores higher" or, with ``higher=``, "lenient" or "strict".
    margin : float
    margin_declared : bool
    beats_chance : bool
        Whether the judge's chance-corrected agreement is shown to be above 0.
    bias_flagged : bool
        Whether the bias is beyond its limit.
    fragile : bool
        Whether a pass was lost by scoring the failed calls as guesses.
    exploratory : bool
        Whether this is one of several judges, and not the primary one.
    simultaneous : bool
        Whether the interval of the difference holds for several judges at once.
    same_physicians : bool
        Whether the intervals speak of these named physicians, and not of new or unidentified ones.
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
    agreement_verdict: Verdict | None
    conditions: tuple[Check, ...] = field(default=(), metadata=NOT_IN_JSON)
    decided_by: tuple[str, ...] = ()
    reason: str = ""
    target_reason: str = ""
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
    items_needed: int | None = None
    look: Look | None = None
    orders: str = ""
    leaning: str = ""
    bias_towards: str | None = None
    bias_flagged: bool = False
    fragile: bool = False
    exploratory: bool = False
    simultaneous: bool = False
    same_physicians: bool = True
    notes: Notes = ()
    # For the members that are computed only when they are asked for.
    _pair: Decision = field(compare=False)

    @classmethod
    def of(cls, pair: Decision) -> "Comparison":
        """Collect a pairing's estimates and its decision."""
        sample, cautions = pair.sample, pair.cautions
        return cls(
            name=sample.raters[pairing.JUDGE],
            metric=pair.metric.key,
            metric_label=pair.metric.label,
            margin=pair.margin,
            margin_declared=pair.question.margin is not None,
            judge=pair.judge,
            panel=pair.panel,
            difference=pair.difference,
            bias=pair.bias,
            bias_towards=pairing.bias_towards(sample.scale),
            verdict=pair.verdict,
            agreement_verdict=pair.agreement_verdict,
            conditions=pair.checks,
            decided_by=tuple(check.code for check in pair.deciding),
            reason=pair.reason,
            target_reason=pair.target_reason,
            cautions=cautions,
            p_value=pair.p_value,
            orders=pair.metric.orders,
            reference=pair.reference,
            target=pair.question.target,
            overall=None if pair.question.target is None else pair.overall,
            target_verdict=pair.target_verdict,
            items_to_grade_twice=pair.items_to_grade_twice,
            items_needed=pair.items_needed,
            look=pair.look,
            leaning=pairing.bias_word(sample.scale, pair.bias.value) if abs(pair.bias.value) > 0 else "",
            beats_chance=pair.beats_chance,
            bias_flagged=bool(with_code(cautions, "biased")),
            fragile=bool(with_code(cautions, "fragile")),
            same_physicians=pair.options.generalize == "cases"
            and not has_unnamed(sample.parts, sample.raters),
            exploratory=pair.n_exploratory > 0,
            simultaneous=pair.n_exploratory > 1 or pair.n_tasks > 1,
            notes=notes_of(pair, lambda other: cls.of(other).cite()),
            _pair=replace(pair),  # a copy holds none of the intermediate results
        )

    @cached_property
    @in_json
    def checks(self) -> pd.DataFrame:
        """The conditions of the verdict, with each one's `value`, `low`, `high`, `limit` and `outcome`."""
        columns = ["value", "low", "high", "limit", "outcome"]
        rows = [[getattr(check, name) for name in columns] for check in self.conditions]
        return pd.DataFrame(
            rows, pd.Index([check.code for check in self.conditions], name="condition"), columns
        )

    @property
    @in_json
    def bias_limit(self) -> float:
        """The largest bias among the physicians, or 0.25 SD of their scores if that is more."""
        return next((check.limit for check in self.conditions if check.code == "bias"), math.nan)

    @cached_property
    def without_each(self) -> "Grouped[Comparison]":
        """The comparison with each physician left out in turn, where a baseline remains."""
        return Grouped({name: self.of(rest) for name, rest in self._pair.without_each()}, ("without",))

    @cached_property
    @in_json
    def other_targets(self) -> Mapping[str, Estimate]:
        """Agreement with the panel's consensus and with each reference. Not comparable with `panel`."""
        return other_targets(self._pair) if self._pair.is_measured else {}

    @cached_property
    @in_json
    def selection(self) -> Mapping[str, Estimate]:
        """The doubly graded items minus the rest: in the physicians' and the judge's mean score, and in agreement."""
        return selection_contrasts(self._pair) if len(self._pair.compared.unit) else {}

    @cached_property
    def unweighted(self) -> "Comparison | None":
        """The comparison on the items as they were graded, where this one corrects for how they were chosen."""
        return (
            self.of(self._pair.as_graded())
            if with_code(self.notes, "selection-weights", "adjudication")
            else None
        )

    @cached_property
    def passes_if_recalibrated(self) -> bool:
        """Whether a judge that is held back by its calibration passes on its cross-fitted, recalibrated scores."""
        faults = {check.code for check in self.conditions if check.requirement and check.outcome != "passed"}
        return bool(faults - {"case-only"}) and self._pair.passes_if_recalibrated()

    @property
    @in_json
    def order_only(self) -> bool:
        """Whether the metric is a correlation, which ignores bias."""
        return bool(self.orders)

    @property
    def smallest_margin(self) -> float:
        """The judge's agreement is non-inferior at any margin above this. NaN if it is at none."""
        return max(-self.difference.low, 0.0) if self.beats_chance else math.nan

    def cite(self, digits: int = 2) -> str:
        """Return the verdict with what decided it, the estimates, how items were weighted, and any cautions."""
        sentences = [self._sentence(digits), *self._target_sentence(digits)]
        if self.passes_if_recalibrated:
            sentences.append("Recalibration would probably pass it.")
        sentences += [note.text for note in with_code(self.notes, *_CITED)]
        sentences += [note.advice for note in with_code(self.notes, "ungraded-stratum", "read-order-needed")]
        return " ".join([*sentences, *(f"Caution: {note}" for note in self.cautions)])

    def _target_sentence(self, digits: int) -> list[str]:
        if self.overall is None or self.target_verdict is None:
            return []
        outcome = (
            "neither shown to be met nor to be missed"
            if self.target_verdict == "inconclusive"
            else self.target_verdict
        )
        is_plain = any(
            check.code == "target" and check.reason == self.target_reason for check in self.conditions
        )
        reason = "" if is_plain else f", because {self.target_reason}"
        estimate = "" if self.overall == self.judge else f": {self.overall.cite(digits)}"
        return [f"The target of {self.target:g} is {outcome}{reason}{estimate}."]

    @property
    def physicians(self) -> str:
        """Whom the interval speaks of, such as "these three physicians"."""
        count = len(set(self.judge.raters) - {self.name})
        if self.reference or not self.same_physicians:
            return self.reference or noun.physicians
        return (
            f"this {noun.physician}"
            if count == 1
            else f"these {_NUMBERS[count] if count < len(_NUMBERS) else f'{count:,}'} {noun.physicians}"
        )

    def _sentence(self, digits: int) -> str:
        if failed := with_code(self.notes, "all-failed"):
            return f"{self.name}: no verdict. {failed[0]}"
        if self.verdict is None:
            if math.isnan(self.judge.value) or self.agreement_verdict:
                return f"{self.name}: no verdict, because {self.reason}."
            agreement = replace(self.judge, name=f"{self.metric_label} against {self.physicians}")
            return (
                f"{self.name}: {agreement.cite(digits)}{self._bias_clause(digits)}. There is no verdict against "
                f"{noun.physicians}' agreement with each other, because {self.reason}."
            )
        qualifier = " (exploratory)" if self.exploratory else ""
        agreement_verdict = self.agreement_verdict or self.verdict
        on_order = (
            f"{_ORDERS[agreement_verdict].format(self.orders)} {noun.physicians} do: "
            if self.order_only
            else ""
        )
        if self.decided_by in ((), ("agreement",)):
            lead = f"{self.name}{' ' if on_order else ': '}{on_order}{self.verdict}{qualifier}"
        else:
            tested = f"It {on_order}" if on_order else "Its agreement alone is "
            reasons = (
                check.reason
                for check in self.conditions
                if check.code in set(self.decided_by) - {"agreement"}
            )
            lead = (
                f"{self.name}: {self.verdict}{qualifier}: {'; '.join(reasons)}. {tested}{agreement_verdict}"
            )
        margin = f"{'a' if self.margin_declared else 'the default'} margin of {self.margin:.{_places(self.margin)}f}"
        interval = ("simultaneous " if self.simultaneous else "") + describe_interval(self.difference, digits)
        size = f"{counted(self.judge.n_items, 'item')} in {counted(self.judge.n_cases, 'case')}"
        return (
            f"{lead} at {margin}, with {self.metric_label} {rounded(self.judge.value, digits)} against "
            f"{self.physicians} and {rounded(self.panel.value, digits)} between them "
            f"(difference {rounded(self.difference.value, digits)}, {interval}; {size}){self._bias_clause(digits)}."
        )

    @property
    def bias_flag(self) -> str:
        """The word for a bias beyond its limit: lenient or strict where `higher` was declared, and else biased."""
        if not self.bias_flagged:
            return ""
        return self.leaning if self.leaning in ("lenient", "strict") else "biased"

    def _bias_clause(self, digits: int) -> str:
        if math.isnan(self.bias.value):
            return ""
        size = f"{self.bias.value:+z.{digits}f}{'' if self.bias_towards else ' points'}"
        limit = "" if math.isnan(self.bias_limit) else f"; limit {rounded(self.bias_limit, digits)}"
        flag = {"": "", "biased": f": it {self.leaning}"}.get(self.bias_flag, f": it is {self.leaning}")
        return f"; {self.bias.name} {size} ({describe_interval(self.bias, digits)}{limit}){flag}"

    def to_frame(self) -> pd.DataFrame:
        """Return the comparison as a table of one row."""
        row: dict[str, object] = {"name": self.name, "metric": self.metric, "verdict": self.verdict}
        row |= {"reason": self.reason, "agreement_verdict": self.agreement_verdict}
        for part in ("judge", "panel", "difference", "bias"):
            row |= Interval.of(getattr(self, part)).columns(part)
        for part in (
            "margin",
            "smallest_margin",
            "bias_limit",
            "bias_flagged",
            "fragile",
            "exploratory",
            "p_value",
        ):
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
            f"Interval: {(self.difference if self.agreement_verdict else self.judge).method}.",
            *panel,
            *(note for note in self.notes if note not in self.cautions and note.code not in _IN_THE_HEADING),
        ]


def _places(margin: float) -> int:
    return next((places for places in range(2, 6) if round(margin, places) == margin), 3)
