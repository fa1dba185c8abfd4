"""From ``--url`` to a client: any OpenAI-compatible server, and Azure OpenAI's two styles of address."""

import os
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from agreement.core import RatingsError

COMPLETIONS = "/chat/completions"
_KEY, _AZURE_KEY = "OPENAI_API_KEY", "AZURE_OPENAI_API_KEY"
_VERSION = "api-version"
# Short placeholders, such as EMPTY, are no secret.
_SHORTEST_SECRET = 8


@dataclass(frozen=True, repr=False)
class Address:
    """`deployment` is the one that a classic Azure address names. In Azure's v1 style the request names it."""

    base: str
    host: str
    query: dict[str, str]
    deployment: str | None

    @classmethod
    def parse(cls, url: str) -> "Address":
        # No error repeats the address, since it may hold a password.
        try:
            parts = urlsplit(url)
            host = parts.hostname if parts.scheme in ("http", "https") and parts.port != 0 else None
        except ValueError:
            host = None
        if not host:
            raise RatingsError("the server's address is no URL", "Write it like http://localhost:8000/v1.")
        path, query = parts.path.rstrip("/").removesuffix(COMPLETIONS), dict(parse_qsl(parts.query))
        classic = re.search(r"/openai/deployments/([^/]+)$", path)
        if classic and _VERSION not in query:
            raise RatingsError(
                "this Azure address has no API version",
                "Add it as the portal shows it, such as ?api-version=2024-10-21, with the address in quotes.",
            )
        if _is_azure_host(host) and path in ("", "/openai"):
            raise RatingsError(
                "this Azure address names only the resource",
                "Add /openai/v1, or /openai/deployments/NAME?api-version=VERSION.",
            )
        return cls(
            f"{parts.scheme}://{parts.netloc}{path}", host, query, unquote(classic[1]) if classic else None
        )

    @property
    def is_azure(self) -> bool:
        return self.deployment is not None or self.base.endswith("/openai/v1")

    @property
    def key_variable(self) -> str:
        """Azure's own variable is never read for other services, some of whose addresses also end in /openai/v1."""
        surely_azure = self.deployment is not None or _is_azure_host(self.host)
        return _AZURE_KEY if surely_azure and os.environ.get(_AZURE_KEY) else _KEY

    @property
    def key(self) -> str:
        key = os.environ.get(self.key_variable, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise RatingsError(f"{self.key_variable} holds characters that no key has", "Set it again.")
        return key

    @property
    def shown(self) -> str:
        """Where calls go, without anything that may be a password."""
        query = "&".join(
            f"{name}={value if name == _VERSION else '...'}" for name, value in self.query.items()
        )
        return re.sub("//[^/]*@", "//", self.base, count=1) + COMPLETIONS + f"?{query}" * bool(query)

    def client(self, timeout: float) -> Any:
        import openai

        settings: dict[str, Any] = {
            "base_url": self.base,
            "default_query": self.query,
            "api_key": self.key or "none",
            "timeout": timeout,
            "max_retries": 0,  # the client would retry an empty quota, and let other threads ignore Retry-After
            # Patient data goes to the named server alone: no redirect, and no proxy for loopback.
            "http_client": openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=self.host not in ("localhost", "127.0.0.1", "::1")
            ),
        }
        if self.deployment is None:
            return openai.OpenAI(**settings)
        return openai.AzureOpenAI(api_version=self.query[_VERSION], **settings)


def _is_azure_host(host: str) -> bool:
    return host.endswith((".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"))


def key_pattern(key: str) -> re.Pattern[str]:
    r"""Match a key however JSON, HTML or a URL spells it, also in an error that quotes another error.

    Examples
    --------
    >>> key_pattern("abc/def+ghi").sub("[key]", r"abc\/def\u002Bghi or abc%2Fdef+ghi")
    '[key] or [key]'
    >>> key_pattern("abc/def+ghi").sub("[key]", "abc&#x2F;def&#43;ghi")
    '[key]'
    """
    if len(key) < _SHORTEST_SECRET:
        return re.compile("(?!)")
    spellings = r"(?:\\{{0,7}}{0}|(?i:(?:\\{{1,4}}u00|%){1:02x}|&#x0*{1:x};)|&#0*{1};)"
    return re.compile("".join(spellings.format(re.escape(one), ord(one)) for one in key))


def redacted(value: Any, key: re.Pattern[str]) -> Any:
    """Blank the key wherever a server repeats it."""
    if isinstance(value, str):
        return key.sub("[key]", value)
    if isinstance(value, dict):
        return {redacted(name, key): redacted(inner, key) for name, inner in value.items()}
    return [redacted(inner, key) for inner in value] if isinstance(value, list) else value
