"""One solve on partitioned data: a sample, centres from that, and then each bound that may help."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from certify.errors import InputError
from certify.problem.partitioned import PartitionedInstance
from certify.proof.checker.streamed.grid import MOST_DIMENSIONS
from certify.proof.checker.streamed.moments import LARGEST_SIDE
from certify.readers.partitioned.labels import Groups, lazy_clustering
from certify.results.certificate import Status
from certify.results.partitioned import PartitionedCertificate, SummedEvidence
from certify.solver.postsolve import audit_target
from certify.solver.status import is_beaten, status_of
from certify.solver.streamed.costing import Costing, nearest_centres
from certify.solver.streamed.grid_bound import offer_grid
from certify.solver.streamed.grid_plan import Planner
from certify.solver.streamed.moment_bound import MomentBound
from certify.solver.streamed.sampling import Sample, sample_of
from certify.solver.streamed.search import centres_for
from certify.solver.streamed.shard_bound import offer_shards, shard_count
from certify.solver.streamed.state import Streamed, stop_of
from certify_lp.bracket import Bracket, Progress, Snapshot
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import logger


class StreamedParams(NamedTuple):
    search_share: float = 0.15  # Of the time, for the search on the sample.
    grid_alone: int = 3  # Up to so many dimensions, no other bound beats the grid.
    most_cells: int = 2**20  # Boxes on more corners take minutes, and gigabytes.
    moment_share: float = 0.2  # Of the time, before the other bounds get their turn.
    worth_a_pass: float = 0.03  # Of the gap; a step of the centres that saves less isn't taken.


PARAMS = StreamedParams()


class Survey(NamedTuple):
    instance: PartitionedInstance
    sample: Sample
    seconds: float


class Given(NamedTuple):
    """The clustering of an audit."""

    costing: Costing
    groups: Groups | None


def check_dimensions(instance: PartitionedInstance) -> None:
    if instance.power == 1 and instance.dimensions > MOST_DIMENSIONS:
        raise InputError(
            f"k-median on partitioned data takes at most {MOST_DIMENSIONS} columns, not {instance.dimensions}. "
            "Use objective='kmeans' (--objective kmeans), or pass the data in memory"
        )


def surveyed(instance: PartitionedInstance, k: int, seed: int) -> Survey:
    """The first pass, which checks every row. It has no deadline, as nothing is known before it ends."""
    start, dataset = time.perf_counter(), instance.dataset
    sample = sample_of(dataset, instance.dimensions, k, seed)
    usable = dataset.digest.rows - dataset.digest.dropped
    if not sample.weight > 0:
        cause = (
            "the weights are all zero"
            if usable
            else "every row has a missing value"
            if dataset.digest.rows
            else "it is empty"
        )
        raise InputError(f"{instance.source.name} has nothing to cluster: {cause}")
    if k > usable:
        raise InputError(f"k is {k}, but there are only {usable} points")
    seconds = time.perf_counter() - start
    logger.info(
        "first pass: %.3f s, rows %s, partitions %s", seconds, f"{usable:,}", f"{dataset.n_partitions:,}"
    )
    return Survey(instance, sample, seconds)


def solve_partitioned(
    survey: Survey,
    k: int,
    gap: float,
    deadline: Deadline,
    seed: int,
    progress: Progress | None,
    given: Given | None = None,
    aim: Callable[[float, float, bool, float], float] = audit_target,
) -> PartitionedCertificate:
    instance, sample, seconds = survey
    bracket: Bracket[Costing] = Bracket(
        gap, deadline, progress, False, given and partial(aim, given.costing.upper, gap, False)
    )
    state = Streamed(
        instance.dataset, instance.n_clients, sample, k, instance.power, bracket, seed, [seconds]
    )
    start = given and given.costing.centres
    centres = centres_for(sample, k, instance.power, seed, start, deadline.share(PARAMS.search_share, 1.0))
    if given:
        state.offer(given.costing)
    for stage in _stages(state, instance):
        if not (bracket.solution and bracket.done):
            stage(centres)
            centres = state.best.centres if bracket.solution else centres
    return _certificate(state, instance, given)


def _stages(state: Streamed, instance: PartitionedInstance) -> list[Callable[[Floats], object]]:
    dimensions, deadline = instance.dimensions, state.bracket.deadline
    n_shards, moment_bound = shard_count(state.n_rows, dimensions), MomentBound(state)

    def moments(centres: Floats) -> None:
        if instance.power == 2 and dimensions < LARGEST_SIDE and not deadline.expired:
            moment_bound.begin(centres, PARAMS.moment_share)

    def grid(centres: Floats) -> None:
        if dimensions <= MOST_DIMENSIONS and n_shards > 1 and not deadline.expired:
            planner = Planner(state.sample, state.n_rows, centres, instance.power)
            if planner.is_in_range:
                offer_grid(state, planner, centres, PARAMS.most_cells)

    def descent(centres: Floats) -> None:
        if not state.bracket.solution:
            state.try_centres(centres)
        while not state.bracket.done:
            (moved, saving), before = state.best.step(state.power), state.bracket.upper
            if saving < PARAMS.worth_a_pass * state.wanted or not deadline.allows(state.quickest_pass):
                return
            state.try_centres(moved)
            if before - state.bracket.upper <= PARAMS.worth_a_pass * (before - state.bracket.lower):
                return

    def shards(_: Floats) -> None:
        if dimensions > PARAMS.grid_alone or n_shards == 1 or not state.bracket.lower:
            offer_shards(state, instance.dataset, instance.objective)

    if dimensions <= PARAMS.grid_alone and state.k > 1:
        return [grid, descent, shards]
    return [moments, descent, grid, descent, shards, lambda _: moment_bound.resume()]


def _certificate(
    state: Streamed, instance: PartitionedInstance, given: Given | None
) -> PartitionedCertificate:
    bracket, best = state.bracket, state.best
    seconds, evidence = bracket.deadline.elapsed, bracket.evidence()

    def status(upper: float) -> Status:
        return status_of(bracket.lower, upper, bracket.gap, stop_of(bracket.deadline))

    own, groups = given or (best, None)
    found = PartitionedCertificate.of(
        lazy_clustering(instance, own.centres, own.upper, own.cost.sizes, groups, nearest_centres),
        state.k,
        bracket.lower,
        status(own.upper),
        bracket.method,
        evidence if isinstance(evidence, SummedEvidence) else SummedEvidence(evidence.kind, vars(evidence)),
        (*bracket.history, Snapshot(seconds, bracket.lower, best.upper)),
        seconds,
    )
    found = replace(found, audited=given is not None, scatter=state.sample.scatter)
    if found.status is Status.OPTIMAL or best.upper >= own.least:
        return found
    better = lazy_clustering(instance, best.centres, best.upper, best.cost.sizes, None, nearest_centres)
    found = replace(found, better=better, least_cost=own.least)
    if is_beaten(own.least, best.upper, bracket.gap):
        return replace(found, status=Status.BEATEN, better_status=status(best.upper))
    return found
