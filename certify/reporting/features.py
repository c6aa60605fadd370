"""The user's columns in the user's units: those that were clustered, and the categories beside them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from certify.problem.instance import Instance
from certify.results.problem_text import column_titles
from certify_lp.runtime.arrays import Floats, Ints, Rows

if TYPE_CHECKING:
    from certify.readers.tables.table import Table

_MOST_WORDS, _MOST_NUMBERS = 60, 12  # A column with more distinct values names or measures its rows.
_SAMPLE = 1000


class Measures(NamedTuple):
    titles: list[str]
    values: Rows
    """Rows by columns. NaN where a pipeline imputes a value."""


class Category(NamedTuple):
    title: str
    levels: list[str]
    codes: Ints
    """Each row's position among the levels."""


def measures(instance: Instance) -> Measures:
    table, transform = instance.source.table, instance.source.transform
    if transform is not None and table is not None:
        columns = [at for at in transform.columns_in(table) if _is_measure(table, at)]
        values: list[Floats] = [table.values(at).to_numpy() for at in columns]
        return Measures([table.titles[at] for at in columns], np.reshape(values, (-1, table.height)).T)
    if instance.rows is None:
        return Measures([], np.empty((instance.n_clients, 0)))
    return Measures(column_titles(instance), instance.source.in_user_units(instance.rows))


def categories(instance: Instance) -> Iterator[Category]:
    import polars as pl

    source, table = instance.source, instance.source.table
    if table is None or table.height != instance.n_clients or source.is_network:
        return
    measured = {*source.columns, *(source.recipe.get(keyword) for keyword in ("weights", "id", "name"))}
    if source.transform is not None:
        measured -= set(source.columns)
        measured |= {table.titles[at] for at in source.transform.columns_in(table) if _is_measure(table, at)}
    for at, title in enumerate(table.titles):
        if title in measured:
            continue
        most = min(_MOST_NUMBERS if table.is_numeric(at) else _MOST_WORDS, table.height // 2)
        if table.cells[at][:_SAMPLE].n_unique() > most or table.has_fractions(at):
            continue
        cells = table.identifiers(at).cast(pl.String).replace("", "(missing)")
        if 1 < len(levels := cells.unique().sort()) <= most:
            codes = cells.cast(pl.Enum(levels)).to_physical().to_numpy().astype(np.int64)
            yield Category(title, levels.to_list(), codes)


def _is_measure(table: "Table", at: int) -> bool:
    import polars as pl

    return table.is_numeric(at) and table.cells[at].dtype != pl.Categorical
