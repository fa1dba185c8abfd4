"""Saved fits of every version."""

import json
import shutil

import h5py
import pandas as pd
import pytest

import agreement as ag
from tests.bayes.helpers import SAMPLE, TABLES, small_study
from tests.promises.examples import SAMPLES


def test_a_saved_fit_reads_back_equal(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = ag.load_fit(tmp_path / "fit.nc")
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(loaded, name)(), getattr(fit, name)())
    assert loaded.placement("lenient") == fit.placement("lenient")
    assert loaded.predict("lenient", [1, 4]).equals(fit.predict("lenient", [1, 4]))
    assert (loaded.diagnostics, loaded.notes) == (fit.diagnostics, fit.notes)
    loaded.save(tmp_path / "fit.nc")
    assert ag.load_fit(tmp_path / "fit.nc").bias().equals(fit.bias())


def test_format_version_1_still_loads():
    fit = ag.load_fit(SAMPLE)
    assert fit.bias().loc["judge", "value"] == pytest.approx(0.2602, abs=1e-4)
    assert all(len(getattr(fit, name)()) for name in TABLES)
    assert fit.predict("judge", [1, 4])["value"].is_monotonic_increasing


@pytest.mark.parametrize("path", [SAMPLE, SAMPLES / "graded-fit.nc", SAMPLES / "labels-fit.nc"])
def test_version_1_keeps_its_sentences_and_gains_their_flags(path, tmp_path):
    with h5py.File(path) as file:
        sentences = json.loads(file.attrs["description"])["notes"]
    fit = ag.load_fit(path)
    codes = [note.code for note in fit.notes]
    assert list(fit.notes) == sentences
    assert fit.prior_dominated == ("prior-dominated" in codes) == ("prior-dominated" in " ".join(sentences))
    assert ("unconverged" in codes) == ("did not converge" in " ".join(sentences))
    fit.save(tmp_path / "fit.nc")
    assert [note.code for note in ag.load_fit(tmp_path / "fit.nc").notes] == codes


def test_version_2_holds_the_codes():
    """The sample is of simulated labels "no" and "yes", from three physicians and a judge with failed calls."""
    fit = ag.load_fit(SAMPLE.with_name("fit-v2.nc"))
    assert [note.code for note in fit.notes] == [
        "unconverged",
        "left-out",
        "labels-as-points",
        "prior-dominated",
    ]
    assert fit.placement("judge").bias_towards == "yes"


def test_files_that_are_not_fits(tmp_path):
    (tmp_path / "cut.nc").write_bytes(SAMPLE.read_bytes()[:2000])
    small_study().save(tmp_path / "ratings.nc")
    with h5py.File(shutil.copy(SAMPLE, tmp_path / "newer.nc"), "r+") as file:
        file.attrs["format_version"] = 3
    with h5py.File(shutil.copy(SAMPLE, tmp_path / "damaged.nc"), "r+") as file:
        del file["working"]
    messages = {
        "cut": "cannot be opened",
        "ratings": "not a saved rater fit",
        "newer": "version 3",
        "damaged": "is damaged",
    }
    for name, message in messages.items():
        with pytest.raises(ag.RatingsError, match=message):
            ag.load_fit(tmp_path / f"{name}.nc")
