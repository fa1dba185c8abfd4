"""Systems are compared at equal physicians."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats

import agreement as ag
from agreement.core import with_code
from agreement.inference import take_sample, unweighted
from agreement.inference.assignment import assignment_p_value
from agreement.inference.physician_effects import PhysicianEffects, _variance_shares
from agreement.matrix import parts_of
from support.assigned import Assigned, rates

BOUNDS = ["value", "low", "high"]
CONTINUOUS = Assigned(scale="continuous", has_judge=False, graded=1)


def read(table, **keywords):
    return ag.rater_matrix(table.drop(columns="author"), **{"scale": "interval -20..20"} | keywords)


def independent(design):
    """Make each item a case of its own."""
    table = design.ratings().to_frame()
    return table.assign(case=table["item"])


def panel_and_groups(ratings):
    parts = parts_of(ratings)
    panel = take_sample(parts, np.flatnonzero(parts.roles == "panel"))
    return panel, {name: panel.column("system") == name for name in np.unique(panel.column("system"))}


def regressors(table):
    return sm.add_constant(
        pd.get_dummies(table[["system", "rater"]].astype(str), drop_first=True, dtype=float)
    )


def test_independent_items_give_statsmodels_regression_with_its_hc3_interval():
    table = independent(replace(CONTINUOUS, physicians=4, cases=600))
    scores = ag.system_scores(read(table), by="system")
    fit = sm.OLS(table["score"], regressors(table)).fit(cov_type="HC3", use_t=True)
    gap = scores.differences.iloc[0]
    assert gap["value"] == approx(-fit.params["system_B"])
    assert [gap["low"], gap["high"]] == approx(-fit.conf_int().loc["system_B"].to_numpy()[::-1], abs=0.003)
    standardised = [fit.predict(regressors(table).assign(system_B=b)).mean() for b in (0, 1)]
    assert scores["value"].tolist() == approx(standardised)
    assert scores["unadjusted"].tolist() == approx(table.groupby("system")["score"].mean().tolist())
    assert gap["low"] < 0 < gap["unadjusted_low"]
    assert "adjusted for the physician" in scores.cite()


def test_cases_and_second_reads_give_statsmodels_gls_and_its_deletions():
    panel, groups = panel_and_groups(replace(CONTINUOUS, cases=25, repeats=2, twice=0.3).ratings())
    design = np.column_stack([panel.rater, groups["B"][panel.unit], np.ones(len(panel.unit))])
    shares = _variance_shares(panel, sm.OLS(panel.points, design).fit().resid)
    assert min(shares) > 0
    sigma = sum(
        share * np.equal.outer(level, level)
        for share, level in zip(shares, [panel.cell, panel.unit, panel.case], strict=True)
    )

    def effect(kept):
        return sm.GLS(panel.points[kept], design[kept], sigma[np.ix_(kept, kept)]).fit().params[0]

    fit, whole = PhysicianEffects(panel, panel, groups)._fit, effect(panel.case >= 0)
    assert fit.coefficients[1] - fit.coefficients[0] == approx(whole)
    shifts = -fit.deletions(panel.case, panel.n_cases) @ (fit.inverse[1] - fit.inverse[0])
    assert shifts == approx([effect(panel.case != case) - whole for case in range(25)], abs=1e-6)


def test_the_test_of_assignment_is_pearsons_for_independent_items():
    table = independent(replace(CONTINUOUS, own=0.53, physicians=4, cases=1000))
    panel, groups = panel_and_groups(read(table))
    wanted = stats.chi2_contingency(pd.crosstab(table["system"], table["rater"])).pvalue
    assert assignment_p_value(panel, 1 * groups["B"][panel.unit]) == approx(wanted, rel=0.1)
    copies = pd.concat(table.assign(item=table["item"] + f"-{copy}") for copy in range(5))
    panel, groups = panel_and_groups(read(copies))
    assert assignment_p_value(panel, 1 * groups["B"][panel.unit]) == approx(wanted, rel=0.1)


@pytest.mark.parametrize(
    "design", [CONTINUOUS, Assigned(scale="continuous", cases=20, repeats=6, cluster_sd=0.4)]
)
def test_a_physicians_shift_does_not_move_a_difference(design):
    parts = parts_of(design.ratings())
    shifted = replace(parts, score=parts.score + 3 * (parts.rating_rater == 0))
    judge = "judge" if design.has_judge else None
    before, after = (
        ag.system_scores(ag.RaterMatrix(given), by="system", judge=judge).differences.iloc[0]
        for given in (parts, shifted)
    )
    assert after[BOUNDS].tolist() == approx(before[BOUNDS].tolist(), abs=1e-3)
    assert after["unadjusted"] > before["unadjusted"] + 1


def test_whole_weights_are_repeated_items():
    table = independent(CONTINUOUS)
    table["w"] = np.where(table["score"] > 0, 1, 4)
    copies = table.loc[table.index.repeat(table["w"])].drop(columns="w")
    copies["item"] = copies["case"] = range(len(copies))
    found, wanted = (
        ag.system_scores(given, by="system") for given in (read(table, weight="w"), read(copies))
    )
    assert found["value"].tolist() == approx(wanted["value"].tolist())
    assert found["value"].tolist() != approx(found["unadjusted"].tolist(), abs=0.05)


@pytest.mark.parametrize("changes", [{"alike": 1}, {"own": 1, "twice": 1}])
def test_physicians_who_grade_the_systems_alike_leave_the_plain_means(changes):
    ratings = replace(CONTINUOUS, **changes).ratings()
    scores = ag.system_scores(ratings, by="system")
    assert "unadjusted" not in scores
    assert scores["value"].tolist() == approx(ratings.to_frame().groupby("system")["score"].mean().tolist())


def test_a_physician_for_each_case_is_no_confounding():
    table = replace(CONTINUOUS, cases=30, repeats=4).ratings().to_frame()
    table["case"] = table["rater"] = table["case"].astype(str) + table["system"].astype(str)
    assert ag.system_scores(read(table), by="system").differences["conclusion"].notna().all()


def test_confounded_systems_have_no_difference_trend_or_rank():
    ratings = Assigned(own=1).ratings()
    scores = ag.system_scores(ratings, by="system", judge="judge", order=["A", "B"])
    gap = scores.differences.iloc[0]
    assert gap[["value", "physicians", "fate", "survives"]].isna().all()
    assert gap["judge_low"] < gap["judge_high"]
    assert np.isnan([*scores["rank"], scores.trend.loc["corrected", "value"]]).all()
    assert scores.ranking_survives is None
    assert with_code(scores.notes, "confounded")[0].advice
    assert ag.self_preference(ratings, {"judge": "A"})["against_physicians"].isna().all()


def test_only_the_pairs_that_no_physician_connects_lose_their_difference():
    table = replace(CONTINUOUS, systems=3, physicians=3, cases=40).ratings().to_frame()
    table["rater"] = np.where(table["system"] == "C", "Cy", np.where(table.index % 2, "Ann", "Raj"))
    gaps = ag.system_scores(read(table), by="system").differences["value"]
    assert gaps.isna().to_dict() == {("A", "B"): False, ("A", "C"): True, ("B", "C"): True}


@pytest.mark.parametrize(("n_shared", "is_given"), [(1, False), (3, True)])
def test_one_shared_case_does_not_connect_two_physicians(n_shared, is_given):
    table = replace(CONTINUOUS, own=1, twice=1, cases=40).ratings().to_frame()
    is_own = (table["rater"] == "dr0") == (table["system"] == "A")
    gap = ag.system_scores(
        read(table[is_own | (table["case"].astype(int) < n_shared)]), by="system"
    ).differences
    assert gap["value"].notna().item() == is_given


def test_equal_systems_are_seldom_found_to_differ():
    found = rates(Assigned(cases=150, spread=1.2, has_judge=False), 60)
    assert found["Adjusted"] == 1
    assert found["A − B covered"] > 0.88
    assert found["Unadjusted covered"] < 0.5


def test_a_blind_judge_is_not_accused_because_a_low_scorer_graded_its_model():
    ratings = Assigned(own=0.9, twice=0.15, graded=1, spread=1.2).ratings()
    row = ag.self_preference(ratings, {"judge": "B"}).iloc[0]
    assert row["claim"] == "not shown"
    assert row["against_physicians_low"] < 0 < row["against_physicians_high"]
    same = ag.subgroup_difference(ratings, "judge", "system", "B")
    assert [same["adjusted_bias"].low, same["bias"].value] == approx(
        row[["adjusted_low", "against_physicians"]].tolist()
    )
    assert same["bias"].low == approx(row["against_physicians_low"], abs=0.02)
    assert np.isnan(ag.subgroup_difference(Assigned(own=1).ratings(), "judge", "system", "B")["bias"].value)


def test_grading_one_systems_low_scores_and_the_others_high_ones_is_weighted():
    ratings = Assigned(own=0.5, graded=0.6, enriched=(-1, 1)).ratings()
    scores = ag.system_scores(ratings, by="system")
    assert with_code(scores.notes, "selection-weights")
    assert scores.differences["conclusion"].item() == "undecided"
    as_graded = ag.system_scores(ag.RaterMatrix(unweighted(parts_of(ratings))), by="system")
    assert as_graded.differences["high"].item() < -0.5


def test_a_rubrics_differences_are_adjusted_and_its_other_tables_are_withheld(tmp_path):
    table = replace(CONTINUOUS, cases=100, repeats=2, spread=1.5).ratings().to_frame()
    criteria = [
        table.assign(criterion=f"over {cut}", points=2, score=1 * (table["score"] > cut))
        for cut in (-1, 0, 1)
    ]
    ratings = read(pd.concat(criteria), scale="0..1")
    result = ag.rubric_scores(ratings, threshold=0.5)
    gap = result.differences.iloc[0]
    assert gap["low"] < 0 < gap["unadjusted_low"]
    [withheld] = with_code(result.notes, "unequal-graders")
    assert withheld.is_warning
    assert "select(system=" in withheld.advice
    names = ["worst_at_k", "losses", "below_threshold"]
    assert all(getattr(result, name).empty for name in [*names, "unreached_cases"])
    for advised in (
        ratings.select(system="A"),
        read(pd.concat(criteria).assign(rater="one grader"), scale="0..1"),
    ):
        assert not any(getattr(ag.rubric_scores(advised, threshold=0.5), name).empty for name in names)
    ag.report(ratings, fit=False).save(tmp_path / "report.md")
    assert "by generalized least squares" in (tmp_path / "report.md").read_text()

    judged = ratings.with_judge(pd.concat(criteria)[["item", "criterion", "score"]], "judge")
    shown = ag.report(judged, fit=False).to_dict()["protocols"]["rubric"]
    assert shown["main"]["losses"]
    assert "unequal-graders" not in shown["note_codes"]


def test_a_bias_at_equal_physicians_is_in_points_where_maxima_differ():
    table = Assigned(cases=100, twice=0.5, physicians=4).ratings().to_frame()
    top = np.where(table["case"].astype(int) % 2, 5, 10)
    small, large = (
        ag.subgroup_difference(
            ag.rater_matrix(
                table.assign(score=table["score"] * top * times / 5, max_score=top * times),
                scale=f"interval 0..{10 * times}",
                max_score="max_score",
            ),
            "judge",
            "system",
            "A",
        )["bias"]
        for times in (1, 3)
    )
    assert "physician-adjusted" in [note.code for note in small.notes]
    assert (large.value, large.standard_error) == approx((3 * small.value, 3 * small.standard_error))
