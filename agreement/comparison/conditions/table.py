"""The table of conditions, and the verdict that follows from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agreement.comparison.conditions import evidence
from agreement.comparison.paired_estimates import PairedEstimates
from agreement.comparison.verdict import Check, TargetVerdict, Verdict, outcome_of
from agreement.core import Note, Notes

_OfTheJudge = Callable[[PairedEstimates], Check | None]
_OfThePanel = Callable[[PairedEstimates, "Decision"], Check | None]

_OF_THE_JUDGE: dict[_OfTheJudge, bool] = {}
_OF_THE_PANEL: list[_OfThePanel] = []
_NO_BASELINE = "no item has its score and two physicians' scores"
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
) -> Callable[[_OfTheJudge], _OfTheJudge]:
    """Register a condition of the verdict and of the target. It returns None where it does not apply.

    In the draft Methods, `requirement` follows "To pass, a judge also had to". In the table of conditions, `measures`
    describes the value. With `any_scale`, it also takes a judge on a scale of its own.
    """

    def register(condition: _OfTheJudge) -> _OfTheJudge:
        def described(pair: PairedEstimates) -> Check | None:
            check = condition(pair)
            return check and replace(check, requirement=requirement, measures=measures)

        _OF_THE_JUDGE[described] = any_scale
        return condition

    return register


def of_the_panel(fault: str, measures: str) -> Callable[[_OfThePanel], _OfThePanel]:
    """Register a condition that makes inconclusive any verdict that its fault could have produced.

    `fault` is a noun phrase for the draft Methods, and `measures` describes the value in the table of conditions.
    """

    def register(condition: _OfThePanel) -> _OfThePanel:
        def described(pair: PairedEstimates, decision: Decision) -> Check | None:
            check = condition(pair, decision)
            return check and replace(check, panel_fault=fault, measures=measures)

        _OF_THE_PANEL.append(described)
        return condition

    return register


@dataclass(frozen=True)
class Decision:
    """Each condition is tested when it is first needed."""

    pair: PairedEstimates

    @cached_property
    def _other_scale(self) -> Note | None:
        return evidence.other_scale(self.pair) if self.pair.is_measured else None

    @cached_property
    def _obstacle(self) -> str:
        """Why not even the judge's own conditions can be tested, if they cannot."""
        compared = self.pair.compared
        if not self.pair.is_measured:
            return _NO_BASELINE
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
        own_scale = bool(self.pair.sample.own_scales)
        usable = [test for test, any_scale in _OF_THE_JUDGE.items() if any_scale or not own_scale]
        return [] if self._obstacle else [check for test in usable if (check := test(self.pair))]

    @cached_property
    def _of_agreement(self) -> list[Check]:
        if self._obstacle or not self.pair.has_baseline:
            return []
        return [
            check for check in (*evidence.agreement(self.pair), evidence.failed_calls(self.pair, 2)) if check
        ]

    @property
    def _own(self) -> list[Check]:
        return self._of_agreement and self._of_agreement + self.of_the_judge

    @cached_property
    def _of_the_panel(self) -> list[Check]:
        tests = _OF_THE_PANEL if self._of_agreement else []
        return [check for test in tests if (check := test(self.pair, self))]

    @cached_property
    def _of_the_target(self) -> list[Check]:
        if self._obstacle or (target := evidence.target(self.pair)) is None:
            return []
        return [check for check in (target, evidence.failed_calls(self.pair, 1)) if check]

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
        if self.pair.all_failed:
            return "every call to the judge failed"
        if unknown := self.pair.doubly_graded.unknown:
            return unknown.text[0].lower() + unknown.text[1:].rstrip(".")
        return self._obstacle or _NO_BASELINE

    @property
    def target_verdict(self) -> TargetVerdict | None:
        checks = self._of_the_target
        return _TARGET_VERDICTS[outcome_of(checks + self.of_the_judge)] if checks else None

    @property
    def target_reason(self) -> str:
        checks = self._of_the_target and self.of_the_judge + self._of_the_target
        return "; ".join(check.reason for check in _worst(checks))

    @property
    def cautions(self) -> Notes:
        """The first of each code."""
        found = [self._other_scale, *(check.caution for check in self.checks)]
        if self.verdict == "non-inferior" or self.target_verdict == "met":
            found.append(evidence.few_cases(self.pair, 2 if self.verdict == "non-inferior" else 1))
        return tuple({note.code: note for note in reversed(found) if note}.values())[::-1]


def _worst(checks: list[Check]) -> list[Check]:
    return [check for check in checks if check.outcome == outcome_of(checks) != "passed"]
