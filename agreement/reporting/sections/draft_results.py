"""Draft Results: the main text's findings in the past tense, with an interval beside each estimate."""

import math
from collections.abc import Iterable, Iterator

from agreement.core import counted, noun, with_code
from agreement.reporting import numbers
from agreement.reporting.document import Finding, Paragraph, Text, if_any, joined, text
from agreement.reporting.sections import findings, verdicts, wording
from agreement.reporting.sections.analysis.accuracy import accuracy_sentences
from agreement.reporting.sections.analysis.better_judge import better_judge
from agreement.reporting.sections.analysis.design import study_flow
from agreement.reporting.sections.conclusions import conclusions
from agreement.reporting.sections.findings import Own
from agreement.reporting.sections.opening import agreement_finding, baselines
from agreement.reporting.sections.placement import placements
from agreement.study import Results, Task


def draft_results(results: Results) -> Iterator[Iterable[Text]]:
    """Yield the sentences of each paragraph."""
    has_agreement = baselines(results) or not (results.panel or results.comparisons)
    yield [
        "These results are of simulated ratings." if results.simulated else "",
        study_flow(results),
        agreement_finding(results).sentence if has_agreement else "",
        "Table 1 gives every comparison." if results.comparisons else "",
        *verdicts.extreme_limits(results),
    ]
    judges = [results.of_judge(judge) for judge in dict.fromkeys(row.name for row in results.comparisons)]
    yield from (_judge(own, results) for own in judges)
    if only := results.tasks.get(""):
        yield [better_judge(only)]
    yield [if_any("The comparisons were limited by {}.", verdicts.concerns(judges, results, of_study=True))]
    yield placements(results)
    for block in conclusions(results):
        if isinstance(block, Finding):
            yield [block.sentence, block.detail]
        elif isinstance(block, Paragraph) and block.style == "body":
            yield [block.text]


def _judge(own: Own, results: Results) -> Iterator[Text]:
    measured, first = {task: row for task, row in own.items() if row.judge.n_items}, next(iter(own.values()))
    if not measured:
        yield text("There was no verdict on {}, because {}.", first.name, first.reason)
        return
    for alike in wording.split(measured, lambda row: row.metric_label).values():
        yield from _agreement(alike, results)
    yield from _other_baseline({task: row for task, row in own.items() if row.verdict}, results)
    yield from findings.biases(measured, results)
    if any(row.verdict for row in own.values()):
        yield text("The verdict was {}.", findings.verdict_clauses(own, results))
    if futile := [task for task, row in own.items() if with_code(row.notes, "futility")]:
        yield text("The futility boundary was crossed{}.", wording.where(futile, results))
    overruled = {
        task: row.agreement_verdict
        for task, row in own.items()
        if row.verdict not in (None, row.agreement_verdict)
    }
    alone = wording.clauses(
        {str(said): tasks for said, tasks in wording.split(overruled, str).items()}, results
    )
    yield if_any("Its agreement alone was {}.", alone)
    yield if_any(
        "Checks of its scores raised concerns: {}.", verdicts.concerns([own], results, of_study=False)
    )
    yield from (*findings.outcomes(own, results), accuracy_sentences(first.name, results))
    if verdicts.unfinished(first.name, results):
        yield "Its run was not complete."
    # With several tasks, all but the reversals would bury the verdicts, and are left to the supplement.
    only = results.tasks.get("")
    yield from _further(first.name, only, results) if only else findings.reversals(own, results)


def _agreement(own: Own, results: Results) -> Iterator[Text]:
    first, whom = next(iter(own.values())), wording.standard([results.tasks[task].design for task in own])
    gaps = {task: row.difference for task, row in own.items() if row.verdict}

    def agreement(task: str) -> Text:
        row = own[task]
        return (
            numbers.cited(row.judge, verdicts.verdict_digits(row))
            if row.verdict
            else verdicts.own_agreement(row)
        )

    def difference(task: str) -> Text:
        row = own[task]
        p = "" if len(gaps) > 1 or math.isnan(row.p_value) else verdicts.p_value(row, True)
        more = if_any("p {} for non-inferiority", p)
        return numbers.cited(
            row.difference,
            verdicts.verdict_digits(row),
            simultaneous=row.simultaneous,
            more=more,
            signed=True,
        )

    shown = {task: row.judge if row.verdict else verdicts.held_to_target(row)[0] for task, row in own.items()}
    size = (" on ", wording.size_phrase(shown[""])) if "" in own else ""
    yield text(
        "For {}, {} with {} {}{}.",
        first.name,
        first.metric_label,
        whom,
        wording.across(shown, agreement),
        size,
    )
    if gaps:
        stated = wording.across(gaps, difference)
        yield text("The difference from the agreement between {} {}.", noun.physicians, stated)
    if "" in gaps and first.target_verdict and first.overall != first.judge:
        yield text(
            "Over all graded items, its {} was {}.",
            first.metric_label,
            verdicts.own_agreement(first),
        )


def _other_baseline(judged: Own, results: Results) -> Iterator[Text]:
    """Say why a judge is set beside another agreement between physicians than the one that was stated."""
    if n_unscored := sum(results.tasks[task].judges[row.name].n_unscored for task, row in judged.items()):
        yield f"It gave no score on {counted(n_unscored, 'item')} that two or more {noun.physicians} had graded."
    stated = {task: (label, estimate.n_items) for task, (label, estimate) in baselines(results).items()}
    if others := {
        task: row for task, row in judged.items() if (row.metric_label, row.panel.n_items) != stated[task]
    }:
        yield text(
            "On the items of its comparison, {} between {} {}.",
            verdicts.metric_names(others.values()),
            noun.physicians,
            wording.across({task: row.panel for task, row in others.items()}),
        )


def _further(judge: str, task: Task, results: Results) -> Iterator[Text]:
    """The subgroups, and the verdicts with each physician left out."""
    if groups := task.judges[judge].subgroups:
        stated = wording.across(
            {name: group.judge for name, group in groups.items()},
            lambda name: numbers.cited(groups[name].judge, more=groups[name].verdict or ""),
            link="for",
        )
        yield text("In exploratory subgroups by {}, its agreement {}.", results.choices["by"].value, stated)
    rests = task.judges[judge].without_each
    if rests and all(math.isnan(rest.difference.low) for rest in rests.values()):
        yield f"With {noun.a_physician} left out, too few {noun.physicians} or cases remained for an interval."
    without = wording.grouped(
        (
            rest.verdict,
            text("{} ({})", wording.numbered(name, results), numbers.count(rest.difference.n_items, "item")),
        )
        for name, rest in rests.items()
        if rest.verdict != task.comparisons[judge].verdict and not math.isnan(rest.difference.low)
    )
    changes = joined(
        (text("{} without {}", said, joined(who, last=" or ")) for said, who in without.items()), ", and "
    )
    yield if_any("With one {} left out at a time, the verdict became {}.", noun.physician, changes)
