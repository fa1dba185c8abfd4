"""Numbering ids by sorting gives what a hash table gives."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agreement as ag
from agreement.readers.sources import sorted_codes


@given(st.lists(st.text("ab é", max_size=20), min_size=1, max_size=8), st.integers(0, 2**32))
def test_codes_equal_pandas(names, seed):
    cells = np.random.default_rng(seed).choice(np.array([*names, "x"], dtype=object), 50).tolist()
    codes, values = sorted_codes._by_sorting(pa.array(["header", *cells, "x"]).slice(1))
    expected_codes, expected_values = pd.factorize(pd.Series([*cells, "x"]))
    assert (codes.tolist(), values.to_pylist()) == (expected_codes.tolist(), expected_values.tolist())


@pytest.mark.parametrize("mixer", [sorted_codes._MIXER, np.uint64(0)], ids=["as it is", "all hashes collide"])
def test_a_large_shuffled_file(tmp_path, monkeypatch, mixer):
    monkeypatch.setattr(sorted_codes, "_MIXER", mixer)
    item, rater = np.divmod(np.random.default_rng(0).permutation(210_000), 2)
    frame = pd.DataFrame({"item": item + 10**12, "rater": rater, "score": (item + rater) % 5})
    frame.to_csv(path := tmp_path / "large.csv", index=False)
    read = ag.read_ratings(path).to_frame()[list(frame)]
    assert np.array_equal(read.astype(np.int64), frame)
