"""Writes a file whole or not at all, and never over the user's data."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from certify.model.errors import InputError, shown

FilePath = str | os.PathLike[str]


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
        scratch.touch(exist_ok=False)
        try:
            yield scratch
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror or error}") from None
