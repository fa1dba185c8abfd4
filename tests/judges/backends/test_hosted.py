"""How hosted services and servers depart from OpenAI's, each played from a script on loopback."""

import json
import re
import shlex
import shutil
import threading
import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import agreement as ag
from agreement.cli import app
from agreement.judges.backends import Address
from agreement.matrix.run_file import read_log, read_run
from support.commands import write_jsonl
from support.scripted import JUDGE, by_number, completion, responses

KEY = "made/up+key/for-this-test"
CLASSIC = "/openai/deployments/grader/chat/completions?api-version=2024-10-21"


def azure(request):
    if "chat_template_kwargs" in request.body:
        return 400, {"error": {"message": "Unrecognized request argument supplied: chat_template_kwargs"}}
    if request.path == CLASSIC:
        allowed = request.headers["api-key"] == KEY
    elif request.path == "/openai/v1/chat/completions" and request.body["model"] == "grader":
        allowed = request.headers["Authorization"] == f"Bearer {KEY}"
    else:
        return 404, {"error": {"code": "DeploymentNotFound", "message": "It does not exist."}}
    return completion("Score: 3", model="gpt-4o-2024-11-20") if allowed else (401, {"error": "Denied"})


def at(server, path, script=azure):
    server.url, server.script = server.url.removesuffix("/v1") + path, script
    return server


@pytest.mark.parametrize(
    ("path", "variable"),
    [
        (CLASSIC, "OPENAI_API_KEY"),
        (CLASSIC.replace("/chat/completions", ""), "AZURE_OPENAI_API_KEY"),
        ("/openai/v1/", "OPENAI_API_KEY"),
    ],
)
def test_azure_takes_either_address_and_any_deployment_name(server, out, monkeypatch, path, variable):
    monkeypatch.setenv(variable, KEY)
    assert at(server, path).run(out, 2, {"model": "grader"})["r1"].score == 3
    assert read_run(out).provenance["served_model"] == "gpt-4o-2024-11-20"


@pytest.mark.parametrize("judge", [{"model": "gpt-5"}, {"model": "grader", "served_model": "gpt-5"}])
def test_a_deployment_of_another_model_than_the_one_named_is_refused(server, out, monkeypatch, judge):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(ag.RatingsError, match="--served-model gpt-4o-2024-11-20"):
        at(server, CLASSIC).run(out, 1, judge)
    assert server.run(out, 1, {"model": "gpt-4o"})["r0"].score == 3


@pytest.mark.parametrize(
    ("path", "message"), [("/openai/deployments/grader", "api-version="), ("/openai/v1", "deployment's")]
)
def test_a_wrong_azure_address_or_deployment_says_so(server, out, path, message):
    with pytest.raises(ag.RatingsError, match=message):
        at(server, path).run(out, 1)


def test_azures_key_goes_to_no_other_service(server, out, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    at(server, "/openai/v1", by_number).run(out, 1)
    assert KEY not in str(server.requests[0].headers)


def command(tmp_path, *flags, **settings):
    ag.JudgeDefinition(**JUDGE | settings).save(tmp_path / "judge.toml")
    source = write_jsonl(tmp_path / "responses.jsonl", responses(2))
    done = CliRunner().invoke(
        app, list(map(str, ["judge", source, "--definition", tmp_path / "judge.toml", *flags]))
    )
    assert done.exit_code == 0, done.exception
    return done.stdout


def test_the_served_model_has_a_flag(server, out, tmp_path):
    server.script = lambda _: completion("3", model="alias")
    assert "answered: alias" in command(
        tmp_path, "--url", server.url, "--served-model", "alias", "--out", out
    )


def test_a_dry_run_shows_all_that_is_then_sent_but_no_secret(server, out, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    settings = {"request": {"user": "ward 7", "store": True}, "temperature": 0.5, "system": "Be fair."}
    shown = command(tmp_path, "--url", server.url, "--dry-run", **settings)
    assert not server.requests
    server.run(out, 1, settings)
    sent = server.requests[0].body
    assert all(message["content"] in shown for message in sent.pop("messages"))
    assert json.loads(re.search(r"^\{.*^\}", shown, re.DOTALL | re.MULTILINE)[0]) == sent
    assert re.search(rf"{server.url}/chat/completions\b.* OPENAI_API_KEY", shown)
    assert KEY not in shown
    assert "secret" not in Address(server.url.replace("//", "//me:secret@") + "?key=secret").shown


def gemini_limit(delay):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
    return 429, [{"error": {"code": 429, "message": "You exceeded your current quota", "details": details}}]


def test_geminis_wait_is_read_from_the_body(server, out):
    server.script = lambda request: gemini_limit("0s") if request.attempt == 1 else by_number(request)
    assert server.run(out, 1)["r0"].score == 0
    assert server.requests[1].time - server.requests[0].time >= 1
    server.script = lambda _: gemini_limit("3600s")
    with pytest.raises(ag.RatingsError, match=r"3,601 s.*HTTP 429: You exceeded"):
        server.run(out, 2)


def test_a_limit_that_names_no_wait_is_retried_for_over_a_minute(server, out, monkeypatch):
    waits, wait = [], threading.Event.wait

    def skip(event, timeout=None):
        return wait(event) if timeout is None else waits.append(timeout)

    monkeypatch.setattr("agreement.judges.backends.server._FIRST_BACKOFF", 0.5)
    monkeypatch.setattr(threading.Event, "wait", skip)
    server.script = lambda request: by_number(request) if sum(waits) > 60 else (429, {"error": "busy"})
    assert server.run(out, 1)["r0"].score == 0


def test_calls_that_queue_for_a_small_quota_all_get_their_turn(server, out):
    lock, last = threading.Lock(), [0.0]

    def one_in_each_window(request):
        with lock:
            if time.monotonic() - last[0] < 0.1:
                return 429, {"error": "busy"}, {"Retry-After": "0.15"}
            last[0] = time.monotonic()
        return by_number(request)

    server.script = one_in_each_window
    assert all(outcome.score is not None for outcome in server.run(out, 8, retries=4).values())


def test_vllm_with_a_mistral_model_gets_no_template_settings(server, out):
    refusal = 400, {"error": {"message": "chat_template is not supported for Mistral tokenizers."}}
    server.script = lambda request: refusal if "chat_template_kwargs" in request.body else by_number(request)
    assert [outcome.score for _, outcome in sorted(server.run(out, 3).items())] == [0, 1, 2]


def vllm(**roots):
    listing = {"data": [{"id": name, "root": str(root)} for name, root in {"m": "m", **roots}.items()]}
    return lambda request: completion("3", model=request.body["model"]) if request.body else listing


def adapter(folder, weights):
    folder.mkdir(parents=True)
    (folder / "adapter_model.safetensors").write_text(weights)
    return folder


def test_an_adapter_is_known_by_its_contents_and_not_by_its_name(server, out, tmp_path):
    ours, other = adapter(tmp_path / "a", "ours"), adapter(tmp_path / "b", "else")
    judge = {"adapter": ours, "name": "tuned"}
    for wrong in (judge, judge | {"adapter": "someone/adapter"}):
        server.script = vllm(**{"tuned": other, "someone/adapter": other})
        with pytest.raises(ag.RatingsError, match=rf"tuned \(from {other}\)"):
            server.run(out, 1, wrong)
    assert not any(request.body for request in server.requests)
    server.script = vllm(tuned=other, copy=shutil.copytree(ours, tmp_path / "c"))
    assert server.run(out, 1, judge)["r0"].served_model == "copy"


def test_a_copy_on_another_machine_is_named_by_the_user(server, out, tmp_path):
    server.script = vllm(far=tmp_path / "not here")
    judge = {"adapter": adapter(tmp_path / "a", "ours"), "served_model": "far"}
    assert server.run(out, 1, judge)["r0"].served_model == "far"


def test_a_relative_folder_is_taken_with_a_warning(server, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.script = vllm(tuned="tuned/adapter")
    with pytest.warns(UserWarning, match="whole path"):
        server.run(out, 1, {"adapter": adapter(tmp_path / "tuned/adapter", "ours")})


def test_the_manuals_vllm_command_serves_both_of_its_judges(server, tmp_path):
    manual = (Path(__file__).parents[3] / "docs/guides/judges.md").read_text().replace("\\\n", "")
    words = shlex.split(re.search("^vllm serve .*", manual, re.MULTILINE)[0].replace("$PWD", str(tmp_path)))
    server.script = vllm(**dict(word.split("=") for word in words[words.index("--lora-modules") + 1 :]))
    tuned = {
        "model": words[2],
        "adapter": adapter(tmp_path / "tuned/adapter", "ours"),
        "name": "Qwen3-32B-tuned",
    }
    included = ag.JudgeDefinition.load("preceptron-cpc")
    for judge in (tuned, {"model": included.model, "adapter": included.adapter, "name": included.rater}):
        assert server.run(tmp_path / judge["name"], 1, judge)["r0"].served_model == judge["name"]


def n_tokens(messages):
    return sum(4 + len(re.findall(r"[a-z]{1,4}|\S", message["content"])) for message in messages)


def ollama(context, cut_to, was_cut):
    def script(request):
        kept = list(request.body["messages"])
        while n_tokens(kept) > context and len(kept) > 2:
            del kept[1]  # the system message and the last one stay
        was_cut.setdefault(request.number, n_tokens(request.body["messages"]) > context)
        return completion("Score: 3", prompt_tokens=n_tokens(kept) if n_tokens(kept) <= context else cut_to)

    return script


def long_prompts(n_examples, longest):
    rng = np.random.default_rng(0)
    examples = [
        {"response": "hypertension " * int(rng.integers(40, 120)), "score": 3} for _ in range(n_examples)
    ]
    rows = [
        {
            **row,
            "response": f"{row['response']} "
            + rng.choice(["tachycardias ", "1.5 "]) * int(rng.integers(longest)),
        }
        for row in responses(60)
    ]
    return rows, {"system": "Be fair.", "examples": examples}


@pytest.mark.parametrize(
    ("n_examples", "context", "cut_to"), [(5, 2048, 2048), (5, 2500, 2500), (0, 1500, 1500), (0, 2048, 1026)]
)
def test_ollamas_cut_prompts_are_never_scored_and_whole_ones_are(server, out, n_examples, context, cut_to):
    was_cut = {}
    server.script = ollama(context, cut_to, was_cut)
    found = server.run(out, *long_prompts(n_examples, 300 if context == 2048 and n_examples else 900))
    reasons = [found[f"r{number}"].reason for number in range(60)]
    assert reasons == ["prompt too long" if was_cut[number] else None for number in range(60)]
    assert len(set(reasons)) == 2


@pytest.mark.parametrize("n_examples", [0, 5])
def test_a_server_with_room_is_checked_only_a_few_times(server, out, n_examples):
    server.script = ollama(100_000, 100_000, {})
    assert {outcome.score for outcome in server.run(out, *long_prompts(n_examples, 900)).values()} == {3}
    assert 60 < len(server.requests) <= 72


def test_a_prompt_that_cannot_be_checked_is_not_scored(server, out):
    whole = ollama(100_000, 100_000, {})
    server.script = lambda request: (500, "down") if " and and" in str(request.body) else whole(request)
    with pytest.raises(ag.RatingsError, match=r"call failed.*prompt.*HTTP"):
        server.run(out, 1, long_prompts(5, 10)[1], retries=0)


@pytest.mark.parametrize(
    "spelling", [KEY.replace("/", r"\/"), KEY.replace("+", r"\u002B"), KEY.replace("/", r"\\\/")]
)
def test_a_key_that_an_error_escapes_reaches_no_file_or_message(server, out, monkeypatch, spelling):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    body = f'{{"error": {{"message": "bad {spelling}"}}}}'
    server.script = lambda request: ([500, 200, 401][request.number], body)
    with pytest.raises(ag.RatingsError, match=r"bad \[key\]") as raised:
        server.run(out, 3, retries=0, concurrency=1)
    assert out.read_text().count("[key]") == 2
    assert "for-this-test" not in out.read_text() + str(raised.value)


def test_no_sampling_setting_is_left_to_the_models_files(server, out):
    server.run(out, 1, {"temperature": 0.7})
    sent, recorded = server.requests[0].body, read_log(out).start.settings
    assert sent.items() >= {"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1}.items()
    assert sent["chat_template_kwargs"]["date_string"] == "26 Jul 2024"
    assert recorded == {name: sent[name] for name in sent.keys() - {"model", "messages"}}


def rejecting(field, message):
    return lambda request: (
        (400, {"error": {"message": message}}) if field in request.body else by_number(request)
    )


def test_a_rejected_temperature_is_left_out_and_recorded(server, out):
    server.script = rejecting("temperature", "`temperature` is deprecated for this model.")
    assert server.run(out, 2, concurrency=1)["r1"].left_out == ["temperature"]
    assert "temperature" not in read_run(out).provenance
    assert [note.code for note in read_run(out).notes] == ["temperature-rejected"]
    server.run(out, 3)
    assert len(server.requests) == 1 + 3


def test_the_temperature_stays_where_leaving_out_top_p_is_enough(server, out):
    server.script = rejecting("top_p", "`temperature` and `top_p` cannot both be specified for this model.")
    assert server.run(out, 1)["r0"].left_out == ["top_p"]
    assert read_run(out).provenance["temperature"] == 0


def test_scores_with_and_without_a_temperature_never_mix(server, out):
    server.script = lambda request: (
        (400, {"error": f"Bad: {request.body}"}) if request.number == 1 else by_number(request)
    )
    found = server.run(out, 3, concurrency=1)
    assert (found["r1"].reason, found["r2"].left_out) == ("call failed", None)
    server.script = rejecting("temperature", "Unsupported parameter: temperature")
    with pytest.raises(ag.RatingsError, match=r"temperature.*--out"):
        server.run(out, 4)


def test_a_403_for_one_prompt_does_not_stop_the_run(server, out):
    server.script = lambda request: (
        (403, {"error": "Not allowed"}) if request.number == 1 else by_number(request)
    )
    assert [outcome.score for outcome in server.run(out, 3, concurrency=1).values()] == [0, None, 2]


@pytest.mark.parametrize("shift", [0, 0.5])
def test_an_adapter_that_the_server_lists_but_does_not_apply_is_refused(server, out, shift):
    listing = {"data": [{"id": "base"}, {"id": "tuned", "root": "someone/adapter", "parent": "base"}]}

    def script(request):
        if not request.body:
            return listing
        reply = completion("3", model=request.body["model"])
        logprob = -1.0 - (shift if request.body["model"] == "tuned" else 0)
        reply["choices"][0]["logprobs"] = {
            "content": [{"top_logprobs": [{"token": "3", "logprob": logprob}]}]
        }
        return reply

    server.script = script
    with nullcontext() if shift else pytest.raises(ag.RatingsError, match=r"base model.*--url"):
        server.run(out, 1, {"adapter": "someone/adapter"})
    assert out.exists() == bool(shift)
