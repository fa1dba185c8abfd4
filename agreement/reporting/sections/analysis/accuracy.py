"""Each judge as a diagnostic test."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from agreement.comparison import Accuracy
from agreement.core import Estimate
from agreement.reporting import numbers, references
from agreement.reporting.document import Block, Figure, Paragraph, Section, Table, Text, joined, text
from agreement.reporting.figures.accuracy import curves_figure
from agreement.reporting.sections import wording
from agreement.reporting.sections.protocols.tables import SAID_ELSEWHERE
from agreement.study import Results, Task

_JUDGES_IN_A_FIGURE = 3
_CELLS = {"tp": "True positives", "fn": "False negatives", "fp": "False positives", "tn": "True negatives"}


def accuracy_section(analysis: Task, results: Results) -> Section | None:
    judges, ci = list(analysis.accuracy.values()), wording.ci(results)
    if not judges:
        return None
    callers = [one for one in judges if one.counts]
    blocks: list[Block] = [
        Paragraph(text("Positive is a score of {}.{}", judges[0].positive, _own_cutoff(results, "is")))
    ]
    blocks += [
        _rates(judges, ci),
        *_counts(callers, bool(analysis.design.weight or analysis.unweighted_accuracy), ci),
        *_held_out(callers, ci),
    ]
    blocks += [Paragraph(threshold_sentence(one)) for one in judges if one.threshold]
    graded = [one for one in judges if len(one.roc) > 2 and not math.isnan(one.auc.value)]
    caption = (
        "Left: the ROC curve, with a dot at the cut-off. Right: the share of items that the standard calls "
        "positive, by the judge's score."
    )
    for start in range(0, len(graded), _JUDGES_IN_A_FIGURE):
        name = wording.figure_name(
            "roc" + (f"-{start // _JUDGES_IN_A_FIGURE + 1}" if start > 0 else ""), analysis.name
        )
        blocks.append(
            Figure(name, caption, partial(curves_figure, graded[start : start + _JUDGES_IN_A_FIGURE]))
        )
    blocks += wording.grouped_notes({one.name: one.notes for one in judges}, *SAID_ELSEWHERE)
    return Section("Accuracy", blocks, list(_methods(judges, results)))


def _score(score: float | str) -> str:
    return score if isinstance(score, str) else f"{score:.6g}"


def _own_cutoff(results: Results, verb: str) -> str:
    choice = results.choices["judge_cutoff"]
    own = any(one.design.judge_scales for one in results.analyses.values())
    whose = "a judge on its own scale" if own else "a judge"
    return f" For {whose} it {verb} {_score(choice.value)} or more." if choice.declared else ""


def accuracy_sentence(one: Accuracy, results: Results) -> Text:
    """The figures that a reader looks for first."""
    rates = [
        text("{} was {}", rate.name, numbers.cited(rate, percent=True))
        for rate in [one.sensitivity, one.specificity] * bool(one.counts)
    ]
    auc = text("the AUC was {}", numbers.cited(one.auc)) if len(one.roc) > 2 or not rates else ""
    ties = text(
        " That is on {}, without the {} on which the physicians were evenly split, which may flatter the judge.",
        numbers.count(one.auc.n_items, "item"),
        numbers.count(one.n_ties),
    )
    return text(
        "Against {}, with a score of {} as positive, {}.{}",
        wording.numbered(one.standard, results),
        one.positive,
        joined(filter(None, [*rates, auc]), last=" and "),
        ties if one.n_ties else "",
    )


def threshold_sentence(one: Accuracy) -> Text:
    found = one.threshold
    if found is None:
        return ""
    wanted = f"{100 * found.wanted:g}%"
    if found.score is None or found.sensitivity is None or found.to_review is None:
        said = "At no threshold of {} did the lower confidence bound of sensitivity reach {}."
        return text(said, one.name, wanted)
    return text(
        "Flagging scores of {} or more from {} showed a sensitivity of {} or more, at {}, and left {} of items for "
        "a physician.",
        _score(found.score),
        one.name,
        wanted,
        numbers.cited(found.sensitivity, percent=True),
        numbers.cited(found.to_review, percent=True),
    )


def _table(
    caption: Text, judges: Sequence[Accuracy], columns: Mapping[str, Sequence[Text]], note: Text
) -> Table:
    rows = [[one.name, *cells] for one, *cells in zip(judges, *columns.values(), strict=True)]
    return Table(caption, ["Judge", *columns], rows, note)


def _share(estimate: Estimate | None) -> Text:
    return "" if estimate is None else numbers.cell(estimate, percent=True)


def _rates(judges: Sequence[Accuracy], ci: str) -> Table:
    names = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}
    if (prevalence := judges[0].prevalence) is not None:
        names |= {f"{key}_at_prevalence": f"{key.upper()} at {100 * prevalence:g}%" for key in ("ppv", "npv")}
    has_calls = any(one.counts for one in judges)
    columns: dict[str, Sequence[Text]] = {
        label: [_share(getattr(one, key)) for one in judges] for key, label in names.items() if has_calls
    }
    columns |= {"AUC": [numbers.cell(one.auc) for one in judges]}
    columns |= {"Items": [numbers.count(one.auc.n_items) for one in judges]}
    note = "PPV and NPV are the positive and negative predictive values. " if has_calls else ""
    caption = text("Accuracy against {} ({}).", judges[0].standard, ci)
    return _table(caption, judges, columns, f"{note}AUC is the area under the ROC curve.")


def _counts(judges: Sequence[Accuracy], is_weighted: bool, ci: str) -> Iterator[Block]:
    if not judges:
        return
    digits = 0 if all(isinstance(count, int) for one in judges for count in one.counts.values()) else 1
    columns: dict[str, Sequence[Text]] = {
        label: [numbers.number(one.counts[key], digits) for one in judges] for key, label in _CELLS.items()
    }
    if any(one.n_ties for one in judges):
        columns["Tied, left out"] = [numbers.count(one.n_ties) for one in judges]
    columns["Positive likelihood ratio"] = [numbers.cell(one.positive_lr) for one in judges]
    columns["Negative likelihood ratio"] = [numbers.cell(one.negative_lr) for one in judges]
    note = "Counts are of the sample, so they do not give the weighted rates." if is_weighted else ""
    yield _table(f"The 2 × 2 counts, and likelihood ratios ({ci}).", judges, columns, note)


def _held_out(judges: Sequence[Accuracy], ci: str) -> Iterator[Block]:
    rows: list[list[Text]] = []
    for one in (one for one in judges if one.held_out):
        for measure in ("sensitivity", "specificity"):
            judge, physician, gap = (
                one.held_out[measure, side] for side in ("judge", "physician", "difference")
            )
            digits = numbers.shared_digits(judge, physician, gap)
            sides = (numbers.cell(side, digits, percent=True) for side in (judge, physician))
            rows.append([one.name, measure, *sides, numbers.cell(gap, digits, percent=True, signed=True)])
    if rows:
        yield Table(
            f"The judge and a held-out physician, against the same majority of the other physicians ({ci}).",
            ["Judge", "Measure", "The judge's", "The physician's", "Difference"],
            rows,
            "Each physician is held out in turn. A positive difference favours the judge.",
            "llr",
        )


def _methods(judges: Sequence[Accuracy], results: Results) -> Iterator[Text]:
    first = judges[0]
    rates = text(
        "sensitivity and specificity ({}), predictive values, likelihood ratios and ", references.ALTMAN
    )
    yield text(
        "With a score of {} as positive, accuracy against {} was described by {}the area under the ROC curve ({}).{}",
        first.positive,
        wording.numbered(first.standard, results),
        rates if any(one.counts for one in judges) else "",
        references.HANLEY,
        _own_cutoff(results, "was"),
    )
    if any(one.n_ties for one in judges):
        yield "Items with a tied majority were left out of accuracy, and counted."
    if first.prevalence is not None and any(one.counts for one in judges):
        yield f"Predictive values were also given at a prevalence of {100 * first.prevalence:g}%."
    if any(one.held_out for one in judges):
        yield "Each physician was held out in turn, and set with the judge against the majority of the rest."
    if first.threshold:
        yield (
            "We sought the highest threshold at which the lower confidence bound of sensitivity reached "
            f"{100 * first.threshold.wanted:g}%."
        )
