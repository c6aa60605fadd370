"""Wide data: a sensible clustering first, the cheap bounds next, and then ever better ones of both."""

from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from certify.solver.wide.search import PARAMS as SEARCH
from certify.solver.wide.search import WideSearch
from certify_lp.bracket import Bracket
from certify_lp.geometry.wide_set import WideSet
from certify_lp.runtime.arrays import Floats
from certify_lp.stages import logged


def solve_wide(
    cloud: WideSet,
    k: int,
    bracket: Bracket[Floats],
    seed: int,
    start: NDArray[Any] | None,
    executor: Executor | None,
) -> None:
    if k >= len(cloud.points):
        bracket.offer_upper(0.0, cloud.points.astype(np.float64))
        return
    search = WideSearch(cloud, k, bracket, seed)
    with logged("first clustering", bracket):
        search.begin(start)
    search.descend(SEARCH.rough / 10, bracket.deadline)
    search.improve(30, bracket.deadline)
