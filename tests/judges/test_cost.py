"""Pilots, early stops, repairs and batch files."""

import json
import re

import pytest
from typer.testing import CliRunner

import agreement as ag
from agreement.cli import app
from agreement.matrix.run_file import read_log, read_run
from support.commands import write_jsonl
from support.scripted import JUDGE, Request, by_number, completion, outcomes, responses


@pytest.fixture
def command(tmp_path, out):
    def run(*flags, n=40):
        source = write_jsonl(tmp_path / "responses.jsonl", [row | JUDGE for row in responses(n)])
        done = CliRunner().invoke(
            app, list(map(str, ["judge", source, "--model", "m", "--out", out, *flags]))
        )
        assert done.exit_code == 0, done.exception
        return done.stdout

    return run


def test_a_pilot_projects_the_whole_run_which_then_resumes_it(server, command, out):
    shown = command("--url", server.url, "--limit", 10, "--price", "1000,10000")
    projected = re.search(r"40 calls\D+([\d,]+) input\D+160 output", shown)
    assert int(projected[1].replace(",", "")) == pytest.approx(2400, rel=0.01)
    assert re.search(r"\b600\D+40\D+1\.00", shown)
    assert (
        read_run(out).provenance.items()
        >= {"unfinished": True, "calls_made": 10, "calls_planned": 40}.items()
    )
    assert re.search(r"2,400\D+160\D+4\.00", command("--url", server.url, "--price", "1e3,1e4"))
    assert sorted(request.number for request in server.requests) == list(range(40))
    assert "unfinished" not in read_run(out).provenance


def test_a_pilot_of_many_levels_shows_its_quartiles(server, command):
    server.script = lambda request: completion(f"Score: {2 * request.number}")
    shown = command("--url", server.url, "--scale", "0..100", "--limit", 41, n=41)
    assert "0, 20, 40, 60" in shown


def test_a_pilot_follows_its_seed_and_not_the_order_of_rows(server, tmp_path):
    def pilot(name, rows, **options):
        return set(server.run(tmp_path / name, rows, **options))

    first = pilot("a", responses(40), limit=5)
    assert first == pilot("b", responses(40)[::-1], limit=5) != pilot("c", responses(40), limit=5, rng=1)
    assert first < pilot("d", responses(40), limit=8)
    assert first != {f"r{n}" for n in range(5)}


@pytest.mark.parametrize("price", ["1", "1,2,3", "a,b", "-1,2", "nan,1"])
def test_a_bad_price_is_refused_before_any_call(server, out, price):
    with pytest.raises(ag.RatingsError, match="IN,OUT"):
        server.run(out, price=price)
    assert not server.requests


def reasoning_model(request):
    has_room = request.body["max_tokens"] > 2000 or request.number == 3
    return by_number(request) if has_room else completion(None, "length")


def test_a_hopeless_run_stops_early_and_a_larger_limit_repairs_it(server, out):
    server.script = reasoning_model
    with pytest.raises(ag.RatingsError, match=r"20 of 60 .*19 cut off.*--max-tokens"):
        server.run(out, 60, concurrency=1)
    assert len(server.requests) == 20
    found = server.run(out, 60, {"max_tokens": 4000}, retry_failed=True)
    assert {item: outcome.score for item, outcome in found.items()} == {f"r{n}": n % 6 for n in range(60)}
    assert (server.attempts[3], read_log(out).start.settings["max_tokens"]) == (1, 4000)
    assert read_log(out).completion_tokens == 4 * (60 + 19)
    with pytest.raises(ag.RatingsError, match=r"max_tokens.*--out"):
        server.run(out, 61, {"max_tokens": 100})


@pytest.mark.parametrize("first_limit", [512, 1000])
def test_a_shard_and_a_probe_at_the_larger_limit_are_of_the_repaired_judge(server, tmp_path, first_limit):
    first, second, other, probe = (tmp_path / f"{name}.jsonl" for name in ("1", "2", "other", "probe"))
    server.run(first, 12, {"max_tokens": first_limit}, shard="1/2")
    server.run(second, 12, {"max_tokens": 4000}, shard="2/2")
    server.run(other, 12, {"max_tokens": 4000, "rubric": "Another."}, shard="2/2")
    judge = ag.JudgeDefinition(**JUDGE, max_tokens=4000)
    ag.probe_judge(responses(4), judge, probe, only="padding", url=server.url, progress=False)
    rows = [{"item": f"r{n}", "rater": rater, "score": n % 6} for n in range(12) for rater in "AB"]
    ratings = ag.read_ratings(write_jsonl(tmp_path / "grades.jsonl", rows))
    assert "unfinished" not in read_run([first, second]).provenance
    assert list(ag.report(ratings.with_judge([first, second]), probes=probe).to_dict()["probes"]) == ["m"]
    with pytest.raises(ag.RatingsError, match=r"jsonl.* definitions"):
        ratings.with_judge([first, other])


def test_a_run_that_was_read_is_replaced_by_a_new_run_alone(server, out, tmp_path):
    server.run(out)
    rows = [{"item": f"r{n}", "rater": "A", "score": n} for n in range(6)]
    ratings = ag.read_ratings(write_jsonl(tmp_path / "grades.jsonl", rows)).with_judge(out)
    with pytest.raises(ag.RatingsError, match=r"run\.jsonl .*input"):
        ratings.save(out, overwrite=True)
    assert len(outcomes(out)) == 6
    assert len(server.run(out, 3, {"rubric": "Another."}, overwrite=True)) == 3


def test_unreadable_replies_stop_a_run_but_not_the_retry_of_a_good_one(server, out):
    server.script = lambda request: completion("Hm.") if request.number % 2 else by_number(request)
    server.run(out, 90)
    assert len(server.run(out, 90, retry_failed=True)) == 90
    server.script = lambda _: completion("Hm.")
    with pytest.raises(ag.RatingsError, match="20 unreadable"):
        server.run(out.with_name("other"), 90)


def test_thinking_and_effort_are_flags_that_make_room(server, command, out):
    command("--url", server.url, "--reasoning-effort", "low", n=1)
    command("--url", server.url, "--thinking", "--max-tokens", 900, "--overwrite", n=1)
    first, second = (request.body for request in server.requests)
    assert (first["reasoning_effort"], first["max_tokens"]) == ("low", 8192)
    assert (second["chat_template_kwargs"]["enable_thinking"], second["max_tokens"]) == (True, 900)


def requests_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def number(request):
    return Request("", {}, request["body"], 0).number


def reply(request, body=None, status=200):
    body = body or completion(f"Score: {number(request) % 6}", model=request["body"]["model"])
    return {
        "custom_id": request["custom_id"],
        "response": {"status_code": status, "body": body},
        "error": None,
    }


def batch(out, n=6, judge=None, **options):
    ag.run_judge(responses(n), ag.JudgeDefinition(**JUDGE | (judge or {})), out, progress=False, **options)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"dtype": "float16"}, "--dtype"),
        ({"load_in_4bit": True, "url": "http://localhost:8000/v1"}, "--load-in-4bit"),
        ({"api_key_env": "KEY"}, "--url"),
        ({"api_key_command": "true"}, "--url"),
    ],
)
def test_a_batch_refuses_an_option_that_it_would_ignore(out, tmp_path, options, named):
    with pytest.raises(ag.RatingsError, match=named):
        batch(out, export_batch=tmp_path / "batch.jsonl", **options)
    assert not list(tmp_path.iterdir())


def test_a_batch_counts_each_kind_of_reply_and_the_next_holds_what_is_left(command, out, tmp_path):
    exported, imported = tmp_path / "batch.jsonl", tmp_path / "replies.jsonl"
    command("--export-batch", exported, n=8)
    sent = requests_in(exported)
    assert sent[0].keys() == {"custom_id", "method", "url", "body"}
    assert sent[0]["body"].keys() == {"model", "messages", "temperature", "max_completion_tokens"}
    assert not out.exists()
    lines = [
        reply(sent[3], {"error": {"message": "Try again"}}, 500),
        *map(reply, sent[3::-1]),
        reply(sent[0], completion("Score: 5")),
        reply(sent[1]) | {"custom_id": "of another run"},
        reply(sent[4], completion("Score: 1", "length")),
        {"custom_id": sent[5]["custom_id"], "response": None, "error": {"code": "batch_expired"}},
    ]
    shown = command("--import-batch", write_jsonl(imported, lines), n=8)
    counts = ("4 scored", "2 failed", "1 foreign", "2 repeated", "2 missing")
    assert all(count in shown for count in counts)
    found = outcomes(out)
    assert [found[f"r{n}"].reason or found[f"r{n}"].score for n in range(6)] == [
        0,
        1,
        2,
        3,
        "cut off",
        "call failed",
    ]
    before = out.read_bytes()
    command("--import-batch", imported, n=8)
    assert out.read_bytes() == before

    command("--export-batch", exported, n=8)
    assert list(map(number, requests_in(exported))) == [5, 6, 7]
    command("--export-batch", exported, "--retry-failed", "--max-tokens", 900, n=8)
    command(
        "--import-batch", write_jsonl(imported, map(reply, requests_in(exported))), "--max-tokens", 900, n=8
    )
    assert read_run(out).scores["score"].tolist() == [n % 6 for n in range(8)]
    assert not read_run(out).notes


@pytest.mark.parametrize(("limit", "most"), [("_MOST_REQUESTS", 4), ("_MOST_BYTES", 2000)])
def test_a_batch_is_split_at_the_limits(out, tmp_path, monkeypatch, limit, most):
    monkeypatch.setattr(f"agreement.judges.backends.batch_files.{limit}", most)
    batch(out, 10, export_batch=tmp_path / "b.jsonl")
    files = [tmp_path / name for name in ("b.jsonl", "b-2.jsonl", "b-3.jsonl")]
    assert [number(request) for file in files for request in requests_in(file)] == list(range(10))
    assert all(file.stat().st_size <= 2000 and len(requests_in(file)) <= 4 for file in files)


def test_replies_to_another_judge_prompt_or_model_are_refused(out, tmp_path):
    exported, imported = tmp_path / "batch.jsonl", tmp_path / "replies.jsonl"
    batch(out, export_batch=exported)
    sent = requests_in(exported)
    write_jsonl(imported, map(reply, sent))
    for other in ({"rubric": "Another."}, {"temperature": 1}):
        with pytest.raises(ag.RatingsError, match="6 replies"):
            batch(out, judge=other, import_batch=imported)
    write_jsonl(imported, [reply(sent[0]), reply(sent[1], completion("3", model="m-mini"))])
    with pytest.raises(ag.RatingsError, match="--served-model m-mini"):
        batch(out, import_batch=imported)
    with pytest.raises(ag.RatingsError, match=r"line 1 .*batch\.jsonl"):
        batch(out, import_batch=exported)
    assert not out.exists()


def test_a_field_that_a_batch_rejects_is_left_out_of_the_next(out, tmp_path):
    exported, imported = tmp_path / "batch.jsonl", tmp_path / "replies.jsonl"
    batch(out, export_batch=exported)
    error = {"error": {"message": "Unsupported value: 'temperature' does not support 0"}}
    write_jsonl(imported, [reply(request, error, 400) for request in requests_in(exported)])
    with pytest.raises(ag.RatingsError, match="Export again"):
        batch(out, import_batch=imported)
    batch(out, export_batch=exported)
    assert ["temperature" in request["body"] for request in requests_in(exported)] == [False] * 6
    batch(out, import_batch=write_jsonl(imported, map(reply, requests_in(exported))))
    assert [note.code for note in read_run(out).notes] == ["temperature-rejected"]


def test_a_batch_continues_a_pilot_on_the_same_server_alone(server, out, tmp_path):
    server.run(out, 6, limit=2)
    with pytest.raises(ag.RatingsError, match="--same-judge"):
        batch(out, export_batch=tmp_path / "batch.jsonl")
    batch(out, export_batch=tmp_path / "batch.jsonl", url=server.url)
    sent = requests_in(tmp_path / "batch.jsonl")
    assert (len(sent), len(server.requests)) == (4, 2)
    assert sent[0]["body"].keys() == server.requests[0].body.keys()


@pytest.mark.parametrize("target", ["run.jsonl", "responses.jsonl"])
def test_a_batch_file_replaces_neither_the_run_nor_the_responses(server, command, tmp_path, target):
    command("--url", server.url, "--limit", 2)
    before = (tmp_path / target).read_bytes()
    with pytest.raises(AssertionError, match=rf"{target} .*(run file|input)"):
        command("--url", server.url, "--export-batch", tmp_path / target, "--overwrite")
    assert (tmp_path / target).read_bytes() == before
