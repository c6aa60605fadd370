"""Which sites every good plan needs, and which have a near-equal replacement."""

import math
from typing import NamedTuple

import numpy as np

from certify.errors import InputError, NoSolution
from certify.problem.conditions import cost_never_rises
from certify.problem.instance import Centers
from certify.proof.checker.clustering import least_cost
from certify.proof.checker.problem import Rejected
from certify.proof.statement import checker_problem
from certify.results.certificate import Certificate, is_settled
from certify.results.clustering import Clustering
from certify.results.comparison import Interval, difference
from certify.solver.driver import solve_presolved
from certify.solver.postsolve import clustering_at
from certify.solver.presolve import Presolved, presolve
from certify_lp.runtime.deadline import Deadline

_PRECISION = 1e-3  # Of a site's loss; no decision turns on more digits.


class Alternative(NamedTuple):
    site: int
    loss_low: float
    loss_high: float
    replacement: int | None


def measure_alternatives(certificate: Certificate, deadline: Deadline) -> list[Alternative]:
    """One solve for each chosen site, without that site."""
    instance, chosen, best = certificate.instance, certificate.center_indices, certificate.best
    if instance.centers is Centers.ANYWHERE:
        raise InputError('site_alternatives needs centres among candidates: solve with centers="data"')
    if chosen is None or best is None:
        raise InputError("the certificate has no clustering: time ran out before one was found")
    presolved, sites, optimum = presolve(instance), list(dict.fromkeys(chosen.tolist())), certificate.optimum
    if not is_settled(certificate) and not deadline.expired:
        solved = solve_presolved(presolved, certificate.k, 0, deadline.share(0.3), start=best.solution)
        optimum = Interval(max(optimum.low, solved.lower_bound), min(optimum.high, solved.upper_bound))
        best = solved.clustering if solved.clustering and solved.upper_bound < best.cost else best
    study = _Sites(presolved, certificate.k, best, optimum)
    rows: dict[int, Alternative] = {}
    waiting = sites
    # Those that ran out of their share get what the others have left.
    for _ in range(2):
        cut_short = []
        for done, site in enumerate(waiting):
            share = deadline.share(1 / (len(waiting) - done))
            found = study.without(site, share)
            rows[site] = min(rows.get(site, found), found, key=lambda row: (row.loss_high, -row.loss_low))
            cut_short += [site] * share.has_cut_work
        waiting = cut_short if len(cut_short) < len(waiting) else []
    return [rows[site] for site in sites]


class _Sites:
    def __init__(self, presolved: Presolved, k: int, best: Clustering, optimum: Interval) -> None:
        self._presolved, self._k, self._best, self._optimum = presolved, k, best, optimum
        self._open = best.solution.astype(np.int64)

    def without(self, site: int, deadline: Deadline) -> Alternative:
        presolved, instance, groups = (
            self._presolved,
            self._presolved.instance,
            self._presolved.candidate_groups,
        )
        if site in instance.fixed:
            return Alternative(site, math.inf, math.inf, None)
        if site not in self._open:
            return self._row(site, self._optimum, self._best)
        twins = np.setdiff1d(np.flatnonzero(groups == groups[site]), [site, *instance.dropped_candidates])
        if len(twins):
            return Alternative(site, 0.0, 0.0, int(twins[0]))
        if presolved.costs.n_candidates == self._k and not cost_never_rises(instance):
            return Alternative(site, math.inf, math.inf, None)
        if presolved.costs.n_candidates == 1:
            return self._without_any(site)
        if deadline.expired:
            return Alternative(site, 0.0, math.inf, None)
        fewer, start = presolved.without(groups[site]), self._open[self._open != site]
        k = min(self._k, len(fewer.candidate_rows))
        try:
            first = solve_presolved(fewer, k, 1, deadline, start=start)
            gap = _PRECISION * max(1 - self._optimum.high / first.upper_bound, 0) if first.upper_bound else 0
            found = solve_presolved(fewer, k, gap, deadline, start=first.center_indices)
        except NoSolution:
            return Alternative(site, math.inf, math.inf, None)
        return self._row(site, found.optimum, found.clustering)

    def _without_any(self, site: int) -> Alternative:
        instance, none = self._presolved.instance, self._open[:0]
        try:
            plan = clustering_at(instance, none)
        except Rejected:  # Not everyone may be left out.
            return Alternative(site, math.inf, math.inf, None)
        return self._row(
            site, Interval(least_cost(checker_problem(instance), 0, plan.labels, none), plan.cost), plan
        )

    def _row(self, site: int, without: Interval, plan: Clustering | None) -> Alternative:
        low, high = (
            difference(without, self._optimum)
            if plan
            else (difference(without._replace(high=without.low), self._optimum).low, math.inf)
        )
        return Alternative(site, low, high, None if plan is None else self._replacement(site, plan))

    def _replacement(self, site: int, plan: Clustering) -> int | None:
        """The new site that takes most of this one's weight or, failing that, any new one that is used."""
        weights, centres = plan.instance.weights, plan.solution.astype(np.int64)
        orphans = weights * (np.append(self._open, -1)[self._best.labels] == site)
        taken = np.bincount(plan.labels + 1, orphans + 1e-9 * weights, plan.k + 1)[1:] * ~np.isin(
            centres, self._open
        )
        return int(centres[taken.argmax()]) if taken.any() else None
