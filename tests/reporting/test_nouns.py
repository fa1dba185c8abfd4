"""A study's word for its raters is a parameter of the wording, and touches nothing else."""

import pickle

import numpy as np
import pytest

import agreement as ag
from agreement.core import calling_the_panel, noun
from agreement.reporting.document import Figure
from tests.reporting.pages import all_text, blocks
from tests.reporting.studies import Rater, table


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
