import errno
import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx

import agreement as ag
from agreement.matrix.design import panel_pools
from agreement.matrix.matrix import parts_of
from tests.helpers import N, matrix, noted

SAVED = Path(__file__).with_name("matrix_v1.nc")


def everything():
    """A made-up matrix that uses each part of the format."""
    rows = [
        ("007", "c1", "harm", "Dr Ø", 1, "Mild", None, 2, "gpt/5"),
        ("007", "c1", "harm", "judge", 1, "None", None, 2, "gpt/5"),
        ("007", "c1", "harm", "judge", 2, None, "call failed", 2, "gpt/5"),
        ("007", "c1", "points", "Dr Ø", 1, 2.5, None, 4, "gpt/5"),
        ("8", "c2", "points", "Dr Ø", 1, 7, None, 10, "human"),
        ("8", "c2", "points", "B", 1, None, "abstained", 10, "human"),
        ("8", "c2", "points", "final", 1, 8, None, 10, "human"),
    ]
    columns = ["item", "case", "criterion", "rater", "run", "score", "reason", "max_score", "system/name"]
    scales = {"harm": "None<Mild<Severe", "points": ag.Scale.interval(0, np.inf)}
    return ag.rater_matrix(
        pd.DataFrame(rows, columns=columns), scale=scales, judges=["judge"], reference=["final"]
    )


def test_the_tensor_has_every_dimension_and_its_coordinates():
    tensor = everything().tensor()
    assert tensor.sizes == {"item": 2, "rater": 4, "criterion": 2, "run": 2}
    assert tensor.sel(item="007", rater="Dr Ø", run="1").values.tolist() == [1, 2.5]
    assert int(tensor.count()) == 5
    assert tensor["role"].values.tolist() == ["panel", "judge", "panel", "reference"]
    assert tensor["case"].values.tolist() == ["c1", "c2"]


def test_a_huge_tensor_is_refused_with_its_size():
    with pytest.raises(ag.RatingsError, match=r"60,000 x 5,000 .* 2\.4 GB"):
        ag.simulate_panel(n_cases=10_000, physicians=5000).ratings.tensor()


def test_nothing_handed_out_can_change_the_matrix():
    ratings = everything()
    ratings.tensor().values[:] = 0
    frame = ratings.to_frame()
    frame.loc[:, "max_score"] = 0
    assert ratings == everything()
    with pytest.raises(ValueError, match="read-only"):
        parts_of(ratings).score[0] = 0


def test_saving_and_pickling_keep_everything(tmp_path):
    ratings = ag.RaterMatrix(
        replace(parts_of(everything()), provenance={"judge": {"training_cases": ["c1"]}})
    )
    ratings.save(tmp_path / "ratings.nc")
    for copy in (ag.read_ratings(tmp_path / "ratings.nc"), pickle.loads(pickle.dumps(ratings))):
        assert copy == ratings
        assert (copy.notes, parts_of(copy).provenance) == (ratings.notes, parts_of(ratings).provenance)
    assert ratings != ratings.select(criterion="harm")


def meanings(ratings):
    return [(note.code, note.is_warning, note.text) for note in ratings.notes]


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_of_each_version_still_opens(version):
    assert ag.read_ratings(SAVED.with_name(f"matrix_v{version}.nc")) == everything()


def test_a_version_3_file_keeps_the_finding_and_the_order_of_reads():
    parts = parts_of(ag.read_ratings(SAVED.with_name("matrix_v3.nc")))
    assert [scale.positive for scale in parts.scales] == ["Harm", "Yes"]
    assert (parts.score.tolist(), parts.rating_read.tolist()) == ([1, 0, 1, 0], [1, 0, 1, 0])


def test_a_version_2_file_keeps_its_note_codes():
    notes = ag.read_ratings(SAVED.with_name("matrix_v2.nc")).notes
    assert [note.code for note in notes] == ["columns", "missing-scores"]


def test_saving_keeps_codes_and_warnings(tmp_path):
    ratings = ag.rater_matrix(pd.DataFrame({"A": [1, "x"], "B": [1, 2]}), raters="A,B", skip_bad_rows=True)
    ratings.save(tmp_path / "ratings.nc")
    assert meanings(ratings)[-1][:2] == ("skipped-rows", True)
    assert meanings(ag.read_ratings(tmp_path / "ratings.nc")) == meanings(ratings)


def test_version_1_sentences_become_notes(tmp_path):
    dataset = xr.load_dataset(SAVED, engine="h5netcdf")
    sentences = ["Plain.", "Warning: Odd.", "Warning: Left out on request, 1 bad entry."]
    dataset.attrs["description"] = json.dumps(json.loads(dataset.attrs["description"]) | {"notes": sentences})
    dataset.to_netcdf(tmp_path / "old.nc", engine="h5netcdf")
    ratings = ag.read_ratings(tmp_path / "old.nc")
    assert list(ratings.notes) == sentences
    assert [one[:2] for one in meanings(ratings)] == [
        ("uncoded", False),
        ("uncoded", True),
        ("skipped-rows", True),
    ]


@pytest.mark.parametrize("make", [ag.Scale.nominal, ag.Scale.ordinal])
@pytest.mark.parametrize("words", [["Harmful, severe", "Minor", "Safe"], ["<5 mm", "5..9 mm", "10+ mm"]])
def test_labels_with_punctuation_survive_the_tensor(make, words):
    ratings = ag.rater_matrix(pd.DataFrame({"A": words, "B": words[::-1]}), raters="A,B", scale=make(words))
    assert ag.rater_matrix(ratings.tensor()) == ratings


def test_each_criterions_scale_survives_the_tensor():
    tensor = everything().tensor()
    for criterion in ("harm", "points"):
        expected = everything().select(criterion=criterion)
        again = ag.rater_matrix(tensor).select(criterion=criterion)
        assert again.scale == expected.scale == ag.rater_matrix(tensor.sel(criterion=criterion)).scale
        assert set(again.to_frame()["score"]) == set(expected.to_frame()["score"].dropna())


def test_a_scale_written_on_a_tensor_is_the_one_read():
    tensor = ag.simulate_panel().ratings.tensor().assign_attrs(scale="0..10")
    assert ag.rater_matrix(tensor).scale == ag.Scale.parse("0..10")


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    dataset = xr.load_dataset(SAVED, engine="h5netcdf").assign_attrs(format_version=99)
    dataset.to_netcdf(tmp_path / "new.nc", engine="h5netcdf")
    with pytest.raises(ag.RatingsError, match=r"version 99.*Upgrade"):
        ag.read_ratings(tmp_path / "new.nc")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(descriptor):
        raise OSError(errno.ENOSPC, "disk full")

    path = tmp_path / "ratings.nc"
    everything().save(path)
    monkeypatch.setattr("os.fsync", fill_the_disk)
    with pytest.raises(ag.RatingsError, match="disk full"):
        matrix([1, 2], [1, 2]).save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert ag.read_ratings(path) == everything()


def test_select():
    ratings = everything()
    assert ratings.select(criterion="harm").scale == ag.Scale.ordinal(["None", "Mild", "Severe"])
    assert ratings.select(**{"system/name": "human"}).items == ("8",)
    assert ratings.select(items=8.0, role="panel").raters == ("Dr Ø", "B")
    assert ratings.select(run=2, cases="c1").to_frame()["rater"].tolist() == ["Dr Ø", "judge", "Dr Ø"]
    with pytest.raises(ag.RatingsError, match="'harm'"):
        ratings.select(criterion="harms")
    with pytest.raises(ag.RatingsError, match="selection"):
        ratings.select(items="8", criterion="harm")


def test_a_new_judge_pairs_by_id_and_keeps_its_own_items():
    ratings = matrix([1, 2, 3], [1, 2, 3], scale="0..5").with_judge(
        pd.Series({"i3": 5, "x": 0, "i1": 4}, name="j")
    )
    assert ratings.tensor().sel(rater="j").to_series().to_dict() == approx(
        {"i1": 4, "i2": N, "i3": 5, "x": 0}, nan_ok=True
    )
    assert noted(ratings, "judge-only-items", "j", 1, "x")


def test_a_new_judge_with_runs_criteria_and_words():
    scores = pd.DataFrame(
        {"item": ["007"] * 2, "criterion": "harm", "run": [2, 3], "score": ["severe", "Mild"]}
    )
    tensor = everything().with_judge(scores, name="new").tensor()
    assert tensor.sel(item="007", criterion="harm", rater="new").values == approx([N, 2, 1], nan_ok=True)


@pytest.mark.parametrize(
    ("scores", "name", "message"),
    [
        ({"i1": 45}, "j", "i1.* 45 .* 0..5"),
        ({"i1": 1}, "A", "'A'.*name="),
        ({"i1": 1}, None, "name="),
        ({"1": 1}, "j", r"\(1\).* i1, i2"),
        ({"i1": N}, "j", "'j'.*reasons"),
        ({"i1": 1, "new": 2}, "j", "new.* case"),
        ([1, 2], "j", "list.*Series"),
        (pd.Series([1, 2], ["i1", "i1"]), "j", "i1.* run"),
        (pd.DataFrame({"item": "i1", "criterion": ["a", "b"], "score": 1}), "j", "'j'.*criteria"),
    ],
)
def test_a_bad_judge_column_is_refused(scores, name, message):
    with pytest.raises(ag.RatingsError, match=message):
        matrix([1, 2], [1, 2], scale="0..5", case=["c", "c"]).with_judge(scores, name)


def test_a_new_judge_fills_in_lengths_and_is_held_to_its_own_scale_alone():
    rows = pd.DataFrame({"item": ["007", "8"], "criterion": "points", "score": [1, 2]})
    first = everything().with_judge(rows[:1].assign(response_characters=10), "first")
    both = first.with_judge(
        rows.assign(score=50, response_characters=[99, 20]), "second", scale="interval 0..100"
    )
    added = both.to_frame().query("rater == 'second'")
    assert added[["score", "response_characters"]].to_numpy().tolist() == [[50, 10], [50, 20]]
    with pytest.raises(ag.RatingsError, match=r"007.* 5 .* 4\."):  # over that item's maximum
        first.with_judge(rows.assign(score=5), "second")
    with pytest.raises(ag.RatingsError, match=r"'pints'.*harm, points"):
        first.with_judge(rows.assign(criterion="pints"), "second")


def test_pools_that_share_no_item():
    ratings = matrix([1, N, N], [1, N, N], [N, 2, N], [N, 2, 3], [N, N, 3], [1, 2, 3], judges=["F"])
    assert panel_pools(parts_of(ratings)) == [("C", "D", "E"), ("A", "B")]
