"""Writes down what fitted scikit-learn transformers do, as steps. The caller checks the result against their own."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from certify.readers.pipelines.steps import Step
from certify.readers.tables.table import Table

_BLANKS = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>")
"""What pandas reads as missing, so that the proof also verifies against the file that the frame came from."""
_UNSEEN_TEXT, _UNSEEN_NUMBER = "\0unseen", -987654321


class Untraceable(Exception):
    """Holds the name of a transformer that no steps express."""


def traced(
    transformers: list[Any], table: Table, columns: list[str] | list[int]
) -> tuple[list[Step], list[int]]:
    """The steps that the outputs depend on, and the positions of the outputs among them."""
    tracer = _Tracer()
    nodes = [tracer.read(table, column) for column in columns]
    # scikit-learn warns of titles that probes lack, of unknown categories, and of its attributes' future form.
    with warnings.catch_warnings(action="ignore"):
        for transformer in transformers:
            nodes = tracer.through(transformer, nodes)
    needed = set(nodes)
    for at in reversed(range(len(tracer.steps))):
        needed |= set(tracer.steps[at][1]) if at in needed else set()
    renumbered = {old: new for new, old in enumerate(sorted(needed))}
    kept = (tracer.steps[old] for old in renumbered)
    steps = [[operation, [renumbered[at] for at in inputs], *rest] for operation, inputs, *rest in kept]
    return steps, [renumbered[at] for at in nodes]


def _plain(value: Any) -> Any:
    """As JSON holds it, with None for a missing value."""
    if isinstance(value, list | np.ndarray):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    if type(value).__name__ == "NAType" or (isinstance(value, float) and math.isnan(value)):
        return None
    if not isinstance(value, str | int | float | None) or value in (math.inf, -math.inf):
        raise Untraceable(f"a value of the type {type(value).__name__}")
    return value


class _Tracer:
    """A node is the position of a step. Each method takes a transformer and its input nodes, and gives its outputs."""

    def __init__(self) -> None:
        self.steps: list[Step] = []

    def add(self, operation: str, inputs: list[int], *parameters: Any) -> int:
        self.steps.append([operation, inputs, *map(_plain, parameters)])
        return len(self.steps) - 1

    def each(self, operation: str, nodes: list[int], *parameters: Any) -> list[int]:
        """A parameter is one value, or one for each node."""
        rows = zip(nodes, *(np.broadcast_to(values, len(nodes)) for values in parameters), strict=True)
        return [self.add(operation, [node], *values) for node, *values in rows]

    def read(self, table: Table, column: str | int) -> int:
        cells = table.cells[column if isinstance(column, int) else table.titles.index(column)]
        if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
            return self.add("number", [], column)
        texts = cells.cast(pl.String)
        present = set(texts.filter(texts.is_in(_BLANKS)).unique())
        return self.add("text", [], column, [blank for blank in _BLANKS if blank not in present])

    def through(self, model: Any, nodes: list[int]) -> list[int]:
        if model is None or isinstance(model, str):
            return [] if model == "drop" else nodes
        # A subclass may do anything, so only scikit-learn's own classes are known.
        is_own = type(model).__module__.startswith("sklearn.")
        if not is_own or (method := _METHODS.get(type(model).__name__)) is None:
            raise Untraceable(type(model).__name__)
        return method(self, model, nodes)

    def chain(self, model: Any, nodes: list[int]) -> list[int]:
        for _, part in model.steps:
            nodes = self.through(part, nodes)
        return nodes

    def by_columns(self, model: Any, nodes: list[int]) -> list[int]:
        titles, found = list(getattr(model, "feature_names_in_", ())), []
        for name, part, columns in model.transformers_:
            if isinstance(columns, slice) and str in (type(columns.start), type(columns.stop)):
                last = titles.index(columns.stop or titles[-1])
                columns = slice(titles.index(columns.start or titles[0]), last + 1)
            elif not isinstance(columns, slice):
                listed = [columns] if isinstance(columns, str | int) else list(columns)
                columns = [titles.index(each) if isinstance(each, str) else each for each in listed]
            if chosen := np.array(nodes)[columns].tolist():
                found += self._weighted(model, name, self.through(part, chosen))
        return found

    def side_by_side(self, model: Any, nodes: list[int]) -> list[int]:
        parts = model.transformer_list
        return [
            node for name, part in parts for node in self._weighted(model, name, self.through(part, nodes))
        ]

    def _weighted(self, model: Any, name: str, nodes: list[int]) -> list[int]:
        weight = (model.transformer_weights or {}).get(name)
        return nodes if weight is None else self.each("multiply", nodes, weight)

    def _centred(self, nodes: list[int], centre: Any, scale: Any) -> list[int]:
        nodes = nodes if centre is None else self.each("add", nodes, -centre)
        return nodes if scale is None else self.each("divide", nodes, scale)

    def standard(self, model: Any, nodes: list[int]) -> list[int]:
        return self._centred(nodes, model.mean_ if model.with_mean else None, model.scale_)

    def robust(self, model: Any, nodes: list[int]) -> list[int]:
        return self._centred(nodes, getattr(model, "center_", None), model.scale_)

    def min_max(self, model: Any, nodes: list[int]) -> list[int]:
        nodes = self.each("add", self.each("multiply", nodes, model.scale_), model.min_)
        return self.each("clip", nodes, *model.feature_range) if model.clip else nodes

    def normalize(self, model: Any, nodes: list[int]) -> list[int]:
        length = self.add("length", nodes, model.norm)
        return [self.add("divide", [node, length]) for node in nodes]

    def power(self, model: Any, nodes: list[int]) -> list[int]:
        nodes = self.each(model.method, nodes, model.lambdas_)
        return self.through(model._scaler, nodes) if model.standardize else nodes

    def function(self, model: Any, nodes: list[int]) -> list[int]:
        if model.func is None:
            return nodes
        if model.func is np.sqrt:
            return self.each("root", nodes)
        if model.func not in (np.log, np.log1p, np.log2, np.log10):
            raise Untraceable(f"FunctionTransformer({getattr(model.func, '__name__', 'func')})")
        nodes = self.each("box-cox", self.each("add", nodes, 1) if model.func is np.log1p else nodes, 0)
        base = {np.log2: 2, np.log10: 10}.get(model.func)
        return self.each("divide", nodes, math.log(base)) if base else nodes

    def impute(self, model: Any, nodes: list[int]) -> list[int]:
        fills = zip(nodes, _plain(model.statistics_), strict=True)
        filled = [
            self.add("fill", [node], model.missing_values, fill) for node, fill in fills if fill is not None
        ]
        return filled + (self.indicate(model.indicator_, nodes) if model.add_indicator else [])

    def indicate(self, model: Any, nodes: list[int]) -> list[int]:
        return [self.add("is", [nodes[at]], model.missing_values) for at in model.features_]

    def select(self, model: Any, nodes: list[int]) -> list[int]:
        return [nodes[at] for at in model.get_support(indices=True)]

    def project(self, model: Any, nodes: list[int]) -> list[int]:
        nodes = self._centred(nodes, getattr(model, "mean_", None), None)
        axes = [self.add("sum", nodes, axis) for axis in model.components_]
        is_white = getattr(model, "whiten", False)
        return self.each("divide", axes, np.sqrt(model.explained_variance_)) if is_white else axes

    def encode(self, model: Any, nodes: list[int]) -> list[int]:
        """Asks the encoder what it makes of each category, which covers dropped and infrequent ones alike."""
        usual, found = _encoded(model, 0, model.categories_[0][:1])[0], {}
        for at, (node, keys) in enumerate(zip(nodes, model.categories_, strict=True)):
            table = _encoded(model, at, keys)
            try:
                unseen = (
                    _UNSEEN_TEXT if keys.dtype.kind in "OUS" and isinstance(keys[0], str) else _UNSEEN_NUMBER
                )
                table = np.vstack([table, _encoded(model, at, [unseen])])
            except ValueError:
                pass
            code = self.add("code", [node], keys, len(table) > len(keys))
            for column in np.flatnonzero((table != usual).any(axis=0)).tolist():
                values = [[row, table[row, column]] for row in np.flatnonzero(table[:, column])]
                found[column] = self.add("pick", [code], values, 0)
        return [
            found.get(column) or self.add("pick", [code], [], value) for column, value in enumerate(usual)
        ]


def _encoded(encoder: Any, feature: int, values: Any) -> Any:
    """The outputs for these values of one feature, while each other has its first category."""
    rows = np.array([[keys[0] for keys in encoder.categories_]] * len(values), object)
    rows[:, feature] = values
    encoded = encoder.transform(rows)
    return np.asarray(encoded.toarray() if hasattr(encoded, "toarray") else encoded, np.float64)


_METHODS: dict[str, Callable[[_Tracer, Any, list[int]], list[int]]] = {
    "Pipeline": _Tracer.chain,
    "ColumnTransformer": _Tracer.by_columns,
    "FeatureUnion": _Tracer.side_by_side,
    "StandardScaler": _Tracer.standard,
    "RobustScaler": _Tracer.robust,
    "MaxAbsScaler": _Tracer.robust,
    "MinMaxScaler": _Tracer.min_max,
    "Normalizer": _Tracer.normalize,
    "PowerTransformer": _Tracer.power,
    "FunctionTransformer": _Tracer.function,
    "SimpleImputer": _Tracer.impute,
    "MissingIndicator": _Tracer.indicate,
    "OneHotEncoder": _Tracer.encode,
    "OrdinalEncoder": _Tracer.encode,
    "VarianceThreshold": _Tracer.select,
    "PCA": _Tracer.project,
    "TruncatedSVD": _Tracer.project,
}
