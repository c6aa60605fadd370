"""A user's own clustering, from a column of the data or from a file."""

import os
from typing import Any, Unpack

from certify.model.errors import InputError, UnreadableFile, shown
from certify.model.instance import Instance, ProblemKeywords
from certify.readers import read_instance
from certify.readers.companions import client_column
from certify.readers.files import read_table
from certify.readers.names import LabelColumn, as_list, is_path
from certify.readers.table import Table
from certify.readers.text import TextFile


def read_labelled(data: Any, labels: Any, **keywords: Unpack[ProblemKeywords]) -> tuple[Instance, Any]:
    """The problem, and a label for each client. A column of labels is never clustered."""
    if is_path(labels) or isinstance(labels, os.PathLike):
        instance = read_instance(data, **keywords)
        table = read_table(TextFile(labels), {}, is_list=True)
        titles = ("cluster", "label", "labels", "class")
        column, rows = client_column(table, instance.source, instance.n_clients, titles)
        found = _labels(table, column)[rows]
        if len(found) != instance.n_clients:
            raise InputError(f"{labels} has {len(found)} labels, but the data has {instance.n_clients} rows")
        return instance, found
    ignored = [] if keywords.get("ignore") is None else as_list(keywords["ignore"])
    keywords["ignore"] = [*ignored, LabelColumn(labels) if isinstance(labels, str) else labels]
    instance = read_instance(data, **keywords)
    table = instance.source.table
    if table is None or (column := table.find(labels)) is None:
        raise UnreadableFile(f"labels: there is no column or file {shown(labels)}")
    return instance, _labels(table, column)


def _labels(table: Table, column: int) -> Any:
    if (blank := table.text(column) == "").any():
        raise InputError(f"{table.place(blank.arg_true()[0], column)}: the label is missing")
    return table.identifiers(column).to_numpy()
