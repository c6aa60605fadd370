"""A programme as a PuLP model."""

import gc
import itertools
import math
from collections.abc import Callable
from typing import Any

import pulp

from certify_lp.lagrangian.formulation import Lp

Names = tuple[list[str], list[str]]
"""Those of the variables, and those of the rows."""
_expression = getattr(pulp.LpAffineExpression, "from_list", pulp.LpAffineExpression)  # its name from PuLP 4


def deferred_model(lp: Lp, names: Callable[[], Names], key: Any) -> Any:
    """A `pulp.LpProblem` with a `key`. All else is made on first use, which many who export never come to."""
    model = object.__new__(_Deferred)
    _own(model).update(key=key, _build=lambda: _built(lp, *names()))
    return model


class _Deferred(pulp.LpProblem):  # type: ignore[misc]
    """Turns into a plain `pulp.LpProblem` as soon as anything but its key is read or set."""

    def __getattribute__(self, name: str) -> Any:
        if name in ("key", "__class__"):
            return object.__getattribute__(self, name)
        return getattr(_completed(self), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(_completed(self), name, value)


def _own(model: Any) -> Any:
    return object.__getattribute__(model, "__dict__")


def _completed(model: _Deferred) -> Any:
    own, collects = _own(model), gc.isenabled()
    gc.disable()  # It would spend nearly half of the time on objects of which none is garbage.
    try:
        own.update(vars(own["_build"]()))  # apart from the model, which Ctrl-C then can't leave half made
    finally:
        if collects:
            gc.enable()
    object.__setattr__(model, "__class__", pulp.LpProblem)
    del own["_build"]
    return model


def _built(lp: Lp, variable_names: list[str], row_names: list[str]) -> Any:
    model = pulp.LpProblem("clustering", pulp.LpMinimize)
    columns = zip(variable_names, lp.lowest.tolist(), lp.highest.tolist(), lp.is_whole.tolist(), strict=True)
    variables = [
        model.add_variable(
            name, low, high if high < math.inf else None, pulp.LpInteger if is_whole else pulp.LpContinuous
        )
        for name, low, high, is_whole in columns
    ]
    matrix = lp.matrix.tocsr()
    terms = zip(map(variables.__getitem__, matrix.indices.tolist()), matrix.data.tolist(), strict=True)
    spans = itertools.pairwise(matrix.indptr.tolist())
    for name, (head, tail), low, high in zip(
        row_names, spans, lp.row_lowest.tolist(), lp.row_highest.tolist(), strict=True
    ):
        total = _expression(list(itertools.islice(terms, tail - head)))
        model += total == high if low == high else total <= high, name
    model += _expression(list(zip(variables, lp.costs.tolist(), strict=True))), "cost"
    return model
