"""Each limit refuses before the input is expanded. benchmarks.oversized measures time and memory."""

import pandas as pd
import pytest

import agreement as ag
from agreement.readers import limits
from support import oversized
from tests.readers.helpers import refusal

INPUTS = {
    "shared.xlsx": (oversized.xlsx_with_one_string, {"rows": 6000}, limits.MOST_SHEET_TEXT),
    "rows.ods": (oversized.ods_with_repeats, {}, limits.MOST_SHEET_CELLS),
    "text.ods": (oversized.ods_with_repeats, {"columns": 3, "text": "x" * 999}, limits.MOST_SHEET_TEXT),
    "spaces.ods": (
        oversized.ods_with_repeats,
        {"rows": 1, "columns": 1, "text": '<text:s text:c="2000000000"/>'},
        limits.MOST_SHEET_TEXT,
    ),
    "flat.parquet": (oversized.parquet_with_one_string, {"rows": 40_000}, limits.MOST_BYTES),
    "nested.parquet": (
        oversized.parquet_with_one_string,
        {"rows": 40_000, "nested": True},
        limits.MOST_BYTES,
    ),
    "rows.csv.gz": (oversized.gzip_of_rows, {"mebibytes": 153}, limits.MOST_ROWS),
}


@pytest.mark.parametrize("name", INPUTS)
def test_a_small_file_that_expands_is_refused(tmp_path, name):
    write, settings, limit = INPUTS[name]
    write(path := tmp_path / name, **settings)
    assert f"{limit:,}" in refusal(ag.read_ratings, path)


def test_the_limit_is_on_the_raters_of_one_item():
    raters = range(limits.MOST_RATERS_OF_AN_ITEM + 1)
    crowd = pd.DataFrame({"item": 0, "rater": raters, "score": [rater % 3 for rater in raters]})
    assert "2,001" in refusal(ag.rater_matrix, crowd)
    assert len(ag.rater_matrix(crowd.assign(item=crowd["rater"] // 3)).raters) == len(raters)
