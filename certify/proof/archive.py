"""The container of a proof: a zip of a JSON header and raw arrays. docs/proof-format.md specifies it."""

import errno
import json
import math
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from certify.errors import UnreadableFile, shown
from certify.files import FilePath
from certify.proof.checker.problem import Rejected, require

FORMAT = "certify-proof"
VERSION = 2
HEADER = "header.json"
LONGEST_HEADER = 2**24
MOST_INFLATION = 2**26
"""The bytes by which the arrays together may be longer than the file."""
_TYPES = ("|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f2", "<f4", "<f8")
_PIECE = 2**22

Arrays = dict[str, NDArray[Any]]


def write_archive(path: Path, header: Mapping[str, Any], arrays: Arrays) -> None:
    arrays = {name: np.asarray(a, a.dtype.newbyteorder("<"), order="C") for name, a in arrays.items()}
    index = {name: {"type": array.dtype.str, "shape": array.shape} for name, array in arrays.items()}
    text = json.dumps({"format": FORMAT, "version": VERSION, **header, "arrays": index}, allow_nan=False)
    to_deflate = MOST_INFLATION
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), text, zipfile.ZIP_DEFLATED)
        for name, array in arrays.items():
            method = zipfile.ZIP_STORED
            # Long arrays of floats deflate slowly, and hardly at all.
            if array.nbytes <= min(to_deflate, _PIECE if array.dtype.kind == "f" else to_deflate):
                method, to_deflate = zipfile.ZIP_DEFLATED, to_deflate - array.nbytes
            archive.writestr(zipfile.ZipInfo(name), array.reshape(-1).view(np.uint8).data, method, 1)


def read_archive(path: FilePath) -> tuple[dict[str, Any], Arrays]:
    """Raises Rejected for a file that opens, but is not a whole proof."""
    if not isinstance(path, str | os.PathLike):
        raise UnreadableFile(f"the path of the proof must be text or a Path, not {shown(path)}")
    try:
        with open(path, "rb") as file:
            if not file.seekable():
                raise UnreadableFile(f"{path} can't be read: a proof must be a file, not a pipe")
            return _read(file)
    except OSError as error:
        raise UnreadableFile(f"{path} can't be read: {error.strerror}") from None


def _read(file: BinaryIO) -> tuple[dict[str, Any], Arrays]:
    try:
        with zipfile.ZipFile(file) as archive:
            header = _header(archive)
            index = header["arrays"]
            members = archive.namelist()
            require(sorted(members) == sorted([HEADER, *index]), "the header doesn't list the file's arrays")
            total = sum(archive.getinfo(name).file_size for name in index)
            allowed = os.fstat(file.fileno()).st_size + MOST_INFLATION
            require(total <= allowed, "the arrays are longer than a file of this size may hold")
            return header, {name: _array(archive, name, **entry) for name, entry in index.items()}
    except (
        zipfile.BadZipFile,
        zlib.error,
        AttributeError,
        EOFError,
        LookupError,
        OSError,
        OverflowError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        # A failing disk says nothing about the proof, whereas a damaged offset gives EINVAL.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise Rejected("the file is not a proof, or is cut short or damaged") from None


def _header(archive: zipfile.ZipFile) -> dict[str, Any]:
    require(archive.getinfo(HEADER).file_size <= LONGEST_HEADER, "the header is too long")
    header: dict[str, Any] = json.loads(_bytes(archive, HEADER).tobytes())
    require(header["format"] == FORMAT, "the file is not a proof")
    version = header["version"]
    require(
        type(version) is int and 1 <= version <= VERSION,
        f"the proof has format version {shown(version)}, and this release reads versions 1 to {VERSION}; "
        "a newer version needs a newer release of certify",
    )
    return header


def _array(archive: zipfile.ZipFile, name: str, type: str, shape: list[int]) -> NDArray[Any]:
    require(type in _TYPES, f"the array {shown(name)} has an unknown type")
    length = archive.getinfo(name).file_size
    # The second test keeps an empty array from claiming a vast other axis.
    fits = len(shape) <= 8 and all(isinstance(n, int) and 0 <= n <= max(length, 2**31) for n in shape)
    fits = fits and math.prod(shape) * np.dtype(type).itemsize == length
    require(fits, f"the array {shown(name)} doesn't have the length of its shape")
    raw = _bytes(archive, name)
    return (raw != 0 if type == "|b1" else raw.view(type)).reshape(shape)


def _bytes(archive: zipfile.ZipFile, name: str) -> NDArray[np.uint8]:
    member = archive.getinfo(name)
    # Python inflates the other methods without a bound on memory.
    require(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "the compression is unknown")
    raw = np.empty(member.file_size, np.uint8)
    with archive.open(member) as file:
        for start in range(0, len(raw), _PIECE):
            raw.data[start : start + _PIECE] = file.read(_PIECE)
    return raw


def narrowed(indices: NDArray[Any]) -> NDArray[Any]:
    return indices.astype(np.min_scalar_type(-1 - math.ceil(indices.max(initial=0))))


def in_folder(arrays: Arrays, folder: str) -> Arrays:
    prefix = folder + "/"
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
