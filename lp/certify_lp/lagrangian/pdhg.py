"""The LP over stored pairs, by restarted PDHG with an adaptive primal weight, as in PDLP (Applegate et al.)."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from certify_lp.bracket import Goal
from certify_lp.geometry.counts import Sizes
from certify_lp.lagrangian import pdhg_kernels as pdhg_kernels
from certify_lp.lagrangian.pdhg_kernels import SideConstraints
from certify_lp.lagrangian.row_kernels import Rows
from certify_lp.problem import CLOSED, NO_TERMS, OPEN, States, Terms
from certify_lp.runtime.arrays import Floats, Ints, dearest, sum_without_greatest
from certify_lp.runtime.deadline import Deadline

NO_CONSTRAINTS = SideConstraints(np.zeros(1, np.uint32), np.empty(0, np.uint32), np.empty(0), np.empty(0))


class PdhgParams(NamedTuple):
    shortest_restart: int = 20  # In fewer steps, choosing the core would cost more than the steps do.
    longest_restart: int = 400  # Over more, the core goes stale.
    restart_growth: int = 9  # A restart lasts this fraction of the steps so far, as late progress is slower.
    work_per_restart: int = 100_000_000  # About 0.1 s, so that deadlines and Ctrl-C are noticed.
    first_primal_weight: float = 0.1  # Multipliers start nearer to their optimum than openings do.
    smoothing: float = 0.2  # One restart's ratio of movements is noisy, so the weight follows it slowly.
    patience: int = 4  # A solve that looks set to reach its cutoff may take this many times its steps.
    spare_exits: int = (
        10  # The core has twice the outliers' exits and these, since others may take their place.
    )


PARAMS = PdhgParams()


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
    terms: Terms = NO_TERMS

    def with_terms(self, terms: Terms, owners: Ints | None = None, n_helpers: int = 0) -> "Model":
        """For outliers, each row gets the exit of the client that owns it. Exits come after the helpers."""
        if not terms.outliers:
            return self._replace(terms=terms)
        start, site, cost, cap = self.rows
        exits = self.n_counted + n_helpers + (np.arange(len(cap)) if owners is None else owners)
        heads, moved = start[:-1].astype(np.int64), (start + np.arange(len(start))).astype(np.uint32)
        rows = Rows(moved, np.insert(site, heads, exits), np.insert(cost, heads, 0.0), cap)
        return self._replace(rows=rows, terms=terms)


class Iterate(NamedTuple):
    """A place to start from."""

    duals: Floats
    openings: Floats
    primal_weight: float = PARAMS.first_primal_weight
    """The size of the dual steps relative to the primal ones."""
    exits: Floats = np.empty(0)
    """Where there are outliers, the share of each client that is one."""


class Pdhg:
    """Each restart works on a small core of the variables, and then appraises the result on all of them."""

    sizes: Sizes | None = None
    bonus = 0.0
    """These two are those of `TolledPdhg`."""
    greatest_weight = 1e3

    def __init__(self, model: Model, states: States, start: Iterate, iterations: int = 0) -> None:
        self.model, self.states, self.iterations = model, states, iterations
        self.duals, self.primal_weight = start.duals.copy(), start.primal_weight
        clients = self.duals[: len(model.rows.cap)]
        np.minimum(clients, model.rows.cap, out=clients)
        self.variables = np.where(states == CLOSED, 0.0, np.where(states == OPEN, 1.0, start.openings))
        """The openings, and then the exits."""
        self._all_states = states
        if model.terms.outliers:
            self.variables = np.append(self.variables, start.exits)
            self._all_states = np.append(states, np.zeros(len(start.exits), np.int8))
        self._rho = np.empty(len(self.variables))
        self.openings, self.exits = self.variables[: len(states)], self.variables[len(states) :]
        self.savings = self._rho[: len(states)]
        self._slots = model.k - int(np.count_nonzero(states == OPEN))
        self._least_load = float(model.scale.min())
        self.best, self.best_duals = -math.inf, self.duals
        """The highest dual value so far, which is an estimate until it has been valued."""
        self.evaluate()
        self.primal = math.inf
        """The cost of `openings`; with constraints, an estimate."""

    @property
    def iterate(self) -> Iterate:
        return Iterate(self.duals, self.openings, self.primal_weight, self.exits)

    def run(self, steps: int, deadline: Deadline, until: Callable[[], bool] = bool) -> None:
        """Restart for about this many more steps, or `until` that is true after a restart."""
        last = self.iterations + steps
        while self.iterations < last and not deadline.expired:
            self.restart()
            if until():
                return

    def solve(
        self, goal: Goal, precision: float, least: int, most: int, patience: int = PARAMS.patience
    ) -> None:
        """Go on until the cutoff is reached, or is out of reach by more than the error over `precision`.

        That takes `least` to `most` steps, or some more while reaching the cutoff looks likely.
        """
        first, cutoff = self.iterations, goal.cutoff

        def is_decided() -> bool:
            done, out_of_reach = self.iterations - first, cutoff - self.primal
            is_known = done >= least and self.primal - self.best < precision * out_of_reach
            return self.best >= cutoff or is_known or (done >= most and (not precision or out_of_reach > 0))

        if self.best < cutoff:
            self.run(most * patience, goal.deadline, is_decided)

    def restart(self) -> None:
        rows, constraints, scale, n_counted, k, repeats, terms = self.model
        core = pdhg_kernels.choose_core(self.states, n_counted, self.openings, self.savings)
        first_exit, n_sites = len(core), len(core) - (len(self.states) - n_counted)
        if terms.outliers:
            likely = dearest(self._rho[len(self.states) :], 2 * terms.outliers + PARAMS.spare_exits)
            core = np.append(core, len(self.states) + np.union1d(np.flatnonzero(self.exits), likely))
        small, few, kept, step, load = pdhg_kernels.restrict(
            rows, constraints, self._all_states, core, self.duals, scale
        )
        affordable = 5 + PARAMS.work_per_restart // (len(small.cost) + 8 * len(kept) + 1)
        length = max(PARAMS.shortest_restart, self.iterations // PARAMS.restart_growth)
        length = min(length, PARAMS.longest_restart, affordable)
        (duals, dual_step), openings = self._core_duals(kept, step, core[:n_sites]), self.variables[core]
        ratio = pdhg_kernels.iterate(
            small,
            few,
            duals,
            dual_step,
            openings,
            1 / (self.primal_weight * np.maximum(load, self._least_load)),
            self._rho[core],
            n_sites,
            self._slots,
            float(k) if repeats else 1.0,
            self.price,
            terms.of(core[:n_sites]).opening,
            first_exit,
            terms.outliers,
            self._exit_price,
            length,
            self.sizes,
            self.bonus,
        )
        self._keep_duals(kept, core[:n_sites], duals)
        self.variables[core] = openings
        self.iterations += length
        self.primal_weight = min(
            max(self.primal_weight * min(max(ratio, 0.1), 10) ** PARAMS.smoothing, 1e-7), self.greatest_weight
        )
        self.evaluate()

    def _core_duals(self, kept: Ints, step: Floats, sites: Ints) -> tuple[Floats, Floats]:
        return self.duals[kept], step * self.primal_weight

    def _keep_duals(self, kept: Ints, sites: Ints, duals: Floats) -> None:
        self.duals[kept] = duals

    def evaluate(self) -> None:
        rows, constraints, _, n_counted, k, repeats, terms = self.model
        self.dual, self.primal, self.price, self._exit_price = pdhg_kernels.evaluate(
            rows, constraints, self.states, n_counted, k, *terms, self.duals, self.variables, self._rho
        )
        if repeats:
            self.price = float(self.savings.max())
            clients, others = self.duals[: len(rows.cap)], self.duals[len(rows.cap) :]
            self.dual = (
                sum_without_greatest(clients, terms.outliers)
                + float(others @ constraints.need)
                - k * self.price
            )
        if self.dual > self.best:
            self.best, self.best_duals = self.dual, self.duals.copy()
