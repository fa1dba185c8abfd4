"""Serving the web app on this computer alone, and leaving nothing behind."""

import secrets
import signal
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path

import uvicorn

from agreement.app.guard import Guard
from agreement.app.routes import routes
from agreement.app.workspace import Workspace

_LOOPBACK = "127.0.0.1"
# Closing the terminal's window sends one of the last two.
_STOPS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


def serve(port: int, announce: Callable[[str], None]) -> None:
    """Serve until a signal stops it. Port 0 is any free one. `announce` gets the address, with its token."""
    token = secrets.token_urlsafe(24)
    tabs: dict[str, Workspace] = {}
    with (
        socket.create_server((_LOOPBACK, port)) as listener,
        tempfile.TemporaryDirectory(prefix="agreement-") as folder,
    ):
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            Guard(routes(Path(folder), tabs), token, port),
            access_log=False,  # it would hold the token
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        # Uvicorn raises the signal again once it has stopped, which must not cut the clearing up short.
        for stop in signal.Signals:
            if stop.name in _STOPS:
                signal.signal(stop, server.handle_exit)
        announce(f"http://{_LOOPBACK}:{port}/{token}/")
        try:
            server.run([listener])
        finally:
            for tab in list(tabs.values()):
                tab.close()
