"""Algorithm 4 on stored pairs, solved by HiGHS. Its duals are only ever used as multipliers to bound with."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from certify_lp.lagrangian.pdhg import Iterate
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.problem import CLOSED, NO_TERMS, OPEN, States, Terms
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline, OutOfTime

_POLL_SECONDS = 0.05
_MOST_PRESOLVED = 200_000  # Presolve gains nothing on these LPs, and on more pairs it overruns a deadline.


class Lp(NamedTuple):
    matrix: Any
    """Sparse, by columns."""
    costs: Floats
    lowest: Floats
    highest: Floats
    row_lowest: Floats
    row_highest: Floats


def solve_with_highs(
    rows: Rows, states: States, k: int, typical_cost: float, terms: Terms = NO_TERMS
) -> Iterate:
    """The clients' duals and the openings. Each client may also be served at its cap."""
    return lp_solution(rows, states, k, typical_cost, terms, Deadline())[0]


def lp_solution(
    rows: Rows, states: States, k: int, typical_cost: float, terms: Terms, deadline: Deadline
) -> tuple[Iterate, Floats]:
    """The same, and the share of each client that is served at its cap. Raises OutOfTime."""
    lp, (n, m, n_pairs) = location_lp(rows, states, k, terms), (len(rows.cap), len(states), len(rows.cost))
    values, duals = solved(lp, typical_cost, deadline)
    shares = np.clip(values[n_pairs:], 0, 1)
    return Iterate(np.clip(duals[:n], 0, rows.cap), shares[:m], exits=shares[m + n :]), shares[m : m + n]


def location_lp(rows: Rows, states: States, k: int, terms: Terms) -> Lp:
    """The variables are x, y, the shares that are served at a cap, and those that are outliers.

    The rows are one for each client, one for each pair, and those that count centres and outliers.
    """
    from scipy import sparse

    n, m, n_pairs = len(rows.cap), len(states), len(rows.cost)
    pairs = np.arange(n_pairs)
    serves = sparse.csr_array((np.ones(n_pairs), pairs, rows.start), (n, n_pairs))
    uses = sparse.coo_array((-np.ones(n_pairs), (pairs, rows.site)), (n_pairs, m))
    n_exits = n if terms.outliers else 0
    opening = terms.opening if terms.has_opening else np.zeros(m)
    blocks = [
        [serves, None, sparse.eye_array(n), sparse.eye_array(n, n_exits)],
        [sparse.eye_array(n_pairs), uses, None, None],
        [None, np.ones((1, m)), None, None],
        [None, None, None, sparse.coo_array(np.ones((1, n_exits)))],
    ]
    return Lp(
        sparse.block_array(blocks, format="csc"),
        np.concatenate([rows.cost, opening, rows.cap, np.zeros(n_exits)]),
        np.concatenate([np.zeros(n_pairs), states == OPEN, np.zeros(n + n_exits)]),
        np.concatenate([np.full(n_pairs, np.inf), states != CLOSED, np.full(n + n_exits, np.inf)]),
        np.append(np.ones(n), np.full(n_pairs + 2, -np.inf)),
        np.concatenate([np.ones(n), np.zeros(n_pairs), [k, terms.outliers]]),
    )


def solved(model: Lp, typical_cost: float, deadline: Deadline) -> tuple[Floats, Floats]:
    """The variables' values and the rows' duals. Raises OutOfTime."""
    import highspy

    unit, matrix = 2.0 ** (math.frexp(typical_cost)[1] - 8), model.matrix  # HiGHS's tolerances are absolute
    lp = highspy.HighsLp()
    lp.num_row_, lp.num_col_ = matrix.shape
    lp.col_cost_ = np.minimum(model.costs / unit, 1e15)
    lp.col_lower_, lp.col_upper_, lp.row_lower_, lp.row_upper_ = model[2:]
    lp.a_matrix_.start_, lp.a_matrix_.index_, lp.a_matrix_.value_ = matrix.indptr, matrix.indices, matrix.data
    solver = highspy.Highs()
    solver.silent()
    solver.setOptionValue("time_limit", deadline.remaining + _POLL_SECONDS)  # Its presolve heeds only this.
    if matrix.shape[1] > _MOST_PRESOLVED:
        solver.setOptionValue("presolve", "off")
    solver.passModel(lp)
    _run(solver, deadline)
    if solver.getModelStatus() == highspy.HighsModelStatus.kTimeLimit:
        raise OutOfTime
    solution = solver.getSolution()
    if not (solution.dual_valid and solution.value_valid):
        raise RuntimeError(f"HiGHS ended with {solver.modelStatusToString(solver.getModelStatus())}")
    return np.array(solution.col_value), np.array(solution.row_dual) * unit


def _run(solver: Any, deadline: Deadline) -> None:
    """On a thread of its own, so that Ctrl-C gets through. highspy's way allows one solver at a time."""
    solver.HandleUserInterrupt = True
    reset_workers = (
        getattr(solver, "resetThreadScheduler", None) or solver.resetGlobalScheduler
    )  # its old name
    with ThreadPoolExecutor(1) as thread:
        try:
            running = thread.submit(solver.run)
            while True:
                with suppress(TimeoutError):
                    running.result(_POLL_SECONDS)
                    return
                deadline.check()
        finally:
            solver.cancelSolve()
            # On Windows, a thread that ends before its HiGHS workers can deadlock.
            thread.submit(reset_workers, False)
