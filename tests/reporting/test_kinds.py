"""The studies that most people run: one physician, a reference, accuracy, correlations, own scales and weights."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics

import agreement as ag
from agreement.reporting.document import Figure, plain
from tests.reporting.pages import FIRST_SCREEN, all_text, blocks, headlines, shows, table_of, text_of, texts
from tests.reporting.studies import Rater, simulated, two_tasks
from tests.reporting.test_formats import assert_numbers_match_json


def wide(columns, judges=("gpt",), **keywords):
    rows = pd.DataFrame(columns).rename_axis("item").reset_index()
    raters = [name for name in columns if name != "w"]
    return ag.rater_matrix(rows, raters=raters, judges=list(judges), **keywords)


def analysis_of(report):
    return report.to_dict()["analyses"]["all"]


ONE_HUMAN = {
    "human": np.repeat([1, 1, 0, 0], [30, 10, 2, 18]),
    "gpt": np.repeat([1, 0, 1, 0], [30, 10, 2, 18]),
}


@pytest.mark.parametrize(
    ("roles", "standard"), [({}, "this physician"), ({"reference": "human"}, "the reference (human)")]
)
def test_one_human_gives_agreement_bias_and_accuracy(roles, standard):
    report = ag.report(wide(ONE_HUMAN, **roles), cutoff=1)
    kappa, headline = metrics.cohen_kappa_score(*ONE_HUMAN.values()), repr(report).splitlines()[1]
    assert headlines(report)[0].badge.words == f"kappa {kappa:.2f}"
    assert shows(headlines(report)[0].sentence, "gpt/judge/value", "gpt/judge/low")
    assert f"with {standard}" in headline
    assert shows(headlines(report)[0].detail, "bias/value", "sensitivity/value", "specificity/value")
    assert re.search("-0.13 .* 75% .* 90%", headline)
    assert "no verdict" not in all_text(report)
    assert plain(table_of(report, "2 × 2").rows[0][1:5]) == "3010218"
    assert analysis_of(report)["accuracy"]["gpt"]["counts"] == {"tp": 30, "fn": 10, "fp": 2, "tn": 18}
    needed = analysis_of(report)["comparisons"]["gpt"]["items_to_grade_twice"]
    assert needed
    assert shows(texts(report, FIRST_SCREEN), "items_to_grade_twice")
    assert_numbers_match_json(report, report.to_dict())


def test_a_target_gives_a_verdict_and_the_better_judge_is_named():
    ratings = simulated(physicians=1, raters_per_item=1, n_cases=80)
    report = ag.report(ratings, target=0.6)
    said, gap = repr(report), ag.judge_difference(ratings, "good", "noisy")
    assert [finding.badge.words for finding in headlines(report)] == ["target met", "target missed"]
    assert re.search(rf"good [^.]*better[^.]* noisy [^.]*\{gap.value:+.2f}", said)
    reverse = repr(ag.report(ratings, primary="noisy"))
    assert re.search(rf"noisy [^.]*less well[^.]* good [^.]*{-gap.value:+.2f}", reverse)
    assert analysis_of(report)["judge_differences"]["good"]["noisy"]["low"] == approx(gap.low)
    assert shows(texts(report, "Results"), "comparisons/good/target")
    assert re.search(r"0.60 \w+ met", text_of(report, "Results"))


def test_accuracy_takes_its_settings_and_draws_its_curves():
    ratings = simulated({"good": Rater(noise=0.3)}, n_cases=60, raters_per_item=None)
    asked = {"cutoff": 4, "against": "any", "prevalence": 0.05, "sensitivity": 0.8}
    report, expected = ag.report(ratings, **asked), ag.diagnostic_accuracy(ratings, "good", **asked)
    stored = analysis_of(report)["accuracy"]["good"]
    assert stored["ppv_at_prevalence"]["low"] == approx(expected.ppv_at_prevalence.low)
    assert stored["held_out"]["sensitivity"]["physician"]["value"] == approx(
        expected.held_out["sensitivity", "physician"].value
    )
    assert shows(texts(report, FIRST_SCREEN), "threshold/sensitivity/value", "threshold/to_review/value")
    assert stored["threshold"]["score"] == expected.threshold.score
    assert len(table_of(report, "held-out physician").rows) == 2
    roc, calibration = next(one for one in blocks(report, Figure) if one.name == "roc").draw().axes
    assert roc.lines[1].get_ydata()[1:] == approx(expected.roc["sensitivity"].to_numpy())
    assert calibration.get_title(loc="center") == "Calibration"
    assert_numbers_match_json(report, report.to_dict())


def test_a_correlation_claims_only_the_order():
    ratings = simulated({"high": Rater(noise=0.3)}, n_cases=80)
    report = ag.report(ratings, metric="kendall", metric_level="within-case")
    expected = ag.compare_judge(ratings, "high", metric="kendall", level="within-case")
    assert analysis_of(report)["comparisons"]["high"]["difference"]["low"] == approx(expected.difference.low)
    assert "orders responses" in plain(headlines(report)[0].sentence)
    assert "agrees with" not in repr(report)
    alone = ag.report(simulated({}), metric="spearman")
    assert shows(headlines(alone)[0].sentence, "coefficients/spearman/value")
    assert headlines(alone)[0].badge.words.endswith(f"{ag.correlation(simulated({})).value:.2f}")


@pytest.mark.parametrize(
    "declared", [{}, {"metric": "qwk"}, {"metric": "mean_absolute_difference", "margin": 0.5}]
)
def test_a_judge_on_its_own_scale_gets_ranks_and_auc_and_nothing_in_points(declared):
    generator = np.random.default_rng(0)
    ann = generator.integers(1, 6, 90)
    raj, gpt = (np.clip(ann + generator.integers(-1, 2, 90), 1, 5) for _ in range(2))
    score = (ann - 1) / 5 + generator.random(90) / 5
    columns = {"Ann": ann, "Raj": raj, "gpt": gpt, "metric": score}
    ratings = wide(columns, ["gpt", "metric"], scale="1..5", judge_scale={"metric": "interval 0..1"})
    report = ag.report(ratings, cutoff=4, against="Raj", **declared)
    stored = analysis_of(report)
    own = stored["comparisons"]["metric"]
    levels = np.quantile([*ann, *raj], (stats.rankdata(score) - 0.5) / 90, method="inverted_cdf")
    assert own["judge"]["value"] == approx(np.mean([stats.spearmanr(levels, one)[0] for one in (ann, raj)]))
    assert "coarsened" in own["note_codes"]
    assert all("levels" in text_of(report, title) for title in (FIRST_SCREEN, "Methods"))
    assert (own["bias"]["value"], own["margin"]) == (None, 0.1)
    assert stored["comparisons"]["gpt"]["metric"] == declared.get("metric", "qwk")
    assert stored["accuracy"]["metric"]["auc"]["value"] == approx(metrics.roc_auc_score(raj >= 4, score))
    assert (headlines(report)[1].badge.words, "orders" in plain(headlines(report)[1].sentence)) == (
        "non-inferior",
        True,
    )
    assert "another scale" in repr(report)
    assert "LLM" not in all_text(report)


def test_an_undeclared_other_scale_is_a_caution():
    ann = np.random.default_rng(0).integers(1, 6, 60)
    report = ag.report(wide({"Ann": ann, "Raj": np.roll(ann, 1), "gpt": ann / 5}))
    assert "--judge-scale" in plain(headlines(report)[0].advice)
    assert report._results.comparisons[0].cautions[0].code == "other-scale"
    assert report._results.comparisons[0].cautions[0].text in plain(headlines(report)[0].cautions)


@pytest.mark.parametrize(("higher", "word"), [(None, "says unsafe more often"), ("worse", "strict")])
def test_a_harm_label_is_never_called_lenient(higher, word):
    generator = np.random.default_rng(0)
    harm = generator.random(200) < 0.3
    calls = {
        "Ann": harm,
        "Raj": harm ^ (generator.random(200) < 0.1),
        "gpt": harm | (generator.random(200) < 0.3),
    }
    columns = {name: np.where(said, "unsafe", "safe") for name, said in calls.items()}
    report = ag.report(wide(columns, scale="safe<unsafe", higher=higher))
    assert word in plain(headlines(report)[0].detail)
    assert re.search("too (often|high)", text_of(report, "Results"))
    assert "lenient" not in all_text(report)


def test_weights_reach_the_figures_and_are_named():
    weight = np.where(ONE_HUMAN["gpt"] == 1, 1.0, 9.0)
    report = ag.report(wide(ONE_HUMAN | {"w": weight}, weight="w"))
    expected = metrics.recall_score(*ONE_HUMAN.values(), sample_weight=weight)
    assert f"sensitivity was {expected:.0%}" in repr(report)
    assert "weight (w)" in repr(report)
    assert "inverse" in text_of(report, "Methods")


def test_intervals_can_hold_over_all_criteria_together():
    ratings = two_tasks().select(raters=["P1", "P2", "P3", "good"])
    report = ag.report(ratings, simultaneous=True)
    for task, row in report.to_frame().droplevel("name").iterrows():
        alone = ag.compare_judge(ratings.select(criterion=task), "good", confidence_level=0.975)
        assert (row["difference_low"], row["p_value"]) == approx(
            (alone.difference.low, min(2 * alone.p_value, 1))
        )
    assert "criteria together" in repr(report)


def test_intervals_can_speak_of_new_physicians():
    ratings = simulated({"good": Rater()}, physicians=5)
    stored = analysis_of(ag.report(ratings, generalize="cases+raters"))
    expected = ag.compare_judge(ratings, "good", generalize="cases+raters")
    assert stored["comparisons"]["good"]["difference"]["low"] == approx(expected.difference.low)
    assert stored["panel"]["coefficients"]["qwk"]["low"] == approx(
        ag.qwk(ratings, generalize="cases+raters").low
    )


def test_a_cutoff_serves_the_criteria_that_it_divides():
    report = ag.report(two_tasks(), cutoff=3)
    why = report.to_dict()["choices"]["cutoff"]["why_unused"]
    assert "safety" in why
    assert "diagnosis" not in why
    assert why in repr(report)
    with pytest.raises(ag.RatingsError, match="cutoff=9 does not divide"):
        ag.report(two_tasks(), cutoff=9)
