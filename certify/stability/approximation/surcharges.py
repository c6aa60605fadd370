"""Probes among the candidates, for any costs: each client pays a surcharge at the candidates of its own team.

Those candidates stand for its cluster. The surcharged optimum shows how much surcharge a nearly optimal solution
can avoid, and so how many clients it can move.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from certify.proof.checker.stability.probes import Probe
from certify.solver.discrete.driver import bound_discrete
from certify.solver.discrete.swaps import swap_search
from certify.stability.discrete import Discrete
from certify_lp.bracket import Bracket
from certify_lp.costs.points import PointCosts
from certify_lp.costs.surcharged import SurchargedCosts
from certify_lp.problem import LocationProblem, Solution, solution_at
from certify_lp.runtime.arrays import Ints
from certify_lp.runtime.deadline import Deadline
from certify_lp.stages import logged


class SurchargeParams(NamedTuple):
    # Each surcharge is a share of the client's margin, and at least the margin at a quantile. Gentle ones come first:
    # above about a quarter, it pays to move a whole cluster's centre into the next team.
    profiles: tuple[tuple[float, float], ...] = (
        (0.05, 0), (0.09, 0), (0.12, 0), (0.16, 0), (0.05, 0.02), (0.1, 0.04), (0.2, 0.02), (0.05, 0.07),
        (0.25, 0.06), (0.5, 0),
    )  # fmt: skip
    ample: float = 0.25  # A profile that promises this share of `max_moved` ends the trials.
    looseness: float = 0.1  # Of the budget; a tighter bound would cost a larger tree than it is worth.
    time_share: float = 0.6  # For one probe, so that another can follow.


PARAMS = SurchargeParams()


class _Trial(NamedTuple):
    hoped: float
    """The `high` that would follow if `start` were optimal."""
    problem: LocationProblem
    start: Solution
    probe: Probe


def surcharge_probes(
    discrete: Discrete,
    homes: Ints,
    threshold: float,
    high_of: Callable[[Probe], float],
    wanted: float,
    deadline: Deadline,
) -> Iterator[Probe]:
    """The most promising first, for as long as the caller wants more. `homes` are the merged clients'."""
    presolved, best, rng = discrete.presolved, discrete.best, np.random.default_rng(0)
    groups, teams = (presolved.client_groups, presolved.candidate_groups), _teams(discrete, homes)
    # No client can pay more than the threshold, so no greater margin is needed to keep it.
    margins = np.minimum(best.nearest.second - best.nearest.first, 100 * threshold or 1.0) / presolved.weights
    trials: list[_Trial] = []
    for share, quantile in PARAMS.profiles:
        deadline.check()
        amounts = presolved.weights * np.maximum(
            share * margins, np.quantile(margins, quantile) if quantile else 0
        )
        problem = discrete.problem.with_costs(SurchargedCosts(presolved.costs, amounts, homes, teams))
        start = swap_search(problem, solution_at(problem.costs, best.centres), rng, deadline, exact=False)
        probe = Probe("surcharge", {"amounts": amounts, "teams": teams}, start.cost, groups)
        trials.append(_Trial(high_of(probe), problem, start, probe))
        if trials[-1].hoped <= PARAMS.ample * wanted:
            break
    proved = 1.0
    while trials:
        hoped, problem, start, probe = trials.pop(int(np.argmin([trial.hoped for trial in trials])))
        if hoped >= proved or not start.cost > 0 or deadline.expired:
            return
        slack = PARAMS.looseness * (threshold + float(probe.terms["amounts"].sum()) - start.cost)
        if hoped <= wanted < high_of(probe._replace(bound=start.cost - slack)):
            slack /= 10
        probe, cheapest = _bounded(problem, start, probe, slack, deadline.share(PARAMS.time_share))
        yield probe
        proved = min(proved, high_of(probe))
        trials = [_confronted(trial, cheapest, high_of) for trial in trials]


def _confronted(trial: _Trial, centres: Ints, high_of: Callable[[Probe], float]) -> _Trial:
    """A solution that spoilt one probe, and that swaps had missed, lowers the hope for the others too."""
    solution = solution_at(trial.problem.costs, centres)
    if solution.cost >= trial.start.cost:
        return trial
    probe = trial.probe._replace(bound=solution.cost)
    return _Trial(high_of(probe), trial.problem, solution, probe)


def _bounded(
    problem: LocationProblem, start: Solution, probe: Probe, slack: float, deadline: Deadline
) -> tuple[Probe, Ints]:
    bracket: Bracket[Solution] = Bracket(0, deadline, target=lambda upper: upper - max(slack, 1e-8 * upper))
    bracket.offer_upper(start.cost, start)
    with logged("stability probe (surcharge)", bracket):
        bound_discrete(problem, bracket, np.random.default_rng(0))
    evidence, cheapest = bracket.evidence(), bracket.solution or start
    return probe._replace(bound=bracket.lower, kind=evidence.kind, fields=vars(evidence)), cheapest.centres


def _teams(discrete: Discrete, homes: Ints) -> Ints:
    """Each candidate joins the nearest centre or, in a matrix, the cluster that it would serve at least extra cost."""
    costs, best, k = discrete.presolved.costs, discrete.best, discrete.k
    clusters = np.zeros(len(best.centres), np.int64)
    clusters[best.nearest.position] = homes
    if isinstance(costs, PointCosts):
        sites = PointCosts(
            costs.site_rows, costs.site_rows, np.ones(costs.n_candidates), costs.metric, 1, True
        )
        return clusters[sites.nearest(best.centres).position]
    masses, teams = np.bincount(homes, discrete.presolved.weights, k), np.empty(costs.n_candidates, np.int64)
    for part in np.array_split(
        np.arange(costs.n_candidates), 1 + costs.n_candidates * costs.n_clients // 2**22
    ):
        for candidate, extra in zip(part, costs.dense(part) - best.nearest.first, strict=True):
            teams[candidate] = np.where(
                masses > 0, np.bincount(homes, extra, k) / np.maximum(masses, 1e-300), np.inf
            ).argmin()
    teams[best.centres] = clusters
    return teams
