import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import agreement as ag
from agreement.core import netcdf

TESTS = Path(__file__).parents[1]


def zeroed(whole, start):
    return whole[:start] + bytes(512) + whole[start + 512 :]


@pytest.mark.parametrize("kind", ["matrix", "fit"])
def test_damage_anywhere_is_refused(kind, tmp_path):
    path = tmp_path / "saved.nc"
    saved, load = {
        "matrix": (ag.simulate_panel(n_cases=100).ratings, ag.read_ratings),
        "fit": (ag.load_fit(TESTS / "bayes/samples/fit-v2.nc"), ag.load_fit),
    }[kind]
    saved.save(path)
    whole = path.read_bytes()
    damaged = [zeroed(whole, start) for start in np.linspace(8, len(whole) - 512, 24, dtype=int)]
    for content in [*damaged, whole[: len(whole) // 2], whole[:-1]]:
        if content != whole:
            path.write_bytes(content)
            with pytest.raises(ag.RatingsError, match="damaged"):
                load(path)


def test_other_programs_still_open_a_saved_matrix(tmp_path):
    ag.simulate_panel().ratings.save(tmp_path / "saved.nc")
    assert xr.load_dataset(tmp_path / "saved.nc", engine="h5netcdf").sizes["rating"] == 480


def test_a_version_1_file_that_would_hang_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(netcdf, "_TRIAL_SECONDS", 2)
    whole = (TESTS / "matrix/matrix_v1.nc").read_bytes()
    (tmp_path / "old.nc").write_bytes(zeroed(whole, whole.index(b"GCOL") + 16))
    with pytest.raises(ag.RatingsError, match="damaged"):
        ag.read_ratings(tmp_path / "old.nc")


def test_a_version_1_file_whose_ratings_repeat_is_refused(tmp_path):
    old = xr.load_dataset(TESTS / "matrix/matrix_v1.nc", engine="h5netcdf")
    old["rating_unit"][:8] = 0
    old.to_netcdf(tmp_path / "old.nc", engine="h5netcdf")
    with pytest.raises(ag.RatingsError, match="do not fit together"):
        ag.read_ratings(tmp_path / "old.nc")


def test_a_failed_write_is_a_clear_error_and_keeps_the_old_file(tmp_path):
    path, old = tmp_path / "saved.nc", ag.simulate_panel(n_cases=3).ratings
    old.save(path)
    script = """import resource, sys, agreement as ag
ratings = ag.simulate_panel(n_cases=500).ratings
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
try:
    ratings.save(sys.argv[1])
except ag.RatingsError as error:
    print(error)"""
    ended = subprocess.run(
        [sys.executable, "-B", "-c", script, path], capture_output=True, text=True, check=True
    )
    assert "Free some space" in ended.stdout
    assert ag.read_ratings(path) == old
    assert list(tmp_path.iterdir()) == [path]
