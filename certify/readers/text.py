"""Opens a user's file, unpacks it if it is gzipped, and turns its bytes into text."""

import gzip
import io
import logging
import os
import zlib
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from certify.model.errors import InputError, UnreadableFile
from certify.model.output import FilePath

LARGEST_FILE = 2**32
"""Bytes, once unpacked."""
_LARGE = 2**18

# Without a handler, the decoder's warnings would be printed on standard error.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


class TextFile:
    def __init__(self, path: FilePath) -> None:
        self.name = os.fspath(path)
        self.content: Path | bytes = Path(path).absolute()
        """A large file stays on disk, where polars maps it."""
        try:
            with open(path, "rb") as file:
                is_large = os.fstat(file.fileno()).st_size > _LARGE
                check_length(self.name, os.fstat(file.fileno()).st_size)
                if file.peek(2)[:2] == b"\x1f\x8b":
                    self.content = self._bounded(gzip.GzipFile(fileobj=file))
                elif not is_large:
                    self.content = self._bounded(file)
            with self.open() as stream:
                self.start = stream.read(_LARGE + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(f"{self.name} is a gzip file that is cut short or damaged") from None
        except OSError as error:
            raise UnreadableFile(f"{self.name[:300]} can't be read: {error.strerror}") from None

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    @cached_property
    def text(self) -> str:
        with self.open() as stream:
            text = _decoded(stream.read())[0]
        if "\0\0" in text[:4096] or text[:4096].count("\0") > len(text[:4096]) / 10:
            raise InputError(f"{self.name} isn't text in an encoding that Excel writes; save it as UTF-8")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    @cached_property
    def is_large_utf8(self) -> bool:
        return len(self.start) > _LARGE and self._first_lines[1] == "utf-8" and b"\0" not in self.start

    @cached_property
    def head(self) -> str:
        """The first whole lines: enough to tell the format and the layout."""
        text = self._first_lines[0] if self.is_large_utf8 else self.text[: 8 * _LARGE]
        return "".join(islice(io.StringIO(text, newline=None), 100))

    @cached_property
    def _first_lines(self) -> tuple[str, str | None]:
        with self.open() as stream:
            lines = [stream.readline(16 * _LARGE) for _ in range(10)]
            lines += stream.readlines(_LARGE // 8)
        return _decoded(b"".join(lines)) if b"\r" not in lines[0].rstrip() else ("", None)

    def _bounded(self, stream: io.BufferedIOBase) -> bytes:
        pieces = []
        while piece := stream.read(2**24):
            pieces.append(piece)
            check_length(self.name, (len(pieces) - 1) * 2**24 + len(piece))
        return b"".join(pieces)


def check_length(name: str, length: int) -> None:
    if length > LARGEST_FILE:
        raise InputError(f"{name} holds more than the limit of {LARGEST_FILE / 2**30:g} GiB")


def _decoded(raw: bytes) -> tuple[str, str | None]:
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"])
    return decoded.unicode_markup or "", decoded.original_encoding
