"""Improves a solution under load limits by solving a few neighbouring clusters at a time (Taillard's POPMUSIC)."""

from typing import NamedTuple

import numpy as np

from certify.solver.discrete.assignment import Assigner
from certify.solver.discrete.assignment_kernels import Plan
from certify_lp.bracket import Bracket
from certify_lp.branch_and_bound.relaxation import Relaxation
from certify_lp.branch_and_bound.tree import Tree
from certify_lp.costs.tables import DenseCosts
from certify_lp.problem import LocationProblem, Solution, Terms
from certify_lp.runtime.arrays import Floats, Ints, dearest, first_occurrences
from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.threads import parallel_map
from certify_lp.stages import Stage


class RegionParams(NamedTuple):
    first_size: int = 6  # Clusters in a region. So few are solved in milliseconds.
    growth: float = 1.5  # Regions grow by this much, up to half of all clusters,
    weak_gain: float = 0.02  # after a pass that closes less than this share of the gap.
    most_size: int = 32  # A small tree gets nowhere in a larger one.
    nodes: int = 24  # For a region. Nearly all that a tree finds, it finds near its top.
    gap: float = 1e-4  # A region that is so near its bound has nothing to give.
    candidates: int = 2  # For each client of a region, since most others are too far away.


PARAMS = RegionParams()


class _Region(NamedTuple):
    slots: Ints
    """Ascending, and so the fixed centres first."""
    clients: Ints
    candidates: Ints
    """Its centres, and then unused ones."""


class Regions:
    """`multipliers` are good ones for the whole problem, and `scale` holds the sizes of their steps."""

    def __init__(self, assigner: Assigner, table: Floats, multipliers: Floats, scale: Floats) -> None:
        self._assigner, self._table, self._multipliers, self._scale = assigner, table, multipliers, scale

    def improve(
        self, bracket: Bracket[Solution], rng: np.random.Generator, deadline: Deadline, stage: Stage
    ) -> None:
        size = PARAMS.first_size
        while (best := bracket.solution) and size <= min(len(best.centres) / 2, PARAMS.most_size):
            if bracket.done or deadline.expired:
                return
            regions = self._partition(best, size, rng)
            stage.work["regions"] += len(regions)
            if found := self._joined(best, regions, deadline):
                bracket.offer_upper(found.cost, found)
            if best.cost - bracket.upper <= PARAMS.weak_gain * (best.cost - bracket.lower):
                size = max(size + 1, round(size * PARAMS.growth))

    def _partition(self, solution: Solution, size: int, rng: np.random.Generator) -> list[_Region]:
        """Regions that share no cluster, so that they can be solved at the same time."""
        centres, position = solution.centres, solution.nearest.position
        is_left, is_unused = np.ones(len(centres), bool), np.ones(len(self._table) - 1, bool)
        is_unused[centres], regions = False, []
        served = rng.permutation(np.flatnonzero(position >= 0))
        for client in served[first_occurrences(position[served])]:
            if not is_left[position[client]]:
                continue
            left = np.flatnonzero(is_left)
            slots = np.sort(left[dearest(-self._table[centres[left], client], size)])
            is_left[slots], clients = False, np.flatnonzero(np.isin(position, slots))
            unused = np.flatnonzero(is_unused)
            hopes = np.maximum(self._multipliers[clients] - self._table[unused[:, None], clients], 0).sum(
                axis=1
            )
            others = unused[
                dearest(hopes, min(PARAMS.candidates * len(clients), int(np.count_nonzero(hopes))))
            ]
            if len(clients):
                regions.append(_Region(slots, clients, np.append(centres[slots], others)))
        return regions

    def _joined(self, solution: Solution, regions: list[_Region], deadline: Deadline) -> Solution | None:
        """The solution with each region's improvement, unless an earlier region has taken one of its centres."""
        m, owners = len(self._table) - 1, np.append(solution.centres, -1)[solution.nearest.position]
        centres = solution.centres.tolist()
        for region, found in zip(
            regions, parallel_map(lambda each: self._solved(solution, each, deadline), regions), strict=True
        ):
            old = set(region.candidates[: len(region.slots)].tolist())
            new = region.candidates[found.centres].tolist() if found else []
            if found and not (set(new) - old) & set(centres):
                centres = [centre for centre in centres if centre not in old - set(new)]
                centres += [centre for centre in new if centre not in old]
                owners[region.clients] = np.array([*new, -1])[found.nearest.position]
        slots = np.full(m + 1, len(centres))
        slots[centres] = np.arange(len(centres))
        return self._assigner.solution(Plan(np.array([*centres, m, m + 1]), slots[owners]))

    def _solved(self, solution: Solution, region: _Region, deadline: Deadline) -> Solution | None:
        """A cheaper way to serve the region's clients, in the region's own numbers."""
        whole, (slots, clients, candidates) = self._assigner.problem, region
        if deadline.expired or whole.loads is None:
            return None
        table = self._table[np.append(candidates, -1)[:, None], clients]
        loads = whole.loads.of(clients, candidates)
        costs = DenseCosts(table[:-1], whole.costs.integral, whole.costs.relative_error)
        fixed, terms = np.flatnonzero(slots < whole.n_fixed), Terms(whole.terms.of(candidates).opening)
        problem = LocationProblem(costs, len(slots), fixed, whole.may_leave_out, terms, loads)
        before = float(terms.charges(solution.nearest.first[clients], np.arange(len(slots))).sum())
        if not before:
            return None
        bracket: Bracket[Solution] = Bracket(PARAMS.gap, deadline, integral=costs.integral)
        bracket.offer_upper(before, solution)
        repair = Assigner(problem, table, 2 * before, before, deadline).repair
        tree, stage = (
            Tree(Relaxation(problem, table, before), bracket, repair, self._scale[clients], before),
            Stage(),
        )
        root = tree.solve_root(self._multipliers[clients], stage)
        tree.branch(root, stage, PARAMS.nodes)
        return None if bracket.solution is solution else bracket.solution
