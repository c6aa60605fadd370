"""The search that the bounds call on: it rounds their fractional solutions, and swaps from there."""

from collections.abc import Callable

import numpy as np

from certify.solver.discrete.swaps import descend, improved
from certify_lp.bracket import Bracket
from certify_lp.branch_and_cut.heuristic import Stored
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.problem import LocationProblem, Solution
from certify_lp.runtime.arrays import Floats, Ints, first_occurrences

_SURE = 0.6  # Openings above this are taken, as no two neighbours can both have one.


class GuidedSearch:
    """`keep` is told of every solution found. By default, it offers them to the bracket."""

    def __init__(
        self,
        problem: LocationProblem,
        bracket: Bracket[Solution],
        keep: Callable[[Solution], None] | None = None,
    ) -> None:
        self.problem, self.fixed, self.bracket, self.keep = (
            problem,
            problem.fixed,
            bracket,
            keep or self._offer,
        )

    @property
    def best(self) -> Ints:
        return self.bracket.solution.centres if self.bracket.solution else self.fixed

    def offer(self, centres: Ints) -> None:
        self.keep(self.problem.solution(centres))

    def _offer(self, solution: Solution) -> None:
        if self.problem.admits(solution):
            self.bracket.offer_upper(solution.cost, solution)

    def rounded(self, stored: Stored, openings: Floats, savings: Floats, seed: int) -> tuple[Ints, float]:
        fixed = np.searchsorted(stored.candidates, self.fixed)
        start, order = self._draw(openings, savings, fixed, np.random.default_rng(seed))
        terms, k = self.problem.terms.of(stored.candidates), self.problem.k
        centres, cost = descend(stored.columns, stored.radii, start, len(fixed), order, -1, terms, k)
        return stored.candidates[centres], cost

    def follow(self, ascent: Ascent, rng: np.random.Generator) -> None:
        """Search from the ascent's fractional solution, once it has one. Raises OutOfTime."""
        if ascent.best and ascent.iterations:
            start, order = self._draw(
                ascent.iterate.openings, ascent.best.savings.astype(float), self.fixed, rng
            )
            self.keep(improved(self.problem, self.problem.solution(start), order, self.bracket.deadline))

    def _draw(
        self, openings: Floats, savings: Floats, fixed: Ints, rng: np.random.Generator
    ) -> tuple[Ints, Ints]:
        """Centres drawn with the openings as their odds, and the candidates worth swapping in, best first."""
        in_use = np.count_nonzero(openings > 0)
        k = self.problem.k
        if self.problem.terms.has_opening:
            k = min(k, max(round(float(openings.sum())), len(fixed)))
        order = np.lexsort((-savings, -openings))[: in_use + 2 * k + 20]
        # Candidates are in spatial order, so even steps through the unsure ones give each region its share.
        unsure = np.where(openings < _SURE, openings, 0)
        drawn = np.flatnonzero(np.diff(np.floor(unsure.cumsum() + rng.random()), prepend=0))
        wishes = np.concatenate(
            [fixed, order[openings[order] >= _SURE], drawn[np.argsort(-openings[drawn])], order]
        )
        return wishes[first_occurrences(wishes)[:k]], order
