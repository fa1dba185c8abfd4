"""What a workbook hides or merges, in each of its formats."""

import zipfile

import openpyxl
import pytest
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableColumn, TableRow
from odf.text import P

import agreement as ag
from tests.readers.helpers import LONG_SCORES, scores

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning:agreement")

WIDE = [
    ["item", "case", "dr_a", "dr_old", "dr_b", "system"],
    *([number, f"c{number // 2}", number % 3, 2, number % 4, "xy"[number % 2]] for number in range(6)),
]


def write_xlsx(path, rows, hidden_rows, hidden_columns, merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for index in hidden_rows:
        book.active.row_dimensions[index + 1].hidden = True
    for index in hidden_columns:
        book.active.column_dimensions["ABCDEF"[index]].hidden = True
    for row in merged:
        book.active.merge_cells(f"A{row + 1}:A{row + 2}")
    book.save(path)


def write_xls(path, rows, hidden_rows, hidden_columns, merged):
    book = xlwt.Workbook()
    sheet = book.add_sheet("grades", cell_overwrite_ok=True)
    for row, cells in enumerate(rows):
        sheet.row(row).hidden = row in hidden_rows
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
            sheet.col(column).hidden = column in hidden_columns
    for row in merged:
        sheet.write_merge(row, row + 1, 0, 0, rows[row][0])
    book.save(path)


def write_ods(path, rows, hidden_rows, hidden_columns, merged):
    """As LibreOffice does, end in empty cells and rows that repeat to the sheet's edge."""
    book, sheet = OpenDocumentSpreadsheet(), Table(name="grades")
    for column in range(len(rows[0])):
        sheet.addElement(TableColumn(visibility="collapse" if column in hidden_columns else "visible"))
    for row, cells in enumerate(rows):
        sheet.addElement(line := TableRow(visibility="filter" if row in hidden_rows else "visible"))
        for column, value in enumerate(cells):
            kind = (
                {"valuetype": "string"} if isinstance(value, str) else {"valuetype": "float", "value": value}
            )
            cell = TableCell(**kind, numberrowsspanned=2 if row in merged and not column else 1)
            cell.addElement(P(text=str(value)))
            line.addElement(CoveredTableCell() if row - 1 in merged and not column else cell)
        line.addElement(TableCell(numbercolumnsrepeated=16_000))
    sheet.addElement(rest := TableRow(numberrowsrepeated=1_048_000))
    rest.addElement(TableCell(numbercolumnsrepeated=16_384))
    book.spreadsheet.addElement(sheet)
    book.save(str(path))
    with zipfile.ZipFile(path) as archive:
        assert archive.read("mimetype") == b"application/vnd.oasis.opendocument.spreadsheet"


@pytest.fixture(params=[write_xlsx, write_xls, write_ods])
def book(request, tmp_path):
    def write(rows, hidden_rows=(), hidden_columns=(), merged=()):
        path = tmp_path / request.param.__name__.replace("_", ".")
        request.param(path, rows, hidden_rows, hidden_columns, merged)
        return path

    return write


def warnings_of(ratings):
    return [note.code for note in ratings.notes if note.is_warning]


def test_merged_cells(book):
    rows = [
        ["item", "rater", "score"],
        *([int(item), rater, score] for (item, rater), score in LONG_SCORES.items()),
    ]
    assert scores(ag.read_ratings(book(rows, merged=[1, 3]))) == LONG_SCORES


def test_a_hidden_column_is_no_rater_unless_it_is_named(book):
    path = book(WIDE, hidden_columns=[3])
    for ratings in (ag.read_ratings(path), ag.read_ratings(path, raters="dr_*")):
        assert (ratings.panel, "hidden-columns" in warnings_of(ratings)) == (("dr_a", "dr_b"), True)
    assert ag.read_ratings(path, raters="dr_a,dr_old,dr_b").panel == ("dr_a", "dr_old", "dr_b")
    assert ag.read_ratings(path, judges="dr_old").judges == ("dr_old",)


def test_columns_hidden_to_blind_the_raters_still_count(book):
    visible = ag.read_ratings(book(WIDE), raters="dr_a,dr_b")
    assert ag.read_ratings(book(WIDE, hidden_columns=[0, 1, 5]), raters="dr_a,dr_b") == visible


def test_a_hidden_sheet_is_read_only_if_it_is_named(workbook):
    path = workbook(lambda sheet: setattr(sheet, "sheet_state", "hidden"), Old=WIDE[:3], Grades=WIDE)
    for sheet, n_items in ((None, 6), ("*", 6), ("Old", 2)):
        assert len(ag.read_ratings(path, sheet=sheet, raters="dr_a,dr_b").items) == n_items


def test_a_sheet_that_is_not_read_cannot_spoil_the_workbook(workbook):
    def as_duration(sheet):
        sheet["A1"].number_format = "[h]:mm"

    path = workbook(as_duration, Log=[[1711893600000]], Grades=WIDE)
    assert len(ag.read_ratings(path, sheet="Grades", raters="dr_a,dr_b").items) == 6


@pytest.mark.parametrize("write", [write_xlsx, write_ods])
def test_a_damaged_picture_cannot_spoil_the_workbook(tmp_path, write):
    write(path := tmp_path / write.__name__.replace("_", "."), WIDE, (), (), ())
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("media/logo.png", b"whole picture")
    path.write_bytes(path.read_bytes().replace(b"whole picture", b"spoilt pixels"))
    assert len(ag.read_ratings(path, raters="dr_a,dr_b").items) == 6


def test_filtered_rows_are_read_and_counted(book):
    ratings = ag.read_ratings(book(WIDE, hidden_rows=[2, 3]), raters="dr_a,dr_b")
    assert (len(ratings.items), "hidden-rows" in warnings_of(ratings)) == (6, True)
    assert "row 3, 4" in next(note.quoted for note in ratings.notes if note.code == "hidden-rows")
