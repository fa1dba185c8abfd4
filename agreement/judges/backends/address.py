"""From ``--url`` to a client: any OpenAI-compatible server, and Azure OpenAI's two styles of address."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from agreement.core import RatingsError

COMPLETIONS = "/chat/completions"
_VERSION = "api-version"
_AZURE_DOMAINS = (
    ".openai.azure.com",
    ".openai.azure.us",
    ".cognitiveservices.azure.com",
    ".services.ai.azure.com",
    ".api.cognitive.microsoft.com",
)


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
        if not host or "\\" in parts.netloc:  # parsers disagree on which host a backslash leaves
            raise RatingsError("the server's address is no URL", "Write it like http://localhost:8000/v1.")
        path, query = parts.path.rstrip("/").removesuffix(COMPLETIONS), dict(parse_qsl(parts.query))
        classic = re.search(r"/openai/deployments/([^/]+)$", path)
        if classic and _VERSION not in query:
            raise RatingsError(
                "this Azure address has no API version",
                "Add it as the portal shows it, such as ?api-version=2024-10-21, with the address in quotes.",
            )
        if host.endswith(_AZURE_DOMAINS) and path in ("", "/openai"):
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
    def is_azure_host(self) -> bool:
        return self.host.endswith(_AZURE_DOMAINS)

    @property
    def is_openai(self) -> bool:
        """Whether the host is OpenAI's or Azure's own."""
        return f".{self.host}".endswith(".api.openai.com") or self.is_azure_host

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def gets_default_key(self) -> bool:
        return self.is_loopback or (self.is_openai and self.base.startswith("https:"))

    @property
    def without_secrets(self) -> str:
        """The address as a run file records it: no user, password or query."""
        parts = urlsplit(self.base)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{parts.path}"

    @property
    def shown(self) -> str:
        """Where calls go, without anything that may be a password."""
        query = "&".join(
            f"{name}={value if name == _VERSION else '...'}" for name, value in self.query.items()
        )
        return self.without_secrets + COMPLETIONS + (f"?{query}" if query else "")

    def client(self, timeout: float) -> Any:
        """Make a client that has no key: each request brings its own."""
        import openai

        return openai.OpenAI(
            base_url=self.base,
            default_query=self.query,
            api_key="none",
            timeout=timeout,
            max_retries=0,  # the client would retry an empty quota, and let other threads ignore Retry-After
            # Patient data goes to the named server alone: no redirect, and no proxy for loopback.
            http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=not self.is_loopback),
        )
