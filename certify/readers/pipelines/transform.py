"""A pipeline's transformers, and the user's rows as they come out of them."""

import os
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from polars.exceptions import PolarsError

from certify.errors import InputError, shown
from certify.problem.arrays import check_size, float_array
from certify.problem.instance import Source
from certify.problem.keywords import ProblemKeywords
from certify.readers.formats.points import own_keywords, row_naming
from certify.readers.names import is_frame
from certify.readers.pipelines import steps as plain
from certify.readers.pipelines.tracing import Untraceable, traced
from certify.readers.reading import Reading, refuse_unused
from certify.readers.tables.frames import table_from
from certify.readers.tables.table import Table
from certify.results.problem_text import column_words
from certify.text.numbers import counted, listed
from certify_lp.runtime.arrays import Floats

_AGREEMENT = {4: 1e-4, 8: 1e-8}  # By the bytes of the pipeline's numbers, as a part of each column's size.
_VERBS = {
    "imputed": ("fill",),
    "encoded": ("code", "is"),
    "reshaped": ("root", "box-cox", "yeo-johnson"),
    "scaled": ("multiply", "divide"),
    "projected": ("sum",),
}


@dataclass(frozen=True, eq=False)
class Transform:
    """Has steps, which a proof can hold, or else the transformers themselves."""

    steps: list[plain.Step] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    transformers: list[Any] = field(default_factory=list)
    obstacle: str = ""
    """What no steps express."""

    @classmethod
    def from_record(cls, record: Any) -> "Transform":
        plain.check_steps(record["steps"], record["outputs"])
        return cls(record["steps"], record["outputs"])

    def as_record(self) -> dict[str, Any]:
        return {"steps": self.steps, "outputs": self.outputs} if self.steps else {"obstacle": self.obstacle}

    @property
    def inputs(self) -> list[str | int]:
        return [step[2] for step in self.steps if step[0] in plain.READS] or _taken(self.transformers)

    def columns_in(self, table: Table) -> list[int]:
        return [plain.position(table, column) for column in self.inputs]

    def facts(self) -> list[tuple[str, str]]:
        """For the description of the problem."""
        columns = listed([column_words(str(column)) for column in self.inputs], 20) or "all"
        if not self.steps:
            checking = (
                f"No proof can hold {self.obstacle}, so verify it against pipeline[:-1].transform(data)."
            )
            return [("columns", columns), ("pipeline", f"The bounds are for its output. {checking}")]
        used = {step[0] for step in self.steps}
        verbs = ", ".join(verb for verb, operations in _VERBS.items() if used & {*operations}) or "selected"
        made = f"{verbs}, giving the {counted(len(self.outputs), 'number')} a row that the bounds are for"
        return [("columns", columns), ("pipeline", made)]

    def titles(self, table: Table) -> tuple[str, ...]:
        """An output that stems from one column has its title."""
        origins = plain.sources(self.steps)
        return tuple(
            table.titles[plain.position(table, origins[at][0])]
            if len(origins[at]) == 1
            else f"output {number}"
            for number, at in enumerate(self.outputs)
        )

    def numbers(self, data: Any, table: Table | None) -> Floats:
        if self.steps and table is not None:
            return plain.run(self.steps, self.outputs, table)
        return float_array(_output(self.transformers, data), Source("the pipeline's output"))


def transform_of(transformers: list[Any], data: Any) -> Transform:
    """With steps if they give these rows the transformers' own numbers, up to rounding."""
    if isinstance(data, str | os.PathLike):
        raise InputError("a pipeline takes the DataFrame or array that it was fitted to, not a file's path")
    expected, table = _output(transformers, data), _titled(table_of(data), _fitted_columns(transformers))
    try:
        if table is None:
            raise Untraceable("a transform of data that is no table")
        found = Transform(
            *traced(transformers, table, _fitted_columns(transformers) or [*range(len(table.cells))])
        )
        numbers = found.numbers(data, table)
        sizes = np.abs(np.nan_to_num(expected)).max(axis=0)
        allowed = _AGREEMENT.get(expected.dtype.itemsize, _AGREEMENT[4]) * np.where(sizes, sizes, 1)
        if numbers.shape == expected.shape and np.isclose(numbers, expected, 0, allowed, True).all():
            return found
        obstacle = "this pipeline's steps"
    except Untraceable as fault:
        obstacle = str(fault)
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        PolarsError,
    ):  # It has some option that the steps lack.
        obstacle = "this pipeline's steps"
    return Transform(transformers=transformers, obstacle=obstacle)


def table_of(data: Any) -> Table | None:
    is_rows = isinstance(data, list) and bool(data) and isinstance(data[0], list | tuple)
    data = np.array(data, object) if is_rows else data
    is_table = is_frame(data) or (isinstance(data, np.ndarray) and data.ndim == 2)
    return table_from(data, "data") if is_table else None


def read_transformed(
    transform: Transform, data: Any, table: Table | None, keywords: ProblemKeywords
) -> Reading:
    refuse_unused("a pipeline, which chooses its own columns", keywords, "columns", "ignore", "candidates")
    if keywords.get("format") not in (None, "points"):
        raise InputError(f"a pipeline takes rows of points, not the format {shown(keywords['format'])}")
    table = _titled(table, transform.inputs)
    values = transform.numbers(data, table)
    if table is None:
        refuse_unused("data that is no table", keywords, "id", "name")
        return Reading(values, Source(transform=transform))
    settled, recipe, naming = own_keywords(table, keywords)
    used = transform.columns_in(table) if transform.steps else ()
    others = [
        at for at, title in enumerate(table.titles) if at not in used and title != recipe.get("weights")
    ]
    names, identifiers = row_naming(table, naming, others if table.header else [])
    source = Source(table.name, transform.titles(table), names, names, lines=table.lines, notes=table.notes)
    # Without steps, the proof is verified against bare numbers, so it has to hold the weights themselves.
    recipe = recipe if transform.steps else {}
    source = replace(source, client_ids=identifiers, table=table, recipe=recipe, transform=transform)
    return Reading(values, source, settled)


def _titled(table: Table | None, titles: list[Any]) -> Table | None:
    """An array stands for the DataFrame that the pipeline was fitted to, if it has as many columns."""
    if table is None or table.header or len(titles) != len(table.cells) or not isinstance(titles[0], str):
        return table
    return replace(table, header=tuple(titles))


def _fitted_columns(transformers: list[Any]) -> list[str]:
    return [str(title) for title in getattr(transformers[0], "feature_names_in_", ())]


def _taken(transformers: list[Any]) -> list[str | int]:
    """The columns that the first transformer reads."""
    first = transformers[0]
    columns: list[Any] = _fitted_columns(transformers) or list(range(getattr(first, "n_features_in_", 0)))
    dropped = [
        each
        for _, part, each in getattr(first, "transformers_", ())
        if isinstance(part, str) and part == "drop"
    ]
    unused = {each for group in dropped if isinstance(group, list) for each in group}
    return [column for at, column in enumerate(columns) if not unused & {at, column}]


def _output(transformers: list[Any], data: Any) -> Any:
    titles = _fitted_columns(transformers)
    if titles and is_frame(data) and set(titles) <= set(getattr(data, "columns", ())):
        data = data[titles]  # The frame may also hold identifiers and weights.
    for transformer in transformers:
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # of titles that arrays lack
                data = transformer.transform(data)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(
                f"the pipeline's {type(transformer).__name__} can't take the data: {cause}"
            ) from None
    if hasattr(data, "toarray"):
        check_size("the pipeline's output", data.shape[0], data.shape[1], " once it is made dense")
        data = data.toarray()
    array = np.asarray(data)
    return array if array.dtype.kind == "f" else float_array(array, Source("the pipeline's output"))
