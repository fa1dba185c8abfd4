"""Each judge as a diagnostic test."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from agreement.comparison import Accuracy
from agreement.core import counted, noun
from agreement.reporting import numbers, references
from agreement.reporting.document import Block, Figure, Paragraph, Section, Table, Text, joined, text
from agreement.reporting.figures.accuracy import curves_figure
from agreement.reporting.sections import wording
from agreement.reporting.sections.tables import NONE, cell, table
from agreement.study import Results, Task

_JUDGES_IN_A_FIGURE = 3
_CELLS = {"tp": "True positives", "fn": "False negatives", "fp": "False positives", "tn": "True negatives"}


def accuracy_sentences(judge: str, results: Results) -> Text:
    """The estimates that a reader looks for first: in full for one task, and their range for several."""
    own = {name: task.accuracy[judge] for name, task in results.tasks.items() if judge in task.accuracy}
    if "" in own:
        return joined([*_in_full(own[""], results), _threshold_sentence(own[""])], " ")
    alike = wording.split(own, lambda found: (found.standard, found.positive))
    n_ties = sum(found.n_ties for found in own.values())
    ties = f"That omits the {counted(n_ties, 'item')} on which the {noun.physicians} were evenly split."
    return joined([*(_across(tasks, results) for tasks in alike.values()), ties if n_ties else ""], " ")


def _against(found: Accuracy, results: Results) -> Text:
    standard = wording.numbered(found.standard, results)
    return text("Against {}, with a score of {} as positive", standard, found.positive)


def _across(own: Mapping[str, Accuracy], results: Results) -> Text:
    """For tasks that share their standard and their positive scores."""
    has_rates = any(found.counts for found in own.values())
    measures = {"sensitivity": "sensitivity", "specificity": "specificity"} if has_rates else {"auc": "AUC"}
    said = (
        (
            label,
            " ",
            wording.across({task: getattr(found, key) for task, found in own.items()}, percent=has_rates),
        )
        for key, label in measures.items()
    )
    return text("{}, its {}.", _against(next(iter(own.values())), results), joined(said, "; its "))


def _in_full(found: Accuracy, results: Results) -> Iterator[Text]:
    rates = [found.sensitivity, found.specificity] if found.counts else []
    said = [text("{} was {}", rate.name, numbers.cited(rate, percent=True)) for rate in rates]
    auc = text("the AUC was {}", numbers.cited(found.auc)) if len(found.roc) > 2 or not rates else ""
    yield text("{}, {}.", _against(found, results), joined([*said, auc], last=" and "))
    if found.n_ties:
        yield text(
            "That is on {}, without the {} on which the {} were evenly split, which may flatter the judge.",
            numbers.count(found.auc.n_items, "item"),
            numbers.count(found.n_ties),
            noun.physicians,
        )


def _threshold_sentence(judge: Accuracy) -> Text:
    if (found := judge.threshold) is None:
        return ""
    if found.score is None or found.sensitivity is None or found.to_review is None:
        said = "At no threshold of {} did the lower confidence bound of sensitivity reach {}."
        return text(said, judge.name, numbers.percentage(found.wanted))
    return text(
        "Flagging scores of {} or more from {} showed a sensitivity of {} or more, at {}, and left {} of items for {}.",
        wording.score(found.score),
        judge.name,
        numbers.percentage(found.wanted),
        numbers.cited(found.sensitivity, percent=True),
        numbers.cited(found.to_review, percent=True),
        noun.a_physician,
    )


def accuracy_section(task: Task, results: Results) -> Section | None:
    judges, ci = list(task.accuracy.values()), wording.ci(results)
    if not judges:
        return None
    first, callers, choice = (
        judges[0],
        [judge for judge in judges if judge.counts],
        results.choices["judge_cutoff"],
    )
    whose = (
        "a judge on its own scale" if any(design.judge_scales for design in results.designs) else "a judge"
    )
    cutoff = (
        text(" For {} it [is|was] {} or more.", whose, wording.score(choice.value)) if choice.declared else ""
    )
    graded = [judge for judge in judges if len(judge.roc) > 2 and not math.isnan(judge.auc.value)]
    caption = (
        "Left: the ROC curve, with a dot at the cut-off. Right: the share of items that the standard calls "
        "positive, by the judge's score."
    )
    blocks: list[Block] = [
        Paragraph(text("Positive is a score of {}.{}", first.positive, cutoff)),
        _rates(judges, ci),
        _counts(callers, bool(task.design.weight or task.unweighted_accuracy), ci),
        _held_out(callers, ci),
        *map(Paragraph, map(_threshold_sentence, judges)),
        *(
            Figure(wording.figure_name("roc", task.name, number), caption, partial(curves_figure, page))
            for number, page in wording.pages(graded, _JUDGES_IN_A_FIGURE)
        ),
        *wording.note_lists({judge.name: judge.notes for judge in judges}, *wording.SAID_ELSEWHERE),
    ]
    rates = text(
        "sensitivity and specificity ({}), predictive values, likelihood ratios and ", references.ALTMAN
    )
    methods = [
        text(
            "With a score of {} as positive, accuracy against {} was described by {}the area under the ROC "
            "curve ({}).{}",
            first.positive,
            wording.numbered(first.standard, results),
            rates if callers else "",
            references.HANLEY,
            cutoff,
        )
    ]
    if any(judge.n_ties for judge in judges):
        methods.append("Items with a tied majority were left out of accuracy, and counted.")
    if first.prevalence is not None and callers:
        methods.append(
            f"Predictive values were also given at a prevalence of {numbers.percentage(first.prevalence)}."
        )
    if first.threshold:
        methods.append(
            "We sought the highest threshold at which the lower confidence bound of sensitivity reached "
            f"{numbers.percentage(first.threshold.wanted)}."
        )
    return Section("Accuracy", blocks, methods)


def _rates(judges: Sequence[Accuracy], ci: str) -> Table:
    rates = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}
    if (prevalence := judges[0].prevalence) is not None:
        rates |= {
            f"{key}_at_prevalence": f"{key.upper()} at {numbers.percentage(prevalence)}"
            for key in ("ppv", "npv")
        }
    rows = (
        {
            "Judge": judge.name,
            **{
                label: numbers.cell(rate, percent=True)
                if judge.counts and (rate := getattr(judge, key))
                else NONE
                for key, label in rates.items()
            },
            "AUC": numbers.cell(judge.auc),
            "Items": numbers.count(judge.auc.n_items),
        }
        for judge in judges
    )
    return table(
        text("Accuracy against {} ({}).", judges[0].standard, ci),
        rows,
        "PPV and NPV are the positive and negative predictive values."
        if any(judge.counts for judge in judges)
        else "",
        "AUC is the area under the ROC curve.",
    )


def _counts(judges: Sequence[Accuracy], is_weighted: bool, ci: str) -> Table:
    digits = 0 if all(isinstance(count, int) for judge in judges for count in judge.counts.values()) else 1
    rows = (
        {
            "Judge": judge.name,
            **{label: numbers.number(judge.counts[key], digits) for key, label in _CELLS.items()},
            "Tied, left out": numbers.count(judge.n_ties) if judge.n_ties else NONE,
            "Positive likelihood ratio": numbers.cell(judge.positive_lr),
            "Negative likelihood ratio": numbers.cell(judge.negative_lr),
        }
        for judge in judges
    )
    note = "Counts are of the sample, so they do not give the weighted rates." if is_weighted else ""
    return table(f"The 2 × 2 counts, and likelihood ratios ({ci}).", rows, note)


def _held_out(judges: Sequence[Accuracy], ci: str) -> Table:
    def row(judge: Accuracy, measure: str) -> dict[str, Text]:
        own, theirs, gap = (judge.held_out[measure, side] for side in ("judge", "physician", "difference"))
        digits = numbers.shared_digits(own, theirs, gap)
        return {
            "Judge": judge.name,
            "Measure": measure,
            "The judge's": cell(own, digits, percent=True),
            f"The {noun.physician}'s": cell(theirs, digits, percent=True),
            "Difference": cell(gap, digits, percent=True, signed=True),
        }

    return table(
        f"The judge and a held-out {noun.physician}, against the same majority of the other {noun.physicians} ({ci}).",
        (
            row(judge, measure)
            for judge in judges
            if judge.held_out
            for measure in ("sensitivity", "specificity")
        ),
        f"Each {noun.physician} is held out in turn. A positive difference favours the judge.",
        method=f"Each {noun.physician} was held out in turn, and set with the judge against the majority of the rest.",
    )
