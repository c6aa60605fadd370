"""The instance with centres among candidates that resilience, the core and the pairing speak of."""

from dataclasses import dataclass, replace

import numpy as np

from certify.model.instance import Centers, Instance
from certify.model.reduction import Reduction, reduce_instance
from certify.model.results import Certificate
from certify.model.wording import candidate_name, is_settled
from certify.search.swaps import Solution, solution_at
from certify_lp.arrays import Floats, Ints
from certify_lp.deadline import Deadline

_MOST_NEAR_PAIRS = 5e9


@dataclass(frozen=True, eq=False)
class Discrete:
    reduction: Reduction
    k: int
    best: Solution
    """The certificate's best centres, merged."""
    cost: float
    """Their cost, as the certificate states it."""
    is_optimal: bool
    name: str | None
    seconds: float
    """What building it took, which is a measure of the steps that can't be interrupted."""

    @property
    def is_too_large(self) -> bool:
        """Whether a single pass over the pairs that an LP needs takes too long."""
        costs = self.reduction.costs
        return costs.n_clients * costs.n_candidates / self.k > _MOST_NEAR_PAIRS

    @property
    def has_choice(self) -> bool:
        return (
            len(self.reduction.fixed) < len(self.best.centres)
            and self.k < self.reduction.instance.n_candidates
        )


def discrete_name(certificate: Certificate) -> str | None:
    best = certificate.best
    if certificate.instance.centers is Centers.DATA or best is None or best.centers is None:
        return None
    return "the discrete instance whose candidates are the points and then the best centres found"


def discrete_instance(certificate: Certificate, deadline: Deadline) -> Discrete | None:
    """None if the certificate has no clustering, or there is no time."""
    instance, best = certificate.instance, certificate.best
    started = deadline.elapsed
    if best is None or deadline.expired:
        return None
    if best.center_indices is None:
        assert best.centers is not None
        instance, indices = with_candidates(instance, best.centers, "found")
    else:
        indices = best.center_indices
    reduction = reduce_instance(instance)
    if deadline.expired:
        return None
    costs = reduction.costs
    centres = made_up_to(reduction.merged_centres(indices), certificate.k, costs.n_candidates)
    is_optimal = is_settled(certificate)  # an optimum among free centres is one among these candidates too
    solution = solution_at(costs, centres)
    name, seconds = discrete_name(certificate), deadline.elapsed - started
    return Discrete(reduction, certificate.k, solution, best.cost, is_optimal, name, seconds)


@dataclass(frozen=True, eq=False)
class _ExtendedNames:
    """The names of an instance's candidates, and then of the centres that were added to them."""

    instance: Instance
    origin: str

    def __getitem__(self, index: int) -> str:
        added = index - self.instance.n_candidates
        return candidate_name(self.instance, index) if added < 0 else f"the {self.origin} centre {added}"


def with_candidates(instance: Instance, centres: Floats, origin: str) -> tuple[Instance, Ints]:
    """The instance with these coordinates as further candidates, and their indices."""
    assert instance.sites is not None
    sites = np.concatenate([instance.sites, centres])
    source = replace(instance.source, candidate_names=_ExtendedNames(instance, origin))
    extended = replace(instance, centers=Centers.DATA, candidates=sites, source=source)
    return extended, np.arange(instance.n_candidates, len(sites))


def made_up_to(centres: Ints, k: int, n_candidates: int) -> Ints:
    """Distinct centres, and then unused candidates until there are k or none is left."""
    unused = np.setdiff1d(np.arange(min(k + len(centres), n_candidates)), centres)
    return np.append(centres, unused[: k - len(centres)])
