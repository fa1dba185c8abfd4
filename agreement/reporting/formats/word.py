"""A Word document with real headings, captions and tables."""

import io
from collections.abc import Sequence
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from agreement.reporting import document as doc
from agreement.reporting.document import Block, Text, captions, plain, spans, words_of
from agreement.reporting.figures.style import Gallery
from agreement.reporting.formats.tables import badge_split, column_kinds, fit_columns, interval_split
from agreement.reporting.outline import with_reference_list

_WIDTH_MM, _BADGE_MM = 170, 41
_PAGE_LETTERS = 118
_MOST_UNBROKEN_ROWS = 14
_INK, _SOFT = "1F2933", "566170"
_TONES = {"good": "00573F", "bad": "8C3200", "unsure": "674700", "plain": _INK}
# Size, colour, and the space before and after, in points.
_STYLES = {
    "Normal": (10, _INK, 0, 6),
    "Title": (19, _INK, 0, 4),
    "Heading 1": (14, _INK, 18, 6),
    "Heading 2": (11.5, _INK, 14, 4),
    "Heading 3": (10, _INK, 10, 4),
    "Caption": (9, _INK, 8, 4),
    "List Bullet": (8.5, _SOFT, 0, 4),
    "Note": (8.5, _SOFT, 3, 6),
    "Warning": (9, _TONES["bad"], 3, 6),
    "Cell": (8, _INK, 1.5, 1.5),
    "Cell Right": (8, _INK, 1.5, 1.5),
    "Cell Indented": (8, _INK, 1.5, 1.5),
}
_CELL_STYLES = {"l": "Cell", "r": "Cell Right", "i": "Cell Indented"}


def _element(tag: str, **attributes: object) -> Any:
    return OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(value) for name, value in attributes.items()})


def _new_file(document: doc.Document) -> Any:
    file: Any = docx.Document()
    properties = file.core_properties
    properties.title, properties.author, properties.comments = plain(document.title)[:255], "", ""
    page = file.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm((210 - _WIDTH_MM) / 2)
    page.header_distance = page.footer_distance = Mm(10)
    for name, (size, colour, before, after) in _STYLES.items():
        style = (
            file.styles[name] if name in file.styles else file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        )
        style.element.get_or_add_rPr()._remove_rFonts()  # a theme's font would win over a named one
        style.font.name, style.font.size, style.font.color.rgb = (
            "Arial",
            Pt(size),
            RGBColor.from_string(colour),
        )
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1.08
    file.styles["Caption"].font.bold = False
    file.styles["Cell Right"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    file.styles["Cell Indented"].paragraph_format.left_indent = Mm(3)
    footer = page.footer.paragraphs[0]
    footer.style, footer.alignment = file.styles["Note"], WD_ALIGN_PARAGRAPH.CENTER
    footer.add_run(f"{document.label}, page " if document.label else "")
    footer._p.append(_element("fldSimple", instr="PAGE"))
    return file


def _write(paragraph: Any, content: Text) -> Any:
    pending = ""
    for span in spans(content):
        words = words_of(span).replace("-", "−") if isinstance(span, doc.Number) else words_of(span)
        if not isinstance(span, doc.Strong | doc.Badge | doc.Code):
            pending += words
            continue
        paragraph.add_run(pending)
        run, pending = paragraph.add_run(words), ""
        if isinstance(span, doc.Code):
            run.font.name = "Courier New"
        else:
            run.bold = True
        if isinstance(span, doc.Badge):
            run.font.color.rgb = RGBColor.from_string(_TONES[span.tone])
    paragraph.add_run(pending)
    return paragraph


class _Writer:
    def __init__(self, document: doc.Document, gallery: Gallery) -> None:
        self.file = _new_file(document)
        self.labels = captions(document)
        self.gallery = gallery
        self.style_ids = {name: self.file.styles[name].style_id for name in _STYLES}

    def styled(self, paragraph: Any, style: str) -> Any:
        paragraph._p.style = self.style_ids[style]  # setting it by name searches all styles each time
        return paragraph

    def paragraph(self, content: Text, style: str = "Normal") -> Any:
        return _write(self.styled(self.file.add_paragraph(), style), content)

    def caption(self, block: doc.Table | doc.Figure) -> Any:
        return self.paragraph((doc.Strong(f"{self.labels[id(block)]}. "), block.caption), "Caption")

    def blocks(self, blocks: Sequence[Block], depth: int) -> None:
        for block in blocks:
            match block:
                case doc.Section():
                    self.paragraph(block.title, f"Heading {min(depth, 3)}")
                    self.blocks(block.blocks, depth + 1)
                case doc.Paragraph():
                    self.paragraph(
                        block.text, "Normal" if block.style == "body" else block.style.capitalize()
                    )
                case doc.Bullets():
                    for item in block.items:
                        self.paragraph(item, "Warning" if block.style == "warning" else "List Bullet")
                case doc.Finding():
                    self.finding(block)
                case doc.Figure():
                    holder = self.file.add_paragraph()
                    holder.paragraph_format.keep_with_next = True
                    image = io.BytesIO(self.gallery.image(block, "png"))
                    picture = holder.add_run().add_picture(image, width=Mm(_WIDTH_MM))
                    picture._inline.docPr.set("descr", plain(block.caption))
                    self.caption(block)
                case doc.Table():
                    self.table(block)

    def finding(self, finding: doc.Finding) -> None:
        paragraph = self.paragraph(finding.badge)
        paragraph.add_run("\t")
        layout = _write(paragraph, finding.sentence).paragraph_format
        layout.left_indent, layout.first_line_indent = Mm(_BADGE_MM), Mm(-_BADGE_MM)
        if finding.detail:
            layout.space_after, layout.keep_with_next = Pt(0), True
            self.paragraph(finding.detail, "Note").paragraph_format.left_indent = Mm(_BADGE_MM)
        for caution in finding.cautions:
            self.paragraph(caution, "Warning").paragraph_format.left_indent = Mm(_BADGE_MM)

    def table(self, table: doc.Table) -> None:
        self.caption(table).paragraph_format.keep_with_next = True
        layout, rows = (
            fit_columns(table, _PAGE_LETTERS),
            [[doc.Strong(plain(heading)) for heading in table.header], *table.rows],
        )
        grid = self.file.add_table(0, len(table.header))
        grid.autofit = False
        for column, share in zip(grid.columns, layout.shares, strict=True):
            column.width = Mm(_WIDTH_MM * share)
        margins = _element("tblCellMar")
        margins.extend(_element(side, w=60, type="dxa") for side in ("left", "right"))
        grid._tbl.tblPr.insert_element_before(margins, "w:tblLook")
        for index, contents in enumerate(rows):
            row, last = grid.add_row(), index == len(rows) - 1
            row._tr.get_or_add_trPr().extend(
                [_element("cantSplit"), *([] if index else [_element("tblHeader")])]
            )
            cells = row.cells
            if len(contents) == 1:
                cells, contents = [cells[0].merge(cells[-1])], [doc.Strong(plain(contents[0]))]
            stays = index < 2 or len(contents) == 1 or len(table.rows) <= _MOST_UNBROKEN_ROWS
            for cell, content, align in zip(cells, contents, column_kinds(table), strict=False):
                _rule(cell, top=index == 0, strong=index == 0 or last)
                paragraph = self.styled(cell.paragraphs[0], _CELL_STYLES[align])
                paragraph.paragraph_format.keep_with_next = bool(plain(table.note)) if last else stays
                value, interval = interval_split(content) if layout.stacked else (content, "")
                first, *others = (*badge_split(value), *badge_split(interval))
                _write(paragraph, first)
                for line in filter(None, others):
                    paragraph.add_run().add_break()
                    _write(paragraph, line)
        self.paragraph(table.note, "Note")


def _rule(cell: Any, top: bool, strong: bool) -> None:
    borders = _element("tcBorders")
    look = {"sz": 6, "color": _INK} if strong else {"sz": 2, "color": "DDE1E7"}
    borders.extend(
        _element(side, val="single", **look) for side in (["top", "bottom"] if top else ["bottom"])
    )
    cell._tc.get_or_add_tcPr().append(borders)


def to_word(document: doc.Document, gallery: Gallery) -> bytes:
    document = with_reference_list(document)
    writer = _Writer(document, gallery)
    writer.paragraph(document.title, "Title")
    writer.paragraph((doc.Strong(f"{document.label}. ") if document.label else "", document.subtitle, "."))
    writer.blocks(document.main_text, 1)
    writer.paragraph(doc.SUPPLEMENT, "Title").paragraph_format.page_break_before = True
    writer.blocks(document.sections, 1)
    file = io.BytesIO()
    writer.file.save(file)
    return file.getvalue()
