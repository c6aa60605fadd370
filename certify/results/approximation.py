"""The verdict on stability: how much of a clustering the nearly optimal solutions can regroup."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from certify.results.certificate import Certificate
from certify.results.clustering import Clustering
from certify.results.problem_text import client_noun
from certify.text.numbers import percent, percent_down, percent_up
from certify.text.sections import Readable, Section
from certify_lp.runtime.arrays import Floats, Ints


class Rival(NamedTuple):
    clustering: Clustering
    potentials: Floats
    """The duals that prove that no matching of the clusters keeps more."""
    low: float


@dataclass(frozen=True, eq=False, repr=False)
class ApproximationStability(Readable):
    """Of the solutions within a factor 1 + `eps` of the best cost found, the one that regroups most moves a share
    of the weight between `low` and `high`."""

    certificate: Certificate
    eps: float
    max_moved: float
    high: float = 1.0
    witness: Rival | None = None
    proof: Any = None
    """What the checker derives `high` from."""
    was_cut_short: bool = False
    """Whether the time limit or Ctrl-C ended the work."""

    _brief = ("verdict", "eps", "low", "high")

    @property
    def low(self) -> float:
        return self.witness.low if self.witness else 0.0

    @property
    def rival(self) -> Clustering | None:
        """A solution that attains `low`. Its cluster j stands for the certificate's cluster j."""
        return self.witness.clustering if self.witness else None

    @property
    def verdict(self) -> str:
        return (
            "unstable"
            if self.low > self.max_moved
            else "stable"
            if self.high <= self.max_moved
            else "unknown"
        )

    @property
    def moved(self) -> Ints:
        """The rows that the rival regroups."""
        if self.rival is None:
            return np.empty(0, np.int64)
        return np.flatnonzero(
            (self.rival.labels != self.certificate.labels) & (self.certificate.instance.weights > 0)
        )

    @property
    def headline(self) -> str:
        """The verdict in one sentence."""
        if self.certificate.clustering is None:
            return "Stability is unknown: no clustering was found"
        if self.verdict == "stable":
            return f"Stable: {self._proved}"
        if self.verdict == "unstable":
            return f"Unstable: {self._shown}"
        return "Stability is unknown: neither a proof nor a rival decides it"

    @property
    def details(self) -> list[str]:
        """What the other end of the interval says, and the terms."""
        if self.certificate.clustering is None:
            return []
        parts = [self._proved] if self.verdict != "stable" and self.high < 1 else []
        if self.verdict != "unstable" and self.low > 0:
            parts.append(self._shown)
        limit = f"more than {percent(self.max_moved, 6)} of {self._whole}"
        parts.append(
            f"a clustering counts as unstable if one within {percent(self.eps, 6)} of the best cost found regroups "
            f"{limit}, with each point at its nearest centre"
        )
        parts += ["more time may decide it"] * (self.verdict == "unknown" and self.was_cut_short)
        return [f"{part[0].upper()}{part[1:]}." for part in parts]

    @property
    def ends_in_words(self) -> tuple[str, str]:
        return percent_down(self.low) if self.low else "none found", percent_up(
            self.high, 3
        ) if self.high < 1 else "unknown"

    @property
    def statement(self) -> str:
        return " ".join([f"{self.headline}.", *self.details])

    def sections(self) -> list[Section]:
        return [Section(self.headline, self.details)]

    def as_record(self) -> dict[str, Any]:
        record = {
            name: getattr(self, name) for name in ("eps", "max_moved", "low", "high", "verdict", "statement")
        }
        return record | {"rival_cost": self.rival.cost if self.rival else None}

    @property
    def _whole(self) -> str:
        instance = self.certificate.instance
        return "the weight" if instance.has_unequal_weights else f"the {client_noun(instance)}s"

    @property
    def _proved(self) -> str:
        kept = "all" if self.high == 0 else f"at least {percent_down(min(1 - self.high + 1e-15, 1 - 1e-9))}"
        subject = "yours" if self.certificate.audited else "this one"
        near = f"within {percent(self.eps, 6)} of the best cost"
        return f"every clustering {near} groups {kept} of {self._whole} as {subject} does"

    @property
    def _shown(self) -> str:
        assert self.rival is not None
        own = self.certificate.upper_bound
        rise = self.rival.cost / own - 1 if own else 0.0
        price = f"{percent(rise, 2)} more" if rise > 0 else f"{percent_down(-rise, 2)} less"
        price = price if abs(rise) > 1e-9 else "the same"
        return f"a clustering that costs {price} regroups {percent_down(self.low)} of {self._whole}"
