import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

import agreement as ag
from agreement.cli import main
from agreement.core import write_file
from agreement.matrix.matrix import parts_of
from tests.reporting.studies import table
from tests.study.test_study_file import write_study

HEADER = "item,rater,score\n"
GOOD = HEADER + "a,Ann,1\na,Raj,2\nb,Ann,4\nb,Raj,4\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, *capsys.readouterr()

    return run


def test_the_published_values_of_clinician_uncertainty_can_be_read_off(run, reference_data):
    source = reference_data / "clinician-uncertainty" / "ratings.csv"
    code, said, _ = run("report", source, "--no-model", "--out", "r.html", "--out", "r.json")
    assert code == 0
    assert "GPT-5.5" in said
    assert said.endswith("Wrote r.html\nWrote r.json\n")
    panel = json.loads(Path("r.json").read_text())["analyses"]["all"]["panel"]
    assert panel["coefficients"]["fleiss_kappa"]["value"] == approx(0.642595, abs=1e-6)
    pairs = {
        frozenset([first, second]): round(metrics["cohen_kappa"]["value"], 3)
        for first, others in panel["pairs"]["estimates"].items()
        for second, metrics in others.items()
    }
    assert pairs == {frozenset("GO"): 0.472, frozenset(["G", "R1"]): 0.587, frozenset(["O", "R1"]): 0.880}
    page = Path("r.html").read_text(encoding="utf-8")
    assert all(f">{value} <" in page for value in ["0.643", "0.472", "0.587", "0.880"])


def test_osce_notes_has_a_verdict_for_each_of_ten_judges(run, reference_data):
    assert (
        run("report", reference_data / "osce-notes" / "ratings.csv", "--no-model", "--out", "r.json")[0] == 0
    )
    analysis = json.loads(Path("r.json").read_text())["analyses"]["all"]
    assert len([one for one in analysis["comparisons"].values() if one["verdict"]]) == 10
    assert analysis["panel"]["coefficients"]["exact_agreement"]["value"] == approx(80 / 84)
    assert analysis["comparisons"]["baseline"]["bias"]["value"] == approx(-0.88, abs=0.005)


def test_the_demo_has_a_good_a_lenient_and_a_noisy_judge(run):
    code, said, _ = run("demo", "--no-model")
    lines = {line.split()[1]: line for line in said.splitlines() if line.startswith("[")}
    assert code == 0
    assert said.startswith("Simulated data")
    assert lines["good-judge"].startswith("[non-inferior]")
    assert "limit" in lines["good-judge"]
    assert "lenient" in lines["lenient-judge"].partition("lenient-judge")[2]
    assert lines["noisy-judge"].startswith("[inferior]")
    assert "Simulated data" in Path("demo-report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("content", "flags", "expected"),
    [
        (GOOD + "c,Ann,45\nc,Raj,1\n", ["--scale", "0..5"], ["45", "6", "0..5"]),
        (GOOD + "a,Ann,3\n", [], ["Ann", "2", "6", "--duplicates"]),
        (GOOD, ["--score", "scor"], ["'scor'", "'score'"]),
        (GOOD, ["--judge", "Rai"], ["'Rai'", "'Raj'"]),
        ("", [], ["empty"]),
        (HEADER + "a,Ann,1\nb,Ann,2\n", [], ["one rater"]),
        (GOOD, ["--primary", "gpt"], ["'gpt'"]),
        (GOOD, ["--margin", "-1"], ["margin"]),
        (GOOD, ["--judge-run", "lost.jsonl"], ["lost.jsonl"]),
        (GOOD, ["--out", "report.pdf"], ["report.pdf", ".html"]),
        (GOOD, ["--figures", "grades.csv"], ["grades.csv"]),
        (GOOD, ["--responses", "grades.csv"], [".xlsx"]),
    ],
)
def test_bad_input_exits_with_2_and_leaves_earlier_output(run, content, flags, expected):
    Path("grades.csv").write_text(content)
    write_file("report.html", b"earlier")
    code, said, complaint = run("report", "grades.csv", "--no-model", "--out", "report.html", *flags)
    assert (code, said) == (2, "")
    assert all(words in complaint for words in expected), complaint
    assert len(complaint.splitlines()) <= 4
    assert Path("report.html").read_text() == "earlier"
    assert {path.name for path in Path().iterdir()} == {"grades.csv", "report.html"}


@pytest.mark.parametrize("source", ["grades.json", ".", "link.json"])
def test_an_input_is_never_overwritten(run, source):
    Path("grades.json").write_text(content := table().to_json(orient="records"))
    if source == "link.json":
        Path(source).symlink_to("grades.json")
    code, _, complaint = run("report", source, "--no-model", "--out", "./grades.json")
    assert code == 2
    assert re.search(r"grades\.json .*input", complaint)
    assert Path("grades.json").read_text() == content


def test_require_gates_on_the_primary_judge_or_else_on_all(run):
    table(n_cases=100).to_csv("grades.csv", index=False)
    gate = ["report", "grades.csv", "--no-model", "--out", "r.json", "--require", "non-inferior"]
    assert run(*gate, "--primary", "good")[0] == 0
    Path("r.json").unlink()
    code, _, complaint = run(*gate)
    assert code == 1
    assert re.search(r"non-inferior.* noisy .* inferior", complaint)
    assert "good" not in complaint
    assert Path("r.json").exists()
    Path("grades.csv").write_text(GOOD)
    assert run(*gate)[0] == 1


def test_require_target_needs_one_physician_and_a_target(run):
    table(physicians=1, raters_per_item=1, n_cases=80).to_csv("grades.csv", index=False)
    gate = ["report", "grades.csv", "--no-model", "--out", "r.json", "--require", "target"]
    assert run(*gate)[0] == 2
    assert run(*gate, "--target", "0.6", "--primary", "good")[0] == 0
    code, _, complaint = run(*gate, "--target", "0.6")
    assert code == 1
    assert re.search(r"target.* noisy .*missed", complaint)


def test_require_fails_a_judge_whose_agreement_passes_and_whose_bias_does_not(run):
    table(judges={"steady": ag.SimulatedRater(bias=0.5, noise=0.1)}, n_cases=150).to_csv(
        "grades.csv", index=False
    )
    code, _, complaint = run(
        "report", "grades.csv", "--no-model", "--out", "r.json", "--require", "non-inferior"
    )
    stored = json.loads(Path("r.json").read_text())["analyses"]["all"]["comparisons"]["steady"]
    assert (code, stored["agreement_verdict"]) == (1, "non-inferior")
    assert re.search(rf"steady .* inferior.*{re.escape(stored['reason'])}", complaint)


def test_require_clean_names_the_caution_and_an_unmet_target(run):
    good = {"good": ag.SimulatedRater(noise=0.3)}
    table(judges=good, n_cases=15, items_per_case=20).to_csv("grades.csv", index=False)
    gate = ["report", "grades.csv", "--no-model", "--out", "r.json", "--require"]
    assert run(*gate, "non-inferior")[0] == 0
    code, _, complaint = run(*gate, "clean")
    assert code == 1
    assert re.search(r"good .*non-inferior.*few-cases", complaint)
    table(judges=good, n_cases=100).to_csv("many.csv", index=False)
    gate[1] = "many.csv"
    assert run(*gate, "clean")[0] == 0
    code, _, complaint = run(*gate, "clean", "--target", "0.99")
    assert code == 1
    assert re.search(r"target.* good .*missed", complaint)


def test_a_study_file_runs_from_anywhere_and_takes_no_analysis_flag(run, tmp_path):
    (tmp_path / "study").mkdir()
    path = write_study(tmp_path / "study")
    assert run("report", path, "--out", "r.json", "--require", "non-inferior")[0] == 0
    assert json.loads(Path("r.json").read_text()) == ag.report(path).to_dict()
    for flag in (["--margin", "0"], ["--seed", "0"], ["--no-pool"], ["--judge", "P1"]):
        code, _, complaint = run("report", path, *flag)
        assert code == 2
        assert re.search(rf"{flag[0].replace('no-', '')} .*study file", complaint)


def test_a_judge_run_becomes_a_judge_with_its_provenance(run):
    Path("grades.csv").write_text(GOOD + "c,Ann,0\nc,Raj,1\n")
    sample = Path(__file__).parents[1] / "judges" / "samples" / "run-v1.jsonl"
    assert (
        run("report", "grades.csv", "--scale", "0..5", "--judge-run", sample, "--no-model", "--out", "r.md")[
            0
        ]
        == 0
    )
    recorded = parts_of(ag.read_ratings("grades.csv", scale="0..5").with_judge(sample)).provenance["example"]
    page = Path("r.md").read_text(encoding="utf-8")
    assert f"| example | m | `{recorded['prompt_hash']}` | {recorded['date']} |" in page
    assert "run-v1.jsonl (judge run)" in page


def test_names_cannot_steer_the_terminal(run):
    table().replace({"rater": {"good": "[red]\x1b[2Jgood"}}).to_csv("grades.csv", index=False)
    code, said, _ = run("report", "grades.csv", "--no-model", "--out", "r.json")
    assert code == 0
    assert "[red]" in said
    assert "\x1b" not in said


def imported_by(*arguments, cwd):
    command = [sys.executable, "-X", "importtime", "-m", "agreement", *arguments]
    ended = subprocess.run(command, capture_output=True, text=True, check=True, cwd=cwd)
    return ended.stdout, {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}


def test_help_imports_nothing_heavy(tmp_path):
    said, modules = imported_by("--help", cwd=tmp_path)
    assert all(command in said for command in ["demo", "check", "report", "judge", "tune", "plan"])
    assert not {"numpy", "pandas", "xarray", "matplotlib"} & modules


def test_a_report_with_no_model_and_no_figure_imports_neither(tmp_path):
    _, modules = imported_by("demo", "--no-model", "--out", "r.json", cwd=tmp_path)
    assert "pandas" in modules
    assert not {"pymc", "numba", "matplotlib", "torch"} & modules


def test_version(run):
    assert run("--version")[:2] == (0, f"judge-agreement {ag.__version__}\n")
