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
        self._start, self._parent = time.perf_counter(), parent
        self._end = math.inf if seconds is None else self._start + seconds
        self._stop: threading.Event = parent._stop if parent else threading.Event()
        self._is_shared_out: bool = parent._is_shared_out if parent else True
        self.has_cut_work = False
        """Whether the clock has ended or ruled out some work, here or in a share of this time."""

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    @property
    def remaining(self) -> float:
        return 0.0 if self.interrupted else max(0.0, self._first_end - time.perf_counter())

    @property
    def _first_end(self) -> float:
        """Looked up each time, as a parent may be ended early."""
        return min(self._end, self._parent._first_end) if self._parent else self._end

    @property
    def expired(self) -> bool:
        return not self.allows(0)

    @property
    def interrupted(self) -> bool:
        return self._stop.is_set()

    def interrupt(self) -> None:
        self._stop.set()

    def check(self) -> None:
        if self.expired:
            raise OutOfTime

    def allows(self, seconds: float) -> bool:
        """Whether more than this is left. Every decision that depends on the clock is made here."""
        if self.remaining > seconds:
            return True
        self.note_cut()
        return False

    def note_cut(self) -> None:
        self.has_cut_work = True
        if self._parent:
            self._parent.note_cut()

    def share(self, fraction: float, at_least: float = 0.0) -> "Deadline":
        """A deadline for a stage that may use this fraction of the remaining time."""
        return Deadline(max(self.remaining * fraction, at_least) if self._is_shared_out else None, self)

    def less(self, seconds: float) -> "Deadline":
        """The same deadline, but for the time that has to be left after it."""
        return Deadline(max(self.remaining - seconds, 0), self)

    def undivided(self) -> "Deadline":
        """The remaining time, all of which any stage may use, as in a run without a limit."""
        rest = Deadline(None, self)
        rest._is_shared_out = False
        return rest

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
