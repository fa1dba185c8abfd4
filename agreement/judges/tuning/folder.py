"""The folder that a tuning writes: one writer at a time, and never mixing two tunings."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from agreement.core import RatingsError, check_writable, listed, write_files
from agreement.judges.definition import ADAPTER_ORIGIN
from agreement.judges.run_writer import write_lock
from agreement.judges.tuning.split import Split

DEFINITION_FILE, RECORD_FILE, SPLIT_FILE = "judge.toml", "tuning.json", "split.json"
ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors", "README.md")
_NEW_FOLDER = "Give another --out, or replace it with --overwrite."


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
    for path in (path for path in inputs if path.exists()):
        if any(
            path.resolve().is_relative_to((folder / name).resolve()) for name in ("adapter", "checkpoints")
        ):
            raise RatingsError(f"{path} is an input, and this tuning would replace it", "Give another --out.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise RatingsError(
            f"cannot make the folder {folder}: {error.strerror}", "Give another --out."
        ) from error
    if not is_main_process():
        if not overwrite:
            _check_same_tuning(folder, record)
        yield
        return
    with write_lock(folder / RECORD_FILE):
        outputs = [
            folder / DEFINITION_FILE,
            *(folder / "adapter" / name for name in (*ADAPTER_FILES, ADAPTER_ORIGIN)),
        ]
        contents = {folder / SPLIT_FILE: _as_json(split.model_dump()), folder / RECORD_FILE: _as_json(record)}
        # A tuning may be given its own split.json again.
        new = {
            path: data
            for path, data in contents.items()
            if not (path.is_file() and path.read_bytes() == data)
        }
        try:
            _check_same_tuning(folder, record)
            stale = []
        except RatingsError:
            if not overwrite:
                raise
            stale = outputs
        check_writable([*outputs, *new], inputs=inputs, overwrite=overwrite)
        for file in stale:
            file.unlink(missing_ok=True)
        if stale:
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


def _check_same_tuning(folder: Path, record: dict[str, Any]) -> None:
    if not any(any(folder.glob(work)) for work in (DEFINITION_FILE, "adapter", "checkpoints/*")):
        return
    try:
        earlier = dict(json.loads((folder / RECORD_FILE).read_bytes()))
    except (OSError, TypeError, ValueError, RecursionError) as error:
        raise RatingsError(f"{folder} already holds a judge or checkpoints", _NEW_FOLDER) from error
    if differing := [key for key in record if key != "notes" and earlier.get(key) != record[key]]:
        raise RatingsError(
            f"{folder} holds another tuning, which differs in {listed(differing)}", _NEW_FOLDER
        )
