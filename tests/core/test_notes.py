"""The catalogue of notes against the source."""

import ast
from pathlib import Path
from typing import get_args

import agreement
from agreement.core import CATALOGUE, notes

NODES = [
    node
    for path in Path(agreement.__file__).parent.rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
]


def literals(*functions, arguments=slice(1)):
    """The strings that calls of these functions have as arguments. `warnings.warn` makes no note."""
    calls = (node for node in NODES if isinstance(node, ast.Call))
    return {
        argument.value
        for call in calls
        if ast.unparse(call.func).split(".")[-1] in functions and ast.unparse(call.func) != "warnings.warn"
        for argument in call.args[arguments]
        if isinstance(argument, ast.Constant)
    }


def test_every_code_in_the_source_is_in_the_catalogue():
    made = literals("Note", "warning", "note", "warn")
    sought = literals("with_code", "without_code", arguments=slice(1, None))
    assert len(made) > 200
    assert (made | sought) - CATALOGUE.keys() == set(), "add a row to agreement/core/notes.csv"


def test_every_code_in_the_catalogue_is_in_the_source():
    assert CATALOGUE.keys() - {node.value for node in NODES if isinstance(node, ast.Constant)} == set()


def test_each_entry_has_a_severity_that_fits_and_a_place():
    assert {entry.severity for entry in CATALOGUE.values()} == set(get_args(notes.Severity))
    assert {entry.shown for entry in CATALOGUE.values()} == set(get_args(notes.Place))
    assert literals("warning", "warn") & set(notes.codes(severity="note")) == set()
