"""The refusals and the clearing up, over plain HTTP to the app's own port."""

import http.client
import json
import re
import signal
from urllib.parse import quote, urlsplit

import psutil
import pytest

from agreement.readers import MOST_BYTES
from tests.app.conftest import running

GRADES = "item,rater,score\n" + "".join(f"i{n // 2},r{n % 2},{n % 5}\n" for n in range(40))
WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


def ask(app, method, path, body=None, headers=None, token=None):
    address = urlsplit(app.address)
    connection = http.client.HTTPConnection(address.netloc, timeout=30)
    connection.request(method, (address.path if token is None else token) + path, body, headers or {})
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


def new_tab(app):
    return re.search(r'data-tab="(\w+)"', ask(app, "GET", "")[1])[1]


def action(name, key="", value=""):
    return json.dumps({"action": name, "key": key, "value": value})


def test_every_address_needs_the_token_the_host_and_the_origin(app):
    tab, port = new_tab(app), urlsplit(app.address).port
    foreign = [{"Host": host} for host in ("example.org", f"example.org:{port}", "127.0.0.1:1")]
    foreign += [{"Origin": origin} for origin in ("http://example.org", "http://127.0.0.1:1", "null")]
    for method, path, body, own, status in [
        ("GET", "", None, {}, 200),
        ("GET", "static/app.js", None, {}, 200),
        ("POST", f"{tab}/act", action("look"), {}, 200),
        ("PUT", f"{tab}/upload?name=grades.csv", GRADES, {}, 200),
        ("GET", f"{tab}/files/report.html", None, {}, 404),
        ("GET", "socket", None, WEBSOCKET, 404),
        ("POST", f"{tab}/leave", None, {}, 204),
    ]:
        for token in ("/", "/wrong/", "/%C3%A9/"):
            assert ask(app, method, path, body, own, token)[0] == 403
        for headers in foreign:
            assert ask(app, method, path, body, own | headers)[0] == 403
        assert ask(app, method, path, body, own | {"Origin": app.origin})[0] == status


def test_it_listens_on_loopback_alone(app):
    sockets = psutil.Process(app.process.pid).net_connections()
    assert [found.laddr.ip for found in sockets if found.status == psutil.CONN_LISTEN] == ["127.0.0.1"]


def test_a_file_past_the_limit_or_with_a_path_is_not_taken(app):
    tab = new_tab(app)
    ask(app, "PUT", f"{tab}/upload?name=kept.csv", GRADES)
    said = ask(app, "PUT", f"{tab}/upload?name=big.csv", None, {"Content-Length": str(MOST_BYTES + 1)})[1]
    assert all(fact in said for fact in ("big.csv", f"{MOST_BYTES + 1:,}", f"{MOST_BYTES:,}"))
    assert "20 items" in said
    for name in ("../up.csv", "..", ""):
        assert "cannot be the name" in ask(app, "PUT", f"{tab}/upload?name={quote(name)}", GRADES)[1]
    assert [path.name for path in app.folder.glob(f"*/{tab}/**/*.csv")] == ["kept.csv"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_stopping_leaves_no_upload_no_worker_and_no_token(tmp_path, how):
    with running(tmp_path) as app:
        tab = new_tab(app)
        ask(app, "PUT", f"{tab}/upload?name=grades.csv", GRADES)
        ask(app, "POST", f"{tab}/act", action("higher", "*", "better"))
        ask(app, "POST", f"{tab}/act", action("go", "plan"))
        ask(app, "POST", f"{tab}/act", action("start"))
        [worker] = psutil.Process(app.process.pid).children()
        assert list(tmp_path.rglob("grades.csv"))
        said = app.stop(how)
    assert app.process.returncode == 0
    assert not worker.is_running()
    assert list(tmp_path.iterdir()) == []
    assert app.address.split("/")[-2] not in said
    assert "Traceback" not in said
