"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache where a folder is writable.

    A kernel may only call kernels of its own file: numba's cache doesn't notice changes in others.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)  # type: ignore[call-overload]
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)
