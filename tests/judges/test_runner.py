import json
import re
import subprocess
import threading
import time
from collections import Counter
from dataclasses import fields
from pathlib import Path

import pytest

import agreement as ag
from agreement.judges import RunOptions, build_calls, preview
from agreement.judges.backends import Backend, Reply, choose_backend
from agreement.judges.definition import definition_hash
from agreement.judges.options import (
    NOT_IN_PROBES,
    NOT_IN_TUNING,
    ProbeKeywords,
    RunKeywords,
    TuningKeywords,
    TuningOptions,
)
from agreement.matrix.run_file import changed_responses, group_runs, read_log, read_run
from support.commands import AGREEMENT, write_jsonl
from support.scripted import JUDGE, by_number, completion, outcomes, responses, serving
from support.tiny import simulated_task
from tests.helpers import noted

SAMPLES = Path(__file__).parent / "samples"


def scores(paths):
    return read_run(paths).scores.set_index("item")["score"].dropna().to_dict()


def test_version_1_stays_readable():
    column = read_run(SAMPLES / "run-v1.jsonl")
    assert column.name == "example"
    assert column.scores[["item", "case"]].values.tolist() == [["a", "c1"], ["b", "c1"], ["c", "c2"]]
    assert scores(SAMPLES / "run-v1.jsonl") == {"a": 4, "b": 2}
    assert column.provenance["training_cases"] == ["c8", "c9"]
    assert (column.provenance["tuning_seed"], column.provenance["served_model"]) == (0, "m@main")
    assert column.notes == (noted(column, "calls-failed", "example", 1, 3, "1 cut off"),)


def test_the_definition_hash_of_version_1_stays_the_same():
    header = read_log(SAMPLES / "run-v1.jsonl").header
    assert definition_hash(ag.JudgeDefinition(**header.definition)) == header.definition_hash


def test_a_second_run_makes_only_the_calls_that_are_left(server, out):
    server.run(out, 4)
    before = out.read_bytes()
    server.run(out, 4)
    assert out.read_bytes() == before
    server.run(out, responses(6)[::-1])
    assert out.read_bytes().startswith(before)
    assert sorted(request.number for request in server.requests) == list(range(6))


def test_failures_are_retried_when_asked(server, out):
    server.script = lambda request: completion("Hm.") if request.number == 2 else by_number(request)
    server.run(out, 4)
    server.script = by_number
    assert server.run(out, 4)["r2"].reason == "unreadable"
    assert server.run(out, 4, retry_failed=True)["r2"].score == 2
    assert len(server.requests) == 5
    assert not read_run(out).notes


def test_a_changed_definition_text_or_model_is_refused(server, out):
    server.run(out, 3)
    before = out.read_bytes()
    with pytest.raises(ag.RatingsError, match="temperature, rubric"):
        server.run(out, 4, {"rubric": "Another.", "temperature": 1})
    with pytest.raises(ag.RatingsError, match=r"1 item .*: r1"):
        server.run(out, [{"item": "r1", "response": "answer number 1, edited"}], repeats=2)
    with pytest.raises(ag.RatingsError, match=r"'m'.*--out"):
        server.run(out, 4, {"name": "other"})
    assert len(server.requests) == 3
    server.script = lambda _: completion("3", model="m-2030-01-01")
    with pytest.raises(ag.RatingsError, match=r"'m'.*'m-2030-01-01'"):
        server.run(out, 4)
    assert out.read_bytes() == before


def test_a_file_torn_at_any_byte_keeps_its_whole_lines(server, out):
    server.run(out, 2)
    whole = out.read_bytes()
    for length in range(len(whole)):
        out.write_bytes(whole[:length])
        assert len(read_log(out).outcomes) == max(0, whole[: length + 1].count(b"\n") - 2)


@pytest.mark.parametrize(("length", "n_repeated"), [(10, 3), (-20, 1), (-1, 0)])
def test_a_torn_file_resumes(server, out, length, n_repeated):
    server.run(out, 3)
    out.write_bytes(out.read_bytes()[:length])
    if length == -20:
        assert [note.code for note in read_run(out).notes] == ["torn-line", "unfinished-run"]
        assert read_run(out).provenance.items() >= {"calls_made": 2, "calls_planned": 3}.items()
        assert read_run(out).provenance["unfinished"]
    server.run(out, 4)
    assert scores(out) == {f"r{n}": n for n in range(4)}
    assert len(server.requests) == 4 + n_repeated


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"item": "r0", "response": "precious"}', "run.jsonl .*run file"),
        (b"item,score\nr0,1\n", "run.jsonl .*run file"),
        (b"\x89PNG\xff\xfe", "run.jsonl .*run file"),
        (b'{"type":"judge-agreement run","version":3}\n', "version 3"),
        ((SAMPLES / "run-v1.jsonl").read_bytes().replace(b'"item":"a"', b"..."), "line 3 .*run.jsonl"),
    ],
    ids=["responses", "table", "binary", "newer", "damaged"],
)
def test_a_file_that_cannot_be_continued_is_left_alone(server, out, content, message):
    out.write_bytes(content)
    with pytest.raises(ag.RatingsError, match=message):
        server.run(out)
    assert out.read_bytes() == content


def test_kill_9_loses_nothing_and_a_second_process_is_locked_out(server, out, tmp_path):
    release = threading.Event()

    def script(request):
        if request.number >= 20:
            release.wait(120)
        return by_number(request)

    server.script = script
    source = write_jsonl(tmp_path / "responses.jsonl", responses(40))
    ag.JudgeDefinition(**JUDGE).save(tmp_path / "judge.toml")
    flags = ["--definition", tmp_path / "judge.toml", "--url", server.url, "--concurrency", "4", "--out", out]
    with subprocess.Popen([AGREEMENT, "judge", source, *flags]) as first:
        try:
            while len(server.requests) < 24:
                assert first.poll() is None
                time.sleep(0.02)
            with pytest.raises(ag.RatingsError, match=r"process.*run.jsonl"):
                server.run(out, 40)
        finally:
            first.kill()
    release.set()
    assert len(outcomes(out)) == 20
    with out.open("ab") as file:
        file.write(b'{"type":"call","item":"r2')

    server.run(out, 40)
    assert scores(out) == {f"r{n}": n % 6 for n in range(40)}
    times_asked = Counter(request.number for request in server.requests)
    assert {number for number, times in times_asked.items() if times > 1} == {20, 21, 22, 23}
    assert len([json.loads(line) for line in out.read_text().splitlines()]) == 1 + 2 + 40


def test_shards_part_the_items_and_merge_on_reading(server, tmp_path):
    paths = [tmp_path / f"{number}.jsonl" for number in (1, 2, 3)]
    for number, path in enumerate(paths, 1):
        server.run(path, responses(30)[:: (-1) ** number], shard=f"{number}/3")
    assert len(server.requests) == 30
    assert scores(paths) == scores([*paths, paths[0]]) == {f"r{n}": n % 6 for n in range(30)}
    assert not read_run(paths).notes
    assert ["unfinished" in read_run(given).provenance for given in (paths, paths[::2])] == [False, True]
    assert (partial := read_run(paths[::2])).notes == (noted(partial, "absent-shards", "m", 1, 3, 2),)


def test_shards_that_different_models_answered_do_not_merge(server, tmp_path):
    paths = [tmp_path / f"{number}.jsonl" for number in (1, 2)]
    for number, path in enumerate(paths, 1):
        server.run(path, responses(10), shard=f"{number}/2")
    paths[1].write_text(re.sub(r'("served_model": ?")', r"\1newer-", paths[1].read_text()))
    with pytest.raises(ag.RatingsError, match="different models"):
        read_run(paths)


def test_files_of_different_runs_do_not_merge(server, tmp_path):
    first, other_judge, other_scores = (tmp_path / name for name in "abc")
    server.run(first)
    server.run(other_judge, judge={"rubric": "Another."})
    server.script = lambda _: completion("5")
    server.run(other_scores)
    with pytest.raises(ag.RatingsError, match=r"definitions"):
        read_run([first, other_judge])
    with pytest.raises(ag.RatingsError, match="different results"):
        read_run([first, other_scores])
    server.run(renamed := tmp_path / "d", judge={"name": "other"})
    assert group_runs([first, renamed, other_judge]) == [[first, other_judge], [renamed]]


def test_any_text_in_a_reply_survives(server, out):
    text = 'line\u2028break\r\n"quote" \x00 \ud83d é\nScore: 3'
    server.script = lambda _: completion(text)
    assert server.run(out, 1)["r0"].reply == text


@pytest.mark.parametrize("depth", [400, 200_000])
@pytest.mark.parametrize("end", [b"", b"\n"])
def test_a_deeply_nested_header_is_refused(out, depth, end):
    header, rest = (SAMPLES / "run-v1.jsonl").read_bytes().split(b"\n", 1)
    nested = header.replace(b'"model":"m"', b'"model":' + b"[" * depth + b"]" * depth)
    out.write_bytes(nested + (end and end + rest))
    with pytest.raises(ag.RatingsError):
        read_run(out)


def test_a_deeply_nested_call_is_refused(out):
    out.write_bytes((SAMPLES / "run-v1.jsonl").read_bytes() + b"[" * 200_000)
    with pytest.raises(ag.RatingsError, match="damaged"):
        read_run(out)


def test_the_file_tells_which_responses_have_changed(server, out):
    server.run(out, 3)
    texts = {"r0": "answer number 0\r\n", "r1": "answer number 7", "new": "unscored"}
    assert changed_responses(out, texts) == ["r1"]
    out.write_text(out.read_text().replace("response_hash", "unknown"))  # as in version 1
    assert changed_responses(out, {"r1": "answer number 1", "r2": "answer number 20"}) == ["r2"]


def test_another_server_continues_a_run_only_as_the_same_judge(server, out):
    server.run(out, 2)
    before = out.read_bytes()
    with serving() as other:
        with pytest.raises(ag.RatingsError, match="--same-judge"):
            other.run(out, 4)
        assert (other.requests, out.read_bytes()) == ([], before)
        assert len(other.run(out, 4, same_judge=True)) == 4
        other.url += "/"
        assert len(other.run(out, 5)) == 5
    with pytest.raises(ag.RatingsError, match=r"this machine.*--same-judge"):
        ag.run_judge(responses(6), ag.JudgeDefinition(**JUDGE), out)


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_resumes_with_the_settings_that_it_began_with(server, out, version):
    out.write_bytes((SAMPLES / f"run-v{version}.jsonl").read_bytes())
    server.script = lambda _: completion("Score: 1", model="m@main")
    judge = read_log(out).header.definition
    server.run(out, 1, judge, same_judge=version > 1)
    assert scores(out) == {"a": 4, "b": 2, "r0": 1}
    assert ("top_k" in server.requests[0].body) == (version > 1)
    with serving() as other, pytest.raises(ag.RatingsError, match="--same-judge"):
        other.run(out, 2, judge)


def test_overwrite_resumes_where_it_can_and_else_starts_again(server, out):
    server.run(out, 2)
    server.run(out, 3, overwrite=True)
    assert len(server.requests) == 3
    assert len(server.run(out, 1, {"rubric": "Another."}, overwrite=True)) == 1


def test_a_back_end_with_no_url_is_remote_unless_it_says_that_it_is_local(monkeypatch, out):
    class Hosted(Backend):
        def answer(self, calls):
            yield from ((call, Reply("Score: 1")) for call in calls)

    class InProcess(Hosted):
        description, server = "cpu", None

    judge = ag.JudgeDefinition(**JUDGE)
    calls = build_calls(responses(2), judge)
    assert choose_backend(judge, RunOptions()).server is None

    monkeypatch.setattr("agreement.judges.runner.choose_backend", InProcess)
    ag.run_judge(responses(2), judge, out, progress=False)
    assert "max_tokens" not in preview(calls, judge, RunOptions(), None)

    monkeypatch.setattr("agreement.judges.runner.choose_backend", Hosted)
    plan = preview(calls, judge, RunOptions(), None)
    assert "Hosted" in plan
    assert "max_tokens" in plan
    assert "this machine" not in plan
    with pytest.raises(ag.RatingsError, match="Hosted"):
        ag.run_judge(responses(3), judge, out, progress=False)
    ag.run_judge(responses(3), judge, out, overwrite=True, progress=False)
    assert "Hosted" in read_log(out).start.server


def test_a_new_back_end_needs_only_its_class_and_its_choice(monkeypatch, out):
    class Echo(Backend):
        description, server = "echo", "echo://here"

        def destination(self):
            return [f"To {self.server}."]

        def answer(self, calls):
            yield from ((call, Reply(f"Score: {call.item[1:]}")) for call in calls)

    monkeypatch.setattr("agreement.judges.runner.choose_backend", Echo)
    judge = ag.JudgeDefinition(**JUDGE)
    ag.run_judge(responses(2), judge, out, url=Echo.server, progress=False)
    plan = preview(build_calls(responses(5), judge), judge, RunOptions(url=Echo.server), out)
    assert "To echo://here." in plan
    assert "leaves 3 calls" in plan
    ag.run_judge(responses(5), judge, out, url=Echo.server, progress=False)
    assert {item: found.score for item, found in outcomes(out).items()} == {f"r{n}": n for n in range(5)}


def test_a_remote_back_end_with_no_url_takes_a_key_and_serves_gepa(monkeypatch, tmp_path, capsys):
    class Hosted(Backend):
        def answer(self, calls):
            yield from ((call, Reply(f"Score: {len(self._options.api_key_env)}")) for call in calls)

    rows, table = simulated_task(5, 2)
    judge, ratings = ag.JudgeDefinition(**JUDGE), ag.rater_matrix(table, scale="0..5")
    with pytest.raises(ag.RatingsError, match="--url"):
        ag.run_judge(rows, judge, tmp_path / "run", api_key_env="KEY")
    with pytest.raises(ag.RatingsError, match="--url"):
        ag.tune_judge(ratings, rows, judge, tmp_path, gepa=True, dry_run=True)

    for module in ("runner", "tuning.gepa_search"):
        monkeypatch.setattr(f"agreement.judges.{module}.choose_backend", Hosted)
    ag.run_judge(rows, judge, tmp_path / "run", api_key_env="KEY")
    assert {found.score for found in outcomes(tmp_path / "run").values()} == {3}
    ag.tune_judge(ratings, rows, judge, tmp_path, gepa=True, dry_run=True)
    assert "Hosted" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"concurrency": 0}, "concurrency"),
        ({"limit": 1.5}, "limit"),
        ({"repeats": None}, "repeats"),
        ({"dtype": "float16"}, "--dtype"),
        ({"api_key_env": "KEY", "api_key_command": "true"}, "--api-key-command"),
    ],
)
def test_a_bad_option_is_refused_before_any_call(server, out, options, named):
    with pytest.raises(ag.RatingsError, match=named):
        server.run(out, **options)
    assert not server.requests


def test_type_checkers_see_the_options_that_each_function_takes():
    for typed, declared, left_out in [
        (RunKeywords, RunOptions, ()),
        (ProbeKeywords, RunOptions, NOT_IN_PROBES),
        (TuningKeywords, TuningOptions, NOT_IN_TUNING),
    ]:
        taken = {option.name: option.type for option in fields(declared) if option.name not in left_out}
        assert typed.__annotations__ | {"rng": taken["rng"]} == taken
