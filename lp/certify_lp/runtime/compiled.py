"""The one way in which hot loops are compiled."""

# numba's cache classes have no types.
# mypy: allow-untyped-calls

import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, serialize

Function = TypeVar("Function", bound=Callable[..., Any])
ZERO: Any = np.int64(0)
"""The start of a counter that is passed to another kernel. For a plain 0, numba would compile that one twice."""


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache where a folder is writable."""
    compiled = _compiled(function, nogil=True)
    with suppress(RuntimeError, OSError):
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """For a small function that kernels call in their inner loops. It may not create arrays.

    A call to a kernel counts references to its arrays, which costs more than a short distance does.
    """
    return cast(Function, _compiled(function, forceinline=True, no_cpython_wrapper=True, _nrt=False))


def _plus(total: float, term: float) -> float:
    return total + term


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(**options)(function)


class _Cache(caching.FunctionCache):
    """numba's cache, except that whatever is wrong with its files only costs a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _sources_digest(function.__module__)
        self._cache_file = _SealedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(Exception):  # unpickling a damaged file can raise anything
            return super().load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _SealedFiles(caching.IndexDataCacheFile):
    """Machine code is used only if it is whole, and was made from these sources for these types.

    The index can't vouch for that: it is written first, so a full disk leaves it pointing at older code.
    """

    _source_stamp: bytes

    def save(self, key: Any, data: Any) -> None:
        code = serialize.dumps(data)
        super().save(key, (self._seal(key, code), code))

    def load(self, key: Any) -> Any:
        seal, code = super().load(key) or (None, b"")
        return pickle.loads(code) if seal == self._seal(key, code) else None

    def _seal(self, key: Any, code: bytes) -> bytes:
        return hashlib.sha256(self._source_stamp + repr(key).encode() + code).digest()

    def _load_index(self) -> Any:
        with suppress(Exception):  # so that the next save replaces a damaged index
            return super()._load_index()
        return {}


@cache
def _sources_digest(module: str) -> bytes:
    """Of a module and all of ours that it imports: their kernels and constants end up in its machine code."""
    packages = {module.partition(".")[0], __package__}
    sources, waiting = {}, {module}
    while waiting:
        name = waiting.pop()
        names = vars(sys.modules[name])
        sources[name] = Path(names.get("__file__") or "").read_bytes()
        imported = {found.decode() for found in re.findall(rb"(?m)^(?:from|import) ([\w.]+)", sources[name])}
        if "__path__" not in names:  # A package holds whichever of its modules the program has loaded so far.
            imported |= {value.__name__ for value in names.values() if isinstance(value, ModuleType)}
        waiting |= {other for other in imported - sources.keys() if other.partition(".")[0] in packages}
    return hashlib.sha256(b"\0".join(sources[name] for name in sorted(sources))).digest()


plus = _compiled(_plus, forceinline=True, no_cpython_wrapper=True, _nrt=False, fastmath={"reassoc"})
"""An addition that may be reordered, so that a long sum is vectorised. Error bounds hold in any order."""
