import openpyxl
import pytest

import agreement as ag


@pytest.fixture
def save(tmp_path):
    """Write text or bytes as a file, and return its path."""

    def write(content, name="grades.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(save):
    """Read text or bytes as a ratings file."""
    return lambda content, name="grades.csv", **keywords: ag.read_ratings(save(content, name), **keywords)


@pytest.fixture
def workbook(tmp_path):
    """Write sheets of rows, after an optional change to the first sheet."""

    def write(change=None, file="grades.xlsx", **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        if change:
            change(book.worksheets[0])
        book.save(path := tmp_path / file)
        return path

    return write
