"""A checksum of rows that doesn't depend on where they are cut. docs/partitioned-proofs.md defines it."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from certify_lp.runtime.arrays import Floats

_MIXER, _BASE, _MODULUS = np.uint64(0xBF58476D1CE4E5B9), 0x9E3779B97F4A7C15, 2**64
_VALUES_AT_ONCE = 2**15


class Checksum(NamedTuple):
    """Σ mix(vᵢ)·baseⁱ modulo 2⁶⁴. The mixing is one to one, so a change of one value always shows."""

    length: int = 0
    value: int = 0

    def then(self, other: "Checksum") -> "Checksum":
        shifted = other.value * pow(_BASE, self.length, _MODULUS)
        return Checksum(self.length + other.length, (self.value + shifted) % _MODULUS)


class Digest(NamedTuple):
    """What a pass saw of some rows."""

    rows: int = 0
    dropped: int = 0
    points: Checksum = Checksum()
    weights: Checksum = Checksum()
    labels: int = 0
    """A CRC that serves only to compare passes."""

    def then(self, other: "Digest") -> "Digest":
        points, weights = self.points.then(other.points), self.weights.then(other.weights)
        return Digest(self.rows + other.rows, self.dropped + other.dropped, points, weights, other.labels)

    @property
    def fingerprint(self) -> str:
        return f"{self.points.value:016x}{self.weights.value:016x}"


def joined(digests: Iterable[Digest]) -> Digest:
    whole = Digest()
    for digest in digests:
        whole = whole.then(digest)
    return whole


def checksum(values: Floats) -> Checksum:
    bits, value, powers = values.reshape(-1).view(np.uint64), 0, _powers()
    for head in reversed(range(0, len(bits), _VALUES_AT_ONCE)):
        part = bits[head : head + _VALUES_AT_ONCE]
        mixed = part >> np.uint64(32)
        mixed ^= part
        mixed *= _MIXER
        mixed ^= mixed >> np.uint64(32)
        value = (value * int(powers[-1]) + int(np.einsum("i,i->", mixed, powers[: len(part)]))) % _MODULUS
    return Checksum(len(bits), value)


def weight_checksum(weights: Floats) -> Checksum:
    """The bits of 1 are flipped first, so that unit weights have the checksum 0 without being read."""
    return checksum((weights.view(np.uint64) ^ np.float64(1).view(np.uint64)).view(np.float64))


@cache
def _powers() -> NDArray[np.uint64]:
    return np.append(np.uint64(1), np.cumprod(np.full(_VALUES_AT_ONCE, _BASE, np.uint64)))
