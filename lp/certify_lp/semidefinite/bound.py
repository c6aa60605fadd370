"""Raises the semidefinite bound (Peng and Wei) from small groups of points to large ones.

A large group is the union of smaller ones, and replaces them once it proves more than they do together.
So the bound is valid, and covers all points, wherever the work stops.
"""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np

from certify_lp.bracket import Bracket
from certify_lp.runtime.arrays import Floats, Ints
from certify_lp.runtime.blas import single_threaded_blas
from certify_lp.semidefinite.admm import PLAIN, THOROUGH, Effort
from certify_lp.semidefinite.cover import Cover, Part
from certify_lp.semidefinite.halving import matched_groups, moments_of
from certify_lp.semidefinite.tasks import Task, solved
from certify_lp.semidefinite.trimmed import TrimmedCover
from certify_lp.stages import logged

METHOD = "semidefinite relaxation"
LARGEST_K = 400  # The projection tracks about k eigenvectors.
LARGEST_GROUP = 2048  # Its matrices take 17 MB each, and a step some 30 ms.
SMALLEST_GROUP = 128  # Smaller groups lose more of the cost than the closed forms do.
LARGEST_UNSPLIT = 512  # So few points are solved as one group within a second.
MOST_PAIRS = 2**25
"""The evidence holds a number for each pair of a group, so larger groups are tried only up to this many."""
CHEAP_GROUP = 1024
CHEAP_PAIRS = 2**22
"""Groups within both limits are solved even when the requested gap is out of reach."""


def offer_semidefinite(
    points: Floats,
    weights: Floats,
    k: int,
    labels: Ints,
    bracket: Bracket[Any],
    executor: Any = None,
    outliers: int = 0,
) -> None:
    """Offer ever better bounds for k-means until the bracket is done or more work would gain little.

    `labels` is a good clustering, with -1 for its outliers, and the weights are positive.
    """
    served = np.flatnonzero(labels >= 0)
    if not 1 - bool(outliers) < k <= LARGEST_K or len(served) <= k or bracket.done:
        return
    own = np.unique(labels[served], return_inverse=True)[1]
    depth = _first_depth(len(served), k)
    with single_threaded_blas(), logged(METHOD, bracket) as stage:
        stage.reason = "larger groups would gain too little"
        moments = moments_of(points[served] if outliers else points, weights[served], own)
        leaves = [served[leaf] for leaf in matched_groups(moments, own, depth, bracket.deadline)]
        cover = (
            TrimmedCover(leaves, bracket, points, weights, k, outliers)
            if outliers
            else Cover(leaves, bracket)
        )
        for groups, effort in _passes(len(served), depth, bracket):
            # The groups' own costs add up to less than the whole's, so each has to get closer.
            gap = (1 - bracket.target / bracket.upper) * (1 if groups == 1 else 0.25)
            members = cover.members(groups)
            tasks = [Task(points, weights, labels, rows, k, effort, gap, outliers > 0) for rows in members]
            with closing(solved(tasks, executor, bracket.deadline)) as results:
                for position, dual in results:
                    cover.offer(position, groups, Part(members[position], dual), METHOD)
                    stage.work["groups solved"] += 1
                    if bracket.closed:
                        return


def _first_depth(n: int, k: int) -> int:
    if n <= LARGEST_UNSPLIT:
        return 0
    smallest = min(max(SMALLEST_GROUP, 10 * k), LARGEST_GROUP // 2)
    return max(1, n // smallest).bit_length() - 1


def _passes(n: int, depth: int, bracket: Bracket[Any]) -> Iterator[tuple[int, Effort]]:
    """The number of groups in each pass over the points, and the effort for each."""
    if depth:
        yield 2**depth, PLAIN
    counts = [2**level for level in range(max(depth - 1, 0), -1, -1)]
    counts = [count for count in counts if n <= count * LARGEST_GROUP and n * n / count <= 2 * MOST_PAIRS]
    for count in counts or [2**depth]:
        # Groups of twice the size rarely take away more than half of the gap.
        is_in_reach = bracket.upper - bracket.lower <= 4 * (bracket.upper - bracket.target)
        is_first = not counts or count == counts[0]
        is_cheap = n <= count * CHEAP_GROUP and n * n / count <= 2 * CHEAP_PAIRS
        if bracket.done or not (is_first or is_in_reach or is_cheap):
            return
        yield count, THOROUGH
