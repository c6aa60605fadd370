"""A first solution among the candidates, in the manner of k-means|| (Bahmani et al.)."""

import numpy as np

from certify.solver.draws import drawn
from certify_lp.problem import LocationProblem, Solution
from certify_lp.runtime.arrays import Ints

_FEW_CANDIDATES = 100  # Among so few, swaps mend any start in less time than a good one takes.
_UNSERVED = 1e280  # The odds of a client without a centre, which are above those of any other.


def seed_solution(problem: LocationProblem, rng: np.random.Generator, start: Ints | None = None) -> Solution:
    """Draw centres near clients in proportion to what these pay, in rounds that double their number.

    `start` holds centres to keep, the fixed ones first. With opening costs, the rounds end once they stop paying.
    """
    costs, k, terms = problem.costs, problem.k, problem.terms
    centres = added = problem.fixed if start is None else start
    if costs.n_candidates <= _FEW_CANDIDATES and not terms.has_opening:
        return problem.solution(_filled(centres, k - len(centres), costs.n_candidates, rng))
    paid, least = np.full(costs.n_clients, np.inf), np.inf
    if terms.has_opening and start is not None and len(start):
        return problem.solution(start)
    while len(centres) < k:
        if len(added):
            paid = np.minimum(paid, costs.nearest(np.sort(added)).first)
        if terms.has_opening and len(centres):
            if (cost := terms.charges(paid, centres).sum()) >= least:
                return problem.solution(centres[: -len(added)])
            least = cost
        odds = np.minimum(paid, terms.threshold(paid)) if terms.outliers else paid
        wanted = min(k - len(centres), max(1, len(centres)))
        clients = np.sort(drawn(np.minimum(odds, _UNSERVED), wanted, rng))
        added = np.setdiff1d(costs.closest_candidates(clients), centres)
        grown = np.append(centres, added)
        if 2 * len(added) < wanted:
            grown = _filled(grown, wanted - len(added), costs.n_candidates, rng)
        centres, added = grown, grown[len(centres) :]
    return problem.solution(centres)


def _filled(centres: Ints, count: int, n_candidates: int, rng: np.random.Generator) -> Ints:
    """With `count` more, drawn evenly from the other candidates."""
    keys = rng.random(n_candidates)
    keys[centres] = 1
    return np.concatenate([centres, keys.argsort()[:count]])
