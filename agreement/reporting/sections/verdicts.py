"""A comparison in words: its outcome, what decided that, and what qualifies it."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from agreement.comparison import Comparison
from agreement.core import Estimate, Note, meaning, with_code
from agreement.reporting import numbers
from agreement.reporting.document import (
    Badge,
    Finding,
    Section,
    Strong,
    Table,
    Text,
    Tone,
    if_any,
    joined,
    text,
)
from agreement.reporting.sections import wording
from agreement.reporting.sections.tables import NONE
from agreement.study import REFUSALS, Design, Results, Task

# Their advice names a flag, so only the terminal shows it.
ADVISE_A_FLAG = ("other-scale",)
_OF_THE_STUDY = ("weak-panel", "identical-raters", "outlying-physician", "few-cases")
_CAUTION_OF = {"bias": "biased", "failed-calls": "fragile"}
_TONES: dict[str, Tone] = {
    **dict.fromkeys(["non-inferior", "clears", "target met", "passed"], "good"),
    **dict.fromkeys(["inferior", "below", "target missed", "failed"], "bad"),
}
_MOST_ON_THE_FIRST_SCREEN = 8
_WIDEST_GAP = 2  # between two coefficients that run from -1 to 1
_NO_LIMIT = 1e-9  # 0, but for rounding


def badge(verdict: str | None, has_cautions: bool = False) -> Badge:
    """A pass with a caution is not green."""
    tone = _TONES.get(verdict, "unsure") if verdict else "plain"
    return Badge(verdict or "no verdict", "unsure" if has_cautions and tone == "good" else tone)


def target_outcome(comparison: Comparison) -> str | None:
    verdict = comparison.target_verdict
    return verdict and f"target {'undecided' if verdict == 'inconclusive' else verdict}"


def outcome(comparison: Comparison) -> str | None:
    """The worse of the verdict against physicians and that against the target."""
    outcomes = filter(None, [comparison.verdict, target_outcome(comparison)])
    return max(outcomes, key=lambda said: ("good", "unsure", "bad").index(badge(said).tone), default=None)


def is_withheld(comparison: Comparison) -> bool:
    """Whether a verdict was refused, because of how items were chosen or an undeclared scale."""
    return not comparison.verdict and bool(
        comparison.agreement_verdict or with_code(comparison.notes, *REFUSALS)
    )


def is_qualified(comparison: Comparison, results: Results) -> bool:
    """Whether a pass comes with a caution, an unmet target or an unfinished run, and so is not green."""
    is_unmet = comparison.target_verdict not in (None, "met")
    return bool(comparison.cautions or is_unmet or unfinished(comparison.name, results))


def held_to_target(comparison: Comparison) -> tuple[Estimate, int]:
    """The judge's agreement that a target is held against, with the digits that show on which side it lies."""
    if comparison.overall is None or comparison.target is None:
        return comparison.judge, numbers.digits_for(comparison.judge)
    return comparison.overall, numbers.digits_for(comparison.overall, apart_from=comparison.target)


def own_agreement(comparison: Comparison) -> Text:
    """Held against a target for several judges or tasks, its interval is wider than the plain one, and says so."""
    estimate, digits = held_to_target(comparison)
    return numbers.cited(
        estimate, digits, simultaneous=comparison.simultaneous and estimate is comparison.overall
    )


def metric_names(comparisons: Iterable[Comparison]) -> str:
    return wording.either(comparison.metric_label for comparison in comparisons)


def alpha(comparison: Comparison) -> float:
    """The one-sided significance level."""
    return (1 - comparison.difference.confidence_level) / 2


def p_value(comparison: Comparison, in_prose: bool = False) -> Text:
    """From 0.5 up, a repeated p value is only a lower bound."""
    if comparison.look and comparison.p_value >= 0.5:
        return "≥ 0.5" if in_prose else "≥0.5"
    return numbers.p_value(comparison.p_value, alpha(comparison), in_prose)


def margin_phrase(comparison: Comparison) -> Text:
    source = "declared" if comparison.margin_declared else "default"
    return text("the {} margin of {}", source, numbers.exact(comparison.margin))


def verdict_digits(comparison: Comparison) -> int:
    """The digits of both sides and of their difference: enough to see on which side of the margin each bound lies."""
    gap = numbers.digits_for(comparison.difference, apart_from=-comparison.margin)
    if comparison.agreement_verdict == "inconclusive" and comparison.difference.high < 0:  # said to be behind
        gap = numbers.digits_for(comparison.difference, gap, apart_from=0)
    return max(gap, numbers.shared_digits(comparison.judge, comparison.panel))


def bias_digits(comparison: Comparison) -> int:
    """Enough to see on which side of its limit a flagged bias lies."""
    size = abs(comparison.bias.value)
    limit = comparison.bias_limit if comparison.bias_flagged else math.nan
    return numbers.digits_for(numbers.Bounds(size, size, size), numbers.digits_for(comparison.bias), limit)


def bias_limit(comparison: Comparison) -> Text:
    limit = comparison.checks["limit"].get("bias", math.nan)
    return "" if math.isnan(limit) else numbers.number(limit, bias_digits(comparison))


def has_bias(comparisons: Iterable[Comparison]) -> bool:
    return any(not math.isnan(comparison.bias.value) for comparison in comparisons)


def items_of_bias(shown: Iterable[Comparison], designs: Iterable[Design]) -> str:
    """With a verdict, the bias rests on the verdict's items. With none, it rests on all."""
    judged = [bool(comparison.verdict) for comparison in shown if comparison.judge.n_items]
    if not (any(judged) and any(design.n_graded > design.n_doubly_graded > 0 for design in designs)):
        return ""
    return ", on the doubly graded items" + ("" if all(judged) else " where there is a verdict")


def extreme_limits(results: Results) -> Iterator[Text]:
    """Explain a confidence limit of ±2 and a bias limit of 0, which look like misprints."""
    if any(
        row.verdict and _WIDEST_GAP in (-row.difference.low, row.difference.high)
        for row in results.comparisons
    ):
        yield (
            "A confidence limit of -2 or +2, the largest possible difference, means that the ratings set no bound "
            "on that side."
        )
    if flat := {
        name: task.design
        for name, task in results.tasks.items()
        if any(row.bias_limit < _NO_LIMIT for row in task.comparisons.values())
    }:
        said = "The bias limit [is|was] 0{}, because {} scores did not vary."
        yield text(said, wording.where(flat, results), wording.whose_scores(flat.values()))


def faults(comparison: Comparison) -> dict[str, str]:
    """Word, by code, the conditions that decided the verdict, apart from agreement, and then the other cautions."""
    deciding = (_CAUTION_OF.get(code, code) for code in comparison.decided_by if code != "agreement")
    # Whatever decided the verdict, so that a count of criteria with this concern is complete.
    chance = ["above-chance"] if comparison.verdict and not comparison.beats_chance else []
    codes = [*deciding, *chance, *(note.code for note in comparison.cautions)]
    return {code: _fault(code, comparison) for code in codes}


def _fault(code: str, comparison: Comparison) -> str:
    checks = {check.code: check for check in comparison.conditions}
    if code == "above-chance":
        # With no disagreement, chance-corrected agreement is 1, or undefined if every score is the same.
        value = checks.get(code, comparison.judge).value
        is_uniform = math.isnan(value) or math.isclose(value, 1)
        return "scores too uniform to show agreement beyond chance" if is_uniform else meaning("chance")
    # These can rest on an estimate alone, and not on its whole interval.
    check = checks.get({"biased": "bias", "misses-extremes": code}.get(code, ""))
    perhaps = "possibly " if check and check.outcome == "inconclusive" else ""
    if code != "biased":
        return perhaps + meaning(code)
    is_high = comparison.bias.value > 0
    if comparison.bias_towards:
        return f"“{comparison.bias_towards}” {perhaps}given too {'often' if is_high else 'seldom'}"
    return f"scores {perhaps}too {'high' if is_high else 'low'}"


def reasons(comparison: Comparison, results: Results) -> str:
    """Give the reasons for a verdict, and its cautions, for a table's cell."""
    said = [
        *faults(comparison).values(),
        *(["unfinished run"] if unfinished(comparison.name, results) else []),
    ]
    if "agreement" in comparison.decided_by:
        unproven = "no interval" if math.isnan(comparison.difference.low) else "CI crosses the margin"
        said.insert(
            0, "shortfall beyond the margin" if comparison.agreement_verdict == "inferior" else unproven
        )
    return f"{'caution: ' if said and comparison.verdict == 'non-inferior' else ''}{'; '.join(said)}"


def concerns(
    own: Collection[Mapping[str, Comparison]], results: Results, of_study: bool | None = None
) -> Text:
    """List each fault of these judges once, with its tasks. `of_study` keeps the study's, or the judges' own."""
    tasks = wording.grouped(
        (said, task)
        for comparisons in own
        for task, comparison in comparisons.items()
        for code, said in faults(comparison).items()
        if of_study in (None, code in _OF_THE_STUDY)
    )
    found = ((said, wording.where(tasks[said], results)) for said in sorted(tasks, reverse=True))
    return joined(found, "; ", "; and ") if any(results.tasks) else joined(found, last=" and ")


def sharing(task: Task) -> dict[Note, list[str]]:
    """Each distinct caution, and the judges that it is about."""
    return wording.grouped((note, name) for name, row in task.comparisons.items() for note in row.cautions)


def cautions_fit(results: Results) -> bool:
    """If they do not fit, the first screen names them, and each stands in full in the supplement."""
    return sum(len(sharing(task)) for task in results.tasks.values()) <= _MOST_ON_THE_FIRST_SCREEN


def in_full(cautions: Iterable[tuple[Note, Text]]) -> Iterator[Text]:
    """Give each caution after whom or what it is about, and each piece of advice once."""
    advised = set()
    for note, about in cautions:
        is_advised = note.advice in advised or note.code in ADVISE_A_FLAG
        yield text("{}{}: {}", Strong("Caution"), about, note.text if is_advised else note)
        advised.add(note.advice)


def unfinished(judge: str, results: Results) -> Text:
    recorded = results.provenance.judges.get(judge, {})
    made, planned = recorded.get("calls_made"), recorded.get("calls_planned")
    count = f" {made:,} of {planned:,} calls were made." if made and planned else ""
    said = (
        f" The run of {judge} is not complete.{count} The result is for the items that it has scored so far."
    )
    return (Strong("Unfinished run:"), said) if recorded.get("unfinished") else ""


def verdict_cell(row: Mapping[str, Any]) -> Text:
    """For the DataFrames that have a verdict and the codes of its cautions, and not its comparison."""
    codes: Sequence[str] = list(filter(None, row.get("cautions", "").split(", ")))
    said = if_any(" ({})", "; ".join(map(meaning, codes)))
    return (badge(row["verdict"], bool(codes)), said) if isinstance(row["verdict"], str) else NONE


def with_no_green(part: Any) -> Any:
    """For the supplement of a study with an unfinished run, whose many tables do not know of runs."""
    if isinstance(part, Badge):
        return replace(part, tone="unsure") if part.tone == "good" else part
    if isinstance(part, Section | Table | Finding):
        return replace(part, **{name: with_no_green(value) for name, value in vars(part).items()})
    return [*map(with_no_green, part)] if isinstance(part, list | tuple) else part
