"""A seeded slice of benchmarks/coverage.py. The bounds leave room for the sampling error of 200 studies."""

import numpy as np
import pytest

from support import coverage, coverage_sparse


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


def test_a_panel_whose_agreement_rests_on_rare_scores_does_not_flatter_the_judge():
    errors = coverage_sparse.simulated(coverage_sparse.OVER_FLAGGING, 200)
    low, high = errors[..., 0], errors[..., 1]
    flattered_without, flattered = (low > 0).mean(axis=0)
    assert flattered <= 0.025 < 0.06 <= flattered_without
    assert (low[:, 1] <= low[:, 0]).all()
    assert (high[:, 1] == high[:, 0]).all()


@pytest.mark.parametrize("index", [6, 8], ids=["0-5", "binary"])
def test_the_allowance_for_rare_scores_leaves_ordinary_studies_alone(index):
    errors = coverage_sparse.errors(map(coverage.CELLS[index].simulate, range(30)), truth=0.0)
    np.testing.assert_array_equal(errors[:, 1], errors[:, 0])
