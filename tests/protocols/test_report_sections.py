import re

import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.protocols.totals import NO_POSITIVE_POINTS
from support.systems import Design, tuned_on
from tests.protocols import studies


def reported(source, folder, **keywords):
    """Return the protocols' results and the report's text."""
    report = ag.report(source, **keywords)
    report.save(folder / "report.html")
    return report.to_dict()["protocols"], (folder / "report.html").read_text(encoding="utf-8")


def study_file(folder, ratings, choices):
    ratings.save(folder / "ratings.nc")
    path = folder / "study.toml"
    path.write_text(f'version = 1\n[data]\nfiles = ["ratings.nc"]\n[analysis]\nmodel = false\n{choices}\n')
    return path


def test_plain_ratings_call_for_no_protocol():
    assert (
        ag.report(ag.simulate_panel(judges={"j": ag.SimulatedRater()}).ratings).to_dict()["protocols"] == {}
    )


def test_systems_with_declared_choices(tmp_path):
    ratings = tuned_on(Design(top=5, cases=400, graded=(100, 100), favour=0.8).ratings(), "judge", range(5))
    choices = '[systems]\nown = { judge = "B" }\ncontrol = "A"\norder = ["A", "B"]'
    found, page = reported(study_file(tmp_path, ratings, choices), tmp_path)
    own, expected = found["systems"]["system"]["judge"], ag.system_scores(ratings, by="system", judge="judge")
    assert own["scores"]["B"]["value"] == approx(expected.loc["B", "value"])
    assert own["differences"]["B"]["A"]["value"] == approx(own["trend"]["corrected"]["value"])
    assert found["self_preference"]["all"]["table"]["judge"]["against_physicians_low"] > 0
    for words in ("conclusions change", "reversed", "Trend in the score", "was tuned on 5 cases", "judge: B"):
        assert words in page


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ('control = "C"', "system 'C'"),
        ('own = { judge = "C" }', "system 'C'"),
        ('own = { gpt = "A" }', "rater 'gpt'"),
        ("threshold = 0.5", "points"),
    ],
)
def test_a_declared_choice_that_does_not_fit_stops_the_report(tmp_path, choice, message):
    with pytest.raises(ag.RatingsError, match=message):
        ag.report(study_file(tmp_path, Design().ratings(), f"[systems]\n{choice}"))


def test_rubrics(tmp_path):
    found, page = reported(studies.rubric_study(tmp_path), tmp_path)
    assert list(found) == ["rubric"]
    assert list(found["rubric"]["parts"]) == ["axis", "level"]
    assert list(found["rubric"]["main"]["differences"]["large"]) == ["doctors"]
    for words in (
        "Worst-at-k",
        "Where the points are lost",
        "Cases in which no system other than doctors reaches",
    ):
        assert words in page


@pytest.mark.parametrize(
    ("higher", "side", "end"), [("better", "below", "lowest"), ("worse", "above", "highest")]
)
def test_a_rubrics_captions_follow_its_direction(tmp_path, higher, side, end):
    table = pd.MultiIndex.from_product(
        [range(8), range(2), ["x", "y"]], names=["case", "attempt", "criterion"]
    )
    table = table.to_frame(index=False).assign(system="A", rater="gpt", points=1)
    table["score"] = 1 * ((table["case"] > 0) | (table["attempt"] > 0))
    ratings = ag.rater_matrix(
        table, item=["case", "attempt"], case="case", judges="gpt", scale="0..1", higher=higher
    )
    found, page = reported(study_file(tmp_path, ratings, "[systems]\nthreshold = 0.5"), tmp_path)
    assert found["rubric"]["main"]["below_threshold"]["A"]["n_below"] == (1 if side == "below" else 15)
    assert re.findall(r"Responses (below|above)", page) == [side]
    assert re.findall(r"expected (lowest|highest)", page) == [end]


def test_a_protocol_that_cannot_run_says_why(tmp_path):
    table = Design().ratings().to_frame().assign(criterion="only", points=-1)
    found, page = reported(ag.rater_matrix(table, scale="0..1"), tmp_path)
    assert NO_POSITIVE_POINTS in found["not_run"]["rubric"]
    assert NO_POSITIVE_POINTS in page


def test_the_meta_evaluation(tmp_path):
    ratings = studies.meta(tmp_path)
    found, page = reported(ratings, tmp_path, pool=True)
    expected = ag.meta_evaluation(ratings, "grader").table.loc["(all)"]
    assert (
        found["meta_evaluation"]["grader"]["table"]["(all)"]["percentile_low"] == expected["percentile_low"]
    )
    assert f"{expected['value']:.3f}" in page.partition("has a macro-F1 of")[2][:200]


def test_judges_by_task(tmp_path):
    found, page = reported(studies.rounds(tmp_path), tmp_path, tasks=["cpc_bond", "r_idea"], primary="tuned")
    assert list(found["benchmark_table"]["cells"]) == ["tuned", "base", "(physicians)"]
    assert list(found["systems"]["system"]["tuned"]["scores"]["residents"]) == ["cpc_bond", "r_idea"]
    assert "Accuracy (kappa) of each rater" in page


def test_findings(tmp_path):
    ratings = studies.findings().select(criterion=["side", "first seen"])
    found, page = reported(ratings, tmp_path)
    side = ratings.select(criterion="side", certainty="doubtful").to_frame()
    side = side.pivot(index="item", columns="rater", values="score")
    row = found["findings"]["model"]["side"]["doubtful"]
    assert row["n_disputed"] == (side["Ann"] != side["Raj"]).sum()
    assert row["n_adjudicated"] == side["adjudicated"].count()
    assert row["model"] == approx(sum((side["model"] == side[name]).mean() for name in ("Ann", "Raj")) / 2)
    assert "not ground truth" in page


def test_results_show_themselves_in_a_notebook():
    from matplotlib.figure import Figure

    table = Design(graded=(100, 100)).ratings().to_frame().replace({"A": "<b>"})
    ratings = ag.rater_matrix(table.assign(criterion="<b>", points=2, theme=table["system"]), scale="0..1")
    assert "&lt;b&gt;" in ag.system_scores(ratings, by="system")._repr_html_()
    for result in (
        ag.rubric_scores(ratings),
        ag.meta_evaluation(ratings, "judge"),
        ag.benchmark_table(ratings),
    ):
        assert "&lt;b&gt;" in result._repr_html_()
        assert result.plot(Figure().subplots()).get_yticklabels()[0].get_text().startswith("<b>")
