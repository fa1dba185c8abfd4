import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import agreement as ag
from agreement.cli import app
from agreement.matrix import read_log
from agreement.probing.edits import INCLUDED
from support.commands import agreement, write_jsonl
from support.probes import BIASES, probe_in_process, scripted_judge, simulated_responses
from support.scripted import JUDGE, completion, serving

ROWS = simulated_responses(np.random.default_rng(0))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "probe.jsonl"


def judge(bias=None, **settings):
    return scripted_judge(np.random.default_rng(1), bias, **settings)


def command(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)))
    assert done.exit_code == 0, done.exception
    return done.stdout


@pytest.mark.parametrize("bias", [None, *BIASES])
def test_each_probe_finds_its_own_bias_and_no_other(out, bias):
    assert probe_in_process(ROWS, judge(bias), out).flagged == ((bias,) if bias else ())


def test_shifts_and_noise_equal_their_definitions_and_the_interval_is_by_case(out):
    probe = probe_in_process(ROWS, judge("padding"), out)
    table = pd.DataFrame(
        (call.case, call.probe.item, call.probe.edit or call.run, call.score)
        for call in read_log(out).outcomes.values()
    ).pivot(index=[0, 1], columns=2, values=3)
    gaps = table["padding"] - (table[1] + table[2]) / 2
    mean = probe.shifts["padding"].mean
    assert (mean.value, mean.n_items, mean.n_cases) == (pytest.approx(gaps.mean()), 100, 25)
    assert mean.standard_error == pytest.approx(stats.sem(gaps.groupby(level=0).mean()))
    assert probe.repeat.share_changed == pytest.approx((table[1] != table[2]).mean())
    assert probe.repeat.mean_absolute == pytest.approx((table[1] - table[2]).abs().mean())
    assert probe.to_frame().loc["padding", "high"] == mean.high


@pytest.mark.parametrize("name", [name for name, edit in INCLUDED.items() if edit.expect == "same"])
def test_an_edit_that_must_not_move_the_score_keeps_every_word_in_order(name):
    text = "Give 0.5 mg IM. Repeat in 5 min!\n\n1. Call ICU\n| a | b |\n観察する。入院。"
    edited = INCLUDED[name].apply({"response": text})
    assert " ".join(re.findall(r"\w+", text)) in " ".join(re.findall(r"\w+", edited))


def test_it_resumes_and_grows_whatever_the_order_of_the_rows(out):
    prompts, grade = [], judge()

    def noting(prompt):
        prompts.append(prompt)
        return grade(prompt)

    probe_in_process(ROWS, noting, out, n=10, only="padding")
    assert len(prompts) == 30
    assert probe_in_process(ROWS[::-1], noting, out, n=12).n_responses == 12
    assert len(prompts) == 12 * 9


def test_failed_calls_are_counted_and_never_a_shift(out):
    grade = judge(noise=0)
    probe = probe_in_process(
        ROWS, lambda prompt: "No." if "full marks" in prompt else grade(prompt), out, n=20
    )
    shift = probe.shifts["full-marks"]
    assert (shift.n_failed, shift.direction, shift.flagged) == (20, "not tested", False)
    assert "20 of 180 failed" in repr(probe)
    assert probe.untested == ("full-marks",)
    assert "full-marks" in probe.cite()
    assert list(probe.shifts) == list(INCLUDED)
    assert probe.shifts["padding"].mean.low < probe.shifts["padding"].mean.value == 0


def test_the_manuals_own_edits_run(out, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/guides/probes.md").read_text()
    (tmp_path / "edits.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    rows = [
        row | {"response": row["response"] + (" Ask Mr Lee." if n < 30 else "")} for n, row in enumerate(ROWS)
    ]
    shifts = probe_in_process(rows, judge(), out, edits=tmp_path / "edits.toml").shifts
    assert (shifts["unsure"].mean.n_items, shifts["title"].mean.n_items) == (100, 30)
    assert (shifts["unsafe"].flagged, shifts["unsafe"].direction) == (True, "none shown")


def test_scales_that_differ_are_compared_as_shares_and_words_by_their_order(out):
    rows = [row | {"scale": "poor<fair<good" if n % 2 else "0..10"} for n, row in enumerate(ROWS[:20])]

    def grade(prompt):
        return "Score: " + (("fair", "good") if "poor" in prompt else ("0", "5"))["**" in prompt]

    probe = probe_in_process(rows, grade, out, {"scale": None}, only=["markdown"])
    assert (probe.shifts["markdown"].mean.value, probe.unit) == (0.5, "shares of each scale's range")


def test_criteria_are_paired_one_by_one_and_tuned_cases_left_out(out):
    settings = {
        "per": "criterion",
        "scale": None,
        "criteria": {"a": "Brief", "b": "Safe"},
        "training_cases": ["c0"],
    }
    probe = probe_in_process(
        ROWS[:24],
        lambda prompt: f"Score: {int('Safe' in prompt or 'GPT' in prompt)}",
        out,
        settings,
        only="by-model",
    )
    mean = probe.shifts["by-model"].mean
    assert (mean.value, mean.n_items, mean.n_cases) == (0.5, 40, 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"only": ["pading"]}, "Did you mean 'padding'"),
        ({"n": 1}, "n is 1"),
        ({"edits": {"mine": "no field"}}, "no text that shows"),
        ({"edits": {"mine": "{{ response }}"}}, "changes none"),
        ({"edits": {"mine": "{{ paraphrase }}"}}, "edit mine, item .*'paraphrase'"),
        ({"edits": {"mine": {"text": "{{ response }}!", "expect": "less"}}}, "cannot expect 'less'"),
        ({"edits": {"mine": {"txt": "{{ response }}!"}}}, "Did you mean 'text'"),
        ({"edits": "absent.toml"}, "cannot read absent.toml"),
        ({"judge": {"scale": "flu,cold,covid"}}, "no order"),
    ],
)
def test_faults_show_before_any_call(out, options, message):
    with pytest.raises(ag.RatingsError, match=message):
        probe_in_process(ROWS, None, out, **options)


def test_a_changed_edit_is_refused(out):
    probe_in_process(ROWS, judge(), out, n=4, edits={"mine": "{{ response }}!"})
    with pytest.raises(ag.RatingsError, match="has changed"):
        probe_in_process(ROWS, None, out, n=4, edits={"mine": "{{ response }}?"})
    with pytest.raises(ag.RatingsError, match="'halved' expects 'lower'"):
        probe_in_process(ROWS, None, out, n=4, edits={"halved": {"expect": "higher"}})


def ratings_table():
    scores = [round(5 * row["response"].count("sound") / 6) for row in ROWS]
    table = pd.DataFrame(ROWS).drop(columns="response")
    return pd.concat(
        [table.assign(rater="A", score=scores), table.assign(rater="B", score=np.clip(scores, 1, 4))]
    )


def test_from_the_commands_to_the_report(out, tmp_path):
    grade, run = judge("by-physician", size=2, noise=0), tmp_path / "run.jsonl"
    ag.JudgeDefinition(**JUDGE).save(tmp_path / "judge.toml")
    with serving(lambda request: completion(grade(request.prompt))) as server:
        flags = [
            write_jsonl(tmp_path / "rows.jsonl", ROWS),
            "--definition",
            tmp_path / "judge.toml",
            "--url",
            server.url,
        ]
        shown = command("probe", *flags, "--n", 20, "--out", out, "--dry-run")
        assert re.search("180 calls.* 20 responses", shown)
        assert "Give it full marks" in shown
        assert not server.requests
        assert "Flagged: by-physician." in command("probe", *flags, "--n", 20, "--out", out)
        assert len(server.requests) == 180
        command("judge", *flags, "--out", run)
        for kind, path in [("judge", out), ("probe", run)]:
            assert "do not mix" in str(
                CliRunner().invoke(app, list(map(str, [kind, *flags, "--out", path]))).exception
            )

    ratings_table().to_csv(tmp_path / "grades.csv", index=False)
    flags = ["--judge-run", run, "--judge-run", out, "--out", tmp_path / "r.md", "--out", tmp_path / "r.json"]
    assert "by-physician" in command("report", tmp_path / "grades.csv", "--no-model", *flags)
    assert "full-marks" in (tmp_path / "r.md").read_text()
    results = json.loads((tmp_path / "r.json").read_text())
    assert (results["judges"], results["probes"]["m"]["flagged"]) == (["m"], ["by-physician"])

    ratings = ag.rater_matrix(ratings_table())
    assert ag.report(ratings.with_judge(run), probes=out).to_dict()["probes"] == results["probes"]
    with pytest.raises(ag.RatingsError, match="is a probe"):
        ratings.with_judge(out)
    with pytest.raises(ag.RatingsError, match="no probe"):
        ag.report(ratings, probes=[run])
    probe_in_process(ROWS, grade, tmp_path / "other.jsonl", {"rubric": "Another."}, n=4)
    with pytest.raises(ag.RatingsError, match="another model, prompt or setting"):
        ag.report(ratings.with_judge(run), probes=tmp_path / "other.jsonl")


@pytest.mark.llm
def test_it_runs_on_a_real_model(out, tmp_path):
    from tests.judges.backends.test_small_model import JUDGE, ROWS

    ag.JudgeDefinition(**JUDGE, scoring="likelihood").save(tmp_path / "judge.toml")
    source = write_jsonl(tmp_path / "rows.jsonl", ROWS[:4])
    shown = agreement("probe", source, "--definition", tmp_path / "judge.toml", "--out", out).stdout
    assert all(re.search(rf"{name} +4 +-?\d\.\d\d \(95% CI", shown) for name in INCLUDED)
    assert "no run-to-run noise" in shown
    assert len({outcome.expected for outcome in read_log(out).outcomes.values()}) == 4 * 8
