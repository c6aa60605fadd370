"""What a lower bound rests on. docs/proof-format.md defines each kind."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from certify_lp.runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Evidence:
    """The base of all kinds, and itself the evidence for the bound 0.

    Every field of a subclass is a numpy array. The proof file stores the fields by name, and hands them
    to `lower_bound(problem, k, **fields)` in the checker's module that is named by `kind`.
    """

    kind: ClassVar[str] = "zero"


@dataclass(frozen=True, eq=False)
class TreeEvidence(Evidence):
    """Multipliers at the nodes of a tree of cases, for centres among the candidates."""

    kind: ClassVar[str] = "tree"

    steps: Ints
    digits: NDArray[np.float32]
    sites: NDArray[np.int32]
    moduli: Ints
    members: Ints
    member_sites: Ints
    complemented: Ints


@dataclass(frozen=True, eq=False)
class PartsEvidence(TreeEvidence):
    """Parts of the candidates, and claims on each. `order` and the inherited fields hold all claims' in turn."""

    kind: ClassVar[str] = "parts"

    order: NDArray[np.int32]
    root: NDArray[np.float32]
    exponent: Ints
    labels: NDArray[np.int32]
    caps: Floats
    n_clients: Ints
    clients: NDArray[np.int32]
    claims: Ints
    prices: Floats


@dataclass(frozen=True, eq=False)
class KnapsackEvidence(Evidence):
    """Multipliers at the nodes of a tree of cases, under capacities or sizes."""

    kind: ClassVar[str] = "knapsacks"

    steps: Ints
    multipliers: NDArray[np.float32]
    sites: NDArray[np.int32]
    units: Ints
    grid: Floats
    bonuses: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))


@dataclass(frozen=True, eq=False)
class SpectralEvidence(Evidence):
    kind: ClassVar[str] = "spectral"
    width: Ints


@dataclass(frozen=True, eq=False)
class MarginEvidence(Evidence):
    kind: ClassVar[str] = "margins"
    labels: Ints


@dataclass(frozen=True, eq=False)
class SemidefiniteEvidence(Evidence):
    kind: ClassVar[str] = "semidefinite"
    members: Ints
    sizes: Ints
    units: Floats
    caps: NDArray[Any]
    cut_counts: Ints
    cuts: NDArray[Any]
    multipliers: NDArray[Any]


@dataclass(frozen=True, eq=False)
class NeighbourEvidence(SemidefiniteEvidence):
    """Groups with a neighbour bound, beside those with a semidefinite one."""

    kind: ClassVar[str] = "neighbours"
    rows: Ints
    counts: Ints
    prices: Floats


@dataclass(frozen=True, eq=False)
class SecantEvidence(SemidefiniteEvidence):
    """For k-median: a semidefinite bound with `slopes` in place of the weights, and a toll for each group."""

    kind: ClassVar[str] = "secants"
    slopes: Floats
    tolls: Floats


@dataclass(frozen=True, eq=False)
class BoxEvidence(Evidence):
    """Multipliers, and a tree of boxes that bounds what a centre anywhere would save under them."""

    kind: ClassVar[str] = "boxes"
    multipliers: Floats
    splits: NDArray[np.int8]
    origin: Floats
    axes: Floats


@dataclass(frozen=True, eq=False)
class TolledBoxEvidence(BoxEvidence):
    """With a toll for each leaf, which prices the sizes."""

    kind: ClassVar[str] = "tolls"
    tolls: Floats


@dataclass(frozen=True, eq=False)
class RegionEvidence(Evidence):
    """Multipliers and boxes at the nodes of a tree of cases, each of which counts the centres in a region."""

    kind: ClassVar[str] = "regions"
    steps: Ints
    corners: Floats
    multipliers: Floats
    splits: NDArray[np.int8]
    tolls: Floats
    bonuses: Floats


@dataclass(frozen=True, eq=False)
class MedianEvidence(Evidence):
    kind: ClassVar[str] = "medians"
    centres: Floats
    labels: Ints


@dataclass(frozen=True, eq=False)
class MedoidEvidence(TreeEvidence):
    """A tree for centres among the clients, a share of whose bound holds for centres anywhere."""

    kind: ClassVar[str] = "medoids"


@dataclass(frozen=True, eq=False)
class GridEvidence(BoxEvidence):
    """A grid, weights that the points leave on its corners, and boxes for those weighted corners."""

    kind: ClassVar[str] = "grid"
    exponent: Ints
    tiles: Floats
    depths: Ints
    corners: Floats
    weights: Floats
