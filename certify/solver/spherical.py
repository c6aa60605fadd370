"""Spherical k-means: k-means on the unit rows finds the starts and the bound, and Lloyd's method on the sphere ends."""

from concurrent.futures import Executor
from typing import Any

from numpy.typing import NDArray

from certify.proof.checker.spherical import spherical_bound
from certify.solver.continuous.lloyd import descend
from certify.solver.euclidean import centres_in, solve_kmeans
from certify_lp.bracket import Bracket
from certify_lp.geometry.point_set import PointSet

_CAUTION = 4  # Wider margins than the checker's, whose unit rows may differ in their last digits.
_WORTH_A_DESCENT = 1e-3  # A smaller gain in the Euclidean cost waits for the last descent.
_ROUGH, _FINE = 1e-5, 1e-10
_LAST_SHARE = 0.03  # Of the time, for the last descent.


def solve_spherical(
    sphere: PointSet,
    k: int,
    bracket: Bracket[Any],
    seed: int,
    start: NDArray[Any] | None,
    executor: Executor | None,
) -> None:
    """`sphere` has half of the weights, as 1 − cos is half a squared chord."""
    weights, descended = 2 * sphere.weights, [float("inf")]

    def settle(solution: Any, tolerance: float) -> None:
        fit = descend(sphere, centres_in(solution), bracket.deadline, tolerance)
        bracket.offer_upper(sphere.rounded_up(fit), fit.solution)

    def follow(cost: float, centres: Any) -> None:
        if cost < descended[0] * (1 - _WORTH_A_DESCENT):
            settle(centres, _ROUGH if descended[0] < float("inf") else _WORTH_A_DESCENT)
            descended[0] = cost

    def lift(bound: float, evidence: Any, method: str) -> tuple[float, Any, str]:
        return spherical_bound(bound, weights, sphere.points, _CAUTION), evidence, method

    if start is not None:
        start = sphere.allowed(start)
        if len(start) == k or (len(start) < k and not sphere.counts.sizes):
            settle(start, _ROUGH)
    inner = bracket.relaxation(bracket.gap / 2, bracket.deadline.share(1 - _LAST_SHARE), lift, follow)
    solve_kmeans(sphere.points, weights, k, inner, seed, start, executor, sphere.counts)
    for centres in (inner.solution, bracket.solution):
        if centres is not None and not bracket.done:
            settle(centres, _FINE)
