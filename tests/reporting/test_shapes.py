"""A report copes with every shape of study, and says what it could not compute."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.reporting.document import Table, plain
from support.exports import grand_rounds, write
from tests.reporting.pages import (
    all_text,
    headlines,
    note,
)
from tests.reporting.studies import SHAPES, Rater, simulated, table, two_tasks

SAID = {
    "no judges": "is no judge",
    "no physicians": "no physician's scores",
    "one physician": "grade about",
    "no doubly graded item": "nothing is claimed",
    "binary": "scored yes",
    "two labels": "says unsafe",
    "labels": "no bias",
    "words": "poor < fair < good",
    "continuous": "concordance correlation",
    "half points": "steps of 0.5",
    "maxima": "item's maximum",
    "runs": "Repeated runs",
    "fractional judge": "(QWK)",
    "judge on one task": "verdict on safety",
    "reference": "reference final",
    "disconnected": "2 pools",
    "recalibrated": "held-out",
    "one case": "no interval",
    "two items": "2 items",
    "one score throughout": "undefined",
    "200 physicians": "30 busiest",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_study_gets_a_report(shape):
    ratings = SHAPES[shape]()
    report = ag.report(ratings)
    said = all_text(report)
    assert SAID[shape] in said
    assert not re.search(r"\bnan\b|\bNone\b|as good as", said)
    assert not re.search(r"--\w|\w=|percent_agreement|cohen_kappa|gwet_ac", said)
    assert all(physician in said for physician in ratings.panel)
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["n_items"] == len(ratings.items)
    for block in report._renderer.document.blocks:
        if isinstance(block, Table):
            assert {len(row) for row in block.rows} <= {1, len(block.header)}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", ["labels", "half points", "one case", "one score throughout"])
def test_figures_can_be_drawn_of_awkward_shapes(shape, tmp_path):
    ag.report(SHAPES[shape]()).save(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<img") == 2


def test_the_first_screen_leads_with_what_decided_the_verdict():
    judges = {"steady": Rater(bias=0.5, noise=0.1), "noisy": Rater(noise=1.5)}
    ratings = simulated(judges, n_cases=150)
    report, direct = ag.report(ratings), ag.compare_judge(ratings, "steady")
    (steady, noisy), (*_, rules, panel) = headlines(report), repr(report).splitlines()
    assert [finding.badge.words for finding in (steady, noisy)] == ["inferior"] * 2
    assert plain(steady.sentence).endswith(f"{direct.reason}.")
    assert f"{direct.bias.value:.2f}" in direct.reason
    assert direct.agreement_verdict == "non-inferior"
    assert "non-inferior" in plain(steady.detail)
    assert ["recalibrated" in plain(finding.detail) for finding in (steady, noisy)] == [True, False]
    assert "default margin" in rules
    assert "exploratory" in rules
    assert panel == "Panel: P1, P2 and P3."


def test_a_declared_margin_is_not_called_a_default():
    said = all_text(ag.report(simulated(), margin=0.1, primary="noisy"))
    assert "declared margin" in said
    assert "default margin" not in said
    assert "essay scoring" not in said
    assert said.index("noisy") < said.index("primary") < said.index("good")


def test_a_bound_near_the_margin_shows_which_side_it_is_on():
    low = ag.compare_judge(simulated(), "good").difference.low
    margin = round(-low, 2)
    assert f"{low:+.2f} to" not in repr(ag.report(simulated(), primary="good", margin=margin))


def test_tasks_are_analysed_one_by_one_on_their_own_metric():
    ratings = two_tasks()
    verdicts = ag.report(ratings, primary="good").to_frame()
    for task, metric in [("diagnosis", "qwk"), ("safety", "cohen_kappa")]:
        alone = ag.compare_judge(ratings.select(criterion=task), "good")
        row = verdicts.loc[task, "good"]
        assert (row["metric"], row["verdict"]) == (metric, alone.verdict)
        assert row["difference_low"] == approx(alone.difference.low)


def test_tasks_left_out_by_the_plan_are_counted():
    report = ag.report(two_tasks(), tasks="safety")
    results = report.to_dict()
    assert plain(report._renderer.document.subtitle).endswith("safety")
    assert len(results["analyses"]) == 1
    assert re.search("320 .* diagnosis", note(report._results.notes, "tasks-left-out"))


def test_many_small_criteria_are_pooled_with_a_warning():
    rows = table(scale="0..1", n_cases=60).assign(criterion=lambda rows: "rubric of " + rows["case"])
    report = ag.report(ag.rater_matrix(rows, scale="0..1"))
    assert list(report.to_dict()["analyses"]) == ["all"]
    pooled = note(report._results.notes, "pooled")
    assert (pooled.is_warning, "60" in pooled, pooled in repr(report)) == (True, True, True)


def test_a_grand_rounds_file_gives_six_analyses(tmp_path):
    ratings = ag.read_ratings(write(tmp_path / "combined.json", grand_rounds(share=0.1)))
    analyses = ag.report(ratings).to_dict()["analyses"]
    assert len(analyses) == 6
    assert analyses["management_reasoning"]["design"]["maxima_differ"]
    own = ag.qwk(ratings.select(task="cpc_bond")).value
    assert analyses["cpc_bond"]["panel"]["coefficients"]["qwk"]["value"] == approx(own)


def test_subgroups_and_cutoff_equal_the_public_functions():
    rows = table()
    rows["author"] = np.where(rows["item"].str[-1] < "5", "human", "model")
    ratings = ag.rater_matrix(rows, scale="0..5")
    detail = ag.report(ratings, by="author", cutoff=3).to_dict()["analyses"]["all"]["judges"]["good"]
    for author, expected in ag.compare_judge(ratings, "good", by="author").items():
        found = detail["subgroups"][author]["difference"]
        assert (found["value"], found["low"]) == approx((expected.difference.value, expected.difference.low))
    miss = ag.cutoff_errors(ratings, "good", cutoff=3)["miss", "judge"].value
    assert detail["cutoff_errors"]["miss"]["judge"]["value"] == approx(miss)


def test_only_the_methods_used_are_cited():
    def cited(ratings):
        return {one.key for one in ag.report(ratings)._renderer.document.references}

    assert {"cohen1968", "mcgraw1996", "hothorn2008", "williamson2012"} <= cited(simulated())
    unused = {"cohen1968", "mcgraw1996", "hothorn2008", "samejima1969", "lin1989"}
    assert not unused & cited(simulated({"one": Rater()}, scale="no<yes"))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"primary": "god"}, "Did you mean 'good'"),
        ({"metric": "qwkk"}, "Did you mean 'qwk'"),
        ({"metric": "percent_agreement"}, "no default margin"),
        ({"margin": -1}, "margin=-1"),
        ({"tasks": ["x"]}, "no tasks or criteria"),
        ({"tasks": []}, "tasks is empty"),
        ({"by": "ward"}, "no item attribute 'ward'"),
        ({"by": "item"}, "more than 30 subgroups"),
        ({"confidence_level": 95}, "give 0.95"),
        ({"fit": "yes"}, "fit is a str"),
    ],
)
def test_a_bad_choice_is_named(keywords, message):
    with pytest.raises(ag.RatingsError, match=message):
        ag.report(simulated(), **keywords)


def test_what_is_no_study_is_refused():
    with pytest.raises(ag.RatingsError, match="one rater, 'P1'"):
        ag.report(simulated().select(raters="P1"))
    with pytest.raises(ag.RatingsError, match="not a DataFrame"):
        ag.report(pd.DataFrame())
