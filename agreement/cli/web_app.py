"""``agreement app``: the same report from a web app."""

import tempfile
import threading
import webbrowser
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

_EXTRA = ("starlette", "uvicorn")
_REDIRECT = """<!doctype html>
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url={address}">
<title>Opening judge-agreement</title>
<p>If nothing happens, <a href="{address}">open judge-agreement</a>.</p>
"""


def open_app(
    port: Annotated[
        int, typer.Option(help="By default any free one.", min=0, max=65535, show_default=False)
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the web app in the browser.")] = True,
) -> None:
    """Open a web app on which to drop ratings files and get the report. Nothing leaves this computer."""
    from agreement.core import RatingsError

    if not all(map(find_spec, _EXTRA)):
        raise RatingsError("the web app needs the app extra", 'Run pip install "judge-agreement[app]".')
    from agreement.app import serve

    # Other users can read a command line, so the browser gets the path of a private file, not the token.
    with tempfile.TemporaryDirectory(prefix="agreement-open-") as folder:

        def announce(address: str) -> None:
            typer.echo(
                f"The web app is at {address}\nKeep this window open while you work. Ctrl-C stops the web app."
            )
            if browser:
                redirect = Path(folder) / "open.html"
                redirect.touch(0o600)
                redirect.write_text(_REDIRECT.format(address=address), encoding="utf-8")
                # Some browsers do not return until they are closed.
                threading.Thread(target=webbrowser.open, args=[redirect.as_uri()], daemon=True).start()

        serve(port, announce)
    typer.echo("\nStopped. The web app's copies of your files are removed.")
