"""Algorithm 1 in full: swaps of several centres, and the rule that a swap must gain a given share.

The LP's multipliers rule out most candidates and centres for good. Each set of the other centres is then
closed in turn, and the sets that could replace it are searched exactly.
"""

import math
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import suppress
from itertools import combinations, islice

import numpy as np

from certify.errors import InputError
from certify.solver.discrete.multi_swap_kernels import Standing, first_improvement
from certify.solver.discrete.swaps import rated_swaps, swap_search
from certify_lp.costs.base import Costs
from certify_lp.lagrangian.ascent import Ascent
from certify_lp.lagrangian.bound import LagrangianBound
from certify_lp.lagrangian.rows import safe_rows
from certify_lp.lagrangian.working_set import MOST_PAIRS
from certify_lp.problem import FREE, LocationProblem, Solution, solution_at
from certify_lp.runtime.arrays import Floats, Ints, first_occurrences
from certify_lp.runtime.deadline import Deadline, OutOfTime
from certify_lp.runtime.threads import submit

_ROUNDING = 1e-12
_MOST_SETS = 100_000_000  # More would take hours.
_SETS_PER_TASK, _TASKS = 500, 8  # Fixed, so that the first improvement is the same on any number of threads.


def multi_swap_search(
    problem: LocationProblem,
    start: Solution,
    swap_size: int,
    least_gain: float,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Solution:
    """Swap up to `swap_size` centres while that takes the share `least_gain` off the cost, or any."""
    best, costs, ascent, largest = start, problem.costs, None, min(swap_size, problem.most_swapped)
    with suppress(OutOfTime):
        while largest and best.cost > 0:
            if not least_gain:
                best = swap_search(problem, best, rng, deadline)
            elif found := _by_single_swaps(problem, best, least_gain, deadline):
                best = found
                continue
            if largest == 1 or best.cost == 0:
                break
            ascent, target = ascent or Ascent(problem, best), _target(best, least_gain)
            lagrangian = ascent.screening(target, target, deadline)
            moves = (
                _swap(costs, best, size, target, lagrangian, rng, deadline) for size in range(2, largest + 1)
            )
            found = next(filter(None, moves), None)
            if found is None or found.cost >= best.cost:
                break
            best = found
    return best


def _target(solution: Solution, least_gain: float) -> float:
    """A swap is taken if it costs less than this."""
    return float(solution.nearest.first.sum()) * (1 - max(least_gain - _ROUNDING, _ROUNDING))


def _by_single_swaps(
    problem: LocationProblem, start: Solution, least_gain: float, deadline: Deadline
) -> Solution | None:
    """Rate all swaps, and make the best one of each centre if it still gains enough when its turn comes."""
    costs = problem.costs
    changes, outs = rated_swaps(problem, start, np.arange(costs.n_candidates), deadline)
    enough = np.flatnonzero(changes < _target(start, least_gain) - start.nearest.first.sum())
    enough = enough[np.argsort(changes[enough], kind="stable")]
    best = start
    for candidate in enough[first_occurrences(outs[enough])]:
        deadline.check()
        centres = best.centres.copy()
        centres[outs[candidate]] = candidate
        found = solution_at(costs, centres)
        if found.nearest.first.sum() < _target(best, least_gain):
            best = found
    return None if best is start else best


def _swap(
    costs: Costs,
    solution: Solution,
    size: int,
    target: float,
    lagrangian: LagrangianBound,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Solution | None:
    """A solution below the target that differs in exactly `size` centres, if there is one."""
    centres, is_free = solution.centres, lagrangian.states == FREE
    movable = np.flatnonzero((is_free & (lagrangian.if_closed() < target))[centres])
    candidates = np.setdiff1d(np.flatnonzero(is_free & (lagrangian.if_opened() < target)), centres)
    if min(len(movable), len(candidates)) < size:
        return None
    slots, ranked = _ranking(costs, solution, size + 1, deadline)
    radii = ranked[:, -1].copy()
    if (
        math.comb(len(movable), size) > _MOST_SETS
        or costs.count(radii, candidates, deadline) > 2 * MOST_PAIRS
    ):
        raise InputError(
            f"this problem is too large for swaps of {size} centres: lower swap_size, or use solve"
        )
    columns = costs.gather(radii, candidates, deadline)
    rows, members = safe_rows(costs, columns, radii, deadline), np.argsort(slots[:, 0], kind="stable")
    member_start = np.searchsorted(slots[members, 0], np.arange(len(centres) + 1))
    multipliers = np.clip(lagrangian.multipliers.values, ranked[:, 0], radii)
    standing, stop = Standing(slots, ranked, member_start, members, multipliers), np.zeros(1, np.int64)

    def search(options: Ints) -> Ints | None:
        entering, swapped = np.empty(size, np.int64), centres.copy()
        row = first_improvement(options, standing, columns, rows, target, stop, entering)
        if row < 0:
            return None
        swapped[options[row]] = candidates[entering]
        return swapped

    try:
        batches = _batches(rng.permutation(movable), size)
        while futures := [submit(search, options) for options in islice(batches, _TASKS)]:
            for future in futures:
                deadline.check()
                while not wait([future], timeout=0.05).done:
                    deadline.check()
                if (swapped := future.result()) is not None:
                    return solution_at(costs, swapped)
        return None
    finally:
        stop[0] = 1


def _batches(slots: Ints, size: int) -> Iterator[Ints]:
    sets = combinations(slots.tolist(), size)
    length = min(_SETS_PER_TASK, 1 + math.comb(len(slots), size) // _TASKS)
    while batch := list(islice(sets, length)):
        yield np.array(batch, np.int64)


def _ranking(costs: Costs, solution: Solution, depth: int, deadline: Deadline) -> tuple[Ints, Floats]:
    """Each client's cheapest slots, and their costs. Slot -1 has a cost that no better solution pays."""
    slots = np.full((costs.n_clients, depth), -1)
    ranked = np.full((costs.n_clients, depth), min(2 * solution.cost, costs.big_m))
    for at in range(0, len(solution.centres), 16):
        deadline.check()
        block = costs.dense(solution.centres[at : at + 16]).T
        ranked = np.hstack([ranked, block])
        slots = np.hstack([slots, np.broadcast_to(at + np.arange(block.shape[1]), block.shape)])
        order = np.argsort(ranked, axis=1, kind="stable")[:, :depth]
        slots, ranked = np.take_along_axis(slots, order, 1), np.take_along_axis(ranked, order, 1)
    return np.ascontiguousarray(slots), np.ascontiguousarray(ranked)
