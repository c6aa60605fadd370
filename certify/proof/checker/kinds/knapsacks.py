"""Centres among the candidates under capacities or sizes: a tree of cases, in which each ρ is a knapsack.

A case decides sites as in the kind `tree`. It also limits the number of centres in sets, and rules out options of
clients. docs/evidence-knapsacks.md defines the arrays.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker import conditions
from certify.proof.checker.distances import Distances
from certify.proof.checker.kinds.knapsack_savings import FORBIDDEN, Knapsacks
from certify.proof.checker.kinds.tree import CLOSED, DEEPEST, EXPONENTS, FREE, OPEN, Node, Step, conclude
from certify.proof.checker.kinds.tree_savings import in_units
from certify.proof.checker.problem import Ints, Mask, Problem, checked_array, checked_indices, require

_MOST_PAIRS = 50_000_000
_ROWS_AT_ONCE = 256
_NO_BONUSES = np.empty(0)
Splits = tuple[tuple[int, int, bool], ...]
"""A client, an option, and whether the client uses it."""
Quotas = tuple[tuple[Ints, int], ...]
"""A number for each candidate, and the least that those of the open ones add up to."""


def lower_bound(
    problem: Problem,
    k: int,
    steps: NDArray[Any],
    multipliers: NDArray[Any],
    sites: NDArray[Any],
    units: NDArray[Any],
    grid: NDArray[Any],
    bonuses: NDArray[Any] = _NO_BONUSES,
) -> float:
    require(problem.conditions.keys() & conditions.LOADS, "knapsacks need capacities or sizes")
    n, m, distances = len(problem.weights), problem.n_candidates, Distances(problem)
    exponent, greatest = checked_array(units, "units", "i", 2).tolist()
    require(exponent in EXPONENTS and 0 < greatest * n * (k + 2) <= 2**61, "the units are out of range")
    require(n * m <= _MOST_PAIRS, "there are too many pairs")
    rows = checked_array(multipliers, "multipliers", "f", None, n)
    require(np.abs(rows).max(initial=0) < 2.0**61, "a multiplier is out of range")
    require(len(steps) <= 2 * len(rows) + 1, "there are too many steps for so few multipliers")
    bonuses = np.minimum(
        checked_array(bonuses, "bonuses", "f", None).clip(0, 2.0**61).astype(np.int64), greatest
    )
    sites, remaining = checked_indices(sites, "sites", m), iter(rows)
    costs = _option_costs(distances, exponent, greatest)
    sacks = Knapsacks(problem, float(checked_array(grid, "grid", "f", 1)[0]), -2 * n * greatest)
    # Where exactly k centres open, a bonus for each of them and k taken off the total change no cost.
    common = 2 * n * greatest * conditions.opens_exactly_k(problem)
    rewards = common - np.minimum(in_units(conditions.opening_costs(problem), exponent), greatest)
    states, capacities = np.zeros(m, np.int8), conditions.loads(problem)[1]
    states[problem.fixed] = OPEN
    stack: list[tuple[Node, Splits, Quotas]] = [(Node(states, (), 0.0), (), ())]
    least = math.inf
    for has_row, n_closed, n_opened, client, option, n_children in checked_array(
        steps, "steps", "i", None, 6
    ).tolist():
        require(stack, "there are steps beyond the tree")
        node, splits, quotas = stack.pop()
        is_split, is_quota = n_children == 2 and client >= 0, n_children == 2 and max(client, option) < 0
        is_sound = min(n_closed, n_opened) >= 0 and 0 <= n_children <= 2
        is_shallow = len(splits) <= DEEPEST and len(quotas) <= min(n, DEEPEST)
        require(is_sound and is_shallow and (has_row or not n_children), "a step is malformed")
        is_in_range = client < n and -m * is_quota <= option < m + is_split
        require(n_children < 2 or is_in_range, "a branch is out of range")
        n_members = max(-1 - client, 0) if n_children == 2 else 0
        require(n_closed + n_opened + n_members <= len(sites), "a step lacks its sites")
        if not has_row:
            least = min(least, node.bound)
            continue
        closed, opened, members, sites = np.split(sites, np.cumsum([n_closed, n_opened, n_members]))
        whole = np.clip(next(remaining, rows[0]).astype(np.int64), -greatest, greatest)
        allowed = _allowed(costs, splits)
        constant = _paid(whole, allowed[-1], problem.conditions.get("outliers", 0)) + common * k
        require(len(quotas) <= len(bonuses), "a step lacks its bonuses")
        own, bonuses, raised = bonuses[: len(quotas)].tolist(), bonuses[len(quotas) :], rewards
        for (signs, count), bonus in zip(quotas, own, strict=True):
            constant, raised = constant + bonus * count, raised + bonus * signs
        live = np.flatnonzero(node.states != CLOSED)
        if splits and sacks.is_overloaded(allowed, live):
            node = node._replace(bound=math.inf)
        savings = sacks.savings(allowed, whole, live, raised, _deciding(node, closed, k))
        branch = np.array([option] * (n_children == 2 and not is_split and not is_quota), np.int64)
        step = Step(rows[:0], exponent, closed, opened, branch, 1 if is_split or is_quota else n_children, 0)
        settled, children = conclude(step, node, constant, savings, k)
        least = min(least, settled)
        if is_split:
            stack += [(children[0], (*splits, (client, option, uses)), quotas) for uses in (False, True)]
        elif is_quota:
            signs = np.isin(np.arange(m), members).astype(np.int64)
            stack += [
                (children[0], splits, (*quotas, half)) for half in ((-signs, option + 1), (signs, -option))
            ]
        else:
            if n_members:
                traits = allowed, rewards, capacities, *(signs for signs, _ in quotas)
                _close_twins(children[1].states, option, members, traits)
            stack += [(child, splits, quotas) for child in reversed(children)]
    require(not stack, "a branch of the tree is missing")
    return float(math.ceil(least)) if distances.has_whole_totals and least < math.inf else least


def _deciding(node: Node, closed: Ints, k: int) -> list[tuple[Mask, int]]:
    """Groups of candidates, and how many of the greatest ρ in each enter a bound."""
    is_open, m = node.states == OPEN, len(node.states)
    slots = max(k - int(np.count_nonzero(is_open)), 0)
    return [(is_open, m), (node.states == FREE, slots + 1), (np.isin(np.arange(m), closed), 1)]


def _close_twins(states: NDArray[np.int8], site: int, twins: Ints, traits: tuple[NDArray[Any], ...]) -> None:
    """A solution that opens a twin in the site's place costs as much as one of the first child."""
    are_alike = all((trait[twins] == trait[site]).all() for trait in traits)
    require(are_alike and (states[twins] == FREE).all(), "a twin differs from its site, or isn't free")
    states[twins] = CLOSED


def _option_costs(distances: Distances, exponent: int, greatest: int) -> Ints:
    """A row for each candidate, and a last one for being left out."""
    problem = distances.problem
    clients, m = np.arange(len(problem.weights)), problem.n_candidates
    costs = np.empty((m + 1, len(clients)), np.int64)
    for head in range(0, m, _ROWS_AT_ONCE):
        block = np.arange(head, min(head + _ROWS_AT_ONCE, m))
        values = distances.costs(clients, block[:, None], -1)
        costs[block] = np.where(values < np.inf, np.minimum(in_units(values, exponent), greatest), FORBIDDEN)
    prices = conditions.prices(problem, -1)
    may_leave = (prices < np.inf) | ("outliers" in problem.conditions)
    costs[m] = np.where(may_leave, np.minimum(in_units(prices, exponent), greatest), FORBIDDEN)
    return costs


def _allowed(costs: Ints, splits: Splits) -> Ints:
    allowed = costs.copy() if splits else costs
    for client, option, uses in splits:
        allowed[(np.arange(len(costs)) == option) != uses, client] = FORBIDDEN
    return allowed


def _paid(whole: Ints, prices: Ints, outliers: int) -> int:
    """The sum of the multipliers, each cut to its price, less the most that outliers can spare."""
    paid = np.minimum(whole, prices)
    spared = np.sort(paid[(prices < FORBIDDEN) & (paid > 0)])[::-1][:outliers]
    return int(paid.sum() - spared.sum())
