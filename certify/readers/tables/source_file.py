"""Opens a user's file, unpacks it if it is gzipped, and turns its bytes into text."""

import gzip
import io
import mmap
import os
import zlib
from functools import cached_property
from itertools import islice
from math import inf
from pathlib import Path
from typing import BinaryIO

import numpy as np

from certify.errors import InputError, UnreadableFile, shown
from certify.files import FilePath

LARGEST_FILE = 2**32
"""Bytes, once unpacked."""
MOST_PACKED, ALWAYS_UNPACKED = 200, 2**26
"""Tables pack some tenfold. A file that packs far better is refused before it fills the memory."""
HEAD = 100
"""The lines from which the format and the layout are judged."""
_MOST_CHAOS = {"utf_8": inf, "utf_16": inf, "utf_32": inf, "cp1252": 0.2}
"""The codecs that spreadsheets write, by preference. Unicode proves itself, but nearly all bytes are valid
Windows-1252, which therefore has to look like text by charset_normalizer's usual measure."""


class SourceFile:
    def __init__(self, path: FilePath, encoding: str | None = None) -> None:
        self.name, self.encoding = os.fspath(path), encoding
        self.path: Path | None = None
        """Set if the content lies on disk as it is, so that libraries can map it."""
        self.content: bytes | mmap.mmap
        try:
            with open(path, "rb") as file:
                check_length(self.name, size := os.fstat(file.fileno()).st_size, size)
                if (is_packed := file.peek(2)[:2] == b"\x1f\x8b") or not size:  # a pipe has no size
                    self.content = self._bounded(gzip.GzipFile(fileobj=file) if is_packed else file, file)
                else:
                    self.content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                    self.path = Path(path).absolute()
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(f"{self.name} is a gzip file that is cut short or damaged") from None
        except OSError as error:
            raise UnreadableFile(f"{self.name[:300]} can't be read: {error.strerror}") from None

    def open(self) -> BinaryIO:
        return self.path.open("rb") if self.path else io.BytesIO(self.content)

    @cached_property
    def utf8(self) -> bytes | mmap.mmap:
        """The text in UTF-8. ASCII is that already, and isn't copied."""
        is_ascii = np.frombuffer(self.content, np.int8).min(initial=1) > 0
        return self.content if is_ascii and self.encoding is None else self._decoded().encode()

    @cached_property
    def text(self) -> str:
        return self.utf8[:].decode().replace("\r\n", "\n").replace("\r", "\n")

    @cached_property
    def head(self) -> str:
        stream = self.open() if self.utf8 is self.content else io.BytesIO(self.utf8)
        with io.TextIOWrapper(stream, "utf-8") as lines:
            return "".join(islice(lines, HEAD))

    def _decoded(self) -> str:
        from charset_normalizer import from_bytes

        raw = self.content[:]
        try:
            if self.encoding is not None:
                text = raw.decode(self.encoding)
            else:
                found = from_bytes(
                    raw, threshold=inf, cp_isolation=[*_MOST_CHAOS], preemptive_behaviour=False
                )
                fits = (
                    m
                    for name, most in _MOST_CHAOS.items()
                    for m in found
                    if m.encoding == name and m.chaos < most
                )
                text = str(next(fits, "\0"))
        except LookupError:
            raise InputError(f"encoding: there is no text codec {shown(self.encoding)}") from None
        except UnicodeError as error:
            raise InputError(f"{self.name} isn't in the encoding {shown(self.encoding)}: {error}") from None
        if "\0" in text:
            raise InputError(
                f"{self.name} isn't text in {self.encoding or 'UTF-8, UTF-16 or Windows-1252'}, or holds NULs; "
                "name its codec with encoding (--encoding), such as cp1252, cp1251, shift_jis or gbk"
            )
        return text.removeprefix("\ufeff")

    def _bounded(self, stream: io.BufferedIOBase, file: io.BufferedReader) -> bytes:
        content = io.BytesIO()
        while content.write(stream.read(2**22)):
            check_length(self.name, content.tell(), file.tell() if file.seekable() else content.tell())
        return content.getvalue()


def check_length(name: str, length: int, packed: int) -> None:
    if length > LARGEST_FILE:
        raise InputError(f"{name} holds more than the limit of {LARGEST_FILE / 2**30:g} GiB")
    if length > max(ALWAYS_UNPACKED, MOST_PACKED * packed):
        raise InputError(
            f"{name} unpacks to over {MOST_PACKED} times its size, which is the limit beyond "
            f"{ALWAYS_UNPACKED // 2**20} MiB; if it really is your data, unpack it first"
        )
