import copy
import pickle

import pytest

import agreement as ag
from agreement.core import Stored


def test_a_note_is_its_sentence_and_keeps_its_code():
    ratings = ag.simulate_panel(singly_graded=0.5).ratings
    for result in (
        ag.qwk(ratings),
        pickle.loads(pickle.dumps(ag.qwk(ratings))),
        copy.deepcopy(ag.qwk(ratings)),
    ):
        (note,) = result.notes
        assert (note.code, note.is_warning) == ("single-rater", False)
        assert note.endswith("had a single rater, and so no pair to compare.")


def test_a_misspelt_keyword_blames_the_function_called():
    with pytest.raises(TypeError, match=r"qwk\(\) got .* 'confidence'. Did you mean 'confidence_level'"):
        ag.qwk(ag.simulate_panel().ratings, confidence=0.9)


@pytest.mark.parametrize("stored", Stored)
def test_a_later_version_is_refused(stored):
    assert stored.up_to_date("content", stored.version, "file") == "content"
    with pytest.raises(ag.RatingsError, match=f"version {stored.version + 1}.*Upgrade"):
        stored.up_to_date("content", stored.version + 1, "file")


def test_quoted_cells_stay_apart_from_the_text_also_in_a_pickle():
    note = pickle.loads(pickle.dumps(ag.Note("twins", "2 ids are alike.", True, "Check them.", "a1, A1")))
    assert note == "Warning: 2 ids are alike: a1, A1. Check them."
    assert (note.text, note.quoted) == ("2 ids are alike.", "a1, A1")
