"""The second unit of sampling, in the intervals that the protocols make themselves."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import agreement as ag
from agreement.matrix import parts_of
from support.trials import TRIALS, Trial, rates


def with_cluster(ratings, name):
    return ag.RaterMatrix(replace(parts_of(ratings), cluster=name))


def width(row, name=""):
    return row[f"{name}_high".lstrip("_")] - row[f"{name}_low".lstrip("_")]


def codes(result):
    return {note.code for note in result.notes}


@pytest.mark.parametrize("name", ["20 clinicians, 20 cases", "both arms in 5 sites, 60 cases"])
def test_trials_with_no_effect_seldom_find_one(name):
    assert rates(TRIALS[name], 100)[0] <= 0.07
    assert rates(TRIALS[name], 50, clustered=False)[0] > 0.15


@pytest.mark.parametrize(("case_share", "widest"), [(0, 1.35), (0.7, 1.5)])
def test_a_difference_between_arms_is_welchs_on_the_clinicians_means(case_share, widest):
    """Never narrower. It is wider by the room left for an unseen case, the more so as cases differ."""
    ratios = []
    for seed in range(15):  # six cases give a noisy variance of their own
        ratings = Trial(60, 6, case_share=case_share, cluster_share=0.25).ratings(seed)
        means = ratings.to_frame().query("rater == 'P1'").groupby(["system", "author"])["score"].mean()
        welch = stats.ttest_ind(means["A"], means["B"], equal_var=False).confidence_interval()
        scores = ag.system_scores(ratings, by="system")
        ratios.append(width(scores.differences.iloc[0]) / (welch.high - welch.low))
    assert 0.98 < np.median(ratios) < widest
    assert "cluster" in codes(scores)
    assert "clusters" in scores.method


def test_corrected_scores_trends_and_preferences_widen():
    ratings = Trial(8, 60, graded=0.5, cluster_share=0.5).ratings()
    both, cases = (
        ag.system_scores(one, by="system", judge="judge", order=["A", "B"])
        for one in (ratings, with_cluster(ratings, None))
    )
    assert both["value"].tolist() == cases["value"].tolist()
    assert (width(both) > 2 * width(cases)).all()
    assert (width(both.trend) > 2 * width(cases.trend)).all()

    table = ratings.to_frame()
    table["score"] += (table["rater"] == "judge") * table["author"].isin(["Dr 0", "Dr 1", "Dr 4"])
    partial = ag.rater_matrix(table, scale="0..6")
    both, cases = (ag.self_preference(with_cluster(partial, one), {"judge": "A"}) for one in ("author", None))
    assert (width(both, "against_physicians") > 3 * width(cases, "against_physicians")).all()


def test_a_cluster_that_is_compared_leaves_the_cases():
    ratings = Trial(4, 30).ratings()
    scores = ag.system_scores(ratings, by="author")
    assert scores.differences.equals(ag.system_scores(with_cluster(ratings, None), by="author").differences)
    assert codes(scores) & {"cluster", "cluster-compared"} == {"cluster-compared"}
    assert "clusters" not in scores.method


def test_a_model_has_no_cluster_or_one_of_its_own():
    ratings = Trial(8, 40, "model").ratings()
    parts = parts_of(ratings)
    author = np.where(parts.attributes["author"] == "", "gpt", parts.attributes["author"])
    named = ag.RaterMatrix(replace(parts, attributes={**parts.attributes, "author": author}))
    blank, own, cases = (
        ag.system_scores(one, by="system") for one in (ratings, named, with_cluster(ratings, None))
    )
    assert width(blank)["A"] == width(own)["A"] == width(cases)["A"]
    assert width(blank.differences).item() == approx(width(own.differences).item())
    assert width(blank.differences).item() > width(cases.differences).item()
    assert "one-cluster" in codes(own) - codes(blank)


def rubrics():
    rng, names = np.random.default_rng(0), ["case", "author", "criterion"]
    table = pd.MultiIndex.from_product([range(40), list("abcdef"), range(4)], names=names).to_frame(
        index=False
    )
    skill = table["author"].map(dict(zip("abcdef", np.linspace(0.3, 0.95, 6), strict=True)))
    table = table.assign(points=1, rater="gpt", score=rng.binomial(1, skill), item=table.index // 4)
    return with_cluster(ag.rater_matrix(table, judges="gpt", scale="0..1"), "author")


def test_every_table_of_a_rubric_widens():
    both, cases = (ag.rubric_scores(one, threshold=0.6) for one in (rubrics(), with_cluster(rubrics(), None)))
    for name in ("scores", "losses", "below_threshold"):
        assert (width(getattr(both, name)) > 3 * width(getattr(cases, name))).all()
    worst = width(both.worst_at_k).to_numpy()
    assert worst[0] == approx(width(both.scores).item(), rel=0.05)
    assert (worst[:5] > 2 * width(cases.worst_at_k)[:5]).all()
    assert "same-clusters" in codes(both)


def test_a_total_across_clusters_is_refused():
    ratings = Trial(4, 10).ratings()
    with pytest.raises(ag.RatingsError, match=r"author.* by="):
        ag.total_scores(with_cluster(ratings, "author"), across="author")
    totals = ag.total_scores(with_cluster(ratings, None), across="author")
    assert ag.qwk(totals, raters=["judge", "P1"]).n_cases == 10


def test_the_percentile_allows_for_sites():
    physicians = {f"P{i}": ag.SimulatedRater(noise=noise) for i, noise in enumerate(np.linspace(0.2, 1.2, 8))}
    design = {"n_clusters": 5, "clusters": "nested", "rater_cluster_sd": 0.5, "scale": "0..1"}
    ratings = ag.simulate_panel(
        n_cases=500, physicians=physicians, judges={"j": ag.SimulatedRater()}, **design
    ).ratings
    both, cases = (ag.meta_evaluation(one, "j") for one in (ratings, with_cluster(ratings, None)))
    assert width(both.table, "percentile").item() > width(cases.table, "percentile").item()
    assert "clusters" in both.method
