"""A second unit of sampling."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx

import agreement as ag
from agreement.matrix import labels, parts_of
from support import coverage_clusters
from tests.helpers import bounds

JUDGE = {"judges": {"j": ag.SimulatedRater()}}


def with_cluster(ratings, values):
    parts = parts_of(ratings)
    if values is None:
        return ag.RaterMatrix(replace(parts, cluster=None))
    return ag.RaterMatrix(replace(parts, cluster="site", attributes={"site": labels(map(str, values))}))


@pytest.fixture(scope="module")
def crossed():
    design = {
        "n_cases": 60,
        "items_per_case": 40,
        "n_clusters": 40,
        "physicians": 2,
        "scale": "interval 0..10",
    }
    return ag.simulate_panel(**design, rater_cluster_sd=0.3, rater_case_sd=0.3, **JUDGE).ratings


def test_the_standard_error_is_the_two_way_sandwich(crossed):
    first, second = crossed.tensor().sel(rater=["P1", "P2"]).values.T
    groups = np.stack(np.divmod(np.arange(2400), 40), axis=1)
    fit = sm.OLS(first - second, np.ones(2400)).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert ag.mean_difference(crossed).standard_error == approx(fit.bse[0], rel=1e-3)


@pytest.mark.parametrize("method", ["auto", "jackknife", "percentile", "bca", "analytic"])
def test_every_method_widens(crossed, method):
    few = crossed.select(cluster=[f"cluster-{index}" for index in range(1, 7)])
    both, cases = (
        ag.mean_difference(given, method=method, n_resamples=500) for given in (few, with_cluster(few, None))
    )
    assert both.value == cases.value
    assert both.high - both.low > 1.2 * (cases.high - cases.low)
    assert "clusters" in both.method


@pytest.mark.parametrize("values", [range(240), np.arange(240) // 6, [""] * 240, ["one"] * 240])
def test_clusters_that_add_nothing_change_nothing(values):
    ratings = ag.simulate_panel().ratings
    assert bounds(ag.qwk(with_cluster(ratings, values))) == bounds(ag.qwk(ratings))


def test_one_cluster_is_said_to_speak_for_itself():
    result = ag.qwk(with_cluster(ag.simulate_panel().ratings, ["one"] * 240))
    assert [note.code for note in result.notes] == ["one-cluster"]


def test_items_in_no_cluster_share_nothing_but_their_case(crossed):
    author = np.where(np.arange(2400) % 40 < 3, (np.arange(2400) % 40).astype(str), "")
    everyone = ag.mean_difference(crossed).standard_error
    assert (
        ag.mean_difference(with_cluster(crossed, None)).standard_error
        <= ag.mean_difference(with_cluster(crossed, author)).standard_error
        < everyone
    )


def test_a_contrast_of_arms_paired_by_case_is_no_surer_than_its_clinicians_allow():
    design = {
        "n_cases": 4,
        "items_per_case": 20,
        "n_clusters": 20,
        "scale": "interval 0..10",
        "rater_case_sd": 1,
    }
    table = ag.simulate_panel(**design, physicians=2, **JUDGE).ratings.to_frame()
    table["arm"] = np.where(table["cluster"].str.endswith(tuple("02468")), "AI", "control")
    both, clinicians = (
        ag.subgroup_difference(ag.rater_matrix(table, case=case, cluster=cluster), "j", "arm", "AI")["bias"]
        for case, cluster in [("case", "cluster"), ("cluster", "")]
    )
    assert both.standard_error >= clinicians.standard_error * (1 - 1e-9)


def test_the_cluster_survives_saving_selecting_and_a_new_judge(crossed, tmp_path):
    crossed.with_judge(dict.fromkeys(crossed.items, 1), "new").select(raters=["P1", "P2"]).save(
        tmp_path / "m.nc"
    )
    assert bounds(ag.qwk(ag.read_ratings(tmp_path / "m.nc"))) == approx(bounds(ag.qwk(crossed)))


def test_intervals_cover_in_five_sites(monkeypatch):
    monkeypatch.setattr(coverage_clusters, "TRUTH_CASES", 40_000)
    *coverages, bias_by_cases = coverage_clusters.coverage(coverage_clusters.CELLS[3], 120)
    assert min(coverages) >= 0.9
    assert bias_by_cases < 0.8
