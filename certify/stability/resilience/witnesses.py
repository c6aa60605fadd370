"""The upper end of the bracket on α*: the least factor at which some other set of centres is known to tie."""

import math

import numpy as np

from certify.solver.discrete.swaps import rated_swaps
from certify.solver.presolve import Presolved
from certify.stability.resilience.perturbed import PerturbedCosts
from certify.stability.resilience.ties import cost_the_same, twins_of
from certify_lp.problem import Solution, solution_at
from certify_lp.runtime.arrays import EPSILON, Floats, Ints
from certify_lp.runtime.deadline import Deadline

LARGEST_FACTOR = 1e200


class Rivals:
    """A set that turns out cheaper than `best` takes its place, and the search for rivals starts again."""

    def __init__(self, presolved: Presolved, best: Solution) -> None:
        self.presolved, self.costs = presolved, presolved.costs
        self._take(best)

    def _take(self, best: Solution) -> None:
        self.best, self.twins = best, twins_of(self.presolved, best.centres)
        self.high = math.inf
        """Exactly 1 for an exact tie."""
        self.rival: Ints | None = None

    def others(self) -> Ints:
        """The candidates that a rival can bring in."""
        is_other = np.ones(self.costs.n_candidates, bool)
        is_other[self.best.centres] = is_other[self.twins] = False
        return np.flatnonzero(is_other)

    def perturbed(self, alpha: float) -> PerturbedCosts:
        return PerturbedCosts(self.costs, self.best.centres, self.best.nearest.first, alpha)

    def try_single_swaps(self, candidates: Ints, deadline: Deadline) -> None:
        """The best swap under one factor ties under a smaller one, until it is the first to tie."""
        problem, alpha = self.presolved.problem(len(self.best.centres)), 1.0
        while self.high > 1 and len(live := np.intersect1d(candidates, self.others(), assume_unique=True)):
            best, high, costs = self.best, self.high, self.perturbed(alpha)
            changes, outs = rated_swaps(
                problem.with_costs(costs), solution_at(costs, best.centres), live, deadline
            )
            for at in np.argsort(changes, kind="stable")[:3]:
                deadline.check()
                centres = best.centres.copy()
                centres[outs[at]] = live[at]
                self.consider(centres)
            if self.best is not best:
                alpha = 1.0
            elif self.high < high * (1 - 1e-9):
                alpha = self.high
            else:
                return

    def consider(self, centres: Ints) -> None:
        """`centres` starts with the fixed ones."""
        best, costs = self.best, self.costs
        entering, staying = np.setdiff1d(centres, best.centres), np.intersect1d(centres, best.centres)
        if not len(entering) or self.high == 1 or np.isin(entering, self.twins).any():
            return
        position, paid = best.nearest[:2]
        offers, fallbacks = self._finite(costs.nearest(entering).first), np.zeros(len(paid))
        orphans = np.flatnonzero(~np.isin(best.centres, staying)[position])
        if len(entering) == 1:
            fallbacks[orphans] = self._finite(best.nearest.second[orphans])
        elif len(orphans):
            fallbacks[orphans] = self._finite(costs.of_clients(orphans).nearest(staying).first)
        limit = min(self.high, LARGEST_FACTOR / max(best.cost, 1.0))
        matter = np.flatnonzero((fallbacks > 0) | (offers <= limit * paid))
        terms = paid[matter], offers[matter], fallbacks[matter]
        safe = self._shifted(terms[0], -1), self._shifted(terms[1], 1), self._shifted(terms[2], 1)
        if _excess(1.0, *safe) < -_stake(*terms) * 1e-13:
            self._take(solution_at(costs, centres))
        elif abs(_excess(1.0, *terms)) <= _stake(*terms) * 1e-9 and self._ties_exactly(centres):
            self.high, self.rival = 1.0, centres
        elif (alpha := _least_factor(1 + 4 * costs.relative_error + 4 * EPSILON, limit, *safe)) < self.high:
            self.high, self.rival = alpha, centres

    def _finite(self, costs: Floats) -> Floats:
        return np.where(costs < self.costs.big_m, costs, np.inf)

    def _shifted(self, values: Floats, side: int) -> Floats:
        """Beyond the true costs, by enough to cover the roundings in `_excess` too."""
        relative, absolute = self.costs.relative_error + 128 * EPSILON, self.costs.absolute_error
        return np.maximum(values * (1 + side * relative) + side * absolute * (values > 0), 0)

    def _ties_exactly(self, centres: Ints) -> bool:
        if self.costs.integral and self.best.cost < 2.0**53:
            return solution_at(self.costs, centres).cost == self.best.cost
        rows = self.presolved.candidate_rows
        return cost_the_same(self.presolved.instance, rows[self.best.centres], rows[centres])


def _excess(alpha: float, paid: Floats, offers: Floats, fallbacks: Floats) -> float:
    """How much more the rival costs under the perturbation. It never rises with alpha."""
    floors = alpha * paid
    return float(np.minimum(offers - floors, np.maximum(fallbacks - floors, 0)).sum())


def _stake(paid: Floats, offers: Floats, fallbacks: Floats) -> float:
    """What the clients that the rival affects pay now."""
    return float(paid[(fallbacks > 0) | (offers <= paid)].sum())


def _least_factor(low: float, high: float, paid: Floats, offers: Floats, fallbacks: Floats) -> float:
    """Where in this range the rival comes to cost no more, rounded up; inf if it doesn't."""
    if high < low or _excess(high, paid, offers, fallbacks) > 0:
        return math.inf
    while high > low * (1 + 1e-12):
        middle = min(math.sqrt(low) * math.sqrt(high), low * low + 1)
        if _excess(middle, paid, offers, fallbacks) > 0:
            low = middle
        else:
            high = middle
            matter = (fallbacks > 0) | (offers < high * paid)
            paid, offers, fallbacks = paid[matter], offers[matter], fallbacks[matter]
    return high
