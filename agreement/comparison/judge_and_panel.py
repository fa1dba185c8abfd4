"""One judge against the panel: the pairing, the estimates, and the verdict from its conditions."""

import math
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

import numpy as np

from agreement.coefficients import Metric
from agreement.comparison import conditions, more_items, pairing
from agreement.comparison.consensus import other_targets
from agreement.comparison.cross_fitting import with_judge_recalibrated
from agreement.comparison.pairing import JUDGE
from agreement.comparison.question import DEFAULT_MARGIN, Question
from agreement.comparison.verdict import (
    Check,
    Comparison,
    Deferred,
    TargetVerdict,
    Verdict,
    decide,
    outcome_of,
    rounded_up,
)
from agreement.core import Bools, Estimate, Grouped, Note, Notes, RatingsError, with_code, without_code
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
    t_quantile,
    undefined,
    unweighted,
)
from agreement.matrix import Look, Parts, has_unnamed, look_of

_VERDICTS: dict[str, Verdict] = {
    "passed": "non-inferior",
    "failed": "inferior",
    "inconclusive": "inconclusive",
}
_TARGET_VERDICTS: dict[str, TargetVerdict] = {
    "passed": "met",
    "failed": "missed",
    "inconclusive": "inconclusive",
}


@dataclass(frozen=True)
class JudgeAndPanel:
    """Every figure is computed when first asked for, and once. In `sample`, rater 0 is the judge.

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
    def of(
        cls, parts: Parts, judge: str, units: Bools | None, question: Question, options: Options
    ) -> "JudgeAndPanel":
        """Pair a judge with the panel on these units, less the cases that it was tuned on."""
        return cls(pairing.judge_sample(parts, [judge], units, options, any_scale=True), question, options)

    @cached_property
    def metric(self) -> Metric:
        return self.question.metric_for(self.sample)

    @cached_property
    def margin(self) -> float:
        return self.question.margin_for(self.metric, needed=self.has_baseline)

    @cached_property
    def look(self) -> Look | None:
        return look_of(self.sample.parts)

    @cached_property
    def _doubly_graded(self) -> Sample:
        return pairing.with_physicians(self.sample, 2)

    @cached_property
    def has_baseline(self) -> bool:
        """Whether any item has the judge's score and two physicians', and such items can stand for all."""
        return len(self._doubly_graded.unit) > 0 and self._doubly_graded.unknown is None

    @cached_property
    def compared(self) -> Sample:
        """The judge's doubly graded items or, where they give no baseline, all that were graded."""
        return self._doubly_graded if self.has_baseline else pairing.with_physicians(self.sample, 1)

    @cached_property
    def reference(self) -> str | None:
        """The reference that stands in for physicians, where there is no panel."""
        parts, others = self.sample.parts, self.sample.raters[1:]
        return others[0] if set(others) <= set(parts.raters[parts.roles == "reference"]) else None

    @cached_property
    def with_singles(self) -> Sample:
        """The compared items as two raters: the judge, and one physician at a time."""
        return self.compared.against_the_rest(JUDGE)

    @cached_property
    def chance_corrected(self) -> "JudgeAndPanel":
        """This pairing if its metric gives 0 to a rater who ignores the items, and else that on the usual metric."""
        return self if self.metric.zero_by_chance else replace(self, question=Question())

    @cached_property
    def _all_failed(self) -> Notes:
        scored = (self.sample.rater == JUDGE).any()
        return () if scored else pairing.every_call_failed(self.sample.parts, self.sample)

    @cached_property
    def by_cases(self) -> "JudgeAndPanel":
        """For finding a fault in these clusters, which an interval for new ones would hide where they are few."""
        return (
            self
            if self.sample.unit_cluster is None
            else replace(self, sample=replace(self.sample, unit_cluster=None))
        )

    def without(self, physician: int) -> "JudgeAndPanel":
        return replace(self, sample=self.sample.keep(self.sample.rater != physician))

    def measure(
        self, name: str, build: Builder, needs_baseline: bool = False, level: float | None = None
    ) -> Estimate:
        """Estimate any statistic on the compared items."""
        return self._infer(name, build, needs_baseline, level).estimate

    def _infer(self, name: str, build: Builder, needs_baseline: bool, level: float | None) -> Inference:
        recipe = pairing.recipe(name, build, 2 if needs_baseline or self.has_baseline else 1)
        if not recipe.applies_to(self.compared) or (needs_baseline and not self.has_baseline):
            unknown = self._doubly_graded.unknown
            reason = next(iter(self._all_failed), unknown.text if unknown else pairing.NO_BASELINE)
            return Inference(undefined(name, reason, self.compared, self.options))
        return self._at_this_look(recipe, self.compared, level or self.options.confidence_level)

    def _at_this_look(self, recipe: Recipe, sample: Sample, level: float) -> Inference:
        found = infer(recipe, sample, replace(self.options, confidence_level=nominal_level(self.look, level)))
        return replace(found, estimate=as_repeated(found.estimate, self.look, level))

    def _built_once(self, build: Builder) -> Builder:
        """Let several figures share the statistic of the compared items."""
        compared = self.compared
        of_compared = cache(lambda: build(compared))
        return lambda sample: of_compared() if sample is compared else build(sample)

    @cached_property
    def _judge_side(self) -> Builder:
        return self._built_once(self.metric.against_singles)

    @cached_property
    def _panel_side(self) -> Builder:
        return self._built_once(partial(pairing.panel_statistic, self.metric))

    def gap_on(self, sample: Sample) -> Statistic:
        """The judge's advantage over the panel, on the compared items or a part of them."""
        return pairing.gap_between(self.metric, self._judge_side(sample), self._panel_side(sample), sample)

    def side_by_side(self, metric: Metric) -> tuple[Estimate, Estimate]:
        """Return another metric for the judge and for the physicians; undefined if it does not suit the scores."""
        judge = pairing.recipe(metric.label, metric.against_singles, 2 if self.has_baseline else 1)
        panel = pairing.recipe(metric.label, partial(pairing.panel_statistic, metric), 2)
        doubly = self._doubly_graded if self._doubly_graded.unknown else self.compared
        return attempt(judge, self.compared, self.options), attempt(panel, doubly, self.options)

    @cached_property
    def judge(self) -> Estimate:
        return self.measure(f"judge-physician {self.metric.label}", self._judge_side)

    @cached_property
    def panel(self) -> Estimate:
        result = self.measure(
            f"physician-physician {self.metric.label}", self._panel_side, needs_baseline=True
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
    def p_value(self) -> float:
        single = repeated_p_value(self.look, self._gap.p_above(-self.margin))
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
        return replace(result, confidence_level=self.options.confidence_level)

    @cached_property
    def bias(self) -> Estimate:
        if self.sample.own_scales:
            return undefined(
                "bias", "A judge on a scale of its own has no bias in points.", self.compared, self.options
            )
        if self.sample.scale.is_vote:
            reason = "Votes have no bias in points. The systems' strengths show what the judge favours."
            return undefined("bias", reason, self.compared, self.options)
        if not self.sample.scale.has_order:
            return undefined(
                "bias", "Labels with no order have no bias in points.", self.compared, self.options
            )
        return self.measure(pairing.bias_name(self.sample.scale), pairing.bias_statistic)

    @property
    def beats_chance(self) -> bool:
        return bool(self.chance_corrected.judge.low > 0)

    @cached_property
    def _is_measured(self) -> bool:
        return len(self.compared.unit) > 0 and self.compared.unknown is None

    @cached_property
    def _other_scale(self) -> Note | None:
        return conditions.other_scale(self) if self._is_measured else None

    @property
    def _no_chance(self) -> bool:
        """Whether no pooled criterion has two items to take chance agreement from."""
        compared = self.compared
        return bool(np.bincount(compared.unit_stratum[compared.raters_per_unit > 0]).max(initial=0) < 2)

    @cached_property
    def _can_be_judged(self) -> bool:
        if self.sample.is_stratified and self._no_chance:
            return False
        return self._is_measured and (self._other_scale is None or bool(self.sample.own_scales))

    @cached_property
    def agreement_verdict(self) -> Verdict | None:
        return decide(self.difference, self.margin, lambda: self.beats_chance) if self.has_baseline else None

    @cached_property
    def judge_checks(self) -> list[Check]:
        """The judge's bias and defects, which are conditions of the verdict and of the target alike."""
        return conditions.of_the_judge(self) if self._can_be_judged else []

    @cached_property
    def _own_checks(self) -> list[Check]:
        return (
            [*conditions.of_agreement(self), *self.judge_checks]
            if self.has_baseline and self._can_be_judged
            else []
        )

    @cached_property
    def verdict_given_the_panel(self) -> Verdict | None:
        """The verdict if the panel is taken to be sound."""
        return _VERDICTS[outcome_of(self._own_checks)] if self._own_checks else None

    @cached_property
    def _panel_checks(self) -> list[Check]:
        return conditions.of_the_panel(self) if self._own_checks else []

    @cached_property
    def verdict(self) -> Verdict | None:
        return self.verdict_given_the_panel if outcome_of(self._panel_checks) == "passed" else "inconclusive"

    @property
    def passes(self) -> bool:
        """Whether the verdict is non-inferior, without testing more than it takes to tell."""
        return self.agreement_verdict == "non-inferior" and self.verdict == "non-inferior"

    @property
    def _deciding(self) -> list[Check]:
        """The conditions that kept the judge from passing."""
        own = [
            check for check in self._own_checks if check.outcome == outcome_of(self._own_checks) != "passed"
        ]
        of_panel = [check for check in self._panel_checks if check.outcome != "passed"]
        return of_panel if of_panel and self.verdict_given_the_panel != "inconclusive" else own + of_panel

    @property
    def _no_verdict(self) -> str:
        if self._all_failed:
            return "every call to the judge failed"
        if unknown := self._doubly_graded.unknown:
            return unknown.text[0].lower() + unknown.text[1:].rstrip(".")
        if self.has_baseline and self.sample.is_stratified and self._no_chance:
            return "no criterion has two items, so chance agreement on each is unknown"
        if self._other_scale and not self._can_be_judged:
            return "the judge seems to be on another scale, which was not declared"
        return "no item has its score and two physicians' scores"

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
        over = f"; simultaneous over {n_claims} {claims} (Bonferroni)" * (n_claims > 1)
        return replace(result, confidence_level=level, method=result.method + over)

    @cached_property
    def _target_checks(self) -> list[Check]:
        return (
            conditions.of_the_target(self) if self._can_be_judged and self.question.target is not None else []
        )

    @cached_property
    def target_verdict(self) -> TargetVerdict | None:
        checks = self._target_checks
        return _TARGET_VERDICTS[outcome_of([*checks, *self.judge_checks])] if checks else None

    @cached_property
    def items_to_grade_twice(self) -> int | None:
        """With no baseline, how many give 80% power: the difference would vary as the judge's figure does."""
        error = self.judge.standard_error
        if self.has_baseline or self._doubly_graded.unknown or not error > 0 or not self.margin > 0:
            return None
        z = t_quantile(self.options.confidence_level, math.inf) + t_quantile(0.6, math.inf)
        return 10 * max(math.ceil(self.judge.n_items * (z * error / self.margin) ** 2 / 10), 3)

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
        if unknown := self._doubly_graded.unknown:
            notes.append(unknown)
        if self._all_failed:
            notes = list(self._all_failed)
        if count := self.items_to_grade_twice:
            text = f"For a verdict at a margin of {self.margin:g}, have two physicians grade about {count:,} items."
            notes.append(
                Note("grade-twice", f"{text} That gives 80% power if the judge is as good as they are.")
            )
        target, scale = self.question.target, self.sample.scale
        checks = (*(self._own_checks or self.judge_checks), *self._panel_checks, *self._target_checks)
        found = [self._other_scale, *(check.caution for check in checks), conditions.few_cases(self)]
        cautions = tuple({note.code: note for note in reversed(found) if note}.values())[::-1]
        if with_code(
            cautions, "outlying-physician"
        ):  # one physician explains a low kappa, not a common score
            notes = list(without_code(notes, "kappa-paradox"))
        notes += [*self._verdict_notes(), *cautions]
        deciding = self._deciding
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
            conditions=checks,
            decided_by=tuple(check.code for check in deciding),
            reason=self._no_verdict
            if self.verdict is None
            else "; ".join(check.reason for check in deciding),
            cautions=cautions,
            p_value=self.p_value,
            orders=self.metric.orders,
            reference=self.reference,
            target=target,
            overall=None if target is None else self.overall,
            target_verdict=self.target_verdict,
            items_to_grade_twice=self.items_to_grade_twice,
            items_needed=self.items_needed,
            look=self.look,
            leaning=pairing.bias_word(scale, self.bias.value) if abs(self.bias.value) > 0 else "",
            beats_chance=self.beats_chance,
            bias_flagged=bool(with_code(cautions, "biased")),
            fragile=bool(with_code(cautions, "fragile")),
            _deferred=_Deferred(replace(self)),
            same_physicians=self.options.generalize == "cases"
            and not has_unnamed(self.sample.parts, self.sample.raters),
            exploratory=self.n_exploratory > 0,
            simultaneous=self.n_exploratory > 1 or self.n_tasks > 1,
            notes=tuple(dict.fromkeys([exploratory] * (self.n_exploratory > 0) + notes)),
        )

    def _verdict_notes(self) -> list[Note]:
        if self.verdict is None:
            return []
        notes = [Note("look", f"This is {self.look}.")] if self.look else []
        if self._needs_items:
            notes.append(more_items.items_note(self.items_needed, self.look))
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

    def without_each(self) -> Grouped[Comparison]:
        pair = replace(self.pair)
        if has_unnamed(pair.sample.parts, pair.sample.raters):
            return Grouped({}, ("without",))
        rests = {pair.sample.raters[index]: pair.without(index) for index in pair.compared.active_raters[1:]}
        return Grouped(
            {name: rest.comparison for name, rest in rests.items() if rest.has_baseline}, ("without",)
        )

    def other_targets(self) -> dict[str, Estimate]:
        pair = replace(self.pair)
        return (
            other_targets(pair.compared, pair.sample, pair.metric, pair.options) if pair._is_measured else {}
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
        if not any(
            check.code in conditions.OF_CALIBRATION and check.outcome != "passed"
            for check in pair.judge_checks
        ):
            return False
        try:
            mapped = replace(pair, sample=with_judge_recalibrated(pair.sample, pair.options.seed))
        except RatingsError:  # such as too few cases to fit a map
            return False
        return mapped.passes if pair.has_baseline else mapped.target_verdict == "met"
