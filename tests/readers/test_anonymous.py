"""Raters that are not identified."""

import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from tests.readers.helpers import column_of, refusal

TABLE = ag.simulate_panel(
    n_cases=12, physicians=3, judges={"gpt": ag.SimulatedRater()}, rng=1
).ratings.to_frame()


def anonymous(table):
    return ag.rater_matrix(table.drop(columns="role"), anonymous=True, judges="gpt", scale="0..5")


SHUFFLED, SORTED = anonymous(TABLE.sample(frac=1, random_state=0)), anonymous(TABLE.sort_values("score"))


@pytest.mark.parametrize(
    "statistic",
    [
        *(
            ag.cohen_kappa,
            ag.qwk,
            ag.icc,
            ag.fleiss_kappa,
            ag.krippendorff_alpha,
            ag.gwet_ac,
            ag.percent_agreement,
        ),
        lambda ratings: ag.compare_judge(ratings, "gpt").difference,
        lambda ratings: ag.variance_components(ratings)["item"],
    ],
)
def test_the_order_of_an_items_ratings_changes_nothing(statistic):
    first, second = statistic(SHUFFLED), statistic(SORTED)
    assert (first.value, first.low, first.high) == approx((second.value, second.low, second.high))


def test_the_icc_is_the_one_way_form():
    assert ag.icc(SORTED).value == approx(ag.icc(ag.rater_matrix(TABLE), form="1,1").value)


@pytest.mark.parametrize(
    "statistic",
    [
        *(ag.pairwise, ag.correlation, ag.kendall_w, ag.mean_difference, ag.total_scores, ag.fit_rater_model),
        lambda ratings: ag.icc(ratings, form="C,1"),
        lambda ratings: ag.variance_components(ratings, facets=True),
    ],
)
def test_the_rest_say_what_they_lack(statistic):
    assert "needs to know who gave each rating" in refusal(statistic, SORTED)


def test_a_report_gives_a_verdict_and_says_why_there_is_no_model():
    report = ag.report(SORTED, fit=True)
    assert (
        report.to_frame()["verdict"].tolist() == ag.report(SHUFFLED, fit=False).to_frame()["verdict"].tolist()
    )
    assert "who gave each rating" in str(report.to_dict())
    assert "Do not cite" not in repr(report)


def test_they_stay_anonymous(tmp_path):
    SORTED.save(tmp_path / "saved.nc")
    for again in (
        ag.read_ratings(tmp_path / "saved.nc"),
        ag.rater_matrix(SORTED.to_frame()),
        ag.concat([SORTED]),
    ):
        assert "who gave each rating" in refusal(ag.pairwise, again)


@pytest.mark.parametrize("cells", [["[4, 5, 3]", "[2]"], ["4;5;3", "2"], ["4,5,3", "2"], [[4, 5, 3], [2]]])
def test_a_cell_may_list_them_beside_a_judge(cells):
    ratings = ag.rater_matrix(
        pd.DataFrame({"crowd": cells, "j": [1, 2]}), score="crowd", anonymous=True, judges="j"
    )
    assert [column_of(ratings, name) for name in (*ratings.panel, "j")] == [[4, 2], [5], [3], [1, 2]]


def test_a_judges_file_does_not_join_them(save):
    paths = [save("id,score\n1,1\n1,2\n2,2\n", "crowd.csv"), save("id,score\n1,1\n2,2\n", "gpt.csv")]
    ratings = ag.read_ratings(paths, anonymous=True)
    assert (len(ratings.panel), ratings.judges) == (2, ("gpt",))


def test_counts_keep_an_unused_category_and_a_judge_beside_them(read):
    ratings = read("id,low,mid,high,j\n1,2,1,,mid\n2,0,2,0,\n", categories="low,mid,high", judges="j")
    assert (ratings.scale.levels, column_of(ratings, "j")) == (("low", "mid", "high"), ["mid"])
    assert column_of(ratings, "unnamed 3") == ["mid"]
