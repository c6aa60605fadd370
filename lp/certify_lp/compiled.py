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
    compiled = _compiled(function, nogil=True)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """For a small function that kernels call in their inner loops. It may not create arrays.

    A call to a kernel counts references to its arrays, which costs more than a short distance does.
    """
    return cast(Function, _compiled(function, forceinline=True, no_cpython_wrapper=True, _nrt=False))


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(**options)(function)
