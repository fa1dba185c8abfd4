"""The report gives each verdict with its conditions, and says how selective grading was corrected for."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics

import agreement as ag
from agreement.core import meaning
from agreement.reporting.document import Badge, Figure, plain, spans, texts_of, walk
from tests.reporting.pages import (
    all_text,
    blocks,
    column,
    headlines,
    main_table,
    paths,
    sources,
    table_of,
    table_with,
    text_of,
    texts,
)
from tests.reporting.studies import Rater, simulated, table
from tests.reporting.test_claims import scores
from tests.reporting.test_formats import assert_numbers_match_json
from tests.reporting.test_kinds import analysis_of, wide


@pytest.fixture(scope="module")
def steady():
    ratings = simulated({"steady": Rater(bias=0.5, noise=0.1)}, n_cases=100)
    return ratings, ag.report(ratings)


def flags_checked(n=1500):
    """A physician checks 90% of the judge's flags and 10% of the rest."""
    generator = np.random.default_rng(0)
    truth = generator.random(n) < 0.2
    gpt = generator.random(n) < np.where(truth, 0.55, 0.05)
    checked = generator.random(n) < np.where(gpt, 0.9, 0.1)
    return pd.DataFrame({"Ann": np.where(checked, truth, np.nan), "gpt": gpt.astype(int)})


def tones(report):
    shown = walk(report._renderer.document.main_text)
    return {span.tone for block in shown for span in spans(texts_of(block)) if isinstance(span, Badge)}


def test_the_checks_and_the_reason_are_the_comparisons_own(steady):
    ratings, report = steady
    direct, stored = ag.compare_judge(ratings, "steady"), analysis_of(report)["comparisons"]["steady"]
    assert (stored["verdict"], stored["agreement_verdict"]) == ("inferior", "non-inferior")
    assert {code: row["outcome"] for code, row in stored["checks"].items()} == dict(direct.checks["outcome"])
    assert stored["checks"]["bias"]["limit"] == approx(direct.bias_limit)
    rows = table_of(report, "conditions of each verdict").rows
    assert [(row[0], row[-1].words) for row in rows] == list(direct.checks["outcome"].items())
    for said in (repr(report), stored["reason"]):
        assert direct.reason in said
    assert "too high" in text_of(report, "Results")
    assert re.match("inferior .*too high", plain(column(main_table(report), "Verdict")))
    assert "good" not in tones(report)
    assert_numbers_match_json(report, report.to_dict())


def test_the_plain_jackknife_stands_beside_the_default_interval(steady):
    ratings, report = steady
    direct = ag.compare_judge(ratings, "steady", method="jackknife").difference
    stored = analysis_of(report)["judges"]["steady"]["variants"]
    assert list(stored) == ["plain_jackknife"]
    assert [stored["plain_jackknife"]["difference"][end] for end in ("low", "high")] == [
        direct.low,
        direct.high,
    ]
    assert [paths(row)[0].split("/")[2] for row in table_with(report, "variants").rows[1:]] == [
        "comparisons",
        "judges",
    ]
    alone = analysis_of(ag.report(ratings.select(role="panel")))["panel"]["variants"]["plain_jackknife"]
    assert alone["low"] == approx(ag.qwk(ratings, method="jackknife").low)


def test_no_direction_is_assumed(steady):
    report = steady[1]
    drawn = [
        label.get_text() for figure in blocks(report, Figure) for label in figure.draw().findobj(_is_text)
    ]
    assert not re.search("(?i)lenien|strict|severity", " ".join([all_text(report), repr(report), *drawn]))


def _is_text(artist):
    return hasattr(artist, "get_text")


@pytest.mark.parametrize(("target", "badge"), [(0.5, "non-inferior"), (0.99, "target missed")])
def test_a_judge_that_misses_its_target_is_not_green(target, badge):
    report = ag.report(simulated({"good": Rater(noise=0.4)}, n_cases=100), target=target)
    assert report.to_frame()["verdict"].item() == "non-inferior"
    assert report._renderer.document.opening[0].badge.words == badge
    assert ("good" in tones(report)) == (badge == "non-inferior")


def test_selection_weights_are_named_with_the_unweighted_estimate_in_the_supplement():
    rows = flags_checked()
    report, graded = ag.report(wide(rows)), rows.dropna()
    stored = analysis_of(report)
    unweighted = stored["unweighted_accuracy"]["gpt"]["sensitivity"]["value"]
    assert unweighted == approx(metrics.recall_score(graded["Ann"], graded["gpt"]))
    assert stored["accuracy"]["gpt"]["sensitivity"]["low"] < 0.55 < 0.8 < unweighted
    kappa = stored["judges"]["gpt"]["variants"]["unweighted"]["judge"]["value"]
    assert kappa == approx(metrics.cohen_kappa_score(graded["Ann"], graded["gpt"]))
    assert f"{unweighted:.0%}" in plain(table_with(report, "unweighted_accuracy").rows)
    assert "Begg" in text_of(report, "Methods")
    assert "begg1983" in {source.key for source in report._renderer.document.references}
    assert_numbers_match_json(report, report.to_dict())


def test_a_judge_that_is_left_out_still_explains_what_was_graded():
    rows = flags_checked()
    rows["other"] = np.where(np.random.default_rng(1).random(len(rows)) < 0.3, 1 - rows["gpt"], rows["gpt"])
    ratings = ag.rater_matrix(rows, raters=list(rows), judges=["gpt", "other"])
    both, alone = (analysis_of(ag.report(ratings, leave_out=out)) for out in (None, "gpt"))
    assert alone["comparisons"]["other"]["judge"]["value"] == approx(
        both["comparisons"]["other"]["judge"]["value"]
    )


def test_an_ungraded_stratum_gives_no_verdict_and_says_what_to_grade():
    rows = scores(400, Ann=0.5, Raj=0.5, gpt=0.5)
    rows.loc[rows["Ann"] > 2, "Raj"] = np.nan
    ratings = wide(rows, scale="1..5")
    report, direct = ag.report(ratings), ag.compare_judge(ratings, "gpt")
    finding = report._renderer.document.opening[0]
    assert (direct.verdict, finding.badge.words) == (None, "no verdict")
    assert direct.reason in plain(finding.sentence)
    assert direct.reason in text_of(report, "Results")
    assert "random sample" in plain(finding.cautions)
    assert not re.search("No (item ha[sd]|judge scored)", all_text(report))


def test_pooled_criteria_do_not_inflate_the_panels_agreement():
    """Physicians who toss a coin, weighted differently on each criterion."""
    generator = np.random.default_rng(0)
    rows = pd.MultiIndex.from_product(
        [range(30), range(60), ["Ann", "Raj"]], names=["item", "criterion", "rater"]
    )
    rows = rows.to_frame(index=False)
    rows["score"] = (generator.random(len(rows)) < np.where(rows["criterion"] % 2, 0.9, 0.1)).astype(int)
    ratings = ag.rater_matrix(rows)
    found = analysis_of(ag.report(ratings))["panel"]["coefficients"]
    assert ag.cohen_kappa(ratings, pool=True).value > 0.5
    for key in ("cohen_kappa", "fleiss_kappa", "krippendorff_alpha"):
        assert found[key]["low"] < 0 < found[key]["high"]
    assert found["gwet_ac"]["value"] is None


def test_yes_and_no_stay_words_and_come_back_from_the_worksheet(tmp_path):
    rows = table(scale="0..1", judges={"gpt": Rater(bias=1.0)})
    ratings = ag.rater_matrix(rows.assign(score=np.where(rows["score"] == 1, "Yes", "No")))
    report = ag.report(ratings, against="majority")
    assert ag.compare_judge(ratings, "gpt").leaning in repr(report)
    assert "Yes" in ag.compare_judge(ratings, "gpt").leaning
    assert not re.search(
        r"(scored|score of|towards|gives|scale from) [01]\b(?!\.)|: [01](;|$)", all_text(report), re.M
    )
    report.save(tmp_path / "sheet.xlsx")
    sheet = pd.read_excel(tmp_path / "sheet.xlsx", sheet_name=None, engine="calamine")
    ((name, filled),) = sheet.items()
    filled.assign(score="Yes").to_excel(
        tmp_path / "filled.xlsx", sheet_name=name, index=False, engine="xlsxwriter"
    )
    adjudicated = ag.report(ratings, worksheet=tmp_path / "filled.xlsx")
    assert analysis_of(adjudicated)["design"]["raters"]["adjudicated"]["mean"] == 1


def test_accuracy_asks_which_of_two_labels_is_the_finding():
    calls = {"Ann": ["Harm"] * 30 + ["No harm"] * 70, "gpt": ["Harm"] * 10 + ["No harm"] * 90}
    with pytest.raises(ag.RatingsError, match="positive"):
        ag.report(wide(calls))
    found = analysis_of(ag.report(wide(calls, positive="Harm")))["accuracy"]["gpt"]
    assert (found["sensitivity"]["value"], found["specificity"]["value"]) == approx((1 / 3, 1))


def test_only_the_differences_are_adjusted_for_the_number_of_judges():
    ratings = simulated()
    report, alone = ag.report(ratings), ag.compare_judge(ratings, "good")
    stored = analysis_of(report)["comparisons"]["good"]
    assert stored["difference"]["low"] < alone.difference.low
    assert stored["bias"]["low"] == approx(alone.bias.low)
    assert "hothorn2008" in sources(texts(report, "Methods"))
    assert re.search(r"not \w+ bias", text_of(report, "Methods"))


def test_a_bias_whose_interval_includes_0_is_not_stated_as_fact():
    truth = np.arange(30) % 2
    gpt = np.where(np.arange(30) < 14, 1, truth)
    gpt[[15, 17, 19]] = 0
    ratings = wide({"Ann": truth, "Raj": np.r_[1, 0, truth[2:]], "gpt": gpt}, scale="0..1")
    direct, finding = ag.compare_judge(ratings, "gpt"), ag.report(ratings)._renderer.document.opening[0]
    assert direct.bias.low < 0 < direct.bias_limit < direct.bias.value == approx(4 / 30)
    (bias,) = (check for check in direct.conditions if check.code == "bias")
    assert (bias.outcome, " may " in bias.reason) == ("inconclusive", True)
    assert "more often" not in plain(finding.detail)


def test_agreement_at_chance_is_a_concern_whatever_decided_the_verdict():
    truth = np.arange(60) % 5 + 1
    ratings = wide(
        {"Ann": truth, "Raj": truth.clip(2), "gpt": np.resize([1, 1, 1, 2, 2, 3, 5], 60)}, scale="1..5"
    )
    direct = ag.compare_judge(ratings, "gpt")
    assert (direct.verdict, direct.judge.low < 0) == ("inferior", True)
    assert meaning("chance") in plain(column(main_table(ag.report(ratings)), "Verdict"))


def test_a_headline_calls_the_interval_of_a_planned_look_repeated():
    report = ag.report(simulated({"j": Rater()}), looks=(80, 160))
    kind = report._results.comparisons[0].difference.interval
    assert kind != "CI"
    assert all(kind in said for said in (plain(headlines(report)[0].detail), text_of(report, "Results")))


@pytest.mark.parametrize("criteria", [["only"], ["tone", "accuracy"]])
def test_a_pass_that_is_inferior_without_one_physician_says_so_in_the_main_text(criteria):
    """The judge scores almost as high as Lee, who alone makes the bias limit wide."""
    rows = scores(300, Ann=0.7, Raj=0.7, Mei=0.7, Lee=0.7, gpt=0.2)
    rows["Lee"], rows["gpt"] = rows["Lee"] + (rows.index % 4 > 0), rows["gpt"] + (rows.index % 3 > 0)
    long = rows.rename_axis("item").reset_index().melt("item", var_name="rater", value_name="score")
    ratings = ag.rater_matrix(
        pd.concat(long.assign(criterion=name) for name in criteria), judges="gpt", scale="1..6"
    )
    direct = ag.compare_judge(ratings.select(criterion=criteria[0]), "gpt")
    assert (direct.verdict, direct.without_each["Lee"].verdict) == ("non-inferior", "inferior")
    report = ag.report(ratings)
    said = plain(headlines(report)[0].cautions[-1])
    assert len(re.findall(r"Lee[^.]* inferior", said)) == len(criteria)
    assert not re.search("Ann|Raj|Mei", said)
    assert re.search(r"physician 4[^.]* inferior|inferior [^.]*physician 4", text_of(report, "Results"))
