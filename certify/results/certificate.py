"""A clustering with its bounds, and what they say in words."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from certify.problem.instance import Instance
from certify.results.clustering import Clustering, chosen_centres, condition_facts
from certify.results.comparison import Interval, difference, matched_clusters, quotient
from certify.results.gate import Gate
from certify.results.problem_text import centres_phrase
from certify.results.variance import explained_variance
from certify.text.numbers import about, down, percent_down, percent_up, up
from certify.text.sections import Readable, Section
from certify_lp.bracket import ROUNDING_ALLOWANCE, Snapshot, relative_gap
from certify_lp.evidence import Evidence
from certify_lp.runtime.arrays import Floats, Ints


class Status(StrEnum):
    OPTIMAL = "optimal"
    WITHIN_GAP = "within_gap"
    TIME_LIMIT = "time_limit"
    INTERRUPTED = "interrupted"
    STALLED = "stalled"
    BEATEN = "beaten"
    INFEASIBLE = "infeasible"


@dataclass(frozen=True, eq=False)
class Grounds:
    """What the checker needs to derive the lower bound. The evidence speaks of merged rows."""

    evidence: Evidence
    client_groups: Ints
    """For each client, the merged client that it is part of; -1 for weight 0."""
    candidate_groups: Ints
    """For each candidate, the merged candidate that stands for it."""


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Readable):
    """A clustering, and an interval that contains the optimal cost."""

    instance: Instance
    k: int
    clustering: Clustering | None
    """None if time ran out before any centres were found that serve everyone, or if there are none."""
    lower_bound: float
    status: Status
    method: str
    """What gave the lower bound, in words."""
    grounds: Grounds
    history: tuple[Snapshot, ...]
    seconds: float
    audited: bool = False
    """Whether `clustering` is the user's own."""
    better: Clustering | None = None
    """In an audit, a cheaper clustering if one was found."""
    least_cost: float = 0.0
    """Where there is a `better` one, the cost of `clustering` rounded down."""
    better_status: Status | None = None
    """Where the user's clustering is beaten, the status of `better`. A proof file doesn't keep it."""
    within: float | None = None
    """In an audit that is a gate, the share of the optimum by which the clustering may cost more."""

    _brief = ("k", "lower_bound", "upper_bound", "gap", "status")

    def sections(self) -> list[Section]:
        from certify.reporting.text import certificate_sections

        return certificate_sections(self)

    def predict(self, rows: Any) -> Ints:
        """The cluster of the nearest centre for each new row, given in the columns and units of the data.

        It is -1 if no centre can serve the row, if its penalty is less, or if it is dropped for a missing value.
        """
        from certify.api.predict import predict

        return predict(self, rows)

    @property
    def passes(self) -> bool | None:
        """Whether the cost is proved to be `within` the optimum, or proved not to be. None if that is undecided."""
        return self.gate.passes if self.gate else None

    @property
    def gate(self) -> Gate | None:
        if self.within is None or self.clustering is None:
            return None
        cost = Interval(self.least_cost, self.upper_bound)
        return Gate(self.within, cost, self.optimum, self.relative_excess, is_proved_optimal(self))

    @property
    def upper_bound(self) -> float:
        return self.clustering.cost if self.clustering else float("inf")

    @property
    def gap(self) -> float:
        return relative_gap(self.lower_bound, self.upper_bound)

    @property
    def labels(self) -> Ints | None:
        return self.clustering.labels if self.clustering else None

    @property
    def centers(self) -> Floats | None:
        return self.clustering.centers if self.clustering else None

    @property
    def center_indices(self) -> Ints | None:
        return self.clustering.center_indices if self.clustering else None

    @property
    def center_names(self) -> list[Any] | None:
        return self.clustering.center_names if self.clustering else None

    @property
    def best(self) -> Clustering | None:
        """The cheapest clustering known."""
        return self.better or self.clustering

    @property
    def optimum(self) -> Interval:
        """Contains the optimal cost. In an audit it ends at the cost of `better`."""
        return Interval(self.lower_bound, self.better.cost if self.better else self.upper_bound)

    @property
    def excess(self) -> Interval:
        """Contains the amount by which the clustering costs more than the optimum."""
        return difference(Interval(self.least_cost if self.better else 0.0, self.upper_bound), self.optimum)

    @property
    def relative_excess(self) -> Interval:
        """The excess as a part of the optimal cost."""
        return quotient(self.excess, self.optimum)

    @cached_property
    def explained_variance(self) -> Interval | None:
        """For Euclidean k-means, the share that this clustering explains, and the most that any does."""
        return (
            explained_variance(self.instance, self.upper_bound, self.lower_bound) if self.clustering else None
        )

    @cached_property
    def counterparts(self) -> Ints:
        """For each cluster of `better`, that of `clustering` under the matching that moves fewest rows."""
        if self.clustering is None or self.better is None:
            return np.arange(self.k)
        return matched_clusters(self.clustering.labels, self.better.labels, self.k)

    @property
    def moved(self) -> Ints:
        """The rows that `better` puts in another cluster."""
        if self.clustering is None or self.better is None:
            return np.empty(0, np.int64)
        before, after = self.clustering.labels, self.better.labels
        is_moved = np.append(self.counterparts, -1)[after] != before
        return np.flatnonzero(is_moved & (((before >= 0) & (after >= 0)) | (self.instance.weights > 0)))


_STOPS = {
    "optimal": "the bounds met",
    "within_gap": "the requested gap was reached",
    "time_limit": "the time limit cut the work short; more time may narrow the gap",
    "interrupted": "it was interrupted; the bounds hold all the same",
    "stalled": "the methods can get no further; more time won't help",
    "infeasible": "there is no solution",
}


def verdict_section(certificate: Certificate) -> Section:
    """Its title is the whole answer in one line."""
    section = certificate.gate.section() if certificate.gate else _quality(certificate)
    return replace(section, sentences=[*section.sentences, *chosen_centres(certificate.clustering)])


def _quality(certificate: Certificate) -> Section:
    kind = f"clustering with {centres_phrase(certificate.instance, certificate.k)}"
    if certificate.status == "infeasible":
        return Section("No solution exists", [f"No {kind} meets the conditions."])
    floor = f"No {kind} costs less than {down(certificate.lower_bound)}."
    if certificate.clustering is None:
        unknown = "No centres that serve everyone were found; whether any exist is unknown."
        return Section("No clustering was found", [unknown, floor])
    subject = "Your clustering" if certificate.audited else "This one"
    cost, gap = up(certificate.upper_bound), percent_up(certificate.gap)
    if is_proved_optimal(certificate):
        same = "" if certificate.gap == 0 else ", which is the same up to rounding"
        title = f"{'Your' if certificate.audited else 'This'} clustering is proved optimal"
        return Section(title, [floor, f"{subject} costs {cost}{same}."])
    better = certificate.better
    if better is not None and certificate.status == "beaten":
        return _beaten_audit(certificate, better, floor)
    cheaper = [f"One that is {saving_words(certificate)} cheaper was found."] if better else []
    if certificate.lower_bound <= 0:
        unknown = f"No lower bound above 0 was proved for a {kind.rstrip(',')}."
        return Section(
            "How good this clustering is remains unknown", [f"It costs {cost}.", *cheaper, unknown]
        )
    within = f"{subject} costs {cost}, so the best possible is within {gap} of it."
    title = f"No clustering is more than {gap} cheaper than {'yours' if certificate.audited else 'this one'}"
    return Section(title, [floor, within, *(cheaper or ["Whether a cheaper one exists is unknown."])])


def is_proved_optimal(certificate: Certificate) -> bool:
    return certificate.status == "optimal" and certificate.gap <= ROUNDING_ALLOWANCE


def is_settled(certificate: Certificate) -> bool:
    """Whether the cheapest clustering known, which in an audit may be `better`, is optimal up to rounding."""
    if certificate.better is None:
        return is_proved_optimal(certificate)
    if certificate.better_status:
        return certificate.better_status == "optimal"
    low, high = certificate.optimum  # A whole cost may be exact, and is then optimal only at its bound.
    return low == high if high.is_integer() else relative_gap(low, high) <= ROUNDING_ALLOWANCE


def saving_words(audit: Certificate) -> str:
    return percent_down(audit.excess.low / audit.upper_bound, 2)


def _beaten_audit(certificate: Certificate, better: Clustering, floor: str) -> Section:
    found = f"Yours costs {up(certificate.upper_bound)}, and one that costs {up(better.cost)} was found"
    found += ", which is optimal up to rounding." if is_settled(certificate) else "."
    return Section(f"A clustering {saving_words(certificate)} cheaper than yours exists", [found, floor])


def gap_words(gap: float, is_optimal: bool) -> str:
    return "0, up to rounding" if is_optimal and gap > 0 else percent_up(gap)


def stop_words(certificate: Certificate) -> str:
    words = f"after {about(certificate.seconds, 2)} s"
    if certificate.passes is not None:
        return f"{words}, as the question was decided"
    if certificate.status == "beaten":
        gap = gap_words(relative_gap(*certificate.optimum), is_settled(certificate))
        words += f", with the cheaper clustering at a gap of {gap}"
    if certificate.status == "stalled" and "HiGHS" in certificate.method:
        return f"{words}, as the LP is solved and leaves a gap, which a solve without lp='highs' closes by branching"
    reason = _STOPS.get(certificate.better_status or certificate.status)
    return f"{words}, as {reason}" if reason else words


def variance_words(certificate: Certificate) -> str | None:
    if (shares := certificate.explained_variance) is None:
        return None
    own = f"explains {percent_down(shares.low)} of it" if shares.low > 1e-6 else "explains none of it"
    if shares.high >= 1 or shares.high < 1e-6:
        return f"this clustering {own}"
    return f"this clustering {own}, and none more than {percent_up(shares.high, 3)}"


def bounds_section(certificate: Certificate) -> Section:
    if certificate.status == "infeasible":
        return Section("The bounds", facts=[("status", str(certificate.status))])
    facts = [("lower bound", f"{down(certificate.lower_bound)} (method: {certificate.method})")]
    if certificate.better is not None:
        facts.append(("best found", up(certificate.better.cost)))
    if certificate.clustering is not None:
        facts.append(("your cost" if certificate.audited else "cost", up(certificate.upper_bound)))
        if (
            certificate.status != "beaten" and certificate.within is None
        ):  # Their verdicts have their own share.
            facts.append(("gap", gap_words(certificate.gap, is_proved_optimal(certificate))))
        facts += condition_facts(certificate.clustering)
    if words := variance_words(certificate):
        facts.append(("variance", words))
    facts += [("status", str(certificate.status)), ("stopped", stop_words(certificate))]
    return Section("The bounds", facts=facts)
