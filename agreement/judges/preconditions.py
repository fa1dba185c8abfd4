"""Checks that running and tuning make before any work."""

import importlib.util
import os
from pathlib import Path

import numpy as np

from agreement.core import RatingsError, listed

_EXTRAS = {
    "judge": ("openai",),
    "local": ("torch", "transformers", "peft", "accelerate"),
    "4bit": ("bitsandbytes",),
    "gepa": ("gepa",),
}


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
