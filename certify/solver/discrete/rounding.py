"""The search that the bounds call on: it rounds their fractional solutions, and swaps from there."""

import numpy as np

from certify.solver.discrete.swaps import Solution, descend, improved, promising, solution_at, swap_search
from certify_lp.bracket import Bracket
from certify_lp.branch_and_cut.heuristic import Stored
from certify_lp.costs.base import Costs
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.lagrangian.bound import CLOSED, FREE, OPEN
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline


class GuidedSearch:
    def __init__(self, costs: Costs, k: int, fixed: Ints, bracket: Bracket[Solution]) -> None:
        self.costs, self.k, self.fixed, self.bracket = costs, k, fixed, bracket

    @property
    def best(self) -> Ints:
        return self.bracket.solution.centres if self.bracket.solution else self.fixed

    def offer(self, centres: Ints) -> None:
        self.keep(solution_at(self.costs, centres))

    def keep(self, solution: Solution) -> None:
        if solution.nearest.position.min() >= 0 or self.costs.may_leave_out:
            self.bracket.offer_upper(solution.cost, solution)

    def rounded(self, stored: Stored, openings: Floats, savings: Floats, seed: int) -> tuple[Ints, float]:
        fixed = np.searchsorted(stored.candidates, self.fixed)
        start, order = self._draw(openings, savings, fixed, np.random.default_rng(seed))
        centres, cost = descend(stored.columns, stored.radii, start, len(fixed), order)
        return stored.candidates[centres], cost

    def follow(self, openings: Floats, savings: Floats, rng: np.random.Generator) -> None:
        """Search from a fractional solution on all candidates. Raises OutOfTime."""
        start, order = self._draw(openings, savings, self.fixed, rng)
        solution = solution_at(self.costs, start)
        self.keep(improved(self.costs, solution, len(self.fixed), order, self.bracket.deadline))

    def _draw(
        self, openings: Floats, savings: Floats, fixed: Ints, rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        """Centres drawn with the openings as their odds, and the candidates worth swapping in, best first."""
        in_use = np.count_nonzero(openings > 0)
        order = np.lexsort((-savings, -openings))[: in_use + 2 * self.k + 20]
        # Candidates are in spatial order, so even steps through the unsure ones give each region its share.
        unsure = np.where(openings < 0.6, openings, 0)
        drawn = np.flatnonzero(np.diff(np.floor(unsure.cumsum() + rng.random()), prepend=0))
        wishes = np.concatenate(
            [fixed, order[openings[order] >= 0.6], drawn[np.argsort(-openings[drawn])], order]
        )
        firsts = np.sort(np.unique(wishes, return_index=True)[1])
        return wishes[firsts[: self.k]], order


def thorough_search(costs: Costs, solution: Solution, fixed: Ints, rng: np.random.Generator) -> Solution:
    """A local optimum under single swaps that is better than most."""
    if solution.cost == 0 or len(solution.centres) in (len(fixed), costs.n_candidates):
        return solution
    # In many dimensions the LP's passes are dear, and kicks do as well.
    if costs.work_per_candidate < 2 * costs.n_clients:
        return swap_search(costs, _guided(costs, solution, fixed, rng), len(fixed), rng)
    return swap_search(costs, solution, len(fixed), rng, kicks=5)


def _guided(costs: Costs, solution: Solution, fixed: Ints, rng: np.random.Generator) -> Solution:
    """A few steps of the LP on promising and well spread candidates lead out of a poor local optimum."""
    k = len(solution.centres)
    bracket: Bracket[Solution] = Bracket(0, Deadline())
    search = GuidedSearch(costs, k, fixed, bracket)
    search.keep(solution)
    states = np.full(costs.n_candidates, CLOSED, np.int8)
    states[:: 1 + costs.n_candidates // (15 * k)] = FREE
    states[promising(costs, solution, len(fixed), rng, None)[: 12 * k]] = states[solution.centres] = FREE
    states[fixed] = OPEN
    ascent = Ascent(costs, states, solution.centres, solution.nearest)
    while ascent.iterations < 150 and ascent.value < bracket.upper * (1 - 1e-4):
        lagrangian = ascent.advance(bracket.upper * (1 - 9e-5), bracket.deadline)
        if ascent.iterations:
            search.follow(ascent.iterate.openings, lagrangian.savings.astype(np.float64), rng)
    return bracket.solution or solution
