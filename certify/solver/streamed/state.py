"""What the stages of a solve in passes share."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from certify.problem.partitioned import Block, Partition, Passes, Result
from certify.results.certificate import Status
from certify.solver.streamed.costing import Costing, costing_of, merged_costings
from certify.solver.streamed.sampling import Sample
from certify_lp.bracket import Bracket
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import logged

_MOST_WAITING = 64  # Costings of blocks. Each merge rounds once, so they are not merged one by one.


@dataclass(eq=False)
class Streamed:
    passes: Passes
    n_rows: int
    sample: Sample
    k: int
    power: int
    bracket: Bracket[Costing]
    seed: int
    pass_seconds: list[float]
    """What each pass took, beginning with the sample's."""
    allowed: Callable[[Floats], Floats] = lambda centres: centres
    """The nearest places at which centres may be."""

    @property
    def best(self) -> Costing:
        assert self.bracket.solution is not None
        return self.bracket.solution

    @property
    def wanted(self) -> float:
        """The distance between the bounds that is good enough."""
        return self.bracket.upper - self.bracket.target

    @property
    def quickest_pass(self) -> float:
        """Decides if there is time for another. A pass that waited for a lost worker says nothing about that."""
        return min(self.pass_seconds)

    def before_last_pass(self) -> Deadline:
        """Keeps the time for one more costing, unless that would take most of what is left."""
        deadline = self.bracket.deadline
        return deadline.less(min(self.pass_seconds[-1], deadline.remaining / 2))

    def try_centres(self, centres: Floats) -> None:
        with logged("costing pass", self.bracket):
            self.offer(
                self._reduced(partial(costing_of, self.allowed(centres), self.power, None), merged_costings)
            )

    def offer(self, costing: Costing) -> None:
        self.bracket.offer_upper(costing.upper, costing)

    def costed_with(
        self,
        centres: Floats,
        work: Callable[[Iterable[Block]], Result],
        merge: Callable[[Sequence[Result]], Result],
    ) -> tuple[Costing, Result]:
        """A pass that also costs centres. It is the first costing if there was none. Raises OutOfTime."""
        both = partial(_costed_too, self.allowed(centres), self.power, work)
        costing, result = self._reduced(both, partial(_merged_too, merge))
        self.offer(costing)
        return costing, result

    def _reduced(
        self, work: Callable[[Partition], Result], merge: Callable[[Sequence[Result]], Result]
    ) -> Result:
        """The first centres are costed whatever the deadline, as there is no result without."""
        start = time.perf_counter()
        result = self.passes.reduce(work, merge, self.bracket.deadline if self.bracket.solution else None)
        self.pass_seconds.append(time.perf_counter() - start)
        return result


def stop_of(deadline: Deadline) -> Status:
    """The status if the gap was not reached."""
    if deadline.interrupted:
        return Status.INTERRUPTED
    return Status.TIME_LIMIT if deadline.has_cut_work else Status.STALLED


def _costed_too(
    centres: Floats, power: int, work: Callable[[Iterable[Block]], Result], partition: Partition
) -> tuple[Costing, Result]:
    costings = [costing_of(centres, power, None, [])]

    def passing() -> Iterator[Block]:
        for block in partition:
            costings.append(costing_of(centres, power, None, [block]))
            if len(costings) > _MOST_WAITING:
                costings[:] = [merged_costings(costings)]
            yield block

    result = work(passing())
    return merged_costings(costings), result


def _merged_too(
    merge: Callable[[Sequence[Result]], Result], parts: Sequence[tuple[Costing, Result]]
) -> tuple[Costing, Result]:
    return merged_costings([part[0] for part in parts]), merge([part[1] for part in parts])
