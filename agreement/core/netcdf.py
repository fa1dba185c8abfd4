"""Versioned netCDF files that cannot be read back as other data.

HDF5 checks few of its own bytes: damage can load as other numbers, or hang it. So a file ends in a hash of all that
comes before, which other netCDF readers ignore, and HDF5 sees only bytes that match it.
"""

import hashlib
import io
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import xarray as xr

from agreement.core.errors import RatingsError
from agreement.core.files import protect_input, write_file
from agreement.core.stored import Stored

_Loaded = TypeVar("_Loaded")
_RESTORE = "Restore or save it again."
# The gap keeps damage to the file's end away from what HDF5 reads.
_MARK = bytes(4096) + b"judge-agreement sha256 "
_HASH_SIZE = 32
_TRIAL = """import h5py, sys
def read(name, node):
    dict(node.attrs), isinstance(node, h5py.Dataset) and node[()]
with h5py.File(sys.argv[1]) as file:
    read("", file), file.visititems(read)"""
_TRIAL_SECONDS = 10


@dataclass(frozen=True)
class NetcdfFormat:
    """One kind of file: its format, and the method that writes it."""

    stored: Stored
    writer: str
    migrations: Sequence[Callable[[xr.DataTree], xr.DataTree]] = ()

    def save(
        self, content: xr.Dataset | xr.DataTree, path: str | os.PathLike[str], overwrite: bool = False
    ) -> None:
        """Write the file, replacing any earlier one only once the new one is whole."""
        stored = content.copy()
        stored.attrs = {
            **content.attrs,
            "format": self.stored.signature,
            "format_version": self.stored.version,
        }
        # Built in memory, because HDF5 can crash the process when a write fails.
        memory = io.BytesIO()
        stored.to_netcdf(memory, engine="h5netcdf")
        write_file(path, sealed(memory.getvalue()), overwrite=overwrite)

    def load(self, path: str | os.PathLike[str], build: Callable[[xr.DataTree], _Loaded]) -> _Loaded:
        """Read a file that `save` wrote, and return what `build` makes of it."""
        protect_input(path)
        try:
            whole = Path(path).read_bytes()
        except FileNotFoundError as error:
            raise RatingsError(f"there is no file {path}", "Check its name and folder.") from error
        has_hash = whole[:-_HASH_SIZE].endswith(_MARK)
        changed = RatingsError(
            f"{path} cannot be opened: it is damaged, or another program changed it", _RESTORE
        )
        if (
            whole != sealed(whole[: -len(_MARK) - _HASH_SIZE])
            if has_hash
            else not _opens_safely(path, len(whole))
        ):
            raise changed
        try:
            with xr.open_datatree(io.BytesIO(whole), engine="h5netcdf", phony_dims="access") as opened:
                content = opened.load()
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise RatingsError(f"{path} cannot be opened as netCDF ({error})", _RESTORE) from error
        if content.attrs.get("format") != self.stored.signature:
            raise RatingsError(
                f"{path} is not a saved {self.stored.holds}", f"Give a file written by {self.writer}."
            )
        version = content.attrs.get("format_version")
        try:
            content = self.stored.up_to_date(content, version, path, self.migrations)
            if version != 1 and not has_hash:
                raise changed
            return build(content)
        except RatingsError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise RatingsError(f"{path} is damaged ({error})", _RESTORE) from error


def sealed(content: bytes) -> bytes:
    return content + _MARK + hashlib.sha256(content).digest()


def _opens_safely(path: str | os.PathLike[str], size: int) -> bool:
    """Version 1 has no hash, so another process reads it first, which can hang or crash without harm."""
    try:
        trial = subprocess.run(
            [sys.executable, "-P", "-c", _TRIAL, path],
            capture_output=True,
            timeout=_TRIAL_SECONDS + size / 2e6,
        )
    except subprocess.TimeoutExpired:
        return False
    return trial.returncode == 0
