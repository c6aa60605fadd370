"""Algorithm 4 on stored pairs, solved by HiGHS. Its duals are only ever used as multipliers to bound with."""

import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np

from certify_lp.lagrangian.formulation import Lp, location_lp
from certify_lp.lagrangian.pdhg import Iterate
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.problem import NO_TERMS, States, Terms
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline, OutOfTime

_POLL_SECONDS = 0.05
_MOST_PRESOLVED = 200_000  # Presolve gains nothing on these LPs, and on more pairs it overruns a deadline.


def solve_with_highs(
    rows: Rows, states: States, k: int, typical_cost: float, terms: Terms = NO_TERMS
) -> Iterate:
    """The clients' duals and the openings. Each client may also be served at its cap."""
    return lp_solution(rows, states, k, typical_cost, terms, Deadline())[0]


def lp_solution(
    rows: Rows, states: States, k: int, typical_cost: float, terms: Terms, deadline: Deadline
) -> tuple[Iterate, Floats]:
    """The same, and the share of each client that is served at its cap. Raises OutOfTime."""
    lp = location_lp(rows, states, k, terms)
    values, duals = solved(lp, typical_cost, deadline)
    openings, capped, exits = (np.clip(values[lp.variables[name].span], 0, 1) for name in "yuo")
    return Iterate(np.clip(duals[lp.rows["serve"].span], 0, rows.cap), openings, exits=exits), capped


def solved(model: Lp, typical_cost: float, deadline: Deadline) -> tuple[Floats, Floats]:
    """The variables' values and the rows' duals. Raises OutOfTime."""
    import highspy

    unit, matrix = 2.0 ** (math.frexp(typical_cost)[1] - 8), model.matrix  # HiGHS's tolerances are absolute
    lp = highspy.HighsLp()
    lp.num_row_, lp.num_col_ = matrix.shape
    lp.col_cost_ = np.minimum(model.costs / unit, 1e15)
    lp.col_lower_, lp.col_upper_ = model.lowest, model.highest
    lp.row_lower_, lp.row_upper_ = model.row_lowest, model.row_highest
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
