"""`preference_scores` against choix, statsmodels and planted truths."""

import choix
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.special import logit
from scipy.stats import binomtest
from scipy.stats import t as student

import agreement as ag
from support.votes import MIRROR, read, votes
from tests.helpers import noted

WON = {"a": 1.0, "tie": 0.5, "b": 0.0}


def physicians(table):
    return table[table["rater"] != "judge"].reset_index(drop=True)


def by_statsmodels(table, length=False, weights=None, **fitting):
    """Return the strengths in the order of the names, then the position term, then any length term."""
    sides = [pd.get_dummies(table[side], dtype=float) for side in ("model_a", "model_b")]
    design = sides[0].sub(sides[1], fill_value=0).to_numpy()
    terms = [np.ones(len(table)), *([np.log2(table["length_a"] / table["length_b"])] if length else [])]
    columns = np.column_stack([design[:, :-1] - design[:, -1:], *terms])
    model = sm.GLM(table["score"].map(WON), columns, sm.families.Binomial(), var_weights=weights)
    fit = model.fit(tol=1e-12, **fitting)
    return np.insert(fit.params.to_numpy(), design.shape[1] - 1, -fit.params[: design.shape[1] - 1].sum())


def listed_votes(*rows):
    table = pd.DataFrame([row.split() for row in rows], columns=["model_a", "model_b", "score"])
    return read(table.assign(item=range(len(table))))


@settings(max_examples=8, deadline=None)
@given(st.integers(0, 9999), st.integers(2, 6))
def test_strengths_are_choixs_and_statsmodels(seed, n_systems):
    table = physicians(votes(seed, 30, n_systems)).sample(frac=0.8, random_state=seed)
    found = ag.preference_scores(read(table, weight=""))
    strengths = found.strengths.sort_index()

    # Every vote counts twice, so that a tie can count once each way.
    games = [
        game
        for a, b, vote in zip(
            *(table[side].str[1].astype(int) for side in ("model_a", "model_b")), table["score"], strict=True
        )
        for game in {"a": [(a, b)] * 2, "b": [(b, a)] * 2, "tie": [(a, b), (b, a)]}[vote]
    ]
    assert strengths["unadjusted"].tolist() == approx(
        choix.ilsr_pairwise(n_systems, games, tol=1e-10), abs=1e-6
    )
    assert strengths["value"].tolist() == approx(by_statsmodels(table)[:-1], abs=1e-6)
    with_length = [*strengths["at_equal_length"], found.position_bias.value, found.length_bias.value]
    assert with_length == approx(by_statsmodels(table, length=True), abs=1e-6)
    for system, row in strengths.iterrows():
        first, second = (table.loc[table[side] == system, "score"] for side in ("model_a", "model_b"))
        own = pd.concat([first, second.map(MIRROR)])
        assert (row["net_wins"], row["n_votes"]) == approx((2 * own.map(WON).mean() - 1, len(own)))


def test_the_interval_is_the_jackknife_of_one_step_refits():
    table = physicians(votes(5, 40)).drop(columns=["length_a", "length_b"])
    start = np.delete(by_statsmodels(table), 2)
    steps = np.array(
        [
            by_statsmodels(table[table["item"] != case], start_params=start, maxiter=1)
            for case in table["item"].unique()
        ]
    )
    found = ag.preference_scores(read(table))
    strengths = found.strengths.sort_index()
    halves = [*(strengths["high"] - strengths["value"]), found.position_bias.high - found.position_bias.value]
    assert halves == approx(student.ppf(0.975, 39) * np.sqrt(39 * steps.var(axis=0)), rel=1e-6)


def test_sampling_weights_are_statsmodels():
    table = physicians(votes(6))
    table["w"] = 1 + table["item"].str[1:].astype(int) % 4
    found = ag.preference_scores(read(table, weight="w"))
    assert found.strengths["value"].sort_index().tolist() == approx(
        by_statsmodels(table, weights=table["w"])[:-1]
    )


def test_clusters_that_hold_the_cases_take_their_place():
    table = physicians(votes(7, 8))
    copies = pd.concat([table.assign(site=table["item"], item=table["item"] + copy) for copy in "xyz"])
    once, clustered, naive = (
        ag.preference_scores(one).strengths.eval("high - low").to_numpy()
        for one in (read(table), read(copies, cluster="site"), read(copies, cluster=""))
    )
    assert clustered == approx(once, rel=0.15)
    assert (naive < 0.65 * once).all()


def test_a_judges_planted_faults_are_found():
    ratings = read(votes(8, 250, position=1.0, own=2.5))
    found = ag.preference_scores(ratings, "judge", own="s0")
    assert found.position_bias.low > 0
    assert found.position_difference.low > 0
    assert found.length_difference.low < 0 < found.length_difference.high
    assert found.own_preference.low > 0
    assert found.against_physicians.loc["s0", "low"] > 0
    theirs = ag.preference_scores(ratings).strengths["value"]
    assert found.against_physicians["value"].to_dict() == approx(
        (found.strengths["value"] - theirs).to_dict()
    )


def test_a_decisive_judge_does_not_favour_its_strong_model():
    found = ag.preference_scores(read(votes(9, 400, noise=0.1)), "judge", own="s0")
    assert found.against_physicians.loc["s0", "low"] > 0
    assert found.own_preference.low < 0 < found.own_preference.high
    assert (found.leader, found.ranking_survives, found.fates) == ("s0", True, {"holds": 3})
    assert found.strengths[["best_rank", "worst_rank"]].to_numpy().tolist() == [[1, 1], [2, 2], [3, 3]]


def test_a_leaderboard_that_the_physicians_reverse():
    found = ag.preference_scores(read(votes(10, 120, own=-4)), "judge")
    assert found.differences.loc[("s1", "s0"), "fate"] == "reversed"
    assert found.ranking_survives is False
    assert "reversed" in found.cite()


def test_consistency_counts_the_pairs_with_one_winner_in_both_orders():
    table = votes(11, levels=5, position=1.0)
    judge = table[table["rater"] == "judge"]
    winner = np.select(
        [judge["score"].str.endswith(side) for side in (" a", " b")],
        [judge["model_a"], judge["model_b"]],
        "tie",
    )
    assert ag.preference_scores(read(table), "judge").consistency.value == approx(
        (winner[::2] == winner[1::2]).mean()
    )


def test_a_system_that_never_loses_gets_firths_estimate():
    found = ag.preference_scores(listed_votes(*["x y a"] * 10))
    # With two systems, Firth's logit adds half a win to each.
    assert found.differences["value"].item() == approx(np.log(10.5 / 0.5))
    assert noted(found.notes[:1], "never-loses", "x won", "y lost")
    assert found.notes[0].is_warning
    assert np.isfinite(found.strengths[["low", "high"]]).all(axis=None)


def test_a_judge_that_always_picks_the_first_shows_no_difference():
    table = votes(12)
    table.loc[table["rater"] == "judge", "score"] = "a"
    found = ag.preference_scores(read(table), "judge")
    assert (found.consistency.value, found.n_shown) == (0, 0)
    assert found.position_bias.low > 0
    assert found.strengths["value"].tolist() == approx([0, 0, 0], abs=1e-8)


def test_ties_alone_still_leave_room():
    strengths = ag.preference_scores(listed_votes(*["x y tie"] * 10)).strengths
    assert (strengths["high"] > 0.1).all()
    assert strengths["rank"].tolist() == [1, 1]


def test_systems_that_no_votes_connect():
    with pytest.raises(ag.RatingsError, match=r"y, z .* w, x"):
        ag.preference_scores(listed_votes("w x a", "w x b", "y z a", "y z b"))


def test_a_chain_connects_systems_that_never_met_and_one_case_gives_no_interval():
    found = ag.preference_scores(listed_votes(*["x y a"] * 6, *["x y b"] * 3, "y z tie"))
    assert found.differences.loc[("x", "z"), "value"] == approx(np.log(2))
    assert np.isnan(found.strengths.loc["z", "low"])
    assert found.notes[0].code == "one-case-link"


def test_two_sets_of_systems_that_one_case_links_have_no_interval_between_them():
    within = [*["w x a", "y z a"] * 6, *["w x b", "y z b"] * 3]
    found = ag.preference_scores(listed_votes(*within, "x y tie"))
    tested = found.differences["low"].dropna()
    assert sorted(tested.index) == [("w", "x"), ("y", "z")]
    assert found.strengths["low"].isna().all()
    assert ag.preference_scores(listed_votes(*within, "x y a", "x y b")).differences["low"].notna().all()


def test_scores_within_a_case_are_paired():
    table = pd.DataFrame(
        {"case": [*"111222333"], "system": [*"xyz"] * 3, "score": [3, 2, 1, 3, 3, 1, 1, 2, 3]}
    )
    found = ag.preference_scores(ag.rater_matrix(table.assign(item=range(9), rater="Ann")))
    assert found.strengths["net_wins"].to_dict() == approx({"x": 1 / 6, "y": 1 / 6, "z": -2 / 6})
    assert np.isnan(found.position_bias.value)


@pytest.mark.parametrize("n", [10, 20, 100])
def test_the_near_bound_of_a_clean_sweep_is_close_under_the_exact_one(n):
    gap = ag.preference_scores(listed_votes(*["x y a"] * n)).differences.iloc[0]
    exact = logit(binomtest(n, n).proportion_ci().low)
    assert exact - 0.6 < gap["low"] <= exact
    assert gap["conclusion"] == "first higher"


def test_a_better_result_never_loses_the_lead():
    rest = ["y z a", "y z b"] * 10
    for last in ("b", "tie", "a"):
        assert ag.preference_scores(listed_votes(*["x y a"] * 19, f"x y {last}")).leader == "x"
        three = listed_votes(*["x y a"] * 19, f"x y {last}", *["x z a"] * 20, *rest)
        assert ag.preference_scores(three).leader == "x"
    assert ag.preference_scores(listed_votes(*["x y a"] * 5)).leader is None


def test_two_unbeaten_systems_are_not_told_apart():
    found = ag.preference_scores(listed_votes(*["x z a"] * 200, *["y z a"] * 20))
    assert found.differences["conclusion"].to_dict() == {
        ("x", "y"): "undecided",
        ("x", "z"): "first higher",
        ("y", "z"): "first higher",
    }


def warnings_of(found):
    return {note.code: note.text for note in found.notes if note.is_warning}


def test_one_order_throughout_is_a_warning():
    fixed = ag.preference_scores(listed_votes(*["x y a"] * 14, *["x y b"] * 6))
    assert noted(fixed, "fixed-order", "100%").is_warning
    assert not warnings_of(ag.preference_scores(listed_votes("x y a", "x y b", "y x a", "y x b")))


def test_a_judge_that_always_picks_its_own_model_is_remarked_on():
    table = votes(13, 30)
    is_judge, has_own = table["rater"] == "judge", (table[["model_a", "model_b"]] == "s2").any(axis=1)
    assert not warnings_of(ag.preference_scores(read(table), "judge", own="s2"))
    table.loc[is_judge & has_own, "score"] = "s2"
    theirs = ag.preference_scores(read(table)).strengths.loc["s2", "net_wins"]
    found = ag.preference_scores(read(table), "judge", own="s2")
    assert noted(found, "own-model-apart", "+1.00", f"{theirs:+.2f}").is_warning
    assert (found.leader, found.ranking_survives) == ("s2", False)
    beside = found.against_physicians[["judge", "judge_low", "judge_high"]]
    assert beside.to_numpy() == approx(found.strengths[["value", "low", "high"]].to_numpy())


def test_a_ranking_that_physicians_barely_saw_is_not_confirmed():
    table = votes(14, 60)
    is_judge = table["rater"] == "judge"
    found = ag.preference_scores(read(table[is_judge | table["item"].isin(["q0", "q1"])]), "judge")
    assert (found.n_shown, found.ranking_survives) == (3, None)
    assert found.differences["survives"].isna().all()
    unseen = (table[["model_a", "model_b"]] == "s2").any(axis=1)
    found = ag.preference_scores(read(table[is_judge | ~unseen]), "judge")
    assert "with s2" in warnings_of(found)["unchecked-systems"]


@pytest.mark.parametrize(
    ("header", "best"),
    [("rank", "x"), ("finalRank", "x"), ("choice (1=best)", "x"), ("workplace_safety", "y")],
)
def test_ranks_have_one_winning_end_by_either_route(header, best):
    table = pd.DataFrame({"item": range(6), "case": [*"112233"], "system": [*"xy"] * 3, header: [1, 2] * 3})
    for keywords in ({}, {"pair": "system"}):
        ratings = ag.rater_matrix(table.assign(rater="Ann"), score=header, **keywords)
        found = ag.preference_scores(ratings)
        assert found.strengths.index[0] == best
        said = " ".join([*map(str, ratings.guesses), *found.notes])
        assert ("the lowest number is the best" if best == "x" else "the higher score wins") in said


def test_one_is_not_a_rank_on_a_scale_from_zero_to_one():
    header = "quality (0=worst, 1=best)"
    table = pd.DataFrame({"item": range(6), "case": [*"112233"], "system": [*"xy"] * 3, header: [0, 1] * 3})
    assert (
        ag.preference_scores(ag.rater_matrix(table.assign(rater="Ann"), score=header)).strengths.index[0]
        == "y"
    )


def test_a_judge_that_shows_no_difference_has_no_ranking_to_confirm():
    table = votes(1, 40).assign(model_a="x", model_b="y").drop_duplicates(["item", "rater"])
    evenly = np.where(table["item"].str[1:].astype(int) % 2, "x", "y")
    found = ag.preference_scores(
        read(table.assign(score=np.where(table["rater"] == "judge", evenly, "x"))), "judge"
    )
    assert (found.n_shown, found.ranking_survives) == (0, None)
