"""Simulated annealing on the candidates that the LP favours, for networks.

Their rough distances leave the LP fractional everywhere, and swaps from its rounding end in poor local optima.
Each run wins in some regions and loses in others, so it is crossed with the best solution.
"""

from typing import NamedTuple

import numpy as np

from certify.solver.discrete import swap_kernels
from certify.solver.discrete.rounding import GuidedSearch
from certify.solver.discrete.swaps import descend, improved, nothing_open
from certify_lp.branch_and_cut.cuts.cut_lp import CutLp
from certify_lp.branch_and_cut.diving import crossover
from certify_lp.branch_and_cut.heuristic import Stored
from certify_lp.costs.base import packed
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.lagrangian.pdhg import Pdhg
from certify_lp.lagrangian.rows import safe_rows
from certify_lp.lagrangian.working_set import MOST_PAIRS
from certify_lp.runtime.arrays import Ints, dearest
from certify_lp.runtime.threads import parallel_map
from certify_lp.stages import logged


class AnnealingParams(NamedTuple):
    stored_per_centre: int = 12  # The candidates that save most; optimal centres are nearly all among them.
    least_stored: int = 300  # With few centres, each has more candidates that are about as good.
    reach: float = 2.0  # In the ascent's room. Good solutions have hardly a client that pays more.
    heats: tuple[float, ...] = (0.01, 0.025)  # Of a cluster's cost: to mend a few clusters, or to melt many.
    coldest: float = 0.002  # Below it, a descent does the same.
    sweeps: int = 150  # Several short runs and their crossovers beat one long run.
    sweeps_per_call: int = 5  # So that deadlines and Ctrl-C are noticed.
    patience: int = 3  # Generations in a row without a gain that counts,
    least_gain: float = 0.02  # which is this share of what the bound still misses.
    last_effort: int = 5  # Where nothing else can narrow the gap, it waits so many times as long for less.


PARAMS = AnnealingParams()


def anneal(ascent: Ascent, search: GuidedSearch, rng: np.random.Generator, is_last: bool = False) -> None:
    """Offer ever better solutions to the search, until that stops paying. `is_last` if no tree can follow."""
    bracket, idle, effort = search.bracket, 0, PARAMS.last_effort if is_last else 1
    if bracket.done:
        return
    with logged("annealing", bracket) as stage:
        while idle < PARAMS.patience * effort and not bracket.done:
            before, generation = bracket.target, _Generation(ascent, search)
            for found in parallel_map(generation.run, [(heat, rng.spawn(1)[0]) for heat in PARAMS.heats]):
                best = search.best
                search.offer(found)
                search.offer(generation.crossed(found, best))
            assert bracket.solution is not None
            if bracket.target < before and not bracket.done:
                search.keep(improved(search.problem, bracket.solution, ascent.working, bracket.deadline))
            is_gain = before - bracket.target > PARAMS.least_gain / effort * (before - bracket.lower)
            idle = 0 if is_gain else idle + 1
            stage.work["runs"] += len(PARAMS.heats)


class _Generation:
    """Runs from the best solution so far."""

    def __init__(self, ascent: Ascent, search: GuidedSearch) -> None:
        problem, best, root = search.problem, search.bracket.solution, ascent.best
        assert best is not None
        assert root is not None
        self._ascent, self._search, self._problem = ascent, search, problem
        self._cluster_cost = best.cost / max(len(best.centres), 1)
        count = max(PARAMS.stored_per_centre * len(best.centres), PARAMS.least_stored)
        count = min(count, 1 + MOST_PAIRS * len(best.centres) // (8 * problem.costs.n_clients))
        favoured = np.union1d(dearest(root.savings, count), np.flatnonzero(ascent.iterate.openings > 0))
        candidates = np.union1d(favoured, best.centres)
        caps = np.maximum(root.multipliers.values + PARAMS.reach * ascent.room, best.nearest.first)
        caps = np.minimum(caps, problem.costs.ceiling)
        if problem.terms.outliers:
            caps = np.minimum(caps, problem.terms.threshold(best.nearest.first))
        self.stored = Stored(
            candidates, problem.costs.gather(caps, candidates, search.bracket.deadline), caps
        )
        self._terms, self._start = problem.terms.of(candidates), np.searchsorted(candidates, best.centres)

    def run(self, task: tuple[float, np.random.Generator]) -> Ints:
        (heat, rng), (candidates, columns, caps), n_fixed = task, self.stored, self._problem.n_fixed
        centres, order = self._start.copy(), rng.permutation(len(candidates))
        opening = self._terms.opening if self._terms.has_opening else np.zeros(len(order))
        service, chains = nothing_open(columns, caps, len(centres), n_fixed)
        swap_kernels.open_all(*columns, caps, opening, centres, service, chains)
        turns = np.tile(order, PARAMS.sweeps_per_call)
        for level in np.geomspace(heat, PARAMS.coldest, PARAMS.sweeps // PARAMS.sweeps_per_call):
            if self._search.bracket.deadline.expired:
                break
            allowances = level * self._cluster_cost * rng.exponential(size=len(turns))
            swap_kernels.wander(*columns, caps, opening, centres, service, chains, turns, allowances)
        return candidates[
            descend(columns, caps, centres, n_fixed, order, -1, self._terms, self._problem.k)[0]
        ]

    def crossed(self, first: Ints, second: Ints) -> Ints:
        """The better of two solutions, region by region."""
        (candidates, columns, caps), ascent, bracket = self.stored, self._ascent, self._search.bracket
        if len(pool := np.union1d(first, second)) <= min(len(first), len(second)):
            return first
        at, terms = np.searchsorted(candidates, pool), self._problem.terms.of(pool)
        columns = packed(columns._replace(start=columns.start[at], end=columns.end[at]), caps)
        rows = safe_rows(self._problem.costs, columns, caps, bracket.deadline)
        lp, nothing = CutLp(rows, ascent.scale, len(pool), ascent.k, False, [], terms), np.zeros(len(pool))
        near = Pdhg(lp.model, nothing.astype(np.int8), ascent.iterate._replace(openings=nothing))
        child = crossover(lp, near, np.isin(pool, first), np.isin(pool, second), bracket)
        return self._search.rounded(Stored(pool, columns, caps), child.openings, child.savings, 0)[0]
