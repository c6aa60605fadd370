"""How far the LP relaxation lies below the optimal cost."""

from concurrent.futures import Executor

from certify.api.solve import solve
from certify.errors import InputError
from certify.results.relaxation import IntegralityGap, Relaxation
from certify_lp.bracket import Progress


def integrality_gap(
    relaxation: Relaxation,
    gap: float = 0.0,
    time_limit: float | None = 60,
    seed: int = 0,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> IntegralityGap:
    """An interval around the optimal cost over the LP's value. The other arguments are those of `solve`."""
    if not isinstance(relaxation, Relaxation):
        raise InputError(f"integrality_gap takes the result of relaxation(), not {type(relaxation).__name__}")
    found = solve(relaxation.instance, relaxation.k, gap, time_limit, seed, progress, executor)
    return IntegralityGap(relaxation, found)
