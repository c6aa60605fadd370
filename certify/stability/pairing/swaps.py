"""Theorem 5.3, step by step: each test swap's bound beside its measured change, and their sum."""

from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from certify.errors import InputError
from certify.problem.conditions import refuse_conditions
from certify.problem.instance import Centers, Instance
from certify.problem.keywords import ProblemKeywords
from certify.problem.options import whole_number
from certify.readers import read_discrete
from certify.readers.names import checked_centres
from certify.solver.presolve import unit_costs
from certify.stability.common import Stated, named
from certify.stability.pairing.gamma_graph import Exchange, degree_classes, gamma_graph, paired, swaps_of
from certify.text.numbers import about, counted
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Swap:
    leaving: tuple[int, ...]
    entering: tuple[int, ...]
    bound: float
    """What the proof allows the change in cost to be."""
    change: float
    """What it is; inf if a client is left unserved."""
    holds: bool
    """False where the distances break the triangle inequality, and the bound with it."""
    improves: bool


@dataclass(frozen=True)
class Pair:
    local: tuple[int, ...]
    """The centre with neighbours in Γ, then those of degree 0 that it took."""
    reference: tuple[int, ...]
    excess: float
    """This pair's part of the difference in cost. The parts add up to all of it."""


@dataclass(frozen=True, eq=False, repr=False)
class Pairing(Stated):
    """Theorem 5.3's construction. Of free centres, the first k are the reference's and the others the local ones."""

    local: Ints
    reference: Ints
    swap_size: int
    local_cost: float
    reference_cost: float
    graph: Any
    """Γ as a networkx Graph. Nodes have `side` ("local" or "reference"), and edges have `distance`."""
    degree_classes: dict[str, tuple[int, ...]]
    """The unshared local centres of degree "zero", "low" (up to `swap_size`) and "high"."""
    pairs: tuple[Pair, ...]
    swaps: tuple[Swap, ...]
    lhs: float
    rhs: float
    slack: float
    holds: bool
    """Whether lhs ≤ rhs + slack, up to rounding."""
    ratio: float
    """The theorem's limit on local_cost/reference_cost, if there is no slack."""
    sites: dict[int, Floats] | None
    """The coordinates of the centres of both solutions; None for a matrix."""

    @property
    def improving(self) -> tuple[Swap, ...]:
        return tuple(sorted((swap for swap in self.swaps if swap.improves), key=lambda swap: swap.change))

    @property
    def broken(self) -> tuple[Swap, ...]:
        return tuple(swap for swap in self.swaps if not swap.holds)


def pairing(
    data: Any, local: Any, reference: Any, swap_size: int = 1, **keywords: Unpack[ProblemKeywords]
) -> Pairing:
    """Explain the difference in cost between two sets of centres, given as indices or names of candidates."""
    swap_size = whole_number("swap_size", swap_size, 1)
    instance = read_discrete(data, "pairing", **keywords)
    refuse_conditions(instance, "pairing")
    local, reference = (
        checked_centres("local", local, instance),
        checked_centres("reference", reference, instance),
    )
    if len(local) != len(reference):
        raise InputError(
            f"local and reference need the same size, but have {len(local)} and {len(reference)} centres"
        )
    return build_pairing(instance, local, reference, swap_size, Deadline())


class _Service:
    """What the clients pay in both solutions. Ties go to the lower index in each, as the proof needs."""

    def __init__(self, instance: Instance, local: Ints, reference: Ints, deadline: Deadline) -> None:
        self.local, self.centres = local, np.union1d(local, reference)
        self.rows = np.flatnonzero(instance.weights > 0)
        self.weights, self.costs = instance.weights[self.rows], unit_costs(instance, self.centres)
        if len(self.rows) < instance.n_clients:
            self.costs = self.costs.of_clients(self.rows)
        deadline.check()
        self.local_centre, self.paid, self.second = self._assigned("local", local, instance)
        deadline.check()
        self.reference_centre, self.ideal, _ = self._assigned("reference", reference, instance)
        ideal = self.ideal
        self.tolls = 2 * ideal if instance.power == 1 else 4 * (ideal + np.sqrt(self.paid) * np.sqrt(ideal))
        """Lemma 5.4's limit on what reassigning a client adds."""
        self.is_squared = instance.power == 2
        self.doubt = 8 * self.costs.absolute_error * float(self.weights.sum())

    def _assigned(self, name: str, centres: Ints, instance: Instance) -> tuple[Ints, Floats, Floats]:
        position, first, second, _ = self.costs.nearest(np.searchsorted(self.centres, centres))
        if position.min() < 0:
            raise InputError(
                f"no centre in {name} can serve {instance.source.place(self.rows[position.argmin()])}"
            )
        return centres[position], self.weights * first, self._weighted(second)

    def _weighted(self, costs: Floats, clients: Ints | slice = slice(None)) -> Floats:
        return np.where(costs < self.costs.big_m, costs * self.weights[clients], np.inf)

    def swap(self, exchange: Exchange) -> Swap:
        leaving, entering = exchange
        orphaned, won = np.isin(self.local_centre, leaving), np.isin(self.reference_centre, entering)
        after = np.where(orphaned, self.second, self.paid)
        if len(leaving) > 1 and len(orphans := np.flatnonzero(orphaned)):
            staying = np.searchsorted(self.centres, np.setdiff1d(self.local, leaving))
            after[orphans] = self._weighted(self.costs.of_clients(orphans).nearest(staying).first, orphans)
        offers = self.costs.nearest(np.searchsorted(self.centres, entering)).first
        np.minimum(after, self._weighted(offers), out=after)
        change = float((after - self.paid).sum())
        tolls = float(self.tolls[orphaned & ~won if self.is_squared else orphaned].sum())
        bound = float((self.ideal - self.paid)[won].sum()) + tolls
        doubt = _ROUNDING * (float(self.paid[won | (after != self.paid)].sum()) + tolls) + self.doubt
        return Swap(leaving, entering, bound, change, holds=change <= bound + doubt, improves=change < -doubt)


def build_pairing(
    instance: Instance, local: Ints, reference: Ints, swap_size: int, deadline: Deadline
) -> Pairing:
    """Raises OutOfTime."""
    local, reference = np.sort(local), np.sort(reference)
    service = _Service(instance, local, reference, deadline)
    only_local, only_reference = np.setdiff1d(local, reference), np.setdiff1d(reference, local)
    graph = gamma_graph(instance, only_local, only_reference, deadline)
    classes = degree_classes(graph, swap_size)
    left, won = np.isin(service.local_centre, only_local), np.isin(service.reference_centre, only_reference)
    tolls = _by_centre(service.centres, service.local_centre, service.tolls)
    accountable = np.where(won, service.reference_centre, service.local_centre)
    excess = _by_centre(service.centres, accountable, service.paid - service.ideal)
    pairs, swaps = [], []
    for pair in paired(graph, classes):
        pairs.append(Pair(*pair, sum(excess[centre] for centre in pair[0] + pair[1])))
        for exchange in swaps_of(pair, swap_size, tolls):
            deadline.check()
            swaps.append(service.swap(exchange))
    lhs = float(service.paid[left | won].sum())
    rhs = float(service.ideal[left | won].sum() + (1 + 1 / swap_size) * service.tolls[left].sum())
    slack = float(sum(-swap.change for swap in swaps if swap.improves))
    sites = instance.sites
    result = Pairing(
        statement="",
        local=local,
        reference=reference,
        swap_size=swap_size,
        local_cost=float(service.paid.sum()),
        reference_cost=float(service.ideal.sum()),
        graph=graph,
        degree_classes=classes,
        pairs=tuple(pairs),
        swaps=tuple(swaps),
        lhs=lhs,
        rhs=rhs,
        slack=slack,
        holds=lhs <= (rhs + slack) * (1 + 100 * _ROUNDING) + service.doubt,
        ratio=(5 + 4 / swap_size) ** 2 if service.is_squared else 3 + 2 / swap_size,
        sites=None if sites is None else {centre: sites[centre] for centre in service.centres.tolist()},
    )
    return replace(result, statement=_statement(result, instance))


def pair_free_centres(
    instance: Instance, local: Floats, reference: Floats, swap_size: int, deadline: Deadline
) -> Pairing:
    """The two solutions' own centres are the only candidates. Raises OutOfTime."""
    from scipy.spatial import KDTree

    k, sites = len(reference), np.concatenate([reference, local])
    names = [f"{side} centre {at}" for side in ("reference", "local") for at in range(k)]
    source = replace(instance.source, candidate_names=names)
    own = replace(instance, centers=Centers.DATA, candidates=sites, source=source)
    apart, twins = KDTree(reference).query(local)
    is_shared = (apart == 0) & np.isin(np.arange(k), np.unique(twins, return_index=True)[1])
    return build_pairing(own, np.where(is_shared, twins, k + np.arange(k)), np.arange(k), swap_size, deadline)


def _by_centre(centres: Ints, owners: Ints, values: Floats) -> dict[int, float]:
    totals = np.bincount(np.searchsorted(centres, owners), values, len(centres))
    return dict(zip(centres.tolist(), totals.tolist(), strict=True))


def _statement(result: Pairing, instance: Instance) -> str:
    if not result.pairs:
        return "Both solutions have the same centres, so there is nothing to pair."
    difference, main = (
        result.local_cost - result.reference_cost,
        max(result.pairs, key=lambda pair: pair.excess),
    )
    sentences = [
        f"The local solution costs {about(result.local_cost, 7)} and the "
        f"reference {about(result.reference_cost, 7)}. "
        f"They differ in {counted(len(result.graph) // 2, 'centre')}."
    ]
    if difference > 0:
        sentences.append(
            f"Having {named(instance, main.local)} in place of {named(instance, main.reference)} accounts "
            f"for {about(main.excess)} of the difference of {about(difference)}."
        )
    if result.improving:
        best = result.improving[0]
        sentences.append(
            f"Swapping {named(instance, best.leaving)} for {named(instance, best.entering)} "
            f"saves {about(-best.change)}."
        )
    else:
        sentences.append("No test swap improves the local solution.")
    source = (
        "Theorem 5.3's inequality" if instance.power == 1 else "Our form of Theorem 5.3 for squared costs"
    )
    sentences.append(
        f"{source} {'holds' if result.holds else 'fails'}: {about(result.lhs, 5)} "
        f"{'≤' if result.holds else '>'} {about(result.rhs, 5)} + a slack of {about(result.slack, 5)}."
    )
    if result.broken:
        sentences.append(
            f"Its proof does not apply: the distances break the triangle inequality, and with it the "
            f"bound of {counted(len(result.broken), 'test swap')}."
        )
    return " ".join(sentences)
