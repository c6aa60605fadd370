"""The user's rows with their clusters and costs, as a DataFrame or a file."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from certify.errors import InputError
from certify.files import FilePath, writing
from certify.problem.instance import Instance
from certify.readers.tables.forks import refuse_broken_fork
from certify.readers.tables.numbers import PATTERNS
from certify.reporting.clusters import client_costs
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering
from certify.stability.analysis import Analysis

_SUFFIXES = ("", ".csv", ".tsv", ".txt", ".parquet")


def assignments(result: Certificate | Clustering | Analysis) -> Any:
    """Each client's cluster, centre and weighted cost, beside its identifier. An analysis adds its firmness.

    For a pandas DataFrame this is one with the same index, and for all other data a polars DataFrame.
    """
    firmness = _firmness(result)
    result = result.certificate if isinstance(result, Analysis) else result
    if not isinstance(result, Certificate | Clustering):
        raise InputError(
            f"assignments takes a certificate, an analysis or a clustering, not {type(result).__name__}"
        )
    clustering = result.clustering if isinstance(result, Certificate) else result
    if clustering is None:
        raise InputError("the certificate has no clustering: time ran out before one was found")
    refuse_broken_fork()
    source, added = clustering.instance.source, _added(clustering, "") + firmness
    if source.table is not None and source.table.is_pandas:
        import pandas

        return pandas.DataFrame({c.name: c.to_numpy() for c in added}, index=source.table.index)
    ids = [] if source.client_ids is None else [source.client_ids.alias("id")]
    return pl.DataFrame([*ids, _identifiers(clustering.instance), *added])


def check_rows_path(path: FilePath) -> None:
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path}: rows are written as .csv, .tsv, .txt or .parquet")


def write_rows(clusterings: Mapping[str, Clustering], path: FilePath, result: object = None) -> None:
    """Each clustering adds its columns, whose titles end in its key. A `result` that is an analysis adds one."""
    check_rows_path(path)
    instance = next(iter(clusterings.values())).instance
    columns = _own_columns(instance)
    columns += [column for ending, found in clusterings.items() for column in _added(found, ending)]
    columns += _firmness(result)
    suffix, table = Path(path).suffix.lower(), instance.source.table
    content = BytesIO()  # polars reports a full disk in its own ways, and in older releases not at all
    if suffix == ".parquet":
        _frame(columns).write_parquet(content)
    else:
        # A spreadsheet that wrote semicolons reads them back, with decimal commas.
        is_continental = table is not None and table.separator == ";" and table.has_decimal_commas
        separator = "\t" if suffix == ".tsv" else ";" if is_continental else ","
        frame = _frame([_inert(column).alias(_inert(pl.Series([column.name]))[0]) for column in columns])
        texts = [pl.Series(frame.columns), *frame.select(pl.col(pl.String))]
        frame.write_csv(
            content,
            separator=separator,
            decimal_comma=is_continental,
            include_bom=any(text.str.contains(r"[^\x00-\x7f]").any() for text in texts),  # for Excel
        )
    with writing(path, *instance.source.files) as scratch:
        scratch.write_bytes(content.getbuffer())


def _identifiers(instance: Instance) -> pl.Series:
    names = instance.source.client_names
    return (
        pl.Series("row", np.arange(instance.n_clients))
        if names is None
        else named_column(names).alias("name")
    )


def named_column(names: Any) -> pl.Series:
    if isinstance(names, pl.Series):
        return names
    are_whole = all(isinstance(name, int | np.integer) and abs(int(name)) < 2**63 for name in names)
    return pl.Series([(int if are_whole else str)(name) for name in names])


def _own_columns(instance: Instance) -> list[pl.Series]:
    table = instance.source.table
    if table is None:
        return [_identifiers(instance)]
    cells = table.written(range(len(table.cells)))
    titles = [title or f"column_{at}" for at, title in enumerate(table.header or [""] * len(cells), 1)]
    columns = [column.alias(title) for column, title in zip(cells, titles, strict=True)]
    return columns if table.index is None else [_identifiers(instance), *columns]


def _added(clustering: Clustering, ending: str) -> list[pl.Series]:
    labels = pl.Series(clustering.labels)
    columns = {"cluster": labels}
    if clustering.center_indices is not None:
        names = clustering.center_names
        centres = pl.Series(clustering.center_indices) if names is None else named_column(names)
        columns["center"] = centres.gather(labels.set(labels < 0, None))
    columns["cost"] = pl.Series(client_costs(clustering)).round_sig_figs(13)  # hides the rounding margin
    columns["cost"] = columns["cost"].scatter(clustering.instance.dropped, None)
    return [column.alias(title + ending) for title, column in columns.items()]


def _firmness(result: Any) -> list[pl.Series]:
    return [pl.Series("firmness", result.core.firmness)] if isinstance(result, Analysis) else []


def _frame(columns: list[pl.Series]) -> pl.DataFrame:
    """A title that is taken gets a number."""
    named: dict[str, pl.Series] = {}
    for column in columns:
        title, count = column.name, 1
        while title in named:
            count += 1
            title = f"{column.name}.{count}"
        named[title] = column
    return pl.DataFrame(named)


def _inert(column: pl.Series) -> pl.Series:
    """An apostrophe keeps a spreadsheet from running text that begins like a formula."""
    if column.dtype.is_numeric():
        return column
    cell = pl.first().cast(pl.String).replace("", None)
    is_number = cell.str.strip_chars().str.contains("|".join(PATTERNS.values()))
    is_formula = cell.str.contains(r"^(\s*[-=+@＝＋－＠]|[\t\r])") & ~is_number
    return column.to_frame().select(pl.when(is_formula).then("'" + cell).otherwise(cell)).to_series()
