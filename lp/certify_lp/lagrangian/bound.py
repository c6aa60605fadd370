"""The Lagrangian bound L(λ) = Σλ − the k greatest ρ (Cornuéjols, Fisher and Nemhauser), in exact fixed point."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify_lp.costs.base import Costs
from certify_lp.lagrangian import row_kernels
from certify_lp.lagrangian.selection import select
from certify_lp.problem import CLOSED, FREE, OPEN, LocationProblem, States, Terms
from certify_lp.runtime.arrays import EPSILON, Floats, Ints, dearest
from certify_lp.runtime.deadline import Deadline


class FixedPoint(NamedTuple):
    """Multipliers as whole numbers of units 2^-exponent: the sum of one or two rows of float32."""

    digits: NDArray[np.float32]
    exponent: int

    @property
    def whole(self) -> Ints:
        return np.asarray(self.digits.astype(np.int64).sum(axis=0))

    @property
    def values(self) -> Floats:
        return np.ldexp(self.whole.astype(np.float64), -self.exponent)


def fixed_point(multipliers: Floats, magnitude: float, n_digits: int = 2) -> FixedPoint:
    """Round non-negative multipliers down. No sum over them in the bound may exceed `magnitude`."""
    exponent = min(59 - math.frexp(magnitude)[1], 1000)
    rest = np.floor(np.ldexp(multipliers, exponent))
    digits = np.empty((n_digits, len(rest)), np.float32)
    for digit in digits:
        digit[:] = leading = (rest.view(np.int64) & -(1 << 29)).view(np.float64)  # 24 significant bits
        rest = rest - leading
    return FixedPoint(digits, exponent)


@dataclass(frozen=True, eq=False)
class LagrangianBound:
    """What one set of multipliers proves about the solutions that agree with `states`."""

    multipliers: FixedPoint
    constant: int
    savings: Ints
    """ρ less the opening costs, in the units of the multipliers."""
    states: States
    k: int
    integral: bool

    @cached_property
    def _choice(self) -> tuple[int, float, int]:
        """L, the least ρ that it counts among the free candidates, and the greatest that it doesn't."""
        counted, n_open, others = select(self.savings, self.states, self.k)
        # The sum may pass 2⁶³, so its halves are added apart.
        total = (int((counted >> 32).sum()) << 32) + int((counted & 0xFFFFFFFF).sum())
        least = math.inf if n_open >= self.k else int(counted[n_open:].min()) if len(counted) == self.k else 0
        return self.constant - total, least, int(others.max(initial=0))

    @cached_property
    def value(self) -> float:
        """L, rounded down, and so never above the LP's value."""
        whole = self._choice[0]
        nearest = float(whole)
        below = math.nextafter(nearest, -math.inf) if nearest > whole else nearest
        return math.ldexp(below, -self.multipliers.exponent)

    @property
    def bound(self) -> float:
        return float(max(0.0, math.ceil(self.value) if self.integral else self.value))

    def if_opened(self) -> Floats:
        """For each free candidate, a bound on the solutions that use it."""
        least = self._choice[1]
        return (
            self._raised(int(least) - self.savings)
            if least < math.inf
            else np.full(len(self.savings), np.inf)
        )

    def if_closed(self) -> Floats:
        """For each free candidate, a bound on the solutions that don't use it."""
        return self._raised(self.savings - self._choice[2])

    def reduced_cost_fixing(self, target: float) -> tuple[Ints, Ints, States, float]:
        """What can be closed and opened, the states after that, and a bound on all that this excludes."""
        if_opened, if_closed, states = self.if_opened(), self.if_closed(), self.states.copy()
        closed, opened = (
            np.flatnonzero((states == FREE) & (each >= target)) for each in (if_opened, if_closed)
        )
        states[closed], states[opened] = CLOSED, OPEN
        return (
            closed,
            opened,
            states,
            float(np.append(if_opened[closed], if_closed[opened]).min(initial=np.inf)),
        )

    def _raised(self, rise: Ints) -> Floats:
        extra = np.ldexp(np.maximum(rise, 0) * (1 - 2 * EPSILON), -self.multipliers.exponent)
        bounds = np.maximum((self.value + extra) * (1 - 2 * EPSILON), max(self.value, 0.0))
        return np.ceil(bounds) if self.integral else bounds


def shrinking(costs: Costs) -> tuple[float, float]:
    """A factor and a slack that take a computed cost below the true one, and below the checker's."""
    return (1.0, 0.0) if costs.integral else (1 - costs.relative_error - 32 * EPSILON, costs.absolute_error)


def opened_cost(terms: Terms, states: States) -> float:
    """What the open candidates cost, for which fixed point has to leave room."""
    return float(terms.opening[states == OPEN].sum()) if terms.has_opening else 0.0


def apply_terms(terms: Terms, of_clients: Ints, savings: Ints, unit: float) -> int:
    """Take the opening costs off `savings`, and return the sum of the multipliers without the outliers'."""
    if terms.has_opening:
        savings -= (np.minimum(terms.opening, 2.0**61 / unit) * unit).astype(np.int64)
    spared = of_clients[dearest(of_clients, terms.outliers)].sum() if terms.outliers else 0
    return int(of_clients.sum() - spared)


def lagrangian_bound(
    problem: LocationProblem, multipliers: Floats, states: States, deadline: Deadline | None = None
) -> LagrangianBound:
    """Any multipliers, one a client, valued against all candidates that aren't closed. Raises OutOfTime."""
    costs, (factor, slack) = problem.costs, shrinking(problem.costs)
    multipliers = np.maximum(np.minimum(multipliers, costs.ceiling * factor - slack), 0)
    exact = fixed_point(multipliers, float(multipliers.sum()) + opened_cost(problem.terms, states))
    whole, unit = exact.whole, 2.0**exact.exponent
    live = np.flatnonzero(states != CLOSED)
    savings = np.zeros(costs.n_candidates, np.int64)
    if len(live):
        savings[live] = np.concatenate(
            costs.scan(
                (multipliers + slack) / factor**2,
                live,
                lambda piece: row_kernels.column_savings(*piece, whole, factor * unit, slack * unit),
                deadline,
            )
        )
    constant = apply_terms(problem.terms, whole, savings, unit)
    return LagrangianBound(exact, constant, savings, states, problem.k, costs.integral)
