"""The folder that a tuning writes: one writer at a time, and never mixing two tunings."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from agreement.core import RatingsError, check_writable, listed, write_files
from agreement.judges.definition import ADAPTER_ORIGIN
from agreement.judges.run_writer import write_lock
from agreement.judges.tuning.split import Split

DEFINITION_FILE, RECORD_FILE, SPLIT_FILE = "judge.toml", "tuning.json", "split.json"
ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors", "README.md")


def is_main_process() -> bool:
    """Tell the process that writes from the others of a multi-GPU launch."""
    return os.environ.get("RANK", "0") == "0"


def tuning_notes(folder: Path) -> list[str]:
    """Return what a tuning drew on and what it left out."""
    return list(json.loads((folder / RECORD_FILE).read_bytes())["notes"])


@contextmanager
def locked_folder(
    folder: Path, record: dict[str, Any], split: Split, inputs: Sequence[Path], overwrite: bool
) -> Iterator[None]:
    """Lock the folder and write down what is being done, unless it holds something else."""
    weights = [(folder / name).resolve() for name in ("adapter", "checkpoints")]
    for path in inputs:
        if path.exists() and any(map(path.resolve().is_relative_to, weights)):
            raise RatingsError(f"{path} is an input, and this tuning would replace it", "Give another --out.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RatingsError(
            f"cannot make the folder {folder}: {error.strerror}", "Give another --out."
        ) from error
    with write_lock(folder / RECORD_FILE) if is_main_process() else nullcontext():
        if (other := _other_tuning(folder, record)) and not overwrite:
            raise RatingsError(
                f"{folder} holds {other}", "Give another --out, or replace it with --overwrite."
            )
        if is_main_process():
            contents = {
                folder / SPLIT_FILE: _as_json(split.model_dump()),
                folder / RECORD_FILE: _as_json(record),
            }
            # A tuning may be given its own split.json again.
            new = {
                path: data
                for path, data in contents.items()
                if not (path.is_file() and path.read_bytes() == data)
            }
            outputs = [
                folder / DEFINITION_FILE,
                *(folder / "adapter" / name for name in (*ADAPTER_FILES, ADAPTER_ORIGIN)),
            ]
            check_writable([*outputs, *new], inputs=inputs, overwrite=overwrite)
            if other:
                for file in outputs:
                    file.unlink(missing_ok=True)
                remove_checkpoints(folder)
            write_files(new, inputs=inputs, overwrite=overwrite)
        yield


def add_note(folder: Path, note: str) -> None:
    record = json.loads((folder / RECORD_FILE).read_bytes())
    write_files(
        {folder / RECORD_FILE: _as_json(record | {"notes": [*record["notes"], note]})}, overwrite=True
    )


def remove_checkpoints(folder: Path) -> None:
    for checkpoint in folder.glob("checkpoints/checkpoint-*"):
        shutil.rmtree(checkpoint)
    with suppress(OSError):  # it is absent, or holds something else
        (folder / "checkpoints").rmdir()


def _as_json(content: dict[str, Any]) -> bytes:
    return json.dumps(content, indent=1).encode() + b"\n"


def _other_tuning(folder: Path, record: dict[str, Any]) -> str | None:
    """Describe what the folder holds, unless that is nothing or this very tuning."""
    if not any(any(folder.glob(work)) for work in (DEFINITION_FILE, "adapter", "checkpoints/*")):
        return None
    try:
        earlier = dict(json.loads((folder / RECORD_FILE).read_bytes()))
    except (OSError, TypeError, ValueError, RecursionError):
        return "a judge or checkpoints already"
    differing = [key for key in record if key != "notes" and earlier.get(key) != record[key]]
    return f"another tuning, which differs in {listed(differing)}" if differing else None
