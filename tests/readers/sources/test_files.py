"""Files as people, spreadsheets and scripts save them."""

import datetime
import gzip
import json
import re

import pandas as pd
import pytest
import xlwt

import agreement as ag
from agreement.readers import limits
from agreement.readers.sources import files
from tests.helpers import noted
from tests.readers.helpers import LONG, LONG_SCORES, asked, codes, refusal, scores

HEADER, BODY = LONG.split("\n", 1)
ROWS = [line.split(",") for line in LONG.splitlines()]
RECORDS = [{"item": int(item), "rater": rater, "score": float(score)} for item, rater, score in ROWS[1:]]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)

UNTIDY = {
    "utf-8 mark": LONG.encode("utf-8-sig"),
    "utf-16": LONG.replace(",", "\t").encode("utf-16"),
    "utf-16 with no mark": LONG.encode("utf-16-le"),
    "utf-32": LONG.encode("utf-32"),
    "gzip": gzip.compress(LONG.encode()),
    "crlf": LONG.replace("\n", "\r\n"),
    "cr": LONG.replace("\n", "\r"),
    "no final newline": LONG.rstrip(),
    "semicolons and decimal commas": LONG.replace(",", ";").replace(".", ","),
    "pipes": LONG.replace(",", "|"),
    "sep line": "sep=~\r\n" + LONG.replace(",", "~"),
    "spaces before quotes": "".join(", ".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
    "header in capitals": " ITEM , Rater,SCORE \n" + BODY,
    "title": "Grades, spring study\n\n" + LONG,
    "padded title": '"Grades, spring",,\nExported,2024-05-01,\n,,\n' + LONG,
    "comment": "# item, grade, and who gave it, by row\n" + LONG,
    "empty rows": "\n" + LONG.replace("\n2,Ann", "\n\n,,\n  \n2,Ann") + "\n\n",
    "empty columns": "".join(f",{item},,{rater},{score},\n" for item, rater, score in ROWS),
    "trailing separator": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "repeated header": LONG.replace("\n2,Ann", "\nItem,Rater,Score\n2,Ann"),
    "a full-width digit": LONG.replace("\n2,Ann", "\n２,Ann"),
    "ids with exponents": LONG.replace("\n2,", "\n2.00E+00,"),
    "row of units": HEADER + "\n,,-\n" + BODY,
    "total": LONG + "Total,,13.5\n",
    "code fence": "```csv\n" + "".join(",".join(row[::-1]) + "\n" for row in ROWS) + "```\n",
    "closing remark": LONG + "\nScores are provisional\n",
    "pandas index": "".join(f"{n or ''},{line}\n" for n, line in enumerate(LONG.splitlines())),
    "inch marks": HEADER + ",note\n" + BODY.replace("\n", ',a 5" cut\n'),
    "line breaks in cells": HEADER + ",note\n" + BODY.replace("\n", ',"one\n""two"", three"\n'),
}
JSON_SHAPES = {
    "lines": LINES,
    "array": json.dumps(RECORDS, indent=2),
    "wrapped": json.dumps({"version": 2, "ratings": RECORDS}),
    "indented objects": "".join(json.dumps(record, indent=1) for record in RECORDS),
    "entries cut from an array": json.dumps(RECORDS, indent=2)[1:-1],
    "objects without indentation": "".join(
        json.dumps(record | {"about": {"v": 1}}, indent=0) for record in RECORDS
    ),
    "code fence": f"```json\n{LINES}```\n",
    "comment": "// exported today\n" + LINES,
    "keys in capitals": LINES.replace('"score"', '"Score"', 1),
    "by rater": json.dumps({"Ann": {"1": 4, "2": 2}, "Raj": {"1": 5, "2": 2.5}}).replace(
        "2}", '2, "3": null}'
    ),
    "nested": json.dumps(
        [
            {
                "item": i,
                "ratings": [{"rater": r["rater"], "score": r["score"]} for r in RECORDS if r["item"] == i],
            }
            for i in (1, 2)
        ]
    ),
    **{
        orient: pd.DataFrame(RECORDS).to_json(orient=orient)
        for orient in ("columns", "index", "split", "table")
    },
}


@pytest.mark.parametrize("content", UNTIDY.values(), ids=UNTIDY)
def test_an_untidy_file_reads_like_the_clean_one(read, content):
    assert scores(read(content)) == LONG_SCORES


@pytest.mark.parametrize("content", JSON_SHAPES.values(), ids=JSON_SHAPES)
def test_json_in_its_usual_shapes(read, content):
    assert scores(read(content, "grades.json")) == LONG_SCORES


@pytest.mark.parametrize(
    ("name", "page"),
    [
        *((name, "cp1252") for name in ["José Müller", "Hélène", "Inês", "Björn Åström", "O’Brien"]),
        ("Ирина Петровна Соколова", "cp1251"),
        ("김철수", "cp949"),
    ],
)
def test_a_windows_code_page_is_read_and_named(read, name, page):
    ratings = read(LONG.replace("Ann", name).encode(page))
    assert ratings.raters[0] == name
    assert noted(ratings, "guessed-encoding", page)


def test_no_word_of_an_ignored_column_is_kept_in_the_notes(read):
    text = HEADER + ",patient\n" + BODY.replace("\n", ",José Müller\n")
    ratings = read(text.encode("cp1252"), ignore="patient")
    assert noted(ratings, "guessed-encoding", "cp1252")
    assert not any("Müller" in note for note in ratings.notes)


def test_western_signs_survive(read):
    assert scores(read(LONG.replace("2.5", "2½").encode("cp1252"))) == LONG_SCORES
    ratings = read("item,A,B,fever\n1,1,2,38 °C\n2,1,2,no\n".encode("cp1252"), raters="A,B")
    assert ratings.to_frame()["fever"][0] == "38 °C"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_the_file_counts(read, encoding):
    filler = "".join(f"item-{number},Ann,4\n" for number in range(20_000))
    assert "José" in read(f"{LONG}{filler}1,José,4\n".encode(encoding)).raters


def test_an_accent_past_what_is_sampled_is_read_as_utf8_or_refused(read):
    text = LONG + "".join(f"item-{number:0300},Ann,4\n" for number in range(20_000)) + "1,José,4\n"
    assert "José" in read(text.encode()).raters
    assert "encoding=" in refusal(read, text.encode("cp1252"))
    assert "José" in read(text.encode("cp1252"), encoding="cp1252").raters


def test_a_guessed_encoding_is_offered_as_a_keyword_only_if_it_fits_all_files(save):
    western = save(LONG.replace("Ann", "Hélène").encode("cp1252"))
    other = save("item,rater,score\n1,Zoë,4\n", "other.csv")
    for paths, expected in (([western], ["cp1252"]), ([western, other], [])):
        assert [
            guess.value for guess in ag.read_ratings(paths).guesses if guess.keyword == "encoding"
        ] == expected


def test_the_encoding_can_be_named(read):
    content = LONG.replace("Ann", "Łucja").encode("cp1250")
    assert read(content, encoding="cp1250").raters[0] == "Łucja"
    assert scores(read(LONG.replace("Ann", "Ann\0\0"), encoding="utf-8")) == LONG_SCORES
    assert "ascii" in refusal(read, content, encoding="ascii")
    assert "nonsense" in refusal(read, content, encoding="nonsense")


def test_rows_are_numbered_as_a_spreadsheet_would(read):
    for title in ("Title", '"Title"'):
        assert "row 9:" in refusal(read, f"{title}\n\n{LONG}\n3,Ann,x\n")


def test_the_mean_under_a_wide_table_is_no_item(read):
    ratings = read("item,A,B\n1,1,2\n2,3,4\nMean,2,3\n")
    assert ratings.items == ("1", "2")
    assert noted(ratings, "total-rows", "row 4", "Mean")


@pytest.mark.parametrize("later", ["fine", 'a "quoted" word', '"closed"'])
def test_an_unclosed_quote_swallows_no_rows(read, later):
    text = f'item,A,B,note\n1,1,2,"open\n2,1,2,{later}\n3,1,2,x\n'
    assert re.search("row 2:.*open", refusal(read, text))


def test_ragged_rows_keep_their_place_among_cells_of_several_lines(read):
    text = 'item,A,B,note\n1,1,2,"a\nb"\n2,1,2\n\n3,1,2,"c\r\nd",\n4,1,2,e\n'
    assert read(text, raters="A,B").items == ("1", "2", "3", "4")
    assert "row 7, column 'B'" in refusal(read, text + "5,1,x\n", raters="A,B")
    assert "row 7:" in refusal(read, text + '5,1,2,"\n6,1,2,f\n')


def test_a_short_row_gets_a_warning(read):
    assert noted(read("item,A,B\n1,1,2\n2,1\n"), "short-rows", 1, "row 3")


def test_scores_under_no_header_get_a_warning(read):
    assert noted(read("item,A,B,\n1,1,2,3\n"), "headless-column", "column 4", "grades.csv")


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"", "a.csv", "empty"),
        (LONG + BODY * 2000 + "\0" * 512 + BODY, "a.csv", "NUL"),
        (HEADER, "a.csv", "no rows"),
        ("score\n1\n2\n", "a.csv", "'score'"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01", "a.csv", "encoding="),
        ("<!DOCTYPE html><html>Sign in</html>", "a.csv", "<!DOCTYPE"),
        (b"PK\x03\x04 cut short", "a.xlsx", "workbook"),
        (b"PAR1 cut short", "a.parquet", "Parquet"),
        (gzip.compress(LONG.encode())[:30], "a.csv.gz", "cannot read"),
        (json.dumps(RECORDS)[:-20], "a.json", "line 1:"),
        (LINES[:-5], "a.jsonl", "line 4:"),
        (JSON_SHAPES["indented objects"].replace('"Raj"', "Raj"), "a.json", "line 7:"),
        ('{"Ann": {"1": 4, "1": 5}, "Raj": {"1": 4}}', "a.json", "key '1'"),
        ("[]", "a.json", "no records"),
        ('{"type":"judge-agreement run","version":1}\n', "a.jsonl", "--judge-run"),
        ("[" * 150 + "]" * 150, "a.json", "limit of 100"),
        ("[" * 100_000, "a.json", "limit of 100"),
        ("," * 30_000 + "x\n1\n", "a.csv", "20,000"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_file_that_cannot_be_read_says_why(read, content, name, cause):
    assert cause in refusal(read, content, name)


def test_a_bad_line_of_json_can_be_skipped(read):
    assert scores(read(LINES + '{"item": 3, "ra', "a.jsonl", skip_bad_rows=True)) == LONG_SCORES


def test_a_path_that_is_none(tmp_path):
    assert "absent.csv" in refusal(ag.read_ratings, tmp_path / "absent.csv")
    assert str(tmp_path) in refusal(ag.read_ratings, tmp_path)
    assert "rater_matrix" in refusal(ag.read_ratings, pd.DataFrame(RECORDS))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MOST_BYTES + 1)  # sparse, so it takes no room
    assert f"{limits.MOST_BYTES:,}" in refusal(ag.read_ratings, path)


def test_a_small_file_that_unpacks_too_far_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "MOST_BYTES", 1000)
    assert "unpacked bytes" in refusal(read, gzip.compress(LONG.encode() * 100), "a.csv.gz")


def test_the_old_excel_format(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("grades")
    for row, cells in enumerate([ROWS[0], *(record.values() for record in RECORDS)]):
        for column, cell in enumerate(cells):
            sheet.write(row + 2, column + 1, cell)
    book.save(path := tmp_path / "grades.xls")
    assert scores(ag.read_ratings(path)) == LONG_SCORES


def test_the_one_sheet_with_ratings_is_found(workbook):
    ratings = ag.read_ratings(
        workbook(Instructions=[["Score each response"], ["0", "wrong"]], Data=[["Study"], *ROWS])
    )
    assert scores(ratings) == LONG_SCORES
    assert noted(ratings, "sheets", "Data", "Instructions")


def test_one_sheet_for_each_rater(workbook):
    sheets = {"Ann": [["item", "score"], [1, 4], [2, 2]], "Raj": [["item", "score"], [2, 2.5], [1, 5]]}
    assert scores(ag.read_ratings(workbook(**sheets))) == LONG_SCORES


def test_sheets_that_may_be_versions_are_a_question(workbook):
    own = [["item", "score"], [1, 4]]
    assert codes(ag.read_ratings, workbook(Sheet1=own, Sheet2=own)) == ["which-sheets"]
    assert ag.read_ratings(workbook(Sheet1=own, Sheet2=own), sheet="*").raters == ("Sheet1", "Sheet2")
    path = workbook(May=ROWS[:3], June=ROWS)
    assert noted(asked(ag.read_ratings, path).faults, "which-sheets", "May", "June")
    assert scores(ag.read_ratings(path, sheet="june")) == LONG_SCORES
    assert "'June'" in refusal(ag.read_ratings, path, sheet="Juni")


def test_a_merged_cell_belongs_to_each_of_its_rows(workbook):
    path = workbook(lambda sheet: sheet.merge_cells("A2:A3"), Data=ROWS)
    assert scores(ag.read_ratings(path)) == LONG_SCORES


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ([3, "Ann", datetime.date(2024, 4, 5)], "row 6.*2024-04-05.*date"),
        ([3, "Ann", "#DIV/0!"], "row 6.*#DIV/0!"),
        ([3, "Ann", "=C2+1"], "row 6.*formula"),
        ([2024103112405049, "Ann", 1], "row 6.*digits"),
    ],
)
def test_what_a_spreadsheet_did_to_a_cell_is_named(workbook, row, cause):
    assert re.search(cause, refusal(ag.read_ratings, workbook(Data=[*ROWS, row])))


def test_a_stray_cell_far_away_is_refused_before_it_fills_memory(workbook):
    path = workbook(lambda sheet: sheet.cell(50_000, 500, "x"), Data=ROWS)
    assert "SF50000" in refusal(ag.read_ratings, path)


def test_parquet_keeps_long_integer_ids_beside_a_missing_one(tmp_path):
    ids = pd.array([2**62 + 1, 2**62 + 2, None], dtype="Int64")
    pd.DataFrame({"item": ids, "A": [1, 2, None], "B": [1, 1, None]}).to_parquet(
        path := tmp_path / "a.parquet"
    )
    assert ag.read_ratings(path).items == (str(2**62 + 1), str(2**62 + 2))
