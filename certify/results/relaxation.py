"""The results of `relaxation` and `integrality_gap`."""

from dataclasses import dataclass

import numpy as np

from certify.problem.instance import Instance
from certify.results.certificate import Certificate, is_proved_optimal
from certify.results.comparison import Interval, quotient
from certify.results.problem_text import candidate_name, centres_phrase, client_name, problem_section
from certify.text.numbers import about, counted, down, interval, up
from certify.text.sections import Readable, Section
from certify_lp.runtime.arrays import Floats

PRECISION = 1e-5
"""The LP's value exceeds `lower_bound` by at most this part of itself."""
_WHOLE = 1e-3  # An opening this near to 0 or 1 is the solver's rounding of it.
_MOST_LISTED = 15


@dataclass(frozen=True, eq=False, repr=False)
class Relaxation(Readable):
    """The LP relaxation of the problem with centres among the candidates."""

    instance: Instance
    k: int
    lower_bound: float
    y: Floats
    """The fractional opening of each candidate."""
    duals: Floats | None = None
    """Each client's multiplier λ, from which the Lagrangian bound gives `lower_bound`."""

    _brief = ("k", "lower_bound")

    def sections(self) -> list[Section]:
        whole, used = int((self.y > 1 - _WHOLE).sum()), int((self.y > _WHOLE).sum())
        sentences = [
            "That is the value of the LP relaxation, in which a centre may be partly open.",
            f"It opens {counted(whole, 'candidate')} fully and {used - whole:,} in part.",
        ]
        kind = centres_phrase(self.instance, self.k)
        title = f"No clustering with {kind} costs less than {down(self.lower_bound)}"
        return [Section(title, sentences), *self._tables(used), problem_section(self.instance, self.k)]

    def _tables(self, used: int) -> list[Section]:
        opened = np.argsort(-self.y.round(3), kind="stable")[: min(used, _MOST_LISTED)].tolist()
        rows = [(candidate_name(self.instance, at), about(self.y[at], 3)) for at in opened]
        title = "The fractional solution" + f": the {_MOST_LISTED} most open of {used:,}" * (
            used > _MOST_LISTED
        )
        tables = [Section(title, table=[("candidate", "opening y"), *rows])]
        if self.duals is not None:
            dearest = np.argsort(-self.duals, kind="stable")[:_MOST_LISTED].tolist()
            rows = [(client_name(self.instance, at), about(self.duals[at], 6)) for at in dearest]
            title = "The duals" + f": the {_MOST_LISTED} greatest of {len(self.duals):,}" * (
                len(self.duals) > _MOST_LISTED
            )
            tables.append(Section(title, table=[("client", "dual λ"), *rows]))
        return tables


@dataclass(frozen=True, eq=False, repr=False)
class IntegralityGap(Readable):
    """The optimal cost over the LP's value lies between `low` and `high`."""

    relaxation: Relaxation
    certificate: Certificate
    """The bounds on the optimal cost."""

    _brief = ("low", "high")

    @property
    def low(self) -> float:
        return self._ends.low

    @property
    def high(self) -> float:
        return self._ends.high

    @property
    def _ends(self) -> Interval:
        value, cost = self.relaxation.lower_bound, self.certificate.upper_bound
        if cost == 0:
            return Interval(1.0, 1.0)
        ratio = quotient(self.certificate.optimum, Interval(value, value / (1 - PRECISION)))
        return Interval(max(ratio.low, 1.0), max(ratio.high, 1.0))

    def sections(self) -> list[Section]:
        found, (value, *rest) = self.certificate, self.relaxation.sections()
        optimum = (
            f"is {up(found.upper_bound)}" if is_proved_optimal(found) else f"is {interval(*found.optimum, 7)}"
        )
        title = f"The integrality gap is {interval(self.low, self.high, 6)}"
        sentences = [f"That is the optimal cost, which {optimum}, over the LP's value."]
        if self.low > 1:
            sentences.append("So the LP alone can't prove any clustering optimal.")
        elif self.high <= 1 + 2 * PRECISION:
            sentences.append("So the LP is tight, to the precision of its value.")
        return [value, Section(title, sentences), *rest]
