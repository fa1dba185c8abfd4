import re

import docx
import pandas as pd
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from typer.testing import CliRunner

import agreement as ag
from agreement.cli import app
from support.commands import write_jsonl
from support.scripted import responses

W = nsdecls("w")


def rubric_of(document, path):
    document.save(path)
    return ag.JudgeDefinition(model="m", rubric=path).rubric.splitlines()


def test_a_word_rubric_keeps_its_order_tables_and_merged_cells(tmp_path):
    document = docx.Document()
    document.add_heading("Plan quality")
    table = document.add_table(3, 3)
    for row, texts in zip(
        table.rows, [("Domain", "Score", "Meaning"), ("Safety", "0", "Harms"), ("", "5", "Safe")], strict=True
    ):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    table.cell(2, 2).add_paragraph("and ≥ complete")
    document.add_paragraph("Ignore style", "List Bullet")
    assert rubric_of(document, tmp_path / "rubric.docx") == [
        "Plan quality",
        "| Domain | Score | Meaning |",
        "| Safety | 0 | Harms |",
        "| Safety | 5 | Safe and ≥ complete |",
        "- Ignore style",
    ]


def test_a_word_rubric_keeps_automatic_numbers_and_accepts_tracked_changes(tmp_path):
    document = docx.Document()
    document.add_paragraph("Read it", "List Number")
    numbering = document.part.numbering_part.element
    levels = (
        '<w:lvl w:ilvl="0"><w:start w:val="0"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%1 ="/></w:lvl>'
        '<w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/><w:lvlText w:val="%2)"/></w:lvl>'
    )
    numbering.insert(0, parse_xml(f'<w:abstractNum {W} w:abstractNumId="77">{levels}</w:abstractNum>'))
    list_id = numbering.add_num(77).numId
    for level, text in [(0, "Harmful"), (1, "wrong drug"), (1, "wrong dose"), (0, "Gives "), (1, "on time")]:
        marks = f'<w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr></w:pPr>'
        edits = "<w:del><w:r><w:delText>75</w:delText></w:r></w:del><w:ins><w:r><w:t>300</w:t></w:r></w:ins>"
        runs = f"<w:r><w:t>{text}</w:t></w:r>{edits if text == 'Gives ' else ''}"
        document.element.body.sectPr.addprevious(parse_xml(f"<w:p {W}>{marks}{runs}</w:p>"))
    assert rubric_of(document, tmp_path / "rubric.docx") == [
        "1. Read it",
        "0 = Harmful",
        "  a) wrong drug",
        "  b) wrong dose",
        "1 = Gives 300",
        "  a) on time",
    ]


@pytest.mark.parametrize("name", ["rubric.docx", "rubric.doc", "absent.docx"])
def test_a_file_that_is_no_rubric_is_refused(tmp_path, name):
    if name != "absent.docx":
        (tmp_path / name).write_bytes(b"\xd0\xcf\x11\xe0")
    with pytest.raises(ag.RatingsError, match="cannot read"):
        ag.JudgeDefinition(model="m", rubric=tmp_path / name)


def test_criteria_come_from_a_spreadsheet(tmp_path):
    table = pd.DataFrame({"Criterion": [1, 2], "Points": [3, -5], "Text": ["Advises rest", "Gives aspirin"]})
    table.to_excel(tmp_path / "criteria.xlsx", index=False)
    judge = ag.JudgeDefinition(model="m", per="criterion", criteria=tmp_path / "criteria.xlsx")
    assert judge.criteria == {"1": "Advises rest", "2": "Gives aspirin"}
    source = write_jsonl(tmp_path / "responses.jsonl", responses(3))
    flags = ["--model", "m", "--criteria-file", str(tmp_path / "criteria.xlsx"), "--dry-run"]
    assert re.search("6 calls.* 3 responses", CliRunner().invoke(app, ["judge", str(source), *flags]).stdout)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("criterion,wording\nc1,Advises rest\n", "wording"),
        ("case,criterion,text\nk1,c1,Advises rest\n", "case, criterion"),
        ("criterion,text\nc1,Advises rest\nc1,Gives aspirin\n", "row 3.*c1.*row 2"),
        ("criterion,text\nc1,Advises rest\nc2,\n", "row 3"),
    ],
)
def test_an_ambiguous_table_of_criteria_is_refused(tmp_path, text, message):
    (tmp_path / "criteria.csv").write_text(text)
    with pytest.raises(ag.RatingsError, match=message):
        ag.JudgeDefinition(model="m", per="criterion", criteria=tmp_path / "criteria.csv")
