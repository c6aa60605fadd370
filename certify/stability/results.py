"""What the stability analyses return, with the user's candidate indices and in the user's order of rows.

Each result has a `statement`: a sentence or two that say what it means, or why it does not apply.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from certify.model.display import Readable, Section, printable
from certify.model.results import Certificate
from certify.model.wording import is_proved_optimal
from certify.stability.summary import analysis_sections
from certify_lp.arrays import Floats, Ints, Mask


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNKNOWN = "unknown"
    VACUOUS = "vacuous"
    DOES_NOT_APPLY = "does not apply"


class Subject(StrEnum):
    """The clustering that a figure describes."""

    OPTIMUM = "the proved optimum"
    FOUND = "the clustering found, which is not proved optimal"
    GIVEN = "the given clustering, which is not proved optimal"

    @classmethod
    def of(cls, certificate: Certificate) -> "Subject":
        if is_proved_optimal(certificate) and certificate.better is None:
            return cls.OPTIMUM
        return cls.GIVEN if certificate.audited else cls.FOUND


@dataclass(frozen=True, eq=False, repr=False)
class Stated:
    statement: str

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"

    def __str__(self) -> str:
        return printable(self.statement)


@dataclass(frozen=True, eq=False, repr=False)
class Beta(Stated):
    """Distribution stability. Where the condition is vacuous, every β meets it, and the figures are inf."""

    subject: Subject
    delta: float
    value: float | None
    """M over this clustering's cost; None if there is no clustering, or no time was left."""
    low: float
    high: float
    """M over the optimal cost lies between these."""
    applies: bool
    margin: float
    """M, the least of the margins that are kept."""
    by_cluster: Floats
    """`value` for each cluster's points alone."""
    limiting: Ints
    """For each cluster, the row that sets its figure, or -1."""
    margins: Floats
    """For each client, the least |C_j|·cost(x, c_j) over the other clusters; inf for weight 0."""
    rivals: Ints
    """For each client, the cluster that sets its margin, or -1."""
    kept: Mask
    """The clients that δ doesn't excuse."""
    certificate: Certificate

    @cached_property
    def curve(self) -> tuple[Floats, Floats]:
        """(deltas, values): `value` is values[t] from deltas[t] up to the next δ, or up to 1."""
        from certify.stability.beta import beta_curve

        return beta_curve(self)


@dataclass(frozen=True, eq=False, repr=False)
class Structure(Stated):
    """Section 4's view of each cluster. Arrays have one entry a cluster, or none if it does not apply."""

    subject: Subject
    eps: float
    applies: bool
    sizes: Floats
    costs: Floats
    ring_radii: Floats
    """The inner ring holds what costs at most ε·β·OPT/|C_i| at the centre."""
    ring_shares: Floats
    """The share of the cluster in its inner ring."""
    cheap: Mask
    """Property 1: the cluster costs at most ε³·β·OPT."""
    matches: Ints
    """L(i), the centre of the local optimum that serves most of the ε²-ring; -1 if that ring is empty."""
    captured: Floats
    """The share of the ε²-ring that L(i) serves. Property 2 wants 1 − ε or more."""
    intruders: Floats
    """What L(i) serves of other clusters, relative to the ε²-ring. Property 3 wants ε or less."""
    good: Mask
    """All three properties hold."""
    allowed: float
    """How many clusters Lemma 4.4 allows to lack them, for k-median."""


@dataclass(frozen=True, eq=False, repr=False)
class Separation(Stated):
    subject: Subject
    gamma: float | None
    """None without Euclidean coordinates or a clustering; inf where the condition is vacuous."""
    threshold: float
    applies: bool
    closest: tuple[int, int] | None = None
    """The two clusters that set γ."""
    spectral_norm: float | None = None
    ceiling: float = np.inf
    """For k-means with free centres, no optimal clustering has a greater γ."""


@dataclass(frozen=True, eq=False)
class Witness:
    """Raise each client's cost at every one of the analysed centres to at least `alpha` times what it pays
    now, and leave the other candidates alone. Then the rival `centers` cost no more than those do."""

    alpha: float
    centers: Ints
    leaving: Ints
    entering: Ints
    floors: Floats
    """For each client, the unweighted cost that it is raised to."""
    cost: float
    rival_cost: float
    """Both after the perturbation."""


@dataclass(frozen=True, eq=False, repr=False)
class Resilience(Stated):
    """α* lies between `low` and `high`. Unless `centers` are proved optimal, those are 1 and inf, and the
    witness only speaks of `centers`."""

    subject: Subject
    low: float
    high: float
    applies: bool
    unique: Verdict
    """Whether the optimal centres are unique, with duplicate candidates counted as one."""
    centers: Ints
    """The best centres known, which may be better than the certificate's."""
    witness: Witness | None


@dataclass(frozen=True, eq=False, repr=False)
class Core(Stated):
    eps: float
    threshold: float
    """The solutions in question cost at most this."""
    mask: Mask
    """The clients that are proved to be grouped in all of them as in the certificate."""
    fraction: float
    """Their share of the weight."""
    moved: Mask
    """The clients that one of these solutions is known to move, or to tie. The rest are undecided."""
    applies: bool
    finished: bool
    """False if the time or a size limit ended the work."""


@dataclass(frozen=True)
class Swap:
    leaving: tuple[int, ...]
    entering: tuple[int, ...]
    bound: float
    """What the proof allows the change in cost to be."""
    change: float
    """What it is; inf if a client is left unserved."""
    holds: bool
    """False where the distances break the triangle inequality, and the bound with it."""
    improves: bool


@dataclass(frozen=True)
class Pair:
    local: tuple[int, ...]
    """The centre with neighbours in Γ, then those of degree 0 that it took."""
    reference: tuple[int, ...]
    excess: float
    """This pair's part of the difference in cost. The parts add up to all of it."""


@dataclass(frozen=True, eq=False, repr=False)
class Pairing(Stated):
    """Theorem 5.3's construction. Of free centres, the first k are the reference's and the others the local ones."""

    local: Ints
    reference: Ints
    swap_size: int
    local_cost: float
    reference_cost: float
    graph: Any
    """Γ as a networkx Graph. Nodes have `side` ("local" or "reference"), and edges have `distance`."""
    degree_classes: dict[str, tuple[int, ...]]
    """The unshared local centres of degree "zero", "low" (up to `swap_size`) and "high"."""
    pairs: tuple[Pair, ...]
    swaps: tuple[Swap, ...]
    lhs: float
    rhs: float
    slack: float
    holds: bool
    """Whether lhs ≤ rhs + slack, up to rounding."""
    ratio: float
    """The theorem's limit on local_cost/reference_cost, if there is no slack."""
    sites: dict[int, Floats] | None
    """The coordinates of the centres of both solutions; None for a matrix."""

    @property
    def improving(self) -> tuple[Swap, ...]:
        return tuple(sorted((swap for swap in self.swaps if swap.improves), key=lambda swap: swap.change))

    @property
    def broken(self) -> tuple[Swap, ...]:
        return tuple(swap for swap in self.swaps if not swap.holds)


@dataclass(frozen=True, eq=False, repr=False)
class CostSeparation(Stated):
    """The optimal cost with k centres over that with k − 1 lies between `low` and `high`."""

    low: float
    high: float
    applies: bool


@dataclass(frozen=True, eq=False, repr=False)
class Theorem(Stated):
    name: str
    verdict: Verdict
    swap_size: int | None = None
    """The swap size that the theorem calls for, where it gives one."""


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Readable):
    certificate: Certificate
    beta: Beta
    structure: Structure
    separation: Separation
    orss: CostSeparation
    resilience: Resilience
    cores: tuple[Core, ...]
    """By ascending ε."""
    pairing: Pairing | None
    """None without a clustering, or if no time was left."""
    theorems: tuple[Theorem, ...]
    """Theorems 4.2, 5.2 and 6.2."""
    seconds: float
    interrupted: bool

    _brief = ("beta", "separation", "resilience", "core")

    @property
    def core(self) -> Core:
        """The core whose ε is nearest to 1%."""
        return min(self.cores, key=lambda core: abs(core.eps - 0.01))

    def sections(self) -> list[Section]:
        return analysis_sections(self)
