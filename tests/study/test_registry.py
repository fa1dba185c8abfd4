"""The registry of analyses, and the manual's example of adding one."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import agreement as ag
from agreement.comparison import Check
from agreement.comparison.conditions import table as conditions
from agreement.study import ANALYSES, SETTINGS, Analysis, Plan
from agreement.study.analysis import Context, Feature, TaskContext, run_analyses
from tests.reporting.studies import simulated, table

ROOT = Path(__file__).parents[2]
_USE_IT = """
import agreement as ag
ratings = ag.read_ratings("ratings.nc")
print(ag.share_outside_range(ratings.select(criterion="score"), "noisy").value)
ag.report(ratings, panel_name="nurses").save("report.json", "report.md")
"""


def test_the_manuals_analysis_takes_four_files_and_reaches_the_api_json_report_and_drafts(tmp_path):
    shutil.copytree(ROOT / "agreement", tmp_path / "agreement")
    page = (ROOT / "docs" / "contributing.md").read_text(encoding="utf-8")
    edits = dict(re.findall(r"```python\n# (agreement/\S+)\n(.*?)```", page, re.DOTALL))
    assert len(edits) == 4
    for path, code in edits.items():
        with (tmp_path / path).open("a", encoding="utf-8") as file:
            file.write(re.sub(r"^Analysis\(.*", r"ANALYSES.append(\g<0>)", code, flags=re.M | re.S))
    scores, labels = table(raters_per_item=None), table(scale="x,y,z")
    rows = [scores.assign(criterion="score"), labels.assign(criterion="label")]
    ag.rater_matrix(pd.concat(rows), scale={"score": "0..5", "label": "x,y,z"}).save(tmp_path / "ratings.nc")

    run = subprocess.run([sys.executable, "-c", _USE_IT], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr

    wide = scores.pivot(index="item", columns="rater", values="score")
    panel = wide.filter(like="P")
    expected = np.mean((wide["noisy"] < panel.min(axis=1)) | (wide["noisy"] > panel.max(axis=1)))
    tasks = json.loads((tmp_path / "report.json").read_text())["analyses"]
    found, declined = tasks["score"]["judges"]["noisy"]["outside_range"], tasks["label"]["judges"]["noisy"]
    assert found["low"] < found["value"] == approx(expected) == float(run.stdout)
    assert (declined["outside_range"], list(declined["not_run"])) == (None, ["outside_range"])
    report = (tmp_path / "report.md").read_text(encoding="utf-8")
    drafts, _, rest = report.partition("## Drafts")[2].partition("\n## Who rated what")
    assert f"range {expected:.2f} (95% CI {found['low']:.2f} to {found['high']:.2f}" in drafts
    assert "We estimated the share of items on which a judge's score lay outside" in report
    assert f"| noisy | {expected:.2f} ({found['low']:.2f} to {found['high']:.2f}) | 80 | 20 |" in rest
    assert declined["not_run"]["outside_range"] in rest
    assert "Scores outside the nurses' range" in rest
    assert re.findall(r"(?<!outlying-)physician|\{noun", report) == []


def test_a_new_condition_reaches_the_verdict_the_table_and_the_draft_methods(monkeypatch, tmp_path):
    monkeypatch.setattr(conditions, "_OF_THE_JUDGE", dict(conditions._OF_THE_JUDGE))
    monkeypatch.setattr(conditions, "_OF_THE_PANEL", dict(conditions._OF_THE_PANEL))
    conditions.of_the_judge("be punctual", "mean delay")(
        lambda pair: Check("late", 3, 1, "failed", "it is late")
    )
    conditions.of_the_panel("fatigue", "hours worked")(lambda pair: Check("tired", 1, 8, "passed"))

    report = ag.report(simulated())
    report.save(tmp_path / "report.md")
    page = (tmp_path / "report.md").read_text(encoding="utf-8")
    methods = page.partition("### Methods")[2].partition("### Results")[0]
    assert "late" in report.to_dict()["analyses"]["all"]["comparisons"]["good"]["decided_by"]
    assert "be punctual" in methods
    assert "fatigue" in methods
    assert "| late | mean delay |" in page
    assert "| tired | hours worked |" in page


def with_a_judge_on_its_own_scale():
    rows = table()
    rows.loc[rows["rater"] == "noisy", "score"] *= 20
    return ag.rater_matrix(rows, scale="0..5", judge_scale={"noisy": "interval 0..100"})


def with_weights():
    rows = table()
    return ag.rater_matrix(
        rows.assign(weight=1 + (rows["case"].str[-1] < "5")), scale="0..5", weight="weight"
    )


def votes():
    rows = table(scale="0..2", items_per_case=1).assign(model_a="x", model_b="y")
    return ag.rater_matrix(
        rows.assign(score=np.array(["a", "tie", "b"])[rows["score"].astype(int)]), pair=["model_a", "model_b"]
    )


def anonymous():
    return ag.rater_matrix(table(judges={})[["item", "score"]], scale="0..5", anonymous=True)


def outcome(ratings, plan=None, **entry):
    analysis = Analysis(**{"name": "x", "run": lambda study: study.ratings.judges, "scope": "study"} | entry)
    used = set()
    return run_analyses([analysis], "study", Context(ratings=ratings, plan=plan or Plan()), used) | {
        "used": used
    }


@pytest.mark.parametrize(
    ("feature", "make"),
    [
        (Feature.VOTES, votes),
        (Feature.UNORDERED_LABELS, lambda: simulated(scale="x,y,z")),
        (Feature.UNIDENTIFIED_RATERS, anonymous),
        (Feature.UNEQUAL_WEIGHTS, with_weights),
    ],
)
def test_an_analysis_is_declined_unless_it_supports_what_the_ratings_have(feature, make):
    ratings = make()
    declined = outcome(ratings, supports=~feature, title="X")
    assert (declined["x"], list(declined["not_run"])) == (None, ["x"])
    assert outcome(ratings, supports=Feature.ALL, title="X")["x"] == ratings.judges


def test_a_judge_on_its_own_scale_is_withheld_from_an_analysis_that_cannot_take_it():
    ratings = with_a_judge_on_its_own_scale()
    assert outcome(ratings)["x"] == ("good",)
    assert outcome(ratings, supports=Feature.OWN_SCALES)["x"] == ("good", "noisy")
    task = TaskContext.of(ratings, Plan(), 1)
    of_task, of_judge = (
        Analysis("x", lambda task: list(task.pairs), "task"),
        Analysis("x", lambda _: 1, "judge"),
    )
    assert run_analyses([of_task], "task", task, set())["x"] == ["good"]
    assert [
        run_analyses([of_judge], "judge", replace(task, judge=name), set())["x"] for name in task.pairs
    ] == [
        1,
        None,
    ]


def test_an_error_stops_the_report_only_if_the_analysis_is_required_or_was_asked_for():
    def refuse(study):
        raise ag.RatingsError("too few items", "Grade more.")

    ratings = simulated()
    assert "too few items" in outcome(ratings, run=refuse, settings=("control",))["not_run"]["x"]
    for entry in ({"required": True}, {"settings": ("control",), "plan": Plan(control="a")}):
        with pytest.raises(ag.RatingsError, match="too few items"):
            outcome(ratings, run=refuse, **entry)


def test_a_setting_is_used_only_by_an_analysis_that_has_a_result():
    ratings = simulated()
    assert outcome(ratings, settings=("by",), also_uses=lambda *_: ["margin"])["used"] == {"by", "margin"}
    assert outcome(ratings, settings=("by",), run=lambda _: {})["used"] == set()
    assert outcome(ratings, settings=("by",), applies=lambda _: False)["used"] == set()


def test_each_entry_has_its_own_name_and_known_settings():
    assert len({analysis.name for analysis in ANALYSES}) == len(ANALYSES)
    assert {name for analysis in ANALYSES for name in analysis.settings} <= SETTINGS.keys()
