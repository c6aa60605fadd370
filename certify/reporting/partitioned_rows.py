"""The labels of partitioned data as a folder of Parquet files, which the workers write."""

import os
import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from certify.errors import InputError
from certify.files import FilePath, check_writable
from certify.problem.partitioned import Partition
from certify.readers.partitioned.labels import Groups, partition_labels
from certify.results.certificate import Certificate
from certify.solver.streamed.costing import nearest_centres
from certify_lp.runtime.arrays import Floats


def check_labels_folder(path: FilePath, data: FilePath | None = None) -> None:
    if Path(path).suffix.lower() not in ("", ".parquet"):
        raise InputError(f"{path}: the labels of partitioned data are written as a folder of Parquet files")
    if os.path.lexists(path):
        raise InputError(f"{path} exists already; the labels need a new folder")
    if data and Path(os.path.realpath(path)).is_relative_to(os.path.realpath(data)):
        raise InputError(f"{path} lies within the data, of which it would become a part")
    check_writable(path)


def write_labels(certificate: Certificate, path: FilePath) -> None:
    """A file for each partition, with `row`, `cluster` and perhaps `cluster_better`. The folder appears only whole."""
    instance: Any = certificate.instance
    found = {"cluster": certificate.clustering, "cluster_better": certificate.better}
    rules = {
        title: (each.solution.astype(np.float64), each.group_names) for title, each in found.items() if each
    }
    target = Path(os.path.abspath(path))
    scratch = target.with_name(f".{os.urandom(4).hex()}.{target.name}")
    try:
        scratch.mkdir()
        digits = len(str(instance.dataset.n_partitions - 1))
        instance.dataset.reduce(partial(_write, rules, str(scratch), digits), sum)
        if len(list(scratch.iterdir())) != instance.dataset.n_partitions:
            raise InputError(f"{path} can't be written: the workers don't share its file system")
        scratch.rename(target)
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror or error}") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _write(
    rules: dict[str, tuple[Floats, Groups | None]], folder: str, digits: int, partition: Partition
) -> int:
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    schema, first = (
        pyarrow.schema([("row", "int64"), *((title, "int32") for title in rules)]),
        partition.first_row,
    )
    path = os.path.join(folder, f"part-{partition.number:0{digits}}.parquet")
    options = {"use_dictionary": list(rules), "column_encoding": {"row": "DELTA_BINARY_PACKED"}}
    with ParquetWriter(path, schema, **options) as writer:
        for block in partition:
            labels = [
                partition_labels(*rule, nearest_centres, [block]).astype(np.int32) for rule in rules.values()
            ]
            writer.write_table(pyarrow.table([first + np.arange(len(block.points)), *labels], schema=schema))
            first += len(block.points)
    return first - partition.first_row
