"""One line that shows both bounds while a solve goes on, on a terminal or in a notebook."""

import math
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from certify.text.numbers import down, percent_up, up
from certify_lp.bracket import Progress, Snapshot

_PAUSE = 0.1
_QUIET_SECONDS = 0.5  # A quicker call leaves no output in a notebook's cell.


class ProgressLine:
    def __init__(self, write: Callable[[str], object], hint: str, width: int = 0, delay: float = 0) -> None:
        self._write, self._hint, self._width, self._delay = write, hint, width, delay
        self._length, self._drawn_at = 0, -math.inf

    def draw(self, now: Snapshot) -> None:
        if 0 <= now.seconds - self._drawn_at < _PAUSE or now.seconds < self._delay:
            return
        bounds = f"lower bound {down(now.lower_bound)}"
        if now.upper_bound < math.inf:
            bounds += f"   cost {up(now.upper_bound)}   gap {percent_up(now.gap)}"
        line = f"{now.seconds:6.1f} s   {bounds}   ({self._hint})"[
            : (self._width or shutil.get_terminal_size().columns) - 1
        ]
        self._write("\r" + line.ljust(self._length))
        self._length, self._drawn_at = len(line), now.seconds

    def clear(self) -> None:
        if self._length:
            self._write("\r" + " " * self._length + "\r")
        self._length = 0


@contextmanager
def watched(progress: Progress | None) -> Iterator[Progress | None]:
    """The caller's function or, if there is none and this is a Jupyter kernel, a line in the cell's output."""
    if progress is not None or not type(sys.stdout).__module__.startswith(("ipykernel", "google.colab")):
        yield progress
        return
    line = ProgressLine(partial(print, end="", flush=True), "interrupt to stop", 200, _QUIET_SECONDS)
    try:
        yield line.draw
    finally:
        line.clear()
