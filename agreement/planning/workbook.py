"""A grader's workbook. All that it holds is given to it here, and every cell is text."""

import io
import math
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agreement.matrix import Scale
from agreement.readers import ABOUT_SHEET, GRADING_SHEET

_ABSTAIN = "cannot judge"
_MOST_CHOICES = 101
_WIDTHS = {"id": 12, "response": 70, "criterion": 20, "scale": 14, "score": 14, "comment": 28}
_TEXT_WIDTH = 45
# A row can be no taller than about 27 lines, so a longer text goes on in the next.
_LINES = 20
_POINTS_A_LINE, _TALLEST = 15, 409
_INSTRUCTIONS = (
    f"On the sheet {GRADING_SHEET}, choose a score in each shaded cell, from the top down. Work alone. If you "
    f"cannot score a response, choose '{_ABSTAIN}'. Leave the ids as they are, and send back this file as .xlsx."
)


@dataclass(frozen=True)
class Question:
    """One score to give."""

    criterion: str
    wording: str
    scale: Scale


@dataclass(frozen=True)
class Entry:
    """One item, as a grader sees it."""

    id: str
    texts: Mapping[str, str]
    questions: Sequence[Question]


def workbook_bytes(grader: str, sample: str, entries: Sequence[Entry], rubric: str) -> bytes:
    import xlsxwriter

    rows = [row for entry in entries for row in _rows(entry)]
    shown = ["id", *dict.fromkeys(name for entry in entries for name in entry.texts), "criterion", "asks"]
    columns = [name for name in shown if any(cells.get(name) for cells, _, _ in rows)]
    columns += ["scale", "score", "comment"]
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})
        text = {"num_format": "@", "text_wrap": True, "valign": "top"}
        # Excel shows a long text as ### in a cell of the text format.
        body = {"text_wrap": True, "valign": "top"}
        heading, plain = book.add_format({"bold": True, "valign": "top"}), book.add_format(body)
        opening = book.add_format({**body, "top": 1})
        entry = book.add_format({**text, "bg_color": "#FFF8E6", "border": 1})
        number = book.add_format({**body, "bg_color": "#FFF8E6", "border": 1})

        about = book.add_worksheet(ABOUT_SHEET)
        about.set_column(0, 0, 14)
        about.set_column(1, 1, 100)
        facts = [("grader", grader), ("sample", sample), ("instructions", _INSTRUCTIONS)]
        facts += [("" if index else "rubric", piece) for index, piece in enumerate(_pieces(rubric, 100))]
        for index, (label, value) in enumerate(facts):
            about.set_row(index, _height([(value, 100)]))
            about.write_string(index, 0, label, heading)
            about.write_string(index, 1, value, plain)

        sheet = book.add_worksheet(GRADING_SHEET)
        for column, name in enumerate(columns):
            sheet.set_column(column, column, _WIDTHS.get(name, _TEXT_WIDTH))
            sheet.write_string(0, column, name, heading)
        for index, (cells, scale, is_first) in enumerate(rows, 1):
            sheet.set_row(
                index, _height((cell, _WIDTHS.get(name, _TEXT_WIDTH)) for name, cell in cells.items())
            )
            for column, name in enumerate(columns):
                look = opening if is_first else plain
                if scale and name == "score":
                    look = entry if _has_list(scale) else number
                if cells.get(name):
                    sheet.write_string(index, column, cells[name], look)  # never a formula, number or link
                else:
                    sheet.write_blank(index, column, None, look)
        _offer_scales(book, sheet, columns.index("score"), [scale for _, scale, _ in rows])
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        sheet.freeze_panes(1, 1)
        sheet.repeat_rows(0)
        for page in (about, sheet):
            page.set_landscape()
            page.fit_to_pages(1, 0)
    return file.getvalue()


def _rows(entry: Entry) -> list[tuple[dict[str, str], Scale | None, bool]]:
    """Return each row's cells, the scale of its score if it has one, and whether it is the item's first."""
    pieces = {name: _pieces(text, _WIDTHS.get(name, _TEXT_WIDTH)) for name, text in entry.texts.items()}
    # The first question stands beside the end of the texts, so that it comes after all that is to be read.
    start = max([1, *map(len, pieces.values())]) - 1
    rows = []
    for index in range(start + len(entry.questions)):
        cells = {"id": entry.id} | {name: own[index] for name, own in pieces.items() if index < len(own)}
        scale = None
        if index >= start:
            question = entry.questions[index - start]
            scale = question.scale
            cells |= {"criterion": question.criterion, "asks": question.wording, "scale": _in_words(scale)}
        rows.append((cells, scale, index == 0))
    return rows


def _lines(text: str, width: int) -> list[str]:
    """Break a text as a cell would, with room to spare. Joined, the lines are the text."""
    # Chinese, Japanese and Korean letters are twice as wide.
    is_wide = any(unicodedata.east_asian_width(letter) == "W" for letter in text)
    wrapper = textwrap.TextWrapper(
        int(width * (0.5 if is_wide else 0.9)),
        expand_tabs=False,
        replace_whitespace=False,
        drop_whitespace=False,
    )
    return [line for paragraph in text.splitlines(keepends=True) for line in wrapper.wrap(paragraph)]


def _pieces(text: str, width: int) -> list[str]:
    """Cut a text between words into pieces that each fit a row."""
    lines = _lines(text, width)
    return ["".join(lines[start : start + _LINES]) for start in range(0, len(lines), _LINES)]


def _height(cells: Iterable[tuple[str, int]]) -> float:
    """Not every program fits a row to its texts, each given here with its column's width."""
    return min(_POINTS_A_LINE * (0.5 + max(len(_lines(*cell)) for cell in cells)), _TALLEST)


def _has_list(scale: Scale) -> bool:
    return 0 < len(scale.levels) <= _MOST_CHOICES


def _in_words(scale: Scale) -> str:
    if scale.has_words or scale.kind == "nominal":
        return ", ".join(map(str, scale.levels))
    return f"{scale.low:g} to {scale.high:g}" + (f", higher is {scale.higher}" if scale.higher else "")


def _offer_scales(book: Any, sheet: Any, column: int, scales: Sequence[Scale | None]) -> None:
    """The choices stand on a hidden sheet, since a list within a rule can hold no comma and little text."""
    from xlsxwriter.utility import xl_range_abs, xl_rowcol_to_cell

    choices = book.add_worksheet("Choices")
    choices.hide()
    for place, scale in enumerate(dict.fromkeys(filter(None, scales))):
        rule: dict[str, Any]
        if _has_list(scale):
            for row, level in enumerate([*scale.levels, _ABSTAIN]):
                choices.write_string(row, place, str(level))
            rule = {
                "validate": "list",
                "source": f"=Choices!{xl_range_abs(0, place, len(scale.levels), place)}",
            }
        else:
            low, high = (
                end if math.isfinite(end) else math.copysign(1e300, end) for end in (scale.low, scale.high)
            )
            rule = {"validate": "decimal", "criteria": "between", "minimum": low, "maximum": high}
        rows = [row for row, own in enumerate(scales, 1) if own == scale]
        rule["multi_range"] = " ".join(xl_rowcol_to_cell(row, column) for row in rows)
        sheet.data_validation(rows[0], column, rows[0], column, rule | {"error_type": "warning"})
