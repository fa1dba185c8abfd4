"""The table of conditions, and the verdict that follows from it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from agreement.comparison import more_items
from agreement.comparison.conditions import evidence
from agreement.comparison.cross_fitting import with_judge_recalibrated
from agreement.comparison.paired_estimates import PairedEstimates
from agreement.comparison.verdict import Check, TargetVerdict, Verdict, outcome_of
from agreement.core import Note, Notes, RatingsError, noun

_Condition = Callable[["Decision"], Check | None]
# Each condition, with the description that goes into its Check, and whether it takes a judge on its own scale.
_Table = dict[_Condition, tuple[dict[str, Any], bool]]
_OF_THE_JUDGE: _Table = {}
_OF_THE_PANEL: _Table = {}
_NO_BASELINE = "no item has its score and two {noun.physicians}' scores"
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


def of_the_judge(
    requirement: str, measures: str, any_scale: bool = False
) -> Callable[[_Condition], _Condition]:
    """Register a condition of the verdict and of the target. It returns None where it does not apply.

    In the draft Methods, `requirement` follows "To pass, a judge also had to". In the table of conditions, `measures`
    describes the value. Both may hold ``{noun.physicians}``.
    With `any_scale`, it also takes a judge on a scale of its own.
    """
    return partial(_register, _OF_THE_JUDGE, any_scale, requirement=requirement, measures=measures)


def of_the_panel(fault: str, measures: str) -> Callable[[_Condition], _Condition]:
    """Register a condition that makes inconclusive any verdict that its fault could have produced.

    `fault` is a noun phrase for the draft Methods, and `measures` describes the value in the table of conditions.
    """
    return partial(_register, _OF_THE_PANEL, True, panel_fault=fault, measures=measures)


def _register(table: _Table, any_scale: bool, condition: _Condition, **description: str) -> _Condition:
    table[condition] = description, any_scale
    return condition


class Decision(PairedEstimates):
    """The estimates, with the verdict that follows from them. Each condition is tested when it is first needed."""

    def _test(self, table: _Table) -> list[Check]:
        return [
            replace(check, **{name: said.format(noun=noun) for name, said in description.items()})
            for condition, (description, any_scale) in table.items()
            if (any_scale or not self.sample.own_scales) and (check := condition(self))
        ]

    @cached_property
    def _other_scale(self) -> Note | None:
        return evidence.other_scale(self) if self.is_measured else None

    @cached_property
    def _obstacle(self) -> str:
        """Why not even the judge's own conditions can be tested, if they cannot."""
        compared = self.compared
        if not self.is_measured:
            return _NO_BASELINE.format(noun=noun)
        if (
            compared.is_stratified
            and np.bincount(compared.unit_stratum[compared.raters_per_unit > 0]).max() < 2
        ):
            return "no criterion has two items, so chance agreement on each is unknown"
        if self._other_scale and not compared.own_scales:
            return "the judge seems to be on another scale, which was not declared"
        return ""

    @cached_property
    def of_the_judge(self) -> list[Check]:
        return [] if self._obstacle else self._test(_OF_THE_JUDGE)

    @cached_property
    def _of_agreement(self) -> list[Check]:
        if self._obstacle or not self.has_baseline:
            return []
        return list(
            filter(
                None, [evidence.agreement(self), evidence.above_chance(self), evidence.failed_calls(self, 2)]
            )
        )

    @property
    def _own(self) -> list[Check]:
        return self._of_agreement and self._of_agreement + self.of_the_judge

    @cached_property
    def _of_the_panel(self) -> list[Check]:
        return self._test(_OF_THE_PANEL) if self._of_agreement else []

    @cached_property
    def _of_the_target(self) -> list[Check]:
        if self._obstacle or self.question.target is None:
            return []
        return list(filter(None, [evidence.target(self), evidence.failed_calls(self, 1)]))

    @property
    def checks(self) -> tuple[Check, ...]:
        return (*(self._own or self.of_the_judge), *self._of_the_panel, *self._of_the_target)

    @cached_property
    def given_the_panel(self) -> Verdict | None:
        """The verdict if the panel is taken to be sound."""
        if outcome_of(self._of_agreement) == "failed":
            return "inferior"
        return _VERDICTS[outcome_of(self._own)] if self._own else None

    @cached_property
    def verdict(self) -> Verdict | None:
        stands = self.given_the_panel != "inconclusive" and outcome_of(self._of_the_panel) == "passed"
        return self.given_the_panel if stands else "inconclusive"

    @property
    def deciding(self) -> list[Check]:
        """The conditions that kept the judge from passing."""
        own, of_panel = _worst(self._own), _worst(self._of_the_panel)
        return of_panel if of_panel and self.given_the_panel != "inconclusive" else own + of_panel

    @property
    def reason(self) -> str:
        if self.verdict:
            return "; ".join(check.reason for check in self.deciding)
        if self.all_failed:
            return "every call to the judge failed"
        if unknown := self.doubly_graded.unknown:
            return unknown.text[0].lower() + unknown.text[1:].rstrip(".")
        return self._obstacle or _NO_BASELINE.format(noun=noun)

    @property
    def target_verdict(self) -> TargetVerdict | None:
        checks = self._of_the_target
        return _TARGET_VERDICTS[outcome_of(checks + self.of_the_judge)] if checks else None

    @property
    def target_reason(self) -> str:
        checks = self._of_the_target and self.of_the_judge + self._of_the_target
        return "; ".join(check.reason for check in _worst(checks))

    @cached_property
    def cautions(self) -> Notes:
        """The first of each code."""
        found = [self._other_scale, *(check.caution for check in self.checks)]
        if self.verdict == "non-inferior" or self.target_verdict == "met":
            found.append(evidence.few_cases(self, 2 if self.verdict == "non-inferior" else 1))
        return tuple({note.code: note for note in reversed(found) if note}.values())[::-1]

    @property
    def passes(self) -> bool:
        """Whether the verdict is non-inferior, without testing more than it takes to tell."""
        return self.agreement_verdict == "non-inferior" and self.verdict == "non-inferior"

    def passes_if_recalibrated(self) -> bool:
        try:
            mapped = replace(self, sample=with_judge_recalibrated(self.sample, self.options.seed))
        except RatingsError:  # such as too few cases to fit a map
            return False
        return mapped.passes if self.has_baseline else mapped.target_verdict == "met"

    @property
    def needs_items(self) -> bool:
        return self.verdict == self.agreement_verdict == "inconclusive"

    @cached_property
    def items_needed(self) -> int | None:
        return more_items.items_needed(self) if self.needs_items else None


def _worst(checks: list[Check]) -> list[Check]:
    return [check for check in checks if check.outcome == outcome_of(checks) != "passed"]
