"""The conditions of a verdict. Each takes a judge and its panel, and returns None where it does not apply."""

from typing import TYPE_CHECKING

from agreement.comparison.conditions import bias, evidence, judge, panel
from agreement.comparison.conditions.evidence import few_cases as few_cases
from agreement.comparison.conditions.evidence import selection_contrasts as selection_contrasts
from agreement.comparison.conditions.judge import other_scale as other_scale
from agreement.comparison.conditions.judge import seem_on_two_scales as seem_on_two_scales
from agreement.comparison.verdict import Check

if TYPE_CHECKING:
    from agreement.comparison.judge_and_panel import JudgeAndPanel

# A judge that fails one of these is inferior, and misses its target, whatever its agreement.
OF_THE_JUDGE = (
    bias.mean_bias,
    bias.bias_by_criterion,
    bias.label_rate,
    judge.collapsed,
    judge.case_only,
    judge.misses_extremes,
)
# These can only make a verdict inconclusive.
OF_THE_PANEL = (panel.weak, panel.outlying_physician, panel.identical_raters)
# What mapping a judge's scores to the physicians' can repair.
OF_CALIBRATION = frozenset({"bias", "bias-by-criterion", "label-rate", "collapsed", "misses-extremes"})


def of_the_judge(pair: "JudgeAndPanel") -> list[Check]:
    return [check for condition in OF_THE_JUDGE if (check := condition(pair))]


def of_the_panel(pair: "JudgeAndPanel") -> list[Check]:
    return [check for condition in OF_THE_PANEL if (check := condition(pair))]


def of_agreement(pair: "JudgeAndPanel") -> list[Check]:
    return [check for check in (*evidence.agreement(pair), evidence.failed_calls(pair, 2)) if check]


def of_the_target(pair: "JudgeAndPanel") -> list[Check]:
    return [check for check in (evidence.target(pair), evidence.failed_calls(pair, 1)) if check]
