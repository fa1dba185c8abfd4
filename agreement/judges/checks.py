"""The checks of arguments and files that running, probing and tuning share."""

import importlib.util
import math
import os
import re
import tomllib
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from agreement.core import RatingsError, Stored, keyword_entries, listed, protect_input
from agreement.judges.options import RunOptions

_EXTRAS = {
    "judge": ("openai",),
    "local": ("torch", "transformers", "peft", "accelerate"),
    "4bit": ("bitsandbytes",),
    "gepa": ("gepa",),
}


def option_entries(declared: type, leave_out: Sequence[str] = ()) -> dict[str, str]:
    """Return the options that a function takes, for `with_keywords`."""
    return {name: entry for name, entry in keyword_entries(declared).items() if name not in leave_out}


def check_options(options: RunOptions) -> None:
    for option in fields(options):
        if "least" in option.metadata and (count := getattr(options, option.name)) is not option.default:
            check_at_least(option.metadata["least"], option.name, count)
    if not options.timeout > 0:
        raise RatingsError(f"timeout is {options.timeout}", "Give a number of seconds above 0.")
    if options.api_key_env and options.api_key_command:
        raise RatingsError("both --api-key-env and --api-key-command are given", "Keep one.")
    if options.price is not None:
        parse_price(options.price)


def check_at_least(least: int, name: str, count: object) -> None:
    if not isinstance(count, int | np.integer) or count < least:
        raise RatingsError(f"{name} is {count!r}", f"Give a whole number from {least} up.")


def parse_price(given: str | Sequence[float]) -> list[float]:
    """Return the price of a million input tokens and of a million output tokens."""
    try:
        price = list(map(float, given.split(",") if isinstance(given, str) else given))
    except (TypeError, ValueError):
        price = []
    if len(price) != 2 or not all(0 <= value < math.inf for value in price):
        raise RatingsError(
            f"cannot read the price {given!r}", "Write IN,OUT for a million tokens each, such as 1.25,10."
        )
    return price


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", str(text).strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise RatingsError(f"cannot read the shard {text!r}", "Write I/N with I from 1 to N, such as 2/4.")
    return int(match[1]), int(match[2])


def require_extra(extra: str, purpose: str) -> None:
    """Say what to install, in place of an ImportError."""
    if absent := [name for name in _EXTRAS[extra] if importlib.util.find_spec(name) is None]:
        raise RatingsError(
            f"{purpose} needs {listed(absent)}",
            f'In a checkout of judge-agreement, run: pip install ".[{extra}]".',
        )


def input_paths(*arguments: object) -> list[Path]:
    """Return the files among arguments that may each be a path, a list of paths, or data."""
    entries = (
        entry for given in arguments for entry in (given if isinstance(given, list | tuple) else [given])
    )
    return [Path(entry) for entry in entries if isinstance(entry, str | os.PathLike)]


def read_toml(path: Path, stored: Stored) -> dict[str, Any]:
    """Read a file of this stored format, of any version."""
    protect_input(path)
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, OSError, RecursionError) as error:
        raise RatingsError(f"cannot read {path} as TOML: {error}", "Correct the file.") from error
    return stored.up_to_date(content, content.pop("version", 1), path)
