"""What a sweep over k returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from certify.problem.conditions import cost_never_rises
from certify.results.approximation import ApproximationStability
from certify.results.certificate import Certificate
from certify.results.comparison import quotient
from certify.results.problem_text import problem_section
from certify.text.numbers import down, listed, percent, percent_down, percent_up, span, up
from certify.text.sections import Readable, Section


@dataclass(frozen=True)
class Orss:
    """The optimal cost with k centres over that with k − 1 lies between `low` and `high`."""

    low: float = 0.0
    high: float = 1.0
    applies: bool = False
    """False if k − 1 centres are no option, or already cost nothing."""


def orss_interval(certificate: Certificate, fewer: Certificate | None) -> Orss:
    """From the certificates for k and for k − 1 centres."""
    if fewer is None or fewer.optimum.high == 0 or not cost_never_rises(certificate.instance):
        return Orss()
    if "infeasible" in (fewer.status, certificate.status):
        return Orss()
    ratio = quotient(certificate.optimum, fewer.optimum)
    return Orss(min(ratio.low, 1.0), min(ratio.high, 1.0), True)


@dataclass(frozen=True, eq=False)
class SweepRow:
    k: int
    certificate: Certificate
    orss: Orss
    approximation: ApproximationStability | None = None
    """If stability was asked for."""

    @property
    def verdict(self) -> str | None:
        return self.approximation.verdict if self.approximation else None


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

    @property
    def shortlist(self) -> list[int] | None:
        """Up to three values of k that are worth a look, ascending. None unless stability was asked for.

        The finest stable clustering is one, and the proved elbow is one unless it is unstable. Other stable
        ones follow, by how sharply the cost bends there.
        """
        if self.rows[0].approximation is None:
            return None
        stable, bends = [row.k for row in self if row.verdict == "stable" and row.k > 1], _bends(self)
        ranked = stable[-1:] + [
            found[0].k for found in filter(None, [elbow(self)]) if found[0].verdict != "unstable"
        ]
        ranked += sorted(stable, key=lambda k: -bends.get(k, 0))
        return sorted(list(dict.fromkeys(ranked))[:_SHORTLISTED])

    def sections(self) -> list[Section]:
        from certify.reporting.text import sweep_reach_sections

        return [
            *shortlist_sections(self),
            *fewest_sections(self),
            sweep_verdict(self),
            *sweep_reach_sections(self),
            sweep_table(self),
            sweep_problem(self),
        ]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, position: Any) -> Any:
        return self.rows[position]


_CLEAR_ELBOW = 2.0
_SHORTLISTED = 3


def elbow(sweep: Sweep) -> tuple[SweepRow, SweepRow] | None:
    """The rows k and k + 1 between which the fall of the optimal cost is proved to slow most, if it halves."""
    steps = [(a, b) for a, b in pairwise(sweep) if b.k == a.k + 1 and a.orss.applies]
    sharpest = max(steps, key=_sharpness, default=None)
    return sharpest if sharpest and _sharpness(sharpest) >= _CLEAR_ELBOW else None


def _sharpness(step: tuple[SweepRow, SweepRow]) -> float:
    row, following = step
    if row.certificate.upper_bound == 0:
        return math.inf if row.orss.high < 1 else 0.0
    if not following.orss.low or not row.orss.high:
        return 0.0
    return math.log(row.orss.high) / min(math.log(following.orss.low), -1e-12)


def _bends(sweep: Sweep) -> dict[int, float]:
    return {a.k: _sharpness((a, b)) for a, b in pairwise(sweep) if b.k == a.k + 1 and a.orss.applies}


def shortlist_sections(sweep: Sweep) -> list[Section]:
    if (shortlist := sweep.shortlist) is None:
        return []
    verdicts = [row.approximation for row in sweep if row.approximation]
    rows = [(str(each.certificate.k), each.verdict, *each.ends_in_words) for each in verdicts]
    meaning = (
        f"A clustering is stable if none within {percent(verdicts[0].eps)} of the best cost regroups more than "
        f"{percent(verdicts[0].max_moved)} of it. A small k can be stable just by merging groups that lie close."
    )
    title = (
        f"Worth a look: k = {listed(shortlist)}"
        if shortlist
        else "No k above 1 is proved to give a stable clustering"
    )
    return [
        Section(
            title, [meaning], table=[("k", "verdict", "a rival regroups", "none regroups more than"), *rows]
        )
    ]


def fewest_sections(sweep: Sweep) -> list[Section]:
    """How few centres will do, where some k has no solution."""
    impossible = [row.k for row in sweep if row.certificate.status == "infeasible"]
    if not impossible:
        return []
    least = next((row.k for row in sweep if row.certificate.clustering), None)
    title = "No k tried is known to have a solution"
    if least is not None:
        is_fewest = least == 1 or (
            least - 1 in impossible and cost_never_rises(sweep[0].certificate.instance)
        )
        title = (
            f"The fewest centres that will do are {least}"
            if is_fewest
            else f"The least k found to do is {least}"
        )
    return [Section(title, [f"It is proved that there is no solution with k = {listed(impossible)}."])]


def sweep_verdict(sweep: Sweep) -> Section:
    if (found := elbow(sweep)) is None:
        title = "No clear elbow is proved"
        sentences = ["No k tried is proved to cut the optimal cost at least twice as steeply as k + 1 does."]
    else:
        row, following = found
        title = f"The sharpest proved elbow is at k = {row.k}"
        after = percent_up(1 - following.orss.low if following.orss.applies else 0)
        sentences = [
            f"Going from {row.k - 1} to {row.k} centres cuts the least possible cost by at least "
            f"{percent_down(1 - row.orss.high, 2)}, and one more centre by at most {after}.",
            f"That suggests k = {row.k}; it doesn't prove that the data has so many natural groups.",
        ]
    if sweep.interrupted:
        sentences.append("The sweep was interrupted; what it states is still proved.")
    return Section(title, sentences)


def sweep_table(sweep: Sweep) -> Section:
    rows = [("k", "lower bound", "cost", "gap", "ratio to k − 1", "status", "method")]
    for row in sweep:
        each, ratio = row.certificate, span(row.orss.low, row.orss.high, 3) if row.orss.applies else "none"
        cost = up(each.upper_bound) if each.clustering else "none found"
        gap = "0" if each.status == "optimal" else percent_up(each.gap)
        if each.status == "infeasible":
            rows.append((str(row.k), "", "none exists", "", "", str(each.status), ""))
            continue
        rows.append((str(row.k), down(each.lower_bound), cost, gap, ratio, str(each.status), each.method))
    meaning = (
        "The least possible cost lies between the lower bound and the cost of the clustering found. "
        "Its ratio to that for k − 1 (ORSS) is small where the k-th centre matters."
    )
    return Section("Each k", [meaning], table=rows)


def sweep_problem(sweep: Sweep) -> Section:
    ks = sweep.ks
    is_range = len(ks) > 2 and ks[-1] - ks[0] == len(ks) - 1
    return problem_section(sweep[0].certificate.instance, f"{ks[0]} to {ks[-1]}" if is_range else listed(ks))
