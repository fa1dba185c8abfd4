"""A sentence says what its figure rests on, and what qualifies it."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.core import with_code
from agreement.reporting.document import Table, plain
from agreement.reporting.sections import verdicts
from tests.reporting.pages import (
    FIRST_SCREEN,
    all_text,
    blocks,
    column,
    headlines,
    main_table,
    paths,
    shows,
    table_with,
    text_of,
    texts,
)
from tests.reporting.studies import Rater, simulated, table, two_tasks
from tests.reporting.test_kinds import analysis_of, wide


def scores(n=120, **noises):
    """Whole scores from 1 to 5 around one truth."""
    generator = np.random.default_rng(0)
    truth = generator.normal(3, 1.1, n)
    return pd.DataFrame(
        {name: np.rint(truth + generator.normal(0, noise, n)).clip(1, 5) for name, noise in noises.items()}
    )


def test_a_sample_that_is_not_random_is_weighted_in_the_conclusion_about_systems():
    rows = scores(400, Ann=0.5, Raj=0.5, gpt=0.5)
    rows.loc[(rows["gpt"] > 2) & (rows.index % 5 > 0), ["Ann", "Raj"]] = np.nan
    rows = rows.assign(item=rows.index, system=np.where(rows.index % 2, "x", "y"))
    report = ag.report(ag.rater_matrix(rows, raters=["Ann", "Raj", "gpt"], judges=["gpt"], scale="1..5"))
    assert "weighted" in text_of(report, "Do the study's conclusions hold?")
    assert "random subset" not in text_of(report, "Methods")
    mean = report.to_dict()["protocols"]["systems"]["system"]["gpt"]["scores"]["x"]["value"]
    assert shows(texts(report, "Results"), "systems/system/gpt/scores/x/value", "scores/x/low")
    assert f"{mean:.2f}" in text_of(report, "Results")


def test_accuracy_counts_the_items_on_which_physicians_tied():
    rows = scores(Ann=0.7, Raj=0.7, gpt=0.7)
    tied = ((rows["Ann"] >= 3) != (rows["Raj"] >= 3)).sum()
    report = ag.report(wide(rows, scale="1..5"), cutoff=3)
    found = analysis_of(report)["accuracy"]["gpt"]
    assert (found["n_ties"], found["auc"]["n_items"]) == (tied, 120 - tied)
    for title in (FIRST_SCREEN, "Results"):
        assert shows(texts(report, title), "accuracy/gpt/n_ties", "accuracy/gpt/auc/n_items")


def test_a_judges_blank_cells_are_an_exclusion():
    rows = scores(Ann=0.5, Raj=0.5, gpt=0.5)
    rows.loc[:16, "gpt"] = np.nan
    report = ag.report(wide(rows, scale="1..5"))
    assert "no score" in text_of(report, "Methods")
    assert "17 items" in text_of(report, "Results")
    assert plain(column(table_with(report, "n_unscored"), "Less: no judge score")) == "17"


def test_the_bias_and_the_better_judge_name_their_items():
    rows = scores(Ann=0.5, Raj=0.5, gpt=0.5, other=1)
    rows.loc[30:, "Raj"] = rows.loc[100:, "Ann"] = np.nan
    report = ag.report(wide(rows, judges=["gpt", "other"], scale="1..5"))
    bias = (rows["gpt"] - rows[["Ann", "Raj"]].mean(axis=1))[:30].mean()
    assert analysis_of(report)["comparisons"]["gpt"]["bias"]["value"] == approx(bias)
    assert "doubly graded" in plain(main_table(report).note)
    assert "same items" in text_of(report, "Methods")
    assert shows(texts(report, "Results"), "judge_differences/gpt/other/n_items")
    assert analysis_of(report)["judge_differences"]["gpt"]["other"]["n_items"] == 100


def test_a_reference_and_scales_of_several_kinds_make_no_study_of_findings():
    rows = two_tasks().to_frame()
    rows = pd.concat([rows, rows[rows["rater"] == "P1"].assign(rater="final", role="reference")])
    report = ag.report(ag.rater_matrix(rows, scale={"diagnosis": "interval 0..5", "safety": "0..1"}))
    assert " certainty" not in all_text(report)
    assert not any(
        "protocols/findings" in path for table in blocks(report, Table) for path in paths(table.rows)
    )


@pytest.mark.parametrize(("scale", "kind"), [(None, "ordinal"), ("interval 1..5", "interval")])
def test_a_rater_who_is_left_out_does_not_set_an_inferred_scale(scale, kind):
    rows = scores(Ann=0.5, Raj=0.5, gpt=0.5)
    crowd = 1 + (rows["Ann"] - 1) * np.linspace(0.6, 1, 120)
    whole = wide(rows.assign(crowd=crowd), reference="crowd", scale=scale, higher="worse")
    report, without = ag.report(whole, leave_out="crowd"), ag.report(wide(rows, scale=scale, higher="worse"))
    assert analysis_of(report)["design"]["scale_kind"] == kind
    assert analysis_of(report) == analysis_of(without)
    assert ("inferred-scale" in report.to_dict()["note_codes"]) == (scale is None)
    assert all("1..5" in found for found in with_code(report._results.notes, "inferred-scale"))


def test_subgroups_reach_the_results_and_a_missing_interval_is_no_change_of_verdict():
    rows = table(judges={"j": Rater(noise=0.3)}, raters_per_item=3, n_cases=40)
    rows["site"] = np.where(rows["case"].str[-1] < "5", "north", "south")
    report = ag.report(ag.rater_matrix(rows, scale="0..5"), by="site", generalize="cases+raters", margin=0.3)
    said, north = text_of(report, "Results"), analysis_of(report)["judges"]["j"]["subgroups"]["north"]
    assert re.search(rf"{north['judge']['value']:.2f} \([^)]*; {north['verdict']}\) for north", said)
    assert analysis_of(report)["comparisons"]["j"]["verdict"] == "non-inferior"
    assert "too few" in said
    assert not any("without_each" in path for path in paths(texts(report, "Results")))


def test_the_flag_for_another_scale_is_in_the_terminal_only():
    rows = scores(Ann=0.5, Raj=0.5, gpt=0.5)
    report = ag.report(wide(rows.assign(gpt=rows["gpt"] / 5)))
    assert "--judge-scale" in repr(report)
    assert "another scale" in all_text(report)
    assert "judge-scale" not in all_text(report)


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"metric": "mean_absolute_difference", "margin": 0.2}, "less is better"),
        (
            {"metric": "percent_agreement", "tolerance": 1, "margin": 0.2},
            "by percentage agreement within 1 point",
        ),
        ({"metric": "spearman"}, "margin to Spearman"),
    ],
)
def test_the_methods_explain_a_metric_that_is_not_the_usual_one(settings, phrase):
    ratings = wide(scores(Ann=0.5, Raj=0.5, gpt=0.5), scale="1..5")
    assert phrase in text_of(ag.report(ratings, **settings), "Methods")
    assert phrase not in text_of(ag.report(ratings), "Methods")


def test_a_judge_that_is_shown_to_be_behind_is_not_said_to_be_perhaps_as_good():
    ratings = wide(scores(Ann=0.4, Raj=0.4, gpt=1.2), scale="1..5")
    gap = ag.compare_judge(ratings, "gpt").difference
    assert gap.high < 0
    (headline,) = headlines(ag.report(ratings, margin=-gap.value))
    assert headline.badge.words == "inconclusive"
    assert "less than" in plain(headline.sentence)
    assert "as well as" not in plain(headline.sentence)


def test_a_judge_said_to_be_behind_has_a_bound_that_shows_it():
    one = ag.compare_judge(wide(scores(Ann=0.4, Raj=0.4, gpt=1.2), scale="1..5"), "gpt", margin=0.25)
    barely = replace(one, difference=replace(one.difference, low=-0.4, high=-0.002))
    assert barely.verdict == "inconclusive"
    assert verdicts.verdict_digits(barely) == 3


def test_pooled_items_are_said_to_count_once_for_each_criterion():
    rows = pd.concat(table(rng=index).assign(criterion=f"c{index}") for index in range(2))
    report = ag.report(ag.rater_matrix(rows, scale="0..5"), pool=True)
    assert "of 80 items" in text_of(report, "Methods")
    assert shows(texts(report, "Results"), "design/n_items")
    assert analysis_of(report)["design"]["n_items"] == 160
    assert "criteria" in text_of(report, "Results")


def test_many_verdicts_are_counted_first():
    report = ag.report(simulated({name: Rater(noise=0.3 + index) for index, name in enumerate("abcdef")}))
    inferior = (report.to_frame()["verdict"] == "inferior").sum()
    assert f"{inferior} inferior" in plain(report._renderer.document.opening[0].text)


def test_items_of_weight_zero_are_not_counted_against_the_judge():
    rows = scores(80, Ann=0.6, Raj=0.6, gpt=0.6).assign(item=range(80), w=np.arange(80) % 4)
    ratings = ag.rater_matrix(rows, raters=["Ann", "Raj", "gpt"], judges=["gpt"], weight="w", scale="1..5")
    (analysis,) = ag.report(ratings).to_dict()["analyses"].values()
    assert (analysis["judges"]["gpt"]["n_unscored"], analysis["judges"]["gpt"]["n_compared"]) == (0, 60)


def test_a_judge_that_scored_only_singly_graded_items_has_its_bias_on_those():
    rows = scores(60, Ann=0.6, Raj=0.6, gpt=0.6)
    rows.loc[20:, "Raj"], rows.loc[:19, "gpt"] = np.nan, np.nan
    report = ag.report(wide(rows, scale="1..5"))
    said = repr(report)
    assert analysis_of(report)["comparisons"]["gpt"]["bias"]["n_items"] == 40
    assert "No judge" in said
    assert "doubly graded" not in said


def test_pooling_does_not_hide_a_preference_for_the_judges_own_model_on_one_criterion():
    rows = table(judges={"gpt": Rater(noise=0.3)}, n_cases=40, items_per_case=2, rng=1)
    rows["system"] = np.where(rows["item"].str[-1].astype(int) % 2, "gpt", "other")
    is_own = (rows["rater"] == "gpt") & (rows["system"] == "gpt")
    favoured = rows.assign(criterion="accuracy", score=(rows["score"] + 2 * is_own).clip(0, 5))
    ratings = ag.rater_matrix(pd.concat([favoured, rows.assign(criterion="safety")]), scale="0..5")
    report = ag.report(ratings, pool=True)
    found = report.to_dict()["protocols"]["self_preference"]["accuracy"]["table"]["gpt"]
    assert re.search(rf"{found['adjusted']:.2f} \([^)]*\) on accuracy", text_of(report, "Results"))


@pytest.mark.parametrize("judges", [["a"], ["a", "b"]])
def test_a_headline_calls_its_interval_simultaneous_if_it_is(judges):
    report = ag.report(simulated({name: Rater() for name in judges}), fit=False)
    assert ["simultaneous 95% CI" in plain(found.detail) for found in headlines(report)] == [
        len(judges) > 1
    ] * len(judges)


def test_a_criterion_on_which_physicians_never_vary_is_named():
    rows = table(judges={"a": Rater()})
    flat = rows.assign(criterion="safety", score=rows["score"].where(rows["rater"] == "a", 5))
    report = ag.report(
        ag.rater_matrix(pd.concat([rows.assign(criterion="style"), flat]), scale="0..5"), fit=False
    )
    assert re.search(r"undefined\W+on safety", plain(headlines(report)[0].detail))
    assert plain(column(main_table(report), "Bias limit")[1]) == "±0.00"
    assert "safety" in plain(main_table(report).note)


def test_guessed_labels_are_spaced_in_prose_and_not_in_the_option():
    rows = table(scale="safe,unsafe")
    (guess,) = (guess for guess in ag.rater_matrix(rows).guesses if guess.keyword == "scale")
    assert guess.value == "safe,unsafe"
    assert guess.claim.endswith("safe, unsafe")


def test_sensitivity_on_several_criteria_follows_the_scores_that_are_positive_on_each():
    rows = [
        table(rng=1).assign(criterion="diagnosis"),
        table(scale="no,yes", rng=2).assign(criterion="safety"),
    ]
    ratings = ag.rater_matrix(pd.concat(rows), scale={"diagnosis": "0..5", "safety": "no<yes"})
    report = ag.report(ratings, cutoff=4)
    for said in (plain(headlines(report)[0].detail), text_of(report, "Results")):
        for task, positive in [("diagnosis", "4 or more"), ("safety", "yes")]:
            found = report.to_dict()["analyses"][task]["accuracy"]["good"]
            rate = f"{found['sensitivity']['value']:.0%}"
            assert re.search(rf"{found['standard']}[^.]* {positive} [^.]* {rate} [^.]* on {task}", said)


@pytest.mark.parametrize("judges", [["a"], ["a", "b"]])
def test_a_table_says_so_if_its_interval_for_the_target_is_wider_than_the_plain_one(judges):
    report = ag.report(simulated({name: Rater() for name in judges}), target=0.5)
    found = analysis_of(report)["comparisons"]["a"]
    is_wider = found["overall"]["low"] < found["judge"]["low"]
    assert is_wider == (len(judges) > 1)
    assert ("target" in plain(main_table(report).note)) == is_wider
    assert ("simultaneous" in plain(table_with(report, "/checks/target/").note)) == is_wider
