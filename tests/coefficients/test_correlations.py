from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from sklearn import metrics

import agreement as ag
from support.one_reference import weighted
from tests.helpers import bounds, matrix, noted

SCIPY = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}
PEERS = dict.fromkeys("ABCDEF", ag.SimulatedRater())


@st.composite
def tables(draw):
    """Raters x items, tied or not, and whole weights."""
    generator = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_raters, n = draw(st.integers(2, 4)), draw(st.integers(6, 40))
    scores = np.clip(generator.normal(3, 1, n) + generator.normal(0, 1, (n_raters, n)), 0, 6).round(
        draw(st.sampled_from([0, 3]))
    )
    assume(np.ptp(scores, axis=1).all())
    return scores, generator.choice([1, 2, 5], n) if draw(st.booleans()) else np.ones(n, dtype=int)


@given(tables(), st.sampled_from(list(SCIPY)))
def test_correlations_equal_scipy_on_items_repeated_by_their_weights(table, kind):
    scores, weights = table
    expected = np.mean(
        [SCIPY[kind](*pair).statistic for pair in combinations(scores.repeat(weights, axis=1), 2)]
    )
    result = ag.correlation(weighted(matrix(*scores), weights), kind=kind)
    assert result.value == approx(expected, abs=1e-9)
    assert result.low < result.value <= result.high or abs(result.value) == approx(1)


@given(tables())
def test_kendalls_w_is_friedmans_statistic(table):
    scores, weights = table
    repeated = scores.repeat(weights, axis=1)
    expected = stats.friedmanchisquare(*repeated.T).statistic / (len(scores) * (repeated.shape[1] - 1))
    assert ag.kendall_w(weighted(matrix(*scores), weights)).value == approx(expected)


@given(tables())
def test_weighted_coefficients_equal_scikit_learn(table):
    (first, second), weights = table[0][:2].round(), table[1]
    ratings = weighted(matrix(first, second, scale="0..6"), weights)
    assume(np.ptp([first, second]))
    for kind in (None, "linear", "quadratic"):
        expected = metrics.cohen_kappa_score(
            first, second, weights=kind, labels=range(7), sample_weight=weights
        )
        assert ag.cohen_kappa(ratings, weights=kind).value == approx(expected, abs=1e-9)
    assert ag.percent_agreement(ratings).value == approx(
        metrics.accuracy_score(first, second, sample_weight=weights)
    )
    assert ag.macro_f1(ratings).value == approx(
        metrics.f1_score(first, second, average="macro", sample_weight=weights)
    )
    assert ag.mean_absolute_difference(ratings).value == approx(
        metrics.mean_absolute_error(first, second, sample_weight=weights)
    )
    assert ag.mean_difference(ratings).value == approx(np.average(first - second, weights=weights), abs=1e-9)


@pytest.mark.parametrize(
    "function", [ag.qwk, ag.cohen_kappa, ag.fleiss_kappa, ag.gwet_ac, ag.krippendorff_alpha, ag.correlation]
)
def test_on_a_rotating_panel_a_weight_counts_as_repeats_and_its_unit_does_not_matter(function):
    ratings = ag.simulate_panel(n_cases=500, raters_per_item=3, singly_graded=0.1).ratings
    table = ratings.to_frame()
    weights = np.where(table.groupby("item", sort=False)["score"].std() > 0.6, 3, 1)
    heavy = table[table["item"].isin(np.array(ratings.items)[weights == 3])]
    repeated = ag.rater_matrix(
        pd.concat([table, *(heavy.assign(item=heavy["item"] + copy) for copy in "ab")])
    )
    result = function(weighted(ratings, weights))
    assert result.value == approx(function(repeated).value, abs=3e-4)  # terms in 1 / n differ
    assert bounds(function(weighted(ratings, 40 * weights))) == approx(bounds(result))
    assert bounds(function(weighted(ratings, 0 * weights + 7))) == approx(bounds(function(ratings)))


def test_judges_who_scored_everything_need_no_weights():
    ratings = ag.simulate_panel(judges={"j": PEERS["A"], "k": PEERS["A"]}).ratings
    sampled = weighted(ratings, np.resize([1, 9, np.nan, 0], 240))
    assert bounds(ag.qwk(sampled, raters=["j", "k"])) == bounds(ag.qwk(ratings, raters=["j", "k"]))
    result = ag.compare_judge(sampled, "j")
    assert result.judge.n_items == 120
    assert noted(result, "unsampled", 120)


def test_gemini_on_advice_giving(reference_data):
    table = pd.read_csv(reference_data / "empathy/ratings.csv").query(
        "framework == 'lend_an_ear' and dimension == 'advice_giving'"
    )
    ratings = ag.rater_matrix(table[["item", "rater", "score"]], panel=["expert1", "expert2", "expert3"])
    gemini = next(name for name in ratings.judges if name.startswith(("gemini", "llm")))
    found = [
        ag.correlation(ratings, kind="kendall", raters=[gemini, expert]).value
        for expert in sorted(ratings.panel)
    ]
    assert found == approx([0.595, 0.787, 0.666], abs=5e-4)


def test_within_cases_only_responses_to_one_case_are_compared():
    generator = np.random.default_rng(0)
    scores = (
        10 * generator.normal(size=(30, 1))
        + generator.normal(size=(30, 5))
        + generator.normal(size=(2, 30, 5))
    )
    ratings = matrix(*scores.reshape(2, -1), case=np.arange(150) // 5)
    for kind in ("spearman", "kendall"):  # with no ties and equal cases, the mean over cases
        expected = np.mean([SCIPY[kind](*pair).statistic for pair in zip(*scores, strict=True)])
        assert ag.correlation(ratings, kind=kind, level="within-case").value == approx(expected)
    centred = (scores - scores.mean(axis=2, keepdims=True)).reshape(2, -1)
    assert ag.correlation(ratings, kind="pearson", level="within-case").value == approx(
        stats.pearsonr(*centred).statistic
    )


@pytest.mark.parametrize("kind", SCIPY)
def test_over_systems_means(kind):
    table = (
        ag.simulate_panel(items_per_case=8, physicians=2)
        .ratings.to_frame()
        .assign(system=np.arange(640) // 2 % 8)
    )
    means = table.pivot_table(index="system", columns="rater", values="score")
    result = ag.correlation(ag.rater_matrix(table), kind=kind, level="system", n_resamples=500)
    assert result.value == approx(SCIPY[kind](means["P1"].round(9), means["P2"].round(9)).statistic)
    assert result.low < result.value <= result.high
    assert "bootstrap" in result.method


@pytest.mark.parametrize("metric", [*SCIPY, "kendall_w"])
@pytest.mark.parametrize("level", ["item", "within-case"])
def test_one_more_physician_orders_as_well(metric, level):
    judges = {"peer": PEERS["A"], "noisy": ag.SimulatedRater(noise=1.3)}
    ratings = ag.simulate_panel(n_cases=1500, items_per_case=3, physicians=PEERS, judges=judges).ratings
    peer, noisy = (
        ag.compare_judge(ratings, judge, metric=metric, level=level, margin=0.05) for judge in judges
    )
    assert abs(peer.difference.value) < min(3 * peer.difference.standard_error, 0.02)
    assert (peer.orders, peer.agreement_verdict) == ("responses", "non-inferior")
    assert noisy.verdict == "inferior"


def test_a_strict_lead_does_not_lower_the_bar():
    physicians = PEERS | {"A": ag.SimulatedRater(bias=-1)}
    table = ag.simulate_panel(
        n_cases=600,
        scale="interval 0..5",
        physicians=physicians,
        raters_per_item=None,
        judges={"j": PEERS["B"]},
    ).ratings.to_frame()
    second = np.array(list("BCDEF"))[np.arange(len(table)) // 7 % 5]
    result = ag.compare_judge(
        ag.rater_matrix(table[table["rater"].isin(["A", "j"]) | (table["rater"] == second)]),
        "j",
        metric="pearson",
    )
    assert result.difference.low < 0 < result.difference.high


def test_a_constant_rater_has_no_order():
    assert "no order" in ag.correlation(matrix([1, 2, 3, 4], [2, 2, 2, 2])).cite()


@pytest.mark.parametrize("kind", SCIPY)
@pytest.mark.parametrize("assign", ["item", "case"])
def test_the_leniency_of_a_rotating_panel_does_not_lower_the_bar(kind, assign):
    physicians = {f"P{bias}": ag.SimulatedRater(bias=bias) for bias in (-0.6, -0.3, 0, 0.3, 0.6)}
    design = {"n_cases": 800, "items_per_case": 3, "physicians": physicians, "judges": {"j": PEERS["A"]}}
    rotating, complete = (
        ag.compare_judge(
            ag.simulate_panel(**design, assign=assign, raters_per_item=count).ratings, "j", metric=kind
        )
        for count in (2, None)
    )
    assert rotating.panel.value == approx(complete.panel.value, abs=0.03)
    assert rotating.difference.value == approx(0, abs=0.025)


def test_where_leniency_cannot_be_set_aside_a_warning_says_so_and_names_do_not_matter():
    physicians = {f"P{bias}": ag.SimulatedRater(bias=bias) for bias in (-0.8, -0.4, 0, 0.4, 0.8)}
    table = ag.simulate_panel(physicians=physicians, judges={"j": PEERS["A"]}).ratings.to_frame()
    renamed = table.replace({"rater": {"P-0.8": "Z", "P0.4": "A"}}).iloc[::-1]
    first, second = (
        ag.compare_judge(ag.rater_matrix(given), "j", metric="spearman", level="within-case")
        for given in (table, renamed)
    )
    assert bounds(first.difference) == approx(bounds(second.difference))
    assert "leniency-counts" in [note.code for note in first.notes]


def test_one_stray_rating_leaves_the_others_correlation():
    first, second = np.random.default_rng(0).integers(5, size=(2, 40))
    result = ag.correlation(matrix(first, first + second, [2] + [np.nan] * 39))
    assert result.value == approx(stats.spearmanr(first, first + second).statistic, abs=0.02)
    assert "no-order" in [note.code for note in result.notes]


def test_physicians_ties_do_not_cap_a_finer_judge():
    study = ag.simulate_panel(
        n_cases=200, scale="0..1", ceiling=-1.4, physicians=dict.fromkeys("AB", ag.SimulatedRater(noise=0.2))
    )
    ratings = study.ratings.with_judge(
        dict(zip(study.ratings.items, stats.norm.cdf(study.quality), strict=True)), "p", scale="interval 0..1"
    )
    result = ag.compare_judge(ratings, "p")
    assert ag.correlation(ratings, raters=["p", "A"]).value < result.panel.value - 0.2
    assert result.verdict == "non-inferior"
    assert "coarsened" in [note.code for note in result.notes]


def test_a_ranking_of_few_systems_that_never_changes_has_no_interval():
    system = np.arange(60) % 3
    table = pd.DataFrame(
        {
            "item": range(60),
            "case": np.arange(60) // 3,
            "system": system,
            "A": 2 * system,
            "B": 2 * system + 1,
        }
    )
    result = ag.correlation(ag.rater_matrix(table, raters=["A", "B"]), level="system", n_resamples=200)
    assert (result.value, np.isnan(result.low)) == (approx(1), True)
