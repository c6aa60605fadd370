"""Writes a file whole or not at all, and never over the user's data."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from certify.errors import InputError, shown

FilePath = str | os.PathLike[str]

_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGINT") if hasattr(signal, name)]
"""Those that end the process come first, as the KeyboardInterrupt of the last would skip them."""


def is_same_file(first: FilePath, second: FilePath) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)


def check_writable(path: FilePath, *inputs: FilePath | None) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"the path to write must be text or a Path, not {shown(path)}")
    target = Path(os.path.realpath(path))
    if any(given and os.path.exists(given) and is_same_file(path, given) for given in inputs):
        raise InputError(f"{path} is an input, and won't be overwritten")
    if os.path.exists(target) and not (target.is_file() and os.access(target, os.W_OK)):
        raise InputError(f"{path} can't be written: it is a folder, a device or a read-only file")
    if _is_printed_to(path):
        raise InputError(f"{path} can't be written: it is where standard output or standard error goes")
    with _scratch(path, target):
        pass


@contextmanager
def writing(path: FilePath, *inputs: FilePath | None) -> Iterator[Path]:
    """Yields a scratch path with the same suffix, whose file takes the place of `path` if all goes well."""
    check_writable(path, *inputs)
    target = Path(os.path.realpath(path))
    with _scratch(path, target) as scratch:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)


@contextmanager
def holding_signals(forget_ctrl_c: bool = False) -> Iterator[None]:
    """A request to stop takes effect after the block. A further Ctrl-C unwinds the block at once.

    A signal that the program handles or ignores is left alone, and only the main thread can hold any.
    """
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {stop: signal.getsignal(stop) for stop in _STOPS if is_main}
    usual = {
        stop: how for stop, how in handlers.items() if how in (signal.SIG_DFL, signal.default_int_handler)
    }
    held: list[int] = []

    def hold(stop: int, _: object) -> None:
        held.append(stop)
        if len(held) > 1 and stop == signal.SIGINT:
            raise KeyboardInterrupt

    try:
        for stop in usual:
            signal.signal(stop, hold)
        yield
    finally:
        for stop, how in usual.items():
            signal.signal(stop, how)
            if stop in held and not (forget_ctrl_c and stop == signal.SIGINT):
                signal.raise_signal(stop)


def _is_printed_to(path: FilePath) -> bool:
    """Replacing such a file, which /dev/stdout may lead to, would lose all that is printed to it."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                return True
    return False


@contextmanager
def _scratch(path: FilePath, target: Path) -> Iterator[Path]:
    scratch = target.with_name(f".{os.urandom(4).hex()}.{target.stem}{Path(path).suffix}")
    try:
        with holding_signals():
            scratch.touch(exist_ok=False)
            try:
                yield scratch
            finally:
                scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror or error}") from None
