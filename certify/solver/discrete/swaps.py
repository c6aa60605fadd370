"""Algorithm 1 with single swaps: the fast interchange of Whitaker, and of Resende and Werneck.

A scan of all candidates rates their best swaps without storing anything. The most promising candidates
are then stored, and swapped in for as long as that helps. The search ends when a scan finds nothing.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from certify.solver.discrete import swap_kernels
from certify.solver.discrete.swap_kernels import Chains, Service
from certify_lp.costs import column_kernels
from certify_lp.costs.base import Columns, Costs, Nearest
from certify_lp.lagrangian.working_set import most_saving
from certify_lp.problem import NO_TERMS, LocationProblem, Solution, Terms
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline, OutOfTime


class SwapParams(NamedTuple):
    work_per_call: int = 100_000_000  # About 0.1 s, so that deadlines and Ctrl-C are noticed.
    stored_pairs: int = 12_000_000  # Half of what the ascent may store, as both can be alive at once.
    quick_pairs: int = 1_000_000  # For each centre; a rough search leaves dearer scans to the LP.
    sample: int = 300  # Clients on which swaps are rated at first,
    sample_per_centre: int = 12  # and more for each centre, so that every cluster is seen.
    stored_per_centre: int = 25  # Candidates worth storing; most of a scan's gain is in these.
    rated_per_stored: int = 40  # A sample rates no more, as it can't rank them that finely.
    rough_gain: float = 1e-3  # A rough search ends once a round gains less.
    sampled_gain: float = 5e-3  # Below this gain, the sample's noise hides the good swaps.
    spare_slots: int = 8  # With opening costs, one descent may double the centres, and add so many more.


PARAMS = SwapParams()


def descend(
    columns: Columns,
    caps: Floats,
    centres: Ints,
    n_fixed: int,
    order: Ints,
    most_swaps: int = -1,
    terms: Terms = NO_TERMS,
    k: int = 0,
) -> tuple[Ints, float]:
    """Swap among stored columns. The cost that is returned counts no client above its cap.

    With opening costs, centres are also dropped, and added up to `k`.
    """
    if not terms.outliers:
        return _descend(columns, caps, centres, n_fixed, order, most_swaps, terms, k)
    # Swaps see outliers as clients that pay a penalty. That can flatter them, so the result is checked.
    paid = _paid(columns, caps, centres)
    capped = np.minimum(caps, terms.threshold(paid))
    swapped = _descend(columns, capped, centres, n_fixed, order, most_swaps, terms, k)[0]
    before = float(terms.charges(paid, centres).sum())
    after = float(terms.charges(_paid(columns, caps, swapped), swapped).sum())
    return (swapped, after) if after < before else (centres, before)


def _paid(columns: Columns, caps: Floats, centres: Ints) -> Floats:
    found = Nearest(np.full(len(caps), -1), *np.tile(caps, (3, 1)))
    chosen = columns._replace(start=columns.start[centres], end=columns.end[centres])
    column_kernels.keep_nearest(*chosen, 0, *found)
    return found.first


def _descend(
    columns: Columns,
    caps: Floats,
    centres: Ints,
    n_fixed: int,
    order: Ints,
    most_swaps: int,
    terms: Terms,
    k: int,
) -> tuple[Ints, float]:
    centres, m = centres.copy(), len(columns.start)
    opening = np.zeros(m)
    if terms.has_opening:  # A swap with an empty column adds or drops a centre.
        empty = m + np.arange(min(k, 2 * len(centres) + PARAMS.spare_slots))
        nothing = np.zeros(len(empty), np.int64)
        columns = columns._replace(
            start=np.append(columns.start, nothing), end=np.append(columns.end, nothing)
        )
        centres, order = np.append(centres, empty[len(centres) :]), np.append(order, empty)
        opening = np.append(terms.opening, nothing)
    service, chains = nothing_open(columns, caps, len(centres), n_fixed)
    cost = swap_kernels.descend(
        *columns, caps, opening, centres, service, chains, order, most_swaps, PARAMS.work_per_call
    )
    return centres[centres < m], cost


def nothing_open(columns: Columns, caps: Floats, k: int, n_fixed: int) -> tuple[Service, Chains]:
    service = Service(np.full(len(caps), k), caps.copy(), caps.copy(), _locks(k, n_fixed))
    return service, Chains(np.full(len(caps), -1), *np.empty((2, len(columns.cost)), np.int64))


def swap_search(
    problem: LocationProblem,
    start: Solution,
    rng: np.random.Generator,
    deadline: Deadline | None = None,
    exact: bool = True,
    report: Callable[[Solution], object] = lambda _: None,
    kicks: int = 0,
) -> Solution:
    """Improve `start` until no single swap helps or, if not `exact`, until a sample shows little gain.

    With `kicks`, it begins with a full scan, and then tries that often to leave the local optimum at random.
    """
    best, costs, k = start, problem.costs, _size(start)
    is_sampled = (
        not kicks and _sample_size(k) <= costs.n_clients // 3 and costs.n_candidates > _quota(costs, k)
    )
    with suppress(OutOfTime):
        while is_sampled and problem.can_change and best.cost > 0:
            before = best.cost
            report(best := improved(problem, best, promising(problem, best, rng, deadline), deadline))
            if not exact and best.cost > before * (1 - PARAMS.rough_gain):
                return best
            is_sampled = best.cost <= before * (1 - PARAMS.sampled_gain)
        if not exact and costs.work_per_candidate * costs.n_candidates > PARAMS.quick_pairs * k:
            return best
        floors = np.full(costs.n_candidates, -np.inf)  # below each candidate's change in cost
        while problem.can_change and best.cost > 0:
            working = _improving(problem, best, floors, rng, deadline)
            if floors.min() >= -1e-13 * best.cost and not kicks:
                break
            before, found, kicks = best.cost, improved(problem, best, working, deadline, kicks), 0
            if found is not best and floors.max() > 0:
                is_plain = not (problem.terms.has_opening or problem.terms.outliers)
                floors -= _greatest_drop(best, found) if is_plain else np.inf
            report(best := found)
            if best.cost >= before * (1 if exact else 1 - PARAMS.rough_gain):
                break
    return best


def rated_swaps(
    problem: LocationProblem, solution: Solution, candidates: Ints, deadline: Deadline | None
) -> tuple[Floats, Ints]:
    """For each candidate, the change in cost under its best swap, and the slot that closes."""
    k, (position, first, second, _) = len(solution.centres), solution.nearest
    terms, second = problem.terms, np.minimum(second, _ceiling(solution))
    if terms.outliers:
        second = np.minimum(second, terms.threshold(first))
        first = np.minimum(first, second)
    n_slots = min(k + 1, problem.k) if terms.has_opening else k
    slot = np.where(position < 0, n_slots, position)
    loss = np.bincount(slot, second - first, n_slots + 1) + _locks(n_slots, problem.n_fixed)
    loss[: k * terms.has_opening] -= terms.of(solution.centres).opening
    service = Service(slot, first, second, loss)
    pieces = problem.costs.scan(
        second, candidates, lambda piece: swap_kernels.rate_swaps(*piece, service), deadline
    )
    changes, outs = (np.concatenate(arrays) for arrays in zip(*pieces, strict=True))
    return changes + terms.opening[candidates] if terms.has_opening else changes, outs


def _size(solution: Solution) -> int:
    """The number of centres by which work is measured out."""
    return max(len(solution.centres), 1)


def _locks(k: int, n_fixed: int) -> Floats:
    loss = np.zeros(k + 1)
    loss[:n_fixed] = loss[k] = np.inf
    return loss


def _quota(costs: Costs, k: int) -> int:
    """How many candidates are worth storing at a time."""
    wanted = max(PARAMS.stored_per_centre * (k + 2), 40_000 * k // costs.n_clients)
    return min(wanted, 2 * k + PARAMS.stored_pairs * k // (3 * costs.n_clients))


def _sample_size(k: int) -> int:
    return PARAMS.sample + PARAMS.sample_per_centre * k


def promising(
    problem: LocationProblem, solution: Solution, rng: np.random.Generator, deadline: Deadline | None
) -> Ints:
    """The candidates with the best swaps, as judged on a sample of the clients."""
    costs, k, candidates = problem.costs, _size(solution), np.arange(problem.costs.n_candidates)
    quota = _quota(costs, k)
    if len(candidates) > PARAMS.rated_per_stored * quota:
        candidates = np.sort(rng.choice(len(candidates), PARAMS.rated_per_stored * quota, replace=False))
    sample = np.sort(rng.choice(costs.n_clients, min(_sample_size(k), costs.n_clients), replace=False))
    rated = solution._replace(nearest=Nearest._make(array[sample] for array in solution.nearest))
    share, (opening, outliers) = len(sample) / costs.n_clients, problem.terms
    terms = Terms(opening * share, math.ceil(outliers * share))
    sampled = replace(problem, costs=costs.of_clients(sample), terms=terms)
    return _best_first(candidates, *rated_swaps(sampled, rated, candidates, deadline), quota)


def _improving(
    problem: LocationProblem,
    solution: Solution,
    floors: Floats,
    rng: np.random.Generator,
    deadline: Deadline | None,
) -> Ints:
    """The candidates with the best swaps. Raises the `floors` of those it rates."""
    costs, quota = problem.costs, _quota(problem.costs, _size(solution))
    if costs.n_candidates <= quota:
        return rng.permutation(costs.n_candidates)
    doubtful = np.flatnonzero(floors < 1e-9 * solution.cost)
    if not len(doubtful):
        return doubtful
    floors[doubtful], outs = rated_swaps(problem, solution, doubtful, deadline)
    return _best_first(doubtful, floors[doubtful], outs, quota)


def _best_first(candidates: Ints, changes: Floats, outs: Ints, quota: int) -> Ints:
    # Each centre and each region gets its share, or one popular swap in its many versions would fill the quota.
    by_centre = np.lexsort((changes, outs))
    rank = np.empty(len(changes))
    rank[by_centre] = np.arange(len(changes)) - np.searchsorted(outs[by_centre], outs[by_centre])
    rank[most_saving(np.arange(len(changes)), -changes, min(quota // 3, len(changes)))] = -1
    chosen = np.lexsort((changes, rank))[:quota]
    return np.asarray(candidates[chosen[np.argsort(changes[chosen], kind="stable")]])


def _greatest_drop(old: Solution, new: Solution) -> float:
    """How much lower the change in cost of any swap can be from the new solution than from the old.

    With one slot empty, each client pays its first or second cost, and a swap gains at most what those fell.
    """
    k, before, after = len(old.centres), old.nearest, new.nearest
    drop = np.maximum(before.first - after.first, 0)
    is_same = before.position == after.position
    old_second = np.minimum(before.second, _ceiling(old))
    emptied = np.maximum(
        old_second - np.where(is_same, np.minimum(after.second, _ceiling(new)), after.first), 0
    )
    by_slot = np.bincount(before.position + 1, emptied - drop, k + 1)
    return float(drop.sum() + max(by_slot.max(), 0)) - (old.cost - new.cost)


def _ceiling(solution: Solution) -> float:
    """No client pays this much in a cheaper solution, so dearer pairs need not be told apart."""
    return 2 * solution.cost


def improved(
    problem: LocationProblem, solution: Solution, working: Ints, deadline: Deadline | None, kicks: int = 0
) -> Solution:
    """Swap in candidates of `working`, in that order, for as long as it helps."""
    costs, n_fixed, is_stored = problem.costs, problem.n_fixed, np.zeros(problem.costs.n_candidates, bool)
    is_stored[working] = is_stored[solution.centres] = True
    stored = is_stored.nonzero()[0]
    caps = np.minimum(solution.nearest.third, _ceiling(solution))
    if problem.terms.outliers:  # Dearer pairs would only serve outliers.
        caps = np.minimum(caps, 2 * problem.terms.threshold(solution.nearest.first))
    if not len(stored):
        return solution
    columns, terms = costs.gather(caps, stored, deadline), problem.terms.of(stored)
    centres, order = np.searchsorted(stored, solution.centres), np.searchsorted(stored, working)
    # Caps can flatter a long run of swaps, but never the first.
    for most_swaps in (-1, 8, 1):
        swapped, cost = descend(columns, caps, centres, n_fixed, order, most_swaps, terms, problem.k)
        for kick in range(kicks if most_swaps < 0 else 0):
            swapped, cost = _kicked(columns, caps, swapped, cost, n_fixed, order, kick)
        if np.array_equal(swapped, centres):
            break
        found = problem.solution(stored[swapped])
        if found.cost < solution.cost:
            return found
    return solution


def _kicked(
    columns: Columns, caps: Floats, centres: Ints, cost: float, n_fixed: int, order: Ints, seed: int
) -> tuple[Ints, float]:
    """Replace a few centres at random and descend again, keeping the better of the two."""
    rng, start = np.random.default_rng(seed), centres.copy()
    others = rng.permutation(np.setdiff1d(order, centres))
    slots = n_fixed + rng.permutation(len(centres) - n_fixed)[: min(4, len(others))]
    start[slots] = others[: len(slots)]
    found, found_cost = descend(columns, caps, start, n_fixed, rng.permutation(np.union1d(order, centres)))
    return (found, found_cost) if found_cost < cost else (centres, cost)
