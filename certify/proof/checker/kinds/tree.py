"""Centres among the candidates: a tree of cases, each bounded by its multipliers.

Every solution falls under a leaf, or under a fixing that a node made on the way. The bound is the least
over all of those, so a tree can be weak but not wrong. docs/evidence-tree.md defines the arrays.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker import conditions
from certify.proof.checker.distances import Distances
from certify.proof.checker.kinds.tree_cuts import Cuts
from certify.proof.checker.kinds.tree_savings import Table, in_units, radii_of, root_savings, stored_pairs
from certify.proof.checker.pairs import Pairs
from certify.proof.checker.problem import Floats, Ints, Problem, checked_array, checked_indices, require

CLOSED, FREE, OPEN = -1, 0, 1
DEEPEST = 10_000
EXPONENTS = range(-900, 1001)
"""With these, multipliers and their sums neither overflow nor underflow as floats."""


class Step(NamedTuple):
    digits: NDArray[Any]
    exponent: int
    closed: Ints
    opened: Ints
    branch: Ints
    n_children: int
    n_needs: int
    """How many branches on the way here demand a centre within a set."""

    def multipliers(self) -> Ints:
        require(((self.digits >= 0) & (self.digits < 2.0**60)).all(), "a multiplier is out of range")
        return np.asarray(self.digits.astype(np.int64).sum(axis=0))


class Node(NamedTuple):
    states: NDArray[np.int8]
    needs: tuple[Ints, ...]
    bound: float


class Terms(NamedTuple):
    """The side conditions, as far as they aren't in the costs of pairs."""

    prices: Floats | None
    outliers: int
    opening: Floats

    def paid(self, of_clients: Ints, exponent: int) -> int:
        """The sum of the multipliers, with none above its client's price, and without the greatest for outliers."""
        if self.prices is not None:
            of_clients = np.minimum(of_clients, in_units(self.prices, exponent))
        return int((np.sort(of_clients)[: -self.outliers] if self.outliers else of_clients).sum())


def terms_of(problem: Problem) -> Terms:
    prices = conditions.prices(problem, -1) if conditions.unit_price(problem.conditions) < math.inf else None
    return Terms(prices, problem.conditions.get("outliers", 0), conditions.opening_costs(problem))


def lower_bound(problem: Problem, k: int, **fields: NDArray[Any]) -> float:
    distances = Distances(problem)
    least = least_of_tree(Pairs(distances), terms_of(problem), k, **fields)
    return float(math.ceil(least)) if distances.has_whole_totals and least < math.inf else least


def conclude_root(pairs: Pairs, terms: Terms, k: int, root: Step) -> tuple[float, list[Node]]:
    fixed, whole = pairs.problem.fixed, root.multipliers()
    _require_small(float(whole.sum(dtype=np.float64)))
    states = np.zeros(pairs.problem.n_candidates, np.int8)
    states[fixed] = OPEN
    kept = np.setdiff1d(np.flatnonzero(states == FREE), root.closed)
    groups = [(fixed, k), (kept, k + 1), (root.closed, k + 1 if len(kept) <= k else 2)]
    savings = root_savings(pairs, whole, root.exponent, groups, in_units(terms.opening, root.exponent))
    return conclude(root, Node(states, (), 0.0), terms.paid(whole, root.exponent), savings, k)


def least_of_tree(
    pairs: Pairs,
    terms: Terms,
    k: int,
    steps: NDArray[Any],
    digits: NDArray[Any],
    sites: NDArray[Any],
    moduli: NDArray[Any],
    members: NDArray[Any],
    member_sites: NDArray[Any],
    complemented: NDArray[Any],
) -> float:
    m, cuts = pairs.problem.n_candidates, Cuts(pairs.distances, moduli, members, member_sites, complemented)
    root, *below = _parsed(steps, digits, checked_indices(sites, "sites", m), pairs.n, cuts.count)
    least, children = conclude_root(pairs, terms, k, root)
    if not below:
        return least
    radii = np.zeros(pairs.n)
    for step in below:
        if len(step.digits):
            np.maximum(radii, radii_of(step.multipliers()[: pairs.n], step.exponent), out=radii)
    table = cuts.untouched(stored_pairs(pairs, radii, np.setdiff1d(np.arange(m), root.closed)))
    stack = [(node, table) for node in reversed(children)]
    for step in below:
        node, table = stack.pop()
        constant, savings = 0, np.zeros(m, np.int64)
        if len(step.digits):
            if step.n_children and table.sizes @ (node.states[table.sites] != CLOSED) < 0.7 * len(table.site):
                table = table.only(node.states[table.site] != CLOSED)
            constant = _evaluate(step, node, table, cuts, terms, savings)
        settled, children = conclude(step, node, constant, savings, k)
        least = min(least, settled)
        stack.extend((node, table) for node in reversed(children))
    return least


def _parsed(steps: NDArray[Any], digits: NDArray[Any], sites: Ints, n: int, n_cuts: int) -> Iterator[Step]:
    """The steps in preorder, which must form exactly one whole tree."""
    require(digits.dtype.kind == "f" and digits.ndim == 1, "digits has the wrong type")
    # Only leaves go without multipliers, and they are at most one more than the other steps.
    require(len(steps) <= 2 * (len(digits) // n) + 1, "there are too many steps for so few multipliers")
    pending, digits_at, sites_at = [(0, 0)], 0, 0
    for n_digits, exponent, *lengths, n_children in checked_array(steps, "steps", "i", None, 6).tolist():
        require(pending, "there are steps beyond the tree")
        depth, n_needs = pending.pop()
        is_sound = 0 <= n_digits <= 2 and exponent in EXPONENTS and min(lengths) >= 0 and 0 <= n_children <= 2
        require(is_sound and depth <= DEEPEST and (depth or n_digits), "a step is malformed")
        width = n + n_cuts + n_needs if depth else n
        own = digits[digits_at : (digits_at := digits_at + n_digits * width)]
        closed, opened, branch = [sites[sites_at : (sites_at := sites_at + length)] for length in lengths]
        require(digits_at <= len(digits) and sites_at <= len(sites), "a step lacks its numbers")
        yield Step(own.reshape(n_digits, width), exponent, closed, opened, branch, n_children, n_needs)
        pending.extend([(depth + 1, n_needs)] * n_children)
        if n_children == 2 and len(branch) != 1:
            pending[-1] = depth + 1, n_needs + 1
    require(not pending, "a branch of the tree is missing")


def _require_small(magnitude: float) -> None:
    require(magnitude < 2.0**61, "the multipliers are too large to add up exactly")


def _evaluate(step: Step, node: Node, table: Table, cuts: Cuts, terms: Terms, savings: Ints) -> int:
    """Fill in ρ, and return the part of the bound that doesn't depend on the centres."""
    whole = step.multipliers()
    first_need = len(whole) - step.n_needs
    of_clients, of_cuts, of_needs = np.split(whole, [first_need - cuts.count, first_need])
    _require_small(float(whole.sum(dtype=np.float64) + of_cuts.astype(np.float64) @ cuts.sizes))
    table.add_savings(savings, of_clients, step.exponent)
    for need, multiplier in zip(node.needs, of_needs, strict=True):
        savings[need] += multiplier
    if terms.opening.any():
        savings -= in_units(terms.opening, step.exponent)
    return (
        terms.paid(of_clients, step.exponent)
        + int(of_needs.sum())
        + cuts.add_savings(savings, of_clients, of_cuts, step.exponent)
    )


def conclude(step: Step, node: Node, constant: int, savings: Ints, k: int) -> tuple[float, list[Node]]:
    """A bound on what this step settles, and the cases that it passes on."""
    states = node.states.copy()
    opened, free = savings[states == OPEN].tolist(), np.sort(np.maximum(savings[states == FREE], 0))[::-1]
    slots = k - len(opened)
    value = constant - sum(opened) - sum(free[: max(slots, 0)].tolist())

    def bound(rise: int) -> float:
        exact = value + max(rise, 0)
        below = math.nextafter(exact, -math.inf) if float(exact) > exact else float(exact)
        return max(node.bound, math.ldexp(below, -step.exponent)) if slots >= 0 else math.inf

    settled = math.inf
    if len(step.closed) and slots > 0:  # Using one of them displaces the least ρ that was counted.
        settled = bound((int(free[slots - 1]) if slots <= len(free) else 0) - int(savings[step.closed].max()))
    if len(step.opened):  # Doing without one lets in the greatest ρ that wasn't.
        runner_up = int(free[slots]) if 0 <= slots < len(free) else 0
        settled = min(settled, bound(int(savings[step.opened].min()) - runner_up))
    for candidates, state in ((step.closed, CLOSED), (step.opened, OPEN), (step.branch, FREE)):
        require((states[candidates] == FREE).all(), "a step decides a candidate that is already decided")
        states[candidates] = state
    rest = Node(states, node.needs, bound(0))
    if step.n_children < 2:
        return (settled, [rest]) if step.n_children else (min(settled, rest.bound), [])
    without = states.copy()
    without[step.branch] = CLOSED
    if len(step.branch) == 1:
        states[step.branch] = OPEN
    needs = node.needs if len(step.branch) == 1 else (*node.needs, np.unique(step.branch))
    return settled, [rest._replace(needs=needs), rest._replace(states=without)]
