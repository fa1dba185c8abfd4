"""For the study lead: each physician against the rest, and the items to adjudicate."""

from collections.abc import Iterator

from agreement.reporting import numbers
from agreement.reporting.document import Block, Paragraph, Section, Table, Text, joined, text
from agreement.reporting.figures.style import short
from agreement.reporting.sections import wording
from agreement.reporting.sections.analysis.model import model_cell, rows_of
from agreement.study import Dispute, Panel, Results, Task

_MOST_DISPUTES = 8
_MOST_SCORES = 8


def study_lead_section(analysis: Task, results: Results) -> Section | None:
    if analysis.panel is None:
        return None
    named = [] if analysis.design.has_unnamed else [_physicians(analysis.panel, analysis, results)]
    return Section(
        "For the study lead", [*named, *_disputes(analysis.panel, analysis.design.is_vote, results.item_ids)]
    )


def _physicians(panel: Panel, analysis: Task, results: Results) -> Table:
    everyone, model = panel.physicians, analysis.model
    busiest, cut = wording.busiest({name: one.agreement.n_items for name, one in everyone.items()})
    modelled, signed = {}, model is not None and not model.is_nominal
    if model is not None:
        modelled = (
            {"Model: bias": rows_of(model.bias)} if signed else {"Model: error rate": rows_of(model.noise)}
        )
    rows: list[list[Text]] = [
        [
            name,
            numbers.count(one.agreement.n_items),
            *([] if one.bias is None else [numbers.cell(one.bias, signed=True)]),
            numbers.cell(one.agreement),
            *(model_cell(own[name], signed) for own in modelled.values()),
        ]
        for name, one in everyone.items()
        if name in busiest
    ]
    has_order = analysis.design.scale.has_order
    header = [
        "Physician",
        "Shared items",
        *["Bias against the rest"] * has_order,
        f"{wording.capitalised(analysis.metric_label)} with the rest",
    ]
    in_shares = (
        ", in shares of the maximum" if model is not None and model.unit == "share of the maximum" else ""
    )
    note = [
        (
            f"Bias is {wording.bias_unit(analysis.design)} from the others on the same items; "
            f"above 0 is {wording.direction(analysis.design)}."
            if has_order
            else ""
        ),
        (
            f"The model's figure is against the whole panel{in_shares}, with a credible interval."
            if modelled
            else ""
        ),
        cut,
    ]
    bias = "bias, and " if has_order and not analysis.design.is_vote else ""
    caption = f"Each physician's {bias}agreement with the others ({wording.ci(results)})."
    return Table(caption, [*header, *modelled], rows, joined(note, " "))


def scores_of(dispute: Dispute, most: int = _MOST_SCORES) -> str:
    shown = [f"{rater}: {score}" for rater, score in dispute.scores.items()]
    return "; ".join(shown[:most]) + (f"; and {len(shown) - most} more" if len(shown) > most else "")


def _disputes(panel: Panel, is_vote: bool, item_ids: bool) -> Iterator[Block]:
    if not panel.n_disputed:
        yield Paragraph("The physicians gave the same score on every item that they shared.")
        return
    yield Paragraph(
        text(
            "Physicians differ on {}{}.{}",
            numbers.count(panel.n_disputed, "item"),
            text(", with a reference score for {}", numbers.count(panel.n_adjudicated))
            if panel.n_adjudicated
            else "",
            (" The adjudication worksheet lists those to settle first." if panel.disputes else ""),
        )
    )
    if shown := panel.disputes[:_MOST_DISPUTES]:
        has_criteria = len({one.criterion for one in shown}) > 1
        rows = [
            [short(one.item, 60), *[short(one.criterion, 60)] * has_criteria, scores_of(one)] for one in shown
        ]
        header = ["Item", *["Criterion"] * has_criteria, "Physicians' scores"]
        notes = [
            "" if item_ids else wording.BY_POSITION,
            "Here a is the system that the item names first, whatever the order shown." if is_vote else "",
        ]
        yield Table(
            "The most disputed items that have no reference score.", header, rows, joined(notes, " "), "l"
        )
