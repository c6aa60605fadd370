"""A certificate with centres among the candidates, as resilience and the core work on it."""

from dataclasses import dataclass

import numpy as np

from certify.results.certificate import Certificate, is_settled
from certify.solver.presolve import Presolved, presolve
from certify_lp.problem import LocationProblem, Solution, solution_at
from certify_lp.runtime.arrays import Ints
from certify_lp.runtime.deadline import Deadline

_MOST_NEAR_PAIRS = 5e9  # About ten seconds a pass.


@dataclass(frozen=True, eq=False)
class Discrete:
    presolved: Presolved
    k: int
    best: Solution
    """The certificate's best centres, merged."""
    cost: float
    """Their cost, as the certificate states it."""
    is_optimal: bool

    @property
    def problem(self) -> LocationProblem:
        return self.presolved.problem(self.k)

    @property
    def is_too_large(self) -> bool:
        """Whether a single pass over the pairs that an LP needs takes too long."""
        costs = self.presolved.costs
        return costs.n_clients * costs.n_candidates / self.k > _MOST_NEAR_PAIRS

    @property
    def has_choice(self) -> bool:
        return (
            len(self.presolved.fixed) < len(self.best.centres)
            and self.k < self.presolved.instance.n_candidates
        )


def discrete_instance(certificate: Certificate, deadline: Deadline) -> Discrete | None:
    """None for free centres, without a clustering, or if there is no time."""
    best = certificate.best
    if best is None or best.center_indices is None or deadline.expired:
        return None
    presolved = presolve(certificate.instance)
    if deadline.expired:
        return None
    costs = presolved.costs
    centres = made_up_to(presolved.merged_centres(best.center_indices), certificate.k, costs.n_candidates)
    solution, is_optimal = solution_at(costs, centres), is_settled(certificate)
    return Discrete(presolved, certificate.k, solution, best.cost, is_optimal)


def made_up_to(centres: Ints, k: int, n_candidates: int) -> Ints:
    """Distinct centres, and then unused candidates until there are k or none is left."""
    unused = np.setdiff1d(np.arange(min(k + len(centres), n_candidates)), centres)
    return np.append(centres, unused[: k - len(centres)])
