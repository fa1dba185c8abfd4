"""The options of a run, and the checks of arguments that running and tuning share."""

import importlib.util
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agreement.core import RatingsError, listed

_EXTRAS = {
    "judge": ("openai",),
    "local": ("torch", "transformers", "peft", "accelerate"),
    "4bit": ("bitsandbytes",),
    "gepa": ("gepa",),
}


@dataclass(frozen=True, kw_only=True, repr=False)
class RunOptions:
    """The keywords of `run_judge` that say nothing about the judge itself."""

    url: str | None = None
    api_key_env: str | None = None
    api_key_command: str | None = None
    concurrency: int = 8
    timeout: float = 300.0
    retries: int = 5
    batch_size: int = 8
    device: str | None = None
    dtype: str | None = None
    load_in_4bit: bool = False
    retry_failed: bool = False
    same_judge: bool = False
    overwrite: bool = False
    progress: bool = True

    def __post_init__(self) -> None:
        check_at_least(1, concurrency=self.concurrency, batch_size=self.batch_size)
        check_at_least(0, retries=self.retries)
        if not self.timeout > 0:
            raise RatingsError(f"timeout is {self.timeout}", "Give a number of seconds above 0.")
        if self.api_key_env and self.api_key_command:
            raise RatingsError("both --api-key-env and --api-key-command are given", "Keep one.")
        if self.url is None and (self.api_key_env or self.api_key_command):
            raise RatingsError("a key is for a server", "Give --url.")
        if self.url is not None and (self.dtype or self.load_in_4bit):
            raise RatingsError(
                "a server chooses its own precision", "Drop --dtype and --load-in-4bit, or --url."
            )


def require_extra(extra: str, purpose: str) -> None:
    """Say what to install, in place of an ImportError."""
    if absent := [name for name in _EXTRAS[extra] if importlib.util.find_spec(name) is None]:
        raise RatingsError(
            f"{purpose} needs {listed(absent)}",
            f'In a checkout of judge-agreement, run: pip install ".[{extra}]".',
        )


def check_at_least(least: int, **counts: int) -> None:
    for name, count in counts.items():
        if not isinstance(count, int | np.integer) or count < least:
            raise RatingsError(f"{name} is {count!r}", f"Give a whole number from {least} up.")


def input_paths(*arguments: object) -> list[Path]:
    """Return the files among arguments that may each be a path, a list of paths, or data."""
    entries = (
        entry for given in arguments for entry in (given if isinstance(given, list | tuple) else [given])
    )
    return [Path(entry) for entry in entries if isinstance(entry, str | os.PathLike)]
