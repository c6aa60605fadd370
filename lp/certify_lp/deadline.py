"""The time limit and the request to stop, which every stage consults."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfTime(Exception):
    """Raised by work that has no valid partial result, for its stage to catch."""


class Deadline:
    def __init__(self, seconds: float | None = None, parent: "Deadline | None" = None) -> None:
        self._start = time.perf_counter()
        self._end = math.inf if seconds is None else self._start + seconds
        self._stop: threading.Event = parent._stop if parent else threading.Event()
        if parent:
            self._end = min(self._end, parent._end)

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    @property
    def remaining(self) -> float:
        return 0.0 if self.interrupted else max(0.0, self._end - time.perf_counter())

    @property
    def expired(self) -> bool:
        return self.remaining == 0

    @property
    def interrupted(self) -> bool:
        return self._stop.is_set()

    def interrupt(self) -> None:
        self._stop.set()

    def check(self) -> None:
        if self.expired:
            raise OutOfTime

    def share(self, fraction: float) -> "Deadline":
        """A deadline for a stage that may use this fraction of the remaining time."""
        return Deadline(self.remaining * fraction, self)

    @contextmanager
    def catching_ctrl_c(self) -> Iterator[None]:
        """Make a first Ctrl-C end the work in good order. A second one raises as usual."""
        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return

        def stop(*_: object) -> None:
            self.interrupt()
            signal.signal(signal.SIGINT, signal.default_int_handler)

        signal.signal(signal.SIGINT, stop)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
