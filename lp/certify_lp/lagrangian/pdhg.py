"""The LP over stored pairs, and the restarts that solve it."""

import math
from typing import NamedTuple

import numpy as np

from certify_lp.bracket import Goal
from certify_lp.lagrangian import pdhg_kernels as pdhg_kernels
from certify_lp.lagrangian.bound import CLOSED, OPEN, States
from certify_lp.lagrangian.pdhg_kernels import SideConstraints
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.runtime.arrays import Floats

NO_CONSTRAINTS = SideConstraints(np.zeros(1, np.uint32), np.empty(0, np.uint32), np.empty(0), np.empty(0))

_WORK_PER_RESTART = 100_000_000


class Model(NamedTuple):
    rows: Rows
    constraints: SideConstraints
    scale: Floats
    """For each client and then each line, the positive size that its dual is expected to have."""
    n_counted: int
    """The variables that are candidates. Later ones are helpers, which don't count toward k."""
    k: int
    repeats: bool = False
    """Whether a candidate may open more than once, which makes the dual Σλ − k·max ρ."""


class Iterate(NamedTuple):
    """A place to start from."""

    duals: Floats
    openings: Floats
    primal_weight: float = 0.1
    """The size of the dual steps relative to the primal ones."""


class Pdhg:
    """Each restart works on a small core of the variables, and then appraises the result on all of them."""

    def __init__(self, model: Model, states: States, start: Iterate, iterations: int = 0) -> None:
        self.model, self.states, self.iterations = model, states, iterations
        self.duals, self.primal_weight = start.duals.copy(), start.primal_weight
        clients = self.duals[: len(model.rows.cap)]
        np.minimum(clients, model.rows.cap, out=clients)
        self.openings = np.where(states == CLOSED, 0.0, np.where(states == OPEN, 1.0, start.openings))
        self.savings = np.empty(len(states))
        self._slots = model.k - int(np.count_nonzero(states == OPEN))
        self._least_load = float(model.scale.min())
        self.best, self.best_duals = -math.inf, self.duals
        """The highest dual value so far, which is an estimate until it has been valued."""
        self.evaluate()
        self.primal = math.inf
        """The cost of `openings`; with constraints, an estimate."""

    @property
    def iterate(self) -> Iterate:
        return Iterate(self.duals, self.openings, self.primal_weight)

    def solve(self, goal: Goal, precision: float, least: int, most: int) -> None:
        """Go on until the cutoff is reached, or is out of reach by more than the error over `precision`.

        That takes `least` to `most` iterations, or some more while reaching the cutoff looks likely.
        """
        first = self.iterations
        while self.best < goal.cutoff and not goal.deadline.expired:
            done, out_of_reach = self.iterations - first, goal.cutoff - self.primal
            is_known = done >= least and self.primal - self.best < precision * out_of_reach
            if is_known or done >= most * (4 if precision and out_of_reach <= 0 else 1):
                return
            self.restart()

    def restart(self) -> None:
        rows, constraints, scale, n_counted, k, repeats = self.model
        core = pdhg_kernels.choose_core(self.states, n_counted, self.openings, self.savings)
        small, few, kept, step, load = pdhg_kernels.restrict(
            rows, constraints, self.states, core, self.duals, scale
        )
        affordable = 5 + _WORK_PER_RESTART // (len(small.cost) + 8 * len(kept) + 1)
        length = min(max(20, self.iterations // 9), 400, affordable)
        duals, openings = self.duals[kept], self.openings[core]
        ratio = pdhg_kernels.iterate(
            small,
            few,
            duals,
            step * self.primal_weight,
            openings,
            1 / (self.primal_weight * np.maximum(load, self._least_load)),
            self.savings[core],
            len(core) - (len(self.states) - n_counted),
            self._slots,
            float(k) if repeats else 1.0,
            self.price,
            length,
        )
        self.duals[kept], self.openings[core] = duals, openings
        self.iterations += length
        self.primal_weight = min(max(self.primal_weight * min(max(ratio, 0.1), 10) ** 0.2, 1e-7), 1e3)
        self.evaluate()

    def evaluate(self) -> None:
        rows, constraints, _, n_counted, k, repeats = self.model
        self.dual, self.primal, self.price = pdhg_kernels.evaluate(
            rows, constraints, self.states, n_counted, k, self.duals, self.openings, self.savings
        )
        if repeats:
            self.price = float(self.savings.max())
            self.dual = float(self.duals.sum()) - k * self.price
        if self.dual > self.best:
            self.best, self.best_duals = self.dual, self.duals.copy()
