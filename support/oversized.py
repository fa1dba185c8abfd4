"""Small files that stand for very large tables."""

import gzip
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import xlsxwriter

from agreement.matrix.run_file import Header, encode_line

LONG_TEXT = "x" * 32_000
_OPENDOCUMENT = (
    '<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0" '
    'xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0" '
    'xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"><office:body><office:spreadsheet>'
    '<table:table table:name="grades"><table:table-row table:number-rows-repeated="{rows}">'
    '<table:table-cell table:number-columns-repeated="{columns}" office:value-type="string"><text:p>{text}</text:p>'
    "</table:table-cell></table:table-row></table:table></office:spreadsheet></office:body></office:document-content>"
)


def xlsx_with_one_string(path, rows=100_000):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["item", "rater", "score"])
        for row in range(1, rows + 1):
            for column in range(3):
                sheet.write_string(row, column, LONG_TEXT)


def gzip_of_rows(path, mebibytes=1945, rater=b"Ann"):
    block = gzip.compress(b"1,%b,4\n" % rater * (2**20 // (len(rater) + 5)))
    path.write_bytes(gzip.compress(b"item,rater,score\n") + block * mebibytes)


def ods_with_repeats(path, rows=1_000_000, columns=16_000, text="4"):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        content = _OPENDOCUMENT.format(rows=rows, columns=columns, text=text)
        archive.writestr("content.xml", content, zipfile.ZIP_DEFLATED)


def parquet_with_one_string(path, rows=1_000_000, nested=False):
    text = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [LONG_TEXT])
    if nested:
        text = pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32), text)
    number = np.arange(rows)
    table = pa.table({"item": number // 2, "rater": number % 2, "score": number % 5, "text": text})
    pyarrow.parquet.write_table(table, path, store_schema=False)


def csv_of_raters(path, raters=19_000, rows=12):
    scores = np.random.default_rng(0).integers(3, size=(rows, raters)) + np.arange(rows)[:, None] % 3
    lines = [["item", *(f"rater{number}" for number in range(raters))]]
    lines += [[f"item{number}", *map(str, row)] for number, row in enumerate(scores)]
    path.write_text("".join(",".join(line) + "\n" for line in lines))


def nested_run_file(path):
    header = Header(name="judge", date="2025-01-01", definition_hash="0", definition={})
    path.write_bytes(encode_line(header) + b"[" * 200_000 + b"\n")
