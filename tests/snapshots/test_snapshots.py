import math

import pytest

from tests.snapshots.studies import FOLDER, STUDIES, snapshot, stored


def is_same(before, now):
    if isinstance(before, float) and type(now) in (int, float):
        # Wide enough for another version's optimiser or summation order, and far below any printed digit.
        return math.isclose(before, now, rel_tol=1e-5, abs_tol=1e-6)
    return before == now and isinstance(before, bool) == isinstance(now, bool)


def changes(before, now):
    """List each value that moved or is gone. New keys are allowed."""
    return [
        f"{path}/{key}: {value!r} became {found!r}"
        for path, record in before.items()
        for key, value in record.items()
        if not is_same(value, found := now.get(path, {}).get(key, "missing"))
    ]


@pytest.mark.parametrize("name", STUDIES)
def test_no_number_or_verdict_has_moved(name):
    moved = changes(stored(name), snapshot(name))
    assert not moved, f"{len(moved)} moved:\n" + "\n".join(moved[:30])


def test_every_snapshot_has_its_study():
    assert {path.stem for path in FOLDER.iterdir()} == STUDIES.keys()


@pytest.mark.parametrize("change", [{"value": 0.5001}, {"n": 4}, {"verdict": "inferior"}, {"flag": 1}])
def test_the_comparison_sees_a_change_and_allows_a_new_key(change):
    record = {"value": 0.5, "n": 3, "verdict": None, "flag": True}
    assert changes({"a": record}, {"a": record | {"new": 1}, "b": record}) == []
    assert len(changes({"a": record}, {"a": record | change})) == 1
    assert len(changes({"a": record}, {"b": record})) == len(record)
