"""A seeded slice of benchmarks/coverage.py. The bounds leave room for the sampling error of 200 studies."""

import pytest

from benchmarks import coverage


@pytest.fixture(autouse=True)
def _smaller_truth(monkeypatch):
    monkeypatch.setattr(coverage, "TRUTH_ITEMS", 100_000)


@pytest.mark.parametrize("index", [0, 14, 17, 21], ids=["five cases", "unequal", "top-heavy", "near-perfect"])
def test_the_default_interval_covers(index):
    cell = coverage.CELLS[index]
    shares = coverage.coverage(cell, 200)
    assert min(shares.values()) >= 0.91, shares
    assert cell.hard or max(shares.values()) <= 0.99, shares


def test_resampling_rows_does_not():
    assert (
        coverage.coverage(coverage.CELLS[0], 200, ["QWK"], method="percentile", n_resamples=399)["QWK"] < 0.85
    )
