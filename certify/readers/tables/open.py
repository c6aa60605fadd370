"""Tells a file's format from its content, and calls the reader for it."""

import re
import zipfile
from typing import TYPE_CHECKING, Any

import numpy as np

from certify.errors import InputError
from certify.problem.keywords import ProblemKeywords
from certify.readers.reading import is_first_edition, refuse_unused
from certify.readers.tables.forks import refuse_broken_fork
from certify.readers.tables.header import Hints
from certify.readers.tables.source_file import SourceFile, check_length

if TYPE_CHECKING:
    from certify.readers.tables.table import Table

_BINARY = {
    rb"\x93NUMPY": "npy",
    rb"PAR1": "parquet",
    rb"PK\x03\x04": "zip",
    rb"\xd0\xcf\x11\xe0": "workbook",
    rb"%PDF-": "PDF",
    rb"\x89HDF": "HDF5",
    rb"SQLite format": "SQLite or GeoPackage",
    rb"\0\0\x27\x0a": "Shapefile",
    rb"ARROW1|FEA1": "Arrow or Feather",
    rb"\x80[\x02-\x05]": "pickle",
    rb"MATLAB \d": "MATLAB",
    rb"RD[XA]\d\n|X\n\0\0": "R data",
    rb"\$FL[23]@": "SPSS",
    rb"<stata_dta>": "Stata",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "bzip2, xz, zstd or 7z",
    rb"\x89PNG|\xff\xd8\xff": "image",
}
_TEXT = {
    r'\s*(\{\s*"|\[\s*[\[{])': "json",
    r"\s*<[\s\S]*<graphml": "graphml",
    r"\s*<(\?xml|!doctype|html|kml|gpx|table)": "XML or HTML",
    r"%%MatrixMarket": "Matrix Market",
    r"(Creator .*\n)?\s*graph\s*\[": "GML",
    r"([ \t]*(%.*)?\n)*[ \t]*@relation\s": "arff",
    r"(#.*\n)*\S.* \{('.*)?\}[ \t]*\n": "edgelist",
}
_READ = ("text", "npy", "zip", "parquet", "workbook", "json", "graphml", "arff", "edgelist")
_OPENING = 2**16
"""The bytes that tell the format. ARFF's comments can run to pages."""


def container(file: SourceFile) -> str:
    """One of `_READ`, but sparse or workbook for zip. Other formats are refused by name."""
    kind = next((kind for start, kind in _BINARY.items() if re.match(start, file.content[:16])), None)
    if kind is None:
        opening = file.utf8[:_OPENING].decode(errors="ignore").replace("\r\n", "\n") + "\n"
        kind = next((kind for start, kind in _TEXT.items() if re.match(start, opening, re.I)), "text")
    if kind not in _READ:
        raise InputError(f"{file.name}: {kind} files aren't read; save the data as CSV or Parquet")
    if kind != "zip":
        return kind
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            check_length(file.name, sum(member.file_size for member in archive.infolist()), len(file.content))
            names = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError):
        raise InputError(f"{file.name} is a workbook or archive that is cut short or damaged") from None
    if "format.npy" not in names and all(name.endswith(".npy") for name in names):
        raise InputError(f"{file.name}: numpy's archives of arrays aren't read; save one with numpy.save")
    return "sparse" if "format.npy" in names else "workbook"


def read_array(file: SourceFile) -> Any:
    try:
        if container(file) == "sparse":
            from scipy.sparse import load_npz

            with file.open() as stream:
                return load_npz(stream)
        return np.load(file.path or file.open(), mmap_mode="r" if file.path else None, allow_pickle=False)
    except (ValueError, EOFError, KeyError, MemoryError, zipfile.BadZipFile):
        raise InputError(f"{file.name} is cut short or damaged, or holds objects and not numbers") from None


def read_table(
    file: SourceFile, keywords: ProblemKeywords, is_matrix: bool = False, is_list: bool = False
) -> "Table":
    refuse_broken_fork()
    from certify.readers.tables import delimited, frames, records, sheets

    kind, header, decimal = container(file), keywords.get("header"), keywords.get("decimal")
    hints = Hints(file.name, header, decimal, is_matrix, keywords.get("totals"), is_first_edition(keywords))
    if kind == "workbook":
        return sheets.read_workbook(file, keywords.get("sheet"), hints)
    refuse_unused(f"{file.name}, which is no workbook", keywords, "sheet")
    if kind in ("npy", "sparse"):
        return frames.table_from(read_array(file), file.name)
    typed = {"parquet": frames.read_parquet, "json": records.read_geojson, "arff": records.read_arff}
    if kind in typed and not (kind == "arff" and hints.is_first_edition):
        return typed[kind](file)
    return delimited.read_delimited(file, hints, is_list)


def side_table(value: Any, what: str, keywords: ProblemKeywords, is_list: bool = False) -> "Table":
    """A file or frame that a keyword gives beside the data."""
    if not isinstance(value, str) and not hasattr(value, "__fspath__"):
        from certify.readers.tables.frames import table_from

        return table_from(value, what)
    shared = ProblemKeywords(decimal=keywords.get("decimal"), totals=keywords.get("totals"))
    return read_table(SourceFile(value, keywords.get("encoding")), shared, is_list=is_list)
