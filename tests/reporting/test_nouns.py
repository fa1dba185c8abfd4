"""A study's word for its raters is a parameter of the wording, and touches nothing else."""

import ast
import pickle
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import agreement as ag
from agreement.core import calling_the_panel, noun
from agreement.reporting import study_report
from agreement.reporting.document import Figure
from tests.reporting.pages import all_text, blocks
from tests.reporting.studies import Rater, table
from tests.snapshots.studies import STUDIES, leaves


def drawn_text(report):
    drawings = [figure.draw() for figure in blocks(report, Figure)]
    labels = [label for drawing in drawings for axes in drawing.axes for label in axes.get_yticklabels()]
    labels += (
        label for drawing in drawings for label in drawing.findobj(lambda part: hasattr(part, "get_text"))
    )
    return " ".join(label.get_text() for label in labels)


@pytest.mark.parametrize(
    ("name", "forms"),
    [
        ("nurse", ("a nurse", "Nurses")),
        ("ICU nurses", ("an ICU nurse", "ICU nurses")),
        ("midwife/midwives", ("a midwife", "Midwives")),
        (None, ("a physician", "Physicians")),
    ],
)
def test_a_name_gives_every_form_and_ends_with_its_block(name, forms):
    with calling_the_panel(name):
        assert (noun.a_physician, noun.Physicians) == forms
    assert noun.physicians == "physicians"


@pytest.mark.parametrize("name", ["", "{}", "[a|b]", 3])
def test_a_name_must_be_a_word(name):
    with pytest.raises(ag.RatingsError, match="panel_name"):
        ag.report(ag.rater_matrix(table()), panel_name=name)


def test_the_users_own_text_stays():
    rows = table(judges={"physician bot": Rater(bias=1)}).replace(
        {"rater": {"P1": "Physician 1", "P2": "physician"}}
    )
    rows["system"] = np.where(rows["item"].str[-1].astype(int) % 2, "a physician", "physicians' aide")
    ratings = ag.rater_matrix(rows, scale="0..5")
    report = ag.report(ratings, panel_name="examiners", judge_name="checker", title="No physician here")
    said, drawn = all_text(report), drawn_text(report)
    for words in ("an examiner", "3 examiners", "1 checker", "Physician 1", "physicians' aide"):
        assert words in said
    assert all(
        name in said and name in drawn for name in ("physician bot", "a physician", "physicians' aide")
    )
    assert report.to_dict()["title"] == "No physician here"
    assert ("Examiners" in drawn, "LLM" in said) == (True, False)
    assert repr(pickle.loads(pickle.dumps(report))) == repr(report)


@pytest.mark.parametrize("name", STUDIES)
def test_no_kind_of_study_says_physician_of_nurses(name, monkeypatch):
    run = study_report._run_report
    monkeypatch.setattr(
        study_report,
        "_run_report",
        lambda inputs, plan, fit: run(inputs, replace(plan, panel_name="nurses"), fit),
    )
    report = STUDIES[name]()
    drawn = drawn_text(report) if name in ("systems", "votes") else ""
    said = "\n".join([repr(report), all_text(report), drawn])
    assert "nurses" in said
    assert re.findall("(?i).{0,40}(?<!outlying-)physician.{0,40}", said) == []
    assert [path for path, _ in leaves(report.to_dict()) if "nurse" in str(path).lower()] == []


def test_another_word_changes_no_key_of_the_json_and_nothing_else_in_the_text():
    # Items with one physician give the contrasts of `selection`, whose keys are phrases.
    rows = table(judges={"high": Rater(bias=1), "fair": Rater()}, raters_per_item=None)
    is_dropped = rows["rater"].isin(["P2", "P3"]) & (rows["case"].str[-1] < "4")
    ratings = ag.rater_matrix(rows[~is_dropped], scale="0..5")
    usual, named = (ag.report(ratings, cutoff=3, panel_name=name) for name in (None, "nurses"))
    assert all_text(named).replace("nurse", "physician").replace("Nurse", "Physician") == all_text(usual)
    assert len(named.to_dict()["analyses"]["all"]["comparisons"]["fair"]["selection"]) == 3
    assert [*leaves(named.to_dict())] == [*leaves(usual.to_dict())]


def test_no_sentence_that_can_reach_a_report_spells_out_the_word():
    """The studies above cannot reach every note, so read the source too."""
    keys = {"physicians' mean", "physicians' majority", "physicians' "}
    keys |= {"physicians' mean score", "judge-physician "}
    found = set()
    for package in (
        "inference",
        "coefficients",
        "comparison",
        "calibration",
        "protocols",
        "bayes",
        "reporting",
    ):
        for path in Path(ag.__file__).with_name(package).rglob("*.py"):
            nodes = [*ast.walk(ast.parse(path.read_text(encoding="utf-8")))]
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            found |= {
                node.value
                for node in nodes
                if isinstance(node, ast.Constant) and node not in docstrings and " " in str(node.value)
                if re.search(r"(?i)(?<![\w.])physicians?\b", str(node.value))
            }
    assert found <= keys
