"""The one door that every request passes: the token, the Host and the Origin."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_REFUSAL = "The web app opens only at the whole address that was printed when it was started."
_HEADERS = {
    # The browser itself then refuses to fetch from, or send to, anywhere else.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src data:; connect-src 'self'; frame-src 'self'; frame-ancestors 'self'; form-action 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(repr=False)
class Guard:
    """The token is the first step of every path. A cookie would go to every other port of this computer too."""

    app: ASGIApp
    token: str
    port: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        given, slash, rest = scope["path"].removeprefix("/").partition("/")
        has_token = bool(slash) and secrets.compare_digest(given.encode(), self.token.encode())
        if has_token and self._is_from_here(Headers(scope=scope)):
            # Nothing behind the door learns the token, and so no traceback can show it.
            await self.app({**scope, "path": f"/{rest}", "raw_path": None}, receive, send_with_headers)
        else:
            await PlainTextResponse(_REFUSAL, 403)(scope, receive, send_with_headers)

    def _is_from_here(self, headers: Headers) -> bool:
        host = headers.get("host")
        is_here = host in (f"127.0.0.1:{self.port}", f"localhost:{self.port}")
        return is_here and all(origin == f"http://{host}" for origin in headers.getlist("origin"))
