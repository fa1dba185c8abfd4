"""The adjudication worksheet, out and back."""

import re

import openpyxl
import pandas as pd
import pytest

import agreement as ag
from agreement.study.inputs import with_worksheet
from tests.helpers import matrix
from tests.reporting.studies import awkward


@pytest.fixture
def ratings():
    return matrix([0, 1, 2, 5, 3], [0, 2, 5, 0, 3], [1, 1, 4, 3, 3], scale="0..5", judges="C")


def rows_of(path):
    header, *rows = openpyxl.load_workbook(path).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def fill(path, *scores, column="score"):
    book = openpyxl.load_workbook(path)
    place = [cell.value for cell in book.active[1]].index(column) + 1
    for row, score in enumerate(scores, 2):
        book.active.cell(row, place, score)
    book.save(path)


def test_the_worst_disputes_come_first_and_show_no_judge(ratings, tmp_path):
    ag.report(ratings).save(tmp_path / "sheet.xlsx")
    rows = rows_of(tmp_path / "sheet.xlsx")
    assert [(row["item"], row["physicians"]) for row in rows] == [
        ("i4", "A: 5; B: 0"),
        ("i3", "A: 2; B: 5"),
        ("i2", "A: 1; B: 2"),
    ]
    assert "response" not in rows[0]


def test_filled_scores_read_back_as_the_reference(ratings, tmp_path):
    path = tmp_path / "sheet.xlsx"
    ag.report(ratings).save(path)
    fill(path, 3, "4")
    settled = with_worksheet(ratings, path).select(role="reference").to_frame()
    assert dict(zip(settled["item"], settled["score"], strict=True)) == {"i4": 3, "i3": 4}
    before, after = ag.report(ratings).to_dict(), ag.report(ratings, worksheet=path).to_dict()
    assert re.findall(r"\d+", after["notes"][after["note_codes"].index("worksheet")]) == ["2", "3"]
    before, after = before["analyses"]["all"], after["analyses"]["all"]
    assert [one["item"] for one in after["panel"]["disputes"]] == ["#2"]
    assert after["comparisons"]["C"]["other_targets"]["reference adjudicated"]["value"] == 1
    assert after["comparisons"]["C"]["difference"] == before["comparisons"]["C"]["difference"]


def test_names_stay_text_and_labels_read_back(tmp_path):
    ratings, path = awkward(), tmp_path / "sheet.xlsx"
    ag.report(ratings).save(path)
    cells = [cell for row in openpyxl.load_workbook(path).active for cell in row if cell.value]
    assert {cell.data_type for cell in cells} == {"s"}
    first = rows_of(path)[0]
    fill(path, "<i>")
    settled = with_worksheet(ratings, path).select(role="reference").to_frame()
    assert settled[["item", "criterion", "score"]].to_numpy().tolist() == [
        [first["item"], first["criterion"], "<i>"]
    ]
    assert first["item"].startswith("=")


def test_response_text_appears_only_on_request_and_only_there(ratings, tmp_path):
    responses = pd.DataFrame({"item": ["i4", "i3"], "response": ["=private note", "other"]})
    report = ag.report(ratings)
    report.save(tmp_path / "sheet.xlsx", tmp_path / "report.json", responses=responses)
    texts = [row["response"] for row in rows_of(tmp_path / "sheet.xlsx")]
    assert texts == ["=private note", "other", "(not among the responses)"]
    assert "private" not in (tmp_path / "report.json").read_text()
    with pytest.raises(ag.RatingsError, match="only in the worksheet"):
        report.save(tmp_path / "report.json", responses=responses)


def test_no_one_s_work_is_overwritten(ratings, tmp_path):
    report, path = ag.report(ratings), tmp_path / "sheet.xlsx"
    report.save(path)
    report.save(path)
    fill(path, 3)
    with pytest.raises(ag.RatingsError, match="--overwrite"):
        report.save(path)
    assert rows_of(path)[0]["score"] == 3
    openpyxl.Workbook().save(tmp_path / "grades.xlsx")
    with pytest.raises(ag.RatingsError, match="--overwrite"):
        report.save(tmp_path / "grades.xlsx")


def test_only_scores_have_the_text_format_in_which_excel_hides_long_text(ratings, tmp_path):
    responses = pd.DataFrame({"item": ratings.items, "response": "=1+1 " * 200})
    ag.report(ratings).save(tmp_path / "sheet.xlsx", responses=responses)
    header, row, *_ = openpyxl.load_workbook(tmp_path / "sheet.xlsx").active.iter_rows()
    cells = {title.value: cell for title, cell in zip(header, row, strict=True)}
    assert [name for name, cell in cells.items() if cell.number_format == "@"] == ["score"]
    assert (cells["response"].data_type, cells["response"].value) == ("s", "=1+1 " * 200)


@pytest.mark.parametrize(
    ("scores", "item", "message"),
    [([], "i4", "no score filled in"), ([45], "i4", "item i4: the score 45"), ([3], "i99", "lack: i99")],
)
def test_a_bad_worksheet_is_named(ratings, tmp_path, scores, item, message):
    path = tmp_path / "sheet.xlsx"
    ag.report(ratings).save(path)
    fill(path, *scores)
    fill(path, item, column="item")
    with pytest.raises(ag.RatingsError, match=message):
        ag.report(ratings, worksheet=path)
