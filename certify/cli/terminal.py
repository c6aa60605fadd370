"""What a person at a terminal sees on standard error while the work goes on."""

import logging
import math
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click
from numba.core import event

from certify.text.numbers import down, percent_up, up
from certify_lp.bracket import Progress, Snapshot
from certify_lp.stages import logger

_PAUSE = 0.1


class _Display(event.Listener):
    """One line with both bounds, and a notice when numba compiles what its cache doesn't hold."""

    has_warned = False

    def __init__(self) -> None:
        self.length, self.drawn_at = 0, -math.inf

    def draw(self, now: Snapshot) -> None:
        if 0 <= now.seconds - self.drawn_at < _PAUSE:
            return
        bounds = f"lower bound {down(now.lower_bound)}"
        if now.upper_bound < math.inf:
            bounds += f"   cost {up(now.upper_bound)}   gap {percent_up(now.gap)}"
        line = f"{now.seconds:6.1f} s   {bounds}   (Ctrl-C stops)"[: shutil.get_terminal_size().columns - 1]
        click.echo("\r" + line.ljust(self.length), err=True, nl=False)
        self.length, self.drawn_at = len(line), now.seconds

    def clear(self) -> None:
        if self.length:
            click.echo("\r" + " " * self.length + "\r", err=True, nl=False)
        self.length = 0

    def on_start(self, event: event.Event) -> None:
        if not _Display.has_warned:
            _Display.has_warned = True  # once a process, though a command may have several stages
            self.clear()
            click.echo("certify: compiling for this machine; later runs start from the cache", err=True)

    def on_end(self, event: event.Event) -> None:
        pass


@contextmanager
def showing_progress() -> Iterator[Progress | None]:
    display = _Display()
    try:
        with event.install_listener("numba:compile", display):
            yield (
                display.draw
                if sys.stderr and sys.stderr.isatty() and not logger.isEnabledFor(logging.INFO)
                else None
            )
    finally:
        display.clear()
