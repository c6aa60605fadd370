"""The bounds of disjoint shards add up, each with all k centres. A worker bounds a shard as data in memory."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from certify.problem.instance import Centers, Instance, Objective
from certify.problem.partitioned import Block
from certify.proof.archive import Arrays, narrowed
from certify.readers.partitioned.dataset import Dataset
from certify.readers.partitioned.shards import on_shards, waves
from certify.results.partitioned import SummedEvidence
from certify.solver.euclidean import solve_free
from certify.solver.presolve import presolve
from certify.solver.streamed.costing import costing_of
from certify.solver.streamed.state import Streamed
from certify_lp.bracket import Bracket, Snapshot, target_for
from certify_lp.geometry.metrics import Metric
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline
from certify_lp.runtime.executors import TravellingDeadline
from certify_lp.stages import logged


class ShardParams(NamedTuple):
    rows: int = 2**15  # A shard's own optimum is lower than its share by about k over this,
    values: int = 2**23  # but it has no more numbers than this.
    most_shards: int = 2**12
    most_bytes: int = 2**29  # Of evidence in all, which the caller's process has to hold.
    trial: int = 2  # Shards that show whether the others are worth solving.
    least_seconds: float = 0.2  # For a shard; in less, no method gets anywhere.
    usable_time: float = 0.8  # The rest is for dealing, and for overruns.
    offers_per_weighing: int = 8  # Finding the size of the evidence copies it.


PARAMS = ShardParams()


class _Task(NamedTuple):
    centres: Floats
    objective: Objective
    aim: float
    """The bound that is wanted, as a share of what the shard costs at the centres."""
    most_bytes: int
    seconds: float | None
    seed: int
    deadline: Deadline


class _Shard(NamedTuple):
    bound: float
    cost: float
    """At the centres of the whole."""
    centres: Floats
    fields: Arrays
    was_cut: bool


def shard_count(n_rows: int, dimensions: int) -> int:
    return math.ceil(n_rows / min(PARAMS.rows, PARAMS.values // dimensions))


def offer_shards(state: Streamed, dataset: Dataset, objective: Objective) -> None:
    bracket, centres = state.bracket, state.best.centres
    count, deadline = shard_count(state.n_rows, centres.shape[1]), bracket.deadline
    if count > PARAMS.most_shards:
        return
    solved: list[_Shard] = []
    trial = range(min(PARAMS.trial, count))
    plan = [trial, *waves(dataset, count, range(len(trial), count))]
    with logged("shards", bracket) as stage:
        for done, wave in enumerate(plan):
            turns = sum(math.ceil(len(each) / dataset.n_workers) for each in plan[done:])
            reading = state.quickest_pass * (len(plan) - done)
            if not deadline.allows(reading + PARAMS.least_seconds * turns):
                break
            seconds = (
                None
                if deadline.remaining == math.inf
                else PARAMS.usable_time * (deadline.remaining - reading) / turns
            )
            aim, travelling = bracket.target / bracket.upper, TravellingDeadline(parent=deadline)
            work = partial(
                _solved,
                _Task(centres, objective, aim, PARAMS.most_bytes // count, seconds, state.seed, travelling),
            )
            solved += on_shards(dataset, count, dict.fromkeys(wave, work), deadline)
            stage.work["shards"] = len(solved)
            if any(shard.was_cut for shard in solved):
                deadline.note_cut()
            bound, method = (
                math.fsum(shard.bound for shard in solved) * (1 - 1e-15),
                f"the bounds of {count:,} shards" if count > 1 else "the bound of one shard",
            )
            bracket.offer_lower(bound, partial(_evidence, count, solved.copy()), method)
            if bracket.closed or bound * bracket.upper < bracket.lower * math.fsum(
                shard.cost for shard in solved
            ) * (1 - 1e-9):
                stage.reason = "they would prove less than is known"
                break
    if count == 1 and solved and not bracket.done:
        state.try_centres(solved[0].centres[np.arange(state.k) % len(solved[0].centres)])


def _evidence(count: int, shards: Sequence[_Shard]) -> SummedEvidence:
    fields = {
        f"{number}/{name}": array
        for number, shard in enumerate(shards)
        for name, array in shard.fields.items()
    }
    return SummedEvidence("shards", {"count": np.array([count]), **fields})


def _solved(task: _Task, points: Floats, weights: Floats) -> _Shard:
    k = len(task.centres)
    if not len(points):
        return _Shard(0.0, 0.0, task.centres, {}, False)
    instance = Instance(
        task.objective, Centers.ANYWHERE, Metric.EUCLIDEAN, weights, np.empty(0, np.int64), points
    )
    presolved, cost = (
        presolve(instance),
        costing_of(task.centres, instance.power, None, [Block(points, weights)]).upper,
    )
    is_full, deadline = False, Deadline(task.seconds, task.deadline)

    def weigh(_: Snapshot) -> None:
        nonlocal is_full
        if not is_full and bracket.n_bounds % PARAMS.offers_per_weighing == 0:
            is_full = sum(array.nbytes for array in vars(bracket.evidence()).values()) > task.most_bytes

    def target(upper: float) -> float:
        return 0.0 if is_full else min(task.aim * cost, target_for(upper, (1 - task.aim) / 2, False))

    bracket: Bracket[Any] = Bracket(1 - task.aim, deadline, weigh, target=target)
    solve_free(presolved.point_set(), k, bracket, task.seed, task.centres, None)
    evidence = bracket.evidence()
    fields = {f"{evidence.kind}/{name}": np.asarray(array) for name, array in vars(evidence).items()}
    fields = fields and fields | {"groups": narrowed(presolved.client_groups)}
    return _Shard(
        bracket.lower, cost, np.array(bracket.solution), fields, deadline.has_cut_work and not bracket.closed
    )
