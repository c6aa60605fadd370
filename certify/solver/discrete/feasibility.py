"""Where some pairs can't serve, finds centres that leave nobody out, or proves that there are none."""

import numpy as np

from certify.errors import InputError
from certify.solver.discrete.driver import bound_discrete, search_discrete
from certify.solver.presolve import Presolved
from certify_lp.bracket import Bracket
from certify_lp.costs.coverage import CoverageCosts
from certify_lp.problem import LocationProblem, Solution, solution_at
from certify_lp.runtime.deadline import Deadline


def serving_everyone(
    presolved: Presolved, solution: Solution, deadline: Deadline, rng: np.random.Generator
) -> Solution | None:
    """`solution` itself if it serves everyone, or else one that does. None if that stays undecided."""
    if solution.nearest.position.min() >= 0:
        return solution
    problem = LocationProblem(
        CoverageCosts(presolved.costs), len(solution.centres), presolved.fixed, may_leave_out=True
    )
    # It is enough to know whether the optimum is above 0.
    bracket: Bracket[Solution] = Bracket(0, deadline, integral=True, target=lambda upper: min(upper, 1.0))
    search_discrete(problem, bracket, rng, solution.centres)
    bound_discrete(problem, bracket, rng)
    assert bracket.solution is not None
    if bracket.lower > 0:
        raise InputError(_left_out(presolved, bracket.solution))
    return None if bracket.upper > 0 else solution_at(presolved.costs, bracket.solution.centres)


def _left_out(presolved: Presolved, best: Solution) -> str:
    rows = np.flatnonzero(np.isin(presolved.client_groups, np.flatnonzero(best.nearest.position < 0)))
    names = presolved.instance.source.client_names
    listed = ", ".join(f"row {row}" if names is None else repr(str(names[row])) for row in rows[:10].tolist())
    more = f" and {len(rows) - 10} more" if len(rows) > 10 else ""
    return (
        f"no choice of centres can serve every client with k = {len(best.centres)}: "
        f"the best one found leaves out {listed}{more}"
    )
