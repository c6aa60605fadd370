"""What the bounds from eigenvalues rest on. docs/evidence-<kind>.md defines each field."""

from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.typing import NDArray

from certify_lp.arrays import Floats, Ints
from certify_lp.evidence import Evidence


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
