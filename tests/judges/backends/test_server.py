import json
import socket
import threading
import time
from email.utils import formatdate

import pandas as pd
import pytest

import agreement as ag
from agreement.matrix.run_file import read_run
from support.scripted import JUDGE, by_number, completion, outcomes, responses, serving
from tests.helpers import noted


def error(message, **more):
    return {"error": {"message": message, **more}}


def first_gets(answer):
    return lambda request: answer if request.number == 0 else by_number(request)


def test_scores_pair_by_item_and_the_file_says_how_they_were_made(server, out):
    found = server.run(out, 12)
    assert {item: outcome.score for item, outcome in found.items()} == {f"r{n}": n % 6 for n in range(12)}
    assert (found["r4"].reply, found["r4"].prompt_tokens, found["r4"].completion_tokens) == (
        "Score: 4",
        60,
        4,
    )
    header = json.loads(out.read_text().splitlines()[0])
    assert header["definition"]["rubric"] == JUDGE["rubric"]
    assert read_run(out).provenance["prompt_hash"] == header["definition_hash"]
    assert not {"logprobs", "n", "response_format"} & server.requests[0].body.keys()


def test_calls_in_flight_reach_the_concurrency_and_never_pass_it(server, out):
    together = threading.Barrier(3, timeout=20)
    server.script = lambda request: (together.wait(), by_number(request))[1]
    assert len(server.run(out, 12, concurrency=3)) == 12
    assert server.most_in_flight == 3


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (completion(None), "unreadable"),
        (completion(None, reasoning="Score: 4"), "unreadable"),
        (completion("Score: 1", "length"), "cut off"),
        (completion("```json\n", "length"), "cut off"),
        (completion(None, "length", reasoning_content="Score: 4"), "cut off"),
        (completion("Score: 1", "model_length"), "cut off"),
        (completion("Score: 1", "MAX_TOKENS"), "cut off"),
        (completion("Score: 1", "a new reason"), "cut off"),
        (completion("Score: 1", None) | {"usage": {"completion_tokens": 512}}, "cut off"),
        (completion(None, "content_filter"), "refused"),
        (completion("Score: 1", "content_filter: RECITATION"), "refused"),
        ({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}, "refused"),
        ((403, error("Content violates usage guidelines. Failed check: SAFETY_CHECK_TYPE_BIO")), "refused"),
        (completion(None, refusal="Not this. Score: 4"), "refused"),
        (completion("Score: 45"), "off the scale"),
        ((400, error("Filtered", code="content_filter")), "refused"),
        (
            (
                400,
                {"detail": "3031 tokens, but the model takes at most 1024 (`--max-model-len`)."},
            ),
            "prompt too long",
        ),
        ((400, error("request is too large", type="exceed_context_size_error")), "prompt too long"),
        (
            (400, error("'max_completion_tokens' is too large: the maximum context length is 1024")),
            "prompt too long",
        ),
        ((400, error("something about this one")), "call failed"),
        ((500, "<html>oops</html>"), "call failed"),
        ({"choices": []}, "call failed"),
        ("not JSON", "call failed"),
        (None, "call failed"),
    ],
)
def test_a_bad_reply_is_missing_with_its_reason(server, out, answer, reason):
    server.script = first_gets(answer)
    found = server.run(out, 2, retries=1)
    assert (found["r0"].score, found["r0"].reason, found["r1"].score) == (None, reason, 1)


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_is_kept_and_not_scored(server, out, field):
    server.script = lambda _: completion([{"type": "text", "text": "Score: 4"}], **{field: "Score: 1"})
    outcome = server.run(out, 1)["r0"]
    assert (outcome.score, outcome.reasoning) == (4, "Score: 1")
    assert read_run(out).notes[0].code == "unasked-thinking"


def test_a_failed_call_is_not_a_zero(server, out):
    replies = ["5", "Lists 2 of the red flags. Score: 4/5", "3", "2", "1", "No idea."]
    server.script = lambda request: completion(replies[request.number])
    server.run(out)
    table = {"item": [f"r{n}" for n in range(6)], "A": [5, 4, 3, 2, 1, 5], "B": [5, 4, 3, 2, 1, 4]}
    ratings = ag.rater_matrix(pd.DataFrame(table), raters=["A", "B"], scale="0..5").with_judge(read_run(out))
    estimate = ag.qwk(ratings, raters=["A", "m"])
    assert (estimate.value, estimate.n_items) == (pytest.approx(1), 5)
    assert noted(ratings, "calls-failed", 1, 6, "unreadable")


@pytest.mark.parametrize("status", [429, 503, 502])
def test_passing_errors_are_retried_a_bounded_number_of_times(server, out, status):
    failures = {0: 2, 1: 99}
    server.script = lambda request: (
        (status, error("busy")) if request.attempt <= failures[request.number] else by_number(request)
    )
    found = server.run(out, 2, retries=3)
    assert (found["r0"].score, found["r1"].reason) == (0, "call failed")
    assert sorted(request.number for request in server.requests) == [0] * 3 + [1] * 4


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_waited_out(server, out, as_date):
    def script(request):
        wait = formatdate(time.time() + 1.5, usegmt=True) if as_date else "0.4"
        return (
            (429, error("slow down"), {"Retry-After": wait}) if request.attempt == 1 else by_number(request)
        )

    server.script = script
    assert server.run(out, 1)["r0"].score == 0
    assert server.requests[1].time - server.requests[0].time >= 0.4


def test_a_time_out_is_retried_and_then_a_failure(server, out):
    release = threading.Event()

    def script(request):
        if request.number == 1 or request.attempt == 1:
            release.wait(30)
        return by_number(request)

    server.script = script
    found = server.run(out, 2, timeout=0.7, retries=1)
    release.set()
    assert (found["r0"].score, found["r1"].reason) == (0, "call failed")
    assert "timed out" in found["r1"].detail


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((401, error("Incorrect key")), "OPENAI_API_KEY"),
        ((404, error("The model `m` does not exist.")), "--model"),
        ((400, {"detail": "Server is pinned to 'other'; requested 'm'."}), "--model"),
        (completion("Score: 3", model="smol"), "--served-model smol"),
        (completion("Score: 3", model="m-mini"), "--served-model m-mini"),
        ((429, error("Check your plan", code="insufficient_quota")), "Add credit"),
        ((429, error("later"), {"Retry-After": "86400"}), "86,400 s"),
        ((400, error("temperature must be less than 2")), "HTTP 400: temperature"),
        ((403, error("Forbidden")), "OPENAI_API_KEY"),
        ((404, "Not Found"), "/v1"),
    ],
)
def test_a_permanent_error_stops_the_run_at_once_and_leaves_no_file(server, out, answer, message):
    server.script = lambda _: answer
    with pytest.raises(ag.RatingsError, match=message):
        server.run(out, 50, concurrency=2)
    assert len(server.requests) <= 2
    assert not out.exists()


def test_a_server_that_keeps_failing_stops_the_run(server, out):
    server.script = lambda request: by_number(request) if request.number < 3 else (503, error("down"))
    with pytest.raises(ag.RatingsError, match=r"20 calls.*--retry-failed"):
        server.run(out, 200, retries=0, concurrency=1)
    assert len(server.requests) == len(outcomes(out)) == 23


def test_a_server_that_is_not_there(out):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        with pytest.raises(ag.RatingsError, match=r"reach.*--url"):
            ag.run_judge(responses(50), ag.JudgeDefinition(**JUDGE), out, url=url, retries=0)


def test_a_judge_whose_every_call_failed_is_an_error(server, out):
    server.script = lambda _: completion("I'm sorry for", "length")
    with pytest.raises(ag.RatingsError, match=r"6 cut off.*max_tokens.* 512"):
        server.run(out)
    with pytest.raises(ag.RatingsError, match=r"'m'.*6 cut off"):
        read_run(out)


@pytest.mark.parametrize("served", ["m@main", "m:latest", "m-2025-08-07", "deployment"])
def test_the_model_is_recorded_as_the_server_names_it(server, out, served):
    server.script = lambda _: completion("3", model=served)
    server.run(out, 1, {"served_model": "deployment"})
    assert read_run(out).provenance["served_model"] == served


def test_fields_that_a_server_rejects_are_replaced_or_given_up(server, out):
    def script(request):
        if "chat_template_kwargs" in request.body:
            return 422, {"detail": "Unexpected fields in the request: {'chat_template_kwargs'}"}
        if "max_tokens" in request.body:
            return 400, error("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return by_number(request)

    server.script = script
    server.run(out, 3, {"request": {"reasoning_effort": "low"}}, concurrency=1)
    first, last = server.requests[0].body, server.requests[-1].body
    assert (first["chat_template_kwargs"]["enable_thinking"], first["max_tokens"]) == (False, 512)
    assert (last["max_completion_tokens"], last["reasoning_effort"]) == (512, "low")
    assert len(server.requests) == 2 + 3


def test_a_setting_that_the_user_asked_for_is_never_given_up(server, out):
    server.script = lambda _: (422, {"detail": "Unexpected fields in the request: {'structured_outputs'}"})
    with pytest.raises(ag.RatingsError, match="structured_outputs"):
        server.run(out, 3, {"request": {"structured_outputs": {"choice": ["0", "5"]}}})


def test_a_prompt_that_the_server_cuts_silently_is_a_failure(server, out):
    def script(request):  # two tokens a word, and a context of 4,096
        return completion("Score: 3", prompt_tokens=min(2 * len(request.prompt.split()), 4096))

    server.script = script
    server.run(out.with_name("empty.jsonl"), [{"item": "empty", "response": "x"}])
    overhead = len(server.requests[0].prompt.split()) - 1
    words = {"fits": 1500, "fits exactly 2048": 1024 - overhead, "a little over": 2100, "far over": 9000}
    found = server.run(out, [{"item": item, "response": "word " * count} for item, count in words.items()])
    assert [found[item].reason for item in words] == [None, None, "prompt too long", "prompt too long"]


def test_an_adapter_is_asked_for_by_its_served_name(server, out):
    listing = {"data": [{"id": "m", "root": "m"}, {"id": "cpc", "root": "someone/adapter"}]}
    server.script = lambda request: completion("3", model=request.body["model"]) if request.body else listing
    assert server.run(out, 1, {"adapter": "someone/adapter"})["r0"].served_model == "cpc"
    with pytest.raises(ag.RatingsError, match="--lora-modules other=someone/other"):
        server.run(out.with_name("other.jsonl"), 1, {"adapter": "someone/other"})


def test_repeats_get_their_own_seeds_and_become_runs(server, out):
    server.script = lambda request: completion(f"Score: {request.body['seed']}")
    server.run(out, 2, {"temperature": 0.7, "seed": 1}, repeats=3)
    column = read_run(out)
    assert column.scores["run"].tolist() == column.scores["score"].tolist() == [1, 1, 2, 2, 3, 3]
    assert not column.notes


def test_repeats_that_never_differ_are_noted(server, out):
    server.run(out, 2, {"temperature": 1.5}, repeats=2)
    assert read_run(out).notes[0].code == "identical-repeats"


def test_the_key_reaches_the_server_and_no_file_or_message(server, out, monkeypatch):
    key = "made-up-key-for-this-test"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    answers = [completion(f"{key}\nScore: 2"), (500, error(f"bad {key}")), (401, error(f"Incorrect: {key}"))]
    server.script = lambda request: answers[request.number]
    with pytest.raises(ag.RatingsError) as raised:
        server.run(out, 3, retries=0, concurrency=1)
    assert server.requests[0].headers["Authorization"] == f"Bearer {key}"
    assert len(outcomes(out)) == 2
    assert key not in out.read_text() + str(raised.value)


def test_text_goes_to_the_named_server_alone(server, out, monkeypatch):
    with serving() as other:
        for variable in ("OPENAI_BASE_URL", "HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(variable, other.url)
        for variable in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(variable, raising=False)
        server.script = lambda _: (307, "", {"Location": f"{other.url}/chat/completions"})
        with pytest.raises(ag.RatingsError, match="HTTP 307"):
            server.run(out, 1)
        assert (len(server.requests), other.requests) == (1, [])


@pytest.mark.parametrize(
    ("judge", "options", "message"),
    [
        ({"scoring": "likelihood"}, {}, "--scoring generate"),
        ({}, {"concurrency": 0}, "concurrency is 0"),
        ({}, {"repeats": 0}, "repeats is 0"),
        ({}, {"timeout": 0}, "timeout is 0"),
        ({}, {"shard": "0/4"}, "from 1 to N"),
    ],
)
def test_bad_options_are_refused_before_any_call(server, out, judge, options, message):
    with pytest.raises(ag.RatingsError, match=message):
        server.run(out, 2, judge, **options)
    assert not server.requests


@pytest.mark.parametrize("url", ["", "localhost/v1"])
def test_there_is_no_default_address(out, url):
    with pytest.raises(ag.RatingsError, match="no URL"):
        ag.run_judge(responses(1), ag.JudgeDefinition(**JUDGE), out, url=url)
