"""A probe is a lower bound for a changed problem, in which regrouping the points is rewarded."""

import math
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker import derived_lower_bound, evidence_bound
from certify.proof.checker.problem import (
    EPSILON,
    Floats,
    Problem,
    Surcharges,
    checked_array,
    checked_indices,
    merged,
    require,
)
from certify.proof.checker.stability.budgets import MOST_ANCHORS, Budget, Layout, Reference
from certify.proof.checker.stability.shares import slack_for

STEPS = 256
"""A point's μ is its strength over this, so that 1 − μ is exact."""
Arrays = Mapping[str, NDArray[Any]]


class Probe(NamedTuple):
    method: str
    """`push`, `surcharge` or `fewer`."""
    terms: Arrays
    """What changes the problem."""
    bound: float
    groups: tuple[NDArray[Any], ...] = ()
    """The merged clients and candidates, of which the evidence speaks."""
    kind: str = "zero"
    fields: Arrays = MappingProxyType({})

    @property
    def n_fewer(self) -> int:
        return int(self.terms["fewer"][0])


def checked_reference(problem: Problem, k: int, anchors: NDArray[Any], homes: NDArray[Any]) -> Reference:
    require(not problem.conditions, "stability is not defined under side conditions")
    homes = checked_indices(homes, "homes", k, len(problem.weights))
    if not anchors.size:
        return Reference(np.empty((0, 0)), homes)
    require(problem.metric == "euclidean" and k <= MOST_ANCHORS, "the anchors don't suit the problem")
    assert problem.points is not None
    anchors = checked_array(anchors, "anchors", "f", k, problem.points.shape[1])
    require(np.abs(anchors).max() < 1e110, "an anchor is too far out")
    return Reference(anchors, homes)


def check_probe(problem: Problem, k: int, reference: Reference, probe: Probe) -> None:
    """Raises Rejected unless the evidence proves the probe's bound."""
    if probe.method == "surcharge":
        derived = evidence_bound(_surcharged(problem, k, reference, probe), k, probe.kind, probe.fields)
    else:
        require(probe.method in ("push", "fewer"), "a probe's method is unknown")
        require(len(reference.anchors) and problem.power == 2, "this probe needs anchors and k-means")
        if probe.method == "push":
            strengths = checked_indices(probe.terms["strengths"], "strengths", STEPS, len(problem.weights))
            problem = pushed(problem, reference, strengths)
        else:
            k -= int(checked_indices(probe.terms["fewer"], "fewer", k, 1)[0])
            problem = replace(problem, free=True, fixed=problem.fixed[:0])
        derived = derived_lower_bound(problem, k, probe.groups[0], probe.groups[1], probe.kind, probe.fields)
    require(
        probe.bound <= derived,
        f"a probe claims the bound {probe.bound!r}, but its evidence gives {derived!r}",
    )


def pushed(problem: Problem, reference: Reference, strengths: NDArray[Any]) -> Problem:
    """Each point moved away from its anchor, and made lighter, by the factor 1 − μ."""
    assert problem.points is not None
    kept, anchors = 1 - strengths / STEPS, reference.anchors[reference.homes]
    points = anchors + (problem.points - anchors) / kept[:, None]
    weights = np.nextafter(problem.weights * kept, 0)
    return Problem("euclidean", 2, True, weights, problem.fixed[:0], points, points)


def push_budget(layout: Layout, threshold: float, probe: Probe) -> Budget:
    strengths = probe.terms["strengths"][layout.served] / STEPS
    stretched = layout.own / (1 - strengths)
    # The root of the optimum changes by no more than rounding has moved the pushed points.
    moved = 4 * EPSILON * (stretched + np.linalg.norm(layout.anchors, axis=1)[layout.homes]) + 1e-150
    root = math.sqrt(probe.bound / layout.total) - math.sqrt(layout.shares @ moved**2)
    ceiling = threshold / layout.total + float(layout.shares @ (strengths * stretched * layout.own))
    limit = ceiling * (1 + 2 * layout.slack) - max(root, 0) ** 2 + 1e-290
    return Budget(layout.shares * strengths, max(limit, 1e-290))


def triangle_budget(layout: Layout, threshold: float) -> Budget:
    """A point's centre is no farther from its anchor than the way through the point. This needs no probe."""
    roots = np.array([threshold / layout.total, layout.shares @ layout.own**layout.power]) ** (
        1 / layout.power
    )
    return Budget(layout.shares, float(roots.sum() ** layout.power) * (1 + 2 * layout.slack) + 1e-290)


def _surcharged(problem: Problem, k: int, reference: Reference, probe: Probe) -> Problem:
    require(not problem.free, "surcharges need centres among the candidates")
    reduced, served = merged(problem, probe.groups[0], probe.groups[1]), problem.weights > 0
    amounts = checked_array(probe.terms["amounts"], "amounts", "f", len(reduced.weights))
    require(((amounts >= 0) & (amounts < 1e290)).all(), "a surcharge is negative or too large")
    homes = np.zeros(len(amounts), np.int64)
    homes[probe.groups[0][served]] = reference.homes[served]
    require(
        (homes[probe.groups[0][served]] == reference.homes[served]).all(), "equal rows have different homes"
    )
    teams = checked_indices(probe.terms["teams"], "teams", k, reduced.n_candidates)
    return replace(reduced, surcharges=Surcharges(amounts, homes, teams))


def surcharge_prices(
    problem: Problem, k: int, reference: Reference, threshold: float, probe: Probe
) -> Floats:
    """For each row with weight, the share of the budget that it uses if another team's centre serves it."""
    served, amounts = problem.weights > 0, probe.terms["amounts"].astype(np.float64)
    group, weights, slack = probe.groups[0][served], problem.weights[served], slack_for(len(served))
    limit = (threshold + float(amounts.sum())) * (1 + slack) - probe.bound + 1e-290
    prices = (
        amounts[group] * (weights / np.bincount(group, weights)[group]) / max(limit, 1e-290) * (1 - slack)
    )
    # Only if no team can be without a centre has each exactly one.
    return (
        prices if np.bincount(reference.homes[served], prices, k).min() > 1 + slack else np.zeros(len(prices))
    )
