"""Centres among the candidates: parts that are bounded separately, and added up over all ways to share k.

A client pays at least its cap less what the best centre of each part saves it. So the parts are problems of
their own, which only the number of centres ties together. docs/evidence-parts.md defines the arrays.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify.proof.checker.distances import Distances, is_whole
from certify.proof.checker.kinds.elimination import least_by_elimination
from certify.proof.checker.kinds.tree import EXPONENTS, Step, Terms, conclude_root, least_of_tree, terms_of
from certify.proof.checker.kinds.tree_savings import Table, stored_pairs
from certify.proof.checker.pairs import Pairs
from certify.proof.checker.problem import (
    EPSILON,
    Floats,
    Ints,
    Problem,
    SparseMatrix,
    checked_array,
    checked_indices,
    require,
)

CLAIM_FIELDS = ("steps", "digits", "sites", "moduli", "members", "member_sites", "complemented", "order")
"""Those of a tree, or else the order of an elimination."""
MOST_SHARES = 2 * 10**10
"""The candidates times k, which is the work of trying all ways to share the centres."""

Fields = dict[str, NDArray[Any]]


class Claim(NamedTuple):
    """With up to `most` centres at this price each, a part costs at least `bound`."""

    most: int
    price: float
    bound: float


def least_costs(claims: Iterable[Claim], fewest: int, most: int) -> Floats:
    """What a part costs at least with 0, 1, … `most` centres, without their price."""
    table, counts = np.zeros(most + 1), np.arange(most + 1)
    for claim in claims:
        table = np.maximum(table, np.where(counts <= claim.most, claim.bound - claim.price * counts, 0))
    table[:fewest] = np.inf
    return table


def least_sum(tables: list[Floats], k: int) -> tuple[float, list[int]]:
    """The least sum of one entry from each table whose places add up to at most k, and those places."""
    sums = [np.zeros(k + 1)]
    for table in tables:
        sums.append(np.full(k + 1, np.inf))
        for count in np.flatnonzero(table[: k + 1] < np.inf).tolist():
            np.minimum(sums[-1][count:], sums[-2][: k + 1 - count] + table[count], out=sums[-1][count:])
    places, left = [], k
    for table, before in zip(tables[::-1], sums[-2::-1], strict=True):
        places.append(int((table[: left + 1] + before[left::-1][: len(table)]).argmin()))
        left -= places[-1]
    return float(sums[-1][k]), places[::-1]


def beyond_parts(caps: Floats, clients: Ints) -> float:
    """Each client's cap is due once, but is part of the cost of every part that lists it."""
    return math.fsum((caps * (1 - np.bincount(clients, minlength=len(caps)))).tolist())


def rounding_error(claims: list[list[Claim]], caps: Floats) -> float:
    """More than the tables and their sums can lose."""
    greatest = sum(max((claim.bound for claim in own), default=0.0) for own in claims)
    return (len(claims) + 4) * EPSILON * (greatest + float(caps.sum())) + 1e-300


def lower_bound(
    problem: Problem,
    k: int,
    root: NDArray[Any],
    exponent: NDArray[Any],
    labels: NDArray[Any],
    caps: NDArray[Any],
    n_clients: NDArray[Any],
    clients: NDArray[Any],
    claims: NDArray[Any],
    prices: NDArray[Any],
    **of_claims: NDArray[Any],
) -> float:
    pairs, terms, n_parts = Pairs(Distances(problem)), terms_of(problem), len(n_clients)
    n_clients = checked_indices(n_clients, "n_clients", pairs.n + 1)
    clients = checked_indices(clients, "clients", pairs.n, int(n_clients.sum()))
    labels = (
        checked_indices(checked_array(labels, "labels", "i", problem.n_candidates) + 1, "labels", n_parts + 1)
        - 1
    )
    caps, live = checked_array(caps, "caps", "f", pairs.n), np.flatnonzero(labels >= 0)
    require(
        ((caps >= 0) & (caps <= (np.inf if terms.prices is None else terms.prices))).all(),
        "a cap is out of range",
    )
    require(len(live) * k <= MOST_SHARES, "there are too many ways to share the centres")

    closed, power = np.flatnonzero(labels < 0), int(checked_array(exponent, "exponent", "i", 1)[0])
    require(power in EXPONENTS, "the exponent is out of range")
    step = Step(checked_array(root, "root", "f", 2, pairs.n), power, closed, closed[:0], closed[:0], 1, 0)
    excluded, (rest,) = conclude_root(pairs, terms, k, step)

    table, proved, tables = stored_pairs(pairs, caps, live), [], []
    for sites, at, own, stated in zip(
        _grouped(labels, n_parts),
        _grouped(labels[table.site], n_parts),
        np.split(clients, n_clients.cumsum()[:-1]),
        _stated_claims(claims, prices, n_parts, of_claims),
        strict=True,
    ):
        fixed = np.flatnonzero(np.isin(sites, problem.fixed))
        part = _Part(_renumbered(table, at, own, sites), caps[own], terms.opening[sites], fixed)
        proved.append([part.claim(*each) for each in stated])
        tables.append(least_costs(proved[-1], len(fixed), min(len(sites), k)))
    error = rounding_error(proved, np.append(caps, caps[clients]))
    least = min(excluded, max(least_sum(tables, k)[0] + beyond_parts(caps, clients) - error, rest.bound))
    return float(math.ceil(least)) if pairs.distances.has_whole_totals and least < math.inf else least


def _grouped(labels: Ints, n_parts: int) -> list[Ints]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(n_parts)))[1:]


def _stated_claims(
    claims: NDArray[Any], prices: NDArray[Any], n_parts: int, fields: Fields
) -> list[list[tuple[int, float, Fields]]]:
    """For each part, the most centres, the price and the fields of each of its claims."""
    table = checked_array(claims, "claims", "i", None, 2 + len(CLAIM_FIELDS))
    owners, lengths = checked_indices(table[:, 0], "a claim's part", n_parts), table[:, 2:]
    prices = checked_array(prices, "prices", "f", len(table))
    require((table >= 0).all() and (prices >= 0).all(), "a claim has a negative number")
    is_complete = dict(zip(CLAIM_FIELDS, lengths.sum(axis=0), strict=True)) == {
        n: len(f) for n, f in fields.items()
    }
    require(is_complete, "a claim lacks its numbers")
    found: list[list[tuple[int, float, Fields]]] = [[] for _ in range(n_parts)]
    for at, ends in enumerate(lengths.cumsum(axis=0)):
        spans = zip(CLAIM_FIELDS, ends - lengths[at], ends, strict=True)
        own = {name: fields[name][head:end] for name, head, end in spans}
        found[owners[at]].append((int(table[at, 1]), float(prices[at]), own))
    return found


def _renumbered(table: Table, at: Ints, clients: Ints, sites: Ints) -> Table:
    """These pairs of the table, by the places of their clients and candidates in a part."""
    require(len(sites) and len(clients) and (np.diff(clients) > 0).all(), "a part is empty or out of order")
    rows = np.minimum(np.searchsorted(clients, table.client[at]), len(clients) - 1)
    require(
        np.array_equal(clients[rows], table.client[at]),
        "a part lacks a client that it can serve below its cap",
    )
    return Table(rows, np.searchsorted(sites, table.site[at]), table.cost[at])


class _Part(NamedTuple):
    table: Table
    caps: Floats
    opening: Floats
    fixed: Ints

    def claim(self, most: int, price: float, fields: Fields) -> Claim:
        numbers = np.concatenate([self.table.cost, self.caps, self.opening, [price]])
        whole = is_whole(numbers) and numbers.max() < 2.0**52
        opening = (self.opening + price) * (1 if whole else 1 - EPSILON)
        if len(order := checked_indices(fields.pop("order"), "order", len(opening))):
            least = least_by_elimination(self.table, self.caps, opening, self.fixed, order)[0]
        else:
            least = least_of_tree(self._pairs(), Terms(self.caps, 0, opening), most, **fields)
        require(least < math.inf, "a claim allows fewer centres than are fixed")
        return Claim(most, price, float(math.ceil(least)) if whole else least)

    def _pairs(self) -> Pairs:
        """The part as a problem of its own, whose distances are the costs of its pairs."""
        n, order = len(self.caps), np.argsort(self.table.client, kind="stable")
        starts = np.searchsorted(self.table.client[order], np.arange(n + 1))
        matrix = SparseMatrix(starts, self.table.site[order], self.table.cost[order], (n, len(self.opening)))
        return Pairs(Distances(Problem("precomputed", 1, False, np.ones(n), self.fixed, matrix=matrix)))
