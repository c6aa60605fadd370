"""Rivals among the candidates: other local optima, and swaps within the limit that regroup ever more."""

from typing import NamedTuple

import numpy as np

from certify.solver.discrete.seeding import seed_solution
from certify.solver.discrete.swaps import rated_swaps, swap_search
from certify.stability.approximation.rivals import RivalPool
from certify_lp.problem import LocationProblem, Solution, solution_at
from certify_lp.runtime.deadline import Deadline


class DiscreteRivalParams(NamedTuple):
    rated: int = 2000  # Candidates whose swaps are rated in a round, which keeps it well below a full scan.
    tried: int = 16  # Of the swaps within the limit; each needs an assignment of all clients.
    rounds: int = 12  # By then the cost that the limit leaves is spent.


PARAMS = DiscreteRivalParams()


class DiscreteRivals:
    def __init__(
        self, pool: RivalPool, problem: LocationProblem, best: Solution, rng: np.random.Generator
    ) -> None:
        self._pool, self._problem, self._rng = pool, problem, rng
        self._best = self._current = best
        self._moved = pool.offer(best.centres, best.nearest.position, best.cost, is_known=True)

    def jump(self, deadline: Deadline) -> None:
        """Draw some centres anew and swap, and go on from there if that is within the limit and moves more."""
        problem, rng = self._problem, self._rng
        if not problem.most_swapped:
            return
        movable = rng.permutation(self._current.centres[problem.n_fixed :])
        kept = movable[rng.integers(1, len(movable) + 1) if rng.random() < 0.5 else rng.integers(1, 4) :]
        start = seed_solution(problem, rng, np.append(problem.fixed, kept))
        found = swap_search(problem, start, rng, deadline, exact=False)
        if (moved := self._offer(found)) > self._moved:
            self._current, self._moved = found, moved

    def climb(self, deadline: Deadline) -> None:
        problem, rng = self._problem, self._rng
        solution, moved = (self._current, self._moved) if rng.random() < 0.7 else (self._best, 0.0)
        for _ in range(PARAMS.rounds if problem.most_swapped else 0):
            others = np.setdiff1d(np.arange(problem.costs.n_candidates), solution.centres)
            others = np.sort(rng.permutation(others)[: PARAMS.rated])
            changes, outs = rated_swaps(problem, solution, others, deadline)
            start, before = solution, moved
            for at in rng.permutation(np.flatnonzero(solution.cost + changes <= self._pool.limit))[
                : PARAMS.tried
            ]:
                deadline.check()
                centres = start.centres.copy()
                centres[outs[at]] = others[at]
                if (share := self._offer(found := solution_at(problem.costs, centres))) > moved:
                    solution, moved = found, share
            if moved == before:
                return

    def mark_movable(self) -> None:
        """Probing does that, far better than a formula could."""

    def _offer(self, solution: Solution) -> float:
        return self._pool.offer(solution.centres, solution.nearest.position, solution.cost)
