"""Draft Results."""

import math
from collections.abc import Iterator, Mapping

from agreement.comparison import Comparison
from agreement.core import with_code
from agreement.reporting import numbers
from agreement.reporting.document import Finding, Paragraph, Strong, Text, joined, text
from agreement.reporting.sections import cautions, findings, wording
from agreement.reporting.sections.analysis import design
from agreement.reporting.sections.analysis.accuracy import accuracy_sentence, threshold_sentence
from agreement.reporting.sections.analysis.better_judge import better_judge
from agreement.reporting.sections.analysis.panel import DIGITS
from agreement.reporting.sections.conclusions import conclusions, placements
from agreement.reporting.sections.protocols.systems import means_sentence
from agreement.reporting.sections.protocols.vote_findings import vote_findings
from agreement.study import Results, Task

# Past this, a manuscript gives the tasks in a table.
_MOST_IN_PROSE = 3
_MOST_NAMED = 4


def draft_results(results: Results) -> Iterator[Text]:
    yield joined(
        ["These results are of simulated ratings." * results.simulated, design.study_flow(results)], " "
    )
    if (not results.comparisons and not results.panels) or len(results.analyses) > _MOST_IN_PROSE:
        yield from _summaries(results)
    else:
        for task, analysis in results.analyses.items():
            paragraphs = [
                _panel(analysis),
                *(_judge(one, analysis, results) for one in analysis.comparisons.values()),
            ]
            paragraphs += [better_judge(analysis, past=True)] if analysis.judge_differences else []
            for index, paragraph in enumerate(filter(None, paragraphs)):
                yield (Strong(f"{task}. ") if results.split_by and not index else "", paragraph)
    yield from placements(results)
    for by, graders in results.protocols.get("systems", {}).items():
        yield means_sentence(next(iter(graders.values())), by, wording.ci(results))
    for block in [*vote_findings(results), *conclusions(results)]:
        if isinstance(block, Finding | Paragraph):
            yield block.sentence if isinstance(block, Finding) else block.text


def _summaries(results: Results) -> Iterator[Text]:
    if not results.comparisons:
        yield from (one.sentence for one in findings.findings(results))
    for judge in results.judges:
        if not (own := findings.of_judge(judge, results)):
            continue
        tasks: dict[str, list[str]] = {}
        for task, one in own.items():
            for code in cautions.codes_of(one):
                tasks.setdefault(code, []).append(task)
        qualified = (
            cautions.in_full(
                code,
                text("On {}, {}.", wording.on_tasks(where, results, _MOST_NAMED), cautions.meaning(code)),
            )
            for code, where in tasks.items()
        )
        yield joined([*findings.summary(judge, judge, results, _MOST_NAMED, past=True), *qualified], " ")
    if results.comparisons:
        details = (one for analysis in results.analyses.values() for one in analysis.judges.values())
        groups = " and subgroup" * any(one.subgroups for one in details)
        yield f"The supplement gives the estimates for each {results.split_by}{groups}, with their intervals."


def _panel(analysis: Task) -> Text:
    """A figure that stands beside a judge's is given there, unless it differs, and then with the reason."""
    if (panel := analysis.panel) is None:
        return ""
    main = panel.coefficients[panel.main]
    beside = [one.panel for one in wording.judged(analysis) if one.metric_label == analysis.metric_label]
    others = [one for one in beside if abs(one.value - main.value) > 1e-9]
    keys = [
        *[panel.main] * (not beside or bool(others)),
        "icc" if "icc" in panel.metrics else "fleiss_kappa",
        "krippendorff_alpha",
    ]
    stated = [
        text(
            "{} was {}",
            panel.metrics[key].label,
            numbers.cited(panel.coefficients[key], DIGITS, percent=panel.metrics[key].is_share),
        )
        for key in dict.fromkeys(keys)
        if key in panel.coefficients and (key != panel.main or not beside or others)
    ]
    reason = (
        "uses only the items that the judge also scored"
        if any(one.n_items != main.n_items for one in others)
        else "is computed as the judge's is"
    )
    why = f" Beside a judge, the physicians' figure {reason}, so it can differ from this one." * bool(others)
    return text("Between physicians, {}.{}", joined(stated, last=" and "), why)


def _judge(one: Comparison, analysis: Task, results: Results) -> Text:
    if with_code(one.notes, "all-failed"):
        return text("Every call to {} failed, so there was no verdict.", one.name)
    if wording.is_withheld(one) and not one.judge.n_items:
        return text("There was no verdict on {}, because {}.", one.name, one.reason)
    if not one.judge.n_items:
        return text("{} shared no item with {}.", one.name, wording.standard([analysis.design]))
    accuracy = analysis.accuracy.get(one.name)
    return joined(
        [
            _verdict(one, analysis),
            findings.bias_sentence(one, analysis.design, past=True),
            _unscored(one, analysis),
            findings.target_sentence(one, past=True) if one.verdict else "",
            _subgroups(analysis.judges[one.name].subgroups, results),
            _changes_without_each(one, analysis),
            *([accuracy_sentence(accuracy), threshold_sentence(accuracy)] if accuracy else []),
            *(cautions.in_full(note.code, note.text) for note in one.cautions),
        ],
        " ",
    )


def _unscored(one: Comparison, analysis: Task) -> Text:
    count = analysis.judges[one.name].n_unscored
    said = "It gave no score on {} of the {} doubly graded items, and the comparison was without {}."
    of = numbers.count(analysis.design.n_doubly_graded)
    return text(said, numbers.count(count), of, "it" if count == 1 else "them") if count else ""


def _subgroups(groups: Mapping[str, Comparison], results: Results) -> Text:
    if not groups:
        return ""
    by = results.choices["by"].value
    if len(groups) > _MOST_NAMED:
        spread = numbers.ranging((one.judge.value for one in groups.values()), past=True)
        return text("Over the {} subgroups by {}, its agreement {}.", numbers.count(len(groups)), by, spread)
    found = (
        text(
            "{} for {}{}",
            numbers.cited(one.judge),
            name,
            f" ({one.verdict}{', with a caution' * bool(one.cautions)})" * bool(one.verdict),
        )
        for name, one in groups.items()
    )
    return text("In exploratory subgroups by {}, its agreement was {}.", by, joined(found, last=" and "))


def _changes_without_each(one: Comparison, analysis: Task) -> Text:
    without: dict[str, list[Text]] = {}
    rests = analysis.judges[one.name].without_each
    if rests and all(math.isnan(rest.difference.low) for rest in rests.values()):
        return "With a physician left out, too few physicians or cases remained for an interval."
    for physician, rest in rests.items():
        if rest.verdict != one.verdict and not math.isnan(rest.difference.low):
            size = numbers.count(rest.difference.n_items, "item")
            without.setdefault(rest.verdict, []).append(text("{} ({})", physician, size))
    changes = [text("{} without {}", verdict, joined(who, last=" or ")) for verdict, who in without.items()]
    said = text("With one physician left out at a time, the verdict became {}.", joined(changes, ", and "))
    return said if changes else ""


def _verdict(one: Comparison, analysis: Task) -> Text:
    whom = wording.standard([analysis.design]) if one.reference else one.physicians
    subject = text("For {}, {} with {} was", one.name, one.metric_label, whom)
    if one.verdict is None:
        target = text(", which {}", wording.target_phrase(one, past=True)) if one.target_verdict else ""
        if reason := wording.target_reason(one):
            target = text("; it {}, because {}", wording.target_phrase(one, past=True), reason)
        withheld = f" There was no verdict, because {one.reason}." if wording.is_withheld(one) else ""
        estimate = wording.own_figure_cited(one)
        return text("{} {} on {}{}.{}", subject, estimate, wording.size_phrase(one.judge), target, withheld)
    qualifiers = joined([wording.p_phrase(one), "exploratory" if one.exploratory else ""], "; ")
    digits = wording.verdict_digits(one)
    agreement = text(
        "{} {}, against {} between physicians on the same items ({}; {}), which was {} at {}{}.",
        subject,
        numbers.cited(one.judge, digits),
        numbers.number(one.panel.value, digits),
        wording.gap_phrase(one, one.simultaneous),
        wording.size_phrase(one.judge),
        one.agreement_verdict or "",
        wording.margin_phrase(one),
        text(" ({})", qualifiers) if qualifiers else "",
    )
    if one.decided_by == ("agreement",):
        return agreement
    if not one.decided_by:
        return text("{} It met every other condition, so the verdict was {}.", agreement, one.verdict)
    return text("The verdict on {} was {}: {}. {}", one.name, one.verdict, one.reason, agreement)
