"""Compiling kernels once and keeping them on disk."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, fastmath: Any = False) -> Function:
    """Compile a function on first use, with a cache if any folder can hold one."""
    compiled = partial(numba.njit, function, nogil=True, error_model="numpy", fastmath=fastmath)
    try:
        return cast(Function, compiled(cache=True))
    except RuntimeError:  # numba found neither the package nor the user's cache folder writable
        return cast(Function, compiled())


def summing_kernel(function: Function) -> Function:
    """Compile a function whose sums may be reordered, so that they vectorise. Infinities and NaN keep their meaning.

    No other kernel may call it. Each caller would hold its own copy, with its own order, and numba uses whichever was
    loaded first. So the same seed would give other draws in another process.
    """
    return kernel(function, {"reassoc", "contract", "nsz"})
