"""Which key goes to which server, and keeping it out of files and messages."""

import os
import re
import shlex
import shutil
import subprocess
import threading
from collections.abc import Mapping
from typing import Any

from agreement.core import RatingsError
from agreement.judges.backends.address import Address

_OPENAI_KEY, _AZURE_KEY = "OPENAI_API_KEY", "AZURE_OPENAI_API_KEY"
# Short placeholders, such as EMPTY, are no secret.
_SHORTEST_SECRET = 8
_COMMAND_SECONDS = 120


def default_key_variable(address: Address, environment: Mapping[str, str]) -> str | None:
    """Name the variable whose key may go to this address unasked.

    Examples
    --------
    >>> default_key_variable(Address("https://api.openai.com/v1"), {})
    'OPENAI_API_KEY'
    >>> default_key_variable(Address("https://llm.example.org/v1"), {}) is None
    True
    """
    if not address.gets_default_key:
        return None
    is_azure = address.is_azure_host or (address.is_loopback and address.deployment is not None)
    return _AZURE_KEY if is_azure and environment.get(_AZURE_KEY) else _OPENAI_KEY


class ApiKey:
    """The key for one server, from a variable or from a command. The command first runs when a request needs it.

    `source` says which key it is, and `fix` what to do when the server rejects it.
    """

    def __init__(self, address: Address, named: str | None = None, command: str | None = None) -> None:
        self._command, self._lock = command, threading.Lock()
        # A classic Azure address takes a key in a header of its own, and an Entra token as a bearer.
        self._is_bearer = address.deployment is None or bool(command)
        self._value, self._patterns = "", list[re.Pattern[str]]()
        if command:
            self.source = "the key that --api-key-command prints"
            self.fix = f"Check {self.source}."
        elif variable := named or default_key_variable(address, os.environ):
            self._use(os.environ.get(variable, ""), variable)
            self.source = f"the key in {variable}" if self._value else f"no key, as {variable} is not set"
            self.fix = f"Put this server's key in the variable {variable}."
        else:
            self.source = "no key (see --api-key-env)"
            self.fix = (
                "No key was sent. Put this server's key in a variable, and name that with --api-key-env "
                f"(api_key_env=). {_OPENAI_KEY} goes only to OpenAI, Azure and this machine."
            )
        if named and not self._value:  # the name is not repeated, since it may be the key itself
            raise RatingsError(
                "the variable that --api-key-env names is not set",
                "Put the key in an environment variable, and give the variable's name.",
            )

    def header(self, rejected: Mapping[str, str] | None = None) -> dict[str, str]:
        """After the server has `rejected` a header, the command runs again, unless another thread has run it."""
        with self._lock:
            if self._command and (not self._value or self._header() == rejected):
                self._use(_output_of(self._command), "the output of --api-key-command")
            return self._header()

    def redacted(self, value: Any) -> Any:
        """Blank every key of this run wherever a server repeats it."""
        if isinstance(value, str):
            for pattern in self._patterns:
                value = pattern.sub("[key]", value)
            return value
        if isinstance(value, dict):
            return {self.redacted(name): self.redacted(inner) for name, inner in value.items()}
        return [self.redacted(inner) for inner in value] if isinstance(value, list) else value

    def _header(self) -> dict[str, str]:
        key = self._value or "none"
        return {"Authorization": f"Bearer {key}"} if self._is_bearer else {"api-key": key}

    def _use(self, key: str, source: str) -> None:
        if not ((key := key.strip()).isascii() and key.isprintable()):
            raise RatingsError(f"{source} holds characters that no key has", "Set it again.")
        if len(key) >= _SHORTEST_SECRET:
            self._patterns.append(key_pattern(key))
        self._value = key


def _output_of(command: str) -> str:
    # No error quotes the command or its output, since either may hold a secret.
    fix = "Run it yourself: it must print the key and nothing else. It runs without a shell."
    try:
        program, *arguments = shlex.split(command, posix=os.name != "nt")
        done = subprocess.run(
            [shutil.which(program) or program, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_COMMAND_SECONDS,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise RatingsError(f"--api-key-command failed with {type(error).__name__}", fix) from None
    if done.returncode or len(done.stdout.split()) != 1:
        raise RatingsError(f"--api-key-command gave no key (exit code {done.returncode})", fix)
    return done.stdout


def key_pattern(key: str) -> re.Pattern[str]:
    r"""Match a key however JSON, HTML or a URL spells it, also in an error that quotes another error.

    Examples
    --------
    >>> key_pattern("abc/def+ghi").sub("[key]", r"abc\/def\u002Bghi or abc%2Fdef+ghi")
    '[key] or [key]'
    >>> key_pattern("abc/def+ghi").sub("[key]", "abc&#x2F;def&#43;ghi")
    '[key]'
    """
    spellings = r"(?:\\{{0,7}}{0}|(?i:(?:\\{{1,4}}u00|%){1:02x}|&#x0*{1:x};)|&#0*{1};)"
    return re.compile("".join(spellings.format(re.escape(letter), ord(letter)) for letter in key))
