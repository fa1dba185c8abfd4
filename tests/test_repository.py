"""Rules of the repository that import-linter, which sees the package alone, cannot hold."""

import ast
from pathlib import Path

import pytest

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
