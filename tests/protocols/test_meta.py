import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import agreement as ag
from agreement.inference import Options, Statistic, percentile_rank, take_sample
from agreement.matrix import parts_of
from support.exports import healthbench_meta_eval, write
from support.systems import tuned_on
from tests.helpers import noted
from tests.protocols import definitions


def labelled(seed, n_items=150, physicians=5, met=0.7, error=0.15, judge_error=0.15):
    rng, rows = np.random.default_rng(seed), []
    for item in range(n_items):
        category, truth = rng.integers(4), rng.random() < met
        graders = rng.choice(physicians, rng.integers(1, min(physicians, 4) + 1), replace=False)
        for rater, wrong in [("judge", judge_error), *((f"P{one}", error) for one in graders)]:
            rows.append(
                (
                    item,
                    item // 3,
                    f"t{category // 2}",
                    f"k{category}",
                    rater,
                    int(truth != (rng.random() < wrong)),
                )
            )
    return pd.DataFrame(rows, columns=["item", "case", "theme", "category", "rater", "score"])


def matrix_of(table, **keywords):
    return ag.rater_matrix(table, criterion="", scale="0..1", judges="judge", **keywords)


def assert_equals_the_definitions(result, table):
    groups = {**dict(list(table.groupby("theme"))), "(all)": table.assign(category="all")}
    assert set(result.table.index) == set(groups)
    for theme, rows in groups.items():
        expected = definitions.raters_f1(rows[["item", "category", "rater", "score"]].to_numpy(), "judge")
        place = definitions.percentile(expected, "judge")
        row = result.table.loc[theme]
        assert row["value"] == approx(expected.pop("judge", [np.nan])[0], nan_ok=True)
        assert row["percentile"] == approx(np.nan if place is None else place, nan_ok=True)
        own = result.physicians.loc[theme].dropna(subset="value")
        assert own["value"].to_dict() == approx({name: value for name, (value, _) in expected.items()})
        assert own["weight"].to_dict() == approx({name: weight for name, (_, weight) in expected.items()})


@settings(max_examples=25)
@given(
    st.integers(0, 999),
    st.integers(25, 200),
    st.integers(2, 7),
    st.sampled_from([0.5, 0.95]),
    st.sampled_from([0, 0.03, 0.2]),
)
def test_macro_f1_and_percentile_equal_the_definitions(seed, n_items, physicians, met, error):
    table = labelled(seed, n_items, physicians, met, error, error)
    assert_equals_the_definitions(ag.meta_evaluation(matrix_of(table, weight=""), "judge"), table)


def test_real_grades_with_one_grading_as_the_judge_and_the_others_as_the_panel(reference_data):
    real = pd.read_json(reference_data / "healthbench-regraded/criterion_grades.jsonl", lines=True).dropna(
        subset="grade"
    )
    table = pd.DataFrame(
        {
            "item": real["prompt_id"] + real["response_model"] + real["criterion_idx"].astype(str),
            "case": real["prompt_id"],
            "theme": real.groupby("prompt_id")["theme"].transform("first").fillna("none"),
            "category": np.where(real["points"] > 0, "reward", "penalty"),
            "rater": real["judge_model"] + real["variant"] + real["run_tag"],
            "score": real["grade"],
        }
    )
    table["rater"] = table["rater"].replace(table["rater"][0], "judge")
    table = table[table["item"].isin(table["item"][table["rater"] == "judge"])]
    result = ag.meta_evaluation(matrix_of(table, panel="*/*"), "judge")
    assert result.table.loc["(all)", "n_ranked"] > 3
    assert_equals_the_definitions(result, table)


def test_a_file_of_the_published_shape(tmp_path):
    ratings = ag.read_ratings(write(tmp_path / "meta.jsonl", healthbench_meta_eval(80, n_physicians=6)))
    labels = ratings.to_frame().drop_duplicates(["item", "criterion"])[["item", "criterion", "score"]]
    ratings = ratings.with_judge(labels, name="judge")
    result = ag.meta_evaluation(ratings, "judge")
    table = ratings.to_frame()
    assert_equals_the_definitions(result, table.assign(item=table["item"] + table["criterion"]))
    assert set(result.table["verdict"]) == {"clears"}
    for name in ("percentile", "floor", "difference"):
        low, value, high = (result.table[name + end] for end in ("_low", "", "_high"))
        assert ((low <= value) & (value <= high) & (low < high)).all()
    assert f"{result.table['difference_low'].iloc[-1]:.2f}" in result.cite()


def test_the_floor_is_the_packages_own_yardstick_where_items_have_two_physicians():
    ratings = ag.simulate_panel(scale="0..1", judges={"judge": ag.SimulatedRater()}).ratings
    row = ag.meta_evaluation(ratings, "judge").table.iloc[0]
    usual = ag.compare_judge(ratings, "judge", metric="macro_f1", margin=0.05)
    assert [row["floor"], row["difference"]] == approx([usual.panel.value, usual.difference.value])
    assert row["difference_low"] == approx(usual.difference.low, abs=0.01)


def test_one_more_physician_is_level_with_the_floor_and_needs_a_margin():
    ratings = matrix_of(labelled(0, n_items=6000))
    assert set(ag.meta_evaluation(ratings, "judge").table["verdict"]) == {"inconclusive"}
    assert set(ag.meta_evaluation(ratings, "judge", margin=0.05).table["verdict"]) == {"clears"}


def test_a_judge_that_always_says_met_has_no_macro_f1_and_is_below_the_floor():
    table = labelled(0, n_items=400)
    table.loc[table["rater"] == "judge", "score"] = 1
    result = ag.meta_evaluation(matrix_of(table), "judge")
    assert result.table[["value", "percentile"]].isna().all(axis=None)
    assert set(result.table["verdict"]) == {"below"}
    assert noted(result, "one-label")


def test_single_physicians_give_no_floor():
    table = labelled(0).groupby("item").head(2)
    result = ag.meta_evaluation(matrix_of(table), "judge")
    assert result.table["verdict"].isna().all()
    assert result.physicians.empty
    assert result.cite().count("% CI") == 1


def test_repeated_runs_are_averaged_as_pairs():
    once = labelled(0).assign(run=1)
    twice = pd.concat([once, once[once["rater"] == "judge"].assign(run=2)])
    pd.testing.assert_frame_equal(
        *(ag.meta_evaluation(matrix_of(one), "judge").table for one in (once, twice))
    )


def test_tuned_cases_are_left_out():
    table = labelled(0)
    result = ag.meta_evaluation(tuned_on(matrix_of(table), "judge", range(10)), "judge")
    assert_equals_the_definitions(result, table[table["case"] >= 10])
    assert noted(result, "tuned", 10, 30, "judge")


def test_bad_input_is_refused():
    with pytest.raises(ag.RatingsError, match=r"0\.\.5.*compare_judge"):
        ag.meta_evaluation(ag.simulate_panel(judges={"j": ag.SimulatedRater()}).ratings, "j")
    with pytest.raises(ag.RatingsError, match="margin=5"):
        ag.meta_evaluation(matrix_of(labelled(0)), "judge", margin=5)


def test_the_percentile_covers_the_true_rank_when_physicians_have_few_labels():
    # The judge errs a little less than every physician, but their observed macro-F1 scatter on both sides of it.
    rows = [
        ag.meta_evaluation(
            ag.rater_matrix(labelled(seed, 600, 20, judge_error=0.13).drop(columns="theme"), judges="judge"),
            "judge",
        ).table.iloc[0]
        for seed in range(10)
    ]
    assert np.mean([row["percentile"] for row in rows]) < 80
    assert sum(row["percentile_high"] == 100 for row in rows) >= 9


def test_the_sentence_sets_the_floor_beside_the_judge_on_the_same_items():
    table = labelled(0, 300).drop(columns="theme")
    doubly = table[table.groupby("item")["rater"].transform("size") > 2]
    whole, part = (
        ag.meta_evaluation(ag.rater_matrix(one, judges="judge"), "judge") for one in (table, doubly)
    )
    assert whole.table["on_floor_items"].tolist() == approx(part.table["value"].tolist())
    assert f" {doubly['item'].nunique()} " in whole.cite()


@pytest.mark.parametrize("name", ["judge", "pooled", "counts once"])
def test_failed_calls_are_noted_whatever_the_judge_is_called(name):
    ratings = ag.simulate_panel(
        n_cases=10, scale="0..1", judges={name: ag.SimulatedRater(failure_rate=0.2)}
    ).ratings
    scores = ratings.select(raters=name).to_frame()["score"]
    (note,) = [note for note in ag.meta_evaluation(ratings, name).notes if note.code == "missing-scores"]
    assert f"{name}, {scores.isna().sum()} of {len(scores)} failed" in note


def test_a_percentile_has_no_interval_without_valid_resamples():
    sample = take_sample(parts_of(ag.simulate_panel().ratings), np.arange(2))

    def only_for_these_cases(sample):
        def evaluate(totals):
            return np.where((totals == 1).all(axis=1, keepdims=True), [0.1, -0.1], np.nan)

        return Statistic(sample=sample, sums=np.eye(sample.n_cases), evaluate=evaluate)

    found = percentile_rank(only_for_these_cases, sample, Options(n_resamples=50))
    assert found.value == 50
    assert np.isnan([found.low, found.high]).all()
