"""A judge and the physicians, estimated on the same items with the same resamples."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache, partial
from typing import Self

import numpy as np

from agreement.coefficients import Metric
from agreement.comparison import pairing
from agreement.comparison.pairing import JUDGE
from agreement.comparison.question import Question
from agreement.comparison.verdict import Verdict, decide
from agreement.core import Bools, Estimate, Notes, noun
from agreement.inference import (
    Builder,
    Inference,
    MaxT,
    Options,
    Recipe,
    Sample,
    Statistic,
    as_repeated,
    attempt,
    infer,
    nominal_level,
    repeated_p_value,
    stratification_bias,
    t_quantile,
    undefined,
    unweighted,
)
from agreement.matrix import Look, Parts, has_unnamed, look_of

# By case, and by unit or else by cluster and by both.
_REGROUPINGS = 3


@dataclass(frozen=True)
class PairedEstimates:
    """Every estimate is computed when first asked for, and once. In `sample`, rater 0 is the judge.

    As one of `n_exploratory` judges, the difference widens to hold for the whole `family`. It widens again, by
    Bonferroni's rule, to hold over `n_tasks` tasks or criteria.
    """

    sample: Sample
    question: Question = field(default_factory=Question)
    options: Options = field(default_factory=Options)
    family: MaxT | None = None
    n_exploratory: int = 0
    n_tasks: int = 1

    @classmethod
    def of(cls, parts: Parts, judge: str, units: Bools | None, question: Question, options: Options) -> Self:
        """Pair a judge with the panel on these units, less the cases that it was tuned on."""
        sample = pairing.judge_sample(parts, [judge], units, options, any_scale=True)
        if (plan := parts.source.get("plan")) and question.metric_for(sample).kappa_like:
            question = question.at_planned_margin(plan["margin"])
        return cls(sample, question, options)

    def __getstate__(self) -> dict[str, object]:
        """What is cached holds functions, which cannot be pickled."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def metric(self) -> Metric:
        return self.question.metric_for(self.sample)

    @cached_property
    def margin(self) -> float:
        return self.question.margin_for(self.metric, needed=self.has_baseline)

    @cached_property
    def look(self) -> Look | None:
        """None for a study of one look, which is an ordinary analysis."""
        look = look_of(self.sample.parts)
        return None if look and look.is_final and len(look.planned) == look.number == 1 else look

    @cached_property
    def doubly_graded(self) -> Sample:
        return pairing.with_physicians(self.sample, 2)

    @cached_property
    def has_baseline(self) -> bool:
        """Whether any item has the judge's score and two physicians', and such items can stand for all."""
        return len(self.doubly_graded.unit) > 0 and self.doubly_graded.unknown is None

    @cached_property
    def compared(self) -> Sample:
        """The judge's doubly graded items or, where they give no baseline, all that were graded."""
        return self.doubly_graded if self.has_baseline else pairing.with_physicians(self.sample, 1)

    @cached_property
    def reference(self) -> str | None:
        """The reference that stands in for physicians, where there is no panel."""
        parts, others = self.sample.parts, self.sample.raters[1:]
        return others[0] if set(others) <= set(parts.raters[parts.roles == "reference"]) else None

    # A pairing that cached itself would hold its arrays until the next full garbage collection.
    @property
    def chance_corrected(self) -> Self:
        """This pairing if its metric gives 0 to a rater who ignores the items, and else that on the usual metric."""
        return self if self.metric.zero_by_chance else self._on_the_usual_metric

    @cached_property
    def _on_the_usual_metric(self) -> Self:
        return replace(self, question=Question())

    @cached_property
    def all_failed(self) -> Notes:
        scored = (self.sample.rater == JUDGE).any()
        return () if scored else pairing.every_call_failed(self.sample.parts, self.sample)

    @property
    def by_cases(self) -> Self:
        """For finding a fault in these clusters, which an interval for new ones would hide where they are few."""
        return self if self.sample.unit_cluster is None else self._without_clusters

    @cached_property
    def _without_clusters(self) -> Self:
        return replace(self, sample=replace(self.sample, unit_cluster=None))

    def without(self, physician: int) -> Self:
        return replace(self, sample=self.sample.keep(self.sample.rater != physician))

    def without_each(self, most: int | None = None) -> Iterator[tuple[str, Self]]:
        """Leave out in turn each physician, or each of the `most` busiest, where a baseline remains."""
        if has_unnamed(self.sample.parts, self.sample.raters):
            return
        physicians = self.compared.active_raters[1:]
        load = np.bincount(self.compared.rater, self.compared.weight)[physicians]
        for index in np.sort(physicians[np.argsort(-load, kind="stable")[:most]]):
            if (rest := self.without(index)).has_baseline:
                yield self.sample.raters[index], rest

    def as_graded(self) -> Self:
        """Pair the same items with no correction for how they were chosen."""
        (judge, *panel), parts = self.sample.raters, unweighted(self.sample.parts)
        options = replace(self.options, raters=panel)
        return replace(
            self, sample=pairing.judge_sample(parts, [judge], self.sample.units, options, any_scale=True)
        )

    def measure(
        self, name: str, build: Builder, needs_baseline: bool = False, level: float | None = None
    ) -> Estimate:
        """Estimate any statistic on the compared items."""
        return self._infer(name, build, needs_baseline, level).estimate

    def _infer(self, name: str, build: Builder, needs_baseline: bool, level: float | None) -> Inference:
        recipe = pairing.recipe(name, build, 2 if needs_baseline or self.has_baseline else 1)
        if not recipe.applies_to(self.compared) or (needs_baseline and not self.has_baseline):
            unknown = self.doubly_graded.unknown
            reason = next(
                iter(self.all_failed), unknown.text if unknown else pairing.NO_BASELINE.format(noun=noun)
            )
            return Inference(undefined(name, reason, self.compared, self.options))
        return self._at_this_look(recipe, self.compared, level or self.options.confidence_level)

    def _at_this_look(self, recipe: Recipe, sample: Sample, level: float) -> Inference:
        found = infer(recipe, sample, replace(self.options, confidence_level=nominal_level(self.look, level)))
        return replace(found, estimate=as_repeated(found.estimate, self.look, level))

    # Several estimates share each side's statistic, on the compared items and on their regroupings.
    @cached_property
    def _judge_side(self) -> Builder:
        return lru_cache(_REGROUPINGS)(self.metric.against_singles)

    @cached_property
    def _panel_side(self) -> Builder:
        return lru_cache(_REGROUPINGS)(partial(pairing.panel_statistic, self.metric))

    def gap_on(self, sample: Sample) -> Statistic:
        """The judge's advantage over the panel, on the compared items or a part of them."""
        return pairing.gap_between(self.metric, self._judge_side(sample), self._panel_side(sample), sample)

    def side_by_side(self, metric: Metric) -> tuple[Estimate, Estimate]:
        """Return another metric for the judge and for the physicians; undefined if it does not suit the scores."""
        judge = pairing.recipe(metric.label, metric.against_singles, 2 if self.has_baseline else 1)
        panel = pairing.recipe(metric.label, partial(pairing.panel_statistic, metric), 2)
        doubly = self.doubly_graded if self.doubly_graded.unknown else self.compared
        return attempt(judge, self.compared, self.options), attempt(panel, doubly, self.options)

    @cached_property
    def judge(self) -> Estimate:
        return self.measure(f"judge-{noun.physician} {self.metric.label}", self._judge_side)

    @cached_property
    def panel(self) -> Estimate:
        result = self.measure(
            f"{noun.physician}-{noun.physician} {self.metric.label}", self._panel_side, needs_baseline=True
        )
        physicians = tuple(name for name in result.raters if name != self.sample.raters[JUDGE])
        return replace(result, raters=physicians, n_raters=len(physicians))

    @cached_property
    def _gap(self) -> Inference:
        level = self.options.confidence_level
        level = 1 - (1 - level) / self.n_tasks if self.n_tasks > 1 else level
        level = self.family.level_for_each(level) if self.family else level
        return self._infer(pairing.gain_name(self.metric), self.gap_on, True, level)

    @cached_property
    def design_bias(self) -> float:
        """The lower limit allows for it at looks, since early ones have few items."""
        return stratification_bias(self.gap_on, self.compared) if self.look and self.has_baseline else 0.0

    @cached_property
    def nominal_p_value(self) -> float:
        """Against the margin, and not adjusted for other looks, judges or tasks."""
        return self._gap.p_above(self.design_bias - self.margin)

    @cached_property
    def p_value(self) -> float:
        single = repeated_p_value(self.look, self.nominal_p_value)
        return min(self.n_tasks * (self.family.adjusted(single) if self.family else single), 1.0)

    @cached_property
    def difference(self) -> Estimate:
        result = self._gap.estimate
        if self.n_exploratory > 1:
            over = f"simultaneous over {self.n_exploratory} judges (max-t, seed {self.options.seed})"
            result = replace(result, method=f"{result.method}; {over}")
        if self.n_tasks > 1:
            over = f"simultaneous over {self.n_tasks} tasks or criteria (Bonferroni)"
            result = replace(result, method=f"{result.method}; {over}")
        return replace(
            result, low=result.low - self.design_bias, confidence_level=self.options.confidence_level
        )

    @cached_property
    def bias(self) -> Estimate:
        if self.sample.own_scales:
            reason = "A judge on a scale of its own has no bias in points."
        elif self.sample.scale.is_vote:
            reason = "Votes have no bias in points. The systems' strengths show what the judge favours."
        elif not self.sample.scale.has_order:
            reason = "Labels with no order have no bias in points."
        else:
            return self.measure(pairing.bias_name(self.sample.scale), pairing.bias_statistic)
        return undefined("bias", reason, self.compared, self.options)

    @property
    def beats_chance(self) -> bool:
        return bool(self.chance_corrected.judge.low > 0)

    @cached_property
    def is_measured(self) -> bool:
        return len(self.compared.unit) > 0 and self.compared.unknown is None

    @cached_property
    def agreement_verdict(self) -> Verdict | None:
        return decide(self.difference, self.margin, lambda: self.beats_chance) if self.has_baseline else None

    @cached_property
    def overall(self) -> Estimate:
        """The judge against single physicians on all the items that any of them graded."""
        used, level = pairing.with_physicians(self.sample, 1), self.options.confidence_level
        n_claims = max(self.n_exploratory, 1) * self.n_tasks
        if n_claims == 1 and len(used.unit) == len(self.compared.unit):
            return self.judge
        recipe = pairing.recipe(self.judge.name, self.metric.against_singles, 1)
        result = self._at_this_look(recipe, used, 1 - (1 - level) / n_claims).estimate
        claims = "comparisons" if self.n_tasks > 1 else "judges"
        over = f"; simultaneous over {n_claims} {claims} (Bonferroni)" if n_claims > 1 else ""
        return replace(result, confidence_level=level, method=result.method + over)

    @cached_property
    def items_to_grade_twice(self) -> int | None:
        """With no baseline, how many give 80% power: the difference would vary as the judge's estimate does."""
        error = self.judge.standard_error
        if self.has_baseline or self.doubly_graded.unknown or not error > 0 or not self.margin > 0:
            return None
        z = t_quantile(self.options.confidence_level, math.inf) + t_quantile(0.6, math.inf)
        return 10 * max(math.ceil(self.judge.n_items * (z * error / self.margin) ** 2 / 10), 3)
