"""Centres among the candidates under capacities or sizes: from the plain solution to a closed bracket."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from certify.solver.discrete.assignment import Assigner
from certify.solver.discrete.driver import search_discrete
from certify.solver.discrete.regions import Regions
from certify_lp.bracket import Bracket
from certify_lp.branch_and_bound.relaxation import Relaxation, option_costs
from certify_lp.branch_and_bound.tree import Tree
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.problem import LocationProblem, Solution
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.stages import logged, logger


class LoadedParams(NamedTuple):
    plain_share: float = (
        0.1  # Of the time, for the problem without loads, whose multipliers are only a start.
    )
    plain_steps: int = 200  # They are near enough by then.
    dive_share: float = 0.3  # Of the time; in a large problem, regions gain more in a second.
    search_share: float = 0.9  # Of the time; where regions take that long, the tree has no chance.


PARAMS = LoadedParams()


def solve_loaded(
    problem: LocationProblem, bracket: Bracket[Solution], rng: np.random.Generator, start: Ints | None = None
) -> bool:
    """Close the bracket. Returns False if it is proved that there is no solution."""
    table, opening = option_costs(problem), float(problem.terms.opening.sum())
    ceiling = 2 * (float(table.max(axis=0, initial=0, where=table < np.inf).sum()) + opening) or 1.0
    centres, multipliers = _without_loads(replace(problem, loads=None), bracket, rng, start)
    assigner = Assigner(problem, table, ceiling, _typical(multipliers, ceiling), bracket.deadline)
    if first := assigner.at_centres(centres, rng):
        bracket.offer_upper(first.cost, first)
    while not bracket.done and not _close(problem, table, ceiling, multipliers, bracket, rng):
        logger.info(
            "The best cost has fallen far below the one that set the unit, so the bound starts again."
        )
    return bracket.lower < ceiling


def _typical(multipliers: Floats, most: float) -> float:
    """A rough guess at the optimum."""
    return float(np.minimum(multipliers, most).sum()) or most / len(multipliers)


def _close(
    problem: LocationProblem,
    table: Floats,
    ceiling: float,
    multipliers: Floats,
    bracket: Bracket[Solution],
    rng: np.random.Generator,
) -> bool:
    """Returns False if it gave up because its unit had become too coarse."""
    most = min(bracket.upper, ceiling)
    multipliers, typical = np.minimum(multipliers, most), _typical(multipliers, most)
    assigner = Assigner(problem, table, most, typical, bracket.deadline)
    scale = multipliers / typical * len(multipliers) + 1
    relaxation = Relaxation(problem, table, most)
    tree = Tree(relaxation, bracket, assigner.repair, scale, ceiling)
    with logged("Lagrangian ascent with knapsacks", bracket) as stage:
        root = tree.solve_root(multipliers, stage)
    regions = Regions(assigner, table, root.walk.duals / relaxation.unit, scale)
    if bracket.solution and not tree.done:
        deadline = bracket.deadline.share(PARAMS.dive_share)
        with logged("diving", bracket, deadline):
            tree.dive(root, rng, deadline)
        deadline = bracket.deadline.share(PARAMS.search_share)
        with logged("search by regions", bracket, deadline) as stage:
            regions.improve(bracket, rng, deadline, stage)
    if not tree.done:
        with logged("branch and bound", bracket) as stage:
            tree.branch(root, stage, search=partial(regions.improve, bracket, rng, bracket.deadline, stage))
    return not tree.is_coarse


def _without_loads(
    plain: LocationProblem, bracket: Bracket[Solution], rng: np.random.Generator, start: Ints | None
) -> tuple[Ints, Floats]:
    """Good centres and multipliers for the problem without its loads."""
    deadline = bracket.deadline.share(PARAMS.plain_share)
    inner: Bracket[Solution] = Bracket(0, deadline)
    found = search_discrete(plain, inner, rng, start)
    if not found.cost or not plain.admits(found):
        return found.centres, np.where(found.nearest.position < 0, 0, found.nearest.first)
    ascent = Ascent(plain, found)
    with logged("Lagrangian ascent without loads", inner):
        for _ in ascent.rounds(lambda: found.cost, lambda: ascent.iterations >= PARAMS.plain_steps, deadline):
            deadline.check()
    return found.centres, ascent.iterate.duals
