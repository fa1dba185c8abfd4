"""Every table gives the verdict of `compare_judge`, and corrects for the design as it does."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.bayes import prepare
from agreement.core import with_code

RATERS = ["Ann", "Raj", "judge"]


def scores(n_items=400, shift=0.0, noise=0.3, seed=0):
    rng = np.random.default_rng(seed)
    quality = rng.normal(2.5, 1.1, n_items)
    columns = {name: quality + rng.normal(0, 0.6, n_items) for name in RATERS[:2]}
    columns["judge"] = quality + shift + rng.normal(0, noise, n_items)
    return pd.DataFrame(columns).round().clip(0, 5).assign(item=range(n_items))


def read(table, scale="0..5", **keywords):
    return ag.rater_matrix(table, item="item", raters=RATERS, judges="judge", scale=scale, **keywords)


def test_the_table_by_task_has_the_verdict_with_its_reason_and_cautions():
    ratings = read(scores(shift=-0.55))
    wanted, result = ag.compare_judge(ratings, "judge"), ag.benchmark_table(ratings)
    row = result.table.loc["all", "judge"]
    assert (row["verdict"], row["agreement_verdict"]) == ("inferior", "non-inferior")
    assert (row["reason"], row["cautions"]) == (wanted.reason, wanted.to_frame()["cautions"].item())
    assert with_code(result.notes, "biased")


def test_the_physicians_row_is_weighted_where_second_reads_were_selective():
    table = scores(1500, noise=0.6)
    again = (table["Ann"] != table["judge"]) | (table["item"] % 10 == 0)
    ratings = read(table.assign(Raj=table["Raj"].where(again)))
    result = ag.benchmark_table(ratings)
    assert result.table.loc[("all", "(physicians)"), "kappa"] == approx(
        ag.compare_judge(ratings, "judge").panel.value
    )
    assert with_code(result.notes, "selection-weights")
    study = prepare(ratings)
    assert study.n_items == again.sum()
    agrees = (table["Ann"] == table["judge"]).loc[study.item_ids.astype(int)]
    assert np.average(agrees, weights=study.weight) == approx(
        (table["Ann"] == table["judge"]).mean(), abs=0.01
    )


def test_a_judge_that_knows_only_each_criterions_usual_answer_does_not_clear_the_floor():
    rng, criterion = np.random.default_rng(0), np.tile(np.arange(20), 60)
    usual = criterion % 2
    table = pd.DataFrame({"item": np.arange(1200) // 20, "criterion": criterion.astype(str), "judge": usual})
    truth = usual ^ (rng.random(1200) < 0.1)
    table = table.assign(**{name: truth ^ (rng.random(1200) < 0.1) for name in RATERS[:2]})
    result = ag.meta_evaluation(read(table, "0..1"), "judge", margin=0.05)
    row = result.table.iloc[-1]
    assert row["difference_low"] > -0.05
    assert row["verdict"] == "inconclusive"
    assert row["reason"] in result.cite()
    assert (
        ag.meta_evaluation(read(table.assign(judge=truth), "0..1"), "judge").table["verdict"].item()
        == "clears"
    )


def test_the_calibration_table_counts_failed_calls_against_a_version():
    table = scores(noise=0.5)
    given = table[["item"]].assign(score=table["judge"].where(table["item"] % 4 > 0))
    given["reason"] = np.where(given["score"].isna(), "call failed", "")
    ratings = read(table).with_judge(given, "tuned")
    found = ag.calibration_table(ratings, "judge", ["tuned"])
    assert found["verdict"].tolist() == ["non-inferior", "inconclusive"]
    assert found.loc["tuned", "reason"] == ag.compare_judge(ratings, "tuned").reason


def test_a_stratum_that_no_one_read_twice_leaves_no_model_and_no_alt_test(tmp_path):
    table = scores(600)
    ratings = read(table.assign(Raj=table["Raj"].where(table["Ann"] < 3)))
    with pytest.raises(ag.RatingsError, match=r'305 items.*weight=""'):
        ag.alt_test(ratings, "judge", epsilon=0.2, scoring="accuracy")
    assert ag.benchmark_table(ratings).table["verdict"].isna().all()
    report = ag.report(ratings, fit=True)
    report.save(tmp_path / "report.md")
    why = report.to_dict()["analyses"]["all"]["why_no_model"]
    assert "305 items" in why
    assert why[1:30] in (tmp_path / "report.md").read_text()
