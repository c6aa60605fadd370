"""Probes for Euclidean k-means: the points are pushed away from their anchors, and then bounded once more.

Any strengths give a true bound. A strong push proves much, unless it makes another clustering cheaper or the
bound loose. So each of several profiles is first tried with a quick descent, which shows the most that it can prove.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify.problem.instance import Centers, Instance, Objective
from certify.proof.archive import Arrays
from certify.proof.checker.problem import Problem
from certify.proof.checker.stability import Conclusion, Prover
from certify.proof.checker.stability.budgets import Reference
from certify.proof.checker.stability.probes import STEPS, Probe, push_budget, pushed
from certify.solver.continuous.lloyd import descend
from certify.solver.euclidean import solve_kmeans
from certify.solver.presolve import presolve
from certify_lp.bracket import Bracket
from certify_lp.geometry.metrics import Metric
from certify_lp.geometry.point_set import PointSet
from certify_lp.geometry.spatial_order import spatial_order
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import logged


class Profile(NamedTuple):
    """μ rises by `slope` with a point's room from `start` on, up to `cap`. Room is 1 at the anchor, 0 at a boundary."""

    slope: float
    start: float
    cap: float
    is_even: bool = False
    """Whether the cap falls for clusters that lie farther apart, so that all moves have the same price."""


PROFILES = (
    # A low cap puts a price on the points near a boundary, which limits how many move.
    *(Profile(1, 0, cap) for cap in (0.03, 0.06, 0.1, 0.15, 0.22)),
    *(Profile(1, 0, cap, True) for cap in (0.15, 0.3, 0.45)),
    *(Profile(0.5, 0, cap) for cap in (0.1, 0.25)),
    # A high cap pins the centres down, which makes points firm.
    *(Profile(slope, 0, 0.6) for slope in (0.05, 0.1, 0.2, 0.35)),
    *(
        Profile(slope, start, 0.6)
        for slope, start in ((0.4, 0.2), (0.5, 0.3), (1, 0.5), (0.6, 0.1), (1.2, 0.3))
    ),
)


class PushParams(NamedTuple):
    sample: int = 20_000  # Points on which the profiles are tried.
    looseness: float = 0.04  # Of the budget; a bound that near the best cost proves nearly all that it could.
    most_looseness: float = (
        1.0  # What a verdict can spare may be given away up to this, if the bound is slow.
    )
    time_share: float = 0.5  # For one probe, so that a gentler one can follow.
    few_dimensions: int = 10  # With more, a strong push leaves the bound loose,
    first_looseness: float = 0.3  # by about this share of the cost times the square of its strength.
    fewer_gap: float = 0.02  # Dropping a centre that matters costs far more.


PARAMS = PushParams()


class Trial(NamedTuple):
    profile: Profile
    probe: Probe
    """On the sample, with the cheapest cost that was found in place of a bound."""
    strength: float


class Pushes:
    def __init__(self, problem: Problem, k: int, labels: Ints, reference: Reference, seed: int) -> None:
        self._problem, self._k, self._reference, self._seed = problem, k, reference, seed
        assert problem.points is not None
        served = np.flatnonzero(problem.weights > 0)
        self._rows = rows = np.random.default_rng(seed).permutation(served)[: PARAMS.sample]
        self._rows = rows = rows[spatial_order(problem.points[rows])]
        self._sample = replace(problem, points=problem.points[rows], weights=problem.weights[rows])
        self._sampled = Reference(reference.anchors, reference.homes[rows])
        self._prover = Prover(self._sample, k, labels[rows], self._sampled)
        self._rooms, self._crowding = _rooms(problem.points, reference)
        costs = problem.weights * np.square(problem.points - reference.anchors[reference.homes]).sum(axis=1)
        self.cost, self._scale = float(costs.sum()), float(costs[rows].sum() / (costs.sum() or 1))
        self._trials: dict[Profile, Trial] = {}
        self._done: dict[Profile, Probe] = {}
        self._fewer: list[Probe] | None = None
        is_wide = problem.points.shape[1] > PARAMS.few_dimensions
        self._looseness = PARAMS.first_looseness * self.cost * is_wide
        """The last bound's distance from the best cost, over the square of the strength."""

    def most_promising(
        self,
        threshold: float,
        merit: Callable[[Conclusion], float],
        starts: Sequence[Floats],
        deadline: Deadline,
    ) -> tuple[Trial | None, float]:
        """The profile that is expected to raise the merit most, and by how much. Raises OutOfTime."""
        known = [*self._done.values(), *(self._fewer_on_sample() if self._fewer else [])]
        now, best, gain = merit(self._prover.conclusion(threshold * self._scale, known)), None, 0.0
        for profile in PROFILES:
            deadline.check()
            if profile not in self._done:
                trial = self._trials[profile] = self._trials.get(profile) or self._tried(
                    profile, starts, deadline
                )
                # Of profiles that promise alike, the gentler one is the easier to bound.
                doubt = max(self._looseness, 0.3 * (threshold - self.cost)) * trial.strength**2 * self._scale
                expected = trial.probe._replace(bound=max(trial.probe.bound - doubt, 0))
                hoped = merit(self._prover.conclusion(threshold * self._scale, [*known, expected])) - now
                best, gain = (trial, hoped) if hoped > gain else (best, gain)
        return best, gain

    def probe(
        self, trial: Trial, threshold: float, is_enough: Callable[[Conclusion], bool], deadline: Deadline
    ) -> Probe:
        strengths = self._strengths(trial.profile)
        problem = pushed(self._problem, self._reference, strengths)
        assert problem.points is not None
        assert self._prover.layout is not None
        budget = push_budget(self._prover.layout, threshold * self._scale, trial.probe).limit
        budget *= self._prover.layout.total / self._scale
        spare = self._spare(trial, threshold, budget, is_enough)
        bracket: Bracket[Floats] = Bracket(
            0,
            deadline.share(PARAMS.time_share),
            target=lambda upper: upper - PARAMS.looseness * budget,
            # Once the verdict is safe, as much time again is all that a tighter bound is worth.
            stop=lambda: any(
                past.upper_bound - past.lower_bound <= spare
                and 2 * past.seconds + 0.5 < bracket.deadline.elapsed
                for past in bracket.history
            ),
        )
        probe = self._bounded(problem, self._k, bracket, "push", {"strengths": strengths})
        self._looseness = (bracket.upper - bracket.lower) / trial.strength**2
        own = float(
            problem.weights
            @ np.square(problem.points - self._reference.anchors[self._reference.homes]).sum(axis=1)
        )
        self._done[trial.profile] = trial.probe._replace(
            bound=max(self._own_cost(trial.probe) - (own - bracket.lower) * self._scale, 0)
        )
        return probe

    def fewer(self, threshold: float, deadline: Deadline) -> list[Probe]:
        """Bounds for one and two centres fewer, once, and only if they may make some cluster firm."""
        if self._fewer is not None or not self._trials:
            return []
        boundless = [Probe("fewer", {"fewer": np.array([1])}, 1e300)]
        hopes = ([trial.probe, *boundless] for trial in self._trials.values())
        if not any(self._prover.conclusion(threshold * self._scale, hope).firm.any() for hope in hopes):
            return []
        self._fewer, problem = [], replace(self._problem, free=True, fixed=self._problem.fixed[:0])
        for count in (1, 2)[: self._k - 2]:
            bracket: Bracket[Floats] = Bracket(
                PARAMS.fewer_gap,
                deadline.share(PARAMS.time_share / 2),
                stop=lambda: bracket.upper <= threshold,  # noqa: B023
            )
            self._fewer.append(
                self._bounded(problem, self._k - count, bracket, "fewer", {"fewer": np.array([count])})
            )
            if bracket.lower <= threshold:
                break
        return self._fewer

    def _fewer_on_sample(self) -> list[Probe]:
        return [probe._replace(bound=probe.bound * self._scale) for probe in self._fewer or []]

    def _strengths(self, profile: Profile) -> NDArray[np.uint8]:
        cap = profile.cap * (self._crowding[self._reference.homes] if profile.is_even else 1)
        return np.asarray(np.clip(profile.slope * (self._rooms - profile.start), 0, cap) * STEPS, np.uint8)

    def _tried(self, profile: Profile, starts: Sequence[Floats], deadline: Deadline) -> Trial:
        strengths = self._strengths(profile)[self._rows]
        problem = pushed(self._sample, self._sampled, strengths)
        assert problem.points is not None
        cloud = PointSet(problem.points, problem.weights, 2)
        cost = min(
            descend(cloud, start, deadline, 1e-5, 30).cost for start in (self._reference.anchors, *starts)
        )
        return Trial(
            profile, Probe("push", {"strengths": strengths}, cost), float(strengths.mean() + 1) / STEPS
        )

    def _own_cost(self, probe: Probe) -> float:
        assert self._prover.layout is not None
        return float(
            self._sample.weights @ (self._prover.layout.own**2 / (1 - probe.terms["strengths"] / STEPS))
        )

    def _spare(
        self, trial: Trial, threshold: float, budget: float, is_enough: Callable[[Conclusion], bool]
    ) -> float:
        """How far below the best cost the bound may stay, with the conclusion still being enough."""
        for share in PARAMS.most_looseness * 0.7 ** np.arange(8):
            loose = trial.probe._replace(bound=max(trial.probe.bound - 1.1 * share * budget * self._scale, 0))
            if is_enough(self._prover.conclusion(threshold * self._scale, [*self._done.values(), loose])):
                return float(share * budget)
        return 0.0

    def _bounded(
        self, problem: Problem, k: int, bracket: Bracket[Floats], method: str, terms: Arrays
    ) -> Probe:
        instance = Instance(
            Objective.KMEANS,
            Centers.ANYWHERE,
            Metric.EUCLIDEAN,
            problem.weights,
            problem.fixed,
            problem.points,
        )
        presolved = presolve(instance)
        with logged(f"stability probe ({method})", bracket):
            cloud = presolved.point_set()
            solve_kmeans(cloud.points, cloud.weights, k, bracket, self._seed, self._reference.anchors)
        evidence, groups = bracket.evidence(), (presolved.client_groups, presolved.candidate_groups)
        return Probe(method, terms, bracket.lower, groups, evidence.kind, vars(evidence))


def _rooms(points: Floats, reference: Reference) -> tuple[Floats, Floats]:
    """Each point's room, and for each cluster the least squared distance between anchors over its own least."""
    from scipy.spatial.distance import cdist

    anchors, rooms = reference.anchors - reference.anchors[0], np.empty(len(points))
    apart = np.maximum(cdist(anchors, anchors, "sqeuclidean"), 1e-300)
    for cluster in range(len(anchors)):
        members = np.flatnonzero(reference.homes == cluster)
        towards = (points[members] - reference.anchors[cluster]) @ (anchors - anchors[cluster]).T
        with np.errstate(over="ignore"):
            rooms[members] = 1 - 2 * np.delete(towards / apart[cluster], cluster, axis=1).max(axis=1)
    nearest = np.partition(apart, 1, axis=1)[:, 1]
    return rooms, nearest.min() / nearest
