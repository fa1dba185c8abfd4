from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.core import with_code
from agreement.inference import group_means, take_sample, unweighted
from agreement.matrix import parts_of
from support.one_reference import weighted
from support.weights import Study
from tests.inference.test_weights import as_matrix, repeated, simulated, with_weights

R = Path(__file__).parent / "r"


def reweighted(ratings, change):
    """Change the weights, and keep every score."""
    parts = parts_of(ratings)
    attributes = {**parts.attributes, "weight": change(parts.attributes["weight"])}
    return ag.RaterMatrix(replace(parts, attributes=attributes))


def test_the_means_are_those_of_r_survey():
    table, values = pd.read_csv(R / "simulated.csv"), pd.read_csv(R / "values.csv", index_col=0)
    scores = table.drop(columns="weight").assign(item=table.index, system="A")
    plain = ag.rater_matrix(scores, raters=["physician", "judge"], judges="judge", scale="interval -9..9")
    ratings = weighted(plain, table["weight"].to_numpy()[parts_of(plain).items.astype(int)])
    row = ag.system_scores(ratings, by="system", judge="judge").loc["A"]
    assert [row["physicians"], row["value"]] == approx(values["value"].tolist())
    assert [row["judge"], row["n_graded"]] == approx([table["judge"].mean(), table["weight"].count()])

    sample = take_sample(parts_of(ratings), np.flatnonzero(parts_of(ratings).roles == "panel"))
    (mean,) = group_means(sample, sample, [np.ones(sample.n_units, bool)])
    error = np.sqrt(mean.shifts @ mean.shifts * (1 - 1 / sample.n_cases))
    assert error == approx(values.loc["weighted", "standard_error"])


def test_a_declared_design_is_not_doubted_and_wrong_weights_are():
    ratings = Study(500).ratings(0)

    def codes(ratings):
        return {note.code for note in ag.system_scores(ratings, by="system", judge="judge").notes}

    assert not codes(ratings) & {"selection", "weights-misfit", "random-subset", "drawn-not-graded"}
    assert "selection-weights" in codes(ag.RaterMatrix(replace(parts_of(ratings), weight=None)))
    assert "selection" in codes(ag.RaterMatrix(unweighted(parts_of(ratings))))
    assert "weights-misfit" in codes(reweighted(ratings, lambda weights: 1 / weights))
    assert "drawn-not-graded" in codes(reweighted(ratings, lambda weights: np.nan_to_num(weights, nan=14)))


def test_equal_weights_on_a_subset_change_nothing():
    ratings = reweighted(Study(100).ratings(0), lambda weights: 0 * weights + 5)
    plain = ag.RaterMatrix(unweighted(parts_of(ratings)))
    for analyse in (
        lambda one: ag.system_scores(one, by="system", judge="judge"),
        lambda one: ag.self_preference(one, {"judge": "B"}),
    ):
        pd.testing.assert_frame_equal(analyse(ratings).to_frame(), analyse(plain).to_frame())


@pytest.mark.parametrize("none", [0, np.nan])
def test_physicians_scores_with_no_weight_are_left_out_and_counted(none):
    ratings = reweighted(Study(100).ratings(0), lambda weights: np.where(weights > 10, none, weights))
    result = ag.system_scores(ratings, by="system", judge="judge")
    assert result["n_graded"].sum() == (parts_of(ratings).attributes["weight"] > 0).sum()
    assert result["n_items"].sum() == 200
    assert with_code(result.notes, "unsampled")


def test_there_is_no_worst_at_k_where_a_prompts_responses_were_drawn_separately():
    table, weights = simulated(20)
    whole, apart = (
        ag.rubric_scores(with_weights(table, one, "rubric"))
        for one in (weights, table["item"].to_numpy() % 3)
    )
    assert (whole.worst_at_k.empty, apart.worst_at_k.empty) == (False, True)
    assert with_code(apart.notes, "no-worst-at-k")
    with pytest.raises(ag.RatingsError, match="unequal chances"):
        ag.rubric_scores(with_weights(table, table["item"].to_numpy() % 3, "rubric"), k=2)
    assert apart.losses["value"].to_numpy() == approx(1 - apart.scores["value"].to_numpy())


def test_prompts_that_were_not_drawn_leave_worst_at_k_as_it_is():
    table, weights = simulated(20)
    drawn = table["case"] % 3 > 0
    among_all = ag.rubric_scores(with_weights(table, weights * drawn, "rubric"))
    alone = ag.rubric_scores(with_weights(table[drawn], weights, "rubric"))
    assert among_all.worst_at_k["value"].to_numpy() == approx(alone.worst_at_k["value"].to_numpy())
    assert len(alone.worst_at_k) > 2


def test_worst_at_k_allows_for_clusters_and_weights_together():
    table, weights = simulated(20)
    parts = parts_of(with_weights(table, weights, "rubric"))
    author = parts.items.astype(int)[parts.unit_item] % 6
    parts = replace(parts, attributes={**parts.attributes, "author": author.astype(float)}, cluster="author")
    worst = ag.rubric_scores(ag.RaterMatrix(parts), k=1)
    assert worst.worst_at_k["value"].to_numpy() == approx(worst.scores["value"].to_numpy())
    widths = [(one["high"] - one["low"]).to_numpy() for one in (worst.worst_at_k, worst.scores)]
    assert widths[0] == approx(widths[1], rel=0.2)


def test_totals_of_items_with_different_weights_are_refused():
    table, _ = simulated(20)
    ratings = with_weights(table, table["item"].to_numpy() % 3 + 1, "0..5")
    with pytest.raises(ag.RatingsError, match='weight=""'):
        ag.total_scores(ratings, across="item")


def test_a_generalizability_study_refuses_unequal_weights_only():
    table, weights = simulated(6)
    with pytest.raises(ag.RatingsError, match="unequal chances"):
        ag.variance_components(with_weights(table, weights, "0..5"), facets=True)
    found, wanted = (
        ag.variance_components(one, facets=True)["item"]
        for one in (with_weights(table, 0 * weights + 7, "0..5"), as_matrix(table, "0..5"))
    )
    assert [found.value, found.low] == approx([wanted.value, wanted.low])


def test_the_alt_test_counts_items_by_their_weights():
    table, weights = simulated()
    found, wanted, plain = (
        ag.alt_test(one, "j", epsilon=0.2, scoring="neg_rmse")
        for one in (
            with_weights(table, weights, "0..5"),
            repeated(table, weights, "0..5"),
            as_matrix(table, "0..5"),
        )
    )
    assert found.advantage_probability == approx(wanted.advantage_probability)
    assert abs(found.advantage_probability - plain.advantage_probability) > 0.03


def test_copies_of_an_item_within_its_case_do_not_pass_the_alt_test():
    table = simulated(12)[0]
    table = table.assign(case=table["item"])
    copies = pd.concat([table] * 20).assign(item=range(20 * len(table)))
    once, copied = (
        ag.alt_test(as_matrix(one, "0..5"), "j", epsilon=0.2, scoring="neg_rmse").to_frame()
        for one in (table, copies)
    )
    assert copied["p_value_by_case"].tolist() == approx(once["p_value"].tolist())
    assert copied["beaten"].tolist() == once["beaten"].tolist() != (copied["p_value"] < 0.005).tolist()
