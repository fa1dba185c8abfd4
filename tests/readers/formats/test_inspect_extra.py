"""Inspect's compressed logs, which need the `inspect` extra."""

from pathlib import Path

import pytest

import agreement as ag

LOG = Path(__file__).with_name("inspect_logs") / "simulated.eval"


def test_a_compressed_log_equals_its_json_form_and_a_cut_one_is_refused(save):
    pytest.importorskip("inspect_ai")
    assert ag.read_ratings(LOG) == ag.read_ratings(LOG.with_suffix(".json"))
    with pytest.raises(ag.RatingsError, match="Inspect cannot open"):
        ag.read_ratings(save(LOG.read_bytes()[:5000], "cut.eval"))
