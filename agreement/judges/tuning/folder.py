"""The folder that a tuning writes: one writer at a time, and never mixing two tunings."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from agreement.core import RatingsError, atomic_path, listed
from agreement.judges.run_writer import sole_writer
from agreement.judges.tuning.split import Split

DEFINITION_FILE, RECORD_FILE, SPLIT_FILE = "judge.toml", "tuning.json", "split.json"
_NEW_FOLDER = "Give another --out."


def is_main_process() -> bool:
    """Tell the process that writes from the others of a multi-GPU launch."""
    return os.environ.get("RANK", "0") == "0"


def tuning_notes(folder: Path) -> list[str]:
    """Return what a tuning drew on and what it left out."""
    return list(json.loads((folder / RECORD_FILE).read_bytes())["notes"])


@contextmanager
def claimed(folder: Path, record: dict[str, Any], sides: Split) -> Iterator[None]:
    """Lock the folder and write down what is being done, unless it holds something else."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RatingsError(f"cannot make the folder {folder}: {error.strerror}", _NEW_FOLDER) from error
    with sole_writer(folder / RECORD_FILE) if is_main_process() else nullcontext():
        _check_same_tuning(folder, record)
        if is_main_process():
            for name, content in [(SPLIT_FILE, sides.model_dump()), (RECORD_FILE, record)]:
                with atomic_path(folder / name) as scratch:
                    scratch.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
        yield


def _check_same_tuning(folder: Path, record: dict[str, Any]) -> None:
    if not any(any(folder.glob(work)) for work in (DEFINITION_FILE, "adapter", "checkpoints/*")):
        return
    try:
        earlier = dict(json.loads((folder / RECORD_FILE).read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise RatingsError(f"{folder} already holds a judge or checkpoints", _NEW_FOLDER) from error
    if differing := [key for key in record if key != "notes" and earlier.get(key) != record[key]]:
        raise RatingsError(
            f"{folder} holds another tuning, which differs in {listed(differing)}", _NEW_FOLDER
        )
