import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

COMMAND = [sys.executable, "-c", "from agreement.cli import main; main()"]
expect.set_options(timeout=60_000)


@dataclass
class App:
    process: subprocess.Popen
    address: str
    # Its folder for temporary files, which is its current folder too.
    folder: Path

    @property
    def origin(self):
        return self.address.rsplit("/", 2)[0]

    def stop(self, how=signal.SIGINT):
        """Return all that it printed after the address."""
        self.process.send_signal(how)
        return self.process.communicate(timeout=30)[0]


@contextmanager
def running(folder, browser_command=None):
    with subprocess.Popen(
        [*COMMAND, "app", "--browser" if browser_command else "--no-browser"],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder), "BROWSER": str(browser_command)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            yield App(process, process.stdout.readline().split()[-1], folder)
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    with running(tmp_path_factory.mktemp("app")) as app:
        yield app
        assert "Traceback" not in app.stop()


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def new_tab(app, browser):
    """Open tabs of one browser on a laptop's screen. Any console message or outside request fails the test."""
    context, events = browser.new_context(viewport={"width": 1366, "height": 768}), []
    own = (app.address, "data:", f"blob:{app.origin}")
    context.on("console", lambda message: events.append(message.text))
    context.on("weberror", lambda error: events.append(str(error.error)))
    context.on("request", lambda request: request.url.startswith(own) or events.append(request.url))

    def open_one():
        page = context.new_page()
        page.goto(app.address)
        return page

    yield open_one
    context.close()
    assert events == []


@pytest.fixture
def page(new_tab):
    return new_tab()
