"""The problem as a model for other solvers and for users' own side constraints."""

from pathlib import Path
from typing import Any, Unpack

import numpy as np

from certify.errors import InputError
from certify.files import FilePath, check_writable, writing
from certify.problem.conditions import unit_penalty
from certify.problem.instance import Objective
from certify.problem.keywords import ProblemKeywords
from certify.problem.validation import checked_k
from certify.readers import read_discrete
from certify.reporting.fractional import model_key
from certify.reporting.outputs.delimited import as_delimited
from certify.reporting.rows import in_users_kind
from certify.solver.conditions import loads_of, terms_of
from certify.solver.presolve import unit_costs
from certify_lp.costs.coverage import CoverageCosts
from certify_lp.lagrangian.pulp_model import build_model, write_model
from certify_lp.problem import LocationProblem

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
    model.key.csv.
    """
    if path is not None:
        check_writable(path)
        if Path(path).suffix.lower() not in (".lp", ".mps"):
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
    candidates = np.arange(instance.n_candidates)
    costs, terms = unit_costs(instance, candidates), terms_of(instance, candidates, instance.n_clients)
    if instance.objective is Objective.COVERAGE:
        costs = CoverageCosts(costs)
    loads = loads_of(instance, np.arange(instance.n_clients), candidates)
    problem = LocationProblem(costs, k, instance.fixed, terms=terms, loads=loads)
    model = build_model(problem, instance.weights, integer, unit_penalty(instance))
    key = model_key([variable.name for variable in model.variables()], instance)
    model.key = in_users_kind(key, instance)
    if path is not None:
        with writing(key_path(path)) as key_scratch, writing(path) as scratch:
            write_model(model, scratch)
            key_scratch.write_bytes(as_delimited(key.get_columns(), instance))
    return model


def key_path(path: FilePath) -> Path:
    return Path(path).with_suffix(".key.csv")
