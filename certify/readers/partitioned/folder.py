"""The Parquet files of a folder, as partitions that any worker can open."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from certify.errors import InputError, UnreadableFile, shown
from certify.files import FilePath

SUFFIXES = (".parquet", ".parq", ".pq")
_PARTITION_BYTES = 2**27  # A smaller task would spend much of its time on its result.
_BUFFER_BYTES = 2**18  # For each column, so that memory doesn't grow with the row groups.


def files_in(folder: FilePath) -> Iterator[Path]:
    """Also those of its subfolders, but none that a writer has marked as its own with a dot or an underscore."""

    def refuse(error: OSError) -> None:
        raise UnreadableFile(f"{error.filename} can't be read: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if name[0] not in "._"]
        yield from (Path(parent, name) for name in names if name[0] not in "._")


def parquet_files(folder: FilePath) -> Iterator[Path]:
    return (path for path in files_in(folder) if path.suffix.lower() in SUFFIXES)


@dataclass(frozen=True)
class RowGroups:
    """Consecutive row groups of one file."""

    path: str
    name: str
    groups: range
    rows: int
    rows_in_file: int

    def __len__(self) -> int:
        return self.rows

    def batches(self, titles: list[str] | None, rows: int) -> Iterator[Any]:
        with _opened(self.path, self.name) as file:
            if file.metadata.num_rows != self.rows_in_file or file.num_row_groups < self.groups.stop:
                raise InputError(f"{self.name} has changed since it was first read: it has other row groups")
            if absent := [title for title in titles or () if title not in file.schema_arrow.names]:
                raise InputError(f"{self.name} has no column {shown(absent[0])}, which the first file has")
            yield from file.iter_batches(rows, list(self.groups), titles, use_threads=False)


def row_groups(path: FilePath) -> list[RowGroups]:
    """Of a file or a folder. Files are in the order of their names, in which numbers count by their value."""
    root = Path(path)
    if root.is_file() and root.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} isn't a Parquet file, or a folder of them")
    named = {file.relative_to(root).as_posix(): file for file in parquet_files(root)} or {root.name: root}
    if (root / "_metadata").is_file():
        with _opened(str(root / "_metadata"), "_metadata") as index:
            listed = {index.metadata.row_group(at).column(0).file_path for at in range(index.num_row_groups)}
        if absent := sorted(listed - named.keys() - {""}):
            raise UnreadableFile(f"{absent[0]} is missing from {path}, whose _metadata lists it")
    names = sorted(named, key=lambda name: (re.sub(r"\d+", lambda run: run[0].zfill(24), name), name))
    return [part for name in names for part in _split(os.path.abspath(named[name]), name)]


def _split(path: str, name: str) -> Iterator[RowGroups]:
    with _opened(path, name) as file:
        groups, total = (
            [file.metadata.row_group(at) for at in range(file.num_row_groups)],
            file.metadata.num_rows,
        )
    first = size = rows = 0
    for end, group in enumerate(groups, 1):
        size, rows = size + group.total_byte_size, rows + group.num_rows
        if size >= _PARTITION_BYTES or end == len(groups):
            span = "" if end - first == len(groups) else f" (row groups {first} to {end - 1})"
            yield RowGroups(path, name + span, range(first, end), rows, total)
            first, size, rows = end, 0, 0


@contextmanager
def _opened(path: str, name: str) -> Iterator[Any]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(
            path, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
        ) as file:
            yield file
    except FileNotFoundError:
        raise UnreadableFile(f"{name} is missing: there is no file {path}") from None
    except (OSError, pyarrow.ArrowException) as error:
        cause = " ".join(str(error).split())[:200]
        raise UnreadableFile(f"{name} is damaged or can't be read: {cause}") from None
