"""The report is written before the rater model is fitted, and again after."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from agreement.cli import main
from agreement.core import RatingsError
from agreement.study import run
from agreement.study.analyses import model

NOT_IN_IT = "The rater model is not in this report"


def group_ends(group):
    """Whether every process of a group is gone within a few seconds."""
    for _ in range(100):
        try:
            os.killpg(group, 0)
        except ProcessLookupError:
            return True
        time.sleep(0.1)
    return False


def test_ctrl_c_during_the_fit_leaves_the_whole_report(tmp_path):
    command = (
        "import signal; signal.signal(2, signal.default_int_handler); from agreement.cli import main; main()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", command, "demo", "--out", "r.json", "--out", "r.md"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        assert any("Ctrl-C" in line for line in process.stderr)
        time.sleep(1)  # for the fit to begin
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        said, complaint = process.communicate(timeout=60)
    assert process.returncode == 130
    assert group_ends(process.pid)
    assert "[non-inferior] good-judge" in said
    assert said.endswith("Wrote r.json\nWrote r.md\n")
    assert "rater model" in complaint.splitlines()[-1]
    assert "Traceback" not in complaint
    results = json.loads((tmp_path / "r.json").read_text())
    assert results["model_pending"]
    assert results["analyses"]["all"]["comparisons"]["noisy-judge"]["verdict"] == "inferior"
    assert NOT_IN_IT in (tmp_path / "r.md").read_text(encoding="utf-8")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r-figures", "r.json", "r.md"]


def test_the_second_writing_repeats_no_analysis_and_spares_the_worksheet(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("grades.csv").write_text("item,rater,score\na,Ann,1\na,Raj,2\nb,Ann,4\nb,Raj,4\nc,Ann,3\nc,Raj,5\n")

    def refuse(*_):
        assert json.loads(Path("r.json").read_text())["model_pending"]
        Path("w.xlsx").write_text("being filled in")
        monkeypatch.delattr(run, "_analyse")
        raise RatingsError("too few items")

    monkeypatch.setattr(model, "fit_for", refuse)
    with pytest.raises(SystemExit) as ended:
        main(["report", "grades.csv", "--out", "r.json", "--out", "w.xlsx"])
    results = json.loads(Path("r.json").read_text())
    assert ended.value.code == 0
    assert not results["model_pending"]
    assert results["analyses"]["all"]["why_no_model"] == "too few items."
    assert Path("w.xlsx").read_text() == "being filled in"
    assert "rater model" in capsys.readouterr().out.splitlines()[-1]


def test_the_second_writing_keeps_an_edit_made_in_between_even_with_overwrite(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("grades.csv").write_text("item,rater,score\na,Ann,1\na,Raj,2\nb,Ann,4\nb,Raj,4\nc,Ann,3\nc,Raj,5\n")

    def edit(*_):
        Path("r.bib").write_text("edited")
        raise RatingsError("too few items")

    monkeypatch.setattr(model, "fit_for", edit)
    with pytest.raises(SystemExit) as ended:
        main(["report", "grades.csv", "--out", "r.bib", "--out", "r.json", "--overwrite"])
    assert ended.value.code == 0
    assert Path("r.bib").read_text() == "edited"
    assert not json.loads(Path("r.json").read_text())["model_pending"]
    assert "r.bib" in capsys.readouterr().err
