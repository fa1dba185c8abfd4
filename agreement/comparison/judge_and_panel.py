"""One judge against the panel: from the estimates and the decision to a `Comparison`."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agreement.comparison import conditions, more_items, pairing
from agreement.comparison.conditions import Decision
from agreement.comparison.consensus import other_targets
from agreement.comparison.cross_fitting import with_judge_recalibrated
from agreement.comparison.paired_estimates import PairedEstimates
from agreement.comparison.pairing import JUDGE
from agreement.comparison.question import DEFAULT_MARGIN
from agreement.comparison.verdict import (
    Comparison,
    Deferred,
    Verdict,
    rounded_up,
)
from agreement.core import Estimate, Grouped, Note, RatingsError, with_code, without_code
from agreement.inference import (
    unweighted,
)
from agreement.matrix import has_unnamed


@dataclass(frozen=True)
class JudgeAndPanel(PairedEstimates):
    """The estimates, with the verdict that follows from them."""

    @cached_property
    def _decision(self) -> Decision:
        return Decision(self)

    @property
    def verdict(self) -> Verdict | None:
        return self._decision.verdict

    @property
    def passes(self) -> bool:
        """Whether the verdict is non-inferior, without testing more than it takes to tell."""
        return self.agreement_verdict == "non-inferior" and self.verdict == "non-inferior"

    def without_each(self, most: int | None = None) -> "dict[str, JudgeAndPanel]":
        """Leave out in turn each physician, or each of the `most` busiest, where a baseline remains."""
        if has_unnamed(self.sample.parts, self.sample.raters):
            return {}
        physicians = self.compared.active_raters[1:]
        load = np.bincount(self.compared.rater, self.compared.weight)[physicians]
        busiest = np.sort(physicians[np.argsort(-load, kind="stable")[:most]])
        rests = {self.sample.raters[index]: self.without(index) for index in busiest}
        return {name: rest for name, rest in rests.items() if rest.has_baseline}

    @cached_property
    def items_needed(self) -> int | None:
        return more_items.items_needed(self) if self._needs_items else None

    @property
    def _needs_items(self) -> bool:
        return self.verdict == self.agreement_verdict == "inconclusive"

    @cached_property
    def comparison(self) -> Comparison:
        exploratory = Note(
            "exploratory", "Exploratory: one of several judges, and not named as the primary one."
        )
        notes = [
            *self.difference.notes,
            *self.judge.notes,
            *with_code(self.panel.notes, "leniency-counts"),
            *pairing.flow_notes(self.sample, self.compared),
        ]
        if unknown := self.doubly_graded.unknown:
            notes.append(unknown)
        if self.all_failed:
            notes = list(self.all_failed)
        if count := self.items_to_grade_twice:
            text = f"For a verdict at a margin of {self.margin:g}, have two physicians grade about {count:,} items."
            notes.append(
                Note("grade-twice", f"{text} That gives 80% power if the judge is as good as they are.")
            )
        target, scale = self.question.target, self.sample.scale
        decision = self._decision
        cautions = decision.cautions
        # Where one physician explains a low kappa, a common score does not.
        if with_code(cautions, "outlying-physician"):
            notes = list(without_code(notes, "kappa-paradox"))
        notes += [*self._verdict_notes(), *cautions]
        return Comparison(
            name=self.sample.raters[JUDGE],
            metric=self.metric.key,
            metric_label=self.metric.label,
            margin=self.margin,
            margin_declared=self.question.margin is not None,
            judge=self.judge,
            panel=self.panel,
            difference=self.difference,
            bias=self.bias,
            bias_towards=pairing.bias_towards(self.sample.scale),
            verdict=self.verdict,
            agreement_verdict=self.agreement_verdict,
            conditions=decision.checks,
            decided_by=tuple(check.code for check in decision.deciding),
            reason=decision.reason,
            target_reason=decision.target_reason,
            cautions=cautions,
            p_value=self.p_value,
            orders=self.metric.orders,
            reference=self.reference,
            target=target,
            overall=None if target is None else self.overall,
            target_verdict=decision.target_verdict,
            items_to_grade_twice=self.items_to_grade_twice,
            items_needed=self.items_needed,
            look=self.look,
            leaning=pairing.bias_word(scale, self.bias.value) if abs(self.bias.value) > 0 else "",
            beats_chance=self.beats_chance,
            bias_flagged=bool(with_code(cautions, "biased")),
            fragile=bool(with_code(cautions, "fragile")),
            _deferred=_Deferred(
                replace(self), any(check.is_of_calibration for check in decision.of_the_judge)
            ),
            same_physicians=self.options.generalize == "cases"
            and not has_unnamed(self.sample.parts, self.sample.raters),
            exploratory=self.n_exploratory > 0,
            simultaneous=self.n_exploratory > 1 or self.n_tasks > 1,
            notes=tuple(dict.fromkeys([exploratory, *notes] if self.n_exploratory else notes)),
        )

    def _verdict_notes(self) -> list[Note]:
        if self.verdict is None:
            return []
        notes = [Note("look", f"This is {self.look}.")] if self.look else []
        if self._needs_items:
            notes += more_items.outlook(self, self.items_needed)
        if self.agreement_verdict == "non-inferior" and not self.metric.zero_by_chance:
            usual = self.chance_corrected
            if usual.agreement_verdict != "non-inferior":
                text = f"This metric is forgiving when one score dominates. On the usual one: {usual.comparison.cite()}"
                notes.append(Note("forgiving-metric", text))
        if self.question.margin is None:
            text = (
                f"No margin was declared: {DEFAULT_MARGIN:.2f} is the default, from automated essay scoring."
            )
            notes.append(Note("default-margin", text))
        if not self.beats_chance:
            notes.append(
                Note("chance", "The judge is not shown to beat chance, so no margin makes it non-inferior.")
            )
        elif not math.isnan(smallest := rounded_up(max(-self.difference.low, 0.0))):
            notes.append(
                Note(
                    "smallest-margin",
                    f"The smallest margin at which its agreement is non-inferior is {smallest:.3f}.",
                )
            )
        return notes


@dataclass(frozen=True)
class _Deferred(Deferred):
    """Each method works on a copy of the pairing, since what that caches could not be pickled with the result."""

    pair: JudgeAndPanel
    is_miscalibrated: bool

    def without_each(self) -> Grouped[Comparison]:
        rests = replace(self.pair).without_each()
        return Grouped({name: rest.comparison for name, rest in rests.items()}, ("without",))

    def other_targets(self) -> dict[str, Estimate]:
        pair = replace(self.pair)
        return (
            other_targets(pair.compared, pair.sample, pair.metric, pair.options) if pair.is_measured else {}
        )

    def selection(self) -> dict[str, Estimate]:
        pair = replace(self.pair)
        return (
            conditions.selection_contrasts(pair.sample, pair.metric, pair.options)
            if len(pair.compared.unit)
            else {}
        )

    def unweighted(self) -> Comparison:
        sample = self.pair.sample
        units = np.isin(np.arange(len(sample.parts.unit_item)), sample.unit_index)
        options = replace(self.pair.options, raters=list(sample.raters[1:]))
        as_graded = pairing.judge_sample(
            unweighted(sample.parts), [sample.raters[JUDGE]], units, options, any_scale=True
        )
        return replace(self.pair, sample=as_graded).comparison

    def passes_if_recalibrated(self) -> bool:
        pair = replace(self.pair)
        if not self.is_miscalibrated:
            return False
        try:
            mapped = replace(pair, sample=with_judge_recalibrated(pair.sample, pair.options.seed))
        except RatingsError:  # such as too few cases to fit a map
            return False
        return mapped.passes if pair.has_baseline else mapped._decision.target_verdict == "met"
