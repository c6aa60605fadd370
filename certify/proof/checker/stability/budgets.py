"""What follows from budgets Σ w·μ·‖anchor − centre‖^p ≤ B, which hold for every nearly optimal solution."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from certify.proof.checker.distances import Distances
from certify.proof.checker.problem import Floats, Ints, Mask, Problem
from certify.proof.checker.stability.shares import at_centres, pairs_within, slack_for

MOST_ANCHORS = 2048
"""Tables are square in their number."""


class Reference(NamedTuple):
    """Anchor j and the points whose home it is stand for cluster j."""

    anchors: Floats
    """Any places; none unless distances are Euclidean."""
    homes: Ints


class Budget(NamedTuple):
    masses: Floats
    """w·μ for each point, with the weights as shares of their total."""
    limit: float


class Layout:
    """The points that have weight, around their anchors."""

    def __init__(self, problem: Problem, reference: Reference) -> None:
        self.served, self.power, self.anchors = (
            np.flatnonzero(problem.weights > 0),
            problem.power,
            reference.anchors,
        )
        self.homes, self.k = reference.homes[self.served], len(reference.anchors)
        self.weights, self.total = problem.weights[self.served], float(problem.weights.sum())
        self.shares, self.slack = (
            self.weights / self.total,
            slack_for(len(self.homes) + self.anchors.shape[1]),
        )
        self.distances = at_centres(problem, self.anchors)
        self.points: Floats = self.distances.points
        self.own = self.distances.costs(np.arange(len(self.homes)), self.homes, +1) ** (1 / self.power)
        self.own *= 1 + self.slack
        """Each point's distance to its anchor, rounded up."""
        between = Problem("euclidean", 1, True, np.ones(self.k), self.homes[:0], self.anchors, self.anchors)
        self.apart = Distances(between).costs(np.arange(self.k)[:, None], np.arange(self.k), -1) * (
            1 - self.slack
        )
        np.fill_diagonal(self.apart, np.inf)

    def masses(self, budget: Budget) -> Floats:
        return np.asarray(np.bincount(self.homes, budget.masses, self.k) * (1 - self.slack))

    def radii(self, budgets: Sequence[Budget]) -> Floats:
        """Each anchor has a centre within this distance."""
        least = np.min([budget.limit / self.masses(budget) for budget in budgets], axis=0)
        return np.asarray(least ** (1 / self.power) * (1 + self.slack))


class _Threats(NamedTuple):
    """Pairs of a point and another cluster whose centre may come as near to it as its own."""

    point: Ints
    source: Ints
    target: Ints
    lead: Floats
    """By how much the point's own anchor is nearer."""

    def only(self, kept: Mask) -> "_Threats":
        return _Threats._make(part[kept] for part in self)


def matched_conclusion(layout: Layout, budgets: Sequence[Budget]) -> tuple[Mask, list[Floats]] | None:
    """The firm points, and prices for moving the others. None unless each anchor has a centre of its own."""
    are_parted = np.eye(layout.k, dtype=bool)
    for budget in budgets:
        masses = layout.masses(budget)
        are_parted |= _cost_of_closing(layout.apart, masses[:, None], masses, layout.power) > budget.limit
    if not are_parted.all():
        return None
    radii = layout.radii(budgets)
    threats = _threats(layout, radii)
    for budget in budgets:
        threats = threats.only(~(_cost_of_flipping(layout, budget, threats) > budget.limit))
    firm = np.ones(len(layout.homes), bool)
    firm[threats.point] = False
    prices = []
    for budget in budgets:
        beyond = np.maximum(layout.apart - radii, 0) ** layout.power
        for table in (beyond, _prices_with_drift(layout, budget, threats)):
            least = np.full(len(firm), np.inf)
            np.minimum.at(least, threats.point, table[threats.source, threats.target])
            prices.append(np.where(firm, np.inf, least * budget.masses / budget.limit))
    return firm, prices


def _cost_of_closing(distance: Floats, first: Floats, second: Floats, power: int) -> Floats:
    """The least that two masses pay to move this far in all."""
    if power == 1:
        return np.asarray(distance * np.minimum(first, second))
    return np.asarray(distance**2 / (1 / first + 1 / second))


def _threats(layout: Layout, radii: Floats) -> _Threats:
    reach = layout.own + radii[layout.homes]
    point, target, costs = pairs_within(layout.distances, (reach + radii.max()) ** layout.power)
    lead = costs ** (1 / layout.power) * (1 - layout.slack) - layout.own[point]
    threats = _Threats(point, layout.homes[point], target, np.maximum(lead, 0))
    return threats.only((threats.source != target) & (lead <= radii[threats.source] + radii[target]))


def _cost_of_flipping(layout: Layout, budget: Budget, threats: _Threats) -> Floats:
    """The two centres have to close the lead, and for k-means the point then pays at the other one."""
    masses, mass = layout.masses(budget), budget.masses[threats.point]
    left, joined = np.maximum(masses[threats.source] - mass, 0), masses[threats.target]
    if layout.power == 1:
        return _cost_of_closing(threats.lead, left, joined, 1)
    apart = layout.apart[threats.source, threats.target]
    pulled = apart * mass / (joined + mass) * (1 + 4 * layout.slack)
    rest = _cost_of_closing(np.maximum(threats.lead - pulled, 0), left, joined + mass, 2)
    return np.asarray((_cost_of_closing(apart, mass, joined, 2) + rest) * (1 - layout.slack))


def _prices_with_drift(layout: Layout, budget: Budget, threats: _Threats) -> Floats:
    """For each pair of clusters, the price of a unit of mass if the centres follow the points that move."""
    masses, is_open = layout.masses(budget), np.zeros((layout.k, layout.k), bool)
    is_open[threats.source, threats.target] = True
    source, target, power = masses[:, None], masses[None], layout.power
    if not (_cost_of_closing(layout.apart, source, target, power) > budget.limit * (1 + 1e-3))[is_open].all():
        return np.zeros(is_open.shape)
    dearness = layout.apart**2 - budget.limit / target if power == 2 else layout.apart
    most = float((budget.limit / dearness)[is_open].max(initial=0)) * (1 + layout.slack)
    if power == 1:
        return np.asarray(layout.apart * np.minimum(1, np.minimum(source, target) / most))
    return np.asarray(layout.apart**2 / (np.maximum(1, most / source) + most / target))
