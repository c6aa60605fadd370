"""Tells a file's format from its content, and calls the reader for it."""

import zipfile
from typing import TYPE_CHECKING, Any

import numpy as np

from certify.model.errors import InputError
from certify.model.instance import ProblemKeywords
from certify.readers.layout import Hints
from certify.readers.reading import refuse_unused
from certify.readers.text import TextFile, check_length

if TYPE_CHECKING:
    from certify.readers.table import Table

_MAGIC = {b"\x93NUMPY": "npy", b"PAR1": "parquet", b"PK\x03\x04": "zip", b"\xd0\xcf\x11\xe0": "workbook"}


def container(file: TextFile) -> str:
    """One of text, npy, sparse, parquet and workbook."""
    kind = next((kind for magic, kind in _MAGIC.items() if file.start.startswith(magic)), "text")
    if kind != "zip":
        return kind
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            check_length(file.name, sum(member.file_size for member in archive.infolist()))
            return "sparse" if "format.npy" in archive.namelist() else "workbook"
    except (zipfile.BadZipFile, NotImplementedError):
        raise InputError(f"{file.name} is a workbook or archive that is cut short or damaged") from None


def read_array(file: TextFile) -> Any:
    try:
        if container(file) == "sparse":
            from scipy.sparse import load_npz

            with file.open() as stream:
                return load_npz(stream)
        if isinstance(file.content, bytes):
            return np.load(file.open(), allow_pickle=False)
        return np.load(file.content, mmap_mode="r", allow_pickle=False)
    except (ValueError, EOFError, KeyError, MemoryError, zipfile.BadZipFile):
        raise InputError(f"{file.name} is cut short or damaged, or holds objects and not numbers") from None


def read_table(
    file: TextFile, keywords: ProblemKeywords, is_matrix: bool = False, is_list: bool = False
) -> "Table":
    from certify.readers import delimited, frames

    kind = container(file)
    hints = Hints(file.name, keywords.get("header"), keywords.get("decimal"), is_matrix)
    if kind == "workbook":
        return frames.read_workbook(file, keywords.get("sheet"), hints)
    refuse_unused(f"{file.name}, which is no workbook", keywords, "sheet")
    if kind == "text":
        return delimited.read_delimited(file, hints, is_list)
    if kind == "parquet":
        return frames.read_parquet(file)
    array = read_array(file)
    return (frames.table_from_frame if array.dtype.names else frames.table_from_array)(array, file.name)
