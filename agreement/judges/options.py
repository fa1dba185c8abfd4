"""The options of running and tuning, declared once. Keywords, their documentation and flags follow from here.

The command line builds its help from this file, so it imports nothing slow.
"""

# ruff: noqa: RUF009 - `_option` returns a field.
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    from agreement.core import Rng

_SERVER, _LOCAL, _COST = "On a server", "On this machine", "Pilots, cost and batches"
_DATA, _TRAINING, _GEPA = "Training data", "Training", "GEPA"

NOT_IN_PROBES = ("repeats", "shard", "limit", "export_batch", "import_batch")
NOT_IN_TUNING = (*NOT_IN_PROBES, "price", "retry_failed")


def _option(default: Any, text: str, group: str | None = None, **about: Any) -> Any:
    """`about` may give the `type` in a docstring, the `least` whole number, and a flag's `metavar`.

    `flag` is the type that the flag takes, where that differs, or None for an option with no flag.
    """
    return field(default=default, metadata={"help": text, "group": group, **about})


@dataclass(frozen=True, kw_only=True, repr=False)
class RunOptions:
    """All that a run is told, apart from the judge itself."""

    url: str | None = _option(
        None,
        "The base address of an OpenAI-compatible or Azure server. Without it the model runs on this machine.",
        _SERVER,
    )
    api_key_env: str | None = _option(
        None,
        "The variable with this server's key. Only OpenAI, Azure and loopback get OPENAI_API_KEY.",
        _SERVER,
        metavar="NAME",
    )
    api_key_command: str | None = _option(
        None, "A command that prints the key, run again when that expires.", _SERVER, metavar="COMMAND"
    )
    same_judge: bool = _option(False, "Resume a run that was scored through another address.", _SERVER)
    concurrency: int = _option(8, "Concurrent requests.", _SERVER, least=1)
    timeout: float = _option(300.0, "Seconds to wait for a reply.", _SERVER)
    retries: int = _option(5, "Retries after a transient error.", _SERVER, least=0)
    batch_size: int = _option(8, "Prompts in a batch. Halved when memory runs out.", _LOCAL, least=1)
    device: str | None = _option(None, "cuda, mps or cpu. By default the first that is available.", _LOCAL)
    dtype: str | None = _option(
        None, "bfloat16, float16 or float32. By default what suits the device.", _LOCAL
    )
    load_in_4bit: bool = _option(False, "Quantise the weights with bitsandbytes.", _LOCAL)
    where: Mapping[str, Any] | None = _option(
        None,
        "Only the responses whose fields have these values.",
        type="dict",
        flag=list[str] | None,
        metavar="NAME=VALUE",
    )
    repeats: int = _option(1, "Runs of each response.", "Sampling", least=1)
    shard: str = _option("1/1", "I/N: score part I of N, counting from 1. Give each part its own file.")
    limit: int | None = _option(
        None, "Score a random pilot of this many responses, and project the whole run.", _COST, least=1
    )
    price: str | Sequence[float] | None = _option(
        None,
        "The price of a million input tokens and of a million output tokens.",
        _COST,
        type="(float, float)",
        flag=str | None,
        metavar="IN,OUT",
    )
    export_batch: str | os.PathLike[str] | None = _option(
        None,
        "Call no server: write the requests that are left as an OpenAI batch file.",
        _COST,
        type="path",
        flag=Path | None,
        metavar="FILE",
    )
    import_batch: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = _option(
        None,
        "Read a batch's output or error file.",
        _COST,
        type="path or list of paths",
        flag=list[Path] | None,
        metavar="FILE",
    )
    retry_failed: bool = _option(False, "Repeat the calls with no score, perhaps with a larger max_tokens.")
    overwrite: bool = _option(False, "Replace output that cannot be resumed, or was edited. Never an input.")
    rng: Any = _option(None, "Seeds the sample. None is a fixed seed.", type="int or Generator", flag=None)
    progress: bool = _option(True, "Show the rate and the time left on standard error.", flag=None)

    def __post_init__(self) -> None:
        from agreement.judges.checks import check_options

        check_options(self)


@dataclass(frozen=True, kw_only=True, repr=False)
class TuningOptions(RunOptions):
    """All that a tuning is told, apart from the judge and its data."""

    where: Mapping[str, Any] | None = _option(
        None,
        "Learn only from items with these attributes.",
        _DATA,
        type="dict",
        flag=list[str] | None,
        metavar="NAME=VALUE",
    )
    split: int | str | os.PathLike[str] = _option(
        0, "The seed of the split by case, or a saved split.json.", _DATA, type="int or path", flag=str
    )
    few_shot: int | None = _option(None, "Train nothing: put this many examples in the prompt.", least=2)
    epochs: int = _option(3, "Passes over the examples.", _TRAINING, least=1)
    learning_rate: float = _option(2e-4, "The peak learning rate.", _TRAINING)
    batch_size: int = _option(4, "Examples per step on each GPU.", _TRAINING, least=1)
    max_length: int = _option(
        4096, "The most tokens in an example. A longer one is refused, never cut.", _TRAINING, least=1
    )
    gradient_accumulation: int | None = _option(
        None, "Accumulation steps per batch. By default the fewest that fit in memory.", _TRAINING
    )
    gepa: bool = _option(False, "Train nothing: let GEPA rewrite the rubric, through a server.", _GEPA)
    budget: int = _option(1000, "The most calls that GEPA makes.", _GEPA, least=1)
    reflection_model: str | None = _option(
        None, "The model on the same server that writes the rubrics. By default the judge's.", _GEPA
    )
    dry_run: bool = _option(False, "Print the plan, with its memory or its budget of calls, and stop.")
    rng: Any = _option(
        None, "Seeds the training and the examples, not the split.", type="int or Generator", flag=None
    )


class _SharedKeywords(TypedDict, total=False):
    """For type checkers, the keywords below repeat the fields above."""

    url: str | None
    api_key_env: str | None
    api_key_command: str | None
    same_judge: bool
    concurrency: int
    timeout: float
    retries: int
    batch_size: int
    device: str | None
    dtype: str | None
    load_in_4bit: bool
    where: Mapping[str, Any] | None
    overwrite: bool
    rng: "Rng"
    progress: bool


class ProbeKeywords(_SharedKeywords, total=False):
    price: str | Sequence[float] | None
    retry_failed: bool


class RunKeywords(ProbeKeywords, total=False):
    repeats: int
    shard: str
    limit: int | None
    export_batch: str | os.PathLike[str] | None
    import_batch: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None


class TuningKeywords(_SharedKeywords, total=False):
    split: int | str | os.PathLike[str]
    few_shot: int | None
    epochs: int
    learning_rate: float
    max_length: int
    gradient_accumulation: int | None
    gepa: bool
    budget: int
    reflection_model: str | None
    dry_run: bool
