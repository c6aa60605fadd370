"""A user's own clustering, from a column of the data or from a file."""

import os
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from certify.errors import InputError, UnreadableFile, shown
from certify.problem.instance import Instance
from certify.problem.keywords import ProblemKeywords
from certify.readers import read_instance
from certify.readers.names import LabelColumn, as_list, is_path, positions
from certify.readers.side_data import client_column
from certify.readers.tables.open import side_table
from certify.readers.tables.table import Table


def read_labelled(data: Any, labels: Any, **keywords: Unpack[ProblemKeywords]) -> tuple[Instance, Any]:
    """The problem, and a label for each client. A column of labels is never clustered."""
    if is_path(labels) or isinstance(labels, os.PathLike):
        instance = read_instance(data, **keywords)
        table = side_table(labels, "labels", keywords, is_list=True)
        column, keys, names = client_column(table, instance.source, ("cluster", "label", "labels", "class"))
        if keys is None:
            is_word = not table.is_numeric(column) or table.text(column, 1)[0] == "0"  # pandas' title is 0
            has_title = table.header is None and table.height == instance.n_clients + 1 and is_word
            rows = list(range(has_title, table.height))
        else:
            rows = list(range(table.height)) if keys == names else positions(table.name, names, keys)
        found = _labels(table, column, rows, instance)
        notes = table.without(~np.isin(np.arange(table.height), rows), "that labels no client").notes
        instance = replace(instance, source=instance.source.noting(*notes))
        if len(found) != instance.n_clients:
            raise InputError(f"{labels} has {len(found)} labels, but the data has {instance.n_clients} rows")
        return instance, found
    ignored = [] if keywords.get("ignore") is None else as_list(keywords["ignore"])
    keywords["ignore"] = [*ignored, LabelColumn(labels) if isinstance(labels, str) else labels]
    instance = read_instance(data, **keywords)
    table = instance.source.table
    if table is None or (column := table.find(labels)) is None:
        raise UnreadableFile(f"labels: there is no column or file {shown(labels)}")
    return instance, _labels(table, column, list(range(table.height)), instance)


def _labels(table: Table, column: int, rows: list[int], instance: Instance) -> Any:
    blank = np.setdiff1d(np.flatnonzero((table.text(column) == "").to_numpy()[rows]), instance.dropped)
    if len(blank):
        raise InputError(f"{table.place(rows[blank[0]], column)}: the label is missing")
    return table.identifiers(column).to_numpy()[rows]
