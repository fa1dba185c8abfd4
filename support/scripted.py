"""A loopback server that answers as a script says, for the faults that real servers do not give on demand."""

import json
import re
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import agreement as ag
from agreement.matrix.run_file import read_log

JUDGE = {"model": "m", "rubric": "5 is flawless.", "scale": "0..5"}


def responses(count):
    return [{"item": f"r{number}", "response": f"answer number {number}"} for number in range(count)]


def completion(content, finish="stop", model="m", prompt_tokens=60, **message):
    return {
        "model": model,
        "choices": [
            {"finish_reason": finish, "message": {"role": "assistant", "content": content, **message}}
        ],
        "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 4},
    }


@dataclass
class Request:
    path: str
    headers: object
    body: dict
    time: float
    attempt: int = 1

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def number(self):
        found = re.search(r"answer number (\d+)", self.prompt) if self.body else None
        return int(found[1]) if found else None


def by_number(request):
    return completion(f"Score: {request.number % 6}")


@dataclass
class Server:
    """`script` turns a Request into a body, (status, body), (status, body, headers), or None to hang up."""

    script: object = by_number
    url: str = ""
    requests: list = field(default_factory=list)
    in_flight: int = 0
    most_in_flight: int = 0
    attempts: Counter = field(default_factory=Counter)

    def run(self, out, rows=6, judge=None, **options):
        rows = responses(rows) if isinstance(rows, int) else rows
        definition = ag.JudgeDefinition(**JUDGE | (judge or {}))
        ag.run_judge(rows, definition, out, url=self.url, progress=False, **options)
        return outcomes(out)


def outcomes(path):
    return {outcome.item: outcome for outcome in read_log(path).outcomes.values()}


@contextmanager
def serving(script=by_number):
    server, lock = Server(script), threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            request = Request(self.path, self.headers, body, time.monotonic())
            with lock:
                server.attempts[request.number] += 1
                request.attempt = server.attempts[request.number]
                server.requests.append(request)
                server.in_flight += 1
                server.most_in_flight = max(server.most_in_flight, server.in_flight)
            answer = server.script(request)
            with lock:
                server.in_flight -= 1
            if answer is None:
                self.close_connection = True
                return
            status, reply, *headers = answer if isinstance(answer, tuple) else (200, answer)
            data = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
            self.send_response(status)
            for name, value in {
                "Content-Type": "application/json",
                "Content-Length": len(data),
                **dict(*headers),
            }.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST

        def handle(self):
            with suppress(ConnectionError):  # a client that timed out, or was killed
                super().handle()

        def log_message(self, *_):
            pass

    class Listener(ThreadingHTTPServer):
        request_queue_size = 256

    with Listener(("127.0.0.1", 0), Handler) as listener:
        server.url = f"http://127.0.0.1:{listener.server_port}/v1"
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            listener.shutdown()
