"""What a sweep over k returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from certify.model.comparison import quotient
from certify.model.display import Readable, Section
from certify.model.results import Certificate
from certify.model.sweep_wording import sweep_problem, sweep_table, sweep_verdict


@dataclass(frozen=True)
class Orss:
    """The optimal cost with k centres over that with k − 1 lies between `low` and `high`."""

    low: float = 0.0
    high: float = 1.0
    applies: bool = False
    """False if k − 1 centres are no option, or already cost nothing."""


def orss_interval(certificate: Certificate, fewer: Certificate | None) -> Orss:
    """From the certificates for k and for k − 1 centres."""
    if fewer is None or fewer.optimum.high == 0:
        return Orss()
    ratio = quotient(certificate.optimum, fewer.optimum)
    return Orss(min(ratio.low, 1.0), min(ratio.high, 1.0), True)


@dataclass(frozen=True, eq=False)
class SweepRow:
    k: int
    certificate: Certificate
    orss: Orss


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Readable, Sequence[SweepRow]):
    """One row for each k, ascending. Ctrl-C leaves out those that hadn't been started."""

    rows: tuple[SweepRow, ...]
    seconds: float
    interrupted: bool

    _brief = ("ks", "seconds", "interrupted")

    @property
    def ks(self) -> list[int]:
        return [row.k for row in self.rows]

    def sections(self) -> list[Section]:
        return [sweep_verdict(self), sweep_table(self), sweep_problem(self)]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, position: Any) -> Any:
        return self.rows[position]
