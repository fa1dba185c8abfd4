"""Phrases that several sections share."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import cast

import numpy as np

from agreement.comparison import Comparison
from agreement.core import Bounded, Estimate, Note, listed, with_code, without_code
from agreement.reporting import numbers
from agreement.reporting.document import Badge, Block, Bullets, Text, Tone, joined, text
from agreement.study import REFUSALS, Design, Results, Task

_TONES: dict[str, Tone] = {
    **dict.fromkeys(["non-inferior", "clears", "target met"], "good"),
    **dict.fromkeys(["inferior", "below", "target missed"], "bad"),
}
_TARGETS = {
    "met": "meets",
    "missed": "misses",
    "inconclusive": "may or may not meet",
}
BY_POSITION = "Items are numbered in the order of the ratings. The adjudication worksheet has their ids."
_GRAVITY = ("good", "unsure", "bad")
_MOST_PHYSICIANS = 30
_FEW_TASKS, _MOST_LISTED = 8, 3
_WIDEST_GAP = 2  # between two coefficients that run from -1 to 1
_NO_LIMIT = 1e-9  # 0, but for rounding


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def names(raters: Iterable[str], most: int = 12, last: str = " and ") -> Text:
    raters = list(raters)
    return joined(raters, last=last) if len(raters) <= most else listed(raters, most)


def figure_name(kind: str, task: str) -> str:
    return "-".join([kind, *re.findall("[a-z0-9]+", task.lower())])[:60]


def kinds(results: Results, count: int = 2) -> str:
    """Name what the ratings were split by: "tasks", "criterion"."""
    return results.split_by if count == 1 else {"task": "tasks", "criterion": "criteria"}[results.split_by]


def ci(results: Results) -> str:
    return numbers.level(results.choices["confidence_level"].value)


def on_tasks(tasks: Sequence[str], results: Results, most: int | None = None) -> Text:
    """Name up to `most` tasks, and count any more. Among many, names would bury a sentence."""
    if len(tasks) == len(results.analyses):
        return f"{'both' if len(tasks) == 2 else f'all {len(tasks)}'} {kinds(results)}"
    if most is None:
        most = 3 if len(results.analyses) <= _FEW_TASKS else 0
    return names(tasks, most) if len(tasks) <= most else f"{len(tasks)} {kinds(results, len(tasks))}"


def where(tasks: Sequence[str], results: Results, most: int | None = None) -> Text:
    """Say " on accuracy and safety", or nothing in a study that is not split."""
    return (" on ", on_tasks(tasks, results, most)) if results.split_by else ""


def prefix(task: Task) -> str:
    """Say "safety: ", or nothing for a task with no name."""
    return f"{task.name}: " if task.name else ""


def by_task(results: Results) -> dict[str, Task]:
    """The one task of a study that is not split has the empty name."""
    return {task.name: task for task in results.analyses.values()}


def of_judge(judge: str, results: Results) -> dict[str, Comparison]:
    return {
        name: task.comparisons[judge] for name, task in by_task(results).items() if judge in task.comparisons
    }


def numbered(rater: str, results: Results) -> str:
    """A manuscript gives physicians by number. Any other name stays."""
    if rater not in results.panel:
        return rater
    return f"physician {results.panel.index(rater) + 1}" if len(results.panel) > 1 else "the physician"


def tensed(past: bool, template: str, *parts: Text) -> Text:
    """Fill a template in which each verb is written as ``[is|was]``. The drafts are in the past tense."""
    return text(re.sub(r"\[(.*?)\|(.*?)\]", r"\2" if past else r"\1", template), *parts)


def across(
    estimates: Mapping[str, Bounded],
    past: bool = False,
    cite: Callable[[str], Text] | None = None,
    link: str = "on",
    **style: bool,
) -> Text:
    """State estimates with their intervals: each of a few, and the lowest and highest of more.

    The keys name the tasks. `cite` takes a key, and is needed for anything but an `Estimate`.
    """

    def stated(name: str) -> Text:
        cited = cite(name) if cite else numbers.cited(cast(Estimate, estimates[name]), **style)
        return (cited, f" {link} {name}" if name else "")

    known = [name for name, estimate in estimates.items() if not math.isnan(estimate.value)]
    if not known:
        return tensed(past, "[is|was] undefined")
    lacking = [name for name in estimates if name not in known]
    undefined = tensed(past, ", and [is|was] undefined {} {}", link, names(lacking, 3)) if lacking else ""
    if len(known) <= _MOST_LISTED:
        return tensed(past, "[is|was] {}{}", joined(map(stated, known), last=" and "), undefined)
    known.sort(key=lambda name: estimates[name].value)
    return tensed(past, "[ranges|ranged] from {} to {}{}", stated(known[0]), stated(known[-1]), undefined)


def once_each(notes: Mapping[str, Sequence[Note]], results: Results) -> Iterator[Text]:
    """Say each kind of note once, with the tasks that have it. Where their figures differ, the first task's stand."""
    by_code: dict[str, dict[str, str]] = {}
    for task, own in notes.items():
        for note in own:
            by_code.setdefault(note.code, {}).setdefault(task, note.text)
    for texts in by_code.values():
        (first, said), *others = texts.items()
        if not first:
            yield said
        elif len(set(texts.values())) == 1:
            yield text("On {}: {}", on_tasks(list(texts), results), said)
        else:
            rest = on_tasks([task for task, _ in others], results)
            yield text("On {}: {} The supplement has the like for {}.", first, said, rest)


def items_of_bias(shown: Sequence[Comparison], designs: Sequence[Design]) -> str:
    """With a verdict, the bias rests on the verdict's items. With none, it rests on all."""
    judged = [bool(one.verdict) for one in shown if one.judge.n_items]
    if not (any(judged) and any(one.is_partly_doubled for one in designs)):
        return ""
    return ", on the doubly graded items" + (" where there is a verdict" if not all(judged) else "")


def verdict_badge(verdict: str | None, has_cautions: bool = False) -> Badge:
    """A pass with a caution is not green."""
    if not verdict:
        return Badge("no verdict")
    tone = _TONES.get(verdict, "unsure")
    return Badge(verdict, "unsure" if has_cautions and tone == "good" else tone)


def target_outcome(comparison: Comparison) -> str | None:
    verdict = comparison.target_verdict
    return verdict and f"target {'undecided' if verdict == 'inconclusive' else verdict}"


def outcome(comparison: Comparison) -> str | None:
    """The worse of the verdict against physicians and that against the target."""
    outcomes = filter(None, [comparison.verdict, target_outcome(comparison)])
    return max(outcomes, key=lambda said: _GRAVITY.index(_TONES.get(said, "unsure")), default=None)


def is_withheld(comparison: Comparison) -> bool:
    """Whether a verdict was refused, because of how items were chosen or an undeclared scale."""
    is_refused = bool(comparison.agreement_verdict or with_code(comparison.notes, *REFUSALS))
    return comparison.verdict is None and is_refused


def rests_on_agreement(comparison: Comparison) -> bool:
    """Whether the verdict is that of the test on agreement, for no other reason."""
    return set(comparison.decided_by) <= {"agreement", "above-chance"}


def agreement_reason(comparison: Comparison) -> str:
    """Say why the test on agreement was not passed."""
    if math.isnan(comparison.difference.low):
        return "no interval"
    return (
        "shortfall beyond the margin"
        if comparison.agreement_verdict == "inferior"
        else "CI crosses the margin"
    )


def target_reason(comparison: Comparison) -> str:
    """Why a target is not met, unless it is just the interval of the agreement."""
    reason = comparison.target_reason
    is_plain = any(check.code == "target" and check.reason == reason for check in comparison.conditions)
    return "" if is_plain else reason


def target_phrase(comparison: Comparison) -> Text:
    """Say "meets the target of 0.70"."""
    if comparison.target is None or comparison.target_verdict is None:
        return ""
    return text("{} the target of {}", _TARGETS[comparison.target_verdict], numbers.exact(comparison.target))


def own_figure(comparison: Comparison) -> tuple[Estimate, int]:
    """The judge's agreement that a target is held against, with the digits that show on which side it lies."""
    if comparison.overall is None or comparison.target is None:
        return comparison.judge, numbers.digits_for(comparison.judge)
    return comparison.overall, numbers.digits_for(comparison.overall, apart_from=comparison.target)


def own_figure_cited(comparison: Comparison) -> Text:
    """Held against a target for several judges or tasks, its interval is wider than the plain one, and says so."""
    figure, digits = own_figure(comparison)
    return numbers.cited(
        figure, digits, simultaneous=comparison.simultaneous and figure is comparison.overall
    )


def standard(designs: Iterable[Design]) -> str:
    """Name whom the judges are held against."""
    designs = list(designs)
    if references := [one.standard for one in designs if one.standard]:
        return (
            f"the reference ({references[0]})"
            if len(references) == len(designs)
            else "physicians or the reference"
        )
    return "the physician" if all(one.has_one_physician for one in designs) else "physicians"


def whose_scores(designs: Iterable[Design]) -> str:
    """Name the scores that a bias is measured from."""
    designs = list(designs)
    if all(one.standard for one in designs):
        return "the reference's"
    return "the physician's" if all(one.has_one_physician for one in designs) else "the physicians'"


def metric_names(comparisons: Iterable[Comparison]) -> str:
    return " or ".join(dict.fromkeys(one.metric_label for one in comparisons))


def alpha(comparison: Comparison) -> float:
    """The one-sided significance level."""
    return (1 - comparison.difference.confidence_level) / 2


def p_phrase(comparison: Comparison) -> Text:
    """Say "p = 0.031 for non-inferiority", or nothing if there is no interval."""
    if math.isnan(comparison.p_value):
        return ""
    return text("p {} for non-inferiority", numbers.p_value(comparison.p_value, alpha(comparison), True))


def busiest(n_items: Mapping[str, int]) -> tuple[set[str], str]:
    """Return the physicians that a table has room for, and a note if that is not all of them."""
    shown = set(sorted(n_items, key=lambda name: -n_items[name])[:_MOST_PHYSICIANS])
    note = f"Shown are the {len(shown)} busiest of {len(n_items)} physicians; the JSON results hold all."
    return shown, note * (len(n_items) > len(shown))


def margin_phrase(comparison: Comparison) -> Text:
    article = "the declared" if comparison.margin_declared else "the default"
    return text("{} margin of {}", article, numbers.exact(comparison.margin))


def verdict_digits(comparison: Comparison) -> int:
    """The digits of both sides and of their difference: enough to see on which side of the margin each bound lies."""
    gap = numbers.digits_for(comparison.difference, apart_from=-comparison.margin)
    if comparison.agreement_verdict == "inconclusive" and comparison.difference.high < 0:  # said to be behind
        gap = numbers.digits_for(comparison.difference, gap, apart_from=0)
    return max(gap, numbers.shared_digits(comparison.judge, comparison.panel))


def gap_phrase(comparison: Comparison, simultaneous: bool) -> Text:
    digits, gap = verdict_digits(comparison), comparison.difference
    return text(
        "difference {}, {}",
        numbers.number(gap.value, digits, signed=True),
        numbers.interval(gap, digits, simultaneous, signed=True),
    )


def size_phrase(sized: Estimate | Design | Results) -> Text:
    """Say "100 items in 20 cases", or just "100 items" if each is a case."""
    cases = (" in ", numbers.count(sized.n_cases, "case")) if sized.n_cases != sized.n_items else ""
    return (numbers.count(sized.n_items, "item"), cases)


def bias_digits(comparison: Comparison) -> int:
    """Enough to see on which side of its limit a flagged bias lies."""
    size = abs(comparison.bias.value)
    limit = comparison.bias_limit if comparison.bias_flagged else math.nan
    return numbers.digits_for(numbers.Bounds(size, size, size), numbers.digits_for(comparison.bias), limit)


def bias_subject(design: Design) -> str:
    return (
        f"Its bias in the proportion of items scored {design.top_level}" if design.is_yes_no else "Its bias"
    )


def bias_limit(comparison: Comparison) -> Text:
    return numbers.number(comparison.checks["limit"]["bias"], bias_digits(comparison))


def bias_limit_rule(results: Results) -> str:
    if len(results.panel) < 2 and not results.has_unnamed:
        return f"0.25 SD of {whose_scores(task.design for task in results.analyses.values())} scores"
    return "the largest bias among the physicians (shrunk for sampling error) or, if more, 0.25 SD of their scores"


def extreme_limits(results: Results, past: bool = False) -> Text:
    """Explain a confidence limit of ±2 and a bias limit of 0, which look like misprints."""
    rows = [(name, row) for name, task in by_task(results).items() for row in task.comparisons.values()]
    said: list[Text] = []
    if any(row.verdict and _WIDEST_GAP in (-row.difference.low, row.difference.high) for _, row in rows):
        said.append(
            "A confidence limit of -2 or +2, the largest possible difference, means that the ratings set no bound "
            "on that side."
        )
    if flat := list(dict.fromkeys(name for name, row in rows if row.bias_limit < _NO_LIMIT)):
        template = "The bias limit [is|was] 0{}, because {} scores did not vary."
        whose = whose_scores(by_task(results)[name].design for name in flat)
        said.append(tensed(past, template, where(flat, results), whose))
    return joined(said, " ")


def bias_cited(comparison: Comparison, design: Design, with_limit: bool = False) -> Text:
    """Say "+0.60 points (95% CI +0.53 to +0.67; limit ±0.37)"."""
    bias, digits = comparison.bias, bias_digits(comparison)
    limit = (
        ("; limit ±", bias_limit(comparison)) if with_limit and not math.isnan(comparison.bias_limit) else ""
    )
    value, unit = numbers.number(bias.value, digits, signed=True), "" if design.is_yes_no else " points"
    return text("{}{} ({}{})", value, unit, numbers.interval(bias, digits, signed=True), limit)


def scale_phrase(design: Design, in_table: bool = False) -> str:
    """Say "a scale from 0 to 5", or in a table "0 to 5"."""
    scale = design.scale
    span, steps = f"{scale.low:.10g} to {scale.high:.10g}", np.diff(scale.values)
    if design.maxima_differ:
        opening, rest = "a scale whose", "maximum differs between items"
    elif scale.is_vote:
        opening, rest = "the scale", listed(design.labels[::-1])
    elif scale.kind == "nominal":
        opening, rest = "the labels", listed(design.labels)
    elif scale.kind == "interval":
        opening, rest = "a", "continuous scale" + f" from {span}" * math.isfinite(scale.high - scale.low)
    elif scale.is_binary and not (scale.has_words or scale.words):
        opening, rest = "a binary scale,", " or ".join(design.labels)
    elif not (scale.has_words or scale.words) and np.allclose(steps, steps[0]):
        opening, rest = "a scale from", span + ("" if steps[0] == 1 else f" in steps of {steps[0]:.10g}")
    else:
        opening, rest = "the scale", " < ".join(design.labels)
    return rest if in_table else f"{opening} {rest}"


def bias_unit(design: Design) -> str:
    if design.is_yes_no:
        return f"the difference in the proportion of items scored {design.top_level}"
    return "the mean difference in points"


def direction(design: Design) -> str:
    """Say what a positive bias is. Only a declared direction makes it lenient or strict."""
    scale = design.scale
    neutral = f"towards {design.top_level}" if scale.is_binary or scale.has_words else "a higher score"
    return {1: "lenient", -1: "strict"}.get(design.direction, neutral)


def judged(analysis: Task) -> list[Comparison]:
    return [one for one in analysis.comparisons.values() if one.verdict is not None]


def stated(note: Note) -> str:
    """A note without its advice, which is for the author and may name a flag."""
    return Note(note.code, note.text, note.is_warning)


def grouped_notes(notes: Mapping[str, Sequence[Note]], *without: str, everyone: str = "") -> list[Block]:
    """Say each note once, after the names of those that it is about, or `everyone` if it is about all of several."""
    owners: dict[Note, list[str]] = {}
    for name, own in notes.items():
        for note in dict.fromkeys(without_code(own, *without)):
            owners.setdefault(note, []).append(name)
    merged: dict[tuple[str, ...], list[str]] = {}
    for note, about in owners.items():
        whose = about if len(about) < len(notes) else [everyone] * bool(everyone and about[1:])
        merged.setdefault(tuple(whose), []).append(stated(note))
    items = [(f"{listed(about, 6)}: " if about else "") + " ".join(said) for about, said in merged.items()]
    return [Bullets(items)] if items else []


def whose_scores_selected(results: Results) -> str:
    """With no item read twice, only a judge can have influenced what was graded."""
    if any(task.panel for task in results.analyses.values()):
        return "a judge or first reader"
    return results.judges[0] if len(results.judges) == 1 else "a judge"
