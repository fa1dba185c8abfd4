from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import cohen_kappa_score

import agreement as ag
from support.exports import TASKS, grand_rounds, write
from support.systems import tuned_on, with_simulated_judges
from tests.helpers import matrix, noted


@pytest.fixture(scope="module")
def rounds(tmp_path_factory):
    return with_simulated_judges(
        ag.read_ratings(write(tmp_path_factory.mktemp("rounds") / "all.json", grand_rounds(0.15)))
    )


@pytest.fixture(scope="module")
def result(rounds):
    return ag.benchmark_table(rounds, primary="tuned")


def test_accuracy_follows_the_protocol(rounds, result):
    assert result.cells.index.tolist() == ["base", "tuned", "(physicians)"]
    assert result.cells.columns.tolist() == list(TASKS)
    for task, rows in rounds.to_frame().dropna(subset="score").groupby("task"):
        hits = {"base": [], "(physicians)": []}
        for _, item in rows.groupby("item"):
            limit = 1 if task in ("cpc_bond", "bi_triage") else 0.1 * item["max_score"].iloc[0] + 1e-9
            panel = item["score"][item["role"] == "panel"].tolist()
            if len(panel) > 1:
                hits["base"] += [
                    abs(item["score"][item["rater"] == "base"].item() - one) <= limit for one in panel
                ]
                hits["(physicians)"] += [abs(one - other) <= limit for one, other in permutations(panel, 2)]
        for rater, own in hits.items():
            assert result.table.loc[(task, rater), "accuracy"] == approx(np.mean(own))
            assert result.cells.loc[rater, task].startswith(f"{np.mean(own):.0%} (")


def test_verdicts_are_those_of_compare_judges(rounds, result):
    for task, judges in ag.compare_judges(rounds, primary="tuned", by="task").items():
        for name, usual in judges.items():
            row = result.table.loc[task, name]
            assert (row["verdict"], row["difference_low"]) == (usual.verdict, approx(usual.difference.low))


def test_kappa_is_taken_after_rounding():
    rng = np.random.default_rng(0)
    first, second, judge = np.clip(rng.uniform(0, 10, 80) + rng.normal(0, 1, (3, 80)), 0, 10)
    table = ag.benchmark_table(matrix(first, second, judge, scale="interval 0..10", judges="C")).table.loc[
        "all"
    ]

    def qwk(one, other):
        return cohen_kappa_score(np.rint(one), np.rint(other), labels=range(11), weights="quadratic")

    assert table["kappa_rounded"].tolist() == approx(
        [qwk(np.r_[judge, judge], np.r_[first, second]), qwk(first, second)]
    )


def test_a_judge_that_gains_accuracy_by_collapsing_is_flagged():
    first, second = [4] * 16 + [0, 1, 2, 5], [4] * 14 + [2, 5, 0, 1, 4, 5]
    base, tuned = [2] * 6 + [4] * 10 + [0, 1, 2, 5], [4] * 20
    ratings = matrix(first, second, base, tuned, scale="0..5", judges=["C", "D"])
    result = ag.benchmark_table(ratings, baseline="C")
    assert result.table.loc["all", "opposite"].to_dict() == {"C": False, "D": True, "(physicians)": False}
    assert result.cells.loc["D", "all"] == "85% (.00) †"
    assert not ag.benchmark_table(ratings).table["opposite"].any()


def test_tuned_cases_leave_every_row(rounds):
    task = rounds.select(task="cpc_bond")
    seen, rest = task.cases[:40], task.cases[40:]
    result = ag.benchmark_table(tuned_on(task, "tuned", seen))
    pd.testing.assert_frame_equal(result.table, ag.benchmark_table(task.select(cases=rest)).table)
    assert noted(result.notes[:1], "tuned", 40).is_warning


def test_gaps_in_the_table_are_explained():
    nothing = [np.nan] * 3
    table = pd.DataFrame(
        {"item": range(6), "task": list("xxxyyy"), "A": [1, 2, 3] * 2, "B": [1, 2, 4, *nothing]}
    )
    table = table.assign(early=[1, 2, 3, *nothing], late=[*nothing, 1, 2, 3])
    result = ag.benchmark_table(
        ag.rater_matrix(table, raters=["A", "B", "early", "late"], judges=["early", "late"], scale="0..5")
    )
    assert (result.cells != "").to_numpy().tolist() == [[True, False], [False, True], [True, False]]
    assert noted(result, "no-scores", "x", "late")
    assert noted(result, "no-baseline", "y")


def test_tolerances_can_be_declared(rounds):
    result = ag.benchmark_table(rounds, [], tolerance={"r_idea": 2})
    assert result.table["tolerance"].droplevel("rater")[["r_idea", "cpc_bond"]].tolist() == [
        "within 2 points",
        "within 1 point",
    ]
    with pytest.raises(ag.RatingsError, match="'r_idea'"):
        ag.benchmark_table(rounds, tolerance={"ridea": 2})
    with pytest.raises(ag.RatingsError, match="baseline='x'"):
        ag.benchmark_table(rounds, baseline="x")
