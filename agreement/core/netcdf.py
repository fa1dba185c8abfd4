"""Versioned netCDF files."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import xarray as xr

from agreement.core.errors import RatingsError
from agreement.core.files import atomic_path
from agreement.core.stored import Stored

_Loaded = TypeVar("_Loaded")
_RESTORE = "Restore or save it again."


@dataclass(frozen=True)
class NetcdfFormat:
    """One kind of file: its format, and the method that writes it."""

    stored: Stored
    writer: str
    migrations: Sequence[Callable[[xr.DataTree], xr.DataTree]] = ()

    def save(self, content: xr.Dataset | xr.DataTree, path: str | os.PathLike[str]) -> None:
        """Write the file, replacing any earlier one only once the new one is whole."""
        stored = content.copy()
        stored.attrs = {
            **content.attrs,
            "format": self.stored.signature,
            "format_version": self.stored.version,
        }
        with atomic_path(path) as scratch:
            stored.to_netcdf(scratch, engine="h5netcdf")

    def load(self, path: str | os.PathLike[str], build: Callable[[xr.DataTree], _Loaded]) -> _Loaded:
        """Read a file that `save` wrote, and return what `build` makes of it."""
        try:
            with xr.open_datatree(os.fspath(path), engine="h5netcdf", phony_dims="access") as opened:
                content = opened.load()
        except FileNotFoundError as error:
            raise RatingsError(f"there is no file {path}", "Check its name and folder.") from error
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise RatingsError(f"{path} cannot be opened as netCDF ({error})", _RESTORE) from error
        if content.attrs.get("format") != self.stored.signature:
            raise RatingsError(
                f"{path} is not a saved {self.stored.holds}", f"Give a file written by {self.writer}."
            )
        version = content.attrs.get("format_version")
        try:
            return build(self.stored.up_to_date(content, version, path, self.migrations))
        except RatingsError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise RatingsError(f"{path} is damaged ({error})", _RESTORE) from error
