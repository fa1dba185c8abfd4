"""Each judge against the panel, in full."""

import math
from collections.abc import Iterator
from typing import Any

from agreement.core import capitalised, noun, with_code
from agreement.reporting import numbers
from agreement.reporting.document import Block, Bullets, Paragraph, Section, Table, Text, if_any, joined, text
from agreement.reporting.sections import verdicts, wording
from agreement.reporting.sections.analysis.better_judge import between_judges
from agreement.reporting.sections.comparison_table import comparison_table
from agreement.reporting.sections.tables import GROUP, NONE, Cells, table
from agreement.study import Results, Task


def comparison_section(task: Task, results: Results) -> Section:
    shared = verdicts.sharing(task)
    cautions = verdicts.in_full(
        (note, (" for ", wording.names(judges, 6))) for note, judges in shared.items()
    )
    p_values = (
        text("{} for {}", verdicts.p_value(row), row.name)
        for row in task.judged
        if not math.isnan(row.p_value)
    )
    margins = (
        text("{} for {}", numbers.number(judge.smallest_margin, 3), name)
        for name, judge in task.judges.items()
        if not math.isnan(judge.smallest_margin)
    )
    said = {
        "The one-sided p value for non-inferiority of agreement is {}.": p_values,
        "The smallest margin at which agreement is non-inferior is {}.": margins,
    }
    tables = (_checks, between_judges, _without_each, _other_measures, _subgroups, _cutoff, _other_targets)
    blocks: list[Block] = [
        Bullets([] if verdicts.cautions_fit(results) else [*cautions], "warning"),
        *(
            Paragraph(if_any(sentence, joined(values, last=" and ")), "note")
            for sentence, values in said.items()
        ),
        *_notes(task),
        *filter(None, (make(task, results) for make in tables)),
    ]
    return Section(f"Judges against {'the reference' if task.design.standard else noun.physicians}", blocks)


def _notes(task: Task) -> Iterator[Bullets]:
    """Leave out the cautions, and what the first screen says, such as why there is no difference."""
    notes = {
        name: [
            note
            for note in (*row.notes, *(() if task.design.scale.has_order else row.bias.notes[:1]))
            if row.verdict
            or not row.judge.n_items
            or note not in with_code(row.difference.notes, "undefined")
        ]
        for name, row in task.comparisons.items()
    }
    said = {note.code for note in verdicts.sharing(task)}
    said.update(
        ["kappa-paradox"] if "outlying-physician" in said else [],
        [] if task.name else ["not-compared", "items-needed", "futility"],
    )
    return wording.note_lists(notes, *said, *wording.SAID_ELSEWHERE, everyone="Every judge")


def _checks(task: Task, results: Results) -> Table:
    # Any other condition describes itself.
    measured = {
        "agreement": f"difference from the {noun.physicians}' agreement",
        "above-chance": "the judge's chance-corrected agreement",
        "failed-calls": "the difference, with guesses for missing scores",
        "target": "agreement on all graded items",
        "target-failed-calls": "the same, with guesses for missing scores",
    }

    def cells(check: Any, measures: str) -> Cells:
        digits = numbers.digits_for(check, apart_from=check.limit)
        estimate = (
            numbers.number(check.value, digits) if math.isnan(check.low) else numbers.cell(check, digits)
        )
        return {
            "Condition": check.Index,
            "What is measured": measures or measured[check.Index],
            "Estimate": NONE if math.isnan(check.value) else estimate,
            "Limit": NONE if math.isnan(check.limit) else numbers.number(check.limit, digits),
            "Outcome": verdicts.badge(check.outcome),
        }

    rows = (
        {GROUP: name if len(task.comparisons) > 1 else "", **cells(check, condition.measures)}
        for name, row in task.comparisons.items()
        if verdicts.outcome(row)
        for check, condition in zip(row.checks.itertuples(), row.conditions, strict=True)
    )
    return table(
        f"The conditions of each verdict ({wording.ci(results)}).",
        rows,
        "A pass needs every condition. A judge that fails one is inferior, or misses its target, unless a fault of "
        "the panel could explain it.",
        "Intervals of a difference in agreement, or held against a target, are simultaneous where the verdict's own is."
        if any(row.simultaneous for row in task.comparisons.values())
        else "",
    )


def _without_each(task: Task, results: Results) -> Table:
    found = [
        (whole, physician, rest.difference, rest.verdict)
        for name, whole in task.comparisons.items()
        for physician, rest in task.judges[name].without_each.items()
    ]
    rows = (
        {
            GROUP: whole.name if len(task.judges) > 1 else "",
            "Without": physician,
            "Items": numbers.count(gap.n_items),
            "Difference": numbers.cell(gap, numbers.digits_for(gap, apart_from=-whole.margin), signed=True),
            "Verdict": verdicts.badge(verdict, verdicts.is_qualified(whole, results)),
        }
        for whole, physician, gap, verdict in found
    )
    notes = []
    if any(whole.simultaneous for whole, *_ in found):
        notes.append("Intervals are simultaneous where the verdict's own is.")
    if any(gap.n_items < whole.difference.n_items for whole, _, gap, _ in found):
        notes.append(
            f"An item that is left with one {noun.physician} drops out, so an inconclusive verdict may only mean "
            "fewer items."
        )
    if any(math.isnan(gap.low) for _, _, gap, _ in found):
        notes.append(
            f"Where too few {noun.physicians} or cases remain for an interval, the verdict can only be inconclusive."
        )
    if len(found) < sum(row.panel.n_raters for row in task.judged):
        notes.append(
            f"Not every judge and {noun.physician} is shown: the table is limited in size, and needs a pair of "
            f"{noun.physicians} to remain."
        )
    return table(
        f"The verdict with each {noun.physician} left out ({wording.ci(results)}).",
        rows,
        *notes,
        method=f"As a sensitivity analysis, comparisons were repeated with one {noun.physician} left out at a time.",
    )


def _other_measures(task: Task, results: Results) -> Table:
    def cell(measure: Any) -> Text:
        digits, percent = numbers.shared_digits(measure.judge, measure.panel), measure.is_share
        beside = (" [", numbers.number(measure.panel.value, digits, percent=percent), "]")
        return (
            numbers.cell(measure.judge, digits, percent=percent),
            "" if math.isnan(measure.panel.value) else beside,
        )

    rows = (
        {"Judge": name, **{capitalised(measure.label): cell(measure) for measure in judge.measures.values()}}
        for name, judge in task.judges.items()
        if judge.measures
    )
    # Those of every task, so that the Methods name them once.
    every = (
        measure
        for each in results.tasks.values()
        for own in each.judges.values()
        for measure in own.measures.values()
    )
    named = dict.fromkeys(
        (measure.label, if_any(" ({})", joined(measure.references, "; "))) for measure in every
    )
    whom = "the reference" if task.design.standard else f"a single {noun.physician}"
    return table(
        f"Agreement with {whom}, with no correction for chance ({wording.ci(results)}).",
        rows,
        f"In square brackets: the same measure between {noun.physicians}, on the same items."
        if task.judged
        else "",
        method=text(
            "Each judge's agreement was also described with no correction for chance, by {}.",
            joined(named, last=" and "),
        ),
    )


def _subgroups(task: Task, results: Results) -> Table | None:
    if not (groups := {name: judge.subgroups for name, judge in task.judges.items() if judge.subgroups}):
        return None
    by = results.choices["by"].value
    return comparison_table(
        text("The same comparison by {} ({}).", by, wording.ci(results)),
        capitalised(by),
        groups,
        results,
        "Exploratory: these intervals are not adjusted for the number of subgroups or judges.",
        method=text(
            "Comparisons were repeated within each subgroup of {}, with no adjustment for their number.", by
        ),
    )


def _cutoff(task: Task, results: Results) -> Table:
    rows = (
        {
            "Judge": name,
            "Error": error,
            "Judge's rate": numbers.cell(rates[error, "judge"], percent=True),
            f"Another {noun.physician}'s": numbers.cell(rates[error, "panel"], percent=True),
            "Difference": numbers.cell(rates[error, "difference"], percent=True, signed=True),
        }
        for name, judge in task.judges.items()
        if (rates := judge.cutoff_errors)
        for error in ("miss", "false alarm")
    )
    cutoff = wording.score(results.choices["cutoff"].value or 0)
    return table(
        text("Errors when a score of {} or more is positive ({}).", cutoff, wording.ci(results)),
        rows,
        f"A miss is a negative where {noun.a_physician} says positive. A positive difference favours the judge.",
        method="A judge's rates of misses and false alarms at the cut-off were set beside those of a second "
        f"{noun.physician}.",
    )


def _other_targets(task: Task, results: Results) -> Table:
    shown = [row for row in task.comparisons.values() if row.other_targets]
    found = wording.grouped(
        (target, (row, estimate)) for row in shown for target, estimate in row.other_targets.items()
    )
    is_mixed, label = len({row.metric_label for row in shown}) > 1, capitalised(verdicts.metric_names(shown))
    consensus = {f"physicians' {rule}": f"{noun.physicians}' {rule}" for rule in ("mean", "majority")}
    rows = (
        {
            "Judge": (row.name, f" ({row.metric_label})" if is_mixed else ""),
            "Against the": consensus.get(target, target),
            label: numbers.cell(estimate),
            "Items": numbers.count(estimate.n_items),
        }
        for target, own in found.items()
        for row, estimate in own
    )
    undefined = (estimate for own in found.values() for _, estimate in own if math.isnan(estimate.value))
    return table(
        f"{label} against a consensus or a reference ({wording.ci(results)}).",
        rows,
        f"A consensus is an easier target than one {noun.physician}, so these estimates must not be set beside the "
        f"agreement between {noun.physicians}.",
        "Items with no majority are not counted." if "physicians' majority" in found else "",
        *dict.fromkeys(f"Undefined: {estimate.notes[0]}" for estimate in undefined),
        method="Agreement with a consensus or a reference, which is an easier target, was reported separately.",
    )
