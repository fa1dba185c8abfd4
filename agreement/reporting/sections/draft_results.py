"""Draft Results: past tense, with an interval beside each estimate, at any number of criteria."""

import math
from collections.abc import Iterator, Mapping

from agreement.comparison import Comparison
from agreement.core import Estimate, counted
from agreement.reporting import numbers
from agreement.reporting.document import Text, joined, text
from agreement.reporting.sections import cautions, findings, wording
from agreement.reporting.sections.analysis import design
from agreement.reporting.sections.analysis.better_judge import better_judge
from agreement.reporting.sections.conclusions import own_models
from agreement.reporting.sections.placement import placements
from agreement.reporting.sections.protocols import systems, vote_findings
from agreement.study import Results


def draft_results(results: Results) -> Iterator[Text]:
    """Yield the paragraphs, some of which may be empty."""
    baselines = _baselines(results)
    opening = [
        "These results are of simulated ratings." if results.simulated else "",
        design.study_flow(results),
    ]
    if baselines:
        opening.append(findings.panel_agreement(baselines, past=True))
    elif not (results.panel or results.comparisons):
        opening.append(findings.judges_finding(results, past=True).sentence)
    if results.comparisons:
        opening += ["Table 1 gives every comparison.", wording.extreme_limits(results, past=True)]
    yield joined(opening, " ")
    for judge in dict.fromkeys(comparison.name for comparison in results.comparisons):
        yield joined(_judge(judge, baselines, results), " ")
    if not results.split_by:
        yield from (
            better_judge(task, past=True) for task in results.analyses.values() if task.judge_differences
        )
    compared = [pair for judge in results.judges for pair in wording.of_judge(judge, results).items()]
    if limits := cautions.by_phrase(compared, results, of_study=True):
        yield text("The comparisons were limited by {}.", limits)
    yield joined(placements(results, past=True), " ")
    yield from systems.draft_results(results)
    yield from vote_findings.draft_results(results)
    yield own_models(results, past=True)


def _baselines(results: Results) -> dict[str, tuple[str, Estimate]]:
    """One agreement between physicians for each task: that of the fullest comparison, or else the panel's own."""
    found = findings.panel_estimates(results)
    for task, analysis in wording.by_task(results).items():
        usual = [row for row in wording.judged(analysis) if row.metric_label == analysis.metric_label]
        if fullest := max(usual, key=lambda row: row.panel.n_items, default=None):
            found[task] = (fullest.metric_label, fullest.panel)
    return found


def _judge(judge: str, baselines: Mapping[str, tuple[str, Estimate]], results: Results) -> Iterator[Text]:
    own = wording.of_judge(judge, results)
    measured = {task: comparison for task, comparison in own.items() if comparison.judge.n_items}
    if not measured:
        yield text("There was no verdict on {}, because {}.", judge, next(iter(own.values())).reason)
        return
    for label in dict.fromkeys(comparison.metric_label for comparison in measured.values()):
        yield from _agreement(
            {task: row for task, row in measured.items() if row.metric_label == label}, results
        )
    yield _other_baseline(judge, measured, baselines, results)
    yield from _bias(measured, results)
    yield _verdict(own, results)
    yield from findings.outcomes(own, results, past=True)
    yield findings.accuracy_sentences(judge, results, past=True)
    if cautions.unfinished(judge, results):
        yield "Its run was not complete."
    if not results.split_by:
        yield from (_subgroups(judge, results), _changes_without_each(own[""], results))


def _agreement(own: Mapping[str, Comparison], results: Results) -> Iterator[Text]:
    first, tasks = next(iter(own.values())), wording.by_task(results)
    whom = wording.standard(tasks[task].design for task in own)
    judged = {task: comparison for task, comparison in own.items() if comparison.verdict}

    def agreement(task: str) -> Text:
        if task in judged:
            return numbers.cited(own[task].judge, wording.verdict_digits(own[task]))
        return wording.own_figure_cited(own[task])

    def difference(task: str) -> Text:
        comparison = own[task]
        digits, gap = wording.verdict_digits(comparison), comparison.difference
        inside = [
            numbers.interval(gap, digits, comparison.simultaneous, signed=True),
            wording.p_phrase(comparison),
        ]
        value = numbers.number(gap.value, digits, signed=True)
        return text("{} ({})", value, joined(inside if len(judged) == 1 else inside[:1], "; "))

    shown = {task: row.judge if row.verdict else wording.own_figure(row)[0] for task, row in own.items()}
    size = "" if results.split_by else (" on ", wording.size_phrase(shown[""]))
    stated = wording.across(shown, past=True, cite=agreement)
    yield text("For {}, {} with {} {}{}.", first.name, first.metric_label, whom, stated, size)
    if judged:
        gaps = wording.across(
            {task: row.difference for task, row in judged.items()}, past=True, cite=difference
        )
        yield text("The difference from the agreement between physicians {}.", gaps)
    if not results.split_by and first.verdict and first.target_verdict and first.overall != first.judge:
        yield text(
            "Over all graded items, its {} was {}.", first.metric_label, wording.own_figure_cited(first)
        )


def _other_baseline(
    judge: str, own: Mapping[str, Comparison], baselines: Mapping[str, tuple[str, Estimate]], results: Results
) -> Text:
    """Say why a judge is set beside another agreement between physicians than the one that was stated."""
    tasks = wording.by_task(results)
    others = {
        task: row.panel
        for task, row in own.items()
        if row.verdict
        and (row.metric_label, row.panel.n_items) != (baselines[task][0], baselines[task][1].n_items)
    }
    n_unscored = sum(tasks[task].judges[judge].n_unscored for task, row in own.items() if row.verdict)
    said = text("It gave no score on {} that two or more physicians had graded.", counted(n_unscored, "item"))
    if not others:
        return said if n_unscored else ""
    label, stated = wording.metric_names(own[task] for task in others), wording.across(others, past=True)
    baseline = text("On the items of its comparison, {} between physicians {}.", label, stated)
    return joined([said if n_unscored else "", baseline], " ")


def _bias(own: Mapping[str, Comparison], results: Results) -> Iterator[Text]:
    designs = {task: analysis.design for task, analysis in wording.by_task(results).items()}
    by_subject: dict[str, dict[str, Estimate]] = {}
    for task, comparison in own.items():
        if not math.isnan(comparison.bias.value):
            by_subject.setdefault(wording.bias_subject(designs[task]), {})[task] = comparison.bias
    for subject, biases in by_subject.items():
        stated = wording.across(
            biases, True, lambda task: wording.bias_cited(own[task], designs[task], with_limit=True)
        )
        yield text("{} {}.", subject, stated)


def _verdict(own: Mapping[str, Comparison], results: Results) -> Text:
    faults = cautions.by_phrase(own.items(), results, of_study=False)
    concerns = text("The concerns about this judge were {}.", faults) if faults else ""
    if not any(comparison.verdict for comparison in own.values()):
        return concerns
    said = text("The verdict was {}", findings.verdicts(own, results))
    overruled = [task for task, row in own.items() if row.verdict and row.agreement_verdict != row.verdict]
    if not results.split_by:
        although = f", although its agreement alone was {own[''].agreement_verdict}" if overruled else ""
        return (said, (", with ", faults) if faults else "", although, ".")
    decided = text(
        "A condition other than agreement decided the verdict{}.", wording.where(overruled, results)
    )
    return joined([(said, "."), decided if overruled else "", concerns], " ")


def _subgroups(judge: str, results: Results) -> Text:
    (analysis,) = results.analyses.values()
    groups, by = analysis.judges[judge].subgroups, results.choices["by"].value

    def cite(name: str) -> Text:
        digits, group = numbers.digits_for(groups[name].judge), groups[name]
        inside = joined([numbers.interval(group.judge, digits), group.verdict or ""], "; ")
        return text("{} ({})", numbers.number(group.judge.value, digits), inside)

    if not groups:
        return ""
    stated = wording.across({name: group.judge for name, group in groups.items()}, True, cite, link="for")
    return text("In exploratory subgroups by {}, its agreement {}.", by, stated)


def _changes_without_each(comparison: Comparison, results: Results) -> Text:
    (analysis,) = results.analyses.values()
    rests = analysis.judges[comparison.name].without_each
    if rests and all(math.isnan(rest.difference.low) for rest in rests.values()):
        return "With a physician left out, too few physicians or cases remained for an interval."
    without: dict[str, list[Text]] = {}
    for physician, rest in rests.items():
        if rest.verdict != comparison.verdict and not math.isnan(rest.difference.low):
            size = numbers.count(rest.difference.n_items, "item")
            without.setdefault(rest.verdict, []).append(
                text("{} ({})", wording.numbered(physician, results), size)
            )
    changes = [text("{} without {}", verdict, joined(who, last=" or ")) for verdict, who in without.items()]
    said = text("With one physician left out at a time, the verdict became {}.", joined(changes, ", and "))
    return said if changes else ""
