"""SPSS, Stata and SAS files."""

import pandas as pd
import pyreadstat
import pytest

import agreement as ag
from tests.readers.helpers import column_of, notes, refusal, scores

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
    assert "declares 2 values missing, in rater2" in notes(ratings)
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
    assert f"cannot be opened as {program}" in refusal(read, "item,A,B\n1,2,3\n", f"a.{suffix}")
