"""SPSS, Stata and SAS files."""

import pandas as pd
import pyreadstat
import pytest

import agreement as ag
from tests.helpers import noted
from tests.readers.helpers import column_of, refusal, scores

LABELS = {1: "Poor", 2: "2 = Fair", 3: "Good"}
WIDE = pd.DataFrame({"id": [1, 2, 3, 4], "rater1": [1, 2, 3, 3], "rater2": [1, 3, 3, 2]})


@pytest.mark.parametrize(("suffix", "write"), [("sav", "sav"), ("dta", "dta"), ("xpt", "xport")])
def test_each_program(tmp_path, suffix, write):
    getattr(pyreadstat, f"write_{write}")(WIDE, path := tmp_path / f"a.{suffix}")
    assert scores(ag.read_ratings(path)) == scores(ag.rater_matrix(WIDE))


def test_spss_labels_and_missing_codes(tmp_path):
    labels = LABELS | {8: "Cannot judge", 9: "Not asked"}
    pyreadstat.write_sav(
        WIDE.assign(rater2=[1, 8, 9, 2]),
        path := tmp_path / "a.sav",
        variable_value_labels={"rater1": labels, "rater2": labels},
        missing_ranges={"rater2": [{"lo": 8, "hi": 9}]},
    )
    ratings = ag.read_ratings(path)
    assert column_of(ratings, "rater2") == [1, "abstained", 2]
    assert noted(ratings, "declared-missing", 2, "rater2")
    assert column_of(ag.read_ratings(path, scale="poor<fair<good"), "rater1") == [
        "poor",
        "fair",
        "good",
        "good",
    ]


def test_stata_names_its_raters_by_label_and_tags_missing_scores(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"item": [1, 1, 2, 2], "rater": [1, 2, 1, 2], "score": [1, 2, 3, "a"]}),
        path := tmp_path / "a.dta",
        variable_value_labels={"rater": {1: "Ann", 2: "Raj"}, "score": LABELS},
        missing_user_values={"score": ["a"]},
    )
    assert scores(ag.read_ratings(path)) == {("1", "Ann"): 1, ("1", "Raj"): 2, ("2", "Ann"): 3}


@pytest.mark.parametrize(("suffix", "program"), [("sav", "SPSS"), ("dta", "Stata"), ("sas7bdat", "SAS")])
def test_another_file_under_such_a_name(read, suffix, program):
    assert program in refusal(read, "item,A,B\n1,2,3\n", f"a.{suffix}")


MARKS = [0, 1, 2, 2, 0, 1]


@pytest.mark.parametrize("label", ["{} - Level", "{}", "{} level", "{}. Level", "Level ({})", "{} out of 2"])
@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_the_number_in_a_label_outranks_its_code(tmp_path, suffix, label):
    frame = pd.DataFrame({"item": range(6), "dr_a": [mark + 1 for mark in MARKS], "dr_b": MARKS})
    labels = {"dr_a": {mark + 1: label.format(mark) for mark in range(3)}}
    getattr(pyreadstat, f"write_{suffix}")(
        frame, path := tmp_path / f"a.{suffix}", variable_value_labels=labels
    )
    ratings = ag.read_ratings(path)
    assert column_of(ratings, "dr_a") == column_of(ratings, "dr_b") == MARKS


def labelled_scores(tmp_path, codes, labels):
    frame = pd.DataFrame({"item": range(len(codes)), "rater": "Ann", "score": codes})
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", variable_value_labels={"score": labels})
    return column_of(ag.read_ratings(path), "Ann")


def test_labels_that_were_sorted_as_text(tmp_path):
    labels = dict(enumerate(sorted([*map(str, range(11)), "Cannot judge"]), 1))
    assert labelled_scores(tmp_path, [2, 3, 4, 11, 12, 7], labels) == [1, 10, 2, 9, "abstained", 5]


@pytest.mark.parametrize(
    "labels", [{1: "0 - Worst", 3: "2 - Best"}, {1: "0 - Worst", 2: "None", 3: "2 - Best"}]
)
def test_a_code_with_no_number_among_renumbered_ones_is_refused(tmp_path, labels):
    assert "(code 2)" in refusal(labelled_scores, tmp_path, [1, 2, 3, 1, 3], labels)


def test_labels_that_are_ranges_leave_the_codes(tmp_path):
    labels = {1: "0 errors", 2: "1-2 errors", 3: "3 or more errors"}
    assert labelled_scores(tmp_path, [1, 2, 3], labels) == [1, 2, 3]
    assert labelled_scores(tmp_path, [1, 2, 3], {1: "0", 2: "1", 3: "2 or more"}) == [0, 1, 2]


def test_statas_four_byte_float(tmp_path):
    frame = pd.DataFrame(
        {"item": [1, 2, 3], "dr_a": [0.3, 0.7, None], "dr_b": [0.1, 1, 0.9]}, dtype="float32"
    )
    frame.to_stata(path := tmp_path / "a.dta", write_index=False)
    for scale in ("0..1 by 0.1", None):
        ratings = ag.read_ratings(path, scale=scale)
        assert (column_of(ratings, "dr_a"), column_of(ratings, "dr_b")) == ([0.3, 0.7], [0.1, 1, 0.9])
