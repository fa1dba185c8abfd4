"""The adjudication worksheet: the most disputed items, with an empty cell for each one's reference score."""

import io
import math
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

import xlsxwriter

from agreement.reporting.sections import wording
from agreement.reporting.sections.analysis.study_lead import scores_of
from agreement.study import SHEET, Design, Dispute, Key, Results

_WIDTHS = {
    "item": 26,
    "case": 16,
    "criterion": 22,
    "physicians": 30,
    "scale": 22,
    "response": 80,
    "score": 12,
    "comment": 40,
}
_LONGEST_CELL = 32_767
_LONGEST_LIST = 255


def to_worksheet(results: Results, responses: Mapping[str, str] | None) -> bytes:
    """Judges' scores are left out, so that they cannot sway the reference that they will be measured against."""
    disputes = [
        (_identified(dispute, results.key), analysis.design)
        for analysis in results.analyses.values()
        if analysis.panel
        for dispute in analysis.panel.disputes
    ]
    rows = [_row(dispute, design, responses, results.simulated) for dispute, design in disputes]
    optional = {"case", "criterion", "response"}
    columns = [name for name in _WIDTHS if name not in optional or any(row[name] for row in rows)]
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1)})
        sheet = workbook.add_worksheet(SHEET)
        heading = workbook.add_format({"bold": True, "bottom": 1})
        # Excel shows a long text as ### in a cell of the text format, so only the scores have that format.
        wrapped, shaded = {"text_wrap": True, "valign": "top"}, {"bg_color": "#FFF8E6", "border": 4}
        body = workbook.add_format(wrapped)
        entries = {
            "score": workbook.add_format({"num_format": "@", "valign": "top", **shaded}),
            "comment": workbook.add_format(wrapped | shaded),
        }
        for column, name in enumerate(columns):
            sheet.set_column(column, column, _WIDTHS[name])
            sheet.write_string(0, column, name, heading)
            for index, row in enumerate(rows, 1):
                look = entries.get(name, body)
                if row.get(name):
                    sheet.write_string(index, column, row[name], look)  # never a formula, number or link
                else:
                    sheet.write_blank(index, column, None, look)
        for index, (_, design) in enumerate(disputes, 1):
            _offer_levels(sheet, index, columns.index("score"), design)
        sheet.freeze_panes(1, 1)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
    return file.getvalue()


def _identified(dispute: Dispute, key: Key) -> Dispute:
    """The worksheet is for the physicians, who must be able to find each item."""
    return replace(
        dispute,
        item=key.items[dispute.item],
        case=key.cases.get(dispute.case, ""),
        scores={key.raters.get(rater, rater): score for rater, score in dispute.scores.items()},
    )


def _row(
    dispute: Dispute, design: Design, responses: Mapping[str, str] | None, simulated: bool
) -> dict[str, str]:
    response = "" if responses is None else responses.get(dispute.item, "(not among the responses)")
    if len(response) > _LONGEST_CELL:
        response = response[: _LONGEST_CELL - 40] + " [cut here: too long for a cell]"
    has_maximum = design.maxima_differ and not math.isnan(dispute.max_score)
    scale = wording.scale_phrase(design) + (
        "; a is the system that the item names first" if design.is_vote else ""
    )
    return {
        "item": dispute.item,
        "case": dispute.case,
        "criterion": dispute.criterion,
        "physicians": ("(simulated) " if simulated else "") + scores_of(dispute, len(dispute.scores)),
        "scale": f"up to {dispute.max_score:g}" if has_maximum else scale,
        "response": response,
    }


def _offer_levels(sheet: Any, row: int, column: int, design: Design) -> None:
    levels = design.labels
    fits = 0 < len(",".join(levels)) <= _LONGEST_LIST and not any(
        mark in level for level in levels for mark in ',"='
    )
    if fits and not design.maxima_differ:
        sheet.data_validation(
            row, column, row, column, {"validate": "list", "source": list(levels), "error_type": "warning"}
        )
