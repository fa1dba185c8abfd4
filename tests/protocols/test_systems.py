import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pytest import approx
from scipy import stats

import agreement as ag
from support.systems import DESIGNS, TARGET, Design, one_grader, simulate, tuned_on
from tests.helpers import noted
from tests.protocols.ppi_py.samples import SAMPLES, draw

PPI_PY = json.loads((Path(__file__).parent / "ppi_py/values.json").read_text())
BOUNDS = ["value", "low", "high"]


def table_of(physician, judged, rest, system="A"):
    judge = np.r_[judged, rest]
    table = pd.DataFrame({"Ann": pd.Series(physician, dtype=float), "judge": pd.Series(judge, dtype=float)})
    return table.assign(item=[f"{system}{index}" for index in table.index], system=system)


def corrected(table, scale="0..5", as_graded=False, **keywords):
    ratings = ag.rater_matrix(
        table,
        item="item",
        raters=["Ann", "judge"],
        judges="judge",
        scale=scale,
        weight="" if as_graded else None,
    )
    return ag.system_scores(ratings, by="system", judge="judge", **keywords)


def again(table, **keywords):
    read = ag.rater_matrix if table["rater"].nunique() > 1 else one_grader
    return read(table, **{"scale": "0..5"} | keywords)


@pytest.fixture(scope="module")
def against_ppi_py():
    return corrected(pd.concat(table_of(*draw(name), name) for name in SAMPLES))


@pytest.mark.parametrize("name", SAMPLES)
def test_the_mean_is_ppi_pys_at_the_same_weight(against_ppi_py, name):
    weights, means = np.array([(float(at), mean) for at, mean in PPI_PY[name]["mean at weight"].items()]).T
    assert np.diff(means, 2) == approx(0, abs=1e-12)  # linear in the weight, so interpolation is exact
    row = against_ppi_py.loc[name]
    assert 0 < row["weight"] < 1
    assert row["value"] == approx(np.interp(row["weight"], weights, means), abs=1e-10)


@pytest.mark.parametrize("name", list(SAMPLES)[:3])
def test_the_interval_is_ppi_pys_in_large_independent_samples(name):
    row = corrected(table_of(*draw(name)), f"0..{SAMPLES[name][2]}").iloc[0]
    low, high = PPI_PY[name]["interval"]
    assert [row["low"], row["high"]] == approx([low, high], abs=0.03 * (high - low))


@pytest.mark.parametrize("name", ["binary, 12 of 40 x 5", "binary, 12 of 50, same cases", "0-5, 12 of 100"])
def test_twelve_labels_cover_and_a_good_judge_narrows_the_interval(name):
    coverage, width = simulate(DESIGNS[name], 400)
    assert coverage[0].min() >= TARGET
    assert (width[0] < 0.95 * width[1]).all()


def test_physicians_alone_give_the_t_interval_in_large_samples_and_the_paired_one_for_differences():
    rng = np.random.default_rng(0)
    first = rng.normal(50, 10, 2000)
    second = first + rng.normal(1, 2, 2000)
    table = pd.DataFrame({"item": range(4000), "case": [*range(2000)] * 2, "rater": "Ann"})
    ratings = again(
        table.assign(system=np.repeat(["A", "B"], 2000), score=np.r_[first, second]), scale="interval 0..100"
    )
    scores = ag.system_scores(ratings, by="system")
    assert scores.loc["A", ["low", "high"]].tolist() == approx(
        stats.ttest_1samp(first, 0).confidence_interval(), abs=0.01
    )
    paired = stats.ttest_rel(first, second).confidence_interval()
    assert scores.differences.loc[("A", "B"), ["low", "high"]].tolist() == approx(paired, abs=0.002)


def test_labels_that_all_agree_give_wilsons_interval():
    table = pd.DataFrame({"item": range(12), "rater": "Ann", "system": "A", "score": 1})
    row = ag.system_scores(again(table, scale="0..1"), by="system").iloc[0]
    assert [row["low"], row["high"]] == approx(stats.binomtest(12, 12).proportion_ci(method="wilson"))


def test_copies_of_an_item_within_its_case_add_no_certainty():
    table = Design(top=5, cases=60, graded=(15, 15)).ratings().to_frame()
    copies = pd.concat(table.assign(item=table["item"] + f"-{copy}") for copy in range(10))
    once, tenfold = (ag.system_scores(again(one), by="system", judge="judge") for one in (table, copies))
    assert (tenfold["high"] - tenfold["low"]).tolist() == approx(
        (once["high"] - once["low"]).tolist(), rel=0.1
    )


def test_a_partial_judge_reverses_a_conclusion():
    design = Design(top=5, cases=400, graded=(100, 100), favour=0.8)
    scores = ag.system_scores(design.ratings(), by="system", judge="judge")
    assert ((scores["low"] < design.truth()) & (design.truth() < scores["high"])).all()
    assert (scores["rank"].tolist(), scores["judge_rank"].tolist()) == ([1, 2], [2, 1])
    gap = scores.differences.iloc[0]
    assert (gap["conclusion"], gap["judge_conclusion"], gap["survives"]) == (
        "first higher",
        "second higher",
        False,
    )
    assert gap["distortion_high"] < 0
    assert scores.ranking_survives is False
    assert scores.differences["fate"].item() == "reversed"
    assert "(1 reversed)" in scores.cite()
    assert noted(scores, "random-subset") in repr(scores)
    assert not any(note.startswith("Warning") for note in scores.notes)
    assert pickle.loads(pickle.dumps(scores)).differences.equals(scores.differences)
    fair = ag.system_scores(
        Design(top=5, cases=400, graded=(100, 100), favour=0).ratings(), by="system", judge="judge"
    )
    assert fair.ranking_survives
    assert fair.differences["survives"].all()


def test_a_judge_that_adds_nothing_leaves_the_physicians_mean():
    physician = [0, 1, 2, 3, 4, 5] * 3
    for judged, rest in [([4] * 18, [4] * 30), (physician[::-1], [0] * 30), (physician, [])]:
        row = corrected(table_of(physician, judged, rest)).iloc[0]
        assert row["weight"] == 0
        assert row[BOUNDS].tolist() == approx(
            row[["physicians", "physicians_low", "physicians_high"]].tolist()
        )


def test_labels_count_where_the_judge_failed():
    row = corrected(table_of([5, 5, 0, 1, 2, 3], [np.nan, np.nan, 0, 1, 2, 3], [0, 3] * 5)).iloc[0]
    assert row[["value", "n_graded", "n_items"]].tolist() == approx([16 / 6, 6, 16])


def test_a_corrected_mean_stays_on_the_scale_and_keeps_its_width():
    scores = corrected(table_of([1] * 11 + [0], [1] * 6 + [0] * 6, [1] * 100), "0..1")
    assert scores.loc["A", "low"] < 0.8 < scores.loc["A", "value"] <= scores.loc["A", "high"] <= 1
    scores = corrected(table_of([5] * 8 + [3] * 4, [2] * 8 + [0] * 4, [5] * 100), as_graded=True)
    assert scores.loc["A", "low"] < scores.loc["A", "value"] == 5
    assert noted(scores, "clipped", "A")


def test_a_group_with_no_labels_is_not_corrected():
    scores = corrected(pd.concat([table_of(*draw("0-5, few labels")), table_of([], [], [3, 4, 5], "B")]))
    assert scores.loc["B", BOUNDS].isna().all()
    assert scores.loc["B", "judge"] == 4
    assert scores.ranking_survives is None
    assert noted(scores, "no-correction", "B")


def test_no_score_is_given_if_physicians_graded_only_what_the_judge_scored_low():
    table = Design(top=5, graded=(100, 100)).ratings().to_frame()
    low = table["item"].isin(table.query("rater == 'judge' and score < 3")["item"])
    ratings = again(table[low | (table["rater"] == "judge")])
    for judge in ("judge", None):
        scores = ag.system_scores(ratings, by="system", judge=judge)
        assert scores[BOUNDS].isna().all(axis=None)
        assert scores.differences["value"].isna().all()
        assert scores.notes[0].code == "ungraded-stratum"
    assert ag.system_scores(ratings, by="system", judge="judge")["judge_low"].notna().all()
    assert ag.self_preference(ratings, {"judge": "A"})["claim"].item() == "cannot tell"
    with pytest.raises(ag.RatingsError, match=r'judge.*weight=""'):
        ag.meta_evaluation(flagged_only(table), "judge")


def flagged_only(table):
    table = table.assign(score=1 * (table["score"] > 2))
    flagged = table["item"].isin(table.query("rater == 'judge' and score == 1")["item"])
    return again(table[flagged | (table["rater"] == "judge")], scale="0..1")


def test_the_judges_scores_on_tuned_cases_are_left_out_and_the_physicians_kept():
    ratings = Design(top=5, graded=(40, 40)).ratings()
    scores = ag.system_scores(tuned_on(ratings, "judge", range(20)), by="system", judge="judge")
    table = ratings.to_frame()
    rest = again(table[(table["rater"] != "judge") | (table["case"].astype(int) >= 20)])
    pd.testing.assert_frame_equal(
        scores.to_frame(), ag.system_scores(rest, by="system", judge="judge").to_frame()
    )
    assert scores["n_graded"].tolist() == [40, 40]
    assert noted(scores.notes[:1], "tuned", 20)


def conditions():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"case": np.repeat(range(30), 3), "shown": [50, 25, 100] * 30, "rater": "Ann"})
    table["score"] = np.repeat(rng.normal(40, 10, 30), 3) + 0.1 * table["shown"] + rng.normal(0, 1, 90)
    return table.assign(item=range(90), stage=["middle", "early", "late"] * 30)


def test_ordered_conditions_have_a_slope_with_a_paired_interval():
    table = conditions()
    ratings = again(table, scale="interval 0..100")
    scores = ag.system_scores(ratings, by="shown", order=[25, 50, 100])
    slopes = [np.polyfit(rows["shown"], rows["score"], 1)[0] for _, rows in table.groupby("case")]
    assert scores.index.tolist() == [25, 50, 100]
    assert scores.trend.loc["physicians", "value"] == approx(np.mean(slopes))
    assert scores.trend.loc["physicians", "low"] < stats.ttest_1samp(slopes, 0).confidence_interval().low
    assert scores.trend.loc["physicians", "low"] > 0.08
    steps = ag.system_scores(ratings, by="stage", order=["early", "middle", "late"])
    assert steps.trend["value"].item() == approx((steps["value"]["late"] - steps["value"]["early"]) / 2)


def test_further_names_split_the_analysis():
    table = Design(top=5, graded=(40, 40)).ratings().to_frame()
    ratings = again(table.assign(task=np.where(table["case"].astype(int) < 50, "x", "y")))
    both = ag.system_scores(ratings, by=["system", "task"], judge="judge")
    alone = ag.system_scores(ratings.select(task="y"), by="system", judge="judge")
    pd.testing.assert_frame_equal(both.xs("y", level="task"), alone.to_frame())
    assert both.differences.index.tolist() == [("A", "B", "x"), ("A", "B", "y")]
    with pytest.raises(ag.RatingsError, match=r"by=\['system', 'task'\]"):
        ag.system_scores(ratings, by="system")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"by": "stages"}, "'stages'.*'stage'"),
        ({"by": None}, "by=None"),
        ({"by": "stage", "judge": "gpt"}, "rater 'gpt'"),
        ({"by": "stage", "order": ["early", "late"]}, "order=.*early, late"),
        ({"by": "stage", "control": ["early", "late"]}, "control=.*'early', 'late'"),
        ({"by": "stage", "confidence_level": 95}, "give 0.95"),
    ],
)
def test_bad_choices_are_refused(keywords, message):
    with pytest.raises(ag.RatingsError, match=message):
        ag.system_scores(again(conditions(), scale="interval 0..100"), **keywords)


def test_a_condition_shown_only_for_easy_cases_is_compared_on_those():
    ease = np.repeat(np.arange(1, 5), 10)
    table = pd.concat(
        [
            pd.DataFrame({"case": range(40), "shown": "text", "score": ease + np.arange(40) % 2}),
            pd.DataFrame({"case": range(40), "shown": "video", "score": ease})[20:],
        ]
    ).assign(item=range(60), rater="Ann")
    scores = ag.system_scores(one_grader(table, scale="0..5"), by="shown", order=["text", "video"])
    assert scores["value"].tolist() == approx([3, 3.5])
    assert scores.differences.loc[("text", "video"), ["value", "shared_cases"]].tolist() == approx([0.5, 20])
    assert scores.trend["value"].tolist() == approx([-0.5])
    assert noted(scores, "paired", 20, 20, "text", "video")

    apart = one_grader(table[(table["shown"] == "video") | (table["case"] < 22)], scale="0..5")
    assert ag.system_scores(apart, by="shown").notes[0].code == "unpaired"


def test_a_system_that_no_physician_graded_keeps_its_raw_rank():
    tables = [table_of([3, 4, 3], [3, 4, 4], [4], "A"), table_of([1, 2, 1], [1, 2, 2], [2], "B")]
    scores = corrected(pd.concat([*tables, table_of([], [], [5, 5], "C")]))
    assert scores["judge_rank"].to_dict() == {"A": 2, "B": 3, "C": 1}
    assert scores.ranking_survives is None
    assert corrected(pd.concat(tables)).ranking_survives is True


def test_the_plot_draws_each_systems_interval():
    scores = ag.system_scores(Design(top=5).ratings(), by="system", judge="judge")
    drawn = scores.plot(Figure().subplots()).collections[0].get_segments()
    assert [line[:, 0].tolist() for line in drawn] == scores[["low", "high"]].to_numpy().tolist()


def test_many_groups_are_compared_with_a_control_only_and_where_it_has_scores():
    table = pd.MultiIndex.from_product([range(6), range(41)], names=["case", "system"]).to_frame(index=False)
    table = table.assign(item=table.index, rater="Ann", score=table.index % 5, theme=table["case"] % 2)
    ratings = ag.rater_matrix(table.query("system > 0 or theme == 0"), scale="0..4")
    every_pair = ag.system_scores(ratings, by="system")
    assert every_pair.differences.empty
    assert "no-differences" in [note.code for note in every_pair.notes]
    controlled = ag.system_scores(ratings, by=["system", "theme"], control=0)
    assert list(controlled.differences.index) == [(system, 0, 0) for system in range(1, 41)]
    assert "no-control" in [note.code for note in controlled.notes]
