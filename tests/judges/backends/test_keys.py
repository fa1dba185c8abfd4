"""Which key goes where. Other hosts than loopback are only ever reached through a mock transport."""

import importlib
import re
import shlex
import sys

import openai
import pytest
from typer.testing import CliRunner

import agreement as ag
from agreement.cli import app
from agreement.judges.backends import Address
from agreement.judges.backends.keys import default_key_variable
from support.commands import write_jsonl
from support.scripted import JUDGE, by_number, completion, responses
from support.tiny import simulated_task

OTHER = "https://llm.example.org/v1"
CLASSIC = "/openai/deployments/grader?api-version=2024-10-21"
AMBIENT = {
    "OPENAI_API_KEY": "secret-of-openai",
    "AZURE_OPENAI_API_KEY": "secret-of-azure",
    "AZURE_OPENAI_AD_TOKEN": "secret-of-entra",
    "OPENAI_ORG_ID": "secret-organisation",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway: secret-of-gateway",
}


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        ("https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("https://EU.api.openai.com/v1", "OPENAI_API_KEY"),
        ("http://localhost:8000/v1", "OPENAI_API_KEY"),
        ("http://127.0.0.2:8000/openai/v1", "OPENAI_API_KEY"),
        ("http://[::1]:8000/v1", "OPENAI_API_KEY"),
        ("https://ward.openai.azure.com/openai/v1", "AZURE_OPENAI_API_KEY"),
        (f"https://ward.cognitiveservices.azure.com{CLASSIC}", "AZURE_OPENAI_API_KEY"),
        (OTHER, None),
        (f"https://llm.example.org{CLASSIC}", None),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com.example.org/v1", None),
        ("https://api.openai.com@example.org/v1", None),
        ("https://example.org/api.openai.com/v1", None),
        ("https://myopenai.azure.com/openai/v1", None),
        ("http://localhost.example.org/v1", None),
        ("http://127.0.0.1.example.org/v1", None),
    ],
)
def test_the_default_key_is_for_its_owners_hosts_and_loopback(url, variable):
    assert default_key_variable(Address(url), AMBIENT) == variable


@pytest.fixture
def sent(monkeypatch):
    """Answer every request in this process, and keep it."""
    http = importlib.import_module(openai.DefaultHttpxClient.__mro__[1].__module__.partition(".")[0])
    requests = []

    def answer(request):
        requests.append(request)
        return http.Response(200, json=completion("Score: 3"))

    client = http.Client
    monkeypatch.setattr(
        openai, "DefaultHttpxClient", lambda **_: client(transport=http.MockTransport(answer))
    )
    for name, value in {**AMBIENT, "WARD_KEY": "key-of-the-ward"}.items():
        monkeypatch.setenv(name, value)
    return requests


def judge(out, **options):
    ag.run_judge(responses(2), ag.JudgeDefinition(**JUDGE), out, progress=False, **options)


def probe(out, **options):
    ag.probe_judge(responses(2), ag.JudgeDefinition(**JUDGE), out, only="padding", progress=False, **options)


def tune(out, **options):
    rows, table = simulated_task(5, 2)
    ratings, definition = ag.rater_matrix(table, scale="0..5"), ag.JudgeDefinition(**JUDGE)
    ag.tune_judge(ratings, rows, definition, out, gepa=True, budget=12, progress=False, **options)


@pytest.mark.parametrize("run", [judge, probe, tune])
@pytest.mark.parametrize("url", [OTHER, f"https://llm.example.org{CLASSIC}"])
def test_another_server_gets_only_the_key_that_is_named(sent, tmp_path, run, url):
    run(tmp_path / "unnamed", url=url)
    n_unnamed = len(sent)
    run(tmp_path / "named", url=url, api_key_env="WARD_KEY")
    headers = [str(dict(request.headers)) for request in sent]
    assert not any("secret" in text for text in headers)
    assert ["key-of-the-ward" in text for text in headers] == [False] * n_unnamed + [True] * n_unnamed


def test_openai_gets_its_key_and_only_its_own_fields(sent, out):
    judge(out, url="https://api.openai.com/v1")
    assert sent[0].headers["Authorization"] == "Bearer secret-of-openai"
    assert b"max_completion_tokens" in sent[0].content
    assert b"top_k" not in sent[0].content


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--url", OTHER], "--api-key-env"),
        (["--url", OTHER, "--api-key-env", "WARD_KEY"], "WARD_KEY"),
        (["--url", OTHER, "--api-key-command", "no-such-program"], "--api-key-command"),
        (["--url", "https://api.openai.com/v1"], "OPENAI_API_KEY"),
    ],
)
@pytest.mark.parametrize("command", ["judge", "probe"])
def test_a_dry_run_says_which_key(sent, tmp_path, command, flags, said):
    source = write_jsonl(tmp_path / "responses.jsonl", [row | JUDGE for row in responses(2)])
    shown = CliRunner().invoke(app, [command, str(source), "--model", "m", "--dry-run", *flags]).stdout
    assert re.findall(r"--api-key-\w+|\w+_KEY", shown) == [said]
    assert not sent


def test_a_key_given_in_place_of_its_variable_is_not_repeated(sent, out):
    with pytest.raises(ag.RatingsError, match="--api-key-env") as raised:
        judge(out, url=OTHER, api_key_env="sk-pasted-by-mistake")
    assert "sk-" not in str(raised.value)


def test_the_run_file_holds_the_address_without_its_secrets(sent, out):
    judge(
        out, url="https://me:secret@LLM.example.org/key-of-the-ward/v1?token=secret", api_key_env="WARD_KEY"
    )
    assert '"server":"https://llm.example.org/[key]/v1"' in out.read_text()
    assert "secret" not in out.read_text()


def python(code):
    return shlex.join([sys.executable, "-Sc", code])


@pytest.mark.parametrize("path", ["/v1", CLASSIC])
def test_a_key_from_a_command_is_renewed_when_it_expires(server, out, tmp_path, path):
    def script(request):
        valid = f"Bearer token-number-{1 if request.number < 4 else 2}"
        given = request.headers["Authorization"]
        return (
            completion(f"{given}\nScore: 1") if given == valid else (401, {"error": f"{given} has expired"})
        )

    server.script, server.url = script, server.url.removesuffix("/v1") + path
    command = python(
        f"f = open({str(tmp_path / 'n')!r}, 'a'); f.write('x'); print(f'token-number-{{f.tell()}}')"
    )
    found = server.run(out, 8, api_key_command=command, concurrency=1)
    assert [outcome.score for outcome in found.values()] == [1] * 8
    assert (tmp_path / "n").read_text() == "xx"
    assert "token-number" not in out.read_text()


@pytest.mark.parametrize("code", ["print('a-secret'); exit(1)", "print('a-secret and more')", "pass"])
def test_a_command_that_gives_no_key_stops_the_run(server, out, code):
    server.script = by_number
    with pytest.raises(ag.RatingsError, match=r"--api-key-command.*exit code \d") as raised:
        server.run(out, 2, api_key_command=python(code), concurrency=1)
    assert "a-secret" not in str(raised.value)
    assert not server.requests
