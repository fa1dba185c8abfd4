"""Writing files without ever leaving half of one."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agreement.core.errors import RatingsError


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block ends without an error."""
    target = Path(path).resolve()
    if target.is_dir():
        raise RatingsError(f"cannot write {path}: it is a folder", "Give a file name.")
    if not target.parent.is_dir():
        raise RatingsError(f"cannot write {path}: its folder does not exist", "Create the folder first.")
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except PermissionError as error:
        raise RatingsError(
            f"cannot write {path}: permission denied", "Close it in other programs, or choose another place."
        ) from error
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise RatingsError(
            f"cannot write {path}: {error.strerror}",
            "Free some space, or choose another place. Any earlier file is intact.",
        ) from error
    finally:
        scratch.unlink(missing_ok=True)
