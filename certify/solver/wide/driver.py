"""Wide data: a sensible clustering first, the cheap bounds next, and then ever better ones of both."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify.solver.continuous.closed_forms import has_time_for_closed_forms, offer_closed_forms
from certify.solver.wide.bounds import WideBounds
from certify.solver.wide.search import WideSearch
from certify_lp.bracket import Bracket
from certify_lp.geometry.wide_set import WideSet
from certify_lp.runtime.arrays import Floats
from certify_lp.runtime.deadline import Deadline, OutOfTime
from certify_lp.stages import logged


class WideParams(NamedTuple):
    first_tolerance: float = 1e-3  # Gaps are far wider than this, so a bound can start here,
    first_work: float = 4e10  # or sooner if the descent has taken so many multiplications.
    tolerance: float = 2e-5
    last_tolerance: float = 1e-7
    patience: int = 3  # Relocations that may fail in a row before the costly bounds start,
    clear_gain: float = 1e-3  # where only this counts as a success;
    later_patience: int = 25  # and after those bounds.
    search_share: float = 0.1  # Of the time, for each stage of the search.
    few_values: int = 2**21  # The closed forms are instant up to here,
    many_rows: int = 100_000  # and far quicker than a pass over groups from here on.
    apart: float = 2.0  # Clusters whose points are this many times nearer to their own centre suit them too.
    labelling_rate: float = (
        6e10  # Multiplications a second in the last assignment, which needs time kept for it.
    )


PARAMS = WideParams()


def solve_wide(
    cloud: WideSet,
    k: int,
    bracket: Bracket[Floats],
    seed: int,
    start: NDArray[Any] | None,
    executor: Executor | None,
) -> None:
    """Leave in the bracket up to k centres, and a lower bound with its evidence."""
    if k >= len(cloud.points):
        bracket.offer_upper(0.0, cloud.points.astype(np.float64))
        return
    bracket = bracket.afresh(bracket.deadline.less(cloud.points.size * (k + 60) / PARAMS.labelling_rate))
    search, deadline = WideSearch(cloud, k, bracket, np.random.default_rng(seed)), bracket.deadline
    with logged("first clustering", bracket):
        search.begin(start)
        search.descend(
            PARAMS.first_tolerance, deadline, int(PARAMS.first_work / (cloud.points.size * (k + 60)))
        )
    if k == 1:
        _offer_closed_forms(search)
    if k == 1 or bracket.done or not search.cost > 1e-280:
        return
    with suppress(OutOfTime):
        for stage in _stages(search, executor):
            stage()
            if bracket.done:
                return


def _stages(search: WideSearch, executor: Executor | None) -> Iterator[Callable[[], None]]:
    deadline = search.bracket.deadline

    def relocations(patience: int, share: float, least_gain: float) -> Callable[[], None]:
        return partial(_relocate, search, patience, deadline.share(share), least_gain)

    if _suit_closed_forms(search):
        yield relocations(PARAMS.patience, 3 * PARAMS.search_share, PARAMS.clear_gain)
        yield partial(_offer_closed_forms, search)
    bounds = WideBounds(search, executor)
    yield bounds.first_group
    yield partial(search.descend, PARAMS.first_tolerance, deadline)
    yield bounds.first_neighbours
    yield relocations(PARAMS.patience, PARAMS.search_share, PARAMS.clear_gain)
    if bounds.is_semidefinite:
        yield bounds.first_semidefinite
        yield relocations(PARAMS.later_patience, PARAMS.search_share, PARAMS.tolerance)
        yield bounds.more_semidefinite
    else:
        yield bounds.more_neighbours
    yield relocations(PARAMS.later_patience, 1, PARAMS.tolerance)
    yield partial(search.descend, PARAMS.last_tolerance, deadline)


def _relocate(search: WideSearch, patience: int, deadline: Deadline, least_gain: float) -> None:
    with logged("relocations", search.bracket, deadline) as stage:
        search.descend(max(PARAMS.tolerance, least_gain / 10), deadline)
        search.improve(patience, deadline, least_gain)
        stage.work["trials"], stage.reason = search.trials, f"{patience} trials in a row gained nothing"


def _suit_closed_forms(search: WideSearch) -> bool:
    cloud, n = search.cloud, len(search.cloud.points)
    if cloud.points.size <= PARAMS.few_values or n >= PARAMS.many_rows:
        return True
    fit = cloud.subset(slice(None, None, 1 + n // 256)).fit(search.best.means)
    return bool(np.median(fit.second - PARAMS.apart * fit.first) > 0)


def _offer_closed_forms(search: WideSearch) -> None:
    cloud, bracket = search.cloud, search.bracket
    if has_time_for_closed_forms(cloud.points, bracket.deadline):
        with logged("closed-form bounds", bracket):
            points = cloud.points.astype(np.float64, copy=False)
            offer_closed_forms(points, cloud.weights, search.k, search.best.labels.copy(), bracket)
