"""One certificate's stability at any ε. Probes hold for every ε, and a rival for every larger one."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from certify.proof.checker.stability import Conclusion, Prover, StabilityProof
from certify.proof.checker.stability.budgets import MOST_ANCHORS, Reference
from certify.proof.checker.stability.probes import Probe
from certify.proof.statement import checker_problem
from certify.results.approximation import ApproximationStability, Rival
from certify.results.certificate import Certificate
from certify.results.clustering import Clustering
from certify.results.comparison import matched_clusters
from certify.solver.continuous.lloyd import centres_of
from certify.solver.presolve import presolve
from certify.stability.approximation.discrete_rivals import DiscreteRivals
from certify.stability.approximation.free_rivals import FreeRivals
from certify.stability.approximation.pushes import Pushes
from certify.stability.approximation.rivals import RivalPool
from certify.stability.approximation.surcharges import surcharge_probes
from certify.stability.discrete import discrete_instance
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Mask
from certify_lp.runtime.blas import single_threaded_blas
from certify_lp.runtime.deadline import Deadline, OutOfTime
from certify_lp.stages import logger


class StudyParams(NamedTuple):
    first_share: float = 0.3  # Of the time, for rivals before any proof is tried.
    first_rounds: int = 3  # Of some jumps and a climb; most unstable data shows itself in these.
    last_rounds: int = 12  # If neither side has decided.
    jumps: int = 5  # In a round; together they take about as long as a climb.
    quick_points: int = 50_000  # For so few, a conclusion is drawn even when time is up.
    most_probes: int = 4  # For one question; later ones rarely gain.
    least_gain: float = 0.004  # Of the weight; a probe that promises less isn't worth its place in a proof.
    many_pairs: float = (
        1e8  # From here on, a bound for free centres is quicker than a pass over the candidates.
    )


PARAMS = StudyParams()


class Study:
    def __init__(self, certificate: Certificate, seed: int) -> None:
        """The certificate has a clustering."""
        assert certificate.clustering is not None
        assert certificate.best is not None
        self.certificate, self._seed, self._rng = certificate, seed, np.random.default_rng(seed)
        self._labels, self._problem, k = (
            certificate.clustering.labels,
            checker_problem(certificate.instance),
            certificate.k,
        )
        self.discrete = discrete_instance(certificate, Deadline())
        self._presolved = self.discrete.presolved if self.discrete else presolve(certificate.instance)
        self._reference = self._reference_of(certificate.best)
        self._prover = Prover(self._problem, k, self._labels, self._reference)
        self._probes: list[Probe] = []
        self._searches: dict[float, tuple[RivalPool, FreeRivals | DiscreteRivals]] = {}
        self._conclusions: dict[float, tuple[int, Conclusion]] = {}
        self._claims: dict[float, tuple[float, Rival | None]] = {}

    def threshold(self, eps: float) -> float:
        return (1 + eps) * self.certificate.optimum.high

    @property
    def can_push(self) -> bool:
        return bool(len(self._reference.anchors)) and self._problem.power == 2 and self.certificate.k > 1

    @property
    def has_many_pairs(self) -> bool:
        return self._presolved.costs.n_clients * self._presolved.costs.n_candidates >= PARAMS.many_pairs

    def conclusion(self, eps: float) -> Conclusion:
        if self._conclusions.get(eps, (-1,))[0] != len(self._probes):
            self._conclusions[eps] = (
                len(self._probes),
                self._prover.conclusion(self.threshold(eps), self._probes),
            )
        return self._conclusions[eps][1]

    def known(self, eps: float) -> Conclusion:
        """The conclusion, unless there was no time to look at this ε at all."""
        is_seen = eps in self._conclusions or self._probes or len(self._labels) <= PARAMS.quick_points
        return self.conclusion(eps) if is_seen else Conclusion(1.0, np.zeros(len(self._labels), bool))

    def decide(self, eps: float, max_moved: float, deadline: Deadline) -> None:
        """Seek a rival, then a proof, and then a rival again, until one of them settles the verdict."""
        if deadline.expired and self.certificate.k > 1:
            return
        self._seek_rivals(eps, max_moved, PARAMS.first_rounds, deadline.share(PARAMS.first_share))
        if self._pool(eps).most_moved <= max_moved and (not deadline.expired or self.certificate.k == 1):
            self._prove(eps, max_moved, deadline.share(0.9))
        if not deadline.expired and self._pool(eps).most_moved <= max_moved < self.conclusion(eps).high:
            self._seek_rivals(eps, max_moved, PARAMS.last_rounds, deadline)

    def prove_core(self, eps: float, deadline: Deadline) -> None:
        if deadline.expired:
            return
        if eps not in self._searches:
            self._seek_rivals(eps, 1, PARAMS.first_rounds, deadline.share(PARAMS.first_share))
        self._search(eps)[1].mark_movable()
        shares = self._problem.weights / self._problem.weights.sum()
        if self._pushes is None or self._pool(eps).movable @ shares > 1 - PARAMS.least_gain:
            return
        with suppress(OutOfTime):
            self._push(eps, lambda found: float(found.firm.mean()), lambda _: False, deadline)
            if not self.conclusion(eps).firm.any():
                self._probes += self._pushes.fewer(self.threshold(eps), deadline)
                self._push(eps, lambda found: float(found.firm.mean()), lambda _: False, deadline)

    def movable(self, eps: float) -> Mask:
        found = [self._pool(each).movable for each in self._searches if each <= eps]
        return np.asarray(np.any([np.zeros(len(self._labels), bool), *found], axis=0))

    def result(self, eps: float, max_moved: float) -> ApproximationStability:
        rivals = filter(None, (self._claim(each) for each in self._searches if each <= eps))
        rival = max(rivals, key=lambda each: each.low, default=None)
        return ApproximationStability(
            self.certificate, eps, max_moved, self.known(eps).high, rival, self.proof
        )

    @property
    def proof(self) -> StabilityProof:
        return StabilityProof(self._reference, tuple(self._probes))

    def _claim(self, eps: float) -> Rival | None:
        pool = self._pool(eps)
        if self._claims.get(eps, (-1,))[0] != pool.most_moved:
            self._claims[eps] = pool.most_moved, pool.claim(self.threshold(eps))
        return self._claims[eps][1]

    def _pool(self, eps: float) -> RivalPool:
        return self._search(eps)[0]

    def _search(self, eps: float) -> tuple[RivalPool, FreeRivals | DiscreteRivals]:
        if eps not in self._searches:
            pool, best = (
                RivalPool(self.certificate, self._presolved, self.threshold(eps)),
                self.certificate.best,
            )
            if self.discrete:
                self._searches[eps] = (
                    pool,
                    DiscreteRivals(pool, self.discrete.problem, self.discrete.best, self._rng),
                )
            else:
                assert best is not None
                assert best.centers is not None
                self._searches[eps] = (
                    pool,
                    FreeRivals(pool, self._presolved.point_set(), best.centers, self._rng),
                )
        return self._searches[eps]

    def _seek_rivals(self, eps: float, max_moved: float, rounds: int, deadline: Deadline) -> None:
        pool, search = self._search(eps)
        with single_threaded_blas(), suppress(OutOfTime):
            for _ in range(rounds):
                for _ in range(PARAMS.jumps):
                    deadline.check()
                    search.jump(deadline)
                search.climb(deadline)
                if pool.most_moved > max_moved:
                    break
        logger.info("rivals at ε = %g: one moves %.3g of the weight", eps, pool.most_moved)

    def _prove(self, eps: float, max_moved: float, deadline: Deadline) -> None:
        def merit(found: Conclusion) -> float:
            return (found.high <= max_moved) - found.high

        def is_stable(found: Conclusion) -> bool:
            return found.high <= max_moved

        push, surcharge = partial(self._push, eps, merit, is_stable), partial(self._surcharge, eps, max_moved)
        with suppress(OutOfTime):
            for method in (push, surcharge) if self.has_many_pairs else (surcharge, push):
                # The first conclusion needs no probe, and is worth tightening even if it decides.
                if (
                    not (self._probes and is_stable(self.conclusion(eps)))
                    and self.conclusion(eps).high > PARAMS.least_gain
                ):
                    method(deadline)

    def _push(
        self,
        eps: float,
        merit: Callable[[Conclusion], float],
        is_enough: Callable[[Conclusion], bool],
        deadline: Deadline,
    ) -> None:
        threshold = self.threshold(eps)
        if (pushes := self._pushes) is None or not pushes.cost > 0:
            return
        starts = [found.centres for found in self._pool(eps).found[:1] if found.centres.ndim == 2]
        for _ in range(PARAMS.most_probes):
            with single_threaded_blas():
                trial, gain = pushes.most_promising(threshold, merit, starts, deadline)
            if trial is None or gain < PARAMS.least_gain:
                return
            before, probe = self.conclusion(eps), pushes.probe(trial, threshold, is_enough, deadline)
            after = self._prover.conclusion(threshold, [*self._probes, probe])
            if after.high < before.high or after.firm.sum() > before.firm.sum():
                self._probes.append(probe)
            if is_enough(after):
                return

    def _surcharge(self, eps: float, max_moved: float, deadline: Deadline) -> None:
        if self.discrete is None or self.discrete.is_too_large:
            return
        threshold, served = self.threshold(eps), self._presolved.client_groups >= 0
        homes = np.zeros(len(self._presolved.weights), np.int64)
        homes[self._presolved.client_groups[served]] = self._reference.homes[served]

        def high_of(probe: Probe) -> float:
            return self._prover.conclusion(threshold, [probe]).high

        for probe in surcharge_probes(self.discrete, homes, threshold, high_of, max_moved, deadline):
            if high_of(probe) < self.conclusion(eps).high:
                self._probes.append(probe)
            if high_of(probe) <= max_moved:
                return

    @cached_property
    def _pushes(self) -> Pushes | None:
        if not self.can_push:
            return None
        return Pushes(self._problem, self.certificate.k, self._labels, self._reference, self._seed)

    def _reference_of(self, best: Clustering) -> Reference:
        """The best clustering known, with its clusters in the order of the certificate's."""
        instance, groups, k = best.instance, self._presolved.client_groups, best.k
        if self.discrete:
            merged_homes = self.discrete.best.nearest.position
        else:
            assert best.centers is not None
            merged_homes = self._presolved.point_set().fit(best.centers).labels
        nearest = np.where(groups < 0, -1, merged_homes[groups])
        partners = matched_clusters(self._labels, nearest, k, instance.weights)
        homes = np.where(groups < 0, 0, partners[nearest])
        if instance.metric is not Metric.EUCLIDEAN or k > MOST_ANCHORS or len(np.unique(merged_homes)) < k:
            return Reference(np.empty((0, 0)), homes)
        cloud = self._presolved.point_set()
        if instance.power == 2:
            return Reference(centres_of(cloud, partners[merged_homes], Deadline()), homes)
        assert instance.sites is not None
        places = (
            instance.sites[self._presolved.candidate_rows[self.discrete.best.centres]]
            if self.discrete
            else best.centers
        )
        return Reference(np.asarray(places)[np.argsort(partners)], homes)
