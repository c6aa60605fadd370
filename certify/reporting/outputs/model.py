"""The problem as a model for other solvers and for users' own side constraints."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from certify.errors import InputError
from certify.files import FilePath, check_writable, writing
from certify.problem.conditions import unit_penalty
from certify.problem.instance import Instance, Objective
from certify.problem.keywords import ProblemKeywords
from certify.problem.validation import checked_k
from certify.readers import read_discrete
from certify.readers.tables.forks import refuse_broken_fork
from certify.reporting.fractional import model_key
from certify.reporting.outputs.delimited import as_delimited
from certify.reporting.outputs.model_files import FORMATS
from certify.reporting.rows import in_users_kind
from certify.solver.conditions import loads_of, terms_of
from certify.solver.presolve import unit_costs
from certify_lp.costs.coverage import CoverageCosts
from certify_lp.lagrangian.formulation import Block, Lp, location_lp
from certify_lp.lagrangian.pulp_model import deferred_model
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.problem import LocationProblem
from certify_lp.runtime.arrays import Ints

MOST_PAIRS = 2_500_000
"""PuLP takes more than a kilobyte for each."""


def export(
    data: Any,
    k: int | None = None,
    path: FilePath | None = None,
    integer: bool = False,
    **keywords: Unpack[ProblemKeywords],
) -> Any:
    """The LP relaxation, or the integer programme, as a `pulp.LpProblem`; also as an .lp or .mps file.

    `y_j` opens candidate j, and `x_i_j` is the share of client i that it serves, by the user's indices. With a
    penalty, `u_i` is the share that is left out, and with outliers `o_i` says whether the client is one.
    The model's `key` is a table of each variable's client and candidate by name. For model.lp it is also written to
    model.key.csv. PuLP's own objects are made when the model is first used, which takes far longer than the files.
    """
    if path is not None:
        check_writable(path)
        if Path(path).suffix.lower() not in FORMATS:
            raise InputError(f"{path}: a model is written as .lp or .mps")
    instance = read_discrete(data, "export", **keywords)
    k = checked_k(instance, k)
    if path is not None:
        for each in (path, key_path(path)):
            check_writable(each, *instance.source.files)
    pairs = getattr(instance.matrix, "nnz", instance.n_clients * instance.n_candidates)
    if pairs > MOST_PAIRS:
        raise InputError(
            f"the model would have {pairs:,} client-candidate pairs; the limit is {MOST_PAIRS:,}"
        )
    refuse_broken_fork()
    clients = np.flatnonzero(instance.weights > 0)
    lp = _programme(instance, k, clients, integer)
    variables = _indexed(lp.variables, clients)
    names, key = variables["name"], model_key(variables, instance)

    def row_names() -> pl.Series:
        return _indexed(lp.rows, clients)["name"]

    if path is not None:
        with writing(key_path(path)) as key_scratch, writing(path) as scratch, scratch.open("wb") as file:
            file.writelines(FORMATS[Path(path).suffix.lower()](lp, names, row_names()))
            key_scratch.write_bytes(as_delimited(key.get_columns(), instance))
    return deferred_model(lp, lambda: (names.to_list(), row_names().to_list()), in_users_kind(key, instance))


def _programme(instance: Instance, k: int, clients: Ints, integer: bool) -> Lp:
    """For these clients alone, and without the pairs that can't serve."""
    candidates, weights, penalty = np.arange(instance.n_candidates), instance.weights, unit_penalty(instance)
    costs, terms = unit_costs(instance, candidates), terms_of(instance, candidates, instance.n_clients)
    if instance.objective is Objective.COVERAGE:
        costs = CoverageCosts(costs)
    loads = loads_of(instance, np.arange(instance.n_clients), candidates)
    problem = LocationProblem(costs, k, instance.fixed, terms=terms, loads=loads)
    start, end, client, cost = costs.gather(np.where(weights > 0, np.inf, -1.0), candidates)
    order = np.argsort(client, kind="stable")
    pairs = Rows(
        np.searchsorted(client[order], np.append(clients, len(weights))).astype(np.uint32),
        np.repeat(candidates.astype(np.uint32), end - start)[order],
        (cost * weights[client])[order],
        (penalty or 0.0) * weights[clients],
    )
    loads = loads and loads.of(clients, candidates)
    lp = location_lp(
        pairs, problem.root_states(), k, terms, loads, penalty is not None, problem.opens_exactly_k
    )
    is_whole = lp.is_whole & bool(integer)
    return lp._replace(is_whole=is_whole, highest=np.where(is_whole, 1.0, lp.highest))


def _indexed(blocks: Mapping[str, Block], clients: Ints) -> pl.DataFrame:
    """Names such as x_3_7, with the user's indices in them. So no user's text reaches a model."""
    frames = []
    for kind, (span, client, candidate) in blocks.items():
        indices = {"client_index": None if client is None else clients[client], "candidate_index": candidate}
        frame = pl.DataFrame(
            [
                pl.repeat(None, span.stop - span.start, dtype=pl.Int64, eager=True).alias(title)
                if values is None
                else pl.Series(title, values, pl.Int64)
                for title, values in indices.items()
            ]
        )
        frames.append(
            frame.with_columns(name=pl.concat_str(pl.lit(kind), *indices, separator="_", ignore_nulls=True))
        )
    return pl.concat(frames, rechunk=True)


def key_path(path: FilePath) -> Path:
    return Path(path).with_suffix(".key.csv")
