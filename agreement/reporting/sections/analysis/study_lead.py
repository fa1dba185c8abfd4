"""For the study lead: each physician against the rest, and the items to adjudicate."""

from collections.abc import Iterator

from agreement.core import capitalised, noun
from agreement.reporting import numbers
from agreement.reporting.document import Block, Paragraph, Section, Table, if_any, text
from agreement.reporting.figures.style import short
from agreement.reporting.sections import wording
from agreement.reporting.sections.analysis.model import model_cell
from agreement.reporting.sections.tables import NONE, cell, rows_of, table
from agreement.study import Dispute, Panel, Results, Task

_MOST_DISPUTES = _MOST_SCORES = 8


def study_lead_section(task: Task, results: Results) -> Section:
    blocks = (
        [_physicians(task.panel, task, results), *_disputes(task.panel, task, results)] if task.panel else []
    )
    return Section("For the study lead", blocks)


def _physicians(panel: Panel, task: Task, results: Results) -> Table:
    model, design = task.model, task.design
    busiest, cut = wording.busiest({name: own.agreement.n_items for name, own in panel.physicians.items()})
    is_bias = not (model and model.is_nominal)
    modelled = dict(rows_of(model.bias if is_bias else model.noise) if model else ())
    rows = (
        {
            noun.Physician: name,
            "Shared items": numbers.count(own.agreement.n_items),
            "Bias against the rest": cell(own.bias, signed=True),
            f"{capitalised(task.metric_label)} with the rest": numbers.cell(own.agreement),
            "Model: bias" if is_bias else "Model: error rate": model_cell(modelled[name,], signed=is_bias)
            if model
            else NONE,
        }
        for name, own in panel.physicians.items()
        if name in busiest
    )
    bias = (
        f"Bias is {wording.bias_unit(design)} from the others on the same items; "
        f"above 0 is {wording.direction(design)}."
    )
    in_shares = ", in shares of the maximum" if model and model.unit == "share of the maximum" else ""
    has_bias = design.scale.has_order and not design.is_vote
    return table(
        f"Each {noun.physician}'s {'bias, and ' if has_bias else ''}agreement with the others ({wording.ci(results)}).",
        rows,
        bias if has_bias else "",
        f"The model's estimate is against the whole panel{in_shares}, with a credible interval."
        if model
        else "",
        cut,
    )


def scores_of(dispute: Dispute, most: int = _MOST_SCORES) -> str:
    shown = [f"{rater}: {score}" for rater, score in dispute.scores.items()]
    return "; ".join(shown[:most]) + (f"; and {len(shown) - most} more" if len(shown) > most else "")


def _disputes(panel: Panel, task: Task, results: Results) -> Iterator[Block]:
    differ = text(
        "{} differ on {}{}.{}",
        noun.Physicians,
        numbers.count(panel.n_disputed, "item"),
        if_any(
            ", with a reference score for {}",
            numbers.count(panel.n_adjudicated) if panel.n_adjudicated else "",
        ),
        " The adjudication worksheet lists those to settle first." if panel.disputes else "",
    )
    yield Paragraph(
        differ
        if panel.n_disputed
        else f"The {noun.physicians} gave the same score on every item that they shared."
    )
    shown = panel.disputes[:_MOST_DISPUTES]
    has_criteria = len({dispute.criterion for dispute in shown}) > 1
    rows = (
        {
            "Item": short(dispute.item, 60),
            "Criterion": short(dispute.criterion, 60) if has_criteria else NONE,
            f"{noun.Physicians}' scores": scores_of(dispute),
        }
        for dispute in shown
    )
    yield table(
        "The most disputed items that have no reference score.",
        rows,
        ""
        if results.item_ids
        else "Items are numbered in the order of the ratings. The adjudication worksheet has their ids.",
        "Here a is the system that the item names first, whatever the order shown."
        if task.design.is_vote
        else "",
    )
