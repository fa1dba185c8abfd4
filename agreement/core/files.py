"""The one rule for writing files.

An existing file is replaced only if this package wrote it and it has not been edited since, or with `overwrite`.
An input is never replaced. A write that fails or is killed never leaves half a file.

To know its own files in every format, the package appends a hash of each one's content to a list in the user's
state folder. The list holds no names or paths, so outputs may be moved. Losing it costs one ``--overwrite``.
"""

import errno
import hashlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from agreement.core.errors import Fault, RatingsError

_OTHER_NAME = "Give another name."
_IN_USE = "Close it in other programs, or choose another place."

_inputs: set[Path] = set()
_written_by_this_process: set[bytes] = set()


def protect_input(path: str | os.PathLike[str]) -> None:
    """Record that a file is being read, so that this process never replaces it.

    A matrix or a fit does not know which files it came from, so `save` cannot name its inputs.
    """
    _inputs.add(Path(path).resolve())


def check_writable(paths: Iterable[Path], *, inputs: Iterable[Path] = (), overwrite: bool = False) -> None:
    """Refuse, in one error, every path that the rule protects. Call it before long work, to fail early."""
    inputs, recorded = list(inputs), _recorded_hashes()
    faults = [_fault(path, inputs, overwrite, recorded) for path in paths]
    if any(faults):
        raise RatingsError(filter(None, faults))


def write_file(
    path: str | os.PathLike[str], content: bytes, *, inputs: Iterable[Path] = (), overwrite: bool = False
) -> None:
    """Write one file under the rule. Its folder must exist."""
    write_files({Path(path): content}, inputs=inputs, overwrite=overwrite)


def write_files(
    contents: Mapping[Path, bytes],
    *,
    inputs: Iterable[Path] = (),
    overwrite: bool = False,
    create_folders: bool = False,
) -> None:
    """Write all the files under the rule, or none. They take their places in the order given."""
    folders = {folder for path in contents for folder in path.parents} if create_folders else set()
    new_folders = sorted(folder for folder in folders if not folder.exists())
    check_writable(contents, inputs=inputs, overwrite=overwrite)
    try:
        for folder in new_folders:
            folder.mkdir(exist_ok=True)
        with ExitStack() as stack:
            for path, content in reversed(list(contents.items())):  # the stack unwinds last to first
                with stack.enter_context(atomic_path(path)).open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())  # a full disk must show now, before any file is replaced
            # Before the files appear, so that a killed process leaves none that blocks a rerun.
            _record(hashlib.sha256(content).hexdigest().encode() for content in contents.values())
    except BaseException:
        for folder in reversed(new_folders):
            with suppress(OSError):
                folder.rmdir()
        raise


def record_written(paths: Iterable[Path]) -> None:
    """Count as this package's own the files that a library has just written for it."""
    _record(map(_file_hash, paths))


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block ends without an error.

    It does not apply the rule: outside this module, it is for the package's own temporary folders.
    """
    target = Path(path).resolve()
    if target.is_dir():
        raise RatingsError(f"cannot write {path}: it is a folder", "Give a file name.")
    if not target.parent.is_dir():
        raise RatingsError(f"cannot write {path}: its folder does not exist", "Create the folder first.")
    prefix = f".{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]}-"
    scratch = target.with_name(f"{prefix}{uuid.uuid4().hex[:16]}.partial")
    try:
        for leftover in target.parent.glob(f"{prefix}*.partial"):  # from a killed process
            leftover.unlink(missing_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except PermissionError as error:
        raise RatingsError(f"cannot write {path}: permission denied", _IN_USE) from error
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RatingsError(
            f"cannot write {path}: {error.strerror}",
            "Free some space, or choose another place. Any earlier file is intact.",
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def _fault(path: Path, inputs: list[Path], overwrite: bool, recorded: bytes) -> Fault | None:
    if not path.exists():
        return None
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "not a regular file"
        return Fault(f"cannot write {path}: it is {kind}", "Give a file name.")
    try:
        path.open("ab").close()  # fails if it is read-only or, on Windows, open in Word
        content_hash = _file_hash(path)
    except OSError as error:
        return Fault(f"cannot write {path}: {error.strerror}", _IN_USE)
    # What a process wrote and read back is still its output, or a notebook's cell could not run twice.
    written_here = content_hash in _written_by_this_process
    if _is_among(path, inputs) or (not written_here and _is_among(path, list(_inputs))):
        return Fault(f"{path} is an input, and an input is never replaced", _OTHER_NAME)
    if overwrite or written_here or content_hash in recorded or path.stat().st_size == 0:
        return None
    return Fault(
        f"{path} already exists, and it was edited or was not written by judge-agreement",
        "Give another name, or replace it with --overwrite (overwrite=True).",
    )


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    for other in others:
        with suppress(OSError):
            if path.samefile(other):
                return True
    return False


def _file_hash(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()


def _hash_list() -> Path:
    folder = os.environ.get("AGREEMENT_STATE_DIR") or platformdirs.user_state_dir("judge-agreement", False)
    return Path(folder) / "written.sha256"


def _recorded_hashes() -> bytes:
    try:
        return _hash_list().read_bytes()
    except OSError:
        return b""


def _record(hashes: Iterable[bytes]) -> None:
    hashes, recorded = set(hashes), _recorded_hashes()
    _written_by_this_process.update(hashes)
    # Without a state folder the files are still written, and a later run asks for --overwrite.
    with suppress(OSError):
        _hash_list().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _hash_list().open("ab") as file:
            file.write(b"".join(value + b"\n" for value in hashes if value not in recorded))
