"""No figure depends on what the systems are called, or on which of a pair was written first."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn.metrics import cohen_kappa_score

import agreement as ag
from support.votes import LEVELS, MIRROR, flipped, read, renamed, votes


def numbers(*estimates):
    return [number for one in estimates for number in (one.value, one.low, one.high)]


def agreement_figures(ratings):
    found = [ag.qwk(ratings), ag.fleiss_kappa(ratings), ag.gwet_ac(ratings), ag.percent_agreement(ratings)]
    found += [ag.cohen_kappa(ratings, weights=weights) for weights in (None, "linear")]
    found += [ag.krippendorff_alpha(ratings, level=level) for level in ("nominal", "interval")]
    found += [
        ag.self_agreement(ratings, "judge"),
        ag.cohen_kappa(ratings, method="percentile", n_resamples=50),
    ]
    one = ag.compare_judge(ratings, "judge", margin=0.3, target=0.1)
    found += [one.judge, one.panel, one.difference, one.bias, *one.other_targets.values()]
    return [*numbers(*found), one.p_value], one.cite(6)


@settings(max_examples=5, deadline=None)
@given(
    st.integers(0, 999), st.permutations("wxyz"), st.sampled_from([3, 5]), st.integers(2, 4), st.booleans()
)
def test_agreement_verdict_and_cautions_ignore_names_and_orientation(seed, names, levels, physicians, named):
    rng = np.random.default_rng(seed)
    table = votes(seed, 10, 4, levels, physicians, position=0.5)
    table.loc[(table["rater"] == "judge") & (rng.random(len(table)) < 0.2), "score"] = "call failed"
    if not named:
        table.loc[table["rater"] != "judge", "rater"] = ""
    other = flipped(
        renamed(table, {f"s{i}": name for i, name in enumerate(names)}), rng.random(len(table)) < 0.5
    )
    # The judge's two orders stay two: its rows turn over together.
    is_judge = table["rater"] == "judge"
    other[is_judge] = flipped(
        renamed(table, dict(zip(["s0", "s1", "s2", "s3"], names, strict=True))), table["item"] < "q5"
    )[is_judge]
    (figures, words), (others, other_words) = agreement_figures(read(table)), agreement_figures(read(other))
    assert others == approx(figures, nan_ok=True, abs=1e-6)
    assert other_words == words


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda votes, rng: np.where(rng.random(len(votes)) < 0.9, "tie", votes), "collapsed"),
        (lambda votes, rng: votes.str.replace("strongly", "slightly"), "misses-extremes"),
        (lambda votes, rng: np.where(rng.random(len(votes)) < 0.3, "call failed", votes), "fragile"),
    ],
)
def test_cautions_fire_on_votes_in_the_same_words_under_any_names(change, code):
    table = votes(1, 60, levels=5, noise=0.3)
    is_judge = table["rater"] == "judge"
    table.loc[is_judge, "score"] = change(table.loc[is_judge, "score"], np.random.default_rng(0))
    one, other = (
        ag.compare_judge(read(each), "judge").cautions
        for each in (table, renamed(table, {"s0": "y", "s1": "x", "s2": "z"}))
    )
    assert code in [note.code for note in one]
    assert one == other


@settings(max_examples=4, deadline=None)
@given(st.integers(0, 999), st.permutations("wxyz"))
def test_the_leaderboard_ignores_names(seed, names):
    table, names = votes(seed, 12, 4, position=0.5), {f"s{i}": name for i, name in enumerate(names)}
    one = ag.preference_scores(read(table), "judge", own="s0")
    other = ag.preference_scores(read(renamed(table, names)), "judge", own=names["s0"])
    for part in ("strengths", "against_physicians"):
        pd.testing.assert_frame_equal(
            getattr(one, part).rename(names).sort_index(), getattr(other, part).sort_index(), atol=1e-7
        )
    estimates = [name for name, value in vars(one).items() if isinstance(value, ag.Estimate)]
    assert len(estimates) == 8
    mine, theirs = (numbers(*(getattr(each, name) for name in estimates)) for each in (one, other))
    assert theirs == approx(mine, abs=1e-7)
    widths = [
        np.sort(each.differences["joint_high"] - each.differences["joint_low"]) for each in (one, other)
    ]
    assert widths[1] == approx(widths[0], abs=1e-7)


def by_physician(table):
    ordered = flipped(table, table["model_a"] > table["model_b"]).query("rater != 'judge'")
    return ordered.pivot(index=["item", "model_a", "model_b"], columns="rater", values="score")


@pytest.mark.parametrize("weights", [None, "linear", "quadratic"])
def test_with_two_systems_kappa_is_scikit_learns(weights):
    table = votes(2, 60, 2, 5, physicians=2)
    wide = by_physician(table)
    expected = cohen_kappa_score(wide["dr0"], wide["dr1"], labels=LEVELS[5], weights=weights)
    assert ag.cohen_kappa(read(table), weights=weights).value == approx(expected)


def test_with_more_systems_chance_is_the_definition_as_loops():
    table = votes(3, 15, 4, physicians=2)
    rows = list(by_physician(table).reset_index().itertuples())
    chance = np.mean(
        [
            one.dr0 == other.dr1
            if (one.model_a, one.model_b) == (other.model_a, other.model_b)
            else ((one.dr0 == other.dr1) + (one.dr0 == MIRROR[other.dr1])) / 2
            for one in rows
            for other in rows
        ]
    )
    observed = np.mean([one.dr0 == one.dr1 for one in rows])
    assert ag.cohen_kappa(read(table)).value == approx((observed - chance) / (1 - chance))


def test_unnamed_votes_are_interchangeable():
    table = votes(4).query("rater != 'judge'").drop(columns="rater")
    ratings = read(table)
    assert ag.cohen_kappa(read(table[::-1])).value == approx(ag.fleiss_kappa(ratings).value)
    for ask in (ag.pairwise, lambda ratings: ag.cohen_kappa(ratings, generalize="cases+raters")):
        with pytest.raises(ag.RatingsError, match=r"rater.* ids"):
            ask(ratings)


@pytest.mark.parametrize(
    "analysis",
    [
        ag.icc,
        ag.variance_components,
        ag.correlation,
        ag.kendall_w,
        ag.macro_f1,
        ag.mean_absolute_difference,
        ag.fit_rater_model,
        lambda ratings: ag.krippendorff_alpha(ratings, level="ordinal"),
        lambda ratings: ag.mean_difference(ratings, raters=["dr0", "dr1"]),
        lambda ratings: ag.bland_altman(ratings, raters=["dr0", "dr1"]),
        lambda ratings: ag.compare_judge(ratings, "judge", metric="spearman"),
        lambda ratings: ag.compare_judge(ratings, "judge", metric="icc"),
        lambda ratings: ag.diagnostic_accuracy(ratings, "judge", cutoff="tie"),
        lambda ratings: ag.cutoff_errors(ratings, "judge", cutoff=1),
        lambda ratings: ag.recalibrate(ratings, "judge", name="mended"),
        lambda ratings: ag.system_scores(ratings, by="model_a"),
        lambda ratings: ag.benchmark_table(ratings),
        lambda ratings: ag.draw_sample(ratings, n=5, by="judge"),
    ],
)
def test_what_would_depend_on_the_orientation_is_refused(analysis):
    with pytest.raises(ag.RatingsError, match="preference_scores"):
        analysis(read(votes(0, 6)))


def test_weights_that_favour_one_side_are_refused():
    with pytest.raises(ag.RatingsError, match=r"weights.*votes"):
        ag.cohen_kappa(read(votes(0, 6)), weights=[[0, 1, 3], [1, 0, 2], [3, 2, 0]])
