"""The examples on the page of layouts."""

import re
from pathlib import Path

from tests.readers.helpers import scores

PAGE = Path(__file__).parents[3] / "docs/guides/data-layouts.md"


def test_each_example_reads_with_no_keywords(read):
    examples = re.findall(r"```(csv|json)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    matrices = [read(text, f"example.{suffix}") for suffix, text in examples]
    raters_and_ratings = [(len(ratings.raters), len(scores(ratings))) for ratings in matrices]
    assert raters_and_ratings == [(3, 4), (3, 11), (2, 8), (4, 11), (5, 11), (2, 8), (2, 206), (3, 7)]
