"""Standard output and standard error that can't stop the work, whatever becomes of their other end."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO


class _Outlet(io.RawIOBase):
    """After a failure, it discards what is written."""

    def __init__(self, target: BinaryIO, failures: list[OSError]) -> None:
        self._target, self._failures = target, failures

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._target.isatty()

    def fileno(self) -> int:
        return self._target.fileno()

    def write(self, content: Any) -> int:
        try:
            written = self._target.write(content)
            self._target.flush()
            return written
        except OSError as error:
            if not isinstance(error, BrokenPipeError):  # the reader has all that it wants
                self._failures.append(error)
            with open(os.devnull, "wb") as nowhere:  # or Python's last flush would fail again
                os.dup2(nowhere.fileno(), self.fileno())
            return len(content)


@contextmanager
def guarded(name: str) -> Iterator[list[OSError]]:
    """Stands in for `sys.stdout` or `sys.stderr`, and yields the list that collects its failures."""
    original = getattr(sys, name)
    failures: list[OSError] = []
    if isinstance(original, io.TextIOWrapper):
        original.flush()
        outlet = io.BufferedWriter(_Outlet(original.buffer, failures))
        # A terminal may lack β, or a user's letters.
        stream = io.TextIOWrapper(outlet, original.encoding, "backslashreplace", line_buffering=True)
        setattr(sys, name, stream)
    try:
        yield failures
    finally:
        setattr(sys, name, original)
