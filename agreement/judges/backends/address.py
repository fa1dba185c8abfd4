"""What ``--url`` names: any OpenAI-compatible server, and Azure OpenAI's two styles of address."""

import ipaddress
import re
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


class Address:
    """No error repeats the address, since it may hold a password."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            host = parts.hostname if parts.scheme in ("http", "https") and parts.port != 0 else None
        except ValueError:
            host = None
        if not host or "\\" in parts.netloc:  # parsers disagree on which host a backslash leaves
            raise RatingsError("the server's address is no URL", "Write it like http://localhost:8000/v1.")
        path = parts.path.rstrip("/").removesuffix(COMPLETIONS)
        self.base, self.query = f"{parts.scheme}://{parts.netloc}{path}", dict(parse_qsl(parts.query))
        # A classic Azure address names the deployment. In Azure's v1 style the request names it.
        classic = re.search(r"/openai/deployments/([^/]+)$", path)
        self.deployment = unquote(classic[1]) if classic else None
        self.is_azure = bool(classic) or path.endswith("/openai/v1")
        self.is_azure_host = host.endswith(_AZURE_DOMAINS)
        self.is_openai = f".{host}".endswith(".api.openai.com") or self.is_azure_host
        self.is_loopback = _is_loopback(host)
        self.gets_default_key = self.is_loopback or (self.is_openai and parts.scheme == "https")
        # As a run file records it: no user, password or query.
        self.without_secrets = f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}{path}"
        query = "&".join(f"{name}={text if name == _VERSION else '...'}" for name, text in self.query.items())
        self.shown = self.without_secrets + COMPLETIONS + (f"?{query}" if query else "")
        if classic and _VERSION not in self.query:
            raise RatingsError(
                "this Azure address has no API version",
                "Add it as the portal shows it, such as ?api-version=2024-10-21, with the address in quotes.",
            )
        if self.is_azure_host and path in ("", "/openai"):
            raise RatingsError(
                "this Azure address names only the resource",
                "Add /openai/v1, or /openai/deployments/NAME?api-version=VERSION.",
            )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
