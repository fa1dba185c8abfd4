"""Every figure of a report is what the public function returns."""

import math
from collections.abc import Mapping

import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from tests.promises import examples
from tests.reporting.studies import SHAPES, Rater, table

NUMBERS = ["value", "low", "high", "standard_error", "n_items", "n_cases"]


def assert_same(stored, public):
    """Hold part of the JSON against an estimate, a comparison, a table or a mapping of them."""
    if isinstance(public, ag.Estimate):
        assert_same(stored, {name: getattr(public, name) for name in NUMBERS})
    elif hasattr(public, "verdict") and not isinstance(public, pd.DataFrame):
        parts = ["judge", "panel", "difference", "bias", "verdict", "margin", "fragile", "bias_flagged"]
        assert_same(stored, {name: getattr(public, name) for name in [*parts, "other_targets", "selection"]})
    elif isinstance(public, pd.DataFrame):
        assert_same(stored, dict(zip(public.index, public.to_dict("records"), strict=True)))
    elif isinstance(public, Mapping):
        assert bool(stored) == bool(public)
        for key, value in public.items():
            place = stored
            for step in key if isinstance(key, tuple) else [key]:
                place = place[str(step)]
            assert_same(place, value)
    elif public is pd.NA or (isinstance(public, float) and not math.isfinite(public)):
        assert stored is None
    else:
        assert stored == (approx(public, abs=1e-12) if isinstance(public, float) else public)


def members(result, names):
    return {name: getattr(result, name) for name in names.split()}


@pytest.fixture(scope="module")
def graded():
    """Its plan has a primary judge, a margin of 0.15, a cut-off of 3, subgroups and a judge's own system."""
    return examples.graded(), examples.report("graded").to_dict()


def test_judges_subgroups_cutoffs_and_remedies(graded):
    ratings, results = graded
    analysis = results["analyses"]["all"]
    assert_same(analysis["comparisons"], ag.compare_judges(ratings, primary="gpt", margin=0.15))
    assert_same(analysis["self_agreement"]["gpt"], ag.self_agreement(ratings, "gpt"))
    assert_same(
        analysis["judge_pairs"]["estimates"]["gpt"]["mended"]["qwk"], ag.qwk(ratings, raters=ratings.judges)
    )
    versions = ag.calibration_table(ratings, "gpt", ["mended"], margin=0.15).table
    assert_same(analysis["remedies"]["gpt"]["versions"], versions)
    measures = {
        "exact_agreement": {"metric": "percent_agreement"},
        "near_agreement": {"metric": "percent_agreement", "tolerance": 1},
        "mean_absolute_difference": {"metric": "mean_absolute_difference"},
    }
    for judge, detail in analysis["judges"].items():
        assert_same(detail["subgroups"], ag.compare_judge(ratings, judge, margin=0.15, by="system"))
        assert_same(detail["cutoff_errors"], ag.cutoff_errors(ratings, judge, cutoff=3))
        for key, stored in detail["measures"].items():
            assert_same(
                stored, members(ag.compare_judge(ratings, judge, margin=0.15, **measures[key]), "judge panel")
            )


def test_the_panel(graded):
    ratings, results = graded
    panel = results["analyses"]["all"]["panel"]
    others = {
        "icc_one_way": ag.icc(ratings, form="1,1"),
        "exact_agreement": ag.percent_agreement(ratings),
        "near_agreement": ag.percent_agreement(ratings, tolerance=1),
    }
    for key, stored in panel["coefficients"].items():
        assert_same(stored, others.get(key) or getattr(ag, key)(ratings))
    assert_same(panel["components"], ag.variance_components(ratings))
    for first, seconds in panel["pairs"]["estimates"].items():
        for second, stored in seconds.items():
            assert_same(stored, {key: getattr(ag, key)(ratings, raters=[first, second]) for key in stored})
    for name, stored in panel["physicians"].items():
        rows = ratings.select(role="panel").to_frame().drop(columns="role")
        as_judge = ag.rater_matrix(rows, scale=ratings.scale, judges=name)
        everything = ag.compare_judge(as_judge, name)
        assert_same(stored["bias"], everything.bias)


def test_the_rater_model(graded):
    fit, model = examples.fit("graded"), graded[1]["analyses"]["all"]["model"]
    tables = "bias noise population prior_sensitivity run_noise group_bias score_check agreement_check"
    assert_same(model, {name: getattr(fit, name)() for name in tables.split()})
    for judge, stored in model["placements"].items():
        assert_same(stored, members(fit.placement(judge), "bias noise percentile within noise_ratio"))


def test_systems_and_self_preference(graded):
    ratings, results = graded
    for judge, stored in results["protocols"]["systems"]["system"].items():
        scores = ag.system_scores(ratings, by="system", judge=judge)
        assert_same(stored, members(scores, "differences ranking_survives") | {"scores": scores.to_frame()})
    preference = ag.self_preference(ratings, {"gpt": "a"}).to_frame()
    assert_same(results["protocols"]["self_preference"]["all"]["table"], preference)


def test_the_benchmarks_protocols():
    tasks, rubric = examples.tasks(), examples.rubric()
    assert_same(
        ag.report(tasks).to_dict()["protocols"]["benchmark_table"]["table"], ag.benchmark_table(tasks).table
    )
    protocols = ag.report(rubric).to_dict()["protocols"]
    assert_same(
        protocols["meta_evaluation"]["gpt"], members(ag.meta_evaluation(rubric, "gpt"), "table physicians")
    )
    scores = ag.rubric_scores(rubric, by="system", grader="gpt")
    assert_same(protocols["rubric"]["main"], members(scores, "scores differences worst_at_k losses"))


def test_a_subgroup_is_as_fragile_in_the_report_as_in_compare_judge():
    rows = table(judges={"j": Rater(noise=0.1)}, n_cases=60)
    rows["site"] = ["north" if int(case[-1]) % 2 else "south" for case in rows["case"]]
    failed = (rows["rater"] == "j") & (rows["site"] == "north") & (rows["score"] <= 2)
    ratings = ag.rater_matrix(
        rows.assign(score=rows["score"].mask(failed), reason="call failed"), scale="0..5"
    )
    stored = ag.report(ratings, by="site", margin=0.2).to_dict()["analyses"]["all"]["judges"]["j"][
        "subgroups"
    ]
    assert {site: one["fragile"] for site, one in stored.items()} == {"north": True, "south": False}
    assert "fragile" in stored["north"]["note_codes"]
    assert_same(stored, ag.compare_judge(ratings, "j", by="site", margin=0.2))


def test_a_weighted_kappa_keeps_the_before_and_after_section(tmp_path):
    ratings, metric = SHAPES["recalibrated"](), {"metric": "cohen_kappa", "weights": "linear"}
    report = ag.report(ratings, **metric)
    versions = report.to_dict()["analyses"]["all"]["remedies"]["strict"]["versions"]
    assert_same(versions, ag.calibration_table(ratings, "strict", ["mended"], **metric).table)
    report.save(tmp_path / "report.md")
    assert "held-out" in (tmp_path / "report.md").read_text(encoding="utf-8")


def test_a_misspelt_setting_is_blamed_on_report():
    with pytest.raises(TypeError, match=r"report\(\) .* 'margn'. Did you mean 'margin'"):
        ag.report(examples.graded(), margn=0.1)
