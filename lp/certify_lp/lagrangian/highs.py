"""Algorithm 4 on stored pairs, solved by HiGHS. Its answer is only ever used as a place to start."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from certify_lp.lagrangian.pdhg import Iterate
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.problem import CLOSED, OPEN, States


def solve_with_highs(rows: Rows, states: States, k: int, typical_cost: float) -> Iterate:
    """The clients' duals and the openings. Each client may also be served at its cap."""
    import highspy
    from scipy import sparse

    n, m, n_pairs = len(rows.cap), len(states), len(rows.cost)
    pairs = np.arange(n_pairs)
    serves = sparse.csr_array((np.ones(n_pairs), pairs, rows.start), (n, n_pairs))
    uses = sparse.coo_array((-np.ones(n_pairs), (pairs, rows.site)), (n_pairs, m))
    # The variables are x, y, and the shares that are served at a cap.
    matrix = sparse.block_array(
        [
            [serves, None, sparse.eye_array(n)],
            [sparse.eye_array(n_pairs), uses, None],
            [None, np.ones((1, m)), None],
        ],
        format="csc",
    )
    unit = 2.0 ** (math.frexp(typical_cost)[1] - 8)  # HiGHS's tolerances are absolute
    lp = highspy.HighsLp()
    lp.num_row_, lp.num_col_ = matrix.shape
    lp.col_cost_ = np.minimum(np.concatenate([rows.cost, np.zeros(m), rows.cap]) / unit, 1e15)
    lp.col_lower_ = np.concatenate([np.zeros(n_pairs), states == OPEN, np.zeros(n)])
    lp.col_upper_ = np.concatenate([np.full(n_pairs, np.inf), states != CLOSED, np.full(n, np.inf)])
    lp.row_lower_ = np.append(np.ones(n), np.full(n_pairs + 1, -np.inf))
    lp.row_upper_ = np.concatenate([np.ones(n), np.zeros(n_pairs), [k]])
    lp.a_matrix_.start_, lp.a_matrix_.index_, lp.a_matrix_.value_ = matrix.indptr, matrix.indices, matrix.data
    solver = highspy.Highs()
    solver.silent()
    solver.passModel(lp)
    _run(solver)
    solution = solver.getSolution()
    if not (solution.dual_valid and solution.value_valid):
        raise RuntimeError(f"HiGHS ended with {solver.modelStatusToString(solver.getModelStatus())}")
    duals = np.clip(np.array(solution.row_dual[:n]) * unit, 0, rows.cap)
    return Iterate(duals, np.clip(solution.col_value[n_pairs : n_pairs + m], 0, 1))


def _run(solver: Any) -> None:
    """On a thread of its own, so that Ctrl-C gets through. highspy's way allows one solver at a time."""
    solver.HandleUserInterrupt = True
    reset_workers = (
        getattr(solver, "resetThreadScheduler", None) or solver.resetGlobalScheduler
    )  # its old name
    with ThreadPoolExecutor(1) as thread:
        try:
            thread.submit(solver.run).result()
        finally:
            solver.cancelSolve()
            # On Windows, a thread that ends before its HiGHS workers can deadlock.
            thread.submit(reset_workers, False)
