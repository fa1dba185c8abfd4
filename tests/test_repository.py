"""Rules of the repository that import-linter cannot hold, and the helpers on which other tests rely."""

import ast
from pathlib import Path

import pytest

from agreement.core import Note
from tests.helpers import noted

ROOT = Path(__file__).parents[1]
FOLDERS = {"tests", "benchmarks", "support"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [("tests", {"support"}), ("benchmarks", {"support"}), ("support", set()), ("agreement", set())],
)
def test_tests_and_benchmarks_share_code_only_through_support(folder, allowed):
    forbidden = FOLDERS - allowed - {folder}
    paths = list((ROOT / folder).rglob("*.py"))
    found = [(path, name) for path in paths for name in imported(path) if name.partition(".")[0] in forbidden]
    assert paths
    assert found == []


def test_the_helper_for_notes_needs_the_code_and_each_value_whole_and_in_order():
    notes = [Note("tuned", "Left out 130 cases (1,200 items, mean -0.5) of gpt-4.")]
    assert noted(notes, "tuned", 130, "1,200", -0.5, "gpt-4") is notes[0]
    assert not noted(notes, "pooled")
    for values in ([13], [30], [1], [200], [0.5], [4], ["gpt-4", 130]):
        assert not noted(notes, "tuned", *values)
