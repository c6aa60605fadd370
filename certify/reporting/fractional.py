"""The LP's variables by name: the values of a relaxation, and the key to an exported model."""

from typing import Any

import numpy as np
import polars as pl

from certify.errors import InputError
from certify.problem.conditions import has_loads, unit_penalty
from certify.problem.instance import Instance, Objective
from certify.readers.tables.forks import refuse_broken_fork
from certify.reporting.rows import candidate_column, identifiers, in_users_kind
from certify.results.relaxation import IntegralityGap, Relaxation
from certify.solver.presolve import unit_costs
from certify_lp.runtime.arrays import Floats, Ints

_LEAST = 1e-7  # A smaller opening or share is the solver's rounding of 0.


def fractional_solution(result: Relaxation | IntegralityGap) -> Any:
    """A table of the LP's variables that aren't 0, and of all its duals, each with its client and candidate.

    `variable` is "y" for an opening, "x" for the share of a client that a candidate serves, and "dual".
    """
    relaxation = result.relaxation if isinstance(result, IntegralityGap) else result
    if not isinstance(relaxation, Relaxation):
        raise InputError(f"fractional_solution takes the result of relaxation(), not {type(result).__name__}")
    return in_users_kind(solution_frame(relaxation), relaxation.instance)


def solution_frame(relaxation: Relaxation) -> pl.DataFrame:
    refuse_broken_fork()
    instance, opened = relaxation.instance, np.flatnonzero(relaxation.y > _LEAST)
    parts = [_rows("y", None, opened, relaxation.y[opened])]
    if len(opened) and not has_loads(instance):  # With loads, the openings don't determine the shares.
        parts.append(_rows("x", *_shares(relaxation, opened)))
    if relaxation.duals is not None:
        parts.append(_rows("dual", np.arange(instance.n_clients), None, relaxation.duals))
    return _named(pl.concat(parts), instance).select(
        "variable", "client", "candidate", "value", pl.col("^.*_index$")
    )


def model_key(variables: pl.DataFrame, instance: Instance) -> pl.DataFrame:
    """For each variable of an exported model, its client and its candidate."""
    frame = variables.rename({"name": "variable"}).sort("client_index", "candidate_index", "variable")
    return _named(frame, instance).select("variable", "client", "candidate", pl.col("^.*_index$"))


def _named(frame: pl.DataFrame, instance: Instance) -> pl.DataFrame:
    return frame.with_columns(
        client=identifiers(instance).gather(frame["client_index"]),
        candidate=candidate_column(instance).gather(frame["candidate_index"]),
    )


def _rows(variable: str, clients: Ints | None, candidates: Ints | None, values: Floats) -> pl.DataFrame:
    return pl.DataFrame({"value": values}).with_columns(
        variable=pl.lit(variable),
        client_index=pl.lit(None if clients is None else pl.Series(clients), pl.Int64),
        candidate_index=pl.lit(None if candidates is None else pl.Series(candidates), pl.Int64),
    )


def _shares(relaxation: Relaxation, opened: Ints) -> tuple[Ints, Ints, Floats]:
    """Given the openings, each client is best served by its nearest candidates, as far as each is open."""
    instance, penalty = relaxation.instance, unit_penalty(relaxation.instance)
    costs, everyone = unit_costs(instance, opened), np.arange(len(opened))
    is_coverage, weights = instance.objective is Objective.COVERAGE, instance.weights
    radius = np.inf if penalty is None or is_coverage else np.nextafter(penalty, np.inf)
    pairs = costs.gather(np.where(weights > 0, radius, -1.0), everyone)
    order = np.lexsort((pairs.cost, pairs.client))
    clients, sites = pairs.client[order].astype(np.int64), np.repeat(opened, pairs.end - pairs.start)[order]
    openings = pl.DataFrame({"client": clients, "y": relaxation.y[sites]})
    before = openings.select(pl.col("y").cum_sum().over("client") - pl.col("y")).to_series().to_numpy()
    shares = np.clip(1 - before, 0, relaxation.y[sites])
    if outliers := instance.conditions.get("outliers", 0):
        # The outliers are the dearest parts of the clients, be they served or left to their penalties.
        rests = np.where(weights > 0, 1 - np.bincount(clients, shares, len(weights)), 0)
        prices = pairs.cost[order] * weights[clients] * (not is_coverage)
        prices = np.append(prices, np.full(len(weights), np.inf) if penalty is None else penalty * weights)
        parts, dearest = np.append(shares, rests), np.argsort(-prices, kind="stable")
        parts[dearest] = np.clip(parts[dearest].cumsum() - outliers, 0, parts[dearest])
        shares = parts[: len(shares)]
    used = shares > _LEAST
    return clients[used], sites[used], shares[used]
