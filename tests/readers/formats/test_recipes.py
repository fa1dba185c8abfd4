"""Each recipe of the guide, run on its own sample."""

import re
from pathlib import Path

import pytest

import agreement as ag
from tests.readers.helpers import scores

PAGE = (Path(__file__).parents[3] / "docs/guides/exports.md").read_text(encoding="utf-8")
RECIPES = re.findall(r"^### ([^\n]+).*?```(?:csv|json)\n(.*?)```.*?```python\n(.*?)```", PAGE, re.S | re.M)
# The judges, and the scores in the order of item, rater and criterion.
EXPECTED = {
    "Google Forms": ((), [5, 4, 5, 5, 3, 2, 4, 2]),
    "Amazon Mechanical Turk": ((), [4, 5, 2, 3]),
    "Argilla": ((), [3, 4, 3, 5, 2, 1]),
    "MLflow": (("gpt-5",), [1, 0]),
    "Langfuse": (("EVAL:",), ["safe", "unsafe", "unsafe", "unsafe"]),
}


@pytest.mark.parametrize("tool", EXPECTED)
def test_a_recipe_reads_its_sample(save, monkeypatch, tool):
    [(sample, call)] = [(sample, call) for title, sample, call in RECIPES if title == tool]
    monkeypatch.chdir(save(sample, re.search(r'"(.+?)"', call)[1]).parent)
    ratings = eval(call, {"ag": ag})
    assert (ratings.judges, [score for _, score in sorted(scores(ratings).items())]) == EXPECTED[tool]
