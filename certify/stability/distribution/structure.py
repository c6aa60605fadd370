"""Inner rings, cheap clusters, and Lemma 4.4's three properties against a local optimum."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from certify.proof.checker.distances import Distances
from certify.proof.statement import checker_problem
from certify.results.clustering import Clustering
from certify.stability.common import NO_CLUSTERING, NO_TIME, Stated, Subject
from certify.stability.distribution.beta import Beta, cluster_sizes
from certify.text.numbers import about, counted
from certify_lp.runtime.arrays import Floats, Ints, Mask
from certify_lp.runtime.deadline import Deadline


@dataclass(frozen=True, eq=False, repr=False)
class Structure(Stated):
    """Section 4's view of each cluster. Arrays have one entry a cluster, or none if it does not apply."""

    subject: Subject
    eps: float
    applies: bool
    sizes: Floats
    costs: Floats
    ring_radii: Floats
    """The inner ring holds what costs at most ε·β·OPT/|C_i| at the centre."""
    ring_shares: Floats
    """The share of the cluster in its inner ring."""
    cheap: Mask
    """Property 1: the cluster costs at most ε³·β·OPT."""
    matches: Ints
    """L(i), the centre of the local optimum that serves most of the ε²-ring; -1 if that ring is empty."""
    captured: Floats
    """The share of the ε²-ring that L(i) serves. Property 2 wants 1 − ε or more."""
    intruders: Floats
    """What L(i) serves of other clusters, relative to the ε²-ring. Property 3 wants ε or less."""
    good: Mask
    """All three properties hold."""
    allowed: float
    """How many clusters Lemma 4.4 allows to lack them, for k-median."""


class LocalOptimum(NamedTuple):
    centres: Ints | Floats
    served_by: Ints
    """Each client's centre."""
    is_settled: bool
    """Whether the search ran to its end."""


def measure_structure(
    beta: Beta, local: LocalOptimum | None, eps: float, metric: bool | None, deadline: Deadline
) -> Structure:
    """β·OPT is the margin M, so none of this depends on the bounds."""
    clustering = beta.certificate.clustering
    if clustering is None:
        return _blank(beta, eps, f"are unknown: {NO_CLUSTERING}")
    if beta.value is not None and not (beta.applies and beta.margin > 0):
        return _blank(beta, eps, "do not apply: they need a β that is positive and finite")
    if deadline.expired or local is None or beta.value is None:
        return _blank(beta, eps, f"are unknown: {NO_TIME}")
    served = np.flatnonzero(clustering.instance.weights > 0)
    weights, labels = clustering.instance.weights[served], clustering.labels[served]
    sizes, paid = cluster_sizes(clustering), _own_costs(clustering, served)
    k, divisors = len(sizes), np.where(sizes > 0, sizes, np.inf)
    radii = eps * beta.margin / divisors
    costs = np.bincount(labels, weights * paid, k).astype(np.float64)
    cheap = costs <= eps**3 * beta.margin
    innermost = weights * (paid <= eps * radii[labels])
    matches, captured, intruders = _matched(
        labels, local.served_by[served], innermost, weights * beta.kept[served], k
    )
    good = cheap & (captured >= 1 - eps) & (intruders <= eps)
    allowed = exceptions_allowed(beta.value, eps)
    # The lemma counts on a 5-approximation, which single swaps give for metric k-median among candidates.
    is_covered = (
        metric is True and local.is_settled and local.centres.ndim == 1 and clustering.instance.power == 1
    )
    return Structure(
        statement=_statement(
            eps, cheap, (captured >= 1 - eps) & (intruders <= eps), allowed, local.is_settled, is_covered
        ),
        subject=beta.subject,
        eps=eps,
        applies=True,
        sizes=sizes,
        costs=costs,
        ring_radii=radii,
        ring_shares=np.bincount(labels, weights * (paid <= radii[labels]), k) / divisors,
        cheap=cheap,
        matches=matches,
        captured=captured,
        intruders=intruders,
        good=good,
        allowed=allowed,
    )


def _own_costs(clustering: Clustering, rows: Ints) -> Floats:
    """Unweighted, at the centre that the labels name, which in an audit need not be the nearest."""
    instance, centres = clustering.instance, clustering.solution
    problem = replace(checker_problem(instance), weights=np.ones(instance.n_clients))
    if clustering.center_indices is None:
        return Distances(replace(problem, sites=clustering.centers)).costs(rows, clustering.labels[rows], -1)
    return Distances(problem).costs(rows, centres[clustering.labels[rows]].astype(np.int64), -1)


def _matched(
    labels: Ints, local: Ints, innermost: Floats, kept: Floats, k: int
) -> tuple[Ints, Floats, Floats]:
    """L(i), the share of the ring that it serves, and what it serves of other clusters, over the ring."""
    width = int(local.max()) + 1
    cells, cell = np.unique(labels * width + local, return_inverse=True)
    in_ring, cluster = np.bincount(cell, innermost), cells // width
    order = np.lexsort((-in_ring, cluster))
    best = order[np.diff(cluster[order], prepend=-1) > 0]
    best = best[in_ring[best] > 0]
    owners, ring = cluster[best], np.bincount(cluster, in_ring, k)
    matches, captured, intruders = np.full(k, -1), np.zeros(k), np.full(k, np.inf)
    matches[owners] = cells[best] % width
    captured[owners] = in_ring[best] / ring[owners]
    kept_in_cell = np.bincount(cell, kept)
    others = np.bincount(cells % width, kept_in_cell)[matches[owners]] - kept_in_cell[best]
    intruders[owners] = others / ring[owners]
    return matches, captured, intruders


def _statement(
    eps: float, cheap: Mask, matched: Mask, allowed: float, is_settled: bool, is_covered: bool
) -> str:
    local = "a local optimum" if is_settled else "an unfinished local search"
    limit = f"At this β the lemma allows at most {math.floor(min(allowed, len(cheap)))} to fall short."
    if allowed >= len(cheap):
        limit = "At this β the lemma allows any number to fall short."
    elif not is_covered:
        limit = "The lemma's count needs swaps among candidates in metric k-median."
    return (
        f"Of {counted(len(cheap), 'cluster')} at ε = {about(eps)}, cheap: {cheap.sum()}; "
        f"matched by one centre of {local}: {matched.sum()}; "
        f"both, as Lemma 4.4 asks: {(cheap & matched).sum()}. {limit}"
    )


def _blank(beta: Beta, eps: float, reason: str) -> Structure:
    floats, mask = np.empty(0), np.empty(0, bool)
    return Structure(
        statement=f"Inner rings {reason}.",
        subject=beta.subject,
        eps=eps,
        applies=False,
        sizes=floats,
        costs=floats,
        ring_radii=floats,
        ring_shares=floats,
        cheap=mask,
        matches=np.empty(0, np.int64),
        captured=floats,
        intruders=floats,
        good=mask,
        allowed=math.inf,
    )


def exceptions_allowed(beta: float, eps: float) -> float:
    """How many clusters may lack Lemma 4.4's properties, by Lemmas 4.7 and 4.8. These are for k-median."""
    return (2 / eps**3 + 11.25 / eps**2 + 33.75 / eps) / beta if beta else math.inf
