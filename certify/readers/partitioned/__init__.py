"""Dask arrays, Dask DataFrames and folders of Parquet files. Dask is imported only once there is one to read."""

import os
from typing import Any


def is_dask(data: Any) -> bool:
    return type(data).__module__.startswith("dask") and hasattr(data, "npartitions")


def is_partitioned(data: Any) -> bool:
    """A folder counts only if there is a Parquet file in it."""
    if isinstance(data, str | os.PathLike):
        from certify.readers.partitioned.folder import parquet_files

        return os.path.isdir(data) and any(parquet_files(data))
    return is_dask(data)
