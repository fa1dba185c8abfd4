import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import agreement as ag
from tests.reporting.studies import two_tasks

SAMPLE = Path(__file__).with_name("study_v1.toml").read_text()
WORKED = Path(__file__).parents[2] / "reports"


def write_study(folder, text=SAMPLE):
    rows = two_tasks().to_frame().drop(columns="role").rename(columns={"item": "response", "rater": "grader"})
    rows.to_csv(folder / "grades.csv", index=False)
    (folder / "study.toml").write_text(text, encoding="utf-8")
    return folder / "study.toml"


def test_a_version_1_file_gives_what_the_keywords_give(tmp_path):
    results = ag.report(write_study(tmp_path)).to_dict()
    keywords = {"tasks": ["diagnosis"], "primary": "good", "metric": "qwk", "margin": 0.25, "rng": 7}
    ratings = ag.read_ratings(
        tmp_path / "grades.csv",
        item="response",
        judges=["good", "noisy"],
        scale={"diagnosis": "0..5", "safety": "0..1"},
    )
    expected = ag.report(ratings, **keywords).to_dict()
    assert results["analyses"] == expected["analyses"]
    assert results["title"] == "A sample plan"
    declared = {name for name, choice in results["choices"].items() if choice["declared"]}
    assert declared == {"tasks", "primary", "metric", "margin", "seed"}
    assert results["choices"]["confidence_level"] == {"value": 0.95, "declared": False, "why_unused": ""}
    assert [one["name"] for one in results["provenance"]["files"]] == ["study.toml", "grades.csv"]
    assert str(tmp_path) not in str(results)


def test_a_pinned_hash_holds_the_data_to_the_plan(tmp_path):
    digest = ag.report(write_study(tmp_path)).to_dict()["provenance"]["ratings_sha256"]
    path = write_study(tmp_path, SAMPLE.replace("[data]", f'[data]\nsha256 = "{digest}"'))
    header, *rows = (tmp_path / "grades.csv").read_text().splitlines()
    (tmp_path / "grades.csv").write_text("\n".join([header, *reversed(rows)]))
    assert ag.report(path).to_dict()["provenance"]["ratings_sha256"] == digest
    (tmp_path / "grades.csv").write_text("\n".join([header, *rows[1:]]))
    with pytest.raises(ag.RatingsError, match=r"not those that study\.toml was written for"):
        ag.report(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("margin =", "margn =", "analysis.margn: this setting is unknown. Did you mean 'margin'"),
        ("0.25", '"wide"', "analysis.margin: 'wide' does not fit"),
        ('["diagnosis"]', "5", "analysis.tasks: 5 does not fit. It should be a valid list"),
        ("seed = 7", "seed = -7", "analysis.seed: -7 does not fit"),
        ("[data]", "[data]\nmargin = 0.1", r"data.margin: .* Move it under \[analysis\]"),
        ("seed = 7", 'title = "x"', "above the first table"),
        ("version = 1", "", "Add version = 1"),
        ("version = 1", "version = 2", "Upgrade judge-agreement"),
        ('files = ["grades.csv"]', "", "data.files: this is missing"),
        ('"grades.csv"', '"lost.csv"', "there is no file .*lost.csv"),
        ('"qwk"', "qwk", r"not valid TOML: .*line 18"),
        ('["diagnosis"]', '["diagnoses"]', "Did you mean 'diagnosis'"),
    ],
)
def test_a_fault_is_named_with_its_place_and_fix(tmp_path, old, new, message):
    with pytest.raises(ag.RatingsError, match=message):
        ag.report(write_study(tmp_path, SAMPLE.replace(old, new)))


def test_keywords_cannot_change_a_plan(tmp_path):
    with pytest.raises(ag.RatingsError, match="margin cannot change a study file's plan"):
        ag.report(write_study(tmp_path), margin=0.5)


@pytest.mark.parametrize(
    ("study", "source", "keywords"),
    [
        ("clinician-uncertainty", "raw", {}),
        ("empathy", "lend_an_ear", {"criterion": "dimension"}),
    ],
)
def test_the_worked_studies_run_on_their_published_files(study, source, keywords, reference_data, tmp_path):
    for name in ("prepare.py", "study.toml"):
        shutil.copy(WORKED / study / name, tmp_path)
    subprocess.run([sys.executable, tmp_path / "prepare.py", reference_data / study / source], check=True)
    results = ag.report(tmp_path / "study.toml", fit=False).to_dict()
    committed = (WORKED / study / "report.md").read_text(encoding="utf-8")
    assert results["provenance"]["ratings_sha256"] in committed

    published = pd.read_csv(reference_data / study / "ratings.csv", dtype={"item": str})
    published = published[published["rater"].isin([*results["panel"], *results["judges"]])]
    if "framework" in published:
        published = published[published["framework"] == source]
    ratings = ag.rater_matrix(published, scale="1..5" if keywords else "0..1", **keywords)
    for task, analysis in results["analyses"].items():
        own = ratings if task == "all" else ratings.select(criterion=task)
        for judge, found in analysis["comparisons"].items():
            assert found["judge"]["value"] == pytest.approx(ag.compare_judge(own, judge).judge.value)
            assert "| {value:z.2f} ({low:z.2f} to {high:z.2f}) |".format(**found["judge"]) in committed


@pytest.mark.parametrize(("scale", "rule"), [("0..5", "mean"), ("0..1", "vote")])
def test_an_ensemble_is_one_more_judge(tmp_path, scale, rule):
    judges = {name: ag.SimulatedRater(noise=0.8) for name in "abc"}
    ratings = ag.simulate_panel(n_cases=12, judges=judges, scale=scale).ratings
    ratings.save(tmp_path / "ratings.nc")
    (tmp_path / "study.toml").write_text(
        'version = 1\n[data]\nfiles = ["ratings.nc"]\n[analysis]\nensemble = ["a", "b", "c"]\nprimary = "ensemble"\n'
    )
    by_hand = ag.ensemble(ratings, ["a", "b", "c"], name="ensemble", rule=rule)
    found = ag.report(tmp_path / "study.toml", fit=False).to_frame()
    assert found.equals(ag.report(by_hand, primary="ensemble").to_frame())
    assert len(found) == 4
    with pytest.raises(ag.RatingsError, match="two judges or more"):
        ag.report(ratings, ensemble=["a", "a"])
