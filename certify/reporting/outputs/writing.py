"""Writes the user's rows with their clusters, in the format that the path names."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from certify.errors import InputError
from certify.files import FilePath, check_writable, writing
from certify.problem.instance import Instance
from certify.reporting.fractional import solution_frame
from certify.reporting.outputs.delimited import as_delimited
from certify.reporting.outputs.geojson import as_geojson
from certify.reporting.partitioned_rows import check_labels_folder, write_labels
from certify.reporting.rows import (
    added_columns,
    clustering_in,
    firmness_columns,
    frame_of,
    own_columns,
    profile_frame,
)
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering
from certify.results.partitioned import PartitionedCertificate
from certify.results.relaxation import Relaxation
from certify.results.sweep import Sweep
from certify.stability.analysis import Analysis
from certify.text.sections import Readable

_SUFFIXES = ("", ".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".geojson")


def write_assignments(result: Certificate | Clustering | Analysis | Sweep, path: FilePath) -> None:
    """Write your rows with the columns of `assignments`, as .csv, .tsv, .txt, .parquet, .xlsx or .geojson.

    An audit adds the cheaper clustering, and a sweep has each k. A workbook also holds the profiles and the summary.
    For partitioned data, the path becomes a folder of Parquet files with the labels.
    """
    if isinstance(result, PartitionedCertificate):
        check_labels_folder(path, *result.instance.source.files[:1])
        return write_labels(result, path)
    check_writable(path)
    suffix = rows_format(path)
    clusterings = clusterings_in(result) or {"": clustering_in(result, "write_assignments")}
    instance = next(iter(clusterings.values())).instance
    own = own_columns(instance, typed=suffix in (".xlsx", ".geojson"))
    added = [column for ending, found in clusterings.items() for column in added_columns(found, ending)]
    added += firmness_columns(result)
    if suffix == ".geojson":
        content = as_geojson(clusterings, own, added)
    else:
        sheets = {"rows": frame_of(own + added)}
        if suffix == ".xlsx":
            sheets |= {f"clusters{ending}": profile_frame(found) for ending, found in clusterings.items()}
            sheets["summary"] = _summary(result)
        content = _tables(sheets, instance, suffix)
    _write(content, path, instance)


def write_fractional(relaxation: Relaxation, path: FilePath) -> None:
    sheets = {"solution": solution_frame(relaxation), "summary": _summary(relaxation)}
    _write(_tables(sheets, relaxation.instance, rows_format(path)), path, relaxation.instance)


def _tables(sheets: Mapping[str, pl.DataFrame], instance: Instance, suffix: str) -> bytes:
    """A workbook holds them all, and any other file the first."""
    first = next(iter(sheets.values()))
    if suffix == ".xlsx":
        from certify.reporting.outputs.excel import as_workbook

        return as_workbook(sheets)
    if suffix == ".parquet":
        first.write_parquet(content := BytesIO())
        return content.getvalue()
    return as_delimited(first.get_columns(), instance, suffix)


def _write(content: bytes, path: FilePath, instance: Instance) -> None:
    with writing(path, *instance.source.files) as scratch:
        scratch.write_bytes(content)


def rows_format(path: FilePath) -> str:
    if (suffix := Path(path).suffix.lower()) not in _SUFFIXES:
        raise InputError(f"{path}: rows are written as .csv, .tsv, .txt, .parquet, .xlsx or .geojson")
    return suffix


def clusterings_in(result: Any) -> Mapping[str, Clustering]:
    """Each by the ending of its columns' titles."""
    result = result.certificate if isinstance(result, Analysis) else result
    found: dict[str, Clustering | None] = {}
    if isinstance(result, Sweep):
        found = {f"_k{row.k}": row.certificate.clustering for row in result}
    elif isinstance(result, Certificate):
        found = {"": result.clustering, "_better": result.better}
    return {ending: each for ending, each in found.items() if each is not None}


def _summary(result: Readable) -> pl.DataFrame:
    rows = []
    for section in result.sections():
        rows += [(section.title, " ".join(section.sentences))] * bool(section.sentences) + list(section.facts)
    return pl.DataFrame(rows, schema=["subject", "finding"], orient="row")
