"""What a person at a terminal sees on standard error while the work goes on."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click
from numba.core import event

from certify.text.progress import ProgressLine
from certify_lp.bracket import Progress
from certify_lp.stages import logger


class _Display(event.Listener):
    """One line with both bounds, and a notice when numba compiles what its cache doesn't hold."""

    has_warned = False

    def __init__(self) -> None:
        self.line = ProgressLine(lambda text: click.echo(text, err=True, nl=False), "Ctrl-C stops")

    def on_start(self, event: event.Event) -> None:
        if not _Display.has_warned:
            _Display.has_warned = True  # once a process, though a command may have several stages
            self.line.clear()
            click.echo("certify: compiling for this machine; later runs start from the cache", err=True)

    def on_end(self, event: event.Event) -> None:
        pass


@contextmanager
def showing_progress() -> Iterator[Progress | None]:
    display = _Display()
    try:
        with event.install_listener("numba:compile", display):
            yield (
                display.line.draw
                if sys.stderr and sys.stderr.isatty() and not logger.isEnabledFor(logging.INFO)
                else None
            )
    finally:
        display.line.clear()
