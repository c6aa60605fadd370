"""Checks the side conditions, and gives each one plain form. docs/conditions.md describes them."""

import math
from collections.abc import Mapping
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from certify.errors import InputError, shown
from certify.problem.arrays import LARGEST_VALUE, check_range, float_array
from certify.problem.instance import Centers, Instance, Objective, Source
from certify.problem.keywords import Role, keywords_in
from certify.problem.options import number_between, whole_number
from certify.text.numbers import counted
from certify_lp.runtime.arrays import Floats, Ints

OF_SITES = ("max_distance", "penalty", "opening_costs", "capacities")
"""These have a meaning only for centres among the candidates."""
_SIZES = {"size_min", "size_max"}
MOST_LOADED_PAIRS = 25_000_000
"""Capacities and sizes keep several tables of all pairs, which then take 1 GB."""


def checked_conditions(instance: Instance, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The stated conditions of a problem that is complete but for them."""
    stated = {name: keywords[name] for name in keywords_in(Role.CONDITION) if keywords.get(name) is not None}
    for name in stated.keys() & {"max_distance", "penalty"}:
        stated[name] = _amount(name, stated[name])
    if "outliers" in stated:
        stated["outliers"] = _outliers(stated["outliers"], instance.n_clients - len(instance.dropped))
    for name in stated.keys() & {"opening_costs", "capacities"}:
        stated[name] = _one_each(
            name,
            stated[name],
            instance.n_candidates,
            "candidate",
            instance.dropped_candidates,
            instance.first_kept,
        )
    if "demands" in stated:
        stated["demands"] = _one_each(
            "demands", stated["demands"], instance.n_clients, "client", instance.dropped, instance.first_kept
        )
    for name in sorted(stated.keys() & _SIZES):
        stated[name] = whole_number(name, _number(stated[name]), int(name == "size_max"))
    for name in ("outliers", "size_min"):
        if stated.get(name) == 0:
            del stated[name]
    if instance.objective is Objective.COVERAGE and "max_distance" not in stated:
        raise InputError("the objective 'coverage' needs max_distance, within which a centre covers a client")
    _check_loads(instance, stated)
    return stated


def _check_loads(instance: Instance, stated: Mapping[str, Any]) -> None:
    if "demands" in stated and "capacities" not in stated:
        raise InputError(
            "demands count against capacities, which are missing; to weigh the costs, pass weights"
        )
    if not (names := sorted(stated.keys() & {"capacities", *_SIZES})):
        return
    if stated.get("size_min", 0) > stated.get("size_max", math.inf):
        raise InputError(
            f"size_min is {stated['size_min']:,}, which is above size_max, {stated['size_max']:,}"
        )
    is_free = instance.centers is Centers.ANYWHERE
    if len(instance.dropped_candidates) and not is_free:
        raise InputError(
            f"{names[0]} can't be used where missing='drop' drops candidates; remove those rows first"
        )
    if (pairs := instance.n_clients * instance.n_candidates) > MOST_LOADED_PAIRS and not is_free:
        raise InputError(
            f"{names[0]} allows at most {MOST_LOADED_PAIRS:,} pairs of a client and a candidate, not {pairs:,}; "
            "list fewer candidates"
        )
    takes_room = np.asarray(1 if stated.keys() & _SIZES else stated.get("demands", 0)) > 0
    idle = np.setdiff1d(np.flatnonzero((instance.weights == 0) & takes_room), instance.dropped)
    if len(idle) and not (instance.source.is_network and not np.ndim(takes_room)):
        raise InputError(
            f"{instance.source.place(idle[0])} has the weight 0, so it is no client, but it would count toward "
            f"{names[-1]}; remove such rows, or give them a small weight"
        )


def has_loads(instance: Instance) -> bool:
    """Whether a client's nearest centre may be full, or another may need the client."""
    return bool(instance.conditions.keys() & {"capacities", *_SIZES})


def cost_never_rises(instance: Instance) -> bool:
    """With one centre more, which is so unless that centre has to be filled."""
    return "size_min" not in instance.conditions or "opening_costs" in instance.conditions


def refuse_conditions(instance: Instance, what: str, advice: str = "") -> None:
    if instance.conditions:
        raise InputError(
            f"{what} does not apply under side conditions, here {condition_names(instance)}{advice}"
        )


def condition_names(instance: Instance) -> str:
    return " and ".join(instance.conditions)


def unit_penalty(instance: Instance) -> float | None:
    """What it costs to leave out a unit of weight, if that is allowed."""
    penalty: float | None = instance.conditions.get("penalty")
    return 1.0 if penalty is None and instance.objective is Objective.COVERAGE else penalty


def may_leave_out(instance: Instance) -> bool:
    return unit_penalty(instance) is not None or "outliers" in instance.conditions


def opening_costs(instance: Instance) -> Floats:
    """One for each candidate, or an empty array."""
    stated = instance.conditions.get("opening_costs")
    return np.empty(0) if stated is None else np.full(instance.n_candidates, stated, np.float64)


def _number(value: Any) -> Any:
    """A command's option comes as text."""
    if isinstance(value, str):
        for kind in (int, float):
            try:
                return kind(value)
            except ValueError:
                continue
    return value.item() if isinstance(value, np.ndarray) and not value.ndim else value


def is_number(value: Any) -> bool:
    return isinstance(_number(value), Real)


def _amount(name: str, value: Any) -> float:
    if not is_number(value) or not _number(value) > LARGEST_VALUE:
        return number_between(name, _number(value), 0, math.inf) + 0.0
    raise InputError(f"{name} must be at most {LARGEST_VALUE:g}, not {shown(value)}")


def _outliers(value: Any, n_rows: int) -> int:
    number = _amount("outliers", value)
    if number < 1:
        return math.floor(Fraction(str(_number(value))) * n_rows)  # 0.29 of 100 rows is 29, unlike 0.29 * 100
    if not number.is_integer():
        raise InputError(f"outliers must be a whole number of rows, or a share below 1, not {shown(value)}")
    if number >= n_rows:
        raise InputError(f"outliers is {number:.0f}, which leaves none of the {n_rows:,} rows to cluster")
    return int(number)


def _one_each(name: str, value: Any, count: int, noun: str, dropped: Ints, first_kept: int) -> float | Floats:
    """A dropped row gets the value of the row whose numbers it holds."""
    if is_number(value):
        return _amount(name, value)
    values = float_array(value, source := Source(name))
    if values.shape not in ((count,), (count, 1)):
        raise InputError(
            f"{name} needs one number, or one for each of the {counted(count, noun)}, not the shape {values.shape}"
        )
    values = values.reshape(count)
    if len(dropped):
        values[dropped] = values[first_kept]
    check_range(values, source, "value", 0, LARGEST_VALUE)
    return values
